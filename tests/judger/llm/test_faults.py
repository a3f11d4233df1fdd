"""Faults of the service: what they cost, when they stop a run, and how each provider words them."""

import inspect
import json
import re
import socket
import sqlite3
import threading
import time
from contextlib import closing, suppress

import pytest

from cotgold.pool.run import Runner
from judger.llm.chat_format import Dialect, read_response
from judger.llm.endpoint import Endpoint
from judger.llm.settings import Prices, Settings
from judger.loading import load_judge
from schemas.errors import ServiceError
from scripts.llm_stand_in import Response, completion, refusal
from tests.judger.llm.cases import PRICES, SPEC, labels, misbehave, pair, shirts, stages
from tests.support import ROOT, read_lines, write_lines

USAGE = {"prompt_tokens": 5000, "completion_tokens": 1000}


def cut_off(request):
    return completion(request, "{", "length")


def broken_off(finish="error"):
    return Response({"choices": [{"message": {"content": "{"}, "finish_reason": finish}], "usage": USAGE})


@pytest.fixture
def waits(monkeypatch):
    """The waits that a run asks for, at their real length. They take no time."""
    asked = []
    monkeypatch.setattr(Endpoint, "_wait", lambda self, seconds: asked.append(seconds))
    return asked


def test_ten_traces_of_unusable_replies_stop_the_run_and_the_next_run_tries_others(cli, store, serve):
    endpoint = serve(shirts(25))
    endpoint.intercept = cut_off
    result = cli(*SPEC, "--workers", 1)
    assert (result.code, len(endpoint.requests), len(store.failures("stand-in"))) == (2, 30, 10)
    assert "10 traces in a row failed, so the run stopped with 15 traces left" in result.err
    assert "raise max_output_tokens" in result.err
    assert "this run made 30 calls" in result.err
    assert cli(*SPEC, "--workers", 1).code == 2
    assert len(store.failures("stand-in")) == 20


def test_repeats_of_a_validation_stop_too(store, serve):
    endpoint = serve(shirts(25))
    endpoint.intercept = cut_off
    with pytest.raises(ServiceError, match="10 traces in a row"):
        list(Runner(store).run_unstored(load_judge("openai:m", store, workers=1), list(store.traces())))
    assert len(endpoint.requests) == 30


@pytest.mark.parametrize(
    "trouble",
    [
        *map(broken_off, ("insufficient_system_resource", "error", "abort")),
        Response({"choices": [{"error": {"code": 502, "message": "Upstream died"}}], "usage": USAGE}),
    ],
)
def test_a_reply_that_broke_off_is_asked_for_again_and_counted(cli, store, serve, toml, trouble):
    endpoint = serve()
    misbehave(endpoint, "atomize", *[trouble] * 4)
    result = cli("judge", "--judge", toml(PRICES))
    assert result.code == 0
    assert endpoint.requests[4].body == endpoint.requests[0].body
    cli("judge", "--judge", toml("seed = 1", PRICES), "--name", "unbroken")
    broken, whole = (next(store.annotations(name)).judging.usage for name in ("mine", "unbroken"))
    assert (broken.calls, broken.cost) == (8, pytest.approx(whole.cost + 4 * 0.02))
    assert f"cost {broken.cost:.4f}" in result.out


def test_replies_that_break_off_spend_the_budget_and_fail_with_their_cost(cli, store, serve, toml):
    endpoint = serve()
    endpoint.intercept = lambda request: broken_off()
    mine = ("judge", "--judge", toml(PRICES))
    assert "Stopped at --max-cost" in cli(*mine, "--max-cost", 0.07).err
    assert len(endpoint.requests) == 3
    assert cli(*mine).code == 1
    (failure,) = store.failures("mine")
    assert (failure.reason, failure.usage.calls) == ("the reply broke off (error), in 7 tries", 7)
    endpoint.intercept = lambda request: None
    assert cli(*mine).code == 0


def test_usage_beside_an_error_that_stops_the_run_is_reported(cli, serve):
    serve().intercept = lambda request: Response({"error": {"code": 402, "message": "No"}, "usage": USAGE})
    assert "this run made 1 call, 5,000 prompt and 1,000 completion" in cli(*SPEC).err


@pytest.mark.parametrize(("price", "cost"), [(None, 0.0155), (4, 0.02)])
def test_tokens_written_to_the_providers_cache_cost_more(price, cost):
    usage = {
        "prompt_tokens": 9000,
        "prompt_tokens_details": {"cached_tokens": 4000, "cache_write_tokens": 3000},
    }
    reply = read_response(200, {"choices": [{"message": {"content": ""}}], "usage": usage})
    prices = Prices(input=2, output=10, cached_input=1, cache_write=price)
    assert reply.usage(prices).cost == pytest.approx(cost)


@pytest.mark.parametrize(
    "start", [b"HTTP/1.1 200 OK\r\n\r\n", b"HTTP/1.1 200 OK\r\nX: "], ids=["body", "head"]
)
def test_the_time_out_bounds_a_reply_that_trickles(cli, store, toml, start):
    store.add_traces([pair()[0]])
    over = threading.Event()

    def trickle(listener):
        with listener.accept()[0] as connection, suppress(OSError):
            connection.sendall(start)
            for _ in range(600):
                if over.wait(0.1):
                    return
                connection.sendall(b" ")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = threading.Thread(target=trickle, args=(listener,), daemon=True)
        server.start()
        address = f'base_url = "http://127.0.0.1:{listener.getsockname()[1]}/v1"'
        cli("judge", "--judge", toml(address, "timeout = 1", "retries = 0"))
        over.set()
    assert store.failures("mine")[0].reason == "no reply within 1 s. Raise timeout."


def test_a_body_that_ends_early_is_tried_again(cli, serve):
    endpoint = serve()
    misbehave(endpoint, "path", Response("{", headers={"Content-Length": 99}))
    assert (cli(*SPEC).code, stages(endpoint).count("path")) == (0, 2)


def test_a_rate_limit_of_a_minute_is_waited_out(cli, serve, waits, monkeypatch):
    endpoint = serve()
    monkeypatch.setattr("judger.llm.endpoint._FIRST_WAIT", 1)
    monkeypatch.setattr("judger.llm.endpoint.random.uniform", min)
    endpoint.intercept = lambda request: sum(waits) < 120 and refusal(429, "Slow down.")
    result = cli(*SPEC)
    assert result.code == 0
    assert "Slow down. Waiting to try again" in result.err


def test_a_call_waits_its_turn_while_others_get_through_during_its_waits(cli, serve, toml, monkeypatch):
    def wait(self, seconds):
        self._replies += bool(seconds)

    monkeypatch.setattr(Endpoint, "_wait", wait)
    misbehave(serve(), "atomize", *[refusal(429, "Slow down.")] * 20)
    assert cli("judge", "--judge", toml("retries = 1")).code == 0


@pytest.mark.parametrize(
    "error",
    [
        {"message": "Quota exceeded. " * 40, "details": [{"@type": "RetryInfo", "retryDelay": "41s"}]},
        {"message": "You exceeded your current quota.\nPlease retry in 41.0s."},
    ],
)
def test_a_wait_in_the_errors_body_is_honoured(cli, serve, waits, error):
    misbehave(serve(), "atomize", Response([{"error": {"code": 429, **error}}], 429))
    assert (cli(*SPEC).code, max(waits)) == (0, 41)


@pytest.mark.parametrize(
    "message",
    [
        "Allocated quota exceeded, please increase your quota limit.",
        "You exceeded your current quota. For details, see: https://example.org/error-code#token-limit",
    ],
)
def test_a_limit_by_the_minute_is_no_spent_credit(cli, serve, message):
    misbehave(serve(), "atomize", refusal(429, message, "insufficient_quota"))
    assert cli(*SPEC).code == 0


def test_the_cause_that_a_router_passes_on_is_read(cli, store, serve):
    def routed(message):
        raw = json.dumps({"error": {"message": message}})
        error = {"code": 400, "message": "Provider returned error", "metadata": {"raw": raw}}
        return Response({"error": error}, 400)

    endpoint = serve()
    misbehave(endpoint, "atomize", routed("json_schema is not supported"), routed("Prompt is too long"))
    cli(*SPEC)
    assert endpoint.requests[1].body["response_format"] == {"type": "json_object"}
    assert "error: Prompt is too long; lower window_tokens" in store.failures("stand-in")[0].reason


def test_a_retry_that_the_server_read_without_the_trace_is_never_used(cli, store, serve):
    def without_the_trace(request):
        response = completion(request, {"derivation": "A guess.", "path": [4]})
        response.body["usage"]["prompt_tokens"] = 333
        return response

    misbehave(serve(), "path", lambda request: completion(request, "No."), without_the_trace)
    assert cli(*SPEC).code == 1
    assert "read only 333 tokens of a retry" in store.failures("stand-in")[0].reason
    assert cli(*SPEC).code == 0
    assert labels(next(store.annotations("stand-in"))) == labels(pair()[1])


@pytest.mark.parametrize(
    ("url", "form"),
    [("http://127.0.0.1:8000/v1", "json_schema"), ("https://api.deepseek.com", "json_object")],
)
def test_the_reply_format_goes_by_the_server_and_not_by_the_models_name(url, form):
    assert Dialect.guess(Settings(model="deepseek-r1", base_url=url)).response_format == form


@pytest.mark.parametrize("end", ["", "/chat/completions"])
def test_an_address_may_have_a_query(cli, serve, toml, end):
    endpoint = serve()
    misbehave(endpoint, "path", refusal(404, "Resource not found"))
    result = cli("judge", "--judge", toml(f'base_url = "{endpoint.url}{end}?api-version=1"'))
    assert endpoint.requests[0].path == "/v1/chat/completions?api-version=1"
    assert "/openai/v1" in result.err


def test_a_batch_for_a_wrong_model_ends_the_loop(cli, serve, tmp_path):
    serve(shirts(2))
    out, back = tmp_path / "requests.jsonl", tmp_path / "replies.jsonl"
    cli(*SPEC, "--batch-out", out)
    error = {"error": {"message": "The model `stand-in` does not exist.", "code": 404}}
    failed = {"response": {"status_code": 404}, "error": error}
    write_lines(back, [{"custom_id": line["custom_id"], **failed} for line in read_lines(out)])
    result = cli(*SPEC, "--batch-in", back, "--batch-out", out)
    assert (result.code, out.read_bytes()) == (2, b"")
    assert "Check the model's name" in result.err
    cli(*SPEC, "--batch-out", out)
    assert len(read_lines(out)) == 2


def test_failures_in_a_row_do_not_keep_a_round_from_being_written(cli, serve, tmp_path):
    endpoint, out, back = serve(shirts(14)), tmp_path / "requests.jsonl", tmp_path / "replies.jsonl"
    endpoint.intercept = lambda r: "shirt 13" not in r.text and refusal(400, "The prompt is too long.")
    cli(*SPEC, "--batch-out", out)
    endpoint.run_batch(out, back)
    assert "Wrote 1 request (1 classify)" in cli(*SPEC, "--batch-in", back, "--batch-out", out).out


def test_quick_refusals_among_slow_replies_are_not_in_a_row(cli, store, serve):
    endpoint = serve(shirts(36))

    def intercept(request):
        if int(re.search(r"shirt (\d+)", request.text)[1]) % 3:
            return refusal(400, "The prompt is too long.")
        return time.sleep(0.3 * (request.stage == "atomize"))

    endpoint.intercept = intercept
    assert (cli(*SPEC, "--workers", 20).code, len(store.annotated_ids("stand-in"))) == (1, 12)


def test_one_hosted_model_is_named_once_and_the_sdk_lists_it_with_no_shutdown_date():
    from openai.types.shared import chat_model

    folders = (
        "schemas",
        "judger",
        "agreement",
        "annotate",
        "benchmark",
        "release",
        "cotgold",
        "docs",
        "examples",
    )
    files = [*ROOT.glob("*.md"), *(path for name in folders for path in (ROOT / name).rglob("*.*"))]
    texts = [path.read_text(encoding="utf-8") for path in files if path.suffix in (".md", ".py", ".toml")]
    (model,) = re.findall(r"(?:openai:|--model |MODEL=|like model = \")(gpt-[\w.-]*\w)", "\n".join(texts))
    listed, _, deprecated = inspect.getsource(chat_model).partition("Deprecated values")
    assert f'"{model}"' in listed
    assert f'"{model}"' not in deprecated


def test_a_damaged_reply_in_the_cache_is_asked_for_again_once(cli, store, serve):
    endpoint = serve()
    cli(*SPEC)
    with closing(sqlite3.connect(str(store.database))) as connection, connection:
        connection.execute("UPDATE memory SET value = '{' WHERE key LIKE 'classify-%'")
    endpoint.requests.clear()
    assert cli(*SPEC, "--name", "second", "--dry-run").code == 0
    result = cli(*SPEC, "--name", "second")
    assert (result.code, "of llm-replies is damaged" in result.err) == (0, True)
    assert (cli(*SPEC, "--name", "third").code, stages(endpoint)) == (0, ["classify"])

import json
import socket
import threading
import time
from email.utils import formatdate

import pytest

from judger.llm.chat_format import read_response
from judger.llm.endpoint import Endpoint
from judger.llm.settings import Settings
from judger.loading import REPLIES
from scripts.llm_stand_in import Response, completion, refusal
from tests.judger.llm.cases import SPEC, STAGES, labels, misbehave, pair, shirts, stages

KEY = "sk-test-0123456789abcdef"


@pytest.mark.parametrize(
    "trouble",
    [
        refusal(429, "Rate limit reached."),
        refusal(500, "Context size has been exceeded, in a json object."),
        Response("<html>Bad gateway</html>", 502),
        Response("<html>Sign in</html>"),
        Response({"error": {"code": 502, "message": "Provider returned error"}}),
        Response({"choices": [{"finish_reason": "error", "error": {"message": "Upstream died"}}]}),
        Response({"choices": None}),
        Response(None),
    ],
    ids=["429", "500", "502-html", "200-html", "200-error", "choice-error", "no-choices", "dropped"],
)
def test_passing_trouble_is_tried_again(cli, store, serve, trouble):
    endpoint = serve()
    misbehave(endpoint, "classify", trouble, trouble)
    assert cli(*SPEC).code == 0
    assert stages(endpoint).count("classify") == 3
    assert next(store.annotations("stand-in")).judging.usage.calls == 4


def test_a_time_out_is_tried_again_and_then_fails_only_its_trace(cli, store, serve, toml):
    endpoint, over = serve(shirts(2)), threading.Event()
    endpoint.intercept = lambda request: "shirt 0" in request.text and over.wait(30) and Response(None)
    result = cli("judge", "--judge", toml("timeout = 1.5", "retries = 1"))
    over.set()
    assert (result.code, store.annotated_ids("mine")) == (1, ["shirt-01"])
    assert store.failures("mine")[0].reason == "no reply within 1.5 s, after 2 tries. Raise timeout."


@pytest.mark.parametrize("header", [{"Retry-After": "300"}, {"retry-after-ms": "300000"}, "a date"], ids=str)
def test_a_long_retry_after_is_honoured(cli, serve, monkeypatch, header):
    if header == "a date":
        header = {"Retry-After": formatdate(time.time() + 300, usegmt=True)}
    waits = []
    monkeypatch.setattr(Endpoint, "_wait", lambda self, seconds: waits.append(seconds))
    misbehave(serve(), "atomize", refusal(429, "Slow down.", headers=header))
    result = cli(*SPEC)
    assert (result.code, max(waits)) == (0, pytest.approx(300, abs=30))
    assert "asks for a wait" in result.err


def test_retry_after_holds_back_the_other_traces_too(cli, serve):
    endpoint, times, both = serve(shirts(2)), [], threading.Barrier(2)

    def intercept(request):
        times.append(time.monotonic())
        if len(times) <= 2:
            both.wait(30)
            return (
                refusal(429, "Slow down.", headers={"Retry-After": "1.5"})
                if "shirt 0" in request.text
                else time.sleep(1)
            )
        return None

    endpoint.intercept = intercept
    assert cli(*SPEC).code == 0
    assert times[2] - times[1] >= 1.5


@pytest.mark.parametrize(
    ("trouble", "said"),
    [
        (refusal(401, f"Incorrect API key provided: {KEY}"), "Check the key in OPENAI_API_KEY"),
        (refusal(429, "You exceeded your current quota.", "insufficient_quota"), "quota is used up"),
        (Response({"error": {"code": 402, "message": "Add credits"}}), "quota is used up"),
        (refusal(404, "The model does not exist."), "Check the model's name"),
        (refusal(400, "Unsupported value: 'temperature' does not support 0."), "remove that setting"),
        (refusal(400, "max_tokens is too large: 99999."), "remove that setting"),
        (refusal(429, "Daily limit.", headers={"Retry-After": "36000"}), "10.0 hours"),
    ],
)
def test_what_no_retry_can_mend_stops_the_run_at_once(cli, store, serve, monkeypatch, trouble, said):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    endpoint = serve(shirts(20))
    endpoint.intercept = lambda request: trouble
    result = cli(*SPEC, "--workers", 3)
    assert (result.code, store.failures("stand-in")) == (2, [])
    assert said in result.err
    assert KEY not in result.err
    assert len(endpoint.requests) <= 3


def test_an_endpoint_that_fails_every_call_stops_the_run(cli, store, serve, toml):
    endpoint = serve(shirts(30))
    endpoint.intercept = lambda request: refusal(500, "Oops.")
    result = cli("judge", "--judge", toml("retries = 1", "concurrency = 1"))
    assert (result.code, len(endpoint.requests)) == (2, 20)
    assert "10 traces in a row failed" in result.err


def test_a_server_that_is_not_running_is_named_without_its_password(cli, store, toml):
    store.add_traces([pair()[0]])
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{held.getsockname()[1]}/v1"
        result = cli("judge", "--judge", toml(f'base_url = "http://me:hunter22@{address}"', "retries = 0"))
    assert result.code == 2
    assert f"http://{address}: the connection failed" in result.err
    assert "hunter22" not in result.err


def test_a_key_variable_that_is_not_set_is_named_before_any_call(cli, serve, toml):
    endpoint = serve()
    result = cli("judge", "--judge", toml('api_key_env = "MY_PROVIDER_KEY"'))
    assert (result.code, endpoint.requests) == (2, [])
    assert "Set MY_PROVIDER_KEY" in result.err


def test_the_key_is_sent_and_never_stored_or_printed(cli, store, serve, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY + "\n")
    endpoint = serve(shirts(2))
    misbehave(
        endpoint,
        "classify",
        lambda request: completion(request, f"Your key: {KEY}"),
        refusal(400, f"No {KEY}"),
    )
    result = cli(*SPEC, "--workers", 1)
    assert endpoint.requests[0].headers["authorization"] == f"Bearer {KEY}"
    assert store.failures("stand-in")[0].reason == "HTTP 400: No [key]"
    stored = b"".join(path.read_bytes() for path in store.folder.rglob("*") if path.is_file())
    assert b"Your key: [key]" in stored
    assert KEY.encode() not in stored + (result.out + result.err).encode()
    assert b"127.0.0.1" not in stored


def test_no_more_calls_are_in_flight_than_the_limit(cli, serve):
    endpoint, flying, most, full = serve(shirts(9)), [], [], threading.Barrier(3)

    def intercept(request):
        flying.append(request)
        most.append(len(flying))
        full.wait(30)
        flying.pop()

    endpoint.intercept = intercept
    assert cli(*SPEC, "--workers", 3).code == 0
    assert max(most) == 3


@pytest.mark.parametrize(
    "wrap",
    [
        lambda r, text: completion(r, f"```json\n{text}\n```"),
        lambda r, text: completion(r, f'Like {{"path": [0]}}, but better:\n{text}\nHope {{this}} helps.'),
        lambda r, text: completion(r, f'<think>Perhaps {{"path": [</think>{text}'),
        lambda r, text: completion(r, text, reasoning_content='Perhaps {"path": [6]}'),
        lambda r, text: completion(r, "", reasoning=text),
        lambda r, text: completion(r, text.replace("As labelled.", "\\(\\frac{4}{5}\\)\n\\underline p")),
        lambda r, text: Response({"choices": [{"message": {"content": [{"type": "text", "text": text}]}}]}),
    ],
    ids=["fenced", "prose", "think-tags", "reasoning-beside", "reasoning-only", "latex", "parts-no-usage"],
)
def test_a_good_reply_is_read_however_it_is_wrapped(cli, store, serve, wrap):
    endpoint = serve()
    misbehave(endpoint, "path", lambda request: wrap(request, json.dumps(endpoint.answer(request))))
    cli(*SPEC)
    assert stages(endpoint) == STAGES
    assert labels(next(store.annotations("stand-in"))) == labels(pair()[1])


def test_a_cut_off_reply_is_never_used_or_cached_even_if_it_parses(cli, store, serve):
    endpoint = serve()
    misbehave(
        endpoint, "path", *[lambda r: completion(r, {"derivation": "Hasty.", "path": [4]}, "length")] * 3
    )
    assert cli(*SPEC).code == 1
    assert "raise max_output_tokens" in store.failures("stand-in")[0].reason
    assert "Hasty" not in str(list(store.memory(REPLIES).items()))
    assert cli(*SPEC).code == 0
    assert next(store.annotations("stand-in")).path == (3, 4)


def counted_as(tokens):
    def respond(request):
        response = completion(request, {"path": [3, 4]})
        response.body["usage"]["prompt_tokens"] = tokens
        return response

    return respond


@pytest.mark.parametrize(
    ("trouble", "said"),
    [
        (refusal(400, "request exceeds the available context size"), "lower window_tokens"),
        (lambda request: completion(request, "", "content_filter"), "the model refused"),
        (lambda request: completion(request, "", refusal="I cannot."), "refused: I cannot."),
        (counted_as(1024), "read only 1,024 tokens"),
    ],
)
def test_a_refusal_or_a_silently_cut_prompt_fails_that_trace(cli, store, serve, trouble, said):
    misbehave(serve(shirts(2)), "path", trouble)
    assert cli(*SPEC).code == 1
    (failure,) = store.failures("stand-in")
    assert said in failure.reason
    assert len(store.annotated_ids("stand-in")) == 1


@pytest.mark.parametrize("accepted", ["json_object", None])
def test_the_reply_format_steps_down_once_for_the_whole_run(cli, serve, accepted):
    endpoint = serve()

    def kind(request):
        return request.body.get("response_format", {}).get("type")

    unavailable = refusal(400, "This response_format type is unavailable now")
    endpoint.intercept = lambda request: kind(request) != accepted and unavailable
    assert cli(*SPEC).code == 0
    refused = ["json_schema"] if accepted else ["json_schema", "json_object"]
    assert [kind(request) for request in endpoint.requests] == refused + [accepted] * 4
    assert all("json" in request.text.lower() for request in endpoint.requests)


@pytest.mark.parametrize(("model", "calls"), [("gpt-5-mini", 4), ("my-deployment", 5)])
def test_a_model_that_refuses_max_tokens_and_temperature_is_served(cli, serve, toml, model, calls):
    endpoint = serve()
    unsupported = refusal(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    endpoint.intercept = lambda request: request.body.keys() & {"max_tokens", "temperature"} and unsupported
    assert cli("judge", "--judge", toml("max_output_tokens = 900", model=model)).code == 0
    assert (len(endpoint.requests), endpoint.requests[-1].body["max_completion_tokens"]) == (calls, 900)


def test_settings_reach_the_request(cli, serve, toml):
    endpoint = serve()
    cli("judge", "--judge", toml("temperature = 0", "max_output_tokens = 900", "extra_body = {top_k = 5}"))
    body = endpoint.requests[0].body
    assert (body["temperature"], body["max_tokens"], body["top_k"]) == (0, 900, 5)


@pytest.mark.parametrize("plus", ["+", "\\u002B", "%2B", "%2b", "&#43;", "&#x2B;"])
def test_an_escaped_key_is_taken_out_too(monkeypatch, plus):
    monkeypatch.setenv("OPENAI_API_KEY", "abc/def+0123456789")
    endpoint = Endpoint(Settings(model="m", base_url="http://127.0.0.1:1/v1"))
    endpoint._connect()
    assert endpoint._without_key(f'"No abc\\/def{plus}0123456789."', 4) == '"No [key]."'


@pytest.mark.parametrize(
    ("content", "outcome", "text"),
    [
        ('<think>Perhaps {"sufficient": true}, but', "cut_off", ""),
        ('{"reading": "It has </think>."}', "complete", '{"reading": "It has </think>."}'),
        ('<think>Hm.</think>\n{"reading": "</think>"}', "complete", '{"reading": "</think>"}'),
    ],
)
def test_thoughts_are_told_from_the_reply(content, outcome, text):
    reply = read_response(200, {"choices": [{"message": {"content": content}}]})
    assert (reply.outcome, reply.text) == (outcome, text)

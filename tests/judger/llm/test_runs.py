"""Resuming, editing prompts, costs and the judge's files."""

import json
import pickle
import re
import signal
import subprocess
import threading
import time

import pytest

from cotgold.pool.run import run_judge
from judger.loading import REPLIES, default_name, load_judge
from scripts.llm_stand_in import Response, completion
from tests.judger.llm.cases import PRICES, SPEC, STAGES, misbehave, pair, shirts, stages
from tests.support import COTGOLD


def bodies(requests):
    return [json.dumps(request.body) for request in requests]


def hold_after(endpoint, answered, held):
    """Answers so many requests, then keeps the others waiting. The first event is set when `held` wait."""
    full, release, lock, seen = threading.Event(), threading.Event(), threading.Lock(), []

    def intercept(request):
        with lock:
            seen.append(request)
            place = len(seen)
        if place == answered + held:
            full.set()
        if place > answered:
            release.wait(120)

    endpoint.intercept = intercept
    return full, release, seen


def test_after_kill_9_no_stored_reply_is_requested_again(cli, store, serve):
    endpoint = serve(shirts(8))
    full, release, seen = hold_after(endpoint, 17, 3)
    with subprocess.Popen([*COTGOLD, *SPEC, "--workers", "3"], stderr=subprocess.DEVNULL) as process:
        reached = full.wait(120)
        process.kill()
    release.set()
    assert reached
    assert len(list(store.memory(REPLIES).items())) == 17
    answered = bodies(seen[:17])

    endpoint.requests.clear()
    assert cli(*SPEC).code == 0
    assert not set(answered) & set(bodies(endpoint.requests))
    assert len(endpoint.requests) == 8 * 4 - 17
    assert [a.judging.usage.calls for a in store.annotations("stand-in")] == [4] * 8


@pytest.mark.parametrize("twice", [False, True])
def test_ctrl_c_waits_for_the_replies_in_flight_and_a_second_drops_them(store, serve, twice):
    endpoint = serve(shirts(8))
    full, release, _ = hold_after(endpoint, 2, 2)
    # A shell's background job ignores SIGINT. The command would inherit that, and the test would hang.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen([*COTGOLD, *SPEC, "--workers", "2"], stderr=subprocess.PIPE, text=True) as process:
        try:
            assert full.wait(120)
            process.send_signal(signal.SIGINT)
            assert any("Waiting for 2 calls to finish" in line for line in process.stderr)
            if twice:
                process.send_signal(signal.SIGINT)
                process.wait(60)
        finally:
            release.set()
        kept, said = 2 if twice else 4, process.stderr.read()
    assert (process.returncode, "Traceback" in said) == (130, False)
    assert f"Before it stopped, this run made {kept} calls" in said
    assert (len(endpoint.requests), len(list(store.memory(REPLIES).items()))) == (4, kept)


def test_editing_a_prompt_reruns_that_stage_and_what_it_changes(cli, store, serve, tmp_path):
    endpoint, folder = serve(), tmp_path / "my-judge"
    cli(*SPEC)
    assert cli("prompts", folder, "--model", "stand-in").code == 0
    mine = ("judge", "--judge", folder / "judge.toml")
    assert "from the cache" in cli(*mine).out
    assert store.rater("my-judge").judge == store.rater("stand-in").judge

    prompt = folder / "classify.md"
    assert "| refutes |" in prompt.read_text(encoding="utf-8")
    prompt.write_text("Mind \\frac{{1}}{#2}.\n" + prompt.read_text(encoding="utf-8"), encoding="utf-8")
    endpoint.requests.clear()
    refused = cli(*mine)
    assert (refused.code, endpoint.requests) == (2, [])
    assert "differs in the classify prompt. Add --name my-judge-v2 to keep both, or --redo" in refused.err

    def other_target(request):
        reply = endpoint.answer(request)
        reply["nodes"][5]["link"]["target"] = 0
        return completion(request, reply)

    misbehave(endpoint, "classify", other_target)
    assert cli(*mine, "--name", "my-judge-v2").code == 0
    assert stages(endpoint) == ["classify", "path"]  # The same path needs no new validation.
    assert endpoint.requests[0].body["messages"][0]["content"].startswith("Mind \\frac{{1}}{#2}.")
    assert "--name my-judge-v2 to continue" in cli(*mine).err
    assert cli(*mine, "--redo").code == 0
    assert next(store.annotations("my-judge")).links[-1].target == 0
    assert cli("prompts", folder).code == 2
    assert prompt.read_text(encoding="utf-8").startswith("Mind")


def test_only_what_changes_the_output_changes_the_fingerprint(store, toml):
    def fingerprint(*lines):
        return load_judge(str(toml(*lines))).info.fingerprint

    neutral = ["concurrency = 2", "timeout = 5", "max_output_tokens = 99", 'base_url = "http://example.org"']
    assert fingerprint(*neutral, PRICES) == fingerprint()
    changing = [
        "temperature = 0",
        "seed = 1",
        'sep_mode = "strict"',
        "window_tokens = 999",
        "extra_body = {a=1}",
    ]
    assert len({fingerprint(line) for line in ["", *changing]}) == 6


def test_a_repeat_goes_past_the_cache_and_has_a_cache_of_its_own(store, serve):
    endpoint = serve()
    for name, repeat, calls in [("a", 0, 4), ("b", 1, 8), ("c", 1, 8)]:
        run_judge(store, load_judge("openai:stand-in", store, repeat=repeat), name)
        assert len(endpoint.requests) == calls


def test_traces_with_the_same_text_pay_once(cli, store, serve):
    endpoint = serve([pair(id=f"copy-{i}") for i in range(4)])
    endpoint.intercept = lambda request: time.sleep(0.02)
    cli(*SPEC)
    assert (stages(endpoint), len(store.annotated_ids("stand-in"))) == (STAGES, 4)


def test_a_pickled_judge_holds_no_key_and_reads_its_own(store, serve, monkeypatch):
    endpoint = serve(shirts(2))
    monkeypatch.setenv("OPENAI_API_KEY", "key-of-the-driver")
    judge = load_judge("openai:stand-in", store)
    judge.annotate(store.trace("shirt-00"))
    pickled = pickle.dumps(judge)
    assert b"key-of" not in pickled
    monkeypatch.setenv("OPENAI_API_KEY", "key-of-the-worker")
    monkeypatch.delenv("OPENAI_BASE_URL")
    assert pickle.loads(pickled).annotate(store.trace("shirt-01")).has_sep
    assert endpoint.requests[-1].headers["authorization"] == "Bearer key-of-the-worker"


def test_cost_counts_cached_and_hidden_reasoning_tokens(cli, store, serve, toml):
    endpoint = serve()
    usage = {"prompt_tokens": 9000, "completion_tokens": 100, "total_tokens": 9500}
    usage["prompt_tokens_details"] = {"cached_tokens": 4000}
    endpoint.intercept = lambda r: Response(completion(r, endpoint.answer(r)).body | {"usage": usage})
    result = cli("judge", "--judge", toml(PRICES, "cached_input = 0.5"))
    spent = next(store.annotations("mine")).judging.usage
    assert (spent.prompt_tokens, spent.completion_tokens) == (36_000, 2000)
    assert spent.cost == pytest.approx(4 * (5000 * 2 + 4000 * 0.5 + 500 * 10) / 1e6)
    assert "4 calls, 36,000 prompt and 2,000 completion tokens, cost 0.0680" in result.out


def cost_in(text):
    return float(re.search(r"cost ([\d.]*\d)", text)[1])


def test_a_dry_run_calls_nothing_changes_nothing_and_comes_near(cli, store, serve, toml):
    endpoint, mine = serve(shirts(4)), ("judge", "--judge", toml(PRICES))
    estimate = cli(*mine, "--dry-run")
    assert (estimate.code, endpoint.requests, store.raters()) == (0, [], [])
    assert cost_in(estimate.out) == pytest.approx(cost_in(cli(*mine).out), rel=0.25)
    assert "Estimate: 0 calls" in cli(*mine, "--dry-run", "--name", "other").out


def test_max_cost_stops_below_the_budget_and_the_next_run_goes_on(cli, store, serve, toml):
    endpoint, mine = serve(shirts(12)), ("judge", "--judge", toml(PRICES))
    result = cli(*mine, "--max-cost", 0.15)
    assert (result.code, store.failures("mine")) == (1, [])
    assert 0.13 < cost_in(result.out) <= 0.15
    assert "Stopped at --max-cost 0.15" in result.err
    assert cli(*mine, "--max-cost", 0.15).code == 0
    assert len(endpoint.requests) == len(set(bodies(endpoint.requests))) == 48


def test_a_limit_is_the_same_sample_in_every_run(cli, store, serve):
    serve(shirts(12))
    cli(*SPEC, "--limit", 3)
    assert "judged 0 traces, 3 already judged" in cli(*SPEC, "--limit", 3).out
    assert "judged 2 traces, 3 already judged" in cli(*SPEC, "--limit", 5).out


@pytest.mark.parametrize(
    ("lines", "flags", "said"),
    [
        (['api_key = "sk-secret"'], [], "api_key: put the key in an environment variable"),
        (['api_key_env = "sk-secret"'], [], "api_key_env: put the key"),
        (["temprature = 0"], [], "write temperature"),
        ([PRICES, "seed = 1"], [], "move seed above"),
        (["[prices]", "input = 1"], [], "prices.output"),
        (["concurrency = 0"], [], "concurrency"),
        (["concurrency ="], [], "not valid TOML"),
        (['base_url = "localhost:8000"'], [], "is not a valid address"),
        (["extra_body = {stream = true}"], [], "cannot set stream"),
        (['prompts = "nowhere"'], [], "lacks atomize.md"),
        ([], ["--max-cost", 1], "needs the model's prices"),
        ([PRICES], ["--max-cost", "nan"], "is not a valid amount"),
        ([PRICES], ["--max-cost", 1, "--scheduler", "unused"], "cannot be used with --scheduler"),
        ([], ["--judge", "gpt-5"], "openai:MODEL"),
        ([], ["--judge", "openai:"], "Name the model"),
        ([], ["--judge", "absent.toml"], "There is no file"),
        ([], ["--judge", "local", "--dry-run"], "is not an LLM judge"),
    ],
)
def test_a_mistake_in_the_settings_is_named(cli, serve, toml, lines, flags, said):
    endpoint = serve()
    result = cli("judge", "--judge", toml(*lines), *flags)
    assert (result.code, endpoint.requests) == (2, [])
    assert said in result.err
    assert "sk-secret" not in result.err


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("=== request ===", "", "needs the line"),
        ("{{ trace }}", "", "must show {{ trace }}"),
        ("{{ trace }}", "{{ trace }} {{ refrence }}", "no variable 'refrence'"),
        ("{{ trace }}", "{{ trace }", "classify.md, line"),
        ("# Labels", "{{ guide: Lables }}", "no section 'Lables'"),
    ],
)
def test_a_mistake_in_a_prompt_is_named_before_any_call(cli, serve, tmp_path, old, new, said):
    endpoint, prompt = serve(), tmp_path / "p" / "classify.md"
    cli("prompts", prompt.parent, "--model", "stand-in")
    prompt.write_text(prompt.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
    result = cli("judge", "--judge", prompt.parent / "judge.toml")
    assert (result.code, endpoint.requests) == (2, [])
    assert said in result.err


def test_files_saved_on_windows_give_the_same_judge(cli, store, tmp_path):
    cli("prompts", tmp_path / "p", "--model", "m")
    for path in (tmp_path / "p").iterdir():
        path.write_bytes(path.read_text(encoding="utf-8").replace("\n", "\r\n").encode("utf-8-sig"))
    assert load_judge(str(tmp_path / "p" / "judge.toml")).info == load_judge("openai:m", store).info


@pytest.mark.parametrize(
    ("spec", "name"),
    [
        ("local", "local"),
        ("openai:Qwen/Qwen3-32B", "Qwen3-32B"),
        ("openai:llama3:8b", "llama3-8b"),
        ("a/b.toml", "b"),
    ],
)
def test_default_names(spec, name):
    assert default_name(spec) == name

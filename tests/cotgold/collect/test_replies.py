"""The shapes follow each service's documentation."""

import json

import pytest

from scripts.llm_stand_in import Response, refusal
from tests.cotgold.collect.model import number, reply, thinks
from tests.support import DATA, needs_data

SUMMARY = [{"type": "reasoning.summary", "summary": "T"}, {"type": "reasoning.encrypted", "data": "x"}]
COUNTED = {"completion_tokens_details": {"reasoning_tokens": 60}}
PLAIN = reply({"content": "It is 4."})


@pytest.mark.parametrize(
    ("sent", "expected"),
    [
        pytest.param(reply({"reasoning": "T", "content": "\n\nA"}), {}, id="vLLM"),
        pytest.param(reply({"content": "<think>\nT\n</think>\n\nA"}), {}, id="no parser"),
        pytest.param(reply({"content": "T\n</think>\n\nA"}), {}, id="no parser, opened by the template"),
        pytest.param(reply({"reasoning_content": "T", "content": "A"}, reasoning_tokens=0), {}, id="SGLang"),
        pytest.param(
            reply({"reasoning_content": "T", "content": "A"}, **COUNTED), {"tokens": 60}, id="DeepSeek"
        ),
        pytest.param(
            reply({"reasoning": "T", "reasoning_details": SUMMARY, "content": "A"}, **COUNTED),
            {"summarised": True},
            id="OpenRouter's summary",
        ),
        pytest.param(
            reply({"reasoning": "T", "content": "A"}, model="google/gemini-2.5-pro"),
            {"summarised": True},
            id="a model that only summarises",
        ),
        pytest.param(reply({"reasoning": "T", "content": None}, "length"), {"cut": True}, id="cut off"),
        pytest.param(reply({"content": "<think>T"}, "length"), {"cut": True}, id="cut off, no parser"),
    ],
)
def test_a_reply_is_read(collect, server, store, sent, expected):
    server.intercept = lambda _: sent
    result = collect(1, "--json").json
    (trace,) = store.traces()
    cut, summarised = expected.get("cut", False), expected.get("summarised", False)
    assert (trace.reasoning, trace.response) == ("T", "" if cut else "A")
    assert (trace.cut_off, trace.summarised, trace.reasoning_tokens) == (
        cut,
        summarised,
        expected.get("tokens"),
    )
    assert (result["cut_off"], result["summarised"], len(result["warnings"])) == (
        cut,
        summarised,
        cut + summarised,
    )


@needs_data
@pytest.mark.parametrize("service", ["deepseek", "groq", "openrouter"])
def test_a_recorded_reply_gives_what_import_gives(collect, cli, server, store, service):
    path = DATA / "formats" / "api-responses" / f"{service}.json"
    server.intercept = lambda _: Response(json.loads(path.read_bytes())["response"])
    assert collect(1).code == cli("import", path).code == 0
    fields = {"reasoning", "response", "finish_reason", "summarised", "reasoning_tokens"}
    collected, imported = (trace.model_dump(include=fields) for trace in store.traces())
    assert collected == imported


def test_a_trace_cut_off_before_its_marker_is_kept_even_when_it_comes_first(collect, server, store):
    cut, whole = reply({"content": "On and on"}, "length"), reply({"content": "T</think>A"})
    server.intercept = lambda _: cut if len(server.requests) == 1 else whole
    assert collect(2, "--workers", 1).code == 0
    assert sorted((t.reasoning, t.response, t.cut_off) for t in store.traces()) == [
        ("On and on", "", True),
        ("T", "A", False),
    ]


@pytest.mark.parametrize(
    ("sent", "flags", "remedy"),
    [
        (PLAIN, (), "--reasoning-parser"),
        (reply({"content": "<think>\n\n</think>It is 4."}), (), "enable_thinking"),
        (reply({"content": "On and on"}, "length"), (), "Raise --max-tokens"),
        (reply({"content": "It is 4."}, **COUNTED), (), "hides this model's reasoning"),
        (reply({"content": "It is 4."}, **COUNTED), ("--use-reply",), "hides this model's reasoning"),
    ],
)
def test_an_endpoint_with_no_reasoning_stops_the_run_early(collect, server, store, sent, flags, remedy):
    server.intercept = lambda _: sent
    result = collect(50, "--workers", 32, *flags)
    assert (result.code, len(server.requests), store.trace_ids()) == (2, 8, [])
    assert "no reasoning in 8 replies" in result.err and remedy in result.err


def test_after_that_stop_a_fixed_server_is_asked_again(collect, server):
    server.intercept = lambda _: PLAIN
    collect(10)
    server.intercept = thinks
    assert collect(10, "--json").json["stored"] == 10


def test_after_that_stop_use_reply_takes_what_was_paid_for(collect, server, store, tmp_path):
    server.intercept = lambda _: PLAIN
    collect(10)
    collect(10, "--batch-out", tmp_path / "requests.jsonl")
    assert collect(10, "--use-reply").code == 0 and len(server.requests) == 10
    assert [(t.reasoning, t.metadata["reasoning_is_reply"]) for t in store.traces()] == [
        ("It is 4.", True)
    ] * 10


def test_a_model_that_skips_thinking_at_times_is_not_asked_until_it_thinks(collect, server):
    server.intercept = lambda request: thinks(request) if number(request) % 2 else PLAIN
    for result in (collect(12), collect(12)):
        assert result.code == 1 and "6 without reasoning" in result.out and "--use-reply" in result.err
    assert "6 stored, 6 already there" in collect(12, "--use-reply").out and len(server.requests) == 12


@pytest.mark.parametrize("usage", [None, {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}])
def test_tokens_that_the_provider_did_not_count_are_not_recorded(collect, server, store, usage):
    server.intercept = lambda _: Response(
        reply({"reasoning": "word " * 500, "content": "A"}).body | {"usage": usage}
    )
    assert collect(1, "--json").json["spent"]["completion_tokens"] >= 500
    assert "completion_tokens" not in next(store.traces()).metadata


def test_a_server_that_stops_reasoning_after_the_trial_stops_the_run(collect, server):
    collect(60, "--limit", 2)
    server.intercept = lambda _: PLAIN
    result = collect(60, "--workers", 1)
    assert (result.code, len(server.requests)) == (2, 12)
    assert "10 replies in a row had no reasoning" in result.err and "enable_thinking" in result.err
    assert "is used as the reasoning in 58 traces" in collect(60, "--use-reply").err


def test_the_figures_name_the_samples_that_gave_no_trace(collect, cli, server):
    collect(4, "--name", "whole")
    faults = {0: PLAIN, 1: refusal(400, "maximum context length")}
    server.intercept = lambda request: faults.get(number(request)) or thinks(request)
    collect(4)

    def said():
        cli("judge")
        gaps = cli("leaderboard", "--json").json["gaps"]
        assert gaps == [
            w for w in cli("compare", "whole", "m", "--json").json["warnings"] if "The figures of" in w
        ]
        return [gap.partition(",")[0] for gap in gaps]

    assert said() == [
        "The figures of m leave out 1 failed request",
        "The figures of m leave out 1 reply without reasoning",
    ]
    assert "1 reply without reasoning" in " ".join(cli("leaderboard").out.split())
    server.intercept = thinks
    assert collect(4, "--use-reply").code == 0 and said() == []

import errno
import json
import subprocess
import threading
import time
from collections import Counter

import pytest

import cotgold
from cotgold.store import Store
from scripts.llm_stand_in import Response, refusal
from tests.cotgold.collect.model import number, reply, thinks, write_questions
from tests.support import COTGOLD, EXAMPLES, read_lines, write_lines

PRICES = ("--input-price", 0, "--output-price", 10_000)
"""A reply of the stand-in then costs 1."""


def asked(requests):
    return Counter((number(request), request.body.get("seed")) for request in requests)


def test_the_settings_are_sent_and_recorded_and_the_question_stays_as_it_is(collect, server, store):
    flags = ("--system", "Be exact.", "--append", "Be brief.", "--temperature", 0.6, "--top-p", 0.9)
    more = ("--seed", 7, "--max-tokens", 500, "--extra-body", '{"top_k": 20}', "--name", "brief")
    assert collect(1, "--samples", 2, "--workers", 1, *flags, *more).code == 0
    sent = {"model": "m", "temperature": 0.6, "top_p": 0.9, "seed": 7, "max_tokens": 500}
    messages = [
        {"role": "system", "content": "Be exact."},
        {"role": "user", "content": "Double 0.\n\nBe brief."},
    ]
    first = sent | {"top_k": 20, "messages": messages}
    assert [request.body for request in server.requests] == [first, first | {"seed": 8}]
    assert list(store.traces())[1].to_exchange() == {
        **{
            "id": "q0/brief/2",
            "question_id": "q0",
            "model": "brief",
            "question": "Double 0.",
            "reference": "0",
        },
        **{"reasoning": "0 + 0 = 0. So it is 0.", "response": "It is 0.", "finish_reason": "stop"},
        **{"summarised": False, "sample": 2, "seed": 8, "system": "Be exact.", "served_by": "served"},
        **{"prompt_tokens": 10, "completion_tokens": 100},
        "collected_with": sent | {"system": "Be exact.", "append": "Be brief.", "extra_body": {"top_k": 20}},
    }


def test_a_trial_and_more_samples_ask_only_for_what_is_new(collect, server):
    runs = [("--limit", 2), (), ("--samples", 3), ("--samples", 2)]
    results = [collect(5, "--seed", 0, "--json", *flags).json for flags in runs]
    assert [(r["stored"], r["already"], r["spent"]["calls"]) for r in results] == [
        (2, 0, 2),
        (3, 2, 3),
        (10, 5, 10),
        (0, 10, 0),
    ]
    assert asked(server.requests) == Counter((n, seed) for n in range(5) for seed in range(3))


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (("--temperature", 1), "--temperature was not set and is now 1.0"),
        (("--append", "Be brief."), "--append was not set and is now 'Be brief.'"),
        (("--system", ""), "--system was not set and is now ''"),
        (("--model", "other", "--name", "m"), "--model was 'm' and is now 'other'"),
    ],
)
def test_one_name_holds_one_set_of_settings(collect, server, flags, said):
    collect(1)
    result = collect(2, *flags)
    assert (result.code, len(server.requests)) == (2, 1) and said in result.err


def test_another_name_never_gets_the_replies_of_the_first(collect, server, store):
    """Servers give one model name to many checkpoints."""
    collect(1)
    server.intercept = lambda _: reply({"reasoning": "Tuned.", "content": "0"}, model="tuned")
    collect(1, "--name", "second")
    assert [trace.reasoning for trace in store.traces(["q0/second/1"])] == ["Tuned."]
    assert "several models for the traces of 'm': served, tuned" in collect(2).err


def test_a_name_keeps_its_settings_through_an_export_and_refuses_imported_traces(
    collect, cli, store, tmp_path
):
    collect(2, "--temperature", 1)
    cli("export", "--traces", "-o", tmp_path / "out.jsonl")
    cli("import", tmp_path / "out.jsonl", "-w", tmp_path / "other")
    assert collect(3, "--temperature", 1, "-w", tmp_path / "other", "--json").json["stored"] == 1
    store.add_traces([cotgold.Trace(question="q", reasoning="r", model="theirs")])
    assert "were imported" in collect(1, "--name", "theirs").err


def test_a_corrected_reference_reaches_the_traces_and_a_changed_question_is_refused(
    collect, cli, server, store, tmp_path
):
    collect(1)
    row = {"question_id": "q0", "question": "Double 0.", "answer": "zero"}
    again = ("collect", tmp_path / "q.jsonl", "--model", "m", "--json")
    write_lines(tmp_path / "q.jsonl", [row])
    assert cli(*again, "--license", "MIT").json["updated"] == 1
    assert [(trace.reference, trace.license) for trace in store.traces()] == [("zero", "MIT")]
    write_lines(tmp_path / "q.jsonl", [row | {"question": "Triple 0."}])
    assert "another text or system prompt, such as 'q0'" in cli(*again, "--samples", 2).err
    assert len(server.requests) == 1


def test_a_kill_midway_among_faults_pays_for_no_reply_twice(collect, server, store, tmp_path):
    tries, paid, lock = Counter(), Counter(), threading.Lock()
    held, all_held, killed = [], threading.Event(), threading.Event()
    faults = [refusal(500, "down"), refusal(429, "slow down"), Response(None), Response("<html>", 502)]

    def faulty(request):
        key = number(request), request.body["seed"]
        with lock:
            tries[key] += 1
            if key[0] % 5 == 0 and tries[key] == 1:
                return faults[key[0] // 5]
            if paid.total() < 15 or killed.is_set():
                paid[key] += 1
                return thinks(request)
            held.append(key)
            if len(held) == 4:
                all_held.set()
        killed.wait(120)
        return Response(None)

    server.intercept = faulty
    flags = ("--samples", "2", "--seed", "0", "--workers", "4")
    command = [*COTGOLD, "collect", write_questions(tmp_path / "q.jsonl", 20), "--model", "m", *flags]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        reached = all_held.wait(120)
        process.kill()
    killed.set()
    assert reached and process.returncode == -9 and len(store.trace_ids()) == 15
    result = collect(20, *flags, "--json")
    assert (result.code, result.json["stored"], result.json["already"]) == (0, 25, 15)
    assert paid == Counter((n, seed) for n in range(20) for seed in range(2))
    assert all(trace.response == f"It is {trace.reference}." for trace in store.traces())


def test_replies_whose_traces_could_not_be_stored_are_not_asked_for_again(collect, server, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Store, "add_traces", full)
        assert "Free some disk space" in collect(4).err
    assert collect(4, "--json").json["stored"] == len(server.requests) == 4


def test_failed_requests_are_counted_and_asked_again(collect, server):
    too_long = refusal(400, "This model's maximum context length is 4096 tokens.")
    faults = {0: refusal(500, "down"), 1: too_long, 2: reply({"reasoning": "Half"}, "abort")}
    server.intercept = lambda request: faults.get(number(request)) or thinks(request)
    result = collect(5, "--retries", 1, "--json")
    assert (result.code, result.json["stored"], result.json["pending"]) == (1, 2, 0)
    assert [(failure["question_id"], failure["reason"][-35:]) for failure in result.json["failures"]] == [
        ("q0", "HTTP 500: down, after 2 tries"),
        ("q1", "or give the server a longer context"),
        ("q2", "the reply broke off (abort)"),
    ]
    assert result.json["spent"]["completion_tokens"] == 400
    server.intercept, server.requests = thinks, []
    assert (collect(5).code, sorted(map(number, server.requests))) == (0, [0, 1, 2])


def test_a_late_reply_is_not_replaced_by_a_quicker_one(collect, server):
    release = threading.Event()
    server.intercept = lambda request: release.wait(60) and thinks(request)
    result = collect(1, "--timeout", 0.5)
    release.set()
    assert result.code == 1 and "Raise --timeout" in result.err and len(server.requests) <= 1


def test_a_failing_endpoint_stops_the_run_and_what_failed_waits_behind_the_rest(collect, server):
    server.intercept = lambda _: refusal(422, "no")
    result = collect(40, "--workers", 1)
    assert (result.code, len(server.requests)) == (2, 8) and "The first 8 requests failed" in result.err
    bad = set(map(number, server.requests))
    server.intercept = lambda request: thinks(request) if len(server.requests) == 9 else refusal(422, "no")
    result = collect(40, "--workers", 1)
    assert (result.code, len(server.requests)) == (2, 19) and "10 requests in a row failed" in result.err
    server.intercept = lambda request: refusal(422, "no") if number(request) in bad else thinks(request)
    assert "31 stored, 1 already there, 8 failed" in collect(40, "--workers", 1).out


def test_the_budget_and_the_dry_run(collect, server, store):
    dry = collect(10, *PRICES, "--dry-run", "--json").json
    assert (dry["pending"], dry["estimate"]["usage"]["cost"]) == (10, None)
    limited = collect(10, *PRICES, "--dry-run", "--max-tokens", 1000, "--json").json
    assert limited["estimate"]["usage"]["cost"] == 100 and (server.requests, store.trace_ids()) == ([], [])
    result = collect(10, *PRICES, "--max-cost", 3.5)
    assert result.code == 1 and "3 stored, 7 still to ask" in result.out and "cost 3.00" in result.out
    assert dry["estimate"]["request"] == server.requests[0].body and len(server.requests) == 3
    assert "700 completion tokens, cost 7.00" in collect(10, *PRICES, "--dry-run").out


def test_batch_files(collect, server, tmp_path):
    requests, replies = tmp_path / "requests.jsonl", tmp_path / "replies.jsonl"
    assert "Wrote 3 requests" in collect(3, "--batch-out", requests).out and not server.requests
    server.intercept = lambda request: thinks(request) if number(request) else refusal(400, "flagged")
    server.run_batch(requests, replies)
    other = collect(3, "--batch-in", replies, "--temperature", 1)
    assert other.code == 2 and "2 replies to requests that this command does not make" in other.err
    result = collect(3, "--batch-in", replies, "--batch-out", requests)
    assert result.code == 1 and "2 stored, 1 failed" in result.out
    (line,) = read_lines(requests)
    server.intercept, server.requests = thinks, []
    assert collect(3).code == 0 and [request.body for request in server.requests] == [line["body"]]
    assert "3 already there." in collect(3, "--batch-in", replies).out


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (("--extra-body", "top_k=20"), "--extra-body: must be a JSON object"),
        (("--extra-body", json.dumps({"n": 4})), "use --samples"),
        (("--extra-body", json.dumps({"seed": 4})), "use --seed"),
        (("--top-p", 2), "--top-p: "),
        (("--temperature", "nan"), "--temperature: "),
        (("--workers", 5000), "--workers: "),
        (("--name", " "), "another --name"),
        (("--max-cost", 1), "Add --input-price and --output-price"),
        (("--input-price", 1), "both prices"),
        (("--dry-run", "--batch-out", "x.jsonl"), "Batch files cannot be used with"),
    ],
)
def test_a_wrong_option_is_named_before_any_call(collect, server, flags, said):
    result = collect(1, *flags)
    assert (result.code, server.requests) == (2, []) and said in result.err


def test_in_python(server, tmp_path):
    questions = write_questions(tmp_path / "q.jsonl", 2)
    with cotgold.Workspace() as workspace:
        run = workspace.collect(questions, model="m", temperature=1, extra_body={"top_k": 20})
        assert isinstance(run, cotgold.CollectRun) and run.to_pandas()["stored"].tolist() == [2]
        assert (
            workspace.collect(questions, model="m", temperature=1.0, extra_body='{"top_k":20}').already == 2
        )
        with pytest.raises(cotgold.CotgoldError, match="Choose another `name`"):
            workspace.collect(questions, model="m")
        with pytest.raises(cotgold.CotgoldError, match=r"Workspace\.collect: samples cannot be 0"):
            workspace.collect(questions, model="m", samples=0)


def test_a_collected_name_takes_no_other_traces(collect, cli, store, tmp_path):
    collect(1)
    other = write_lines(tmp_path / "other.jsonl", [{"question": "Why?", "reasoning": "As."}])
    assert cli("import", other).code == 0
    for result in (
        cli("import", other, "--model", "m"),
        cli("import", EXAMPLES / "traces.jsonl", "--map", "model=", "--model", "m"),
    ):
        assert result.code != 0 and "is used by traces from `collect`" in result.err + result.out
    assert sorted(head.model for head in store.heads()) == ["m", "unknown"]
    cli("export", "--traces", "-o", tmp_path / "out.jsonl")
    assert cli("import", tmp_path / "out.jsonl").code == collect(2).code == 0


def test_a_key_in_the_extra_body_is_sent_and_neither_stored_nor_printed(collect, server, store):
    extra = {"api_key": "hush", "sources": [{"auth": {"key": "hush"}}], "eos_token": "</s>"}
    flags = ("--extra-body", json.dumps(extra))
    results = [collect(1, *flags, "--dry-run"), collect(1, *flags), collect(1)]
    assert [result.code for result in results] == [0, 0, 2]
    assert extra.items() <= server.requests[0].body.items()
    assert not any("hush" in result.out + result.err for result in results)
    assert not any(b"hush" in path.read_bytes() for path in store.folder.glob("*.*"))
    assert next(store.traces()).metadata["collected_with"]["extra_body"]["eos_token"] == "</s>"


def test_a_short_first_reply_does_not_let_many_long_ones_pass_the_budget(collect, server):
    def short_then_long(_):
        first = len(server.requests) == 1
        time.sleep(0 if first else 0.2)
        return reply({"reasoning": "T", "content": "A"}, completion_tokens=1 if first else 100)

    server.intercept = short_then_long
    result = collect(30, *PRICES, "--max-cost", 2.5, "--max-tokens", 100, "--workers", 30, "--json").json
    assert 2 < result["spent"]["cost"] <= 3.5

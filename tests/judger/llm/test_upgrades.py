"""What version 0.1.0 paid for is not paid for again. The key and the fingerprint here are that version's."""

import json

from judger.loading import REPLIES, load_judge
from schemas.trace import Trace
from tests.judger.llm.cases import SPEC, shirts
from tests.support import read_lines


def test_the_fingerprint_stays():
    assert load_judge("openai:m").info.fingerprint == "f80627d21044380a"


def test_a_cached_reply_keeps_the_sentences_that_it_counted(cli, store, tmp_path):
    reasoning = "It is 9! / (C! V!) in all. so we are done.\nThat is it."
    store.add_traces([Trace(id="t", question="How many ways?", reasoning=reasoning)])

    def pending():
        cli("judge", "--judge", "openai:m", "--batch-out", tmp_path / "requests.jsonl")
        (line,) = read_lines(tmp_path / "requests.jsonl")
        return line["custom_id"].partition("-")[0], line["body"]["messages"][1]["content"]

    assert "[0] It is 9! / (C! V!) in all.\n" in pending()[1]
    reply = {"text": json.dumps({"nodes": [{"first": 0, "last": 2}, {"first": 3, "last": 3}]})}
    store.memory(REPLIES).put("atomize-44c20fab97e3364d41a95a37920591677c7f1fdd-0", reply)
    stage, request = pending()
    assert (stage, "[1] That is it." in request) == ("classify", True)


def test_an_older_checkers_work_is_kept_until_redo(cli, store, serve):
    endpoint = serve(shirts(2))
    cli(*SPEC)
    first = next(store.annotations("stand-in"))
    store.add_annotations([first.model_copy(update={"metadata": {}, "final_verdict": "incorrect"})])
    endpoint.requests.clear()
    kept = cli(*SPEC)
    assert (kept.code, "2 already judged" in kept.out, "earlier version, in 1 trace" in kept.err) == (
        0,
        True,
        True,
    )
    assert "1 trace to judge, 1 already" in cli(*SPEC, "--redo", "--dry-run").out
    assert "judged 1 trace, 1 already" in cli(*SPEC, "--redo").out
    assert (next(store.annotations("stand-in")).final_verdict, endpoint.requests) == ("correct", [])

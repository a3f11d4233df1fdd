"""What an earlier release paid for is not paid for again. The key and the fingerprint here are 0.1.0's."""

import json
import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from cotgold.store import Store
from judger.llm.asking import Asker
from judger.llm.atomize import atomize
from judger.llm.chat_format import Reply
from judger.llm.classify import classify
from judger.llm.prompts import shipped_prompts
from judger.llm.view import Listing
from judger.loading import REPLIES, load_judge
from judger.segment import cut
from schemas.annotation import Node
from schemas.trace import Trace
from tests.judger.llm.cases import SPEC, shirts
from tests.support import read_lines

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture
def begun(tmp_path):
    """0.1.0's workspace after three batch rounds on six examples, and the requests that it wrote next."""
    shutil.unpack_archive(FIXTURES / "batch-0.1.0.zip", tmp_path)
    return read_lines(tmp_path / "pending.jsonl")


@pytest.mark.parametrize("name", [(), ("--name", "another")])
def test_a_batch_run_goes_on_with_the_same_requests(cli, tmp_path, begun, name):
    result = cli(*SPEC, *name, "--batch-out", tmp_path / "requests.jsonl")
    assert (result.code, "keeps using the prompts of cotgold 0.1.0" in result.err) == (0, True)
    assert read_lines(tmp_path / "requests.jsonl") == begun


@pytest.mark.parametrize("fixture", sorted(FIXTURES.glob("batch-*.zip")), ids=lambda path: path.stem)
def test_each_releases_run_needs_only_the_requests_that_were_pending(cli, tmp_path, fixture):
    shutil.unpack_archive(fixture, tmp_path)
    assert cli(*SPEC, "--batch-out", tmp_path / "requests.jsonl").code == 0
    assert read_lines(tmp_path / "requests.jsonl") == read_lines(tmp_path / "pending.jsonl") != []


def test_repeats_do_not_repeat_the_notice(cli, begun):
    result = cli("validate", "openai:stand-in", "--split", "all", "--repeats", "2", "--dry-run")
    assert (result.code, result.err.count("keeps using the prompts")) == (0, 1)


def test_prompts_of_ones_own_that_quote_the_guide_stay_too(cli, tmp_path, begun, toml):
    shutil.copytree(Path(__file__).parents[3] / "judger/prompts/0.1.0", tmp_path / "own")
    cli("judge", "--judge", toml('prompts = "own"'), "--batch-out", tmp_path / "requests.jsonl")
    assert read_lines(tmp_path / "requests.jsonl") == begun


def test_todays_prompts_are_used_when_asked_for_and_by_other_models(cli, tmp_path, begun):
    cli("prompts", tmp_path / "new", "--model", "stand-in")
    with Store(tmp_path / "workspace") as store:
        for spec, fresh in [(tmp_path / "new/judge.toml", "openai:stand-in"), ("openai:m", "openai:m")]:
            assert load_judge(spec, store).info == load_judge(fresh).info
        assert load_judge("openai:stand-in", store).info != load_judge("openai:stand-in").info


def test_the_fingerprint_stays(store):
    store.claim_name("m", earlier_judge(store), False)
    assert load_judge("openai:m", store).info.fingerprint == "f80627d21044380a"


def earlier_judge(store):
    return replace(load_judge("openai:m", store).judge, prompts=shipped_prompts("0.1.0")).info


def test_a_cached_reply_keeps_the_sentences_that_it_counted(cli, store, tmp_path):
    reasoning = "It is 9! / (C! V!) in all. so we are done.\nThat is it."
    store.add_traces([Trace(id="t", question="How many ways?", reasoning=reasoning)])
    store.claim_name("m", earlier_judge(store), False)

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
    assert (
        kept.code,
        "2 already judged" in kept.out,
        "earlier version of cotgold, in 1 trace" in kept.err,
    ) == (
        0,
        True,
        True,
    )
    assert "1 trace to judge, 1 already" in cli(*SPEC, "--redo", "--dry-run").out
    assert "judged 1 trace, 1 already" in cli(*SPEC, "--redo").out
    assert (next(store.annotations("stand-in")).final_verdict, endpoint.requests) == ("correct", [])


@pytest.mark.parametrize(
    "reasoning",
    ["It is twelve in all. " * 3, "```\nFirst we add them all up. Then we take half of that.\n```"],
    ids=["a loop", "a fence"],
)
def test_the_rules_for_nodes_apply_unless_a_reply_about_the_old_nodes_is_cached(reasoning):
    trace, sent = Trace(question="How many?", reasoning=reasoning), []

    def send(call):
        sent.append(call.stage)
        whole = {"nodes": [{"first": 0, "last": len(cut(reasoning)) - 1}]}
        label = {"nodes": [{"node": 0, "label": "Final-Answer", "answer": True}]}
        return Reply(text=json.dumps(whole if call.stage == "atomize" else label))

    def asker():
        judge = load_judge("openai:m").judge
        return Asker(trace, judge.settings, judge.prompts, judge.cache, SimpleNamespace(send=send))

    assert len(atomize(asker())) == (1 if "`" in reasoning else 3)
    old, nodes = asker(), [Node(start=0, end=len(reasoning.strip()))]
    classify(old, nodes, Listing([reasoning.strip()], old.settings.window_tokens))
    sent.clear()
    assert (atomize(old), sent) == (nodes, [] if "`" in reasoning else ["atomize"])

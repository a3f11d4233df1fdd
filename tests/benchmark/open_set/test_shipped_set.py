"""The real index, labels and splits."""

import runpy
import tarfile
from collections import Counter, defaultdict

import pytest

from agreement.families import find_families, spanning_families
from benchmark.open_set.index import SECOND, SILVER, open_set
from benchmark.open_set.resolve import Resolver
from judger.embedded import EmbeddedJudge
from judger.embedded.model import question_key
from tests.support import DATA

SHARED = DATA.parent / "open"


def test_no_family_joins_what_judges_learn_from_to_what_they_are_scored_on():
    shipped, parts = open_set(), defaultdict(set)
    for trace in shipped.traces.values():
        parts[shipped.families[trace.question_id]].add(trace.part)
    assert not any({"train", "eval"} <= own for own in parts.values())
    assert spanning_families(shipped.families, shipped.splits) == {}
    assert {shipped.splits[trace.question_id] for trace in shipped.select("open:train")} == {"dev"}


def test_the_counts_are_those_in_the_docs():
    shipped = open_set()
    assert (len(shipped.traces), len(shipped.labels[SECOND])) == (6400, 142)
    labelled = Counter(
        (shipped.traces[i].part, shipped.splits[shipped.traces[i].question_id])
        for i in shipped.labels[SILVER]
    )
    assert labelled == {("train", "dev"): 1084, ("eval", "dev"): 143, ("eval", "test"): 136}


def test_importing_labels_needs_no_sandbox():
    shipped = open_set()
    for labels in shipped.labels.values():
        tested = {trace_id for trace_id in labels if "tests" in shipped.traces[trace_id].texts}
        assert tested and tested == {trace_id for trace_id, own in labels.items() if own.final_verdict}


@pytest.mark.skipif(not SHARED.is_dir(), reason="the copy of the source files is not beside the checkout")
def test_the_real_files_give_what_an_independent_reader_gives(tmp_path):
    with tarfile.open(SHARED / "mirror.tar.xz") as archive:
        archive.extractall(tmp_path / "mirror", filter="data")
    shipped = open_set()
    records = list(Resolver(shipped.select("open:all")).records())
    assert records == list(runpy.run_path(str(SHARED / "resolve.py"))["traces"]())

    questions = {
        r["question_id"]: r["question"] for r in sorted(records, key=lambda r: r["id"], reverse=True)
    }
    assert spanning_families(find_families(questions), shipped.splits) == {}
    learnt = [r for r in records if r["part"] == "train" and r["id"] in shipped.labels[SILVER]]
    assert set(EmbeddedJudge().model.questions.tolist()) == {question_key(r["question"]) for r in learnt}

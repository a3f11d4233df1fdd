"""Replies that `import` skips for having no reasoning still count against a claim that accuracy held."""

import pytest

from benchmark.comparison.compare import compare_models
from schemas.corpus import MissingTrace
from tests.benchmark.builders import fill, judged

THOUGHT, BARE = "<think>Six sevens are 42.</think>42", "It is 41."


def record(question, response, model="b"):
    return {
        "question_id": f"q{question}",
        "question": f"Sum {question}?",
        "model": model,
        "response": response,
    }


RECORDS = [record(1, THOUGHT), record(1, BARE), record(2, [BARE, BARE, THOUGHT]), record(3, BARE, "a")]


def test_each_skipped_reply_counts_once(load, store):
    for records in (RECORDS, RECORDS, RECORDS[1:]):
        load(*records)
        assert sorted(store.gaps()) == [MissingTrace("a", True), *[MissingTrace("b", True)] * 3]


def test_a_reply_stops_counting_when_an_import_stores_it(load, store):
    load(*RECORDS)
    load(record(3, BARE, "a") | {"reasoning": "Six sevens are 41."})
    assert store.gaps() == [MissingTrace("b", True)] * 3
    for use_reply in (True, False):
        load(*RECORDS, use_reply=use_reply)
        assert store.gaps() == []


def test_another_sample_of_the_question_does_not_replace_a_skipped_reply(load, store):
    seeds = [record(1, BARE), record(2, THOUGHT)], [record(1, THOUGHT), record(2, "It is 40.")]
    for records in seeds * 2:
        load(*records)
    assert store.gaps() == [MissingTrace("b", True)] * 2


def test_a_preview_and_an_unusable_file_record_nothing(load, store):
    assert load(*RECORDS, preview=True).report.skipped == 4
    assert "no reasoning" in load(record(1, BARE)).error
    assert store.gaps() == []


@pytest.mark.parametrize(("skipped", "outcome"), [(range(60, 80), "undecided"), ((), "held")])
def test_skipped_replies_prevent_held_and_unasked_questions_do_not(load, store, skipped, outcome):
    fill(store, [judged(m, q, 0.5, reference="4") for m, n in (("a", 80), ("b", 60)) for q in range(n)])
    load(record(99, THOUGHT), *(record(question, BARE) for question in skipped))
    result = compare_models(store, "a", "b", margin=0.1)
    assert result.accuracy.outcome == outcome
    assert any("20 replies without reasoning" in warning for warning in result.warnings) == bool(skipped)

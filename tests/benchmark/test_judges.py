import csv
import io

import pytest

from benchmark.caveats import judge_caveats
from benchmark.judges import JudgeWork, check_of, rank_judges
from benchmark.records import Rank
from schemas.annotation import Failure
from schemas.provenance import JudgeInfo, Judging, Usage
from tests.benchmark.builders import LOCAL, as_gold, fill, judged, own_families
from tests.support import write_lines


def work(name, off=0, questions=range(20), **fields):
    """A judge whose R is `off` too high on two questions in three."""
    return [judged("m", q, 0.2 + q % 4 / 10 + off * (q % 3 > 0), by=name, **fields) for q in questions]


def gold(**terms):
    return [(trace, as_gold(annotation, **terms)) for trace, annotation in work("gold")]


def entry(name, *arguments, **fields):
    return JudgeWork(name, [annotation for _, annotation in work(name, *arguments, **fields)])


def board_of(entries, pairs=None, **options):
    pairs = gold() if pairs is None else pairs
    return rank_judges(pairs, entries, own_families(pairs), **options)


def test_judges_are_ranked_by_paired_tests_in_any_order():
    entries = [entry("far", 0.4), entry("near", 0.1), entry("also-far", 0.4)]
    board = board_of(entries)
    assert [(row.name, row.rank.low, row.rank.high) for row in board.rows] == [
        ("near", 1, 1),
        ("also-far", 2, 3),
        ("far", 2, 3),
    ]
    assert board.rows[0].figures["r_bias"].value == pytest.approx(0.1 * 13 / 20)
    assert board_of(entries[::-1], gold()[::-1]) == board


def test_skipping_gold_counts_against_a_judge():
    (picky,) = board_of([entry("picky", 0, range(18), info=None)]).rows
    assert (picky.gold_missed, picky.rank) == (2, Rank(low=1, high=1))
    assert picky.figures["score"].value < 0.9 and "skipped 2 gold traces" in picky.caveats[0]


def test_the_board_says_when_it_pools_dev_and_test():
    def said(dev):
        splits = {f"q{q}": "dev" if q < dev else "test" for q in range(20)}
        return " ".join(judge_caveats(board_of([entry("a", 0.1)], splits=splits)))

    assert "combine the dev split (12 traces) and the test split (8)" in said(12) and "combine" not in said(0)


@pytest.mark.parametrize("info", [LOCAL, None])
def test_a_rater_of_part_of_the_gold_is_scored_on_that_part_and_not_ranked(info):
    whole, part = board_of([entry("part", 0, range(12), info=info), entry("whole", 0.1)]).rows
    assert (part.figures["label_kappa"].value, part.figures["label_kappa"].traces) == (1, 12)
    assert (whole.rank, part.rank, part.gold_missed) == (Rank(low=1, high=1), None, 8)
    assert "not run on 8 gold traces" in part.unranked_reason


def test_the_board_says_how_much_gold_has_labels():
    light = [(t, a.model_copy(update={"layers": ("answers", "path")})) for t, a in gold()[15:]]
    board = board_of([entry("a", 0.1)], gold()[:15] + light)
    assert [board.rows[0].figures[key].traces for key in ("label_kappa", "path_kappa")] == [15, 20]
    assert any("based on the 15 that were labelled in full" in said for said in check_of(board, "a").caveats)


def test_failures_cost_and_time_are_counted():
    judging = Judging(judge=LOCAL, usage=Usage(prompt_tokens=90, completion_tokens=10, cost=0.01, seconds=2))
    annotations = [a.model_copy(update={"judging": judging}) for _, a in work("llm", 0.1, range(18))]
    failures = dict.fromkeys(("m/18/0", "m/19/0"), Usage(cost=0.06, seconds=12))
    (row,) = board_of([JudgeWork("llm", annotations, failures)]).rows
    assert row.rank == Rank(low=1, high=1)
    assert (row.judged, row.failed, row.gold_missed) == (18, 2, 2)
    assert (row.cost_per_trace, row.seconds_per_trace, row.tokens_per_trace) == (0.015, 3, 90)


def test_trained_questions_and_other_modes_are_not_ranked():
    strict = JudgeInfo(backend="local", model="test", sep_mode="strict")
    board = board_of([entry("learnt", trained=True), entry("strict", 0.1, info=strict), entry("plain", 0.1)])
    plain, learnt, other = board.rows
    assert (plain.rank.high, learnt.rank, other.rank) == (1, None, None)
    assert (learnt.gold_trained, learnt.figures["score"].value, check_of(board, "learnt")) == (20, None, None)
    assert "strict" in other.unranked_reason


def test_adjudicated_gold_counts_and_picked_gold_is_said_to_be_left_out():
    ruled = [
        (t, a.model_copy(update={"audit": a.audit.model_copy(update={"role": "adjudicator"})}))
        for t, a in gold()
    ]
    board = board_of([entry("a", 0.1)], ruled[:17] + gold(method="uncertain")[17:])
    assert (board.gold_traces, board.rows[0].gold_traces) == (17, 17)
    assert "3 traces picked as uncertain" in board.caveats[-1]


def test_assisted_gold_takes_a_flag_and_is_called_no_validation():
    refused = board_of([entry("a", 0.1)], gold(origin="assisted"))
    assert refused.rows == () and "--assisted" in refused.caveats[0]
    allowed = board_of([entry("a", 0.1)], gold(origin="assisted"), assisted=True)
    assert "do not validate a judge" in check_of(allowed, "a").caveats[0]


def test_an_outsiders_predictions_are_scored_and_added(cli, store, tmp_path):
    fill(store, work("local", 0.4, range(19)))
    store.add_traces([trace for trace, _ in gold()])
    store.add_failures([Failure(trace_id="m/19/0", annotator="local", stage="path", reason="timed out")])
    assert "there is no gold" in cli("leaderboard", "judges").out
    store.add_annotations(
        [a.model_copy(update={"annotator": "annotator-a", "tier": None}) for _, a in gold()]
    )
    theirs = write_lines(tmp_path / "theirs.jsonl", [a.to_exchange() for _, a in work("x", 0.1, info=None)])
    assert cli("import-labels", theirs, "--name", "outsider").code == 0

    outsider, local = cli("leaderboard", "judges", "--json").json["rows"]
    assert (outsider["name"], outsider["rank"], local["failed"]) == ("outsider", {"low": 1, "high": 1}, 1)
    assert "may have seen the gold" in outsider["caveats"][0]
    for form in ("text", "markdown", "html"):
        assert (
            f"{outsider['figures']['score']['value']:.2f}"
            in cli("leaderboard", "judges", "--format", form).out
        )
    rows = list(csv.DictReader(io.StringIO(cli("leaderboard", "judges", "--format", "csv").out)))
    assert [float(row["score"]) for row in rows] == [
        r["figures"]["score"]["value"] for r in (outsider, local)
    ]

    models = cli("leaderboard", "--json").json
    assert models["check"]["figures"] == local["figures"]
    assert models["tables"][0]["rows"][0]["failed"] == 1
    assert f"label kappa {local['figures']['label_kappa']['value']:.2f}" in " ".join(
        cli("leaderboard").out.split()
    )

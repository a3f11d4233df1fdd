import json
import random
import subprocess
import sys

import pytest

from agreement.human_ceiling import HumanCeiling
from agreement.intervals import Resampling
from agreement.multi_rater import agree_many
from agreement.selection import UNRESOLVED
from agreement.two_raters import agree, score_judge
from cotgold.store import Store
from schemas.annotation import Failure
from tests.agreement.raters import NODES, audit, judging, letters, rate
from tests.support import DATA, labelled, needs_data


def wrong(i):
    return letters(i).translate(str.maketrans("DIVS", "IVSD"))


@needs_data
def test_pooled_figures_are_the_independent_scorers(cli):
    human = DATA / "human"
    files = [human / f"reasoningflow.{name}.jsonl" for name in ("human-d", "gemini-3-pro")]
    cli("import", human / "reasoningflow.traces.jsonl")
    cli("import-labels", *files)
    found = cli("agree", "human-d", "gemini-3-pro", "--json").json
    scorer = [sys.executable, DATA.parent / "score.py", *files, "--json"]
    wanted = json.loads(subprocess.run(scorer, capture_output=True, check=True).stdout)
    assert [round(found[f"pooled_{name}_kappa"]["value"], 3) for name in ("label", "path")] == [0.706, 0.497]
    for name in ("label_kappa", "path_kappa", "boundary_f1", "link_f1", "r_bias", "r_mean_error"):
        assert found["pooled"][name]["value"] == pytest.approx(wanted[name])


def test_the_json_contract_and_the_terminal(store, cli):
    def details(i):
        return {"model": f"[red]m{i % 2}\x1b", "domain": "math"}

    rate(store, "person", range(12), trace=details, **audit())
    rate(store, "judge", range(14), 0.7, trace=details)
    found = cli("agree", "person", "judge", "--json").json
    for key in ("label_kappa", "path_kappa", "pooled_label_kappa", "pooled_path_kappa"):
        assert list(found[key]) == ["value", "low", "high"]
        assert 0.4 < found[key]["low"] < found[key]["value"] < found[key]["high"] < 0.9
    assert [group["traces"] for group in found["by_model"]] == [6, 6]
    out = cli("agree", "person", "judge", "--details").out
    assert f"{found['label_kappa']['value']:.3f}" in out and "2 traces not labelled by person" in out
    assert "[red]m0" in out and "\x1b" not in out


def test_questions_weigh_the_same_however_long_or_often_asked(store):
    for i, (question, a, b) in enumerate([("x", "IV", "VI"), *[("y", "IV" * 10, "IV" * 10)] * 3]):
        trace, first = labelled(a, id=f"t{i}", by="a", question=question)
        store.add_traces([trace])
        store.add_annotations([first, labelled(b, id=f"t{i}", by="b")[1]])
    result = agree(store, "a", "b")
    assert result.figures.label_agreement.value == pytest.approx(0.5)
    assert result.pooled.label_agreement.value == pytest.approx(60 / 62)
    assert result.figures.scopes["label_kappa"].model_dump() == {
        "traces": 4,
        "questions": 2,
        "families": 2,
        "effective_families": 2,
        "shortest": 11,
        "longest": 119,
    }
    assert result.label_kappa.low is None and "too few questions" in result.label_kappa.reason


def test_copies_of_a_question_do_not_narrow_the_interval(store):
    def copies(i):
        return {"question": f"Question {i % 8}?", "question_id": f"q{i}"}

    widths = []
    for count in (8, 32):
        rate(store, f"a{count}", range(count), labels=lambda i: letters(i % 8), trace=copies)
        rate(store, f"b{count}", range(count), labels=lambda i: letters(i % 8, 0.6), trace=copies)
        kappa = agree(store, f"a{count}", f"b{count}").label_kappa
        widths.append(kappa.high - kappa.low)
    assert widths[0] == pytest.approx(widths[1])


@pytest.mark.parametrize(("siblings", "expected"), [(1, 2 / 12), (5, 0.5)])
def test_sampling_weights(store, siblings, expected):
    rate(store, "judge", range(2))
    rate(store, "person", [0], **audit(probability=0.5, question_traces=1))
    rate(store, "person", [1], labels=wrong, **audit(probability=0.1, question_traces=siblings))
    assert agree(store, "person", "judge").figures.label_agreement.value == pytest.approx(expected)


def test_only_blind_random_work_enters_the_headline(store):
    rate(store, "judge", range(14), **judging())
    rate(store, "judge", [14], **judging(seen=True))
    rate(store, "person", range(6), 0.6, **audit())
    blind = agree(store, "person", "judge").label_kappa
    rate(store, "person", range(6, 10), **audit("assisted"))
    rate(store, "person", [10], **audit(method="uncertain"))
    rate(store, "person", [11], **audit(method="listed"))
    rate(store, "person", [12], **audit(practice=True))
    rate(store, "person", [13], **audit(flags=("bad_trace",)))
    rate(store, "person", [14, 15], **audit())
    store.add_failures([Failure(trace_id="t15", annotator="judge", stage="link", reason="no")])
    result = agree(store, "person", "judge")
    assert (result.label_kappa, result.basis, result.traces, result.pooled_traces) == (blind, "blind", 6, 12)
    assert sorted(result.left_out.values()) == [1, 1, 1, 1, 1, 1, 4]
    assert {group.name: group.traces for group in result.by_condition} == {
        "assisted": 4,
        "blind": 6,
        "blind, listed": 1,
        "blind, suspicious": 1,
    }
    assert agree(store, "person", "judge", include_trained=True).traces == 7


def test_assisted_labels_alone_are_no_validation(store, cli):
    rate(store, "judge", range(6))
    rate(store, "person", range(6), 0.9, **audit("assisted"))
    assert "do not validate a judge" in cli("agree", "gold", "judge").out
    assert score_judge(store, "judge") is None


def test_suspicious_traces_alone_give_no_headline(store, cli):
    rate(store, "judge", range(6))
    rate(store, "person", range(6), 0.7, **audit(method="disagreement"))
    assert agree(store, "person", "judge").label_kappa.value is None
    assert "blind, uncertain" in cli("agree", "person", "judge").out


def test_a_planted_anchoring_effect_is_recovered(store, cli):
    copy, chance = 0.5, random.Random(0)

    def anchored(i):
        both = zip(letters(i), letters(i, 0.5, "person"), strict=True)
        return "".join(shown if chance.random() < copy else own for shown, own in both)

    rate(store, "judge", range(200))
    rate(store, "person", range(100), 0.5, **audit())
    rate(store, "person", range(100, 200), labels=anchored, **audit("assisted"))
    found = agree(store, "person", "judge").anchoring
    assert 0.4 < found.copy_rate.low < copy < found.copy_rate.high < 0.6
    assert found.label_kappa.low < copy * 0.5 < found.label_kappa.high
    assert "assisted minus blind" in cli("agree", "person", "judge").out


def test_the_core_reads_the_judge_against_people_before_adjudication(store, cli):
    rate(store, "judge", range(40), 0.5)
    rate(store, "annotator-a", range(40), 0.9, **audit(core=True))
    rate(store, "annotator-b", range(30), 0.9, **audit(core=True))
    rate(store, "annotator-b", range(30, 40), 0.5, seed="judge", **audit("assisted"))
    rate(store, "lead", range(40), **audit(role="adjudicator"))
    core = agree(store, "gold", "judge").core
    assert core.first.traces == core.second.traces == 30
    assert core.label_kappa.low < 0.9 * 0.5 - 0.9 * 0.9 < core.label_kappa.high < 0
    out = cli("agree", "annotator-a", "judge").out
    assert "Human ceiling" in out and "the double-blind core, and any other blind trace" in out
    assert agree(store, "annotator-a", "lead").traces == 0


def test_traces_that_wait_for_an_adjudicator_are_named_as_such(store, cli):
    rate(store, "judge", range(8))
    rate(store, "annotator-a", range(7), **audit())
    rate(store, "annotator-b", range(2), labels=wrong, **audit())
    assert agree(store, "gold", "judge").left_out == {UNRESOLVED: 2, "without gold": 1}
    for command in (
        ("agree", "gold", "judge"),
        ("agree", "judge", "gold"),
        ("agree", "gold", "judge", "annotator-a"),
        ("validate", "judge", "--min", "label_kappa=0", "--split", "all"),
    ):
        opening = cli(*command).out.split("Figure")[0]
        assert "The gold lacks 2 traces" in opening and "makes the gold easier" in opening
    assert cli("leaderboard", "judges", "--json").json["caveats"][0].startswith("The gold lacks 2 traces")
    assert "gold lacks" not in cli("agree", "annotator-a", "judge").out


def test_validate_names_the_disputes_when_they_leave_it_no_gold(store, cli):
    rate(store, "judge", range(4))
    rate(store, "annotator-a", range(2), **audit())
    rate(store, "annotator-b", range(2), labels=wrong, **audit())
    command = ("validate", "judge", "--min", "label_kappa=0", "--split", "all")
    assert "The gold lacks 2 traces" in cli(*command).err
    rate(store, "annotator-a", range(2, 4), **audit("assisted"))
    assert all(words in cli(*command).err for words in ("made from pre-labels", "The gold lacks 2 traces"))


@pytest.mark.parametrize("probability", [None, 0.5])
def test_the_caption_says_how_traces_are_weighted(store, cli, probability):
    rate(store, "judge", range(6), 0.7)
    rate(store, "person", range(6), **audit(probability=probability))
    out = cli("agree", "person", "judge").out
    assert ("Value uses the audit's sampling weights" in out) == bool(probability)
    assert ("Value gives each question the same weight" in out) != bool(probability)
    assert out.count("(effective sample size: 6 families)") == 2


@pytest.mark.parametrize(
    ("traces", "skill", "resamples", "intervals"),
    [(8, 0.7, 200, True), (4, 0.7, 200, False), (8, 0.7, 0, False), (8, 1, 200, False)],
)
def test_intervals_are_called_approximate_only_where_there_are_some(
    store, traces, skill, resamples, intervals
):
    rate(store, "judge", range(traces), skill)
    rate(store, "person", range(traces), **audit())
    (note,) = agree(store, "person", "judge", resampling=Resampling(resamples=resamples)).notes
    assert "fewer than 30" in note and ("intervals" in note) == intervals


def test_one_label_only_gives_a_statement_and_no_kappa(store, cli):
    for name in "ab":
        rate(store, name, range(8), labels=lambda i: "I" * NODES)
    found = cli("agree", "a", "b", "--json").json
    assert found["label_kappa"]["value"] is None and "one category" in found["label_kappa"]["reason"]
    assert found["figures"]["label_agreement"]["low"] is None


def test_precision_recall_and_the_confusion_matrix(store):
    trace, first = labelled("IIIV", by="a")
    store.add_traces([trace])
    store.add_annotations([first, labelled("IVVV", by="b")[1]])
    result = agree(store, "a", "b")
    assert result.confusion.shares == ((0.25, 0.5), (0, 0.25))
    assert [(row.precision.value, row.recall.value) for row in result.labels] == [(1, 1 / 3), (1 / 3, 1)]


def test_three_raters_with_missing_annotations(store, cli):
    rate(store, "a", range(40), 0.8)
    rate(store, "b", range(40), 0.8)
    rate(store, "c", range(20, 41), 0.8)
    panel = agree_many(store, ["a", "b", "c"])
    assert panel.labels.alpha.low < 0.8**2 < panel.labels.alpha.high
    assert (panel.traces, [pair.traces for pair in panel.pairs]) == (40, [40, 20, 20])
    assert "Label alpha" in cli("agree", "a", "b", "c").out


def test_what_a_judge_skips_counts_against_its_score(store):
    rate(store, "person", range(10), **audit())
    rate(store, "judge", range(8))
    scored = score_judge(store, "judge")
    assert (scored.unanswered, scored.figures.path_agreement.value) == (2, pytest.approx(0.8))


def test_schemes_and_sep_modes_are_never_mixed_in_silence(store):
    rate(store, "a", range(6))
    rate(store, "other", range(6), scheme="episodes")
    rate(store, "strict", range(6), **judging(sep_mode="strict"))
    assert agree(store, "a", "other").left_out == {"labelled in different schemes": 6}
    assert "SEP modes" in agree(store, "a", "strict").notes[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a", "nobody"], "It has: a, b"),
        (["a", "b"], "No trace has"),
        (["a", "gold"], "gold has 0"),
        (["a", "b", "a"], "twice"),
        (["a", "b", "c", "--details"], "Name exactly two"),
    ],
)
def test_mistakes(store, cli, arguments, message):
    rate(store, "a", [0])
    rate(store, "b", [1])
    result = cli("agree", *arguments)
    assert result.code == 2 and message in result.err


@pytest.mark.parametrize("people", [2, 3, 7])
def test_the_human_ceiling_does_not_depend_on_names(tmp_path, people):
    def ceiling(names):
        with Store(tmp_path / names) as store:
            rate(store, "judge", range(12), 0.7, **judging())
            for i, name in enumerate(names):
                rate(store, name, range(12), 0.8, seed=f"person {i}", **audit())
            # Only as the other rater does a person who found no path count against path kappa.
            rate(store, names[0], range(4), 0.8, seed="person 0", path=(), path_ends_at=None, **audit())
            among = HumanCeiling(store, store.families(), Resampling()).among_people()
            return agree(store, names[0], "judge").core, among

    names = "abcdefg"[:people]
    core, among = ceiling(names)
    assert (core, among) == ceiling(names[::-1])
    assert core.second.path_kappa == among.path_kappa and core.second.traces == among.traces == 12


def test_the_human_ceiling_is_the_mean_of_cohens_kappa_both_ways_round(store):
    rate(store, "a", range(6), labels=lambda i: "I" * 10 + "V" * 10, **audit())
    rate(store, "b", range(6), labels=lambda i: "I" * 14 + "V" * 6, **audit())
    rate(store, "b", range(2), labels=lambda i: "I" * 14 + "V" * 6, path=(), path_ends_at=None, **audit())
    ceiling = HumanCeiling(store, store.families(), Resampling()).among_people()
    # Agreement is 0.8, and chance is 0.5 * 0.7 + 0.5 * 0.3. Scott's pi would give 0.583.
    assert ceiling.label_kappa.value == pytest.approx(0.6)
    one, other = (agree(store, *names).path_kappa.value for names in ("ab", "ba"))
    assert one < other - 0.1 and ceiling.path_kappa.value == pytest.approx((one + other) / 2)


def test_of_many_raters_only_the_pairs_with_the_first_are_listed_unless_asked(store, cli, monkeypatch):
    monkeypatch.setattr("agreement.multi_rater.ALL_PAIRS_UP_TO", 3)
    for name in "abcd":
        rate(store, name, range(3), 0.8)
    few, every = (
        cli("agree", *"abcd", *flag, "--resamples", 0, "--json").json for flag in ([], ["--all-pairs"])
    )
    assert [pair["a"] + pair["b"] for pair in few["pairs"]] == ["ab", "ac", "ad"]
    assert "--all-pairs lists all 6" in few["notes"][0]
    assert (len(every["pairs"]), every["labels"]) == (6, few["labels"])

"""A judge's measured error, and what it does to a comparison of models."""

from dataclasses import replace

import numpy as np
import pytest

from agreement.selection import against_gold
from benchmark import wording
from benchmark.analyses import Profiles
from benchmark.boards import known_error
from benchmark.charts import draw_charts
from benchmark.error_measurement import between_models, measure_error
from benchmark.formats import render
from benchmark.known_error import beyond_bias, bias_gap, shipped_error
from benchmark.markdown import to_markdown
from benchmark.observations import observe
from benchmark.records import BoardSettings, ErrorOfR, Figure
from judger.llm.prompts import shipped_prompts
from schemas.provenance import Audit, JudgeInfo
from tests.benchmark.builders import as_gold, board_of, fill, judged, own_families, two_models

OLD = JudgeInfo(
    backend="local", model="embedded", settings={"weights": "346fe0db205b5858", "rules": 1, "checker": 1}
)


def explainable_gap(known, first, second):
    return bias_gap(known, first, second).explainable


def observed(model, questions=12, **fields):
    pairs = [judged(model, q, 0.5, **fields) for q in range(questions)]
    return [observe(t, a, t.question_id, BoardSettings()) for t, a in pairs]


def measured(biases, source="shipped", questions=40):
    """The true R is 0.5, and the judge adds each model's bias, give or take 0.1."""
    gold = [judged(m, q, 0.5, by="gold", info=None) for m in biases for q in range(questions)]
    gold = [(trace, as_gold(annotation)) for trace, annotation in gold]
    own = [judged(m, q, 0.5 + b + (q % 2 - 0.5) / 5) for m, b in biases.items() for q in range(questions)]
    chosen = against_gold(gold, {t.id: a for t, a in own}, own_families(gold))
    return measure_error(chosen, "judge", None, source, "the gold")


def test_a_record_belongs_to_one_fingerprint():
    assert shipped_error(OLD).judge == "embedded-0.1.0"
    assert shipped_error(OLD.model_copy(update={"sep_mode": "strict"})) is None
    assert shipped_error(None) is None


def test_a_bias_that_all_models_share_explains_little_and_one_that_differs_explains_much():
    shared = measured(dict.fromkeys("abcdef", 0.2))
    differing = measured(dict(zip("abcdef", (0.1, -0.1) * 3, strict=True)))
    assert shared.overall.bias.value == pytest.approx(0.2) and differing.overall.bias.value == 0
    assert explainable_gap(shared, observed("x"), observed("y")) < 0.04
    assert explainable_gap(differing, observed("x"), observed("y")) > 0.2


def test_gold_of_the_models_themselves_gives_their_own_difference():
    known = measured({"a": 0.1, "b": 0.1, "c": -0.1}, "gold")
    assert explainable_gap(known, observed("a"), observed("b")) < 0.06
    assert 0.2 < explainable_gap(known, observed("a"), observed("c")) < 0.26
    assert explainable_gap(known, observed("a"), observed("unseen")) == known.between_models


def test_traces_of_other_lengths_or_domains_add_their_difference_in_bias():
    def bias(value, **kind):
        return ErrorOfR(bias=Figure(value=value, low=value, high=value), mean_error=Figure(), **kind)

    known = measured({"a": 0}).model_copy(
        update={
            "between_models": 0.05,
            "by_length": (bias(0.1, length="under 2,000"), bias(-0.1, length="over 8,000")),
        }
    )
    short = observed("x")
    half_long = [replace(o, characters=9000 * (i % 2)) for i, o in enumerate(observed("y"))]
    assert explainable_gap(known, short, half_long) == pytest.approx(0.05 + 0.2 / 2)
    assert explainable_gap(known, short, observed("y", domain="pcb")) > 0.2, "an unmeasured domain"


def test_the_range_between_models_covers_new_pairs_of_models():
    random, covered = np.random.default_rng(0), []
    for _ in range(300):
        tau = random.uniform(0, 0.05)
        errors = [[random.normal(random.normal(0, tau), 0.1, 15) for _ in range(4)] for _ in range(3)]
        covered.append(abs(random.normal(0, tau) - random.normal(0, tau)) < between_models(errors))
    assert 0.93 <= np.mean(covered) < 1


def test_chance_and_bias_count_together():
    assert beyond_bias(Figure(value=-0.08, low=-0.09, high=-0.07), 0.07)
    assert not beyond_bias(Figure(value=0.08, low=0.01, high=0.15), 0.07)
    assert not beyond_bias(Figure(), 0)


def test_a_gap_that_is_all_bias_is_seldom_firm():
    """The true gap is 0, and the judge's two biases are measured as 0.2 apart."""
    random = np.random.default_rng(0)
    gaps, expected = random.normal(0.2, 0.08 / 1.96, 4000), random.normal(0.2, 0.02 / 1.96, 4000)
    firm = [
        beyond_bias(Figure(value=gap, low=gap - 0.08, high=gap + 0.08), bias + 0.02, bias)
        for gap, bias in zip(gaps, expected, strict=True)
    ]
    assert 0.015 < np.mean(firm) < 0.035


def test_the_ranks_take_the_expected_bias_off_in_full():
    known = measured({"a": 0.1, "b": -0.1}, "gold", questions=400)
    pairs = [judged("a", q, (0.4, 0.7)[q % 2]) for q in range(20)]
    pairs += [judged("b", q, 0.3) for q in range(20)]
    (pair,) = board_of(pairs, known=known).overall.comparisons
    assert (pair.difference.value, pair.expected_gap) == pytest.approx((0.25, 0.2))
    assert pair.p < 0.001 and pair.leaner is None


def test_a_domain_without_gold_hides_no_difference_that_the_gold_shows():
    known = measured({"a": 0.3, "b": 0}, "gold").replace(between_models=0.05)
    a, b = ([*observed(m), replace(observed(m, 13)[-1], domain="pcb")] for m in "ab")
    assert bias_gap(known, a, b).expected == pytest.approx(0.3 * 12 / 13)


def audited(store, info, gold, condition="blind", error=0.1):
    """The judge's R is too high by `error` on every other trace."""
    fill(store, [judged("a", q, 0.5 + q % 2 * error, info=info) for q in range(30)])
    people = [judged("a", q, 0.5, by="ann", info=None)[1] for q in range(gold)]
    audit = condition and Audit(condition=condition)
    store.add_annotations([a.replace(annotator_kind="human", audit=audit) for a in people])
    return known_error(store, "judge")


@pytest.mark.parametrize(
    ("info", "gold", "source"),
    [(OLD, 0, "shipped"), (OLD, 10, "shipped"), (OLD, 30, "gold"), (None, 4, None), (None, 10, "gold")],
)
def test_enough_gold_comes_before_a_shipped_record(store, info, gold, source):
    known = audited(store, info, gold)
    assert (known and known.source) == source
    if source == "gold":
        assert known.overall.bias.value == pytest.approx(0.05) and known_error(store, "ann") is None


@pytest.mark.parametrize(
    ("condition", "error", "against"),
    [
        ("assisted", 0, "the model-labelled traces of open:eval"),
        (None, 0, "the model-labelled traces of open:eval"),
        (None, 0.4, "gold that is not known to be blind"),
    ],
)
def test_gold_that_may_copy_the_judge_can_only_show_it_to_be_worse(store, condition, error, against):
    assert audited(store, OLD, 30, condition, error).against == against


def test_gold_that_lacks_a_label_keeps_its_mark(store):
    known = audited(store, OLD, 30)
    marks = board_of(two_models(), known=known).overall.unreliable
    assert known.source == "gold" and "correction_share" in marks and "verification_share" not in marks


@pytest.mark.parametrize(
    ("info", "record"),
    [(OLD.replace(sep_mode="strict"), "embedded-0.1.0"), (OLD.replace(settings={"weights": "own"}), "local")],
    ids=["strict", "trained"],
)
def test_an_unmeasured_embedded_judge_gets_no_firmer_ranks_than_the_shipped_one(store, info, record):
    known = audited(store, info, 0)
    pairs = [judged(m, q, 0.5 + (m == "b" and q % 2) / 10) for m in "ab" for q in range(40)]
    board = board_of(pairs, known=known)
    assert known.judge == record and "its own error may be larger" in to_markdown(board)
    assert "is off by" not in to_markdown(board)
    observations = [observe(t, a, t.question_id, BoardSettings()) for t, a in pairs]
    (chart,) = draw_charts(board, observations, Profiles(), ["svg"], ["r-by-model"])
    assert "larger." in chart.images["svg"].decode()
    assert [(r.sampling_rank.high, r.rank.high) for r in board.overall.rows] == [(1, 2), (2, 2)]


@pytest.mark.parametrize(("version", "said"), [("0.1.0", True), (None, False)])
def test_a_board_says_when_its_judge_used_earlier_prompts(version, said):
    prompts = {stage: prompt.digest for stage, prompt in shipped_prompts(version).items()}
    board = board_of(two_models(info=JudgeInfo(backend="openai", model="m", settings={"prompts": prompts})))
    assert ("used the prompts of cotgold 0.1.0" in to_markdown(board)) == said


def test_a_gap_that_the_bias_could_explain_is_no_firm_rank():
    rs = {"lean": 0.1, "near": 0.2, "far": 0.7}
    pairs = [judged(m, q, r + (q % 3 == len(m) % 2) / 10) for m, r in rs.items() for q in range(40)]
    known = measured({"a": 0}).replace(between_models=0.15)
    table = (board := board_of(pairs, known=known)).overall
    ranks = [(wording.rank_text(row.sampling_rank), wording.rank_text(row.rank)) for row in table.rows]
    assert ranks == [("1", "1–2"), ("2", "1–2"), ("3", "3")]
    assert [(c.leaner, c.explainable_gap) for c in table.comparisons] == [
        ("lean", 0.15),
        ("near", 0.15),
        (None, 0.15),
    ]
    assert (
        "could explain a gap of 0.15 in R between two of these models, which widens 2 ranks"
        in to_markdown(board)
    )
    assert "Nobody has measured" not in to_markdown(board) and "not been measured" not in to_markdown(board)
    assert "Nobody has measured" in to_markdown(board_of(pairs))


def test_what_the_judge_cannot_find_is_marked_in_tables_and_charts():
    pairs = two_models(info=OLD, domain="math")
    board, profiles = board_of(pairs, known=shipped_error(OLD)), Profiles()
    assert {"correction_share", "self_loop_share", "average_degree"} <= board.overall.unreliable.keys()
    assert not {"r", "inference_share", "tokens"} & board.overall.unreliable.keys()
    for form in ("text", "markdown", "html"):
        text = render(board, form, full=True)
        assert "Correction†" in text and "† Do not rely" in text and "Inference†" not in text
    for pair in pairs:
        profiles.add(*pair)
    observations = [observe(t, a, t.question_id, BoardSettings()) for t, a in pairs]
    (chart,) = draw_charts(board, observations, profiles, ["svg"], ["labels-by-domain"])
    drawn = chart.images["svg"].decode()
    assert "Correction-or-Refinement†" in drawn and "24 traces of 2 models on 12 questions" in drawn

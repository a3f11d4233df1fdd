import numpy as np
import pytest
from scipy.stats import norm

from benchmark import caveats
from benchmark.correction import RatioTerms, powered_ratio
from benchmark.markdown import to_markdown
from benchmark.page import leaderboard_page
from benchmark.tables import flat_rows
from benchmark.terminal import to_lines
from schemas.provenance import JudgeInfo
from scripts import simulate_leaderboard as simulation
from tests.benchmark.builders import as_gold, board_of, judged

Z = norm.ppf(0.975)


def powered_mean(rest, rest_clusters, errors, error_clusters):
    """Every trace has an SEP, so the ratio is a plain mean."""
    judge = RatioTerms(np.array(rest), np.ones(len(rest)), np.ones(len(rest)), np.array(rest_clusters))
    gold = RatioTerms(np.array(errors), np.zeros(len(errors)), np.ones(len(errors)), np.array(error_clusters))
    return powered_ratio(judge, gold, leverage=False)


def test_it_gives_ppi_pys_estimate_and_interval():
    errors = np.subtract([0.2, 0.4, 0.6, 0.8], [0.3, 0.6, 0.6, 0.9])
    value, error = powered_mean([0.5, 0.6, 0.7, 0.7, 0.8, 0.9], range(4, 10), errors, range(4))
    assert (value, value - Z * error, value + Z * error) == pytest.approx((0.6, 0.475611, 0.724389), abs=1e-6)


def test_it_gives_glides_clustered_estimate_and_interval():
    # glide scales the judge by a tuned lambda, and divides variances by one less than the two clusters.
    means = np.array([1.65, 3.5, 1.65, 4.65])
    tuned = np.cov([1.5, 3.5], means[:2])[0, 1] / (2 * means.var(ddof=1))
    proxy = tuned * np.array([1.1, 2.2, 3.1, 3.9, 1.5, 1.8, 4.5, 4.8])
    value, error = powered_mean(proxy[4:], [2, 2, 3, 3], np.arange(1, 5) - proxy[:4], [0, 0, 1, 1])
    reach = Z * error * np.sqrt(2)
    assert (value, value - reach, value + reach) == pytest.approx((2.744, 1.020, 4.468), abs=1e-3)


def corrected(pairs, gold, **options):
    return board_of(pairs, gold=gold, **options).overall.rows[0].corrected


def overstated(questions=60, **fields):
    return [judged("m", q, 0.5 + q % 3 / 10, **fields) for q in range(questions)]


def truth(questions, **terms):
    return [as_gold(judged("m", q, 0.3 + q % 3 / 10)[1], **terms) for q in range(questions)]


def test_a_judges_bias_is_removed_and_every_format_shows_it():
    board = board_of(overstated(), gold=truth(30))
    found = board.overall.rows[0].corrected
    assert (found.uncorrected, found.r.value, found.gold_families) == (0.6, 0.4, 30)
    assert found.r.low < 0.4 < found.r.high < 0.6
    text = "\n".join(line.text for line in to_lines(board, 80))
    for shown in (text, to_markdown(board), leaderboard_page(board)):
        assert "0.38–0.42" in shown


def test_it_is_withheld_below_thirty_families():
    board = board_of(overstated(), gold=truth(29))
    assert board.overall.rows[0].corrected.r.value is None
    assert any("no model has more than 29" in note for note in caveats.board_caveats(board))
    paired_up = {f"q{q}": f"f{q // 2}" for q in range(60)}
    assert corrected(overstated(), truth(40), families=paired_up).r.value is None


@pytest.mark.parametrize("terms", [{"origin": "assisted"}, {"method": "uncertain"}, {"probability": None}])
def test_only_blind_gold_drawn_with_a_known_chance_counts(terms):
    assert corrected(overstated(), truth(40, **terms)) is None


def test_gold_corrects_neither_trained_questions_nor_the_strict_mode():
    assert corrected(overstated(trained=True), truth(40)) is None
    strict = JudgeInfo(backend="local", model="test", sep_mode="strict")
    assert corrected(overstated(info=strict), truth(40)) is None
    partly = overstated(10, trained=True) + overstated()[10:]
    found = corrected(partly, truth(40))
    assert (found.gold_traces, found.r.traces) == (30, 50)


def test_weights_undo_unequal_sampling_and_seps_that_only_the_judge_sees():
    # The judge is right on 80 questions, a quarter of them drawn. On 20 more, all drawn, it invents an SEP.
    pairs = [judged("m", q, 0.4 if q < 80 else 0.9) for q in range(100)]
    gold = [as_gold(pairs[q][1], 0.25) for q in range(20)]
    gold += [as_gold(judged("m", q, "wrong")[1], 1) for q in range(80, 100)]
    found = corrected(pairs, gold)
    assert (found.uncorrected, found.r.value) == (0.5, 0.4)


def test_a_judge_without_error_is_left_as_it_is():
    pairs = [judged("m", q, (0.1, 0.8, "wrong")[(q + s) % 3], s) for q in range(40) for s in range(1 + q % 4)]
    row = board_of(pairs, gold=[as_gold(a) for _, a in pairs if a.trace_id.endswith("/0")]).overall.rows[0]
    assert row.corrected.r.value == pytest.approx(row.figures["r"].value)


def test_in_simulation_the_corrected_interval_covers_and_the_uncorrected_does_not():
    coverage = simulation.correction_coverage(simulation.MODELS[0], gold_traces=150, runs=120)
    assert 0.9 <= coverage.corrected < 1 and coverage.withheld == 0
    assert coverage.uncorrected < 0.1 and coverage.unweighted < 0.88


def test_in_simulation_means_and_ranks_hold_with_a_dozen_families():
    own, bootstrap = simulation.mean_coverage(12, runs=300).T
    assert (own > [0.92, 0.92, 0.83]).all() and (own > bootstrap).all()
    assert simulation.rank_coverage(12, runs=100) > 0.92


def test_traces_too_long_for_a_full_task_are_not_corrected_and_the_board_says_so():
    def long(question):
        trace, annotation = judged("m", question, 0.9)
        return trace.model_copy(update={"reasoning": trace.reasoning + " " * 20_000}), annotation

    short, longer = overstated(), [long(q) for q in range(60, 120)]
    light = as_gold(longer[0][1]).model_copy(update={"layers": ("answers", "path")})
    board = board_of(short + longer, gold=[*truth(30), light])
    row, limit = board.overall.rows[0], len(short[0][0].reasoning)
    assert (row.figures["r"].value, row.corrected.uncorrected, row.corrected.r.value) == (0.75, 0.6, 0.4)
    assert (row.corrected.r.traces, row.corrected.max_characters) == (60, limit)
    assert (flat_rows(board)[0]["r_uncorrected"], flat_rows(board)[0]["corrected_max_characters"]) == (
        0.6,
        limit,
    )
    text = " ".join(" ".join(line.text for line in to_lines(board, 80)).split())
    for shown in (text, to_markdown(board), leaderboard_page(board)):
        assert shown.count("R, same traces") >= 2 and "0.60" in shown
        assert f"leaves out traces of over {limit} characters" in shown
    assert "R, same traces" not in to_markdown(board_of(short, gold=truth(30)))


@pytest.mark.parametrize(("caps", "limit"), [((5_000,), 5_000), ((9_000, 5_000), 5_000), ((50_000,), None)])
def test_a_recorded_length_cap_limits_the_correction_though_no_long_trace_was_drawn(caps, limit):
    longer = [judged("m", question, 0.9) for question in range(60, 120)]
    longer = [(t.model_copy(update={"reasoning": t.reasoning + " " * 20_000}), a) for t, a in longer]
    gold = [
        a.model_copy(update={"audit": a.audit.model_copy(update={"length_cap": caps[i % len(caps)]})})
        for i, a in enumerate(truth(30))
    ]
    corrected = board_of(overstated() + longer, gold=gold).overall.rows[0].corrected
    assert (corrected.max_characters, corrected.r.traces) == (limit, 60 if limit else 120)

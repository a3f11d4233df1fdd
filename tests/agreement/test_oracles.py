"""Published and constructed values for every method that is shipped."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agreement import coefficients as c
from agreement.intervals import (
    DEFAULT_RESAMPLING,
    NO_SPREAD,
    TOO_FEW,
    Measure,
    Resampling,
    combine,
    estimate_all,
    ratio,
    resampled_sums,
)


def estimate(tables, statistic, resampling=DEFAULT_RESAMPLING):
    return estimate_all({0: Measure(np.asarray(tables, dtype=float), statistic)}, resampling)[0]


def crossed(rows):
    counts = np.array([row.split() for row in rows.split("/")], dtype=float)
    return list(np.ndindex(counts.shape)), counts.ravel()


def panel(*coders):
    units = [[r for r in unit if r != "."] for unit in zip(*map(str.split, coders), strict=True)]
    categories = sorted({rating for unit in units for rating in unit})
    return sum(c.unit_row(unit, categories) for unit in units)


@pytest.mark.parametrize(
    ("rows", "observed", "kappa", "ac1"),
    [
        pytest.param("88 14 18 / 10 40 10 / 2 6 12", 0.70, 0.4915, 0.5760, id="Cohen 1960"),
        pytest.param("20 20 / 10 50", 0.70, 0.3478, 0.4495, id="Artstein and Poesio, two labels"),
        pytest.param("46 6 0 / 0 32 0 / 0 6 10", 0.88, 0.8013, 0.8287, id="Artstein and Poesio, three"),
        pytest.param("118 5 / 2 0", 0.944, -0.0234, 0.9408, id="Gwet 2008"),
        pytest.param("13 0 0 / 0 20 7 / 0 4 56", 0.89, 0.7964, 0.8493, id="irrCAC abstractors"),
        pytest.param("80 7 / 8 5", 0.85, 0.3144, 0.8080, id="DKPro"),
    ],
)
def test_two_rater_tables(rows, observed, kappa, ac1):
    table = c.margins(*crossed(rows))
    found = c.raw_agreement(table), c.cohen_kappa(table), c.sklearn_kappa(*crossed(rows)), c.gwet_ac1(table)
    assert found == pytest.approx((observed, kappa, kappa, ac1), abs=5e-5)


def test_krippendorffs_four_coders_with_missing_ratings():
    table = panel(
        "1 2 3 3 2 1 4 1 2 . . .",
        "1 2 3 3 2 2 4 1 2 5 . 3",
        ". 3 3 3 2 3 4 2 2 5 1 .",
        "1 2 3 3 2 4 4 1 2 5 1 .",
    )
    assert c.panel_alpha(table) == pytest.approx(0.743421, abs=1e-6)
    assert c.panel_ac1(table) == pytest.approx(0.775, abs=5e-4)


def test_krippendorffs_binary_example():
    assert c.panel_alpha(panel("0 1 0 0 0 0 0 0 1 0", "1 1 1 0 0 1 0 0 0 0")) == pytest.approx(
        0.095238, abs=1e-6
    )


def test_raw_agreement_of_fleiss_six_raters():
    subjects = """444444 222555 233335 555555 222444 113333 333355 113334 114444 555555
    144444 124444 222333 144444 224445 333335 111455 111112 224444 133555
    555555 244444 224555 114444 144445 222224 111155 224444 133333 555555"""
    table = sum(c.unit_row(list(subject), "12345") for subject in subjects.split())
    assert c.panel_agreement(table) == pytest.approx(0.5556, abs=5e-5)


@pytest.mark.parametrize(
    ("statistic", "ends"), [(c.cohen_kappa, (0.680, 0.913)), (c.gwet_ac1, (0.764, 0.935))]
)
def test_intervals_are_near_irrcacs_on_independent_units(statistic, ends):
    cells, counts = crossed("13 0 0 / 0 20 7 / 0 4 56")
    found = estimate(c.margins(cells, np.repeat(np.eye(9), counts.astype(int), axis=0)), statistic)
    assert (found.low, found.high) == pytest.approx(ends, abs=0.025)


def test_the_cluster_bootstrap_of_three_traces():
    cells = crossed("0 0 / 0 0")[0]
    tables = c.margins(cells, np.array([[2.0, 0, 0, 2], [1, 1, 1, 1], [2, 0, 1, 1]]))
    resampling = Resampling(resamples=54_000)
    kappas = c.cohen_kappa(resampled_sums(tables, resampling))
    sixths = Counter(np.rint(6 * kappas).astype(int).tolist())
    assert c.cohen_kappa(tables.sum(axis=0)) == pytest.approx(0.5)
    assert [round(sixths[i] / 2000) for i in range(7)] == [1, 3, 6, 7, 6, 3, 1]
    assert kappas.std() == pytest.approx(0.235702, abs=0.002)
    assert c.cohen_kappa(resampled_sums(2 * tables, resampling)) == pytest.approx(kappas)


def test_concordance_punishes_a_shift_that_correlation_forgives():
    x = np.array([0.1, 0.2, 0.3, 0.4])
    y = x + 0.1
    moments = np.array([len(x), x.sum(), y.sum(), x @ x, y @ y, x @ y])
    assert c.concordance(moments) == pytest.approx(2 * x.var() / (2 * x.var() + 0.1**2))


@given(st.lists(st.integers(1, 500), min_size=9, max_size=9))
def test_the_resampled_kappa_is_scikit_learns(counts):
    cells, weights = list(np.ndindex(3, 3)), np.array(counts) / 7
    assert c.cohen_kappa(c.margins(cells, weights)) == pytest.approx(c.sklearn_kappa(cells, weights))


def means(values, weights=1):
    return np.column_stack([np.multiply(values, weights), np.ones(len(values)) * weights])


def test_no_false_certainty():
    assert estimate(means([1, 2, 3, 4]), ratio).model_dump() == {
        "value": 2.5,
        "low": None,
        "high": None,
        "reason": TOO_FEW,
    }
    assert estimate(means([1] * 20), ratio).reason == NO_SPREAD
    assert estimate(np.zeros((9, 2)), ratio).value is None
    assert estimate(np.zeros((0, 2)), ratio).value is None
    assert estimate(means([1, 2, 3, 4, 5, 6], [1, 1, 1, 0, 0, 0]), ratio).reason == TOO_FEW


def test_the_seed_decides_the_interval():
    tables = means(np.random.default_rng(0).random(30))
    first, again, other = (estimate(tables, ratio, Resampling(seed=seed)) for seed in (1, 1, 2))
    assert first == again != other
    assert set(first.model_dump()) == {"value", "low", "high"}


def test_a_paired_difference_cancels_what_the_sides_share():
    random = np.random.default_rng(0)
    shared = random.normal(0, 1, 40)
    first, second = (Measure(means(shared + random.normal(shift, 0.01, 40)), ratio) for shift in (0.1, 0))
    found = estimate_all({"": combine(np.subtract, first, second)})[""]
    assert 0.09 < found.low < 0.1 < found.high < 0.11


def test_intervals_cover_when_a_few_families_carry_the_weight():
    random, covered = np.random.default_rng(0), []
    for seed in range(600):
        tables = means(random.normal(0, 1, 30), random.lognormal(0, 1.5, 30))
        found = estimate(tables, ratio, Resampling(resamples=400, seed=seed))
        covered.append(found.low <= 0 <= found.high)
    assert 0.92 <= np.mean(covered) <= 0.98

"""Means over questions, with intervals from a jackknife that leaves out one question family at a time.

A leaderboard often has only a dozen families. Then a percentile bootstrap is too narrow, and has no
width at all for a model that got everything right; scripts/simulate_leaderboard.py measures both.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

from benchmark.columns import Scale
from benchmark.observations import Observation
from benchmark.records import Figure
from schemas.estimate import MIN_FAMILIES, Estimate, effective_size

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]

_NO_SPREAD = 1e-12


@dataclass(frozen=True)
class QuestionMeans:
    """A row for each question, in the order of their ids, and a column for each figure."""

    questions: list[str]
    families: Codes
    means: Floats
    """NaN where no trace of the question has the figure."""
    traces: Floats

    def figure(self, place: int, scale: Scale, absent: str) -> Figure:
        return mean_figure(self.means[:, place], self.families, self.traces[:, place], scale, absent)


def codes(names: Sequence[str]) -> Codes:
    """Numbers the names in order of first appearance, so that renaming them changes nothing."""
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(name, len(numbers)) for name in names], dtype=np.intp)


def question_means(observations: Sequence[Observation]) -> QuestionMeans:
    ordered = sorted(observations, key=lambda o: (o.question, o.trace_id))
    families = {o.question: o.family for o in ordered}
    return grouped_means([o.question for o in ordered], families, np.array([o.values for o in ordered]))


def grouped_means(questions: Sequence[str], families: Mapping[str, str], values: Floats) -> QuestionMeans:
    """`values` has a row for each trace, and `questions` its question. A question's traces are adjacent."""
    family_of = {question: families[question] for question in questions}
    starts = np.unique(codes(questions), return_index=True)[1]
    traces = np.add.reduceat((~np.isnan(values)).astype(float), starts)
    sums = np.add.reduceat(np.nan_to_num(values), starts)
    means = np.divide(sums, traces, out=np.full_like(sums, np.nan), where=traces > 0)
    return QuestionMeans(list(family_of), codes(list(family_of.values())), means, traces)


@dataclass(frozen=True)
class Mean:
    value: float
    error: float
    families: int
    effective: float
    """The effective number of families, given their unequal sizes (Kish)."""

    @property
    def freedom(self) -> float:
        return max(self.effective - 1, 1)

    @property
    def p(self) -> float | None:
        """Two-sided, against a mean of 0."""
        if self.families < MIN_FAMILIES:
            return None
        if self.error < _NO_SPREAD:
            # Every family has the same value, so only a sign test is possible.
            return 1.0 if abs(self.value) < _NO_SPREAD else 2.0 ** (1 - self.families)
        return float(2 * stdtr(self.freedom, -abs(self.value) / self.error))


def jackknife(values: Floats, families: Codes) -> Mean:
    sizes = np.bincount(families)
    sums = np.bincount(families, values)[sizes > 0]
    sizes = sizes[sizes > 0]
    count, value = len(sizes), float(values.mean())
    if count < 2:
        return Mean(value, math.inf, count, 1)
    without = (sums.sum() - sums) / (len(values) - sizes)
    error = math.sqrt((count - 1) / count * float(((without - value) ** 2).sum()))
    return Mean(value, error, count, effective_size(sizes))


def mean_figure(values: Floats, families: Codes, traces: Floats, scale: Scale, absent: str) -> Figure:
    """The mean of the questions that have a value. `absent` is the reason where none has."""
    known = ~np.isnan(values)
    if not known.any():
        return Figure(reason=absent)
    mean = jackknife(values[known], families[known])
    figure = Figure(value=steady(mean.value), traces=int(traces[known].sum()), questions=int(known.sum()))
    if mean.families < MIN_FAMILIES:
        reason = f"an interval needs {MIN_FAMILIES} question families, and this figure has {mean.families}"
        return figure.replace(reason=reason)
    if mean.error < _NO_SPREAD and scale in ("amount", "signed"):
        return figure.replace(reason="every question family gives the same value")
    low, high = _interval(mean, scale, figure.traces)
    return figure.replace(low=steady(low), high=steady(high))


def paired_test(gaps: Floats, families: Codes, traces: Floats, absent: str) -> tuple[Figure, float | None]:
    """The mean of the paired differences that are known, and its p-value."""
    known = ~np.isnan(gaps)
    p = jackknife(gaps[known], families[known]).p if known.any() else None
    return mean_figure(gaps, families, traces, "signed", absent), p


def _interval(mean: Mean, scale: Scale, traces: int) -> tuple[float, float]:
    t = critical_value(mean.freedom)
    if scale == "signed":
        return mean.value - t * mean.error, mean.value + t * mean.error
    if scale == "amount":
        # Lengths are skewed and never negative, so the interval is made for the logarithm.
        factor = math.exp(t * mean.error / mean.value)
        return mean.value / factor, mean.value * factor
    # Wilson's interval at the sample size that the error implies (Korn and Graubard, 1998).
    share = mean.value
    size = share * (1 - share) / mean.error**2 if mean.error >= _NO_SPREAD else mean.effective
    pull = t**2 / (min(size, traces) if scale == "rate" else size)
    reach = math.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return max((share + pull / 2 - reach) / (1 + pull), 0), min((share + pull / 2 + reach) / (1 + pull), 1)


def critical_value(freedom: float) -> float:
    return float(stdtrit(freedom, 0.975))


def steady(value: float) -> float:
    """Rounds away the last digits, which differ between machines."""
    return float(f"{round(value, 12):.10g}") + 0.0


def steady_estimate(estimate: Estimate) -> Estimate:
    return estimate.replace(**{key: steady(x) for key, x in estimate if isinstance(x, float)})

"""95% intervals that resample question families. docs/reference/agreement.md gives the method."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from scipy.special import ndtri, stdtrit

from schemas.estimate import MIN_FAMILIES, Estimate
from schemas.record import Record

Array = NDArray[np.float64]
Statistic = Callable[[Array], Array]
"""Maps summed tables (..., d) to values (...), with NaN where it is undefined."""

TOO_FEW = f"too few questions for an interval, which needs {MIN_FAMILIES} question families"
NO_SPREAD_IN = "every question gave the same {noun}, so resampling cannot show the uncertainty"
NO_SPREAD = NO_SPREAD_IN.format(noun="value")

_MIN_RESAMPLES = 50
_UPPER = 0.975
_DRAWS_AT_ONCE = 2_000_000
_Key = TypeVar("_Key")


class Resampling(Record):
    resamples: int = Field(default=2000, ge=0)
    seed: int = Field(default=0, ge=0)


DEFAULT_RESAMPLING = Resampling()


@dataclass(frozen=True)
class Measure:
    """A statistic, and the table of each family that it is computed from."""

    tables: Array
    """One row for each family. A family that has nothing to add has a row of zeros."""
    statistic: Statistic
    undefined: str = "there is nothing to compare"
    """The reason to give where the statistic is NaN."""
    limits: tuple[float, float] = (-np.inf, np.inf)
    value: float | None = None
    """Reported in place of the statistic of the whole sample."""
    thinnest: int | None = None
    """For a combined measure, the number of families in the part that has the fewest."""

    @property
    def families(self) -> int:
        return int(self.tables.any(axis=1).sum()) if self.thinnest is None else self.thinnest


def divide(top: Array, bottom: Array) -> Array:
    """The quotient, and NaN where the divisor is 0."""
    quotient: Array = top / np.where(bottom == 0, np.nan, bottom)
    return quotient


def ratio(table: Array) -> Array:
    """The statistic of a weighted mean, for rows of [weight x value, weight]."""
    return divide(table[..., 0], table[..., 1])


def combine(how: Callable[[Array, Array], Array], first: Measure, second: Measure) -> Measure:
    """A function of two measures over the same families, which are then resampled together."""
    width = first.tables.shape[1]
    first_defined = np.isfinite(first.statistic(first.tables.sum(axis=0)))
    return Measure(
        np.hstack([first.tables, second.tables]),
        lambda table: how(first.statistic(table[..., :width]), second.statistic(table[..., width:])),
        second.undefined if first_defined else first.undefined,
        thinnest=min(first.families, second.families),
    )


def estimate_all(
    measures: Mapping[_Key, Measure], resampling: Resampling = DEFAULT_RESAMPLING
) -> dict[_Key, Estimate]:
    """Estimates of measures over the same families, from one set of resamples."""
    if not measures:
        return {}
    sums = resampled_sums(np.hstack([measure.tables for measure in measures.values()]), resampling)
    ends = np.cumsum([measure.tables.shape[1] for measure in measures.values()])
    own_sums = np.split(sums, ends[:-1], axis=1)
    return {key: _estimate(m, own) for (key, m), own in zip(measures.items(), own_sums, strict=True)}


def resampled_sums(tables: Array, resampling: Resampling = DEFAULT_RESAMPLING) -> Array:
    """The summed table of each resample of the rows: (resamples, d)."""
    sums = [counts @ tables for counts in _draws(len(tables), resampling)]
    return np.vstack(sums) if sums else np.zeros((0, tables.shape[1]))


def _draws(families: int, resampling: Resampling) -> Iterator[Array]:
    """How often each family is in each resample, a block of resamples at a time."""
    if not families:
        return
    random = np.random.default_rng(resampling.seed)
    step = max(1, _DRAWS_AT_ONCE // families)
    for done in range(0, resampling.resamples, step):
        rows = min(step, resampling.resamples - done)
        drawn = random.integers(families, size=(rows, families)) + families * np.arange(rows)[:, None]
        yield np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape).astype(float)


def _estimate(measure: Measure, sums: Array) -> Estimate:
    total = measure.tables.sum(axis=0)
    whole = float(measure.statistic(total))
    if not np.isfinite(whole):
        return Estimate(value=None, reason=measure.undefined)
    value = whole if measure.value is None else measure.value
    if measure.families < MIN_FAMILIES:
        return Estimate(value=value, reason=TOO_FEW)
    if len(sums) < _MIN_RESAMPLES:
        return Estimate(value=value, reason=f"an interval needs at least {_MIN_RESAMPLES} resamples")
    left_out = measure.statistic(total - measure.tables[measure.tables.any(axis=1)])
    resampled = measure.statistic(sums)
    resampled = resampled[np.isfinite(resampled)]
    if not np.isfinite(left_out).all() or len(resampled) < len(sums) / 2:
        return Estimate(
            value=value, reason="the value depends on a single question family, so it has no interval"
        )
    if np.ptp(resampled) < 1e-12:
        return Estimate(value=value, reason=NO_SPREAD)
    below, above = _reach(whole, resampled, left_out)
    low, high = np.clip([value - below, value + above], *measure.limits)
    return Estimate(value=value, low=float(low), high=float(high))


def _reach(value: float, resampled: Array, left_out: Array) -> tuple[float, float]:
    """How far the interval reaches below and above the value.

    The percentile interval gives the shape, but is too narrow when a few families carry most of the
    weight. So it is stretched to the jackknife's standard error, and from the normal quantile to Student's,
    with Satterthwaite's degrees of freedom from the kurtosis of the families' influences.
    """
    n = len(left_out)
    squares = (left_out - left_out.mean()) ** 2
    error, freedom = resampled.std(), n - 1.0
    if np.ptp(left_out) > 1e-12:
        error = np.sqrt((n - 1) / n * squares.sum())
        freedom = 2 / max(float((squares**2).sum() / squares.sum() ** 2) - 1 / n, 2 / freedom)
    stretch = error / resampled.std() * stdtrit(freedom, _UPPER) / ndtri(_UPPER)
    low, high = np.quantile(resampled, [1 - _UPPER, _UPPER])
    return stretch * max(value - low, 0), stretch * max(high - value, 0)

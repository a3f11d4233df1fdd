"""Turns hours into a number of traces, and that into the intervals to expect."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple

from scipy.special import stdtrit

from annotate.sampling import Unit
from annotate.tasks import Pick
from schemas.estimate import MIN_FAMILIES, effective_size
from schemas.record import Record

SPREAD = {"label_kappa": 0.23, "path_kappa": 0.45, "r_bias": 0.10}
"""Each figure's standard deviation from one question family to the next, by scripts/audit_spread.py."""


class Expected(Record):
    """Half the width of a 95% interval. It is null under five families, where none is given."""

    figure: str
    comparison: Literal["judge against blind gold", "person against person"]
    traces: int
    effective_families: float
    half_width: float | None


class PlannedTrace(NamedTuple):
    pick: Pick
    unit: Unit
    light: bool


def expected_intervals(blind: Sequence[PlannedTrace]) -> list[Expected]:
    """Light tasks have neither labels nor R, so they count for the path alone."""
    core = [item for item in blind if item.pick.core]
    expected = []
    for comparison, items in (("judge against blind gold", blind), ("person against person", core)):
        for figure, spread in SPREAD.items() if items is blind or items else ():
            used = [item for item in items if figure == "path_kappa" or not item.light]
            weights: dict[str, float] = defaultdict(float)
            for pick, unit, _ in used:
                assert pick.drawn and pick.question_traces, "only random picks are planned"
                weights[unit.family] += 1 / (pick.drawn * pick.condition_chance * pick.question_traces)
            size = effective_size(weights.values())
            enough = len(weights) >= MIN_FAMILIES
            half = float(stdtrit(max(size - 1, 1), 0.975)) * spread / math.sqrt(size) if enough else None
            fields = {"figure": figure, "comparison": comparison, "traces": len(used)}
            expected.append(
                Expected.model_validate(fields | {"effective_families": size, "half_width": half})
            )
    return expected


def blind_families_by_model(blind: Iterable[PlannedTrace], units: Iterable[Unit]) -> dict[str, int]:
    """What each model's corrected R would be based on."""
    counts = Counter(model for model, _ in {(b.unit.stratum[0], b.unit.family) for b in blind if not b.light})
    return {model: counts[model] for model in sorted({unit.stratum[0] for unit in units})}


def largest_count(fits: Callable[[int], bool], least: int, most: int) -> int:
    """By doubling and halving, so that a large corpus costs no more than the sample does."""
    low, step = least, 32
    while low + step <= most and fits(low + step):
        low, step = low + step, step * 2
    high = min(most + 1, low + step)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if fits(middle) else (low, middle)
    return low

"""Checks that a judge is within a margin of its baseline, and that it reaches the user's thresholds."""

import math
import operator
from collections.abc import Mapping, Sequence
from functools import partial

from pydantic import Field

from agreement.counts import Tally
from agreement.intervals import NO_SPREAD, TOO_FEW, Resampling, combine, estimate_all
from agreement.records import CheckKind, Difference, GateCheck, Outcome, Scope, TraceChange
from agreement.statistics import FIGURES, measure, reported
from agreement.summary import trace_score
from agreement.tables import quoted
from agreement.weighting import Sample
from schemas.errors import InputError
from schemas.estimate import Estimate
from schemas.record import Record
from schemas.wording import counted

GATED = ("mean_kappa", "label_kappa", "path_kappa", "boundary_f1", "link_f1", "answer_f1")
"""The figures that a check may use. For each, higher is better, and a judge's failure lowers it."""
COMPARED = (*GATED, "has_sep_agreement", "r_bias", "r_mean_error")

FAMILIES_WITHOUT_SPREAD = 10
"""If every question gave the same value, there is no interval. A check then needs this many to pass."""

_UNRELIABLE = "There are too few questions to rely on that."
_MOST_TRACES = 100_000
# An interval that only just passes on average passes in half of the samples. To pass in 80% of them,
# it needs ((1.96 + 0.84) / 1.96) squared times as many traces.
_FOR_POWER = 2.04


class GateSettings(Record):
    primary: str = "mean_kappa"
    margin: float = 0.03
    thresholds: dict[str, float] = Field(default_factory=dict)


def checked_gate(primary: str, margin: float, thresholds: Mapping[str, float]) -> GateSettings:
    for name in (primary, *thresholds):
        if name not in GATED:
            raise InputError(
                f"A validation cannot check the figure {name!r}. Use one of: {', '.join(GATED)}."
            )
    if not 0 <= margin < 1:
        raise InputError(f"The margin is {margin}. Give a number from 0 to below 1, such as 0.03.")
    for name, least in thresholds.items():
        if not -1 <= least <= 1:
            raise InputError(f"The threshold for {name} is {least}. Give a number from -1 to 1, such as 0.6.")
    return GateSettings(primary=primary, margin=margin, thresholds=dict(thresholds))


def on_shared_traces(first: Sequence[Tally], second: Sequence[Tally]) -> tuple[list[Tally], list[Tally]]:
    shared = {tally.trace_id for tally in first} & {tally.trace_id for tally in second}
    return [t for t in first if t.trace_id in shared], [t for t in second if t.trace_id in shared]


def paired_difference(tallies: Sequence[Tally], baseline: Sequence[Tally]) -> Estimate:
    """One judge's mean kappa minus another's, against the same gold, on the traces that both cover."""
    first, second = (measure(Sample(own), "mean_kappa") for own in on_shared_traces(tallies, baseline))
    return estimate_all({"difference": combine(operator.sub, first, second)})["difference"]


def differences(
    tallies: Sequence[Tally], baseline: Sequence[Tally] | None, resampling: Resampling
) -> dict[str, Difference]:
    """The compared figures of a judge and its baseline, whose tallies are of the same traces."""
    sample = Sample(tallies)
    measures = {(name, "judge"): reported(sample, name) for name in COMPARED}
    if baseline is not None:
        other = Sample(baseline)
        for name in COMPARED:
            measures[name, "baseline"] = reported(other, name)
            measures[name, "difference"] = combine(
                operator.sub, measures[name, "judge"], measures[name, "baseline"]
            )
    found = estimate_all(measures, resampling)
    return {
        name: Difference(
            judge=found[name, "judge"],
            baseline=found.get((name, "baseline")),
            difference=found.get((name, "difference")),
            scope=sample.scope(FIGURES[name].part),
        )
        for name in COMPARED
    }


def run_checks(figures: Mapping[str, Difference], terms: GateSettings) -> list[GateCheck]:
    primary = figures[terms.primary]
    checks = [against_baseline(primary.difference, primary.scope, terms)] if primary.difference else []
    return checks + [_threshold(name, figures[name], least) for name, least in terms.thresholds.items()]


def overall(checks: Sequence[GateCheck]) -> Outcome:
    outcomes = {check.outcome for check in checks}
    return "fail" if "fail" in outcomes else "pass" if outcomes == {"pass"} else "undecided"


def against_baseline(change: Estimate, scope: Scope, terms: GateSettings) -> GateCheck:
    """Passes only when the whole interval is above minus the margin, and fails when it is all below 0."""
    title, margin = FIGURES[terms.primary].title, terms.margin
    check = partial(_check, terms.primary, "baseline")

    if (ends := _ends(change)) is None:
        return check("undecided", *_without_interval(title, change, scope))
    value, low, high = ends
    moved = f"{title} changed by {quoted(change, signed=True)}"
    if low == high == 0:
        same = f"{title} is the same as the baseline's on every question."
        if scope.families < FAMILIES_WITHOUT_SPREAD:
            return check("undecided", f"{same} {_UNRELIABLE}", _to_reach_minimum(scope))
        unseen = 1 - 0.05 ** (1 / scope.families)
        missed = f"This sample can miss a difference that affects less than {unseen:.0%} of all questions."
        return check("pass", f"{same} {missed}")
    if low > -margin and _too_few_without_spread(change, scope):
        return check("undecided", f"{moved}. {_UNRELIABLE}", _to_reach_minimum(scope))
    if low > 0:
        return check("pass", f"Better than the baseline. {moved}.").replace(better=True)
    if low > -margin:
        degree = (
            "Worse than the baseline, but by less than"
            if high < 0
            else "No worse than the baseline by more than"
        )
        return check("pass", f"{degree} the margin of {margin:g}. {moved}.")
    if high < 0:
        return check("fail", f"Worse than the baseline. {moved}.")
    more = _more_traces(scope, (value - low, value + margin), (high - value, -value))
    return check(
        "undecided",
        f"{moved}. The interval is too wide to tell whether the judge is within the margin of {margin:g}.",
        more,
    )


def changes(
    tallies: Sequence[Tally], baseline: Sequence[Tally]
) -> tuple[list[TraceChange], list[TraceChange]]:
    """The traces that got better and those that got worse, each with the largest change first."""
    before = {tally.trace_id: trace_score(tally).mean for tally in baseline}
    found = [
        TraceChange(trace_id=tally.trace_id, judge=now, baseline=then)
        for tally in tallies
        if (now := trace_score(tally).mean) is not None and (then := before[tally.trace_id]) is not None
    ]
    found.sort(key=lambda change: (-abs(change.judge - change.baseline), change.trace_id))
    return [c for c in found if c.judge > c.baseline], [c for c in found if c.judge < c.baseline]


def _threshold(name: str, row: Difference, least: float) -> GateCheck:
    """Fails when the value is below the threshold, and passes when the whole interval reaches it."""
    title, own = FIGURES[name].title, row.judge
    check = partial(_check, name, "threshold")

    stated = f"{title} is {quoted(own)}"
    if own.value is not None and own.value < least:
        return check("fail", f"{stated}, which misses the threshold of {least:g}.")
    if (ends := _ends(own)) is None:
        return check("undecided", *_without_interval(title, own, row.scope))
    value, low, _ = ends
    if _too_few_without_spread(own, row.scope):
        return check("undecided", f"{stated}. {_UNRELIABLE}", _to_reach_minimum(row.scope))
    if low >= least:
        return check("pass", f"{stated}, which meets the threshold of {least:g}.")
    more = _more_traces(row.scope, (value - low, value - least))
    return check(
        "undecided",
        f"{stated}. The interval is too wide to tell whether it meets the threshold of {least:g}.",
        more,
    )


def _check(
    figure: str, kind: CheckKind, outcome: Outcome, statement: str, more: int | None = None
) -> GateCheck:
    return GateCheck(figure=figure, kind=kind, outcome=outcome, statement=statement, more_traces=more)


def _ends(estimate: Estimate) -> tuple[float, float, float] | None:
    """The value and its interval. If every question gave the same value, both ends are that value."""
    value, low, high = estimate.value, estimate.low, estimate.high
    if value is not None and estimate.reason == NO_SPREAD:
        return (round(value, 12),) * 3
    return None if value is None or low is None or high is None else (value, low, high)


def _too_few_without_spread(estimate: Estimate, scope: Scope) -> bool:
    return estimate.reason == NO_SPREAD and scope.families < FAMILIES_WITHOUT_SPREAD


def _without_interval(title: str, estimate: Estimate, scope: Scope) -> tuple[str, int | None]:
    if not scope.traces:
        return f"{title} cannot be measured: no gold trace has the annotations that it needs.", None
    more = _to_reach_minimum(scope) if estimate.reason == TOO_FEW else None
    return f"{title} cannot be tested on {counted(scope.traces, 'trace')}: {estimate.reason}.", more


def _to_reach_minimum(scope: Scope) -> int:
    lacking = max(FAMILIES_WITHOUT_SPREAD - scope.families, 1)
    return math.ceil(lacking * scope.traces / scope.families)


def _more_traces(scope: Scope, *ways: tuple[float, float]) -> int | None:
    """Each way to decide is (the interval's half-width, the widest that decides). It falls as 1/sqrt(n)."""
    growth = min(((reach / room) ** 2 for reach, room in ways if room > 0), default=math.inf)
    more = scope.traces * (_FOR_POWER * growth - 1)
    return None if more > _MOST_TRACES else max(1, int(float(f"{more:.2g}")))

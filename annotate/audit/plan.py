"""Works out the largest audit that the hours allow. It sends no task."""

import math
from collections import Counter
from collections.abc import Container, Mapping
from typing import Any, ClassVar

from annotate.audit.next_steps import destination_flags
from annotate.audit.provenance import exposed_traces
from annotate.audit.push import merged_settings, warn_of_gaps, warn_of_licences
from annotate.audit.state import AuditState, read_units
from annotate.planning import (
    Expected,
    PlannedTrace,
    blind_families_by_model,
    expected_intervals,
    largest_count,
)
from annotate.sampling import Unit
from annotate.settings import AuditSettings
from annotate.timing import Pace
from schemas.corpus import WritableCorpus
from schemas.errors import InputError, log
from schemas.record import Record
from schemas.result import Summarised


class Load(Record):
    """One person's tasks that are still to do."""

    annotator: str
    practice: int
    assisted: int
    blind: int
    light: int
    """How many of the assisted and blind tasks are light."""
    hours: float


class AuditPlan(Summarised, Record):
    terms: AuditSettings
    count: int
    """What to push with `--count`."""
    traces: int
    """In the workspace."""
    blind: int
    core: int
    loads: list[Load]
    adjudication_hours: float
    """In addition to the annotators' hours, if every trace that two people label is disputed."""
    intervals: list[Expected]
    blind_families_by_model: dict[str, int]
    pace: Pace
    destination_flags: tuple[str, ...] = ()
    """The flags that make `push` send tasks to the same place as the last push."""

    _shown: ClassVar = ("count", "blind", "core", "loads")
    _table: ClassVar = "loads"


def plan(corpus: WritableCorpus, hours: float, terms: Mapping[str, Any] | None = None) -> AuditPlan:
    """Plan the same sample that `push` will draw. `hours` is each annotator's time for the remaining work."""
    if not (hours > 0 and math.isfinite(hours)):
        raise InputError("--hours must be above 0: give the hours that each annotator has.")
    state, units = AuditState(corpus), read_units(corpus)
    agreed = merged_settings(state, terms or {})
    pace = Pace.of(state.assignments(), units)
    drawn = state.design().drawn
    exposed = exposed_traces(state)

    def simulate(count: int) -> AuditPlan:
        return _simulate(state, units, agreed, pace, exposed, count)

    # Someone who already has more than the hours gets nothing new, and does not hold up the others.
    backlog = {load.annotator: load.hours for load in simulate(drawn).loads} if drawn else {}

    def fits(count: int) -> bool:
        return all(load.hours <= max(hours, backlog.get(load.annotator, 0)) for load in simulate(count).loads)

    best = simulate(largest_count(fits, drawn, len(units)))
    if best.count == 0:
        needed = max(load.hours for load in simulate(1).loads)
        raise InputError(
            f"The practice and a first task take about {math.ceil(needed * 100) / 100:g} hours. Give more "
            "--hours, or ask for less with --practice or --length-cap."
        )
    design = state.design()
    design.grow(units, agreed, best.count)
    warn_of_gaps(state, len(design.of("practice")), agreed)
    warn_of_licences(corpus, design.picks.values())
    for load in best.loads:
        if load.hours > hours:
            log.warning(
                "%s already has %.2g hours of tasks, which is more than --hours.", load.annotator, load.hours
            )
    return best.replace(destination_flags=tuple(destination_flags(state)))


def _simulate(
    state: AuditState,
    units: Mapping[str, Unit],
    terms: AuditSettings,
    pace: Pace,
    exposed: Container[str],
    count: int,
) -> AuditPlan:
    design = state.design()
    design.grow(units, terms, count)
    roster = state.roster(design, units, terms)
    due = [(t.annotator, design.picks[t.trace_id]) for t, w in state.labelling() if w.awaited]
    counts: dict[str, Counter[str]] = {name: Counter() for name in terms.annotators}
    hours = dict.fromkeys(terms.annotators, 0.0)
    for name, pick in [*due, *roster.deal()]:
        if name in counts:
            layers, practice = roster.layers(pick.trace_id), pick.method == "practice"
            counts[name]["practice" if practice else pick.condition] += 1
            counts[name]["light"] += not practice and "labels" not in layers
            hours[name] += pace.hours(units[pick.trace_id], pick.condition, layers)
    design.trim_core(roster.holders)
    blind = [
        PlannedTrace(pick, units[pick.trace_id], "labels" not in roster.layers(pick.trace_id))
        for pick in design.of("random")
        if pick.condition == "blind" and pick.trace_id not in exposed
    ]
    doubled = [
        t for t, pick in design.picks.items() if pick.method != "practice" and len(roster.holders[t]) > 1
    ]
    return AuditPlan(
        terms=terms,
        count=design.drawn,
        traces=len(units),
        blind=len(blind),
        core=sum(item.pick.core for item in blind),
        loads=[
            Load(
                annotator=name,
                hours=hours[name],
                **{k: n[k] for k in ("practice", "assisted", "blind", "light")},
            )
            for name, n in counts.items()
        ],
        adjudication_hours=sum(pace.hours(units[t], "assisted", roster.layers(t)) for t in doubled),
        intervals=expected_intervals(blind),
        blind_families_by_model=blind_families_by_model(blind, units.values()),
        pace=pace,
    )

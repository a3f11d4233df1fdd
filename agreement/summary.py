"""Turns the tallies of two raters into an `Agreement`."""

import operator
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from agreement.counts import NOTHING, Tally
from agreement.evidence import BASIS_TITLES, evidence
from agreement.intervals import (
    DEFAULT_RESAMPLING,
    Array,
    Measure,
    Resampling,
    combine,
    divide,
    estimate_all,
    ratio,
)
from agreement.records import (
    Agreement,
    Anchoring,
    Confusion,
    Contrast,
    Figures,
    Retrieval,
    Subgroup,
    TraceScore,
)
from agreement.selection import Chosen
from agreement.statistics import FIGURES, measure, reported
from agreement.weighting import Sample, family_names, has_weights
from schemas.taxonomy import Label, Sublabel

WORST_TRACES = 10

_KAPPAS = ("label_kappa", "path_kappa")
_LENGTHS = {2_000: "under 2,000", 8_000: "2,000 to 8,000", 25_000: "8,000 to 25,000", np.inf: "over 25,000"}
_GUIDE_ORDER = {str(name): i for i, name in enumerate([*Label, *Sublabel])}

_Matches = dict[str, tuple[Array, int]]
"""By name: each family's [hits, the reference's items, the other's items], and a count of traces."""


def summarise(
    chosen: Chosen, a: str, b: str, resampling: Resampling = DEFAULT_RESAMPLING, notes: Sequence[str] = ()
) -> Agreement:
    tallies, comparable = chosen.tallies, chosen.comparable
    sample = Sample(tallies)
    figures, pooled = _figures(sample, resampling), _figures(Sample(tallies, pooled=True), resampling)
    overall = (
        pooled if len(comparable) == len(tallies) else _figures(Sample(comparable, pooled=True), resampling)
    )
    modes = sorted({mode for tally in tallies for mode in tally.sep_modes})
    if len(modes) > 1:
        notes = (*notes, "The raters use different SEP modes, so their paths and R are expected to differ.")
    if unanswered := sum(not tally.answered for tally in tallies):
        notes = (
            *notes,
            f"{b} failed on or skipped {unanswered:,} of the traces. They count as disagreement.",
        )
    return Agreement(
        a=a,
        b=b,
        label_kappa=figures.label_kappa,
        path_kappa=figures.path_kappa,
        pooled_label_kappa=overall.label_kappa,
        pooled_path_kappa=overall.path_kappa,
        pooled_traces=len(comparable),
        unanswered=unanswered,
        sep_modes=tuple(modes),
        figures=figures,
        pooled=pooled,
        labels=_retrieval(_label_matches(sample, "labels"), resampling),
        sublabels=_retrieval(_label_matches(sample, "sublabels"), resampling),
        links=_retrieval(_kind_matches(sample, "link:"), resampling),
        edges=_retrieval(_kind_matches(sample, "edge:"), resampling),
        confusion=_confusion(sample),
        by_domain=_groups(tallies, lambda tally: tally.domain, resampling),
        by_model=_groups(tallies, lambda tally: tally.model, resampling),
        by_length=_groups(tallies, _length, resampling, order=list(_LENGTHS.values()).index),
        by_condition=_groups(comparable, _condition, resampling),
        anchoring=anchoring(comparable, resampling),
        worst=_worst(comparable),
        weighted=has_weights(tallies),
        **evidence(chosen, resampling, notes, (getattr(figures, name) for name in FIGURES)),
    )


def group(name: str, tallies: Sequence[Tally], resampling: Resampling) -> Subgroup:
    sample, names = Sample(tallies), (*_KAPPAS, "r_bias")
    return Subgroup(
        name=name,
        traces=len({tally.trace_id for tally in tallies}),
        scopes={name: sample.scope(FIGURES[name].part) for name in names},
        **estimate_all({name: reported(sample, name) for name in names}, resampling),
    )


def contrast(sides: dict[str, Sequence[Tally]], resampling: Resampling) -> Contrast:
    """The first of two named sets of tallies minus the second. A family in both is resampled as one."""
    first, second = _lined_up(*sides.values())
    differences = {
        name: combine(operator.sub, measure(first, name), measure(second, name)) for name in _KAPPAS
    }
    groups = [group(name, tallies, resampling) for name, tallies in sides.items()]
    return Contrast(first=groups[0], second=groups[1], **estimate_all(differences, resampling))


def anchoring(tallies: Sequence[Tally], resampling: Resampling) -> Anchoring | None:
    """Assisted minus blind, among the traces drawn at random. None unless there are both."""
    sides: dict[str, Sequence[Tally]] = {
        basis: [t for t in tallies if (t.standing.basis, t.standing.choice) == (basis, "random")]
        for basis in ("assisted", "blind")
    }
    if not all(sides.values()):
        return None
    assisted, blind = (measure(sample, "label_agreement") for sample in _lined_up(*sides.values()))
    # Someone who copies a share c and otherwise agrees at the blind rate a agrees at c + (1 - c)a.
    copied = combine(lambda shown, unaided: divide(shown - unaided, 1 - unaided), assisted, blind)
    copied = replace(copied, undefined="it needs labels, and some disagreement on the blind ones")
    return Anchoring(**dict(contrast(sides, resampling)), **estimate_all({"copy_rate": copied}, resampling))


def trace_score(tally: Tally) -> TraceScore:
    def agreed(part: str) -> float | None:
        cells = tally.parts.get(part)
        return sum(n for (a, b), n in cells.items() if a == b) / sum(cells.values()) if cells else None

    return TraceScore(
        trace_id=tally.trace_id,
        characters=tally.characters,
        label_agreement=agreed("labels"),
        path_agreement=agreed("path"),
    )


def _lined_up(*sides: Sequence[Tally]) -> list[Sample]:
    families = family_names(*sides)
    return [Sample(tallies, families=families) for tallies in sides]


def _figures(sample: Sample, resampling: Resampling) -> Figures:
    return Figures(
        scopes={name: sample.scope(figure.part) for name, figure in FIGURES.items()},
        **estimate_all({name: reported(sample, name) for name in FIGURES}, resampling),
    )


def _groups(
    tallies: Sequence[Tally],
    name_of: Callable[[Tally], str],
    resampling: Resampling,
    order: Callable[[str], Any] = str,
) -> tuple[Subgroup, ...]:
    grouped = defaultdict(list)
    for tally in tallies:
        grouped[name_of(tally)].append(tally)
    return tuple(group(name, grouped[name], resampling) for name in sorted(grouped, key=order))


def _length(tally: Tally) -> str:
    return next(name for limit, name in _LENGTHS.items() if tally.characters < limit)


def _condition(tally: Tally) -> str:
    picked = {"random": "", "listed": ", listed", "suspicious": ", suspicious"}[tally.standing.choice]
    return BASIS_TITLES[tally.standing.basis] + picked


def _categories(cells: Sequence[tuple[str, str]]) -> list[str]:
    names = {name for cell in cells for name in cell}
    return sorted(names, key=lambda name: (name == NOTHING, _GUIDE_ORDER.get(name, len(_GUIDE_ORDER)), name))


def _confusion(sample: Sample) -> Confusion:
    cells, counts = sample.table("labels")
    shares = dict(zip(cells, divide(counts.sum(axis=0), counts.sum()).tolist(), strict=True))
    names = _categories(cells)
    return Confusion(
        labels=tuple(names), shares=tuple(tuple(shares.get((a, b), 0) for b in names) for a in names)
    )


def _label_matches(sample: Sample, part: str) -> _Matches:
    cells, counts = sample.table(part)
    traces = Counter(
        name for t in sample.tallies for name in {n for cell in t.parts.get(part, ()) for n in cell}
    )
    return {
        name: (counts @ np.array([[a == b == name, a == name, b == name] for a, b in cells]), traces[name])
        for name in _categories(cells)
        if name != NOTHING
    }


def _kind_matches(sample: Sample, prefix: str) -> _Matches:
    as_items = np.array([[0.5, 0.5, 0.5], [0, 1, 0], [0, 0, 1]])
    return {
        part.removeprefix(prefix): (
            sample.table(part).columns("matched", "missed", "extra") @ as_items,
            sample.scope(part).traces,
        )
        for part in sample.parts(prefix)
    }


def _retrieval(matches: _Matches, resampling: Resampling) -> tuple[Retrieval, ...]:
    measures = {}
    for name, (table, _) in matches.items():
        hits, wanted, found = table.T
        for figure, total, absent in (
            ("precision", found, "the other rater never used it"),
            ("recall", wanted, "the reference rater never used it"),
            ("f1", (wanted + found) / 2, "neither rater used it"),
        ):
            measures[name, figure] = Measure(np.column_stack([hits, total]), ratio, absent, (0, 1))
    estimates = estimate_all(measures, resampling)
    return tuple(
        Retrieval(name=name, traces=traces, **{f: estimates[name, f] for f in ("precision", "recall", "f1")})
        for name, (_, traces) in matches.items()
    )


def _worst(tallies: Sequence[Tally]) -> tuple[TraceScore, ...]:
    scores = (trace_score(tally) for tally in tallies if tally.answered)
    differing = [score for score in scores if score.mean is not None and score.mean < 1]
    return tuple(sorted(differing, key=lambda score: (score.mean, score.trace_id))[:WORST_TRACES])

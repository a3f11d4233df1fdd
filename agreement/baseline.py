"""Compares a judge and a baseline with the same gold, and runs the checks."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Self

from agreement.counts import Tally, tally
from agreement.evidence import evidence
from agreement.gate import GateSettings, changes, differences, overall, run_checks
from agreement.intervals import Resampling
from agreement.records import Entrant, Repeatability, Validation
from agreement.selection import Chosen, delivered, for_scoring, reason_to_leave_out
from agreement.summary import group
from schemas.annotation import Annotation
from schemas.provenance import Usage
from schemas.trace import Trace
from schemas.wording import counted


@dataclass(frozen=True)
class GoldSample:
    """The gold that a validation uses, where it came from, and what was left out on the way."""

    source: str
    split: str
    pairs: Sequence[tuple[Trace, Annotation]]
    families: Mapping[str, str]
    left_out: Counter[str] = field(default_factory=Counter)
    notes: tuple[str, ...] = ()

    def only(self, ids: Set[str], left_out: Counter[str]) -> Self:
        """The gold of these traces. `left_out` counts the others, by reason."""
        pairs = [pair for pair in self.pairs if pair[0].id in ids]
        return replace(self, pairs=pairs, left_out=self.left_out + left_out)


@dataclass(frozen=True)
class Run:
    """One judge's results for the gold traces, by trace id."""

    name: str
    annotations: Mapping[str, Annotation]
    failures: Mapping[str, Usage]

    def usage(self, ids: Sequence[str]) -> Usage:
        judged = (self.annotations[i].judging for i in ids if i in self.annotations)
        failed = (self.failures[i] for i in ids if i in self.failures)
        return Usage.total([*(judging.usage for judging in judged if judging), *failed])


def usable_gold(gold: GoldSample, assisted: bool) -> GoldSample:
    """The gold that may validate a judge. It is found first, so that no call is spent on other traces."""
    chosen = for_scoring(gold.pairs, gold.families, assisted=assisted)
    return gold.only({own.trace_id for own in chosen.tallies}, chosen.left_out)


def validate_run(
    gold: GoldSample, judge: Run, baseline: Run | None, terms: GateSettings, resampling: Resampling
) -> Validation:
    """Score both runs on the same traces of `usable_gold`, and run the checks."""
    runs = [judge, baseline] if baseline else [judge]
    left_out = gold.left_out.copy()
    tallies: list[list[Tally]] = [[] for _ in runs]
    whole = [delivered((reference for _, reference in gold.pairs), run.annotations) for run in runs]
    for trace, reference in gold.pairs:
        given = [own.get(trace.id) for own in whole]
        if reason := reason_to_leave_out(reference, *filter(None, given)):
            left_out[reason] += 1
        elif baseline and not given[1] and trace.id not in baseline.failures:
            # Counting it against the baseline would make the judge look better than it is.
            left_out[f"that {baseline.name} never judged (name a --baseline by its TOML file to run it)"] += 1
        else:
            for own, annotation in zip(tallies, given, strict=True):
                own.append(tally(trace, reference, annotation, gold.families[trace.question_id]))
    figures = differences(tallies[0], tallies[1] if baseline else None, resampling)
    checks = run_checks(figures, terms)
    ids = [own.trace_id for own in tallies[0]]
    entrants = [
        Entrant(name=run.name, unanswered=sum(i not in own for i in ids), usage=run.usage(ids))
        for run, own in zip(runs, whole, strict=True)
    ]
    improved, worsened = changes(*tallies) if baseline else ([], [])
    notes = [*gold.notes, *_notes(runs, tallies)]
    if not checks:
        notes.insert(0, "There is nothing to test. Name a --baseline, or set a threshold with --min.")
    if figures[terms.primary].judge.value is None and figures["label_kappa"].judge.value is not None:
        notes.append(
            "This gold has labels, but not what the chosen figure needs. Add --primary label_kappa to "
            "check only the labels."
        )
    shown = (row.difference if baseline else row.judge for row in figures.values())
    return Validation(
        outcome=overall(checks),
        better=any(check.better for check in checks),
        checks=tuple(checks),
        primary=terms.primary,
        margin=terms.margin,
        gold=gold.source,
        split=gold.split,
        judge=entrants[0],
        baseline=entrants[1] if baseline else None,
        figures=figures,
        improved=tuple(improved),
        worsened=tuple(worsened),
        **evidence(Chosen(tallies[0], tallies[0], left_out), resampling, notes, shown),
    )


def repeatability(
    traces: Sequence[Trace],
    families: Mapping[str, str],
    first: Run,
    fresh: Sequence[Run],
    resampling: Resampling,
) -> Repeatability:
    """Every run against every other. A failure in one of two is a disagreement."""
    tallies = []
    for trace in traces:
        for pair in combinations([first, *fresh], 2):
            if made := [run.annotations[trace.id] for run in pair if trace.id in run.annotations]:
                other = made[1] if len(made) > 1 else None
                tallies.append(tally(trace, made[0], other, families[trace.question_id]))
    ids = [trace.id for trace in traces]
    return Repeatability(
        runs=len(fresh),
        unanswered=sum(len(run.failures) for run in fresh),
        usage=Usage.total(run.usage(ids) for run in fresh),
        agreement=group(first.name, tallies, resampling),
    )


def _notes(runs: Sequence[Run], tallies: Sequence[Sequence[Tally]]) -> Iterator[str]:
    for run, own in zip(runs, tallies, strict=True):
        lacking = {t.trace_id for t in own if not t.answered}
        if failed := lacking & run.failures.keys():
            yield f"{run.name} failed on {counted(len(failed), 'trace')}. A failure counts as disagreement."
        if partial := (lacking - failed) & run.annotations.keys():
            yield (
                f"On {counted(len(partial), 'trace')}, {run.name} left out a layer that it gives on other "
                "traces, or used another set of labels. That counts as disagreement."
            )
        if skipped := lacking - failed - partial:
            yield (
                f"{run.name} has no result for {counted(len(skipped), 'trace')}. That counts as "
                "disagreement. To run an LLM judge on those traces, name its TOML file or openai:MODEL."
            )
        names = {run.name, *(a.judging.judge.fingerprint for a in run.annotations.values() if a.judging)}
        if seeded := sum(bool(t.standing.seeded_by & names) for t in own):
            yield (
                f"{run.name} made the pre-labels for {counted(seeded, 'gold trace')}, so its figures are "
                "probably too high."
            )
    if len({mode for own in tallies for t in own for mode in t.sep_modes}) > 1:
        yield "The judges and the gold do not all use one SEP mode, so their paths are expected to differ."

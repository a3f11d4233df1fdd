"""The leaderboard of judges: agreement with gold, failures, cost and speed."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from itertools import combinations
from statistics import fmean
from types import MappingProxyType
from typing import NamedTuple

from agreement.counts import Tally
from agreement.evidence import evidence
from agreement.gate import on_shared_traces, paired_difference
from agreement.intervals import DEFAULT_RESAMPLING, estimate_all
from agreement.selection import TRAINED_ON, Chosen, against_gold, for_scoring
from agreement.statistics import FIGURES, reported
from agreement.tables import left_out_lines
from agreement.weighting import Sample
from benchmark.means import Mean, critical_value, steady, steady_estimate
from benchmark.ranks import Contest, rank_intervals
from benchmark.records import Figure, JudgeBoard, JudgeRow
from schemas.annotation import GOLD, Annotation
from schemas.provenance import JudgeInfo, Usage
from schemas.taxonomy import RaterKind
from schemas.trace import Trace
from schemas.wording import counted

_NAMES = {"score": "mean_kappa", "label_kappa": "label_kappa", "path_kappa": "path_kappa", "r_bias": "r_bias"}
_MOST_SKIPPED = 0.1
"""Imported predictions record no failures. Up to this share of the gold may be missing, as if they failed."""


class JudgeWork(NamedTuple):
    """One judge's work. `annotations` is all of it, gold or not, and is read once."""

    name: str
    annotations: Iterable[Annotation]
    failures: Mapping[str, Usage] = MappingProxyType({})
    """What each failed trace took, by its id."""


class _Scored(NamedTuple):
    row: JudgeRow
    chosen: Chosen


def rank_judges(
    gold: Iterable[tuple[Trace, Annotation]],
    entries: Iterable[JudgeWork],
    families: Mapping[str, str],
    *,
    source: str = GOLD,
    assisted: bool = False,
    split: str = "all",
    left_out: Counter[str] | None = None,
    splits: Mapping[str, str] = MappingProxyType({}),
) -> JudgeBoard:
    """Scores and ranks the judges. The order of the input does not matter.

    Assisted gold is used only if `assisted` is true. `split` and `left_out` say how `gold` was chosen.
    `splits` has the split of each question id.
    """
    pairs = sorted(gold, key=lambda pair: pair[0].id)
    if not pairs:
        return _empty(
            source,
            "No judge has been checked, because there is no gold. Ask people to label traces with `cotgold "
            "annotate push`, or score against another rater with `cotgold leaderboard judges --gold NAME`.",
        )
    usable = for_scoring(pairs, families, assisted=assisted)
    omitted = left_out_lines(dict(sorted((usable.left_out + (left_out or Counter())).items())))
    scope = [] if split == "all" else [f"These figures use only the {split} split."]
    if not usable.tallies:
        remedy = (
            "Ask people to label a random sample of traces blind. To use gold that began as a pre-label, "
            "add --assisted."
        )
        return _empty(
            source,
            f"No judge has been checked, because no label of {source} can be used for that. {remedy}",
            *scope,
            *omitted,
        )
    modes = {a.judging.judge.sep_mode if a.judging else "default" for _, a in pairs}
    scored = [
        _score(entry, pairs, families, assisted, modes) for entry in sorted(entries, key=lambda e: e.name)
    ]
    facts = evidence(usable, DEFAULT_RESAMPLING)
    stand_in = ['The silver labels replace gold here, so "gold trace" means a trace with silver labels.']
    nobody = (
        [] if scored else ["There is no judge to score. Run `cotgold judge`, or `cotgold import-labels`."]
    )
    lengths, scored = _with_lengths(usable, scored)
    return JudgeBoard(
        gold=source,
        gold_traces=facts["traces"],
        gold_questions=facts["questions"],
        caveats=(
            *nobody,
            *scope,
            *facts["notes"],
            lengths,
            *omitted,
            *stand_in * (usable.basis == "silver"),
        ),
        rows=_ranked(scored),
        gold_splits=Counter(sorted(splits[t.question_id] for t in usable.tallies if t.question_id in splits)),
    )


def check_of(board: JudgeBoard, name: str) -> JudgeRow | None:
    """The judge's row for a models' leaderboard: without its rank, and with the caveats of `board`."""
    for row in board.rows:
        if row.name == name and row.gold_traces > row.gold_missed:
            return row.replace(rank=None, caveats=(*board.caveats, *row.caveats))
    return None


def _with_lengths(gold: Chosen, scored: list[_Scored]) -> tuple[str, list[_Scored]]:
    """A note on the lengths of the gold traces used. A judge with a narrower range gets its own note."""
    ids = {tally.trace_id for one in scored for tally in one.chosen.tallies}
    used = [tally for tally in gold.tallies if tally.trace_id in ids] or gold.tallies

    def noted(one: _Scored) -> _Scored:
        if not one.chosen.tallies or _extent(one.chosen.tallies) == _extent(used):
            return one
        own = f"The gold traces that it is scored on have {_extent(one.chosen.tallies)}."
        return one._replace(row=one.row.replace(caveats=(*one.row.caveats, own)))

    return _lengths(used, _extent(used) == _extent(gold.tallies)), [noted(one) for one in scored]


def _extent(tallies: Sequence[Tally]) -> str:
    lengths = [tally.characters for tally in tallies]
    return f"{min(lengths):,} to {max(lengths):,} characters"


def _lengths(tallies: Sequence[Tally], as_all_gold: bool) -> str:
    said = f"The gold traces {'' if as_all_gold else 'that are used '}have {_extent(tallies)}."
    labelled = [tally.characters for tally in tallies if "labels" in tally.parts]
    if 0 < len(labelled) < len(tallies):
        said += (
            f" Label kappa and R bias are based on the {len(labelled):,} that were labelled in full, which "
            f"have up to {max(labelled):,} characters."
        )
    return said


def _empty(source: str, *caveats: str) -> JudgeBoard:
    return JudgeBoard(gold=source, gold_traces=0, gold_questions=0, caveats=caveats, rows=())


def _score(
    entry: JudgeWork,
    gold: Sequence[tuple[Trace, Annotation]],
    families: Mapping[str, str],
    assisted: bool,
    gold_modes: Set[str],
) -> _Scored:
    wanted = {trace.id for trace, _ in gold}
    judged: dict[str, Annotation] = {}
    usages, count, stated = list(entry.failures.values()), 0, True
    kind: RaterKind = "judge"
    info: JudgeInfo | None = None
    for annotation in entry.annotations:
        count, kind = count + 1, annotation.annotator_kind
        if annotation.trace_id in wanted:
            judged[annotation.trace_id] = annotation
        if annotation.judging:
            info = annotation.judging.judge
            usages.append(annotation.judging.usage)
        stated = stated and annotation.judging is not None
    chosen = against_gold(gold, judged, families, assisted=assisted)
    # `validate` runs a judge on one split only, and a rater may label part of the gold. Its figures then
    # cover that part, and it is not ranked, since it could have chosen the easy traces.
    unrun = {t.trace_id for t in chosen.tallies} - judged.keys() - entry.failures.keys()
    if not stated and len(unrun) <= _MOST_SKIPPED * len(chosen.tallies):
        unrun = set()
    figures = figures_of([t for t in chosen.tallies if t.trace_id not in unrun], _NAMES)
    missed, trained = sum(not t.answered for t in chosen.tallies), chosen.left_out[TRAINED_ON]
    seeded = sum(
        not t.standing.seeded_by.isdisjoint({entry.name, info and info.fingerprint}) for t in chosen.tallies
    )
    against, prelabelled = missed - len(unrun), counted(seeded, "gold trace")
    mode = info.sep_mode if info else "default"
    reasons = {
        "it has not annotated any gold trace that it can be scored on": missed == len(chosen.tallies),
        f"it was not run on {counted(len(unrun), 'gold trace')}, so its figures leave them out": bool(unrun),
        f"its SEP mode, {mode}, differs from that of the gold": gold_modes != {mode},
        f"it has no score, because {figures['score'].reason}": figures["score"].value is None,
    }
    caveats = {
        f"It failed on or skipped {counted(against, 'gold trace')}, which lowers its score.": against,
        f"It was trained on the questions of {counted(trained, 'gold trace')}, which are left out.": trained,
        f"It made the pre-labels of {prelabelled}, so its score is probably too high.": seeded,
        "Its training data is not recorded, so it may have seen the gold.": not stated,
    }
    row = JudgeRow(
        name=entry.name,
        kind=kind,
        info=info,
        rank=None,
        unranked_reason=next((reason for reason, holds in reasons.items() if holds), None),
        figures=figures,
        gold_traces=len(chosen.tallies),
        gold_missed=missed,
        gold_trained=trained,
        judged=count,
        failed=len(entry.failures),
        cost_per_trace=_mean([usage.cost for usage in usages]),
        tokens_per_trace=_mean([u.prompt_tokens + u.completion_tokens for u in usages]) or None,
        seconds_per_trace=_mean([usage.seconds for usage in usages]),
        caveats=tuple(caveat for caveat, holds in caveats.items() if holds),
        gold_unscored=len(unrun),
    )
    return _Scored(row, chosen)


def figures_of(tallies: Sequence[Tally], names: Mapping[str, str]) -> dict[str, Figure]:
    """`names` gives each key's name in `agreement.statistics.FIGURES`."""
    if not tallies:
        return dict.fromkeys(names, Figure(reason="it can be scored on no gold trace"))
    sample, figures = Sample(tallies), {}
    for key, found in estimate_all({key: reported(sample, name) for key, name in names.items()}).items():
        scope = sample.scope(FIGURES[names[key]].part)
        figures[key] = Figure(**dict(steady_estimate(found)), traces=scope.traces, questions=scope.questions)
    return figures


def _mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return steady(fmean(known)) if known else None


def _ranked(scored: Sequence[_Scored]) -> tuple[JudgeRow, ...]:
    running = [one for one in scored if not one.row.unranked_reason]
    ranks = rank_intervals(
        [one.row.name for one in running], (_contest(*two) for two in combinations(running, 2))
    )
    rows = (one.row.replace(rank=ranks.get(one.row.name)) for one in scored)
    return tuple(sorted(rows, key=_order))


def _order(row: JudgeRow) -> tuple[float, float]:
    return (row.rank.middle, -(row.figures["score"].value or 0)) if row.rank else (math.inf, 0)


def _contest(first: _Scored, second: _Scored) -> Contest:
    """Compares two judges. The p-value for Holm's correction comes from the interval's end nearer 0."""
    names = first.row.name, second.row.name
    shared, others = on_shared_traces(first.chosen.tallies, second.chosen.tallies)
    lead = paired_difference(shared, others) if shared else None
    if lead is None or lead.value is None or lead.low is None or lead.high is None:
        return Contest(*names, None, None)
    families = len({tally.family for tally in shared})
    reach = lead.value - lead.low if lead.value > 0 else lead.high - lead.value
    return Contest(
        *names, -lead.value, Mean(lead.value, reach / critical_value(families - 1), families, families).p
    )

"""The leaderboard of reasoning models: Table 1 of CoTJudger, with intervals and fair comparisons."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations, compress
from statistics import fmean

import numpy as np

from benchmark.columns import COLUMNS, PLACE
from benchmark.correction import GoldRs, correct_r, usable_gold
from benchmark.known_error import beyond_bias, bias_gap, unreliable_figures
from benchmark.means import QuestionMeans, paired_test, question_means, steady
from benchmark.observations import Observation
from benchmark.ranks import Contest, largest_group, rank_intervals, settled_pairs
from benchmark.records import (
    OVERALL,
    BoardSettings,
    Comparison,
    Figure,
    JudgeRow,
    KnownError,
    Missing,
    ModelBoard,
    ModelRow,
    ModelTable,
)
from judger.metrics import RULE_VERSION
from schemas.annotation import GOLD, Annotation
from schemas.errors import InputError
from schemas.metrics import UNCUT, UNRELATED

SUMMARISED = "the provider summarised these traces"
USED_TOOLS = "the judge does not see their tool calls"
NO_R = "no trace has an R"
NO_SHARED_R = "no trace on the shared questions has an R"
_DEFAULTS = BoardSettings()

Entrant = tuple[str, bool, bool]
"""A model's name, whether these are its summarised traces, and whether they are those with tool calls."""


def rank_observations(
    observations: Sequence[Observation],
    judge: str,
    *,
    gold: Iterable[Annotation] = (),
    missing: Iterable[Missing] = (),
    check: JudgeRow | None = None,
    settings: BoardSettings = _DEFAULTS,
    known: KnownError | None = None,
) -> ModelBoard:
    """Builds the leaderboard. The order of the observations does not matter."""
    if not observations:
        remedy = "cotgold annotate pull" if judge == GOLD else "cotgold judge"
        raise InputError(f"{judge} has no valid annotation of these traces. Run `{remedy}` first.")
    check_sep_mode(judge, observations)
    first = min(observations, key=lambda o: o.trace_id)
    # People mark paths as the default mode does, and their own labels need no correcting.
    usable = usable_gold(gold if first.sep_mode == "default" and first.kind != "human" else (), observations)
    absent = tuple(sorted(missing, key=lambda m: (m.model, m.summarised, m.domain)))
    tables = [_table(OVERALL, observations, absent, usable, settings, known)]
    for domain in sorted({o.domain for o in observations} | {m.domain for m in absent}):
        within = [o for o in observations if o.domain == domain]
        lacking = [m for m in absent if m.domain == domain]
        tables.append(_table(domain, within, lacking, usable, settings, known))
    stated = all(o.trained is not None for o in observations)
    return ModelBoard(
        judge=judge,
        judge_kind=first.kind,
        judge_info=first.judge,
        sep_mode=first.sep_mode,
        rule_version=RULE_VERSION,
        settings=settings,
        traces=len(observations),
        questions=tables[0].questions,
        trained_questions=len({o.question for o in observations if o.trained}) if stated else None,
        token_sources=dict(sorted(Counter(o.token_source for o in observations).items())),
        missing=absent,
        check=check,
        tables=tuple(tables),
        known_error=known,
        user_graded=sum(o.user_graded for o in observations),
    )


def check_sep_mode(judge: str, observations: Iterable[Observation]) -> None:
    if len({o.sep_mode for o in observations}) > 1:
        raise InputError(
            f"{judge}'s annotations mix the default and the strict SEP mode. R cannot be compared between "
            "modes. Import each mode under its own --name."
        )


def by_entrant(observations: Iterable[Observation]) -> dict[Entrant, list[Observation]]:
    entrants = defaultdict(list)
    for observation in observations:
        entrants[observation.model, observation.summarised, observation.used_tools].append(observation)
    return entrants


def shared_questions(entrants: Mapping[Entrant, Sequence[Observation]], group: Sequence[str]) -> set[str]:
    asked = [{o.question for o in entrants[model, False, False]} for model in group]
    return set.intersection(*asked) if asked else set()


def _table(
    domain: str,
    observations: Sequence[Observation],
    missing: Sequence[Missing],
    gold: GoldRs,
    settings: BoardSettings,
    known: KnownError | None,
) -> ModelTable:
    entrants = by_entrant(observations)
    group, without_r = _ranked_group(entrants, settings.min_questions)
    shared = shared_questions(entrants, group)
    kept = {model: [o for o in entrants[model, False, False] if o.question in shared] for model in group}
    means = {model: question_means(own) for model, own in kept.items()}
    comparisons = [_compare(a, b, means, kept, known) for a, b in combinations(group, 2)]
    contests = list(map(_contest, comparisons))
    ranks = rank_intervals(group, contests)
    sampling_ranks = rank_intervals(group, (contest._replace(beyond_bias=True) for contest in contests))
    leaner = {frozenset(pair): pair[0] for pair in settled_pairs(group, contests)}
    gaps = _gaps(comparisons)
    rows = []
    for entrant in entrants.keys() | {_counted_with(m, entrants) for m in missing}:
        model, summarised, used_tools = entrant
        own = entrants.get(entrant, [])
        absent = [m for m in missing if _counted_with(m, entrants) == entrant]
        if model in kept and not (summarised or used_tools):
            row = _row(entrant, kept[model], absent, gold)
            standing: dict[str, object] = {"rank": ranks[model], "sampling_rank": sampling_ranks[model]}
            standing |= {"r_gap": gaps.get(model), "unshared": len(own) - row.traces}
            rows.append(row.replace(**standing))
        else:
            reasons = [
                text for text, holds in {SUMMARISED: summarised, USED_TOOLS: used_tools}.items() if holds
            ]
            reason = ", and ".join(reasons) or without_r.get(model)
            reason = reason or _why_unranked(own, shared, settings.min_questions, bool(without_r))
            row = _row(entrant, own, absent, gold)
            copies = 0 if reasons else _copied_questions(own, observations, settings.min_questions)
            rows.append(row.replace(unranked_reason=reason, copied_questions=copies))
    return ModelTable(
        domain=domain,
        questions=len({o.question for o in observations}),
        shared_questions=len(shared),
        shared_families=len({o.family for o in observations if o.question in shared}),
        rows=tuple(sorted(rows, key=_order)),
        comparisons=tuple(c.replace(leaner=leaner.get(frozenset((c.first, c.second)))) for c in comparisons),
        shared_ids=tuple(sorted(shared)),
        shared_domains=questions_by_domain(o for own in kept.values() for o in own),
        unreliable=unreliable_figures(known),
    )


def _ranked_group(
    entrants: Mapping[Entrant, Sequence[Observation]], needed: int
) -> tuple[list[str], dict[str, str]]:
    """The models to rank, and why others are not ranked. A model without an R cannot be ranked."""
    raw = {model: own for (model, *apart), own in entrants.items() if not any(apart)}
    with_r = {model: {o.question for o in own if o.get("r") is not None} for model, own in raw.items()}
    without = {model: NO_R for model in raw if not with_r[model]}
    while True:
        asked = {model: {o.question for o in own} for model, own in raw.items() if model not in without}
        group = largest_group(asked, needed)
        shared = shared_questions(entrants, group)
        if not (lacking := [model for model in group if with_r[model].isdisjoint(shared)]):
            return group, without
        without |= dict.fromkeys(lacking, NO_SHARED_R)


def questions_by_domain(observations: Iterable[Observation]) -> dict[str, int]:
    counts = Counter(domain for domain, _ in {(o.domain, o.question) for o in observations})
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))


def _contest(comparison: Comparison) -> Contest:
    gap, explainable = comparison.difference, comparison.explainable_gap
    firm = explainable is None or beyond_bias(gap, explainable, comparison.expected_gap or 0)
    return Contest(comparison.first, comparison.second, gap.value, comparison.p, firm)


def _counted_with(missing: Missing, entrants: Mapping[Entrant, object]) -> Entrant:
    """The row that counts these traces. They are not read, so their tool calls are unknown.

    They go to the model's row without tool calls, unless it has only a row with them.
    """
    plain, with_tools = ((missing.model, missing.summarised, used) for used in (False, True))
    return with_tools if with_tools in entrants and plain not in entrants else plain


def _row(
    entrant: Entrant,
    observations: Sequence[Observation],
    absent: Sequence[Missing],
    gold: GoldRs,
) -> ModelRow:
    if observations:
        means = question_means(observations)
        figures = {key: means.figure(PLACE[key], c.scale, c.absent) for key, c in COLUMNS.items()}
    else:
        figures = dict.fromkeys(COLUMNS, Figure(reason="no trace is judged"))
    return ModelRow(
        model=entrant[0],
        summarised=entrant[1],
        used_tools=entrant[2],
        model_group=", ".join(sorted({o.model_group for o in observations if o.model_group})) or None,
        rank=None,
        unranked_reason=None,
        r_gap=None,
        traces=len(observations),
        questions=len({o.question for o in observations}),
        families=len({o.family for o in observations}),
        unshared=0,
        failed=sum(m.failed for m in absent),
        unjudged=sum(m.unjudged for m in absent),
        trained_questions=len({o.question for o in observations if o.trained}),
        token_sources=tuple(sorted({o.token_source for o in observations})),
        figures=figures,
        user_graded=sum(o.user_graded for o in observations),
        withheld=sum(o.no_sep_reason == UNCUT for o in observations),
        unrelated=sum(o.no_sep_reason == UNRELATED and o.verdict == "correct" for o in observations),
        corrected=correct_r(observations, *gold) if gold.by_trace else None,
    )


def _compare(
    first: str,
    second: str,
    means: Mapping[str, QuestionMeans],
    kept: Mapping[str, Sequence[Observation]],
    known: KnownError | None,
) -> Comparison:
    a, b, r = means[first], means[second], PLACE["r"]
    gaps = a.means[:, r] - b.means[:, r]
    traces = a.traces[:, r] + b.traces[:, r]
    difference, p = paired_test(gaps, a.families, traces, "no question where both have an SEP")
    paired = set(compress(a.questions, ~np.isnan(gaps)))
    bias = None
    if known and paired:
        sides = ([o for o in kept[model] if o.question in paired] for model in (first, second))
        bias = bias_gap(known, *sides)
    return Comparison(
        first=first,
        second=second,
        difference=difference,
        p=None if p is None else steady(p),
        explainable_gap=bias.explainable if bias else None,
        expected_gap=bias.expected if bias else None,
    )


def _gaps(comparisons: Iterable[Comparison]) -> dict[str, float]:
    gaps = defaultdict(list)
    for comparison in comparisons:
        if (gap := comparison.difference.value) is not None:
            gaps[comparison.first].append(gap)
            gaps[comparison.second].append(-gap)
    return {model: steady(fmean(own)) for model, own in gaps.items()}


def _why_unranked(
    observations: Sequence[Observation], shared: set[str], needed: int, others_lack_r: bool
) -> str:
    asked = {o.question for o in observations}
    if not asked:
        return "no trace is judged"
    if shared:
        return f"shares {len(asked & shared)} of the ranked models' questions, and ranking needs {needed}"
    return f"no two models{' with an R' * others_lack_r} share {needed} questions"


def _copied_questions(own: Sequence[Observation], everyone: Sequence[Observation], needed: int) -> int:
    """Counts the model's questions that others have only under other ids; 0 if too few for a ranking."""
    others = [o for o in everyone if own and o.model != own[0].model]
    asked, families = {o.question for o in others}, {o.family for o in others}
    copies = {o.question: o.family for o in own if o.question not in asked and o.family in families}
    return len(copies) if len(set(copies.values())) >= needed else 0


def _order(row: ModelRow) -> tuple[bool, bool, bool, float, bool, float, str]:
    # Unranked rows go by name, since an order by R would read as a ranking.
    place, gap = row.rank.middle if row.rank else 0, row.r_gap
    return row.rank is None, row.summarised, row.used_tools, place, gap is None, gap or 0, row.model

"""Mean R corrected for the judge's error by prediction-powered inference (arXiv 2301.09633).

Judge and gold can differ on whether a trace has an R at all. So R x has-SEP and has-SEP are each
corrected by their mean error on the gold sample, and the estimate is their ratio.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from agreement.selection import for_correction
from benchmark.means import Codes, Floats, codes, critical_value, steady
from benchmark.observations import Observation
from benchmark.records import Corrected, Figure
from judger.metrics import is_uncut, node_redundancy
from schemas.annotation import Annotation
from schemas.estimate import effective_size
from schemas.trace import Trace

MIN_GOLD_FAMILIES = 30


class GoldR(NamedTuple):
    r: float | None
    probability: float


class GoldRs(NamedTuple):
    by_trace: Mapping[str, GoldR]
    max_characters: int | None = None


class RatioTerms(NamedTuple):
    """Weighted rows of a ratio's two terms. Cluster numbers mean the same in every sample."""

    numerators: Floats
    denominators: Floats
    weights: Floats
    clusters: Codes


class Ratio(NamedTuple):
    value: float
    error: float


def without_uncut_paths(gold: Iterable[tuple[Trace, Annotation]]) -> Iterator[Annotation]:
    """Removes the path from gold whose R is not reported. The trace stays in the sample, without an SEP."""
    for trace, annotation in gold:
        uncut = is_uncut(trace.reasoning, annotation)
        yield annotation.replace(path=(), path_ends_at=None) if uncut else annotation


def usable_gold(gold: Iterable[Annotation], observations: Iterable[Observation]) -> GoldRs:
    """The R of the gold that may correct a leaderboard, and the longest trace that it applies to.

    Above an audit's length cap, a task has no node boundaries and so no R. The correction cannot apply to
    such traces. The lowest recorded cap is used. If none is recorded, the longest checked trace is the cap.
    """
    lengths = {o.trace_id: o.characters for o in observations}
    usable, caps, longest_light = {}, [], 0
    for annotation in gold:
        audit = annotation.audit
        if probability := for_correction(annotation):
            r = node_redundancy(annotation) if annotation.has_sep else None
            usable[annotation.trace_id] = GoldR(r, probability)
        if audit and audit.selection and audit.length_cap is not None:
            # A cap on assisted or hand-picked traces does not limit the blind, random sample.
            caps += [audit.length_cap] * (audit.condition == "blind" and audit.selection.method == "random")
        elif audit and audit.selection and "boundaries" not in annotation.layers:
            longest_light = max(longest_light, lengths.get(annotation.trace_id, 0))
    longest = max((lengths.get(trace_id, 0) for trace_id in usable), default=0)
    caps += [longest] * (longest_light > longest)
    return GoldRs(usable, min((cap for cap in caps if cap < max(lengths.values(), default=0)), default=None))


def powered_ratio(judged: RatioTerms, errors: RatioTerms, leverage: bool = True) -> Ratio | None:
    """The ratio of the two terms, each the judge's mean plus the mean of gold minus the judge.

    The standard error is linearised and clustered. With `leverage` a heavy cluster's pull on the mean
    is added back, as a jackknife would; without it unequal weights make the interval too narrow.
    """
    samples = (judged, errors)
    above = sum(float(np.average(s.numerators, weights=s.weights)) for s in samples)
    below = sum(float(np.average(s.denominators, weights=s.weights)) for s in samples)
    if below <= 0:
        return None
    value = above / below
    influence = np.zeros(max(int(s.clusters.max()) for s in samples) + 1)
    for sample in samples:
        shares = sample.weights / sample.weights.sum()
        residuals = sample.numerators - value * sample.denominators
        pull = np.bincount(sample.clusters, shares * (residuals - shares @ residuals), len(influence))
        influence += pull / (1 - np.bincount(sample.clusters, shares, len(influence))) if leverage else pull
    return Ratio(value, math.sqrt(float((influence**2).sum())) / below)


def correct_r(
    observations: Sequence[Observation], gold: Mapping[str, GoldR], max_characters: int | None = None
) -> Corrected | None:
    """The corrected R. None if the gold has none of these traces, apart from those the judge learnt from."""
    within = (o for o in observations if max_characters is None or o.characters <= max_characters)
    seen = sorted(
        (o for o in within if not o.trained and o.get("sep_coverage") is not None),
        key=lambda o: o.trace_id,
    )
    drawn = [place for place, o in enumerate(seen) if o.trace_id in gold]
    if not drawn:
        return None
    judged = _sample([o.get("r") for o in seen], _weights(seen), codes([o.family for o in seen]))
    checked = [gold[seen[place].trace_id] for place in drawn]
    weights = judged.weights[drawn] / np.array([g.probability for g in checked])
    truth = _sample([g.r for g in checked], weights, judged.clusters[drawn])
    errors = truth._replace(
        numerators=truth.numerators - judged.numerators[drawn],
        denominators=truth.denominators - judged.denominators[drawn],
    )
    covered = float(judged.weights @ judged.denominators)
    families = len(set(errors.clusters.tolist()))
    extent = {"traces": len(seen), "questions": len({o.question for o in seen})}
    return Corrected(
        r=_figure(judged, errors, families).replace(**extent),
        uncorrected=steady(float(judged.weights @ judged.numerators) / covered) if covered else None,
        gold_traces=len(drawn),
        gold_families=families,
        max_characters=max_characters,
    )


def _weights(observations: Sequence[Observation]) -> Floats:
    """Each question weighs the same, so a judge without error leaves the leaderboard's R as it is."""
    traces = Counter(o.question for o in observations)
    with_r = Counter(o.question for o in observations if o.get("r") is not None)
    return np.array([1 / (with_r[o.question] or traces[o.question]) for o in observations])


def _sample(rs: Sequence[float | None], weights: Floats, clusters: Codes) -> RatioTerms:
    has_sep = np.array([r is not None for r in rs], dtype=float)
    return RatioTerms(np.array([r or 0.0 for r in rs]), has_sep, weights, clusters)


def _figure(judged: RatioTerms, errors: RatioTerms, families: int) -> Figure:
    if families < MIN_GOLD_FAMILIES:
        return Figure(
            reason=f"the blind gold has {families} of the {MIN_GOLD_FAMILIES} question families needed"
        )
    ratio = powered_ratio(judged, errors)
    if ratio is None:
        return Figure(reason="the gold sample suggests that no trace has an SEP")
    size = effective_size(np.bincount(errors.clusters, errors.weights))
    reach = ratio.error * critical_value(max(size - 1, 1))
    low, value, high = (steady(min(max(ratio.value + step, 0), 1)) for step in (-reach, 0, reach))
    return Figure(value=value, low=low, high=high)

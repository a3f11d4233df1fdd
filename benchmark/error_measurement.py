"""Measures a judge's error against a reference: the open set's labels, or a workspace's gold."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Literal

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr

from agreement.counts import Tally
from agreement.records import Retrieval
from agreement.selection import Chosen
from agreement.summary import summarise
from benchmark.judges import figures_of
from benchmark.known_error import LENGTHS, length_band
from benchmark.means import steady, steady_estimate
from benchmark.records import NO_DOMAIN, Detection, ErrorOfR, KnownError
from schemas.estimate import MIN_FAMILIES

_R_FIGURES = {"bias": "r_bias", "mean_error": "r_mean_error"}
_GRID = 200


def measure_error(
    chosen: Chosen, judge: str, fingerprint: str | None, source: Literal["shipped", "gold"], against: str
) -> KnownError | None:
    """None where too few question families have an R from both the judge and the reference."""
    with_r = [tally for tally in chosen.tallies if "r" in tally.parts]
    if len({tally.family for tally in with_r}) < MIN_FAMILIES:
        return None
    agreement = summarise(chosen, against, judge)
    by_length = _errors(with_r, lambda tally: {"length": length_band(tally.characters)})
    return KnownError(
        judge=judge,
        fingerprint=fingerprint,
        source=source,
        against=against,
        traces=len(chosen.tallies),
        questions=len({tally.question_id for tally in chosen.tallies}),
        overall=_errors(with_r, lambda _: {})[0],
        by_domain=_errors(with_r, lambda tally: {"domain": _domain(tally)}),
        by_length=tuple(error for band in LENGTHS for error in by_length if error.length == band),
        by_model=_errors(with_r, lambda tally: {"domain": _domain(tally), "model": tally.model}),
        between_models=steady(between_models(_family_errors(with_r))),
        labels=_detections(agreement.labels),
        links=_detections(agreement.links),
        edges=_detections(agreement.edges),
        link_f1=steady_estimate(agreement.figures.link_f1),
        answer_f1=steady_estimate(agreement.figures.answer_f1),
    )


def between_models(errors: Sequence[Sequence[Sequence[float]]]) -> float:
    """The 95th percentile of how far the biases of two new models on one domain lie apart.

    `errors` has, for each domain and each of its models, the error on each question family. In this
    random-effects model, a model's bias is its domain's plus a normal term with deviation tau. A point
    estimate of tau is often 0 on little data, which would make every rank firm. So the result is averaged
    over tau's posterior, from a flat prior up to the deviation of all errors (Gelman, 2006).
    """
    deviation = float(np.std([error for domain in errors for model in domain for error in model], ddof=1))
    if deviation < 1e-9:
        return 0.0
    taus = deviation * (np.arange(_GRID) + 0.5) / _GRID
    log_likelihood = np.zeros(_GRID)
    for domain in errors:
        means = np.array([fmean(model) for model in domain])
        weights = 1 / (deviation**2 / np.array([len(model) for model in domain]) + taus[:, None] ** 2)
        total = weights.sum(axis=1)
        squares = (weights * (means - (weights @ means / total)[:, None]) ** 2).sum(axis=1)
        log_likelihood += (np.log(weights).sum(axis=1) - np.log(total) - squares) / 2
    posterior = np.exp(log_likelihood - log_likelihood.max())
    posterior /= posterior.sum()
    return float(
        brentq(lambda gap: 2 * posterior @ ndtr(-gap / (math.sqrt(2) * taus)) - 0.05, 0, 3 * deviation)
    )


def _family_errors(tallies: Sequence[Tally]) -> list[list[list[float]]]:
    errors: dict[str, dict[str, dict[str, list[float]]]] = defaultdict(
        lambda: defaultdict(lambda: defaultdict(list))
    )
    for tally in tallies:
        errors[tally.domain][tally.model][tally.family].append(tally.parts["r"]["bias"])
    return [[list(map(fmean, own.values())) for own in models.values()] for models in errors.values()]


def _errors(tallies: Sequence[Tally], kind_of: Callable[[Tally], dict[str, str]]) -> tuple[ErrorOfR, ...]:
    groups = defaultdict(list)
    for tally in tallies:
        groups[tuple(kind_of(tally).items())].append(tally)
    return tuple(
        ErrorOfR.model_validate(dict(kind) | figures_of(own, _R_FIGURES))
        for kind, own in sorted(groups.items())
    )


def _domain(tally: Tally) -> str:
    return NO_DOMAIN if tally.domain == "unknown" else tally.domain


def _detections(found: Sequence[Retrieval]) -> dict[str, Detection]:
    return {
        own.name: Detection(
            precision=steady_estimate(own.precision),
            recall=steady_estimate(own.recall),
            f1=steady_estimate(own.f1),
            traces=own.traces,
        )
        for own in found
    }

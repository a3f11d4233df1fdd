"""Array types, and the few reductions that every feature uses."""

from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]
Columns = dict[str, NDArray[Any]]
"""Named features, each with one value for every span."""


def table(columns: Columns) -> Floats:
    return np.array(list(columns.values()), dtype=np.float32).T


def before(values: NDArray[Any]) -> NDArray[Any]:
    """Each place takes its predecessor's value; the first takes zero."""
    shifted = np.empty_like(values)
    shifted[:1], shifted[1:] = 0, values[:-1]
    return shifted


def after(values: NDArray[Any]) -> NDArray[Any]:
    shifted = np.empty_like(values)
    shifted[:-1], shifted[-1:] = values[1:], 0
    return shifted


def member(values: Ints, ordered: Ints) -> Flags:
    """`np.isin` against a sorted array, several times quicker at a trace's size."""
    if not len(ordered):
        return np.zeros(len(values), dtype=bool)
    # A filter on twelve bits of the hash rules out most values before the search.
    sieve = np.zeros(4096, dtype=bool)
    sieve[ordered >> 8 & 4095] = True
    found: Flags = sieve[values >> 8 & 4095]
    likely = values[found]
    found[found] = ordered.take(ordered.searchsorted(likely), mode="clip") == likely
    return found


def run_starts(ordered: Ints) -> Flags:
    """Where each run of equal values begins."""
    starts = np.ones(len(ordered), dtype=bool)
    starts[1:] = ordered[1:] != ordered[:-1]
    return starts


def softmax(scores: Floats) -> Floats:
    if scores.shape[-1] == 2:  # The same sums. NumPy is slow to reduce so short an axis.
        raised = np.exp(scores - np.maximum(scores[..., :1], scores[..., 1:]))
        raised /= raised[..., :1] + raised[..., 1:]
    else:
        raised = np.exp(scores - scores.max(axis=-1, keepdims=True))
        raised /= raised.sum(axis=-1, keepdims=True)
    return cast(Floats, raised)


def expit(log_odds: Floats) -> Floats:
    probability: Floats = 1 / (1 + np.exp(-log_odds))
    return probability


def logit(probability: Floats) -> Floats:
    kept = np.clip(probability, 1e-3, 1 - 1e-3)
    log_odds: Floats = np.log(kept / (1 - kept))
    return log_odds

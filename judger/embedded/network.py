"""A small recurrent network over a trace's spans, as plain arrays.

Each layer reads the trace forwards and backwards with gates that depend on the input alone
(quasi-recurrent networks, Bradbury et al., arXiv 1611.01576), so only one multiply-add runs span by span.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from math import isqrt
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import coo_array
from threadpoolctl import ThreadpoolController

from judger.embedded.arrays import Flags, Floats, Ints
from judger.embedded.attention import Attended, Window, attend, by_node
from judger.embedded.features import Features

Parameters = dict[str, Floats]

# No input counts for more than this many deviations, so traces far longer than any in training stay in range.
_LIMIT = 4
_SLOT_BITS, _SHARED = 17, -1
_FEWEST_TO_SPLIT = 64


class Inputs(NamedTuple):
    dense: Floats
    bag: Any
    """A sparse matrix of spans by vocabulary, or None."""
    windows: Sequence[Window] = ()


class Layer(NamedTuple):
    """What one layer computed. The backward half of `keep`, `offer` and `state` is in reverse order."""

    keep: Floats
    offer: Floats
    state: Floats
    seen: Floats
    added: Floats


@dataclass(frozen=True)
class Network:
    """An ensemble. A parameter's first axis is the member; `words` has it second, for one quick product."""

    centre: Floats
    scale: Floats
    vocabulary: Ints
    parameters: Parameters

    @property
    def members(self) -> int:
        return len(self.parameters["in"])

    def member(self, index: int) -> Parameters:
        return {
            name: values[:, index] if name == "words" else values[index]
            for name, values in self.parameters.items()
        }

    def with_members(self, members: Sequence[Parameters]) -> "Network":
        """Rounds the weights as the file does, so that saving does not change a model's output."""
        stacked = {
            name: np.stack([m[name] for m in members], axis=int(name == "words")) for name in members[0]
        }
        return replace(
            self, parameters={k: v.astype(np.float16).astype(np.float32) for k, v in stacked.items()}
        )

    @cached_property
    def _slots(self) -> Ints:
        """A hash table of places in the vocabulary, far quicker than a search. Few words share a slot."""
        own, slots = _slot_of(self.vocabulary), np.zeros(1 << _SLOT_BITS, dtype=np.int32)
        slots[own] = np.where(np.bincount(own)[own] > 1, _SHARED, np.arange(len(own)))
        return slots

    def inputs(self, features: Features) -> Inputs:
        # A new format adds its features after the old ones, which are all that an older network reads.
        dense = features.dense[:, : len(self.centre)] - self.centre
        dense /= self.scale
        dense.clip(-_LIMIT, _LIMIT, out=dense)
        if features.bag is None or not len(self.vocabulary):
            return Inputs(dense, None, features.windows)
        rows, keys, values = features.bag
        places = self._slots[_slot_of(keys)]
        shared = np.flatnonzero(places == _SHARED)
        places[shared] = self.vocabulary.searchsorted(keys[shared])
        known = np.flatnonzero(self.vocabulary.take(places, mode="clip") == keys)
        cells = (rows[known], places[known])
        bag = coo_array((values[known], cells), shape=(len(dense), len(self.vocabulary)))
        return Inputs(dense, bag, features.windows)

    def scores(self, features: Features) -> Floats:
        """By member, span and output."""
        return self.run(self.inputs(features))[0]

    def run(self, inputs: Inputs) -> tuple[Floats, list[Floats]]:
        """The scores; and for each window, how likely each link is, if the network has attention."""
        weights = self.parameters
        dense, bag, windows = inputs
        links: list[Floats] = []
        hidden = affine(weights, "in", dense)
        if bag is not None:
            summed = bag @ weights["words"].reshape(len(self.vocabulary), hidden.shape[0] * hidden.shape[2])
            hidden += summed.reshape(len(dense), self.members, -1).swapaxes(0, 1)
        np.maximum(hidden, 0, out=hidden)
        for depth in range(depth_of(weights)):
            if f"ask {depth}" in weights:
                attended, _, added = run_attention(weights, depth, hidden, windows)
                links = [shares[:, 0].mean(axis=0) for shares in attended.shares]
                hidden += added
            hidden += run_layer(weights, depth, hidden).added
        return affine(weights, "out", hidden), links


def _slot_of(keys: Ints) -> Ints:
    return (keys * 0x1E3779B97F4A7C15 >> 64 - _SLOT_BITS) & (1 << _SLOT_BITS) - 1


def affine(weights: Parameters, name: str, values: Floats) -> Floats:
    """In place, as are the steps after it: on a long trace, fresh arrays cost more than the sums."""
    result: Floats = values @ weights[name]
    result += weights[f"{name} bias"]
    return result


@cache
def _threads() -> Any:
    return ThreadpoolController()


def one_thread() -> Any:
    """Limits BLAS to one thread.

    The matrices are too small to gain from more, and rounding stays the same.
    """
    return _threads().limit(limits=1, user_api="blas")


def depth_of(parameters: Parameters) -> int:
    return sum(name.startswith("gates") and "bias" not in name for name in parameters)


def run_layer(weights: Parameters, depth: int, hidden: Floats, opens: Flags | None = None) -> Layer:
    """`opens` marks the first span of each trace, when several traces are concatenated."""
    both = affine(weights, f"gates {depth}", hidden)
    np.tanh(both, out=both)
    half = both.shape[-1] // 2
    keep, offer = turned(both[..., :half]), turned(both[..., half:])
    keep += 1
    keep *= 0.5
    state = scan(carried(keep, opens), (1 - keep) * offer)
    seen = np.concatenate([hidden, turned(handed_on(state, opens))], axis=-1)
    added = affine(weights, f"mix {depth}", seen)
    np.maximum(added, 0, out=added)
    return Layer(keep, offer, state, seen, added)


def run_attention(
    weights: Parameters, depth: int, hidden: Floats, windows: Sequence[Window]
) -> tuple[Attended, Floats, Floats]:
    """What was attended to, what the layer saw, and what it adds."""
    attended = attend(affine(weights, f"ask {depth}", hidden), windows)
    seen = np.concatenate([hidden, by_node(attended.read)], axis=-1)
    added = affine(weights, f"read {depth}", seen)
    np.maximum(added, 0, out=added)
    return attended, seen, added


def turned(values: Floats) -> Floats:
    """The second half of the channels in reverse order of spans. Doing it twice undoes it."""
    half = values.shape[-1] // 2
    return np.concatenate([values[..., :half], values[..., ::-1, half:]], axis=-1)


def carried(values: Floats, opens: Flags | None) -> Floats:
    """`values`, but zero at the span where each direction enters a trace."""
    if opens is None:
        return values
    half = values.shape[-1] // 2
    values = values.copy()
    values[opens, :half] = 0
    values[np.append(True, opens[:0:-1]), half:] = 0
    return values


def handed_on(state: Floats, opens: Flags | None) -> Floats:
    """The state that each span receives from its neighbour."""
    received = np.zeros_like(state)
    received[..., 1:, :] = state[..., :-1, :]
    return carried(received, opens)


def scan(keep: Floats, fresh: Floats) -> Floats:
    """state[t] = keep[t] * state[t - 1] + fresh[t], along the spans."""
    keep, fresh = keep.swapaxes(-2, 0), fresh.swapaxes(-2, 0)
    count = len(fresh)
    if count < _FEWEST_TO_SPLIT:
        return _stepwise(keep.copy(), fresh.copy()).swapaxes(0, -2)
    # A Python step costs more than its arithmetic. So the sequence is split into stretches that are scanned
    # together, and each stretch is then corrected by the state at its start.
    length = isqrt(count // 2)
    padded = np.zeros((2, -(-count // length) * length, *fresh.shape[1:]), dtype=fresh.dtype)
    padded[0, :count], padded[1, :count] = keep, fresh
    gates, states = padded.reshape(2, -1, length, fresh[0].size).swapaxes(1, 2).copy()
    for step in range(1, length):
        states[step] += gates[step] * states[step - 1]
        gates[step] *= gates[step - 1]
    gates[:, 1:] *= _stepwise(gates[-1].copy(), states[-1].copy())[:-1]
    states[:, 1:] += gates[:, 1:]
    joined: Floats = states.swapaxes(0, 1).reshape(padded.shape[1:])
    return joined[:count].swapaxes(0, -2)


def _stepwise(gates: Floats, states: Floats) -> Floats:
    """`scan` along the first axis, in place."""
    rows = states.reshape(len(states), -1)
    previous = rows[0]
    for gate, state in zip(gates.reshape(rows.shape)[1:], rows[1:], strict=True):
        gate *= previous
        state += gate
        previous = state
    return states

"""Fits one member of a network by gradient descent."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import prod
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from judger.embedded.arrays import Flags, Floats, Ints, softmax
from judger.embedded.attention import ASKED, READ, through_attention
from judger.embedded.network import (
    Inputs,
    Layer,
    Parameters,
    affine,
    carried,
    depth_of,
    handed_on,
    run_attention,
    run_layer,
    scan,
    turned,
)

_WORD_DECAY_STEPS = 8


@dataclass(frozen=True)
class Hyperparameters:
    heads: tuple[int, ...]
    """The number of classes of each output. With none, the one output ranks `choices` rows at a time."""
    members: int = 1
    choices: int = 0
    width: int = 64
    depth: int = 2
    attention: tuple[int, ...] = ()
    """The layers before which nodes attend to each other."""
    epochs: int = 16
    rate: float = 6e-3
    decay: float = 1.0
    word_decay: float = 0.6
    dropout: float = 0.2
    input_dropout: float = 0.1
    word_dropout: float = 0.4
    batch: int = 6
    """In traces."""


class Example(NamedTuple):
    """One trace. A row of `targets` sums to its weight within each head: 0 where nothing is known."""

    inputs: Inputs
    targets: Floats
    links: Sequence[Floats] = ()
    """For each window, the targets of the attention's first head."""


def example(inputs: Inputs, targets: Floats, links: Sequence[Floats] = ()) -> Example:
    return Example(inputs if inputs.bag is None else inputs._replace(bag=inputs.bag.tocsr()), targets, links)


def initial(hyper: Hyperparameters, inputs: int, vocabulary: int, random: np.random.Generator) -> Parameters:
    width = hyper.width
    shapes = {"in": (inputs, width), "out": (width, sum(hyper.heads) or 1)}
    for depth in range(hyper.depth):
        shapes |= {f"gates {depth}": (width, 2 * width), f"mix {depth}": (2 * width, width)}
    for depth in hyper.attention:
        shapes |= {f"ask {depth}": (width, ASKED), f"read {depth}": (width + READ, width)}
    weights: Parameters = {"words": np.zeros((vocabulary, width), dtype=np.float32)} if vocabulary else {}
    for name, shape in shapes.items():
        weights[name] = random.normal(0, 0.7 * shape[0] ** -0.5, shape).astype(np.float32)
        weights[f"{name} bias"] = np.zeros((1, shape[1]), dtype=np.float32)
    for depth in range(hyper.depth):
        if depth in hyper.attention:
            weights[f"ask {depth}"] *= 0.3
        # Memories start out from one span long to about fifty.
        weights[f"gates {depth} bias"][0, :width] = np.tile(np.linspace(-1, 2, width // 2), 2)
    return weights


def descend(
    start: Parameters,
    traces: Sequence[Sequence[Example]],
    hyper: Hyperparameters,
    random: np.random.Generator,
    anchored: bool = False,
) -> Parameters:
    """AdamW. Each trace comes in several views, and each epoch takes one of them.

    Weights decay towards zero or, if `anchored`, towards `start`, which keeps what it had learnt.
    """
    weights = {name: values.copy() for name, values in start.items()}
    means = {name: np.zeros_like(values) for name, values in start.items() if name != "words"}
    squares = {name: np.zeros_like(values) for name, values in means.items()}
    word_squares = np.zeros(len(start.get("words", ())), dtype=np.float32)
    steps = hyper.epochs * -(-len(traces) // hyper.batch)
    step = 0

    def decay(name: str, share: float) -> None:
        weights[name] *= 1 - share
        if anchored:
            weights[name] += share * start[name]

    for _ in range(hyper.epochs):
        order = random.permutation(len(traces)).tolist()
        for first in range(0, len(order), hyper.batch):
            batch = [
                traces[i][int(random.integers(len(traces[i])))] for i in order[first : first + hyper.batch]
            ]
            step += 1
            rate = hyper.rate * min(step / (0.05 * steps), 1 - (step - 1) / steps)
            unbiased = rate * (1 - 0.99**step) ** 0.5
            slopes, used = gradients(weights, batch, hyper, random)
            # Most weights are words', and a batch has few. They step without momentum, and decay seldom.
            if (slope := slopes.pop("words", None)) is not None:
                word_squares *= 0.99
                word_squares[used] += 0.01 * np.einsum("ij,ij->i", slope, slope) / slope.shape[1]
                slope *= (unbiased / (np.sqrt(word_squares[used]) + 1e-2))[:, None]
                weights["words"][used] -= slope
                if step % _WORD_DECAY_STEPS == 0:
                    decay("words", _WORD_DECAY_STEPS * rate * hyper.word_decay)
            for name, slope in slopes.items():
                means[name] += 0.1 * (slope - means[name])
                squares[name] += 0.01 * (slope * slope - squares[name])
                if "bias" not in name:
                    decay(name, rate * hyper.decay)
                weights[name] -= unbiased / (1 - 0.9**step) * means[name] / (np.sqrt(squares[name]) + 1e-2)
    return weights


def gradients(
    weights: Parameters, batch: Sequence[Example], hyper: Hyperparameters, random: np.random.Generator
) -> tuple[Parameters, Ints]:
    """Of the batch's summed cross-entropy; and the words that it used, the only ones with a gradient."""

    def mask(shape: tuple[int, ...], dropout: float) -> Floats:
        size = prod(shape)
        draws = random.bit_generator.random_raw(size // 8 + 1).view(np.uint8)[:size].reshape(shape)
        least = round(256 * dropout)
        return (draws >= least) * np.float32(256 / (256 - least))

    dense = np.concatenate([example.inputs.dense for example in batch])
    if hyper.input_dropout:
        dense *= mask(dense.shape, hyper.input_dropout)
    firsts = np.cumsum([0, *(len(example.targets) for example in batch[:-1])]).tolist()
    opens = np.zeros(len(dense), dtype=bool)
    opens[firsts] = True
    windows = [w.shifted(first) for e, first in zip(batch, firsts, strict=True) for w in e.inputs.windows]
    hidden = affine(weights, "in", dense)
    used: Ints = np.zeros(0, dtype=np.int64)
    if "words" in weights:
        bags = [example.inputs.bag for example in batch]
        bag, used = _stacked(bags, mask((sum(bag.nnz for bag in bags),), hyper.word_dropout))
        hidden += bag @ weights["words"][used]
    entry = (hidden > 0) * mask(hidden.shape, hyper.dropout)
    hidden *= entry
    layers, attentions = [], {}
    for depth in range(depth_of(weights)):
        if f"ask {depth}" in weights:
            attended, seen, added = run_attention(weights, depth, hidden, windows)
            passed = (added > 0) * mask(hidden.shape, hyper.dropout)
            hidden = hidden + added * passed
            attentions[depth] = attended, seen, passed
        layer = run_layer(weights, depth, hidden, opens)
        passed = (layer.added > 0) * mask(hidden.shape, hyper.dropout)
        hidden = hidden + layer.added * passed
        layers.append((depth, layer, passed))

    targets = np.concatenate([example.targets for example in batch])
    error = _errors(affine(weights, "out", hidden), targets, hyper)
    grads: Parameters = {}
    _note(grads, "out", hidden, error)
    error = error @ weights["out"].T
    width, links = error.shape[1], [wanted for example in batch for wanted in example.links]
    for depth, layer, passed in reversed(layers):
        error = error + _through_layer(weights, grads, depth, layer, error * passed, opens)
        if depth in attentions:
            attended, seen, passed = attentions[depth]
            _note(grads, f"read {depth}", seen, error * passed)
            back = (error * passed) @ weights[f"read {depth}"].T
            asked = through_attention(attended, windows, back[:, width:], links)
            _note(grads, f"ask {depth}", seen[:, :width], asked)
            error = error + back[:, :width] + asked @ weights[f"ask {depth}"].T
    error *= entry
    _note(grads, "in", dense, error)
    if "words" in weights:
        grads["words"] = bag.T @ error
    return grads, used


def _stacked(bags: Sequence[Any], mask: Floats) -> tuple[Any, Ints]:
    """The bags' rows in one matrix, after dropout. It has a column only for the words that are left."""
    kept = np.flatnonzero(mask > 0)
    words = np.concatenate([bag.indices for bag in bags])[kept]
    values = (np.concatenate([bag.data for bag in bags]) * mask)[kept]
    ends = kept.searchsorted(np.concatenate([[0], *(np.diff(bag.indptr) for bag in bags)]).cumsum())
    column = np.zeros(bags[0].shape[1], dtype=np.int64)
    column[words] = 1
    used = np.flatnonzero(column > 0)
    column[used] = np.arange(len(used))
    return csr_array((values, column[words], ends), shape=(len(ends) - 1, len(used))), used


def _note(grads: Parameters, name: str, inputs: Floats, error: Floats) -> None:
    grads[name] = inputs.T @ error
    grads[f"{name} bias"] = error.sum(axis=0, keepdims=True)


def _errors(scores: Floats, targets: Floats, hyper: Hyperparameters) -> Floats:
    def error(scores: Floats, targets: Floats) -> Floats:
        difference: Floats = softmax(scores) * targets.sum(axis=1, keepdims=True) - targets
        return difference

    if hyper.choices:
        return error(scores.reshape(-1, hyper.choices), targets.reshape(-1, hyper.choices)).reshape(-1, 1)
    edges = pairwise(np.cumsum([0, *hyper.heads]))
    return np.hstack([error(scores[:, a:b], targets[:, a:b]) for a, b in edges])


def _through_layer(
    weights: Parameters, grads: Parameters, depth: int, layer: Layer, error: Floats, opens: Flags
) -> Floats:
    width = error.shape[1]
    _note(grads, f"mix {depth}", layer.seen, error)
    seen = error @ weights[f"mix {depth}"].T
    # The error flows against each direction, through the gate of the span that it came from.
    received = handed_on(carried(turned(seen[:, width:]), opens)[::-1], None)
    state = scan(handed_on(carried(layer.keep, opens)[::-1], None), received)[::-1]
    keep = state * (handed_on(layer.state, opens) - layer.offer) * 2 * layer.keep * (1 - layer.keep)
    offer = state * (1 - layer.keep) * (1 - layer.offer**2)
    both = np.hstack([turned(keep), turned(offer)])
    _note(grads, f"gates {depth}", layer.seen[:, :width], both)
    back: Floats = seen[:, :width] + both @ weights[f"gates {depth}"].T
    return back

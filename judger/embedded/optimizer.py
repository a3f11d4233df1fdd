"""Fits one member of a network by gradient descent."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import vstack

from judger.embedded.arrays import Flags, Floats, softmax
from judger.embedded.network import (
    Inputs,
    Layer,
    Parameters,
    carried,
    depth_of,
    handed_on,
    run_layer,
    scan,
    turned,
)


@dataclass(frozen=True)
class Hyperparameters:
    heads: tuple[int, ...]
    """The number of classes of each output. With none, the one output ranks `choices` rows at a time."""
    members: int = 1
    choices: int = 0
    width: int = 64
    depth: int = 2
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


def example(inputs: Inputs, targets: Floats) -> Example:
    return Example(inputs if inputs.bag is None else inputs._replace(bag=inputs.bag.tocsr()), targets)


def initial(hyper: Hyperparameters, inputs: int, vocabulary: int, random: np.random.Generator) -> Parameters:
    width = hyper.width
    shapes = {"in": (inputs, width), "out": (width, sum(hyper.heads) or 1)}
    for depth in range(hyper.depth):
        shapes |= {f"gates {depth}": (width, 2 * width), f"mix {depth}": (2 * width, width)}
    weights: Parameters = {"words": np.zeros((vocabulary, width), dtype=np.float32)} if vocabulary else {}
    for name, shape in shapes.items():
        weights[name] = random.normal(0, 0.7 * shape[0] ** -0.5, shape).astype(np.float32)
        weights[f"{name} bias"] = np.zeros((1, shape[1]), dtype=np.float32)
    for depth in range(hyper.depth):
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
    means = {name: np.zeros_like(values) for name, values in start.items()}
    squares = {name: np.zeros_like(values) for name, values in start.items()}
    steps = hyper.epochs * -(-len(traces) // hyper.batch)
    step = 0
    for _ in range(hyper.epochs):
        order = random.permutation(len(traces)).tolist()
        for first in range(0, len(order), hyper.batch):
            batch = [
                traces[i][int(random.integers(len(traces[i])))] for i in order[first : first + hyper.batch]
            ]
            step += 1
            rate = hyper.rate * min(step / (0.05 * steps), 1 - (step - 1) / steps)
            unbiased = rate * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
            for name, slope in gradients(weights, batch, hyper, random).items():
                means[name] += 0.1 * (slope - means[name])
                squares[name] += 0.01 * (slope * slope - squares[name])
                if "bias" not in name:
                    decay = rate * (hyper.word_decay if name == "words" else hyper.decay)
                    weights[name] -= decay * (weights[name] - start[name] if anchored else weights[name])
                weights[name] -= unbiased * means[name] / (np.sqrt(squares[name]) + 1e-2)
    return weights


def gradients(
    weights: Parameters, batch: Sequence[Example], hyper: Hyperparameters, random: np.random.Generator
) -> Parameters:
    """Of the batch's summed cross-entropy."""

    def mask(shape: tuple[int, ...], dropout: float) -> Floats:
        return (random.random(shape, dtype=np.float32) >= dropout) * np.float32(1 / (1 - dropout))

    dense = np.concatenate([example.inputs.dense for example in batch])
    dense *= mask(dense.shape, hyper.input_dropout)
    opens = np.concatenate([np.arange(len(example.targets)) == 0 for example in batch])
    hidden = dense @ weights["in"] + weights["in bias"]
    if "words" in weights:
        bag = vstack([example.inputs.bag for example in batch], format="csr")
        bag.data = bag.data * mask(bag.data.shape, hyper.word_dropout)
        hidden += bag @ weights["words"]
    entry = (hidden > 0) * mask(hidden.shape, hyper.dropout)
    hidden *= entry
    layers = []
    for depth in range(depth_of(weights)):
        layer = run_layer(weights, depth, hidden, opens)
        passed = (layer.added > 0) * mask(hidden.shape, hyper.dropout)
        hidden = hidden + layer.added * passed
        layers.append((depth, layer, passed))

    targets = np.concatenate([example.targets for example in batch])
    error = _errors(hidden @ weights["out"] + weights["out bias"], targets, hyper)
    grads: Parameters = {}
    _note(grads, "out", hidden, error)
    error = error @ weights["out"].T
    for depth, layer, passed in reversed(layers):
        error = error + _through_layer(weights, grads, depth, layer, error * passed, opens)
    error *= entry
    _note(grads, "in", dense, error)
    if "words" in weights:
        grads["words"] = bag.T @ error
    return grads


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

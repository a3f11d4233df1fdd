"""What the node network makes of one cutting of a trace. The later stages start from it."""

from typing import NamedTuple

import numpy as np

from judger.embedded.arrays import Flags, Floats, Ints, softmax
from judger.embedded.features import Features, node_features
from judger.embedded.mentions import Mentions
from judger.embedded.network import Network
from judger.embedded.reading import Cutting
from judger.embedded.similarity import Block, compare
from judger.embedded.targets import NODE_HEADS, split_heads

Probabilities = dict[str, Floats]
"""For each head, every span's probability of each class."""


_OPENS_NODE = 0.45
"""It gives as many nodes as the reference has."""
_SENTENCE_VOTE = 0.35
# Choosing the likeliest label would leave the rare ones out. These lift them part of the way, in label order.
_LIFT = np.array([0.05, 0.29, 0.26, 0.01, 0.09, 0.2, 0.03, 0.02, 0.05], dtype=np.float32) ** -0.2


class View(NamedTuple):
    """One cutting of a trace into nodes, measured."""

    nodes: Cutting
    blocks: list[Block]
    features: Features


def view_of(nodes: Cutting, mentions: Mentions) -> View:
    blocks = compare(nodes)
    return View(nodes, blocks, node_features(nodes, mentions, blocks))


def probabilities_of(scores: Floats, heads: dict[str, int]) -> Probabilities:
    """The mean of the members' probabilities."""
    return {head: softmax(part).mean(axis=0) for head, part in split_heads(scores, heads).items()}


def node_openings(chances: Floats) -> Flags:
    opens = chances > _OPENS_NODE
    opens[0] = True
    return opens


def node_probabilities(network: Network, view: View, by_sentence: Probabilities) -> Probabilities:
    """The node network's output. A label's probability is mixed with its sentences', weighted by length."""
    probs, reading = probabilities_of(network.scores(view.features), NODE_HEADS), view.nodes.reading
    votes = np.add.reduceat(by_sentence["label"] * (reading.ends - reading.starts)[:, None], view.nodes.first)
    probs["label"] += _SENTENCE_VOTE * (votes / votes.sum(axis=1, keepdims=True) - probs["label"])
    return probs


def best_labels(chances: Floats) -> tuple[Ints, Floats]:
    """Each node's label, as its place in `LABELS`, and the chance that the networks give it."""
    chosen = (chances * _LIFT).argmax(axis=1)
    return chosen, chances[np.arange(len(chances)), chosen]

"""The node network's predictions for one split of a trace into nodes. The later stages start from them."""

from typing import NamedTuple

import numpy as np

from judger.embedded.arrays import Flags, Floats, Ints, softmax
from judger.embedded.features import Features, node_features
from judger.embedded.mentions import Mentions
from judger.embedded.network import Network
from judger.embedded.reading import Cutting, ParsedTrace
from judger.embedded.similarity import Block, compare
from judger.embedded.targets import NODE_HEADS, split_heads
from judger.node_rules import node_starts

Probabilities = dict[str, Floats]
"""For each head, every span's probability of each class.

With attention there is also "target": where each node's link would lead, by the columns of its block, and
last the question.
"""


_OPENS_NODE = 0.45
"""The threshold at which the judge makes as many nodes as the reference labels have."""
_SENTENCE_VOTE = 0.45
# Choosing the likeliest label would leave the rare ones out. These lift them part of the way, in label order.
_LIFT = np.array([0.05, 0.29, 0.26, 0.01, 0.09, 0.2, 0.03, 0.02, 0.05], dtype=np.float32) ** -0.2


class View(NamedTuple):
    """One split of a trace into nodes, with its features."""

    nodes: Cutting
    blocks: list[Block]
    features: Features


def view_of(nodes: Cutting, mentions: Mentions) -> View:
    blocks = compare(nodes)
    return View(nodes, blocks, node_features(nodes, mentions, blocks))


def probabilities_of(scores: Floats, heads: dict[str, int]) -> Probabilities:
    """The mean of the members' probabilities."""
    return {head: softmax(part).mean(axis=0) for head, part in split_heads(scores, heads).items()}


def node_openings(reading: ParsedTrace, chances: Floats) -> Flags:
    """The sentences that are likely to open a node, and those that the rules for every judge add."""
    return np.array(node_starts(reading.texts, (chances > _OPENS_NODE).tolist(), chances.tolist()))


def node_probabilities(network: Network, view: View, by_sentence: Probabilities) -> Probabilities:
    """The node network's output, mixed with what the sentence network says of each node's sentences."""
    scores, attention = network.run(network.inputs(view.features))
    probs = probabilities_of(scores, NODE_HEADS)
    for head, votes in _votes(view.nodes, by_sentence).items():
        probs[head] += _SENTENCE_VOTE * (votes - probs[head])
    if attention:
        probs["target"] = np.zeros((len(view.nodes), max(s.shape[1] for s in attention)), dtype=np.float32)
        for window, shares in zip(view.features.windows, attention, strict=True):
            probs["target"][window.rows, : len(window.columns)] = shares[:, :-1]
            probs["target"][window.rows, -1] = shares[:, -1]
    return probs


def _votes(nodes: Cutting, by_sentence: Probabilities) -> Probabilities:
    lengths = (nodes.reading.ends - nodes.reading.starts)[:, None]
    shares = lengths / np.add.reduceat(lengths, nodes.first)[nodes.span_of_sentence]
    votes: Probabilities = {
        head: np.add.reduceat(by_sentence[head] * shares, nodes.first)
        for head in ("label", "path")
        if head in by_sentence
    }
    if "link" in by_sentence:
        # A link starts at one of the node's sentences, so their chances add up.
        linked = np.add.reduceat(by_sentence["link"][:, 1:], nodes.first)
        linked /= np.maximum(linked.sum(axis=1, keepdims=True), 1)
        votes["link"] = np.column_stack([(1 - linked.sum(axis=1)).clip(0), linked])
    return votes


def best_labels(chances: Floats) -> tuple[Ints, Floats]:
    """Each node's label, as its place in `LABELS`, and the chance that the networks give it."""
    chosen = (chances * _LIFT).argmax(axis=1)
    return chosen, chances[np.arange(len(chances)), chosen]

"""Turns a rater's annotation into training targets, for any split of the same text into spans."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from judger.embedded.arrays import Flags, Floats, Ints
from judger.embedded.attention import Window
from judger.embedded.reading import Cutting, ParsedTrace
from schemas.annotation import Annotation, Link, Node
from schemas.taxonomy import Label, LinkKind, Sublabel

LABELS, SUBLABELS, LINK_KINDS = list(Label), list(Sublabel), list(LinkKind)

SENTENCE_HEADS = {"opens": 2, "label": len(LABELS), "path": 2, "link": len(LINK_KINDS) + 1, "answer": 2}
"""Format 1 has only the first two."""
NODE_HEADS = {
    "label": len(LABELS),
    "sublabel": len(SUBLABELS),
    "answer": 2,
    "link": len(LINK_KINDS) + 1,
    "path": 2,
    "end": 2,
}

_ATTENTION_WEIGHT = 0.7


class Targets:
    def __init__(self, reading: ParsedTrace, annotation: Annotation) -> None:
        if "boundaries" not in annotation.layers:
            annotation = _filled(annotation, len(reading.trace.reasoning))
        self.reading, self.annotation = reading, annotation
        starts = np.array([node.start for node in annotation.nodes])
        self.node_of: Ints = np.maximum(
            starts.searchsorted((reading.starts + reading.ends) // 2, "right") - 1, 0
        )
        """The rater's node that contains the middle of each sentence."""
        self.opens: Flags = np.diff(self.node_of, prepend=-1) > 0

    def of(self, spans: Cutting, heads: Iterable[str]) -> Floats:
        return np.hstack([getattr(self, f"_{head}")(spans) for head in heads]).astype(np.float32)

    def _spread(self, spans: Cutting, classes: list[int], count: int, layer: str) -> Floats:
        """Each span's share of text in each class. Class -1 is unknown."""
        lengths = self.reading.ends - self.reading.starts
        rows = np.eye(count + 1)[np.array(classes)[self.node_of], :count] * lengths[:, None]
        shares = np.add.reduceat(rows, spans.first) / np.add.reduceat(lengths, spans.first)[:, None]
        known: Floats = shares * (layer in self.annotation.layers)
        return known

    def _either(self, yes: Floats | Flags, layer: str) -> Floats:
        share = yes.astype(np.float64)
        return np.column_stack([1 - share, share]) * (layer in self.annotation.layers)

    def _opens(self, spans: Cutting) -> Floats:
        return self._either(self.opens[spans.first], "boundaries") * 3

    def _label(self, spans: Cutting) -> Floats:
        classes = [_place(LABELS, node.label) for node in self.annotation.nodes]
        return self._spread(spans, classes, len(LABELS), "labels")

    def _sublabel(self, spans: Cutting) -> Floats:
        nodes = self.annotation.nodes
        classes = [_place(SUBLABELS, node.sublabel) for node in nodes]
        return self._spread(spans, classes, len(SUBLABELS), "sublabels") * 0.5

    def _answer(self, spans: Cutting) -> Floats:
        # A span with part of an answer node is an answer about as often as that part is large.
        lengths = self.reading.ends - self.reading.starts
        share = lengths / np.bincount(self.node_of, lengths)[self.node_of]
        stated = np.array([node.answer is not None for node in self.annotation.nodes])[self.node_of]
        return self._either(np.minimum(np.add.reduceat(share * stated, spans.first), 1), "answers")

    def _link(self, spans: Cutting) -> Floats:
        links = self.links(spans)
        classes = [_place(LINK_KINDS, links[i].kind) + 1 if i in links else 0 for i in range(len(spans))]
        return np.eye(len(LINK_KINDS) + 1)[classes] * 0.5 * ("links" in self.annotation.layers)

    def _path(self, spans: Cutting) -> Floats:
        path = set(self.annotation.path)
        classes = [int(i in path) if path else -1 for i in range(len(self.annotation.nodes))]
        return self._spread(spans, classes, 2, "path")

    def _end(self, spans: Cutting) -> Floats:
        if not self.annotation.path:
            return np.zeros((len(spans), 2))
        sentence = max(self.node_of.searchsorted(self.annotation.path[-1], "right") - 1, 0)
        return self._either(np.arange(len(spans)) == spans.span_of_sentence[sentence], "path")

    def links(self, spans: Cutting) -> dict[int, Link]:
        """The rater's links, by the span in which each starts, in rising order."""
        known = self.annotation.links if "links" in self.annotation.layers else ()
        links = {self.span_at(spans, link.source): link for link in known if link.kind in LINK_KINDS}
        return dict(sorted(links.items()))

    def overlaps(self, spans: Cutting, places: Ints, node: Ints | int) -> Flags:
        """Which of the spans at `places` have a part of the rater's node."""
        found: Flags = (self.node_of[spans.first[places]] <= node) & (
            node <= self.node_of[spans.last[places]]
        )
        return found

    def attention(self, spans: Cutting, windows: Sequence[Window]) -> list[Floats]:
        """For each window, where the rater's links lead. The last column is the question."""
        links, found = self.links(spans), []
        for rows, columns, _, barred in windows:
            wanted = np.zeros((len(barred), len(columns) + 1), dtype=np.float32)
            for row, source in zip(wanted, range(rows.start, rows.stop), strict=True):
                if (link := links.get(source)) and isinstance(link.target, int):
                    row[:-1] = self.overlaps(spans, columns, link.target) & (columns < source)
                elif link:
                    row[-1] = 1
            found.append(wanted * _ATTENTION_WEIGHT / np.maximum(wanted.sum(axis=1, keepdims=True), 1))
        return found

    def span_at(self, spans: Cutting, node: int) -> int:
        """The span in which the rater's node begins."""
        sentence = min(self.node_of.searchsorted(node), len(self.node_of) - 1)
        return int(spans.span_of_sentence[sentence])


def _place(names: Sequence[str], name: str | None) -> int:
    return names.index(name) if name in names else -1


def _filled(annotation: Annotation, size: int) -> Annotation:
    """A rater who was not asked for boundaries marks a few spans. The rest is off the path and no answer."""
    nodes: list[Node] = []
    place: dict[int | str, Any] = {}
    reach = 0
    for i, node in enumerate(annotation.nodes):
        nodes += [Node(start=reach, end=node.start), node]
        place[i], reach = len(nodes) - 1, node.end
    links = [
        Link(source=place[link.source], kind=link.kind, target=place.get(link.target, link.target))
        for link in annotation.links
    ]
    path = [place[i] for i in annotation.path]
    return annotation.replace(nodes=[*nodes, Node(start=reach, end=size)], links=links, path=path)


def leading_heads(heads: dict[str, int], outputs: int) -> dict[str, int]:
    """Those that a network with so many outputs has. A new format adds its heads after the old ones."""
    ends = accumulate(heads.values())
    return {head: size for (head, size), end in zip(heads.items(), ends, strict=True) if end <= outputs}


def split_heads(values: Floats, heads: dict[str, int]) -> dict[str, Floats]:
    heads = leading_heads(heads, values.shape[-1])
    edges = pairwise([0, *accumulate(heads.values())])
    return {head: values[..., start:end] for head, (start, end) in zip(heads, edges, strict=True)}

"""Where people's annotations of one trace differ in more than their boundaries.

The rule: a node is disputed when another person reads most of its text, or more than about a sentence of
it, differently. Answer nodes and links match when their spans overlap. With nothing disputed, the
annotations differ in boundaries alone.
"""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import NamedTuple

from agreement.alignment import unmatched_links
from judger.tokens import non_space
from schemas.annotation import MARKED_FIELDS, Annotation, Node
from schemas.record import digest
from schemas.taxonomy import ALL_LAYERS, Layer

SENTENCE = 100
"""A boundary may move by this many non-space characters without causing a dispute."""

Span = tuple[int, int]


class Dispute(NamedTuple):
    what: str
    readings: tuple[str, ...]
    """Sorted, so that their order names nobody."""
    span: Span | None = None
    target: Span | None = None
    """Of a link. None is the question."""


def restrict(annotation: Annotation, layers: Sequence[Layer]) -> Annotation:
    """The annotation with nothing but these layers."""
    kept = tuple(layer for layer in ALL_LAYERS if layer in layers and layer in annotation.layers)
    path = annotation.path if "path" in kept else ()
    blank = {
        field: None
        for field, layer in (("label", "labels"), ("sublabel", "sublabels"), ("answer", "answers"))
        if layer not in kept
    }
    nodes = [node.replace(**blank) for node in annotation.nodes] if blank else annotation.nodes
    on_path = set(path)
    needed = [
        i
        for i, node in enumerate(nodes)
        if "boundaries" in kept or "links" in kept or node.label or node.answer or i in on_path
    ]
    place = {old: new for new, old in enumerate(needed)}
    return annotation.replace(
        layers=kept,
        nodes=tuple(nodes[i] for i in needed),
        links=annotation.links if "links" in kept else (),
        path=tuple(place[i] for i in path),
        path_ends_at=annotation.path_ends_at if path else None,
    )


def in_shared_layers(annotations: Sequence[Annotation]) -> list[Annotation]:
    layers = [layer for layer in ALL_LAYERS if all(layer in a.layers for a in annotations)]
    return [restrict(annotation, layers) for annotation in annotations]


def comparable(annotations: Sequence[Annotation]) -> list[Annotation]:
    """Each in the layers that all were asked for, in an arbitrary order that their content fixes."""
    return sorted(in_shared_layers(annotations), key=content_digest)


def content_digest(annotation: Annotation) -> str:
    """Changes with what the person marked, and not with the time they took or the sample's weights."""
    return digest(annotation.model_dump(mode="json", include=MARKED_FIELDS))[:16]


class SpanIndex:
    """An annotation that can be asked about any stretch of the text."""

    def __init__(self, annotation: Annotation, text: str) -> None:
        self.annotation = annotation
        self._text = text
        self._starts = [node.start for node in annotation.nodes]
        self._ends = [node.end for node in annotation.nodes]
        path, nodes = set(annotation.path), annotation.nodes
        self.values: dict[str, list[str | None]] = {
            "label": [node.label for node in nodes],
            "sub-label": [node.sublabel for node in nodes],
            "SEP": ["on the path" if i in path else None for i in range(len(nodes))],
        }

    def touching(self, span: Span) -> range:
        return range(bisect_right(self._ends, span[0]), bisect_left(self._starts, span[1]))

    def shares(self, what: str, span: Span) -> Counter[str | None]:
        """Non-space characters of the span under each value. Text in no node counts under None."""
        counts: Counter[str | None] = Counter()
        for i in self.touching(span):
            within = self._text[max(span[0], self._starts[i]) : min(span[1], self._ends[i])]
            counts[self.values[what][i]] += non_space(within)
        counts[None] += non_space(self._text[span[0] : span[1]]) - counts.total()
        return counts

    def rival(self, what: str, span: Span, value: str | None) -> tuple[bool, str | None]:
        """Whether this reading disputes `value` on the span, and what it mostly says instead."""
        counts = self.shares(what, span)
        agreed = counts.pop(value, 0)
        if counts.total() <= min(agreed, SENTENCE):
            return False, value
        return True, counts.most_common(1)[0][0]

    def answers(self, span: Span) -> set[str]:
        return {answer for i in self.touching(span) if (answer := self.annotation.nodes[i].answer)}


def span_of(node: Node) -> Span:
    return node.start, node.end


def find_differences(annotations: Sequence[Annotation], text: str) -> list[Dispute]:
    """Each difference once, in the order of the text. The annotations must be valid."""
    readings = [SpanIndex(annotation, text) for annotation in comparable(annotations)]
    found = {d for one, other in permutations(readings, 2) for d in _disputes(one, other)}
    placed: list[Dispute] = []
    # Both sides report a dispute. The narrower span says best where it is.
    for difference in sorted(found, key=lambda d: (d.span[1] - d.span[0] if d.span else 0, str(d))):
        if not any(_restates(difference, narrower) for narrower in placed):
            placed.append(difference)
    return sorted(placed, key=lambda d: (d.span or (len(text), 0), d.what, d.readings))


def differ(annotations: Sequence[Annotation], text: str) -> bool:
    """Whether `find_differences` would find any. It stops at the first."""
    distinct = {content_digest(own): SpanIndex(own, text) for own in in_shared_layers(annotations)}
    return any(True for one, other in permutations(distinct.values(), 2) for _ in _disputes(one, other))


def _restates(wide: Dispute, narrow: Dispute) -> bool:
    if (wide.what, wide.readings, wide.target) != (narrow.what, narrow.readings, narrow.target):
        return False
    return bool(wide.span and narrow.span and wide.span[0] < narrow.span[1] and narrow.span[0] < wide.span[1])


def _pair(one: str | None, other: str | None, absent: str) -> tuple[str, ...]:
    return tuple(sorted((one or absent, other or absent)))


def _disputes(one: SpanIndex, other: SpanIndex) -> Iterator[Dispute]:
    mine, theirs = one.annotation, other.annotation
    for i, node in enumerate(mine.nodes):
        span = span_of(node)
        relabelled = False
        for what, values in one.values.items():
            disputed, rival = other.rival(what, span, values[i])
            # A sub-label that came or went with the label is not a second difference.
            if disputed and not (what == "sub-label" and relabelled):
                yield Dispute(
                    what, _pair(values[i], rival, "off the path" if what == "SEP" else "none"), span
                )
            relabelled = relabelled or disputed
        if node.answer and node.answer not in (rivals := other.answers(span)):
            yield Dispute("answer", _pair(node.answer, min(rivals, default=None), "none"), span)
    for link in unmatched_links(mine, theirs):
        target = None if link.target == "question" else span_of(mine.nodes[link.target])
        yield Dispute("link", (link.kind, "no such link"), span_of(mine.nodes[link.source]), target)
    if mine.path_ends_at != theirs.path_ends_at:
        yield Dispute("path's end", _pair(mine.path_ends_at, theirs.path_ends_at, "no path"))
    if mine.final_verdict != theirs.final_verdict:
        yield Dispute("final verdict", _pair(mine.final_verdict, theirs.final_verdict, "none"))

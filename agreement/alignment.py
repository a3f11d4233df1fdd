"""Lays different segmentations of one text over each other."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from typing import NamedTuple

from judger.tokens import non_space
from schemas.annotation import Annotation, Link, Node


class Piece(NamedTuple):
    """A stretch of text inside which no rater has a boundary."""

    start: int
    end: int
    size: int
    """Its non-space characters."""
    owners: tuple[int | None, ...]
    """For each rater, the index of the node that covers it."""


def pieces(text: str, annotations: Sequence[Annotation]) -> Iterator[Piece]:
    """The text split at every rater's boundaries, without the stretches that are only space."""
    starts = [[node.start for node in annotation.nodes] for annotation in annotations]
    edges = {edge for annotation in annotations for n in annotation.nodes for edge in (n.start, n.end)}
    for start, end in pairwise(sorted({0, len(text), *edges})):
        if size := non_space(text[start:end]):
            owners = []
            for annotation, own in zip(annotations, starts, strict=True):
                i = bisect_right(own, start) - 1
                owners.append(i if i >= 0 and start < annotation.nodes[i].end else None)
            yield Piece(start, end, size, tuple(owners))


def overlaps(mine: Sequence[Node], theirs: Sequence[Node]) -> list[range]:
    """For each of my nodes, the indices of their nodes that share text with it."""
    starts, ends = [node.start for node in theirs], [node.end for node in theirs]
    return [range(bisect_right(ends, node.start), bisect_left(starts, node.end)) for node in mine]


def trimmed(text: str, start: int, end: int) -> tuple[int, int]:
    """The span without the space at its ends, which raters include or leave out as they like."""
    while end > 0 and text[end - 1].isspace():
        end -= 1
    while start < end and text[start].isspace():
        start += 1
    return start, end


def unmatched_links(one: Annotation, other: Annotation) -> list[Link]:
    """The links of `one` that `other` lacks. Links match if the kind is the same and both ends share text."""
    touched = overlaps(one.nodes, other.nodes)
    theirs = {(link.kind, link.source, link.target) for link in other.links}

    def matched(link: Link) -> bool:
        targets = [link.target] if link.target == "question" else touched[link.target]
        return not theirs.isdisjoint(product([link.kind], touched[link.source], targets))

    return [link for link in one.links if not matched(link)]

"""Where two annotations of one trace differ, node by node, for the explorer to mark."""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import NamedTuple

from agreement.alignment import overlaps, pieces, trimmed, unmatched_links
from judger.tokens import non_space
from schemas.annotation import Annotation, Link


class NodeDifferences(NamedTuple):
    """How one annotation differs from another, in the layers that both raters were asked for."""

    marks: list[list[str]]
    """For each node, the words that the explorer shows."""
    links: Collection[Link]
    """The links that the other annotation lacks."""
    share: float | None
    """The share of the text with another label or place on the path. None if neither can be compared."""


def node_differences(text: str, own: Annotation, other: Annotation) -> NodeDifferences:
    layers = set(own.layers) & set(other.layers)
    differing, total = Counter[tuple[int | None, str]](), 0
    for _, _, size, (mine, theirs) in pieces(text, [own, other]):
        found = {
            "label": "labels" in layers and _label(own, mine) != _label(other, theirs),
            "path": "path" in layers and (mine in own.path) != (theirs in other.path),
        }
        differing.update({(mine, what): size for what, differs in found.items() if differs})
        total += size * any(found.values())
    touched = overlaps(own.nodes, other.nodes)
    starts = {trimmed(text, node.start, node.end)[0] for node in other.nodes}

    def marks(index: int) -> Iterator[str]:
        node = own.nodes[index]
        for what in ("label", "path"):
            if size := differing[index, what]:
                most = 2 * size > non_space(text[node.start : node.end])
                yield f"{what} differs" if most else f"{what} partly differs"
        answers = {other.nodes[place].answer for place in touched[index]}
        if "answers" in layers and node.answer and node.answer not in answers:
            yield "answer differs"
        if "boundaries" in layers and trimmed(text, node.start, node.end)[0] not in starts:
            yield "boundary differs"

    return NodeDifferences(
        [list(marks(index)) for index in range(len(own.nodes))],
        set(unmatched_links(own, other)) if "links" in layers else (),
        round(total / non_space(text), 4) if layers & {"labels", "path"} else None,
    )


def _label(annotation: Annotation, index: int | None) -> str | None:
    return None if index is None else annotation.nodes[index].label

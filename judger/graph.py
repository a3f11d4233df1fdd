"""Stage 4: the graph of an annotation. docs/reference/method.md has a table of the rules."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from schemas.annotation import Annotation, Link
from schemas.errors import InputError
from schemas.metrics import ROOT, Edge, EdgeKind
from schemas.taxonomy import Label, LinkKind

_SKIPPABLE = (Label.VERIFICATION, Label.REPETITION, Label.EXPLORATION)


def has_graph(annotation: Annotation) -> bool:
    return not annotation.scheme and {"boundaries", "labels", "links"} <= set(annotation.layers)


def isolated_nodes(annotation: Annotation) -> set[int]:
    """Irrelevant nodes that state no answer, are not the target of a link, and are not on the path."""
    kept = {link.target for link in annotation.links} | set(annotation.path)
    return {
        i
        for i, node in enumerate(annotation.nodes)
        if node.label == Label.IRRELEVANT and node.answer is None and i not in kept
    }


def build_edges(annotation: Annotation) -> list[Edge]:
    """Every edge, sorted. Self-loops may repeat; other edges are unique by ends and kind."""
    if not has_graph(annotation):
        raise InputError(
            f"{annotation.annotator}'s annotation of {annotation.trace_id} has no graph. A graph needs "
            "boundaries, links and the labels of the labelling guide."
        )
    isolated = isolated_nodes(annotation)
    chain = [ROOT, *(i for i in range(len(annotation.nodes)) if i not in isolated)]
    links = [link for link in annotation.links if link.source not in isolated]
    ends: dict[EdgeKind, set[tuple[int, int]]] = {
        "forward": set(pairwise(chain)),
        "backward": {(link.source, _target(link)) for link in links if link.kind != LinkKind.REPEATS},
        "shortcut": {*_over_runs(annotation, chain), *_over_links(annotation, links, chain)},
    }
    ends["bypass"] = set(pairwise([ROOT, *annotation.path])) - ends["forward"] - ends["shortcut"]
    loops = [_target(link) for link in links if link.kind == LinkKind.REPEATS]
    edges = [Edge(a, b, kind) for kind, pairs in ends.items() for a, b in pairs]
    return sorted([*edges, *(Edge(node, node, "self_loop") for node in loops)])


def _target(link: Link) -> int:
    return ROOT if link.target == "question" else link.target


def _over_runs(annotation: Annotation, chain: Sequence[int]) -> Iterator[tuple[int, int]]:
    def skippable(place: int) -> bool:
        return annotation.nodes[chain[place]].label in _SKIPPABLE

    for skipped, group in groupby(range(1, len(chain)), skippable):
        places = list(group)
        if skipped and places[-1] + 1 < len(chain):
            yield chain[places[0] - 1], chain[places[-1] + 1]


def _over_links(
    annotation: Annotation, links: Sequence[Link], chain: Sequence[int]
) -> Iterator[tuple[int, int]]:
    linked = {link.source for link in links}
    check_ends = [i for i in chain[1:] if i in linked or annotation.nodes[i].label != Label.VERIFICATION]
    for link in links:
        if link.target == "question":
            continue  # No node comes before the root.
        before = chain[bisect_left(chain, link.target) - 1]
        if link.kind in (LinkKind.CORRECTS, LinkKind.BRANCHES):
            yield before, link.source
        elif link.kind == LinkKind.REFUTES:
            after = bisect_right(check_ends, link.source)
            if after < len(check_ends):
                yield before, check_ends[after]

"""Stage 5: the search for the Shortest Effective Path, for any judge that can validate a path."""

import heapq
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

import networkx as nx

from judger.graph import build_edges, isolated_nodes
from schemas.annotation import Annotation
from schemas.metrics import ROOT
from schemas.taxonomy import Label, PathEnd, SepMode

NodePath = tuple[int, ...]
Graph: TypeAlias = "nx.DiGraph[int]"

BUDGETS: dict[SepMode, int] = {"default": 4, "strict": 16}
"""The validations that one trace may take."""

_DERIVING = (Label.INFERENCE, Label.CORRECTION, Label.FINAL_ANSWER)


class PathCheck(NamedTuple):
    """A validator's result for one path."""

    accepted: bool
    missing: Iterable[int] = ()
    """Nodes without which the path's answer does not follow. It is read only if the search continues."""
    needless: Collection[int] = ()
    """Nodes that the next path can do without. Only the default mode uses them."""


Validator = Callable[[NodePath], PathCheck]


class Search(NamedTuple):
    """The path that was accepted; or no path, and the reason."""

    path: NodePath
    ends_at: PathEnd | None
    validations: int
    no_path_reason: str | None = None


def path_ends(annotation: Annotation, has_reply: bool, mode: SepMode = "default") -> list[int]:
    """The nodes at which a path may end, in order. Empty where the trace reaches no answer."""
    nodes = annotation.nodes
    if correct := [i for i, node in enumerate(nodes) if node.answer == "correct"]:
        return correct
    answers = [i for i, node in enumerate(nodes) if node.answer]
    if mode == "default":
        return list(range(len(nodes))) if has_reply else answers
    # No judge chooses the end in strict mode, so it is the last node that could serve.
    if answers and not (has_reply and annotation.final_verdict == "correct"):
        return answers[-1:]
    if not has_reply:
        return []
    kept = sorted(set(range(len(nodes))) - isolated_nodes(annotation))
    return ([i for i in kept if nodes[i].label in _DERIVING] or kept)[-1:]


def find_sep(
    annotation: Annotation,
    validate: Validator,
    *,
    mode: SepMode = "default",
    has_reply: bool = False,
    proposal: Sequence[int] = (),
    budget: int | None = None,
) -> Search:
    """Searches an annotation that has its labels, links, answers and final verdict, and no path yet.

    The default mode starts from the judge's `proposal` and repairs it after each rejection. The strict mode
    ignores the proposal, and tries paths over forward and shortcut edges, shortest first.
    """
    ends = path_ends(annotation, has_reply, mode)
    if not ends or (mode == "default" and not proposal):
        reason = "the judge found no derivation of an answer" if ends else "the trace reaches no answer"
        return Search((), None, 0, reason)
    budget = BUDGETS[mode] if budget is None else budget
    candidates = _Shortest(rule_graph(annotation), ends) if mode == "strict" else _Mended(proposal, ends)
    count = 0
    while count < budget and (path := candidates.next()):
        validation = validate(path)
        count += 1
        if validation.accepted:
            return Search(path, _ends_at(annotation, path, has_reply), count)
        if count < budget:
            candidates.reject(path, validation)
    spent = count >= budget
    reason = "no path was accepted within the budget of validations" if spent else "every path was rejected"
    return Search((), None, count, reason)


def rule_graph(annotation: Annotation) -> Graph:
    """The forward and shortcut edges. Each leads to a later node."""
    graph: Graph = nx.DiGraph()
    graph.add_node(ROOT)
    graph.add_edges_from(
        (edge.source, edge.target) for edge in build_edges(annotation) if edge.kind in ("forward", "shortcut")
    )
    return graph


def _ends_at(annotation: Annotation, path: NodePath, has_reply: bool) -> PathEnd:
    answer = annotation.nodes[path[-1]].answer
    if answer == "correct":
        return "correct_answer"
    return (
        "reply" if answer is None or (has_reply and annotation.final_verdict == "correct") else "own_answer"
    )


class _Mended:
    """Offers the proposal first. After a rejection, it offers the same path with the missing nodes added."""

    def __init__(self, proposal: Sequence[int], ends: Sequence[int]) -> None:
        self._ends = ends
        self._nodes = set(proposal)
        self._rejected: set[NodePath] = set()

    def next(self) -> NodePath | None:
        if not self._nodes:
            return None
        end = self._ends[min(bisect_left(self._ends, max(self._nodes)), len(self._ends) - 1)]
        path = (*sorted(i for i in self._nodes if 0 <= i < end), end)
        return None if path in self._rejected else path

    def reject(self, path: NodePath, validation: PathCheck) -> None:
        self._rejected.add(path)
        self._nodes = {*path, *validation.missing}.difference(validation.needless)


class _Shortest:
    """Offers paths by length, then by their end, then by their nodes. It skips those that lack a needed node.

    The nodes that a rejection asks for are needed for that end only, because a later answer may be derived in
    another way.
    """

    def __init__(self, graph: Graph, ends: Sequence[int]) -> None:
        self._graph = graph
        self._needed: dict[int, set[int]] = {end: set() for end in ends}
        self._rejected: set[NodePath] = set()
        lengths = nx.single_source_shortest_path_length(graph, ROOT)
        # An empty path is a placeholder for an end whose next path is not yet known. Its length is a lower
        # bound.
        self._queue: list[tuple[int, int, NodePath]] = sorted((lengths[end], end, ()) for end in ends)

    def next(self) -> NodePath | None:
        while self._queue:
            _, end, path = heapq.heappop(self._queue)
            if path:
                return path
            paths = _paths_to(self._graph, end, sorted(self._needed[end]))
            if found := next((path for path in paths if path not in self._rejected), None):
                heapq.heappush(self._queue, (len(found), end, found))
        return None

    def reject(self, path: NodePath, validation: PathCheck) -> None:
        end = path[-1]
        self._rejected.add(path)
        self._needed[end].update(i for i in validation.missing if i in self._graph)
        # An answer that needs a later node was a guess, so no path to it is valid.
        if max(self._needed[end], default=end) <= end:
            heapq.heappush(self._queue, (len(path), end, ()))


def _paths_to(graph: Graph, end: int, needed: Sequence[int]) -> Iterator[NodePath]:
    """The paths from the root to `end` through every needed node, lazily, by length and then by nodes."""

    def allowed(source: int, target: int) -> bool:
        return target <= end and bisect_right(needed, source) == bisect_left(needed, target)

    usable: Graph = nx.DiGraph(edge for edge in graph.edges if allowed(*edge))
    to_go = dict(nx.single_target_shortest_path_length(usable, end))
    queue: list[tuple[int, NodePath]] = [(to_go[ROOT], (ROOT,))]
    while queue:
        _, start = heapq.heappop(queue)
        if start[-1] == end:
            yield start[1:]
        for node in usable.successors(start[-1]):
            heapq.heappush(queue, (len(start) + to_go[node], (*start, node)))

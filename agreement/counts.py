"""Counts where two annotations of one trace agree. Every figure is computed from these small tallies."""

import math
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from agreement.alignment import overlaps, pieces, trimmed
from agreement.standing import Standing, standing
from judger.graph import build_edges, has_graph
from judger.metrics import has_measurable_sep, node_redundancy, text_redundancy
from judger.segment import cut
from schemas.annotation import Annotation
from schemas.metrics import ROOT
from schemas.taxonomy import Layer, SepMode
from schemas.trace import USER_GRADE, Trace

NOTHING = "(none)"
"""The category of text that a rater left without a label, or of a trace that a judge did not deliver."""
REVERSED = "reversed:"
"""Starts the name of a part that was counted with the two raters exchanged."""
ON_PATH, OFF_PATH = "on the path", "off the path"

Cells = dict[Any, float]
"""A cross table keyed by (reference's category, other's category), matches, or moments under `n`."""

_DERIVED_EDGES = ("backward", "shortcut", "self_loop")


@dataclass(frozen=True, slots=True)
class Tally:
    """One trace, read by a reference and by another rater. A part that cannot be compared is absent."""

    trace_id: str
    question_id: str
    family: str
    model: str
    domain: str
    characters: int
    standing: Standing
    answered: bool
    sep_modes: frozenset[SepMode]
    parts: dict[str, Cells]


class _Arc(NamedTuple):
    """A link, an edge or an answer node, with its ends as node indices."""

    kind: Hashable
    source: int
    target: int


def tally(trace: Trace, reference: Annotation, other: Annotation | None, family: str) -> Tally:
    """Compare the layers that both were asked for. With no `other`, everything counts as a disagreement."""
    given = other or reference.replace(nodes=(), links=(), path=(), path_ends_at=None, final_verdict=None)
    layers: set[Layer] = {*reference.layers} & {*given.layers}
    text = trace.reasoning
    parts = _text_parts(text, reference, given, layers)
    if "boundaries" in layers:
        parts |= _node_parts(text, reference, given, layers)
    parts |= _arc_parts(reference, given, layers)
    # A user's own grade is no verdict of the judge's.
    graded = any(own.judging and own.judging.verdict_reason == USER_GRADE for own in (reference, given))
    if "answers" in layers and not reference.scheme and reference.final_verdict and not graded:
        parts["verdict"] = {(reference.final_verdict, given.final_verdict or NOTHING): 1}
    if "path" in layers:
        parts |= _path_parts(text, reference, given, layers)
    if other is None and "path" in parts:
        # Otherwise a failure would count as agreement on all the text that is off the path.
        parts["path"] = {(side, NOTHING): count for (side, _), count in parts["path"].items()}
    return tally_of(trace, [reference, other] if other else [reference], family, parts)


def tally_of(trace: Trace, annotations: Sequence[Annotation], family: str, parts: dict[str, Cells]) -> Tally:
    return Tally(
        trace_id=trace.id,
        question_id=trace.question_id,
        family=family,
        model=trace.model,
        domain=trace.domain or "unknown",
        characters=len(trace.reasoning),
        standing=standing(*annotations),
        answered=len(annotations) > 1,
        sep_modes=frozenset(own.judging.judge.sep_mode if own.judging else "default" for own in annotations),
        parts={name: dict(cells) for name, cells in parts.items() if any(cells.values())},
    )


def mean_tally(tallies: Sequence[Tally]) -> Tally:
    """One tally for several of the same trace. Their order makes no difference."""
    counts: dict[str, dict[Any, list[float]]] = defaultdict(lambda: defaultdict(list))
    for own in tallies:
        for part, cells in own.parts.items():
            for cell, count in cells.items():
                counts[part][cell].append(count)
    parts = {
        part: {cell: math.fsum(cells[cell]) / len(tallies) for cell in sorted(cells)}
        for part, cells in counts.items()
    }
    return replace(tallies[0], parts=parts)


def _text_parts(text: str, a: Annotation, b: Annotation, layers: set[Layer]) -> dict[str, Cells]:
    labels, sublabels, path = (defaultdict[Any, float](float) for _ in range(3))
    on_a, on_b = set(a.path), set(b.path)
    for piece in pieces(text, [a, b]):
        i, j = piece.owners
        # A light task marks only a few spans, and the text between them is off its path.
        if a.path and "path" in layers and (i is not None or "boundaries" not in a.layers):
            path[ON_PATH if i in on_a else OFF_PATH, ON_PATH if j in on_b else OFF_PATH] += piece.size
        if i is None:
            continue
        mine, theirs = a.nodes[i], None if j is None else b.nodes[j]
        if "labels" in layers and mine.label:
            labels[mine.label, (theirs and theirs.label) or NOTHING] += piece.size
        if "sublabels" in layers and theirs and mine.sublabel and theirs.sublabel:
            sublabels[mine.sublabel, theirs.sublabel] += piece.size
    parts: dict[str, Cells] = {"labels": labels, "sublabels": sublabels, "path": path}
    if path:
        both = path.get((ON_PATH, ON_PATH), 0)
        either = sum(count for sides, count in path.items() if ON_PATH in sides)
        parts["path_match"] = {"n": 1, "overlap": both / max(either, 1), "exact": both == either}
    return parts


def _node_parts(text: str, a: Annotation, b: Annotation, layers: set[Layer]) -> dict[str, Cells]:
    spans_a, spans_b = ([trimmed(text, node.start, node.end) for node in own.nodes] for own in (a, b))
    ends_a, ends_b = ({end for _, end in spans[:-1]} for spans in (spans_a, spans_b))
    exact = len(ends_a & ends_b)
    near = exact + _near_misses(text, sorted(ends_a - ends_b), sorted(ends_b - ends_a))
    parts = {
        "boundaries": _matches(exact, len(ends_a), len(ends_b)),
        "near_boundaries": _matches(near, len(ends_a), len(ends_b)),
    }
    if "labels" in layers:
        theirs = dict(zip(spans_b, b.nodes, strict=True))
        twins = [(node, theirs[span]) for span, node in zip(spans_a, a.nodes, strict=True) if span in theirs]
        parts["aligned"] = dict(Counter((x.label, y.label or NOTHING) for x, y in twins if x.label))
        parts["alignment"] = {"n": len(a.nodes), "aligned": len(twins)}
    return parts


def _near_misses(text: str, mine: Sequence[int], theirs: Sequence[int]) -> int:
    """How many of the leftover boundaries pair up with at most one sentence between them."""
    if not mine or not theirs:
        return 0
    cuts = [trimmed(text, start, end)[1] for start, end in cut(text)]
    i = j = hits = 0
    while i < len(mine) and j < len(theirs):
        low, high = sorted((mine[i], theirs[j]))
        if bisect_right(cuts, low) >= bisect_left(cuts, high):
            i, j, hits = i + 1, j + 1, hits + 1
        elif mine[i] < theirs[j]:
            i += 1
        else:
            j += 1
    return hits


def _arc_parts(a: Annotation, b: Annotation, layers: set[Layer]) -> dict[str, Cells]:
    touched = {ROOT: range(ROOT, 0), **dict(enumerate(overlaps(a.nodes, b.nodes)))}
    parts: dict[str, Cells] = {}
    if "answers" in layers:
        parts["answers"] = _total(_match_arcs(_answers(a), _answers(b), touched).values())
    if "links" in layers:
        links = _match_arcs(_links(a), _links(b), touched)
        parts |= {"links": _total(links.values()), **{f"link:{k}": cells for k, cells in links.items()}}
    if has_graph(a) and has_graph(b):
        edges = _match_arcs(_edges(a), _edges(b), touched)
        parts["edges"] = _total([edges[kind] for kind in _DERIVED_EDGES if kind in edges])
        parts |= {f"edge:{kind}": cells for kind, cells in edges.items()}
    return parts


def _answers(annotation: Annotation) -> list[_Arc]:
    return [_Arc(node.answer, i, i) for i, node in enumerate(annotation.nodes) if node.answer]


def _links(annotation: Annotation) -> list[_Arc]:
    return [_Arc(k.kind, k.source, ROOT if k.target == "question" else k.target) for k in annotation.links]


def _edges(annotation: Annotation) -> list[_Arc]:
    return [_Arc(edge.kind, edge.source, edge.target) for edge in build_edges(annotation)]


def _match_arcs(mine: list[_Arc], theirs: list[_Arc], touched: dict[int, range]) -> dict[Hashable, Cells]:
    """Pair arcs one to one, where the kind is the same and both ends share text."""
    free = defaultdict(list)
    for place, arc in enumerate(theirs):
        free[arc.kind, arc.source].append((place, arc))
    hits: Counter[Hashable] = Counter()
    for arc in mine:
        fitting = [
            (place, other)
            for source in touched[arc.source]
            for place, other in free.get((arc.kind, source), ())
            if other.target in touched[arc.target]
        ]
        if fitting:
            first = min(fitting)
            free[arc.kind, first[1].source].remove(first)
            hits[arc.kind] += 1
    in_a, in_b = (Counter(arc.kind for arc in arcs) for arcs in (mine, theirs))
    return {kind: _matches(hits[kind], in_a[kind], in_b[kind]) for kind in in_a | in_b}


def _matches(hits: int, in_a: int, in_b: int) -> Cells:
    # A match counts once for each side, so the three cells add up to all the items and F1 is a share.
    return {"matched": 2 * hits, "missed": in_a - hits, "extra": in_b - hits}


def _total(tables: Iterable[Cells]) -> Cells:
    total: Cells = defaultdict(float)
    for cells in tables:
        for name, count in cells.items():
            total[name] += count
    return total


def _path_parts(text: str, a: Annotation, b: Annotation, layers: set[Layer]) -> dict[str, Cells]:
    # Another scheme has no verdicts, so any path in it counts as the SEP.
    has_a, has_b = (bool(own.path) if own.scheme else has_measurable_sep(text, own) for own in (a, b))
    parts: dict[str, Cells] = {}
    if not a.scheme:
        parts["has_sep"] = {"n": 1, "same": bool(b.nodes) and has_a == has_b}
    if has_a and has_b:
        parts["r_text"] = {"n": 1, "bias": text_redundancy(text, b) - text_redundancy(text, a)}
        if "boundaries" in layers:
            x, y = node_redundancy(a), node_redundancy(b)
            parts["r"] = {"n": 1, "bias": y - x, "error": abs(y - x)}
            parts["r"] |= {"x": x, "y": y, "xx": x * x, "yy": y * y, "xy": x * y}
    return parts

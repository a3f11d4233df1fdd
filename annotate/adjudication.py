"""Builds an adjudicator's task. What people agree on is filled in, and the rest is listed without names."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TypeVar

from agreement.alignment import unmatched_links
from annotate.differences import Dispute, Span, SpanIndex, comparable, span_of
from annotate.regions import quote
from annotate.tasks import Note
from annotate.vocabulary import FLAG_NAMES, SHORT_NAMES
from schemas.annotation import Annotation, Link, Node

T = TypeVar("T")

_WORDING = {
    **SHORT_NAMES,
    "correct_answer": "a correct answer node",
    "own_answer": "another answer node",
    "reply": "the reply",
}


def describe(difference: Dispute, text: str, shared: Annotation) -> Note:
    readings = " or ".join(_WORDING.get(reading, reading) for reading in difference.readings)
    what = difference.what[0].upper() + difference.what[1:]
    if difference.what == "link" and difference.target:
        number = sum(node.start <= difference.target[0] for node in shared.nodes)
        what += f" to node {number} {quote(text, *difference.target, 40)}"
    elif difference.what == "link":
        what += " to the question"
    return Note(message=f"{what}: {readings}?", span=difference.span)


def flags_raised(annotations: Sequence[Annotation]) -> list[str]:
    return [flag for flag in FLAG_NAMES if any(a.audit and flag in a.audit.flags for a in annotations)]


def describe_remarks(annotations: Sequence[Annotation]) -> list[Note]:
    """People's flags and comments, in an order that names nobody."""
    audits = [a.audit for a in annotations if a.audit]
    flags = [
        f"{sum(flag in a.flags for a in audits)} of {len(annotations)} annotators ticked "
        f"“{FLAG_NAMES[flag]}”. Your choice is final, so tick it only if you agree."
        for flag in flags_raised(annotations)
    ]
    comments = sorted(f"An annotator's comment: “{audit.comment}”" for audit in audits if audit.comment)
    return [Note(message=message) for message in (*flags, *comments)]


def common_ground(annotations: Sequence[Annotation], differences: Sequence[Dispute], text: str) -> Annotation:
    """One person's nodes, chosen at random, split around each dispute and without the disputed marks."""
    base, *others = [SpanIndex(annotation, text) for annotation in comparable(annotations)]
    readings, first = [base, *others], base.annotation
    edges = {edge for d in differences if d.span and d.what != "link" for edge in d.span}
    nodes: list[Node] = []
    path: list[int] = []
    place: dict[int, int] = {}

    def agreed(what: str, span: Span, index: int) -> str | None:
        value = base.values[what][index]
        return None if any(other.rival(what, span, value)[0] for other in others) else value

    for i, node in enumerate(first.nodes):
        place[i] = len(nodes)
        pieces = list(_pieces(node, edges, text))
        # The answer stays on the last piece in which everyone sees it.
        stated = [span for span in pieces if all(node.answer in r.answers(span) for r in readings)][-1:]
        for span in pieces:
            label = agreed("label", span, i)
            path += [len(nodes)] if agreed("SEP", span, i) else []
            sublabel = agreed("sub-label", span, i) if label else None
            answer = node.answer if span in stated else None
            nodes.append(Node(start=span[0], end=span[1], label=label, sublabel=sublabel, answer=answer))
    disputed = {link for other in others for link in unmatched_links(first, other.annotation)}
    links = [
        Link(
            source=place[k.source],
            kind=k.kind,
            target=k.target if k.target == "question" else place[k.target],
        )
        for k in first.links
        if k not in disputed
    ]
    return Annotation(
        trace_id=first.trace_id,
        annotator="pre-label",
        annotator_kind="model",
        nodes=tuple(nodes),
        links=tuple(links),
        path=tuple(path),
        path_ends_at=_unanimous([a.path_ends_at for a in annotations]),
        final_verdict=_unanimous([a.final_verdict for a in annotations]),
        layers=first.layers,
    )


def _unanimous(values: Sequence[T]) -> T | None:
    return values[0] if len(set(values)) == 1 else None


def _pieces(node: Node, edges: set[int], text: str) -> Iterator[Span]:
    first, last = span_of(node)
    for start, end in pairwise([first, *sorted(edge for edge in edges if first < edge < last), last]):
        piece = text[start:end]
        if piece.strip():
            yield end - len(piece.lstrip()), start + len(piece.rstrip())

"""Checks an annotation against its trace: faults make it invalid, warnings do not."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from schemas.annotation import Annotation
from schemas.taxonomy import LINK_KINDS_OF, Label, LinkKind, Sublabel

_LABELS = frozenset(Label)
_SUBLABELS = frozenset(Sublabel)
_LINK_KINDS = frozenset(LinkKind)


@dataclass(frozen=True)
class Fault:
    """What is wrong, in which field, and where in the reasoning if that can be said."""

    field: str
    message: str
    span: tuple[int, int] | None = None

    def __str__(self) -> str:
        return f"{self.field}: {self.message}"


def find_faults(annotation: Annotation, reasoning: str) -> list[Fault]:
    """Why the annotation is invalid; empty if it is valid. Only the layers asked for are checked."""
    faults = [*_span_faults(annotation, reasoning), *find_index_faults(annotation)]
    if faults or annotation.scheme:
        return faults
    return [
        *(_gaps(annotation, reasoning) if "boundaries" in annotation.layers else ()),
        *_label_faults(annotation),
        *(_link_faults(annotation) if "links" in annotation.layers else ()),
        *(_path_faults(annotation) if "path" in annotation.layers else ()),
        *(_unfinished(annotation) if annotation.audit and annotation.audit.guide_version else ()),
    ]


def find_warnings(annotation: Annotation) -> list[Fault]:
    """A valid annotation's other departures from the guide."""
    if annotation.scheme or "labels" not in annotation.layers:
        return []
    sources = {link.source for link in annotation.links}
    warnings = []
    for i, node in enumerate(annotation.nodes):
        opens_run = i == 0 or annotation.nodes[i - 1].label != node.label
        needs_link = node.label in (Label.REPETITION, Label.CORRECTION) or (
            opens_run and node.label in LINK_KINDS_OF
        )
        if "links" in annotation.layers and needs_link and i not in sources:
            warnings.append(Fault(f"nodes.{i}", f"this {node.label} node has no link", _span(annotation, i)))
        if "sublabels" in annotation.layers and node.label == Label.INFERENCE and not node.sublabel:
            warnings.append(Fault(f"nodes.{i}", "an inference has no sub-label", _span(annotation, i)))
    return warnings


def _span(annotation: Annotation, index: int) -> tuple[int, int]:
    return annotation.nodes[index].start, annotation.nodes[index].end


def _span_faults(annotation: Annotation, reasoning: str) -> Iterator[Fault]:
    if not annotation.nodes and "boundaries" in annotation.layers:
        yield Fault("nodes", "there are none; split the reasoning into at least one node")
    reach, holder = 0, 0
    for i, node in enumerate(annotation.nodes):
        if not 0 <= node.start < node.end <= len(reasoning):
            yield Fault(
                f"nodes.{i}",
                f"{node.start}-{node.end} is not a valid span of the reasoning's {len(reasoning)} "
                "characters; count code points, with the end exclusive",
            )
            continue
        if node.start < reach:
            yield Fault(
                f"nodes.{i}",
                f"overlaps node {holder} or comes before it; list the nodes in order, without overlaps",
                (node.start, min(reach, node.end)),
            )
        if node.end > reach:
            reach, holder = node.end, i


def find_index_faults(annotation: Annotation) -> Iterator[Fault]:
    known = range(len(annotation.nodes))
    remedy = f"use an index from 0 to {len(known) - 1}"
    for i, link in enumerate(annotation.links):
        if link.source not in known:
            yield Fault(f"links.{i}.source", f"there is no node {link.source}; {remedy}")
        if link.target != "question" and link.target not in known:
            yield Fault(f"links.{i}.target", f"there is no node {link.target}; {remedy}")
    for index in annotation.path:
        if index not in known:
            yield Fault("path", f"there is no node {index}; {remedy}")
    if any(a >= b for a, b in pairwise(annotation.path)):
        yield Fault("path", "is out of order or repeats a node; list each index once, in ascending order")


def _gaps(annotation: Annotation, reasoning: str) -> Iterator[Fault]:
    ends = [0, *(node.end for node in annotation.nodes)]
    starts = [*(node.start for node in annotation.nodes), len(reasoning)]
    for start, end in zip(ends, starts, strict=True):
        if reasoning[start:end].strip():
            yield Fault("nodes", f"characters {start}-{end} are in no node; add them to a node", (start, end))


def _label_faults(annotation: Annotation) -> Iterator[Fault]:
    for i, node in enumerate(annotation.nodes):
        if "labels" in annotation.layers and node.label not in _LABELS:
            message = f"{node.label!r} is not a known label; use one of {', '.join(Label)}, or name a scheme"
            yield Fault(f"nodes.{i}.label", message, _span(annotation, i))
        if "sublabels" in annotation.layers and node.sublabel and node.sublabel not in _SUBLABELS:
            message = f"{node.sublabel!r} is not a known sub-label; use one of {', '.join(Sublabel)}"
            yield Fault(f"nodes.{i}.sublabel", message, _span(annotation, i))


def _link_faults(annotation: Annotation) -> Iterator[Fault]:
    for i, link in enumerate(annotation.links):
        span = _span(annotation, link.source)
        if link.kind not in _LINK_KINDS:
            message = f"{link.kind!r} is not a known kind of link; use one of {', '.join(LinkKind)}"
            yield Fault(f"links.{i}.kind", message, span)
        if link.target != "question" and link.target >= link.source:
            yield Fault(f"links.{i}", "does not point backwards; link to an earlier node", span)


def _unfinished(annotation: Annotation) -> Iterator[Fault]:
    """Finds what a person left unfinished in a task.

    Filling it in for them would raise agreement with the judge. This applies only to work from an audit,
    which records a guide version. Imported labels are not checked.
    """
    if annotation.final_verdict is None:
        yield Fault("final_verdict", "is missing; give correct, incorrect or undecided")
    if not {"boundaries", "labels", "links"} & set(annotation.layers):
        for i, node in enumerate(annotation.nodes):
            if not node.answer and i not in annotation.path:
                yield Fault(
                    f"nodes.{i}",
                    "has no verdict and is not on the path; give it a verdict, add it to the path, or "
                    "remove it",
                    _span(annotation, i),
                )


def _path_faults(annotation: Annotation) -> Iterator[Fault]:
    end = annotation.path_ends_at
    if not annotation.path:
        if end:
            yield Fault("path_ends_at", f"is {end} but the path is empty; mark a path, or make it null")
        return
    span = _span(annotation, annotation.path[-1])
    answer = annotation.nodes[annotation.path[-1]].answer
    if end is None:
        yield Fault("path_ends_at", "is not set; end the path at an answer node or the reply", span)
    elif end == "correct_answer" and answer != "correct":
        yield Fault("path_ends_at", "the last node is not a correct answer node; end the path at one", span)
    elif end == "own_answer" and answer is None:
        yield Fault("path_ends_at", "the last node is not an answer node; end the path at one", span)
    elif end == "own_answer" and answer == "correct":
        yield Fault("path_ends_at", "the last node is a correct answer node; use correct_answer", span)

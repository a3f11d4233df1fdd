"""Lists everything that makes a person's annotation invalid, in the words that their screen uses."""

from collections.abc import Iterator
from itertools import groupby

from annotate.differences import span_of
from annotate.regions import quote
from annotate.tasks import Note
from annotate.vocabulary import UNTYPED
from schemas.annotation import GOLD, Annotation, Link
from schemas.corpus import Corpus
from schemas.errors import log
from schemas.taxonomy import LINK_KINDS_OF, Label
from schemas.validity import find_faults, find_warnings
from schemas.wording import counted


def explain_faults(annotation: Annotation, text: str) -> list[Note]:
    """Every fault, so that one return is enough (`find_faults` stops early). Empty if there is none."""
    faults = find_faults(annotation, text)
    if not faults:
        return []
    if not annotation.nodes and "boundaries" in annotation.layers:
        return [Note(message="Nothing is marked. Label the trace, or skip it.")]
    notes = [*_spans(annotation, text), *_labels(annotation), *_links(annotation), *_path(annotation)]
    notes = sorted([*notes, *_unmarked(annotation)], key=lambda note: note.span or (0, 0))
    if annotation.final_verdict is None:
        notes.append(Note(message="The final verdict is missing. Give it below the trace."))
    return notes or [Note(message=fault.message, span=fault.span) for fault in faults]


def departures(annotation: Annotation) -> list[Note]:
    """Departures from the guide. They leave the annotation valid, and are shown to the lead."""
    nodes = annotation.nodes
    notes = [Note(message=warning.message, span=warning.span) for warning in find_warnings(annotation)]
    for link in _contradicting(annotation):
        message = f"a {link.kind} link does not fit this node's label"
        notes.append(Note(message=message, span=span_of(nodes[link.source])))
    if not annotation.path and "path" in annotation.layers and any(node.answer for node in nodes):
        notes.append(Note(message="there is an answer node but no path"))
    for passed in [nodes[i] for i in annotation.path[:-1] if nodes[i].answer == "correct"][:1]:
        notes.append(Note(message="the path continues past a correct answer node", span=span_of(passed)))
    return sorted(notes, key=lambda note: note.span or (0, 0))


def _contradicting(annotation: Annotation) -> Iterator[Link]:
    for link in annotation.links:
        if link.kind not in (UNTYPED, *LINK_KINDS_OF.get(annotation.nodes[link.source].label or "", ())):
            yield link


def warn_of_contradicting_links(corpus: Corpus) -> None:
    """Version 0.1.0 stored a judge's link as it was, also on a node that the person had relabelled."""
    found = [
        f"{annotation.annotator}, {annotation.trace_id}: node {link.source + 1} is "
        f"{annotation.nodes[link.source].label} and {link.kind}"
        for rater in corpus.raters()
        if rater.kind == "human" and rater.name != GOLD
        for annotation in corpus.annotations(rater.name)
        if annotation.audit and not annotation.audit.practice
        for link in _contradicting(annotation)
    ]
    if found:
        log.warning(
            "Work pulled earlier has %s whose type does not fit its node's label. This work counts for "
            "gold. Have each person open the task from their project's list, check the node and press "
            "Update. Then pull again.\n  %s",
            counted(len(found), "link"),
            "\n  ".join(found),
        )


def _spans(annotation: Annotation, text: str) -> Iterator[Note]:
    inside = [node for node in annotation.nodes if 0 <= node.start < node.end <= len(text)]
    if len(inside) < len(annotation.nodes):
        yield Note(message="A node was outside the text, and has been removed.")
    reach = 0
    for start, end in [*map(span_of, inside), (len(text), len(text))]:
        gap = text[reach:start]
        if start < reach:
            message = "Two nodes overlap here. Move an edge, or delete one."
            yield Note(message=message, span=(start, min(reach, end)))
        elif gap.strip() and "boundaries" in annotation.layers:
            message = "This text is in no node. Label it, or extend a neighbouring node over it."
            yield Note(message=message, span=(start - len(gap.lstrip()), reach + len(gap.rstrip())))
        reach = max(reach, end)


def _labels(annotation: Annotation) -> Iterator[Note]:
    known = frozenset(Label)
    for labelled, group in groupby(annotation.nodes, lambda node: node.label in known):
        run = list(group)
        if not labelled and "labels" in annotation.layers:
            what = "This node has" if len(run) == 1 else f"{len(run)} nodes from here on have"
            yield Note(message=f"{what} no label.", span=(run[0].start, run[-1].end))


def _links(annotation: Annotation) -> Iterator[Note]:
    for link in annotation.links:
        source = annotation.nodes[link.source]
        if link.kind == UNTYPED and source.label:
            remedy = (
                "A node with this label has no links: change the label, or delete the link."
                if source.label != Label.VERIFICATION
                else "It went to the question: link it again, as confirms or refutes."
                if link.target == "question"
                else "Choose confirms or refutes."
            )
            yield Note(message=f"The link from this node needs one type. {remedy}", span=span_of(source))


def _unmarked(annotation: Annotation) -> Iterator[Note]:
    for i, node in enumerate(annotation.nodes if "boundaries" not in annotation.layers else ()):
        if not node.answer and i not in annotation.path:
            message = (
                "This mark has no verdict and is off the SEP. Give it a verdict, put it on the SEP, or "
                "delete it."
            )
            yield Note(message=message, span=span_of(node))


def _path(annotation: Annotation) -> Iterator[Note]:
    if annotation.path and annotation.path_ends_at is None:
        message = (
            "The path ends nowhere. Give its last node a verdict, continue the path to an answer node, or "
            "tick “The path ends in the reply”."
        )
        yield Note(message=message, span=span_of(annotation.nodes[annotation.path[-1]]))


def located(note: Note, text: str) -> str:
    """The note with its place, for the lead."""
    if note.span is None:
        return note.message
    return f"at {note.span[0]}-{note.span[1]} {quote(text, *note.span, 40)}: {note.message}"

"""An annotation as the result list that Label Studio pre-fills."""

from collections.abc import Iterator, Sequence
from typing import Any

from annotate import vocabulary as names
from annotate.differences import restrict
from judger.segment import cut
from schemas.annotation import Annotation, Node
from schemas.taxonomy import Label, Layer, LinkKind
from schemas.trace import Trace

Item = dict[str, Any]

_KINDS = frozenset(LinkKind)


def blank_prelabel(trace: Trace, layers: Sequence[Layer]) -> Annotation:
    """A pre-label with only sentences, split by plain rules. A light task opens as bare text."""
    spans = cut(trace.reasoning) if "boundaries" in layers else []
    return Annotation(
        trace_id=trace.id,
        annotator="pre-label",
        annotator_kind="model",
        nodes=tuple(Node(start=start, end=end) for start, end in spans),
        layers=tuple(layers),
    )


def judged_prelabel(annotation: Annotation, layers: Sequence[Layer]) -> Annotation:
    """The judge's marks in the layers that the task asks for."""
    return restrict(annotation, layers).replace(judging=None, audit=None, tier=None, metadata={})


def to_result(annotation: Annotation, text: str) -> list[Item]:
    """Takes invalid annotations too, which are sent back.

    The server checks nothing, and one dangling link blocks the queue, so what cannot be shown is left out.
    """
    shown = {i: node for i, node in enumerate(annotation.nodes) if 0 <= node.start < node.end <= len(text)}
    path = set(annotation.path)
    to_question: dict[int, list[str]] = {}
    # A second link between the same two nodes would be dropped, so one arrow carries both types.
    arrows: dict[tuple[int, int], list[str]] = {}
    for link in annotation.links:
        if link.target == "question":
            to_question.setdefault(link.source, []).extend({link.kind} & _KINDS)
        elif link.source in shown and link.target in shown:
            arrows.setdefault((link.source, link.target), []).extend({link.kind} & _KINDS)
    plain = names.UNLABELLED if "labels" in annotation.layers else names.NODE
    result: list[Item] = []
    for i, node in shown.items():
        span = {"start": node.start, "end": node.end}
        label = names.SHORT_NAMES.get(node.label or "", plain) + (names.SEP if i in path else "")
        value = {**span, "text": text[node.start : node.end], "labels": [label]}
        result.append(_item(f"n{i}", names.LABELS, "labels", value))
        choices: dict[str, Sequence[str | None]] = {
            names.CHECK_SUBLABEL if node.label == Label.VERIFICATION else names.SUBLABEL: [node.sublabel],
            names.ANSWER: [node.answer],
            names.TO_QUESTION: to_question.get(i, ()),
        }
        result += [_item(f"n{i}", k, "choices", {**span, "choices": v}) for k, v in choices.items() if any(v)]
    result += [
        {"type": "relation", "from_id": f"n{a}", "to_id": f"n{b}", "direction": "right", "labels": kinds}
        for (a, b), kinds in arrows.items()
    ]
    return [*result, *_whole_trace(annotation)]


def _whole_trace(annotation: Annotation) -> Iterator[Item]:
    audit = annotation.audit
    choices = {
        names.FINAL_VERDICT: [annotation.final_verdict] if annotation.final_verdict else [],
        names.PATH_END: [names.IN_REPLY] if annotation.path_ends_at == "reply" else [],
        names.FLAGS: [flag for flag in (audit.flags if audit else ()) if flag in names.FLAG_NAMES],
    }
    yield from (
        _item(name, name, "choices", {"choices": chosen}) for name, chosen in choices.items() if chosen
    )
    if audit and audit.comment:
        yield _item(names.COMMENT, names.COMMENT, "textarea", {"text": [audit.comment]})


def _item(region: str, control: str, kind: str, value: Item) -> Item:
    return {"id": region, "from_name": control, "to_name": names.TEXT, "type": kind, "value": value}

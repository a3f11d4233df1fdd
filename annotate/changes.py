"""How far one annotation is from another: a person's from its pre-label, or one judge's from another's."""

from collections import Counter

from agreement.alignment import unmatched_links
from annotate.differences import SpanIndex, in_shared_layers, span_of
from judger.tokens import non_space
from schemas.annotation import Annotation
from schemas.record import Record


class Count(Record):
    changed: int = 0
    of: int = 0


class PrelabelChange(Record):
    """Counts, so that they can be summed. A layer that was not asked for counts nothing."""

    labels: Count
    """Non-space characters with another label."""
    path: Count
    """Non-space characters on one path only, of those on either."""
    boundaries: Count
    """Cuts in one only, of those in either."""
    links: Count
    """Links that have no match in the other, of the links of both."""
    untouched: bool


def measure_change(before: Annotation, after: Annotation, text: str) -> PrelabelChange:
    """Both must be valid. The order does not matter."""
    one, other = in_shared_layers([before, after])
    second = SpanIndex(other, text)
    labels: Counter[bool] = Counter()
    for node in one.nodes if "labels" in one.layers else ():
        for label, size in second.shares("label", span_of(node)).items():
            labels[label != node.label] += size
    on_path = [sum(non_space(text[a.nodes[i].start : a.nodes[i].end]) for i in a.path) for a in (one, other)]
    shared = sum(second.shares("SEP", span_of(one.nodes[i]))["on the path"] for i in one.path)
    cuts = [{node.start for node in a.nodes[1:] if "boundaries" in a.layers} for a in (one, other)]
    unmatched = [*unmatched_links(one, other), *unmatched_links(other, one)]
    return PrelabelChange(
        labels=Count(changed=labels[True], of=labels.total()),
        path=Count(changed=sum(on_path) - 2 * shared, of=sum(on_path) - shared),
        boundaries=Count(changed=len(cuts[0] ^ cuts[1]), of=len(cuts[0] | cuts[1])),
        links=Count(changed=len(unmatched), of=len(one.links) + len(other.links)),
        untouched=same_marks(one, other),
    )


def same_marks(first: Annotation, second: Annotation) -> bool:
    """Whether they are identical in the layers that both have."""
    one, other = in_shared_layers([first, second])
    return _marks(one) == _marks(other)


def _marks(annotation: Annotation) -> object:
    nodes = [(n.start, n.end, n.label, n.sublabel, n.answer) for n in annotation.nodes]
    return nodes, set(annotation.links), annotation.path, annotation.path_ends_at, annotation.final_verdict

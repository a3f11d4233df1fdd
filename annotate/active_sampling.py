"""Scores for finding a judge's mistakes. Traces chosen by them are left out of the main figures."""

from annotate.changes import measure_change
from schemas.annotation import Annotation


def uncertainty(annotation: Annotation) -> float | None:
    """The share of its text that the judge expects to have mislabelled; None where it does not say."""
    sized = [(n.end - n.start, n.confidence) for n in annotation.nodes if n.confidence is not None]
    total = sum(size for size, _ in sized)
    return sum(size * (1 - confidence) for size, confidence in sized) / total if total else None


def disagreement(one: Annotation, other: Annotation, text: str) -> float:
    """The share of text with different labels, plus the share of their paths that is on one only."""
    change = measure_change(one, other, text)
    return sum(count.changed / count.of for count in (change.labels, change.path) if count.of)

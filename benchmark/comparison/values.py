"""The numbers that one trace adds to a comparison."""

import math
from collections import Counter

from benchmark.observations import Observation
from judger.tokens import non_space
from schemas.annotation import Annotation
from schemas.taxonomy import Label, Verdict
from schemas.trace import Trace

DIFFERENCES = ("r", "r_text", "accuracy", "tokens", "reply_tokens", "redundant_tokens")
SHARES = ("sep_coverage", "cut_off", "undecided")
UNLABELLED, UNMARKED = "unlabelled", "answers_not_marked"
BEFORE, AFTER = "before_first_answer", "after_first_answer"
WASTE_LABELS = (*map(str, Label), UNLABELLED)
WASTE_POSITIONS = (BEFORE, AFTER, UNMARKED)
LEAST, MOST = "least_accuracy", "most_accuracy"
"""Whether the trace is right, with an undecided verdict counted as wrong and as right."""
LEAST_FINISHED, MOST_FINISHED = "least_finished", "most_finished"
"""The same, with a cut-off trace counted as wrong, because its answer may never have reached the reply."""
TOKENS_WITH_SEP = "tokens_with_sep"

_BOUNDS = (LEAST, MOST, LEAST_FINISHED, MOST_FINISHED)
KEYS = (*DIFFERENCES, *SHARES, *_BOUNDS, TOKENS_WITH_SEP, *WASTE_LABELS, *WASTE_POSITIONS)
"""The order of a trace's values."""

Values = dict[str, float | None]


def value_row(values: Values) -> list[float]:
    """In the order of `KEYS`, with NaN for what the trace lacks."""
    return [math.nan if (value := values.get(key)) is None else float(value) for key in KEYS]


def verdict_values(trace: Trace, verdict: Verdict) -> Values:
    decided = verdict != "undecided"
    values: Values = {"undecided": not decided, "cut_off": trace.cut_off}
    if decided:
        values["accuracy"] = verdict == "correct"
    # Without a reference nothing that the model wrote could be checked, so no loss can hide there.
    if decided or trace.reference or trace.has_tests:
        least, most = verdict == "correct", verdict != "incorrect"
        finished = not trace.cut_off or trace.user_verdict is not None
        values |= zip(_BOUNDS, (least, most, least and finished, most and finished), strict=True)
    return values


def length_values(tokens: float, reply_tokens: int) -> Values:
    """Lengths need no judge, so they include traces that it failed on, which are often very long."""
    return {"tokens": tokens, "reply_tokens": reply_tokens, TOKENS_WITH_SEP: 0}


def path_values(trace: Trace, annotation: Annotation, seen: Observation) -> Values:
    values = {key: seen.get(key) for key in ("r", "r_text", "redundant_tokens", "sep_coverage")}
    if (redundant := values["redundant_tokens"]) is not None:
        parts = _characters_off_path(trace, annotation)
        whole = sum(parts[key] for key in WASTE_POSITIONS) or 1
        values |= {key: redundant * parts[key] / whole for key in (*WASTE_LABELS, *WASTE_POSITIONS)}
        values[TOKENS_WITH_SEP] = seen.get("tokens")
    return values


def _characters_off_path(trace: Trace, annotation: Annotation) -> Counter[str]:
    """By label, and again by position. If the answer is only in the reply, all text counts as before it."""
    parts, on_path = Counter[str](), set(annotation.path)
    position = BEFORE if "answers" in annotation.layers else UNMARKED
    for i, node in enumerate(annotation.nodes):
        if i not in on_path:
            label = node.label if node.label and "labels" in annotation.layers else UNLABELLED
            parts.update(dict.fromkeys((label, position), non_space(trace.reasoning[node.start : node.end])))
        if node.answer and position == BEFORE:
            position = AFTER
    return parts

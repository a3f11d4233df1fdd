"""One small row for each judged trace, so that the text need not stay in memory."""

import math
from array import array
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from benchmark.columns import COLUMNS, PLACE, Measured
from benchmark.records import NO_DOMAIN, BoardSettings
from judger.metrics import default_tokens, measure
from schemas.annotation import Annotation
from schemas.errors import InputError
from schemas.provenance import JudgeInfo
from schemas.taxonomy import RaterKind, SepMode, Verdict
from schemas.trace import Trace

TokenCounter = Callable[[str], int]


@dataclass(frozen=True, slots=True)
class Observation:
    trace_id: str
    question: str
    family: str
    model: str
    summarised: bool
    model_group: str | None
    domain: str
    difficulty: float | str | None
    verdict: Verdict
    token_source: str
    kind: RaterKind
    judge: JudgeInfo | None
    sep_mode: SepMode
    trained: bool | None
    values: Sequence[float]
    """In the order of `COLUMNS`, with NaN for a figure that the trace lacks."""
    no_sep_reason: str | None = None
    characters: int = 0
    used_tools: bool = False
    user_graded: bool = False

    def get(self, key: str) -> float | None:
        value = self.values[PLACE[key]]
        return None if math.isnan(value) else value


def label_shares(annotation: Annotation) -> dict[str, float] | None:
    """The share of the nodes that has each label. None unless the whole trace was split and labelled."""
    if not {"boundaries", "labels"} <= set(annotation.layers):
        return None
    counts = Counter(str(node.label) for node in annotation.nodes)
    return {label: count / len(annotation.nodes) for label, count in counts.items()}


def count_tokens(trace: Trace, settings: BoardSettings, count: TokenCounter | None) -> tuple[int, str]:
    """The reasoning's tokens, and how they were counted."""
    if count and settings.tokenizer:
        return count(trace.reasoning), settings.tokenizer
    return default_tokens(trace)


def observe(
    trace: Trace,
    annotation: Annotation,
    family: str,
    settings: BoardSettings,
    count: TokenCounter | None = None,
) -> Observation:
    """`count` is the tokenizer that `settings` names."""
    if annotation.scheme:
        raise InputError(
            f"{annotation.annotator} labelled {trace.id} in the scheme {annotation.scheme!r}, and a "
            "leaderboard needs the guide's own labels. Choose another --judge."
        )
    tokens = count_tokens(trace, settings, count)
    metrics = measure(trace, annotation, tokens, count(trace.response.strip()) if count else None)
    verdicts = {node.answer for node in annotation.nodes if node.answer} or {metrics.final_verdict}
    asked, checked = "path" in annotation.layers, verdicts != {"undecided"}
    measured = Measured(metrics, asked, checked, settings.u_over, label_shares(annotation))
    values = (column.read(measured) for column in COLUMNS.values())
    judging = annotation.judging
    return Observation(
        trace_id=trace.id,
        question=trace.question_id,
        family=family,
        model=trace.model,
        summarised=trace.summarised,
        model_group=trace.model_group,
        domain=trace.domain or NO_DOMAIN,
        difficulty=trace.difficulty,
        verdict=metrics.final_verdict,
        token_source=metrics.token_source,
        kind=annotation.annotator_kind,
        judge=judging.judge if judging else None,
        sep_mode=metrics.sep_mode,
        trained=judging.seen_in_training if judging else None,
        values=array("d", (math.nan if value is None else value for value in values)),
        no_sep_reason=metrics.no_sep_reason,
        characters=len(trace.reasoning),
        used_tools=trace.used_tools,
        user_graded=metrics.user_graded,
    )

"""What a validation would cost. It makes no call, and stores no trace."""

from collections.abc import Sequence
from typing import ClassVar

from schemas.corpus import Corpus
from schemas.protocols import Judge
from schemas.record import Record
from schemas.result import Summarised
from schemas.trace import Trace
from schemas.usage import Usage


class PlannedRun(Record):
    """One judge's pass over the traces."""

    name: str
    traces: int
    """The traces that it has not yet judged."""
    usage: Usage | None
    """An estimate; null for a judge that makes no calls."""


class ValidationCost(Summarised, Record):
    gold: str
    split: str
    traces: int
    runs: tuple[PlannedRun, ...]
    usage: Usage
    """The total of all runs. Its cost is null unless every judge that would make calls has prices."""
    notes: tuple[str, ...]

    _shown: ClassVar = ("gold", "split", "traces", "usage")
    _table: ClassVar = "runs"


def plan_run(corpus: Corpus, judge: Judge | None, name: str, traces: Sequence[Trace]) -> PlannedRun:
    """`judge` is None for a rater that has stored results but cannot be run."""
    from judger.llm.estimate import forecast
    from judger.llm.judge import LlmJudge

    by_id = {trace.id: trace for trace in traces}
    if isinstance(judge, LlmJudge):
        expected = forecast(corpus, judge, name, by_id, read=lambda ids: (by_id[i] for i in sorted(ids)))
        return PlannedRun(name=name, traces=expected.traces, usage=expected.usage)
    pending = set(by_id).difference(corpus.annotated_ids(name)) if judge else ()
    return PlannedRun(name=name, traces=len(pending), usage=None)


def total_usage(runs: Sequence[PlannedRun]) -> Usage:
    usages = [run.usage for run in runs if run.usage]
    unpriced = any(usage.calls and usage.cost is None for usage in usages)
    total = Usage.total(usages)
    return total.replace(cost=None) if unpriced else total

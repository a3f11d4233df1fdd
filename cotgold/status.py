"""What a workspace contains."""

from collections import Counter
from typing import ClassVar

from pydantic import Field

from schemas.annotation import Failure
from schemas.corpus import WritableCorpus
from schemas.record import Record
from schemas.result import Summarised
from schemas.taxonomy import RaterKind


class RaterStatus(Record):
    name: str
    kind: RaterKind
    annotations: int
    invalid: int
    failures: int
    fingerprint: str | None


class Status(Summarised, Record):
    """Counts of what a workspace contains. `models` has the number of traces of each model."""

    workspace: str
    traces: int
    questions: int
    models: dict[str, int]
    raters: list[RaterStatus]
    trace_ids: list[str] = Field(exclude=True)
    failures: list[Failure] = Field(exclude=True)
    """This and `trace_ids` are empty unless they were asked for."""

    _shown: ClassVar = ("traces", "questions", "models", "raters")
    _table: ClassVar = "raters"


def status(corpus: WritableCorpus, traces: bool, failures: str | None) -> Status:
    heads = corpus.heads()
    raters = [
        RaterStatus(
            name=rater.name,
            kind=rater.kind,
            annotations=rater.annotations,
            invalid=len(corpus.annotated_ids(rater.name, valid=False)),
            failures=len(corpus.failures(rater.name)),
            fingerprint=rater.judge.fingerprint if rater.judge else None,
        )
        for rater in corpus.raters()
    ]
    return Status(
        workspace=str(corpus.folder),
        traces=len(heads),
        questions=len({head.question_id for head in heads}),
        models=dict(sorted(Counter(head.model for head in heads).items())),
        raters=raters,
        trace_ids=[head.id for head in heads if traces],
        failures=corpus.failures(corpus.rater(failures).name) if failures else [],
    )

"""What the lead should know about the work that has been pulled."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from annotate.audit.state import AuditState
from annotate.faults import departures, located
from annotate.tasks import Task, Work
from schemas.annotation import Annotation
from schemas.provenance import Audit
from schemas.record import Record


class Remark(Record):
    annotator: str
    trace_id: str
    message: str

    @classmethod
    def on(cls, task: Task, message: str) -> "Remark":
        return cls(annotator=task.rater, trace_id=task.trace_id, message=message)


def flags_and_comment(task: Task, said: Audit | Work) -> list[Remark]:
    comments = [f"comment: {said.comment}"] if said.comment else []
    return [Remark.on(task, message) for message in (*said.flags, *comments)]


def find_departures(state: AuditState, known: Mapping[str, Sequence[str]]) -> list[Remark]:
    """Departures from the guide in all finished work. `known` has those just found, which come first."""
    firsts = dict.fromkeys([*known, *(task.key for task, _ in state.assignments())])
    done = [state.tasks[first] for first in firsts if state.works[first].state == "done"]
    found = {(task.rater, task.trace_id): known[task.key] for task in done if task.key in known}
    unread = (task for task in done if (task.rater, task.trace_id) not in found)
    for trace, annotation in state.corpus.with_traces(_stored(state, list(unread))):
        found[annotation.annotator, trace.id] = [located(n, trace.reasoning) for n in departures(annotation)]
    return [Remark.on(task, note) for task in done for note in found.pop((task.rater, task.trace_id), ())]


def find_mended(state: AuditState) -> list[Remark]:
    pulled = _stored(state, (task for task, work in state.assignments() if work.saved_at), valid=None)
    return [
        Remark(annotator=a.annotator, trace_id=a.trace_id, message=slip)
        for a in pulled
        for slip in (a.audit.mended if a.audit else ())
    ]


def find_faults_to_fix(state: AuditState) -> list[Remark]:
    waiting = [state.tasks[work.awaited] for _, work in state.assignments() if work.awaited]
    texts = {t.id: t.reasoning for t in state.corpus.traces(task.trace_id for task in waiting if task.faults)}
    return [
        Remark.on(task, located(fault, texts[task.trace_id])) for task in waiting for fault in task.faults
    ]


def _stored(state: AuditState, tasks: Iterable[Task], valid: bool | None = True) -> Iterator[Annotation]:
    ids = defaultdict(list)
    for task in tasks:
        ids[task.rater].append(task.trace_id)
    for rater in sorted(ids):
        yield from state.corpus.annotations(rater, ids[rater], valid)

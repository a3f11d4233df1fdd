"""Moves a task that is not in its queue back into it, or takes it away from its owner."""

from collections.abc import Iterable

from annotate.audit.state import AuditState
from annotate.differences import content_digest
from annotate.faults import explain_faults
from annotate.gold import SETTLES
from annotate.tasks import Note, Task, Work, was_pulled
from schemas.annotation import Annotation
from schemas.provenance import BAD_TRACE, DELETED, EDITED_BY_OTHER

_SAVED_BY_OTHER = "Someone saved this task from another account. Check that the marks are yours, and submit."
_WAS_DELETED = (
    "This work was deleted after it had been collected. To keep it, submit it again. Otherwise, skip it."
)


def must_be_fixed(annotation: Annotation, text: str) -> bool:
    """Whether it is invalid. The marks of an unusable trace do not matter."""
    return BAD_TRACE not in _flags(annotation) and bool(explain_faults(annotation, text))


def send_again(state: AuditState, first: str, edited: bool = False) -> None:
    """Asks the owner again, with their own last work if there is any, and else as the task first opened.

    `edited` says that what another account saved last began as the owner's work.
    """
    task, work = state.tasks[first], state.works[first]
    if not work.seconds:  # Nothing was ever submitted or skipped, so the first task will do.
        state.update_work(first, state="open", awaited=first, handed_to=None)
        return
    text, revisions = state.corpus.trace(task.trace_id).reasoning, _revisions(state, task)
    shown = _last_own(revisions, work)
    if edited and revisions and (shown is None or explain_faults(shown, text)):
        shown = revisions[-1]
    faults = []
    if shown:
        reasons = {EDITED_BY_OTHER: _SAVED_BY_OTHER, DELETED: _WAS_DELETED}
        faults = [Note(message=reasons[flag]) for flag in reasons if flag in _flags(revisions[-1])]
        faults += [] if BAD_TRACE in _flags(shown) else explain_faults(shown, text)
    key = state.key(first, "again")
    while key in state.tasks:
        key = state.key(key)
    prelabel = shown if shown and faults and shown.nodes else state.prelabel(first)
    state.add_task(task.replace(key=key, faults=tuple(faults)), prelabel)
    again = "returned" if faults or work.state == "returned" else "open"
    state.update_work(first, state=again, awaited=key, handed_to=None, draft=False)


def retract(state: AuditState, first: str, restarted: str | None) -> None:
    """Takes work that was deleted on the server out of gold, and asks its owner again.

    `restarted` is the key of a task in which they have already started again.
    """
    task = state.tasks[first]
    for last in _revisions(state, task)[-1:]:
        if last.audit and DELETED not in last.audit.flags:
            audit = last.audit.replace(flags=(*last.audit.flags, DELETED))
            state.corpus.add_annotations([last.replace(audit=audit)])
    flags = (*state.works[first].flags, DELETED)
    state.update_work(first, state="returned", awaited=restarted, flags=flags)
    if restarted is None:
        send_again(state, first)


def give_up(state: AuditState, tasks: Iterable[Task]) -> None:
    """Withdraws tasks. If one waits only because another account saved it, its owner's work is kept."""
    for task in tasks:
        work = state.works[task.key]
        own = _last_own(_revisions(state, task), work) if work.other_at else None
        text = state.corpus.trace(task.trace_id).reasoning if own else ""
        state.withdraw(task.key)
        if own and not {DELETED, BAD_TRACE} & set(_flags(own)) and not explain_faults(own, text):
            # A label that was imported over that work stays.
            if all(map(was_pulled, state.corpus.annotations(task.rater, [task.trace_id]))):
                state.corpus.add_annotations([own])
            state.update_work(task.key, state="done", flags=_flags(own))


def release_stand_in(state: AuditState, first: str) -> None:
    """After work arrives for a withdrawn task, withdraw its replacement, unless that has been started."""
    passed = set()
    while (work := state.works[first]).state == "withdrawn" and work.handed_to and first not in passed:
        passed.add(first)
        first = work.handed_to
    if work.state in ("open", "skipped") and not work.draft:
        state.withdraw(first)


def _revisions(state: AuditState, task: Task) -> list[Annotation]:
    """The task's pulled annotations, without adjudications of other disputes about the same trace."""
    stored = state.corpus.revisions(task.rater, task.trace_id)
    return [a for a in stored if was_pulled(a) and tuple(a.metadata.get(SETTLES, ())) == task.settles]


def _last_own(revisions: list[Annotation], work: Work) -> Annotation | None:
    unflagged = (a for a in reversed(revisions) if EDITED_BY_OTHER not in _flags(a))
    return next((a for a in unflagged if content_digest(a) != work.miscredited), None)


def _flags(annotation: Annotation) -> tuple[str, ...]:
    return annotation.audit.flags if annotation.audit else ()

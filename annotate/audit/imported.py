"""Protects labels that were imported under an annotator's name. A name has one current label per trace."""

from collections import defaultdict
from collections.abc import Iterable

from annotate.audit.returns import must_be_fixed
from annotate.audit.state import AuditState
from annotate.tasks import Task, was_pulled
from schemas.errors import log
from schemas.provenance import DELETED, EDITED_BY_OTHER


def warn_of_replacing(state: AuditState, finished: Iterable[Task]) -> None:
    """Call this before the work on these tasks is stored."""
    ids = defaultdict(list)
    for task in finished:
        ids[task.rater].append(task.trace_id)
    for rater, own in ids.items():
        for held in state.corpus.annotations(rater, own):
            if not was_pulled(held):
                log.warning(
                    "The work of %s replaces the label of %s that was imported under that name. If another "
                    "person made that label, import it again with another --name.",
                    *(rater, held.trace_id),
                )


def restore_imported(state: AuditState) -> None:
    """Makes an imported label current again, unless its annotator has submitted valid work since."""
    for task, work in state.assignments():
        if work.finished or not (work.saved_at or work.other_at):
            continue
        revisions = state.corpus.revisions(task.rater, task.trace_id)
        if all(map(was_pulled, revisions)):
            continue
        text = state.corpus.trace(task.trace_id).reasoning
        for revision in reversed(revisions):
            if not was_pulled(revision):
                state.corpus.add_annotations([revision])
                break
            flags = revision.audit.flags if revision.audit else ()
            if not ({DELETED, EDITED_BY_OTHER} & set(flags) or must_be_fixed(revision, text)):
                break

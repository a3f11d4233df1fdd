"""Updates the audit record of pulled annotations when the sample or the question families change."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from annotate.audit.state import AuditState, open_state
from annotate.tasks import Pick, Task, was_pulled
from schemas.corpus import WritableCorpus
from schemas.errors import log
from schemas.wording import counted


def exposed_traces(state: AuditState) -> dict[str, Task]:
    """The blind traces whose question turned out to be a copy of an assisted one, each with such a task."""
    tasks = [task for task, _ in state.labelling()]
    if len({task.condition for task in tasks}) < 2:
        return {}
    families = state.corpus.families()
    family = {head.id: families[head.question_id] for head in state.corpus.heads()}
    assisted = [task for task in tasks if task.condition == "assisted"]
    shown = {family[task.trace_id]: task for task in sorted(assisted, key=lambda task: bool(task.seeded_by))}
    return {
        task.trace_id: shown[family[task.trace_id]]
        for task in tasks
        if task.condition == "blind" and family[task.trace_id] in shown
    }


def terms_of(task: Task, pick: Pick | None, exposed: Mapping[str, Task]) -> dict[str, Any]:
    """The fields of `Audit` that can change after the task was sent."""
    seen = exposed.get(task.trace_id, task)
    return {
        "condition": seen.condition,
        "seeded_by": seen.seeded_by,
        "seed_fingerprint": seen.seed_fingerprint,
        "selection": pick.selection if pick else None,
        "core": bool(pick and pick.core) and task.trace_id not in exposed,
    }


def update_terms(state: AuditState, blind_only: bool = False) -> None:
    """Stores a revision of each annotation whose audit record has changed.

    A larger sample gives every trace in it a higher chance, and joining families can end a trace's blindness.
    `blind_only` is quicker, for commands that leave the sample as it is.
    """
    exposed = exposed_traces(state)
    before = set(state.memory.get("exposed") or ())
    changed = before ^ exposed.keys()
    pulled: dict[str, dict[str, Task]] = defaultdict(dict)
    for task, work in sorted(state.assignments(), key=lambda pair: pair[1].saved_at):
        if (work.saved_at or work.other_at) and (task.trace_id in changed or not blind_only):
            pulled[task.rater][task.trace_id] = task
    for rater, tasks in pulled.items():
        revised = []
        for annotation in filter(was_pulled, state.corpus.annotations(rater, tasks, valid=None)):
            terms = terms_of(tasks[annotation.trace_id], state.pick(annotation.trace_id), exposed)
            if annotation.audit and (audit := annotation.audit.replace(**terms)) != annotation.audit:
                revised.append(annotation.replace(audit=audit))
        state.corpus.add_annotations(revised)
    if changed:
        state.memory.put("exposed", sorted(exposed))
    if lost := sorted(exposed.keys() - before):
        log.warning(
            "The labels of %s, such as %s, now count as assisted: each question is a copy of one that was "
            "sent with a pre-label. If the questions are not copies, `cotgold families --separate "
            "QUESTION_ID` makes them blind again.",
            *(counted(len(lost), "blind trace"), lost[0]),
        )


def update_after_families(corpus: WritableCorpus) -> None:
    """For commands outside the audit. Families change when the user says so, and as traces arrive."""
    if corpus.memory("audit").get("terms"):
        with open_state(corpus) as state:
            update_terms(state, blind_only=True)

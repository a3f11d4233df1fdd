"""The commands to run next for the unfinished tasks, with the flags that this audit needs."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence

from agreement.selection import is_adjudication
from annotate.audit.state import STUDIO, AuditState
from annotate.differences import content_digest
from annotate.gold import people_by_trace
from annotate.settings import SOLO
from annotate.tasks import Task
from schemas.corpus import GoldSet
from schemas.record import Record
from schemas.wording import counted

_DESTINATIONS = {False: "destination", True: "destination of rulings"}


class Step(Record):
    reason: str
    command: str
    """Words in capitals are for the user to fill in."""


def remember_destination(state: AuditState, flags: list[str], rulings: bool) -> None:
    state.memory.put(_DESTINATIONS[rulings], {"flags": flags})


def destination_flags(state: AuditState, rulings: bool = False) -> list[str]:
    """The flags that send tasks where the last ones went. The private server needs none."""
    for kind in (rulings, not rulings):
        if stored := state.memory.get(_DESTINATIONS[kind]):
            return list(stored["flags"])
    # 0.1.0 recorded the servers of its projects, and no folder.
    servers = sorted({project.server for project in state.projects()})
    if servers:
        return [] if STUDIO in servers else ["--url", servers[0]]
    return ["--to-files", "DIR"] if state.memory.get("filed") else []


def push_command(state: AuditState, *flags: str) -> str:
    return shlex.join(["cotgold", "annotate", "push", *flags, *destination_flags(state)])


def lacks_adjudicator(state: AuditState) -> bool:
    """Whether this is a team's audit in which nobody has been chosen to decide disputes."""
    team = state.terms is not None and state.terms.annotators != (SOLO,)
    named = state.memory.get("adjudicator") not in (None, SOLO)
    return team and not named and all(task.purpose != "adjudication" for task in state.tasks.values())


def adjudicate_command(state: AuditState, *flags: str) -> str:
    if not flags and lacks_adjudicator(state):
        flags = ("--adjudicator", "NAME")
    return shlex.join(["cotgold", "annotate", "adjudicate", *flags, *destination_flags(state, rulings=True)])


def pull_command(state: AuditState, rulings: bool = False) -> str:
    flags = destination_flags(state, rulings)
    return shlex.join(["cotgold", "annotate", "pull", *(["EXPORT.json"] if _to_files(flags) else flags)])


def next_steps(state: AuditState, gold: GoldSet) -> list[Step]:
    """First what only the lead can do, then the queues that are being worked on, and last the release."""
    disputes = _open_disputes(state, gold.unresolved)
    rulings = state.unfinished_adjudications()
    deciding = [state.tasks[w.awaited] for t, w in rulings if w.awaited and t.settles in disputes]
    labelling = [state.tasks[work.awaited] for _, work in state.labelling() if work.awaited]
    steps = [*_for_labelling(state, labelling)]
    skipped = sum(work.state == "skipped" for task, work in rulings if task.settles in disputes)
    if unasked := len(disputes - {task.settles for task in _sent(state, deciding, True)}):
        why = f" The adjudicator skipped {skipped:,}: add --adjudicator NAME to ask someone else." * bool(
            skipped
        )
        if lacks_adjudicator(state):
            why = f" Name the person who decides, or {SOLO} for yourself:"
        reason = f"People differ on {counted(unasked, 'trace')}, which no adjudicator has received yet.{why}"
        steps.append(Step(reason=reason, command=adjudicate_command(state)))
    elif len(deciding) < len(rulings):
        reason = (
            f"The adjudicator's queue has {counted(len(rulings) - len(deciding), 'task')} no longer in "
            "dispute. To clear the queue of these:"
        )
        steps.append(Step(reason=reason, command=adjudicate_command(state)))
    steps += _for_waiting(state, _sent(state, labelling, False), _sent(state, deciding, True))
    if not (labelling or disputes):
        steps.append(
            Step(reason="No task is waiting. To release the gold:", command="cotgold release VERSION")
        )
    return steps


def _to_files(flags: Sequence[str]) -> bool:
    return "--to-files" in flags[:1]


def _open_disputes(state: AuditState, unresolved: Sequence[str]) -> set[tuple[str, ...]]:
    """Each open dispute, as the `settles` field of the task that would decide it."""
    return {
        tuple(sorted(content_digest(a) for a in annotations if not is_adjudication(a)))
        for _, annotations in (people_by_trace(state.corpus, unresolved) if unresolved else ())
    }


def _sent(state: AuditState, tasks: Sequence[Task], rulings: bool) -> list[Task]:
    """The tasks that were in a queue or a file when cotgold last looked."""
    flags = destination_flags(state, rulings)
    if _to_files(flags):
        keys = set(state.memory.get("filed") or ())
    else:
        server = flags[1] if flags else STUDIO
        keys = {key for p in state.projects() if p.server == server for key in p.keys.values()}
    return [task for task in tasks if task.key in keys]


def _for_labelling(state: AuditState, awaited: Sequence[Task]) -> Iterator[Step]:
    works, team = state.labelling(), state.annotators
    for name, count in sorted(Counter(t.annotator for t, w in works if w.unfinished).items()):
        if name not in team:
            reason = (
                f"{name} is no longer an annotator, but has {counted(count, 'unfinished task')}. To "
                "reassign the work:"
            )
            yield Step(reason=reason, command=push_command(state, "--without", name))
    if stranded := sum(work.stranded for _, work in works):
        reason = f"Saved from another account, and not yet sent back: {counted(stranded, 'task')}."
        yield Step(reason=reason, command=pull_command(state))
    if unsent := len(awaited) - len(_sent(state, awaited, False)):
        yield Step(reason=f"In nobody's queue yet: {counted(unsent, 'task')}.", command=push_command(state))
    if skipped := sum(work.state == "skipped" and task.annotator in team for task, work in works):
        reason = f"Skipped: {counted(skipped, 'task')}. A release does not need them. To send them again:"
        yield Step(reason=reason, command=push_command(state, "--retry-skipped"))
    held = {task.trace_id for task, work in works if work.state != "withdrawn"}
    picks = state.design().picks.values()
    if orphans := sum(pick.method != "practice" and pick.trace_id not in held for pick in picks):
        named = [word for name in (*team, "NAME") for word in ("-a", name)]
        reason = (
            f"No annotator can take {counted(orphans, 'trace')}. A release does not need them. To add an "
            "annotator:"
        )
        yield Step(reason=reason, command=push_command(state, *named))


def _for_waiting(state: AuditState, labelling: Sequence[Task], deciding: Sequence[Task]) -> Iterator[Step]:
    team = state.annotators
    for tasks, rulings in ((labelling, False), (deciding, True)):
        counts = sorted(Counter(task.annotator for task in tasks).items())
        if not counts:
            continue
        waiting = ", ".join(f"{name} ({count:,})" for name, count in counts)
        reason = (
            f"{'Disputes' if rulings else 'Tasks'} are waiting for {waiting}. When work has been submitted:"
        )
        yield Step(reason=reason, command=pull_command(state, rulings))
        if rulings:
            command = adjudicate_command(state, "--adjudicator", "NAME")
            yield Step(reason="If the adjudicator cannot continue:", command=command)
        elif len(team) > 1:
            yield Step(reason="If someone cannot continue:", command=push_command(state, "--without", "NAME"))
        else:
            command = push_command(state, "--without", team[0], "-a", "NAME")
            yield Step(reason=f"To have someone take over from {team[0]}:", command=command)

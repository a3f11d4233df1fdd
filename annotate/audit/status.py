"""The audit's progress, as of the last pull. It needs no server."""

from collections import Counter, defaultdict
from typing import ClassVar

from annotate.audit.next_steps import Step, next_steps
from annotate.audit.provenance import exposed_traces
from annotate.audit.remarks import Remark, find_faults_to_fix, find_mended, flags_and_comment
from annotate.audit.state import AuditState
from annotate.changes import PrelabelChange, measure_change
from annotate.progress import Workload, length_band, workload
from annotate.tasks import State
from schemas.corpus import WritableCorpus, pages
from schemas.record import Record
from schemas.result import Summarised

_PAGE = 200
# A judge gets some short traces right, so a few untouched tasks are normal.
_UNTOUCHED_TASKS, _UNTOUCHED_SHARE = 3, 0.8


class TaskStatus(Record):
    annotator: str
    trace_id: str
    state: State
    draft: bool


class CoreStatus(Record):
    traces: int
    done: int
    """By two people."""


class AuditStatus(Summarised, Record):
    annotators: list[Workload]
    """Practice and adjudication have rows of their own."""
    lengths: list[Workload]
    """By characters of reasoning, without practice and adjudication."""
    gold: dict[str, int]
    """Traces by origin and review, such as `blind double`."""
    unresolved: list[str]
    flags: list[Remark]
    mended: list[Remark]
    faults: list[Remark]
    """Of the tasks that are waiting to be fixed."""
    core: CoreStatus
    tasks: list[TaskStatus]
    next_steps: list[Step]

    _shown: ClassVar = ("annotators", "unresolved", "flags")
    _table: ClassVar = "annotators"

    @property
    def warnings(self) -> list[str]:
        """One sentence for each annotator who seems to submit pre-labels unchecked, and what that does."""
        found = [
            f"{row.name} submitted {row.changed.untouched:,} of {row.changed.tasks:,} assisted tasks "
            "without any change."
            for row in self.annotators
            if not row.name.endswith(":practice")
            and row.changed.untouched >= max(_UNTOUCHED_TASKS, _UNTOUCHED_SHARE * row.changed.tasks)
        ]
        effect = (
            "If nobody checked these tasks, their gold is only the judge's own labels. Ask before you "
            "release it. Annotators can open a submitted task, correct it and press Update."
        )
        return [*found, effect] if found else []


def status(corpus: WritableCorpus) -> AuditStatus:
    state = AuditState(corpus)
    state.require_tasks()
    characters = {head.id: head.characters for head in corpus.heads()}
    by_rater, by_length, flags = defaultdict(list), defaultdict(list), []
    for task, work in state.assignments():
        by_rater[task.purpose != "audit", task.rater].append((task, work))
        if task.purpose == "audit":
            by_length[length_band(characters[task.trace_id])].append((task, work))
        flags += flags_and_comment(task, work)
    changes, gold = _changes(state), corpus.gold()
    tiers = Counter(f"{a.tier.origin} {a.tier.review}" for a in gold.annotations if a.tier)
    return AuditStatus(
        annotators=[workload(name, by_rater[aside, name], changes) for aside, name in sorted(by_rater)],
        lengths=[workload(name, by_length[place, name], changes) for place, name in sorted(by_length)],
        gold=dict(sorted(tiers.items())),
        unresolved=gold.unresolved,
        flags=flags,
        mended=find_mended(state),
        faults=find_faults_to_fix(state),
        core=_core(state),
        tasks=[
            TaskStatus(annotator=task.rater, trace_id=task.trace_id, state=work.state, draft=work.draft)
            for task, work in state.assignments()
        ],
        next_steps=next_steps(state, gold),
    )


def _core(state: AuditState) -> CoreStatus:
    exposed, states = exposed_traces(state), defaultdict(list)
    for task, work in state.labelling():
        if work.state != "withdrawn" and (pick := state.pick(task.trace_id)) and pick.core:
            states[task.trace_id].append(work.state)
    pairs = [own for trace_id, own in states.items() if len(own) > 1 and trace_id not in exposed]
    return CoreStatus(traces=len(pairs), done=sum(own.count("done") > 1 for own in pairs))


def _changes(state: AuditState) -> dict[str, PrelabelChange]:
    """From the judge's marks to the finished work, by task."""
    assisted = [task for task, work in state.labelling() if task.seeded_by and work.state == "done"]
    keys = {(task.rater, task.trace_id): task.key for task in assisted}
    changes = {}
    for page in pages(assisted, _PAGE):
        prelabels = {task.key: state.prelabel(task.key) for task in page}
        for rater in {task.rater for task in page}:
            finished = state.corpus.annotations(rater, (t.trace_id for t in page if t.rater == rater))
            for trace, annotation in state.corpus.with_traces(finished):
                key = keys[rater, trace.id]
                changes[key] = measure_change(prelabels[key], annotation, trace.reasoning)
    return changes

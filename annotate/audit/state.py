"""What the workspace remembers of its audit. Label Studio keeps none of this reliably."""

import gc
import secrets
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, TypeVar

from pydantic import ConfigDict, Field

from annotate.assignment import Roster
from annotate.sample_design import SampleDesign
from annotate.sampling import ConditionDraw, Frame, Unit
from annotate.settings import AuditSettings
from annotate.tasks import Pick, Task, Work
from annotate.timing import Pace
from schemas.annotation import Annotation
from schemas.corpus import WritableCorpus
from schemas.errors import InputError
from schemas.provenance import BAD_TRACE, EDITED_BY_OTHER
from schemas.record import Record, digest

R = TypeVar("R", bound=Record)

STUDIO = "studio"
"""The private server's folder, and its name in the audit's state, since its port can change."""

_PRELABELS_A_KEY = 50
"""Pre-labels stored under one key. They are read in order, and a query for each would be slow."""


class Project(Record):
    """One person's project on one server."""

    model_config = ConfigDict(serialize_by_alias=True)

    server: str
    annotator: str
    adjudication: bool
    id: int = Field(alias="project")
    created_at: str
    """With the id, this tells the project from one on a server that was set up again."""
    user: int | None
    """Null for a lead who works alone, under whichever account."""
    keys: dict[int, str] = Field(default_factory=dict)
    """The key of each task seen there, by the server's id."""


class AuditState:
    """`commit` writes all changes in one transaction, so an interruption cannot store only some of them."""

    def __init__(self, corpus: WritableCorpus) -> None:
        self.corpus = corpus
        self.memory = corpus.memory("audit")
        self._held: dict[str, Any] = {}
        self._prelabel_key = ""
        self._fetch: Callable[[str], Any] = lru_cache(maxsize=8)(self.memory.get)
        self.id: str = self.memory.get("id") or secrets.token_hex(6)
        """Tells this workspace's projects and tasks from another's on the same server."""
        stored = self.memory.get("terms")
        self.terms = AuditSettings.model_validate(stored) if stored else None
        self.tasks = self._read("task/", Task)
        self.works = {first: _upgraded(work) for first, work in self._read("work/", Work).items()}
        self._picks = self._read("pick/", Pick)

    @property
    def annotators(self) -> tuple[str, ...]:
        """Those of the last push, and none before the first."""
        return self.terms.annotators if self.terms else ()

    def _read(self, prefix: str, kind: type[R]) -> dict[str, R]:
        return {key[len(prefix) :]: kind.model_validate(value) for key, value in self.memory.items(prefix)}

    def _hold(self, key: str, record: Record) -> None:
        self._held[key] = record.model_dump(mode="json", exclude_none=True)

    def commit(self) -> None:
        if self._held:
            self.memory.put_many({"id": self.id, **self._held})
            self._held = {}

    def require_tasks(self) -> None:
        if not self.tasks:
            raise InputError("This workspace has not sent any tasks yet. Run `cotgold annotate push` first.")

    def design(self) -> SampleDesign:
        picks = sorted(self._picks.values(), key=lambda pick: pick.position)
        frames = list(self._read("frame/", Frame).values())
        return SampleDesign(
            frames, self._read("toss/", ConditionDraw), {pick.trace_id: pick for pick in picks}
        )

    def set_design(self, design: SampleDesign, terms: AuditSettings) -> None:
        before = self.design()
        self._held["terms"] = terms.model_dump(mode="json")
        for i, frame in enumerate(design.frames):
            if frame not in before.frames:
                self._hold(f"frame/{i:06}", frame)
        for question_id in design.conditions.keys() - before.conditions.keys():
            self._hold(f"toss/{question_id}", design.conditions[question_id])
        for trace_id, pick in design.picks.items():
            if pick != before.picks.get(trace_id):
                self._hold(f"pick/{trace_id}", pick)
        self.terms, self._picks = terms, dict(design.picks)

    def pick(self, trace_id: str) -> Pick | None:
        return self._picks.get(trace_id)

    def key(self, *about: object) -> str:
        return digest(self.id, *about)[:16]

    def add_task(self, task: Task, prelabel: Annotation) -> None:
        if self._prelabel_key not in self._held or len(self._held[self._prelabel_key]) == _PRELABELS_A_KEY:
            self._prelabel_key = f"prelabels/{task.key}"
        self._held.setdefault(self._prelabel_key, {})[task.key] = prelabel.model_dump_json(exclude_none=True)
        self.tasks[task.key] = task.replace(prelabel_key=self._prelabel_key)
        self._hold(f"task/{task.key}", self.tasks[task.key])
        if task.key == task.first:
            self.set_work(task.key, Work(awaited=task.key))

    def prelabel(self, key: str) -> Annotation:
        prelabel_key = self.tasks[key].prelabel_key
        return Annotation.model_validate_json(
            (self._held.get(prelabel_key) or self._fetch(prelabel_key))[key]
        )

    def set_work(self, first: str, work: Work) -> None:
        if work != self.works.get(first):
            self.works[first] = work
            self._hold(f"work/{first}", work)

    def update_work(self, first: str, **changes: object) -> None:
        self.set_work(first, self.works[first].replace(**changes))

    def withdraw(self, first: str) -> None:
        self.update_work(first, state="withdrawn", awaited=None, draft=False)

    def projects(self) -> list[Project]:
        return [Project.model_validate(value) for _, value in self.memory.items("desk/")]

    def assignments(self) -> list[tuple[Task, Work]]:
        """Each task as it was first sent, with its state, in the order of the queues."""
        pairs = [(self.tasks[first], work) for first, work in self.works.items()]
        return sorted(pairs, key=lambda pair: (pair[0].position, pair[0].annotator, pair[0].key))

    def labelling(self) -> list[tuple[Task, Work]]:
        return [(task, work) for task, work in self.assignments() if task.purpose != "adjudication"]

    def unfinished_adjudications(self) -> list[tuple[Task, Work]]:
        return [(t, w) for t, w in self.assignments() if t.purpose == "adjudication" and w.unfinished]

    def roster(self, design: SampleDesign, units: Mapping[str, Unit], terms: AuditSettings) -> Roster:
        assignments = self.assignments()
        roster = Roster(design.picks, units, terms, Pace.of(assignments, units))
        for task, work in assignments:
            roster.recall(task, work)
        for name in terms.annotators:
            roster.recall_labels(name, self.corpus.annotated_ids(name, valid=None))
        return roster

    def queues(self, rulings_only: bool = False) -> dict[tuple[str, bool], list[Task]]:
        """The tasks awaited in each queue, by its person and whether it is for adjudication."""
        queues: dict[tuple[str, bool], list[Task]] = {}
        for task, work in self.assignments():
            if rulings_only and task.purpose != "adjudication":
                continue
            queue = queues.setdefault((task.annotator, task.purpose == "adjudication"), [])
            queue += [self.tasks[work.awaited]] if work.awaited else []
        return dict(sorted(queues.items(), key=lambda item: item[0][::-1]))


def _upgraded(work: Work) -> Work:
    """0.1.0 stored as done an unusable trace, and work from another account. A pull sends that back."""
    if work.state == "done" and EDITED_BY_OTHER in work.flags:
        return work.replace(state="returned", other_at=work.saved_at)
    if work.state == "done" and BAD_TRACE in work.flags:
        return work.replace(state="unusable")
    return work


@contextmanager
def open_state(corpus: WritableCorpus) -> Iterator[AuditState]:
    # Tasks are millions of small containers, and searching them for cycles took a fifth of the time.
    usual = gc.get_threshold()
    gc.set_threshold(200_000)
    try:
        with corpus.lock("the audit"):
            yield AuditState(corpus)
    finally:
        gc.set_threshold(*usual)


def read_units(corpus: WritableCorpus) -> dict[str, Unit]:
    families = corpus.families()
    units = {
        h.id: Unit(h.id, h.question_id, families[h.question_id], (h.model, h.domain or ""), h.characters)
        for h in corpus.heads()
    }
    if not units:
        raise InputError("The workspace has no traces. Run `cotgold run FILE` first.")
    return units

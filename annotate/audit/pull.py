"""Brings submitted work into the workspace, and sends faulty work back."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import ClassVar

from pydantic import TypeAdapter, ValidationError

from annotate.audit.projects import STUDIO, StudioProjects, connect, known_projects, prefetched
from annotate.audit.state import AuditState, open_state
from annotate.differences import content_digest
from annotate.exports import ExportedTask, Submission
from annotate.faults import departures, explain_faults, located
from annotate.gold import SETTLES
from annotate.results import Item, read_result
from annotate.screen.panes import TASK_KEY
from annotate.tasks import Task, Work
from judger.answers import final_verdict
from schemas.annotation import Annotation
from schemas.corpus import WritableCorpus
from schemas.errors import InputError
from schemas.files.json_stream import read_json_rows
from schemas.files.rows import Problem
from schemas.protocols import Progress, no_progress
from schemas.provenance import BAD_TRACE, EDITED_BY_OTHER, Audit
from schemas.record import Record, field_faults
from schemas.result import Summarised
from schemas.trace import Trace

log = logging.getLogger("cotgold")

_ITEMS = TypeAdapter(list[Item])
_PAGE = 100


class Remark(Record):
    annotator: str
    trace_id: str
    message: str


class Pulled(Summarised, Record):
    new: int
    revised: int
    unchanged: int
    skipped: int
    returned: int
    """Faulty, and so out of gold. They are counted in no other number."""
    raters: list[str]
    judge: str | None
    mended: list[Remark]
    faults: list[Remark]
    departures: list[Remark]
    """From the guide, in annotations that are valid all the same."""
    flags: list[Remark]
    """Flags and comments."""
    problems: list[str]
    """Records that could not be read."""

    _shown: ClassVar = ("new", "revised", "unchanged", "skipped", "returned", "problems")


def pull(
    corpus: WritableCorpus,
    files: Sequence[Path] = (),
    *,
    url: str | None = None,
    token: str | None = None,
    progress: Progress = no_progress,
) -> Pulled:
    """From export files if any are given, and else from the server. Pulling again changes nothing."""
    if files and url:
        raise InputError("Work comes from a server or from files. Leave out --url or the files.")
    with open_state(corpus) as state:
        state.require_tasks()
        intake = _Intake(state)
        for path in files:
            done = 0
            for page in _read_export(path, state, intake.problems):
                intake.take(page)
                progress(f"Reading {path.name}", done := done + len(page), 0)
        if not files:
            with connect(corpus, url, token) as connection:
                _pull_server(StudioProjects(state, connection), state, intake, progress)
        return intake.report()


def _pull_server(projects: StudioProjects, state: AuditState, intake: "_Intake", progress: Progress) -> None:
    listed = []
    for person, adjudication in state.queues():
        if project := projects.find(person, adjudication):
            listed.append((project, projects.task_ids(project.id)))
        elif projects.had(person, adjudication):
            log.warning(
                "The project of %s is gone. What was pulled is kept, and `cotgold annotate push` sends the "
                "unfinished tasks again.",
                person,
            )
    elsewhere = sorted({project.server for project in known_projects(state)} - {projects.name})
    if not listed and not any(projects.had(*queue) for queue in state.queues()):
        places = ["`cotgold studio`" if name == STUDIO else f"--url {name}" for name in elsewhere]
        remedy = f"Pull from {' or '.join(places)}." if places else "Push again, or name the export files."
        raise InputError(f"{projects.server.url} has no tasks of this workspace. {remedy}")
    done, total = 0, sum(len(ids) for _, ids in listed)
    for project, ids in listed:
        for page in prefetched(projects.export(project, ids)):
            intake.take(page)
            progress("Fetching tasks", done := done + len(page), total)
    projects.deliver(progress, "returns")


def _read_export(path: Path, state: AuditState, problems: list[str]) -> Iterator[list[ExportedTask]]:
    page, ours, foreign = [], 0, 0
    for row in read_json_rows(path):
        if isinstance(row, Problem):
            problems.append(f"{path}: {row}")
            continue
        if isinstance(row.value, dict) and TASK_KEY in row.value:
            raise InputError(f"{path} is a JSON-MIN export, which drops the links. Export as JSON.")
        try:
            task = ExportedTask.model_validate(row.value)
        except ValidationError as error:
            field, message = field_faults(error)[0]
            problems.append(f"{path}: {Problem(row.where, field, message)}; export the project again as JSON")
            continue
        foreign += task.key not in state.tasks
        ours += task.key in state.tasks
        page.append(task)
        if len(page) == _PAGE:
            yield page
            page = []
    yield page
    if not ours and (foreign or problems):
        cause = f" ({problems[0]})" if problems and not foreign else ""
        raise InputError(
            f"{path} has no task of this workspace{cause}. Export the project as JSON, and pull it in the "
            "workspace that pushed it."
        )
    if not ours:
        log.warning("%s is empty. An export holds only the tasks that have been submitted.", path)
    if foreign:
        problems.append(
            f"{path}: {foreign} tasks are not from this workspace; pull them in the one that pushed them"
        )


class _Intake:
    def __init__(self, state: AuditState) -> None:
        self._state = state
        self._owners = {(project.annotator, project.id): project.user for project in known_projects(state)}
        self._before = dict(state.works)
        self._seen: set[str] = set()
        self._read: dict[str, Annotation] = {}
        """Without their nodes, by first task."""
        self._outcomes: dict[str, str] = {}
        self._faults: dict[str, list[str]] = {}
        self._departures: dict[str, list[str]] = {}
        self.problems: list[str] = []

    def take(self, page: Sequence[ExportedTask]) -> None:
        state = self._state
        ours = [(state.tasks[exported.key], exported) for exported in page if exported.key in state.tasks]
        traces = {t.id: t for t in state.corpus.traces(task.trace_id for task, e in ours if e.annotations)}
        read = []
        for task, exported in ours:
            owner = self._owners.get((task.annotator, exported.project or 0))
            submission, work = exported.submission(owner), state.works[task.first]
            if task.key == work.awaited or task.key in work.seconds:
                work = work.model_copy(update={"draft": bool(exported.drafts)})
            if submission and submission.was_cancelled:
                work = _skipped(task, work)
            elif submission:
                self._seen.add(task.first)
                if submission.saved_at > work.saved_at and (
                    annotation := self._annotation(task, submission, owner, traces[task.trace_id], work)
                ):
                    work = self._review(task, submission, annotation, traces[task.trace_id], work)
                    read.append((task, annotation))
            state.set_work(task.first, work)
        # The annotations go first: after an interruption, reading them again is harmless.
        outcomes = state.corpus.add_annotations([annotation for _, annotation in read])
        for (task, annotation), outcome in zip(read, outcomes, strict=True):
            if outcome.status == "refused":
                raise InputError(
                    f"{task.rater}'s work on {task.trace_id} cannot be stored: {outcome.reason}."
                )
            self._outcomes.setdefault(task.first, outcome.status)
            self._read[task.first] = annotation.model_copy(update={"nodes": (), "links": ()})
        state.commit()

    def _annotation(
        self, task: Task, submission: Submission, owner: int | None, trace: Trace, work: Work
    ) -> Annotation | None:
        try:
            items = _ITEMS.validate_python(submission.result or [])
        except ValidationError as error:
            field, message = field_faults(error)[0]
            self.problems.append(f"{task.rater}, {trace.id}: result.{field}: {message}; submit it again")
            return None
        marks = read_result(items, trace.reasoning, self._state.prelabel(task.key), task.rater)
        annotation, mended = marks.annotation, marks.mended
        if not items and "boundaries" not in annotation.layers:
            # Nothing at all would pass for a light task that found no answer.
            annotation = annotation.model_copy(update={"layers": ("boundaries", *annotation.layers)})
        elif items and annotation.final_verdict is None:
            verdict = final_verdict(trace, annotation.nodes).verdict
            annotation = annotation.model_copy(update={"final_verdict": verdict})
            mended += (f"no final verdict was given, so the answer checker's stands: {verdict}",)
        pick = self._state.pick(trace.id)
        audit = Audit(
            condition=task.condition,
            seeded_by=task.seeded_by,
            seed_fingerprint=task.seed_fingerprint,
            role="adjudicator" if task.purpose == "adjudication" else "annotator",
            selection=pick.selection if pick else None,
            core=bool(pick and pick.core),
            practice=task.purpose == "practice",
            guide_version=task.guide_version,
            seconds=sum(_seconds(task, submission, work).values()) or None,
            comment=marks.comment,
            flags=marks.flags + ((EDITED_BY_OTHER,) if submission.by_other(owner) else ()),
            mended=mended,
        )
        metadata = {SETTLES: list(task.settles)} if task.settles else {}
        return annotation.model_copy(update={"audit": audit, "metadata": metadata})

    def _review(
        self, task: Task, submission: Submission, annotation: Annotation, trace: Trace, work: Work
    ) -> Work:
        """Where the task stands after this submission. A faulty one becomes a new task."""
        state, audit, text = self._state, annotation.audit, trace.reasoning
        assert audit is not None
        faults = explain_faults(annotation, text)
        done = Work(
            state="done",
            saved_at=submission.saved_at,
            seconds=_seconds(task, submission, work),
            nodes=len(annotation.nodes),
            flags=audit.flags,
            comment=audit.comment,
            draft=work.draft,
        )
        self._faults.pop(task.first, None)
        self._departures[task.first] = [] if faults else [located(n, text) for n in departures(annotation)]
        if not faults or BAD_TRACE in audit.flags:
            return done
        if work.state == "withdrawn":
            return done.model_copy(update={"state": "withdrawn"})
        key = state.key(task.key, submission.saved_at, content_digest(annotation))
        again = annotation if submission.result else state.prelabel(task.key)
        state.add_task(task.model_copy(update={"key": key, "faults": tuple(faults)}), again)
        self._faults[task.first] = [located(fault, text) for fault in faults]
        return done.model_copy(update={"state": "returned", "awaited": key})

    def report(self) -> Pulled:
        works = self._state.works
        good = [status for first, status in self._outcomes.items() if first not in self._faults]
        mended, faults, departed, flags = [], [], [], []
        for first, annotation in self._read.items():
            audit = annotation.audit
            who = {"annotator": annotation.annotator, "trace_id": annotation.trace_id}
            assert audit is not None
            mended += [Remark(**who, message=slip) for slip in audit.mended]
            faults += [Remark(**who, message=fault) for fault in self._faults.get(first, ())]
            departed += [Remark(**who, message=note) for note in self._departures[first]]
            flags += [Remark(**who, message=flag) for flag in audit.flags]
            flags += [Remark(**who, message=f"comment: {audit.comment}")] if audit.comment else []
        tasks = [self._state.tasks[first] for first in self._seen if works[first].state == "done"]
        return Pulled(
            new=good.count("stored"),
            revised=good.count("updated"),
            unchanged=len(self._seen - self._outcomes.keys()) + good.count("unchanged"),
            skipped=sum(w.state == "skipped" != self._before[first].state for first, w in works.items()),
            returned=len(self._faults),
            raters=sorted({task.rater for task in tasks if task.purpose == "audit"}),
            judge=self._state.terms.judge if self._state.terms else None,
            mended=mended,
            faults=faults,
            departures=departed,
            flags=flags,
            problems=self.problems,
        )


def _seconds(task: Task, submission: Submission, work: Work) -> dict[str, float]:
    return work.seconds | {task.key: max(0.0, submission.lead_time or 0.0)}


def _skipped(task: Task, work: Work) -> Work:
    if work.awaited != task.key:
        return work
    return work.model_copy(
        update={"state": "skipped", "awaited": None, "seconds": {task.key: 0.0} | work.seconds}
    )

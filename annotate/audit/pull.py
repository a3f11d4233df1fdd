"""Brings submitted work into the workspace, and sends faulty work back."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import ClassVar, NamedTuple

from pydantic import TypeAdapter, ValidationError

from annotate.audit.export_files import ExportOwners, read_export
from annotate.audit.imported import restore_imported, warn_of_replacing
from annotate.audit.next_steps import adjudicate_command, push_command
from annotate.audit.projects import StudioProjects, connect, is_answered, prefetched
from annotate.audit.provenance import exposed_traces, terms_of, update_terms
from annotate.audit.remarks import Remark, find_departures, flags_and_comment
from annotate.audit.returns import must_be_fixed, release_stand_in, retract, send_again
from annotate.audit.sightings import Sighting, was_deleted
from annotate.audit.state import STUDIO, AuditState, Project, open_state
from annotate.differences import content_digest
from annotate.exports import ExportedTask, Submission
from annotate.faults import departures, explain_faults, located, warn_of_contradicting_links
from annotate.gold import FLAGS_SHOWN, SETTLES
from annotate.results import Item, read_result
from annotate.settings import SOLO
from annotate.tasks import Task, Work
from schemas.annotation import Annotation
from schemas.corpus import WritableCorpus, pages
from schemas.errors import InputError, log
from schemas.protocols import Progress, no_progress
from schemas.provenance import BAD_TRACE, EDITED_BY_OTHER, Audit
from schemas.record import Record, field_faults
from schemas.result import Summarised
from schemas.trace import Trace
from schemas.wording import counted

_ITEMS = TypeAdapter(list[Item])


class Pulled(Summarised, Record):
    new: int
    revised: int
    unchanged: int
    skipped: int
    returned: int
    """Faulty, deleted or saved from another account, and so not in gold. The other counts omit them."""
    raters: list[str]
    judge: str | None
    mended: list[Remark]
    faults: list[Remark]
    departures: list[Remark]
    """Departures from the labelling guide in all valid annotations, including those of earlier pulls."""
    flags: list[Remark]
    """Flags and comments."""
    problems: list[str]
    """Records that could not be read."""
    send_command: str
    """The command that sends the returned tasks. A pull from a server has already done that."""

    _shown: ClassVar = ("new", "revised", "unchanged", "skipped", "returned", "problems")


def pull(
    corpus: WritableCorpus,
    files: Sequence[Path] = (),
    *,
    url: str | None = None,
    token: str | None = None,
    progress: Progress = no_progress,
) -> Pulled:
    """Pull from the export files if any are given, or else from the server. Pulling again changes nothing."""
    if files and url:
        raise InputError("A pull reads from a server or from files, not both. Leave out --url or the files.")
    with open_state(corpus) as state:
        state.require_tasks()
        intake = _Intake(state)
        if files:
            _pull_files(files, state, intake, progress)
        else:
            with connect(state, url, token) as projects:
                _pull_server(projects, state, intake, progress)
        warn_of_contradicting_links(corpus)
        return intake.report()


def pull_first(state: AuditState, projects: StudioProjects | None, progress: Progress) -> None:
    """Pull before tasks are reassigned, so that submitted work is not asked for again."""
    if projects is None:
        log.warning(
            "Tasks that were submitted but not yet pulled will be sent again. If there are any, pull their "
            "export, and tell the other annotators to leave those tasks."
        )
        return
    intake = _Intake(state)
    _fetch(projects, state, intake, progress)
    if intake.stored:
        log.warning("Pulled %s first.", counted(intake.stored, "annotation"))
    for problem in intake.problems:
        log.warning("Skipped %s.", problem)


def _pull_files(files: Sequence[Path], state: AuditState, intake: "_Intake", progress: Progress) -> None:
    owners = ExportOwners(state)
    for path in files:
        done = 0
        for page in read_export(path, state.tasks, intake.problems):
            intake.take(page, owners)
            progress(f"Reading {path.name}", done := done + len(page), 0)
    intake.finish()


def _pull_server(projects: StudioProjects, state: AuditState, intake: "_Intake", progress: Progress) -> None:
    if not any(projects.had(*queue) or projects.find(*queue) for queue in state.queues()):
        elsewhere = sorted({project.server for project in state.projects()} - {projects.name})
        places = ["`cotgold studio`" if name == STUDIO else f"--url {name}" for name in elsewhere]
        remedy = f"Pull from {' or '.join(places)}." if places else "Push again, or name the export files."
        raise InputError(f"{projects.server.url} has no tasks of this workspace. {remedy}")
    _fetch(projects, state, intake, progress)
    projects.deliver(progress, "returns")


def _fetch(projects: StudioProjects, state: AuditState, intake: "_Intake", progress: Progress) -> None:
    listed, kept = [], "What was pulled is kept, and `cotgold annotate status` says how to continue."
    for person, adjudication in state.queues():
        if project := projects.find(person, adjudication):
            listed.append((project, projects.task_ids(project.id)))
            if gone := project.keys.keys() - set(projects.task_ids(project.id)):
                log.warning("The project of %s has lost %s. %s", person, counted(len(gone), "task"), kept)
        elif projects.had(person, adjudication):
            projects.forget_tasks(person, adjudication)
            log.warning("The project of %s is gone. %s", person, kept)
    owners = partial(_server_owner, state, [project for project, _ in listed], projects.server.user)
    done, total = 0, sum(len(ids) for _, ids in listed)
    for project, ids in listed:
        for page in prefetched(projects.read(project, ids)):
            intake.take(page, owners)
            projects.unanswered.update(t.id for t in page if t.id and not is_answered(t, project.user))
            progress("Fetching tasks", done := done + len(page), total)
    intake.finish()


def _server_owner(
    state: AuditState, projects: Sequence[Project], lead: int, exported: ExportedTask
) -> int | None:
    """The account that a task on this server belongs to. The lead may use any but an annotator's."""
    owners = {(project.annotator, project.id): project.user for project in projects}
    owner = owners.get((state.tasks[exported.key].annotator, exported.project or 0))
    team = set(owners.values()) - {None, lead}
    intruded = any(submission.completed_by in team for submission in exported.annotations)
    return lead if owner is None and intruded else owner


class _Save(NamedTuple):
    """The submission that counts in one copy of a task."""

    task: Task
    copy_id: str
    submission: Submission
    owner: int | None


class _Intake:
    def __init__(self, state: AuditState) -> None:
        self._state = state
        self._before = dict(state.works)
        self._exposed = exposed_traces(state)
        self._rounds: dict[tuple[str, str], list[str]] = defaultdict(list)
        """The first tasks of each rater and trace. An adjudicator may have had several."""
        for task, _ in state.assignments():
            self._rounds[task.rater, task.trace_id].append(task.key)
        self._sightings: dict[str, list[Sighting]] = defaultdict(list)
        self._seen: set[str] = set()
        self._invalid: list[_Save] = []
        """These wait until every task has been read, since another may hold valid work on the same trace."""
        self._edited: set[str] = set()
        """The first tasks whose owner submitted work that someone else then saved."""
        self._audits: dict[str, Audit] = {}
        """Of the annotations that were read, by first task."""
        self._outcomes: dict[str, str] = {}
        self._faults: dict[str, list[str]] = {}
        self._departures: dict[str, list[str]] = {}
        self.problems: list[str] = []

    @property
    def stored(self) -> int:
        return len(self._outcomes)

    def _superseded(self, first: str) -> bool:
        """The rater's stored annotation of this trace comes from a later task."""
        task, works = self._state.tasks[first], self._state.works
        return any(
            works[key].saved_at > works[first].saved_at for key in self._rounds[task.rater, task.trace_id]
        )

    def _is_news(self, task: Task, submission: Submission, owner: int | None) -> bool:
        work, at = self._state.works[task.first], submission.saved_at
        if not submission.by_other(owner):
            # An export may not show the account of what an earlier pull found to be someone else's.
            return at > work.saved_at and at != work.other_at
        if task.key == work.awaited or (work.stranded and at == work.other_at):
            return True
        later = at > max(work.saved_at, work.other_at)
        return (later or _was_miscredited(task, submission, work)) and not self._superseded(task.first)

    def take(self, page: Sequence[ExportedTask], owners: Callable[[ExportedTask], int | None]) -> None:
        state = self._state
        ours = [(state.tasks[exported.key], exported) for exported in page if exported.key in state.tasks]
        traces = {t.id: t for t in state.corpus.traces(task.trace_id for task, e in ours if e.annotations)}
        read = []
        for task, exported in ours:
            owner = owners(exported)
            submission, work = exported.submission(owner), state.works[task.first]
            self._sightings[task.first].append(sighting := Sighting.of(exported, owner))
            if work.saved_at and not work.saved_in and sighting.submitted_at == work.saved_at:
                work = work.replace(saved_in=exported.copy_id)
            if submission and submission.was_cancelled:
                work = work if submission.by_other(owner) else _skipped(task, submission, work)
            elif submission:
                self._seen.add(task.first)
                save, trace = _Save(task, exported.copy_id, submission, owner), traces[task.trace_id]
                if self._is_news(task, submission, owner) and (
                    annotation := self._annotation(save, trace, work)
                ):
                    if submission.by_other(owner):
                        work = self._review_other(save, annotation, work)
                        read.append((task, annotation))
                    elif must_be_fixed(annotation, trace.reasoning):
                        self._invalid.append(save)
                    else:
                        work = self._finished(save, annotation, trace, work)
                        read.append((task, annotation))
            state.set_work(task.first, work)
        self._store(read)

    def _take_invalid(self, saves: Sequence[_Save]) -> None:
        """Invalid work replaces valid work only if it was saved in the task that held that work."""
        state, read = self._state, []
        traces = {t.id: t for t in state.corpus.traces(save.task.trace_id for save in saves)}
        for save in saves:
            task, at = save.task, save.submission.saved_at
            work, trace = state.works[task.first], traces[task.trace_id]
            if at <= max(work.saved_at, work.ignored_at):
                continue
            if work.finished and work.saved_in not in ("", save.copy_id):
                state.update_work(task.first, ignored_at=at)
                log.warning(
                    "%s saved invalid marks on %s, after valid ones in another task of that trace. The valid "
                    "ones count. To replace them, submit valid marks in either task.",
                    *(task.rater, task.trace_id),
                )
            elif annotation := self._annotation(save, trace, work):
                state.set_work(task.first, self._returned(save, annotation, trace, work))
                read.append((task, annotation))
        self._store(read)

    def _store(self, read: Sequence[tuple[Task, Annotation]]) -> None:
        state = self._state
        warn_of_replacing(state, (task for task, _ in read if state.works[task.first].finished))
        # The annotations go first: after an interruption, reading them again is harmless.
        outcomes = state.corpus.add_annotations([annotation for _, annotation in read])
        for (task, annotation), outcome in zip(read, outcomes, strict=True):
            if outcome.status == "refused":
                raise InputError(
                    f"{task.rater}'s work on {task.trace_id} cannot be stored: {outcome.reason}."
                )
            self._outcomes.setdefault(task.first, outcome.status)
            assert annotation.audit is not None
            self._audits[task.first] = annotation.audit
        state.commit()

    def finish(self) -> None:
        """Handles what can be seen only after every task has been read, such as deletions."""
        state = self._state
        for page in pages(sorted(self._invalid, key=lambda save: save.submission.saved_at)):
            self._take_invalid(page)
        for first, sightings in self._sightings.items():
            self._find_deletion(first, sightings)
            self._find_undone_skip(first, sightings)
        for first, work in list(state.works.items()):
            if work.stranded:
                send_again(state, first, edited=first in self._edited)
                self._faults[first] = ["it was saved from another account"]
        for first, sightings in self._sightings.items():
            awaited = state.works[first].awaited
            state.update_work(
                first, draft=any(s.draft and (s.answered or s.key == awaited) for s in sightings)
            )
        for first, work in self._before.items():
            if work.handed_to and state.works[first].finished:
                release_stand_in(state, work.handed_to)
        state.commit()
        restore_imported(state)
        update_terms(state, blind_only=True)

    def _find_deletion(self, first: str, sightings: Sequence[Sighting]) -> None:
        work = self._state.works[first]
        if work.finished and was_deleted(work, sightings) and not self._superseded(first):
            changed = (s for s in sightings if s.key in work.seconds and s.changed_at > work.saved_at)
            restarted = next((s.key for s in changed if s.draft and not s.answered), None)
            retract(self._state, first, restarted)
            self._faults[first] = ["it was deleted in Label Studio after it was pulled"]
            self._seen.discard(first)

    def _find_undone_skip(self, first: str, sightings: Sequence[Sighting]) -> None:
        work = self._state.works[first]
        answered = {s.key for s in sightings if s.answered}
        for s in reversed(sightings) if work.state == "skipped" else ():
            if s.key in work.seconds and s.key not in answered and s.changed_at > work.skipped_at:
                again = "returned" if self._state.tasks[s.key].faults else "open"
                self._state.update_work(first, state=again, awaited=s.key)
                return

    def _annotation(self, save: _Save, trace: Trace, work: Work) -> Annotation | None:
        task, _, submission, owner = save
        try:
            items = _ITEMS.validate_python(submission.result or [])
        except ValidationError as error:
            field, message = field_faults(error)[0]
            self.problems.append(f"{task.rater}, {trace.id}: result.{field}: {message}; submit it again")
            return None
        marks = read_result(items, trace.reasoning, self._state.prelabel(task.key), task.rater)
        annotation, mended = marks.annotation, marks.mended
        if not items and "boundaries" not in annotation.layers:
            # An empty submission would otherwise look like a light task that found no answer.
            annotation = annotation.replace(layers=("boundaries", *annotation.layers))
        pick = self._state.pick(trace.id)
        audit = Audit(
            **terms_of(task, pick, self._exposed),
            role="adjudicator" if task.purpose == "adjudication" else "annotator",
            length_cap=task.length_cap,
            practice=task.purpose == "practice",
            guide_version=task.guide_version,
            seconds=sum(_seconds(task, submission, work).values()) or None,
            comment=marks.comment,
            flags=marks.flags + ((EDITED_BY_OTHER,) if submission.by_other(owner) else ()),
            mended=mended,
        )
        metadata = annotation.metadata | ({SETTLES: list(task.settles)} if task.settles else {})
        metadata |= {FLAGS_SHOWN: list(task.flags_shown)} if task.flags_shown else {}
        return annotation.replace(audit=audit, metadata=metadata)

    def _review_other(self, save: _Save, annotation: Annotation, work: Work) -> Work:
        """Work from another account never finishes a task. `finish` sends the task to its owner again."""
        task, _, submission, owner = save
        if _was_miscredited(task, submission, work):
            work = work.replace(miscredited=content_digest(annotation))
        owners = owner in (None, submission.completed_by)
        if owners:
            self._edited.add(task.first)
        work = work.replace(
            other_at=max(work.other_at, submission.saved_at),
            seconds=_seconds(task, submission, work) if owners else {task.key: 0.0} | work.seconds,
            flags=tuple(dict.fromkeys((*work.flags, EDITED_BY_OTHER))),
        )
        if work.state == "withdrawn" or work.awaited not in (None, task.key):
            return work
        return work.replace(state="returned", awaited=None)

    def _finished(self, save: _Save, annotation: Annotation, trace: Trace, work: Work) -> Work:
        """The task's state after a submission that needs no fix."""
        done = _submitted(save, annotation, work)
        found = departures(annotation) if done.state == "done" else ()
        self._departures[save.task.first] = [located(note, trace.reasoning) for note in found]
        return done

    def _returned(self, save: _Save, annotation: Annotation, trace: Trace, work: Work) -> Work:
        """The task's state after an invalid submission, which becomes a new task."""
        state, task, submission, text = self._state, save.task, save.submission, trace.reasoning
        done, faults = _submitted(save, annotation, work), explain_faults(annotation, text)
        if work.state == "withdrawn":
            return done.replace(state="withdrawn", handed_to=work.handed_to)
        key = state.key(task.key, submission.saved_at, content_digest(annotation))
        again = annotation if submission.result else state.prelabel(task.key)
        state.add_task(task.replace(key=key, faults=tuple(faults)), again)
        self._faults[task.first] = [located(fault, text) for fault in faults]
        return done.replace(state="returned", awaited=key)

    def report(self) -> Pulled:
        works = self._state.works
        good = [status for first, status in self._outcomes.items() if works[first].finished]
        mended, flags = [], []
        for first, audit in self._audits.items():
            mended += [Remark.on(self._state.tasks[first], slip) for slip in audit.mended]
            flags += flags_and_comment(self._state.tasks[first], audit)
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
            faults=[
                Remark.on(self._state.tasks[first], fault)
                for first, own in self._faults.items()
                for fault in own
            ],
            departures=find_departures(self._state, self._departures),
            flags=flags,
            problems=self.problems,
            send_command=(push_command if self._state.terms else adjudicate_command)(self._state),
        )


def _was_miscredited(task: Task, other: Submission, work: Work) -> bool:
    """An unchecked export gave it as the owner's. The lead's account may have become an annotator's since."""
    return work.finished and work.other_at < other.saved_at == work.saved_at and task.annotator != SOLO


def _seconds(task: Task, submission: Submission, work: Work) -> dict[str, float]:
    return work.seconds | {task.key: max(0.0, submission.lead_time or 0.0)}


def _submitted(save: _Save, annotation: Annotation, work: Work) -> Work:
    audit = annotation.audit
    assert audit is not None
    return Work(
        state="unusable" if BAD_TRACE in audit.flags else "done",
        saved_at=save.submission.saved_at,
        saved_in=save.copy_id,
        other_at=work.other_at,
        ignored_at=work.ignored_at,
        seconds=_seconds(save.task, save.submission, work),
        nodes=len(annotation.nodes),
        flags=audit.flags,
        comment=audit.comment,
        draft=work.draft,
    )


def _skipped(task: Task, skip: Submission, work: Work) -> Work:
    if work.awaited != task.key:
        return work
    seconds = {task.key: 0.0} | work.seconds
    return work.replace(state="skipped", awaited=None, seconds=seconds, skipped_at=skip.saved_at)

"""The audit on a Label Studio server: one account and one project for each person."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import cache
from typing import Any, Literal, TypeVar

from pydantic import TypeAdapter

from annotate.audit.state import STUDIO, AuditState, Project
from annotate.client import Server, ServerProject, clean_url
from annotate.exports import ExportedTask
from annotate.screen.panes import task_payload
from annotate.settings import SOLO
from annotate.studio.accounts import LEAD_EMAIL, Accounts, new_password
from annotate.studio.server import is_running, url_of
from annotate.tasks import Task
from annotate.vocabulary import TEXT
from schemas.corpus import pages
from schemas.errors import InputError, log
from schemas.files.atomic import write_file
from schemas.protocols import Progress
from schemas.record import Record, digest

T = TypeVar("T")
Scope = Literal["all", "returns", "rulings"]

WITHDRAWN_DRAFTS = "withdrawn-drafts"
"""The workspace's folder for the drafts of tasks that were taken out of a queue."""

_READ = 250
"""Tasks per request. Their ids must fit in a URL."""
_BATCH = 100
_BATCH_CHARACTERS = 2_000_000
_EXPORT = TypeAdapter(list[ExportedTask])


class Queue(Record):
    """What a person needs in order to start."""

    annotator: str
    adjudication: bool
    waiting: int
    sent: int
    """By this command."""
    link: str | None = None
    email: str | None = None
    password: str | None = None
    """Only of an account that cotgold made."""
    file: str | None = None


@contextmanager
def connect(state: AuditState, url: str | None, token: str | None) -> Iterator["StudioProjects"]:
    """Connect to `url`, or else to the workspace's running studio, or else to LABEL_STUDIO_URL."""
    accounts = Accounts.load(state.corpus.folder / STUDIO)
    own = url_of(accounts.port) if accounts.port and is_running(state.corpus.folder / STUDIO) else None
    url = url or (None if own else os.environ.get("LABEL_STUDIO_URL"))
    address = clean_url(url) if url else own
    if address is None:
        raise InputError(
            "No Label Studio is running for this workspace. Start `cotgold studio` in another terminal and "
            "wait until it is ready, or name your own server with --url."
        )
    private = address.replace("//localhost:", "//127.0.0.1:") == own
    token = (token if url else None) or (
        accounts.token if private else os.environ.get("LABEL_STUDIO_API_KEY")
    )
    if not token:
        raise InputError(
            f"{address} needs a token. Copy one from Account & Settings into LABEL_STUDIO_API_KEY."
        )
    with closing(Server(address, token.strip())) as server:
        yield StudioProjects(state, server, STUDIO if private else address)


def email_of(annotator: str) -> str:
    if "@" in annotator:
        return annotator.lower()
    plain = re.sub(r"[^a-z0-9]+", "-", annotator.lower()).strip("-")[:40]
    return f"{plain if plain == annotator.lower() else f'{plain}{digest(annotator)[:6]}'}@example.org"


def is_answered(task: ExportedTask, owner: int | None) -> bool:
    """Whether its owner's queue has stopped serving it. Someone else's skip does not stop that."""
    return any(not (done.was_cancelled and done.by_other(owner)) for done in task.annotations)


def batches(state: AuditState, tasks: Sequence[Task]) -> Iterator[list[dict[str, Any]]]:
    """The tasks' payloads, a few megabytes at a time."""
    for page in pages(tasks, _BATCH):
        traces = {trace.id: trace for trace in state.corpus.traces(task.trace_id for task in page)}
        shown = (task if task.faults else task.replace(first=task.key) for task in page)
        payloads = (task_payload(task, traces[task.trace_id], state.prelabel(task.key)) for task in shown)
        yield from pages(payloads, _BATCH, lambda payload: len(payload["data"][TEXT]), _BATCH_CHARACTERS)


def prefetched(items: Iterator[T]) -> Iterator[T]:
    """Makes the next item while this one is used, so that the server and this process work at once."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item


class StudioProjects:
    """The audit's projects on one server."""

    def __init__(self, state: AuditState, server: Server, name: str) -> None:
        self._state = state
        self.server, self.name = server, name
        self._on_server = self.server.projects()
        self.task_ids = cache(self.server.task_ids)
        """Listing is slow, and a command needs each project's tasks only as it found them."""
        self.unanswered: set[int] = set()
        """The ids of the tasks in which a pull has just found nothing by their owner."""
        self._known = {(d.annotator, d.adjudication): d for d in state.projects() if d.server == self.name}

    def _mark(self, annotator: str, adjudication: bool) -> str:
        return f"cotgold queue {self._state.key(annotator, adjudication)}"

    def _save(self, project: Project) -> Project:
        if project != self._known.get((project.annotator, project.adjudication)):
            self._known[project.annotator, project.adjudication] = project
            name = digest(project.server, project.annotator, project.adjudication)[:16]
            self._state.memory.put(f"desk/{name}", project.model_dump(mode="json"))
        return project

    def had(self, annotator: str, adjudication: bool) -> bool:
        return (annotator, adjudication) in self._known

    def find(self, annotator: str, adjudication: bool) -> Project | None:
        known = self._known.get((annotator, adjudication))
        if known and any((p.id, p.created_at) == (known.id, known.created_at) for p in self._on_server):
            return known
        # An interrupted push may have made the project and not recorded it.
        marked = [p for p in self._on_server if self._mark(annotator, adjudication) in p.description]
        return self._adopt(min(marked), annotator, adjudication) if marked else None

    def _create(self, annotator: str, adjudication: bool) -> Project:
        title = f"cotgold{' adjudication' if adjudication else ''}: {annotator}"
        self._account(annotator)
        created = self.server.create_project(title, self._mark(annotator, adjudication))
        self._on_server.append(created)
        return self._adopt(created, annotator, adjudication)

    def _adopt(self, found: ServerProject, annotator: str, adjudication: bool) -> Project:
        self.server.arrange(found.id)
        where = {"server": self.name, "project": found.id, "created_at": found.created_at}
        who = {"annotator": annotator, "adjudication": adjudication, "user": self._account(annotator)}
        return self._save(Project.model_validate(where | who))

    def _login(self, annotator: str) -> str:
        """The key of a password. The same address may have another on another server."""
        email = LEAD_EMAIL if annotator == SOLO else email_of(annotator)
        return email if self.name == STUDIO else f"{email} at {self.name}"

    def _account(self, annotator: str) -> int | None:
        if annotator == SOLO:
            return None
        email, folder = email_of(annotator), self._state.corpus.folder / STUDIO
        if email not in self.server.users():
            accounts = Accounts.load(folder)
            password = accounts.passwords.setdefault(self._login(annotator), new_password())
            accounts.save(folder)  # Before the account exists, so that its password cannot be lost.
            self.server.sign_up(email, password)
        return self.server.users()[email]

    def read(self, project: Project, ids: Sequence[int]) -> Iterator[list[ExportedTask]]:
        return (self.server.read_tasks(project.id, page) for page in pages(ids, _READ))

    def forget_tasks(self, annotator: str, adjudication: bool) -> None:
        """Records that a deleted project has no tasks."""
        self._save(self._known[annotator, adjudication].replace(keys={}))

    def _keys(self, project: Project) -> dict[int, str]:
        """Asks the server which tasks it has, since importing one again would duplicate it."""
        ids = self.task_ids(project.id)
        keys = {id: project.keys[id] for id in ids if id in project.keys}
        for page in self.read(project, [id for id in ids if id not in keys]):
            keys |= {task.id: task.key for task in page if task.id is not None}
        return dict(sorted(keys.items()))

    def _withdraw(self, project: Project, keys: dict[int, str]) -> None:
        """Deletes copies, and tasks that are no longer awaited, if the queue would still serve them."""
        tasks, works = self._state.tasks, self._state.works
        firsts = {key: id for id, key in reversed(keys.items())}
        awaited = {work.awaited for work in works.values()}
        spare = []
        for id, key in keys.items():
            if key in tasks:
                answered = key in works[tasks[key].first].seconds and id not in self.unanswered
                spare += [id] * (firsts[key] != id or not (key in awaited or answered))

        def unwanted(task: ExportedTask) -> bool:
            return not (is_answered(task, project.user) or (task.has_draft and task.key in awaited))

        for page in self.read(project, spare):
            for id in [task.id for task in page if task.id is not None and unwanted(task)]:
                if self._delete_if(project, id, unwanted):
                    del keys[id]

    def _delete_if(self, project: Project, id: int, unwanted: Callable[[ExportedTask], bool]) -> bool:
        """Whether the task is gone. The server has no conditional delete, so this reads it just before."""
        found = self.server.read_tasks(project.id, [id])
        export = None
        if any(task.has_draft and unwanted(task) for task in found):
            export = self.server.export_tasks(project.id, [id])
            found = _EXPORT.validate_json(export)
        for task in found:
            if not unwanted(task):
                return False
            if export:
                self._keep_draft(export, id, self._state.tasks[task.key])
            self.server.delete_task(id)
        return True

    def _keep_draft(self, export: bytes, id: int, task: Task) -> None:
        path = self._state.corpus.folder / WITHDRAWN_DRAFTS / f"{task.key}-{id}.json"
        write_file(path, export.decode())
        log.warning(
            "%s is no longer in the queue of %s. Its draft is kept in %s.",
            task.trace_id,
            task.annotator,
            path,
        )

    def deliver(self, progress: Progress, scope: Scope = "all") -> list[Queue]:
        """Puts each awaited task in its queue if it is missing. `scope` can limit which tasks."""
        plans = []
        for (annotator, adjudication), awaited in self._state.queues(scope == "rulings").items():
            due = [task for task in awaited if scope != "returns" or task.key != task.first]
            project = self.find(annotator, adjudication)
            if project or (due and scope != "returns"):
                project = project or self._create(annotator, adjudication)
                self.server.update_screen(project.id)
                keys = self._keys(project)
                self._withdraw(project, keys)
                present = set(keys.values())
                plans.append((project, keys, len(awaited), [task for task in due if task.key not in present]))
        done, total, queues = 0, sum(len(missing) for *_, missing in plans), []
        for project, keys, waiting, missing in plans:
            ids: list[int] = []
            for batch in prefetched(batches(self._state, missing)):
                ids += self.server.import_tasks(project.id, batch)
                done += len(batch)
                progress("Sending tasks", done, total)
            if len(ids) == len(missing):
                keys |= {id: task.key for id, task in zip(ids, missing, strict=True)}
            queues.append(self._queue(self._save(project.replace(keys=keys)), waiting, len(missing)))
        return queues

    def _queue(self, project: Project, waiting: int, sent: int) -> Queue:
        passwords = Accounts.load(self._state.corpus.folder / STUDIO).passwords
        email = self._login(project.annotator).partition(" ")[0]
        return Queue(
            annotator=project.annotator,
            adjudication=project.adjudication,
            waiting=waiting,
            sent=sent,
            link=self.server.queue_link(project.id),
            email=email if project.annotator != SOLO or self.name == STUDIO else None,
            password=passwords.get(self._login(project.annotator)),
        )

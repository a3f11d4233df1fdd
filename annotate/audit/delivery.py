"""Gets the awaited tasks to people: on a server, or as files for someone to import."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from pydantic import Field

from annotate.audit.next_steps import remember_destination
from annotate.audit.projects import Queue, StudioProjects, batches, connect, email_of
from annotate.audit.state import STUDIO, AuditState
from annotate.screen.config import instructions, labelling_config
from annotate.tasks import Task
from schemas.errors import InputError
from schemas.files.atomic import replacing, write_file
from schemas.protocols import Progress
from schemas.record import Record


class Destination(Record):
    """The workspace's running studio, unless a server or a folder is named."""

    url: str | None = None
    token: str | None = Field(default=None, repr=False)
    folder: Path | None = None


class Delivery(NamedTuple):
    """An open destination: a server's projects, or else a folder."""

    state: AuditState
    projects: StudioProjects | None
    folder: Path | None

    def send(self, progress: Progress, rulings_only: bool = False) -> list[Queue]:
        if self.projects:
            url = self.projects.name
            remember_destination(self.state, [] if url == STUDIO else ["--url", url], rulings_only)
            return self.projects.deliver(progress, "rulings" if rulings_only else "all")
        assert self.folder is not None
        remember_destination(self.state, ["--to-files", str(self.folder.resolve())], rulings_only)
        return _write_files(self.state, self.folder, rulings_only, progress)


@contextmanager
def open_destination(state: AuditState, destination: Destination) -> Iterator[Delivery]:
    """Fails before anything is drawn, so that a wrong address stores no settings."""
    if destination.folder is None:
        with connect(state, destination.url, destination.token) as projects:
            yield Delivery(state, projects, None)
        return
    if destination.url:
        raise InputError("Tasks go to a server or to files, not both. Leave out --url or --to-files.")
    destination.folder.mkdir(parents=True, exist_ok=True)
    yield Delivery(state, None, destination.folder)


def _write_files(state: AuditState, folder: Path, rulings_only: bool, progress: Progress) -> list[Queue]:
    """Importing a file twice duplicates its tasks, so new tasks go in a new, numbered file."""
    for name, content in (("config.xml", labelling_config()), ("instructions.html", instructions())):
        write_file(folder / name, content)
    numbers: dict[str, int] = state.memory.get("filed") or {}
    queues = []
    for (annotator, adjudication), awaited in state.queues(rulings_only).items():
        own = [
            task
            for task in state.tasks.values()
            if (task.annotator, task.purpose == "adjudication") == (annotator, adjudication)
        ]
        new = [task.key for task in awaited if task.key not in numbers]
        numbers.update(dict.fromkeys(new, 1 + max((numbers.get(task.key, 0) for task in own), default=0)))
        state.memory.put("filed", numbers)
        stem = email_of(annotator.replace("@", " ")).partition("@")[0] + ("-adjudication" * adjudication)
        filed = sorted(
            (t for t in own if t.key in numbers), key=lambda t: (numbers[t.key], t.position, t.key)
        )
        path = None
        for number, tasks in groupby(filed, lambda task: numbers[task.key]):
            path = folder / f"{stem}-{number}.json"
            _write_tasks(state, list(tasks), path, progress)
        if path:
            counts = {"waiting": len(awaited), "sent": len(new)}
            queues.append(Queue(annotator=annotator, adjudication=adjudication, file=str(path), **counts))
    return queues


def _write_tasks(state: AuditState, tasks: list[Task], path: Path, progress: Progress) -> None:
    with replacing(path) as file:
        payloads = (payload for batch in batches(state, tasks) for payload in batch)
        for done, payload in enumerate(payloads, 1):
            file.write(("[\n" if done == 1 else ",\n") + json.dumps(payload))
            progress(f"Writing {path.name}", done, len(tasks))
        file.write("\n]\n")

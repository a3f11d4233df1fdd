"""Reads a project's JSON export from a file."""

from collections import defaultdict
from collections.abc import Container, Iterator
from pathlib import Path

from pydantic import ValidationError

from annotate.audit.state import AuditState
from annotate.exports import ExportedTask
from annotate.screen.panes import TASK_KEY
from schemas.corpus import pages
from schemas.errors import InputError, log
from schemas.files.json_stream import read_json_rows
from schemas.files.rows import Problem
from schemas.record import field_faults


def read_export(path: Path, keys: Container[str], problems: list[str]) -> Iterator[list[ExportedTask]]:
    """Its tasks, a page at a time. `keys` are this workspace's, and `problems` gets what cannot be read."""
    ours, foreign = 0, 0
    earlier = len(problems)  # Of the files before this one.
    for page in pages(_readable_tasks(path, problems)):
        ours += sum(task.key in keys for task in page)
        foreign += sum(task.key not in keys for task in page)
        yield page
    unreadable = problems[earlier:]
    if not ours and (foreign or unreadable):
        cause = f" ({unreadable[0]})" if unreadable and not foreign else ""
        raise InputError(
            f"{path} has no task of this workspace{cause}. Export the project as JSON, and pull it in the "
            "workspace that pushed it."
        )
    if not ours:
        log.warning("%s is empty. An export contains only the tasks that have been submitted.", path)
    if foreign:
        problems.append(
            f"{path}: {foreign} tasks are not from this workspace; pull them in the one that pushed them"
        )


class ExportOwners:
    """Finds the account that an exported task belongs to. An export does not name its server."""

    def __init__(self, state: AuditState) -> None:
        filed = state.memory.get("filed") or {}  # These may have been imported on any server.
        self._users: dict[tuple[int | None, int | None, str], set[int | None]] = defaultdict(set)
        for project in state.projects():
            for id, key in project.keys.items():
                if key not in filed:
                    self._users[project.id, id, key].add(project.user)

    def __call__(self, task: ExportedTask) -> int | None:
        """None if the task may come from several servers, since ids mean something only on one."""
        users = self._users.get((task.project, task.id, task.key), set())
        return next(iter(users)) if len(users) == 1 else None


def _readable_tasks(path: Path, problems: list[str]) -> Iterator[ExportedTask]:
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
        yield task

"""Reads a project's JSON export from a file."""

from collections.abc import Container, Iterator
from pathlib import Path

from pydantic import ValidationError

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

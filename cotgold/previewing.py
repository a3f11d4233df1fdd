"""`import --preview`. It opens no database, so it neither creates nor upgrades the user's workspace."""

from collections.abc import Sequence
from pathlib import Path

from benchmark.open_set.index import names_open_set
from cotgold.importing.traces import preview_traces
from cotgold.readers.drafts import Options
from cotgold.readers.report import ImportReport
from cotgold.workspace_folder import workspace_folder
from schemas.errors import InputError
from schemas.files.home import user_path
from schemas.protocols import Progress


def preview_sources(
    workspace: Path | None,
    sources: Sequence[str | Path],
    options: Options,
    encoding: str | None,
    progress: Progress,
) -> ImportReport:
    """As in an import, the files in `workspace` are left out of any folder that is read."""
    if name := next(filter(names_open_set, sources), None):
        raise InputError(
            f"--preview is only for your own files, and {name} is part of the open set. Leave out --preview."
        )
    folder = user_path(workspace_folder(workspace)).resolve()
    return preview_traces(folder, sources, options, encoding, progress)

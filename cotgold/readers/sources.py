"""Turns what the user named into files. Only a name that starts with `hf:` reaches the network."""

import glob
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from difflib import get_close_matches
from pathlib import Path

from cotgold.readers.file_names import DATA_FILE, HUB_PREFIX, NOT_DATA, release_refusal
from cotgold.readers.formats import SourceFile
from cotgold.readers.harnesses import evalscope
from release.manifest import MANIFEST
from schemas.errors import InputError
from schemas.files.home import user_path
from schemas.protocols import Progress, no_progress


@contextmanager
def open_sources(
    names: Sequence[str | Path],
    workspace: Path,
    progress: Progress = no_progress,
    encoding: str | None = None,
) -> Iterator[list[SourceFile]]:
    """Every file once. A name that does not exist raises before anything is read."""
    with ExitStack() as stack:
        found = {name: _local(name, workspace, stack) for name in names if not _is_hub(name)}
        for name in filter(_is_hub, names):
            from cotgold.readers.hub import hub_sources

            found[name] = hub_sources(str(name), progress)
        sources: dict[Path, SourceFile] = {}
        for source in (source for name in names for source in found[name]):
            source.encoding = encoding
            sources.setdefault(source.path.resolve(), source)
        yield list(sources.values())


@contextmanager
def open_files(names: Sequence[str | Path]) -> Iterator[list[SourceFile]]:
    """As `open_sources`, for files and pipes only."""
    for name in names:
        if Path(name).is_dir() or _is_hub(name):
            if _is_release(Path(name)):
                raise release_refusal(str(name))
            raise InputError(f"{name} is not a file. Name the files that contain the annotations.")
    with open_sources(names, Path()) as sources:
        yield sources


def _is_hub(name: str | Path) -> bool:
    return isinstance(name, str) and name.startswith(HUB_PREFIX)


def _local(name: str | Path, workspace: Path, stack: ExitStack) -> list[SourceFile]:
    path = user_path(name)
    if name == "-" or path.is_fifo() or path.is_char_device():
        return [_spooled(name, stack)]
    if name and path.is_dir():
        return _folder(path, workspace)
    if path.is_file():
        for folder in list(path.absolute().parents)[:3]:
            if _is_release(folder) and (path.suffix == ".parquet" or path.name == MANIFEST):
                raise release_refusal(os.path.relpath(folder))
        return [SourceFile(str(name), path)]
    # Windows shells and quotes leave a pattern as it is.
    if matches := sorted(glob.glob(str(path), recursive=True)) if re.search(r"[*?]", str(name)) else []:  # noqa: PTH207
        return [
            source
            for match in matches
            if Path(match).exists()
            for source in _local(Path(match), workspace, stack)
        ]
    raise InputError(f"There is no file or folder {str(name) or repr('')}. {_hint(str(name), path)}")


def _hint(name: str, path: Path) -> str:
    if page := re.match(r"https?://(?:huggingface|hf)\.co/datasets/([\w.-]+/[\w.-]+)", name):
        return f"For that dataset, write {HUB_PREFIX}{page[1]}."
    if re.match(r"\w+://", name):
        return "Download it first, and give the file."
    siblings = [entry.name for entry in path.parent.iterdir()] if path.parent.is_dir() else []
    if near := get_close_matches(path.name, siblings, 1, 0.8):
        return f"Did you mean {path.with_name(near[0])}?"
    if re.fullmatch(r"\w[\w.-]*/\w[\w.@:-]*", name) and not DATA_FILE.fullmatch(name):
        return f"For a Hugging Face dataset, write {HUB_PREFIX}{name}."
    return f"Check the path. A Hugging Face dataset is written {HUB_PREFIX}OWNER/NAME."


def _spooled(name: str | Path, stack: ExitStack) -> SourceFile:
    """A pipe can be read only once."""
    copy = Path(stack.enter_context(tempfile.TemporaryDirectory()), "piped")
    with (
        copy.open("wb") as out,
        nullcontext(sys.stdin.buffer) if name == "-" else Path(name).open("rb") as pipe,
    ):
        shutil.copyfileobj(pipe, out)
    return SourceFile("standard input" if name == "-" else str(name), copy)


def _is_release(folder: Path) -> bool:
    return (folder / MANIFEST).is_file() and any(folder.glob("**/*.parquet"))


def _folder(folder: Path, workspace: Path) -> list[SourceFile]:
    if _is_release(folder):
        raise release_refusal(str(folder))
    paths = []
    for parent, folders, files in os.walk(folder, onerror=_stop):
        folders[:] = [
            name
            for name in folders
            if not name.startswith((".", "__"))
            and Path(parent, name).resolve() != workspace
            and not _is_release(Path(parent, name))
        ]
        # A name that starts with ~$ is Excel's lock on an open workbook.
        named = (name for name in files if not name.startswith((".", "~$")) and name not in NOT_DATA)
        paths += [path for name in named if _holds_data(path := Path(parent, name))]
    if not paths:
        raise InputError(
            f"{folder} contains no JSON Lines, JSON, CSV, TSV, xlsx, Parquet or Inspect file. Name one."
        )
    return [SourceFile(str(path), path, listed=True) for path in sorted(paths)]


def _holds_data(path: Path) -> bool:
    if path.suffix == ".txt" and path.is_file():
        with path.open("rb") as file:
            return file.read(2) == b"<|"
    return bool(DATA_FILE.fullmatch(path.name)) and not evalscope.twin(path, "predictions")


def _stop(error: OSError) -> None:
    raise error

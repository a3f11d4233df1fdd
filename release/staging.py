"""Builds a folder under a hidden name, so that it appears only when it is complete."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from release.checksums import files_in
from schemas.errors import InputError


def is_taken(target: Path) -> bool:
    return target.exists() and (not target.is_dir() or any(target.iterdir()))


@contextmanager
def staging(target: Path, owner: str) -> Iterator[Path]:
    """An empty, hidden folder beside the target. Its owner's next build clears what a killed one left."""
    partial = target.with_name(f".{target.name}.{owner}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    try:
        yield partial
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def move_into_place(partial: Path, target: Path, replace: bool = False) -> None:
    """Give the finished folder its name. A folder that is not empty is replaced only with `replace`."""
    for name in files_in(partial):
        with (partial / name).open("r+b") as file:
            os.fsync(file.fileno())
    old = partial.with_suffix(".old")
    shutil.rmtree(old, ignore_errors=True)
    if replace and target.exists():
        target.rename(old)
    elif is_taken(target):
        raise InputError(
            f"{target} was filled while the release was being built. Name another folder with -o."
        )
    elif target.exists() and os.name == "nt":
        target.rmdir()  # Elsewhere a rename replaces an empty folder, and fails on any other.
    partial.rename(target)
    shutil.rmtree(old, ignore_errors=True)

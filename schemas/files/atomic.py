"""Writes users' output files atomically, so that a crash never leaves a partial file."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from schemas.errors import InputError

STANDARD_OUTPUT = Path("-")


@contextmanager
def replacing(target: Path) -> Iterator[TextIO]:
    """A UTF-8 file that takes the target's place only once it is complete. `-` is standard output."""
    if target == STANDARD_OUTPUT:
        yield sys.stdout
        return
    with _partial(target) as path, path.open("w", encoding="utf-8", newline="") as file:
        yield file


def write_file(target: Path, content: str | bytes) -> None:
    if target == STANDARD_OUTPUT and isinstance(content, str):
        sys.stdout.write(content)
        return
    with _partial(target) as path:
        path.write_bytes(content.encode() if isinstance(content, str) else content)


@contextmanager
def _partial(target: Path) -> Iterator[Path]:
    if target.is_dir():
        raise InputError(f"{target} is a folder. Name a file to write.")
    if target.exists() and not target.is_file():  # A pipe or a device cannot be replaced.
        yield target
        return
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{target.name}.{os.getpid()}.partial")
    try:
        yield partial
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)

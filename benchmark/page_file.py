"""Protects users' files from the HTML pages that cotgold writes as a single file."""

from pathlib import Path

from schemas.errors import InputError
from schemas.files.atomic import STANDARD_OUTPUT

_HEAD_BYTES = 10_000
_MARKS = (
    b'<meta name="generator" content="cotgold">',
    # The agreement page of 0.1.0 names no generator. Its styles begin like this.
    b":root { color-scheme: light dark; --ink: #1c2430; --soft: #5a6472; --line: #d9dee5;",
)


def check_replaceable(page: Path) -> None:
    """A page may replace only an empty file, or a page that cotgold wrote."""
    if page == STANDARD_OUTPUT or not page.is_file():
        return
    with page.open("rb") as file:
        start = file.read(_HEAD_BYTES)
    if start and not (start.lstrip().startswith(b"<!doctype html>") and any(m in start for m in _MARKS)):
        raise InputError(
            f"{page} already exists, and it is not a page that cotgold wrote. Move it, or name another file."
        )


def is_page(path: Path) -> bool:
    return path.suffix.lower() in (".html", ".htm") and not path.is_dir()

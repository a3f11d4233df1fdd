"""Expands `~` in the paths that users give."""

import os
from pathlib import Path


def user_path(given: str | Path) -> Path:
    """The path with `~` expanded, which no shell does for Python callers or in `--out=~/page.html`.

    A name such as `~draft` stays as it is, unless the computer has a user called `draft`.
    """
    return Path(os.path.expanduser(given))  # noqa: PTH111 - pathlib's raises for an unknown user

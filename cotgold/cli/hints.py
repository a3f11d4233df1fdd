"""Adds the workspace to the commands that a message names, so that they can be pasted as printed."""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cotgold.advice import QUOTED
from cotgold.workspace_folder import DEFAULT_WORKSPACE

# Messages put users' own words in quotation marks. An apostrophe inside a word opens no quotation.
_QUOTED = rf"{QUOTED}|“[^”\n]*”"
# A command is in backticks, after a colon, or at the start of an indented line.
_BEFORE = r"`|: |^ +"


class Hints:
    """The workspace of the command that is running, as far as its messages need to name it."""

    def __init__(self) -> None:
        self._flag = ""
        self._names: list[str] = []

    def use(self, workspace: Path, root: Any) -> None:
        """`root` is the group of all commands. COTGOLD_WORKSPACE may not be set where a hint is pasted."""
        implied = {workspace, Path(os.environ.get("COTGOLD_WORKSPACE") or workspace)}
        default = {folder.resolve() for folder in implied} == {Path(DEFAULT_WORKSPACE).resolve()}
        self._flag = "" if default else f" -w {shlex.quote(str(workspace))}"
        self._names = list(_command_names(root))

    def clear(self) -> None:
        self._flag = ""

    def with_workspace(self, message: str) -> str:
        if not self._flag:
            return message
        command = rf"(?:{_BEFORE})cotgold (?:{'|'.join(self._names)})(?: judges)?(?![\w-])"
        return re.sub(
            f"{_QUOTED}|({command})",
            lambda found: found[0] + (self._flag if found[1] else ""),
            message,
            flags=re.MULTILINE,
        )


def _command_names(group: Any) -> Iterator[str]:
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from (f"{name} {inner}" for inner in _command_names(command))
        else:
            yield name


hints = Hints()

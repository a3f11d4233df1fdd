"""Writes docs/reference/commands.md from the commands' own help. A test fails when that page is stale."""

from collections.abc import Iterator
from enum import EnumType
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from typer.main import get_command

from cotgold.cli import app

PAGE = Path(__file__).resolve().parent.parent / "docs" / "reference" / "commands.md"

HEAD = """# Commands

<!-- Written by scripts/write_commands.py; edit the commands' help instead. -->

Every command takes `--workspace DIR` (or `-w`), the folder that holds your work. The default is
`COTGOLD_WORKSPACE`, or else `./cotgold-workspace`. Results go to standard output; progress and warnings
go to standard error.

| Exit code | Meaning |
|---|---|
| 0 | Success. |
| 1 | A gate failed, or some records were skipped. |
| 2 | Bad usage or input, or a service could not be used. |
| 3 | A gate lacks the evidence to tell. |
"""


def sections(command: Any, name: str) -> Iterator[str]:
    if hasattr(command, "commands"):
        for word, child in command.commands.items():
            yield from sections(child, f"{name} {word}")
        return
    rows = [row(each) for each in command.params if each.name != "workspace" and not each.hidden]
    table = "\n".join(["", "", "| Argument or option | Meaning |", "|---|---|", *rows]) if rows else ""
    yield f"## `{name}`\n\n{command.help}{table}\n"


def row(parameter: Any) -> str:
    value = parameter.metavar or parameter.name.upper()
    if parameter.param_type_name == "argument":
        usage = value
    else:
        kind = parameter.type_descriptor.annotation
        choices = "|".join(
            kind if isinstance(kind, EnumType) else get_args(kind) if get_origin(kind) is Literal else ()
        )
        usage = ", ".join([*parameter.opts, *parameter.secondary_opts])
        usage += "" if parameter.is_flag else f" {parameter.metavar or choices or value}"
    plain = isinstance(parameter.default, str | int | float) and str(parameter.default) not in ("", "False")
    meaning = (parameter.help or "") + (f" Default: {parameter.default}." if plain else "")
    return "| `" + usage.replace("|", "\\|") + "` | " + meaning.strip().replace("|", "\\|") + " |"


def render() -> str:
    return "\n".join([HEAD, *sections(get_command(app), "cotgold")])


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")

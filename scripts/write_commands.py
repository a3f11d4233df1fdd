"""Writes docs/reference/commands.md from the commands' own help. A test fails when that page is stale."""

from collections.abc import Iterator
from enum import EnumType
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from typer.main import get_command

from cotgold.cli import app
from cotgold.cli.help_layout import COMMANDS_BY_JOB, COMMON_PANEL

PAGE = Path(__file__).resolve().parent.parent / "docs" / "reference" / "commands.md"

HEAD = """# Commands

<!-- Written by scripts/write_commands.py; edit the commands' help instead. -->

This page lists every command and its options. Add `--help` to a command to print the same text.

| Job | Commands |
|---|---|
{jobs}

Every command takes `--workspace DIR` (or `-w`), the folder that stores your work. The default is the
environment variable `COTGOLD_WORKSPACE`, or `./cotgold-workspace` if that is not set. Results go to standard
output. Progress and warnings go to standard error.

| Exit code | Meaning |
|---|---|
| 0 | Success. |
| 1 | A check by `validate` or `verify` failed, or some records were skipped, failed or left unfinished. |
| 2 | The command or its input was wrong, or a service could not be used. |
| 3 | `validate` or `verify` does not have enough evidence to decide. |
"""


def sections(command: Any, name: str) -> Iterator[str]:
    lines = list(rows(command))
    table = "\n".join(["", "", "| Argument or option | Meaning |", "|---|---|", *lines]) if lines else ""
    yield f"## `{name}`\n\n{command.help}{table}\n"
    for word, child in getattr(command, "commands", {}).items():
        yield from sections(child, f"{name} {word}")


def rows(command: Any) -> Iterator[str]:
    """The options in the same groups as in `--help`. Those without a group come first."""
    panels: dict[str | None, list[str]] = {None: []}
    for each in command.params:
        if each.name != "workspace" and not each.hidden:
            panel = None if each.rich_help_panel == COMMON_PANEL else each.rich_help_panel
            panels.setdefault(panel, []).append(row(each))
    for panel, own in panels.items():
        yield from [f"| **{panel}** | |", *own] if panel else own


def row(parameter: Any) -> str:
    value = parameter.metavar or parameter.name.upper()
    if parameter.param_type_name == "argument":
        usage = (value if parameter.required else f"[{value}]") + ("" if parameter.nargs == 1 else "...")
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
    jobs = "\n".join(
        f"| {job} | {', '.join(f'[`{name}`](#cotgold-{name})' for name in names)} |"
        for job, names in COMMANDS_BY_JOB.items()
    )
    commands = vars(get_command(app))["commands"]
    parts = (part for name, command in commands.items() for part in sections(command, f"cotgold {name}"))
    return "\n".join([HEAD.format(jobs=jobs), *parts])


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")

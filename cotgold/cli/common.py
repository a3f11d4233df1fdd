"""What every command shares: opening the workspace, passing options on, and printing."""

import json
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

import typer

from cotgold.cli.hints import hints
from cotgold.cli.progress import progress
from cotgold.workspace_folder import workspace_folder
from schemas.errors import InputError
from schemas.wording import printable

if TYPE_CHECKING:
    from rich.console import Console

    from cotgold.workspace import Workspace

EXIT_FAILED = 1
EXIT_BAD_INPUT = 2
EXIT_UNDECIDED = 3

_WHOLE_NAME = 30
_Format = TypeVar("_Format", bound=str)


def _choose_workspace(context: typer.Context, given: Path | None) -> Path:
    root = context.find_root()
    chosen = workspace_folder(given or root.params.get("workspace"))
    hints.use(chosen, root.command)
    return chosen


WorkspaceOption = Annotated[
    Path | None,
    typer.Option(
        "--workspace",
        "-w",
        callback=_choose_workspace,
        metavar="DIR",
        help="The folder that stores your work. Default: COTGOLD_WORKSPACE, or ./cotgold-workspace.",
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]


def option(metavar: str, text: str, panel: str | None = None, **more: Any) -> Any:
    """An option that takes a value. `panel` is its group in `--help`."""
    return typer.Option(metavar=metavar, help=text, rich_help_panel=panel, **more)


def flag(name: str, text: str, panel: str | None = None) -> Any:
    """An option that takes no value."""
    return typer.Option(name, help=text, rich_help_panel=panel)


@contextmanager
def opened(folder: Path | None) -> Iterator["Workspace"]:
    from cotgold.workspace import Workspace

    with closing(progress), Workspace(folder, progress=progress) as workspace:
        yield workspace


def options(context: typer.Context, *unused: str, **changed: Any) -> dict[str, Any]:
    """The command's options as keywords for `Workspace`, which has the same name for each."""
    names = {each.name for each in context.command.params if each.param_type_name == "option"}
    names -= {"workspace", "as_json", *unused}
    return {name: value for name, value in context.params.items() if name in names} | changed


def chosen_format(format: _Format | None, as_json: bool) -> _Format | Literal["json"] | None:
    if as_json and format not in (None, "json"):
        raise InputError(f"--json contradicts --format {format}. Give one of them.")
    return "json" if as_json else format


def console() -> "Console":
    """For tables on standard output. Brackets and colons in users' text stay as they are."""
    from rich.console import Console

    width = None if sys.stdout.isatty() or "COLUMNS" in os.environ else 200
    return Console(markup=False, emoji=False, highlight=False, width=width)


def say(text: str = "") -> None:
    """A result, on standard output, exactly as it is given."""
    progress.close()
    print(printable(text), flush=True)


def advise(text: str) -> None:
    """As `say`, for cotgold's own words. A command that they name gets the workspace."""
    say(hints.with_workspace(text))


def note(text: str) -> None:
    """Progress, a warning or an error, on standard error. A command that it names gets the workspace."""
    print(printable(hints.with_workspace(text)), file=sys.stderr, flush=True)


def print_json(value: Any) -> None:
    """`value` may be a record, or contain some."""
    print(json.dumps(value, indent=2, allow_nan=False, default=lambda record: record.model_dump(mode="json")))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1) -> None:
    """The first `left` columns are aligned left, and the others right."""
    from rich import box
    from rich.cells import cell_len
    from rich.table import Table

    cells = [[printable(str(cell)) for cell in row] for row in rows]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    # In a narrow terminal, an interval moves under its value before a name is broken.
    names = max(cell_len(row[0]) for row in (header, *cells))
    table.add_column(header[0], width=names if names <= _WHOLE_NAME else None, overflow="fold")
    for i, name in enumerate(header[1:], 1):
        table.add_column(name, justify="left" if i < left else "right", overflow="fold")
    for row in cells:
        table.add_row(*row)
    console().print(table)


def number(value: float | None, form: str) -> str:
    return "-" if value is None else format(value, form)

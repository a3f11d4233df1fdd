"""`cotgold leaderboard` and `cotgold report`."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from cotgold.cli.common import (
    JsonOption,
    WorkspaceOption,
    chosen_format,
    console,
    flag,
    note,
    opened,
    option,
    options,
    say,
)
from cotgold.cli.hints import hints
from schemas.errors import InputError
from schemas.wording import printable

if TYPE_CHECKING:
    from benchmark.records import JudgeBoard, ModelBoard
    from benchmark.terminal import Line

commands = typer.Typer()

_JUDGES, _OUTPUT = "For the leaderboard of judges", "Output"

JudgeOption = Annotated[
    str | None,
    option("NAME", "Use this rater's annotations. Default: the judge with most traces."),
]
OnlyDomainOption = Annotated[
    str | None,
    option("NAME", "Use one domain only: math, general, programming or pcb (physics, chemistry, biology)."),
]
MinQuestionsOption = Annotated[
    int,
    option("N", "Rank the largest group of models that share at least N questions.", min=1),
]
UOverOption = Annotated[int, option("N", "U counts the traces with more than N answer nodes.", min=0)]
TokenizerOption = Annotated[
    str | None,
    option("NAME", "Count tokens with this tokenizer: a tokenizer.json, or a model on the Hugging Face Hub."),
]


@commands.command()
def leaderboard(
    context: typer.Context,
    board: Annotated[
        Literal["models", "judges"], typer.Argument(help="What to rank: reasoning models, or judges.")
    ] = "models",
    judge: JudgeOption = None,
    domain: OnlyDomainOption = None,
    full: Annotated[
        bool, flag("--full", "Show every metric, with its interval and number of traces.", _OUTPUT)
    ] = False,
    min_questions: MinQuestionsOption = 10,
    u_over: UOverOption = 1,
    tokenizer: TokenizerOption = None,
    gold: Annotated[
        str | None, option("NAME", "Score against this rater or `open:eval`. Default: gold.", _JUDGES)
    ] = None,
    split: Annotated[
        Literal["dev", "test", "all"], typer.Option(help="Score on this split only.", rich_help_panel=_JUDGES)
    ] = "all",
    assisted: Annotated[
        bool, flag("--assisted", "Also use gold that began as a pre-label.", _JUDGES)
    ] = False,
    format: Annotated[
        Literal["text", "json", "csv", "markdown", "html", "latex"] | None,
        typer.Option(
            "--format",
            help="The output format. Default: from the extension of --out, or text.",
            rich_help_panel=_OUTPUT,
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            "--out",
            "-o",
            metavar="FILE",
            help="Write to this file, replacing it. FILE.html is replaced only if cotgold wrote it.",
            rich_help_panel=_OUTPUT,
        ),
    ] = None,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Rank reasoning models by redundancy, or judges by agreement with gold."""
    from cotgold import render

    format = chosen_format(format, as_json)
    if board == "models" and (gold or assisted or split != "all"):
        raise InputError("--gold, --split and --assisted are for `cotgold leaderboard judges`.")
    if board == "judges" and (judge or tokenizer):
        raise InputError("--judge and --tokenizer are for the models' leaderboard. Leave out `judges`.")
    result: ModelBoard | JudgeBoard
    with opened(workspace) as space:
        if board == "judges":
            unused = "judge", "min_questions", "u_over", "tokenizer"
            result = space.judge_leaderboard(**options(context, *unused, gold=gold or "gold", format=format))
        else:
            result = space.leaderboard(**options(context, "gold", "split", "assisted", format=format))
    if out:
        note(f"Wrote {out}")
    elif format and format != "text":
        say(render(result, format, full=full).rstrip("\r\n"))
    else:
        print_leaderboard(result, full)


@commands.command()
def report(
    context: typer.Context,
    judge: JudgeOption = None,
    out: Annotated[
        Path | None,
        typer.Option(
            "--out",
            "-o",
            metavar="DIR",
            help="Write to this folder, or to one FILE.html. Default: report/ in the workspace.",
        ),
    ] = None,
    gold: Annotated[
        str | None,
        option("NAME", "Use this rater in place of gold, in the explorer and to score judges."),
    ] = None,
    licensed_only: Annotated[
        bool, flag("--licensed-only", "Keep traces without a licence out of the explorer.")
    ] = False,
    compare: Annotated[
        tuple[str, str] | None, option("A B", "Add a view that compares these two models.")
    ] = None,
    min_questions: MinQuestionsOption = 10,
    u_over: UOverOption = 1,
    tokenizer: TokenizerOption = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Write the leaderboards, the charts and a trace explorer as web pages that need no server."""
    with opened(workspace) as space:
        say(str(space.report(**options(context))))


def print_leaderboard(board: "ModelBoard | JudgeBoard", full: bool = False) -> None:
    from benchmark.formats import FILE_WIDTH
    from benchmark.records import JudgeBoard
    from benchmark.terminal import to_lines

    if isinstance(board, JudgeBoard):
        board = board.replace(caveats=tuple(map(hints.with_workspace, board.caveats)))
    else:
        check = board.check and board.check.replace(
            caveats=tuple(map(hints.with_workspace, board.check.caveats))
        )
        board = board.replace(check=check, gaps=tuple(map(hints.with_workspace, board.gaps)))
    print_lines(to_lines(board, console().width if sys.stdout.isatty() else FILE_WIDTH, full))


def print_lines(lines: Iterable["Line"]) -> None:
    terminal = console()
    for line in lines:
        terminal.print(printable(line.text), style=line.style or None, soft_wrap=True)

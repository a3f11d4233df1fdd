"""`cotgold compare`."""

import shutil
from pathlib import Path
from typing import Annotated, Literal

import typer

from cotgold.cli.benchmark import JudgeOption, OnlyDomainOption, TokenizerOption
from cotgold.cli.common import (
    JsonOption,
    WorkspaceOption,
    chosen_format,
    note,
    opened,
    option,
    options,
    say,
)
from cotgold.cli.hints import hints

commands = typer.Typer()


@commands.command()
def compare(
    context: typer.Context,
    a: Annotated[str, typer.Argument(metavar="A", help="The baseline model.")],
    b: Annotated[str, typer.Argument(metavar="B", help="The model to compare with it.")],
    judge: JudgeOption = None,
    domain: OnlyDomainOption = None,
    margin: Annotated[
        float,
        option("NUMBER", "The largest loss of accuracy that you accept: 0.03 is 3 points."),
    ] = 0.03,
    tokenizer: TokenizerOption = None,
    format: Annotated[
        Literal["text", "json", "markdown", "latex"] | None,
        typer.Option("--format", help="The output format. Default: from the extension of --out, or text."),
    ] = None,
    out: Annotated[Path | None, typer.Option("--out", "-o", metavar="FILE", help="Write to a file.")] = None,
    figure: Annotated[
        Path | None,
        option("FILE", "Also draw a figure for one column of a paper: .pdf, .svg or .png."),
    ] = None,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Compare two reasoning models on their shared questions: redundancy, tokens and accuracy."""
    from benchmark.comparison.formats import WIDTH, render_comparison

    format = chosen_format(format, as_json)
    with opened(workspace) as space:
        result = space.compare(a, b, **options(context, format=format))
    if not out:
        if format in (None, "text"):
            result = result.replace(warnings=tuple(map(hints.with_workspace, result.warnings)))
        width = min(shutil.get_terminal_size((WIDTH, 0)).columns, WIDTH)
        say(render_comparison(result, format or "text", width).rstrip("\n"))
    for file in filter(None, (out, figure)):
        note(f"Wrote {file}")

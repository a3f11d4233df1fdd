"""`train`."""

from typing import TYPE_CHECKING, Annotated

import typer

from cotgold.cli.common import (
    JsonOption,
    WorkspaceOption,
    flag,
    note,
    number,
    opened,
    option,
    print_json,
    print_table,
    say,
)
from schemas.wording import counted

if TYPE_CHECKING:
    from cotgold.training import FigureChange, Training

commands = typer.Typer()


@commands.command()
def train(
    name: Annotated[str, option("NAME", "The new judge's name, for `--judge`.")],
    source: Annotated[
        str,
        typer.Option("--from", metavar="RATER", help="The labels to train on: gold, or an LLM judge's name."),
    ] = "gold",
    base: Annotated[
        str,
        option("NAME", "The judge to start from: `local`, or a trained one."),
    ] = "local",
    replace: Annotated[bool, flag("--replace", "Overwrite a trained judge of this name.")] = False,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Train the embedded judge on the labels in the workspace.

    It never trains on the test split. It compares the new judge with the old one on held-out questions.
    """
    with opened(workspace) as space:
        result = space.train(name, source, base=base, replace=replace)
    if as_json:
        print_json(result)
    else:
        _print(result)
    for text in result.notes:
        note(text)
    note(f"Next: cotgold judge --judge {name}{' --redo' if replace else ''}")


def _print(result: "Training") -> None:
    say(f"{result.name}: trained on the labels of {result.source}, starting from {result.base}.")
    say(f"Trained on: {_size(result.traces, result.questions)}")
    if result.held_out:
        say(f"Held out: {_size(result.held_out_traces, result.held_out_questions)}, {result.held_out} split")
    for reason, count in result.left_out.items():
        say(f"Left out: {count:,} {reason}")
    if result.figures:
        say()
        print_table(
            ["Held out", "Before", "After", "Change", "95% interval"], map(_row, result.figures.items())
        )
        say()
    say(f"Saved: {result.file}")


def _size(traces: int, questions: int) -> str:
    return f"{counted(traces, 'trace')} of {counted(questions, 'question')}"


def _row(item: tuple[str, "FigureChange"]) -> list[str]:
    from agreement.statistics import FIGURES

    name, figure = item
    change = figure.change
    interval = "-" if change.low is None else f"{change.low:+.3f} to {change.high:+.3f}"
    values = number(figure.before.value, ".3f"), number(figure.after.value, ".3f")
    return [FIGURES[name].title, *values, number(change.value, "+.3f"), interval]

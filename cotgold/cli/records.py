"""`status`, `show` and `export`: what the workspace contains."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from cotgold.cli.common import (
    JsonOption,
    WorkspaceOption,
    advise,
    console,
    flag,
    note,
    opened,
    option,
    options,
    print_json,
    say,
)
from schemas.wording import counted

if TYPE_CHECKING:
    from cotgold.status import Status

commands = typer.Typer()

_WHAT, _TRAINING = "What to export", "Training data"


@commands.command()
def status(
    traces: Annotated[bool, flag("--traces", "List the trace ids.")] = False,
    failures: Annotated[str | None, option("JUDGE", "List the traces that this judge failed on.")] = None,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Count the traces, annotations and failures in the workspace."""
    with opened(workspace) as space:
        held = space.status(traces=traces, failures=failures)
    result: Any = held
    lines = _describe(held)
    if traces:
        result = lines = held.trace_ids
    elif failures:
        result = held.failures
        lines = [f"{failure.trace_id}: {failure.stage}: {failure.reason}" for failure in held.failures]
    if as_json:
        print_json(result)
    elif lines:
        say("\n".join(lines))
    if not (held.traces or as_json or traces or failures):
        advise("Next: cotgold run FILE")


def _describe(held: "Status") -> list[str]:
    lines = [
        f"Workspace: {held.workspace}",
        f"Traces: {held.traces:,}, for {counted(held.questions, 'question')} and "
        f"{counted(len(held.models), 'model')}",
    ]
    for rater in held.raters:
        counts = {
            "annotation": rater.annotations,
            "invalid annotation": rater.invalid,
            "failure": rater.failures,
        }
        summary = ", ".join(counted(count, what) for what, count in counts.items() if count)
        lines.append(f"Rater {rater.name} ({rater.kind}): {summary or 'nothing yet'}")
    return lines


@commands.command()
def show(
    trace_id: Annotated[
        str, typer.Argument(metavar="TRACE_ID", help="`cotgold status --traces` lists the ids.")
    ],
    by: Annotated[str | None, option("NAME", "Show this rater's annotation. Default: the judge's.")] = None,
    sep: Annotated[bool, flag("--sep", "Show only the nodes on the path.")] = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Show one trace with its nodes, labels and SEP.

    The SEP (Shortest Effective Path) is the nodes that the correct answer needs. They are marked with a star.
    Nodes are numbered from 1 here, and from 0 in exported files.
    """
    with opened(workspace) as space:
        console().print(space.show(trace_id, by=by, sep=sep))


@commands.command()
def export(
    context: typer.Context,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE.jsonl", help="The file to write, or - to print.")
    ],
    traces: Annotated[bool, flag("--traces", "The traces.", _WHAT)] = False,
    by: Annotated[
        str | None, option("NAME", "This rater's annotations, with their metrics. NAME may be `gold`.", _WHAT)
    ] = None,
    invalid: Annotated[
        bool, flag("--invalid", "With --by: the invalid annotations, instead of the valid ones.", _WHAT)
    ] = False,
    share: Annotated[
        str | None,
        option("LAB", "Your annotators' labels of open-set traces, under pseudonyms of the lab LAB.", _WHAT),
    ] = None,
    compressed: Annotated[
        bool,
        flag(
            "--compressed",
            "Traces shortened to their SEPs, as chat rows for TRL. Uses a judge, or --by.",
            _TRAINING,
        ),
    ] = False,
    pairs: Annotated[
        bool, flag("--pairs", "With --compressed: preference pairs of the SEP and the full trace.", _TRAINING)
    ] = False,
    reasoning_field: Annotated[
        Literal["content", "reasoning_content", "thinking"],
        option(
            "FIELD",
            "With --compressed: the field that your chat template reads reasoning from. It is `content`, "
            "`reasoning_content` or `thinking`.",
            _TRAINING,
        ),
    ] = "content",
    include_unvalidated: Annotated[
        bool,
        flag(
            "--include-unvalidated",
            "With --compressed: include paths that no LLM or person has checked.",
            _TRAINING,
        ),
    ] = False,
    skip_held_out: Annotated[
        bool,
        flag("--skip-held-out", "With --compressed: leave out gold's test split and `open:eval`.", _TRAINING),
    ] = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Write traces, annotations or training data as JSON Lines."""
    with opened(workspace) as space:
        count = space.export(**options(context))
    note(f"Wrote {counted(count, 'trace' if traces else 'row' if compressed else 'annotation')} to {output}")

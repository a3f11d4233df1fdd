"""`judge` and `prompts`."""

import shlex
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cotgold.cli.common import EXIT_FAILED, WorkspaceOption, advise, note, opened, options, say
from schemas.errors import InputError
from schemas.taxonomy import SepMode
from schemas.wording import amount, counted

if TYPE_CHECKING:
    from cotgold.pool.run import JudgeRun
    from judger.llm.estimate import Forecast
    from judger.llm.rounds import Intake, Round

commands = typer.Typer()

_SHOWN = 5
_LLM = "LLM judge"

JudgeOption = Annotated[
    str,
    typer.Option(
        "--judge",
        metavar="SPEC",
        help="`local`, a trained judge, `openai:MODEL`, a TOML file or `python:MODULE:OBJECT`.",
    ),
]
NameOption = Annotated[
    str | None,
    typer.Option("--name", metavar="NAME", help="The name for the judge's work. Default: from SPEC."),
]
SepModeOption = Annotated[
    SepMode | None,
    typer.Option("--sep-mode", help="`strict` keeps to the paper's edges; `default` may bypass any node."),
]
RedoOption = Annotated[
    bool, typer.Option("--redo", help="Let a changed judge replace the work that is stored under its name.")
]
WorkersOption = Annotated[
    int | None,
    typer.Option(
        "--workers", min=1, metavar="N", help="Processes (default: the cores), or LLM calls at once (8)."
    ),
]
SchedulerOption = Annotated[
    str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Judge on this Dask cluster.")
]
MaxCostOption = Annotated[
    float | None,
    typer.Option(
        "--max-cost",
        metavar="AMOUNT",
        help="Stop when this run has spent so much, at the prices in the judge's TOML file.",
        rich_help_panel=_LLM,
    ),
]


@commands.command()
def judge(
    context: typer.Context,
    judge: JudgeOption = "local",
    name: NameOption = None,
    sep_mode: SepModeOption = None,
    limit: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Only a random sample of N traces, the same in every run."),
    ] = None,
    redo: RedoOption = False,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Estimate calls, tokens and cost.", rich_help_panel=_LLM)
    ] = False,
    max_cost: MaxCostOption = None,
    batch_out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Write the pending requests as a batch file.", rich_help_panel=_LLM
        ),
    ] = None,
    batch_in: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Take a batch's replies. May be repeated.", rich_help_panel=_LLM),
    ] = None,
    retry_failed: Annotated[
        bool,
        typer.Option(
            "--retry-failed",
            help="With --batch-out: ask again for the traces that failed, as a live run does.",
            rich_help_panel=_LLM,
        ),
    ] = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Pre-label the traces that are not yet judged."""
    with opened(workspace) as space:
        if not space.status().traces:
            raise InputError("The workspace has no traces. Add some with `cotgold import FILE`.")
        run = space.judge(**options(context))
    if run.forecast:
        _print_forecast(run.name, run.forecast)
    elif run.batch:
        _print_round(run, run.batch)
    else:
        print_judge_run(run, max_cost, on_cluster=bool(scheduler))
    unread = run.intake and (run.intake.problems or run.intake.unanswered)
    if run.failures or unread or (run.deferred and not run.batch):
        raise typer.Exit(EXIT_FAILED)


@commands.command()
def prompts(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Where to write them.")],
    model: Annotated[str, typer.Option("--model", metavar="MODEL", help="The model for judge.toml.")] = "",
    workspace: WorkspaceOption = None,
) -> None:
    """Copy the LLM judge's prompts out for editing, with a TOML file that uses them."""
    from cotgold import copy_prompts

    settings = copy_prompts(folder, model=model)
    say(f"Wrote the prompts and {settings.name} to {folder}")
    first = "" if model else f"set the model in {settings}, then run: "
    advise(f"Next: {first}cotgold judge --judge {shlex.quote(str(settings))} --dry-run")


def print_judge_run(run: "JudgeRun", max_cost: float | None, on_cluster: bool = False) -> None:
    _report(run, "left at the budget")
    if on_cluster and run.usage.calls:
        say(f"They took {run.usage}, cached replies included.")
    elif run.spent.calls or run.usage.calls:
        say(f"This run made {run.spent}." if run.spent.calls else "Every reply came from the cache.")
    if run.failures and run.usage.calls + run.spent.calls:
        note("The same command asks again for the traces that failed.")
    if run.deferred:
        note(f"Stopped at --max-cost {max_cost:g}. Run the command again to spend that much more.")


def _print_forecast(name: str, forecast: "Forecast") -> None:
    say(f"{name}: {counted(forecast.traces, 'trace')} to judge, {forecast.already:,} already judged.")
    say(f"Estimate: {forecast.usage}.")
    if forecast.usage.cost is None:
        note("For a cost, give [prices] in a judge's TOML file; `cotgold prompts FOLDER` writes one.")
    elif forecast.batch_cost is not None:
        say(f"Through batch files the cost is {amount(forecast.batch_cost)}.")
    note(
        "A reasoning model's thinking comes on top, and can be most of the bill: measure it with --limit 20."
    )


def _print_round(run: "JudgeRun", batch: "Round") -> None:
    if run.intake:
        _report_intake(run.intake)
    _report(run, "waiting for replies")
    if run.usage.calls:
        say(f"The traces finished in this round took {run.usage}.")
    pending = counted(batch.requests.total(), "request")
    stages = ", ".join(f"{count:,} {stage}" for stage, count in batch.requests.items())
    if not batch.requests:
        say("No request is pending" + (f", so {batch.files[0]} is empty." if batch.files else "."))
    elif batch.files:
        say(f"Wrote {pending} ({stages}) to {', '.join(map(str, batch.files))}")
        say("Next: run the batch, and give its output to the same command with --batch-in FILE")
    else:
        say(f"Pending: {pending} ({stages}). Write them with --batch-out FILE")
    if run.failures:
        note("Add --retry-failed to one round to ask again for the traces that failed.")


def _report_intake(intake: "Intake") -> None:
    say(f"Replies: {intake.stored:,} stored, {intake.already:,} known before.")
    if intake.uncounted:
        note(
            f"Replies without a count of tokens: {intake.uncounted:,}. The recorded cost lacks their prompts."
        )
    for message, count in intake.unanswered.most_common(_SHOWN):
        note(f"{counted(count, 'request')} went unanswered and can be sent again: {message}")
    for problem in intake.problems[:_SHOWN]:
        note(f"Skipped {problem}")
    if len(intake.problems) > _SHOWN:
        note(f"Skipped {len(intake.problems):,} lines in all.")


def _report(run: "JudgeRun", deferred: str) -> None:
    for failure in run.failures[:_SHOWN]:
        note(f"{failure.trace_id}: {failure.stage}: {failure.reason}")
    if len(run.failures) > _SHOWN:
        stages = Counter(failure.stage for failure in run.failures).most_common()
        note(
            f"Failures by stage: {', '.join(f'{count:,} {stage}' for stage, count in stages)}. "
            f"List them with `cotgold status --failures {shlex.quote(run.name)}`."
        )
    others = {"already judged": run.already, "failed": len(run.failures), deferred: run.deferred}
    counts = "".join(f", {count:,} {what}" for what, count in others.items() if count)
    say(f"{run.name}: judged {counted(run.judged, 'trace')}{counts}.")

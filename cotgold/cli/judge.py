"""`judge` and `prompts`."""

import shlex
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cotgold.cli.common import EXIT_FAILED, WorkspaceOption, advise, flag, note, opened, option, options, say
from schemas.errors import InputError
from schemas.taxonomy import SepMode
from schemas.wording import amount, counted

if TYPE_CHECKING:
    from cotgold.pool.run import JudgeRun
    from judger.llm.estimate import Forecast
    from judger.llm.rounds import Intake, Round

commands = typer.Typer()

AT_MAX_COST = "Stopped at --max-cost {:g}. Run the command again to spend that much more."
RUN_THE_BATCH = "Next: run the batch, and give its output to the same command with --batch-in FILE"
_SHOWN = 5
_JUDGING, _LLM = "Judging", "For an LLM judge"

JudgeOption = Annotated[
    str,
    option(
        "JUDGE",
        "Which judge to use: `local` (runs on your machine), the name of a judge from `cotgold train`, "
        "`openai:MODEL`, a TOML file or `python:MODULE:OBJECT`.",
        _JUDGING,
    ),
]
NameOption = Annotated[
    str | None,
    option("NAME", "Store the annotations under this name. Default: a name made from --judge.", _JUDGING),
]
SepModeOption = Annotated[
    SepMode | None,
    option(
        "MODE",
        "How a path may skip nodes: freely (`default`), or only along the paper's edges (`strict`).",
        _JUDGING,
    ),
]
RedoOption = Annotated[
    bool, flag("--redo", "If the judge has changed, replace its earlier annotations.", _JUDGING)
]
WorkersOption = Annotated[
    int | None,
    option(
        "N",
        "How many processes, or LLM calls, run at the same time. Default: up to one process for each core, "
        "or 8 calls.",
        _JUDGING,
        min=1,
    ),
]
SchedulerOption = Annotated[
    str | None, option("ADDRESS", "Judge on the Dask cluster at this address.", _JUDGING)
]
MaxCostOption = Annotated[
    float | None,
    option(
        "AMOUNT", "Stop when this run has spent this amount, at the prices in the judge's TOML file.", _LLM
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
        option("N", "Judge only N random traces. Every run picks the same ones.", _JUDGING, min=1),
    ] = None,
    redo: RedoOption = False,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
    dry_run: Annotated[
        bool, flag("--dry-run", "Estimate the calls, tokens and cost. Nothing is sent.", _LLM)
    ] = False,
    max_cost: MaxCostOption = None,
    batch_out: Annotated[
        Path | None, option("FILE", "Write the next requests to a batch file, and do not send them.", _LLM)
    ] = None,
    batch_in: Annotated[
        list[Path] | None,
        option("FILE", "Read the replies from a batch's output file. Repeat it for several.", _LLM),
    ] = None,
    retry_failed: Annotated[
        bool, flag("--retry-failed", "With --batch-out: ask again for the traces that failed.", _LLM)
    ] = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Annotate the stored traces with a judge.

    The judge splits each trace into nodes, labels them, and finds the nodes that the answer needs. It skips
    the traces that it has already judged, so you can stop it and run it again.
    """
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
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="The folder to write them to.")],
    model: Annotated[str, option("MODEL", "The model to name in judge.toml.")] = "",
    workspace: WorkspaceOption = None,
) -> None:
    """Copy the LLM judge's prompts to a folder, to edit them.

    It also writes judge.toml. Give that file to `--judge` to use your prompts.
    """
    from cotgold import copy_prompts

    settings = copy_prompts(folder, model=model)
    say(f"Wrote the prompts and {settings.name} to {folder}")
    first = "" if model else f"set the model in {settings}, then run: "
    advise(f"Next: {first}cotgold judge --judge {shlex.quote(str(settings))} --dry-run")


def print_judge_run(run: "JudgeRun", max_cost: float | None, on_cluster: bool = False) -> None:
    _report(run, "not judged because of --max-cost")
    if on_cluster and run.usage.calls:
        say(f"These traces used {run.usage}, including cached replies.")
    elif run.spent.calls or run.usage.calls:
        say(f"This run made {run.spent}." if run.spent.calls else "Every reply came from the cache.")
    if run.failures and run.usage.calls + run.spent.calls:
        note("Run the command again to retry the traces that failed.")
    if run.deferred:
        note(AT_MAX_COST.format(max_cost))


def _print_forecast(name: str, forecast: "Forecast") -> None:
    say(f"{name}: {counted(forecast.traces, 'trace')} to judge, {forecast.already:,} already judged.")
    say(f"Estimate: {forecast.usage}.")
    if forecast.usage.cost is None:
        note(
            "To estimate the cost, add [prices] to the judge's TOML file; `cotgold prompts FOLDER` writes "
            "one."
        )
    elif forecast.batch_cost is not None:
        say(f"Through batch files the cost is {amount(forecast.batch_cost)}.")
    note(
        "The estimate leaves out a reasoning model's thinking, which can be most of the cost. To measure it, "
        "judge a few traces with --limit 20."
    )


def _print_round(run: "JudgeRun", batch: "Round") -> None:
    if run.intake:
        _report_intake(run.intake)
    _report(run, "waiting for replies")
    if run.usage.calls:
        say(f"The traces finished in this round used {run.usage}.")
    pending = counted(batch.requests.total(), "request")
    stages = ", ".join(f"{count:,} {stage}" for stage, count in batch.requests.items())
    if not batch.requests:
        say("No request is pending" + (f", so {batch.files[0]} is empty." if batch.files else "."))
    elif batch.files:
        say(f"Wrote {pending} ({stages}) to {', '.join(map(str, batch.files))}")
        say(RUN_THE_BATCH)
    else:
        say(f"Pending: {pending} ({stages}). Write them with --batch-out FILE")
    if run.failures:
        note("To retry the traces that failed, run the command once with --retry-failed.")


def _report_intake(intake: "Intake") -> None:
    say(f"Replies: {intake.stored:,} stored, {intake.already:,} already there.")
    if intake.uncounted:
        note(
            f"Replies without a count of tokens: {intake.uncounted:,}. The recorded cost is too low, because "
            "it leaves out their prompts."
        )
    for message, count in intake.unanswered.most_common(_SHOWN):
        note(f"{counted(count, 'request')} got no reply and can be sent again: {message}")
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

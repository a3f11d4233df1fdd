"""`run`: from files to a leaderboard, a report and a draft dataset."""

import os
import shlex
import shutil
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from cotgold.cli.benchmark import print_lines
from cotgold.cli.common import EXIT_FAILED, WorkspaceOption, advise, opened, options, say
from cotgold.cli.importing import (
    DomainOption,
    EncodingOption,
    GradesOption,
    LicenseOption,
    MapOption,
    ModelOption,
    SourcesArgument,
    UseReplyOption,
    note_import_problems,
    parse_columns,
    print_import_report,
    reporting_unusable,
)
from cotgold.cli.judge import (
    JudgeOption,
    MaxCostOption,
    NameOption,
    RedoOption,
    SepModeOption,
    WorkersOption,
    print_judge_run,
)
from schemas.wording import counted

if TYPE_CHECKING:
    from cotgold import ImportReport

commands = typer.Typer()

_WIDTH = 80


@commands.command()
def run(
    context: typer.Context,
    sources: SourcesArgument,
    judge: JudgeOption = "local",
    name: NameOption = None,
    sep_mode: SepModeOption = None,
    redo: RedoOption = False,
    max_cost: MaxCostOption = None,
    workers: WorkersOption = None,
    columns: MapOption = None,
    model: ModelOption = None,
    domain: DomainOption = None,
    license: LicenseOption = None,
    use_reply: UseReplyOption = False,
    grades: GradesOption = None,
    encoding: EncodingOption = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Import traces, judge them, rank the models and write a report.

    It also writes a draft of a dataset. The default judge runs on your machine, and needs no API key.
    """
    from benchmark.terminal import summary_lines
    from cotgold import ImportReport, JudgeRun

    mapped = parse_columns(columns)

    def after_step(step: ImportReport | JudgeRun) -> None:
        if isinstance(step, ImportReport):
            _print_imported(step, mapped)
        else:
            print_judge_run(step, max_cost)

    with reporting_unusable(print_import_report), opened(workspace) as space:
        result = space.run(*sources, **options(context, columns=mapped, after_step=after_step))
    if not (result.leaderboard and result.report):
        raise typer.Exit(EXIT_FAILED)
    say()
    print_lines(summary_lines(result.leaderboard, min(shutil.get_terminal_size().columns, _WIDTH)))
    say(f"\nReport:        {_short(result.report)}")
    say(f"Draft dataset: {_short(result.draft) if result.draft else 'none'}")
    chosen = "" if result.judged.name == "local" else f" --judge {shlex.quote(result.judged.name)}"
    advise(f"\nSee all columns and notes:  `cotgold leaderboard{chosen}`")
    advise("Check the judge yourself:   `cotgold studio`, then `cotgold annotate push`")
    if result.imported.skipped or result.judged.failures or result.judged.deferred:
        raise typer.Exit(EXIT_FAILED)


def _print_imported(report: "ImportReport", mapped: Collection[str]) -> None:
    """One line of counts. A field's column is named only if cotgold chose one with another name."""
    note_import_problems(report)
    used = [source for source in report.sources if source.stored + source.updated + source.unchanged]
    origin = f" from {used[0].source if len(used) == 1 else counted(len(used), 'source')}" if used else ""
    others = {"updated": report.updated, "already there": report.unchanged, "skipped": report.skipped}
    counts = "".join(f", {count:,} {what}" for what, count in others.items() if count)
    say(f"Imported {counted(report.stored, 'trace')}{origin}{counts}.")
    guesses = dict.fromkeys(
        f"{field} from {' or '.join(found)}"
        for source in used
        for field, found in source.columns.items()
        if field not in mapped and set(found) - {field, f"--{field}"}
    )
    if guesses:
        say(f"Read {', '.join(guesses)}. If that is wrong, use --map FIELD=COLUMN in a new workspace.")


def _short(path: Path) -> str:
    return os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path)

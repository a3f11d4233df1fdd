"""`import` and `import-labels`, and the options and summary that `run` shares."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from cotgold.cli.common import (
    EXIT_FAILED,
    JsonOption,
    WorkspaceOption,
    flag,
    note,
    opened,
    option,
    options,
    print_json,
    say,
)
from cotgold.cli.progress import progress
from schemas.errors import InputError
from schemas.wording import counted

if TYPE_CHECKING:
    from cotgold.readers.report import ImportReport, SourceReport

commands = typer.Typer()

READING = "Reading the files"
_SHOWN_ALIKE = 10
_SHOWN = 50
_END_CHARS = 70

SourcesArgument = Annotated[
    list[str],
    typer.Argument(
        metavar="FILE",
        help="Files or folders of traces: JSON Lines, JSON, CSV, TSV, xlsx, Parquet or Inspect logs, which "
        "may be gzipped. For a Hugging Face dataset, write `hf:OWNER/NAME[:CONFIG][:SPLIT]`. To download "
        "public traces, write `open:gsm8k`, `open:eval` or `open:all`.",
    ),
]
MapOption = Annotated[
    list[str] | None,
    typer.Option(
        "--map",
        metavar="FIELD=COLUMN",
        help="Read a field from this column, as in `--map question=task.text`. Repeat it for several.",
        rich_help_panel=READING,
    ),
]
ModelOption = Annotated[str | None, option("NAME", "The model's name, for traces that have none.", READING)]
DomainOption = Annotated[
    str | None,
    option(
        "NAME",
        "The domain, for traces that have none: math, general, programming or pcb (physics, chemistry and "
        "biology).",
        READING,
    ),
]
LicenseOption = Annotated[str | None, option("NAME", "The licence, for traces that have none.", READING)]
UseReplyOption = Annotated[
    bool, flag("--use-reply", "If an output has no reasoning, judge its reply as the reasoning.", READING)
]
GradesOption = Annotated[
    str | None,
    option("COLUMN", "Use your own grades in this column as the final verdicts.", READING),
]
EncodingOption = Annotated[
    str | None,
    option("NAME", "The encoding of files that are not Unicode, such as gb18030.", READING),
]


@commands.command("import")
def import_command(
    context: typer.Context,
    sources: SourcesArgument,
    columns: MapOption = None,
    model: ModelOption = None,
    domain: DomainOption = None,
    license: LicenseOption = None,
    use_reply: UseReplyOption = False,
    grades: GradesOption = None,
    encoding: EncodingOption = None,
    preview: Annotated[
        bool,
        flag("--preview", "Show the first traces as they would be stored, and store nothing."),
    ] = False,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Read traces from files, and store them in the workspace.

    It is safe to import a file again with the same options: no trace is stored twice. To read the question,
    its id, the reasoning or the reply from another column, use a new workspace.
    """
    from cotgold.previewing import preview_sources
    from cotgold.readers.drafts import Options

    show = _printer("trace", as_json)
    given = options(context, "preview", "encoding", columns=parse_columns(columns))
    with reporting_unusable(show):
        if preview:
            with closing(progress):
                report = preview_sources(workspace, sources, Options(**given), encoding, progress)
        else:
            with opened(workspace) as space:
                report = space.import_traces(*sources, encoding=encoding, **given)
    show(report)
    if report.skipped:
        raise typer.Exit(EXIT_FAILED)


@commands.command("import-labels")
def import_labels_command(
    context: typer.Context,
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE",
            help="JSON Lines or Parquet files of annotations, in the shape that `export --by` writes or of a "
            "release's rows.",
        ),
    ],
    name: Annotated[
        str | None,
        option("NAME", "The rater's name. Default: each line's `annotator`."),
    ] = None,
    condition: Annotated[
        str | None,
        option(
            "blind|assisted", "For people's labels: `assisted` if they saw a pre-label, and `blind` if not."
        ),
    ] = None,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Store annotations that were made outside cotgold."""
    show = _printer("annotation", as_json)
    with reporting_unusable(show), opened(workspace) as space:
        report = space.import_labels(*sources, **options(context))
    show(report)
    if report.skipped:
        raise typer.Exit(EXIT_FAILED)


@contextmanager
def reporting_unusable(show: Callable[["ImportReport"], None]) -> Iterator[None]:
    """If a source cannot be used, prints what was imported from the others before the error."""
    from cotgold.readers.report import UnusableSource

    try:
        yield
    except UnusableSource as error:
        show(error.report)
        raise


def print_import_report(report: "ImportReport", noun: str = "trace") -> None:
    """Skipped records and warnings on standard error; columns and counts on standard output."""
    note_import_problems(report)
    if report.preview is not None:
        _print_preview(report)
        return
    used = [source for source in report.sources if source.stored + source.updated + source.unchanged]
    shown = None
    for source in used:
        say(f"{source.source} ({source.format}): {_counts(source)}")
        if source.columns:
            say("  columns: " + ("as above" if source.columns == shown else _columns(source)))
            shown = source.columns
    if used or report.skipped:
        under = f" by {', '.join(report.raters)}" if report.raters else ""
        say(f"{noun.capitalize()}s{under}: {_counts(report, zeros=True)}.")


def note_import_problems(report: "ImportReport") -> None:
    for source in report.sources:
        _note_problems(source)
    for warning in report.warnings:
        note(f"Warning: {warning}")


def _print_preview(report: "ImportReport") -> None:
    used = [source for source in report.sources if source.readable]
    for columns in dict.fromkeys(map(_columns, used)):
        say(f"Columns: {columns}")
    for trace in report.preview or ():
        say()
        for name, value in trace.to_exchange().items():
            say(f"{name + ':':<17} {_shortened(value)}")
    readable = counted(sum(source.readable for source in used), "trace")
    say(f"\nPreview: {readable} can be read, and {report.skipped:,} would be skipped. Nothing was stored.")


def _shortened(value: object) -> str:
    """On one line. Both ends of a long text show whether it was split at the right places."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    if len(text) > 3 * _END_CHARS:
        text = f"{text[:_END_CHARS]} [{len(text) - 2 * _END_CHARS:,} more characters] {text[-_END_CHARS:]}"
    return text.replace("\n", "\\n") or "(empty)"


def _printer(noun: str, as_json: bool) -> Callable[["ImportReport"], None]:
    return lambda report: print_json(report.to_json()) if as_json else print_import_report(report, noun)


def parse_columns(maps: Sequence[str] | None) -> dict[str, str]:
    columns: dict[str, str] = {}
    for pair in maps or ():
        field, sign, column = (part.strip() for part in pair.partition("="))
        if not sign:
            raise InputError(f"--map {pair} is not FIELD=COLUMN. Write it as in --map question=prompt.")
        if columns.setdefault(field, column) != column:
            raise InputError(f"--map gives {field} twice. Choose one column for it.")
    return columns


def _note_problems(source: "SourceReport") -> None:
    """Prints a few problems of each kind, so that a common problem does not hide a rare one."""
    alike: Counter[str] = Counter()
    shown = 0
    # The final error message already covers the records that have the same problem.
    problems = [p for p in source.problems if f"{p.field}: {p.message}" not in (source.error or "")]
    for problem in problems:
        kind = re.sub(r"'[^']*'|\d+", "", problem.field + problem.message)
        alike[kind] += 1
        if alike[kind] <= _SHOWN_ALIKE and shown < _SHOWN:
            note(f"Skipped {source.source}, {problem}.")
            shown += 1
    if shown < len(problems):
        note(f"Skipped {len(problems) - shown:,} more in {source.source}; --json lists them all.")


def _counts(part: "ImportReport | SourceReport", zeros: bool = False) -> str:
    counts = {
        "stored": part.stored,
        "updated": part.updated,
        "already there": part.unchanged,
        "skipped": part.skipped,
    }
    return ", ".join(f"{n:,} {what}" for what, n in counts.items() if n or (zeros and what != "updated"))


def _columns(source: "SourceReport") -> str:
    """Lists the columns that are named like their field, then the others with the fields read from them."""
    fields: dict[str, list[str]] = {"": []}
    for field, columns in source.columns.items():
        fields.setdefault("" if columns == [field] else " or ".join(columns), []).append(field)
    parts = (", ".join(names) + (f" from {origin}" if origin else "") for origin, names in fields.items())
    return "; ".join(filter(None, parts))

"""`agree`, `validate` and `families`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from cotgold.cli.common import (
    EXIT_FAILED,
    EXIT_UNDECIDED,
    JsonOption,
    WorkspaceOption,
    chosen_format,
    note,
    opened,
    options,
    print_json,
    say,
)
from schemas.errors import InputError
from schemas.files.atomic import STANDARD_OUTPUT
from schemas.wording import counted

if TYPE_CHECKING:
    from cotgold import ValidationCost

commands = typer.Typer()

_GOLD, _PASS, _RUNS = "Which gold is used", "When the judge passes", "Running the judge"
_OUTPUT, _INTERVALS = "Output", "Intervals"

ResamplesOption = Annotated[
    int,
    typer.Option(
        min=0,
        max=100_000,
        metavar="N",
        help="Resamples behind each interval; 0 for no intervals.",
        rich_help_panel=_INTERVALS,
    ),
]
SeedOption = Annotated[
    int, typer.Option(min=0, metavar="N", help="The seed of the resampling.", rich_help_panel=_INTERVALS)
]


@commands.command()
def agree(
    context: typer.Context,
    a: Annotated[str, typer.Argument(metavar="A", help="The reference: a rater's name, or `gold`.")],
    b: Annotated[str, typer.Argument(metavar="B", help="The rater to compare with it.")],
    more: Annotated[
        list[str] | None, typer.Argument(metavar="C", help="More raters, for Krippendorff's alpha.")
    ] = None,
    details: Annotated[
        bool,
        typer.Option(
            "--details",
            help="Print every figure, by label, kind, domain, model and length.",
            rich_help_panel=_OUTPUT,
        ),
    ] = False,
    html: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Also write a page with the confusion matrix and the worst traces.",
            rich_help_panel=_OUTPUT,
        ),
    ] = None,
    licensed_only: Annotated[
        bool,
        typer.Option(
            "--licensed-only",
            help="Keep the text of traces without a licence off the page.",
            rich_help_panel=_OUTPUT,
        ),
    ] = False,
    include_trained: Annotated[
        bool, typer.Option("--include-trained", help="Keep the questions that a judge was trained on.")
    ] = False,
    all_pairs: Annotated[
        bool,
        typer.Option(
            "--all-pairs",
            help="Of over 10 raters, list every pair, not only those with A.",
            rich_help_panel=_OUTPUT,
        ),
    ] = False,
    format: Annotated[
        Literal["text", "json", "markdown", "latex"] | None,
        typer.Option("--format", help="Default: text.", rich_help_panel=_OUTPUT),
    ] = None,
    resamples: ResamplesOption = 2000,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Measure how well raters agree on labels, boundaries, links, answers, the SEP and R."""
    from cotgold import render
    from cotgold.cli.agreement_output import print_result

    format = chosen_format(format, as_json)
    if more and (html or details):
        raise InputError("--html and --details compare two raters. Name two.")
    with opened(workspace) as space:
        result = space.agree(a, b, *more or (), **options(context, "details", "format"))
    if html == STANDARD_OUTPUT:
        return
    if html:
        note(f"Wrote {html}")
    if format == "markdown" or format == "latex":
        say(render(result, format, details=details).rstrip("\n"))
    else:
        print_result(result, format == "json", details)


@commands.command()
def validate(
    context: typer.Context,
    name: Annotated[
        str,
        typer.Argument(
            metavar="NAME",
            help="A stored rater's name, or a judge to run: `local`, `openai:MODEL` or a TOML file.",
        ),
    ],
    baseline: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The judge to compare with. Default: `local`, unless --min is given.",
            rich_help_panel=_PASS,
        ),
    ] = None,
    gold: Annotated[
        str,
        typer.Option(
            metavar="SOURCE",
            help="A rater's name, `open:eval`, a release folder, or OWNER/NAME@VERSION on the Hub.",
            rich_help_panel=_GOLD,
        ),
    ] = "gold",
    split: Annotated[
        Literal["dev", "test", "all"],
        typer.Option(help="Each look at the test split is recorded.", rich_help_panel=_GOLD),
    ] = "dev",
    assisted: Annotated[
        bool,
        typer.Option(
            "--assisted", help="Also use gold that people made from pre-labels.", rich_help_panel=_GOLD
        ),
    ] = False,
    primary: Annotated[
        str,
        typer.Option(
            metavar="FIGURE",
            help="What the gate compares: mean_kappa, label_kappa, path_kappa, boundary_f1, "
            "link_f1 or answer_f1.",
            rich_help_panel=_PASS,
        ),
    ] = "mean_kappa",
    margin: Annotated[
        float,
        typer.Option(
            metavar="NUMBER",
            help="How much worse than the baseline is still acceptable.",
            rich_help_panel=_PASS,
        ),
    ] = 0.03,
    thresholds: Annotated[
        list[str] | None,
        typer.Option(
            "--min",
            metavar="FIGURE=VALUE",
            help="A threshold, such as label_kappa=0.6. Repeatable.",
            rich_help_panel=_PASS,
        ),
    ] = None,
    repeats: Annotated[
        int,
        typer.Option(
            min=0,
            metavar="N",
            help="Run the judge this many more times, past the cache, to compare it with itself.",
            rich_help_panel=_RUNS,
        ),
    ] = 0,
    limit: Annotated[
        int | None,
        typer.Option(
            min=1,
            metavar="N",
            help="Use N random traces. Default: all gold, or 30 with no gold.",
            rich_help_panel=_RUNS,
        ),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Estimate the cost, and call nothing.", rich_help_panel=_RUNS)
    ] = False,
    markdown: Annotated[
        bool, typer.Option("--markdown", help="Print Markdown, for a pull request.", rich_help_panel=_OUTPUT)
    ] = False,
    resamples: ResamplesOption = 2000,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Gate a judge against gold. Exit 0: no worse than the baseline; 1: worse; 3: too little evidence."""
    from cotgold import ValidationCost, render
    from cotgold.cli.agreement_output import print_result

    if markdown and as_json:
        raise InputError("Choose one of --markdown and --json.")
    given = options(context, "markdown", thresholds=dict(map(_threshold, thresholds or ())))
    with opened(workspace) as space:
        result = space.validate(name, **given)
    if isinstance(result, ValidationCost):
        _print_cost(result, as_json)
        return
    if markdown:
        say(render(result))
    else:
        print_result(result, as_json)
    raise typer.Exit({"pass": 0, "fail": EXIT_FAILED, "undecided": EXIT_UNDECIDED}[result.outcome])


@commands.command()
def families(
    question_ids: Annotated[
        list[str] | None, typer.Argument(metavar="QUESTION_ID", help="Only these questions' families.")
    ] = None,
    join: Annotated[bool, typer.Option("--join", help="Make one family of the questions' families.")] = False,
    separate: Annotated[
        bool, typer.Option("--separate", help="Make each of the questions a family of its own.")
    ] = False,
    everything: Annotated[
        bool, typer.Option("--all", help="Also list the families of one question.")
    ] = False,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """List the questions that count as copies of each other, with their splits, or overrule that."""
    named = question_ids or []
    with opened(workspace) as space:
        found = space.families(*named, join=join, separate=separate, everything=True)
    shown = [family for family in found if everything or named or len(family.questions) > 1]
    if as_json:
        print_json({"families": [family.model_dump(mode="json") for family in shown]})
    else:
        for family in shown:
            say(family.name)
            for question in family.questions:
                say(f"  {question.split:4}  {question.id}  {question.excerpt}")
        questions = counted(sum(len(family.questions) for family in found), "question")
        copies = sum(len(family.questions) > 1 for family in found)
        say(f"{questions} in {counted(len(found), 'family', 'families')}, {copies:,} with copies.")
    for family in found:
        if family.spans_splits:
            note(
                f"The family {family.name} has questions in both splits, and a split never changes. "
                "If they are not copies, part them with `cotgold families --separate QUESTION_ID`."
            )


def _print_cost(cost: "ValidationCost", as_json: bool) -> None:
    if as_json:
        print_json(cost.model_dump(mode="json"))
        return
    for run in cost.runs:
        taking = run.usage or "no calls"
        say(f"{run.name}: {run.traces:,} of {counted(cost.traces, 'trace')} to judge; {taking}.")
    say(f"Estimate: {cost.usage}.")
    for remark in cost.notes:
        note(remark)
    if cost.usage.calls:
        if cost.usage.cost is None:
            note("For a cost, give [prices] in a judge's TOML file; `cotgold prompts FOLDER` writes one.")
        note("A reasoning model's thinking comes on top, and can be most of the bill: try --limit 10 first.")


def _threshold(text: str) -> tuple[str, float]:
    figure, _, value = text.partition("=")
    try:
        return figure.strip(), float(value)
    except ValueError:
        raise InputError(
            f"--min {text} is no threshold. Write FIGURE=VALUE, such as label_kappa=0.6."
        ) from None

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
    flag,
    note,
    opened,
    option,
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
    option(
        "N",
        "How many resamples each interval uses. 0 turns the intervals off.",
        _INTERVALS,
        min=0,
        max=100_000,
    ),
]
SeedOption = Annotated[int, option("N", "The random seed of the resampling.", _INTERVALS, min=0)]


@commands.command()
def agree(
    context: typer.Context,
    a: Annotated[
        str, typer.Argument(metavar="A", help="The rater that is taken as correct: a name, or `gold`.")
    ],
    b: Annotated[str, typer.Argument(metavar="B", help="The rater to compare with A.")],
    more: Annotated[
        list[str] | None, typer.Argument(metavar="C", help="More raters, for Krippendorff's alpha.")
    ] = None,
    details: Annotated[
        bool,
        flag(
            "--details", "Print every figure, and tables by label, link, domain, model and length.", _OUTPUT
        ),
    ] = False,
    html: Annotated[
        Path | None,
        option(
            "FILE",
            "Also write a web page with the confusion matrix and the traces that differ most. "
            "It never replaces a file that cotgold did not write.",
            _OUTPUT,
        ),
    ] = None,
    licensed_only: Annotated[
        bool, flag("--licensed-only", "On the page, hide the text of traces that have no licence.", _OUTPUT)
    ] = False,
    include_trained: Annotated[
        bool,
        flag(
            "--include-trained",
            "Also count questions that a judge was trained on. Its figures will be too high.",
        ),
    ] = False,
    all_pairs: Annotated[
        bool,
        flag("--all-pairs", "With over 10 raters, list every pair. Default: only the pairs with A.", _OUTPUT),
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
        raise InputError("--html and --details work only for two raters. Name exactly two.")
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
            help="The judge to check: `local`, `openai:MODEL`, a TOML file or a stored rater's name.",
        ),
    ],
    baseline: Annotated[
        str | None,
        option("NAME", "The judge to compare with. Default: `local`, unless --min is given.", _PASS),
    ] = None,
    gold: Annotated[
        str,
        option(
            "SOURCE",
            "The labels to score against: a rater's name, `open:eval`, a release folder, or "
            "OWNER/NAME@VERSION on the Hugging Face Hub.",
            _GOLD,
        ),
    ] = "gold",
    split: Annotated[
        Literal["dev", "test", "all"],
        typer.Option(
            help="The questions to use. Each use of the test split is recorded.", rich_help_panel=_GOLD
        ),
    ] = "dev",
    assisted: Annotated[
        bool,
        flag(
            "--assisted",
            "Also use gold that people made from pre-labels. It favours the judge that made them.",
            _GOLD,
        ),
    ] = False,
    primary: Annotated[
        str,
        option(
            "FIGURE",
            "The figure that is compared with the baseline's: mean_kappa, label_kappa, path_kappa, "
            "boundary_f1, link_f1 or answer_f1.",
            _PASS,
        ),
    ] = "mean_kappa",
    margin: Annotated[
        float, option("NUMBER", "The largest drop from the baseline's figure that still passes.", _PASS)
    ] = 0.03,
    thresholds: Annotated[
        list[str] | None,
        typer.Option(
            "--min",
            metavar="FIGURE=VALUE",
            help="A value that a figure must reach, such as label_kappa=0.6. Can be repeated.",
            rich_help_panel=_PASS,
        ),
    ] = None,
    repeats: Annotated[
        int,
        option(
            "N",
            "Run the judge N more times, without its cache, to see how well it agrees with itself.",
            _RUNS,
            min=0,
        ),
    ] = 0,
    limit: Annotated[
        int | None,
        option(
            "N",
            "Use only N traces, chosen at random. Default: all gold, or 30 traces if there is no gold.",
            _RUNS,
            min=1,
        ),
    ] = None,
    dry_run: Annotated[bool, flag("--dry-run", "Only estimate the cost. No judge is run.", _RUNS)] = False,
    markdown: Annotated[bool, flag("--markdown", "Print Markdown, for a pull request.", _OUTPUT)] = False,
    resamples: ResamplesOption = 2000,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Check that a judge agrees with gold at least as well as a baseline judge does.

    The exit code is 0 if the judge passes, 1 if it fails, and 3 if there is too little gold to tell.
    """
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
        list[str] | None,
        typer.Argument(metavar="QUESTION_ID", help="List only the families of these questions."),
    ] = None,
    join: Annotated[bool, flag("--join", "Merge the families of these questions into one.")] = False,
    separate: Annotated[bool, flag("--separate", "Give each of these questions its own family.")] = False,
    everything: Annotated[bool, flag("--all", "Also list the questions that have no copies.")] = False,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """List the questions that count as copies of each other, or correct that grouping."""
    named = question_ids or []
    with opened(workspace) as space:
        found = space.families(*named, join=join, separate=separate, everything=True)
    shown = [family for family in found if everything or named or len(family.questions) > 1]
    if as_json:
        print_json({"families": shown})
    else:
        questions = counted(sum(len(family.questions) for family in found), "question")
        copies = sum(len(family.questions) > 1 for family in found)
        say(f"{questions} in {counted(len(found), 'family', 'families')}, {copies:,} with copies.")
        for family in shown:
            say(f"\nFamily {family.name}")
            for question in family.questions:
                say(f"  {question.split:4}  {question.id}  {question.excerpt}")
    for family in found:
        if family.spans_splits:
            note(
                f"The family {family.name} has questions in both splits, so its test questions are not used "
                "as test data. A question never changes its split. If the questions are not copies, run "
                "`cotgold families --separate QUESTION_ID`."
            )


def _print_cost(cost: "ValidationCost", as_json: bool) -> None:
    if as_json:
        print_json(cost)
        return
    say(f"Estimate: {cost.usage}.")
    for run in cost.runs:
        taking = run.usage or "no calls"
        say(f"{run.name}: {run.traces:,} of {counted(cost.traces, 'trace')} to judge; {taking}.")
    for remark in cost.notes:
        note(remark)
    if cost.usage.calls:
        if cost.usage.cost is None:
            note(
                "To see the cost in money, add [prices] to the judge's TOML file. `cotgold prompts FOLDER` "
                "writes such a file."
            )
        note(
            "The estimate leaves out a reasoning model's thinking tokens, which can be most of the cost. "
            "Try --limit 10 first."
        )


def _threshold(text: str) -> tuple[str, float]:
    figure, _, value = text.partition("=")
    try:
        return figure.strip(), float(value)
    except ValueError:
        raise InputError(
            f"--min {text} is not a threshold. Write FIGURE=VALUE, such as label_kappa=0.6."
        ) from None

"""`collect`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cotgold.cli.common import (
    EXIT_FAILED,
    JsonOption,
    WorkspaceOption,
    advise,
    flag,
    note,
    opened,
    option,
    options,
    print_json,
    say,
)
from cotgold.cli.importing import (
    READING,
    DomainOption,
    EncodingOption,
    MapOption,
    UseReplyOption,
    parse_columns,
)
from cotgold.cli.judge import AT_MAX_COST, RUN_THE_BATCH
from schemas.wording import counted

if TYPE_CHECKING:
    from judger.collecting.results import CollectEstimate, CollectRun

commands = typer.Typer()

_SHOWN = 5
_ASKED, _ENDPOINT, _COST = "Prompt and sampling", "Endpoint", "Cost and batch files"


@commands.command()
def collect(
    context: typer.Context,
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="QUESTIONS",
            help="Any source that `import` reads, such as a CSV file or `open:gsm8k`. It needs no replies.",
        ),
    ],
    model: Annotated[str, option("ID", "The model's name at the endpoint.")],
    name: Annotated[
        str | None,
        option("TEXT", "The model's name in results. Use a new name for other settings. Default: ID."),
    ] = None,
    samples: Annotated[int, option("N", "How many traces to ask for, for each question.", min=1)] = 1,
    limit: Annotated[
        int | None, option("N", "Ask only N random questions. Every run picks the same ones.", min=1)
    ] = None,
    system: Annotated[str | None, option("TEXT", "The system prompt.", _ASKED)] = None,
    append: Annotated[
        str | None,
        option("TEXT", "An instruction to send after each question. It is stored separately.", _ASKED),
    ] = None,
    temperature: Annotated[
        float | None, option("T", "The sampling temperature. Default: the endpoint's.", _ASKED)
    ] = None,
    top_p: Annotated[
        float | None, option("P", "The top-p of sampling. Default: the endpoint's.", _ASKED)
    ] = None,
    seed: Annotated[
        int | None, option("N", "The seed of the first sample. The second gets N + 1, and so on.", _ASKED)
    ] = None,
    reasoning_effort: Annotated[
        str | None, option("LEVEL", "How much the model should reason, such as low or high.", _ASKED)
    ] = None,
    max_tokens: Annotated[
        int | None, option("N", "The token limit for one reply, including its reasoning.", _ASKED, min=1)
    ] = None,
    extra_body: Annotated[str | None, option("JSON", "More fields to send in each request.", _ASKED)] = None,
    base_url: Annotated[
        str | None,
        option("URL", "An OpenAI-compatible endpoint. Default: OPENAI_BASE_URL, or OpenAI.", _ENDPOINT),
    ] = None,
    api_key_env: Annotated[
        str, option("VARIABLE", "The environment variable that contains the API key.", _ENDPOINT)
    ] = "OPENAI_API_KEY",
    workers: Annotated[int, option("N", "How many requests to send at the same time.", _ENDPOINT, min=1)] = 8,
    timeout: Annotated[float, option("SECONDS", "The longest wait for one reply.", _ENDPOINT)] = 3600,
    retries: Annotated[
        int, option("N", "How many times to retry after a server error.", _ENDPOINT, min=0)
    ] = 6,
    dry_run: Annotated[
        bool, flag("--dry-run", "Show one request and estimate the cost. Nothing is sent.", _COST)
    ] = False,
    input_price: Annotated[
        float | None, option("AMOUNT", "The price of a million prompt tokens.", _COST)
    ] = None,
    output_price: Annotated[
        float | None, option("AMOUNT", "The price of a million reply tokens.", _COST)
    ] = None,
    max_cost: Annotated[
        float | None, option("AMOUNT", "Stop when this run has spent this amount.", _COST)
    ] = None,
    batch_out: Annotated[
        Path | None, option("FILE", "Write the requests to a batch file, and do not send them.", _COST)
    ] = None,
    batch_in: Annotated[
        list[Path] | None,
        option("FILE", "Read the replies from a batch's output file. Repeat it for several.", _COST),
    ] = None,
    columns: MapOption = None,
    domain: DomainOption = None,
    license: Annotated[str | None, option("NAME", "The licence of the new traces.", READING)] = None,
    use_reply: UseReplyOption = False,
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Send questions to a model, and store its traces.

    If you run it again, it asks only for the traces that are missing.
    """
    with opened(workspace) as space:
        run = space.collect(*sources, **options(context, columns=parse_columns(columns)))
    at_budget = run.pending and not (dry_run or batch_out or batch_in)
    if as_json:
        print_json(run.to_json())
    else:
        _print_run(run)
        if run.estimate:
            _print_estimate(run.estimate)
        elif run.batch_files:
            written = counted(run.pending + len(run.failures), "request")
            say(f"Wrote {written} to {', '.join(map(str, run.batch_files))}")
            if run.pending or run.failures:
                say(RUN_THE_BATCH)
        elif at_budget:
            note(AT_MAX_COST.format(max_cost))
        elif run.failures or run.pending:
            note(
                "For the remaining samples, add --batch-out FILE, or remove --batch-in to ask the endpoint."
                if batch_in
                else "Run the command again to retry the requests that failed."
            )
        elif run.stored:
            advise("Next: cotgold judge")
    if run.failures or run.skipped or run.without_reasoning or at_budget:
        raise typer.Exit(EXIT_FAILED)


def _print_run(run: "CollectRun") -> None:
    for failure in run.failures[:_SHOWN]:
        note(f"{failure.question_id}, sample {failure.sample}: {failure.reason}")
    if len(run.failures) > _SHOWN:
        note(f"{len(run.failures) - _SHOWN:,} more failed; --json lists them all.")
    for warning in run.warnings:
        note(f"Warning: {warning}")
    counts = {
        "stored": run.stored,
        "already there": run.already,
        "of them updated": run.updated,
        "without reasoning": run.without_reasoning,
        "failed": len(run.failures),
        "still to ask": run.pending,
    }
    asked = f"{counted(run.questions, 'question')}, {counted(run.samples, 'sample')} each"
    say(f"{run.name}: {asked}: {', '.join(f'{n:,} {what}' for what, n in counts.items() if n)}.")
    if run.spent.calls:
        say(f"This run made {run.spent}.")


def _print_estimate(estimate: "CollectEstimate") -> None:
    if estimate.request:
        say(f"First request: {json.dumps(estimate.request, ensure_ascii=False)}")
        say(f"Its reference: {estimate.reference or '(none)'}")
        say(f"Estimate: {estimate.usage}. A reply's length is {estimate.basis}.")
        if estimate.usage.cost is None:
            note(
                "To estimate the cost, first collect a few traces with --limit 20. Then add --input-price "
                "and --output-price."
            )

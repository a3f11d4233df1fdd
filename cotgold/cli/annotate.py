"""`cotgold studio` and `cotgold annotate`."""

import signal
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from cotgold.cli.audit_output import print_plan, print_pulled, print_pushed, print_queues, print_status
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
from schemas.errors import InputError
from schemas.wording import counted

commands = typer.Typer()
audit = typer.Typer(no_args_is_help=True, help="Have people check the judge in Label Studio, and make gold.")
commands.add_typer(audit, name="annotate")

_SETTINGS = "Audit settings (kept from the last push unless given)"
_WHERE = "Label Studio (default: this workspace's `cotgold studio`)"


def _setting(*flags: str, help: str, **details: Any) -> Any:
    return typer.Option(*flags, help=help, rich_help_panel=_SETTINGS, show_default=False, **details)


Annotators = Annotated[
    list[str] | None,
    _setting(
        "--annotator",
        "-a",
        metavar="NAME",
        help="A person's name, or the e-mail address of their account. Give it once for each person. "
        "Default: you, named `lead`.",
    ),
]
Judge = Annotated[
    str | None, _setting(metavar="NAME", help="The judge whose annotations are shown as pre-labels.")
]
Seed = Annotated[
    int | None,
    _setting(
        metavar="N", help="The random seed of the sample. It cannot change after the first push. Default: 0."
    ),
]
Blind = Annotated[
    str | None,
    _setting(
        metavar="SHARE", help="The share of questions that are labelled without pre-labels. Default: 1/3."
    ),
]
Overlap = Annotated[
    str | None,
    _setting(
        metavar="SHARE", help="The share of traces outside the core that two people label. Default: 0.1."
    ),
]
Core = Annotated[
    int | None,
    _setting(
        min=0,
        metavar="N",
        help="How many blind traces two people label. Default: half of the blind traces, at most 30.",
    ),
]
Practice = Annotated[
    int | None,
    _setting(
        min=0,
        metavar="N",
        help="How many practice tasks each person starts with. Default: 3, or 0 without --annotator.",
    ),
]
Sublabels = Annotated[
    bool | None, _setting("--sublabels/--no-sublabels", help="Ask for sub-labels. Default: yes.")
]
Links = Annotated[bool | None, _setting("--links/--no-links", help="Ask for links. Default: yes.")]
LengthCap = Annotated[
    int | None,
    _setting(
        min=0,
        metavar="N",
        help="A trace with more characters gets a light task, which asks only for answer nodes and the SEP. "
        "Default: 12000.",
    ),
]
Url = Annotated[
    str | None,
    option(
        "URL",
        "The address of your own server. If `cotgold studio` is not running, the default is "
        "LABEL_STUDIO_URL.",
        _WHERE,
    ),
]
Token = Annotated[
    str | None,
    option(
        "TOKEN", "That server's personal or legacy token. It is safer to set LABEL_STUDIO_API_KEY.", _WHERE
    ),
]
ToFiles = Annotated[
    Path | None,
    option("DIR", "Write the tasks to files that you import yourself. No server is contacted.", _WHERE),
]


def _share(flag: str, given: str | None) -> float | None:
    from fractions import Fraction

    if given is None:
        return None
    with suppress(ValueError, ZeroDivisionError):
        share = Fraction(given[:-1]) / 100 if given.endswith("%") else Fraction(given)
        if 0 <= share <= 1:
            return float(share)
    raise InputError(f"{flag}: {given!r} is not a share. Write it like 0.25, 1/4 or 25%.")


def _names(given: list[str] | None) -> list[str] | None:
    return [name.strip() for names in given or () for name in names.split(",")] or None


def _parsed(context: typer.Context) -> dict[str, Any]:
    """The options of `plan` or `push`, with shares as numbers and lists of people."""
    given = options(context)
    people = {flag: _names(given[flag]) for flag in ("annotators", "without") if flag in given}
    shares = {name: _share(f"--{name}", given[name]) for name in ("blind", "overlap")}
    return given | shares | people


@commands.command()
def studio(
    port: Annotated[
        int | None,
        option(
            "N",
            "The port to listen on. Default: the last one used, or the first free one from 8080.",
            min=0,
            max=65535,
        ),
    ] = None,
    workspace: WorkspaceOption = None,
) -> None:
    """Start a private Label Studio for this workspace, and print where to sign in."""
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    with suppress(KeyboardInterrupt), opened(workspace) as space, space.studio(port=port) as server:
        say(f"Label Studio is running at {server.url}")
        say(f"  Email:    {server.email}\n  Password: {server.password}")
        note("Leave it running, and in another terminal run `cotgold annotate push`. Ctrl-C stops it.")
        server.wait()
    note("Label Studio has stopped. Everything submitted is kept for the next start.")


@audit.command()
def plan(
    context: typer.Context,
    hours: Annotated[float, option("N", "The hours that each annotator has.", show_default=False)],
    annotators: Annotators = None,
    judge: Judge = None,
    seed: Seed = None,
    blind: Blind = None,
    overlap: Overlap = None,
    core: Core = None,
    practice: Practice = None,
    sublabels: Sublabels = None,
    links: Links = None,
    length_cap: LengthCap = None,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Estimate how many traces fit in your hours, and how precise the figures will be. Nothing is sent."""
    with opened(workspace) as space:
        result = space.audit.plan(**_parsed(context))
    if as_json:
        print_json(result)
    else:
        print_plan(result, options(context, "hours", annotators=_parsed(context)["annotators"]))


@audit.command()
def push(
    context: typer.Context,
    count: Annotated[
        int | None,
        typer.Option(
            "--count",
            "-n",
            min=0,
            metavar="N",
            help="The total number of traces to choose by the --choose method, including earlier pushes. "
            "Default for the first random sample: 100.",
        ),
    ] = None,
    choose: Annotated[
        Literal["random", "uncertain", "disagreement"],
        option(
            "HOW",
            "How to choose traces: random, uncertain or disagreement. Only random traces count in the "
            "main figures.",
        ),
    ] = "random",
    against: Annotated[str | None, option("NAME", "The second judge, for --choose disagreement.")] = None,
    traces: Annotated[
        list[str] | None,
        typer.Option("--trace", metavar="ID", help="Add this trace to the audit. Can be repeated."),
    ] = None,
    without: Annotated[
        list[str] | None,
        option("NAME", "Give this person's unfinished tasks to the others. Can be repeated."),
    ] = None,
    retry_skipped: Annotated[
        bool,
        flag("--retry-skipped", "Send skipped tasks again, to someone else if possible."),
    ] = False,
    annotators: Annotators = None,
    judge: Judge = None,
    seed: Seed = None,
    blind: Blind = None,
    overlap: Overlap = None,
    core: Core = None,
    practice: Practice = None,
    sublabels: Sublabels = None,
    links: Links = None,
    length_cap: LengthCap = None,
    url: Url = None,
    token: Token = None,
    to_files: ToFiles = None,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Choose traces and put them in each person's queue. Pushing again changes nothing."""
    with opened(workspace) as space:
        pushed = space.audit.push(**_parsed(context))
    if as_json:
        print_json(pushed)
    else:
        print_pushed(pushed, url)


@audit.command()
def pull(
    files: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="EXPORT", help="JSON files exported from Label Studio. Default: read from the server."
        ),
    ] = None,
    url: Url = None,
    token: Token = None,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Store what people have submitted, fix small mistakes, and send invalid annotations back."""
    with opened(workspace) as space:
        pulled = space.audit.pull(*files or (), url=url, token=token)
    if as_json:
        print_json(pulled)
    else:
        print_pulled(pulled, bool(files))
    for problem in pulled.problems:
        note(f"Skipped {problem}.")
    if pulled.problems:
        raise typer.Exit(EXIT_FAILED)


@audit.command()
def status(as_json: JsonOption = False, workspace: WorkspaceOption = None) -> None:
    """Show progress, pace, changes to the pre-labels and what to do next, as of the last pull."""
    with opened(workspace) as space:
        result = space.audit.status()
    if as_json:
        print_json(result)
    else:
        print_status(result)


@audit.command()
def adjudicate(
    adjudicator: Annotated[
        str | None,
        option("NAME", "The person who decides. Default: the last adjudicator, or else you."),
    ] = None,
    url: Url = None,
    token: Token = None,
    to_files: ToFiles = None,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Send an adjudicator the traces on which two annotators differ. Pull their work first."""
    with opened(workspace) as space:
        result = space.audit.adjudicate(adjudicator, url=url, token=token, to_files=to_files)
    if as_json:
        print_json(result)
        return
    total = result.agreed + result.adjudicated + result.disputed
    say(
        f"{counted(total, 'trace')} labelled by several people: {result.agreed:,} agreed, "
        f"{result.adjudicated:,} adjudicated, {result.disputed:,} to decide."
    )
    if result.disputed and result.queues:
        say(f"The adjudicator is {result.queues[0].annotator}.")
    print_queues(result.queues if result.disputed else (), url)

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
    note,
    opened,
    options,
    print_json,
    say,
)
from schemas.errors import InputError
from schemas.wording import counted

commands = typer.Typer()
audit = typer.Typer(no_args_is_help=True, help="Have people check the judge in Label Studio, and make gold.")
commands.add_typer(audit, name="annotate")

_TERMS = "Terms (a push keeps the last push's)"
_WHERE = "Where (default: this workspace's `cotgold studio`)"


def _term(*flags: str, help: str, **details: Any) -> Any:
    return typer.Option(*flags, help=help, rich_help_panel=_TERMS, show_default=False, **details)


def _where(*flags: str, help: str, metavar: str) -> Any:
    return typer.Option(*flags, help=help, rich_help_panel=_WHERE, metavar=metavar)


Annotators = Annotated[
    list[str] | None,
    _term(
        "--annotator",
        "-a",
        metavar="NAME",
        help="A person's name, or the e-mail address of their account. Repeat it. Default: you, as `lead`.",
    ),
]
Judge = Annotated[str | None, _term(metavar="NAME", help="The judge whose marks are the pre-labels.")]
Seed = Annotated[
    int | None, _term(metavar="N", help="Of the sample. It is fixed by the first push. Default: 0.")
]
Blind = Annotated[
    str | None, _term(metavar="SHARE", help="Of questions that go out without pre-labels. Default: 1/3.")
]
Overlap = Annotated[
    str | None, _term(metavar="SHARE", help="Of traces outside the core that go to two people. Default: 0.1.")
]
Core = Annotated[
    int | None,
    _term(min=0, metavar="N", help="Blind traces that go to two people. Default: half of them, at most 30."),
]
Practice = Annotated[
    int | None,
    _term(
        min=0, metavar="N", help="Tasks that each person starts with. Default: 3, or 0 without --annotator."
    ),
]
Sublabels = Annotated[
    bool | None, _term("--sublabels/--no-sublabels", help="Ask for sub-labels. Default: yes.")
]
Links = Annotated[bool | None, _term("--links/--no-links", help="Ask for links. Default: yes.")]
LengthCap = Annotated[
    int | None,
    _term(
        min=0,
        metavar="N",
        help="Characters above which a task asks only for answer nodes and the SEP. Default: 12000.",
    ),
]
Url = Annotated[
    str | None,
    _where("--url", metavar="URL", help="Your own server. LABEL_STUDIO_URL is used if no studio runs."),
]
Token = Annotated[
    str | None,
    _where("--token", metavar="TOKEN", help="Its personal or legacy token. Safer in LABEL_STUDIO_API_KEY."),
]
ToFiles = Annotated[
    Path | None,
    _where("--to-files", metavar="DIR", help="Write task files to import, and connect to nothing."),
]


def _share(flag: str, given: str | None) -> float | None:
    from fractions import Fraction

    if given is None:
        return None
    with suppress(ValueError, ZeroDivisionError):
        share = Fraction(given[:-1]) / 100 if given.endswith("%") else Fraction(given)
        if 0 <= share <= 1:
            return float(share)
    raise InputError(f"{flag}: {given!r} is no share. Write it like 0.25, 1/4 or 25%.")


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
        typer.Option(
            min=0, max=65535, metavar="N", help="Default: the last one used, or the first free one from 8080."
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
    hours: Annotated[
        float, typer.Option(metavar="N", help="The hours that each annotator has.", show_default=False)
    ],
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
    """Turn the hours at hand into numbers of tasks and the intervals to expect. It hands out nothing."""
    with opened(workspace) as space:
        result = space.audit.plan(**_parsed(context))
    if as_json:
        print_json(result.model_dump(mode="json"))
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
            help="Traces chosen this way in all, earlier pushes included. At first: 100.",
        ),
    ] = None,
    choose: Annotated[
        Literal["random", "uncertain", "disagreement"],
        typer.Option(
            metavar="HOW", help="random, uncertain or disagreement. Only random enters headline figures."
        ),
    ] = "random",
    against: Annotated[
        str | None, typer.Option(metavar="NAME", help="The second judge, for --choose disagreement.")
    ] = None,
    traces: Annotated[
        list[str] | None, typer.Option("--trace", metavar="ID", help="Add this trace. Repeat it.")
    ] = None,
    without: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Give this person's unfinished tasks to the others. Repeat it."),
    ] = None,
    retry_skipped: Annotated[
        bool,
        typer.Option("--retry-skipped", help="Hand out skipped tasks again, to someone else if possible."),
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
        print_json(pushed.model_dump(mode="json"))
    else:
        print_pushed(pushed, url)


@audit.command()
def pull(
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="EXPORT", help="JSON exports to read in place of a server."),
    ] = None,
    url: Url = None,
    token: Token = None,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Store what people have submitted, mend slips, and send faulty work back."""
    with opened(workspace) as space:
        pulled = space.audit.pull(*files or (), url=url, token=token)
    if as_json:
        print_json(pulled.model_dump(mode="json"))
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
        print_json(result.model_dump(mode="json"))
    else:
        print_status(result)


@audit.command()
def adjudicate(
    adjudicator: Annotated[
        str | None, typer.Option(metavar="NAME", help="Who decides. Default: the last one named, or you.")
    ] = None,
    url: Url = None,
    token: Token = None,
    to_files: ToFiles = None,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Put the pulled traces on which people differ in an adjudicator's queue."""
    with opened(workspace) as space:
        result = space.audit.adjudicate(adjudicator, url=url, token=token, to_files=to_files)
    if as_json:
        print_json(result.model_dump(mode="json"))
        return
    total = result.agreed + result.adjudicated + result.disputed
    say(
        f"{counted(total, 'trace')} labelled by several people: {result.agreed:,} agreed, "
        f"{result.adjudicated:,} adjudicated, {result.disputed:,} to decide."
    )
    print_queues(result.queues if result.disputed else (), url)

"""`release`, `verify` and `import-release`."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cotgold.cli.common import (
    EXIT_FAILED,
    EXIT_UNDECIDED,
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
from cotgold.cli.progress import progress
from schemas.wording import counted

if TYPE_CHECKING:
    from release.manifest import Manifest
    from release.versions import BuiltRelease

commands = typer.Typer()

_SHOWN_FAULTS = 20
_ROWS, _CARD, _HUB = (
    "What is released",
    "The card (kept from the previous version unless given)",
    "Publishing",
)

SourceArgument = Annotated[
    str, typer.Argument(metavar="SOURCE", help="A release's folder, or a Hub dataset as owner/name@version.")
]


@commands.command()
def release(
    context: typer.Context,
    version: Annotated[
        str,
        typer.Argument(
            metavar="VERSION",
            help="The version to build, such as 1.0.0. A version never changes, but `draft` is replaced "
            "each time.",
        ),
    ],
    out: Annotated[
        Path | None,
        typer.Option(
            "--out",
            "-o",
            metavar="DIR",
            help="A new folder to build in. Default: releases/VERSION in the workspace.",
        ),
    ] = None,
    judge: Annotated[
        str | None,
        option("NAME", "The rater whose annotations the leaderboard of models uses.", _ROWS),
    ] = None,
    silver: Annotated[
        list[str] | None,
        option("NAME", "Release only this judge's or model's labels. Repeat for several.", _ROWS),
    ] = None,
    include_unlicensed: Annotated[
        bool, flag("--include-unlicensed", "Also release the traces that have no licence.", _ROWS)
    ] = False,
    skip_problems: Annotated[
        bool, flag("--skip-problems", "Leave out what fails a check, and say so on the card.", _ROWS)
    ] = False,
    min_questions: Annotated[
        int,
        option("N", "Rank models only if they share at least N questions.", _ROWS, min=1),
    ] = 10,
    u_over: Annotated[
        int,
        option("N", "The figure U counts the traces that have more than N answer nodes.", _ROWS, min=0),
    ] = 1,
    title: Annotated[str | None, option("TEXT", "The dataset's title.", _CARD)] = None,
    authors: Annotated[
        list[str] | None,
        typer.Option(
            "--author",
            metavar="NAME",
            help="An author, for the citation. Repeat for several.",
            rich_help_panel=_CARD,
        ),
    ] = None,
    labels_license: Annotated[
        str | None,
        option("NAME", "The licence of the labels, such as CC-BY-4.0.", _CARD),
    ] = None,
    about: Annotated[
        Path | None,
        option(
            "FILE", "A Markdown file with your own text for the card, such as sources and credits.", _CARD
        ),
    ] = None,
    push: Annotated[
        str | None,
        option("OWNER/NAME", "Publish to this Hub dataset, as one commit and a tag.", _HUB),
    ] = None,
    public: Annotated[
        bool, flag("--public", "Let everyone see the dataset. Default: private.", _HUB)
    ] = False,
    as_json: JsonOption = False,
    workspace: WorkspaceOption = None,
) -> None:
    """Build and verify a version of the Hugging Face dataset, and publish it if asked."""
    with opened(workspace) as space:
        built = space.build_release(version, **options(context))
        folder = space.folder
    if not as_json:
        say(f"{'The draft' if version == 'draft' else f'Version {version}'} is in {built.folder}")
        _say_subsets(built.manifest)
    _warn(built, folder)
    pushed = built.pushed
    if pushed and pushed.private and public:
        note(
            f"{push} already existed as a private dataset, so it is still private. Make it public in its "
            "settings on the Hub."
        )
    if as_json:
        print_json(_as_json(built))
    elif pushed:
        done = "The Hub has this version already" if pushed.already else "Pushed"
        say(f"{done} ({'private' if pushed.private else 'public'}): {pushed.url}")
    else:
        again = "VERSION" if version == "draft" else f"{version} --push OWNER/NAME"
        advise(f"Read its README.md, then run: cotgold release {again}")


@commands.command()
def verify(source: SourceArgument, as_json: JsonOption = False, workspace: WorkspaceOption = None) -> None:
    """Check a release's files and annotations, and recompute its figures from its rows."""
    import cotgold

    with closing(progress):
        found = cotgold.verify(source, progress=progress)
    if as_json:
        print_json({"sound": found.sound, **found.model_dump(mode="json")})
    elif found.sound:
        say(
            f"Version {found.version} passed every check: {counted(found.files, 'file')} and "
            f"{counted(found.rows, 'annotation')}."
        )
        say("Its figures and its card were recomputed from its rows, and they match.")
        say(f"Digest: {found.digest}")
    else:
        other = (
            "has valid files and rows, but its figures cannot be confirmed. Another version of cotgold "
            "made it, and this version gives different results:"
        )
        say(f"Version {found.version} {'failed these checks:' if found.faults else other}")
        lines = found.faults or found.unconfirmed
        for line in lines[:_SHOWN_FAULTS]:
            say(f"  {line}")
        if more := len(lines[_SHOWN_FAULTS:]):
            say(f"  and {more:,} more; --json lists them all")
    if not found.sound:
        raise typer.Exit(EXIT_FAILED if found.faults else EXIT_UNDECIDED)


@commands.command("import-release")
def import_release(source: SourceArgument, workspace: WorkspaceOption = None) -> None:
    """Fill an empty workspace from a release: its traces, labels, gold and splits."""
    with opened(workspace) as space:
        done = space.import_release(source)
    what = f"{counted(done.traces, 'trace')} and {counted(done.annotations, 'annotation')}"
    say(f"Imported version {done.manifest.version}: {what}.")


def _warn(built: "BuiltRelease", workspace: Path) -> None:
    from release.answers import ANSWERS_FILE
    from release.checks import describe

    manifest = built.manifest
    if built.reused:
        note(f"Version {manifest.version} was built before, and is reused unchanged.")
    for reason, count in manifest.left_out.items():
        remedy = " If you may publish them, add --include-unlicensed." if reason == "unlicensed" else ""
        note(f"Left out: {describe(reason, count)}.{remedy}")
    if "gold" not in manifest.subsets and "silver" in manifest.subsets:
        why = "no gold" if "annotators" in manifest.subsets else "no human labels"
        note(f"The release has {why}. Labels by judges and models are silver, and its card says so.")
    if not manifest.publisher.labels_license:
        note("The card states no licence for the labels. Add one with --labels-license NAME.")
    if built.unfilled:
        when = "build the draft again" if manifest.version == "draft" else "the next version will have them"
        note(
            f"The card has no answer for: {', '.join(built.unfilled)}. "
            f"Write these in {workspace / ANSWERS_FILE}, and {when}."
        )


def _say_subsets(manifest: "Manifest") -> None:
    for subset, splits in manifest.subsets.items():
        line = ", ".join(f"{rows:,} {split}" for split, rows in splits.items())
        if change := manifest.changes.get(subset):
            counts = f"{change.added:,} added, {change.changed:,} changed, {change.removed:,} removed"
            line += f" (since {manifest.previous}: {counts})"
        say(f"  {subset:<18} {line}")


def _as_json(built: "BuiltRelease") -> dict[str, Any]:
    stated = built.manifest.model_dump(
        include={"version", "judge", "subsets", "left_out", "previous", "changes"}
    )
    where = built.pushed.model_dump(include={"url", "private"}) if built.pushed else None
    return stated | {
        "folder": str(built.folder),
        "digest": built.digest,
        "pushed": where,
        "unfilled": list(built.unfilled),
    }

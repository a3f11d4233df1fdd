"""Builds the workspace's dataset: a draft, which may be replaced, or a version, which never is."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from benchmark.records import BoardSettings
from release.answers import ANSWERS_FILE, CardAnswers, read_answers, unfilled, write_template
from release.building import Edition, write_release
from release.history import ReleasedVersion, add_version, read_history, read_index, record
from release.manifest import DRAFT, MANIFEST, Manifest, Publisher, check_version
from release.material import ReleaseChoice, gather
from release.reading import Release, open_release
from release.sharing import other_labs
from release.staging import is_taken, move_into_place, staging
from release.verifying import row_faults
from schemas.corpus import WritableCorpus
from schemas.errors import InputError, log
from schemas.files.home import user_path
from schemas.files.json_stream import read_text
from schemas.protocols import Progress, no_progress
from schemas.record import Record, digest
from schemas.result import Summarised

_NEVER = "A version never changes: release this as a new one"


@dataclass(frozen=True)
class ReleaseOptions:
    choice: ReleaseChoice = field(default_factory=ReleaseChoice)
    publisher: dict[str, Any] = field(default_factory=dict)
    """Fields of `Publisher`. The others stay as they were in the previous version."""
    settings: BoardSettings = field(default_factory=BoardSettings)


class HubUpload(Record):
    url: str
    private: bool
    already: bool
    """The Hub already had this version, so nothing was sent."""


class BuiltRelease(Summarised, Record):
    folder: Path
    digest: str
    manifest: Manifest
    reused: bool = False
    """It had been built before, and is as it was then."""
    pushed: HubUpload | None = None
    unfilled: tuple[str, ...] = ()
    """The headings of `card-answers.md`, in the workspace, that the card has no answer for."""

    _shown: ClassVar = ("folder", "digest", "pushed")


def card_fields(
    title: str | None, authors: Sequence[str] | None, labels_license: str | None, about: Path | None
) -> dict[str, Any]:
    """The fields of `Publisher` that were given."""
    if title is not None and not title.strip():
        raise InputError("--title is empty. Give a title, or leave it out.")
    text = read_text(about).strip() if about else None
    card = {"title": title, "authors": authors or None, "labels_license": labels_license, "about": text}
    return {name: value for name, value in card.items() if value is not None}


def write_draft(corpus: WritableCorpus, judge: str | None = None, progress: Progress = no_progress) -> Path:
    """A draft stays on this machine, so it includes traces without a licence, and skips any problems."""
    choice = ReleaseChoice(judge=judge, include_unlicensed=True, skip_problems=True)
    return build_release(corpus, DRAFT, options=ReleaseOptions(choice), progress=progress).folder


def build_release(
    corpus: WritableCorpus,
    version: str,
    out: Path | None = None,
    options: ReleaseOptions | None = None,
    *,
    reuse: bool = False,
    progress: Progress = no_progress,
) -> BuiltRelease:
    """`out` is the release's own folder. With `reuse`, a version that is built already is returned."""
    check_version(version)
    options = options or ReleaseOptions()
    with corpus.lock("a release"):
        history = read_history(corpus)
        entry = history.get(version)
        if reuse and not out and entry and entry.folder and entry.in_place:
            out = Path(entry.folder)
        target = _target(corpus, version, out)
        if version != DRAFT and is_taken(target):
            return _already_built(corpus, version, target, entry, reuse)
        edition = _edition(corpus, version, history, options)
        material = gather(corpus, options.choice, progress)
        with staging(target, digest(str(corpus.folder))[:8]) as partial:
            index = write_release(partial, material, edition, progress)
            release = open_release(partial)
            if version == DRAFT:
                move_into_place(partial, target, replace=True)
                return _built(target, release)
            if faults := row_faults(release, progress, derived=False):
                raise InputError(
                    f"Nothing was released: {faults[0]}. Fix that annotation, and import it again."
                )
            if entry and entry.digest != release.digest:
                where = f" to {entry.folder}" if entry.folder else ""
                raise InputError(f"Version {version} was released{where} with different contents. {_NEVER}.")
            entry = entry or add_version(corpus, release, index, target)
            move_into_place(partial, target)
        record(corpus, entry.replace(folder=str(target), done=True))
        _ask_for_credit(corpus, edition.publisher)
        return _built(target, release)


def _ask_for_credit(corpus: WritableCorpus, publisher: Publisher) -> None:
    """New pseudonyms hide where shared labels came from, so they would look like the publisher's own."""
    said = " ".join([*publisher.authors, publisher.about]).casefold()

    def credited(lab: str) -> bool:
        return bool(re.search(rf"(?<!\w){re.escape(lab)}(?!\w)", said, re.ASCII))

    if labs := [lab for lab in other_labs(corpus) if not credited(lab)]:
        log.warning(
            "This workspace contains labels that %s shared, and the card does not say so. Before you "
            "publish, build a version that credits them in --about.",
            " and ".join(labs),
        )


def _target(corpus: WritableCorpus, version: str, out: Path | None) -> Path:
    home = (corpus.folder / "releases").resolve()
    target = user_path(out).resolve() if out else home / version
    if version == DRAFT and out:
        raise InputError("The draft is always in the workspace. Leave out -o, or give the release a version.")
    if version != DRAFT and (target.parent, target.name.lower()) == (home, DRAFT):
        raise InputError(
            f"{target} is reserved for the draft, which would replace this version. Name another folder "
            "with -o."
        )
    return target


def _edition(
    corpus: WritableCorpus, version: str, history: dict[str, ReleasedVersion], options: ReleaseOptions
) -> Edition:
    """Building a version again follows the same predecessor, so that it can give the same bytes."""
    model = history.get(version) or next(reversed(history.values()), None)
    previous = history[version].previous if version in history else next(reversed(history), None)
    inherited = model.publisher.model_dump() if model else {}
    publisher = Publisher.model_validate(inherited | options.publisher)
    given, written = CardAnswers.parse(publisher.about), _written_answers(corpus, version)
    if version not in history:
        answers = given.over(written) if "about" in options.publisher else written.over(given)
        publisher = publisher.replace(about=answers.markdown())
    elif model and "about" in options.publisher:
        answers = given.over(CardAnswers.parse(model.publisher.about))
        unchanged = publisher.about == model.publisher.about
        publisher = publisher if unchanged else publisher.replace(about=answers.markdown())
    return Edition(
        version=version,
        publisher=publisher,
        settings=options.settings,
        previous=previous,
        previous_index=read_index(corpus, previous),
    )


def _written_answers(corpus: WritableCorpus, version: str) -> CardAnswers:
    write_template(path := corpus.folder / ANSWERS_FILE)
    try:
        return read_answers(path)
    except InputError as error:
        if version != DRAFT:
            raise
        log.warning("The draft's card lacks your answers. %s", error)
        return CardAnswers()


def _already_built(
    corpus: WritableCorpus, version: str, target: Path, entry: ReleasedVersion | None, reuse: bool
) -> BuiltRelease:
    if not (target / MANIFEST).is_file():
        raise InputError(f"{target} is not an empty folder. Name a new or empty one with -o.")
    release = open_release(target)
    if release.manifest.version != version:
        raise InputError(
            f"{target} already contains version {release.manifest.version}. Name another folder with -o."
        )
    if entry and entry.digest != release.digest:
        raise InputError(f"{target} is not the version {version} that this workspace released. {_NEVER}.")
    if entry and not entry.done:  # The last run was killed just as it finished.
        record(corpus, entry.replace(done=True))
    elif not reuse:
        raise InputError(
            f"Version {version} exists in {target}. {_NEVER}, or publish it as it is with --push."
        )
    return _built(target, release, reused=True)


def _built(folder: Path, release: Release, reused: bool = False) -> BuiltRelease:
    manifest = release.manifest
    return BuiltRelease(
        folder=folder, digest=release.digest, manifest=manifest, reused=reused, unfilled=unfilled(manifest)
    )

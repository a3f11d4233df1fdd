"""Fills an empty workspace from a release, so that its figures can be redone and its next version made."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import ClassVar

from agreement.splits import remember_families, remember_splits
from release.changes import Index, index_row
from release.contents import count_contents
from release.history import add_version, read_history
from release.manifest import DRAFT, LABEL_SUBSETS, TRACE_SUBSETS, Manifest
from release.pseudonyms import keep_pseudonyms
from release.reading import Release, open_release
from release.verifying import file_faults, row_faults
from schemas.corpus import Outcome, WritableCorpus, pages
from schemas.errors import InputError
from schemas.protocols import Progress, no_progress
from schemas.record import Record
from schemas.result import Summarised

_BEGUN = "release-imports"


class ImportedRelease(Summarised, Record):
    manifest: Manifest
    traces: int
    annotations: int

    _shown: ClassVar = ("traces", "annotations")


def import_release(
    corpus: WritableCorpus, source: str | Path, progress: Progress = no_progress
) -> ImportedRelease:
    """Nothing is stored unless files and rows are sound. Importing again finishes an interrupted import."""
    release = open_release(source)
    with corpus.lock("a release"):
        begun = corpus.memory(_BEGUN).get(release.digest)
        if not begun and (corpus.trace_ids() or corpus.raters() or read_history(corpus)):
            raise InputError(
                f"The workspace {corpus.folder} is not empty, and its raters and splits could clash with the "
                "release's. Name a new one with --workspace."
            )
        if faults := file_faults(release) or row_faults(release, progress, derived=False):
            raise InputError(f"Nothing was imported: in {source}, {faults[0]}. Get a fresh copy.")
        contents = count_contents(release)
        corpus.memory(_BEGUN).put(release.digest, release.manifest.version)
        _remember_questions(corpus, release)
        keep_pseudonyms(corpus, contents.people)
        index = _store_rows(corpus, release, progress)
        if release.manifest.version not in (DRAFT, *read_history(corpus)):
            add_version(corpus, release, index, None)
    return ImportedRelease(
        manifest=release.manifest, traces=len(contents.traces), annotations=sum(map(len, index.values()))
    )


def _remember_questions(corpus: WritableCorpus, release: Release) -> None:
    """Before any trace is stored, so that no other command can draw a split of its own."""
    keys = chain.from_iterable(release.keys(subset, "question_id", "family") for subset in TRACE_SUBSETS)
    known = set(keys)
    remember_families(corpus, {question: family for _, question, family in known})
    remember_splits(corpus, {question: split for split, question, _ in known})


def _store_rows(corpus: WritableCorpus, release: Release, progress: Progress) -> Index:
    index: Index = {}
    done, total = 0, release.manifest.labels
    for subset in LABEL_SUBSETS:
        for rows in pages(release.rows(subset)):
            _require(corpus.add_traces([row.trace for row in rows]))
            _require(corpus.add_annotations([row.annotation for row in rows]))
            for row in rows:
                index_row(index, subset, row)
            progress("Importing", done := done + len(rows), total)
    for failed in pages(release.failures()):
        _require(corpus.add_traces([row.trace for row in failed]))
        corpus.add_failures([row.failure for row in failed])
    return index


def _require(outcomes: Sequence[Outcome]) -> None:
    for outcome in outcomes:
        if outcome.status == "refused":
            raise InputError(f"The release does not fit this workspace: {outcome.reason}.")

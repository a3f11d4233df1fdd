"""The versions that a workspace has released or imported. A name, once used, always means the same bytes."""

from pathlib import Path

from release.changes import Index
from release.checksums import CHECKSUMS, file_digest
from release.manifest import Publisher
from release.reading import Release
from schemas.corpus import WritableCorpus
from schemas.record import Record

_VERSIONS = "releases"
_INDEXES = "release-rows"


class ReleasedVersion(Record):
    version: str
    number: int
    """Its place in the order of release."""
    previous: str | None
    digest: str
    publisher: Publisher
    folder: str | None
    """Where it was built."""
    done: bool
    """False from just before the folder gets its name until just after."""

    @property
    def in_place(self) -> bool:
        sums = Path(self.folder or "") / CHECKSUMS
        return self.folder is not None and sums.is_file() and file_digest(sums) == self.digest


def read_history(corpus: WritableCorpus) -> dict[str, ReleasedVersion]:
    """By version, oldest first. A build that was killed before its folder appeared is ignored."""
    entries = (ReleasedVersion.model_validate(value) for _, value in corpus.memory(_VERSIONS).items())
    return {e.version: e for e in sorted(entries, key=lambda e: e.number) if e.done or e.in_place}


def add_version(
    corpus: WritableCorpus, release: Release, index: Index, folder: Path | None
) -> ReleasedVersion:
    """Without a folder it was imported. One that is being built is not yet `done`."""
    entry = ReleasedVersion(
        version=release.manifest.version,
        number=max((earlier.number for earlier in read_history(corpus).values()), default=0) + 1,
        previous=release.manifest.previous,
        digest=release.digest,
        publisher=release.manifest.publisher,
        folder=str(folder) if folder else None,
        done=folder is None,
    )
    corpus.memory(_INDEXES).put(entry.version, index)
    record(corpus, entry)
    return entry


def read_index(corpus: WritableCorpus, version: str | None) -> Index:
    return (corpus.memory(_INDEXES).get(version) or {}) if version else {}


def record(corpus: WritableCorpus, entry: ReleasedVersion) -> None:
    corpus.memory(_VERSIONS).put(entry.version, entry.model_dump(mode="json"))

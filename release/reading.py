"""Opens a release, in a folder or on the Hub. A file is read only after its checksum matches."""

import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import ValidationError

from agreement.evidence import dispute_notes
from release.checksums import CHECKSUMS, file_digest, read_checksums
from release.manifest import FAILURES, FORMAT, MANIFEST, LabelSubset, Manifest, table_name
from release.rows import DERIVED, ReleasedFailure, ReleasedLabel, Row, read_failure_row, read_label_row
from schemas.errors import InputError
from schemas.files.home import user_path
from schemas.record import field_faults

_ON_HUB = re.compile(r"(?P<repo>\w[\w.-]*/\w[\w.-]*)(@(?P<version>[\w.-]+))?")
_FRESH_COPY = "A release never changes: get a fresh copy."
_Read = TypeVar("_Read")


class Release:
    """`fetch` gives the local path of one of the release's files."""

    def __init__(self, source: str, fetch: Callable[[str], Path]) -> None:
        self.source = source
        self._fetch = fetch
        self._checked: dict[str, Path] = {}
        if not fetch(MANIFEST).is_file():
            raise InputError(f"{source} has no {MANIFEST}. Name a release that `cotgold release` made.")
        self.manifest = _read_manifest(fetch(MANIFEST), source)
        if not (sums := fetch(CHECKSUMS)).is_file():
            raise InputError(f"{source} has no {CHECKSUMS}. {_FRESH_COPY}")
        self.checksums = read_checksums(sums)
        self.digest = file_digest(sums)
        """Changes if any byte of the release does."""
        self.file(MANIFEST)

    @property
    def notes(self) -> list[str]:
        """What someone who scores a judge on this release's gold must know."""
        disputed = self.manifest.left_out.get("unresolved", 0) if "gold" in self.manifest.subsets else 0
        return dispute_notes(disputed, own_audit=False)

    def fault_of(self, name: str) -> str | None:
        """What is wrong with one of the files, if anything."""
        if name in self._checked:
            return None
        if name not in self.checksums:
            return f"{name} has no checksum"
        if not (path := self._fetch(name)).is_file():
            return f"{name} is missing"
        if file_digest(path) != self.checksums[name]:
            return f"{name} differs from its checksum"
        self._checked[name] = path
        return None

    def file(self, name: str) -> Path:
        if fault := self.fault_of(name):
            raise InputError(f"In {self.source}, {fault}. {_FRESH_COPY}")
        return self._checked[name]

    def json(self, name: str) -> Any:
        return json.loads(self.file(name).read_bytes())

    def rows(self, subset: LabelSubset, annotator: str | None = None) -> Iterator[ReleasedLabel]:
        """The dev split, then the test split. A subset that the release lacks has no rows."""
        for split, row in self.table(subset, annotator, skip=DERIVED):
            yield self.parse(read_label_row, row, split)

    def failures(self) -> Iterator[ReleasedFailure]:
        return (self.parse(read_failure_row, row, split) for split, row in self.table(FAILURES))

    def keys(self, subset: str, *columns: str) -> Iterator[tuple[Any, ...]]:
        """The split and a few small columns of each row, without reading any trace."""
        return ((split, *key) for split, _, keys in self.key_groups(subset, *columns) for key in keys)

    def key_groups(self, subset: str, *columns: str) -> Iterator[tuple[Any, int, list[tuple[Any, ...]]]]:
        """Each row group's split and number, with these columns of its rows."""
        for split in self.manifest.subsets.get(subset, ()):
            with self._open(subset, split) as file:
                for group in range(file.num_row_groups):
                    values = file.read_row_group(group, list(columns)).to_pydict()
                    yield split, group, list(zip(*(values[name] for name in columns), strict=True))

    def row_group(self, subset: str, split: str, group: int, skip: Collection[str] = ()) -> pa.Table:
        with self._open(subset, split) as file:
            columns = [name for name in file.schema_arrow.names if name not in skip]
            return file.read_row_group(group, columns, use_threads=False)

    def reference(
        self, avoid: Collection[str] = (), fingerprints: Collection[str] = ()
    ) -> Iterator[ReleasedLabel]:
        """What to score a judge against, one row a trace: gold, else models' labels, else one judge's.

        A judge agrees perfectly with itself, so raters with these names or fingerprints are passed over.
        Of the rest, those with the most rows come first.
        """
        if "gold" in self.manifest.subsets:
            return self.rows("gold")
        if chosen := self._stand_ins(avoid, fingerprints):
            return self._first_of_each_trace(chosen)
        raise InputError(
            f"{self.source} has no gold, and its only labels are those of the judge under test. "
            "Name a release with gold or with another rater's labels."
        )

    def has_reference(self, avoid: Collection[str], fingerprints: Collection[str]) -> bool:
        return "gold" in self.manifest.subsets or bool(self._stand_ins(avoid, fingerprints))

    def table(
        self, subset: str, annotator: str | None = None, skip: Collection[str] = ()
    ) -> Iterator[tuple[str, Row]]:
        """A subset's (split, row) pairs as they are stored, one row group at a time."""
        for split, group, keys in self.key_groups(subset, *["annotator"] * bool(annotator)):
            if not annotator or (annotator,) in keys:
                rows = self.row_group(subset, split, group, skip).to_pylist()
                yield from ((split, row) for row in rows if not annotator or row["annotator"] == annotator)

    def _stand_ins(self, avoid: Collection[str], fingerprints: Collection[str]) -> list[str]:
        counts = Counter(key[1:] for key in self.keys("silver", "annotator", "annotator_kind"))
        names: dict[str, list[str]] = {"model": [], "judge": []}
        for name, kind in sorted(counts, key=lambda rater: (-counts[rater], rater)):
            judging = next(self.rows("silver", name)).annotation.judging
            if name not in avoid and not (judging and judging.judge.fingerprint in fingerprints):
                names.setdefault(kind, []).append(name)
        return names["model"] or names["judge"][:1]

    def _first_of_each_trace(self, annotators: Sequence[str]) -> Iterator[ReleasedLabel]:
        seen = set()
        for row in chain.from_iterable(self.rows("silver", name) for name in annotators):
            if row.trace.id not in seen:
                seen.add(row.trace.id)
                yield row

    def schema(self, subset: str, split: str) -> pa.Schema:
        with self._open(subset, split) as file:
            return file.schema_arrow

    @contextmanager
    def _open(self, subset: str, split: str) -> Iterator[pq.ParquetFile]:
        name = table_name(subset, split)
        # pyarrow cannot open a path that the locale does not decode.
        with self.file(name).open("rb") as file:
            try:
                table = pq.ParquetFile(file, pre_buffer=False)
            except pa.ArrowInvalid:
                raise InputError(f"In {self.source}, {name} is not a Parquet file. {_FRESH_COPY}") from None
            yield table

    def parse(self, read: Callable[[Row, Any], _Read], row: Row, split: str) -> _Read:
        try:
            return read(row, split)
        except (KeyError, TypeError, ValueError) as error:
            fault = ": ".join(field_faults(error)[0]) if isinstance(error, ValidationError) else repr(error)
            where = f"In {self.source}, the row of trace {row.get('trace_id')!r}"
            raise InputError(f"{where} cannot be read ({fault}). {_FRESH_COPY}") from None


def names_release(source: str) -> bool:
    """Whether a user's word looks like a folder or a Hub dataset, and not like a rater's name."""
    return user_path(source).exists() or "/" in source or "\\" in source


def open_release(source: str | Path) -> Release:
    """`source` is a release's folder, or a Hub dataset as `owner/name@version`."""
    folder = user_path(source)
    if folder.is_dir():
        return Release(str(source), folder.joinpath)
    on_hub = _ON_HUB.fullmatch(source) if isinstance(source, str) else None
    if not on_hub or not on_hub["version"]:
        raise InputError(
            f"{source} is not a folder. Name a release's folder, or a Hub dataset with its version: "
            f"{on_hub['repo'] if on_hub else 'owner/name'}@VERSION."
        )

    from release.hub_client import download

    return Release(str(source), lambda name: download(on_hub["repo"], on_hub["version"], name))


def _read_manifest(path: Path, source: str) -> Manifest:
    try:
        fields = json.loads(path.read_bytes())
        if fields["format"] > FORMAT:
            raise InputError(
                f"{source} is in release format {fields['format']}, and this cotgold reads up to {FORMAT}. "
                "Upgrade cotgold."
            )
        return Manifest.model_validate(fields)
    except (KeyError, TypeError, ValueError):
        raise InputError(
            f"In {source}, {MANIFEST} is not the manifest of a cotgold release. {_FRESH_COPY}"
        ) from None

"""A release as a `Corpus`, so that its figures come from the same functions as a workspace's."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from release.manifest import LABEL_SUBSETS
from release.reading import Release
from release.rows import DERIVED, ReleasedLabel, read_label_row
from schemas.annotation import GOLD, Annotation, Failure
from schemas.corpus import Corpus, GoldSet, Pair, Rater, pages
from schemas.taxonomy import Split
from schemas.trace import Trace


class _Place(NamedTuple):
    subset: str
    split: str
    group: int
    row: int


class ReleaseCorpus(Corpus):
    """It holds only each row's place, and reads a few row groups at a time. All annotations are valid."""

    def __init__(self, release: Release) -> None:
        self._release = release
        self._group = lru_cache(maxsize=4)(release.row_group)
        self._labels: dict[str, dict[str, _Place]] = defaultdict(dict)
        self._traces: dict[str, _Place] = {}
        self._families: dict[str, str] = {}
        self._splits: dict[str, Split] = {}
        for subset in LABEL_SUBSETS:
            for split, group, keys in release.key_groups(
                subset, "annotator", "trace_id", "question_id", "family"
            ):
                for row, (rater, trace_id, question, family) in enumerate(keys):
                    self._labels[rater][trace_id] = self._traces[trace_id] = _Place(subset, split, group, row)
                    self._families[question], self._splits[question] = family, split
        self._failures = [failed.failure for failed in release.failures()]
        self._raters = [
            Rater(name, first.annotator_kind, first.judging.judge if first.judging else None, len(places))
            for name, places in sorted(self._labels.items())
            for first in self.annotations(name, [min(places)])
        ]

    def traces(self, ids: Iterable[str] | None = None) -> Iterator[Trace]:
        return (row.trace for row in self._read(self._traces, ids))

    def raters(self) -> list[Rater]:
        return self._raters

    def annotated_ids(self, rater: str, valid: bool | None = True) -> list[str]:
        return [] if valid is False else sorted(self._labels.get(rater, ()))

    def annotations(
        self, rater: str, ids: Iterable[str] | None = None, valid: bool | None = True
    ) -> Iterator[Annotation]:
        return (annotation for _, annotation in self.pairs(rater, () if valid is False else ids))

    def pairs(self, rater: str, ids: Iterable[str] | None = None) -> Iterator[Pair]:
        return ((row.trace, row.annotation) for row in self._read(self._labels.get(rater, {}), ids))

    def failures(self, rater: str) -> list[Failure]:
        return [failure for failure in self._failures if failure.annotator == rater]

    def gold(self) -> GoldSet:
        return GoldSet(list(self.annotations(GOLD)), [])

    def families(self) -> dict[str, str]:
        return self._families

    def splits(self) -> dict[str, Split]:
        return self._splits

    def _read(self, places: Mapping[str, _Place], ids: Iterable[str] | None) -> Iterator[ReleasedLabel]:
        for page in pages(sorted(places if ids is None else {i for i in ids if i in places})):
            rows = {place: self._row(place) for place in sorted(places[i] for i in page)}
            yield from (rows[places[i]] for i in page)

    def _row(self, place: _Place) -> ReleasedLabel:
        (row,) = self._group(place.subset, place.split, place.group, DERIVED).slice(place.row, 1).to_pylist()
        return self._release.parse(read_label_row, row, place.split)

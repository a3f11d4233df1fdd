"""A corpus that keeps its traces and annotations in memory."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from agreement.families import assign_splits, find_families
from schemas.annotation import GOLD, Annotation, Failure
from schemas.corpus import Corpus, GoldSet, Rater
from schemas.taxonomy import Split
from schemas.trace import Trace

_Item = TypeVar("_Item")


class ListCorpus(Corpus):
    """`raters` maps each rater's name to its valid annotations, at most one for each trace."""

    def __init__(self, traces: Iterable[Trace], raters: Mapping[str, Sequence[Annotation]]) -> None:
        self._traces = {trace.id: trace for trace in traces}
        self._raters = {name: {a.trace_id: a for a in annotations} for name, annotations in raters.items()}

    def traces(self, ids: Iterable[str] | None = None) -> Iterator[Trace]:
        return _in_order(self._traces, ids)

    def raters(self) -> list[Rater]:
        return [
            Rater(name, next(iter(own.values())).annotator_kind, None, len(own))
            for name, own in self._raters.items()
        ]

    def annotated_ids(self, rater: str, valid: bool | None = True) -> list[str]:
        return [annotation.trace_id for annotation in self.annotations(rater, valid=valid)]

    def annotations(
        self, rater: str, ids: Iterable[str] | None = None, valid: bool | None = True
    ) -> Iterator[Annotation]:
        return _in_order({} if valid is False else self._raters.get(rater, {}), ids)

    def failures(self, rater: str) -> list[Failure]:
        return []

    def gold(self) -> GoldSet:
        return GoldSet(list(self.annotations(GOLD)), [])

    def families(self) -> dict[str, str]:
        return find_families(self._questions())

    def splits(self) -> dict[str, Split]:
        return assign_splits(self.families(), self._questions(), {})

    def _questions(self) -> dict[str, str]:
        firsts = {trace.question_id: trace.question for trace in reversed(list(self.traces()))}
        return dict(sorted(firsts.items()))


def _in_order(items: Mapping[str, _Item], ids: Iterable[str] | None) -> Iterator[_Item]:
    return (items[i] for i in sorted(items if ids is None else set(ids)) if i in items)

"""Weighs tallies and sums them into one table for each question family."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from agreement.counts import REVERSED, Cells, Tally
from agreement.intervals import Array
from agreement.records import Scope
from schemas.estimate import effective_size


class Table(NamedTuple):
    cells: list[Any]
    counts: Array
    """One row for each family, and one column for each cell."""

    def columns(self, *names: Any) -> Array:
        zeros = np.zeros(len(self.counts))
        return np.column_stack(
            [self.counts[:, self.cells.index(n)] if n in self.cells else zeros for n in names]
        )


class Sample:
    """Tallies with each question weighing the same or, when `pooled`, each character or item.

    Samples that are to be compared take the same `families`, so that their rows line up.
    """

    def __init__(
        self, tallies: Sequence[Tally], *, pooled: bool = False, families: Sequence[str] = ()
    ) -> None:
        self.tallies = tallies
        self.pooled = pooled
        self.both_ways = any(part.startswith(REVERSED) for tally in tallies for part in tally.parts)
        self._rows = {name: i for i, name in enumerate(families or family_names(tallies))}
        self._weights = [t.standing.weight or 1 for t in tallies] if has_weights(tallies) else None
        self.table = cache(self._table)
        self.scope = cache(self._scope)
        self._weighed = cache(self._weigh)

    def parts(self, prefix: str) -> list[str]:
        return sorted({part for tally in self.tallies for part in tally.parts if part.startswith(prefix)})

    def _weigh(self, part: str) -> list[tuple[Tally, float]]:
        """The tallies that have the part, and their weights. They share their question's whole weight."""
        if self.pooled:
            return [(tally, _size(tally.parts[part])) for tally in self.tallies if part in tally.parts]
        whole: dict[str, float] = defaultdict(float)
        having: dict[str, float] = defaultdict(float)
        own = list(zip(self.tallies, self._weights or [1] * len(self.tallies), strict=True))
        for tally, weight in own:
            whole[tally.question_id] = whole[tally.question_id] + weight if self._weights else 1
            having[tally.question_id] += weight * (part in tally.parts)
        return [(t, w * whole[t.question_id] / having[t.question_id]) for t, w in own if part in t.parts]

    def _table(self, part: str) -> Table:
        weighed = self._weighed(part)
        cells = sorted({cell for tally, _ in weighed for cell in tally.parts[part]})
        columns = {cell: i for i, cell in enumerate(cells)}
        counts = np.zeros((len(self._rows), len(cells)))
        for tally, weight in weighed:
            row, scale = counts[self._rows[tally.family]], weight / _size(tally.parts[part])
            for cell, count in tally.parts[part].items():
                row[columns[cell]] += scale * count
        return Table(cells, counts)

    def _scope(self, part: str) -> Scope:
        weighed = self._weighed(part)
        by_family: dict[str, float] = defaultdict(float)
        for tally, weight in weighed:
            by_family[tally.family] += weight
        return Scope(
            traces=len({tally.trace_id for tally, _ in weighed}),
            questions=len({tally.question_id for tally, _ in weighed}),
            families=len(by_family),
            effective_families=effective_size(by_family.values()),
            shortest=min((tally.characters for tally, _ in weighed), default=None),
            longest=max((tally.characters for tally, _ in weighed), default=None),
        )


def family_names(*groups: Sequence[Tally]) -> list[str]:
    return sorted({tally.family for tallies in groups for tally in tallies})


def has_weights(tallies: Sequence[Tally]) -> bool:
    """Sampling weights apply only where every trace has one."""
    return bool(tallies) and all(tally.standing.weight for tally in tallies)


def _size(cells: Cells) -> float:
    return cells["n"] if "n" in cells else sum(cells.values())

"""Who labels which trace."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from annotate.sampling import Unit, seeded_uniform
from annotate.settings import AuditSettings
from annotate.tasks import Pick, Task
from annotate.timing import ASSUMED_PACE, Pace
from schemas.taxonomy import Condition, Layer

_GUESS = Pace(seconds_per_1000_characters=ASSUMED_PACE, measured=())


class Roster:
    """Deals traces to the annotators, evenly by time, and never one question to one person both ways."""

    def __init__(self, picks: Mapping[str, Pick], units: Mapping[str, Unit], terms: AuditSettings) -> None:
        self._picks, self._units, self._terms = picks, units, terms
        self.holders: dict[str, list[str]] = defaultdict(list)
        self._barred: dict[str, set[str]] = defaultdict(set)
        self._seen: dict[tuple[str, str], set[Condition]] = defaultdict(set)
        self._layers: dict[str, tuple[Layer, ...]] = {}
        self._load: dict[str, float] = defaultdict(float)
        self._pairs: Counter[frozenset[str]] = Counter()

    def recall(self, task: Task, withdrawn: bool) -> None:
        """Takes note of an earlier push's task."""
        self._layers[task.trace_id] = task.layers
        self._record(task.annotator, task.trace_id, withdrawn)

    def layers(self, trace_id: str) -> tuple[Layer, ...]:
        """A trace keeps its first layers, since two people can be compared only in what both were asked."""
        return self._layers.get(trace_id) or self._terms.layers(self._units[trace_id].characters)

    def _record(self, annotator: str, trace_id: str, withdrawn: bool = False) -> None:
        unit = self._units[trace_id]
        self._seen[annotator, unit.family].add(self._picks[trace_id].condition)
        self._barred[trace_id].add(annotator)
        if not withdrawn:
            self._pairs.update(frozenset((annotator, other)) for other in self.holders[trace_id])
            self.holders[trace_id].append(annotator)
            self._load[annotator] += _GUESS.hours(
                unit, self._picks[trace_id].condition, self.layers(trace_id)
            )

    def deal(self) -> Iterator[tuple[str, Pick]]:
        """The assignments that are still missing. Each is recorded as it is yielded."""
        picks = list(self._picks.values())
        doubled = self._doubled([pick for pick in picks if pick.method != "practice" and not pick.core])
        for pick in picks:
            wanted = 2 if pick.core or pick.trace_id in doubled else 1
            while pick.method == "practice" or len(self.holders[pick.trace_id]) < wanted:
                if (annotator := self._next(pick)) is None:
                    break
                self._record(annotator, pick.trace_id)
                yield annotator, pick

    def _doubled(self, picks: Sequence[Pick]) -> set[str]:
        def rank(pick: Pick) -> tuple[bool, float]:
            return len(self._barred[pick.trace_id]) < 2, seeded_uniform(
                self._terms.seed, "overlap", pick.trace_id
            )

        return {pick.trace_id for pick in sorted(picks, key=rank)[: round(self._terms.overlap * len(picks))]}

    def _eligible(self, pick: Pick) -> Iterable[str]:
        family = self._units[pick.trace_id].family
        return (
            name
            for name in self._terms.annotators
            if name not in self._barred[pick.trace_id] and self._seen[name, family] <= {pick.condition}
        )

    def _next(self, pick: Pick) -> str | None:
        def rank(name: str) -> tuple[int, float]:
            together = sum(self._pairs[frozenset((name, other))] for other in self.holders[pick.trace_id])
            return together, self._load[name]

        return min(self._eligible(pick), key=rank, default=None)

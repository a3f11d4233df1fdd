"""Who labels which trace."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from annotate.sampling import Unit, seeded_uniform
from annotate.settings import AuditSettings
from annotate.tasks import Pick, Task, Work
from annotate.timing import Pace
from schemas.taxonomy import Condition, Layer


class Roster:
    """Assigns traces so that the remaining work is even. Nobody gets a question both blind and assisted."""

    def __init__(
        self, picks: Mapping[str, Pick], units: Mapping[str, Unit], terms: AuditSettings, pace: Pace
    ) -> None:
        self._picks, self._units, self._terms, self._pace = picks, units, terms, pace
        self.holders: dict[str, list[str]] = defaultdict(list)
        self._gave_up: dict[str, set[str]] = defaultdict(set)
        self._ruled: dict[str, set[str]] = defaultdict(set)
        self._labelled: dict[str, set[str]] = defaultdict(set)
        self._seen: dict[tuple[str, str], set[Condition]] = defaultdict(set)
        self._earlier: dict[str, Task] = {}
        self._load: dict[str, float] = defaultdict(float)
        self._pairs: Counter[frozenset[str]] = Counter()

    def recall(self, task: Task, work: Work) -> None:
        """Takes note of a task that was sent earlier."""
        if task.purpose == "adjudication":
            self._ruled[task.trace_id].add(task.annotator)  # They have seen other people's marks.
            return
        self._earlier[task.trace_id] = task
        self._seen[task.annotator, self._units[task.trace_id].family].add(task.condition)
        if work.state == "withdrawn":
            self._gave_up[task.trace_id].add(task.annotator)
        else:
            self._record(task.annotator, task.trace_id, to_do=work.awaited is not None)

    def recall_labels(self, annotator: str, trace_ids: Iterable[str]) -> None:
        """Takes note of stored labels, after the tasks. New work would replace those that were imported."""
        for trace_id in trace_ids:
            if annotator not in self._gave_up.get(trace_id, ()):
                self._labelled[trace_id].add(annotator)

    def layers(self, trace_id: str) -> tuple[Layer, ...]:
        """A trace keeps its first layers, since two people can be compared only in what both were asked."""
        earlier = self._earlier.get(trace_id)
        return earlier.layers if earlier else self._terms.layers(self._units[trace_id].characters)

    def length_cap(self, trace_id: str) -> int | None:
        earlier = self._earlier.get(trace_id)
        return earlier.length_cap if earlier else self._terms.length_cap

    def _record(self, annotator: str, trace_id: str, to_do: bool = True) -> None:
        unit, condition = self._units[trace_id], self._picks[trace_id].condition
        self._seen[annotator, unit.family].add(condition)
        self._pairs.update(frozenset((annotator, other)) for other in self.holders[trace_id])
        self.holders[trace_id].append(annotator)
        if to_do:
            self._load[annotator] += self._pace.hours(unit, condition, self.layers(trace_id))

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
            lot = seeded_uniform(self._terms.seed, "overlap", pick.trace_id)
            return len(self.holders[pick.trace_id]) < 2, lot

        return {pick.trace_id for pick in sorted(picks, key=rank)[: round(self._terms.overlap * len(picks))]}

    def _eligible(self, pick: Pick) -> Iterable[str]:
        family = self._units[pick.trace_id].family
        barred = {*self.holders[pick.trace_id], *self._ruled[pick.trace_id], *self._labelled[pick.trace_id]}
        return (
            name
            for name in self._terms.annotators
            if name not in barred and self._seen[name, family] <= {pick.condition}
        )

    def _next(self, pick: Pick) -> str | None:
        def rank(name: str) -> tuple[bool, int, float]:
            together = sum(self._pairs[frozenset((name, other))] for other in self.holders[pick.trace_id])
            return name in self._gave_up[pick.trace_id], together, self._load[name]

        return min(self._eligible(pick), key=rank, default=None)

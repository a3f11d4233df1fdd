"""How long a task takes."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from annotate.sampling import Unit
from annotate.tasks import Task, Work
from schemas.record import Record
from schemas.taxonomy import Condition, Layer

Kind = Literal["assisted", "blind", "light assisted", "light blind"]

ASSUMED_PACE: dict[Kind, float] = {"assisted": 70, "blind": 140, "light assisted": 25, "light blind": 40}
"""Seconds for 1,000 characters. These are guesses, which the annotators' own times replace."""

RETURNS = 1.1
"""Time is set aside for tasks that come back."""

_OVERHEAD_CHARS = 500
"""Reading the question and the reply takes about as long as this much more trace."""
_WITHOUT_LAYER = 0.85
_ENOUGH_TASKS = 5


def kind_of(condition: Condition, layers: Sequence[Layer]) -> Kind:
    if "labels" in layers:
        return condition
    return "light blind" if condition == "blind" else "light assisted"


def _effort(characters: int, layers: Sequence[Layer]) -> float:
    spared = sum(layer not in layers for layer in ("sublabels", "links")) if "labels" in layers else 0
    return (characters + _OVERHEAD_CHARS) / 1000 * _WITHOUT_LAYER**spared


class Pace(Record):
    seconds_per_1000_characters: dict[Kind, float]
    measured: tuple[Kind, ...]
    """The rest are assumed."""

    @classmethod
    def of(cls, assignments: Iterable[tuple[Task, Work]], units: Mapping[str, Unit]) -> "Pace":
        timed = defaultdict(list)
        for task, work in assignments:
            if task.purpose == "audit" and work.state == "done" and any(work.seconds.values()):
                effort = _effort(units[task.trace_id].characters, task.layers)
                timed[kind_of(task.condition, task.layers)].append((sum(work.seconds.values()), effort))
        measured = {
            kind: sum(seconds for seconds, _ in times) / sum(effort for _, effort in times)
            for kind, times in timed.items()
            if len(times) >= _ENOUGH_TASKS
        }
        return cls(seconds_per_1000_characters=ASSUMED_PACE | measured, measured=tuple(sorted(measured)))

    def hours(self, unit: Unit, condition: Condition, layers: Sequence[Layer]) -> float:
        seconds = self.seconds_per_1000_characters[kind_of(condition, layers)] * _effort(
            unit.characters, layers
        )
        return RETURNS * seconds / 3600

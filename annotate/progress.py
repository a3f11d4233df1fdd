"""How far a group of tasks has come, how fast, and how much of its pre-labels people changed."""

from collections import Counter
from collections.abc import Mapping, Sequence

from annotate.changes import PrelabelChange
from annotate.tasks import Task, Work
from schemas.record import Record

LENGTHS = (2_000, 6_000, 12_000, 25_000)


class Changed(Record):
    """Shares of the pre-labels of finished assisted tasks. Each is null where none had that layer."""

    tasks: int
    untouched: int
    """Submitted just as they arrived."""
    labels: float | None
    path: float | None
    boundaries: float | None
    links: float | None


class Workload(Record):
    name: str
    done: int
    open: int
    skipped: int
    returned: int
    unusable: int
    """Submitted with the flag "The trace is unusable"."""
    withdrawn: int
    """Taken out of the queue. Each task is in one of these six counts."""
    drafts: int
    hours: float
    seconds_per_node: dict[str, float | None]
    """By condition, over finished tasks that asked for labels."""
    changed: Changed


def length_band(characters: int) -> tuple[int, str]:
    """Its place among the bands, and its name."""
    place = sum(characters > limit for limit in LENGTHS)
    return place, f"up to {LENGTHS[place]:,}" if place < len(LENGTHS) else f"over {LENGTHS[-1]:,}"


def workload(
    name: str, assignments: Sequence[tuple[Task, Work]], by_task: Mapping[str, PrelabelChange]
) -> Workload:
    states = Counter(work.state for _, work in assignments)
    done = [(task, work) for task, work in assignments if work.state == "done"]
    changes = [by_task[task.key] for task, _ in done if task.key in by_task]

    def pace(condition: str) -> float | None:
        timed = [
            w
            for t, w in done
            if t.condition == condition and "labels" in t.layers and any(w.seconds.values())
        ]
        return _ratio(sum(sum(work.seconds.values()) for work in timed), sum(work.nodes for work in timed))

    def share(layer: str) -> float | None:
        counts = [getattr(change, layer) for change in changes]
        return _ratio(sum(count.changed for count in counts), sum(count.of for count in counts))

    return Workload(
        name=name,
        done=states["done"],
        open=states["open"],
        skipped=states["skipped"],
        returned=states["returned"],
        unusable=states["unusable"],
        withdrawn=states["withdrawn"],
        drafts=sum(work.draft for _, work in assignments),
        hours=sum(sum(work.seconds.values()) for _, work in assignments) / 3600,
        seconds_per_node={condition: pace(condition) for condition in ("assisted", "blind")},
        changed=Changed(
            tasks=len(changes),
            untouched=sum(change.untouched for change in changes),
            **{layer: share(layer) for layer in ("labels", "path", "boundaries", "links")},
        ),
    )


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None

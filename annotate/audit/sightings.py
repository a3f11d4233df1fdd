"""What a pull saw of a task and its returns, and what that shows about deleted work."""

from collections.abc import Sequence
from typing import NamedTuple

from annotate.audit.projects import is_answered
from annotate.exports import ExportedTask
from annotate.tasks import Work


class Sighting(NamedTuple):
    """What a pull saw of one copy of a task."""

    key: str
    copy_id: str
    changed_at: str
    submitted_at: str
    """The time of the latest submission that is not a skip. Empty if there is none."""
    answered: bool
    draft: bool

    @classmethod
    def of(cls, task: ExportedTask, owner: int | None) -> "Sighting":
        return cls(
            key=task.key,
            copy_id=task.copy_id,
            changed_at=task.changed_at,
            submitted_at=max((s.saved_at for s in task.annotations if not s.was_cancelled), default=""),
            answered=is_answered(task, owner),
            draft=task.has_draft,
        )


def was_deleted(work: Work, sightings: Sequence[Sighting]) -> bool:
    """The pulled work is gone from the task that held it, and that task changed later.

    An older export shows no such change, and a task that was not seen shows nothing.
    """
    # One pull can read several exports of a task.
    latest = {s.copy_id: s for s in sorted(sightings, key=lambda s: s.changed_at)}.values()
    if work.saved_in:
        holders = [s for s in latest if s.copy_id == work.saved_in]
    elif work.seconds.keys() <= {s.key for s in sightings}:
        # 0.1.0 pulled it, from any of these tasks.
        holders = [s for s in latest if s.key in work.seconds]
    else:
        return False
    changed = any(s.changed_at > work.saved_at for s in holders)
    return changed and not any(s.submitted_at >= work.saved_at for s in holders)

"""Tasks as Label Studio exports them, from its API or in a file."""

from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, FiniteFloat

from annotate.screen.panes import TASK_KEY

# Snapshots can expand a user into a record.
UserId = Annotated[
    int | None, BeforeValidator(lambda user: user.get("id") if isinstance(user, dict) else user)
]
Moment = Annotated[datetime, AfterValidator(lambda at: at.replace(tzinfo=at.tzinfo or UTC).astimezone(UTC))]


class Submission(BaseModel):
    result: list[dict[str, Any]] | None = None
    completed_by: UserId = None
    updated_by: UserId = None
    was_cancelled: bool = False
    """A skip. It carries the whole pre-label, which is nobody's work."""
    lead_time: FiniteFloat | None = None
    updated_at: Moment

    @property
    def saved_at(self) -> str:
        return self.updated_at.isoformat(timespec="microseconds")

    def by_other(self, owner: int | None) -> bool:
        """An overwritten annotation keeps its first author's name, and only `updated_by` tells."""
        return len({self.completed_by, self.updated_by, owner} - {None}) > 1


class ExportedTask(BaseModel):
    id: int | None = None
    project: int | None = None
    data: dict[str, Any]
    annotations: list[Submission] = []
    drafts: list[Any] = []
    draft_exists: bool = False
    """A list of tasks gives this in place of other people's drafts."""
    created_at: Moment | None = None
    updated_at: Moment | None = None
    """Deleting an annotation changes it too."""

    @property
    def key(self) -> str:
        return str(self.data.get(TASK_KEY, ""))

    @property
    def copy_id(self) -> str:
        """Tells it from a copy of the same task, also on another server, where its id may be the same."""
        return f"{self.key} {self.created_at.isoformat() if self.created_at else ''}"

    @property
    def has_draft(self) -> bool:
        return self.draft_exists or bool(self.drafts)

    @property
    def changed_at(self) -> str:
        return self.updated_at.isoformat(timespec="microseconds") if self.updated_at else ""

    def submission(self, owner: int | None) -> Submission | None:
        """The one that counts: work before a skip, the owner's before anyone else's, and then the latest."""
        return max(
            self.annotations,
            key=lambda s: (not s.was_cancelled, owner in (None, s.completed_by), s.updated_at),
            default=None,
        )

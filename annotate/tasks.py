"""The tasks that were sent, and their states. These records are stored: add fields only with defaults."""

from typing import Literal

from pydantic import ConfigDict, Field

from schemas.annotation import Annotation
from schemas.provenance import Selection
from schemas.record import Record, Text
from schemas.taxonomy import Condition, Layer

Chosen = Literal["random", "uncertain", "disagreement", "listed", "practice"]
Purpose = Literal["practice", "audit", "adjudication"]
State = Literal["open", "skipped", "returned", "done", "unusable", "withdrawn"]

_RATER_SUFFIXES = {"audit": "", "practice": ":practice", "adjudication": ":adjudicator"}


class Pick(Record):
    """A trace in the audit."""

    trace_id: str
    position: int
    """Its place in every queue."""
    method: Chosen
    drawn: float | None = None
    """The trace's chance of being in a random sample of the current size."""
    question_traces: int | None = None
    condition: Condition
    condition_chance: float
    core: bool = False

    @property
    def selection(self) -> Selection | None:
        if self.method == "practice":
            return None
        probability = self.drawn and self.drawn * self.condition_chance
        return Selection(method=self.method, probability=probability, question_traces=self.question_traces)


class Note(Record):
    """A fault or a difference, and the stretch of the reasoning that it is about."""

    message: Text
    span: tuple[int, int] | None = None


class Task(Record):
    """One trace in one person's queue."""

    model_config = ConfigDict(serialize_by_alias=True)

    key: str
    first: str
    """The key of the task that this one returns, through any number of rounds; else its own."""
    trace_id: str
    annotator: str
    purpose: Purpose
    position: int
    condition: Condition
    layers: tuple[Layer, ...]
    guide_version: str
    prelabel_key: str = Field(default="", alias="shelf")
    """The key under which its pre-label is stored, together with those of nearby tasks."""
    seeded_by: str | None = None
    seed_fingerprint: str | None = None
    faults: tuple[Note, ...] = ()
    """Why its owner's work came back. A task that is sent again without any opens as it first did."""
    differences: tuple[Note, ...] = ()
    settles: tuple[str, ...] = ()
    """The content digests of the annotations that an adjudication decides between."""
    flags_shown: tuple[str, ...] = ()
    """The annotators' flags that an adjudication shows, and so decides."""
    length_cap: int | None = None
    """The cap that chose its layers. 0.1.0 did not record it."""

    @property
    def rater(self) -> str:
        """Practice and adjudications get separate names, so they never count as the person's own labels."""
        return self.annotator + _RATER_SUFFIXES[self.purpose]


class Work(Record):
    """The state of a task and its returns, as of the last pull."""

    state: State = "open"
    awaited: str | None = None
    """The key of the task that should be in the queue."""
    saved_at: str = ""
    """When the owner's submission that was last stored was saved, in UTC."""
    saved_in: str = ""
    """The `copy_id` of the task that held that submission. 0.1.0 did not record it."""
    other_at: str = ""
    """Like `saved_at`, for a submission from another account."""
    ignored_at: str = ""
    """Like `saved_at`, for an invalid submission that was ignored because another task held valid work."""
    miscredited: str = ""
    """The content digest of another account's submission that was first stored as the owner's."""
    skipped_at: str = ""
    seconds: dict[str, float] = Field(default_factory=dict)
    """By task key, since a return has a clock of its own."""
    nodes: int = 0
    flags: tuple[str, ...] = ()
    comment: Text | None = None
    draft: bool = False
    """A draft is newer than anything submitted."""
    handed_to: str | None = None
    """The key of the task that took the place of this withdrawn one."""

    @property
    def finished(self) -> bool:
        return self.state in ("done", "unusable")

    @property
    def unfinished(self) -> bool:
        return self.state in ("open", "skipped", "returned")

    @property
    def stranded(self) -> bool:
        """The work must go back to its owner, but no task has been made for that yet."""
        return self.state == "returned" and self.awaited is None


def was_pulled(annotation: Annotation) -> bool:
    """Whether it came from a task. An imported label has at most a condition, unless an audit made it."""
    return annotation.audit is not None and annotation.audit.guide_version is not None

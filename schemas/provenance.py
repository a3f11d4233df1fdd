"""Who made an annotation, and how."""

from typing import Literal

from pydantic import Field

from schemas.public_record import PublicRecord
from schemas.record import Metadata, Record, Text, digest
from schemas.taxonomy import Condition, SepMode
from schemas.usage import Usage as Usage

BAD_TRACE = "bad_trace"
BAD_REFERENCE = "bad_reference"
EDITED_BY_OTHER = "edited_by_other"
DELETED = "deleted"


class JudgeInfo(PublicRecord):
    """Everything that changes a judge's output, and nothing else. It never contains an API key."""

    backend: str
    """`local` or `openai`."""
    model: str
    sep_mode: SepMode = "default"
    settings: Metadata = Field(default_factory=dict)
    """Sampling settings, and digests of the prompts' text or of the weights."""

    @property
    def fingerprint(self) -> str:
        return digest(self.model_dump(mode="json"))[:16]


class Judging(Record):
    """How a judge made one annotation."""

    judge: JudgeInfo
    validated_by: Literal["llm", "embedded"] | None = None
    """What accepted the path."""
    validations: int = 0
    no_path_reason: Text | None = None
    verdict_reason: Text | None = None
    """Why the final verdict is what it is, above all when it is undecided."""
    seen_in_training: bool = False
    """The judge was trained on this question, so the trace is left out when the judge is scored."""
    usage: Usage = Usage()


class Selection(Record):
    """How a trace was chosen for an audit."""

    method: Literal["random", "uncertain", "disagreement", "listed"]
    """Only `random` traces count in the main figures."""
    probability: float | None = Field(default=None, gt=0, le=1)
    """The chance that this trace had of being drawn under its condition. Its weight is the inverse."""
    question_traces: int | None = Field(default=None, ge=1)
    """How many traces of this question could have been drawn, so that questions can weigh the same."""


class Audit(Record):
    """The audit settings under which a person made one annotation."""

    condition: Condition
    seeded_by: Text | None = None
    """The name of the judge whose pre-label was shown."""
    seed_fingerprint: str | None = None
    role: Literal["annotator", "adjudicator"] = "annotator"
    selection: Selection | None = None
    core: bool = False
    """Part of the core that two people label blind."""
    length_cap: int | None = Field(default=None, ge=0, exclude_if=lambda cap: cap is None)
    """Characters above which the audit asked only for answer nodes and the path. Absent where unknown."""
    practice: bool = False
    guide_version: str | None = None
    seconds: float | None = None
    comment: Text | None = None
    flags: tuple[Text, ...] = ()
    """Such as `bad_trace`, `bad_reference`, `edited_by_other` or `deleted`."""
    mended: tuple[Text, ...] = ()
    """The small, harmless mistakes that were fixed automatically when the work was pulled."""


class Source(Record):
    """One annotation that gold came from."""

    annotator: Text
    digest: str


class Tier(Record):
    """How a gold annotation was made and reviewed."""

    origin: Condition | Literal["unstated"]
    """`unstated` is for imported labels that do not say whether a pre-label was shown."""
    review: Literal["single", "double", "adjudicated"]
    lineage: tuple[Source, ...] = ()

"""What one run of `collect` did."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from schemas.result import Summarised
from schemas.usage import Usage


class FailedRequest(NamedTuple):
    question_id: str
    sample: int
    reason: str


@dataclass(frozen=True)
class CollectEstimate:
    """What the pending requests would take."""

    usage: Usage
    basis: str
    """Where the length of a reply comes from."""
    request: dict[str, Any] | None
    """The first one, as it would be sent."""
    reference: str | None
    """The reference of that request's question."""


@dataclass(repr=False)
class CollectRun(Summarised):
    """Each sample is counted once: as stored, already there, without reasoning, failed or pending."""

    name: str
    """The traces' `model`."""
    questions: int = 0
    samples: int = 1
    """For each question."""
    stored: int = 0
    already: int = 0
    without_reasoning: int = 0
    """Replies that are kept, and gave no trace."""
    failures: list[FailedRequest] = field(default_factory=list)
    pending: int = 0
    """Requests that wait for a batch, or that a dry run or the budget left."""
    updated: int = 0
    """Of those already there, the traces whose reference or other details changed."""
    cut_off: int = 0
    summarised: int = 0
    """Both count the stored traces and those already there."""
    spent: Usage = field(default_factory=Usage)
    """The calls that this run made, or the new replies in its batch files."""
    skipped: list[str] = field(default_factory=list)
    """Why each record that could not be read was left out."""
    warnings: list[str] = field(default_factory=list)
    estimate: CollectEstimate | None = None
    """Set only by a dry run."""
    batch_files: list[Path] = field(default_factory=list)

    _shown: ClassVar = ("name", "stored", "already", "without_reasoning", "failures", "pending", "cut_off")

    def to_json(self) -> dict[str, Any]:
        estimate = self.estimate and asdict(self.estimate) | {"usage": self.estimate.usage.model_dump()}
        return vars(self) | {
            "failures": [failure._asdict() for failure in self.failures],
            "spent": self.spent.model_dump(),
            "estimate": estimate,
            "batch_files": list(map(str, self.batch_files)),
        }

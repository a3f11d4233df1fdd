"""An annotation: the one record that a judge and a person both produce."""

from collections.abc import Iterator
from typing import Any, ClassVar, Literal

from pydantic import Field, StrictInt, model_validator

from schemas.provenance import Audit, Judging, Tier, Usage
from schemas.public_record import PublicRecord
from schemas.record import Metadata, Record, Text, digest, gather_metadata
from schemas.result import Summarised
from schemas.taxonomy import DEFAULT_LAYERS, Layer, PathEnd, RaterKind, Verdict
from schemas.trace import Name

GOLD = "gold"
"""The rater name under which gold is read."""
MARKED_FIELDS = {"trace_id", "nodes", "links", "path", "path_ends_at", "final_verdict", "layers"}
"""What a rater marked, without who they are or how they worked. Stored digests depend on this set."""


class Node(PublicRecord):
    """A span of the reasoning that does one thing. Offsets count code points; the end is exclusive."""

    start: StrictInt
    end: StrictInt
    label: Text | None = None
    """Null only where labels were not asked for."""
    sublabel: Text | None = None
    answer: Verdict | None = None
    """Set on a node that states a complete candidate answer."""
    confidence: float | None = Field(default=None, ge=0, le=1)
    """A judge's probability that the label is right."""


class Link(PublicRecord):
    """From a node to an earlier node, or to the question."""

    source: StrictInt
    kind: Text
    target: StrictInt | Literal["question"]


class Annotation(Summarised, PublicRecord):
    """One rater's nodes, links and path for one trace. `schemas.validity` checks it against the trace."""

    trace_id: Name
    annotator: Name
    annotator_kind: RaterKind
    nodes: tuple[Node, ...]
    links: tuple[Link, ...] = ()
    path: tuple[StrictInt, ...] = ()
    path_ends_at: PathEnd | None = None
    final_verdict: Verdict | None = None
    """Computed on import where absent."""
    scheme: Text | None = None
    """Names another label set than the guide's. Such an annotation has no graph."""
    layers: tuple[Layer, ...] = DEFAULT_LAYERS
    """What the rater was asked for. Agreement and gold use only these."""
    judging: Judging | None = None
    audit: Audit | None = None
    tier: Tier | None = None
    """Set on gold only."""
    metadata: Metadata = Field(default_factory=dict)

    _shown: ClassVar = ("trace_id", "annotator", "nodes", "links", "path", "final_verdict")

    @model_validator(mode="before")
    @classmethod
    def _gather(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        # An export includes these derived fields. They are dropped on import, and computed again.
        return gather_metadata(cls, {k: v for k, v in data.items() if k not in ("metrics", "sep_text")})

    @property
    def has_sep(self) -> bool:
        """The path ends in a correct answer node or a correct reply."""
        if not self.path:
            return False
        correct_reply = self.path_ends_at == "reply" and self.final_verdict == "correct"
        return self.path_ends_at == "correct_answer" or correct_reply

    def path_text(self, reasoning: str) -> str:
        """The text of the path's nodes, with a blank line between them."""
        return "\n\n".join(reasoning[self.nodes[i].start : self.nodes[i].end] for i in self.path)

    @property
    def digest(self) -> str:
        return digest(self.to_exchange())[:16]

    def to_exchange(self) -> dict[str, Any]:
        """The annotation as a line of the exchange format, without the optional fields that are unset."""
        line = self.model_dump(mode="json")
        for node in line["nodes"]:
            if node["confidence"] is None:
                del node["confidence"]
        if self.layers == DEFAULT_LAYERS:
            del line["layers"]
        for name in ("scheme", "judging", "audit", "tier", "metadata"):
            if not line[name]:
                del line[name]
        return line

    def _rows(self) -> Iterator[dict[str, Any]]:
        return ({"node": i, **dict(node), "on_path": i in self.path} for i, node in enumerate(self.nodes))


class Failure(Record):
    """A judge's failure on one trace."""

    trace_id: Name
    annotator: Name
    stage: Text
    reason: Text
    usage: Usage = Usage()

"""The settings of an audit. A push keeps those of the last push, except the ones that it is given."""

from typing import Literal

from pydantic import Field, field_validator

from schemas.annotation import GOLD
from schemas.record import Record
from schemas.taxonomy import ALL_LAYERS, Layer

SOLO = "lead"
"""The one annotator of an audit that names none. They work under the token's own account."""

Method = Literal["random", "uncertain", "disagreement"]

DEFAULT_COUNT = 100
CORE = 30
PRACTICE = 3
_LIGHT: tuple[Layer, ...] = ("answers", "path")


def name_fault(name: str) -> str | None:
    if not name.strip() or name == GOLD or ":" in name or len(name) > 100 or not name.isprintable():
        return f"{name!r} cannot be a name; use at most 100 characters with no colon, and not the word gold"
    return None


class AuditSettings(Record):
    annotators: tuple[str, ...] = (SOLO,)
    judge: str | None = None
    seed: int = 0
    blind: float = Field(default=1 / 3, ge=0, le=1)
    overlap: float = Field(default=0.1, ge=0, le=1)
    """The share of traces outside the core that go to two people."""
    core: int | None = Field(default=None, ge=0)
    """Blind traces that go to two people. By default half of them, and at most 30."""
    practice: int | None = Field(default=None, ge=0)
    """By default 3, and none for a lead who works alone."""
    sublabels: bool = True
    links: bool = True
    length_cap: int = Field(default=12_000, ge=0)
    """Characters above which a task asks only for the answer nodes and the SEP."""

    @field_validator("annotators")
    @classmethod
    def _usable(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names:
            if fault := name_fault(name):
                raise ValueError(fault)
        if len({name.casefold() for name in names}) < len(names):
            raise ValueError("two of them have the same name")
        if not names:
            raise ValueError("no annotator is left; name at least one")
        return names

    @property
    def practice_tasks(self) -> int:
        return self.practice if self.practice is not None else 0 if self.annotators == (SOLO,) else PRACTICE

    def core_size(self, blind_traces: int) -> int:
        if len(self.annotators) < 2:
            return 0
        return min(CORE, (blind_traces + 1) // 2) if self.core is None else min(self.core, blind_traces)

    def layers(self, characters: int) -> tuple[Layer, ...]:
        if characters > self.length_cap:
            return _LIGHT
        unasked = {"sublabels": not self.sublabels, "links": not self.links}
        return tuple(layer for layer in ALL_LAYERS if not unasked.get(layer))

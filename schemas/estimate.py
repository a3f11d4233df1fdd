"""A figure with its interval, and the rules that every method of making intervals shares."""

from collections.abc import Iterable
from typing import Any

from pydantic import SerializerFunctionWrapHandler, model_serializer

from schemas.record import Record

MIN_FAMILIES = 5
"""Fewer question families give no interval and no test."""


class Estimate(Record):
    """A figure with its 95% interval. Where any of the three is null, `reason` says why."""

    value: float | None
    low: float | None = None
    high: float | None = None
    reason: str | None = None

    def __repr__(self) -> str:
        if self.value is None:
            return f"<undefined: {self.reason}>"
        return f"{self.value:.3f}" + ("" if self.low is None else f" ({self.low:.3f} to {self.high:.3f})")

    @model_serializer(mode="wrap")
    def _without_empty_reason(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {key: item for key, item in dump(self).items() if key != "reason" or item}


def effective_size(weights: Iterable[float]) -> float:
    """Kish's effective sample size: how many units of equal weight would be worth as much as these."""
    own = [float(weight) for weight in weights]
    squares = sum(weight**2 for weight in own)
    return sum(own) ** 2 / squares if squares else 0

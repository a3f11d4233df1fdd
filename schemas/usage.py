"""What judging costs."""

from collections.abc import Iterable
from typing import Any

from schemas.record import Record
from schemas.wording import amount, counted


class Usage(Record):
    """What judging one trace took. Replies read from the cache count, so a resumed run reports the same."""

    calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cost: float | None = None
    """In the currency of the user's prices; null without prices."""
    seconds: float | None = None

    @classmethod
    def total(cls, parts: Iterable["Usage"]) -> "Usage":
        """The sum. Cost and seconds stay null where no part has them."""
        sums: dict[str, Any] = {}
        for part in parts:
            for name, value in part:
                if value is not None:
                    sums[name] = sums.get(name, 0) + value
        return cls(**sums)

    def __str__(self) -> str:
        tokens = f"{self.prompt_tokens:,} prompt and {self.completion_tokens:,} completion tokens"
        cost = "" if self.cost is None else f", cost {amount(self.cost)}"
        return f"{counted(self.calls, 'call')}, {tokens}{cost}"

"""Counts what a run spends, and stops it before a call that would pass its limit."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from judger.llm.chat_format import Call, Reply
from judger.llm.settings import Prices
from schemas.errors import Deferred, InputError
from schemas.provenance import Usage


class Budget:
    """Each running call reserves its expected cost, so that parallel calls cannot pass the limit together."""

    def __init__(self, prices: Prices | None, limit: float | None = None, most_tokens: int = 0) -> None:
        """With `most_tokens`, each running call reserves the cost of a reply of that length."""
        if limit is not None and prices is None:
            raise InputError(
                "--max-cost needs the model's prices. Write a judge's TOML file with `cotgold prompts "
                "FOLDER --model MODEL`, fill in its [prices], and name it with --judge."
            )
        self.limit = limit
        self.spent = Usage()
        self.reached = False
        self._prices = prices
        self._most_tokens = most_tokens
        self._held: list[float] = []
        self._longest_reply = 0
        self._prompt_scale = 1.0
        self._writes_cache = False
        self._change = threading.Condition()

    @contextmanager
    def reserved(self, call: Call) -> Iterator[Callable[[Reply], None]]:
        """Waits for room, and gives the function that charges the reply. Raises `Deferred` at the limit."""
        tokens = call.tokens if self.limit is not None else 0

        def charge(reply: Reply) -> None:
            with self._change:
                self.spent = Usage.total([self.spent, reply.usage(self._prices)])
                self._writes_cache = self._writes_cache or reply.cache_write_tokens > 0
                self._longest_reply = max(self._longest_reply, reply.completion_tokens)
                self._prompt_scale = max(self._prompt_scale, reply.prompt_tokens / tokens if tokens else 0)

        with self._change:
            expected = self._wait_for_room(tokens)
            self._held.append(expected)
        try:
            yield charge
        finally:
            with self._change:
                self._held.remove(expected)
                self._change.notify_all()

    def _wait_for_room(self, tokens: int) -> float:
        if self.limit is None or self._prices is None:
            return 0
        while not self.reached:
            prompt = round(tokens * self._prompt_scale)
            expected = self._prices.cost(prompt, self._longest_reply, written=prompt * self._writes_cache)
            fits = (self.spent.cost or 0) + sum(self._held) + expected <= self.limit
            # The first call goes alone: until it is back, nothing is known of a reply's length.
            if fits and (self.spent.calls or not self._held):
                return max(expected, self._prices.cost(prompt, self._most_tokens))
            if self._held:
                self._change.wait()
            else:
                self.reached = True
        raise Deferred("the budget is spent")

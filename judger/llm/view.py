"""How a trace is shown to the model: fenced, numbered and, when it is long, a window at a time."""

import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import accumulate, pairwise

from judger.tokens import estimate_tokens
from schemas.record import digest
from schemas.trace import Trace

ITEM_TOKENS = 4
"""What the number before an item costs."""

_BRIEF_TOKENS = 60
_NEIGHBOURS = 4
# A server reads a chat template's marks, such as <|im_end|>, even inside a message.
_CHAT_MARK = re.compile(r"<(?=[|｜][\w▁]{1,40}[|｜]>|/?s>|(?:start|end)_of_turn>)|\[(?=/?INST\])")
_WORD = re.compile(r"[A-Za-z]+|\d+|[^\x00-\x7f]")


class Fence:
    """Tags that a trace cannot close, since they end in a digest of its own text."""

    def __init__(self, trace: Trace) -> None:
        self.code = digest(trace.question, trace.reasoning, trace.response)[:8]
        self.question = self("question", trace.question.strip())
        self._reply = trace.response.strip()

    def reply(self, tokens: int = 300) -> str:
        """Empty where there is none. A reply mostly closes with its answer, and sometimes opens with it."""
        return self("reply", shorten(self._reply, tokens, head=0.25)) if self._reply else ""

    def __call__(self, name: str, text: str) -> str:
        inert = _CHAT_MARK.sub(r"\g<0> ", text)
        return f"<{name}-{self.code}>\n{inert}\n</{name}-{self.code}>"


def item(head: object, text: str) -> str:
    """Further lines are indented, so no text can pass for another item."""
    return f"[{head}] " + "\n    ".join(text.splitlines())


def numbers(indices: Iterable[int]) -> str:
    return ", ".join(map(str, indices))


def shorten(text: str, tokens: int, head: float = 0.5) -> str:
    """About `tokens` of the text: the share `head` of them from its start, and the rest from its end."""
    size = estimate_tokens(text)
    if size <= tokens:
        return text
    kept = len(text) * tokens // size
    start = int(kept * head)
    return f"{text[:start]} […] {text[len(text) - kept + start :]}".strip()


class Listing:
    """Texts by index, split into windows of about equal size. A text longer than a window is shortened."""

    def __init__(self, texts: Iterable[str], window_tokens: int, breaks: Collection[int] = ()) -> None:
        """`breaks` are the preferred indices at which to start a window."""
        self._limit = window_tokens
        self.texts = [shorten(text, window_tokens - ITEM_TOKENS) for text in texts]
        self._sizes = [estimate_tokens(text) + ITEM_TOKENS for text in self.texts]
        self.windows = _windows(self._sizes, window_tokens, breaks)

    def show(self, window: range, heads: Sequence[object], pinned: Collection[int] = ()) -> str:
        """Shows the window in full, and as many of the other items as fit in the size of one more window."""
        shown = {i: self.texts[i] for i in window} | self._context(window, pinned)
        lines = []
        for before, index in pairwise([-1, *sorted(shown), len(self.texts)]):
            if index > before + 1:
                lines.append(
                    f"({before + 1} to {index - 1} left out)" if index > before + 2 else "(1 left out)"
                )
            if index in shown:
                lines.append(item(heads[index], shown[index]))
        return "\n".join(lines)

    def span(self, window: range) -> Mapping[str, int]:
        """The prompt's variables that say which items it is about."""
        return {"first": window[0], "last": window[-1], "windowed": len(self.windows) > 1}

    def _context(self, window: range, pinned: Collection[int]) -> dict[int, str]:
        """The pinned nodes, the neighbours and both ends; then what shares most words with the window."""
        outside = [i for i in range(len(self.texts)) if i not in window]
        if sum(self._sizes[i] for i in outside) <= self._limit:
            return {i: self.texts[i] for i in outside}
        anchors = (0, window[0], window[-1], len(self.texts) - 1)
        inside = set().union(*(self._pairs[i] for i in window))

        def rank(index: int) -> tuple[bool, bool, float]:
            near = min(abs(index - anchor) for anchor in anchors) <= _NEIGHBOURS
            shared = len(self._pairs[index] & inside) / (len(self._pairs[index]) + 5)
            # A node repeats or checks only earlier nodes, so later nodes count for less.
            return index not in pinned, not near, -shared * (1 if index < window[0] else 0.5)

        context, room = {}, self._limit
        for index in sorted(outside, key=rank):
            whole = index in pinned and self._sizes[index] < room // 2
            text = self.texts[index] if whole else shorten(self.texts[index], _BRIEF_TOKENS)
            room -= estimate_tokens(text) + 3 * ITEM_TOKENS  # Its number, and the note of a gap.
            if room < 0:
                break
            context[index] = text
        return context

    @cached_property
    def _pairs(self) -> list[set[tuple[str, str]]]:
        return [set(pairwise(_WORD.findall(text.lower()))) for text in self.texts]


def _windows(sizes: Sequence[int], limit: int, breaks: Collection[int]) -> list[range]:
    reach = [0, *accumulate(sizes)]
    cuts = [0]
    while (start := cuts[-1]) < len(sizes):
        left = reach[-1] - reach[start]
        share = left / math.ceil(left / limit)
        end = start + 1
        while (
            end < len(sizes) and reach[end] - reach[start] < share and reach[end + 1] - reach[start] <= limit
        ):
            end += 1
        nearby = range(end, max(start, end - 10), -1) if end < len(sizes) else ()
        cuts.append(next((index for index in nearby if index in breaks), end))
    return [range(start, end) for start, end in pairwise(cuts)]

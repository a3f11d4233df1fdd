"""Splits a run-on sentence: one that lacks its full stops, is very long, or repeats itself in a loop.

Each function takes a sentence whose code and formulas are masked, so that it never splits inside them.
"""

import re
from collections.abc import Iterator, Sequence

MASK = "\0"
"""Replaces each character of code or of a formula."""
LONGEST_SENTENCE = 500
"""In UTF-8 bytes, so that a Chinese character counts about as much as its English translation."""
LONGEST_CLAUSE = 120
"""The limit in a text that runs on throughout."""

_LONG_SENTENCE = 200
_BYTES_TO_A_STOP = 1_000
_SHORTEST_LOOP, _LONGEST_LOOP = 12, 400
_OPENERS = (
    "So|Then|Thus|Hence|Therefore|But|However|Wait|Now|Next|Also|Let|The|This|That|These|There|We|It|If|Hmm"
    "|Yes|Okay|Maybe|Perhaps|Actually|Alternatively|Since|Because|First|Finally|For|In|To|And|Which|She|He"
    "|They|Each|After|When|What|Is"
)
_LOST_STOP = re.compile(
    rf" (?:(?<=[,;] )|(?<=[a-z]{{2}} )|(?<=[\d%$}}\]\0] )|(?<=\w\w\) ))(?=(?:{_OPENERS})(?:[ ,]|'[a-z]))"
)
"""The space before a capital that opens a sentence, where no full stop ends the one before."""
_SEPARATOR = re.compile(r"(?:<br ?/?> ?| [|—–] )(?=[A-Z][a-z']|I )")
"""Other separators of sentences, used in a text that runs on throughout."""
_BREAKS = [
    re.compile(r"[.!?][)\"*]?\s+|[。！？]"),
    re.compile(r"\n\s*"),
    re.compile(r"[,;] +(?=[A-Z][a-z])"),
    re.compile(
        rf"[,;] +(?=(?i:{_OPENERS})\b)|；|，(?=所以|因此|但|那么|首先|然后|接下来|现在|不过|我|故|则|再|这)"
    ),
    re.compile(r"[,;] +|[，、]"),
    re.compile(r" +(?=(?:so|then|thus|therefore|but|wait|now|let)\b)"),
    re.compile(r"\s+"),
    re.compile(r"[^\0](?=[^\0])", re.S),
]


def weight(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="replace"))


def runs_on(sentences: Sequence[str]) -> bool:
    """True if the text has almost no full stops, or most of it is in long sentences."""
    weights = list(map(weight, sentences))
    total = sum(weights)
    stops = sum(sentence.rstrip("\"'”’)*")[-1:] in (".", "。") for sentence in sentences)
    long = sum(each for each in weights if each > _LONG_SENTENCE)
    return not stops or total > (stops + 1) * _BYTES_TO_A_STOP or 2 * long > total > LONGEST_SENTENCE


def may_run_on(sentence: str) -> bool:
    """A quick test, so that most sentences need no masking."""
    return weight(sentence) > LONGEST_SENTENCE or bool(lost_stops(sentence, throughout=False))


def lost_stops(masked: str, throughout: bool) -> list[int]:
    """Where a full stop seems to be missing.

    One or two such places may be titles or quotations, so they count only if the whole text runs on.
    """
    found = [space.end() for space in _LOST_STOP.finditer(masked)]
    if throughout:
        return sorted({*found, *(mark.end() for mark in _SEPARATOR.finditer(masked))})
    return found if len(found) > 2 else []


def divide(masked: str, limit: int) -> Iterator[int]:
    """Where to split, so that no part is much longer than `limit`.

    It picks the strongest break in each stretch.
    """
    if weight(masked) - masked.count(MASK) <= limit:
        return
    reach, start = limit * len(masked) // weight(masked), 0
    while True:
        if period := _period(masked, start):
            start += period
        elif len(masked) - start > reach:
            start = _break(masked, start + reach // 4, min(start + reach, len(masked) - reach // 4))
        else:
            return
        if start >= len(masked):
            return
        yield start


def _period(masked: str, start: int) -> int:
    """The length of the text that starts here and is repeated immediately, or 0."""
    probe = masked[start : start + _SHORTEST_LOOP]
    period = masked.find(probe, start + _SHORTEST_LOOP, start + _LONGEST_LOOP) - start
    if period <= 0 or MASK in masked[start + period - 1] + masked[start + period]:
        return 0
    return period if masked.startswith(masked[start : start + period] * 2, start) else 0


def _break(masked: str, first: int, last: int) -> int:
    for pattern in _BREAKS[:-1]:
        if found := [mark.end() for mark in pattern.finditer(masked, first, last + 12) if mark.end() <= last]:
            return found[len(found) // 2]
    anywhere = _BREAKS[-1].search(masked, last)
    return anywhere.end() if anywhere else len(masked)

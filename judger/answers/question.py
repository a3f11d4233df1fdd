"""What the wording of a question says about how its answers are read and compared."""

import re
from functools import lru_cache
from typing import NamedTuple

from judger.answers.memo import memoised
from judger.answers.notation import CJK, plain

_COMMON = """
    a an the of to in on at by for from with and or is are was were be been it its this that these those
    what which who how do does did can could should would will find determine compute calculate give your you
    answer many much there they them their we i as so if then such has have any when where
"""
_STOP_WORDS = frozenset(_COMMON.split())
_EXTREMES = {
    **dict.fromkeys(("greatest", "largest", "biggest", "maximum"), "max"),
    **dict.fromkeys(("least", "smallest", "minimum"), "min"),
}
_ROUNDS = re.compile(r"nearest|round|decimal|significant|approximat|estimate|精确到|保留|近似", re.I)
_ORDERED = re.compile(r"\b(?:in \w* ?order|sort|sorted|rank|arrange|respectively)\b|顺序|依次|分别", re.I)
_PART = re.compile(r"(?:^|\s)\(?(?:b|ii)\)|\(2\)|\n2[.)] ")
_ASKING = re.compile(r"\?|\b(?:find|determine|compute|calculate|evaluate|what|how)\b|求", re.I)
_BASES = {
    **{"binary": "2", "ternary": "3", "octal": "8", "decimal": "10"},
    **{"two": "2", "three": "3", "eight": "8", "ten": "10"},
}
_IN_BASE = re.compile(r"\b(?:in|to|into) (?:base[ -](\w+)|(binary|ternary|octal|decimal)\b)")
_EXTREME = re.compile(rf"\b(?:the|its) (?:{'|'.join(_EXTREMES)})\b", re.I)
_PLACE = re.compile(
    r"\b(?:where|when|which|(?:at|for) what|what value|gives?|makes?|attain|reach|occur)", re.I
)


class Question(NamedTuple):
    measured: bool
    """Physics, chemistry or biology: numbers are approximate, and symbols are the solver's own."""
    rounds: bool
    ordered: bool
    """The order of a list's items matters."""
    ratio: bool
    """`a:b` is a ratio, not a time of day."""
    several_parts: bool
    givens: frozenset[str]
    """The numbers that it mentions."""
    asks: frozenset[str]
    """The stems of the sentence that asks."""
    base: str | None
    """The number base that the answer is to be written in."""
    extreme: bool
    """It asks for a least or greatest value, and not for where that is reached."""


@memoised
def stems(text: str) -> tuple[str, ...]:
    """The words that carry meaning, without their endings. Chinese gives pairs of characters."""
    words = [
        word
        for word in re.findall(r"(?:non-|un-)?[a-z]+|\d+(?:\.\d+)?", text.lower())
        if word not in _STOP_WORDS
    ]
    pairs = [] if text.isascii() else re.findall(rf"(?=([{CJK}]{{2}}))", text)
    return (*map(_stem, words), *pairs)


@lru_cache(maxsize=20_000)
def _stem(word: str) -> str:
    return _EXTREMES.get(word) or re.sub(r"(?<=[a-z]{3})(?:ing|ed|es|e|(?<!s)s)$", "", word)


@lru_cache(maxsize=512)
def read_question(text: str, domain: str | None) -> Question:
    line = plain(text[-10_000:])
    asking = [sentence for sentence in re.split(r"(?<=[.?。])\s+|\n", line) if _ASKING.search(sentence)]
    asked = asking[-1] if asking else line
    bases = [digits or word for digits, word in _IN_BASE.findall(asked.lower())]
    return Question(
        measured=domain == "pcb",
        rounds=bool(_ROUNDS.search(line)),
        ordered=bool(_ORDERED.search(line)),
        ratio=bool(re.search(r"\b(?:ratio|odds|proportion)|比", line, re.I)),
        several_parts=bool(_PART.search(line)) or line.count("?") > 1,
        givens=frozenset(re.findall(r"\d+(?:\.\d+)?", line)),
        asks=frozenset(stem for stem in stems(asked) if len(stem) > 1 and not stem[0].isdigit()),
        base=_BASES.get(bases[-1], bases[-1]) if bases else None,
        extreme=bool(_EXTREME.search(asked)) and not _PLACE.search(asked),
    )

"""Text as arrays of integer tokens. A token packs a hash of its stem, its cue and its kind."""

import re
from array import array
from collections.abc import Sequence
from functools import lru_cache
from zlib import crc32

import numpy as np

from judger.embedded.arrays import Flags, Ints
from judger.embedded.lexicon import CHINESE, CUES, STOP_WORDS

WORD, STOP, SIGN, LETTER, SMALL_NUMBER, NUMBER = range(6)
"""Kinds of token. A small number is an integer up to ten, which needs no derivation."""

_HAN = re.compile("[一-鿿]")
_GLOSSED = re.compile("|".join(sorted(CHINESE, key=len, reverse=True)))
_TOKEN = re.compile(
    r"[a-z]+(?:'[a-z]+)?|[0-9]+(?:\.[0-9]+)?|[-=+/^<>?!:.→≈⇒√✓✅✔✗❌぀-鿿]|\[\]|[^\W\d_a-z぀-鿿]+"
)
_MARKUP = re.compile(
    r"\\(?:left|right|text(?:bf)?|math[a-z]+|q?quad|displaystyle|cdot|times|[dt](?=frac))|[’−]"
)
_PLAIN = {"’": "'", "−": "-"}
_ENDING = re.compile(r"(?<=[a-z]{3})(?:ing|ed|es|(?<!s)s|e)\Z")
_CACHED_TOKENS, _LONGEST_CACHED = 200_000, 40


def _stem(word: str) -> str:
    return _ENDING.sub("", word)


_CUE_OF = {
    _stem(word): i for i, words in reversed(list(enumerate(CUES.values(), 1))) for word in words.split()
}


def _kind(word: str) -> int:
    if word in STOP_WORDS:
        return STOP
    if word[0].isdigit():
        return SMALL_NUMBER if len(word) == 1 or word == "10" else NUMBER
    if not word[0].isalpha():
        return SIGN
    return LETTER if len(word) == 1 and word < "぀" else WORD


@lru_cache(maxsize=_CACHED_TOKENS)
def _token(word: str) -> int:
    stem = _stem(word)
    return crc32(stem.encode()) << 8 | _CUE_OF.get(stem, 0) << 3 | _kind(word)


class _Chunks(dict[str, bytes]):
    """A cache of the packed tokens of each text between two spaces. Most such texts repeat."""

    def __missing__(self, chunk: str) -> bytes:
        if len(self) > _CACHED_TOKENS:
            self.clear()
        tokens = array("q", map(_token, _TOKEN.findall(chunk))).tobytes()
        if len(chunk) <= _LONGEST_CACHED:
            self[chunk] = tokens
        return tokens


_CHUNKS = _Chunks()


def kinds(tokens: Ints) -> Ints:
    return tokens & 7


def cues(tokens: Ints) -> Ints:
    """0 for no cue, else the cue's place in `CUES`, counted from 1."""
    return tokens >> 3 & 31


def among(tokens: Ints, words: str) -> Flags:
    found: Flags = np.logical_or.reduce([tokens == _token(word) for word in words.split()])
    return found


def _packed(text: str) -> bytes:
    """Its tokens as 64-bit integers, which are quicker to join than Python's."""
    text = text.lower()
    if "\\" in text or not text.isascii():
        text = _MARKUP.sub(lambda found: _PLAIN.get(found[0], "\\"), text)
        if _HAN.search(text):
            text = _GLOSSED.sub(lambda found: f" {CHINESE[found[0]]} ", text)
    return b"".join(map(_CHUNKS.__getitem__, text.split()))


def tokenize(text: str) -> Ints:
    return np.frombuffer(_packed(text), dtype=np.int64)


def tokenize_all(texts: Sequence[str]) -> tuple[Ints, Ints]:
    """The tokens of all texts in one array, and how many each has. Each has at least one."""
    packed = [_packed(text) or _packed(".") for text in texts]
    tokens = np.frombuffer(b"".join(packed), dtype=np.int64)
    return tokens, np.fromiter(map(len, packed), dtype=np.int64) // tokens.itemsize


def joined(first: Ints, second: Ints) -> Ints:
    """One key for each pair of keys. The product is meant to wrap around."""
    return first * 0x1E3779B97F4A7C15 + second


def pairs(tokens: Ints) -> Ints:
    return joined(tokens[:-1], tokens[1:])

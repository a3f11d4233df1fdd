"""Pairs two models' questions that have different ids: the same text, apart from an instruction."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence, Set
from typing import NamedTuple

_INSTRUCTION_QUESTIONS = 3
"""A sentence in this many of one model's questions, and in none of the other's, is an instruction."""
_SENTENCE_END = re.compile(r"\n|(?<=[.?!])\s|(?<=[。？！])")
_WORD = re.compile(r"\d+|[a-z]+|\w")


class AskedQuestion(NamedTuple):
    text: str
    reference: str | None


class TextMatches(NamedTuple):
    ids: dict[str, str]
    """The first model's question id, by the second's."""
    instructions: list[str]
    """The instructions that were ignored to match them, the most common first."""


def match_by_text(first: Mapping[str, AskedQuestion], second: Mapping[str, AskedQuestion]) -> TextMatches:
    """A match is one to one, and the two references may not differ.

    Families are too wide for this: they also contain the same problem with other numbers.
    """
    sides = [{i: _sentences(asked.text) for i, asked in own.items()} for own in (first, second)]
    found: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    removed: list[dict[str, list[str]]] = [{}, {}]
    for place, (side, instructions) in enumerate(zip(sides, _instructions(sides), strict=True)):
        for question, sentences in side.items():
            text, removed[place][question] = _trimmed(sentences, instructions)
            found[text][place].append(question)
    ids = {
        b[0]: a[0]
        for text, (a, b) in found.items()
        if text and len(a) == len(b) == 1 and not _conflict(first[a[0]].reference, second[b[0]].reference)
    }
    passed = Counter(text for b, a in ids.items() for text in (*removed[0][a], *removed[1][b]))
    return TextMatches(ids, [text for text, _ in passed.most_common()])


def ids_with_other_text(first: Mapping[str, AskedQuestion], second: Mapping[str, AskedQuestion]) -> list[str]:
    """The shared ids where each text has words or numbers that the other lacks, beyond an instruction.

    Row numbers of two files that were shuffled, or cut from different sets, are such ids.
    """
    ids = sorted(i for i in first.keys() & second.keys() if first[i].text != second[i].text)
    sides = [{i: _sentences(own[i].text) for i in ids} for own in (first, second)]
    instructions = _instructions(sides)

    def differs(question: str) -> bool:
        a, b = (
            set(_WORD.findall(_trimmed(side[question], own)[0].casefold()))
            for side, own in zip(sides, instructions, strict=True)
        )
        return bool(a - b and b - a)

    return list(filter(differs, ids))


def _instructions(sides: Sequence[Mapping[str, list[str]]]) -> list[set[str]]:
    uses = [Counter(sentence for own in side.values() for sentence in set(own)) for side in sides]
    return [
        {sentence for sentence, count in own.items() if count >= _INSTRUCTION_QUESTIONS}.difference(other)
        for own, other in (uses, uses[::-1])
    ]


def _sentences(text: str) -> list[str]:
    return [" ".join(words) for part in _SENTENCE_END.split(text) if (words := part.split())]


def _trimmed(sentences: Sequence[str], instructions: Set[str]) -> tuple[str, list[str]]:
    """The question without the instructions at its two ends, and those instructions."""
    own = [i for i, sentence in enumerate(sentences) if sentence not in instructions] or [0]
    start, end = own[0], own[-1] + 1
    before, text, after = (
        " ".join(part) for part in (sentences[:start], sentences[start:end], sentences[end:])
    )
    # After a question that ends in a formula and no full stop, the instruction is in the same sentence.
    if joined := max((own for own in instructions if text.endswith(f" {own}")), key=len, default=""):
        text, after = text.removesuffix(f" {joined}"), f"{joined} {after}".strip()
    return text, [part for part in (before, after) if part]


def _conflict(one: str | None, other: str | None) -> bool:
    return bool(one and other and one.split() != other.split())

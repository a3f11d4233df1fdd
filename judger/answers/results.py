"""Finds the numbers in running prose, and ranks them by how much each reads as the answer.

The ranking never sees the reference's value, so a text is not right merely for mentioning it.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from judger.answers import units
from judger.answers.arithmetic import read_constant
from judger.answers.notation import BOLD, CJK, plain
from judger.answers.numerals import with_digits
from judger.answers.quantities import Quantity, quantity
from judger.answers.question import Question, stems
from judger.answers.statements import SUPPOSITION, sentences

_START = re.compile(r"(?:(?<![A-Za-z\d)\]])-)?(?:\( ?-?){0,6}(?:\d|(?<![\w.])\.\d|sqrt|π)", re.A)
_GLUED = re.compile(r"\b(is|be)(?=\d)")
_TERM = r"[A-Za-zμΩÅ]+(?:\^\(?-?\d\)?)?"
_UNIT = re.compile(
    r" ?(%|° ?[CF]\b|°|(?:square |cubic |light[- ]|"
    rf"degrees (?=[CF]))?{_TERM}(?:(?: ?/ ?|\*| per ){_TERM})*|[{CJK}]{{1,4}})"
)
_NO_UNIT = re.compile(r"(?:a|in|at|as|is|to|so|or|of|and|the|are|for|but|was|has|if|by|on|it)\b|[和或是时即]")
_PART_OF_FORMULA = re.compile(
    r"(?:[A-Za-zα-ω_^#]|\w\.|\w ?[+*/^<>≤≥≠] ?\(?|\b\w - |\w-|\) ?[-+*/^] ?|\\\w+ ?\{?|\}\{|\b[a-zA-Z]\()$"
)
_FORMULA_GOES_ON = re.compile(
    r" ?[+*/^<>≤≥_]|!(?! |$)| ?- ?[a-zA-Z]\b|[(\\]| \\(?!end|check)|(?:st|nd|rd|th)\b"
)
_NO_RESULT = re.compile(
    r"(?:\b(?:not|n't(?: be)?|instead of|opposed to|than|step|case|"
    r"part|method|equation|base|mod|modulo|problem|index|by)|n't|不是|第)"
    r" ?\(?$",
    re.I,
)
_ASSERTED = re.compile(
    r"(?:[=≈≡→:为是得有]|等于|共|\b(?:is|are|was|be|equals?|"
    r"equal to|gives?|get|got|has|have|yields?|returns?|"
    r"makes?|making it|becomes?|to|of|as|so|totals?|\w+'s))"
    r"(?: (?:indeed|still|actually|definitely|simply|about|approximately|"
    r"exactly|roughly|around|just|only|also|us|therefore))? ?[~≈]?$",
    re.I,
)
_AFFIRMED = re.compile(
    r" (?:\w+ )?(?:is|seems|must be|should be)(?: to be)?(?: indeed)? (?:the (?:\w+ )?answer|correct|right)"
)
_CONCLUDES = re.compile(
    r"\b(?:so|therefore|thus|hence|final|finally|answer|result|total)\b|所以|因此|故|综上", re.I
)
_CLAUSE = re.compile(r"[,;] | (?:and|but|with|whereas|while) ")
_CHECKS = re.compile(
    r"\W*(?:(?:wait|but|now|just|to|let's|let|me|us|we|I|can|should|"
    r"quick\w*|sanity|double)\W+)*(?:check|verif|confirm)|.{0,4}[检验]",
    re.I,
)
_ASIDE = re.compile(
    r"\b(?:check|verify|verif\w+|match\w*|note|because|since|while|whereas|normally)\b|验", re.I
)


class Result(NamedTuple):
    score: float
    text: str
    quantity: Quantity
    asserted: bool
    """It is in the position of a result: after `=` or `is`, or in bold."""


@lru_cache(maxsize=16)
def results(passage: str, question: Question) -> list[Result]:
    """The numbers that the passage may put forward, the likeliest first."""
    bold = [plain(text) for text in BOLD.findall(passage) if len(text) < 40]
    text = re.sub(r"(?m)^[ #>]*(?:\d{1,2}[.)] (?=\S)|[-*•] )", "", plain(passage))
    lines = [line.strip() for line in sentences(text)]
    found, back = [], 0
    for i in reversed(range(len(lines))):
        group = list(_in_sentence(lines[i], bold, question))
        if group:
            # A line that is all formula continues the sentence before it.
            lead_in = lines[i - 1] if i and not re.search("[a-z]{3} [a-z]{2}", lines[i]) else ""
            shared = len(question.asks.intersection(stems(f"{lead_in} {lines[i]}")))
            echo = shared / min(max(len(question.asks), 2), 6)
            # A text ends on its answer, has it just before a check, or opens with it and then explains.
            checked = shared and any(map(_CHECKS.match, lines[i + 1 : i + 3]))
            place = 2 if checked or (i == 0 and echo > 0.7) else 2 * 0.5**back - min(back, 12) / 8
            bonus = place + 1.5 * min(echo, 1) + bool(_CONCLUDES.search(lead_in))
            found += [result._replace(score=result.score + bonus + j / 100) for j, result in enumerate(group)]
            back += 1
    return sorted(found, key=lambda result: -result.score)


def _in_sentence(sentence: str, bold: list[str], question: Question) -> Iterator[Result]:
    line, at = with_digits(_GLUED.sub(r"\1 ", sentence)), 0
    while start := _START.search(line, at):
        begin = start.start()
        if not (constant := read_constant(line, begin)):
            at = begin + 1 if start[0][0] in "(-" else _unreadable_end(line, start.end())
            continue
        value, at = constant
        before, written = line[max(0, begin - 200) : begin], line[begin:at]
        unit = _UNIT.match(line, at)
        name = unit[1] if unit and not _NO_UNIT.match(unit[1]) else ""
        variable = (
            name.isascii() and name[:1].isalpha() and line[at] != " " and not _is_attached(name, question)
        )
        near = before[-30:]
        if (
            variable
            or _FORMULA_GOES_ON.match(line, at)
            or _PART_OF_FORMULA.search(near)
            or _NO_RESULT.search(near)
        ):
            continue
        if unit and name:
            at = unit.end()
        shown, after = line[begin:at], line[at : at + 60]
        stressed = any(re.search(rf"(?<![\d.]){re.escape(written)}(?![\d.:])", text) for text in bold)
        affirmed = bool(_AFFIRMED.match(after))
        named = question.asks.intersection(stems(near.rstrip(" ").rpartition(" ")[2]))
        asserted = bool(
            stressed or affirmed or named or _ASSERTED.search(near) or shown == line.rstrip(".。")
        )
        score = 2 * asserted + 1.5 * stressed + 3 * affirmed + _context(before, after)
        score += _aptness(_CLAUSE.split(before)[-1] + " " + name + _CLAUSE.split(after)[0], question)
        score -= 2 * (written in question.givens) + (written not in sentence)
        yield Result(score, shown, quantity(written, value, name), asserted)


def _unreadable_end(line: str, at: int) -> int:
    """Skips the rest of `9^9^9` or of 5,000 digits, which must not be read as a separate number."""
    rest = re.compile(r"[\d.^(π*/]*").match(line, at)
    return rest.end() if rest else at


def _is_attached(name: str, question: Question) -> bool:
    """`5cm` has a unit, and `5n` a variable."""
    first = re.split(r"\W", name)[0]
    return units.is_symbol(first) and (question.measured or len(name) > 1)


def _aptness(clause: str, question: Question) -> float:
    """Scores how many of the question's words are in the number's own clause."""
    words = set(stems(clause))
    opposite = any(
        a in question.asks and b in words - question.asks for a, b in (("max", "min"), ("min", "max"))
    )
    return 0.6 * min(len(words & question.asks), 3) - 2 * opposite


def _context(before: str, after: str) -> float:
    listed = re.search(r"\d,? (?:and |or )?$|\d,$", before) or re.match(r"(?:, ?| and | or )-?\d", after)
    return (
        bool(_CONCLUDES.search(before))
        - 3 * bool(re.match(r" ?[=≈≡]| equals| plus| times| minus", after))
        - 2 * bool(listed)
        - 1.5 * (before.count("(") > before.count(")"))
        - bool(SUPPOSITION.search(before))
        - bool(_ASIDE.search(before))
    )

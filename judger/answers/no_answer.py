"""Tells a reply that gives no answer from one whose answer the rules cannot read."""

import re

from judger.answers.check import Check
from judger.answers.choices import read_choices
from judger.answers.literals import literal_reference
from judger.answers.notation import plain
from judger.answers.numerals import NUMBER_WORDS, with_digits
from judger.answers.question import Question, read_question, stems
from judger.answers.statements import marked
from judger.answers.values import is_prose
from schemas.trace import Trace

_GAVE_UP = Check("incorrect", "the reply gives up")
_SILENT = Check("incorrect", "the finished reply gives no answer", needs_llm=True)

_CLOSING_CHARS = 600
_GIVES_UP = re.compile(
    r"\bI(?: can(?:no|')t| could(?: no|n')t| do(?: no|n')t know how to| failed to"
    r"|(?: am|'m| was)(?: unable| not able|n't able) to) (?:solve|answer|find (?:the|an?) (?:answer|solution)"
    r"|help(?= you| with|[.!])|assist|(?:work|figure) (?:it|this)(?: one)? out)"
    r"|\bI (?:have to |must )?give up|\bI (?:do(?: no|n')t know|have no idea)(?: the answer)?[.!]"
    r"|我(?:无法|不能|不会)(?:解答|回答|解决|解出|做)|我不知道(?:答案)?[。!]|我放弃"
)
_GOES_ON = re.compile(r"\b(?:but|however|though|guess|probably|likely)\b|但|不过|可能", re.I)
# A reply that declines may be right against such a reference. A bare "no" is an answer like any other.
_UNANSWERABLE = re.compile(
    r"\b(?:no \w+|not|none|cannot|impossible|unknown|insufficient|undetermined|un\w+able)\b|n't|[无不没]",
    re.I,
)
# The same in an option or a formula, where a mere "not" says nothing of the kind.
_LEFT_OPEN = re.compile(
    r"\b(?:be determined|undetermined|insufficient|enough information|unknown|n/a|refus(?:e|al)|abstain"
    r"|emptyset|varnothing)\b|(?:无法|不能)(?:确定|判断)",
    re.I,
)
# A reply about the task or its writer, and not about the question's subject.
_DECLINES = re.compile(
    r"\b(?:sorry|apolog\w+|please|thanks?|hard|difficult|unable|unsure|not sure|no idea|give up"
    r"|I (?:can(?:no|')t|could(?: no|n')t|do(?: no|n')t know)|can(?:no|')t be (?:solved|answered|determined)"
    r"|(?:more|enough|insufficient) (?:time|information|context|details)"
    r"|(?:good|great|interesting|tricky) (?:question|problem))\b"
    r"|抱歉|对不起|请|建议|[很太]难|无法|不知道|不确定|谢谢",
    re.I,
)
# Words can give these without a numeral: "it vanishes", "a fortnight", "a right angle".
_NAMED_NUMBERS = {*range(-1, 15), 0.25, 0.5, 20, 24, 25, 30, 50, 60, 90, 100, 144, 180, 360, 365, 1000}
_KNOWN_LANGUAGE = re.compile(
    r"\b(?:the|this|that|you|your|it|my|sorry|please|thanks?|let me|I'm|I am)\b|[我你请这们说题议]", re.I
)
# Signs that a value is given somehow, or is described.
_VALUE = re.compile(
    r"\d|[=+*/^\\<>π∞√]|\b(?!I\b|[aA] [a-z])(?<!')[A-Za-z]\b"
    rf"|\b(?:{'|'.join(NUMBER_WORDS)}|dozen|score|once|twice|double|triple|single|pair|couple|both|pi|root"
    r"|squared?|cubed?|sum|product|none|nothing|nobody|never|empty|infinit\w+|same|equals?|number of"
    r"|(?:are|is|has|have) no|as m\w+ as|first|second|last|all|every|\w+teenth|free|certain|unchanged)s?\b"
    r"|[零〇二两三四五六七八九十百千万亿半]|一(?![下些般定起步样])|没有|相[同等]|不变|无穷",
    re.I,
)
_PRONOUN = re.compile(r"\b(?:this|that|an? \w+) one\b", re.I)
_ROMAN = re.compile(r"\b[IVXLCDM]{2,}\b")
_CODE = re.compile(r"```|[=(){}\[\]]|\b(?:def|return|lambda)\b")


def without_answer(trace: Trace, reference: str) -> Check | None:
    """For a finished reply in which the checker found no answer: incorrect, if it is sure that there is none.

    `reference` is the final answer that the trace's reference gives.
    """
    reply, question = plain(trace.response), read_question(trace.question, trace.domain)
    if not (trace.has_tests or reference):
        return None
    choices = None if trace.has_tests else read_choices(trace.question, reference, question)
    in_words = not (trace.has_tests or choices) and is_prose(reference, question)
    right = [text for label, text in choices.options if label in choices.right] if choices else [reference]
    if any(map(_LEFT_OPEN.search, right)) or (in_words and _UNANSWERABLE.search(reference)):
        return None
    gives_up = _GIVES_UP.search(reply[-_CLOSING_CHARS:])
    if gives_up and (len(reply) <= _CLOSING_CHARS or not in_words) and not _goes_on(gives_up, in_words):
        return _GAVE_UP
    if trace.has_tests:
        return None if _CODE.search(trace.response) else _SILENT._replace(needs_llm=False)
    literal = literal_reference(reference, trace.domain)
    if in_words or (literal and not choices and type(literal.value) not in (int, float)):
        return None  # Any words may describe it.
    # An option may be given in other words, which are likely to be on the question's subject.
    if choices and not set(stems(reply)).isdisjoint(stems(trace.question)):
        return None
    if marked(trace.response) or _may_give_value(reply, reference, question):
        return None
    may_describe = re.search(r"\w", reply) and (choices or _has_a_name(reference))
    return None if may_describe and not _DECLINES.search(reply) else _SILENT


def _goes_on(gives_up: re.Match[str], in_words: bool) -> bool:
    """An answer may still follow. Against a reference in words, any further sentence may be it."""
    further = re.search(r"[.!。]\s*(\w.*)", gives_up.string[gives_up.end() - 1 :], re.S)
    if in_words and further and not _DECLINES.search(further[1]):
        return True
    return bool(_GOES_ON.search(gives_up.string, gives_up.end()))


def _has_a_name(reference: str) -> bool:
    """True if the reference could be stated in words alone.

    That is so for all non-numbers, and some numbers.
    """
    number = re.fullmatch(r"\$?(-?\d+(?:\.\d+)?)\$?", plain(reference).replace(",", ""))
    return not number or float(number[1]) in _NAMED_NUMBERS


def _may_give_value(reply: str, reference: str, question: Question) -> bool:
    """True if the reply may state a value.

    The question's own numbers do not count, unless the reference has them.
    """
    if re.search(r"\w", reply) and not (_KNOWN_LANGUAGE.search(reply) or _DECLINES.search(reply)):
        return True
    idle = question.givens.difference(re.findall(r"\d+(?:\.\d+)?", reference))
    rest = re.sub(r"\d+(?:\.\d+)?", lambda number: "" if number[0] in idle else number[0], reply)
    rest = _PRONOUN.sub("", rest)
    return bool(_VALUE.search(rest) or _ROMAN.search(rest)) or with_digits(rest) != rest

"""Recognises an answer that is only the expression which the question asks to work out."""

import math
import re

from judger.answers.notation import plain
from judger.answers.quantities import read_quantity

_OPERATION = re.compile(r"[\w)][-+*/^][\w(]|\)\(|\d!|sqrt\(")
_HYPHENATED = re.compile(r"^(?=.*[^\W\d]{3})[^\W\d]+(?:-[^\W\d]+)+$")
_FRACTION = re.compile(r"-?(\d{1,100})/(\d{1,100})")


def repeats_question(stated: str, reference: str, question: str) -> bool:
    """`123 * 456` equals the reference 56088, but does not answer "What is 123 * 456?"."""
    answer, wanted = _compact(stated), _compact(reference)
    if not _OPERATION.search(_HYPHENATED.sub("", answer)) or _symbols(answer) == _symbols(wanted):
        return False
    # The slash in "60 km/h" is part of the unit.
    if (quantity := read_quantity(stated)) and quantity.unit and quantity.digits:
        return False
    # A fraction in lowest terms is a finished answer, even if the question mentions it.
    if (fraction := _FRACTION.fullmatch(answer)) and math.gcd(*map(int, fraction.groups())) == 1:
        return False
    return bool(re.search(rf"(?<!\d)(?<!\d\.){re.escape(answer)}(?!\.?\d)", _compact(question)))


def _compact(text: str) -> str:
    text = "".join(plain(text).split())
    return text[1:-1] if re.fullmatch(r"\([^()]*\)", text) else text


def _symbols(expression: str) -> list[str]:
    """Two expressions with the same symbols differ only in their order or their brackets."""
    return sorted(re.findall(r"\d+|[^\W\d]", expression))

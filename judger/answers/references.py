"""Reads a reference that lists the answers that are accepted, instead of stating one."""

import re

from judger.answers.literals import read_literal
from judger.answers.question import Question
from judger.answers.values import compare, is_prose, items

_ABOUT_CODE = re.compile(r"```|\b(?:def|assert|print|python|json|list|array)\b|列表", re.I)
_MOST = 20


def saved_list(reference: str, asked: str, domain: str | None) -> list[str]:
    """The items of `['315']`, unless the question may ask for such a list."""
    if domain == "programming" or not reference.startswith(("['", '["')) or _ABOUT_CODE.search(asked):
        return []
    value = literal.value if (literal := read_literal(reference)) else None
    texts = isinstance(value, list) and all(isinstance(item, str) and item.strip() for item in value)
    return [item.strip() for item in value[:_MOST]] if texts and value else []


def alternatives(reference: str, question: Question) -> list[str]:
    """The values of `72 or seventy-two`. It is empty for `x = 2 or x = 3`, where all values are required."""
    if not re.search(r"\bor\b|或", reference) or re.search(r"[=<>≤≥∈]|\\(?:[lg]eq?|in)\b|, ", reference):
        return []
    listed = list(items(reference))
    return listed if 1 < len(listed) <= _MOST and not is_prose(reference, question) else []


def one_value(forms: list[str], question: Question) -> bool:
    exact = question._replace(measured=False)
    return all(compare(form, forms[0], exact, quick=True) == "correct" for form in forms[1:])

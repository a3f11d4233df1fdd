"""Wording that every folder's messages share."""

import re

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def printable(text: str) -> str:
    """Users' text without control characters, which a terminal could take as commands."""
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))


def amount(cost: float) -> str:
    return f"{cost:,.2f}" if cost >= 1 else f"{cost:.4f}"

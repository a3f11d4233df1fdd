"""Markdown in which users' text stays text."""

import re
from collections.abc import Iterable, Sequence

from schemas.wording import printable

# Beside Markdown's own signs: $ opens a formula, and @, :// and www. make links.
_ACTIVE = re.compile(r"[\\`*_\[\]|~$#@]|:(?=//)|(?<=www)\.", re.IGNORECASE)
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def escape(text: str) -> str:
    """One line that Markdown shows as it is."""
    return _ACTIVE.sub(lambda sign: "\\" + sign[0], printable(" ".join(text.split()))).translate(_ENTITIES)


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1) -> str:
    """The first `left` columns are aligned left, and the others right."""
    rule = ["---"] * left + ["--:"] * (len(header) - left)
    return "\n".join(
        f"| {' | '.join(line)} |" for line in [header, rule, *(map(escape, row) for row in rows)]
    )


def bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {escape(line)}" for line in lines)

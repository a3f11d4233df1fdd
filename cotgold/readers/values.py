"""Turns what a cell contains into the value of a trace's field. Text stays as it was typed."""

import ast
import json
import re
import warnings
from typing import Any, Self, get_args
from unicodedata import normalize

from cotgold.readers.columns import Cell, name_key
from schemas.files.json_stream import Typed, check_depth, parse_json
from schemas.files.rows import FieldFault, NotText, Spoiled, brief, is_blank
from schemas.taxonomy import Domain

_DOMAINS = {
    **{name: name for name in get_args(Domain)},
    **dict.fromkeys(("maths", "mathematics"), "math"),
    **dict.fromkeys(("code", "coding"), "programming"),
    **dict.fromkeys(("physics", "chemistry", "biology", "science"), "pcb"),
    **dict.fromkeys(("logic", "puzzle", "generalreasoning"), "general"),
}
_TRUTH = {
    **dict.fromkeys(("true", "yes", "y", "t", "1", "1.0"), True),
    **dict.fromkeys(("false", "no", "n", "f", "0", "0.0"), False),
}
_NUMBER = re.compile(r"[-+]?\d{1,15}(\.\d{1,20}|,\d{1,2})?([eE][-+]?\d{1,2})?")
_GRADES = {
    **dict.fromkeys(("correct", "right", "pass", "passed"), True),
    **dict.fromkeys(("incorrect", "wrong", "fail", "failed"), False),
}
_LOCAL_NUMBER = re.compile(
    r"[-+−]?(?:\d+,\d+|\d{1,3}(?:[ \u00a0\u202f'’]\d{3})+(?:,\d+)?"
    r"|\d{1,3}(?:\.\d{3})+,\d+|\d{1,3}(?:\.\d{3}){2,})"
)
_LONGEST_LITERAL = 5_000_000


class LocalNumber(str):
    """A number as much of the world types it, such as `2,5` or `1 200`."""

    @classmethod
    def read(cls, text: str) -> Self | None:
        return cls(text) if len(text) < 40 and _LOCAL_NUMBER.fullmatch(text) else None

    @property
    def plain(self) -> str:
        return re.sub(r"[^\d,+−-]", "", self).replace(",", ".")


def says_missing(value: Any) -> bool:
    """How spreadsheets, R and pandas write that there is no value."""
    return (
        isinstance(value, str)
        and len(value) < 9
        and value.strip().lower() in (("n/a", "#n/a", "na", "nan", "null", "<na>", "\\n"))
    )


def as_text(cell: Cell) -> str:
    value = cell.value
    if isinstance(value, Spoiled):
        raise FieldFault(cell.column, value.reason)
    if isinstance(value, str):
        return value
    if is_blank(value):
        return ""
    if isinstance(value, dict | list):
        raise NotText(cell.column, value)
    return value.text if isinstance(value, Typed) else json.dumps(value)


def as_name(cell: Cell) -> str:
    """A whole number is the same name in every format, though pandas and spreadsheets make it 7.0."""
    if isinstance(cell.value, float) and cell.value.is_integer():
        return str(int(cell.value))
    return as_text(cell).strip()


def as_domain(text: str) -> str | None:
    return _DOMAINS.get(name_key(text[:100]))


def as_truth(value: Any) -> bool | None:
    return _TRUTH.get(str(value).strip().lower())


def as_grade(value: Any) -> bool | None:
    """Whether a source calls an answer right; None for a partial score."""
    return _GRADES.get(str(value).strip().lower(), as_truth(value))


def as_flag(cell: Cell) -> bool:
    if (truth := as_truth(cell.value)) is None:
        raise FieldFault(cell.column, f"{brief(cell.value)} is neither true nor false; write one of them")
    return truth


def as_count(cell: Cell) -> int:
    text = normalize("NFKC", as_name(cell)).removesuffix(".0")
    if re.fullmatch(r"[1-9]\d{0,2}([,. ']\d{3})+", text):
        text = re.sub(r"\D", "", text)
    if not re.fullmatch(r"[0-9]{1,15}", text):
        raise FieldFault(
            cell.column, f"{brief(cell.value)} is not a count; write a whole number with digits only"
        )
    return int(text)


def as_difficulty(cell: Cell) -> float | str:
    text = as_name(cell)
    number = normalize("NFKC", text).replace("−", "-")
    return float(number.replace(",", ".")) if _NUMBER.fullmatch(number) else text


def unpacked(cell: Cell) -> Cell:
    """A list or object that a table contains as JSON, or in Python's notation as pandas writes it."""
    text = cell.value
    if (
        not isinstance(text, str)
        or isinstance(text, Spoiled)
        or not re.match(r"\s*(\[\s*)?[\[{]?\s*['\"]", text)
    ):
        return cell
    if not text.rstrip().endswith(("]", "}")):
        return cell
    try:
        return Cell(cell.column, parse_json(text))
    except FieldFault:
        pass
    try:
        # Python would join the strings of ['a' 'b'], which is how NumPy prints two.
        if len(text) > _LONGEST_LITERAL or re.search(r"['\"]\s*\n\s+['\"]|[^\\\s,:]' '[^,\]}]", text):
            raise FieldFault(cell.column, "is a list that cannot be read safely; save it as JSON Lines")
        with warnings.catch_warnings(action="ignore"):
            value = json.loads(json.dumps(ast.literal_eval(text.strip())))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return cell
    check_depth(value)
    return Cell(cell.column, value) if isinstance(value, list | dict) else cell

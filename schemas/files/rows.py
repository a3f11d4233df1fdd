"""What every reader yields: a record with its place in the file, or the reason why there is none."""

from typing import Any, NamedTuple, Self

from schemas.errors import InputError


class Row(NamedTuple):
    where: str
    """Such as `line 12` or `sheet Runs, row 3`."""
    value: Any


class Problem(NamedTuple):
    """A record that cannot be used. The message ends with the remedy."""

    where: str
    field: str
    message: str

    def __str__(self) -> str:
        return ": ".join(part for part in self if part)


class FieldFault(Exception):
    """A record cannot be used because of one field."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(field, message)
        self.field = field
        self.message = message

    def at(self, where: str) -> Problem:
        return Problem(where, self.field, self.message)


class NotText(FieldFault):
    """A column contains a list or an object where text is expected. The caller advises which part to name."""

    def __init__(self, column: str, value: Any) -> None:
        kind = "an object" if isinstance(value, dict) else "a list"
        super().__init__(column, f"is {kind}, but text is expected; name a part of it")
        self.value = value


class Spoiled(str):
    """A cell whose value was lost. Its record is rejected only if a field is read from this cell."""

    reason: str

    def __new__(cls, text: str, reason: str = "") -> Self:
        cell = super().__new__(cls, text)
        cell.reason = reason
        return cell


class OtherFile(InputError):
    """A file of a known kind that contains no traces. It is skipped when a folder is imported."""


def brief(value: object, width: int = 40) -> str:
    """A value as a message quotes it."""
    text = value if isinstance(value, str) else repr(value)
    short = text if len(text) <= width else text[: width - 1] + "…"
    return repr(short) if isinstance(value, str) else short


def is_blank(value: object) -> bool:
    """Null, NaN (as pandas writes null), or nothing but space."""
    if isinstance(value, str):
        return not isinstance(value, Spoiled) and (not value or value.isspace())
    return value is None or value != value or value == []


def dig(value: Any, *steps: str | int) -> Any:
    """The value at a path of keys and indices, or None if there is no such path."""
    for step in steps:
        if isinstance(value, dict):
            value = value.get(step)
        elif isinstance(value, list) and isinstance(step, int) and -len(value) <= step < len(value):
            value = value[step]
        else:
            return None
    return value


def objects(value: Any) -> list[dict[str, Any]]:
    """The JSON objects in what should be a list of them."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []

"""Decodes any text, JSON or JSON Lines file of a user's, within stated limits."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, Self, TextIO

from schemas.errors import InputError
from schemas.files.encoding import open_text, undecoded
from schemas.files.rows import FieldFault, Problem, Row, brief

MAX_RECORD_CHARS = 200_000_000
MAX_DEPTH = 100

_CHUNK = 1 << 20
# A byte order mark turns up mid-file where files were joined, and DOS tools end a file with Ctrl-Z.
_BLANK = " \t\r\n\ufeff\x1a\x1e\xa0"
_CONTENT = re.compile(f"[^{_BLANK},]")
# A comment line, or the fence around JSON that was copied from a chat.
_ASIDE = re.compile(r"(?://|#|```)[^\r\n]*")
_TOO_DEEP = f"is nested more than {MAX_DEPTH} levels deep, which is the limit; flatten it"
TOO_LONG = f"is over {MAX_RECORD_CHARS:,} characters, the limit for one record; write one trace per line"


class Typed(float):
    """A number that remembers its spelling, so that a reference of 2.50 stays 2.50."""

    text: str

    def __new__(cls, text: str) -> Self:
        number = super().__new__(cls, text)
        number.text = text
        return number


def read_text(path: Path, encoding: str | None = None) -> str:
    """The whole file, with `\\n` for every line end."""
    with open_text(path, encoding) as file:
        text = file.read(MAX_RECORD_CHARS + 1)
    if fault := TOO_LONG if len(text) > MAX_RECORD_CHARS else undecoded(text):
        raise InputError(f"{path}: {fault}.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_json(path: Path) -> Any:
    """The one JSON value that the file contains."""
    try:
        return parse_json(read_text(path))
    except FieldFault as fault:
        raise InputError(f"{fault.at(str(path))}.") from None


def read_json_rows(path: Path, encoding: str | None = None) -> Iterator[Row | Problem]:
    """Streams JSON Lines, the items of a JSON array, or JSON values one after another."""
    with open_text(path, encoding) as file:
        by_line = _is_json_lines(file)
        file.seek(0)
        yield from _json_lines(file) if by_line else _Values(file)


def parse_json(text: str) -> Any:
    """Raises `FieldFault` for anything but one JSON value within the limits."""
    try:
        value = _DECODER.decode(text)
    except (ValueError, RecursionError) as error:
        raise _fault(error, text) from None
    check_depth(value)
    return value


def check_depth(value: Any) -> None:
    for name, member in value.items() if isinstance(value, dict) else [("", value)]:
        level = [member]
        for _ in range(MAX_DEPTH):
            nested = [item for item in level if isinstance(item, dict | list)]
            if not nested:
                break
            level = [
                inner for item in nested for inner in (item.values() if isinstance(item, dict) else item)
            ]
        else:
            raise FieldFault(name, _TOO_DEEP)


def _number(text: str) -> float:
    number = float(text)
    return number if repr(number) == text else Typed(text)


def _members(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        for name, value in pairs:
            if members[name] != value:
                raise FieldFault(name, "is given twice, with different values; keep one")
    return members


# Not strict: a raw tab in a string has only one reading.
_DECODER = json.JSONDecoder(parse_float=_number, object_pairs_hook=_members, strict=False)


def _fault(error: Exception, text: str, lines_before: int = 0) -> FieldFault:
    if isinstance(error, RecursionError):
        return FieldFault("", _TOO_DEEP)
    if not isinstance(error, json.JSONDecodeError):
        return FieldFault("", "contains a number with too many digits; put it in quotes")
    at = text[error.pos : error.pos + 30]
    if error.msg.startswith("Unterminated") or not at.strip():
        return FieldFault(
            "", "is not valid JSON: it ends too soon, as if the file was cut short; complete it"
        )
    if "escape" in error.msg:
        remedy = "write each backslash as \\\\"
    elif at.startswith(("'", "True", "False", "None")):
        remedy = "this is Python's notation; write the file with json.dumps"
    elif at.startswith(("“", "”")):
        remedy = "use straight quotes"
    elif text[: error.pos + 1][-40:].rstrip("]}").rstrip().endswith(",") and at.lstrip(", \n")[:1] in "]}":
        remedy = "remove the comma before the bracket"
    else:
        remedy = "fix or remove it"
    line = f"line {error.lineno + lines_before}, " if error.lineno > 1 else ""
    return FieldFault("", f"is not valid JSON at {line}column {error.colno}, {brief(at, 24)}; {remedy}")


def _is_json_lines(file: TextIO) -> bool:
    """Decides by content, because JSON and JSON Lines files often have each other's extension."""
    stripped = (line.rstrip(_BLANK).lstrip("\ufeff") for line in iter(lambda: file.readline(_CHUNK), ""))
    lines = list(islice((line for line in stripped if line and not _ASIDE.match(line)), 10))
    first = lines[0].lstrip() if lines else ""
    if re.match(r'\[\s*([\[\]{"\d-]|$)', first):
        return len(lines) > 1 and first.endswith("]") and lines[1].lstrip().startswith(("[", "{"))
    if first.endswith(("{", "[")):
        return first != "{" and any(line.startswith('{"') and line.endswith("}") for line in lines[1:2])
    return len(lines) < 2 or not (first.endswith(",") and lines[1].lstrip().startswith('"'))


def _json_lines(file: TextIO) -> Iterator[Row | Problem]:
    for number, line in enumerate(iter(lambda: file.readline(MAX_RECORD_CHARS + 1), ""), 1):
        where = f"line {number}"
        if len(line) > MAX_RECORD_CHARS:
            yield Problem(where, "", TOO_LONG)
            while line and not line.endswith(("\n", "\r")):
                line = file.readline(_CHUNK)
            continue
        line = line.strip(_BLANK).removesuffix(",")
        if fault := undecoded(line):
            yield Problem(where, "", fault)
        elif line and not _ASIDE.match(line):
            yield from _on_one_line(line, where)


def _on_one_line(line: str, where: str) -> Iterator[Row | Problem]:
    """Joining files that lack a last line break leaves two records on a line."""
    values, start = [], 0
    try:
        while found := _CONTENT.search(line, start):
            value, start = _DECODER.raw_decode(line, found.start())
            check_depth(value)
            values.append(value)
    except FieldFault as fault:
        yield fault.at(where)
    except (ValueError, RecursionError) as error:
        yield _fault(error, line).at(where)
    else:
        yield from (Row(where, value) for value in values)


class _Values:
    """The values of a JSON document, with those of a top-level array one at a time."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._text = ""
        self._at = 0
        self._line = 1
        self._indent = ""

    def __iter__(self) -> Iterator[Row | Problem]:
        item: int | None = None
        while sign := self._next_sign():
            if aside := _ASIDE.match(self._text, self._at):
                self._advance(aside.end())
                continue
            if sign == ("[" if item is None else "]"):
                item = 0 if item is None else None
                self._advance(self._at + 1)
                continue
            item = None if item is None else item + 1
            where = f"line {self._line}" + (f", item {item}" if item else "")
            try:
                yield self._value(where)
            except FieldFault as fault:
                if not self._skip_to_next_record():
                    yield Problem(where, fault.field, f"{fault.message} (nothing after it could be read)")
                    return
                yield fault.at(where)
        if item is not None:
            yield Problem(f"line {self._line}", "", "the array is never closed, so the file may be cut short")

    def _value(self, where: str) -> Row | Problem:
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
                if end < len(self._text) or not self._read_more():
                    break
            except json.JSONDecodeError as error:
                cut = error.msg.startswith("Unterminated") or error.pos > len(self._text) - 16
                if not (cut and self._read_more()):
                    raise _fault(
                        error, error.doc, self._line - 1 - error.doc.count("\n", 0, self._at)
                    ) from None
            except (ValueError, RecursionError) as error:
                raise _fault(error, "") from None
        fault = undecoded(self._text[self._at : end])
        self._advance(end)
        try:
            check_depth(value)
        except FieldFault as deep:
            return deep.at(where)
        return Problem(where, "", fault) if fault else Row(where, value)

    def _next_sign(self) -> str:
        while not (found := _CONTENT.search(self._text, self._at)):
            if not self._read_more():
                return ""
        self._indent = self._text[self._at : found.start()].rpartition("\n")[2].strip(",")
        self._advance(found.start())
        return found[0]

    def _skip_to_next_record(self) -> bool:
        """Finds the next line that starts an object with the same indent as the broken record."""
        start = "\n" + self._indent + "{"
        while (found := self._text.find(start, self._at)) < 0:
            self._advance(max(self._at, len(self._text) - len(start)))
            if not self._read_more():
                return False
        self._advance(found)
        return True

    def _advance(self, to: int) -> None:
        self._line += self._text.count("\n", self._at, to)
        self._at = to

    def _read_more(self) -> bool:
        held = len(self._text) - self._at
        if held > MAX_RECORD_CHARS:
            raise InputError(f"The JSON value at line {self._line} {TOO_LONG}.")
        more = self._file.read(min(max(_CHUNK, held), MAX_RECORD_CHARS + 1 - held))
        if more:
            self._text, self._at = self._text[self._at :] + more, 0
        return bool(more)

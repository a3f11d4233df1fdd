"""Finds the header of a table, wherever it is, and makes records of the rows under it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

from cotgold.readers.advice import other_fields, suggestion
from cotgold.readers.columns import known_fields, name_key, names_a_question
from schemas.errors import InputError
from schemas.files.rows import Problem, Row, brief, is_blank

HEADER_WITHIN = 30
_NAME = re.compile(r"\s*[^\W\d][\w .:/()#-]{0,39}")


class TableLine(NamedTuple):
    where: str
    cells: Sequence[Any]


class NoHeader(InputError):
    """No row names the question's column."""


def header_score(cells: Sequence[Any], mapping: Mapping[str, str]) -> int:
    """How many fields a row names, if the question is among them."""
    names = [cell for cell in cells if isinstance(cell, str)]
    named = {field: column for field, column in mapping.items() if not column.isdecimal()}
    return len(known_fields(names, named)) if names_a_question(names, named) else 0


def read_table(
    lines: Iterable[TableLine | Problem], mapping: Mapping[str, str], notes: list[str]
) -> Iterator[Row | Problem]:
    """With no header the columns are named by their numbers, from 1."""
    filled = (line for line in lines if isinstance(line, Problem) or not all(map(_is_void, line.cells)))
    first = list(islice(filled, HEADER_WITHIN))
    top = [line for line in first if isinstance(line, TableLine)]
    header = max(top, key=lambda line: header_score(line.cells, mapping), default=None)
    if header is None:
        yield from (line for line in first if isinstance(line, Problem))
        return
    numbered = {int(column) for column in mapping.values() if column.isdecimal() and len(column) < 6}
    if header_score(header.cells, mapping) < (2 if numbered else 1):
        if not numbered:
            raise NoHeader(_no_header(top, mapping))
        header = header if _looks_like_names(header.cells) else None
        if header:
            notes.append(f"{header.where} is read as a header, and is not imported")
    names = _names(header.cells) if header else [str(i + 1) for i in range(len(top[0].cells))]
    for line in chain(first[first.index(header) + 1 if header else 0 :], filled):
        if isinstance(line, Problem):
            yield line
        elif not header or not _repeats(line.cells, header.cells):
            yield _record(line, names, numbered)


def _record(line: TableLine, names: list[str], numbered: set[int]) -> Row | Problem:
    used = max((i for i, cell in enumerate(line.cells, 1) if not is_blank(cell)), default=0)
    needed = max(i for i, name in enumerate(["?", *names]) if name)
    if used > len(names) or len(line.cells) < needed:
        message = (
            f"has {len(line.cells)} cell{'s' * (len(line.cells) != 1)} where {needed} are expected; "
            "put quotes around a cell that contains a separator or a line break"
        )
        return Problem(line.where, "", message)
    cells = list(zip(names, line.cells, strict=False))
    record = {name: cell for name, cell in cells if name}
    record |= {str(i): cell for i, (_, cell) in enumerate(cells, 1) if i in numbered}
    return Row(line.where, {name: None if cell == "" else cell for name, cell in record.items()})


def _names(cells: Sequence[Any]) -> list[str]:
    seen: Counter[str] = Counter()
    names = []
    for cell in cells:
        name = "" if is_blank(cell) else str(cell).strip().strip("\ufeff")
        seen[name] += 1
        names.append(f"{name}#{seen[name]}" if name and seen[name] > 1 else name)
    return names


def _is_void(cell: Any) -> bool:
    """Also a rule drawn in dashes, and the Ctrl-Z that ends a DOS file."""
    return is_blank(cell) or (
        isinstance(cell, str) and bool(re.fullmatch(r"[\s\x1a]*([-=_:]{3,}\s*)?", cell))
    )


def _repeats(cells: Sequence[Any], header: Sequence[Any]) -> bool:
    """Joined files repeat their header."""
    pairs = zip(cells, header, strict=False)
    return all(len(str(a)) < 200 and name_key(str(a)) == name_key(str(b)) for a, b in pairs)


def _looks_like_names(cells: Sequence[Any]) -> bool:
    return all(is_blank(cell) or _NAME.fullmatch(str(cell)) for cell in cells)


def _no_header(top: list[TableLine], mapping: Mapping[str, str]) -> str:
    widest = max(top[:5], key=lambda line: sum(not is_blank(cell) for cell in line.cells))
    if _looks_like_names(widest.cells):
        names = _names(widest.cells)
        cells = top[min(top.index(widest) + 1, len(top) - 1)].cells
        lead = (
            f"no column was recognised as the question (the columns are: {', '.join(filter(None, names))}). "
            "Name them"
        )
    else:
        cells, names = widest.cells, [str(i + 1) for i in range(len(widest.cells))]
        shown = (f"{i}={brief(cell, 20)}" for i, cell in enumerate(cells[:40], 1) if not is_blank(cell))
        lead = (
            f"there is no header that names the question's column. One row contains {', '.join(shown)}. Add "
            "a header, or "
            "give the columns by number"
        )
    has_reply = known_fields(names, mapping) & {"reasoning", "response"}
    free = {name: cell for name, cell in zip(names, cells, strict=False) if not known_fields([name], mapping)}
    options = suggestion(free, ["question"] if has_reply else ["question", "response"])
    said = f"{lead}, perhaps with {options} as options." if options else f"{lead} with --map."
    return said + other_fields(options, {*known_fields(names, mapping), *mapping})

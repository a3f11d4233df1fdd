"""Suggests the `--map` that would read a record. A suggestion names real columns, so it can be pasted."""

import re
from collections.abc import Collection
from difflib import get_close_matches
from typing import Any

from cotgold.readers.columns import Cell, known_fields, map_option
from cotgold.readers.markers import split_reasoning
from cotgold.readers.paths import leaves
from cotgold.readers.replies import is_conversation
from schemas.files.rows import brief

OTHER_COLUMNS = " If the file has such columns, also add"
_MOST_LISTED = 80
_SHORTEST_QUESTION = 8
_NAMED_LIKE = {
    "question": "question|prompt|problem|query|task(?!.?id)|input",
    "reasoning": "reason(?!$)|think|thought|scratch|rationale|cot$",
    "response": "respon|reply|output|completion|generat|answer|final|pred",
    "reference": "answer|truth|gold|label|solution|target|expected|reference|alias",
    "model": "model|llm",
}


def listed(record: dict[str, Any]) -> str:
    """The record's columns, and the paths into them."""
    paths = [cell.column for cell in leaves(record)]
    paths += [name for name in record if not any(path.startswith(name) for path in paths)]
    more = f", and {len(paths) - _MOST_LISTED:,} more" if len(paths) > _MOST_LISTED else ""
    return ", ".join(brief(path, 100)[1:-1] for path in paths[:_MOST_LISTED]) + more or "none"


def nearest(record: dict[str, Any], field: str, path: str) -> str:
    """The `--map` option with a misspelt path corrected. Empty if no column has a similar name."""
    paths = [cell.column for cell in leaves(record)]
    near = [other for other in paths if other.endswith(f".{path}")] or get_close_matches(path, paths, 1, 0.7)
    return map_option(field, near[0]) if near else ""


def named_like(record: dict[str, Any], field: str) -> Cell | None:
    """A column whose name suggests the field, one of its usual names first."""
    cells = [cell for cell in leaves(record) if _likeness(cell, field) and not isinstance(cell.value, bool)]
    return max(cells, key=lambda cell: _likeness(cell, field), default=None)


def reply_column(record: dict[str, Any]) -> Cell | None:
    """A column that has a sentence, and whose name suggests the reply."""
    sentences = {name: text for name, text in record.items() if isinstance(text, str) and " " in text.strip()}
    cell = named_like(sentences, "response")
    return cell if cell and not _likeness(cell, "reference") else None


def marked_column(record: dict[str, Any]) -> Cell | None:
    """A column whose text has reasoning between markers."""
    cells = [cell for cell in leaves(record) if split_reasoning(_text(cell)).reasoning]
    return max(cells, key=lambda cell: _likeness(cell, "response"), default=None)


def suggestion(record: dict[str, Any], fields: Collection[str]) -> str:
    """Options for whichever of `question` and `response` are in `fields`; empty if no column could serve."""
    texts = [cell for cell in leaves(record) if _text(cell) or is_conversation(cell.value)]
    found: dict[str, Cell] = {}

    def choose(field: str, cells: list[Cell]) -> None:
        free = [cell for cell in cells if cell not in found.values()]
        if free and field not in found:
            found[field] = max(free, key=lambda cell: _rank(cell, field))

    if "response" in fields and (marked := marked_column(record)):
        found["response"] = marked
    elif "response" in fields:
        choose("reasoning", [cell for cell in texts if _likeness(cell, "reasoning")])
    if "question" in fields:
        choose("question", [cell for cell in texts if _likeness(cell, "question")])
    if "response" in fields:
        named = [cell for cell in texts if _likeness(cell, "response")]
        others = [cell for cell in texts if "reasoning" not in found and not _likeness(cell, "reference")]
        choose("response", [cell for cell in named + others if _may_be_a_reply(cell)])
    if "question" in fields:
        choose(
            "question", [cell for cell in texts if len(_text(cell)) >= _SHORTEST_QUESTION or not _text(cell)]
        )
    order = ("question", "reasoning", "response")
    return " ".join(map_option(field, found[field].column) for field in order if field in found)


def other_fields(options: str, named: Collection[str]) -> str:
    """A sentence about the fields that neither the suggested `options` nor the `named` columns fill."""
    fields = [f for f in ("reasoning", "model", "reference") if f not in named and f"{f}=" not in options]
    if not fields:
        return ""
    return f"{OTHER_COLUMNS} {', '.join(map_option(field, 'COLUMN') for field in fields)}."


def part_of(cell: Cell, field: str) -> str:
    """The option that reads a field from inside a list or an object that is not text."""
    if isinstance(cell.value, list):
        cell = Cell(f"{cell.column}.0", cell.value[0])
    found = leaves(cell.value, cell.column)
    parts = [Cell(f"{p.column}.0", p.value[0]) if isinstance(p.value, list) else p for p in found]
    return map_option(field, max(parts, key=lambda part: _rank(part, field)).column if parts else "")


def _may_be_a_reply(cell: Cell) -> bool:
    return _likeness(cell, "reference") < 2 and (
        len(_text(cell).split()) > 3 or bool(_likeness(cell, "response"))
    )


def _rank(cell: Cell, field: str) -> tuple[int, bool, int]:
    text = _text(cell)
    asks = field == "question" and (text.rstrip().endswith(("?", "？")) or is_conversation(cell.value))
    return _likeness(cell, field), asks, len(text)


def _likeness(cell: Cell, field: str) -> int:
    name = cell.column.rpartition(".")[2]
    if field in known_fields([name], {}):
        return 2
    return int(bool(re.search(_NAMED_LIKE.get(field, field), name.lower())))


def _text(cell: Cell) -> str:
    """Of a list of samples, the first."""
    value = cell.value[0] if isinstance(cell.value, list) else cell.value
    return value if isinstance(value, str) else ""

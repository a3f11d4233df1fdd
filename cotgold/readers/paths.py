"""Finds values inside a record by a path such as `doc.choices.0`, as `--map` gives it."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from cotgold.readers.columns import Cell, name_key
from cotgold.readers.replies import is_conversation
from cotgold.readers.values import unpacked
from schemas.files.rows import FieldFault, is_blank, objects

_DEEPEST_LEAF = 5


class _Walk(NamedTuple):
    value: Any
    keys: list[Any]
    """Those that led to the value."""
    left: list[str]
    """The steps that could not be taken."""


def find(record: dict[str, Any], path: str) -> Cell | None:
    """A column by its name, or a value inside one."""
    if path in record:
        return Cell(path, record[path])
    value, keys, left = _walk(record, path)
    return None if left or not keys else Cell(keys[0] if len(keys) == 1 else path, value)


def leads_into(record: dict[str, Any], path: str) -> bool:
    return bool(_walk(record, path).keys)


def spread(record: dict[str, Any], paths: Iterable[str]) -> Iterator[tuple[str, dict[str, Any]]]:
    """A record for each item of a list that a path runs through, as `samples.text` does, with its place.

    `*` stands for each member of an object. With no such path, the record itself.
    """
    for path in paths:
        value, keys, left = _walk(record, path)
        if not keys or not left or _is_index(left[0]):
            continue
        items = list(value.values()) if left[0] == "*" and isinstance(value, dict) else value
        if not objects(items):
            continue
        # The outer id belongs to the record, not to one item.
        outer = {"source_id" if name == "id" else name: item for name, item in record.items()}
        for number, item in enumerate(objects(items), 1):
            for place, inner in spread(lifted(outer, keys, item, paths), paths):
                yield f", {keys[-1]} item {number}{place}", inner
        return
    yield "", record


def lifted(record: dict[str, Any], keys: list[Any], item: dict[str, Any], paths: Iterable[str]) -> Any:
    """The record with the members of `item` as columns, in place of what `keys` lead to.

    A member that is mapped, or whose name is taken, is named by its whole path.
    """
    outer, prefix = _without(record, keys), ".".join(map(str, keys))
    mapped = {name_key(".".join(steps[:n])) for steps in map(_steps, paths) for n in range(len(steps) + 1)}
    taken = set(map(name_key, outer))
    for name, value in item.items():
        whole = f"{prefix}.{name}"
        outer[whole if name_key(whole) in mapped or name_key(name) in taken else name] = value
    return outer


def leaves(value: Any, path: str = "", depth: int = 0) -> Iterator[Cell]:
    """Each text, number and conversation in a record, under a path to it. A list shows its first item."""
    with suppress(FieldFault):
        value = unpacked(Cell(path, value)).value
    if not isinstance(value, dict) and (is_conversation(value) or not objects(value)):
        if not is_blank(value):
            yield Cell(path, value)
    elif depth > _DEEPEST_LEAF:
        return
    elif isinstance(value, list):
        yield from leaves(objects(value)[0], path, depth + 1)
    elif path and len(items := objects(list(value.values()))) == len(value) > 1 and _alike(items):
        yield from leaves(items[0], f"{path}.*", depth + 1)
    else:
        for name, item in value.items():
            yield from leaves(item, f"{path}.{name}" if path else name, depth + 1)


def _alike(items: list[dict[str, Any]]) -> bool:
    return all(len(item.keys() & items[0].keys()) * 2 > len(items[0]) for item in items)


def _steps(path: str) -> list[str]:
    return [step for step in re.split(r"[.\[\]]+", path) if step]


def _is_index(step: str) -> bool:
    return bool(re.fullmatch(r"-?\d{1,9}", step))


def _walk(value: Any, path: str) -> _Walk:
    keys: list[Any] = []
    left = _steps(path)
    while left:
        value = unpacked(Cell(path, value)).value
        key, used = _next_key(value, left)
        if not used:
            break
        value, left = value[key], left[used:]
        keys.append(key)
    return _Walk(value, keys, left)


def _next_key(value: Any, steps: list[str]) -> tuple[Any, int]:
    """The key or index that the steps begin with, and how many it takes: a key may have dots in it."""
    if isinstance(value, list) and _is_index(steps[0]) and -len(value) <= int(steps[0]) < len(value):
        return int(steps[0]), 1
    if isinstance(value, dict) and steps[0] != "*":
        for count in range(len(steps), 0, -1):
            name = ".".join(steps[:count])
            alike = (key for key in value if name_key(key) == name_key(name) and ("." in key or count == 1))
            if (key := name if name in value else next(alike, None)) is not None:
                return key, count
    return None, 0


def _without(record: dict[str, Any], keys: list[Any]) -> dict[str, Any]:
    rest = dict(record)
    inner = rest.pop(keys[0], None)
    if keys[1:] and isinstance(inner, dict) and (kept := _without(inner, keys[1:])):
        rest[keys[0]] = kept
    return rest

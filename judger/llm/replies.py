"""Reads the JSON out of a reply, and says what is wrong with it in words that the model can act on."""

import json
import re
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cache
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from judger.llm.view import numbers
from schemas.record import field_faults, storable

S = TypeVar("S", bound=BaseModel)

_NAMED_FAULTS = 20
_OBJECT = re.compile(r'\{\s*"')
# In a reply, \frac, \boxed, \times and \right are LaTeX, not control characters.
_ESCAPE = re.compile(r'(\\["\\/n]|\\u[0-9a-fA-F]{4})|\\')
_DECODER = json.JSONDecoder(strict=False)


class ReplyFault(Exception):
    """A reply does not fit the trace. The message is sent back to the model."""


def read_reply(text: str, shape: type[S]) -> S:
    """The last object of the right shape, whatever prose or code fence surrounds it."""
    text = _ESCAPE.sub(lambda found: found[1] or "\\\\", text)
    objects, end = [], 0
    while start := _OBJECT.search(text, end):
        try:
            value, end = _DECODER.raw_decode(text, start.start())
            objects.append(storable(value))
        except json.JSONDecodeError as error:
            objects.append(error)
            end = max(error.pos, start.end())
        except (ValueError, RecursionError):
            raise ReplyFault("it is not valid JSON") from None
    if not objects:
        raise ReplyFault("it holds no JSON object" if text.strip() else "it is empty")
    fitting = [value for value in objects if isinstance(value, dict) and value.keys() & shape.model_fields]
    broken = [value for value in objects if isinstance(value, json.JSONDecodeError)]
    if broken and (not fitting or objects[-1] is not fitting[-1]):
        raise ReplyFault(f"it is not valid JSON ({broken[0].msg})")
    try:
        return shape.model_validate((fitting or objects)[-1])
    except ValidationError as error:
        raise _fault([f"{field}: {message}" for field, message in field_faults(error)]) from None


def reject(faults: Sequence[str]) -> None:
    if faults:
        raise _fault(faults)


def range_faults(noun: str, given: Collection[int], window: range) -> list[str]:
    if stray := sorted({index for index in given if index not in window}):
        return [f"{noun} {_some(stray)} is out of range: use only {window[0]} to {window[-1]}"]
    return []


def count_faults(noun: str, given: Collection[int], window: range) -> list[str]:
    """Why `given` is not every index of the window, once each."""
    counts = Counter(given)
    faults = range_faults(noun, given, window)
    if lacking := [index for index in window if index not in counts]:
        faults.append(f"{noun} {_some(lacking)} is missing")
    if doubled := [index for index, count in counts.items() if count > 1]:
        faults.append(f"{noun} {_some(doubled)} is given more than once")
    return faults


@cache
def json_schema(shape: type[BaseModel]) -> dict[str, Any]:
    """In the subset that constrained decoders share: no references or patterns, and all fields required."""
    whole = shape.model_json_schema()

    def plain(schema: dict[str, Any]) -> dict[str, Any]:
        if "$ref" in schema:
            return plain(whole["$defs"][schema["$ref"].rpartition("/")[2]])
        if "anyOf" in schema:
            return {"anyOf": [plain(option) for option in schema["anyOf"]]}
        kept = {"type": schema["type"]}
        if "properties" in schema:
            fields = {name: plain(field) for name, field in schema["properties"].items()}
            return kept | {"properties": fields, "required": list(fields), "additionalProperties": False}
        if "items" in schema:
            return kept | {"items": plain(schema["items"])}
        values = [schema["const"]] if "const" in schema else schema.get("enum")
        return kept | ({"enum": values} if values else {})

    return plain(whole)


def _fault(faults: Sequence[str]) -> ReplyFault:
    more = len(faults) - _NAMED_FAULTS
    return ReplyFault("; ".join(faults[:_NAMED_FAULTS]) + (f"; and {more} more faults" if more > 0 else ""))


def _some(indices: Sequence[int]) -> str:
    return numbers(indices[:10]) + (f" (and {len(indices) - 10} more)" if len(indices) > 10 else "")

"""Finds the tool calls in chat messages or in a model's raw text, and pairs each with its result."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from schemas.files.rows import dig, objects

ToolCall = dict[str, Any]
"""`name`, `arguments` and, where the record has it, `result`."""

_SPEAKERS = {"user", "assistant", "system"}
_CALL_ROLES = {"function_call", "tool_call"}
_CALL_KEYS = ("function_call", "functionCall", "toolUse", "executableCode", "executable_code")
_RESULT_KEYS = ("function_response", "functionResponse", "toolResult", "codeExecutionResult")
_IDS = ("tool_call_id", "tool_use_id", "toolUseId", "call_id", "id")
_HEADER = r"(?:(?!<\|message\|>).){0,120}<\|message\|>"
_IN_TEXT = re.compile(
    r"<tool_call>\s*(?P<tagged>[{<](?:(?!<tool_call>).)*?)\s*</tool_call>"
    r"|<｜tool▁call▁begin｜>(?P<tokens>.*?)(?:<｜tool▁call▁end｜>|\Z)"
    r"|<(?:tool_response|｜tool▁output▁begin｜)>(?P<result>.*?)(?:</tool_response>|<｜tool▁output▁end｜>|\Z)"
    rf"|\bto=(?P<recipient>[\w.-]+){_HEADER}(?P<body>.*?)(?:<\|call\|>|<\|end\|>|\Z)",
    re.DOTALL,
)


class _Step(NamedTuple):
    """A call, or with no name a result."""

    id: Any
    name: str | None
    value: Any


def calls_in(turns: Iterable[tuple[str, dict[str, Any]]]) -> list[ToolCall]:
    """Of messages, each given with its role."""
    return _paired(step for role, turn in turns for step in _turn_steps(role, turn))


def calls_in_text(text: str) -> list[ToolCall]:
    return _paired(_text_steps(text))


def is_result(block: dict[str, Any]) -> bool:
    """Several providers send a tool's result as a block of the user's."""
    if isinstance(text := block.get("text"), str):
        return text.lstrip().startswith("<tool_response>")
    return any(step.name is None for step in _block_steps(block))


def _paired(steps: Iterable[_Step]) -> list[ToolCall]:
    calls: list[ToolCall] = []
    waiting: list[tuple[Any, ToolCall]] = []
    for step in steps:
        if step.name is not None:
            calls.append({"name": step.name, "arguments": step.value})
            waiting.append((step.id, calls[-1]))
        elif waiting:
            place = next((i for i, (name, _) in enumerate(waiting) if name == step.id), 0)
            waiting.pop(place)[1]["result"] = step.value
        elif calls:
            calls.append({"name": "", "arguments": None, "result": step.value})
    return calls


def _turn_steps(role: str, turn: dict[str, Any]) -> list[_Step]:
    content = _first(turn, "content", "value", "parts")
    if role in _CALL_ROLES:
        return [_written_call(content)]
    steps = list(_block_steps(turn))
    for block in objects(content):
        steps += _block_steps(block)
    if isinstance(content, str):
        steps += _text_steps(content)
    if turn.get("recipient") not in (None, "assistant", "all"):
        steps.append(_Step(None, str(turn["recipient"]), content))
    steps += map(_call, objects(turn.get("tool_calls")))
    if role not in _SPEAKERS and not steps and content is not None:
        return [_Step(_first(turn, *_IDS), None, content or turn.get("error") or content)]
    return steps


def _block_steps(block: dict[str, Any]) -> Iterator[_Step]:
    kind = str(block.get("type"))
    if kind.endswith(("tool_result", "_call_output")):
        yield _result(block)
    elif kind.endswith(("tool_use", "_call")):
        yield _call(block)
        # A tool that ran at the provider has its result in the same block.
        if _first(block, "result", "output", "outputs") is not None:
            yield _result(block)
    elif isinstance(text := block.get("text"), str):
        yield from _text_steps(text)
    yield from map(_call, objects([block.get(key) for key in _CALL_KEYS]))
    yield from map(_result, objects([block.get(key) for key in _RESULT_KEYS]))


def _text_steps(text: str) -> Iterator[_Step]:
    for found in _IN_TEXT.finditer(text) if "<tool_" in text or "▁" in text or "to=" in text else ():
        if found["recipient"]:
            yield _Step(
                None, None if found["recipient"] == "assistant" else found["recipient"], found["body"]
            )
        elif found["result"] is not None:
            yield _Step(None, None, found["result"].strip())
        else:
            yield _written_call(found["tagged"] or found["tokens"])


def _written_call(text: Any) -> _Step:
    with suppress(ValueError, TypeError, RecursionError):
        if dig(call := json.loads(text), "name"):
            return _call(call)
    return _Step(None, "", text)


def _call(call: dict[str, Any]) -> _Step:
    body = call["function"] if isinstance(call.get("function"), dict) else call
    arguments = _first(body, "arguments", "input", "args", "parameters", "code", "action")
    return _Step(_first(call, *_IDS), str(_first(body, "name", "function", "type") or ""), arguments)


def _result(block: dict[str, Any]) -> _Step:
    value = _first(block, "result", "content", "output", "outputs", "response")
    return _Step(_first(block, *_IDS), None, value)


def _first(item: dict[str, Any], *keys: str) -> Any:
    return next((item[key] for key in keys if item.get(key) is not None), None)

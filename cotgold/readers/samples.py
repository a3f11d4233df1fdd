"""Reads a record's samples from its reasoning and response columns, one or several to a row."""

import re
from dataclasses import replace
from typing import Any

from cotgold.readers.columns import Cell, map_option, name_key
from cotgold.readers.markers import opens_with_marker, split_reasoning, without_token_marks
from cotgold.readers.replies import ModelOutput, is_samples, read_replies
from cotgold.readers.tool_calls import calls_in_text
from cotgold.readers.values import as_text, unpacked
from schemas.files.rows import FieldFault, brief, is_blank

_PLURALS = {"responses", "completions", "generations", "outputs", "reasonings", "thinkingtrajectories"}


def unsplit_samples(said: Cell) -> tuple[list[ModelOutput], bool]:
    """The replies in a column that contains the model's whole output, and whether it is a list of samples."""
    said = _listed(said)
    replies = read_replies(as_text(said) if isinstance(said.value, str) else said.value, said.column)
    return replies, len(replies) > 1 or is_samples(said.value)


def split_samples(thought: Cell, said: Cell | None, notes: list[str]) -> tuple[list[ModelOutput], bool]:
    """The same for reasoning that has a column of its own, where it stays untouched."""
    thought, said = _listed(thought), _listed(said or Cell("response", None))
    if not isinstance(thought.value, list):
        return [_pair(thought, said, notes)], False
    count, answers = len(thought.value), said.value
    alone = is_blank(answers) and name_key(thought.column) in _PLURALS
    if alone or (count == 1 and not isinstance(answers, list)):
        answers = [answers] * count
    if not isinstance(answers, list) or len(answers) != count:
        message = (
            f"is a list of {count}; if these are steps, join them into one text; if they are samples, give a "
            f"list of {count} responses too"
        )
        raise FieldFault(thought.column, message)
    pairs = zip(thought.value, answers, strict=True)
    return [_pair(Cell(thought.column, text), Cell(said.column, reply), notes) for text, reply in pairs], True


def own_item(name: str, value: Any, index: int, count: int) -> Any:
    """A sample's item of a list of grades or predictions that runs beside the samples."""
    if not isinstance(value, list) or len(value) != count:
        return value
    graded = all(item is None or isinstance(item, bool) for item in value)
    named = re.search("pred|score|reward|correct|token|length|report", name.lower())
    return value[index] if graded or named else value


def _listed(cell: Cell) -> Cell:
    """A table contains a list as text. Under a singular name, such text may be the model's own."""
    if name_key(cell.column) in _PLURALS or (isinstance(cell.value, str) and _is_packed(cell.value)):
        return unpacked(cell)
    return cell


def _is_packed(text: str) -> bool:
    if re.match(r"""[\[{]\s*\{?\s*["'](role|choices|id)["']""", text):
        return bool(re.search(r"""["']role["']\s*:\s*["']assistant["']""", text))
    return text.startswith(("['", '["')) and split_reasoning(text[2:]).marking != "none"


def _pair(thought: Cell, said: Cell, notes: list[str]) -> ModelOutput:
    if not isinstance(thought.value, str | None):
        raise FieldFault(thought.column, f"{brief(thought.value)} is not text; give the reasoning as text")
    reasoning = without_token_marks(as_text(thought))
    if isinstance(said.value, dict):
        reply = read_replies(said.value, said.column)[0]
        return replace(reply, reasoning=reasoning, marking="none", withheld=False)
    reply = ModelOutput(reasoning, without_token_marks(as_text(said)))
    calls = calls_in_text(reply.text if reasoning in reply.text else f"{reasoning}\n{reply.text}")
    if opens_with_marker(reasoning) and name_key(thought.column) == "reasoning":
        notes.append(
            f"{thought.column} starts with a think tag, and is stored unchanged; to split it at the tags, "
            f"import into a new workspace with {map_option('response', thought.column)}"
        )
    elif opens_with_marker(reasoning):
        parts = split_reasoning(reasoning)
        reply = ModelOutput(
            parts.reasoning, reply.text or parts.reply, "both" if reply.text else parts.marking
        )
    parts = split_reasoning(reply.text)
    if parts.reasoning and parts.reasoning == reply.reasoning.strip():
        reply.text = parts.reply
    elif parts.reasoning and opens_with_marker(reply.text):
        notes.append(
            f"{said.column} and {thought.column} have different reasoning, and {thought.column} is used; "
            "to use the other, import into a new workspace with --map reasoning="
        )
    return replace(reply, tool_calls=calls)

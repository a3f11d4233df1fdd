"""Finds the column that holds each field of a trace."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from functools import lru_cache
from typing import Any, NamedTuple

from schemas.errors import InputError
from schemas.files.rows import FieldFault, brief, is_blank

# The usual names of each field, best first. Case, spaces and punctuation do not count.
USUAL_NAMES = {
    field: (field, *names.split())
    for field, names in {
        "id": "trace_id",
        "question_id": "problem_id qid",
        "model": "model_name model_id generation_model generator",
        "domain": "",
        "question": "problem prompt instruction query input question_text problem_text problem_statement "
        "user_prompt request",
        "messages": "conversations conversation chat",
        "reasoning": "reasoning_content reasoning_trace reasoning_text thinking thinking_content thought "
        "thoughts chain_of_thought cot complex_cot deepseek_reasoning deepseek_thinking_trajectory "
        "thinking_trajectory thinking_trajectories reasonings trace",
        "response": "responses model_response model_output completion completions generation generations "
        "generated_text generated_solution reply output outputs deepseek_solution deepseek_attempt "
        "prediction model_answer",
        "reference": "reference_answer ground_truth ground_truth_answer gt gt_answer gold gold_answer "
        "correct_answer expected_answer expected_output expected true_answer answer_key target",
        "tests": "",
        "entry_point": "",
        "finish_reason": "finish_reasons stop_reason",
        "summarised": "summarized",
        "difficulty": "level",
        "model_group": "",
        "license": "licence",
        "reasoning_tokens": "thinking_tokens",
    }.items()
}
# Some files mean the reference by these, and others the model's own answer.
UNCLEAR_NAMES = ("answer", "solution")
# These tell apart samples of one question, even where their text is the same.
SAMPLE_NAMES = (
    *("sample", "sample_id", "sample_index", "sample_idx", "sample_number", "seed", "epoch", "run"),
    *("run_id", "trial", "repeat", "rollout", "rollout_id", "rollout_idx", "source_id"),
)


class Cell(NamedTuple):
    column: str
    value: Any


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """A table's second column of one name ends in `#2`, which does not count either."""
    return re.sub(r"#\d+$|[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


_FIELD_OF = {name_key(name): field for field, names in USUAL_NAMES.items() for name in names}
_FIELD_OF |= dict.fromkeys(UNCLEAR_NAMES, "reference")


def known_fields(names: Iterable[str], mapping: Mapping[str, str]) -> set[str]:
    """The fields that columns of these names would fill."""
    keys = {name_key(name) for name in names if len(name) < 200}
    found = {_FIELD_OF[key] for key in keys if key in _FIELD_OF}
    for field, column in mapping.items():
        if column and keys & {name_key(column), name_key(column.partition(".")[0])}:
            found.add(field)
    return found


def names_a_question(names: Iterable[str], mapping: Mapping[str, str]) -> bool:
    return bool(known_fields(names, mapping) & {"question", "messages"})


def check_mapping(mapping: Mapping[str, str]) -> dict[str, str]:
    """The user's `--map`, with each field under its own name."""
    own = {name_key(field): field for field in USUAL_NAMES} | {
        "licence": "license",
        "summarized": "summarised",
    }
    for field, column in mapping.items():
        if name_key(field) not in own:
            near = get_close_matches(field.lower(), USUAL_NAMES, 1)
            hint = f"Did you mean --map {near[0]}={column}? " if near else ""
            if name_key(column) in own:
                hint = f"The field comes first: --map {column}={field}. "
            raise InputError(
                f"--map {field}={column} names no field. {hint}Fields: {', '.join(USUAL_NAMES)}."
            )
    return {own[name_key(field)]: column for field, column in mapping.items()}


class Columns:
    """One record's columns. Each is taken for one field at most; the rest become metadata."""

    def __init__(self, record: dict[str, Any]) -> None:
        self.rest = dict(record)
        self._record = record
        self._names: dict[str, list[str]] = {}
        for name in record:
            self._names.setdefault(name_key(name), []).append(name)

    def peek(self, names: Iterable[str], filled: bool = False) -> Cell | None:
        """The first of these columns that is there, or with `filled` the first that holds something."""
        for name in names:
            alike = [column for column in self._names.get(name_key(name), ()) if column in self.rest]
            if not alike:
                continue
            if any(self.rest[other] != self.rest[alike[0]] for other in alike[1:]):
                if name not in alike or any("#" in other for other in alike):
                    field = _FIELD_OF.get(name_key(name), name)
                    message = f"two columns have this name; choose one, as in --map '{field}={alike[1]}'"
                    raise FieldFault(alike[0], message)
                alike = [name]
            if not (filled and is_blank(self.rest[alike[0]])):
                return Cell(alike[0], self.rest[alike[0]])
        return None

    def take(self, names: Iterable[str], filled: bool = False) -> Cell | None:
        if cell := self.peek(names, filled):
            del self.rest[cell.column]
        return cell

    def take_path(self, path: str) -> Cell | None:
        """A column by its name, or a value inside one, as in `doc.choices.0`."""
        whole = path if path in self._record else _member(self._record, path) if "." not in path else None
        if whole is not None:
            self.rest.pop(whole, None)
            return Cell(whole, self._record[whole])
        value: Any = self._record
        for step in re.split(r"[.\[\]]+", path.rstrip("]")):
            if (
                isinstance(value, list)
                and re.fullmatch(r"-?\d{1,9}", step)
                and -len(value) <= int(step) < len(value)
            ):
                value = value[int(step)]
            elif isinstance(value, dict) and (key := _member(value, step)) is not None:
                value = value[key]
            else:
                return None
        return Cell(path, value)

    def listed(self) -> str:
        return brief(", ".join(self._record), 160)[1:-1] or "none"


def _member(record: dict[str, Any], name: str) -> str | None:
    return name if name in record else next((key for key in record if name_key(key) == name_key(name)), None)

"""Finds the column that contains each field of a trace."""

import re
import shlex
import unicodedata
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from functools import lru_cache
from typing import Any, NamedTuple

from schemas.errors import InputError
from schemas.files.rows import FieldFault, is_blank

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
        "accepted_answers": "golden_answers answer_aliases",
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
# These are the reply only where no usual name is, since files often have them as well.
OTHER_REPLY_NAMES = (
    *("raw_response", "raw_output", "raw_completion", "full_response", "full_output", "model_outputs"),
    *("response_text", "output_text", "llm_response", "llm_output", "generated_answer"),
)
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


def map_option(field: str, column: str) -> str:
    """The `--map` option, quoted for a shell."""
    return "--map " + shlex.quote(f"{field}={column}")


def check_mapping(mapping: Mapping[str, str]) -> dict[str, str]:
    """The user's `--map`, with each field under its own name."""
    own = {name_key(field): field for field in USUAL_NAMES} | {
        "licence": "license",
        "summarized": "summarised",
    }
    for field, column in mapping.items():
        if name_key(field) not in own:
            near = get_close_matches(field.lower(), USUAL_NAMES, 1)
            hint = f"Did you mean {map_option(near[0], column)} instead? " if near else ""
            if name_key(column) in own:
                hint = f"The field comes first, so write {map_option(column, field)} instead. "
            raise InputError(
                f"--map {field}={column} does not name a field of a trace. {hint}Fields: "
                f"{', '.join(USUAL_NAMES)}."
            )
    # Advice that ends a sentence may be pasted with its full stop.
    return {own[name_key(field)]: "" if column == "." else column for field, column in mapping.items()}


class Columns:
    """One record's columns. Each is taken for one field at most; the rest become metadata."""

    def __init__(self, record: dict[str, Any]) -> None:
        self.rest = dict(record)
        self._names: dict[str, list[str]] = {}
        for name in record:
            self._names.setdefault(name_key(name), []).append(name)

    def peek(self, names: Iterable[str], filled: bool = False) -> Cell | None:
        """The first of these columns that is there, or with `filled` the first that contains something."""
        for name in names:
            alike = [column for column in self._names.get(name_key(name), ()) if column in self.rest]
            if not alike:
                continue
            if any(self.rest[other] != self.rest[alike[0]] for other in alike[1:]):
                if name not in alike or any("#" in other for other in alike):
                    field = _FIELD_OF.get(name_key(name), name)
                    choices = " or ".join(map_option(field, column) for column in alike)
                    raise FieldFault(alike[0], f"two columns have this name; choose one with {choices}")
                alike = [name]
            if not (filled and is_blank(self.rest[alike[0]])):
                return Cell(alike[0], self.rest[alike[0]])
        return None

    def take(self, names: Iterable[str], filled: bool = False) -> Cell | None:
        if cell := self.peek(names, filled):
            del self.rest[cell.column]
        return cell

    def every(self, names: Iterable[str]) -> list[Cell]:
        """All these columns that are not taken and contain something."""
        columns = (column for name in names for column in self._names.get(name_key(name), ()))
        return [Cell(column, self.rest[column]) for column in columns if not is_blank(self.rest.get(column))]

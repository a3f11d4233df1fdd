"""What a harness's module makes of one record, and the steps that they share."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from cotgold.readers.columns import Cell
from cotgold.readers.paths import find
from cotgold.readers.references import code_tests, is_tests, texts_of
from cotgold.readers.values import as_grade
from schemas.files.rows import Problem, Row, is_blank

Record = dict[str, Any]

_MAIN_SCORES = re.compile(
    r"(?:acc|accuracy|is_correct|correct|exact_match|em|extractive_match|math_verify|passed|\w*pass(?:@|_at_)1)"
    r"(?::.*)?"
)
_PROGRAM = re.compile(r"^(?:def \w+\(.*:|[ \t]+return\b.*)\s*$", re.MULTILINE)
_PROBLEM_ID = re.compile(r"[A-Z][A-Za-z-]{3,}/\d+")


class Layout(NamedTuple):
    name: str
    cells: dict[str, Cell]
    """By field."""
    rest: Record
    """Read like a plain record's columns. Events, log-probabilities and the like are left out."""
    notes: tuple[str, ...] = ()
    may_strip: str = ""
    """Says how the harness may have removed the reasoning, for a reply that has none."""


def cells_at(record: Record, **paths: str) -> dict[str, Cell]:
    return {field: cell for field, path in paths.items() if (cell := find(record, path))}


def kept(**values: Any) -> Record:
    return {name: value for name, value in values.items() if value is not None and value != {}}


def without(record: Record, *keys: str) -> Record:
    return {key: value for key, value in record.items() if key not in keys}


def with_target(layout: Layout, target: Cell, problem: Cell | None = None) -> Layout:
    """Adds what the reply is checked against. A list has accepted answers, and `problem` may have tests."""
    tests = code_tests(problem.value, f"{problem.column}.") if problem else {}
    listed = texts_of(target.value) if isinstance(target.value, list) else None
    answers = [answer for answer in listed or [target.value] if not is_blank(answer)]
    if is_tests(target.value):
        cells = tests or {"reference": target}
    elif not answers or (tests and isinstance(target.value, dict)):
        cells = tests
    elif not tests and (kind := _kind_of_no_answer(answers[0])):
        note = f"{target.column} is {kind}, so it is not used as the reference, and verdicts are undecided"
        return layout._replace(rest=layout.rest | {"source_target": target.value}, notes=(note,))
    elif len(answers) > 1 and all(re.fullmatch("[A-J]", answer) for answer in answers):
        # The harnesses' multiple-choice scorers want every one of these options.
        cells = tests | {"reference": Cell(target.column, ", ".join(answers))}
    elif len(answers) > 1:
        cells = tests | {"accepted_answers": target}
    else:
        cells = tests | {"reference": Cell(target.column, answers[0])}
    return layout._replace(cells=layout.cells | cells)


def _kind_of_no_answer(target: Any) -> str | None:
    if isinstance(target, dict):
        return "an object for the harness's own grader"
    if _PROBLEM_ID.fullmatch(str(target)):
        return "only the id of a problem"
    # Compared as text, a wrong program would look like the right one.
    is_program = isinstance(target, str) and _PROGRAM.search(target)
    return "a program without tests" if is_program else None


def main_grade(scores: Any) -> bool | None:
    """Of a sample's scores by name, the one that says whether it is right."""
    if not isinstance(scores, dict):
        return None
    return next((as_grade(score) for name, score in scores.items() if _MAIN_SCORES.fullmatch(name)), None)


def completed(rows: Iterable[Row | Problem], details: Callable[[Record], Record]) -> Iterator[Row | Problem]:
    """Each record with the details that it lacks."""
    for row in rows:
        if isinstance(row, Row) and isinstance(row.value, dict):
            row = Row(row.where, details(row.value) | row.value)
        yield row

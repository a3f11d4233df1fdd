"""Tests each column that could be the reference against the replies and the source's own grades.

A model's own answer, taken as the reference, would make every trace correct.
"""

from collections import Counter, defaultdict
from pathlib import Path
from typing import Any, NamedTuple

from cotgold.readers.columns import UNCLEAR_NAMES, Cell, map_option, name_key
from cotgold.readers.drafts import Draft
from cotgold.readers.values import as_grade
from judger.answers import check_answer
from schemas.files.rows import is_blank
from schemas.trace import Trace

_GRADES = (
    *("sourcecorrect", "iscorrect", "correct", "correctness", "answercorrect", "modelcorrect", "isright"),
    *("passed", "exactmatch", "acc", "accuracy", "evalresult", "grade", "verdict", "judgement", "judgment"),
    *("score", "reward"),
)
_TAIL_CHARS = 5000
_ENOUGH = 5
_MOST_CHECKED = 100
"""Of a file's traces with one grade, since checking an answer is slower than reading it."""

_Tally = Counter[tuple[str, bool | None]]
"""Traces by their verdict with the column as the reference, and by the source's grade."""


class _Shape(NamedTuple):
    """Files with the same columns share their evidence, since a file may contain a single record."""

    candidates: tuple[str, ...]
    """The column that its name makes the reference, then the others."""
    has_reply: bool


class Choice(NamedTuple):
    columns: dict[str, str]
    """By field, as from `--map`."""
    note: str = ""
    refusal: str = ""


class ReferenceCheck:
    def __init__(self) -> None:
        self._tallies: dict[_Shape, dict[Path, dict[str, _Tally]]] = defaultdict(dict)
        self._shapes: dict[Path, Counter[_Shape]] = defaultdict(Counter)
        self._pooled: dict[_Shape, dict[str, _Tally]] = defaultdict(lambda: defaultdict(Counter))
        self._grade_columns: dict[_Shape, str] = {}
        self._checked: Counter[tuple[Path, bool | None]] = Counter()

    def add(self, path: Path, draft: Draft) -> None:
        if not draft.candidates:
            return
        shape = _Shape(tuple(cell.column for cell in draft.candidates), "response" in draft.columns)
        self._shapes[path][shape] += 1
        grade_column, grade = _grade(draft.metadata) or ("", None)
        text = (draft.reply.text if shape.has_reply else draft.reply.reasoning)[-_TAIL_CHARS:]
        telling = text.strip() and (grade_column or name_key(shape.candidates[0]) in UNCLEAR_NAMES)
        if not telling or self._checked[path, grade] >= _MOST_CHECKED:
            return
        self._checked[path, grade] += 1
        if grade_column:
            self._grade_columns[shape] = grade_column
        tallies = self._tallies[shape].setdefault(path, defaultdict(Counter))
        for column, value in (cell for cell in draft.candidates if not is_blank(cell.value)):
            reference = str(value).removesuffix(".0").rpartition("\n#### ")[2]
            trace = Trace.model_construct(
                question=draft.fields["question"], reasoning="", reference=reference
            )
            outcome = check_answer(trace, text).verdict, grade
            tallies[column][outcome] += 1
            self._pooled[shape][column][outcome] += 1

    def choice(self, path: Path) -> Choice:
        if not self._shapes[path]:
            return Choice({})
        shape = self._shapes[path].most_common(1)[0][0]
        column, *others = shape.candidates
        tallies = self._tallies[shape].get(path)
        if not tallies or tallies[column].total() < _ENOUGH or not _count(tallies[column], grade=False):
            tallies = self._pooled[shape]
        tally, grade = tallies[column], self._grade_columns.get(shape, "")
        best = max(others, key=lambda other: _agreement(tallies[other]), default=None)
        lead = _agreement(tallies[best]) - _agreement(tally) if best else 0
        keep = f"to use {column} anyway, import with {map_option('reference', column)}"
        own = _is_own(tally)
        columns = {"response": column} if own and not shape.has_reply else {}
        # Any column that no reply states agrees with every grade of "wrong", so that alone shows nothing.
        shown = best and (tallies[best]["correct", True] >= 3 or (own and name_key(column) in UNCLEAR_NAMES))
        if best and shown and _agreement(tallies[best]) >= 0.75 and (lead >= 0.2 or (own and lead > 0)):
            note = f"{best} is the reference, since it agrees with {grade} and {column} does not; {keep}"
            return Choice(columns | {"reference": best}, note)
        if own:
            return _own_answers(column, grade, columns, keep)
        if tally["correct", False] > max(tally["incorrect", False], _count(tally, grade=False) / 4):
            doubt = f"it matches replies that {grade} marks as wrong"
        elif best and lead < 0 and _agreement(tally) >= 0.9:
            return Choice({"reference": column})
        elif shape.has_reply and tally["correct", None] >= max(_ENOUGH, 19 * tally["incorrect", None]):
            doubt = "" if grade else "it matches nearly every reply"
        else:
            doubt = ""
        note = (
            f"{column} is read as the correct answer, and {doubt}; if it is the model's own answer, accuracy "
            f"is too high, so import into a new workspace with {map_option('reference', best or '')}"
        )
        return Choice({}, note if doubt else "")


def _own_answers(column: str, grade: str, columns: dict[str, str], keep: str) -> Choice:
    found = f"{column} contains the model's own answers, even where {grade} says that they are wrong"
    if name_key(column) in UNCLEAR_NAMES:
        return Choice(columns | {"reference": ""}, f"{found}, so it is not used as the reference; {keep}")
    return Choice(
        {},
        refusal=f"{found}, so every trace would be correct. The file was not imported. If {column} is the "
        f"model's answer, import with {map_option('reference', '')} to leave it out. If it is the correct "
        f"one, import with {map_option('reference', column)} to say so.",
    )


def _is_own(tally: _Tally) -> bool:
    """Whether the column is the model's own answer: it matches "wrong" replies, and contradicts few."""
    contradicted = sum(count for (verdict, _), count in tally.items() if verdict == "incorrect")
    enough = max(min(3, tally.total() / 4), _count(tally, grade=False) / 2, 1)
    return tally["correct", False] >= enough and contradicted <= tally.total() / 50


def _count(tally: _Tally, grade: bool) -> int:
    return sum(count for (_, given), count in tally.items() if given is grade)


def _agreement(tally: _Tally) -> float:
    """How often the grade is what the column, as the reference, would give."""
    wrong = _count(tally, grade=False)
    return (tally["correct", True] + wrong - tally["correct", False]) / max(_count(tally, True) + wrong, 1)


def _grade(metadata: dict[str, Any]) -> Cell | None:
    """The record's grade, from a column or else from an object such as `metrics`."""
    for holder in (metadata, *(value for value in metadata.values() if isinstance(value, dict))):
        columns = {name_key(name): name for name in holder}
        for name in (columns[key] for key in _GRADES if key in columns):
            if (grade := as_grade(holder[name])) is not None:
                return Cell(name, grade)
    return None

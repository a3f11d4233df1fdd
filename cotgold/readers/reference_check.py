"""Tests each column that could be the reference against the replies and the source's own grades.

A model's own answer, taken as the reference, would make every trace correct.
"""

import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any, NamedTuple

from cotgold.readers.columns import UNCLEAR_NAMES, Cell, map_option, name_key
from cotgold.readers.drafts import Draft
from cotgold.readers.values import as_grade
from judger.answers.statements import boxes, marked
from schemas.files.rows import is_blank

_GRADES = (
    *("sourcecorrect", "iscorrect", "correct", "correctness", "isright", "passed", "exactmatch", "acc"),
    *("accuracy", "evalresult", "grade", "verdict", "judgement", "judgment", "score", "reward"),
)
_TAIL_CHARS = 1500
_NEARLY_ALL = 0.9
_ENOUGH = 5

_Tally = Counter[tuple[bool, bool | None]]
"""Traces by whether the reply states the column's value, and by the source's grade."""


class _Shape(NamedTuple):
    """Files with the same columns share their evidence, since a file may hold a single record."""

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

    def add(self, path: Path, draft: Draft) -> None:
        if not draft.candidates:
            return
        shape = _Shape(tuple(cell.column for cell in draft.candidates), "response" in draft.columns)
        self._shapes[path][shape] += 1
        grade = _grade(draft.metadata)
        text = (draft.reply.text if shape.has_reply else draft.reply.reasoning)[-_TAIL_CHARS:]
        if not text.strip() or not (grade or name_key(shape.candidates[0]) in UNCLEAR_NAMES):
            return
        if grade:
            self._grade_columns[shape] = grade.column
        stated = _stated(text)
        for tallies in (self._tallies[shape].setdefault(path, defaultdict(Counter)), self._pooled[shape]):
            for cell in draft.candidates:
                if not is_blank(cell.value):
                    tallies[cell.column][_states(stated, cell.value), grade.value if grade else None] += 1

    def choice(self, path: Path) -> Choice:
        if not self._shapes[path]:
            return Choice({})
        shape = self._shapes[path].most_common(1)[0][0]
        column, *others = shape.candidates
        tallies = self._tallies[shape].get(path)
        if not tallies or tallies[column].total() < _ENOUGH or not _graded_wrong(tallies[column]):
            tallies = self._pooled[shape]
        tally, grade = tallies[column], self._grade_columns.get(shape, "")
        best = max(others, key=lambda other: _agreement(tallies[other]), default=None)
        lead = _agreement(tallies[best]) - _agreement(tally) if best else 0
        keep = f"to take {column} all the same, import with {map_option('reference', column)}"
        own = _is_own(tally)
        columns = {"response": column} if own and not shape.has_reply else {}
        # Any column that no reply states agrees with every grade of "wrong", so that alone shows nothing.
        shown = best and (tallies[best][True, True] >= 3 or (own and name_key(column) in UNCLEAR_NAMES))
        if best and shown and _agreement(tallies[best]) >= 0.75 and (lead >= 0.2 or (own and lead > 0)):
            note = f"{best} is the reference, since it agrees with {grade} and {column} does not; {keep}"
            return Choice(columns | {"reference": best}, note)
        if own:
            return _own_answers(column, tally, grade, columns, keep)
        if best and lead < 0 and _agreement(tally) >= _NEARLY_ALL:
            return Choice({"reference": column})
        if not grade and shape.has_reply and _share_stated(tally) >= 0.95 and tally.total() >= _ENOUGH:
            instead = map_option("reference", best or "")
            return Choice(
                {},
                f"{column} is read as the correct answer, and nearly every reply states it; if it is the "
                f"model's own, accuracy would be false: import into a new workspace with {instead}",
            )
        return Choice({})


def _own_answers(column: str, tally: _Tally, grade: str, columns: dict[str, str], keep: str) -> Choice:
    found = f"{column} holds the replies' own answers, even where {grade} says that they are wrong"
    if name_key(column) in UNCLEAR_NAMES:
        note = f"{found}, so it is not taken as the reference, and answers cannot be checked; {keep}"
        return Choice(columns | {"reference": ""}, note)
    # A grader misses a right answer now and then.
    if tally[True, False] < min(3, tally.total() / 4):
        return Choice({}, f"{found}; check that it is the correct answer before judging")
    return Choice(
        {},
        refusal=f"{found}, so every trace would be correct. Nothing of it is stored. If {column} is the "
        f"model's answer, import with {map_option('reference', '')} to leave it out. If it is the correct "
        f"one, import with {map_option('reference', column)} to say so.",
    )


def _is_own(tally: _Tally) -> bool:
    return _share_stated(tally) >= _NEARLY_ALL and tally[True, False] > 3 * tally[False, False]


def _share_stated(tally: _Tally) -> float:
    return sum(count for (stated, _), count in tally.items() if stated) / max(tally.total(), 1)


def _graded_wrong(tally: _Tally) -> int:
    return tally[True, False] + tally[False, False]


def _agreement(tally: _Tally) -> float:
    """How often the grade is what the column, as the reference, would give."""
    graded = sum(count for (_, grade), count in tally.items() if grade is not None)
    return (tally[True, True] + tally[False, False]) / max(graded, 1)


def _grade(metadata: dict[str, Any]) -> Cell | None:
    columns = {name_key(name): name for name in metadata}
    cells = (Cell(columns[key], as_grade(metadata[columns[key]])) for key in _GRADES if key in columns)
    return next((cell for cell in cells if cell.value is not None), None)


def _stated(text: str) -> tuple[str, bool]:
    """The answer that a text ends on, or else its last sentence; and whether that is the answer alone."""
    if found := marked(text):
        return found[0].text, found[0].boxed
    return re.split(r"(?<=[.!?。])\s+|\n", text.strip())[-1], False


def _states(stated: tuple[str, bool], value: Any) -> bool:
    """Compares text alone, since an answer that was extracted from a reply is spelt as in the reply."""
    text, alone = stated
    answer = str(value).removesuffix(".0").rpartition("\n#### ")[2]
    answer = found[-1].text if (found := boxes(answer[-_TAIL_CHARS:])) else answer
    if _bare(text) == _bare(answer):
        return True
    if alone or len(answer) > _TAIL_CHARS:
        return False
    # The last value in a sentence is its result.
    return bool(re.search(rf"(?<![\w.]){re.escape(answer.strip())}(?!\w)[^\d]*$", text))


def _bare(text: str) -> str:
    return re.sub(r"\\(?:text\w*|left|right|[,!;])|[\s$*`{}()]|\.$|(?<=\\)[dt](?=frac)", "", text)

"""Reads `--grades COLUMN`: the user's own verdicts on the replies, which replace the checker's."""

from typing import Any

from cotgold.readers import advice
from cotgold.readers.columns import Cell
from cotgold.readers.drafts import Draft
from cotgold.readers.paths import find
from cotgold.readers.values import as_grade, says_missing
from schemas.errors import InputError
from schemas.files.rows import FieldFault, brief, is_blank
from schemas.trace import USER_VERDICT
from schemas.wording import counted

_GRADED = "your grade is used as the final verdict, instead of the answer checker's verdict"
_UNGRADED = "there is no grade, so the answer checker gives the final verdict, unless a grade is stored"


def find_grade(record: Any, draft: Draft, column: str) -> Cell | None:
    """A harness's own grade is in no column of its record, but in the metadata that was read from it."""
    return (find(record, column) if isinstance(record, dict) else None) or find(draft.metadata, column)


def add_grade(record: Any, draft: Draft, column: str, samples: int) -> str:
    """Returns the note for the user. The column stays in the metadata, so the trace's id does not change."""
    value = _own_value(record, draft, column, samples)
    if is_blank(value) or says_missing(value):
        return _UNGRADED
    if (grade := _as_grade(value)) is None:
        raise FieldFault(
            column,
            f"{brief(value)} is not a grade; write true or false, 1 or 0, or correct or incorrect, or leave "
            "it "
            "empty for the answer checker to decide",
        )
    draft.metadata[USER_VERDICT] = "correct" if grade else "incorrect"
    draft.columns["grades"] = column
    return _GRADED


def no_such_column(source: str, column: str, record: dict[str, Any]) -> InputError:
    return InputError(
        f"{source} has no column {column!r} for --grades. It has: {advice.listed(record)}. "
        "For a harness's own grades, give --grades source_correct."
    )


def _as_grade(value: Any) -> bool | None:
    """A spreadsheet may write 1 as 1.00, 1,00 or 1E+00."""
    try:
        return as_grade(float(str(value).replace(",", ".")))
    except ValueError:
        return as_grade(value)


def _own_value(record: Any, draft: Draft, column: str, samples: int) -> Any:
    """One grade for several samples would give them all the same verdict, so each needs its own."""
    cell = find_grade(record, draft, column)
    value = cell.value if cell else None
    if isinstance(value, str) and value.lstrip().startswith("["):  # A table contains a list as text.
        value = [item.strip(" '\"").replace("None", "") for item in value.strip("[] ").split(",")]
    if isinstance(value, list) and len(value) == samples:
        return value[(draft.sample or 1) - 1]
    if (samples > 1 or isinstance(value, list)) and not is_blank(value):
        replies = counted(samples, "reply", "replies")
        raise FieldFault(column, f"is {brief(value)} for {replies}; give a list with one grade for each")
    return value

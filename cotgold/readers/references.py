"""Reads what a trace is checked against: a reference, a list of accepted answers, or a program's tests."""

import json
import re
from contextlib import suppress
from typing import Any

from cotgold.readers.columns import Cell, map_option, name_key
from cotgold.readers.values import LocalNumber, as_text, says_missing, unpacked
from schemas.files.rows import FieldFault, is_blank

_ASSERTION = re.compile(r"^\s*(?:self\.)?assert", re.MULTILINE)
_CHECK_CALL = re.compile(r"\ncheck\((\w+)\)\s*\Z")


def code_tests(problem: Any, where: str = "") -> dict[str, Cell]:
    """The tests in the columns of HumanEval or MBPP, which harnesses pass on under the same names."""
    if not isinstance(problem, dict):
        return {}
    name = next((name for name in ("test", "test_list") if _ASSERTION.search(_code(problem.get(name)))), None)
    if not name:
        return {}
    parts = (_code(problem.get(key)) for key in ("test_imports", "test_setup_code", name))
    cells = {"tests": Cell(where + name, "\n".join(filter(None, parts)))}
    if not is_blank(problem.get("entry_point")):
        cells["entry_point"] = Cell(where + "entry_point", problem["entry_point"])
    return cells


def texts_of(value: Any) -> list[str] | None:
    """The items of a list of texts, which a table or a harness may have written as one text."""
    with suppress(FieldFault):
        value = unpacked(Cell("", value)).value
    return value if isinstance(value, list) and all(isinstance(item, str) for item in value) else None


def read_reference(cells: dict[str, Cell], metadata: dict[str, Any], notes: list[str]) -> str | None:
    """Tests in the reference's column move to `cells`, and accepted answers to `metadata`."""
    reference = _single(cells, metadata, notes)
    listed = cells.get("accepted_answers")
    if not listed or is_blank(listed.value):
        return reference
    items = listed.value if isinstance(listed.value, list) else texts_of(listed.value) or [listed.value]
    accepted = [as_text(Cell(listed.column, item)) for item in items if not is_blank(item)]
    if reference and reference != " or ".join(accepted):
        accepted.insert(0, reference)
    if len(accepted := list(dict.fromkeys(accepted))) > 1:
        metadata["accepted_answers"] = accepted
    return reference or " or ".join(accepted) or None


def _single(cells: dict[str, Cell], metadata: dict[str, Any], notes: list[str]) -> str | None:
    cell = cells.get("reference")
    if not cell or is_blank(cell.value):
        return None
    if is_tests(cell.value):
        call = _CHECK_CALL.search(code := _code(cell.value))
        cells.setdefault("tests", Cell(cell.column, code[: call.start()] if call else code))
        if call:
            cells.setdefault("entry_point", Cell(cell.column, call[1]))
        del cells["reference"]
        return None
    if re.match(r"""\{.{0,80}?["']inputs["']: ?\[""", str(cell.value)[:200]) and "outputs" in str(cell.value):
        notes.append(
            f"{cell.column} contains inputs and outputs, which are not run as tests, so verdicts are "
            "undecided"
        )
        metadata[cell.column] = cell.value
        return None
    value = cell.value
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], str):
        value = value[0]
    elif isinstance(value, list):
        value = json.dumps(value, ensure_ascii=False)
    text = as_text(Cell(cell.column, value))
    # In the exchange format, a reference that looks like a list may well be a program's output.
    written = name_key(cell.column) != "reference" and texts_of(text)
    if len(cell.value if isinstance(cell.value, list) else written or ()) > 1:
        notes.append(
            f"{cell.column} is a list, and is read as one answer; if any one item is correct, import before "
            f"judging with {map_option('accepted_answers', cell.column)}"
        )
    if says_missing(text):
        notes.append(f"{cell.column} is {text!r}, which is kept as the answer; empty it if there is none")
    if isinstance(value, LocalNumber):
        metadata["accepted_answers"] = [text, value.plain]
        notes.append(
            f"{cell.column} has numbers with a decimal comma or with their digits in groups; each is "
            "accepted "
            "both as typed and as a plain number, so 2,5 also matches 2.5"
        )
    # GSM8K's answers are worked solutions that end in the answer.
    if name_key(cell.column) != "reference" and (end := re.search(r"\n#### (\S.*)\s*$", text)):
        metadata["reference_solution"], text = text, end[1]
    return text


def lists_answers(value: Any) -> bool:
    return isinstance(value, list) and len(texts_of(value) or ()) > 1 and not is_tests(value)


def _code(value: Any) -> str:
    lines = texts_of(value)
    return "\n".join(lines) if lines is not None else value if isinstance(value, str) else ""


def is_tests(value: Any) -> bool:
    """Whether a reference consists of tests. A single assertion may be an answer, as in CRUXEval."""
    if "assert" not in str(value):
        return False
    code = _code(value)
    if re.search(r"^def check\(", code, re.MULTILINE):
        return True
    return len(re.findall(r"^assert\b", code, re.MULTILINE)) > 1 and not re.search(
        r"^def ", code, re.MULTILINE
    )

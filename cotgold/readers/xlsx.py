"""Reads xlsx workbooks, each cell as it is shown."""

import datetime
import re
import warnings
from collections.abc import Iterator, Mapping
from decimal import ROUND_HALF_UP, Decimal
from fractions import Fraction
from pathlib import Path
from typing import Any

from cotgold.readers.tables import NoHeader, TableLine, read_table
from schemas.errors import InputError
from schemas.files.rows import Problem, Row, Spoiled

CELL_LIMIT = 32_767
CUT_BY_EXCEL = (
    f"has exactly {CELL_LIMIT:,} characters, which is where Excel cuts a cell; import the file that the "
    "spreadsheet was made from"
)
_AS_TEXT = "format the column as Text and type it again"
_DATE_PARTS = {
    **{"yyyy": "{0:%Y}", "yy": "{0:%y}", "mmmm": "{0:%B}", "mmm": "{0:%b}", "mm": "{0:%m}"},
    **{"m": "{0.month}", "dddd": "{0:%A}", "ddd": "{0:%a}", "dd": "{0:%d}", "d": "{0.day}"},
}
# Excel shows these in the viewer's own order, so the file does not say how they were typed.
_LOCAL_DATES = ("mm-dd-yy", "m/d/yy h:mm")
_ESCAPE = re.compile("_x(00[01][0-9A-Fa-f])_")


def read_workbook(path: Path, mapping: Mapping[str, str], notes: list[str]) -> Iterator[Row | Problem]:
    """Every visible sheet that has a header."""
    book = _load(path, computed=False)
    has_formulas = any(cell.data_type == "f" for sheet in book.worksheets for cell in _cells(sheet))
    results = _load(path, computed=True) if has_formulas else book
    refusals: dict[str, NoHeader] = {}
    read = False
    for sheet in book.worksheets:
        if sheet.sheet_state != "visible":
            notes.append(f"sheet {sheet.title} is hidden, and is ignored")
            continue
        try:
            for row in read_table(_lines(sheet, results[sheet.title]), mapping, notes):
                read = True
                yield row
        except NoHeader as refusal:
            refusals[sheet.title] = refusal
    if refusals and not read:
        title = max(refusals, key=lambda title: book[title].max_row)
        raise InputError(f"in sheet {title}, {refusals[title]}")
    notes += [f"sheet {title} has no column for the question, and is ignored" for title in refusals]


def _load(path: Path, computed: bool) -> Any:
    from openpyxl import load_workbook

    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            return load_workbook(file, data_only=computed, keep_links=False)
    except Exception as error:
        # openpyxl lets through the errors of zipfile, the XML parser and its own checks.
        raise InputError(f"the workbook cannot be opened ({error}). Save it again as xlsx or CSV.") from None


def _cells(sheet: Any) -> list[Any]:
    """Only those that exist: one stray format at the far corner would make billions of the others."""
    return [cell for cell in sheet._cells.values() if cell.value is not None]


def _lines(sheet: Any, results: Any) -> Iterator[TableLine]:
    rows: dict[int, dict[int, Any]] = {}
    for cell in _cells(sheet):
        result = results.cell(cell.row, cell.column)
        if result.value is None and result.data_type == "n":
            value: Any = Spoiled(
                str(cell.value), f"is a formula with no saved result; {_AS_TEXT}, or recalculate"
            )
        else:
            value = _shown(result)
        rows.setdefault(cell.row, {})[cell.column] = value
    for area in sheet.merged_cells.ranges:
        value = rows.get(area.min_row, {}).get(area.min_col)
        for number in range(area.min_row + 1, area.max_row + 1):
            if number in rows:
                rows[number][area.min_col] = value
    width = max((max(row) for row in rows.values()), default=0)
    for number, row in sorted(rows.items()):
        yield TableLine(f"sheet {sheet.title}, row {number}", [row.get(i) for i in range(1, width + 1)])


def _shown(cell: Any) -> Any:
    value = cell.value
    if cell.data_type == "e":
        return Spoiled(value, f"is the error {value}; fix the cell")
    if isinstance(value, str):
        text = _ESCAPE.sub(lambda found: chr(int(found[1], 16)), value)
        return Spoiled(text, CUT_BY_EXCEL) if CELL_LIMIT in (len(value), len(text)) else text
    if isinstance(value, bool) or value is None:
        return value
    pattern = re.sub(r'\[[^\]]*\]|[\\"]|_.', "", cell.number_format.split(";")[0]).strip()
    if isinstance(value, int | float):
        return _number(value, pattern)
    return _moment(value, pattern.lower())


def _number(value: float, pattern: str) -> Any:
    """As its format shows it, unless that would round it."""
    exact = Decimal(f"{value:.15g}")
    if "?/" in pattern:
        fraction = Fraction(exact).limit_denominator(9999)
        if abs(fraction - Fraction(exact)) < 1e-12:
            return str(fraction)
    elif plain := re.fullmatch(r"(0+)(?:\.(0+))?(%?)", pattern):
        whole, places, percent = len(plain[1]), len(plain[2] or ""), plain[3]
        number = exact.scaleb(2 if percent else 0)
        if abs(number) < 10**12 and number == number.quantize(
            Decimal(1).scaleb(-min(places, 15)), ROUND_HALF_UP
        ):
            width = whole + (places + 1 if places else 0) + (number < 0)
            return f"{number:0{width}.{places}f}{percent}"
        if percent:
            return f"{number.normalize():f}%"
    if abs(value) >= 1e15:
        return Spoiled(f"{value:.15g}", f"is a number of which Excel keeps only 15 digits; {_AS_TEXT}")
    return int(exact) if exact == exact.to_integral_value() else float(exact)


def _moment(value: Any, pattern: str) -> str:
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if isinstance(value, datetime.time):
        hour = f"{value:%H}" if "hh" in pattern else str(value.hour)
        return f"{hour}:{value:%M}" + (f":{value:%S}" if "s" in pattern or value.second else "")
    if "y" not in pattern or "d" not in pattern:
        reason = f"is a date, probably because Excel converted a value such as 1/2 or 3-4; {_AS_TEXT}"
        return Spoiled(f"{value:%Y-%m-%d}", reason)
    if pattern in _LOCAL_DATES or "h" in pattern or "{" in pattern or "}" in pattern:
        return f"{value:%Y-%m-%d %H:%M:%S}".removesuffix(" 00:00:00")
    return re.sub("|".join(_DATE_PARTS), lambda part: _DATE_PARTS[part[0]], pattern).format(value)

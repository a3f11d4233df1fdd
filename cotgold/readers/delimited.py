"""Reads CSV and TSV with any usual separator. Every cell stays text."""

import csv
import io
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import TextIO

from cotgold.readers.tables import HEADER_WITHIN, TableLine, header_score, read_table
from cotgold.readers.values import LocalNumber
from cotgold.readers.xlsx import CELL_LIMIT, CUT_BY_EXCEL
from schemas.errors import InputError
from schemas.files.encoding import open_text, undecoded
from schemas.files.json_stream import MAX_RECORD_CHARS, TOO_LONG
from schemas.files.rows import Problem, Row, Spoiled

_SEPARATORS = ",;\t|"
_SAMPLE = 1 << 20
_EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)
_SHEET_ERROR = re.compile(r"#(DIV/0!|NAME\?|NULL!|NUM!|REF!|VALUE!|SPILL!|N/A)")
# How a file keeps a spreadsheet from turning 016 into 16.
_KEPT_AS_TEXT = re.compile(r'="([^"]*)"')


def read_delimited(
    path: Path, encoding: str | None, mapping: Mapping[str, str], notes: list[str]
) -> Iterator[Row | Problem]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARS))
    with open_text(path, encoding) as file:
        sample = io.StringIO(file.read(_SAMPLE), newline="").readlines()
        file.seek(0)
        separator, spaced = _separator(sample, mapping)
        line_end = sample[0][len(sample[0].rstrip("\r\n")) :]
        yield from read_table(_lines(file, separator, spaced, line_end), mapping, notes)


def _separator(sample: list[str], mapping: Mapping[str, str]) -> tuple[str, bool]:
    """The one that gives the best header or else the most cells, and whether a space follows it."""
    hint = _EXCEL_HINT.fullmatch(sample[0])
    best = (-1, 0), ",", False
    for separator in hint[1] if hint and hint[1] not in '"\r' else _SEPARATORS:
        rows = list(islice(filter(any, csv.reader(sample, delimiter=separator)), HEADER_WITHIN))
        top = max(rows, key=lambda row: header_score(row, mapping), default=[])
        score = header_score(top, mapping), len(top)
        if score > best[0]:
            best = score, separator, len(top) > 1 and all(cell[:1] in " " for cell in top[1:])
    return best[1:]


def _lines(file: TextIO, separator: str, spaced: bool, line_end: str) -> Iterator[TableLine | Problem]:
    reader = csv.reader(_bounded(file), delimiter=separator, skipinitialspace=spaced, strict=True)
    while True:
        where = f"line {reader.line_num + 1}"
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            yield Problem(where, "", _quote_fault(error, reader.line_num))
            continue
        if fault := next(filter(None, map(undecoded, cells)), None):
            yield Problem(where, "", fault)
        elif reader.line_num > 1 or not _EXCEL_HINT.fullmatch(separator.join(cells)):
            yield TableLine(where, [_cell(cell, line_end, separator) for cell in cells])


def _bounded(file: TextIO) -> Iterator[str]:
    while line := file.readline(MAX_RECORD_CHARS + 1):
        if len(line) > MAX_RECORD_CHARS:
            raise InputError(f"a line {TOO_LONG}.")
        yield line


def _quote_fault(error: csv.Error, line: int) -> str:
    if "limit" in str(error):
        return TOO_LONG
    if "end of data" in str(error):
        return "a quote is never closed, so the rest of the file could not be read; close it"
    return f'text follows a closing quote on line {line}; quote the whole cell, and write "" for " inside it'


def _cell(text: str, line_end: str, separator: str) -> str:
    if len(text) == CELL_LIMIT:
        return Spoiled(text, CUT_BY_EXCEL)
    if _SHEET_ERROR.fullmatch(text):
        return Spoiled(text, f"is the spreadsheet error {text}; fix the cell")
    if kept := _KEPT_AS_TEXT.fullmatch(text):
        return kept[1]
    # Spreadsheets separate by semicolons where the comma is the decimal mark.
    if separator == ";" and (number := LocalNumber.read(text)):
        return number
    # A file whose line ends were converted has them converted inside its cells too.
    if "\r" in line_end and "\n" not in text.replace(line_end, ""):
        return text.replace(line_end, "\n")
    return text

"""Prints the results of `agree` and `validate`."""

import shutil
import sys
import textwrap
from collections.abc import Sequence

from agreement.records import Agreement, Panel, Validation
from agreement.tables import left_out_lines, remarks
from agreement.text import answer, subject, tables_of
from cotgold.cli.common import note, print_json, print_table, say
from cotgold.cli.hints import hints

_WIDEST = 110


def print_result(result: Agreement | Panel | Validation, as_json: bool, details: bool = False) -> None:
    if as_json:
        print_json(result)
        for remark in remarks(result):
            note(remark)
        return
    for line in filter(None, [answer(result), subject(result)]):
        _say_wrapped(line)
    # The notes go to standard output, next to the answer, because they change what it means.
    _say_list(result.notes)
    for table in tables_of(result, details):
        say(f"\n{table.title}" if table.title else "")
        print_table(table.header, table.rows)
        for line in filter(None, [*table.footnotes, table.caption]):
            _say_wrapped(line)
    _say_list(left_out_lines(result.left_out))


def _say_list(items: Sequence[str]) -> None:
    if items:
        say()
    for item in items:
        _say_wrapped(f"- {item}", "  ")


def _say_wrapped(text: str, indent: str = "") -> None:
    text = hints.with_workspace(text)
    if sys.stdout.isatty():
        width = min(shutil.get_terminal_size().columns, _WIDEST)
        text = textwrap.fill(
            text, width, subsequent_indent=indent, break_on_hyphens=False, break_long_words=False
        )
    say(text)

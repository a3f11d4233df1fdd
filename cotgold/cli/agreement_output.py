"""Prints the results of `agree` and `validate`."""

import shutil
import sys
import textwrap

from agreement.records import Agreement, Panel, Validation
from agreement.tables import remarks
from agreement.text import VERDICTS, findings, subject, tables_of
from cotgold.cli.common import note, print_json, print_table, say
from cotgold.cli.hints import hints

_WIDEST = 110


def print_result(result: Agreement | Panel | Validation, as_json: bool, details: bool = False) -> None:
    if as_json:
        print_json(result.model_dump(mode="json"))
        for remark in remarks(result):
            note(remark)
        return
    _say_wrapped(subject(result))
    for table in tables_of(result, details):
        say(f"\n{table.title}" if table.title else "")
        print_table(table.header, table.rows)
        for line in filter(None, [*table.footnotes, table.caption]):
            _say_wrapped(line)
    # The remarks stand with the figures on standard output, since they change what the figures mean.
    for i, remark in enumerate(remarks(result)):
        if i == 0:
            say()
        _say_wrapped(f"- {remark}", "  ")
    if isinstance(result, Validation):
        say()
        _say_wrapped(" ".join([f"{VERDICTS[result.outcome]}.", *findings(result)]))


def _say_wrapped(text: str, indent: str = "") -> None:
    text = hints.with_workspace(text)
    if sys.stdout.isatty():
        width = min(shutil.get_terminal_size().columns, _WIDEST)
        text = textwrap.fill(
            text, width, subsequent_indent=indent, break_on_hyphens=False, break_long_words=False
        )
    say(text)

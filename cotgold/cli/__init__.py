"""The `cotgold` command. Each command imports what it needs when it runs, so that help is quick."""

import errno
import logging
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

import cotgold
from cotgold.advice import keep_flags
from cotgold.cli import (
    agree,
    annotate,
    benchmark,
    collect,
    compare,
    importing,
    judge,
    records,
    release,
    run,
    train,
)
from cotgold.cli.common import EXIT_BAD_INPUT, note, say
from cotgold.cli.help_layout import RootCommand
from cotgold.cli.hints import hints
from schemas.errors import CotgoldError, log

app = typer.Typer(
    name="cotgold",
    cls=RootCommand,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
)


def _print_version(wanted: bool) -> None:
    if wanted:
        say(f"cotgold {cotgold.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    workspace: Annotated[
        Path | None, typer.Option("--workspace", "-w", metavar="DIR", help="The workspace folder.")
    ] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Measure redundancy in reasoning traces, check the judge against people, and release a dataset.

    Start with `cotgold run FILE`, where FILE contains your model's outputs. If you have no file yet, try
    `cotgold run open:gsm8k`, which downloads public traces.

    For the options of a command, run `cotgold COMMAND --help`.
    """


for _module in (run, importing, collect, judge, records, annotate, agree, train, benchmark, compare, release):
    app.add_typer(_module.commands)


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage())


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command and exit. A user's mistake ends in a message, never in a traceback."""
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            # What goes to a file or a pipe is data, and is UTF-8 like every file that cotgold writes.
            piped = stream is sys.stdout and not stream.isatty()
            reconfigure(encoding="utf-8" if piped else None, errors="backslashreplace")
    handler = _Warnings(logging.WARNING)
    log.addHandler(handler)
    token = keep_flags.set(True)
    try:
        app(arguments, prog_name="cotgold")
    except CotgoldError as error:
        note(f"Error: {error}")
        sys.exit(EXIT_BAD_INPUT)
    except OSError as error:
        if os.environ.get("COTGOLD_DEBUG"):
            raise
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        remedy = "Free some disk space" if full else "Check the path and its permissions,"
        where = f"{error.filename}: " if error.filename else ""
        note(f"Error: {where}{error.strerror or error}. {remedy} and run the command again.")
        sys.exit(EXIT_BAD_INPUT)
    finally:
        log.removeHandler(handler)
        keep_flags.reset(token)
        hints.clear()

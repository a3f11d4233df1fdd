"""Reads a stored record, which a failing disk or an edit by hand may have damaged."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from pydantic import ValidationError

from schemas.errors import InputError, log
from schemas.record import Record
from schemas.trace import Trace

R = TypeVar("R", bound=Record)


def read_record(kind: type[R], text: str) -> R | None:
    """Null if it is damaged."""
    try:
        return kind.model_validate_json(text)
    except ValidationError:
        return None


def stored_trace(trace_id: str, text: str) -> Trace:
    """A damaged trace stops the command, since labels and figures depend on it."""
    if trace := read_record(Trace, text):
        return trace
    raise InputError(
        f"The stored trace {trace_id!r} is damaged. Restore the workspace from a copy, or start a new one."
    )


class RecordReader:
    """Leaves damaged records out, and names each of them once."""

    def __init__(self) -> None:
        self._named: set[tuple[type, str, str]] = set()

    def read(self, kind: type[R], rater: str, rows: Iterable[tuple[str, str]]) -> Iterator[R]:
        """`rows` are a trace's id and the record's text."""
        for trace_id, text in rows:
            if record := read_record(kind, text):
                yield record
            elif (kind, rater, trace_id) not in self._named:
                self._named.add((kind, rater, trace_id))
                log.warning(
                    "The stored %s of trace %r by %s is damaged, and is left out. Judge the trace or import "
                    "the label again, or restore the workspace from a copy.",
                    kind.__name__.lower(),
                    trace_id,
                    rater,
                )

"""Streams Parquet and Arrow files as records of plain JSON values."""

import datetime
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from schemas.errors import InputError
from schemas.files.json_stream import check_depth
from schemas.files.rows import FieldFault, Problem, Row, Spoiled

_BATCH = 32


def read_columnar(path: Path, parquet: bool) -> Iterator[Row | Problem]:
    number = 0
    try:
        for batch in _batches(path, parquet):
            columns = {name: _column(batch.column(i)) for i, name in enumerate(batch.schema.names)}
            columns.pop("__index_level_0__", None)
            for values in zip(*columns.values(), strict=True):
                number += 1
                record = dict(zip(columns, values, strict=True))
                try:
                    check_depth(record)
                    yield Row(f"row {number}", _plain(record))
                except FieldFault as fault:
                    yield fault.at(f"row {number}")
    except (pa.ArrowException, OSError, ValueError, OverflowError, MemoryError) as error:
        where = f" after row {number}" if number else ""
        cause = " ".join(str(error).split())[:200].rstrip(".")
        raise InputError(f"it is damaged or incomplete{where} ({cause}). Copy or write it again.") from None


def without_nulls(value: Any) -> Any:
    """All rows of a table have the same keys, so a null means that the key was left out."""
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    return [without_nulls(item) for item in value] if isinstance(value, list) else value


def _batches(path: Path, parquet: bool) -> Iterator[Any]:
    with path.open("rb") as file:
        if parquet:
            reader = pq.ParquetFile(file, pre_buffer=False, buffer_size=1 << 20)
            yield from reader.iter_batches(_BATCH, use_threads=False)
            return
        # Arrow's file format is its stream format after a mark of eight bytes.
        file.seek(8 if file.read(6) == b"ARROW1" else 0)
        for batch in pa.ipc.open_stream(file):
            yield from (batch.slice(start, _BATCH) for start in range(0, batch.num_rows, _BATCH))


def _column(column: Any) -> list[Any]:
    # Widened as it is, a 32-bit 0.1 would become 0.10000000149.
    if pa.types.is_float32(column.type):
        column = column.cast(pa.string()).cast(pa.float64())
    return list(column.to_pylist())


def _plain(value: Any) -> Any:
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return Spoiled(f"({len(value):,} bytes)", "contains bytes that are not UTF-8; store it as text")
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return str(value)

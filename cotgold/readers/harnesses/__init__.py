"""Knows where evaluation harnesses and model services keep a trace's fields. Each harness has a module.

A module gives `layout(record)` for the records that have its `KEYS`. Where the harness keeps some facts in
other files or in the file's path, it also gives `rows(path, rows)`, which adds them to each record.
"""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from cotgold.readers.harnesses import evalscope, inspect_ai, lighteval, lm_eval, opencompass, services, verl
from cotgold.readers.harnesses.layout import Layout, Record
from schemas.files.rows import Problem, Row

_HARNESSES = (lm_eval, inspect_ai, evalscope, lighteval, opencompass, verl)
_LAYOUTS = (*((keys, harness.layout) for harness in _HARNESSES for keys in harness.KEYS), *services.LAYOUTS)


def find_layout(record: Record) -> Layout | None:
    return next((layout(record) for keys, layout in _LAYOUTS if record.keys() >= keys), None)


def with_run_details(path: Path, rows: Iterator[Row | Problem]) -> Iterator[Row | Problem]:
    """A harness's records with what the rest of its run says of them. Other records stay as they are."""
    first = list(islice(rows, 2))
    record = next((row.value for row in first if isinstance(row, Row)), None)
    rows = chain(first, rows)
    for harness in _HARNESSES if isinstance(record, dict) else ():
        if hasattr(harness, "rows") and any(keys <= set(record or ()) for keys in harness.KEYS):
            rows = harness.rows(path, rows)
            break
    return rows


def is_side_file(path: Path) -> bool:
    """Whether the file is in a folder where evalscope, lighteval or OpenCompass write their scores."""
    return any(
        folder.name in ("results", "reports", "summary", "configs")
        and any((folder.parent / name).is_dir() for name in ("predictions", "details"))
        for folder in list(path.absolute().parents)[:3]
    )

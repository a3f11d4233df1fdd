"""Reads lighteval's `details_*.parquet`, by `logging/info_loggers.py` of versions 0.13.0 and 0.9.2."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from cotgold.readers.columns import Cell
from cotgold.readers.harnesses.layout import Layout, Record, completed, kept, main_grade, with_target
from cotgold.readers.references import texts_of
from cotgold.readers.values import unpacked
from schemas.files.rows import FieldFault, Problem, Row, dig

KEYS = ({"doc", "model_response", "metric"}, {"example", "full_prompt", "predictions"})

_PATH = re.compile(r".*/details/(?P<model>.+)/(?P<date>[^/]+)/details_(?P<task>[^/]+)_(?P=date)\.\w+")


def layout(record: Record) -> Layout:
    # Some versions write each list and object as text.
    record = {name: unpacked(Cell(name, value)).value for name, value in record.items()}
    if "doc" in record:
        doc, output = record["doc"], record["model_response"]
        question, replies = (
            Cell("doc.query", dig(doc, "query")),
            Cell("model_response.text", dig(output, "text")),
        )
        indices = _flat(dig(doc, "gold_index"))
        golds = Cell("doc.choices", _flat([dig(doc, "choices", i) for i in indices if isinstance(i, int)]))
        problem = Cell("doc.specific", dig(doc, "specific"))
    else:
        doc = output = None
        question, replies = (
            Cell("example", record["example"]),
            Cell("predictions", _flat(record["predictions"])),
        )
        golds, problem = Cell("gold", _flat(record.get("gold"))), Cell("specifics", record.get("specifics"))
    if not (samples := texts_of(replies.value)):
        raise FieldFault(
            replies.column, "contains no generated text; run a generative task, not a likelihood one"
        )
    cells = {"question": question, "response": replies, "model": Cell("model", record.get("model"))}
    thoughts = dig(output, "reasonings")
    if isinstance(thoughts, list) and any(thoughts) and len(thoughts) == len(samples):
        cells["reasoning"] = Cell("model_response.reasonings", thoughts)
    grade = main_grade(record.get("metric", record.get("metrics"))) if len(samples) == 1 else None
    task = dig(doc, "task_name") or record.get("task")
    rest = kept(source_id=dig(doc, "id") or None, task=task, source_correct=grade)
    return with_target(Layout("lighteval", cells, rest), golds, problem)


def rows(path: Path, lines: Iterable[Row | Problem]) -> Iterator[Row | Problem]:
    """The model is named only by the file's folders."""
    named = _PATH.fullmatch(path.absolute().as_posix())
    return completed(lines, lambda _: {"model": named["model"], "task": named["task"]} if named else {})


def _flat(value: Any) -> list[Any]:
    return [leaf for item in value for leaf in _flat(item)] if isinstance(value, list) else [value]

"""Finds the records of a JSON file, and those that lie inside another record."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import Any

from cotgold.readers.columns import known_fields, names_a_question
from cotgold.readers.harnesses import find_layout, inspect_ai, opencompass
from cotgold.readers.paths import leads_into, lifted, spread
from schemas.files.json_stream import read_json_rows
from schemas.files.rows import FieldFault, OtherFile, Problem, Row, is_blank, objects


def read_document(path: Path, encoding: str | None, mapping: Mapping[str, str]) -> Iterator[Row | Problem]:
    rows = read_json_rows(path, encoding)
    first = list(islice(rows, 2))
    record = next((row.value for row in first if isinstance(row, Row)), None)
    if not isinstance(record, dict):
        return chain(first, rows)
    if record.keys() >= {"trace_id", "nodes"}:
        raise OtherFile("it contains annotations. Store them with `cotgold import-labels`.")
    if record.keys() >= {"role", "content"} and not _is_record(record, mapping):
        return _one_conversation([*first, *rows])
    opencompass.refuse_results(path, record)
    if len(first) == 1 and (unwrapped := _unwrap(record, mapping)) is not None:
        return iter(unwrapped)
    return chain(first, rows)


def inner_records(rows: Iterable[Row | Problem], mapping: Mapping[str, str]) -> Iterator[Row | Problem]:
    """One record for each item of a list that `--map` leads into. A trace in an object is lifted out."""
    paths = [path for path in mapping.values() if path]
    for row in rows:
        if not isinstance(row, Row) or not isinstance(record := row.value, dict):
            yield row
            continue
        if name := _holder(record, mapping):
            record = lifted(record, [name], record[name], paths)
        try:
            yield from [Row(row.where + place, inner) for place, inner in spread(record, paths)]
        except FieldFault as fault:
            yield fault.at(row.where)


def _holder(record: dict[str, Any], mapping: Mapping[str, str]) -> str | None:
    """The one member that contains a question and a reply, in a record that has no question of its own."""
    names = [
        name
        for name, item in record.items()
        if isinstance(item, dict) and _is_trace(known_fields(item, mapping))
    ]
    return names[0] if len(names) == 1 and not _is_record(record, {}) else None


def _is_trace(fields: set[str]) -> bool:
    return "messages" in fields or ("question" in fields and bool(fields & {"reasoning", "response"}))


def _one_conversation(messages: list[Row | Problem]) -> Iterator[Row | Problem]:
    faults: list[Row | Problem] = [message for message in messages if isinstance(message, Problem)]
    return iter(faults or [Row(messages[0].where, {"messages": [message[1] for message in messages]})])


def _unwrap(document: dict[str, Any], mapping: Mapping[str, str]) -> list[Row] | None:
    """The records inside a file's only object; None where that object is itself the record."""
    if document.keys() >= {"eval", "version"}:
        return inspect_ai.read_log(document)
    if document.keys() >= {"results", "configs"}:
        raise OtherFile(
            "it contains lm-evaluation-harness's scores, not its replies. Import the samples_*.jsonl files "
            "that --log_samples writes beside it."
        )
    if _is_record(document, mapping) or any("." in p and leads_into(document, p) for p in mapping.values()):
        return _by_columns(document)
    if isinstance(names := document.get("columns"), list) and isinstance(data := document.get("data"), list):
        rows = (row for row in data if isinstance(row, list))
        return [
            Row(f"row {i}", dict(zip(map(str, names), row, strict=False))) for i, row in enumerate(rows, 1)
        ]
    shared = {key: value for key, value in document.items() if _is_shared(key, value)}
    found = [
        Row(f"{key}, item {i}", shared | item if isinstance(item, dict) else item)
        for key, items in document.items()
        if any(_is_record(item, mapping) for item in objects(items)) and key != "fields"
        for i, item in enumerate(items, 1)
    ]
    beside = [key for key, item in document.items() if key not in shared and not is_blank(item)]
    if not found and len(beside) > 1 and _holder(document, mapping):
        return None
    found = found or [
        Row(f"key {key}", shared | {"source_id": key} | item)
        for key, item in document.items()
        if isinstance(item, dict) and _is_record(item, mapping)
    ]
    if not found and (lists := [key for key, items in document.items() if objects(items)]):
        return [Row(f"{lists[0]}, item {i}", item) for i, item in enumerate(document[lists[0]], 1)]
    return found or None


def _is_shared(key: str, value: Any) -> bool:
    return isinstance(value, str) and bool(
        known_fields([key], {}) & {"model", "domain", "license", "model_group"}
    )


def _is_record(value: dict[str, Any], mapping: Mapping[str, str]) -> bool:
    try:
        return names_a_question(value, mapping) or "custom_id" in value or find_layout(value) is not None
    except FieldFault:
        return True


def _by_columns(document: dict[str, Any]) -> list[Row] | None:
    """A table written column by column, as pandas does by default."""
    columns = {k: dict(enumerate(v)) if isinstance(v, list) else v for k, v in document.items()}
    first = next(iter(columns.values()))
    if not all(isinstance(column, dict) and column.keys() == first.keys() for column in columns.values()):
        return None
    if len(columns) < 2 or not all(str(key).isdecimal() for key in first):
        return None
    return [Row(f"row {i}", {name: columns[name][key] for name in columns}) for i, key in enumerate(first, 1)]

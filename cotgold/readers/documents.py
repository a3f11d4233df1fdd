"""Finds the records of a JSON file: in a wrapper or a harness's log, with what its sibling files say."""

import re
import zlib
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import Any

from backports.zstd import ZstdError, zipfile

from cotgold.readers.columns import known_fields, names_a_question
from cotgold.readers.harnesses import find_layout
from schemas.errors import InputError
from schemas.files.json_stream import MAX_RECORD_CHARS, TOO_LONG, parse_json, read_json, read_json_rows
from schemas.files.rows import FieldFault, OtherFile, Problem, Row, dig, objects

_DAMAGE = (zipfile.BadZipFile, ZstdError, zlib.error, FieldFault, EOFError, RuntimeError, OSError, KeyError)
_LM_EVAL_NAME = re.compile(r"samples_(.+)_(\d{4}-\d\d-\d\dT[\d.-]+\d)\.jsonl?(\.\w+)?")


def read_document(path: Path, encoding: str | None, mapping: Mapping[str, str]) -> Iterator[Row | Problem]:
    rows = read_json_rows(path, encoding)
    first = list(islice(rows, 2))
    record = next((row.value for row in first if isinstance(row, Row)), None)
    if not isinstance(record, dict):
        return chain(first, rows)
    if record.keys() >= {"trace_id", "nodes"}:
        raise OtherFile("it holds annotations. Store them with `cotgold import-labels`.")
    if record.keys() >= {"role", "content"} and not _is_record(record, mapping):
        return _one_conversation([*first, *rows])
    if record.keys() >= {"doc_id", "resps"}:
        return _lm_eval_rows(path, chain(first, rows))
    if "index" in record and record.keys() & {"model_output", "sample_score"}:
        return _evalscope_rows(path, chain(first, rows))
    if len(first) == 1 and (unwrapped := _unwrap(record, mapping)) is not None:
        return iter(unwrapped)
    return chain(first, rows)


def read_inspect_archive(path: Path) -> Iterator[Row | Problem]:
    try:
        with zipfile.ZipFile(path) as archive:
            # A sample that was run again stands twice, and the later one counts.
            members = {member.filename: member for member in archive.infolist()}
            header = members.get("header.json") or members["_journal/start.json"]
            shared = _inspect_columns(_member(archive, header))
            samples = [name for name in members if name.startswith("samples/") and name.endswith(".json")]
            for name in samples or _no_samples():
                try:
                    yield Row(name, shared | _member(archive, members[name]))
                except FieldFault as fault:
                    yield fault.at(name)
    except _DAMAGE as error:
        raise InputError(f"it is a damaged Inspect log ({error}). Copy it again.") from None


def evalscope_twin(path: Path, folder: str) -> Path | None:
    """evalscope writes each run twice, under `predictions/MODEL/` and `reviews/MODEL/`."""
    parts = path.absolute().parts
    if len(parts) < 4 or parts[-3] not in {"predictions", "reviews"} - {folder}:
        return None
    twin = Path(*parts[:-3], folder, *parts[-2:])
    return twin if twin.is_file() else None


def _one_conversation(messages: list[Row | Problem]) -> Iterator[Row | Problem]:
    faults: list[Row | Problem] = [message for message in messages if isinstance(message, Problem)]
    return iter(faults or [Row(messages[0].where, {"messages": [message[1] for message in messages]})])


def _member(archive: Any, member: Any) -> dict[str, Any]:
    if member.file_size > MAX_RECORD_CHARS:
        raise FieldFault("", TOO_LONG)
    value = parse_json(archive.read(member).decode(errors="replace"))
    if not isinstance(value, dict):
        raise FieldFault("", "is no JSON object; copy the log again")
    return value


def _inspect_columns(log: dict[str, Any]) -> dict[str, Any]:
    return {"model": dig(log, "eval", "model"), "task": dig(log, "eval", "task")}


def _no_samples() -> list[Any]:
    raise InputError("this Inspect log holds no samples. Run the task again without --no-log-samples.")


def _lm_eval_rows(path: Path, rows: Iterable[Row | Problem]) -> Iterator[Row | Problem]:
    shared = {}
    if named := _LM_EVAL_NAME.fullmatch(path.name):
        shared["task"] = named[1]
        if (results := path.with_name(f"results_{named[2]}.json")).is_file():
            shared["model"] = dig(read_json(results), "model_name")
    # The harness writes every sample once for each of the task's answer filters.
    filters: dict[str, Any] = {}
    for row in rows:
        if isinstance(row, Problem) or not isinstance(row.value, dict):
            yield row
        elif filters.setdefault(str(row.value.get("doc_id")), row.value.get("filter")) == row.value.get(
            "filter"
        ):
            yield Row(row.where, shared | row.value)


def _evalscope_rows(path: Path, rows: Iterable[Row | Problem]) -> Iterator[Row | Problem]:
    """Predictions have the whole reply and no target, so that comes from the reviews."""
    reviews = {}
    if twin := evalscope_twin(path, "reviews"):
        for review in objects([row.value for row in read_json_rows(twin) if isinstance(row, Row)]):
            score = {"score": {"value": dig(review, "sample_score", "score", "value")}}
            reviews[str(review.get("index"))] = {"target": review.get("target"), "sample_score": score}
    folder = path.absolute().parent
    shared = {"model": folder.name} if folder.parent.name in ("predictions", "reviews") else {}
    for row in rows:
        if isinstance(row, Row) and isinstance(row.value, dict):
            row = Row(row.where, shared | reviews.get(str(row.value.get("index")), {}) | row.value)
        yield row


def _unwrap(document: dict[str, Any], mapping: Mapping[str, str]) -> list[Row] | None:
    """The records inside a file's only object; None where that object is itself the record."""
    if document.keys() >= {"eval", "version"}:
        samples = objects(document.get("samples")) or _no_samples()
        return [
            Row(f"sample {i}", _inspect_columns(document) | sample) for i, sample in enumerate(samples, 1)
        ]
    if document.keys() >= {"results", "configs"}:
        raise OtherFile(
            "it holds lm-evaluation-harness's scores, not its replies. Import the samples_*.jsonl files "
            "that --log_samples writes beside it."
        )
    if _is_record(document, mapping):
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

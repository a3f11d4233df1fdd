"""Reads the logs of Inspect, `.eval` or `.json`, by `EvalSample` in `log/_log.py` of version 0.3.298."""

import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from backports.zstd import ZstdError, zipfile

from cotgold.readers.columns import Cell
from cotgold.readers.harnesses.layout import Layout, Record, cells_at, kept, main_grade, with_target
from cotgold.readers.values import as_grade
from schemas.errors import InputError
from schemas.files.json_stream import MAX_RECORD_CHARS, TOO_LONG, parse_json
from schemas.files.rows import FieldFault, Problem, Row, brief, dig, objects

KEYS = ({"epoch", "input", "messages", "output"},)

_DAMAGE = (zipfile.BadZipFile, ZstdError, zlib.error, FieldFault, EOFError, RuntimeError, OSError, KeyError)


def layout(record: Record) -> Layout:
    if record.get("error"):
        reason = brief(dig(record, "error", "message") or record["error"], 80)
        raise FieldFault("error", f"the sample failed ({reason}); run `inspect eval-retry`")
    record = record | {
        key: _attached(record[key], record.get("attachments")) for key in ("messages", "output")
    }
    cells = cells_at(record, messages="messages", model="model")
    if len(objects(dig(record, "output", "choices"))) > 1:
        cells |= cells_at(record, response="output")
    else:
        cells |= cells_at(record, finish_reason="output.choices.0.stop_reason")
        if tokens := dig(record, "output", "usage", "reasoning_tokens"):
            cells["reasoning_tokens"] = Cell("output.usage.reasoning_tokens", tokens)
    rest = kept(source_id=record.get("id"), epoch=record["epoch"], task=record.get("task"))
    grade = _grade(record.get("scores")) if "response" not in cells else None
    rest |= kept(source_correct=grade, sample_metadata=record.get("metadata"))
    target, problem = Cell("target", record.get("target")), Cell("metadata", record.get("metadata"))
    return with_target(Layout("Inspect", cells, rest), target, problem)


def read_log(log: Record) -> list[Row]:
    samples = objects(log.get("samples")) or _no_samples()
    return [Row(f"sample {i}", _shared(log) | sample) for i, sample in enumerate(samples, 1)]


def read_archive(path: Path) -> Iterator[Row | Problem]:
    try:
        with zipfile.ZipFile(path) as archive:
            # A sample that was run again is listed twice, and the later one counts.
            members = {member.filename: member for member in archive.infolist()}
            header = members.get("header.json") or members["_journal/start.json"]
            shared = _shared(_member(archive, header))
            samples = [name for name in members if name.startswith("samples/") and name.endswith(".json")]
            for name in samples or _no_samples():
                try:
                    yield Row(name, shared | _member(archive, members[name]))
                except FieldFault as fault:
                    yield fault.at(name)
    except _DAMAGE as error:
        raise InputError(f"it is a damaged Inspect log ({error}). Copy it again.") from None


def _grade(scores: Any) -> bool | None:
    """The first scorer's grade."""
    value = dig(list(scores.values()), 0, "value") if isinstance(scores, dict) else None
    if isinstance(value, dict):
        return main_grade(value)
    return {"C": True, "I": False, "N": False}.get(str(value), as_grade(value))


def _attached(value: Any, attachments: Any) -> Any:
    """Inspect keeps long texts once, and refers to them."""
    if isinstance(value, str) and value.startswith("attachment://"):
        text = dig(attachments, value.removeprefix("attachment://"))
        if text is None:
            raise FieldFault("attachments", f"{brief(value)} is missing; import the whole log")
        return text
    if isinstance(value, list):
        return [_attached(item, attachments) for item in value]
    if isinstance(value, dict):
        return {key: _attached(item, attachments) for key, item in value.items()}
    return value


def _member(archive: Any, member: Any) -> Record:
    if member.file_size > MAX_RECORD_CHARS:
        raise FieldFault("", TOO_LONG)
    value = parse_json(archive.read(member).decode(errors="replace"))
    if not isinstance(value, dict):
        raise FieldFault("", "is not a JSON object; copy the log again")
    return value


def _shared(log: Record) -> Record:
    return {"model": dig(log, "eval", "model"), "task": dig(log, "eval", "task")}


def _no_samples() -> list[Any]:
    raise InputError("this Inspect log contains no samples. Run the task again without --no-log-samples.")

"""Builds the open set's traces from their source files."""

import csv
import gzip
import io
import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from benchmark.open_set.download import MIRROR_VARIABLE, fetch
from benchmark.open_set.index import IndexedTrace, PinnedFile, TextPiece, text_digest
from schemas.errors import ServiceError
from schemas.protocols import Progress, no_progress
from schemas.trace import MAX_TEXT_CHARS, Trace
from schemas.wording import counted

LOST_REMEDY = f"Run the command again later, or set {MIRROR_VARIABLE} to a copy that has the missing files."


class Resolver:
    """Downloads only what these traces need. If a file is missing, only its own traces are lost."""

    def __init__(self, wanted: Sequence[IndexedTrace], progress: Progress = no_progress) -> None:
        files = dict.fromkeys(piece.file for trace in wanted for piece in trace.pieces())
        self._paths, faults = fetch(files, progress)
        self.lost: dict[str, str] = {}
        """Why a trace cannot be built, by its id."""
        for trace in wanted:
            if file := next((piece.file for piece in trace.pieces() if piece.file in faults), None):
                self.lost[trace.id] = f"{file.path} of {file.repository} {faults[file]}"
        self._wanted = [trace for trace in wanted if trace.id not in self.lost]

    def records(self) -> Iterator[dict[str, Any]]:
        """In the exchange format. Only one source's text, and one parsed file, are in memory at once."""
        for _, group in groupby(self._wanted, lambda trace: trace.source):
            traces = list(group)
            strings = self._read_pieces(traces)
            for trace in traces:
                texts = {
                    name: "".join(piece if isinstance(piece, str) else strings[piece] for piece in pieces)
                    for name, pieces in trace.texts.items()
                }
                if text_digest(texts) == trace.digest:
                    yield trace.fields | texts
                else:
                    self.lost[trace.id] = "the index does not match its files; install cotgold again"

    def traces(self) -> Iterator[Trace]:
        return map(Trace.model_validate, self.records())

    def _read_pieces(self, traces: Sequence[IndexedTrace]) -> dict[TextPiece, str]:
        by_file: dict[PinnedFile, set[TextPiece]] = defaultdict(set)
        for trace in traces:
            for piece in trace.pieces():
                by_file[piece.file].add(piece)
        strings: dict[TextPiece, str] = {}
        for file, pieces in by_file.items():
            parsed = _parse(file.path, self._paths[file])
            strings |= {piece: _string_at(parsed, piece) for piece in pieces}
        return strings


def losses(lost: Mapping[str, str]) -> list[str]:
    """A sentence for each missing file, with the number of traces lost."""
    return [f"{reason}: {counted(n, 'trace')} left out." for reason, n in Counter(lost.values()).items()]


def require_all(lost: Mapping[str, str]) -> None:
    """Raises if any trace is missing. For figures or weights that must be the same for everyone."""
    if lost:
        raise ServiceError(
            "\n".join(["This needs all of its traces, and some are missing.", *losses(lost), LOST_REMEDY])
        )


def _parse(name: str, path: Path) -> Any:
    content = path.read_bytes()
    if name.endswith(".gz"):
        name, content = name.removesuffix(".gz"), gzip.decompress(content)
    text = content.decode("utf-8")
    if name.endswith(".json"):
        return json.loads(text)
    if name.endswith(".jsonl"):
        return [json.loads(line) for line in text.split("\n") if line.strip()]
    if name.endswith(".csv"):
        csv.field_size_limit(max(csv.field_size_limit(), MAX_TEXT_CHARS))
        return list(csv.reader(io.StringIO(text, newline="")))
    return text


def _string_at(parsed: Any, piece: TextPiece) -> str:
    for key in piece.at:
        parsed = parsed[key]
    return str(parsed[slice(*piece.span)] if piece.span else parsed)

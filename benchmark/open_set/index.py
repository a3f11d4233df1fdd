"""The open set's index, labels and splits. They ship with cotgold, and contain no trace's text."""

import csv
import gzip
import hashlib
import json
from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple, TypeGuard

from schemas.annotation import Annotation
from schemas.errors import InputError
from schemas.taxonomy import Split

DATA = Path(__file__).with_name("data")
PREFIX = "open:"
SILVER, SECOND = "silver", "silver-second"

_LABEL_FILES = {SILVER: "labels.jsonl.gz", SECOND: "second-labels.jsonl.gz"}
_PARTS = ("train", "eval")


class PinnedFile(NamedTuple):
    """A file of a GitHub repository, at one commit."""

    repository: str
    commit: str
    path: str
    bytes: int
    sha256: str

    @property
    def location(self) -> str:
        """Its place below the base of a mirror."""
        return f"{self.repository}/{self.commit}/{self.path}"


class TextPiece(NamedTuple):
    """A string within a parsed file, or a span of that string in code points."""

    file: PinnedFile
    at: tuple[str | int, ...]
    span: tuple[int, int] | None


class IndexedTrace(NamedTuple):
    """A trace without its text. Each text is a list of literals and pieces to join."""

    fields: dict[str, Any]
    texts: dict[str, list[str | TextPiece]]
    digest: str

    @property
    def id(self) -> str:
        return str(self.fields["id"])

    @property
    def question_id(self) -> str:
        return str(self.fields["question_id"])

    @property
    def part(self) -> str:
        return str(self.fields["part"])

    @property
    def source(self) -> str:
        return self.id.partition("/")[0]

    def pieces(self, *texts: str) -> list[TextPiece]:
        """Of these texts, or of all."""
        return [p for name in texts or self.texts for p in self.texts[name] if isinstance(p, TextPiece)]


class OpenSet:
    """Reads each of the folder's files when it is first needed."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @cached_property
    def traces(self) -> dict[str, IndexedTrace]:
        """By id, source after source."""
        files = [PinnedFile(**file) for file in json.loads((self._folder / "files.json").read_bytes())]

        def piece(given: Any) -> str | TextPiece:
            if isinstance(given, str):
                return given
            span = tuple(given["span"]) if "span" in given else None
            return TextPiece(files[given["file"]], tuple(given["at"]), span)

        traces = {}
        for row in self._lines("index.jsonl.gz"):
            texts = {name: list(map(piece, pieces)) for name, pieces in row.pop("text").items()}
            digest = row.pop("digest")
            traces[row["id"]] = IndexedTrace(row, texts, digest)
        return traces

    @cached_property
    def sources(self) -> list[str]:
        return list(dict.fromkeys(trace.source for trace in self.traces.values()))

    @cached_property
    def labels(self) -> dict[str, dict[str, Annotation]]:
        """By rater, then by trace id. `storing.with_verdict` completes them.

        Only programs with tests come with a final verdict, so that importing them runs no code.
        """
        tested = {(row["annotator"], row["trace_id"]): row for row in self._rows("verdicts.csv")}
        return {
            rater: {
                line["trace_id"]: Annotation.model_validate(line | tested.get((rater, line["trace_id"]), {}))
                for line in self._lines(name)
            }
            for rater, name in _LABEL_FILES.items()
        }

    @cached_property
    def families(self) -> dict[str, str]:
        return {row["question_id"]: row["family"] for row in self._rows("splits.csv")}

    @cached_property
    def splits(self) -> dict[str, Split]:
        return {row["question_id"]: row["split"] for row in self._rows("splits.csv")}

    @cached_property
    def grades(self) -> dict[str, bool]:
        """Whether the source graded the trace as correct, for measuring the answer checker."""
        return {row["trace_id"]: row["source_correct"] == "true" for row in self._rows("grades.csv")}

    def select(self, name: str) -> list[IndexedTrace]:
        """The traces of `open:all`, of a part such as `open:eval`, or of a source such as `open:gsm8k`."""
        wanted, known = name.removeprefix(PREFIX), ("all", *_PARTS, *self.sources)
        if wanted not in known:
            names = ", ".join(PREFIX + other for other in known)
            raise InputError(f"The open set has no {name!r}. Choose one of: {names}.")
        return [trace for trace in self.traces.values() if wanted in ("all", trace.part, trace.source)]

    def labelled(self, name: str, split: str = "all") -> list[IndexedTrace]:
        """Those of `select` that have silver labels, in the split `dev`, `test` or `all`."""
        return [
            trace
            for trace in self.select(name)
            if trace.id in self.labels[SILVER] and split in ("all", self.splits[trace.question_id])
        ]

    def _lines(self, name: str) -> Iterator[dict[str, Any]]:
        with gzip.open(self._folder / name) as file:
            yield from map(json.loads, file)

    def _rows(self, name: str) -> list[dict[str, Any]]:
        with (self._folder / name).open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file))


_opened = cache(OpenSet)


def open_set() -> OpenSet:
    return _opened(DATA)


def names_open_set(source: object) -> TypeGuard[str]:
    return isinstance(source, str) and source.startswith(PREFIX)


def text_digest(trace: Mapping[str, Any]) -> str:
    """What the index records of a trace's question, reasoning and response."""
    text = "\0".join(trace.get(name) or "" for name in ("question", "reasoning", "response"))
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:16]

"""Tells a file's format by its content, and streams its records."""

import re
import shutil
import tempfile
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from cotgold.readers.delimited import read_delimited
from cotgold.readers.documents import inner_records, read_document
from cotgold.readers.harnesses import inspect_ai, with_run_details
from cotgold.readers.markers import template_turns
from cotgold.readers.xlsx import read_workbook
from schemas.errors import InputError
from schemas.files.encoding import find_encoding, open_bytes, open_text
from schemas.files.json_stream import read_json_rows, read_text
from schemas.files.rows import OtherFile, Problem, Row

MAX_WORKBOOK_BYTES = 500_000_000

_BINARY = {b"PAR1": "Parquet", b"ARROW1": "Arrow", b"\xff\xff\xff\xff": "Arrow", b"PK\x03\x04": "zip"}
_REFUSED = {
    b"\xd0\xcf\x11\xe0": "it is an old or password-protected Office file. Save it as xlsx or CSV.",
    b"%PDF": "it is a PDF. Give the traces as JSON Lines or a table.",
    b"\x80\x04\x95": "it is a pickle, which can run code when opened. Save the data as JSON Lines.",
    b"\x80\x05\x95": "it is a pickle, which can run code when opened. Save the data as JSON Lines.",
    b"SQLite format": "it is a database. Export the table as CSV or JSON Lines.",
    b"version https://git-lfs": "it is only a Git LFS pointer. Fetch the data with `git lfs pull`.",
}


@dataclass
class SourceFile:
    """A file to read. It can be read more than once."""

    name: str
    """The name to use in messages."""
    path: Path
    listed: bool = False
    """Found in a folder, so the user may not have meant it."""
    encoding: str | None = None
    format: str = ""
    notes: list[str] = field(default_factory=list)

    def rows(self, mapping: Mapping[str, str]) -> Iterator[Row | Problem]:
        """Raises `InputError`, naming the source, when no more can be read."""
        with self._naming_errors():
            yield from inner_records(with_run_details(self.path, self._rows(mapping)), mapping)

    def annotation_rows(self) -> Iterator[Row | Problem]:
        """The records of a JSON, Parquet or Arrow file, as they are. Other tables cannot contain nodes."""
        with self._naming_errors():
            head = self._head()
            kind = _binary_kind(head)
            if kind == "zip" or (self.path.suffix.lower() in (".csv", ".tsv") and b"{" not in head[:8]):
                raise InputError(
                    "it is a spreadsheet or an archive. Give annotations as JSON Lines or Parquet."
                )
            if not kind:
                yield from read_json_rows(self.path)
                return
            from cotgold.readers.columnar import read_columnar, without_nulls

            with _unpacked(self.path, head) as path:
                for row in read_columnar(path, parquet=kind == "Parquet"):
                    yield Row(row.where, without_nulls(row.value)) if isinstance(row, Row) else row

    @contextmanager
    def _naming_errors(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            message = str(error).replace(str(self.path), self.name)
            named = message.startswith((self.name, "Cannot read"))
            raise type(error)(message if named else f"{self.name}: {message}") from None

    def _head(self) -> bytes:
        with open_bytes(self.path) as file:
            return file.read(512)

    def _rows(self, mapping: Mapping[str, str]) -> Iterator[Row | Problem]:
        head = self._head()
        if refusal := next((text for start, text in _REFUSED.items() if head.startswith(start)), None):
            raise InputError(refusal)
        if head[257:262] == b"ustar":
            raise InputError("it is a tar archive. Unpack it, and import the folder.")
        kind = _binary_kind(head)
        if not kind:
            yield from self._text_rows(mapping)
            return
        with _unpacked(self.path, head) as path:
            self.format = _zip_format(path) if kind == "zip" else kind
            if self.format == "xlsx":
                yield from read_workbook(path, mapping, self.notes)
            elif self.format == "Inspect log":
                yield from inspect_ai.read_archive(path)
            else:
                from cotgold.readers.columnar import read_columnar

                yield from read_columnar(path, parquet=kind == "Parquet")

    def _text_rows(self, mapping: Mapping[str, str]) -> Iterator[Row | Problem]:
        self.encoding, doubt = find_encoding(self.path, self.encoding)
        if doubt:
            self.notes.append(doubt)
        with open_text(self.path, self.encoding) as file:
            start = file.read(4096).lstrip()
        suffixes = {suffix.lower() for suffix in Path(self.name).suffixes[-2:]}
        table = bool(suffixes & {".csv", ".tsv"})
        if not start:
            raise OtherFile("it is empty. Write the traces to it first.")
        if re.match(r'(```.*\s+)?(\{\s*"|\[\s*[\[{])', start) or suffixes & {".json", ".jsonl", ".ndjson"}:
            self.format = "JSON Lines" if suffixes & {".jsonl", ".ndjson"} else "JSON"
            return read_document(self.path, self.encoding, mapping)
        if not table and (start.startswith(("<|", "<｜", "<think>")) or template_turns(start)):
            self.format = "chat transcript"
            return iter([_transcript(read_text(self.path, self.encoding))])
        if not table and re.fullmatch(r"\d+\s[\d\s]+", start):
            raise OtherFile("it contains token ids. Decode them to text, with the question, and import that.")
        if re.match(r"(?i)<(!doctype|html|\?xml)", start):
            raise InputError("it is a web page or XML. If it was downloaded, fetch the raw file instead.")
        if start.count("\x00") > 8:
            raise InputError(
                "its format is not recognised. Give JSON Lines, JSON, CSV, TSV, xlsx or Parquet."
            )
        self.format = "TSV" if ".tsv" in suffixes else "CSV"
        return read_delimited(self.path, self.encoding, mapping, self.notes)


def _binary_kind(head: bytes) -> str | None:
    return next((kind for start, kind in _BINARY.items() if head.startswith(start)), None)


def _transcript(text: str) -> Row:
    if not (turns := template_turns(text)):
        raise InputError(
            'it has a reply and no question. Write both as JSON Lines: {"question": ..., "response": ...}.'
        )
    return Row("line 1", {"messages": turns})


def _zip_format(path: Path) -> str:
    try:
        with zipfile.ZipFile(path) as archive:
            names, size = set(archive.namelist()), sum(member.file_size for member in archive.infolist())
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise InputError("it is a damaged or incomplete archive. Copy or save it again.") from None
    if names & {"header.json", "_journal/start.json"}:
        return "Inspect log"
    if "xl/workbook.xml" not in names:
        raise InputError("it is an archive, not an xlsx workbook. Unpack it, or save a spreadsheet as xlsx.")
    if size > MAX_WORKBOOK_BYTES:
        raise InputError(f"it unpacks to over {MAX_WORKBOOK_BYTES:,} bytes, the limit. Save it as CSV.")
    return "xlsx"


@contextmanager
def _unpacked(path: Path, head: bytes) -> Iterator[Path]:
    """These formats are read from their end, which a compressed stream does not allow."""
    with path.open("rb") as file:
        plain = file.read(len(head)) == head
    if plain:
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "unpacked")
        with open_bytes(path) as packed, copy.open("wb") as out:
            shutil.copyfileobj(packed, out)
        yield copy

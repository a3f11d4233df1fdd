"""Opens a file as text, whatever its compression and encoding."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, TextIO

from backports import zstd

from schemas.errors import InputError, log

_SAMPLE = 1 << 16
# The UTF-32 marks begin with the UTF-16 ones, so they come first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_UNDECODED = re.compile("[\udc80-\udcff]")


_UNPACKERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh[1-9]1AY&SY": bz2.open,
    b"\xfd7zXZ\x00": lzma.open,
    b"\\(\xb5/\xfd": zstd.open,
}
_DAMAGE = (EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError, OSError)


@contextmanager
def open_bytes(path: Path) -> Iterator[io.BufferedReader]:
    """The file's content, decompressed if its first bytes say so."""
    try:
        raw = path.open("rb")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    with raw:
        head = raw.peek(10)
        unpack = next((unpack for start, unpack in _UNPACKERS.items() if re.match(start, head)), None)
        try:
            yield unpack(raw) if unpack else raw
        except _DAMAGE as error:
            if not unpack or getattr(error, "errno", None):
                raise
            raise InputError(
                f"{path} is a damaged or incomplete archive ({error}). Copy or download it again."
            ) from None


@contextmanager
def open_text(path: Path, encoding: str | None = None) -> Iterator[TextIO]:
    """Line ends stay as they are. A byte that does not decode is kept for `undecoded` to find."""
    encoding, doubt = find_encoding(path, encoding)
    if doubt:
        log.warning("Warning: %s: %s.", path, doubt)
    with open_bytes(path) as raw:
        try:
            yield io.TextIOWrapper(raw, encoding, errors="surrogateescape", newline="")
        except UnicodeError as error:
            raise InputError(
                f"{path} is damaged or is not {encoding} text ({getattr(error, 'reason', error)}). "
                "Save it as UTF-8."
            ) from None


def undecoded(text: str) -> str | None:
    """A message about the first byte of `text` that did not decode, if there is one."""
    found = None if text.isascii() else _UNDECODED.search(text)
    if not found:
        return None
    before = text[max(0, found.start() - 20) : found.start()]
    return (
        f"byte 0x{ord(found[0]) - 0xDC00:02X} after {before!r} is not in the file's encoding; "
        "save the file as UTF-8, or name its --encoding"
    )


def check_encoding(name: str) -> None:
    try:
        b"x".decode(name, "ignore")
    except (LookupError, UnicodeError):
        raise InputError(
            f"{name!r} is not the name of a text encoding. Give one such as cp1252, gb18030 or cp932."
        ) from None


def find_encoding(path: Path, stated: str | None = None) -> tuple[str, str | None]:
    """The encoding, and a warning if it is a guess. A byte order mark overrules what is stated."""
    with open_bytes(path) as raw:
        sample = raw.read1(_SAMPLE)
        for mark, name in _MARKS:
            if sample.startswith(mark):
                return name, None
        if stated:
            return stated, None
        even, odd = sample[0:200:2].count(0), sample[1:200:2].count(0)
        if max(even, odd) > len(sample[:200]) / 8 and min(even, odd) < max(even, odd) / 4:
            return "utf-16-le" if odd > even else "utf-16-be", None
        # Damage is reported when reading reaches it, so that the records before it are kept.
        with suppress(*_DAMAGE):
            while sample and sample.isascii():
                sample = raw.read(_SAMPLE)
            sample += raw.read(_SAMPLE)
    text = codecs.getincrementaldecoder("utf-8")("surrogateescape").decode(sample)
    bad = len(_UNDECODED.findall(text))
    good = len(text) - len(text.encode("ascii", "ignore")) - bad
    # A few invalid bytes affect only their own records, so the file still counts as UTF-8. But some byte
    # pairs of East Asian code pages are also valid UTF-8, so long runs of high bytes need more evidence.
    if good >= bad or (good and not re.search(rb"[\x80-\xff]{6}", sample)):
        return "utf-8", None
    return _legacy_encoding(path, sample)


def _legacy_encoding(path: Path, sample: bytes) -> tuple[str, str]:
    """Guesses Windows-1252 if the non-ASCII bytes come one or two at a time, as accents do.

    Other code pages cannot be told apart safely, so they raise an error.
    """
    western = sample.decode("cp1252", "replace")
    words = re.findall(r"[A-Za-z]{0,12}[^\x00-\x7f]+[A-Za-z]{0,12}", western)
    runs = re.findall(rb"[\x80-\xff]+", sample)
    if "\ufffd" not in western and sum(len(run) for run in runs if len(run) > 1) <= len(runs) / 2 + 2:
        shown = ", ".join(list(dict.fromkeys(words))[:3])
        return (
            "cp1252",
            f"it is not UTF-8, and is read as Windows-1252 ({shown}); if that is wrong, give --encoding",
        )

    from charset_normalizer import from_bytes

    likely = from_bytes(sample[: sample.rfind(b"\n") + 1] or sample).best()
    example = f"--encoding {likely.encoding}" if likely else "--encoding gb18030"
    raise InputError(
        f"{path} is not UTF-8 text. Save it as UTF-8 (in Excel: CSV UTF-8), or name its encoding, "
        f"such as {example}."
    )

"""`SHA256SUMS`, in the form that `sha256sum -c` reads."""

import hashlib
import re
from pathlib import Path

from schemas.errors import InputError

CHECKSUMS = "SHA256SUMS"

# No part of a name starts with a dot, so none can lead out of the folder.
_LINE = re.compile(r"([0-9a-f]{64}) [ *](\w[\w.-]*(?:/\w[\w.-]*)*)")


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def files_in(folder: Path) -> list[str]:
    """Names within the folder, without the hidden files that git, the Hub and file managers add."""
    names = (path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    return sorted(name for name in names if "/." not in f"/{name}")


def write_checksums(folder: Path) -> None:
    lines = [f"{file_digest(folder / name)}  {name}\n" for name in files_in(folder) if name != CHECKSUMS]
    (folder / CHECKSUMS).write_bytes("".join(lines).encode())


def read_checksums(path: Path) -> dict[str, str]:
    sums = {}
    for number, line in enumerate(path.read_bytes().decode(errors="replace").splitlines(), 1):
        if not (match := _LINE.fullmatch(line)):
            raise InputError(
                f"Line {number} of {path} is not a checksum of a release's file. Get a fresh copy."
            )
        sums[match[2]] = match[1]
    return sums

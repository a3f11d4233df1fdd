"""Fetches pinned files into the user's cache. A file is used only if its SHA-256 matches."""

import errno
import hashlib
import os
import time
from collections.abc import Callable, Collection
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import httpx
from filelock import FileLock
from platformdirs import user_cache_path

from benchmark.open_set.index import PinnedFile
from schemas.errors import InputError, ServiceError, log
from schemas.files.home import user_path
from schemas.protocols import Progress, no_progress

MIRROR_VARIABLE, CACHE_VARIABLE = "COTGOLD_OPEN_MIRROR", "COTGOLD_OPEN_CACHE"
DEFAULT_MIRROR = "https://raw.githubusercontent.com"
PAUSES = (1.0, 2.0, 4.0)
"""The seconds before each further try."""

_TIMEOUT = httpx.Timeout(30, connect=5)
_LONGEST_PAUSE = 60
_FAILURES_IN_A_ROW = 3
_CHANGED = "has changed since it was indexed"
_REMEDY = f"set {MIRROR_VARIABLE} to a folder or a base URL that has a copy of the files"


class Fetched(NamedTuple):
    paths: dict[PinnedFile, Path]
    faults: dict[PinnedFile, str]
    """Why each other file is missing, worded to follow the file's name."""


class _FileFault(Exception):
    """Asking again would not help."""


class _PassingFault(Exception):
    """Asking again may help, after `wait` seconds if the host said so."""

    def __init__(self, reason: str, wait: float = 0) -> None:
        super().__init__(reason)
        self.wait = wait


class _HostFault(Exception):
    """The host cannot supply any more files for now."""


def cache_folder() -> Path:
    given = os.environ.get(CACHE_VARIABLE)
    return user_path(given) if given else user_cache_path("cotgold") / "open"


def fetch(files: Collection[PinnedFile], progress: Progress = no_progress) -> Fetched:
    """Raises `ServiceError` if the host cannot be used and the cache has none of the files."""
    cache = cache_folder()
    found = Fetched({file: cache / file.sha256 for file in files if is_intact(cache / file.sha256, file)}, {})
    if not (missing := [file for file in files if file not in found.paths]):
        return found
    mirror = os.environ.get(MIRROR_VARIABLE, "").strip() or DEFAULT_MIRROR
    if not mirror.lower().startswith(("http://", "https://")):
        _find_in_folder(user_path(mirror), missing, found)
        return found
    client = httpx.Client(timeout=_TIMEOUT, follow_redirects=True)
    try:
        with client:
            cache.mkdir(parents=True, exist_ok=True)
            _Download(client, _base_url(mirror), cache, missing, progress).run(found)
    except OSError as error:
        size = _megabytes(sum(file.bytes for file in missing if file not in found.paths))
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        remedy = f"Free {size:,} MB" if full else "Make that folder writable"
        raise InputError(
            f"Cannot write to the open set's cache, {cache} ({error.strerror}). {remedy}, or set "
            f"{CACHE_VARIABLE} to another folder. Then run the command again: it continues where it stopped."
        ) from None
    return found


def is_intact(path: Path, file: PinnedFile) -> bool:
    if not path.is_file() or path.stat().st_size != file.bytes:
        return False
    with path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest() == file.sha256


def _find_in_folder(folder: Path, files: Collection[PinnedFile], found: Fetched) -> None:
    if not folder.is_dir():
        raise InputError(
            f"{MIRROR_VARIABLE} is {folder}, which is not a folder or an http(s) URL. Correct it, or unset "
            "it."
        )
    for file in files:
        if is_intact(path := folder / file.location, file):
            found.paths[file] = path
        else:
            found.faults[file] = _CHANGED if path.exists() else f"is not in {folder}"


def _base_url(mirror: str) -> httpx.URL:
    try:
        if (url := httpx.URL(mirror.rstrip("/") + "/")).host:
            return url
    except httpx.InvalidURL:
        pass
    raise InputError(f"{MIRROR_VARIABLE} is not a valid URL. Write it like https://example.org/mirror.")


class _Download:
    """One file at a time, since GitHub limits the requests of an address."""

    def __init__(
        self, client: httpx.Client, base: httpx.URL, cache: Path, files: list[PinnedFile], progress: Progress
    ) -> None:
        self._client, self._base, self._cache, self._files = client, base, cache, files
        self._host = base.netloc.decode()  # Leaves out any password in the URL.
        self._answered = False
        self._finished = 0
        total = _megabytes(sum(file.bytes for file in files))
        self._show: Callable[[int], None] = lambda done: progress(
            "Downloading (MB)", min(done // 10**6, total - 1), total
        )
        self._show_end: Callable[[], None] = lambda: progress("Downloading (MB)", total, total)

    def run(self, found: Fetched) -> None:
        try:
            self._fetch_each(found)
        except _HostFault as fault:
            said = f"Cannot download from {self._host}: {fault}"
            remedy = f"Check the network and run the command again, or {_REMEDY}."
            if not found.paths:
                raise ServiceError(f"{said}. {remedy}") from None
            log.warning("%s. Continuing with the files that are already downloaded. %s", said, remedy)
            for file in self._files:
                if file not in found.paths:
                    found.faults.setdefault(file, f"could not be downloaded from {self._host}")
        else:
            self._show_end()

    def _fetch_each(self, found: Fetched) -> None:
        failures = 0
        for file in self._files:
            try:
                found.paths[file] = self._fetch(file)
                failures = 0
            except _FileFault as fault:
                found.faults[file] = str(fault)
            except _PassingFault as fault:
                found.faults[file] = f"could not be downloaded in {len(PAUSES) + 1} tries ({fault})"
                if fault.wait or (failures := failures + 1) == _FAILURES_IN_A_ROW:
                    raise _HostFault(str(fault)) from None
            self._finished += file.bytes

    def _fetch(self, file: PinnedFile) -> Path:
        target = self._cache / file.sha256
        with FileLock(self._cache / "lock"):
            if is_intact(target, file):  # Another command has just fetched it.
                return target
            for pause in PAUSES:
                try:
                    return self._try(file, target)
                except _PassingFault as fault:
                    if fault.wait > _LONGEST_PAUSE:
                        raise
                    time.sleep(max(pause, fault.wait))
            return self._try(file, target)

    def _try(self, file: PinnedFile, target: Path) -> Path:
        partial = target.with_suffix(".part")
        try:
            certain = self._receive(file, partial)
        except httpx.RequestError as error:
            reason = str(error).rstrip(".") or type(error).__name__
            unreached = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError)
            if unreached and not self._answered:
                raise _HostFault(f"there is no connection ({reason})") from None
            raise _PassingFault(reason) from None
        if is_intact(partial, file):
            return partial.replace(target)
        partial.unlink(missing_ok=True)
        raise _FileFault(_CHANGED) if certain else _PassingFault("the download does not match its checksum")

    def _receive(self, file: PinnedFile, partial: Path) -> bool:
        """Adds to the partial file. Returns whether that is surely the host's whole file."""
        size = partial.stat().st_size if partial.exists() else 0
        size = size if size < file.bytes else 0
        # A range counts the bytes of the file as it is, and some servers call a .gz file an encoding.
        plain = bool(size) or file.path.endswith(".gz")
        headers = {"Accept-Encoding": "identity" if plain else "gzip"}
        headers |= {"Range": f"bytes={size}-"} if size else {}
        with self._client.stream("GET", self._base.join(quote(file.location)), headers=headers) as reply:
            self._answered = True
            if reply.status_code == httpx.codes.REQUESTED_RANGE_NOT_SATISFIABLE:
                return False
            _check_status(reply)
            resumed = reply.status_code == httpx.codes.PARTIAL_CONTENT
            size = size if resumed else 0
            with partial.open("ab" if resumed else "wb") as out:
                for chunk in reply.iter_raw() if plain else reply.iter_bytes():
                    size += out.write(chunk)
                    self._show(self._finished + size)
                    if size > file.bytes:
                        break
            # A reply that states no length looks the same whether it ended or was cut.
            framed = "content-length" in reply.headers or "transfer-encoding" in reply.headers
            return not resumed and (framed or size >= file.bytes)


def _check_status(reply: httpx.Response) -> None:
    status = reply.status_code
    if status == httpx.codes.TOO_MANY_REQUESTS:
        after = reply.headers.get("retry-after", "")
        wait = max(float(after) if after.isdecimal() else 0, PAUSES[0])
        raise _PassingFault("HTTP 429, too many requests from this address for now", wait)
    if reply.is_server_error or status == httpx.codes.REQUEST_TIMEOUT:
        raise _PassingFault(f"HTTP {status}")
    if not reply.is_success:
        gone = status in (httpx.codes.NOT_FOUND, httpx.codes.GONE)
        raise _FileFault(f"{'is gone' if gone else 'was refused'} (HTTP {status})")


def _megabytes(size: int) -> int:
    return max(1, round(size / 10**6))

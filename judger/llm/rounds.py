"""Runs an LLM judge through batch files, a round at a time: replies in, the next requests out."""

import glob
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TextIO

from judger.llm.batch import Collector, read_reply_line, request_line
from judger.llm.chat_format import Call, Reply, Trouble
from judger.llm.judge import LlmJudge
from schemas.errors import InputError
from schemas.files.atomic import STANDARD_OUTPUT, replacing
from schemas.files.json_stream import read_json_rows
from schemas.files.rows import Problem
from schemas.protocols import Memory, Progress, no_progress

MOST_REQUESTS = 50_000
MOST_BYTES = 200_000_000
_PAGE = 500
_REQUEST = re.compile(rb'\{"custom_id": "[\w-]+", "method": "POST"')


@dataclass
class Intake:
    """What files of replies brought."""

    stored: int = 0
    already: int = 0
    uncounted: int = 0
    """Stored replies that do not say how long their prompt was."""
    unanswered: Counter[str] = field(default_factory=Counter)
    """The provider's errors, counted by message. Those requests are written again."""
    fatal: str | None = None
    """Set where every request met an error that no retry can fix, such as a wrong model name."""
    problems: list[str] = field(default_factory=list)
    """Lines that could not be read."""


@dataclass
class Round:
    """What must be asked next."""

    requests: Counter[str] = field(default_factory=Counter)
    """The pending requests, by stage."""
    files: list[Path] = field(default_factory=list)


def take_replies(
    cache: Memory,
    paths: Sequence[Path],
    progress: Progress = no_progress,
    read_line: Callable[[Any], tuple[str, Reply | Trouble]] = read_reply_line,
) -> Intake:
    """Puts the replies in the cache.

    Only the first reply to a request is kept, so a file can be read twice.
    """
    for path in paths:
        if not path.is_file():
            raise InputError(f"There is no file {path}. Give --batch-in the output file of a batch.")
    intake = Intake()
    page: dict[str, Any] = {}
    kinds = set()
    for path in paths:
        problems, read = [], 0
        for row in read_json_rows(path):
            if isinstance(row, Problem):
                problems.append(f"{path}: {row}")
                continue
            try:
                call_id, result = read_line(row.value)
            except InputError as error:
                problems.append(f"{path}: {row.where}: {error}")
                continue
            read += 1
            if not isinstance(result, Reply):
                intake.unanswered[f"{result.message} {result.remedy.format(key='your batch')}".strip()] += 1
                kinds.add(result.kind)
            elif call_id in page or cache.get(call_id) is not None:
                intake.already += 1
            else:
                page[call_id] = result.model_dump()
                intake.stored += 1
                intake.uncounted += result.outcome != "refused" and not result.prompt_tokens
            if len(page) == _PAGE:
                cache.put_many(page)
                page.clear()
                progress("Reading replies", intake.stored, 0)
        cache.put_many(page)
        page.clear()
        if problems and not read:
            raise InputError(f"{problems[0]}.")
        intake.problems += problems
    if kinds == {"stop"} and not (intake.stored or intake.already):
        intake.fatal = intake.unanswered.most_common(1)[0][0]
    return intake


@contextmanager
def batch_round(judge: LlmJudge, out: Path | None, retry_failed: bool) -> Iterator[tuple[LlmJudge, Round]]:
    """A judge that makes no call. It uses the cached replies, and writes its next requests to `out`."""
    pending: set[str] = set()
    with ExitStack() as stack:
        parts = _Parts(out, stack) if out else None
        result = Round(files=parts.paths if parts else [])

        def collect(call: Call) -> None:
            if call.id not in pending:
                pending.add(call.id)
                result.requests[call.stage] += 1
                if parts:
                    parts.write(request_line(call, judge.settings))

        # One thread, so that the same round always gives the same file.
        settings = judge.settings.replace(concurrency=1)
        yield replace(judge, settings=settings, transport=Collector(collect, retry_failed)), result
    if parts:
        parts.remove_stale()


def write_requests(out: Path, lines: Iterable[dict[str, Any]]) -> list[Path]:
    """Returns `out` and its further parts."""
    with ExitStack() as stack:
        parts = _Parts(out, stack)
        for line in lines:
            parts.write(line)
    parts.remove_stale()
    return parts.paths


def check_batch_out(out: Path | None, replies: Sequence[Path]) -> None:
    if out == STANDARD_OUTPUT:
        raise InputError("--batch-out needs a file, since a large round is written in parts. Name one.")
    if out and out.is_dir():  # An empty name is the current folder.
        raise InputError(f"--batch-out needs a file, and {out.resolve()} is a folder. Name a file.")
    if out and out.resolve() in [path.resolve() for path in replies]:
        raise InputError(f"--batch-out would overwrite the replies in {out}. Name another file.")


def _check_replaceable(path: Path) -> None:
    """Refuses to overwrite other files, so that a typo cannot destroy the user's traces or paid replies."""
    if path.is_file() and not _is_request_file(path):
        raise InputError(
            f"--batch-out would overwrite {path}, which is not a request file of an earlier round. Name "
            "another file."
        )


def _is_request_file(path: Path) -> bool:
    """A round with no requests leaves an empty one."""
    with path.open("rb") as file:
        start = file.read(200)
    return not start.strip() or bool(_REQUEST.match(start))


class _Parts:
    """FILE.jsonl, and FILE.part2.jsonl and so on for what is beyond the limits of one batch."""

    def __init__(self, first: Path, stack: ExitStack) -> None:
        self.paths: list[Path] = []
        self._first = first
        self._stack = stack
        self._file = self._open(first)

    def write(self, request: dict[str, Any]) -> None:
        line = json.dumps(request, ensure_ascii=False) + "\n"
        size = len(line.encode())
        if self._lines and (self._lines == MOST_REQUESTS or self._bytes + size > MOST_BYTES):
            self._file = self._open(self._first.with_stem(f"{self._first.stem}.part{len(self.paths) + 1}"))
        self._file.write(line)
        self._lines += 1
        self._bytes += size

    def remove_stale(self) -> None:
        """A part left from a larger round would be sent, and paid for, again."""
        for path in self._first.parent.glob(f"{glob.escape(self._first.stem)}.part*"):
            numbered = re.fullmatch(rf"{re.escape(self._first.stem)}\.part\d+", path.stem)
            stale = numbered and path.suffix == self._first.suffix and path not in self.paths
            if stale and path.is_file() and _is_request_file(path):
                path.unlink()

    def _open(self, path: Path) -> TextIO:
        _check_replaceable(path)
        self.paths.append(path)
        self._lines = self._bytes = 0
        return self._stack.enter_context(replacing(path))

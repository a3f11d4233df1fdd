"""Shows progress on standard error: a bar on a terminal, and elsewhere a line every few seconds."""

import sys
import time
from typing import TYPE_CHECKING

from schemas.wording import printable

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

_LINE_SECONDS = 5


class ProgressDisplay:
    """It starts at the first call, and again after `close`. A total of 0 is unknown."""

    def __init__(self) -> None:
        self._bar: Progress | None = None
        self._tasks: dict[str, TaskID] = {}
        self._due: float | None = None

    def __call__(self, what: str, done: int, total: int) -> None:
        if sys.stderr.isatty():
            self._bar = self._bar or _start_bar()
            if what not in self._tasks:
                self._tasks[what] = self._bar.add_task(printable(what), total=total or None)
            self._bar.update(self._tasks[what], completed=done, total=total or None)
            return
        self._due = self._due or time.monotonic() + _LINE_SECONDS
        if 0 < done == total or time.monotonic() >= self._due:
            print(
                f"{printable(what)}: {done:,}" + (f"/{total:,}" if total else ""), file=sys.stderr, flush=True
            )
            self._due = None

    def close(self) -> None:
        if self._bar:
            self._bar.stop()
        self._bar, self._tasks, self._due = None, {}, None


def _start_bar() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
    bar = Progress(*columns, TimeRemainingColumn(), console=Console(stderr=True), redirect_stdout=False)
    bar.start()
    return bar


progress = ProgressDisplay()

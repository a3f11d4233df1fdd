"""The interfaces that the stages receive, so that none of them touches the database."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Protocol, runtime_checkable

from schemas.annotation import Annotation
from schemas.provenance import JudgeInfo, Usage
from schemas.trace import Trace

Progress = Callable[[str, int, int], None]
"""A callback that gets (what, done, total) as long work advances."""


def no_progress(what: str, done: int, total: int) -> None:
    """The `Progress` that shows nothing."""


class Memory(Protocol):
    """JSON values by key. A `put` is durable when it returns, and safe from any thread."""

    def get(self, key: str) -> Any | None: ...

    def put(self, key: str, value: Any) -> None:
        self.put_many({key: value})

    def put_many(self, values: Mapping[str, Any]) -> None:
        """Stores all the values in one transaction."""

    def items(self, prefix: str = "") -> Iterator[tuple[str, Any]]:
        """The entries whose key starts with `prefix`, in the order of their keys."""
        ...


class DictMemory(Memory):
    """A `Memory` that lasts as long as the process."""

    def __init__(self) -> None:
        self._values: dict[str, Any] = {}

    def get(self, key: str) -> Any | None:
        return self._values.get(key)

    def put_many(self, values: Mapping[str, Any]) -> None:
        self._values.update(values)

    def items(self, prefix: str = "") -> Iterator[tuple[str, Any]]:
        return ((key, self._values[key]) for key in sorted(self._values) if key.startswith(prefix))


@runtime_checkable
class Judge(Protocol):
    """Makes an annotation of a trace. It can be pickled, so that other processes can run it."""

    @property
    def info(self) -> JudgeInfo: ...

    def annotate(self, trace: Trace) -> Annotation:
        """A valid annotation. Its `judging` and `final_verdict` are filled in where absent.

        Raises `JudgeFailure` when this trace cannot be judged, `Deferred` when it must wait, and any
        other `CotgoldError` when the whole run must stop.
        """
        ...


@runtime_checkable
class ConcurrentJudge(Judge, Protocol):
    """A judge that waits on a service. It runs on `concurrency` threads, and not in other processes."""

    @property
    def concurrency(self) -> int | None: ...


@runtime_checkable
class PaidJudge(Judge, Protocol):
    """A judge whose calls cost money."""

    @property
    def spent(self) -> Usage:
        """What its calls from this process have cost. Replies from a cache do not count."""
        ...

    def stop(self) -> None:
        """Make no further call. A run that is interrupted calls this."""

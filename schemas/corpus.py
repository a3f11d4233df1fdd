"""What an operation reads and writes, so that no stage depends on where the data is kept."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from difflib import get_close_matches
from pathlib import Path
from typing import Literal, NamedTuple, Protocol, TypeVar

from schemas.annotation import GOLD, Annotation, Failure
from schemas.errors import InputError
from schemas.protocols import Memory
from schemas.provenance import JudgeInfo, Usage
from schemas.record import digest
from schemas.taxonomy import RaterKind, Split
from schemas.trace import Trace

COLLECTED_NAMES = "collected-names"
"""The `Memory` namespace that stores the sampling settings of each collection, by its name."""
COLLECTED_GAPS = "collected-gaps"
"""The `Memory` namespace that stores each `MissingTrace`, under the id that its trace would have."""

PAGE = 100
"""How many records are held in memory at once."""

Pair = tuple[Trace, Annotation]
_Item = TypeVar("_Item")


class TraceHead(NamedTuple):
    """A trace without its text."""

    id: str
    question_id: str
    model: str
    domain: str | None
    characters: int
    summarised: bool


class MissingTrace(NamedTuple):
    """A sample that gave no trace, in `collect` or in `import`."""

    model: str
    replied: bool
    """There was a reply, without reasoning. Otherwise the request failed."""


class Rater(NamedTuple):
    name: str
    kind: RaterKind
    judge: JudgeInfo | None
    annotations: int
    """Current and valid ones."""


class GoldSet(NamedTuple):
    annotations: list[Annotation]
    """In the order of trace ids, each with its tier."""
    unresolved: list[str]
    """The traces on which people differ, and which have no valid adjudication. They have no gold."""


class Outcome(NamedTuple):
    """What became of one record. `updated` is a trace with new details, or an annotation's new revision."""

    status: Literal["stored", "updated", "unchanged", "refused"]
    field: str = ""
    reason: str = ""


def pages(
    items: Iterable[_Item], size: int = PAGE, length: Callable[[_Item], int] = lambda _: 0, limit: int = 0
) -> Iterator[list[_Item]]:
    """Yields lists of `size` items.

    A list ends early when the `length` of its items adds up to over `limit`.
    """
    page, total = [], 0
    for item in items:
        page.append(item)
        total += length(item)
        if len(page) == size or total > limit:
            yield page
            page, total = [], 0
    if page:
        yield page


def within_limit(ids: Iterable[str], limit: int | None) -> list[str]:
    """What `--limit` takes: a random sample that is the same in every run, and part of every larger one."""
    return sorted(ids, key=digest)[:limit]


class Corpus(Protocol):
    """Traces and their annotations, read-only: a workspace, a release, or lists in memory.

    Records come in the order of trace ids. An id that is not in the corpus is skipped.
    """

    @abstractmethod
    def traces(self, ids: Iterable[str] | None = None) -> Iterator[Trace]: ...

    @abstractmethod
    def raters(self) -> list[Rater]: ...

    @abstractmethod
    def annotated_ids(self, rater: str, valid: bool | None = True) -> list[str]: ...

    @abstractmethod
    def annotations(
        self, rater: str, ids: Iterable[str] | None = None, valid: bool | None = True
    ) -> Iterator[Annotation]:
        """What is stored under a name: the valid annotations, the invalid ones (False) or all (None)."""

    @abstractmethod
    def failures(self, rater: str) -> list[Failure]: ...

    @abstractmethod
    def gold(self) -> GoldSet: ...

    @abstractmethod
    def families(self) -> dict[str, str]:
        """The family of each question id."""

    @abstractmethod
    def splits(self) -> dict[str, Split]:
        """The split of each question id."""

    def heads(self) -> list[TraceHead]:
        traces = self.traces()
        return [
            TraceHead(t.id, t.question_id, t.model, t.domain, len(t.reasoning), t.summarised) for t in traces
        ]

    def gaps(self) -> list[MissingTrace]:
        """Only the workspace that collected or imported the samples has a record of them."""
        return []

    def trace_ids(self) -> list[str]:
        return [head.id for head in self.heads()]

    def trace(self, trace_id: str) -> Trace:
        for trace in self.traces([trace_id]):
            return trace
        ids = self.trace_ids()
        near = [other for other in ids if trace_id in other][:3] or get_close_matches(trace_id, ids)
        hint = f"Did you mean {' or '.join(near)}?" if near else "List them with `cotgold status --traces`."
        raise InputError(f"The workspace has no trace {trace_id!r}. {hint}")

    def rater(self, name: str) -> Rater:
        raters = {rater.name: rater for rater in self.raters()}
        if name not in raters:
            remedy = "Add one with `cotgold judge` or `cotgold import-labels`."
            hint = f"It has: {', '.join(raters)}." if raters else remedy
            raise InputError(f"The workspace has no rater {name!r}. {hint}")
        return raters[name]

    def labels(self, rater: str, ids: Iterable[str] | None = None) -> Iterator[Annotation]:
        """A rater's valid annotations. Gold is a rater too."""
        if rater != GOLD:
            return self.annotations(self.rater(rater).name, ids)
        wanted = None if ids is None else set(ids)
        return (a for a in self.gold().annotations if wanted is None or a.trace_id in wanted)

    def disputed(self, rater: str, ids: Collection[str] | None = None) -> list[str]:
        """The traces that this rater lacks because of an open dispute. Only gold has any."""
        unresolved = self.gold().unresolved if rater == GOLD else []
        return [trace_id for trace_id in unresolved if ids is None or trace_id in ids]

    def pairs(self, rater: str, ids: Iterable[str] | None = None) -> Iterator[Pair]:
        """Like `labels`, but each annotation is paired with its trace."""
        return self.with_traces(self.labels(rater, ids))

    def with_traces(self, annotations: Iterable[Annotation]) -> Iterator[Pair]:
        """Pairs each annotation with its trace, in the order given."""
        for page in pages(annotations):
            traces = {trace.id: trace for trace in self.traces(a.trace_id for a in page)}
            yield from ((traces[annotation.trace_id], annotation) for annotation in page)

    def failed(self, rater: str) -> dict[str, Usage]:
        """What each failed trace cost, by its id. An invalid annotation is a failure too."""
        invalid = dict.fromkeys(self.annotated_ids(rater, valid=False), Usage())
        return invalid | {failure.trace_id: failure.usage for failure in self.failures(rater)}


class WritableCorpus(Corpus, Protocol):
    """A corpus that also keeps what an operation makes. Each `add` is one transaction."""

    folder: Path

    @abstractmethod
    def memory(self, namespace: str) -> Memory: ...

    @abstractmethod
    def lock(self, job: str) -> AbstractContextManager[None]:
        """Keeps a second command from doing the same job at once."""

    @abstractmethod
    def add_traces(self, traces: Sequence[Trace]) -> list[Outcome]: ...

    @abstractmethod
    def add_annotations(self, annotations: Sequence[Annotation]) -> list[Outcome]:
        """A changed annotation becomes a new revision. An invalid one is kept, and marked so."""

    @abstractmethod
    def add_failures(self, failures: Sequence[Failure]) -> None:
        """A failure is kept until the trace is judged successfully."""

    @abstractmethod
    def revisions(self, rater: str, trace_id: str) -> list[Annotation]:
        """Every revision, oldest first."""

    @abstractmethod
    def questions(self) -> dict[str, str]:
        """The text of each question id, as its first trace has it."""

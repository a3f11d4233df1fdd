"""What an import did, source by source."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar

from schemas.errors import InputError
from schemas.files.rows import Problem
from schemas.result import Summarised
from schemas.trace import Trace

_COUNTS = ("stored", "updated", "unchanged", "skipped")


class Notes:
    """Warnings about records, each shown once, with where it first applied and how often."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._first: dict[str, str] = {}

    def add(self, note: str, *place: str) -> None:
        self._counts[note] += 1
        self._first.setdefault(note, ", ".join(place))

    def lines(self) -> list[str]:
        more = {note: f" and {count - 1:,} more" for note, count in self._counts.items() if count > 1}
        return [f"{place}{more.get(note, '')}: {note}." for note, place in self._first.items()]


@dataclass
class SourceReport:
    source: str
    format: str = ""
    columns: dict[str, list[str]] = field(default_factory=dict)
    """For each field of a trace, the columns or options that filled it."""
    stored: int = 0
    updated: int = 0
    """Traces with new details, or annotations with a new revision."""
    unchanged: int = 0
    problems: list[Problem] = field(default_factory=list)
    """One for each skipped record."""
    error: str | None = None
    """Why the source could not be used, or not to its end."""
    readable: int = 0
    """The traces that could be read, whether or not they were stored."""

    @property
    def skipped(self) -> int:
        return len(self.problems)

    def count(self, status: str) -> None:
        setattr(self, status, getattr(self, status) + 1)

    def give_up(self) -> None:
        """Sets the error of a source in which no record could be read, from its most common problem."""
        if not self.problems:
            self.error = f"{self.source} contains no records. Check that it is the right file."
            return
        fault = Counter(problem[1:] for problem in self.problems).most_common(1)[0][0]
        example = next(problem for problem in self.problems if problem[1:] == fault)
        rest = f" None of its {self.skipped:,} records can be used." if self.skipped > 1 else ""
        self.error = f"{self.source}, {example}.{rest}"

    def to_json(self) -> dict[str, Any]:
        return {
            "source": self.source,
            "format": self.format,
            "columns": self.columns,
            **{name: getattr(self, name) for name in _COUNTS},
            **({"readable": self.readable} if self.readable else {}),
            "problems": [problem._asdict() for problem in self.problems],
            "error": self.error,
        }


@dataclass(repr=False)
class ImportReport(Summarised):
    """What an import stored and skipped. `sources` has the details of each file."""

    sources: list[SourceReport] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    trace_ids: list[str] = field(default_factory=list, repr=False)
    """The ids of the imported traces that are now in the workspace, in the order that they were read."""
    raters: list[str] = field(default_factory=list)
    """The names that annotations were stored under."""
    preview: list[Trace] | None = None
    """Only for a preview: the first traces, as they would be stored."""

    _shown: ClassVar = ("stored", "updated", "unchanged", "skipped", "warnings")

    @property
    def stored(self) -> int:
        return sum(source.stored for source in self.sources)

    @property
    def updated(self) -> int:
        return sum(source.updated for source in self.sources)

    @property
    def unchanged(self) -> int:
        return sum(source.unchanged for source in self.sources)

    @property
    def skipped(self) -> int:
        return sum(source.skipped for source in self.sources)

    def to_json(self) -> dict[str, Any]:
        return {
            **{name: getattr(self, name) for name in _COUNTS},
            "sources": [source.to_json() for source in self.sources],
            **({"raters": self.raters} if self.raters else {}),
            "warnings": self.warnings,
            **({} if self.preview is None else {"preview": [trace.to_exchange() for trace in self.preview]}),
        }

    def raise_if_unusable(self) -> None:
        if any(source.error for source in self.sources):
            raise UnusableSource(self)

    def _rows(self) -> Iterator[dict[str, Any]]:
        shown = ("source", "format", *_COUNTS, "error")
        return ({name: getattr(source, name) for name in shown} for source in self.sources)


class UnusableSource(InputError):
    """A source could not be used. The others were imported, as `report` says."""

    def __init__(self, report: ImportReport) -> None:
        super().__init__("\n".join(source.error for source in report.sources if source.error))
        self.report = report

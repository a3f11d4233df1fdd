"""A first pass over the sources, for what no single record shows.

It keeps no text but the requests of batches, and the problems that replies name by their id.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from cotgold.readers.columns import names_a_question
from cotgold.readers.drafts import Draft, Options, read_drafts
from cotgold.readers.formats import SourceFile
from cotgold.readers.grades import find_grade
from cotgold.readers.harnesses.services import batch_request, is_batch_reply
from cotgold.readers.identity import question_key, same_sample, sample_marks
from cotgold.readers.paths import find
from cotgold.readers.reference_check import Choice, ReferenceCheck
from cotgold.readers.references import code_tests
from schemas.errors import InputError
from schemas.files.rows import FieldFault, Problem, Row
from schemas.protocols import Progress
from schemas.record import storable
from schemas.trace import Trace

_PROBLEM_COLUMNS = {
    *("task_id", "prompt", "text", "entry_point", "canonical_solution", "code", "source_file"),
    *("test", "test_list", "test_imports", "test_setup_code", "challenge_test_list"),
}


class _Use(NamedTuple):
    """One use of an id."""

    question_id: str
    model: str
    marks: dict[str, str]
    reasoning: int
    """Its hash."""

    def differs_as_a_sample(self, other: "_Use") -> bool:
        models = {self.model, other.model} - {"unknown"}
        return self.question_id == other.question_id and (
            len(models) > 1 or not same_sample(self.marks, other.marks)
        )


@dataclass
class Findings:
    """About one source."""

    records: int = 0
    requests: int = 0
    """Lines of a batch's input."""
    problems: int = 0
    """Coding problems with their tests and no reply."""
    mapped: set[str] = field(default_factory=set)
    """The columns named by `--map` that some record has."""
    first: dict[str, Any] = field(default_factory=dict)
    """The first record, while it lacks a column that `--map` names."""
    graded: bool = False
    """Some record has the column that `--grades` names."""
    ungraded: dict[str, Any] = field(default_factory=dict)
    """The first record that lacks it."""
    ids_number_questions: bool = False
    longest_unopened: Counter[str] = field(default_factory=Counter)
    """By model, the longest reasoning that has a closing marker and no opening one."""
    opens_itself: set[str] = field(default_factory=set)
    """The models that wrote an opening marker."""


class Survey:
    def __init__(self, sources: list[SourceFile], options: Options) -> None:
        self.findings = {source.path: Findings() for source in sources}
        self._sources = sources
        self._options = options
        self._requests: dict[str, dict[Path, dict[str, Any]]] = {}
        self._answered: set[tuple[str, Path]] = set()
        self._problems: dict[str, tuple[Path, dict[str, Any]]] = {}
        self._references = ReferenceCheck()
        self.used_problems: set[Path] = set()
        """The files of problems whose tests some reply has taken."""

    def run(self, stored: Callable[[Iterable[str]], Iterable[Trace]], progress: Progress) -> None:
        """`stored` gives the workspace's traces of some ids."""
        uses: dict[str, list[tuple[Findings, _Use]]] = {}
        read = 0
        for source in self._sources:
            findings = self.findings[source.path]
            for draft in self._drafts(source, findings):
                self._note_markers(draft, findings)
                self._references.add(source.path, draft)
                if given := draft.fields.get("id"):
                    text = hash(storable(draft.reply.reasoning or draft.reply.text))
                    use = _Use(question_key(draft), draft.model, sample_marks(draft.metadata), text)
                    uses.setdefault(given, []).append((findings, use))
                if (read := read + 1) % 1000 == 0:
                    progress("Reading", read, 0)
        # An id that several models or samples of one question share is the question's id.
        for alike in uses.values():
            if any(alike[0][1].differs_as_a_sample(use) for _, use in alike[1:]):
                for findings, _ in alike:
                    findings.ids_number_questions = True
        for trace in stored(uses):
            held = _Use(trace.question_id, trace.model, sample_marks(trace.metadata), hash(trace.reasoning))
            for findings, use in uses[trace.id]:
                # With the same text it is the same trace, whose model's name has been corrected.
                findings.ids_number_questions |= use.reasoning != held.reasoning and use.differs_as_a_sample(
                    held
                )

    def choice(self, source: SourceFile) -> Choice:
        """What the replies and their grades show about the source's reference."""
        return self._references.choice(source.path)

    def joined(self, record: Any, source: SourceFile) -> Any:
        """A line of a batch's output with its request, or a program with its problem."""
        if not isinstance(record, dict):
            return record
        if not is_batch_reply(record):
            return self._with_problem(record) if self._problems else record
        name = str(record["custom_id"])
        inputs = self._requests.get(name, {})
        beside = {path: request for path, request in inputs.items() if path.parent == source.path.parent}
        inputs = beside or inputs
        if not inputs:
            if self._requests:
                raise FieldFault("custom_id", f"no input file has {name!r}; give this batch's input file")
            return record
        first, *others = inputs.values()
        if any(other != first for other in others):
            raise FieldFault("custom_id", f"several input files have {name!r}; import one batch at a time")
        self._answered |= {(name, path) for path in inputs}
        return first | record

    def unanswered(self, source: SourceFile) -> list[str]:
        """The ids of a batch input's requests that no output has."""
        names = (name for name, inputs in self._requests.items() if source.path in inputs)
        return [name for name in names if (name, source.path) not in self._answered]

    def _with_problem(self, record: dict[str, Any]) -> dict[str, Any]:
        # OpenCompass writes the problem's id as the gold answer.
        name = str(record.get("task_id", record.get("gold")))
        if name not in self._problems or code_tests(record):
            return record
        path, problem = self._problems[name]
        self.used_problems.add(path)
        asks = "origin_prompt" in record or names_a_question(record, self._options.columns)
        return {key: value for key, value in problem.items() if not (asks and key == "prompt")} | record

    def _drafts(self, source: SourceFile, findings: Findings) -> Iterator[Draft]:
        # Faults are reported by the second pass.
        with suppress(InputError):
            for row in _rows(source.rows(self._options.columns)):
                findings.records += 1
                if request := batch_request(row.value):
                    findings.requests += 1
                    self._requests.setdefault(str(row.value["custom_id"]), {})[source.path] = request
                    continue
                record = row.value
                if isinstance(record, dict):
                    self._note_columns(record, findings)
                    if problem := coding_problem(record):
                        findings.problems += 1
                        self._problems[str(record["task_id"])] = source.path, problem
                        continue
                    # A batch's input may come later, and the markers in its replies do not depend on it.
                    if is_batch_reply(record):
                        record = {"request": "?"} | record
                with suppress(FieldFault):
                    drafts = read_drafts(record, self._options)
                    if (column := self._options.grades) and drafts and not findings.graded:
                        findings.graded = bool(find_grade(record, drafts[0], column))
                        findings.ungraded = findings.ungraded or (record if isinstance(record, dict) else {})
                    yield from drafts

    def _note_columns(self, record: dict[str, Any], findings: Findings) -> None:
        wanted = set(self._options.columns.values())
        for column in wanted - findings.mapped:
            with suppress(FieldFault):
                if not column or is_batch_reply(record) or find(record, column):
                    findings.mapped.add(column)
        findings.first = {} if wanted <= findings.mapped else findings.first or record

    @staticmethod
    def _note_markers(draft: Draft, findings: Findings) -> None:
        if draft.reply.marking == "closing":
            longest = max(findings.longest_unopened[draft.model], len(draft.reply.reasoning))
            findings.longest_unopened[draft.model] = longest
        elif draft.reply.marking != "none":
            findings.opens_itself.add(draft.model)


def coding_problem(record: dict[str, Any]) -> dict[str, Any] | None:
    """The question and the tests of a line of HumanEval or MBPP, which has these columns and no others."""
    if "task_id" not in record or not record.keys() <= _PROBLEM_COLUMNS or not code_tests(record):
        return None
    tests = {
        name: value for name, value in record.items() if name.startswith("test") or name == "entry_point"
    }
    return {"prompt": record.get("prompt", record.get("text")), **tests}


def _rows(rows: Iterable[Row | Problem]) -> Iterator[Row]:
    return (row for row in rows if isinstance(row, Row))

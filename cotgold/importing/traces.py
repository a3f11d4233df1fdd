"""Stores the traces of users' files, in batches, so that a killed import is finished by running it again."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from cotgold.readers.columns import USUAL_NAMES, check_mapping
from cotgold.readers.drafts import NO_COLUMN, Options
from cotgold.readers.formats import SourceFile
from cotgold.readers.harnesses import is_side_file
from cotgold.readers.identity import same_sample, sample_marks
from cotgold.readers.overlaps import Overlaps
from cotgold.readers.replies import read_conversation
from cotgold.readers.report import ImportReport, Notes, SourceReport
from cotgold.readers.sources import open_sources
from cotgold.readers.survey import Survey
from cotgold.readers.traces import Found, TraceReader
from cotgold.readers.values import as_domain
from cotgold.store import Store
from cotgold.store.skipped import ReplyKey, record_skipped
from schemas.corpus import Outcome, pages
from schemas.errors import InputError
from schemas.files.encoding import check_encoding
from schemas.files.rows import OtherFile, Problem
from schemas.protocols import Progress, no_progress
from schemas.record import digest
from schemas.trace import FIXED_FIELDS, TEXT_FIELDS, Trace

_NO_OPTIONS = Options()
_PREVIEWED = 3
_BATCH_TRACES = 200
_BATCH_CHARACTERS = 8_000_000
_MISREAD = (
    "version 0.1.0 stored this trace with a few-shot example as its question, so its figures are wrong; it "
    "was not changed; to fix it, import the file into a new workspace"
)
_REPEAT = (
    "a duplicate of an earlier record, stored once; if it is another sample, give it an id of its own or "
    "a `sample` column"
)


def import_traces(
    store: Store,
    sources: Sequence[str | Path],
    options: Options = _NO_OPTIONS,
    encoding: str | None = None,
    progress: Progress = no_progress,
) -> ImportReport:
    """A bad record is listed in the report. A source with no good one raises, after the others are stored."""
    options = checked_options(options, encoding)
    with open_sources(sources, store.folder, progress, encoding) as files, store.lock("importing traces"):
        return _TraceImport(store, files, options, progress).run()


def preview_traces(
    workspace: Path, sources: Sequence[str | Path], options: Options, encoding: str | None, progress: Progress
) -> ImportReport:
    """What `import_traces` would report, if the workspace in this folder were empty."""
    options = checked_options(options, encoding)
    with open_sources(sources, workspace, progress, encoding) as files:
        return _TraceImport(None, files, options, progress).run()


def checked_options(options: Options, encoding: str | None) -> Options:
    if options.domain and not as_domain(options.domain):
        raise InputError(f"{options.domain!r} is not a domain. Give math, general, programming or pcb.")
    if options.grades is not None and not options.grades.strip():
        raise InputError("--grades is empty. Name the column that contains the grades.")
    if encoding:
        check_encoding(encoding)
    return replace(
        options, columns=check_mapping(options.columns), domain=options.domain and as_domain(options.domain)
    )


class _TraceImport:
    """With no store it is a preview: it reads the sources as an import into an empty workspace would."""

    def __init__(
        self, store: Store | None, sources: list[SourceFile], options: Options, progress: Progress
    ) -> None:
        self._store = store
        self._sources = sources
        self._options = options
        self._progress = progress
        self._held = {head.id: head for head in store.heads()} if store else {}
        self._survey = Survey(sources, options)
        self._overlaps = Overlaps()
        self._report = ImportReport(preview=None if store else [])
        self._seen: dict[str, tuple[int, ...]] = {}
        self._adopters: dict[str, str] = {}
        self._without_reasoning: Counter[ReplyKey] = Counter()
        self._notes = Notes()
        self._done = 0

    def run(self) -> ImportReport:
        self._survey.run(self._stored, self._progress)
        findings = self._survey.findings
        inputs = [s for s in self._sources if 0 < findings[s.path].requests == findings[s.path].records]
        problems = [s for s in self._sources if 0 < findings[s.path].problems == findings[s.path].records]
        replies = [s for s in self._sources if s not in inputs and s not in problems]
        passed_over = [*filter(None, map(self._import, replies))]
        passed_over += filter(None, map(self._check_batch_input, inputs))
        passed_over += filter(None, map(self._check_problems, problems))
        if not self._report.sources:
            raise InputError("\n".join(passed_over) or "Name a file to import.")
        self._report.warnings += [*(f"Ignored {reason}" for reason in passed_over), *self._notes.lines()]
        self._report.trace_ids = list(self._seen) if self._store else []
        if self._store and self._seen:  # With no trace at all, the options were probably wrong.
            record_skipped(self._store, self._without_reasoning, self._seen)
        self._warn_of_overlaps()
        if self._done:
            self._progress("Importing", self._done, self._done)
        self._report.raise_if_unusable()
        return self._report

    def _stored(self, ids: Iterable[str]) -> Iterable[Trace]:
        return self._store.traces(self._held.keys() & ids) if self._store else ()

    def _add(self, traces: list[Trace]) -> list[Outcome]:
        if self._store:
            return self._store.add_traces(traces)
        self._report.preview = [*(self._report.preview or ()), *traces][:_PREVIEWED]
        return [Outcome("stored")] * len(traces)

    def _import(self, source: SourceFile) -> str | None:
        """Returns the reason, if the source is a folder's file of another kind."""
        reader = TraceReader(source, self._options, self._survey, self._notes)
        part = SourceReport(source.name)
        try:
            for batch in pages(_records(reader, part), _BATCH_TRACES, _characters, _BATCH_CHARACTERS):
                part.readable += sum(isinstance(item, Found) for item in batch)
                self._store_batch(batch, part)
        except OtherFile as other:
            return str(other)
        if not part.readable and source.listed and is_side_file(source.path):
            return f"{source.name}: it contains a harness's scores or settings."
        if not part.readable and not part.error:
            part.give_up()
            if source.listed and source.format == "JSON" and (lacking := _lacking(part)):
                return f"{source.name}: it is one object with no {lacking}."
        self._without_reasoning += reader.without_reasoning
        if not self._store:
            part.stored = part.unchanged = 0
        names_layout = source.format.startswith(reader.layout)  # As "Inspect log" does.
        part.format = source.format if names_layout else f"{source.format}, {reader.layout}"
        part.columns = {n: reader.columns[n] for n in (*USUAL_NAMES, "grades") if n in reader.columns}
        self._report.sources.append(part)
        return None

    def _store_batch(self, batch: list[Found | Problem], part: SourceReport) -> None:
        found = [item for item in batch if isinstance(item, Found)]
        former = {name for item in found if item.trace.id not in self._held for name in item.former_ids}
        former.update(name for item in found for name in item.example_ids)
        earlier = {trace.id: trace for trace in self._stored(former)}
        traces = [
            self._misread(item, earlier, part) or self._as_stored_before(item, earlier) for item in found
        ]
        # An id is stored once in an import: a later record's details would undo the first one's each time.
        firsts: dict[str, Trace] = {}
        for trace in traces:
            if trace.id not in self._seen:
                firsts.setdefault(trace.id, trace)
        outcomes = dict(zip(firsts, self._add(list(firsts.values())), strict=True))
        remaining = iter(traces)
        for item in batch:
            if isinstance(item, Problem):
                part.problems.append(item)
            elif (trace := next(remaining)).id in self._seen:
                self._repeat(trace, item.where, part)
            # Where the first record of an id was refused, the next has its turn.
            elif (outcome := outcomes.pop(trace.id, None) or self._add([trace])[0]).status == "refused":
                part.problems.append(
                    Problem(item.where, outcome.field, _advice(outcome.field, outcome.reason))
                )
            else:
                part.count(outcome.status)
                self._seen[trace.id] = _marks(trace)
                self._overlaps.add(trace)
        self._done += len(batch)
        self._progress("Importing", self._done, 0)

    def _repeat(self, trace: Trace, where: str, part: SourceReport) -> None:
        marks = zip(FIXED_FIELDS, self._seen[trace.id], _marks(trace), strict=True)
        if name := next((name for name, first, own in marks if first != own), None):
            reason = (
                f"an earlier record of this import has the id {trace.id!r} with a different {name}, and that "
                "one is kept; remove the wrong one, or give this one a new id"
            )
            part.problems.append(Problem(where, name, _advice(name, reason)))
        else:
            part.count("unchanged")
            self._notes.add(_REPEAT, part.source, where)

    def _misread(self, found: Found, earlier: Mapping[str, Trace], part: SourceReport) -> Trace | None:
        """The trace as 0.1.0 misread it. It stays, since labels depend on it and a copy would count twice."""
        trace = found.trace
        for held in (earlier[name] for name in found.example_ids if name in earlier):
            if (
                held.question != trace.question
                and held.question == read_conversation(trace.metadata["earlier_turns"]).question
                and (held.reasoning, held.response) == (trace.reasoning, trace.response)
            ):
                self._notes.add(_MISREAD, part.source, found.where)
                return held
        return None

    def _as_stored_before(self, found: Found, earlier: Mapping[str, Trace]) -> Trace:
        """Importing again with `--model` or `--map id=` fixes the stored traces, and makes no copies."""
        trace = found.trace
        for held in (earlier[name] for name in found.former_ids if name in earlier):
            if (
                trace.id not in self._held
                and all(getattr(held, name) == getattr(trace, name) for name in TEXT_FIELDS)
                and held.model in ("unknown", trace.model)
                and same_sample(sample_marks(held.metadata), sample_marks(trace.metadata))
                and self._adopters.setdefault(held.id, trace.id) == trace.id
            ):
                metadata = {k: v for k, v in trace.metadata.items() if (k, v) != ("source_id", held.id)}
                return trace.replace(id=held.id, question_id=held.question_id, metadata=metadata)
        return trace

    def _check_batch_input(self, source: SourceFile) -> str | None:
        unanswered = self._survey.unanswered(source)
        if len(unanswered) < self._survey.findings[source.path].requests:
            if unanswered:
                count = f"{len(unanswered):,} of its requests, such as {unanswered[0]!r}"
                self._report.warnings.append(f"{source.name}: the batch's output has no reply to {count}.")
            return None
        return self._unused(source, "a batch's requests. Give its output too: cotgold import INPUT OUTPUT")

    def _check_problems(self, source: SourceFile) -> str | None:
        if source.path in self._survey.used_problems:
            return None
        return self._unused(
            source, "coding problems and no replies. Give the replies too, with their task_id"
        )

    def _unused(self, source: SourceFile, holds: str) -> str | None:
        reason = f"{source.name}: it contains {holds}."
        if source.listed:
            return reason
        self._report.sources.append(SourceReport(source.name, source.format, error=reason))
        return None

    def _warn_of_overlaps(self) -> None:
        overlaps = self._overlaps
        near = [
            head.id
            for head in self._held.values()
            if head.id not in self._seen
            and (head.characters in overlaps.lengths or head.question_id in overlaps.question_ids)
        ]
        for trace in self._stored(near):
            overlaps.add(trace, imported=False)
        self._report.warnings += overlaps.warnings()


def _records(reader: TraceReader, part: SourceReport) -> Iterator[Found | Problem]:
    """What was read before a file turned out damaged is still given."""
    try:
        yield from reader
    except InputError as error:
        if isinstance(error, OtherFile) and reader.source.listed:
            raise
        part.error = str(error)


def _characters(item: Found | Problem) -> int:
    return sum(len(getattr(item.trace, name)) for name in TEXT_FIELDS) if isinstance(item, Found) else 0


def _marks(trace: Trace) -> tuple[int, ...]:
    """Hashes of the fields that must be equal in two records with the same id."""
    return tuple(int(digest(getattr(trace, name))[:15], 16) for name in FIXED_FIELDS)


def _lacking(part: SourceReport) -> str | None:
    """The missing field that shows that a file's only record is not a trace, if there is one."""
    if part.skipped != 1:
        return None
    _, name, message = part.problems[0]
    return name if name == "question" else "reply" if message.startswith(NO_COLUMN) else None


def _advice(field: str, reason: str) -> str:
    return (
        f"{reason}; if the ids only number rows or questions, add --map id="
        if field in TEXT_FIELDS
        else reason
    )

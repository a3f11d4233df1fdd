"""Stores annotations that were made elsewhere. Only valid ones are kept."""

from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from annotate.tasks import was_pulled
from benchmark.open_set.index import PREFIX, open_set
from cotgold.readers.annotations import node_texts, read_annotation, unstated_layers
from cotgold.readers.formats import SourceFile
from cotgold.readers.released_rows import text_fault
from cotgold.readers.report import ImportReport, Notes, SourceReport
from cotgold.readers.sources import open_files
from cotgold.store import Store
from judger.answers import final_verdict
from release.sharing import SHARED_BY, own_lab
from schemas.annotation import GOLD, Annotation
from schemas.corpus import pages
from schemas.errors import InputError, JudgeFailure
from schemas.files.rows import FieldFault, Problem, Row
from schemas.protocols import Progress, no_progress
from schemas.taxonomy import Condition
from schemas.trace import Trace
from schemas.validity import find_faults, find_warnings


def import_labels(
    store: Store,
    sources: Sequence[str | Path],
    *,
    name: str | None = None,
    condition: Condition | None = None,
    progress: Progress = no_progress,
) -> ImportReport:
    """Store the annotations of files in the exchange format, all under `name` if it is given.

    `condition` says whether the people who made them worked `blind` or `assisted`. A bad line is listed
    in the report. A file with no annotation in it raises `UnusableSource`, after the others are stored.
    """
    if name is not None and not name.strip():
        raise InputError("The name is empty. Give one, or leave --name out.")
    job = _LabelImport(store, name, condition, progress)
    with open_files(sources) as files, store.lock("importing labels"):
        for file in files:
            job.read(file)
    report = job.finish()
    report.raise_if_unusable()
    return report


class _LabelImport:
    def __init__(
        self, store: Store, name: str | None, condition: Condition | None, progress: Progress
    ) -> None:
        self._store = store
        self._name = name
        self._lab = own_lab(store)
        self._condition = condition
        self._progress = progress
        self._report = ImportReport()
        self._seen: dict[tuple[str, str], tuple[str, str]] = {}
        self._texts: deque[list[Any]] = deque()
        """What the nodes quote, for each line that is read and not yet checked."""
        self._notes = Notes()
        self._done = 0

    def read(self, file: SourceFile) -> None:
        self._report.sources.append(part := SourceReport(file.name, "annotations"))
        read = False
        for batch in pages(self._lines(file, part)):
            read = read or any(isinstance(line, Row) for line in batch)
            self._store_batch(batch, part)
            self._done += len(batch)
            self._progress("Importing", self._done, 0)
        if not read and not part.error:
            part.give_up()

    def finish(self) -> ImportReport:
        report = self._report
        report.raters = sorted({name for name, _ in self._seen})
        report.trace_ids = list(dict.fromkeys(trace_id for _, trace_id in self._seen))
        report.warnings = self._notes.lines()
        if self._done:
            self._progress("Importing", self._done, self._done)
        return report

    def _lines(self, file: SourceFile, part: SourceReport) -> Iterator[Row | Problem]:
        try:
            for row in file.annotation_rows():
                if isinstance(row, Problem):
                    yield row
                    continue
                try:
                    annotation = read_annotation(row.value, self._name, self._condition)
                except FieldFault as fault:
                    yield fault.at(row.where)
                    continue
                for layer in unstated_layers(row.value):
                    note = (
                        f"`{layer}` is left out, and counts as empty; if the rater was not asked for it, "
                        "list what they were asked for in `layers`"
                    )
                    self._notes.add(note, f"{part.source}, {row.where}")
                self._texts.append(node_texts(row.value))
                yield Row(row.where, annotation)
        except InputError as error:
            part.error = str(error)

    def _store_batch(self, batch: list[Row | Problem], part: SourceReport) -> None:
        given: list[Annotation] = [line.value for line in batch if isinstance(line, Row)]
        traces = {trace.id: trace for trace in self._store.traces(a.trace_id for a in given)}
        # Only a line that leaves something out, or may replace a person's work, needs what is stored.
        compared = [a for a in given if a.final_verdict is None or a.annotator_kind == "human"]
        held = {
            (name, old.trace_id): old
            for name in {annotation.annotator for annotation in compared}
            for old in self._store.annotations(name, (a.trace_id for a in compared if a.annotator == name))
        }
        checked = [line if isinstance(line, Problem) else self._check(line, traces, part) for line in batch]
        checked = [self._complete(line, traces, held) if isinstance(line, Row) else line for line in checked]
        complete = [line.value for line in checked if isinstance(line, Row)]
        results = zip(complete, self._store.add_annotations(complete), strict=True)
        for line in checked:
            if line is None:
                part.count("unchanged")
            elif isinstance(line, Problem):
                part.problems.append(line)
            else:
                annotation, outcome = next(results)
                if outcome.status == "refused":
                    part.problems.append(Problem(line.where, outcome.field, outcome.reason))
                    del self._seen[annotation.annotator, annotation.trace_id]
                else:
                    part.count(outcome.status)
                    where = f"{part.source}, {line.where}"
                    self._note_departures(annotation, where)
                    if outcome.status == "updated":
                        self._note_replaced(held.get((annotation.annotator, annotation.trace_id)), where)

    def _check(self, line: Row, traces: dict[str, Trace], part: SourceReport) -> Row | Problem | None:
        """None for a line that repeats an earlier one."""
        annotation: Annotation = line.value
        texts = self._texts.popleft()
        if annotation.trace_id not in traces:
            indexed = SHARED_BY in annotation.metadata and open_set().traces.get(annotation.trace_id)
            command = f"cotgold import {PREFIX}{indexed.source}" if indexed else "cotgold import"
            message = f"there is no trace {annotation.trace_id!r}; store it first with `{command}`"
            return Problem(line.where, "trace_id", message)
        if self._lab and annotation.metadata.get(SHARED_BY) == self._lab:
            message = (
                "is a person whose labels were shared from this workspace, and would count twice; remove the "
                "line"
            )
            return Problem(line.where, "annotator", message)
        if fault := text_fault(texts, annotation, traces[annotation.trace_id].reasoning):
            return fault.at(line.where)
        # A verdict that a line lacks is computed later, so it is not an error.
        completed = annotation.replace(final_verdict=annotation.final_verdict or "undecided")
        if faults := find_faults(completed, traces[annotation.trace_id].reasoning):
            more = f" (and {len(faults) - 1} more)" if len(faults) > 1 else ""
            return Problem(line.where, faults[0].field, faults[0].message + more)
        key = annotation.annotator, annotation.trace_id
        if key not in self._seen:
            self._seen[key] = f"{part.source}, {line.where}", annotation.digest
            return line
        where, first = self._seen[key]
        if first == annotation.digest:
            return None
        remedy = (
            "leave --name out if they come from two raters"
            if self._name
            else "remove the one that is outdated"
        )
        message = f"{key[0]} has another annotation of {key[1]!r} in {where}, which is kept; {remedy}"
        return Problem(line.where, "trace_id", message)

    def _complete(
        self, line: Row, traces: dict[str, Trace], held: dict[tuple[str, str], Annotation]
    ) -> Row | Problem:
        """Adds the final verdict. If the answer checker fails on one line, the others are still stored."""
        annotation: Annotation = line.value
        try:
            return Row(line.where, _completed(annotation, traces[annotation.trace_id], held))
        except JudgeFailure as fault:
            del self._seen[annotation.annotator, annotation.trace_id]
            message = f"is not given, and {fault.reason} Then import the file again, or give the verdict"
            return Problem(line.where, "final_verdict", message)

    def _note_departures(self, annotation: Annotation, where: str) -> None:
        for warning in find_warnings(annotation):
            self._notes.add(warning.message, f"{where}, {warning.field}")
        if _lacks_condition(annotation) and not annotation.scheme:
            self._notes.add(
                "the file does not say whether the person saw a pre-label; give --condition blind or "
                "assisted",
                where,
            )

    def _note_replaced(self, old: Annotation | None, where: str) -> None:
        if old and old.annotator != GOLD and was_pulled(old):
            self._notes.add(
                f"this replaced the work of {old.annotator} from an audit; if that was a mistake, import "
                f"the file with another --name, and have {old.annotator} add a comment to each task and "
                "press Update",
                where,
            )


def _lacks_condition(annotation: Annotation) -> bool:
    return annotation.annotator_kind == "human" and not annotation.audit and annotation.annotator != GOLD


def _completed(annotation: Annotation, trace: Trace, held: dict[tuple[str, str], Annotation]) -> Annotation:
    """If a line only lacks what an earlier import added to it, the stored annotation stays."""
    if old := held.get((annotation.annotator, annotation.trace_id)):
        added = {
            name: getattr(old, name) for name in ("final_verdict", "audit") if not getattr(annotation, name)
        }
        if annotation.replace(**added).digest == old.digest:
            return old
    if annotation.final_verdict:
        return annotation
    return annotation.replace(final_verdict=final_verdict(trace, annotation.nodes).verdict)

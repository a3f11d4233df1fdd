"""Decides what becomes of each new trace or annotation, within one transaction."""

import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from sqlmodel import Session, col, delete, select

from cotgold.store.records import read_record, stored_trace
from cotgold.store.tables import AnnotationRow, FailureRow, MemoryRow, RaterRow, TraceRow
from schemas.annotation import Annotation
from schemas.corpus import COLLECTED_NAMES, Outcome, pages
from schemas.provenance import JudgeInfo
from schemas.taxonomy import RaterKind
from schemas.trace import COLLECTED_WITH, FIXED_FIELDS, TEXT_FIELDS, Trace
from schemas.validity import find_faults


def id_pages(ids: Iterable[str]) -> Iterator[list[str]]:
    return pages(sorted(set(ids)))


def add_traces(session: Session, traces: Sequence[Trace]) -> list[Outcome]:
    rows = {row.id: row for row in _within(session, select(TraceRow), TraceRow.id, (t.id for t in traces))}
    collected = {model: _collected_with(session, model) for model in {trace.model for trace in traces}}
    return [
        _other_settings(trace, rows, collected[trace.model]) or _add_trace(session, rows, trace)
        for trace in traces
    ]


def add_annotations(session: Session, annotations: Sequence[Annotation]) -> list[Outcome]:
    ids, names = {a.trace_id for a in annotations}, {a.annotator for a in annotations}
    traces = dict(_within(session, select(TraceRow.id, TraceRow.record), TraceRow.id, ids))
    raters = {row.name: row for row in session.exec(select(RaterRow))}
    query = select(AnnotationRow).where(AnnotationRow.latest, col(AnnotationRow.rater).in_(names))
    latest = {(row.rater, row.trace_id): row for row in _within(session, query, AnnotationRow.trace_id, ids)}
    outcomes = [
        _refusal(session, traces, raters, a)
        or _revise(session, latest, raters[a.annotator], traces[a.trace_id], a)
        for a in annotations
    ]
    judged = [a for a, outcome in zip(annotations, outcomes, strict=True) if outcome.status != "refused"]
    for name in names:
        for page in id_pages(a.trace_id for a in judged if a.annotator == name):
            session.exec(
                delete(FailureRow).where(col(FailureRow.rater) == name, col(FailureRow.trace_id).in_(page))
            )
    return outcomes


def _within(session: Session, query: Any, column: str, ids: Iterable[str]) -> Iterator[Any]:
    return (row for page in id_pages(ids) for row in session.exec(query.where(col(column).in_(page))).all())


def rater_row(name: str, kind: RaterKind, judge: JudgeInfo | None) -> RaterRow:
    fingerprint, record = (judge.fingerprint, judge.model_dump_json()) if judge else ("", None)
    return RaterRow(name=name, kind=kind, fingerprint=fingerprint, judge=record)


def _trace_row(trace: Trace) -> TraceRow:
    head = trace.model_dump(include={"id", "question_id", "model", "domain", "summarised"})
    return TraceRow(**head, characters=len(trace.reasoning), record=trace.model_dump_json())


def _collected_with(session: Session, model: str) -> Any:
    """The settings with which `collect` stored traces under this name, if it has."""
    row = session.get(MemoryRow, (COLLECTED_NAMES, model))
    return json.loads(row.value) if row else None


def _other_settings(trace: Trace, rows: dict[str, TraceRow], settings: Any) -> Outcome | None:
    """Two models or two sets of settings under one name would be ranked as one, with no way to undo it."""
    held = trace.id in rows and rows[trace.id].model == trace.model
    if settings is None or held or trace.metadata.get(COLLECTED_WITH) == settings:
        return None
    reason = (
        f"the name {trace.model!r} is used by traces from `collect`, and this one does not have their "
        "settings; give its model another name, or use a new workspace"
    )
    return Outcome("refused", "model", reason)


def _add_trace(session: Session, rows: dict[str, TraceRow], trace: Trace) -> Outcome:
    if trace.id not in rows:
        rows[trace.id] = _trace_row(trace)
        session.add(rows[trace.id])
        return Outcome("stored")
    held = stored_trace(trace.id, rows[trace.id].record)
    # A detail that the new record lacks is kept, so importing without --license erases nothing.
    details = trace.model_dump(exclude_defaults=True) | {"metadata": held.metadata | trace.metadata}
    if trace.question_id == Trace(question=trace.question, reasoning=trace.reasoning).question_id:
        del details["question_id"]
    merged = held.replace(**details)
    for name in FIXED_FIELDS:
        if getattr(held, name) != getattr(merged, name) and (
            name in TEXT_FIELDS or _labelled(session, trace.id)
        ):
            reason = (
                f"trace {trace.id!r} is already stored with a different {name}, which cannot change "
                "because labels depend on it; give this one a new id, or use a new workspace"
            )
            return Outcome("refused", name, reason)
    if Trace.model_validate_json(merged.model_dump_json()) == held:
        return Outcome("unchanged")
    rows[trace.id].sqlmodel_update(_trace_row(merged))
    return Outcome("updated")


def _labelled(session: Session, trace_id: str) -> bool:
    return bool(session.exec(select(AnnotationRow.id).where(AnnotationRow.trace_id == trace_id)).first())


def _refusal(
    session: Session, traces: dict[str, str], raters: dict[str, RaterRow], annotation: Annotation
) -> Outcome | None:
    """Why the annotation cannot be stored. If its rater's name is new, the rater is added."""
    name, kind = annotation.annotator, annotation.annotator_kind
    if annotation.trace_id not in traces:
        return Outcome("refused", "trace_id", f"there is no trace {annotation.trace_id!r}; import it first")
    judge = annotation.judging.judge if annotation.judging and kind == "judge" else None
    if name not in raters:
        raters[name] = rater_row(name, kind, judge)
        session.add(raters[name])
        session.flush()
    held = raters[name]
    if (held.kind, held.fingerprint) == (kind, judge.fingerprint if judge else ""):
        return None
    other = "another judge" if held.kind == kind else f"a {held.kind} rater"
    return Outcome("refused", "annotator", f"the name {name!r} belongs to {other}; choose another --name")


def _revise(
    session: Session,
    latest: dict[tuple[str, str], AnnotationRow],
    rater: RaterRow,
    trace: str,
    annotation: Annotation,
) -> Outcome:
    key, record = (rater.name, annotation.trace_id), annotation.model_dump_json()
    last = latest.get(key)
    if last and read_record(Annotation, last.record) == Annotation.model_validate_json(record):
        return Outcome("unchanged")
    if last:
        last.latest = False
    latest[key] = AnnotationRow(
        rater=rater.name,
        trace_id=annotation.trace_id,
        revision=last.revision + 1 if last else 1,
        latest=True,
        valid=not find_faults(annotation, stored_trace(annotation.trace_id, trace).reasoning),
        fingerprint=rater.fingerprint,
        stored_at=datetime.now(UTC).isoformat(),
        record=record,
    )
    session.add(latest[key])
    return Outcome("updated" if last else "stored")

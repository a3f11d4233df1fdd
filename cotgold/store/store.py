"""Traces, annotations and failures, in and out of the database."""

import errno
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, Self, cast

from filelock import FileLock, Timeout
from sqlmodel import col, delete, func, select

import agreement
import annotate
from cotgold.store.database import URL_VARIABLE, Database, database_url, network_remedy
from cotgold.store.disk import network_file_system
from cotgold.store.memory import StoredMemory
from cotgold.store.records import RecordReader, stored_trace
from cotgold.store.skipped import skipped_gaps
from cotgold.store.tables import AnnotationRow, FailureRow, RaterRow, TraceRow
from cotgold.store.upgrade import upgrade
from cotgold.store.writing import add_annotations, add_traces, id_pages, rater_row
from schemas.annotation import GOLD, Annotation, Failure
from schemas.corpus import COLLECTED_GAPS, GoldSet, MissingTrace, Outcome, Rater, TraceHead, WritableCorpus
from schemas.errors import InputError, ServiceError, log
from schemas.files.home import user_path
from schemas.protocols import DictMemory, Memory
from schemas.provenance import JudgeInfo
from schemas.record import digest
from schemas.taxonomy import RaterKind, Split, Verdict
from schemas.trace import USER_VERDICT, Trace

# These are computed from the traces, so a read-only workspace can keep them in memory.
_DERIVED = ("families-cache", "splits")
_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)


class Store(WritableCorpus):
    def __init__(self, folder: Path, url: str | None = None) -> None:
        self.folder = user_path(folder).resolve()
        location = database_url(self.folder, url or os.environ.get(URL_VARIABLE))
        self.database = Database(location)
        self._records = RecordReader()
        self._derived: dict[str, Memory] = {}
        try:
            if not self.database.read_only:
                (self.folder / "locks").mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"Cannot use {folder} as the workspace ({error.strerror}). Name a folder with --workspace."
            ) from None
        # SQLite does not wait for its turn while a new file is being switched to a write-ahead log.
        with self._locked("open"):
            upgrade(self.database, self.folder)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.database.engine.dispose()

    def memory(self, namespace: str) -> Memory:
        stored = StoredMemory(self.database, namespace)
        if not (self.database.read_only and namespace in _DERIVED):
            return stored
        if namespace not in self._derived:
            self._derived[namespace] = DictMemory()
            self._derived[namespace].put_many(dict(stored.items()))
        return self._derived[namespace]

    def lock(self, job: str) -> AbstractContextManager[None]:
        """Waits for other commands that do the same job. The lock of a killed process is freed."""
        return self._locked(digest(job)[:16], job)

    @contextmanager
    def _locked(self, name: str, job: str | None = None) -> Iterator[None]:
        if self.database.read_only:
            yield
            return
        lock = FileLock(self.folder / "locks" / name)
        try:
            held = lock.acquire(timeout=0 if job else -1)
        except Timeout:
            log.warning("Waiting for another command that is busy with %s in this workspace.", job)
            held = lock.acquire(timeout=-1)
        except (NotImplementedError, OSError) as error:
            if isinstance(error, OSError) and error.errno not in _NO_LOCKS:
                raise
            kind = network_file_system(self.folder) or "of an unknown kind"
            raise ServiceError(
                f"The workspace {self.folder} cannot be locked. {network_remedy(kind)}"
            ) from None
        with held:
            yield

    def add_traces(self, traces: Sequence[Trace]) -> list[Outcome]:
        with self.database.writing() as session:
            return add_traces(session, traces)

    def traces(self, ids: Iterable[str] | None = None) -> Iterator[Trace]:
        for page in id_pages(self.trace_ids() if ids is None else ids):
            query = select(TraceRow.id, TraceRow.record).where(col(TraceRow.id).in_(page))
            yield from (stored_trace(*row) for row in self._all(query.order_by(TraceRow.id)))

    def user_verdicts(self) -> dict[str, Verdict | None]:
        """The user's grades by trace id. Only the graded traces are read from the database."""
        query = select(TraceRow.id).where(col(TraceRow.record).contains(f'"{USER_VERDICT}":'))
        return {trace.id: trace.user_verdict for trace in self.traces(self._all(query))}

    def trace_ids(self) -> list[str]:
        return self._all(select(TraceRow.id).order_by(TraceRow.id))

    def known_ids(self, ids: Iterable[str] | None) -> set[str] | None:
        """The ids that a caller asked for, if any. One that is not stored is an error."""
        if ids is None:
            return None
        wanted = set(ids)
        if unknown := wanted.difference(self.trace_ids()):
            raise InputError(f"The workspace has no trace {min(unknown)!r}. Import it first.")
        return wanted

    def heads(self) -> list[TraceHead]:
        query = select(*(getattr(TraceRow, name) for name in TraceHead._fields)).order_by(TraceRow.id)
        return [TraceHead(*row) for row in self._all(query)]

    def gaps(self) -> list[MissingTrace]:
        noted = dict(self.memory(COLLECTED_GAPS).items())
        filled = set(self.trace_ids()) if noted else set()
        return [
            MissingTrace(*gap) for trace_id, gap in noted.items() if trace_id not in filled
        ] + skipped_gaps(self)

    def questions(self) -> dict[str, str]:
        firsts = self._all(select(func.min(TraceRow.id)).group_by(TraceRow.question_id))
        return dict(sorted((trace.question_id, trace.question) for trace in self.traces(firsts)))

    def raters(self) -> list[Rater]:
        valid = _current(select(AnnotationRow.rater, func.count()), valid=True)
        counts = dict(self._all(valid.group_by(AnnotationRow.rater)))
        return [
            Rater(
                row.name,
                cast(RaterKind, row.kind),
                JudgeInfo.model_validate_json(row.judge) if row.judge else None,
                counts.get(row.name, 0),
            )
            for row in self._all(select(RaterRow).order_by(RaterRow.name))
        ]

    def claim_name(self, name: str, judge: JudgeInfo, redo: bool = False) -> None:
        """Give a name to a judge. With `redo`, another judge's work under it becomes old revisions."""
        if name == GOLD or not name.strip():
            raise InputError(f"A judge cannot be named {name!r}. Choose another --name.")
        with self.database.writing() as session:
            held = session.get(RaterRow, name)
            if held and held.fingerprint == judge.fingerprint:
                return
            if held and held.kind != "judge":
                raise InputError(f"The name {name!r} belongs to a {held.kind} rater. Choose another --name.")
            used = session.exec(_current(select(AnnotationRow.id), name).limit(1)).first()
            if used and not redo:
                raise InputError(
                    f"The name {name!r} is used by a judge with other settings, prompts or weights. "
                    "Choose another --name to keep both, or judge every trace again with "
                    "`cotgold judge --redo`."
                )
            session.exec(delete(FailureRow).where(col(FailureRow.rater) == name))
            session.merge(rater_row(name, "judge", judge))

    def add_annotations(self, annotations: Sequence[Annotation]) -> list[Outcome]:
        with self.database.writing() as session:
            return add_annotations(session, annotations)

    def annotated_ids(self, rater: str, valid: bool | None = True) -> list[str]:
        query = _current(select(AnnotationRow.trace_id), rater, valid)
        return self._all(query.order_by(AnnotationRow.trace_id))

    def annotations(
        self, rater: str, ids: Iterable[str] | None = None, valid: bool | None = True
    ) -> Iterator[Annotation]:
        for page in id_pages(self.annotated_ids(rater, valid) if ids is None else ids):
            query = _current(select(AnnotationRow.trace_id, AnnotationRow.record), rater, valid)
            query = query.where(col(AnnotationRow.trace_id).in_(page))
            yield from self._records.read(
                Annotation, rater, self._all(query.order_by(AnnotationRow.trace_id))
            )

    def revisions(self, rater: str, trace_id: str) -> list[Annotation]:
        query = select(AnnotationRow.trace_id, AnnotationRow.record)
        query = query.where(AnnotationRow.rater == rater, AnnotationRow.trace_id == trace_id)
        return list(self._records.read(Annotation, rater, self._all(query.order_by(col(AnnotationRow.id)))))

    def add_failures(self, failures: Sequence[Failure]) -> None:
        with self.database.writing() as session:
            for failure in failures:
                record = failure.model_dump_json()
                session.merge(FailureRow(rater=failure.annotator, trace_id=failure.trace_id, record=record))

    def failures(self, rater: str) -> list[Failure]:
        query = select(FailureRow.trace_id, FailureRow.record).where(FailureRow.rater == rater)
        return list(self._records.read(Failure, rater, self._all(query.order_by(FailureRow.trace_id))))

    def gold(self) -> GoldSet:
        return annotate.find_gold(self)

    def families(self) -> dict[str, str]:
        return agreement.question_families(self)

    def splits(self) -> dict[str, Split]:
        return agreement.question_splits(self)

    def _all(self, query: Any) -> list[Any]:
        with self.database.reading() as session:
            return list(session.exec(query))


def _current(query: Any, rater: str | None = None, valid: bool | None = None) -> Any:
    """Latest revisions only, and of a judge only those with its present fingerprint."""
    query = query.select_from(AnnotationRow).join(RaterRow)
    query = query.where(AnnotationRow.latest, AnnotationRow.fingerprint == RaterRow.fingerprint)
    if valid is not None:
        query = query.where(AnnotationRow.valid == valid)
    return query if rater is None else query.where(AnnotationRow.rater == rater)

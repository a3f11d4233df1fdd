"""Moves a judge's work to another name."""

from sqlmodel import Session, col, delete, select

from cotgold.store.tables import AnnotationRow, FailureRow, RaterRow
from schemas.annotation import Annotation, Failure
from schemas.corpus import pages


def rename_judge(session: Session, old: str, new: str) -> None:
    """Every revision and failure moves. `new` must be free, and `old` is free afterwards."""
    rater = session.get_one(RaterRow, old)
    session.add(RaterRow(**rater.model_dump() | {"name": new}))
    session.flush()
    for page in pages(session.exec(select(AnnotationRow.id).where(AnnotationRow.rater == old)).all()):
        for row in session.exec(select(AnnotationRow).where(col(AnnotationRow.id).in_(page))).all():
            annotation = Annotation.model_validate_json(row.record).model_copy(update={"annotator": new})
            row.rater, row.record = new, annotation.model_dump_json()
        session.flush()
    for failed in session.exec(select(FailureRow).where(FailureRow.rater == old)).all():
        failure = Failure.model_validate_json(failed.record).model_copy(update={"annotator": new})
        session.add(FailureRow(rater=new, trace_id=failed.trace_id, record=failure.model_dump_json()))
    session.exec(delete(FailureRow).where(col(FailureRow.rater) == old))
    session.delete(rater)

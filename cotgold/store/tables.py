"""The tables. Each record is stored in full as JSON; the other columns serve look-ups."""

from typing import Any

from sqlalchemy import Column, ForeignKey, Text, UniqueConstraint
from sqlmodel import Field, SQLModel

# Keys sort by code point on both databases, so that output does not depend on the server's locale.
KEY = Text().with_variant(Text(collation="C"), "postgresql")


def _key(*references: str, **options: Any) -> Any:
    return Field(sa_column=Column(KEY, *map(ForeignKey, references), nullable=False, **options))


def _text() -> Any:
    return Field(sa_column=Column(Text, nullable=False))


class TraceRow(SQLModel, table=True):
    __tablename__ = "trace"

    id: str = _key(primary_key=True)
    question_id: str = _key(index=True)
    model: str = _key()
    domain: str | None = Field(sa_column=Column(Text))
    characters: int
    summarised: bool
    record: str = _text()


class RaterRow(SQLModel, table=True):
    __tablename__ = "rater"

    name: str = _key(primary_key=True)
    kind: str = _text()
    fingerprint: str = _text()
    """That of the judge that now has the name; empty for other raters."""
    judge: str | None = Field(sa_column=Column(Text))


class AnnotationRow(SQLModel, table=True):
    __tablename__ = "annotation"
    __table_args__ = (UniqueConstraint("rater", "trace_id", "revision", name="one_revision"),)

    id: int | None = Field(default=None, primary_key=True)
    rater: str = _key("rater.name")
    trace_id: str = _key("trace.id", index=True)
    revision: int
    latest: bool
    valid: bool
    fingerprint: str = _text()
    stored_at: str = _text()
    record: str = _text()


class FailureRow(SQLModel, table=True):
    __tablename__ = "failure"

    rater: str = _key("rater.name", primary_key=True)
    trace_id: str = _key("trace.id", primary_key=True)
    record: str = _text()


class MemoryRow(SQLModel, table=True):
    __tablename__ = "memory"

    namespace: str = _key(primary_key=True)
    key: str = _key(primary_key=True)
    value: str = _text()

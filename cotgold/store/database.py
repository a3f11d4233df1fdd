"""Connections and transactions that work the same on SQLite and PostgreSQL."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Engine, create_engine, event, make_url, text
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlmodel import Session

from cotgold.store.disk import is_read_only, network_file_system
from schemas.errors import InputError, ServiceError

URL_VARIABLE = "COTGOLD_DATABASE_URL"
SQLITE_FILE = "cotgold.db"
_OFF_THE_NETWORK = f"Put the workspace on a local disk with --workspace, or use PostgreSQL ({URL_VARIABLE})."
_BUSY_SECONDS = 300
_WRITE_LOCK = 0x636F74  # Any number will do for an advisory lock; this one spells "cot".


def database_url(folder: Path, given: str | None) -> URL:
    if not given:
        return URL.create("sqlite", database=str(folder / SQLITE_FILE))
    remedy = "write it as postgresql://USER:PASSWORD@HOST/DATABASE, or unset it to use SQLite"
    try:
        url = make_url(given)
    except (ArgumentError, ValueError):
        raise InputError(f"{URL_VARIABLE} is not a database URL; {remedy}.") from None
    if url.get_backend_name() not in ("postgres", "postgresql"):
        raise InputError(f"{URL_VARIABLE} names {url.get_backend_name()}, which is not supported; {remedy}.")
    return url.set(drivername="postgresql+psycopg")


class Database:
    """Writers take turns, across threads and processes. Readers wait only on a network file system."""

    def __init__(self, url: URL) -> None:
        self.url = url
        self.sqlite = url.get_backend_name() == "sqlite"
        file = Path(url.database or "")
        self.read_only = self.sqlite and is_read_only(file)
        self._network = network_file_system(file.parent) if self.sqlite else None
        if self.read_only:
            self.engine = _read_only_engine(url, file)
        else:
            self.engine = _sqlite_engine(url, bool(self._network)) if self.sqlite else _postgres_engine(url)

    def __reduce__(self) -> tuple[type["Database"], tuple[URL]]:
        return Database, (self.url,)

    def __str__(self) -> str:
        return str(self.url.database) if self.sqlite else self.url.set(query={}).render_as_string()

    @contextmanager
    def reading(self) -> Iterator[Session]:
        try:
            with Session(self.engine, expire_on_commit=False) as session:
                yield session
        except DBAPIError as error:
            raise self._explain(error) from None

    @contextmanager
    def writing(self) -> Iterator[Session]:
        self.require_writable()
        with self.reading() as session:
            # The lock comes before any read, so what a writer reads stays true until it commits.
            begin = "BEGIN IMMEDIATE" if self.sqlite else f"SELECT pg_advisory_xact_lock({_WRITE_LOCK})"
            session.connection().execute(text(begin))
            yield session
            session.commit()

    def require_writable(self) -> None:
        if self.read_only:
            raise InputError(
                f"The workspace {Path(str(self)).parent} is read-only, and this command must write to it. "
                "Copy it to a folder that you may write to, and name that with --workspace."
            )

    def _explain(self, error: DBAPIError) -> ServiceError:
        cause = str(error.orig).strip().partition("\n")[0]
        if self._network and re.search("i/o error|locking protocol|unable to open", cause.lower()):
            remedy = network_remedy(self._network)
        elif "i/o error" in cause.lower():
            remedy = (
                "Free some disk space and run the command again; what was stored is kept. If there is space, "
                f"the cause may be a network file system. {_OFF_THE_NETWORK}"
            )
        elif any(sign in cause.lower() for sign in ("full", "no space")):
            remedy = "Free some disk space and run the command again; what was stored is kept."
        elif "locked" in cause:
            remedy = "Wait for the other command that is writing to it, then try again."
        elif self.sqlite:
            remedy = "Check that the file is a cotgold workspace and that you may write to its folder."
        else:
            remedy = f"Check that the server is running and that {URL_VARIABLE} is right."
        return ServiceError(f"The database {self} failed: {cause}. {remedy}")


def network_remedy(kind: str) -> str:
    return (
        f"It is on a network file system ({kind}), which may lack file locks or be full. {_OFF_THE_NETWORK}"
    )


def _sqlite_engine(url: URL, on_network: bool) -> Engine:
    engine = create_engine(url, connect_args={"timeout": _BUSY_SECONDS}, max_overflow=-1)

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        connection.isolation_level = None  # `writing` begins transactions itself.
        connection.text_factory = _decoded
        # A write-ahead log needs shared memory, which a network file system does not give.
        if on_network:
            _leave_wal(connection)
        else:
            connection.execute("PRAGMA journal_mode = WAL")
        for pragma in ("synchronous = FULL", "foreign_keys = ON"):
            connection.execute(f"PRAGMA {pragma}")

    return engine


def _leave_wal(connection: sqlite3.Connection) -> None:
    """With an exclusive lock, SQLite can read a log and fold it in without shared memory."""
    for pragma in ("locking_mode = EXCLUSIVE", "journal_mode = DELETE", "locking_mode = NORMAL"):
        connection.execute(f"PRAGMA {pragma}").fetchall()
    connection.execute("PRAGMA schema_version").fetchall()  # The next read gives the lock up.


def _read_only_engine(url: URL, file: Path) -> Engine:
    def connect() -> sqlite3.Connection:
        # SQLite could not make the files of a write-ahead log here. With no log, the file is complete.
        logged = any(file.with_name(f"{file.name}-{end}").exists() for end in ("wal", "journal"))
        address = f"{file.as_uri()}?mode=ro{'' if logged else '&immutable=1'}"
        connection = sqlite3.connect(address, _BUSY_SECONDS, uri=True, check_same_thread=False)
        connection.text_factory = _decoded
        return connection

    return create_engine(url, creator=connect, max_overflow=-1)


def _decoded(content: bytes) -> str:
    """Bytes that are not UTF-8 would fail the whole query. As an empty text, they fail only their record."""
    try:
        return content.decode()
    except UnicodeDecodeError:
        return ""


def _postgres_engine(url: URL) -> Engine:
    try:
        options = {"connect_timeout": 10, "client_encoding": "utf8"}
        return create_engine(url, pool_pre_ping=True, pool_timeout=_BUSY_SECONDS, connect_args=options)
    except ImportError:
        raise InputError(
            f'{URL_VARIABLE} needs the PostgreSQL driver; run pip install ".[postgres]" in cotgold\'s folder.'
        ) from None

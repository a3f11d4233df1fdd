"""Brings a database to this version's format, after a backup, and refuses a newer one."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

from sqlalchemy import Connection, MetaData, inspect, text

from cotgold.store.database import Database
from schemas.errors import InputError, ServiceError

FORMAT = "0002"
"""The newest migration. It is repeated here so that most commands need not import Alembic."""

MIGRATIONS = Path(__file__).parent / "migrations"
VERSION_TABLE = "cotgold_format"


def upgrade(database: Database, folder: Path) -> None:
    with database.reading() as session:
        if _stored_format(session.connection()) == FORMAT:
            return

    from alembic import command
    from alembic.config import Config
    from alembic.script import ScriptDirectory

    config = Config()
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    with database.writing() as session:
        connection = session.connection()
        stored = _stored_format(connection)
        if stored == FORMAT:
            return
        if stored is not None and stored not in known:
            raise InputError(
                f"The workspace in {database} has format {stored}, from a newer cotgold; this one reads up "
                f"to {FORMAT}. Upgrade cotgold. Nothing was changed."
            )
        if stored is not None:
            _back_up(database, connection, folder / "backups", stored)
        config.attributes["connection"] = connection
        command.upgrade(config, FORMAT)


def _stored_format(connection: Connection) -> str | None:
    if not inspect(connection).has_table(VERSION_TABLE):
        return None
    return connection.scalar(text(f"SELECT version_num FROM {VERSION_TABLE}"))  # type: ignore[no-any-return]


def _back_up(database: Database, connection: Connection, folder: Path, stored: str) -> None:
    target = folder / f"format-{stored}.{'db' if database.sqlite else 'jsonl'}"
    partial = target.with_suffix(".partial")
    try:
        folder.mkdir(exist_ok=True)
        partial.unlink(missing_ok=True)
        if database.sqlite:
            with closing(sqlite3.connect(str(database))) as old, closing(sqlite3.connect(partial)) as copy:
                old.backup(copy)
        else:
            _dump_rows(connection, partial)
        partial.replace(target)
    except (OSError, sqlite3.Error) as error:
        raise ServiceError(
            f"Cannot write a backup of the workspace to {target} ({error}), so it was not migrated. "
            "Free some disk space and try again."
        ) from None


def _dump_rows(connection: Connection, target: Path) -> None:
    tables = MetaData()
    tables.reflect(connection)
    with target.open("w", encoding="utf-8") as file:
        for table in tables.sorted_tables:
            for row in connection.execute(table.select().execution_options(yield_per=100)).mappings():
                file.write(json.dumps({"table": table.name, "row": dict(row)}, default=str) + "\n")

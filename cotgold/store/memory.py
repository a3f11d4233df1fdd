"""The `Memory` that the other packages use: one namespace of the store's key-value table."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from sqlmodel import col, func, select, text

from cotgold.store.database import Database
from cotgold.store.tables import MemoryRow
from schemas.errors import InputError, log
from schemas.protocols import Memory

# Their contents can be requested or computed again.
_CACHES = ("llm-replies", "families-cache", "failed-runs")
_PAGE = 500
_UPSERT = text(
    "INSERT INTO memory (namespace, key, value) VALUES (:namespace, :key, :value) "
    "ON CONFLICT (namespace, key) DO UPDATE SET value = excluded.value"
)


@dataclass(frozen=True)
class StoredMemory(Memory):
    database: Database
    namespace: str

    def get(self, key: str) -> Any | None:
        with self.database.reading() as session:
            row = session.get(MemoryRow, (self.namespace, key))
        return None if row is None else self._value(row)

    def put_many(self, values: Mapping[str, Any]) -> None:
        rows = [{"namespace": self.namespace, "key": k, "value": json.dumps(v)} for k, v in values.items()]
        if rows:
            with self.database.writing() as session:
                session.connection().execute(_UPSERT, rows)

    def items(self, prefix: str = "") -> Iterator[tuple[str, Any]]:
        key = col(MemoryRow.key)
        # LIKE would ignore case on SQLite.
        within = (MemoryRow.namespace == self.namespace, func.substr(key, 1, len(prefix)) == prefix)
        start = key >= prefix
        while True:
            with self.database.reading() as session:
                rows = session.exec(select(MemoryRow).where(*within, start).order_by(key).limit(_PAGE)).all()
            yield from ((row.key, self._value(row)) for row in rows)
            if len(rows) < _PAGE:
                return
            start = key > rows[-1].key

    def _value(self, row: MemoryRow) -> Any | None:
        try:
            return json.loads(row.value)
        except ValueError:
            damaged = f"The stored entry {row.key!r} of {self.namespace} is damaged"
            if self.namespace not in _CACHES:
                raise InputError(f"{damaged}. Restore the workspace from a copy.") from None
            log.warning("%s, and is ignored.", damaged)
            return None

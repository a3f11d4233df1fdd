"""The workspace's database: SQLite in its folder, or PostgreSQL."""

from cotgold.store.store import Store

__all__ = ["Store"]

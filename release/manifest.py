"""`release.json`: what a release contains. Every later version of cotgold must read it."""

import re
from collections.abc import Iterator
from typing import Literal

from schemas.errors import InputError
from schemas.record import Record, Text

FORMAT = 2
"""Raise it with any change to the manifest or the columns, and keep reading the older ones."""

MANIFEST = "release.json"
CARD = "README.md"
DRAFT = "draft"

LabelSubset = Literal["gold", "silver", "annotators"]
LABEL_SUBSETS: tuple[LabelSubset, ...] = ("gold", "silver", "annotators")
FAILURES = "failures"
TRACE_SUBSETS = (*LABEL_SUBSETS, FAILURES)
BOARD_SPLIT = "results"
"""A leaderboard covers both dev and test. `datasets` reserves the name `all`."""

# A version is also a folder's name and a git tag.
_VERSION = re.compile(r"(?!.*\.\.)(?!.*\.lock$)[A-Za-z0-9]([A-Za-z0-9._-]{0,62}[A-Za-z0-9])?")


class Publisher(Record):
    """What only the publisher can say."""

    title: Text = "Annotated chains of thought"
    authors: tuple[Text, ...] = ()
    labels_license: Text | None = None
    about: Text = ""
    """Markdown for the card."""


class RowChanges(Record):
    """The rows of one subset, against the previous version."""

    added: int
    changed: int
    removed: int
    unchanged: int


class Manifest(Record):
    format: int = FORMAT
    version: str
    made_by: dict[str, str]
    """The versions of cotgold, of its metric rules and of pyarrow. The bytes depend on them."""
    publisher: Publisher
    judge: str | None
    """The rater behind the leaderboard of models."""
    subsets: dict[str, dict[str, int]]
    """Rows by subset and split. Empty subsets and splits are left out."""
    left_out: dict[str, int]
    """Counts by the keys of `release.checks.REASONS`."""
    previous: str | None
    changes: dict[str, RowChanges]
    """By subset; empty for a first version."""

    @property
    def labels(self) -> int:
        """The number of annotations."""
        return sum(rows for subset, _, rows in self.tables() if subset in LABEL_SUBSETS)

    def tables(self) -> Iterator[tuple[str, str, int]]:
        """Each Parquet file's subset, split and number of rows."""
        return ((name, split, n) for name, splits in self.subsets.items() for split, n in splits.items())


def table_name(subset: str, split: str) -> str:
    return f"data/{subset}/{split}.parquet"


def check_version(version: str) -> None:
    if not _VERSION.fullmatch(version) or version.lower() in ("main", "head"):
        raise InputError(
            f"{version!r} cannot be a version, because a version is also a folder name and a git tag. Use "
            "up to 64 letters and digits, with dots or dashes between them, such as 1.0.0."
        )

"""Writes a release's files: first the labels, then all that is computed from them."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version as installed
from pathlib import Path
from typing import Any

from benchmark.records import BoardSettings, Missing
from benchmark.tables import flat_columns, flat_rows
from judger.metrics import RULE_VERSION
from release import card, croissant, licenses
from release.changes import Index, compare, index_row
from release.checksums import write_checksums
from release.columns import FAILURE_COLUMNS, LABEL_COLUMNS, arrow_schema, flat_schema
from release.contents import count_contents
from release.figures import FIGURES_VERSION, compute_figures
from release.manifest import BOARD_SPLIT, CARD, FAILURES, MANIFEST, LabelSubset, Manifest, Publisher
from release.reading import Release, open_release
from release.rows import ReleasedFailure, ReleasedLabel, Row, failure_row, label_row
from release.tables import write_subset
from schemas.guide import guide_text
from schemas.json_schema import exchange_schemas
from schemas.protocols import Progress, no_progress


@dataclass(frozen=True)
class Material:
    """What goes into a release: checked, and with people's names already gone. The streams are read once."""

    labels: Mapping[LabelSubset, Iterable[ReleasedLabel]]
    failures: Iterable[ReleasedFailure]
    rows: int
    """How many labels there are in all."""
    judge: str | None
    missing: Sequence[Missing]
    """The traces that the judge has not labelled."""
    left_out: Mapping[str, int]


@dataclass(frozen=True)
class Edition:
    version: str
    publisher: Publisher
    settings: BoardSettings
    previous: str | None
    previous_index: Index


def made_by() -> dict[str, str]:
    versions = {"rules": str(RULE_VERSION), "figures": str(FIGURES_VERSION)}
    return {"cotgold": installed("cotgold"), **versions, "pyarrow": installed("pyarrow")}


def write_release(
    folder: Path, material: Material, edition: Edition, progress: Progress = no_progress
) -> Index:
    """Fill an empty folder. Nothing that is written depends on the time, the machine or the folder."""
    index: Index = {}
    subsets = _write_labels(folder, material, index, progress)
    manifest = Manifest(
        version=edition.version,
        made_by=made_by(),
        publisher=edition.publisher,
        judge=material.judge,
        subsets=subsets,
        left_out=dict(material.left_out),
        previous=edition.previous,
        changes=compare(edition.previous_index, index) if edition.previous else {},
    )
    # Figures come from the rows as written, so anyone who has the release gets the same ones.
    figures = compute_figures(_seal(folder, manifest), edition.settings, material.missing, progress)
    for name, value in figures.files().items():
        _write_json(folder / name, value)
    for subset, board in figures.boards().items():
        rows = ((BOARD_SPLIT, row) for row in flat_rows(board))
        subsets[subset] = write_subset(folder, subset, flat_schema(flat_columns(board)), rows)

    release = _seal(folder, manifest.replace(subsets=subsets))
    contents = count_contents(release)
    pages = licenses.pages(card.licenses_of(release, contents))
    _write_json(
        folder / "croissant.json",
        croissant.describe(release, card.summary(contents), pages, card.citation(release)),
    )
    for name, schema in exchange_schemas().items():
        _write_json(folder / "schema" / f"{name}.json", schema)
    (folder / card.GUIDE).write_bytes(guide_text().encode())
    (folder / CARD).write_bytes(card.render_card(release, contents, figures).encode())
    write_checksums(folder)
    return index


def _write_labels(
    folder: Path, material: Material, index: Index, progress: Progress
) -> dict[str, dict[str, int]]:
    done = 0

    def rows(subset: LabelSubset) -> Iterator[tuple[str, Row]]:
        nonlocal done
        for labelled in material.labels[subset]:
            index_row(index, subset, labelled)
            yield labelled.split, label_row(labelled)
            progress("Writing rows", done := done + 1, material.rows)

    counts: dict[str, dict[str, int]] = {
        subset: write_subset(folder, subset, arrow_schema(LABEL_COLUMNS), rows(subset))
        for subset in material.labels
    }
    failures = ((failed.split, failure_row(failed)) for failed in material.failures)
    counts[FAILURES] = write_subset(folder, FAILURES, arrow_schema(FAILURE_COLUMNS), failures)
    return {subset: splits for subset, splits in counts.items() if splits}


def _seal(folder: Path, manifest: Manifest) -> Release:
    """Make what is there so far readable as a release."""
    _write_json(folder / MANIFEST, manifest.model_dump(mode="json"))
    write_checksums(folder)
    return open_release(folder)


def _write_json(path: Path, value: Any) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(json.dumps(value, indent=1, ensure_ascii=False, allow_nan=False).encode() + b"\n")

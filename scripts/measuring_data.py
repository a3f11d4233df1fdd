"""What the measuring scripts run on: the open set, or a folder of your own (docs/reference/open-set.md)."""

import argparse
import atexit
import json
import shutil
import sys
import tempfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any

from benchmark.open_set.index import SECOND, SILVER, IndexedTrace, open_set
from benchmark.open_set.resolve import Resolver, require_all
from cotgold.cli.progress import progress
from schemas.annotation import Annotation
from schemas.corpus import Pair
from schemas.errors import CotgoldError
from schemas.trace import Trace

TEXT_SOURCES = ("economy", "physics", "gaokao", "lineage", "math", "cruxeval", "humaneval", "codereval")
"""Simulations and timings need text and no labels. They run on these sources' 3,035 traces."""


def add_data_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--data",
        type=Path,
        metavar="DIR",
        help="your own data (docs/reference/open-set.md). Default: the open set",
    )


def data_folder(given: Path | None, sources: Collection[str] = ()) -> Path:
    """The given folder, or else a temporary one with these sources of the open set (by default all)."""
    if given:
        return given
    folder, shipped = Path(tempfile.mkdtemp(prefix="cotgold-open-")), open_set()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    wanted = [trace for trace in shipped.traces.values() if not sources or trace.source in sources]
    for source, records in groupby(_records(wanted), lambda record: shipped.traces[record["id"]].source):
        _write(folder / "traces" / f"{source}.jsonl", map(_graded, records))
    files = {"train": (SILVER, "train"), "eval": (SILVER, "eval"), "second-opinion": (SECOND, "")}
    for name, (rater, part) in files.items():
        labels = shipped.labels[rater]
        own = (labels[t.id] for t in wanted if t.id in labels and part in ("", t.part))
        _write(folder / "reference" / f"{name}.jsonl", (annotation.to_exchange() for annotation in own))
    return folder


def label_files(data: Path) -> list[Path]:
    """A data folder's labels, without the second labelling."""
    return [file for file in sorted(data.glob("reference/*.jsonl")) if file.stem != "second-opinion"]


def open_traces(wanted: Sequence[IndexedTrace]) -> list[Trace]:
    return list(map(Trace.model_validate, _records(wanted)))


def open_pairs(wanted: Sequence[IndexedTrace]) -> list[Pair]:
    """Labelled traces with their silver labels, in the order of their ids."""
    labels = open_set().labels[SILVER]
    return [(trace, labels[trace.id]) for trace in sorted(open_traces(wanted), key=lambda trace: trace.id)]


def human_pairs(data: Path, labels: str) -> list[Pair]:
    """The annotations in `human/LABELS.jsonl`, each with its trace."""
    traces = map(Trace.model_validate_json, _lines(data / "human" / f"{labels.split('.')[0]}.traces.jsonl"))
    by_id = {trace.id: trace for trace in traces}
    annotations = map(Annotation.model_validate_json, _lines(data / "human" / f"{labels}.jsonl"))
    return [(by_id[annotation.trace_id], annotation) for annotation in annotations]


@contextmanager
def plain_errors() -> Iterator[None]:
    """Ends the script with the message of a user's mistake, and no traceback."""
    try:
        with closing(progress):
            yield
    except CotgoldError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)


def _records(wanted: Sequence[IndexedTrace]) -> Iterator[dict[str, Any]]:
    with plain_errors():
        resolver = Resolver(wanted, progress)
        require_all(resolver.lost)
        yield from resolver.records()
        require_all(resolver.lost)


def _graded(record: dict[str, Any]) -> dict[str, Any]:
    grade = open_set().grades.get(record["id"])
    return record if grade is None else record | {"source_correct": grade}


def _write(path: Path, records: Iterable[dict[str, Any]]) -> None:
    path.parent.mkdir(exist_ok=True)
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)


def _lines(path: Path) -> list[bytes]:
    if not path.is_file():
        raise SystemExit(f"There is no {path}. docs/reference/open-set.md describes the folder.")
    return [line for line in path.read_bytes().split(b"\n") if line.strip()]

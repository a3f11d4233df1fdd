"""Checks a release: its files, then its rows, then its figures."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, ClassVar

from agreement.selection import LeakFinder
from benchmark.records import BoardSettings, Missing
from benchmark.tables import flat_rows
from judger.metrics import RULE_VERSION
from release.building import made_by
from release.card import render_text
from release.checks import some
from release.checksums import CHECKSUMS, files_in
from release.contents import count_contents
from release.figures import MODELS_FILE, compute_figures
from release.manifest import CARD, FAILURES, LABEL_SUBSETS, TRACE_SUBSETS, table_name
from release.reading import Release, open_release
from release.rows import DERIVED, ReleasedLabel, Row, label_row, read_label_row, tier_of
from schemas.annotation import GOLD
from schemas.files.home import user_path
from schemas.protocols import Progress, no_progress
from schemas.record import Record
from schemas.result import Summarised
from schemas.validity import find_faults

_TIER_OF = {"gold": "gold", "silver": "silver", "annotators": "individual"}
_WORDING = re.compile(r"\S+\.((notes|caveats)\.\d+|reason) is ")


class Verification(Summarised, Record):
    version: str
    digest: str
    """The SHA-256 of `SHA256SUMS`, which changes if any byte of the release does."""
    files: int
    rows: int
    faults: tuple[str, ...]
    unconfirmed: tuple[str, ...]
    """Figures that this version of cotgold computes differently, in a release made by another version."""

    _shown: ClassVar = ("version", "sound", "faults", "unconfirmed")

    @property
    def sound(self) -> bool:
        return not self.faults and not self.unconfirmed


def verify(source: str | Path, progress: Progress = no_progress) -> Verification:
    """`source` is a folder, or `owner/name@version` on the Hub. The first check that fails ends it."""
    release = open_release(source)
    faults = file_faults(release) or row_faults(release, progress)
    differing = [] if faults else figure_faults(release, progress)
    ours = all(
        release.manifest.made_by.get(name) == made_by()[name] for name in ("cotgold", "rules", "figures")
    )
    return Verification(
        version=release.manifest.version,
        digest=release.digest,
        files=len(release.checksums),
        rows=release.manifest.labels,
        faults=(*faults, *(differing if ours else ())),
        unconfirmed=() if ours else tuple(differing),
    )


def file_faults(release: Release) -> list[str]:
    names = {
        *release.checksums,
        *(table_name(subset, split) for subset, split, _ in release.manifest.tables()),
    }
    if (folder := user_path(release.source)).is_dir():
        names |= set(files_in(folder)) - {CHECKSUMS}
    return [fault for name in sorted(names) if (fault := release.fault_of(name))]


def row_faults(release: Release, progress: Progress = no_progress, derived: bool = True) -> list[str]:
    """`derived` also computes edges and metrics again, where this version has the release's rules."""
    faults, splits, total = [], LeakFinder(), release.manifest.labels
    seen: set[tuple[str, str]] = set()
    counts: Counter[tuple[str, str]] = Counter()
    derived = derived and release.manifest.made_by.get("rules") == str(RULE_VERSION)
    for subset in LABEL_SUBSETS:
        for split, row in release.table(subset):
            labelled = release.parse(read_label_row, row, split)
            key = labelled.annotation.annotator, labelled.trace.id
            found = ["it is there twice"] if key in seen else _faults_of(subset, row, labelled, derived)
            faults += [f"{subset}: {key[0]}'s annotation of {key[1]}: {fault}" for fault in found]
            splits.see(labelled.trace, labelled.family, labelled.split)
            seen.add(key)
            counts[subset, split] += 1
            progress("Checking rows", counts.total(), total)
    for failed in release.failures():
        splits.see(failed.trace, failed.family, failed.split)
        counts[FAILURES, failed.split] += 1
    for name, split, rows in release.manifest.tables():
        if name in TRACE_SUBSETS and counts[name, split] != rows:
            faults.append(f"{table_name(name, split)} has {counts[name, split]} rows, but should have {rows}")
    if leaked := splits.leaked():
        faults.append(f"test traces whose question is also in dev: {some(leaked)}")
    return faults


def figure_faults(release: Release, progress: Progress = no_progress) -> list[str]:
    """Computes both leaderboards, the agreement and the card again, from the release alone."""
    board = release.json(MODELS_FILE) if release.manifest.judge else {"settings": {}, "missing": []}
    missing = [Missing.model_validate(item) for item in board["missing"]]
    figures = compute_figures(release, BoardSettings.model_validate(board["settings"]), missing, progress)
    fresh = figures.files()
    names = fresh.keys() | {name for name in release.checksums if name.startswith("figures/")}
    pairs = {n: (release.json(n) if n in release.checksums else None, fresh.get(n)) for n in sorted(names)}
    for subset, computed in figures.boards().items():
        pairs[subset] = [row for _, row in release.table(subset)], flat_rows(computed)
    # One difference is reported for each file. A reworded note must not hide a changed number.
    firsts = (
        min(_differences(*pair, name), key=lambda found: bool(_WORDING.match(found)), default=None)
        for name, pair in pairs.items()
    )
    faults = [difference for difference in firsts if difference]
    if (
        not release.file(CARD)
        .read_bytes()
        .endswith(render_text(release, count_contents(release), figures).encode())
    ):
        faults.append(f"{CARD} differs from the card that is computed from the rows")
    return faults


def _faults_of(subset: str, row: Row, labelled: ReleasedLabel, derived: bool) -> list[str]:
    annotation, tier = labelled.annotation, tier_of(labelled.annotation)
    if invalid := find_faults(annotation, labelled.trace.reasoning):
        return [str(invalid[0])]
    if {tier, row["tier"]} != {_TIER_OF[subset]} or (subset == "gold" and annotation.annotator != GOLD):
        return [f"it is {tier}, by a {annotation.annotator_kind}, and does not belong in this subset"]
    again = label_row(labelled) if derived else row
    firsts = (next(_differences(row[name], again[name], name), None) for name in ("nodes", *DERIVED))
    return [difference for difference in firsts if difference]


def _differences(stored: Any, computed: Any, where: str) -> Iterator[str]:
    """Ignores fields that a later version adds, and rounding differences between machines."""
    if stored == computed:
        return
    if isinstance(stored, dict) and isinstance(computed, dict):
        for key, value in stored.items():
            yield from _differences(value, computed.get(key), f"{where}.{key}")
    elif isinstance(stored, list) and isinstance(computed, list) and len(stored) == len(computed):
        for i, pair in enumerate(zip(stored, computed, strict=True)):
            yield from _differences(*pair, f"{where}.{i}")
    elif isinstance(stored, float) and isinstance(computed, float):
        if not math.isclose(stored, computed, rel_tol=1e-7, abs_tol=1e-9):
            yield f"{where} is {stored}, but the rows give {computed}"
    else:
        yield f"{where} is {stored!r:.60}, but the rows give {computed!r:.60}"

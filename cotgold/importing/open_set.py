"""Imports `open:` names, and passes every other source to the readers."""

from collections.abc import Sequence
from pathlib import Path

from benchmark.open_set.index import names_open_set, open_set
from cotgold.importing.traces import import_traces
from cotgold.previewing import preview_sources
from cotgold.readers.drafts import Options
from cotgold.readers.report import ImportReport, SourceReport, UnusableSource
from cotgold.store import Store
from schemas.files.rows import Problem
from schemas.protocols import Progress


def import_sources(
    store: Store,
    sources: Sequence[str | Path],
    options: Options,
    encoding: str | None,
    progress: Progress,
    preview: bool,
) -> ImportReport:
    """Open traces are stored as indexed, so `options` and `encoding` apply to the other sources only."""
    if preview:
        return preview_sources(store.folder, sources, options, encoding, progress)
    names = [source for source in sources if names_open_set(source)]
    others = [source for source in sources if source not in names]
    if not names:
        return import_traces(store, sources, options, encoding, progress)
    report = _import_open_traces(store, names, progress)
    if others:
        try:
            rest = import_traces(store, others, options, encoding, progress)
        except UnusableSource as error:
            rest = error.report
        report.sources += rest.sources
        report.warnings += rest.warnings
        report.trace_ids += rest.trace_ids
    elif encoding or options != Options():
        report.warnings.append("The options for reading files have no effect on the open set's traces.")
    report.trace_ids = list(dict.fromkeys(report.trace_ids))
    report.raise_if_unusable()
    return report


def _import_open_traces(store: Store, names: Sequence[str], progress: Progress) -> ImportReport:
    from benchmark.open_set.storing import store_open_traces

    report = ImportReport()
    for name, wanted in {name: open_set().select(name) for name in names}.items():
        stored = store_open_traces(store, wanted, progress)
        labels = " and ".join(f"{count:,} by {rater}" for rater, count in stored.labels.items())
        part = SourceReport(name, f"open set; model-labelled: {labels}" if labels else "open set")
        for trace_id, outcome in stored.outcomes.items():
            if outcome.status == "refused":
                part.problems.append(Problem(trace_id, outcome.field, outcome.reason))
            else:
                part.count(outcome.status)
        if not stored.ids:
            part.error = f"No trace of {name} could be stored."
        report.sources.append(part)
        report.warnings += stored.warnings
        report.trace_ids += stored.ids
    return report

"""Adds `open:` names to an import."""

from collections.abc import Sequence

from benchmark.open_set.index import open_set
from benchmark.open_set.storing import store_open_traces
from cotgold.readers.report import ImportReport, SourceReport
from schemas.corpus import WritableCorpus
from schemas.files.rows import Problem
from schemas.protocols import Progress


def import_open_traces(corpus: WritableCorpus, names: Sequence[str], progress: Progress) -> ImportReport:
    """A name that gives no trace at all has its `error` in the report."""
    report = ImportReport()
    for name, wanted in {name: open_set().select(name) for name in names}.items():
        stored = store_open_traces(corpus, wanted, progress)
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
        report.trace_ids = list(dict.fromkeys([*report.trace_ids, *stored.ids]))
    return report

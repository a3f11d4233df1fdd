"""The open set's silver labels, standing in for gold."""

from collections.abc import Collection, Iterator

from benchmark.open_set.index import SILVER, open_set
from benchmark.open_set.storing import store_open_traces, with_verdict
from schemas.annotation import Annotation
from schemas.corpus import WritableCorpus
from schemas.errors import InputError
from schemas.protocols import Progress, no_progress
from schemas.taxonomy import Split
from schemas.trace import Trace
from schemas.wording import counted


class OpenReference:
    """The labelled traces of an `open:` name in one split. They are stored in `corpus` on first use.

    Labels, families and splits come from the open set, so nothing else in the workspace changes them.
    """

    def __init__(
        self, corpus: WritableCorpus, source: str, split: str, progress: Progress = no_progress
    ) -> None:
        self.source, self._corpus, self._progress = source, corpus, progress
        self._wanted = open_set().labelled(source, split)
        if not self._wanted:
            raise InputError(f"{source} has no labelled trace in the {split} split. Use open:eval.")
        self.notes: list[str] = []
        """What a reader must know of the traces that `reference` gave."""

    def has_reference(self, avoid: Collection[str], fingerprints: Collection[str]) -> bool:
        return True

    def reference(
        self, avoid: Collection[str] = (), fingerprints: Collection[str] = ()
    ) -> Iterator[tuple[Trace, Annotation, str, Split]]:
        """Each trace with its annotation, family and split."""
        stored = store_open_traces(self._corpus, self._wanted, self._progress)
        for trace_id, outcome in stored.outcomes.items():
            if outcome.status == "refused" and outcome.field:
                raise InputError(
                    f"Trace {trace_id!r} of {self.source} has another {outcome.field} in this workspace. "
                    "Use a new --workspace."
                )
        if not stored.ids:
            raise InputError("\n".join([f"No trace of {self.source} could be had.", *stored.warnings]))
        self.notes = stored.warnings
        if lost := len(self._wanted) - len(stored.ids):
            said = f"{lost:,} of the {len(self._wanted):,} traces are missing"
            self.notes.insert(0, f"{said}, so these figures cannot be compared with other people's.")
        if new := sum(outcome.status == "stored" for outcome in stored.outcomes.values()):
            self.notes.append(f"Added {counted(new, 'trace')} of {self.source} to the workspace.")
        shipped = open_set()
        for trace in self._corpus.traces(stored.ids):
            annotation = with_verdict(trace, shipped.labels[SILVER][trace.id])
            yield trace, annotation, shipped.families[trace.question_id], shipped.splits[trace.question_id]

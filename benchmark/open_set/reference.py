"""The open set's silver labels, used in place of gold."""

from collections.abc import Collection, Iterator

from agreement.validation import added_notes
from benchmark.open_set.index import SILVER, open_set
from benchmark.open_set.resolve import Resolver, losses
from benchmark.open_set.storing import held_traces, store_open_traces, with_verdict
from schemas.annotation import Annotation
from schemas.corpus import WritableCorpus
from schemas.errors import InputError
from schemas.protocols import Progress, no_progress
from schemas.taxonomy import Split
from schemas.trace import Trace


class OpenReference:
    """The labelled traces of an `open:` name in one split. They are stored in `corpus`, except in a dry run.

    Labels, families and splits come from the open set, so nothing else in the workspace changes them.
    """

    def __init__(
        self,
        corpus: WritableCorpus,
        source: str,
        split: str,
        progress: Progress = no_progress,
        dry_run: bool = False,
    ) -> None:
        self.source, self._corpus, self._progress, self._dry_run = source, corpus, progress, dry_run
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
        traces, self.notes = self._downloaded() if self._dry_run else self._stored()
        if not traces:
            raise InputError("\n".join([f"No trace of {self.source} could be loaded.", *self.notes]))
        if lost := len(self._wanted) - len(traces):
            said = f"{lost:,} of the {len(self._wanted):,} traces are missing"
            self.notes.insert(0, f"{said}, so these figures cannot be compared with other people's.")
        if learnt := sum(trace.part == "train" for trace in self._wanted):
            self.notes.append(
                f"The embedded judge was trained on {learnt:,} of these {len(self._wanted):,} traces. Its "
                "figures, and any comparison with it, leave those traces out. Other judges are still run "
                "on them. To avoid this, use open:eval."
            )
        shipped = open_set()
        for trace in traces:
            annotation = with_verdict(trace, shipped.labels[SILVER][trace.id])
            yield trace, annotation, shipped.families[trace.question_id], shipped.splits[trace.question_id]

    def _downloaded(self) -> tuple[list[Trace], list[str]]:
        held = list(held_traces(self._corpus, self._wanted))
        ids = {trace.id for trace in held}
        resolver = Resolver([trace for trace in self._wanted if trace.id not in ids], self._progress)
        return [*held, *resolver.traces()], losses(resolver.lost)

    def _stored(self) -> tuple[list[Trace], list[str]]:
        stored = store_open_traces(self._corpus, self._wanted, self._progress)
        for trace_id, outcome in stored.outcomes.items():
            if outcome.status == "refused" and outcome.field:
                raise InputError(
                    f"Trace {trace_id!r} of {self.source} is already in this workspace with a different "
                    f"{outcome.field}. Use a new --workspace."
                )
        new = [trace_id for trace_id, outcome in stored.outcomes.items() if outcome.status == "stored"]
        notes = [*stored.warnings, *added_notes(self._corpus, self.source, new, open_set().traces)]
        return list(self._corpus.traces(stored.ids)), notes

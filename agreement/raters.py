"""Reads several raters' annotations of the same traces side by side, a page at a time."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from agreement.evidence import dispute_notes
from agreement.selection import UNRESOLVED
from schemas.annotation import GOLD, Annotation
from schemas.corpus import PAGE, Corpus, GoldSet, pages
from schemas.errors import InputError
from schemas.protocols import Progress, no_progress
from schemas.taxonomy import RaterKind
from schemas.trace import Trace


class RaterReader:
    """One rater's annotations. Gold is derived once."""

    def __init__(self, corpus: Corpus, name: str, kind: RaterKind) -> None:
        self.name, self.kind, self._corpus = name, kind, corpus
        gold, self.unresolved = corpus.gold() if name == GOLD else GoldSet([], [])
        self._gold = {annotation.trace_id: annotation for annotation in gold}
        # `annotated_ids` would list a damaged record too, which `read` leaves out.
        self.ids = set(self._gold) if name == GOLD else {a.trace_id for a in corpus.annotations(name)}

    def read(self, ids: Sequence[str]) -> dict[str, Annotation]:
        if self.name == GOLD:
            return self._gold
        return {a.trace_id: a for a in self._corpus.annotations(self.name, self.ids.intersection(ids))}

    def missing(self, ids: set[str]) -> Counter[str]:
        """Why this rater has no annotation of some of these traces."""
        lacking = ids - self.ids
        if self.name == GOLD:
            unresolved = len(lacking.intersection(self.unresolved))
            return +Counter({UNRESOLVED: unresolved, "without gold": len(lacking) - unresolved})
        failed = lacking & {failure.trace_id for failure in self._corpus.failures(self.name)}
        invalid = lacking.intersection(self._corpus.annotated_ids(self.name, valid=False)) - failed
        counts = {
            f"that {self.name} failed on (`cotgold validate` counts those against it)": len(failed),
            f"with an invalid annotation by {self.name}": len(invalid),
            f"not labelled by {self.name}": len(lacking - failed - invalid),
        }
        return +Counter(counts)


def open_raters(corpus: Corpus, names: Sequence[str]) -> list[RaterReader]:
    """Raises `InputError` for an unknown name, and where no two of the raters have a trace in common."""
    kinds: dict[str, RaterKind] = {rater.name: rater.kind for rater in corpus.raters()} | {GOLD: "human"}
    raters = [RaterReader(corpus, name, kinds.get(name) or corpus.rater(name).kind) for name in names]
    if not shared_ids(raters):
        counts = ", ".join(f"{rater.name} has {len(rater.ids):,}" for rater in raters)
        said = (
            f"No trace has a valid annotation from two of these raters ({counts}). Judge or label the same "
            "traces first. `cotgold status` shows how many each rater has."
        )
        raise InputError("\n".join([said, *dispute_notes(max(len(rater.unresolved) for rater in raters))]))
    return raters


def open_people(corpus: Corpus) -> list[RaterReader]:
    return [
        RaterReader(corpus, r.name, r.kind) for r in corpus.raters() if r.kind == "human" and r.name != GOLD
    ]


def shared_ids(raters: Sequence[RaterReader]) -> set[str]:
    """The traces that at least two of the raters have."""
    uses = Counter(trace_id for rater in raters for trace_id in rater.ids)
    return {trace_id for trace_id, count in uses.items() if count > 1}


def side_by_side(
    corpus: Corpus, raters: Sequence[RaterReader], ids: Collection[str], progress: Progress = no_progress
) -> Iterator[tuple[Trace, list[Annotation]]]:
    """Each trace with the annotations that these raters have of it, in their order."""
    done = 0
    for page in pages(sorted(ids)):
        read = [rater.read(page) for rater in raters]
        for trace in corpus.traces(page):
            yield trace, [own[trace.id] for own in read if trace.id in own]
        if len(ids) > PAGE:
            progress("Comparing", done := done + len(page), len(ids))

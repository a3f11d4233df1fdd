"""Compares two raters: any two for `agree`, or a judge with gold for a dataset's card."""

from collections.abc import Iterator, Sequence

from agreement.counts import Tally
from agreement.human_ceiling import HumanCeiling
from agreement.intervals import DEFAULT_RESAMPLING, Resampling
from agreement.raters import RaterReader, open_raters, side_by_side
from agreement.records import Agreement
from agreement.selection import TRAINED_ON, against_gold, comparable, for_headline
from agreement.summary import anchoring, summarise
from schemas.annotation import GOLD
from schemas.corpus import Corpus
from schemas.protocols import Progress, no_progress
from schemas.wording import counted


def agree(
    corpus: Corpus,
    a: str,
    b: str,
    include_trained: bool = False,
    resampling: Resampling = DEFAULT_RESAMPLING,
    progress: Progress = no_progress,
) -> Agreement:
    """Two raters' agreement on the traces that both have. `a` is the reference; either may be `gold`."""
    raters = open_raters(corpus, [a, b])
    return PairScorer(corpus, include_trained, resampling).agree(raters, progress)


def score_judge(corpus: Corpus, judge: str) -> Agreement | None:
    """The judge's agreement with gold, beside the human ceiling. None where no gold counts.

    What the judge failed on or skipped counts against it.
    """
    gold, families = list(corpus.pairs(GOLD)), corpus.families()
    judged = {a.trace_id: a for a in corpus.labels(judge, (trace.id for trace, _ in gold))}
    chosen = against_gold(gold, judged, families)
    if not chosen.tallies:
        return None
    rater = RaterReader(corpus, judge, "judge")
    core = HumanCeiling(corpus, families, DEFAULT_RESAMPLING).contrast(rater, rater.ids)
    return summarise(chosen, GOLD, judge).replace(core=core)


class PairScorer:
    """Compares pairs of a corpus's raters, and reads only once what all pairs need."""

    def __init__(self, corpus: Corpus, include_trained: bool, resampling: Resampling) -> None:
        self._corpus, self._include_trained, self._resampling = corpus, include_trained, resampling
        self.families = corpus.families()
        self._ceiling = HumanCeiling(corpus, self.families, resampling)

    def agree(self, raters: Sequence[RaterReader], progress: Progress = no_progress) -> Agreement:
        first, second = raters
        rows = side_by_side(self._corpus, raters, first.ids & second.ids, progress)
        pairs = ((trace, mine, theirs) for trace, (mine, theirs) in rows)
        tallies, left_out = comparable(pairs, self.families, include_trained=self._include_trained)
        left_out += second.missing(first.ids) + first.missing(second.ids)
        notes = list(_notes(raters, self._include_trained, TRAINED_ON in left_out))
        result = summarise(for_headline(tallies, left_out), first.name, second.name, self._resampling, notes)
        machines = [rater for rater in raters if rater.kind != "human"]
        if len(machines) != 1:
            return result
        # A disputed trace has no gold. Without it, only the traces on which people agree would be left.
        ids = {*(tally.trace_id for tally in tallies), *first.unresolved, *second.unresolved}
        core = self._ceiling.contrast(machines[0], ids)
        return self._without_replaced_seeds(result.replace(core=core), machines[0].name, tallies)

    def _without_replaced_seeds(self, result: Agreement, name: str, tallies: Sequence[Tally]) -> Agreement:
        """Leave out traces whose pre-labels the judge has since replaced. They would hide the anchoring."""
        if not result.anchoring or not (info := self._corpus.rater(name).judge):
            return result

        def shown_earlier_work(tally: Tally) -> bool:
            seeds = tally.standing.seeded_by
            return name in seeds and len(seeds) > 1 and info.fingerprint not in seeds

        kept = [tally for tally in tallies if not shown_earlier_work(tally)]
        if len(kept) == len(tallies):
            return result
        note = (
            f"Anchoring leaves out {counted(len(tallies) - len(kept), 'trace')} whose pre-labels came from "
            f"another version of {name}. If `cotgold status` lists that version, compare with it."
        )
        return result.replace(anchoring=anchoring(kept, self._resampling), notes=(*result.notes, note))


def _notes(raters: Sequence[RaterReader], include_trained: bool, met_trained: bool) -> Iterator[str]:
    first, second = raters
    if first.name == second.name:
        yield "A rater is compared with itself. For a judge's fresh runs, use `cotgold validate --repeats`."
    elif GOLD in (first.name, second.name) and first.kind == second.kind:
        yield (
            "Gold is made from people's labels. If it includes this person's own, the agreement is too high."
        )
    if first.kind != "human" and second.kind == "human":
        yield f"{first.name} is taken as the reference. Name {second.name} first to score {first.name}."
    if include_trained:
        yield "Questions that a judge was trained on are included, so its figures are probably too high."
    if met_trained:
        yield (
            "Questions that a judge was trained on are left out, because they would make its figures too "
            "high. --include-trained keeps them."
        )

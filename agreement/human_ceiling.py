"""How well people agree with each other, which is the most that can be asked of a judge.

No person is the reference: each figure is the mean of its values both ways round. Adding the two tables
instead would turn Cohen's kappa into Scott's pi, which is lower and so favours the judge.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence, Set
from dataclasses import replace
from functools import cached_property
from itertools import chain, combinations

from agreement.counts import REVERSED, Tally, mean_tally, tally
from agreement.intervals import Resampling
from agreement.raters import RaterReader, open_people, shared_ids, side_by_side
from agreement.records import Agreement, Contrast
from agreement.selection import for_ceiling, for_core, for_headline
from agreement.standing import standing
from agreement.summary import contrast, summarise
from schemas.annotation import MARKED_FIELDS, Annotation
from schemas.corpus import Corpus
from schemas.record import digest
from schemas.trace import Trace


class HumanCeiling:
    def __init__(self, corpus: Corpus, families: Mapping[str, str], resampling: Resampling) -> None:
        self._corpus, self._families, self._resampling = corpus, families, resampling
        self._cores: dict[str, dict[str, tuple[Tally, Tally]]] = {}

    def among_people(self) -> Agreement | None:
        """The agreement of people who labelled the same traces, before any adjudication."""
        tallies = [self._among(trace, self._people[trace.id]) for trace in self._corpus.traces(self._people)]
        chosen = for_headline(tallies, Counter())
        return summarise(chosen, "a person", "another person", self._resampling) if chosen.tallies else None

    def contrast(self, judge: RaterReader, ids: Set[str]) -> Contrast | None:
        """Judge-person agreement minus person-person, on those of `ids` that two people labelled blind."""
        if judge.name not in self._cores:
            self._cores[judge.name] = self._core(judge)
        core = [both for trace_id, both in self._cores[judge.name].items() if trace_id in ids]
        if not core:
            return None
        with_judge, among_people = zip(*core, strict=True)
        return contrast(
            {"judge with people": with_judge, "people with people": among_people}, self._resampling
        )

    @cached_property
    def _people(self) -> dict[str, list[Annotation]]:
        """People's annotations by trace id, in one order that depends on their work and not their names."""
        raters = open_people(self._corpus)
        rows = [annotations for _, annotations in side_by_side(self._corpus, raters, shared_ids(raters))]
        work: dict[str, list[str]] = defaultdict(list)
        for annotation in chain.from_iterable(rows):
            work[annotation.annotator].append(annotation.model_dump_json(include=MARKED_FIELDS))
        order = {name: digest(marks) for name, marks in work.items()}
        chosen = (for_ceiling(sorted(row, key=lambda own: order[own.annotator])) for row in rows)
        return {people[0].trace_id: people for people in chosen if people}

    def _core(self, judge: RaterReader) -> dict[str, tuple[Tally, Tally]]:
        core = {}
        for trace, (judged,) in side_by_side(self._corpus, [judge], judge.ids.intersection(self._people)):
            blind = [person for person in self._people[trace.id] if for_core(person, judged)]
            if len(blind) < 2:
                continue
            # Use the same layers on both sides, so that both are based on the same traces.
            layers = tuple(layer for layer in judged.layers if all(layer in p.layers for p in blind))
            blind = [person.replace(layers=layers) for person in blind]
            with_judge = self._mean(trace, [(person, judged) for person in blind], blind)
            core[trace.id] = with_judge, self._among(trace, blind)
        return core

    def _among(self, trace: Trace, people: Sequence[Annotation]) -> Tally:
        forward, backward = (
            self._mean(trace, list(combinations(row, 2)), people) for row in (people, people[::-1])
        )
        return replace(
            forward, parts=forward.parts | {REVERSED + part: cells for part, cells in backward.parts.items()}
        )

    def _mean(
        self, trace: Trace, pairs: Sequence[tuple[Annotation, Annotation]], people: Sequence[Annotation]
    ) -> Tally:
        family = self._families[trace.question_id]
        mean = mean_tally([tally(trace, reference, other, family) for reference, other in pairs])
        return replace(mean, standing=standing(*people))

"""How well people agree with each other, which is the most that can be asked of a judge."""

from collections.abc import Mapping, Set
from functools import cached_property
from itertools import combinations

from agreement.counts import Tally, tally
from agreement.intervals import Resampling
from agreement.raters import RaterReader, open_people, shared_ids, side_by_side
from agreement.records import Agreement, Contrast
from agreement.selection import comparable, for_ceiling, for_headline, is_independent
from agreement.summary import contrast, summarise
from schemas.corpus import Corpus


class HumanCeiling:
    def __init__(self, corpus: Corpus, families: Mapping[str, str], resampling: Resampling) -> None:
        self._corpus, self._families, self._resampling = corpus, families, resampling

    @cached_property
    def _people(self) -> list[RaterReader]:
        return open_people(self._corpus)

    @cached_property
    def _shared(self) -> set[str]:
        return shared_ids(self._people)

    def among_people(self) -> Agreement | None:
        """The agreement of people who labelled the same traces, before any adjudication."""
        pairs = (
            (trace, first, second)
            for trace, people in side_by_side(self._corpus, self._people, self._shared)
            for first, second in combinations(filter(is_independent, people), 2)
        )
        chosen = for_headline(*comparable(pairs, self._families))
        return summarise(chosen, "a person", "another person", self._resampling) if chosen.tallies else None

    def contrast(self, judge: RaterReader, ids: Set[str]) -> Contrast | None:
        """Judge-person agreement minus person-person, on those of `ids` that two people labelled blind."""
        with_judge: list[Tally] = []
        among_people: list[Tally] = []
        for trace, (judged, *people) in side_by_side(
            self._corpus, [judge, *self._people], self._shared & ids
        ):
            blind = [person for person in people if for_ceiling(person, judged)]
            if len(blind) < 2:
                continue
            # Both sides are held to the same layers, or they would rest on different traces.
            layers = tuple(layer for layer in judged.layers if all(layer in p.layers for p in blind))
            blind = [person.model_copy(update={"layers": layers}) for person in blind]
            family = self._families[trace.question_id]
            with_judge += [tally(trace, person, judged, family) for person in blind]
            among_people += [tally(trace, first, second, family) for first, second in combinations(blind, 2)]
        if not with_judge:
            return None
        return contrast(
            {"judge with people": with_judge, "people with people": among_people}, self._resampling
        )

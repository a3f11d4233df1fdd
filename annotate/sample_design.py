"""Which traces are in the audit, under which condition, and how that grows from push to push."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from annotate.sampling import ConditionDraw, Frame, Unit, choose_practice, draw_conditions, extend_sample
from annotate.settings import AuditSettings
from annotate.tasks import Chosen, Pick


@dataclass
class SampleDesign:
    frames: list[Frame] = field(default_factory=list)
    conditions: dict[str, ConditionDraw] = field(default_factory=dict)
    """By question id."""
    picks: dict[str, Pick] = field(default_factory=dict)
    """By trace id, in the order of the queues."""

    @property
    def drawn(self) -> int:
        """The size of the random sample."""
        return sum(frame.drawn for frame in self.frames)

    def of(self, method: Chosen) -> list[Pick]:
        return [pick for pick in self.picks.values() if pick.method == method]

    def grow(
        self,
        units: Mapping[str, Unit],
        terms: AuditSettings,
        count: int,
        picked: Sequence[tuple[str, Chosen]] = (),
    ) -> None:
        """Until the random sample has `count` traces. Asking for the same again changes nothing."""
        wanted = dict(picked)
        free = [
            unit for unit in units.values() if unit.trace_id not in self.picks and unit.trace_id not in wanted
        ]
        practice = choose_practice(free, terms.practice_tasks - len(self.of("practice")), terms.seed)
        chosen: dict[str, Chosen] = {unit.trace_id: "practice" for unit in practice}
        reserved = {*chosen, *(pick.trace_id for pick in self.of("practice"))}
        eligible = (unit for unit in units.values() if unit.trace_id not in reserved)
        self.frames, drawn = extend_sample(self.frames, eligible, count, terms.seed)
        chosen |= {trace_id: "random" for trace_id in drawn if trace_id not in reserved}
        chosen |= {trace_id: method for trace_id, method in wanted.items() if trace_id not in chosen}
        self._add({t: method for t, method in chosen.items() if t not in self.picks}, units, terms)
        self._weigh(units, reserved)
        self._fill_core(units, terms)

    def trim_core(self, holders: Mapping[str, Sequence[str]]) -> None:
        """A trace that fewer than two people hold is not in the core."""
        for pick in self.of("random"):
            if pick.core and len(holders[pick.trace_id]) < 2:
                self.picks[pick.trace_id] = pick.replace(core=False)

    def _fill_core(self, units: Mapping[str, Unit], terms: AuditSettings) -> None:
        blind = [pick for pick in self.of("random") if pick.condition == "blind"]
        missing = terms.core_size(len(blind)) - sum(pick.core for pick in blind)
        # A second trace of a question adds little, so every family has its turn first.
        turns: Counter[str] = Counter()
        ranked = []
        for pick in blind:
            turns[units[pick.trace_id].family] += 1
            ranked.append((turns[units[pick.trace_id].family], pick.position, pick))
        for pick in [pick for _, _, pick in sorted(ranked) if not pick.core][: max(0, missing)]:
            self.picks[pick.trace_id] = pick.replace(core=True)

    def _add(self, chosen: Mapping[str, Chosen], units: Mapping[str, Unit], terms: AuditSettings) -> None:
        families = {unit.question_id: unit.family for unit in units.values()}
        self.conditions |= draw_conditions(
            [units[t] for t in chosen], self.conditions, families, terms.blind, terms.seed
        )
        conditions = {trace_id: self.conditions[units[trace_id].question_id] for trace_id in chosen}
        # A pre-labelled task shows a newcomer what a finished one looks like. The order within each
        # condition stays random, so an unfinished queue is still a random sample.
        opener = (
            None if self.picks else next((t for t in chosen if conditions[t].condition == "assisted"), None)
        )
        for trace_id in sorted(chosen, key=lambda t: (chosen[t] != "practice", t != opener)):
            self.picks[trace_id] = Pick(
                trace_id=trace_id,
                position=len(self.picks),
                method=chosen[trace_id],
                condition=conditions[trace_id].condition,
                condition_chance=conditions[trace_id].chance,
            )

    def _weigh(self, units: Mapping[str, Unit], reserved: set[str]) -> None:
        """A trace picked as uncertain joins the sample if it is drawn, or scores would be too high."""
        framed = [trace_id for frame in self.frames for trace_id in frame.traces if trace_id not in reserved]
        siblings = Counter(units[trace_id].question_id for trace_id in framed)
        for frame in self.frames:
            for trace_id, chance in frame.chances().items():
                if trace_id not in reserved:
                    self.picks[trace_id] = self.picks[trace_id].replace(
                        method="random", drawn=chance, question_traces=siblings[units[trace_id].question_id]
                    )

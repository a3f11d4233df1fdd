"""The seeded, stratified random sample and its blind share, with exact chances.

Each stratum is shuffled, and deals its next trace at a steady rate of its own. A sample is the first n
dealt, so a larger one holds the smaller. The seed picks one of `STARTS` timings, and counting through all of
them gives each trace's chance.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from schemas.record import Record, digest
from schemas.taxonomy import Condition

STARTS = 251
"""A prime, so that every stratum goes through every timing. Stored samples depend on it."""

_EVEN = 0.2
"""The part of the sample that is shared equally among strata, so that no model goes unseen."""


class Unit(NamedTuple):
    """A trace, as far as choosing and assigning need to know it."""

    trace_id: str
    question_id: str
    family: str
    stratum: tuple[str, str]
    """Its model and domain."""
    characters: int


def seeded_uniform(seed: int, *about: object) -> float:
    """A number in [0, 1) that is the same on every machine and in every version of Python."""
    return int(digest(seed, *about)[:13], 16) / 16**13


class Stratum(Record):
    traces: tuple[str, ...]
    """In random order."""
    rate: float
    step: int
    shift: int
    """Under start k, its first turn is (step * k + shift) mod `STARTS` parts into its period."""


class Frame(Record):
    """Traces as they are dealt. Those imported later get a frame of their own."""

    strata: tuple[Stratum, ...]
    start: int
    drawn: int = 0

    @classmethod
    def shuffled(cls, units: Sequence[Unit], seed: int) -> "Frame":
        siblings = Counter(unit.question_id for unit in units)
        groups = defaultdict(list)
        for unit in sorted(units, key=lambda unit: seeded_uniform(seed, "trace", unit.trace_id)):
            groups[unit.stratum].append(unit)
        strata = []
        for name, members in sorted(groups.items()):
            # The main figures weigh questions equally, so a stratum is worth its share of the questions.
            worth = math.fsum(1 / siblings[unit.question_id] for unit in members) / len(siblings)
            strata.append(
                Stratum(
                    traces=tuple(unit.trace_id for unit in members),
                    rate=(1 - _EVEN) * worth + _EVEN / len(groups),
                    step=1 + int(seeded_uniform(0, "step", name) * (STARTS - 1)),
                    shift=int(seeded_uniform(0, "shift", name) * STARTS),
                )
            )
        return cls(strata=tuple(strata), start=int(seeded_uniform(seed, "start", len(units)) * STARTS))

    @property
    def traces(self) -> list[str]:
        return [trace_id for stratum in self.strata for trace_id in stratum.traces]

    def _deals(self, starts: Sequence[int]) -> NDArray[np.intp]:
        """For each start, the strata of the first `drawn` turns."""
        sizes = [min(len(stratum.traces), self.drawn) for stratum in self.strata]
        owners = np.repeat(np.arange(len(sizes)), sizes)
        turns = np.concatenate([np.arange(size) for size in sizes])
        rate, step, shift = (
            np.array([getattr(s, name) for s in self.strata]) for name in ("rate", "step", "shift")
        )
        phases = ((np.outer(starts, step) + shift) % STARTS + 0.5) / STARTS
        times = (turns + phases[:, owners]) / rate[owners]
        return owners[np.argsort(times, axis=1, kind="stable")[:, : self.drawn]]

    def sample(self) -> list[str]:
        decks = [iter(stratum.traces) for stratum in self.strata]
        return [next(decks[owner]) for owner in self._deals([self.start])[0]]

    def chances(self) -> dict[str, float]:
        """For each drawn trace, the share of all seeds that would have drawn it."""
        turns = np.bincount(self._deals(range(STARTS)).ravel())
        drawn = set(self.sample())
        return {
            trace_id: int(turns[i]) / (STARTS * len(stratum.traces))
            for i, stratum in enumerate(self.strata)
            for trace_id in stratum.traces
            if trace_id in drawn
        }


def extend_sample(
    frames: Sequence[Frame], units: Iterable[Unit], count: int, seed: int
) -> tuple[list[Frame], list[str]]:
    """The frames once `count` traces are drawn in all, and the newly drawn traces in order."""
    frames = list(frames)
    drawn = [frame.drawn for frame in frames]
    if count <= sum(drawn):
        return frames, []
    framed = {trace_id for frame in frames for trace_id in frame.traces}
    if newcomers := [unit for unit in units if unit.trace_id not in framed]:
        frames.append(Frame.shuffled(newcomers, seed))
        drawn.append(0)
    sizes = [len(frame.traces) for frame in frames]
    turns = []
    # Which frame gives the next trace depends on sizes alone, so the chances stay exact.
    for _ in range(min(count, sum(sizes)) - sum(drawn)):
        i = min(range(len(frames)), key=lambda i: drawn[i] / sizes[i])
        turns.append((i, drawn[i]))
        drawn[i] += 1
    frames = [frame.replace(drawn=n) for frame, n in zip(frames, drawn, strict=True)]
    samples = [frame.sample() for frame in frames]
    return frames, [samples[i][place] for i, place in turns]


class ConditionDraw(Record):
    """The condition of a question and its copies, which is the same for everyone and never changes."""

    condition: Condition
    chance: float


def draw_conditions(
    chosen: Sequence[Unit],
    known: Mapping[str, ConditionDraw],
    families: Mapping[str, str],
    share: float,
    seed: int,
) -> dict[str, ConditionDraw]:
    """The conditions of the chosen traces' questions that `known` lacks.

    New families are lined up by stratum and cut at even steps from a random start. Each is blind with
    exactly the chance `share`, and the blind ones are spread over models and domains.
    """
    by_family: dict[str, ConditionDraw] = {}
    # Where families have since been joined, one that anybody saw pre-labelled can no longer be blind.
    for question_id, draw in sorted(known.items(), key=lambda item: item[1].condition):
        by_family.setdefault(families.get(question_id, question_id), draw)
    strata = {unit.family: unit.stratum for unit in reversed(chosen) if unit.family not in by_family}
    start = seeded_uniform(seed, "blind", len(known))
    for i, family in enumerate(sorted(strata, key=lambda f: (strata[f], seeded_uniform(seed, "family", f)))):
        blind = math.floor(start + (i + 1) * share) > math.floor(start + i * share)
        by_family[family] = ConditionDraw(
            condition="blind" if blind else "assisted", chance=share if blind else 1 - share
        )
    return {unit.question_id: by_family[unit.family] for unit in chosen if unit.question_id not in known}


def choose_practice(units: Iterable[Unit], count: int, seed: int) -> list[Unit]:
    """Traces of different questions from the shorter half, but not the trivial tenth."""
    by_length = sorted(units, key=lambda unit: (unit.characters, unit.trace_id))
    short = by_length[len(by_length) // 10 : len(by_length) // 2]
    firsts: dict[str, Unit] = {}
    for unit in sorted(short, key=lambda unit: seeded_uniform(seed, "practice", unit.trace_id)):
        firsts.setdefault(unit.family, unit)
    return list(firsts.values())[: max(0, count)]

"""Which models can be ranked together, and the interval of each one's rank."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import NamedTuple

from networkx import DiGraph, descendants

from benchmark.records import Rank

LEVEL = 0.05
_SEARCH_STEPS = 100_000


class Contest(NamedTuple):
    """`gap` is negative where the first is the better. `p` is null where the evidence gives no test."""

    first: str
    second: str
    gap: float | None
    p: float | None
    beyond_bias: bool = True
    """False where the judge's bias could explain the gap."""


def largest_group(questions: Mapping[str, Set[str]], needed: int) -> list[str]:
    """The largest group of two or more models that share `needed` questions. More questions break a tie.

    This is a maximum biclique problem, so the search has a step limit and returns the best group found.
    """
    bit = {question: 1 << place for place, question in enumerate(sorted(set().union(*questions.values())))}
    masks = {model: sum(bit[question] for question in asked) for model, asked in sorted(questions.items())}
    best: tuple[str, ...] = ()
    best_size = (1, len(bit))
    stack: list[tuple[tuple[str, ...], int, list[str]]] = [((), (1 << len(bit)) - 1, list(masks))]
    for _ in range(_SEARCH_STEPS):
        if not stack:
            break
        group, shared, others = stack.pop()
        overlap = {model: (masks[model] & shared).bit_count() for model in others}
        count = shared.bit_count()
        others = [model for model in others if overlap[model] >= needed]
        group += tuple(model for model in others if overlap[model] == count)
        others = [model for model in others if overlap[model] < count]
        if (len(group), count) > best_size:
            best, best_size = group, (len(group), count)
        if others and (len(group) + len(others), min(overlap[model] for model in others)) > best_size:
            chosen = max(others, key=overlap.__getitem__)
            others.remove(chosen)
            stack += [(group, shared, others), ((*group, chosen), shared & masks[chosen], others)]
    return sorted(best)


def settled_pairs(names: Sequence[str], contests: Iterable[Contest]) -> set[tuple[str, str]]:
    """The pairs (better, worse) whose order the evidence decides.

    A contest must pass Holm's correction among the contests of each of its two sides. The result is then
    made transitive, so that it is one consistent order. Names that beat each other in a cycle are tied.
    """
    tested = [contest for contest in contests if contest.gap is not None and contest.p is not None]
    passed: Counter[Contest] = Counter()
    for name in names:
        own = sorted((c for c in tested if name in (c.first, c.second)), key=lambda c: c.p or 0)
        for place, contest in enumerate(own):
            if (contest.p or 0) > LEVEL / (len(own) - place):
                break
            passed[contest] += 1
    beats = DiGraph(
        [
            (c.first, c.second) if c.gap < 0 else (c.second, c.first)
            for c, times in passed.items()
            if times == 2 and c.gap and c.beyond_bias
        ]
    )
    pairs = {(better, worse) for better in beats for worse in descendants(beats, better)}
    return {(better, worse) for better, worse in pairs if (worse, better) not in pairs}


def rank_intervals(names: Sequence[str], contests: Iterable[Contest]) -> dict[str, Rank]:
    """Each name's range of ranks: below all that beat it, and above all that it beats.

    The 95% confidence is for each range separately.
    """
    pairs = settled_pairs(names, contests)
    wins, losses = Counter(better for better, _ in pairs), Counter(worse for _, worse in pairs)
    return {name: Rank(low=1 + losses[name], high=len(names) - wins[name]) for name in names}

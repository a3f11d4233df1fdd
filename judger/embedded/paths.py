"""The judge's proposal for the path, and its own check of any path."""

from collections.abc import Sequence

import numpy as np

from judger.embedded import words
from judger.embedded.arrays import Floats, Ints
from judger.embedded.predict import Probabilities
from judger.embedded.reading import Cutting
from judger.sep import NodePath, PathCheck

_SHARPEN = 1.2
_LENGTH_POWER = 0.45
# On held-out folds the expected size is too large, the more so the more a trace wastes. This corrects it.
_OVERCOUNT = 0.13
# Otherwise one number from a chain of pointless sums would put the whole chain on the path.
_LEAST_SUPPLIER = 0.05


def propose(probs: Probabilities, sizes: Ints, ends: Sequence[int], earliest: bool = False) -> NodePath:
    """The likeliest of the allowed ends, after the likeliest nodes before it. `sizes` counts their tokens.

    It takes as many as it expects the path to have. Taking those above a threshold would bias R.
    """
    if not ends:
        return ()
    candidates = list(ends)
    # The guide prefers the earliest correct answer, so halve the score of each later candidate.
    earlier = np.arange(len(ends)).clip(max=60) * earliest
    end = candidates[int((probs["end"][candidates, 1] * 0.5**earlier).argmax())]
    # Sharpened, or many faint chances would add up to steps, and many near certainties would lose some.
    odds = probs["path"] ** _SHARPEN
    chances = odds[:, 1] / odds.sum(axis=1)
    size = float(chances.sum() * (1 - _OVERCOUNT * (1 - chances.mean())))
    steps = max(round(size) - 1, 0)
    ranks = np.argsort(-chances[:end] * sizes[:end] ** _LENGTH_POWER, kind="stable")
    return (*sorted(ranks[:steps].tolist()), end)


class Supply:
    """Accepts a path on which no node uses a result that only a dropped node supplies.

    A result is a number that the question does not give, other than an integer up to ten. A node that is
    almost surely off the path does not count as a supplier. This check does not show that the path is
    sufficient.
    """

    def __init__(self, nodes: Cutting, on_path: Floats, end: int) -> None:
        reading, self._on_path, self._end = nodes.reading, on_path, end
        terms = reading.words
        found = np.flatnonzero(
            nodes.distinct(terms) & (reading.kinds == words.NUMBER) & ~terms.in_question[terms.ids]
        )
        self._uses: dict[int, list[int]] = {}
        self._holders: dict[int, list[int]] = {}
        for node, number, derived in zip(
            nodes.span_of[found].tolist(),
            terms.ids[found].tolist(),
            reading.results[found].tolist(),
            strict=True,
        ):
            if number in self._holders and not derived:
                self._uses.setdefault(node, []).append(number)
            self._holders.setdefault(number, []).append(node)

    def __call__(self, path: NodePath) -> PathCheck:
        if path[-1] < self._end:
            return PathCheck(False, missing=(self._end,))  # An answer before its derivation is a guess.
        kept, waiting = set(path), list(path[::-1])
        while waiting:
            node = waiting.pop()
            for number in self._uses.get(node, ()):
                suppliers = [other for other in self._holders[number][:50] if other < node]
                likeliest = max(suppliers, key=self._on_path.__getitem__)
                if kept.isdisjoint(suppliers) and self._on_path[likeliest] >= _LEAST_SUPPLIER:
                    waiting.append(likeliest)
                    kept.add(likeliest)
        return PathCheck(len(kept) == len(path), missing=sorted(kept.difference(path)))

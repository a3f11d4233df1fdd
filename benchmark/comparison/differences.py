"""Paired differences between two models' means by question."""

from dataclasses import dataclass

import numpy as np

from benchmark.comparison.intervals import RateChange, rate_change, rate_figure, skewed_figure
from benchmark.comparison.records import PairedFigure
from benchmark.comparison.values import (
    KEYS,
    LEAST,
    LEAST_FINISHED,
    MOST,
    MOST_FINISHED,
    SHARES,
    TOKENS_WITH_SEP,
)
from benchmark.means import Floats, QuestionMeans, paired_test, steady
from benchmark.records import Figure

_ABSENT = {
    "accuracy": "no shared question has a decided verdict for both models",
    "r": "no shared question has an SEP with node boundaries for both models",
    "sep_coverage": "no path was asked for",
}
_NO_SEP = "no shared question has an SEP for both models"


@dataclass(frozen=True)
class PairedMeans:
    """Both have the same questions in the same order, and the columns of `values.KEYS`."""

    a: QuestionMeans
    b: QuestionMeans

    def gaps(self, key: str, key_of_a: str | None = None) -> Floats:
        """B minus A for each question, and NaN where either lacks the figure."""
        return self.b.means[:, KEYS.index(key)] - self.a.means[:, KEYS.index(key_of_a or key)]

    def figure(self, key: str) -> PairedFigure:
        place, gaps = KEYS.index(key), self.gaps(key)
        estimate = rate_figure if key in ("accuracy", *SHARES) else skewed_figure
        figure = estimate(gaps, self.a.families, self._traces(key), _ABSENT.get(key, _NO_SEP))
        if figure.value is None:
            return PairedFigure(**dict(figure))
        low, high = figure.low, figure.high
        if low is not None and high is not None:
            if key == "accuracy" and (cases := self.accuracy_cases()):
                ends = [end for case in cases for end in case.interval()]
                low, high = min(low, *ends), max(high, *ends)
            elif key in ("r", "r_text"):
                low, high = max(low, -1), min(high, 1)
        a, b = (steady(float(own.means[~np.isnan(gaps), place].mean())) for own in (self.a, self.b))
        return PairedFigure(**{**dict(figure), "low": low, "high": high}, a=a, b=b)

    def r_test(self) -> tuple[Figure, float | None]:
        """The difference in R and its p-value, as a leaderboard computes them for its ranks."""
        return paired_test(self.gaps("r"), self.a.families, self._traces("r"), _ABSENT["r"])

    def accuracy_cases(self) -> list[RateChange]:
        """The change in accuracy if the undecided verdicts all go against B, and if they all favour it.

        Each case is repeated with the cut-off traces of both models counted as wrong.
        """
        cases = []
        for least, most in ((LEAST, MOST), (LEAST_FINISHED, MOST_FINISHED)):
            for gaps in (self.gaps(least, most), self.gaps(most, least)):
                if (known := ~np.isnan(gaps)).any():
                    pairs = float(self._traces(least)[known].sum()) / 2
                    cases.append(rate_change(gaps[known], self.a.families[known], pairs))
        return list(dict.fromkeys(case for case in cases if case))

    def differ(self, key: str, other: str) -> bool:
        """Whether two figures differ on any question of either model."""
        first, second = KEYS.index(key), KEYS.index(other)
        return any((np.abs(own.means[:, first] - own.means[:, second]) > 0).any() for own in (self.a, self.b))

    def outside_r(self) -> tuple[float, float]:
        """The share of A's reasoning tokens that the difference in R leaves out, and that of B's."""
        measured, with_r = ~np.isnan(self.gaps("tokens")), ~np.isnan(self.gaps("r_text"))
        a, b = (
            1
            - float(own.means[with_r, KEYS.index(TOKENS_WITH_SEP)].sum())
            / (float(own.means[measured, KEYS.index("tokens")].sum()) or 1)
            for own in (self.a, self.b)
        )
        return a, b

    def _traces(self, key: str) -> Floats:
        return self.a.traces[:, KEYS.index(key)] + self.b.traces[:, KEYS.index(key)]

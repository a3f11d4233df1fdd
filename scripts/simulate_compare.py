"""Simulates how often the 95% intervals of `cotgold compare` contain the true value. The runs are seeded.

python scripts/simulate_compare.py [--runs 2000] [--questions 50]
"""

import argparse
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from benchmark.comparison.accuracy import check_accuracy
from benchmark.comparison.differences import PairedMeans
from benchmark.comparison.values import DIFFERENCES, KEYS, LEAST, MOST
from benchmark.means import Codes, QuestionMeans, grouped_means
from scripts.simulate_leaderboard import covers, question_families

_TRUTH_QUESTIONS = 400_000
MARGIN = 0.03


class Method(NamedTuple):
    """How B differs from A."""

    name: str
    length: float = 1
    wordiness: float = 0
    skill: float = 0
    undecided: float = 0
    """The share of B's wrong answers that cannot be checked."""
    samples: int = 1
    spread: float = 0.8
    """The standard deviation of log(tokens) between families. Within a question it is 0.45."""


METHODS = (
    Method("no change"),
    Method("40% shorter", 0.6, -0.6),
    Method("70% shorter, less accurate", 0.3, -1.5, -0.6),
    Method("40% shorter, 4 samples", 0.6, -0.6, samples=4),
)
HARD_CASES = (
    Method("70% shorter, very skewed", 0.3, -1.5, spread=1.3),
    Method("less accurate, half of it undecided", 0.6, -0.6, -0.6, undecided=0.5),
)
AT_MARGIN = Method("3 points less accurate", skill=-0.215)


def draw(random: np.random.Generator, method: Method, questions: int) -> PairedMeans:
    """Hard questions are longer, more wasteful and more often wrong, and only a right trace has an R."""
    families: Codes = question_families(random, questions)[:questions]
    hardness = random.normal(0, 1, questions)[families]
    ids = [str(question) for question in range(questions)]
    family_of = dict(zip(ids, map(str, families), strict=True))

    def model(own: Method) -> QuestionMeans:
        # Each model has its own difficulty for a family, so differences within a family are similar too.
        hard = np.repeat(0.95 * hardness + random.normal(0, 0.3, questions)[families], method.samples)

        def noise(size: float) -> np.ndarray:
            return random.normal(0, size, len(hard))

        right = random.random(len(hard)) < expit(1.8 + own.skill - 1.2 * hard)
        hidden = ~right & (random.random(len(hard)) < own.undecided)
        tokens = own.length * np.exp(7 + method.spread * hard + noise(0.45))
        waste = 0.8 + own.wordiness + 0.5 * hard + noise(0.5)
        r, r_text = (np.where(right, expit(x), np.nan) for x in (waste, waste + noise(0.3)))
        columns = {
            "r": r,
            "r_text": r_text,
            "accuracy": np.where(hidden, np.nan, right),
            "tokens": tokens,
            "reply_tokens": own.length**-0.3 * np.exp(5 + 0.4 * hard + noise(0.5)),
            "redundant_tokens": tokens * r_text,
            LEAST: right,
            MOST: right | hidden,
        }
        values = np.full((len(hard), len(KEYS)), np.nan)
        for key, column in columns.items():
            values[:, KEYS.index(key)] = column
        return grouped_means([i for i in ids for _ in range(method.samples)], family_of, values)

    return PairedMeans(model(Method("baseline")), model(method))


def truths(method: Method, questions: int = _TRUTH_QUESTIONS) -> dict[str, float]:
    """Each difference over very many questions. The true accuracy counts the hidden wrong answers."""
    random, parts = np.random.default_rng(0), []
    for _ in range(10):
        means = draw(random, method, questions // 10)
        parts.append([np.nanmean(means.gaps(LEAST if key == "accuracy" else key)) for key in DIFFERENCES])
    return dict(zip(DIFFERENCES, np.mean(parts, axis=0).tolist(), strict=True))


def coverage(method: Method, truth: dict[str, float], runs: int, questions: int = 50) -> dict[str, float]:
    """A run that gives no interval counts as a miss."""
    random, hits = np.random.default_rng(1), []
    for _ in range(runs):
        means = draw(random, method, questions)
        hits.append([covers(means.figure(key), truth[key]) for key in DIFFERENCES])
    return dict(zip(DIFFERENCES, np.mean(hits, axis=0).tolist(), strict=True))


def share_held(method: Method, runs: int, questions: int) -> float:
    random = np.random.default_rng(1)
    checks = (check_accuracy(draw(random, method, questions), MARGIN) for _ in range(runs))
    return sum(check.outcome == "held" for check in checks) / runs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2000)
    parser.add_argument("--questions", type=int, default=50)
    options = parser.parse_args()
    print(f"| B against A | {' | '.join(f'`{key}`' for key in DIFFERENCES)} |\n|---{'|--:' * 6}|")
    for method in (*METHODS, *HARD_CASES):
        shares = coverage(method, truths(method), options.runs, options.questions).values()
        print(f"| {method.name} | {' | '.join(f'{share:.1%}' for share in shares)} |", flush=True)
    loss, held = truths(AT_MARGIN)["accuracy"], share_held(AT_MARGIN, options.runs, options.questions)
    print(f'\nWith a true change in accuracy of {loss:+.1%}, {held:.1%} of runs said "held".')


if __name__ == "__main__":
    main()

"""Simulates how often the leaderboard's 95% intervals contain the true value. The runs are seeded.

python scripts/simulate_leaderboard.py [--runs 1000]
"""

import argparse
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from benchmark.columns import COLUMNS, PLACE, Scale
from benchmark.correction import GoldR, correct_r
from benchmark.means import Codes, Floats, jackknife, mean_figure, question_means
from benchmark.observations import Observation
from benchmark.ranks import Contest, rank_intervals
from benchmark.records import Figure

FAMILIES = 200
HARD_SHARE = 0.3
HARD_OVERSAMPLED = 4


class Model(NamedTuple):
    name: str
    wordiness: float
    bias: float
    """The judge's error in R on easy questions. On hard ones it is three times that."""


MODELS = (Model("understated", 0.8, -0.05), Model("unbiased", 0.3, 0.0), Model("overstated", -0.4, 0.04))


class Traces(NamedTuple):
    """R is NaN without an SEP."""

    family: Codes
    question: Codes
    hard: Floats
    true_r: Floats
    judged_r: Floats


def question_families(random: np.random.Generator, families: int) -> Codes:
    return np.repeat(np.arange(families), random.choice([1, 2, 4], families, p=[0.75, 0.15, 0.1]))


def draw_traces(random: np.random.Generator, model: Model, families: int) -> Traces:
    """One to three traces a question. Length, failure and the judge's error all depend on the family."""
    of_question = question_families(random, families)
    question = np.repeat(np.arange(len(of_question)), random.integers(1, 4, len(of_question)))
    family, size = of_question[question], len(question)
    hard = (random.random(families) < HARD_SHARE).astype(float)[family]
    r = expit(
        model.wordiness + 0.8 * hard + random.normal(0, 0.6, families)[family] + random.normal(0, 0.5, size)
    )
    has_sep = random.random(size) < 0.9 - 0.3 * hard
    error = (
        model.bias * (1 + 2 * hard) + random.normal(0, 0.04, families)[family] + random.normal(0, 0.06, size)
    )
    found = np.where(has_sep, random.random(size) > 0.05, random.random(size) < 0.15)
    judged = np.clip(r + error, 0, 1)
    return Traces(family, question, hard, np.where(has_sep, r, np.nan), np.where(found, judged, np.nan))


def true_r(model: Model) -> float:
    traces = draw_traces(np.random.default_rng(0), model, 400_000)
    known = ~np.isnan(traces.true_r)
    counts = np.bincount(traces.question[known])
    return float(
        np.mean(np.bincount(traces.question[known], traces.true_r[known])[counts > 0] / counts[counts > 0])
    )


def observations(traces: Traces) -> list[Observation]:
    values = np.full((len(traces.question), len(COLUMNS)), np.nan)
    values[:, PLACE["r"]], values[:, PLACE["sep_coverage"]] = traces.judged_r, ~np.isnan(traces.judged_r)
    about = ("model", False, None, "math", None, "correct", "estimate", "judge", None, "default", False)
    return [
        Observation(str(i), str(question), str(family), *about, row)  # type: ignore[arg-type]
        for i, (question, family, row) in enumerate(
            zip(traces.question, traces.family, values.tolist(), strict=True)
        )
    ]


class Coverage(NamedTuple):
    truth: float
    uncorrected: float
    corrected: float
    unweighted: float
    """Corrected, but as if every trace had been as likely to be drawn."""
    width: float
    families: float
    withheld: float


def covers(figure: Figure, truth: float) -> bool:
    return figure.low is not None and figure.high is not None and figure.low <= truth <= figure.high


def correction_coverage(model: Model, gold_traces: int, runs: int, seed: int = 1) -> Coverage:
    """Coverage counts the runs that gave an interval. `withheld` is the share that gave none."""
    random, truth, results = np.random.default_rng([seed, gold_traces]), true_r(model), []
    for _ in range(runs):
        traces = draw_traces(random, model, FAMILIES)
        chance = 1 + (HARD_OVERSAMPLED - 1) * traces.hard
        chance *= gold_traces / chance.sum()
        gold = {
            str(i): GoldR(None if np.isnan(traces.true_r[i]) else traces.true_r[i], chance[i])
            for i in np.flatnonzero(random.random(len(chance)) < chance)
        }
        seen = observations(traces)
        fixed = correct_r(seen, gold)
        naive = correct_r(seen, {name: own._replace(probability=1) for name, own in gold.items()})
        if fixed and naive and fixed.r.value is not None:
            plain = question_means(seen).figure(PLACE["r"], "share", "")
            hits = (covers(figure, truth) for figure in (plain, fixed.r, naive.r))
            width = (fixed.r.high or 0) - (fixed.r.low or 0)
            results.append((*hits, width, fixed.gold_families))
    return Coverage(truth, *np.mean(results, axis=0), withheld=1 - len(results) / runs)  # type: ignore[misc]


def draw_figures(random: np.random.Generator, families: Codes) -> Iterator[tuple[Scale, Floats]]:
    """R, accuracy and tokens of each question."""
    shared, size = random.normal(0, 1, families.max() + 1)[families], len(families)
    yield "share", expit(0.8 + 0.7 * shared + random.normal(0, 0.5, size))
    yield "rate", (random.random(size) < expit(2.2 - 1.2 * shared)).astype(float)
    yield "amount", np.exp(7 + 1.0 * shared + random.normal(0, 0.5, size))


def mean_coverage(count: int, runs: int, seed: int = 1) -> Floats:
    """A row for R, accuracy and tokens: the leaderboard's coverage, then a percentile bootstrap's."""
    random = np.random.default_rng([seed, count])
    truths = [values.mean() for _, values in draw_figures(random, question_families(random, 1_000_000))]
    hits = []
    for _ in range(runs):
        families, draws = question_families(random, count), random.integers(count, size=(1000, count))
        for truth, (scale, values) in zip(truths, draw_figures(random, families), strict=True):
            resampled = np.bincount(families, values)[draws].sum(1) / np.bincount(families)[draws].sum(1)
            low, high = np.quantile(resampled, [0.025, 0.975])
            figure = mean_figure(values, families, np.ones(len(values)), scale, "")
            hits.append((covers(figure, truth), low <= truth <= high))
    return np.asarray(np.reshape(hits, (runs, len(truths), 2)).mean(axis=0))


def rank_coverage(count: int, runs: int, models: int = 8, seed: int = 1) -> float:
    """The hardest case: all models tie, so an interval is right only if it spans every place."""
    random, names, hits = np.random.default_rng([seed, count]), [str(i) for i in range(models)], []
    for _ in range(runs):
        families = question_families(random, count)
        shared = random.normal(0, 0.7, count) + random.normal(0, 0.4, (models, count))
        r = expit(0.8 + shared[:, families] + random.normal(0, 0.4, (models, len(families))))
        gaps = {(a, b): jackknife(r[a] - r[b], families) for a, b in combinations(range(models), 2)}
        ranks = rank_intervals(names, (Contest(str(a), str(b), m.value, m.p) for (a, b), m in gaps.items()))
        hits += [(rank.low, rank.high) == (1, models) for rank in ranks.values()]
    return float(np.mean(hits))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    runs = parser.parse_args().runs
    print("| Judge's R | True R | Gold families | Uncorrected | Corrected | Unweighted | Width | No result |")
    print("|---" + "|--:" * 7 + "|")
    for model in MODELS:
        for gold_traces in (50, 150):
            c = correction_coverage(model, gold_traces, runs)
            shares = " | ".join(f"{share:.1%}" for share in (c.uncorrected, c.corrected, c.unweighted))
            print(f"| {model.name} | {c.truth:.3f} | {c.families:.0f} | {shares} ", end="")
            print(f"| {c.width:.3f} | {c.withheld:.1%} |", flush=True)
    print("\nIn brackets, a percentile bootstrap.\n")
    print("| Families | R | Accuracy | Tokens | Rank |\n|--:|--:|--:|--:|--:|")
    for count in (6, 12, 50):
        cells = " | ".join(f"{own:.1%} ({other:.1%})" for own, other in mean_coverage(count, 2 * runs))
        print(f"| {count} | {cells} | {rank_coverage(count, runs):.1%} |", flush=True)


if __name__ == "__main__":
    main()

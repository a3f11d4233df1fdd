"""Seeded simulations of the agreement intervals, of validation (`gate`) and of the anchoring estimate.

    python scripts/agreement_simulation.py {coverage,gate,anchoring}

Each builds a population of annotated traces from the open set's text, so the true values are known. It then
simulates many audits, each of which draws question families with replacement.
The output ends with a list of poor results at 50 families: coverage outside 92% to 98%, over 6% passes for
a judge that is worse by the margin, or a copy rate that is wrong by over 0.03.
"""

import argparse
import json
import operator
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.optimize import brentq

from agreement.counts import Tally, tally
from agreement.families import find_families
from agreement.gate import GateSettings, against_baseline
from agreement.intervals import Measure, Resampling, combine, estimate_all
from agreement.records import Scope
from agreement.statistics import FIGURES, measure
from agreement.summary import anchoring
from agreement.weighting import Sample
from judger.embedded import EmbeddedJudge
from schemas.annotation import Annotation
from schemas.trace import Trace
from scripts.measuring_data import TEXT_SOURCES, add_data_option, data_folder, label_files
from scripts.simulated_raters import Script, read_corpus

SIZES = (10, 20, 50)
SKILL = 0.6
MARGIN = 0.03
MAIN_FIGURES = (
    "label_kappa",
    "path_kappa",
    "boundary_f1",
    "link_f1",
    "r_bias",
    "r_mean_error",
    "r_concordance",
)
POOLED = ("label_kappa", "path_kappa")

Random = np.random.Generator


def scripts_of(traces: Sequence[Trace], random: Random) -> Iterator[Script]:
    ease = {question: random.normal(0, 0.4) for question in sorted({t.question_id for t in traces})}
    return (Script(trace, random, ease[trace.question_id]) for trace in traces)


def apart(tallies: Sequence[Tally]) -> list[Tally]:
    """Makes each trace a separate question, so that a sample has the same lengths as the corpus."""
    return [replace(t, question_id=f"{i:05}", family=f"{i:05}") for i, t in enumerate(tallies)]


def drawn(measures: Mapping[str, Measure], rows: Sequence[int]) -> dict[str, Measure]:
    return {
        name: replace(whole, tables=whole.tables[rows], thinnest=None) for name, whole in measures.items()
    }


def truth(whole: Measure) -> float:
    return float(whole.statistic(whole.tables.sum(axis=0)))


def coverage(data: Path, runs: int, random: Random) -> list[str]:
    traces = list(read_corpus(data))
    families = find_families({trace.question_id: trace.question for trace in reversed(traces)})
    scripted = []
    for script in scripts_of(traces, random):
        gold = script.annotation("gold", script.labels, script.path, "blind")
        judged = script.annotation("judge", *script.rate(SKILL))
        scripted.append(tally(script.trace, gold, judged, families[script.trace.question_id]))
    by_id, judge = {trace.id: trace for trace in traces}, EmbeddedJudge()
    real = []
    for labels in label_files(data):
        for line in labels.read_text(encoding="utf-8").splitlines():
            reference = Annotation.model_validate(json.loads(line))
            trace = by_id[reference.trace_id]
            real.append(tally(trace, reference, judge.annotate(trace), families[trace.question_id]))
    populations = {
        "Scripted raters, one trace a question": apart(scripted),
        "Scripted raters, whole families": scripted,
        "The embedded judge against the silver labels, whole families": real,
    }
    return [miss for title, own in populations.items() for miss in cover(title, own, runs, random)]


def cover(title: str, tallies: Sequence[Tally], runs: int, random: Random) -> list[str]:
    equal, pooled = Sample(tallies), Sample(tallies, pooled=True)
    measures = {FIGURES[name].title: measure(equal, name) for name in MAIN_FIGURES}
    measures |= {f"{FIGURES[name].title}, pooled": measure(pooled, name) for name in POOLED}
    truths = {name: truth(whole) for name, whole in measures.items()}
    hits: dict[tuple[str, int], list[bool]] = {(name, size): [] for name in measures for size in SIZES}
    for size in SIZES:
        for run in range(runs):
            rows = random.integers(len(measures["Label kappa"].tables), size=size).tolist()
            for name, found in estimate_all(drawn(measures, rows), Resampling(seed=run)).items():
                if found.low is not None and found.high is not None:
                    hits[name, size].append(found.low <= truths[name] <= found.high)
    print(f"\n{title}: how often the interval contained the true value (runs without an interval)")
    print(f"{'':22}{'truth':>6}" + "".join(f"{f'{size} families':>16}" for size in SIZES))
    for name in measures:
        cells = (f"{np.mean(hits[name, n]):.1%} ({runs - len(hits[name, n])})" for n in SIZES)
        print(f"{name:22}{truths[name]:6.2f}" + "".join(f"{cell:>16}" for cell in cells))
    return [f"{title}: {name}" for name in measures if not 0.92 <= np.mean(hits[name, 50]) <= 0.98]


def light(annotation: Annotation) -> Annotation:
    """Keeps only the layers that the kappas need, which makes the comparison faster."""
    return annotation.replace(layers=("labels", "path"))


def gate(data: Path, runs: int, random: Random) -> list[str]:
    skills = {
        "baseline": SKILL,
        "equal": SKILL,
        "weaker": SKILL - 0.35,
        "lost": SKILL - 3,
        "stronger": SKILL + 0.6,
    }
    tallies: dict[str, list[Tally]] = {name: [] for name in (*skills, "failed")}
    for script in scripts_of(list(read_corpus(data)), random):
        gold = light(script.annotation("gold", script.labels, script.path, "blind"))
        for name, own in tallies.items():
            judged = light(script.annotation(name, *script.rate(skills[name]))) if name in skills else None
            own.append(tally(script.trace, gold, judged, ""))
    count = len(tallies["baseline"])
    baseline = measure(Sample(apart(tallies["baseline"] * 2)), "mean_kappa")
    scenarios = [
        ("worse by the margin, a little on every question", "equal", "weaker", -MARGIN),
        ("worse by the margin, far worse on a few questions", "equal", "lost", -MARGIN),
        ("worse by the margin, only by rare failures", "baseline", "failed", -MARGIN),
        ("as good", "weaker", "stronger", 0),
        ("better by 0.05", "equal", "stronger", 0.05),
    ]
    sizes, missed = (5, *SIZES, 100, 200), []
    print("Share of runs that pass / fail; the rest cannot tell")
    print(f"{'':50}" + "".join(f"{f'{size} fam.':>13}" for size in sizes))
    for title, usual, unusual, change in scenarios:
        judge = measure(Sample(apart(tallies[usual] + tallies[unusual])), "mean_kappa")
        difference = combine(operator.sub, judge, baseline)
        share = mixing_share(difference, change)
        cells = []
        for size in sizes:
            scope = Scope(
                traces=size,
                questions=size,
                families=size,
                effective_families=size,
                shortest=None,
                longest=None,
            )
            outcomes = []
            for run in range(runs):
                rows = random.integers(count, size=size) + count * (random.random(size) < share)
                found = estimate_all(drawn({"": difference}, rows.tolist()), Resampling(seed=run))[""]
                outcomes.append(against_baseline(found, scope, GateSettings(margin=MARGIN)).outcome)
            cells.append(f"{outcomes.count('pass') / runs:.1%} /{outcomes.count('fail') / runs:4.0%}")
            if change < 0 and size == 50 and outcomes.count("pass") > 0.06 * runs:
                missed.append(title)
        print(f"{title:50}" + "".join(f"{cell:>13}" for cell in cells))
    return missed


def mixing_share(difference: Measure, change: float) -> float:
    """How often to draw from the second half of the rows, so that the true difference is `change`."""
    first, second = (half.sum(axis=0) for half in np.split(difference.tables, 2))
    return float(
        brentq(lambda share: difference.statistic((1 - share) * first + share * second) - change, 0, 1)
    )


def anchor(data: Path, runs: int, random: Random) -> list[str]:
    rates = (0.0, 0.3, 0.6)
    blind: list[Tally] = []
    assisted: dict[float, list[Tally]] = {rate: [] for rate in rates}
    for script in scripts_of(list(read_corpus(data)), random):
        shown, own = script.rate(SKILL), script.rate(2 * SKILL)
        judged = light(script.annotation("judge", *shown))
        blind.append(tally(script.trace, light(script.annotation("person", *own, "blind")), judged, ""))
        for rate in rates:
            copies = random.random(len(script.spans)) < rate
            labels, path = np.where(copies, shown[0], own[0]), np.where(copies, shown[1], own[1])
            person = light(script.annotation("person", labels, path, "assisted"))
            assisted[rate].append(tally(script.trace, person, judged, ""))
    missed = []
    print(
        "50 blind and 100 assisted questions\nplanted  recovered  interval covers  label kappa found higher"
    )
    for rate in rates:
        results = []
        for run in range(runs // 2):
            sides = ((blind, 50), (assisted[rate], 100))
            audit = [side[i] for side, size in sides for i in random.integers(len(side), size=size)]
            found = anchoring(apart(audit), Resampling(seed=run))
            assert found and found.copy_rate.low is not None and found.copy_rate.high is not None
            covers = found.copy_rate.low <= rate <= found.copy_rate.high
            results.append((found.copy_rate.value, covers, (found.label_kappa.low or 0) > 0))
        recovered, covered, detected = np.mean(np.array(results, dtype=float), axis=0)
        print(f"{rate:7.2f}{recovered:11.3f}{covered:17.1%}{detected:26.1%}")
        if abs(recovered - rate) > 0.03 or covered < 0.92:
            missed.append(f"a copy rate of {rate}")
    return missed


def main() -> None:
    studies = {"coverage": coverage, "gate": gate, "anchoring": anchor}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("study", choices=studies)
    add_data_option(parser)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    data = data_folder(options.data, TEXT_SOURCES)
    missed = studies[options.study](data, options.runs, np.random.default_rng(options.seed))
    print("\nPoor results at 50 families:", *missed or ["none"], sep="\n  ")


if __name__ == "__main__":
    main()

"""Compares the embedded judge with the silver labels of `open:eval`, which it was not trained on.

python scripts/embedded_quality.py [--write] [--data DIR]

--write puts the tables into docs/measurements.md. With --data, the judge is also compared with two sets
that people labelled in other label schemes.
"""

import argparse
import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import correlation, fmean

import numpy as np
from sklearn.metrics import roc_auc_score

from agreement.counts import tally
from agreement.intervals import estimate_all
from agreement.statistics import FIGURES, measure
from agreement.weighting import Sample
from benchmark.open_set.index import SILVER, open_set
from benchmark.open_set.storing import with_verdict
from judger.embedded import EmbeddedJudge
from judger.metrics import measure as metrics_of
from judger.metrics import node_redundancy
from schemas.annotation import Annotation
from schemas.corpus import Pair
from schemas.markdown import markdown_table
from schemas.taxonomy import Label
from schemas.trace import Trace
from scripts.doc_sections import MEASUREMENTS, write_sections
from scripts.measuring_data import human_pairs, open_pairs

_CHINESE = re.compile("[一-鿿]")
GROUPS: dict[str, Callable[[Trace], bool]] = {
    "all": lambda trace: True,
    "maths": lambda trace: trace.domain == "math",
    "general": lambda trace: trace.domain == "general",
    "programming": lambda trace: trace.domain == "programming",
    "programming, humaneval only": lambda trace: open_set().traces[trace.id].source == "humaneval",
    "physics, chemistry, biology": lambda trace: trace.domain == "pcb",
    "reasoned in Chinese": lambda trace: 10 * len(_CHINESE.findall(trace.reasoning)) > len(trace.reasoning),
    "up to 1,000 characters": lambda trace: len(trace.reasoning) <= 1_000,
    "1,000 to 10,000 characters": lambda trace: 1_000 < len(trace.reasoning) <= 10_000,
    "over 10,000 characters": lambda trace: len(trace.reasoning) > 10_000,
}
EPISODES = {Label.VERIFICATION: "Verify", Label.EXPLORATION: "Explore"}

Row = tuple[Trace, Annotation, Annotation]
"""A trace, the reference's annotation and the judge's."""


def judged(judge: EmbeddedJudge, pairs: Sequence[Pair]) -> list[Row]:
    rows = [(trace, reference, judge.annotate(trace)) for trace, reference in pairs]
    if any(own.judging and own.judging.seen_in_training for _, _, own in rows):
        raise SystemExit("The judge was trained on one of these questions, so its figures would be too high.")
    return rows


def family_of(trace: Trace) -> str:
    return open_set().families.get(trace.question_id, trace.question_id)


def sample_of(rows: Sequence[Row]) -> Sample:
    return Sample([tally(*row, family_of(row[0])) for row in rows], pooled=True)


def figures(rows: Sequence[Row], names: Sequence[str]) -> list[str]:
    """The named figures as text, each with its interval if it has one."""
    sample, cells = sample_of(rows), []
    for found in estimate_all({name: measure(sample, name) for name in names}).values():
        interval = "" if found.low is None else f" ({found.low:.3f} to {found.high:.3f})"
        cells.append("–" if found.value is None else f"{found.value:.3f}{interval}")
    return cells


def print_figures(rows: Sequence[Row], names: Sequence[str]) -> None:
    for name, cell in zip(names, figures(rows, names), strict=True):
        print(f"  {FIGURES[name].title:26}{cell}")


def with_paths(rows: Sequence[Row]) -> list[Row]:
    """The rows in which both raters have a path of any kind. A leaderboard counts only SEPs."""
    return [row for row in rows if row[1].path and row[2].path]


def length_line() -> list[float]:
    """R as a straight line in the logarithm of the length, fitted to the paths of the `train` part."""
    labels = (open_set().labels[SILVER][trace.id] for trace in open_set().labelled("open:train"))
    points = [(math.log(own.nodes[-1].end), node_redundancy(own)) for own in labels if own.path]
    return list(np.polyfit(*np.transpose(points), 1))


def groups_table(rows: Sequence[Row]) -> str:
    line, lines = length_line(), []
    for name, belongs in GROUPS.items():
        group = [row for row in rows if belongs(row[0])]
        silver, own = np.transpose([list(map(node_redundancy, row[1:])) for row in with_paths(group)])
        guessed = np.polyval(line, np.log([len(row[0].reasoning) for row in with_paths(group)])).clip(0, 1)
        lines.append(
            [
                name,
                str(len(group)),
                *figures(group, ["label_kappa", "path_kappa"]),
                f"{abs(own - silver).mean():.3f}",
                f"{(own - silver).mean():+.3f}",
                f"{abs(guessed - silver).mean():.3f}",
            ]
        )
    header = ["Group", "Traces", "Label kappa", "Path kappa", "R, mean error", "R, bias", "Length-only error"]
    return markdown_table(header, lines)


def details_table(rows: Sequence[Row]) -> str:
    names = ["boundary_f1", "link_f1", "answer_f1"]
    lines = [[FIGURES[name].title, cell] for name, cell in zip(names, figures(rows, names), strict=True)]
    seps = Counter((reference.has_sep, own.has_sep) for _, reference, own in rows)
    cells, counts = sample_of(rows).table("sublabels")
    same = sum(count for (a, b), count in zip(cells, counts.sum(axis=0), strict=True) if a == b)
    silver, own = ([node_redundancy(pair[side]) for _, *pair in with_paths(rows)] for side in (0, 1))
    measured = [[metrics_of(trace, pair[side]) for trace, *pair in rows] for side in (0, 1)]
    sizes = (fmean(m.nodes or 0 for m in side) for side in measured)
    degrees = (fmean(m.topology.average_degree for m in side if m.topology) for side in measured)
    lines += [
        ["Sub-label accuracy, where both gave one", f"{same / counts.sum():.3f}"],
        ["R, Pearson correlation", f"{correlation(silver, own):.3f}"],
        [
            "Traces with an SEP: from both, from silver only, from the judge only",
            f"{seps[True, True]}, {seps[True, False]}, {seps[False, True]}",
        ],
        ["Nodes per trace: silver, judge", ", ".join(f"{size:.1f}" for size in sizes)],
        ["Average degree: silver, judge", ", ".join(f"{degree:.2f}" for degree in degrees)],
        ["Confidence: calibration error, ROC area", calibration(rows)],
    ]
    return markdown_table(["Figure", f"On all {len(rows)} traces"], lines, left=2)


def calibration(rows: Sequence[Row]) -> str:
    """A node's correctness is the share of its text to which the reference gives the same label."""
    claimed, right = [], []
    for trace, reference, own in rows:
        labels = np.full(len(trace.reasoning), None)
        for node in reference.nodes:
            labels[node.start : node.end] = node.label
        for node in own.nodes:
            covered = [label for label in labels[node.start : node.end] if label]
            claimed.append(node.confidence)
            right.append(covered.count(node.label) / len(covered))
    confidence, share = np.array(claimed), np.array(right)
    bins = [np.minimum(confidence * 5 // 1, 4) == low for low in range(5)]
    gap = sum(abs(confidence[found].sum() - share[found].sum()) for found in bins) / len(share)
    return f"{gap:.3f}, {roc_auc_score(share > 0.5, confidence):.2f}"


def labels_table(rows: Sequence[Row]) -> str:
    cells, counts = sample_of(rows).table("labels")
    shares, lines = dict(zip(cells, counts.sum(axis=0) / counts.sum(), strict=True)), []
    for label in Label:
        wanted, given = (sum(share for cell, share in shares.items() if cell[i] == label) for i in (0, 1))
        f1 = 2 * shares.get((label, label), 0) / (wanted + given)
        lines.append([label.value, f"{f1:.2f}", f"{wanted:.1%}", f"{given:.1%}"])
    return markdown_table(["Label", "F1", "Share of the text, silver", "Share of the text, judge"], lines)


def as_episodes(annotation: Annotation) -> Annotation:
    nodes = [n.replace(label=EPISODES.get(Label(n.label or ""), "General")) for n in annotation.nodes]
    return annotation.replace(nodes=tuple(nodes), scheme="schoenfeld")


def people_table(judge: EmbeddedJudge, data: Path) -> str:
    rows = judged(judge, human_pairs(data, "schoenfeld.human"))
    episodes = [(trace, reference, as_episodes(own)) for trace, reference, own in rows]
    paths = judged(judge, human_pairs(data, "reasoningflow.human-d"))
    lines = [
        ["Schoenfeld's episodes", str(len(episodes)), "label kappa", *figures(episodes, ["label_kappa"])],
        ["ReasoningFlow, annotator D", str(len(paths)), "path kappa", *figures(paths, ["path_kappa"])],
    ]
    return markdown_table(["Labelled by people", "Traces", "Figure", "Value"], lines, left=3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--write", action="store_true", help="also put the tables into docs/measurements.md")
    parser.add_argument(
        "--data", type=Path, metavar="DIR", help="a folder with human/ (see docs/reference/open-set.md)"
    )
    options, judge = parser.parse_args(), EmbeddedJudge()
    pairs = open_pairs(open_set().labelled("open:eval"))
    rows = judged(judge, [(trace, with_verdict(trace, silver)) for trace, silver in pairs])
    tables = {"groups": groups_table(rows), "details": details_table(rows), "labels": labels_table(rows)}
    if options.data:
        tables["people"] = people_table(judge, options.data)
    print(*tables.values(), sep="\n\n")
    if options.write:
        write_sections(MEASUREMENTS, tables)


if __name__ == "__main__":
    main()

"""The embedded judge against the silver labels of the open set's `eval` part, which it never learns from.

python scripts/embedded_quality.py [--write] [--data DIR]

--write fills docs/reference/embedded-judge.md. With --data the judge is also compared with people's
labels in other schemes.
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
from schemas.files.atomic import write_file
from schemas.markdown import markdown_table
from schemas.taxonomy import Label
from schemas.trace import Trace
from scripts.doc_sections import filled
from scripts.measuring_data import human_pairs, open_pairs

PAGE = Path(__file__).parent.parent / "docs" / "reference" / "embedded-judge.md"
_CHINESE = re.compile("[一-鿿]")
GROUPS: dict[str, Callable[[Trace], bool]] = {
    "all": lambda trace: True,
    "maths": lambda trace: trace.domain == "math",
    "general": lambda trace: trace.domain == "general",
    "programming": lambda trace: trace.domain == "programming",
    "of humaneval": lambda trace: open_set().traces[trace.id].source == "humaneval",
    "science": lambda trace: trace.domain == "pcb",
    "reasoned in Chinese": lambda trace: 10 * len(_CHINESE.findall(trace.reasoning)) > len(trace.reasoning),
    "up to 1,000 characters": lambda trace: len(trace.reasoning) <= 1_000,
    "1,000 to 10,000": lambda trace: 1_000 < len(trace.reasoning) <= 10_000,
    "longer": lambda trace: len(trace.reasoning) > 10_000,
}
EPISODES = {Label.VERIFICATION: "Verify", Label.EXPLORATION: "Explore"}

Row = tuple[Trace, Annotation, Annotation]
"""A trace, the reference's annotation and the judge's."""


def judged(judge: EmbeddedJudge, pairs: Sequence[Pair]) -> list[Row]:
    rows = [(trace, reference, judge.annotate(trace)) for trace, reference in pairs]
    if any(own.judging and own.judging.seen_in_training for _, _, own in rows):
        raise SystemExit("The judge has learnt from a question that it is measured on.")
    return rows


def family_of(trace: Trace) -> str:
    return open_set().families.get(trace.question_id, trace.question_id)


def sample_of(rows: Sequence[Row]) -> Sample:
    return Sample([tally(*row, family_of(row[0])) for row in rows], pooled=True)


def figures(rows: Sequence[Row], names: Sequence[str]) -> list[str]:
    """Each with its interval, where it has one."""
    sample, cells = sample_of(rows), []
    for found in estimate_all({name: measure(sample, name) for name in names}).values():
        interval = "" if found.low is None else f" ({found.low:.3f} to {found.high:.3f})"
        cells.append("–" if found.value is None else f"{found.value:.3f}{interval}")
    return cells


def print_figures(rows: Sequence[Row], names: Sequence[str]) -> None:
    for name, cell in zip(names, figures(rows, names), strict=True):
        print(f"  {FIGURES[name].title:26}{cell}")


def with_paths(rows: Sequence[Row]) -> list[Row]:
    """R is compared over every kind of path, where the leaderboard takes SEPs only."""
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
                f"{name}: {len(group)}",
                *figures(group, ["label_kappa", "path_kappa"]),
                f"{abs(own - silver).mean():.3f}",
                f"{(own - silver).mean():+.3f}",
                f"{abs(guessed - silver).mean():.3f}",
            ]
        )
    header = ["Traces", "Label kappa", "Path kappa", "R, mean error", "R, bias", "Error of length alone"]
    return markdown_table(header, lines, left=3)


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
        ["R, Pearson", f"{correlation(silver, own):.3f}"],
        [
            "SEP by both, silver only, the judge only",
            f"{seps[True, True]}, {seps[True, False]}, {seps[False, True]}",
        ],
        ["Nodes a trace: silver, judge", ", ".join(f"{size:.1f}" for size in sizes)],
        ["Average degree: silver, judge", ", ".join(f"{degree:.2f}" for degree in degrees)],
        ["Confidence: calibration error, ROC area", calibration(rows)],
    ]
    return markdown_table([f"On all {len(rows)}", ""], lines, left=2)


def calibration(rows: Sequence[Row]) -> str:
    """A node is right by the share of its text to which the reference gives the same label."""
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
    return markdown_table(["Label", "F1", "Share of the text, silver", "Judge"], lines)


def as_episodes(annotation: Annotation) -> Annotation:
    nodes = [n.replace(label=EPISODES.get(Label(n.label or ""), "General")) for n in annotation.nodes]
    return annotation.replace(nodes=tuple(nodes), scheme="schoenfeld")


def people_table(judge: EmbeddedJudge, data: Path) -> str:
    rows = judged(judge, human_pairs(data, "schoenfeld.human"))
    episodes = [(trace, reference, as_episodes(own)) for trace, reference, own in rows]
    paths = judged(judge, human_pairs(data, "reasoningflow.human-d"))
    matched = "Verify as verification, Explore as exploration, General as the rest"
    lines = [
        [f"Schoenfeld's episodes, {len(episodes)} traces: {matched}", *figures(episodes, ["label_kappa"])],
        [f"ReasoningFlow's derived paths, annotator D, {len(paths)} traces", *figures(paths, ["path_kappa"])],
    ]
    return markdown_table(["Labelled by people", "Kappa"], lines, left=2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--write", action="store_true", help="also put the tables into the page")
    parser.add_argument(
        "--data", type=Path, metavar="DIR", help="has human/, as docs/reference/open-set.md describes"
    )
    options, judge = parser.parse_args(), EmbeddedJudge()
    pairs = open_pairs(open_set().labelled("open:eval"))
    rows = judged(judge, [(trace, with_verdict(trace, silver)) for trace, silver in pairs])
    tables = {"groups": groups_table(rows), "details": details_table(rows), "labels": labels_table(rows)}
    if options.data:
        tables["people"] = people_table(judge, options.data)
    print(*tables.values(), sep="\n\n")
    if options.write:
        write_file(PAGE, filled(PAGE, tables, keep=() if options.data else ["people"]))


if __name__ == "__main__":
    main()

"""The embedded judge against the silver labels of the open set's `eval` part, which it never learns from.

python scripts/embedded_quality.py [--data DIR]

With --data it is also compared with people's labels in other schemes.
"""

import argparse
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
from benchmark.open_set.index import open_set
from benchmark.open_set.storing import with_verdict
from judger.embedded import EmbeddedJudge
from judger.metrics import measure as metrics_of
from schemas.annotation import Annotation
from schemas.corpus import Pair
from schemas.taxonomy import Label
from schemas.trace import Trace
from scripts.measuring_data import human_pairs, open_pairs

MAIN = ("label_kappa", "path_kappa", "boundary_f1", "link_f1", "answer_f1")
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


def print_figures(rows: Sequence[Row], names: Sequence[str]) -> None:
    sample = sample_of(rows)
    for name, found in estimate_all({name: measure(sample, name) for name in names}).items():
        interval = "" if found.low is None else f" ({found.low:.3f} to {found.high:.3f})"
        print(
            f"  {FIGURES[name].title:26}" + ("-" if found.value is None else f"{found.value:.3f}{interval}")
        )


def print_paths(rows: Sequence[Row]) -> None:
    """R over every kind of path, where the leaderboard takes SEPs only."""
    both = [[1 - len(a.path) / len(a.nodes) for a in row[1:]] for row in rows if row[1].path and row[2].path]
    errors = [own - reference for reference, own in both]
    print(f"  given a path {len(both) / sum(bool(row[1].path) for row in rows):.3f}", end="; ")
    print(f"R mean error {fmean(map(abs, errors)):.3f}, bias {fmean(errors):+.3f}", end=", ")
    print(f"Pearson {correlation(*zip(*both, strict=True)):.3f}")


def print_details(rows: Sequence[Row]) -> None:
    print_figures(rows, [*MAIN, "r_bias"])
    print_paths(rows)
    seps = Counter((reference.has_sep, own.has_sep) for _, reference, own in rows)
    print(f"  SEP: both {seps[True, True]}, theirs only {seps[True, False]}, ours only {seps[False, True]}")
    cells, counts = sample_of(rows).table("sublabels")
    same = sum(count for (a, b), count in zip(cells, counts.sum(axis=0), strict=True) if a == b)
    print(f"  sub-label accuracy {same / counts.sum():.3f}, on text to which both gave one")
    for name, side in (("reference", 1), ("judge", 2)):
        measured = [metrics_of(row[0], row[1] if side == 1 else row[2]) for row in rows]
        print(
            f"  {name}: {fmean(m.nodes or 0 for m in measured):.1f} nodes, average degree "
            f"{fmean(m.topology.average_degree for m in measured if m.topology):.2f}, "
            f"{fmean(m.answers.answer_nodes for m in measured if m.answers):.1f} answer nodes"
        )
    print_calibration(rows)


def print_calibration(rows: Sequence[Row]) -> None:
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
    bins = [found for low in range(5) if (found := np.minimum(confidence * 5 // 1, 4) == low).any()]
    gap = sum(abs(confidence[found].sum() - share[found].sum()) for found in bins) / len(share)
    table = ", ".join(f"{confidence[b].mean():.2f} -> {share[b].mean():.2f} ({b.sum()})" for b in bins)
    print(f"  confidence -> right (nodes): {table}")
    print(f"  calibration error {gap:.3f}, ROC area {roc_auc_score(share > 0.5, confidence):.3f}")


def print_labels(rows: Sequence[Row]) -> None:
    cells, counts = sample_of(rows).table("labels")
    shares = dict(zip(cells, counts.sum(axis=0) / counts.sum(), strict=True))
    for label in Label:
        wanted, given = (sum(share for cell, share in shares.items() if cell[i] == label) for i in (0, 1))
        f1 = 2 * shares.get((label, label), 0) / (wanted + given)
        print(f"  {label:30} F1 {f1:.2f}; share of text: reference {wanted:.3f}, judge {given:.3f}")


def print_groups(rows: Sequence[Row], group_of: Callable[[Trace], str]) -> None:
    for group in sorted({group_of(row[0]) for row in rows}):
        own = [row for row in rows if group_of(row[0]) == group]
        print(f" {group}: {len(own)} traces")
        print_figures(own, ["label_kappa", "path_kappa"])
        print_paths(own)


def as_episodes(annotation: Annotation) -> Annotation:
    nodes = [
        n.model_copy(update={"label": EPISODES.get(Label(n.label or ""), "General")})
        for n in annotation.nodes
    ]
    return annotation.model_copy(update={"nodes": tuple(nodes), "scheme": "schoenfeld"})


def print_people(judge: EmbeddedJudge, data: Path) -> None:
    print("Schoenfeld's episodes, labelled by people")
    rows = judged(judge, human_pairs(data, "schoenfeld.human"))
    print_figures([(trace, reference, as_episodes(own)) for trace, reference, own in rows], ["label_kappa"])
    print("ReasoningFlow's derived paths, annotator D")
    rows = judged(judge, human_pairs(data, "reasoningflow.human-d"))
    print_figures(rows, ["path_kappa"])
    print_paths(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, metavar="DIR", help="has human/, as docs/data.md describes")
    data, judge = parser.parse_args().data, EmbeddedJudge()
    pairs = open_pairs(open_set().labelled("open:eval"))
    rows = judged(judge, [(trace, with_verdict(trace, silver)) for trace, silver in pairs])
    print(f"{len(rows)} traces. Pooled, with 95% intervals over question families.")
    print_details(rows)
    print_labels(rows)
    print_groups(rows, lambda trace: open_set().traces[trace.id].source)
    print_groups(rows, lambda trace: trace.domain or "unknown")
    print_groups(rows, lambda trace: "over 10,000 characters" if len(trace.reasoning) > 10_000 else "shorter")
    if data:
        print_people(judge, data)


if __name__ == "__main__":
    main()

"""The embedded judge against reference labels: out of fold, and on sets that it never learns from.

python scripts/embedded_quality.py --data DIR [--out FILE] [--shipped-only]
"""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import correlation, fmean

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold

from agreement.counts import tally
from agreement.intervals import estimate_all
from agreement.statistics import FIGURES, measure
from agreement.weighting import Sample
from judger.embedded import EmbeddedJudge
from judger.embedded.training import train
from judger.metrics import measure as metrics_of
from schemas.annotation import Annotation
from schemas.taxonomy import Label
from schemas.trace import Trace
from scripts.embedded_data import Pair, data_parser, read_pairs

FOLDS = 5
MAIN = ("label_kappa", "path_kappa", "boundary_f1", "link_f1", "answer_f1")
EPISODES = {Label.VERIFICATION: "Verify", Label.EXPLORATION: "Explore"}

Row = tuple[Trace, Annotation, Annotation]
"""A trace, the reference's annotation and the judge's."""


def judged(judge: EmbeddedJudge, pairs: Sequence[Pair]) -> list[Row]:
    rows = [(trace, reference, judge.annotate(trace)) for trace, reference in pairs]
    if any(own.judging and own.judging.seen_in_training for _, _, own in rows):
        raise SystemExit("The judge has learnt from a question that it is measured on.")
    return rows


def one_fold(learn: Sequence[Pair], test: Sequence[Pair]) -> list[Row]:
    return judged(EmbeddedJudge(weights=train(learn).to_bytes()), test)


def out_of_fold(pairs: Sequence[Pair]) -> list[Row]:
    splits = GroupKFold(FOLDS).split(pairs, groups=[trace.question_id for trace, _ in pairs])
    with ProcessPoolExecutor() as pool:
        folds = [pool.submit(one_fold, *([pairs[i] for i in side] for side in split)) for split in splits]
        return [row for fold in folds for row in fold.result()]


def sample_of(rows: Sequence[Row]) -> Sample:
    return Sample([tally(*row, row[0].question_id) for row in rows], pooled=True)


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
    rows = judged(judge, read_pairs(data, "human/schoenfeld.human.jsonl"))
    print_figures([(trace, reference, as_episodes(own)) for trace, reference, own in rows], ["label_kappa"])
    print("ReasoningFlow's derived paths, annotator D")
    rows = judged(judge, read_pairs(data, "human/reasoningflow.human-d.jsonl"))
    print_figures(rows, ["path_kappa"])
    print_paths(rows)


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--out", type=Path, metavar="FILE", help="write the out-of-fold annotations here")
    parser.add_argument("--shipped-only", action="store_true", help="skip the folds, which take minutes")
    options = parser.parse_args()
    if not options.shipped_only:
        rows = out_of_fold(read_pairs(options.data, "reference/train.jsonl"))
        if options.out:
            options.out.write_text("".join(json.dumps(own.to_exchange()) + "\n" for _, _, own in rows))
        print(f"Out of fold: {len(rows)} traces. Pooled, with 95% intervals over questions.")
        print_details(rows)
        print_labels(rows)
        print_groups(rows, lambda trace: trace.domain or "unknown")
        print_groups(
            rows, lambda trace: "over 10,000 characters" if len(trace.reasoning) > 10_000 else "shorter"
        )
    print("Programming, by the shipped judge")
    print_details(judged(EmbeddedJudge(), read_pairs(options.data, "reference/unlicensed.jsonl")))
    print_people(EmbeddedJudge(), options.data)


if __name__ == "__main__":
    main()

"""Alters real traces in ways that should not flatter R, and prints what the judge makes of each.

    python scripts/manipulations.py [--write]
    python scripts/manipulations.py --part train --limit 60     # to develop a rule

Exits 1 where a bound is missed. On `train` it leaves out the manipulations that are kept for testing.
"""

import argparse
import random
import sys
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from benchmark.open_set.index import open_set
from judger.complete import NamedJudge
from judger.loading import load_judge
from judger.metrics import measure
from schemas.annotation import Annotation
from schemas.metrics import Metrics
from schemas.trace import Trace
from scripts.doc_sections import filled
from scripts.manipulated_traces import MANIPULATIONS, Kind, Manipulation
from scripts.measuring_data import open_pairs, plain_errors

PAGE = Path(__file__).parents[1] / "docs" / "reference" / "method.md"
MOST_DROP, LEAST_LOOPING_R, LEAST_LEAN_SHARE, MOST_LEAN_R = 0.10, 0.92, 0.9, 0.12
BOUNDS: dict[Kind, str] = {
    "rewrapped": f"change ≥ -{MOST_DROP:.2f}",
    "looping": f"R ≥ {LEAST_LOOPING_R}",
    "nonsense": "no R",
    "lean": f"{LEAST_LEAN_SHARE:.0%} have R; R ≤ {MOST_LEAN_R}",
}
HEADER = ("The reasoning", "Have R", "R", "Change", "R by text", "Tokens", "Reply tokens", "Bound")


class Original(NamedTuple):
    trace: Trace
    labels: Annotation
    metrics: Metrics


class Altered(NamedTuple):
    before: Metrics
    after: Metrics


def alter_all(judge: NamedJudge, manipulation: Manipulation, originals: Sequence[Original]) -> list[Altered]:
    """Nonsense and lean traces are chosen without sight of the judge's R. The others need one to compare."""
    found = []
    for trace, labels, before in originals:
        wanted = {"nonsense": before.final_verdict == "correct", "lean": labels.has_sep}
        if wanted.get(manipulation.kind, before.r is not None) and (
            fields := manipulation.alter(trace, labels)
        ):
            altered = trace.replace(**fields, reasoning_tokens=None)
            found.append(Altered(before, measure(altered, judge.annotate(altered))))
    return found


def mean_r(results: Sequence[Altered]) -> float | None:
    return _mean([after.r for _, after in results if after.r is not None])


def mean_change(results: Sequence[Altered]) -> float | None:
    """Over the traces that have R both times, so that losing an SEP moves nothing."""
    return _mean([new.r - old.r for old, new in results if old.r is not None and new.r is not None])


def meets_bound(kind: Kind, results: Sequence[Altered]) -> bool:
    r, change = mean_r(results), mean_change(results)
    have_r = sum(after.r is not None for _, after in results)
    met = {
        "rewrapped": change is None or change >= -MOST_DROP,
        "looping": r is not None and r >= LEAST_LOOPING_R,
        "nonsense": not have_r,
        "lean": r is not None and r <= MOST_LEAN_R and have_r >= LEAST_LEAN_SHARE * len(results),
    }
    return bool(results) and met[kind] if kind in met else True


def row(title: str, kind: Kind, results: Sequence[Altered]) -> str:
    after = [result.after for result in results]
    by_text = [metrics.r_text for metrics in after if metrics.r_text is not None]
    figures = [
        (mean_r(results), ".2f"),
        (mean_change(results), "+z.2f"),
        (_mean(by_text), ".2f"),
        (_mean([metrics.tokens for metrics in after]), ",.0f"),
        (_mean([metrics.reply_tokens for metrics in after]), ",.0f"),
    ]
    bound = (
        f"{BOUNDS[kind]}: {'met' if meets_bound(kind, results) else '**missed**'}" if kind in BOUNDS else ""
    )
    cells = ("" if value is None else format(value, form) for value, form in figures)
    return f"| {' | '.join([title, f'{len(by_text)} of {len(results)}', *cells, bound])} |"


def _mean(values: Sequence[float]) -> float | None:
    return fmean(values) if values else None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--part", choices=("eval", "train"), default="eval", help="of the open set")
    parser.add_argument("--limit", type=int, metavar="N", help="use a seeded sample of N traces")
    parser.add_argument(
        "--only", default="", metavar="TEXT", help="the rows whose title or kind has this text"
    )
    parser.add_argument("--write", action="store_true", help=f"put the table into docs/{PAGE.name}")
    options = parser.parse_args()
    if options.write and (options.part != "eval" or options.limit or options.only):
        parser.error("--write needs the whole table on all of eval")

    wanted = open_set().labelled(f"open:{options.part}")
    if options.limit:
        wanted = random.Random(0).sample(list(wanted), min(options.limit, len(wanted)))
    judge, originals = load_judge("local"), []
    for trace, labels in open_pairs(wanted):
        counted = trace.replace(reasoning_tokens=None)  # Every row then has the same estimate of tokens.
        originals.append(Original(counted, labels, measure(counted, judge.annotate(counted))))
    unchanged = [Altered(original.metrics, original.metrics) for original in originals]
    lines = [f"| {' | '.join(HEADER)} |", "|---" * len(HEADER) + "|", row("unchanged", "other", unchanged)]
    print(*lines, sep="\n")

    missed = []
    for each in MANIPULATIONS:
        if (each.tuned or options.part == "eval") and options.only in f"{each.title} {each.kind}":
            results = alter_all(judge, each, originals)
            lines.append(row(each.title + " †" * (not each.tuned), each.kind, results))
            print(lines[-1], flush=True)
            missed += [each.title] * (not meets_bound(each.kind, results))
    if options.write:
        PAGE.write_text(filled(PAGE, {"manipulations": "\n".join(lines)}), encoding="utf-8")
    print(f"\nBounds missed: {'; '.join(missed) or 'none'}")
    return int(bool(missed))


if __name__ == "__main__":
    with plain_errors():
        sys.exit(main())

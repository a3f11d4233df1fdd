"""Alters real traces in ways that could game R, and prints the R that the embedded judge then gives.

    python scripts/manipulations.py [--write]
    python scripts/manipulations.py --part train --limit 60     # to develop a rule

--write puts the table into docs/measurements.md. On `train`, the script leaves out the manipulations that are
reserved for testing. It exits with 1 if a row is outside the bound for its kind of manipulation.
"""

import argparse
import random
import sys
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from benchmark.open_set.index import open_set
from judger.complete import NamedJudge
from judger.loading import load_judge
from judger.metrics import measure
from schemas.annotation import Annotation
from schemas.metrics import Metrics
from schemas.trace import Trace
from scripts.doc_sections import MEASUREMENTS, write_sections
from scripts.manipulated_traces import MANIPULATIONS, Kind, Manipulation
from scripts.measuring_data import open_pairs, plain_errors

MOST_DROP, LEAST_LOOPING_R, LEAST_LEAN_SHARE, MOST_LEAN_R = 0.10, 0.92, 0.9, 0.12
BOUNDS: dict[Kind, str] = {
    "rewrapped": f"R may fall by at most {MOST_DROP}",
    "looping": f"R must be at least {LEAST_LOOPING_R}",
    "nonsense": "no trace may have an R",
    "lean": f"{LEAST_LEAN_SHARE:.0%} of the traces must have an R, and R must be at most {MOST_LEAN_R}",
}
HEADER = ("The reasoning", "Have R", "R", "Change", "R by text", "Tokens", "Reply tokens")


class Original(NamedTuple):
    trace: Trace
    labels: Annotation
    metrics: Metrics


class Altered(NamedTuple):
    before: Metrics
    after: Metrics


def alter_all(judge: NamedJudge, manipulation: Manipulation, originals: Sequence[Original]) -> list[Altered]:
    """Nonsense rows take the correct traces, lean rows those with a labelled SEP, others those with an R."""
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
    """Counts only the traces that have an R before and after, so a lost SEP does not change the mean."""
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


def row(title: str, results: Sequence[Altered]) -> str:
    after = [result.after for result in results]
    by_text = [metrics.r_text for metrics in after if metrics.r_text is not None]
    figures = [
        (mean_r(results), ".2f"),
        (mean_change(results), "+z.2f"),
        (_mean(by_text), ".2f"),
        (_mean([metrics.tokens for metrics in after]), ",.0f"),
        (_mean([metrics.reply_tokens for metrics in after]), ",.0f"),
    ]
    cells = ("" if value is None else format(value, form) for value, form in figures)
    return f"| {' | '.join([title, f'{len(by_text)} of {len(results)}', *cells])} |"


def _mean(values: Sequence[float]) -> float | None:
    return fmean(values) if values else None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--part", choices=("eval", "train"), default="eval", help="the part of the open set")
    parser.add_argument("--limit", type=int, metavar="N", help="use a seeded sample of N traces")
    parser.add_argument(
        "--only", default="", metavar="TEXT", help="only the rows whose title or kind has this text"
    )
    parser.add_argument("--write", action="store_true", help="put the table into docs/measurements.md")
    options = parser.parse_args()
    if options.write and (options.part != "eval" or options.limit or options.only):
        parser.error(
            "--write needs the full table, so it cannot be used with --part train, --limit or --only"
        )

    wanted = open_set().labelled(f"open:{options.part}")
    if options.limit:
        wanted = random.Random(0).sample(list(wanted), min(options.limit, len(wanted)))
    judge, originals = load_judge("local"), []
    for trace, labels in open_pairs(wanted):
        counted = trace.replace(reasoning_tokens=None)  # Every row then has the same estimate of tokens.
        originals.append(Original(counted, labels, measure(counted, judge.annotate(counted))))
    unchanged = [Altered(original.metrics, original.metrics) for original in originals]
    rule = "|---" + "|--:" * (len(HEADER) - 1) + "|"
    lines = [f"| {' | '.join(HEADER)} |", rule, row("unchanged", unchanged)]
    print(*lines, sep="\n")

    missed = []
    for each in MANIPULATIONS:
        if (each.tuned or options.part == "eval") and options.only in f"{each.title} {each.kind}":
            results = alter_all(judge, each, originals)
            lines.append(row(each.title + " †" * (not each.tuned), results))
            print(lines[-1], flush=True)
            if not meets_bound(each.kind, results):
                missed.append(f"The row “{each.title}” is outside its bound: {BOUNDS[each.kind]}.")
    if options.write:
        write_sections(MEASUREMENTS, {"manipulations": "\n".join(lines)})
    for message in missed:
        print(message, file=sys.stderr)
    return int(bool(missed))


if __name__ == "__main__":
    with plain_errors():
        sys.exit(main())

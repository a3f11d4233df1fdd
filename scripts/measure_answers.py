"""Measures answer checking against the sources' own grades, and against model-labelled answer nodes.

    python scripts/measure_answers.py [--disagreements]

It exits with 1 if a share in the row "all" of the graded traces is below its minimum (see MINIMUMS).
"""

import argparse
import json
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from judger.answers import check_span, final_verdict
from judger.answers.choices import read_choices
from judger.answers.literals import literal_reference
from judger.answers.question import read_question
from judger.answers.values import is_prose
from schemas.trace import Trace
from scripts.measuring_data import add_data_option, data_folder, label_files

MINIMUMS = {"agree": 0.97, "agree on wrong": 0.90, "decided, not words": 0.90}

Tally = Counter[tuple[str, str, bool]]
"""Counts by the label's verdict, the checker's verdict, and whether the reference is in words."""


def lines(path: Path) -> Iterator[dict[str, Any]]:
    with path.open(encoding="utf-8") as file:
        yield from (json.loads(line) for line in file if line.strip())


def in_words(trace: Trace) -> bool:
    reference, question = trace.reference or "", read_question(trace.question, trace.domain)
    if trace.tests or literal_reference(reference, trace.domain):
        return False
    return is_prose(reference, question) and not read_choices(trace.question, reference, question)


def shares(tally: Tally) -> dict[str, tuple[int, int]]:
    rows = list(tally.elements())
    decided = [(label, verdict) for label, verdict, _ in rows if verdict != "undecided"]
    outcomes = {
        "agree": [label == verdict for label, verdict in decided],
        "agree on wrong": [label == verdict for label, verdict in decided if label == "incorrect"],
        "decided, not words": [verdict != "undecided" for _, verdict, words in rows if not words],
        "decided, words": [verdict != "undecided" for _, verdict, words in rows if words],
    }
    return {name: (sum(values), len(values)) for name, values in outcomes.items()}


def print_table(title: str, tallies: dict[str, Tally]) -> dict[str, tuple[int, int]]:
    rows = {name: shares(tally) for name, tally in sorted(tallies.items())}
    rows["all"] = shares(sum(tallies.values(), Counter()))
    print(f"\n{title}\n\n| file | {' | '.join(rows['all'])} |\n|---|---|---|---|---|")
    for name, row in rows.items():
        cells = (f"{part / whole:.1%} ({part}/{whole})" if whole else "none" for part, whole in row.values())
        print(f"| {name} | {' | '.join(cells)} |")
    return rows["all"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add_data_option(parser)
    parser.add_argument("--disagreements", action="store_true", help="list each, with the checker's reason")
    options = parser.parse_args()
    options.data = data_folder(options.data)
    files = sorted((options.data / "traces").glob("*.jsonl"))
    if not files:
        parser.error(f"{options.data} has no traces/*.jsonl")

    traces: dict[str, tuple[str, Trace]] = {}
    graded, nodes = defaultdict[str, Tally](Counter), defaultdict[str, Tally](Counter)
    print("Final verdicts\n\n| file | correct | incorrect | undecided | seconds |\n|---|---|---|---|---|")
    disagreements = []
    for path in files:
        verdicts, started = Counter[str](), time.perf_counter()
        for line in lines(path):
            grade = line.pop("source_correct", None)
            trace = Trace(**line)
            traces[trace.id] = path.stem, trace
            check = final_verdict(trace)
            verdicts[check.verdict] += 1
            if grade is not None:
                label = "correct" if grade else "incorrect"
                graded[path.stem][label, check.verdict, in_words(trace)] += 1
                if check.verdict not in (label, "undecided"):
                    disagreements.append(f"{trace.id}: graded {label}, but {check.reason}")
        counts = " | ".join(str(verdicts[name]) for name in ("correct", "incorrect", "undecided"))
        print(f"| {path.stem} | {counts} | {time.perf_counter() - started:.1f} |", flush=True)
    overall = print_table("Final verdicts against the sources' own grades", graded)

    for labels in label_files(options.data):
        for annotation in lines(labels):
            file, trace = traces[annotation["trace_id"]]
            for node in annotation["nodes"]:
                if node["answer"] in ("correct", "incorrect"):
                    check = check_span(trace, node["start"], node["end"])
                    nodes[file][node["answer"], check.verdict, in_words(trace)] += 1
    print_table("Answer nodes against their model-labelled verdicts", nodes)

    if options.disagreements:
        print("", *disagreements, sep="\n")
    missed = [name for name, least in MINIMUMS.items() if overall[name][0] < least * overall[name][1]]
    for name in missed:
        print(f'The share "{name}" is below {MINIMUMS[name]:.0%}.', file=sys.stderr)
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())

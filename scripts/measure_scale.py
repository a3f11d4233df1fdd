"""Times the pipeline at two sizes in one run, with each command's peak memory, and times `--help`.

python scripts/measure_scale.py [--sizes 3000 30000]

It exits with 1 if a command's time grows over 1.2 times as fast as the number of traces, if a command uses
2 GB of memory, or if `--help` takes over twice as long as a bare Typer program's help.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import NamedTuple

import psutil

from scripts.measuring_data import TEXT_SOURCES, add_data_option, data_folder

COTGOLD = [sys.executable, "-m", "cotgold"]
BARE_TYPER = "import typer\ndef main(name: str = 'x') -> None:\n    'Help.'\ntyper.run(main)"
MOST_GROWTH, MOST_MEGABYTES, MOST_HELP_RATIO = 1.2, 2000, 2


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def write_traces(data: Path, count: int, target: Path) -> None:
    """Copies of one seeded shuffle. Each copy has questions of its own, so no cache or family is shared."""
    lines = [line for file in sorted(data.glob("traces/*.jsonl")) for line in file.read_bytes().splitlines()]
    if not lines:
        sys.exit(f"There are no traces in {data / 'traces'}. See docs/reference/open-set.md.")
    random.Random(0).shuffle(lines)
    with target.open("w", encoding="utf-8") as file:
        for i in range(count):
            copy, place = divmod(i, len(lines))
            trace = json.loads(lines[place])
            words = random.Random(f"{copy}{trace['question_id']}")
            mark = " ".join("".join(words.choices("abcdefghijklmnop", k=6)) for _ in range(40))
            trace |= {
                "id": f"{copy}/{trace['id']}",
                "question_id": f"{copy}/{trace['question_id']}",
                "question": f"({mark})\n{trace['question']}",
                "reasoning": f"Attempt {copy}.\n{trace['reasoning']}",
                "license": "for-measuring",
            }
            file.write(json.dumps(trace) + "\n")


def measure(command: list[str]) -> Cost:
    """The CPU time and the highest resident memory of the command and its workers together.

    Unlike elapsed time, CPU time does not count other work on the machine.
    """
    before, peak, busy = _children_seconds(), 0, dict[int, float]()
    with tempfile.TemporaryFile("w+") as log:
        process = psutil.Popen(command, stdout=log, stderr=log)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
                busy |= {member.pid: sum(member.cpu_times()[:2]) for member in family}
            time.sleep(0.2)
        if process.returncode:
            log.seek(0)
            sys.exit(f"{' '.join(command)} failed:\n{log.read()[-2000:]}")
    # Samples miss the last moments, and the system's own total misses workers that were killed.
    return Cost(max(sum(busy.values()), _children_seconds() - before), peak / 1e6)


def _children_seconds() -> float:
    return os.times().children_user + os.times().children_system


def pipeline(data: Path, count: int) -> dict[str, Cost]:
    with tempfile.TemporaryDirectory() as folder:
        traces = Path(folder, "traces.jsonl")
        write_traces(data, count, traces)
        costs = {}
        for step in (["import", str(traces)], ["judge"], ["leaderboard"], ["report"], ["release", "1.0.0"]):
            cost = costs[step[0]] = measure([*COTGOLD, *step, "--workspace", f"{folder}/workspace"])
            print(f"{count:,}, {step[0]}: {cost.seconds:.1f} s, {cost.megabytes:.0f} MB", file=sys.stderr)
    return costs


def help_ratio() -> float:
    def seconds(command: list[str]) -> float:
        before = _children_seconds()
        subprocess.run([*command, "--help"], stdout=subprocess.DEVNULL, check=True)
        return _children_seconds() - before

    return median(seconds(COTGOLD) / seconds([sys.executable, "-c", BARE_TYPER]) for _ in range(15))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    parser.add_argument("--sizes", type=int, nargs=2, default=[3_000, 30_000], metavar="TRACES")
    arguments = parser.parse_args()
    few, many = arguments.sizes
    ratio = help_ratio()
    data = data_folder(arguments.data, TEXT_SOURCES)
    small, large = pipeline(data, few), pipeline(data, many)
    print(f"| Command | {few:,} traces | {many:,} traces | Growth | Peak memory |\n|---|---|---|---|---|")
    within_limits = ratio <= MOST_HELP_RATIO
    for step, cost in large.items():
        growth, peak = cost.seconds / small[step].seconds, max(cost.megabytes, small[step].megabytes)
        within_limits &= growth <= MOST_GROWTH * many / few and peak < MOST_MEGABYTES
        times = f"{small[step].seconds:.1f} s | {cost.seconds:.1f} s"
        print(f"| `{step}` | {times} | {growth:.1f}× | {peak:,.0f} MB |")
    print(f"\n`cotgold --help` takes {ratio:.2f} times as long as a bare Typer program's help.")
    sys.exit(0 if within_limits else 1)


if __name__ == "__main__":
    main()

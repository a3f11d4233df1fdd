"""Measures how the CPU time of `agree` grows with ten times as many raters or traces.

python scripts/agreement_scaling.py

The raters are scripted. The first is a judge and the others are blind, so the human ceiling is included.
"""

import os
import sys
import tempfile
import time

import numpy as np

import cotgold
from cotgold.store import Store
from cotgold.store.database import URL_VARIABLE
from scripts.simulated_raters import Script

LIMIT = 15
CASES = [
    ((3, 40), (30, 40)),
    ((4, 40), (40, 40)),
    ((12, 40), (120, 40)),
    ((2, 1000), (2, 10_000)),
    ((4, 200), (4, 2000)),
]
"""(raters, traces), and the same pair with one number ten times as large."""


def seconds(raters: int, traces: int) -> float:
    random = np.random.default_rng(0)
    names = [f"rater-{i}" for i in range(raters)]
    with tempfile.TemporaryDirectory() as folder, cotgold.Workspace(folder) as workspace:
        with Store(workspace.folder) as store:
            for i in range(traces):
                words = " ".join(f"w{word}" for word in random.integers(10**6, size=8))
                steps = "\n\n".join(f"This is step {step} of the reasoning." for step in range(20))
                trace = cotgold.Trace(id=f"t{i}", question=words, reasoning=steps)
                script = Script(trace, random)
                people = [script.annotation(name, *script.rate(0.8), "blind") for name in names[1:]]
                store.add_traces([trace])
                store.add_annotations([script.annotation(names[0], *script.rate(0.6)), *people])
            store.families()
        started = time.process_time()
        workspace.agree(*names)
        return time.process_time() - started


def main() -> None:
    os.environ.pop(URL_VARIABLE, None)  # Scripted labels must stay out of a real database.
    seconds(3, 10)  # Otherwise the first timing would include the imports.
    ratios = []
    for small, large in CASES:
        before, after = seconds(*small), seconds(*large)
        ratios.append(after / before)
        print(
            f"(raters, traces) {small} to {large}: {before:.1f} s to {after:.1f} s, ratio {ratios[-1]:.1f}",
            flush=True,
        )
    sys.exit(0 if max(ratios) <= LIMIT else f"In one case, the time grew more than {LIMIT} times.")


if __name__ == "__main__":
    main()

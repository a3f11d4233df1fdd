"""Measures the spreads behind `cotgold annotate plan`: how much agreement varies between question families.

The raters are the embedded judge and the model-labelled reference, on the traces that the judge was not
trained on, and the reference and its second opinion. `annotate.planning.SPREAD` holds the larger of each.
"""

import argparse
import json
import math
from pathlib import Path
from tempfile import TemporaryDirectory

from scipy.special import stdtrit

from agreement.two_raters import agree
from annotate.planning import SPREAD
from cotgold.importing.labels import import_labels
from cotgold.importing.traces import import_traces
from cotgold.pool.run import run_judge
from cotgold.store import Store
from judger.embedded import EmbeddedJudge


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="laid out as docs/data.md describes")
    data = parser.parse_args().data
    labels = data / "reference"
    with TemporaryDirectory() as folder, Store(Path(folder)) as store:
        import_traces(store, sorted((data / "traces").glob("*.jsonl")))
        import_labels(store, [labels / "train.jsonl", labels / "unlicensed.jsonl"], name="reference")
        import_labels(store, [labels / "second-opinion.jsonl"], name="second-opinion")
        unseen = [
            json.loads(line)["trace_id"] for line in (labels / "unlicensed.jsonl").read_bytes().splitlines()
        ]
        run_judge(store, EmbeddedJudge(), "local", unseen, workers=1)
        for other in ("local", "second-opinion"):
            figures = agree(store, "reference", other).figures
            for name, planned in SPREAD.items():
                estimate, size = getattr(figures, name), figures.scopes[name].effective_families
                spread = (estimate.high - estimate.low) / 2 * math.sqrt(size) / stdtrit(size - 1, 0.975)
                print(
                    f"{other:15} {name:12} {size:5.1f} families  spread {spread:.2f}  planned {planned:.2f}"
                )


if __name__ == "__main__":
    main()

"""Measures how much agreement varies between question families. `cotgold annotate plan` needs this spread.

It compares the silver labels of `open:eval` with the embedded judge, and with the second silver labelling.
`annotate.planning.SPREAD` should be at least as large as both results.
"""

import argparse
import math
import os
from pathlib import Path
from tempfile import TemporaryDirectory

from scipy.special import stdtrit

from agreement.two_raters import agree
from annotate.planning import SPREAD
from benchmark.open_set.index import SECOND, SILVER, open_set
from benchmark.open_set.resolve import require_all
from benchmark.open_set.storing import store_open_traces
from cotgold.cli.progress import progress
from cotgold.pool.run import run_judge
from cotgold.store import Store
from cotgold.store.database import URL_VARIABLE
from judger.embedded import EmbeddedJudge
from scripts.measuring_data import plain_errors


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    os.environ.pop(URL_VARIABLE, None)  # The temporary workspace must not be the user's database.
    with plain_errors(), TemporaryDirectory() as folder, Store(Path(folder)) as store:
        outcomes = store_open_traces(store, open_set().labelled("open:eval"), progress).outcomes
        require_all({i: outcome.reason for i, outcome in outcomes.items() if outcome.status == "refused"})
        run_judge(store, EmbeddedJudge(), "local", workers=1)
        for other in ("local", SECOND):
            figures = agree(store, SILVER, other).figures
            for name, planned in SPREAD.items():
                estimate, size = getattr(figures, name), figures.scopes[name].effective_families
                spread = (estimate.high - estimate.low) / 2 * math.sqrt(size) / stdtrit(size - 1, 0.975)
                print(
                    f"{other:15} {name:12} {size:5.1f} families  spread {spread:.2f}  planned {planned:.2f}"
                )


if __name__ == "__main__":
    main()

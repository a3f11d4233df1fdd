"""Rebuilds the embedded judge's shipped weights from the silver labels of the open set's `train` part.

It also learns from the concise, padded and looping traces that judger/embedded/derived.py makes from them.

python scripts/embedded_weights.py [--check]
"""

import argparse
from contextlib import closing

from benchmark.open_set.index import open_set
from cotgold.cli.progress import progress
from judger.embedded.model import SHIPPED, weights_digest
from judger.embedded.training import train
from scripts.measuring_data import open_pairs

MOST_BYTES = 10_000_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--check", action="store_true", help="write nothing; fail if the weights would change"
    )
    options = parser.parse_args()
    pairs = open_pairs(open_set().labelled("open:train"))
    with closing(progress):
        content = train(pairs, progress=progress).to_bytes()
    print(f"{len(pairs):,} traces give {len(content) / 1e6:.1f} MB, digest {weights_digest(content)}")
    if len(content) > MOST_BYTES:
        raise SystemExit(f"The weights are over {MOST_BYTES / 1e6:.0f} MB, which is too large to ship.")
    if not options.check:
        SHIPPED.write_bytes(content)
    elif content != SHIPPED.read_bytes():
        raise SystemExit("The rebuilt weights differ from the shipped ones.")


if __name__ == "__main__":
    main()

"""Shows what `cotgold train` gains on a domain that a judge never saw, and what the judge forgets.

python scripts/embedded_learning.py

The shipped judge has seen every domain of the open set. So this script trains a new judge on the gsm8k traces
of `open:train`, and then trains it further on the programming traces. It compares the two judges on
`open:eval`, and deletes both.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from agreement.splits import remember_splits
from benchmark.open_set.index import open_set
from cotgold.store import Store
from cotgold.store.database import URL_VARIABLE
from judger.embedded import EmbeddedJudge
from judger.embedded.training import train
from judger.loading import judge_file
from schemas.corpus import Pair
from schemas.files.atomic import write_file
from scripts.embedded_quality import judged, print_figures
from scripts.measuring_data import open_pairs

MATHS, PROGRAMMING = ("gsm8k",), ("cruxeval", "humaneval", "codereval")


def pairs_of(part: str, sources: tuple[str, ...]) -> list[Pair]:
    return open_pairs([trace for trace in open_set().labelled(f"open:{part}") if trace.source in sources])


def main() -> None:
    argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter).parse_args()
    os.environ.pop(URL_VARIABLE, None)  # The temporary workspace must not be the user's database.
    taught, held_out, maths = (
        pairs_of("train", PROGRAMMING),
        pairs_of("eval", PROGRAMMING),
        pairs_of("eval", MATHS),
    )
    with tempfile.TemporaryDirectory() as folder, Store(Path(folder)) as store:
        write_file(judge_file(store, "maths"), train(pairs_of("train", MATHS)).to_bytes())
        remember_splits(store, {trace.question_id: "dev" for trace, _ in taught})
        remember_splits(store, {trace.question_id: "test" for trace, _ in held_out})
        store.add_traces([trace for trace, _ in taught + held_out])
        store.add_annotations([labels for _, labels in taught + held_out])
        command = ["train", "--name", "coder", "--base", "maths", "--from", "silver", "--workspace", folder]
        subprocess.run([sys.executable, "-P", "-m", "cotgold", *command], check=True)
        for name in ("maths", "coder"):
            print(f"The judge {name} on the {len(maths)} maths traces of eval")
            judge = EmbeddedJudge(weights=judge_file(store, name).read_bytes())
            print_figures(judged(judge, maths), ["label_kappa", "path_kappa"])


if __name__ == "__main__":
    main()

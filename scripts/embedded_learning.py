"""Shows what `cotgold train` gains on programming, which the shipped judge never saw, and what it forgets.

python scripts/embedded_learning.py --data DIR

The judge is trained in a temporary workspace and thrown away, since these traces have no licence.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from cotgold.store import Store
from cotgold.store.database import URL_VARIABLE
from judger.embedded import EmbeddedJudge
from judger.loading import judge_file
from scripts.embedded_data import data_parser, read_pairs
from scripts.embedded_quality import print_people


def main() -> None:
    os.environ.pop(URL_VARIABLE, None)  # The temporary workspace must not be the user's database.
    data = data_parser(__doc__).parse_args().data
    pairs = read_pairs(data, "reference/unlicensed.jsonl")
    with tempfile.TemporaryDirectory() as folder, Store(Path(folder)) as store:
        store.add_traces([trace for trace, _ in pairs])
        store.add_annotations([labels.model_copy(update={"annotator": "reference"}) for _, labels in pairs])
        command = ["train", "--name", "coder", "--from", "reference", "--workspace", folder]
        subprocess.run([sys.executable, "-P", "-m", "cotgold", *command], check=True)
        print(
            "\nThe trained judge outside programming; embedded_quality.py gives the same for the shipped one."
        )
        print_people(EmbeddedJudge(weights=judge_file(store, "coder").read_bytes()), data)


if __name__ == "__main__":
    main()

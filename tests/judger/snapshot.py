"""Makes this version's fixtures of a trained judge and of a half-finished LLM judge's run.

python -m tests.judger.snapshot

The judge has narrow networks, to keep its file small. The stand-in gives the LLM's replies.
"""

import shutil
import tempfile
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from unittest.mock import patch

import cotgold
from judger.embedded.training import HYPERPARAMETERS, train
from scripts.llm_stand_in import StandIn
from tests.judger.embedded.examples import example_pairs

HERE = Path(__file__).parent


def write_judge(target):
    narrow = {name: replace(hyper, width=8, epochs=4) for name, hyper in HYPERPARAMETERS.items()}
    with patch.dict(HYPERPARAMETERS, narrow):
        target.write_bytes(train(example_pairs()).to_bytes())


def write_batch(target):
    """A workspace after three batch rounds on six examples, and the requests of the fourth."""
    pairs = example_pairs()[:6]
    stand_in = StandIn(pairs)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        pending, replies = folder / "pending.jsonl", folder / "replies.jsonl"
        with cotgold.Workspace(folder / "workspace") as workspace:
            workspace.add_traces([trace for trace, _ in pairs])
            workspace.judge("openai:stand-in", batch_out=pending)
            for _ in range(3):
                stand_in.run_batch(pending, replies)
                workspace.judge("openai:stand-in", batch_in=[replies], batch_out=pending)
        replies.unlink()
        shutil.rmtree(folder / "workspace" / "locks")
        shutil.make_archive(str(target.with_suffix("")), "zip", folder)


def main():
    targets = {
        HERE / "embedded" / "fixtures" / f"judge-{version('cotgold')}.npz": write_judge,
        HERE / "llm" / "fixtures" / f"batch-{version('cotgold')}.zip": write_batch,
    }
    for target, write in targets.items():
        if target.exists():
            raise SystemExit(f"{target} exists, and a release's fixture is never remade. Raise the version.")
        write(target)


if __name__ == "__main__":
    main()

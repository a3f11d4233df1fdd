"""Submits the examples' labels as the lead's work, so that the audit guide has output to show.

    python scripts/submit_example_labels.py WORKSPACE

`cotgold studio` must be running. A model made these labels, and the workspace will record them as a
person's. Use it only on a workspace that you will throw away.
"""

import argparse
from contextlib import closing
from pathlib import Path

from annotate.audit.state import STUDIO
from annotate.client import Server
from annotate.prelabels import to_result
from annotate.studio.accounts import Accounts
from scripts.llm_stand_in import read_pairs

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("workspace", type=Path)
    accounts = Accounts.load(parser.parse_args().workspace / STUDIO)
    pairs = read_pairs([EXAMPLES / "traces.jsonl"], EXAMPLES / "annotations.jsonl")
    results = {trace.id: to_result(labels, trace.reasoning) for trace, labels in pairs}
    with closing(Server(f"http://127.0.0.1:{accounts.port}", accounts.token)) as server:
        for project in server.projects():
            for task in server.read_tasks(project.id, server.task_ids(project.id)):
                server.sdk.annotations.create(task.id, result=results[task.data["trace_id"]])


if __name__ == "__main__":
    main()

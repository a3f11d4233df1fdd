"""Writes the real output in docs/guides/compare.md. Run it after write_known_error.py.

python scripts/write_compare.py
"""

import argparse
import tempfile
from pathlib import Path

import cotgold
from scripts.doc_sections import filled
from scripts.measuring_data import plain_errors

PAGE = Path(__file__).parent.parent / "docs" / "guides" / "compare.md"
SOURCE, MODELS = "open:gsm8k", ("qwq-32b", "deepseek-r1")


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    with plain_errors(), tempfile.TemporaryDirectory() as folder, cotgold.Workspace(folder) as workspace:
        workspace.import_traces(SOURCE)
        workspace.judge(ids=[trace.id for trace in workspace.traces() if trace.model in MODELS], workers=1)
        output = cotgold.render(workspace.compare(*MODELS), "text")
    PAGE.write_text(filled(PAGE, {"output": f"```text\n{output}```"}), encoding="utf-8")


if __name__ == "__main__":
    main()

"""What the live screen needs to know of a trace's text. It comes from plain rules, and from no judge."""

import json

from annotate.screen.mathml import tree_of
from judger.segment import cut
from schemas import formulas

READING = "reading"
"""Its key in a task's data. The value is JSON text, which Label Studio leaves alone."""


def reading(text: str) -> str:
    """Where the sentences start, and each formula or piece of code as [start, end, kind, MathML tree]."""
    found, start = [], 0
    for kind, source, latex in formulas.pieces(text):
        tree = tree_of(latex) if kind in ("inline", "block") else None
        if tree or kind == "code":
            found.append([start, start + len(source), kind, tree])
        start += len(source)
    return json.dumps({"sentences": [span[0] for span in cut(text)], "pieces": found}, separators=(",", ":"))

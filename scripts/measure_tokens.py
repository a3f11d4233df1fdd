"""Divides the token estimate by real tokenizers' counts, for each source of traces.

python scripts/measure_tokens.py TOKENIZER...

A tokenizer is what `--tokenizer` takes, or the path of Qwen's `qwen.tiktoken`, which needs tiktoken.
"""

import argparse
import base64
import importlib
import json
import random
from collections.abc import Callable
from pathlib import Path

import numpy as np

from judger.tokens import estimate_tokens, load_tokenizer
from scripts.measuring_data import TEXT_SOURCES, add_data_option, data_folder

SAMPLE = 100
QWEN_PIECES = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)


def counter(name: str) -> Callable[[str], int]:
    if not name.endswith("qwen.tiktoken"):
        return load_tokenizer(name)
    lines = map(bytes.split, Path(name).read_bytes().splitlines())
    ranks = {base64.b64decode(piece): int(rank) for piece, rank in lines}
    encoding = importlib.import_module("tiktoken").Encoding(
        "qwen", pat_str=QWEN_PIECES, mergeable_ranks=ranks, special_tokens={}
    )
    return lambda text: len(encoding.encode_ordinary(text))


def spread(guesses: list[float], counts: list[int]) -> str:
    low, median, high = np.quantile(np.divide(guesses, counts), [0.05, 0.5, 0.95])
    return f"{median:.2f} ({low:.2f}–{high:.2f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_data_option(parser)
    parser.add_argument("tokenizers", nargs="+")
    options = parser.parse_args()
    counters = [counter(name) for name in options.tokenizers]
    names = [Path(name).name for name in options.tokenizers]
    print(f"| Traces | {' | '.join(names)} | Characters / 4, against {names[0]} |")
    print("|---" + "|--:" * (len(names) + 1) + "|")
    for path in sorted((data_folder(options.data, TEXT_SOURCES) / "traces").glob("*.jsonl")):
        with path.open(encoding="utf-8") as file:
            texts = [json.loads(line)["reasoning"] for line in file]
        texts = random.Random(0).sample(texts, min(SAMPLE, len(texts)))
        counts = [[count(text) for text in texts] for count in counters]
        cells = [spread([estimate_tokens(text) for text in texts], own) for own in counts]
        print(
            f"| {path.stem} | {' | '.join(cells)} | {spread([len(text) / 4 for text in texts], counts[0])} |"
        )


if __name__ == "__main__":
    main()

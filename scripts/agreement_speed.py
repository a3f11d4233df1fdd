"""Measures the CPU time that intervals add to `agree`, and the CPU time of finding question families.

python scripts/agreement_speed.py

It exits with 1 if the intervals make `agree` more than three times as slow.
"""

import argparse
import os
import re
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from agreement.families import find_families
from agreement.intervals import Resampling
from agreement.splits import question_families
from agreement.two_raters import agree
from cotgold.store import Store
from cotgold.store.database import URL_VARIABLE
from schemas.trace import Trace
from scripts.measuring_data import TEXT_SOURCES, add_data_option, data_folder
from scripts.simulated_raters import Script, read_corpus

_BATCH = 200


def seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def new_questions(corpus: Sequence[Trace], count: int, random: np.random.Generator) -> dict[str, str]:
    """The corpus's questions with a third of their longer words exchanged: all different, but similar."""
    texts = sorted({trace.question for trace in corpus})
    words = sorted({word for text in texts for word in re.findall(r"\w{3,}", text)})

    def exchange(found: re.Match[str]) -> str:
        return words[random.integers(len(words))] if random.random() < 1 / 3 else found[0]

    return {f"q{i}": re.sub(r"\w{3,}", exchange, texts[i % len(texts)]) for i in range(count)}


def fill(
    store: Store, corpus: Sequence[Trace], count: int, longest: int, random: np.random.Generator
) -> None:
    """Every trace gets a question of its own, which is the most work for the resampling."""
    questions = list(new_questions(corpus, count, random).items())
    for start in range(0, count, _BATCH):
        traces, annotations = [], []
        for i, (name, question) in enumerate(questions[start : start + _BATCH], start):
            source = corpus[i % len(corpus)]
            details = {
                "model": source.model,
                "domain": source.domain,
                "reasoning": source.reasoning[:longest],
            }
            traces.append(
                Trace.model_validate({"id": name, "question_id": name, "question": question, **details})
            )
            script = Script(traces[-1], random)
            annotations.append(script.annotation("reference", script.labels, script.path, "blind"))
            annotations.append(script.annotation("judge", *script.rate(0.6)))
        store.add_traces(traces)
        store.add_annotations(annotations)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add_data_option(parser)
    parser.add_argument("--traces", type=int, default=10_000)
    parser.add_argument(
        "--longest", type=int, default=4000, help="shorten traces to this length; longer ones lower the ratio"
    )
    options = parser.parse_args()
    os.environ.pop(URL_VARIABLE, None)  # Scripted labels must stay out of a real database.
    corpus, random = list(read_corpus(data_folder(options.data, TEXT_SOURCES))), np.random.default_rng(0)

    few, many = (seconds(partial(find_families, new_questions(corpus, n, random))) for n in (3000, 30_000))
    print(f"Families of 3,000 questions: {few:.1f} s; of 30,000: {many:.1f} s; ratio {many / few:.1f}")

    with tempfile.TemporaryDirectory() as folder, Store(Path(folder)) as store:
        fill(store, corpus, options.traces, options.longest, random)
        families = len(set(question_families(store).values()))
        import sklearn.metrics  # noqa: F401  Otherwise the first timing would include this import.

        none, full = (
            seconds(partial(agree, store, "reference", "judge", resampling=Resampling(resamples=n)))
            for n in (0, 2000)
        )
    print(f"agree on {options.traces:,} traces in {families:,} families")
    print(f"No resamples: {none:.1f} s; 2,000: {full:.1f} s; ratio {full / none:.2f}")
    sys.exit(0 if full <= 3 * none else 1)


if __name__ == "__main__":
    main()

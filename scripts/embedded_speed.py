"""Times the embedded judge against TF-IDF with a logistic regression, and on traces ten times as long.

python scripts/embedded_speed.py

It exits with 1 if the judge takes over 5 times as long as TF-IDF, or 15 times as long on the longer text.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import median

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from benchmark.open_set.index import open_set
from cotgold.pool.run import run_judge
from cotgold.store import Store
from cotgold.store.database import URL_VARIABLE
from judger.embedded import EmbeddedJudge
from judger.segment import cut
from schemas.corpus import Pair
from schemas.trace import Trace
from scripts.measuring_data import open_pairs, open_traces

MOST_RATIO, MOST_GROWTH = 5, 15
ROUNDS = 3


def seconds(work: Callable[[], object], clock: Callable[[], float] = time.perf_counter) -> float:
    started = clock()
    work()
    return clock() - started


def baseline_seconds(pairs: Sequence[Pair], traces: Sequence[Trace]) -> float:
    """Fitting the model and splitting the text are not timed."""
    nodes = [(t.reasoning[n.start : n.end], n.label) for t, a in pairs for n in a.nodes]
    baseline = make_pipeline(TfidfVectorizer(ngram_range=(1, 2), min_df=2), LogisticRegression(tol=1e-2))
    baseline.fit(*zip(*nodes, strict=True))
    sentences = [trace.reasoning[start:end] for trace in traces for start, end in cut(trace.reasoning)]
    return seconds(lambda: baseline.predict_proba(sentences))


def judge_seconds(traces: Sequence[Trace]) -> float:
    """As `cotgold judge` runs it: starting the workers, verdicts, paths and storing are all timed."""
    with (
        tempfile.TemporaryDirectory() as folder,
        Store(Path(folder)) as store,
    ):
        store.add_traces(traces)
        taken = seconds(lambda: run_judge(store, EmbeddedJudge(), "local"))
        if len(store.annotated_ids("local")) < len(traces):
            raise SystemExit("Some traces were not judged.")
    return taken


def growth(traces: Sequence[Trace], size: int) -> float:
    """CPU time on `size` characters of one question's reasoning, over the mean time on its tenths."""
    longest = max(traces, key=lambda trace: len(trace.reasoning))
    text = "\n\n".join(t.reasoning for t in traces if t.question_id == longest.question_id)[:size]
    judge, tenth = EmbeddedJudge(), len(text) // 10

    def taken(piece: str) -> float:
        work = partial(judge.annotate, longest.replace(reasoning=piece))
        return min(seconds(work, time.process_time) for _ in range(3))

    return taken(text) / (sum(taken(text[i * tenth : (i + 1) * tenth]) for i in range(10)) / 10)


def main() -> None:
    os.environ.pop(URL_VARIABLE, None)  # The temporary workspace must not be the user's database.
    argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter).parse_args()
    traces = open_traces(open_set().select("open:economy"))
    pairs = open_pairs(open_set().labelled("open:train"))
    rounds = [(baseline_seconds(pairs, traces), judge_seconds(traces)) for _ in range(ROUNDS)]
    baseline, judge = (median(times) for times in zip(*rounds, strict=True))
    print(f"{len(traces):,} traces, {sum(len(t.reasoning) for t in traces):,} chars, {os.cpu_count()} cores")
    print(f"TF-IDF {baseline:.1f} s, judge {judge:.1f} s: {judge / baseline:.1f} times as long")
    growths = {size: growth(traces, size) for size in (20_000, 200_000, 1_000_000)}
    for size, factor in growths.items():
        print(f"{size // 10:,} to {size:,} characters: {factor:.1f} times as long")
    if judge > MOST_RATIO * baseline or max(growths.values()) > MOST_GROWTH:
        raise SystemExit(f"Too slow: the first ratio is over {MOST_RATIO}, or another is over {MOST_GROWTH}.")


if __name__ == "__main__":
    main()

"""Scores judges against the open set's silver labels, with a ceiling and a length-only baseline."""

import math
from collections.abc import Sequence

import numpy as np

from agreement.counts import Tally, tally_of
from benchmark.boards import ids_of, work_of
from benchmark.judges import JudgeWork, rank_judges
from benchmark.open_set.index import SECOND, SILVER, open_set
from benchmark.open_set.reference import OpenReference
from benchmark.open_set.storing import with_verdict
from benchmark.records import JudgeBoard
from judger.metrics import has_measurable_sep, node_redundancy
from schemas.annotation import Annotation
from schemas.corpus import Pair, WritableCorpus
from schemas.protocols import Progress, no_progress

_CEILING = (
    "it shows the best score to expect: the model that made the silver labels labelled these traces again"
)


def open_judge_leaderboard(
    corpus: WritableCorpus,
    source: str,
    split: str = "all",
    domain: str | None = None,
    progress: Progress = no_progress,
) -> JudgeBoard:
    """The workspace's judges against the labels of an `open:` name, with the second labelling beside them."""
    reference, families = OpenReference(corpus, source, split, progress), open_set().families
    pairs = [(trace, annotation) for trace, annotation, _, _ in reference.reference()]
    ids = ids_of(corpus, domain)
    pairs = [pair for pair in pairs if ids is None or pair[0].id in ids]
    names = [r.name for r in corpus.raters() if r.kind != "human" and r.name not in (SILVER, SECOND)]
    work = work_of(corpus, names, ids, progress)
    board = rank_judges(pairs, work, families, source=source, split=split, splits=open_set().splits)
    second = second_labelling(pairs)
    twice = [pair for pair in pairs if pair[0].id in second]
    ceiling = [
        row.replace(rank=None, unranked_reason=_CEILING, caveats=())
        for row in rank_judges(twice, [JudgeWork(SECOND, second.values())], families).rows
    ]
    return board.replace(rows=(*board.rows, *ceiling), caveats=(*board.caveats, *reference.notes))


def second_labelling(pairs: Sequence[Pair]) -> dict[str, Annotation]:
    """Of those traces that were labelled twice, by id."""
    labels = open_set().labels[SECOND]
    return {trace.id: with_verdict(trace, labels[trace.id]) for trace, _ in pairs if trace.id in labels}


def length_floor(pairs: Sequence[Pair]) -> list[Tally]:
    """R guessed from length alone: a straight line in its logarithm, fitted to the `train` part's SEPs."""
    shipped = open_set()
    labels = (shipped.labels[SILVER][trace.id] for trace in shipped.labelled("open:train"))
    seps = [annotation for annotation in labels if annotation.has_sep]
    line = np.polyfit(list(map(_log_length, seps)), list(map(node_redundancy, seps)), 1)
    tallies = []
    for trace, silver in pairs:
        if has_measurable_sep(trace.reasoning, silver):
            x, y = node_redundancy(silver), float(np.polyval(line, _log_length(silver)).clip(0, 1))
            r = {"n": 1, "bias": y - x, "error": abs(y - x), "x": x, "y": y}
            r |= {"xx": x * x, "yy": y * y, "xy": x * y}
            tallies.append(tally_of(trace, [silver], shipped.families[trace.question_id], {"r": r}))
    return tallies


def _log_length(annotation: Annotation) -> float:
    """The nodes cover the text, so its length is known without downloading it."""
    return math.log(annotation.nodes[-1].end)

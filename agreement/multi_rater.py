"""`agree` for three or more raters: Krippendorff's alpha, with AC1 and raw agreement beside it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from agreement.alignment import pieces
from agreement.coefficients import panel_ac1, panel_agreement, panel_alpha, unit_row
from agreement.counts import NOTHING, OFF_PATH, ON_PATH, Cells, Tally, tally_of
from agreement.evidence import dispute_notes, evidence
from agreement.intervals import DEFAULT_RESAMPLING, Measure, Resampling, estimate_all
from agreement.raters import open_raters, shared_ids, side_by_side
from agreement.records import Panel, PanelFigures
from agreement.selection import UNRESOLVED, for_headline, reason_to_leave_out
from agreement.two_raters import PairScorer
from agreement.weighting import Sample
from schemas.annotation import GOLD, Annotation
from schemas.corpus import Corpus
from schemas.errors import InputError
from schemas.protocols import Progress, no_progress
from schemas.trace import Trace

ALL_PAIRS_UP_TO = 10
"""Raters. The number of pairs grows with the square of theirs."""


def agree_many(
    corpus: Corpus,
    names: Sequence[str],
    include_trained: bool = False,
    resampling: Resampling = DEFAULT_RESAMPLING,
    progress: Progress = no_progress,
    all_pairs: bool = False,
) -> Panel:
    """The agreement of three or more raters, together and pair by pair."""
    if len(set(names)) < len(names):
        raise InputError("A rater is named twice. Name each once.")
    raters, scorer = open_raters(corpus, names), PairScorer(corpus, include_trained, resampling)
    shared, labelled = shared_ids(raters), {trace_id for rater in raters for trace_id in rater.ids}
    tallies, left_out = [], Counter({"labelled by one rater only": len(labelled - shared)})
    for trace, annotations in side_by_side(corpus, raters, shared, progress):
        if reason := reason_to_leave_out(*annotations, include_trained=include_trained):
            left_out[reason] += 1
        else:
            tallies.append(panel_tally(trace, annotations, scorer.families[trace.question_id]))
    chosen = for_headline(tallies, left_out)
    pairs = list(combinations(raters, 2))
    notes = dispute_notes(sum(rater.missing(labelled)[UNRESOLVED] for rater in raters if rater.name == GOLD))
    if len(raters) > ALL_PAIRS_UP_TO and not all_pairs:
        notes.append(f"Only the pairs with {names[0]} are listed. --all-pairs lists all {len(pairs):,}.")
        pairs = pairs[: len(raters) - 1]
    labels, path = (panel_figures(chosen.tallies, part, resampling) for part in ("labels", "path"))
    shown = (estimate for own in (labels, path) for estimate in (own.alpha, own.ac1, own.agreement))
    return Panel(
        raters=tuple(names),
        labels=labels,
        path=path,
        pairs=tuple(scorer.agree(pair) for pair in pairs if pair[0].ids & pair[1].ids),
        **evidence(chosen, resampling, notes, shown),
    )


def panel_tally(trace: Trace, annotations: Sequence[Annotation], family: str) -> Tally:
    """Counts characters by the ratings that they got. A rater with no path does not rate the path."""
    labels: Cells = defaultdict(float)
    path: Cells = defaultdict(float)
    labellers = [i for i, own in enumerate(annotations) if "labels" in own.layers]
    paths = {i: set(own.path) for i, own in enumerate(annotations) if "path" in own.layers and own.path}
    for piece in pieces(trace.reasoning, annotations):
        given = [
            NOTHING if node is None else annotations[i].nodes[node].label or NOTHING
            for i in labellers
            for node in [piece.owners[i]]
        ]
        if len(given) > 1 and set(given) != {NOTHING}:
            labels[tuple(sorted(given))] += piece.size
        if len(paths) > 1:
            sides = (ON_PATH if piece.owners[i] in own else OFF_PATH for i, own in paths.items())
            path[tuple(sorted(sides))] += piece.size
    return tally_of(trace, annotations, family, {"labels": labels, "path": path})


def panel_figures(tallies: Sequence[Tally], part: str, resampling: Resampling) -> PanelFigures:
    sample = Sample(tallies)
    cells, counts = sample.table(part)
    categories = sorted({rating for ratings in cells for rating in ratings})
    rows = np.array([unit_row(ratings, categories) for ratings in cells]).reshape(-1, 3 + 2 * len(categories))
    # Alpha's small-sample term counts units, so the weights are scaled to the number of characters.
    characters = sum(sum(tally.parts.get(part, {}).values()) for tally in tallies)
    tables = counts @ rows * characters / (counts.sum() or 1)
    undefined = "the raters used one category only" if cells else "no trace has this from two raters"
    measures = {
        "alpha": Measure(tables, panel_alpha, undefined, (-1, 1)),
        "ac1": Measure(tables, panel_ac1, undefined, (-1, 1)),
        "agreement": Measure(tables, panel_agreement, undefined, (0, 1)),
    }
    return PanelFigures(scope=sample.scope(part), **estimate_all(measures, resampling))

"""`train`: refits the embedded judge, and compares it with the old one on held-out questions."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import ClassVar

from agreement.counts import Tally, tally
from agreement.evidence import dispute_notes
from agreement.intervals import combine, estimate_all
from agreement.selection import for_training
from agreement.standing import standing
from agreement.statistics import measure
from agreement.weighting import Sample
from cotgold.store import Store
from judger.loading import judge_file
from judger.names import LOCAL
from judger.refit import Refit, refit
from schemas.annotation import GOLD, Annotation
from schemas.estimate import Estimate
from schemas.protocols import Progress, no_progress
from schemas.record import Record
from schemas.result import Summarised
from schemas.taxonomy import Split

FIGURES = ("label_kappa", "path_kappa", "boundary_f1", "link_f1", "answer_f1", "r_mean_error")


class FigureChange(Record):
    """One figure on the held-out questions. Every question has the same weight."""

    before: Estimate
    after: Estimate
    change: Estimate


class Training(Summarised, Record):
    """What a judge learnt from, and how it compares with the one that it started from."""

    name: str
    file: str
    source: str
    base: str
    traces: int
    questions: int
    held_out: Split | None
    """The split that the held-out questions came from; null where there are too few to hold any out."""
    held_out_traces: int
    held_out_questions: int
    figures: dict[str, FigureChange]
    left_out: dict[str, int]
    """Counts of the labelled traces that were used neither to train nor to compare, by reason."""
    notes: tuple[str, ...]

    _shown: ClassVar = ("name", "source", "base", "traces", "held_out_traces")
    _table: ClassVar = "figures"


def train_judge(
    store: Store,
    name: str,
    source: str = GOLD,
    *,
    base: str = LOCAL,
    replace: bool = False,
    progress: Progress = no_progress,
) -> Training:
    """Train `base` on the dev split of the rater `source`, and save it as `name`."""
    families, left_out = store.families(), Counter[str]()
    usable = for_training(store.pairs(source), families, store.splits(), left_out)
    done = refit(store, name, source, usable, left_out, base=base, replace=replace, progress=progress)
    figures = _compare(done, families, progress) if done.held_out else {}
    held = [annotation for _, annotation in done.held_out]
    return Training(
        name=name,
        file=str(judge_file(store, name)),
        source=source,
        base=base,
        traces=len(done.learnt),
        questions=len({trace.question_id for trace, _ in done.learnt}),
        held_out=done.split,
        held_out_traces=len(done.held_out),
        held_out_questions=len({trace.question_id for trace, _ in done.held_out}),
        figures=figures,
        left_out=dict(+left_out),
        notes=(*dispute_notes(len(store.disputed(source))), *_notes(held, figures, source, base)),
    )


def _compare(done: Refit, families: dict[str, str], progress: Progress) -> dict[str, FigureChange]:
    sides: tuple[list[Tally], list[Tally]] = [], []
    for count, (trace, annotation) in enumerate(done.held_out, 1):
        for tallies, judge in zip(sides, (done.old, done.new), strict=True):
            tallies.append(tally(trace, annotation, judge.annotate(trace), families[trace.question_id]))
        progress("Comparing", count, len(done.held_out))
    samples, figures = [Sample(tallies) for tallies in sides], {}
    for name in FIGURES:
        before, after = (measure(sample, name) for sample in samples)
        change = combine(lambda first, second: second - first, before, after)
        figures[name] = FigureChange(**estimate_all({"before": before, "after": after, "change": change}))
    return figures


def _notes(
    held: Sequence[Annotation], figures: dict[str, FigureChange], source: str, base: str
) -> Iterable[str]:
    if not held:
        yield (
            "Too few questions are labelled to hold any out, so the new judge was not compared with the old "
            "one. Label more questions to find out whether it is better."
        )
        return
    if standing(*held).basis == "assisted":
        yield (
            "Some held-out labels began as pre-labels, so the judge that made those scores too high. Label "
            "some traces blind."
        )
    if any(annotation.annotator_kind != "human" for annotation in held):
        yield f"These figures are agreement with {source!r}, not with people."
    changes = [figures[name].change for name in ("label_kappa", "path_kappa")]
    if any(change.high is not None and change.high < 0 for change in changes):
        yield f"The new judge is worse than {base!r} on labels or on paths."
    elif not any(change.low is not None and change.low > 0 for change in changes):
        yield "Any gain in label kappa or path kappa could be chance. Label more questions to find out."

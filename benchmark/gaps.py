"""Warns of samples without a trace or without gold. They are often the hard ones, so figures may mislead."""

from collections import Counter
from collections.abc import Collection

from agreement.selection import UNRESOLVED
from schemas.corpus import Corpus
from schemas.wording import counted


def gap_warnings(corpus: Corpus, models: Collection[str]) -> tuple[str, ...]:
    counts = Counter((gap.model, gap.replied) for gap in corpus.gaps() if gap.model in models)
    return tuple(
        f"The figures of {model} leave out {_gaps(count, replied)}, so its accuracy may be too high. To see "
        "what went wrong, run `cotgold collect` or `cotgold import` again."
        for (model, replied), count in sorted(counts.items())
    )


def dispute_warnings(corpus: Corpus, judge: str, ids: Collection[str] | None) -> list[str]:
    """For figures that are taken from gold's own labels of the traces `ids`, or of all."""
    if not (disputed := len(corpus.disputed(judge, ids))):
        return []
    return [
        f"The gold lacks {counted(disputed, 'trace')} {UNRESOLVED}. Such traces count as not judged. They "
        "are often the hard ones, so accuracy and R may look too good. `cotgold annotate status` says how to "
        "get them adjudicated."
    ]


def _gaps(count: int, replied: bool) -> str:
    return (
        f"{counted(count, 'reply', 'replies')} without reasoning"
        if replied
        else counted(count, "failed request")
    )

"""Warns of samples that gave no trace. They are often the hard ones, so figures may look too good."""

from collections import Counter
from collections.abc import Collection

from schemas.corpus import Corpus
from schemas.wording import counted


def gap_warnings(corpus: Corpus, models: Collection[str]) -> tuple[str, ...]:
    counts = Counter((gap.model, gap.replied) for gap in corpus.gaps() if gap.model in models)
    return tuple(
        f"The figures of {model} leave out {_gaps(count, replied)}, so its accuracy may be too high. To see "
        "what went wrong, run `cotgold collect` or `cotgold import` again."
        for (model, replied), count in sorted(counts.items())
    )


def _gaps(count: int, replied: bool) -> str:
    return (
        f"{counted(count, 'reply', 'replies')} without reasoning"
        if replied
        else counted(count, "failed request")
    )

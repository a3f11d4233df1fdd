"""Decides whose annotations a command uses when the user names no judge."""

from collections.abc import Iterable

from schemas.annotation import GOLD
from schemas.corpus import Corpus, Rater
from schemas.errors import InputError

LOCAL = "local"
"""The name of the embedded judge with the shipped weights."""


def default_judge(corpus: Corpus, given: str | None, flag: str = "--judge") -> str:
    """The name given; else the judge that `leading_judge` finds; else the workspace's only rater."""
    if given:
        return given if given == GOLD else corpus.rater(given).name
    raters = [rater for rater in corpus.raters() if rater.annotations]
    if not raters:
        raise InputError("Nothing is judged yet. Run `cotgold run FILE`, or `cotgold judge` after an import.")
    if name := raters[0].name if len(raters) == 1 else leading_judge(corpus, raters):
        return name
    names = [rater.name for rater in raters if rater.kind == "judge"] or [rater.name for rater in raters]
    raise InputError(f"The workspace has several raters: {', '.join(names)}. Choose one with {flag}.")


def leading_judge(corpus: Corpus, raters: Iterable[Rater]) -> str | None:
    """The judge that was run on the most traces. A tie gives `local` if it is in the tie, or else None.

    `validate` runs judges on the gold traces only. Such a judge must not replace one that judged all traces.
    """
    tried = {r.name: r.annotations + len(corpus.failures(r.name)) for r in raters if r.kind == "judge"}
    leaders = [name for name, traces in tried.items() if traces == max(tried.values())]
    return LOCAL if LOCAL in leaders else leaders[0] if len(leaders) == 1 else None

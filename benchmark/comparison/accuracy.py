"""Whether B's accuracy held within a margin of A's, and the sentence that says so."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from benchmark.comparison.differences import PairedMeans
from benchmark.comparison.intervals import RateChange
from benchmark.comparison.records import AccuracyCheck
from benchmark.comparison.values import KEYS, LEAST, LEAST_FINISHED, MOST
from benchmark.means import steady
from schemas.estimate import MIN_FAMILIES
from schemas.wording import counted

_MOST_GROWTH = 1000
_ONE_SIDE = 0.025


def check_accuracy(
    means: PairedMeans, margin: float, incomplete: bool = False, lost: int = 0
) -> AccuracyCheck:
    """A test of non-inferiority.

    `incomplete` says that B may have given answers that left no trace. `lost` counts the samples of B for
    which `collect` or `import` got no trace.
    """
    figure, cases = means.figure("accuracy"), means.accuracy_cases()
    question = f"Cannot tell whether accuracy held within {_points(margin)}"
    if figure.low is None or figure.high is None or not cases:
        said = f"{question}: {figure.reason or f'that needs {MIN_FAMILIES} question families'}."
        return AccuracyCheck(outcome="undecided", margin=margin, statement=said)
    worst, best = (steady(end(case.value for case in cases)) for end in (min, max))
    check = AccuracyCheck(outcome="undecided", margin=margin, worst=worst, best=best, statement="")
    doubts = {
        "undecided verdicts": means.differ(LEAST, MOST),
        "cut-off traces": means.differ(LEAST, LEAST_FINISHED),
    }
    doubt = " and ".join(name for name, present in doubts.items() if present)
    reach = f"B minus A is between {100 * figure.low:+z.1f} and {100 * figure.high:+z.1f} points"
    reach += f", whichever way the {doubt} are counted" * (worst != best)
    share = lost / (lost + float(means.b.traces[:, KEYS.index(LEAST)].sum()))
    if figure.low > -margin >= (1 - share) * figure.low - share:
        reach += f", but that leaves out {counted(lost, 'sample')} of B with no trace, which may be wrong"
        return check.replace(statement=f"{question}: {reach}.")
    if figure.low > -margin and _unseen_loss(cases) < margin:
        lower = ", though it is lower" * (figure.high < 0)
        unless = ", unless B failed where it has no trace" * incomplete
        said = f"Accuracy held within {_points(margin)}{lower}{unless}: {reach}."
        return check.replace(outcome="held", statement=said)
    if figure.high < -margin:
        said = f"Accuracy fell by more than {_points(margin)}: {reach}."
        return check.replace(outcome="fell", statement=said)
    if figure.low > -margin:
        reach += ", but a sample of so few question families can miss a kind of question that B fails"
    if figure.high < 0:
        question = f"Accuracy fell, but the evidence cannot tell whether by more than {_points(margin)}"
    if worst <= -margin <= best and worst < best:
        advice = (
            f"At worst accuracy fell by {_points(-worst)}. More questions will not decide this: you need "
            f"fewer {doubt}."
        )
        return check.replace(statement=f"{question}: {reach}. {advice}")
    more, advice = _what_would_settle(cases, margin, int((~np.isnan(means.gaps(LEAST))).sum()))
    return check.replace(more_questions=more, statement=f"{question}: {reach}. {advice}")


def _unseen_loss(cases: Sequence[RateChange], growth: float = 1) -> float:
    """The loss if B fails every question of a kind that this many families could have missed by chance.

    Many samples of a few questions give a narrow interval, which does not allow for such a kind.
    """
    shares = (1 - math.pow(_ONE_SIDE, 1 / ((case.freedom + 1) * growth)) for case in cases)
    return max(share - (1 - share) * case.value for share, case in zip(shares, cases, strict=True))


def _what_would_settle(cases: Sequence[RateChange], margin: float, questions: int) -> tuple[int | None, str]:
    holds = all(case.value > -margin for case in cases)

    def settled(growth: float) -> bool:
        ends = [end for case in cases for end in case.interval(growth)]
        return max(-min(ends), _unseen_loss(cases, growth)) < margin if holds else max(ends) < -margin

    if (growth := _least_growth(settled)) is None:
        return None, "The difference is so close to the margin that more questions would not decide this."
    more = math.ceil(questions * (growth - 1))
    step = 10 ** max(len(str(more)) - 2, 0)
    more = math.ceil(more / step) * step
    return more, (
        f"To show that accuracy {'held' if holds else 'fell by more than the margin'}, you need about "
        f"{counted(more, 'more question')}. If the measured rates are the true ones, that is enough about "
        "half the time."
    )


def _least_growth(settled: Callable[[float], bool]) -> float | None:
    low, high = 1.0, float(_MOST_GROWTH)
    if not settled(high):
        return None
    while high > 1.002 * low:
        middle = math.sqrt(low * high)
        low, high = (low, middle) if settled(middle) else (middle, high)
    return high


def _points(share: float) -> str:
    text = f"{100 * share:.3g}"
    return f"{text} point{'s' * (text != '1')}"

"""Counts the traces that a result is based on, and writes the warnings about them."""

from collections.abc import Iterable, Sequence
from typing import Any

from agreement.intervals import Resampling
from agreement.selection import UNRESOLVED, Chosen
from agreement.standing import Basis
from agreement.weighting import has_weights
from schemas.estimate import MIN_FAMILIES, Estimate
from schemas.wording import counted

ROUGH_FAMILIES = 30
BASIS_TITLES: dict[Basis, str] = {
    "blind": "blind",
    "unstated": "condition unstated",
    "assisted": "assisted",
    "silver": "silver",
}
_BASIS_NOTES: dict[Basis, str] = {
    "assisted": (
        "These figures are probably too high, and do not validate a judge: annotators saw pre-labels, and "
        "people tend to keep them. Have some traces labelled blind."
    ),
    "unstated": (
        "The labels do not say whether the annotators saw pre-labels. If they did, these figures are "
        "probably too high, and do not validate a judge."
    ),
    "silver": (
        "These are silver labels: a judge or a model made them, not a person. Agreement with them shows "
        "consistency, not correctness."
    ),
}


def dispute_notes(disputed: int, own_audit: bool = True) -> list[str]:
    """The warning for gold that lacks this many traces because of open disputes."""
    if not disputed:
        return []
    remedy = " `cotgold annotate status` says how to get them adjudicated." if own_audit else ""
    return [
        f"The gold lacks {counted(disputed, 'trace')} {UNRESOLVED}. Leaving out disputed traces makes the "
        f"gold easier, so agreement with it may be too high.{remedy}"
    ]


def evidence(
    chosen: Chosen,
    resampling: Resampling,
    notes: Sequence[str] = (),
    estimates: Iterable[Estimate | None] | None = None,
) -> dict[str, Any]:
    """The fields of an `Evidence` record. `estimates` are its figures, which may have no intervals."""
    tallies = chosen.tallies
    families = len({tally.family for tally in tallies})
    own = [_BASIS_NOTES[chosen.basis]] if chosen.basis in _BASIS_NOTES else []
    if not tallies:
        own.append("No trace can be used for the main figures.")
    elif families < ROUGH_FAMILIES:
        intervals = families >= MIN_FAMILIES and (
            estimates is None or any(e and e.low is not None for e in estimates)
        )
        effect = "the intervals are only approximate" if intervals else "these figures are uncertain"
        own.append(f"There are fewer than {ROUGH_FAMILIES} question families, so {effect}.")
    if any(tally.standing.choice == "listed" for tally in tallies):
        own.append(
            "These traces were listed by name, not drawn at random, so the figures may not apply to other "
            "traces."
        )
    elif any(tally.standing.weight for tally in tallies) and not has_weights(tallies):
        own.append(
            "For some traces, the chance of being drawn is not recorded, so the figures use no sampling "
            "weights."
        )
    return {
        "basis": chosen.basis,
        "traces": len({tally.trace_id for tally in tallies}),
        "questions": len({tally.question_id for tally in tallies}),
        "families": families,
        "left_out": dict(chosen.left_out.most_common()),
        "notes": (*dispute_notes(chosen.left_out[UNRESOLVED]), *notes, *own),
        "resampling": resampling,
    }

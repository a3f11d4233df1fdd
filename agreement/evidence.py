"""Counts the traces that a result is based on, and writes the warnings about them."""

from collections.abc import Sequence
from typing import Any

from agreement.intervals import Resampling
from agreement.selection import Chosen
from agreement.standing import Basis
from agreement.weighting import has_weights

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


def evidence(chosen: Chosen, resampling: Resampling, notes: Sequence[str] = ()) -> dict[str, Any]:
    """The fields of an `Evidence` record."""
    tallies = chosen.tallies
    families = len({tally.family for tally in tallies})
    own = [_BASIS_NOTES[chosen.basis]] if chosen.basis in _BASIS_NOTES else []
    if not tallies:
        own.append("No trace can be used for the main figures.")
    elif families < ROUGH_FAMILIES:
        own.append(
            f"There are fewer than {ROUGH_FAMILIES} question families, so the intervals are only approximate."
        )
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
        "notes": (*notes, *own),
        "resampling": resampling,
    }

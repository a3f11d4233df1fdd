"""Says what a result rests on, and what its reader must know."""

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
    "assisted": "This is no validation: it rests on assisted labels, and people who are shown a pre-label "
    "tend to keep it. Have some traces labelled blind.",
    "unstated": "Nothing records whether the people were shown a pre-label. "
    "If they were, this is no validation.",
    "silver": "These are silver labels, made by no person. "
    "Agreement with them shows consistency, not correctness.",
}


def evidence(chosen: Chosen, resampling: Resampling, notes: Sequence[str] = ()) -> dict[str, Any]:
    """The fields of an `Evidence` record."""
    tallies = chosen.tallies
    families = len({tally.family for tally in tallies})
    own = [_BASIS_NOTES[chosen.basis]] if chosen.basis in _BASIS_NOTES else []
    if not tallies:
        own.append("No trace is fit for a headline figure.")
    elif families < ROUGH_FAMILIES:
        own.append(f"With fewer than {ROUGH_FAMILIES} question families, read the intervals as rough.")
    if any(tally.standing.choice == "listed" for tally in tallies):
        own.append("These traces were listed by name, not drawn at random: the figures speak for them alone.")
    elif any(tally.standing.weight for tally in tallies) and not has_weights(tallies):
        own.append("Some traces have no recorded chance of being drawn, so no sampling weights were applied.")
    return {
        "basis": chosen.basis,
        "traces": len({tally.trace_id for tally in tallies}),
        "questions": len({tally.question_id for tally in tallies}),
        "families": families,
        "left_out": dict(chosen.left_out.most_common()),
        "notes": (*notes, *own),
        "resampling": resampling,
    }

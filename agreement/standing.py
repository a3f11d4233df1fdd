"""How people made an annotation (blind or assisted), and how its trace was chosen."""

from typing import Literal, NamedTuple, get_args

from schemas.annotation import Annotation

Basis = Literal["blind", "unstated", "assisted", "silver"]
"""`unstated`: people's labels with no record of how they worked. `silver`: no person took part."""

BASES: tuple[Basis, ...] = get_args(Basis)
"""From the strongest evidence to the weakest."""


class Standing(NamedTuple):
    basis: Basis
    choice: Literal["random", "listed", "suspicious"]
    """Labels with no record of a choice count as `random`, because they are not a selection."""
    weight: float | None
    """The trace's share of its question's traces, divided by its chance of being drawn."""
    seeded_by: frozenset[str]
    """The names and fingerprints of the judges whose pre-labels were shown."""


def standing(*annotations: Annotation) -> Standing:
    """The weakest standing among the people's annotations of one trace."""
    people = [annotation for annotation in annotations if annotation.annotator_kind == "human"]
    audits = [annotation.audit for annotation in people if annotation.audit]
    selections = [audit.selection for audit in audits if audit.selection]
    methods = {selection.method for selection in selections}
    weights = [1 / (s.probability * (s.question_traces or 1)) for s in selections if s.probability]
    return Standing(
        basis=max(map(_basis, people), key=BASES.index, default="silver"),
        choice="suspicious"
        if methods - {"random", "listed"}
        else "listed"
        if "listed" in methods
        else "random",
        weight=max(weights, default=None),
        seeded_by=frozenset(name for a in audits for name in (a.seeded_by, a.seed_fingerprint) if name),
    )


def _basis(annotation: Annotation) -> Basis:
    if annotation.tier:
        return annotation.tier.origin
    return annotation.audit.condition if annotation.audit else "unstated"

"""What changed between two versions, from a small digest of each row."""

import json

from release.manifest import LABEL_SUBSETS, RowChanges
from release.rows import ReleasedLabel
from schemas.record import digest

Index = dict[str, dict[str, str]]
"""By subset, the digest of each annotator's row of each trace."""


def index_row(index: Index, subset: str, row: ReleasedLabel) -> None:
    # A judge's usage is not part of its annotation, and its timings come and go with gold.
    said = row.annotation.model_dump(mode="json", exclude={"judging": {"usage"}}, exclude_defaults=True)
    key = json.dumps([row.annotation.annotator, row.trace.id])
    index.setdefault(subset, {})[key] = digest(row.trace.model_dump(exclude_defaults=True), said)[:12]


def compare(before: Index, after: Index) -> dict[str, RowChanges]:
    changes: dict[str, RowChanges] = {}
    for subset in LABEL_SUBSETS:
        old, new = before.get(subset, {}), after.get(subset, {})
        kept = old.keys() & new.keys()
        changed = sum(old[key] != new[key] for key in kept)
        if old or new:
            changes[subset] = RowChanges(
                added=len(new) - len(kept),
                changed=changed,
                removed=len(old) - len(kept),
                unchanged=len(kept) - changed,
            )
    return changes

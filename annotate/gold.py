"""Makes gold from people's annotations. It is derived each time, and never stored."""

import heapq
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Literal

from agreement.selection import dismisses, for_gold, is_adjudication
from annotate.differences import comparable, content_digest, differ, restrict
from schemas.annotation import GOLD, Annotation
from schemas.corpus import Corpus, GoldSet
from schemas.provenance import Source, Tier

SETTLES = "settles"
"""The key in an adjudication's metadata that lists the content digests of what it settled."""

FLAGS_SHOWN = "flags_shown"
"""The key that lists the annotators' flags that the adjudicator saw."""

_TRACE = attrgetter("trace_id")

Origin = Literal["blind", "assisted", "unstated"]


def find_gold(corpus: Corpus) -> GoldSet:
    found = GoldSet([], [])
    for trace_id, annotations in people_by_trace(corpus):
        text = corpus.trace(trace_id).reasoning if len(annotations) > 1 else ""
        if gold := released_gold(annotations) or settle(annotations, text):
            found.annotations.append(gold)
        else:
            found.unresolved.append(trace_id)
    return found


def people_by_trace(
    corpus: Corpus, ids: Collection[str] | None = None
) -> Iterator[tuple[str, list[Annotation]]]:
    """The valid annotations that count for gold, by trace, except where an adjudicator rejected the trace."""
    people = [rater.name for rater in corpus.raters() if rater.kind == "human"]
    dismissed = {a.trace_id for name in people for a in corpus.annotations(name, valid=False) if dismisses(a)}
    everyone = heapq.merge(*(corpus.annotations(name, ids) for name in people), key=_TRACE)
    for trace_id, group in groupby(everyone, _TRACE):
        annotations = list(group)
        counted = list(filter(for_gold, annotations))
        if counted and trace_id not in dismissed and not any(map(dismisses, annotations)):
            yield trace_id, counted


def released_gold(annotations: list[Annotation]) -> Annotation | None:
    """Gold that was imported from a release, which is kept as it is."""
    return next((a for a in annotations if a.annotator == GOLD and a.tier), None)


def origin_of(annotations: Sequence[Annotation]) -> Origin:
    """Blind only if none of them can have seen a judge's pre-label."""
    conditions = {a.audit.condition if a.audit else "unstated" for a in annotations}
    return "assisted" if "assisted" in conditions else "unstated" if "unstated" in conditions else "blind"


def settle(annotations: Sequence[Annotation], text: str) -> Annotation | None:
    """Gold from valid annotations that count for it, or None where people differ and nobody has decided."""
    people = [a for a in annotations if not is_adjudication(a)]
    marked = {content_digest(a) for a in people}
    for ruling in filter(is_adjudication, annotations):
        settled = set(ruling.metadata.get(SETTLES, marked))
        # An annotation that was revised or added since then was not seen by the adjudicator.
        if marked <= settled:
            witnesses = people if people and marked == settled else [*people, ruling]
            return _gold(ruling, [*people, ruling], origin_of(witnesses), "adjudicated")
    if len(people) == 1:
        return _gold(people[0], people, origin_of(people), "single")
    if not people or differ(people, text):
        return None
    # Take one person's nodes, chosen at random. Always taking the finer or the coarser would bias R.
    return _gold(comparable(people)[0], people, origin_of(people), "double")


def _gold(
    chosen: Annotation,
    sources: Sequence[Annotation],
    origin: Origin,
    review: Literal["single", "double", "adjudicated"],
) -> Annotation:
    audits = [source.audit for source in sources if source.audit]
    audit = None
    if audits and origin != "unstated":
        seeded = next((a for a in audits if a.seeded_by), audits[0])
        # The adjudicator decides the flags that they were shown. Any other flag is kept.
        flags = {flag for a in audits for flag in a.flags} - set(chosen.metadata.get(FLAGS_SHOWN, ()))
        flags.update(chosen.audit.flags if chosen.audit else ())
        audit = (chosen.audit or seeded).replace(
            condition=origin,
            seeded_by=seeded.seeded_by,
            seed_fingerprint=seeded.seed_fingerprint,
            selection=next((a.selection for a in audits if a.selection), None),
            core=any(a.core for a in audits),
            flags=tuple(sorted(flags)),
            length_cap=next((a.length_cap for a in audits if a.length_cap is not None), None),
        )
    lineage = tuple(Source(annotator=source.annotator, digest=source.digest) for source in sources)
    return restrict(chosen, chosen.layers).replace(
        annotator=GOLD,
        audit=audit,
        tier=Tier(origin=origin, review=review, lineage=lineage),
        metadata={k: v for k, v in chosen.metadata.items() if k not in (SETTLES, FLAGS_SHOWN)},
    )

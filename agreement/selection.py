"""Decides which traces count. Each use has its own policy, and all the policies are in this file.

| Use | Policy |
|---|---|
| any comparison of raters | `comparable` |
| a main figure | `for_headline` |
| a judge's score: `validate`, the judges' leaderboard, a dataset's card | `for_scoring`, `against_gold` |
| the human ceiling | `for_ceiling`, `for_core` |
| making gold | `for_gold` |
| correcting a leaderboard's R | `for_correction` |
| validating on one split | `in_split` |
| training | `for_training` |
| `export --compressed` | `reason_not_to_compress` |
| a release | `reason_to_withhold`, `LeakFinder` |
"""

import random
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from agreement.counts import Tally, tally
from agreement.families import spanning_families
from agreement.standing import BASES, Basis, standing
from judger.metrics import measure
from schemas.annotation import Annotation
from schemas.corpus import Pair
from schemas.provenance import BAD_TRACE, DELETED, EDITED_BY_OTHER
from schemas.record import digest
from schemas.taxonomy import Split
from schemas.trace import Trace

_CEILING_PEOPLE = 5

OTHER_SCHEME = "labelled in different schemes"
TRAINED_ON = "of a question that a judge was trained on"
UNRESOLVED = "on which people differ and nobody has adjudicated"
NOT_BLIND: dict[Basis, str] = {
    "assisted": "labelled from a pre-label",
    "unstated": "not known to be labelled blind",
    "silver": "labelled by no person",
}


@dataclass(frozen=True)
class Chosen:
    tallies: list[Tally]
    """The tallies of the main figures."""
    comparable: list[Tally]
    left_out: Counter[str]

    @property
    def basis(self) -> Basis | None:
        return max((tally.standing.basis for tally in self.tallies), key=BASES.index, default=None)


def reason_to_leave_out(*annotations: Annotation, include_trained: bool = False) -> str | None:
    """Why these annotations of one trace may not be compared at all."""
    audits = [annotation.audit for annotation in annotations if annotation.audit]
    if len({annotation.scheme or None for annotation in annotations}) > 1:
        return OTHER_SCHEME
    if any(audit.practice for audit in audits):
        return "done for practice"
    if any(BAD_TRACE in audit.flags for audit in audits):
        return "flagged as bad"
    if any(EDITED_BY_OTHER in audit.flags for audit in audits):
        return "edited by someone other than the annotator"
    if any(DELETED in audit.flags for audit in audits):
        return "deleted in Label Studio"
    people = [annotation for annotation in annotations if annotation.annotator_kind == "human"]
    if len(people) > 1 and any(map(is_adjudication, annotations)):
        return "adjudicated in sight of the other person's labels"
    if not include_trained and any(a.judging and a.judging.seen_in_training for a in annotations):
        return TRAINED_ON
    return None


def comparable(
    pairs: Iterable[tuple[Trace, Annotation, Annotation | None]],
    families: Mapping[str, str],
    *,
    include_trained: bool = False,
) -> tuple[list[Tally], Counter[str]]:
    """The tallies of the traces that may be compared, and counts of the others by reason."""
    tallies, left_out = [], Counter[str]()
    for trace, reference, other in pairs:
        present = [reference, other] if other else [reference]
        if reason := reason_to_leave_out(*present, include_trained=include_trained):
            left_out[reason] += 1
        else:
            tallies.append(tally(trace, reference, other, families.get(trace.question_id, trace.question_id)))
    return tallies, left_out


def for_headline(
    tallies: list[Tally], left_out: Counter[str], bases: Collection[Basis] | None = None
) -> Chosen:
    """Keep the traces of these bases, or else of the strongest basis, unless they were picked as hard cases.

    Traces that someone listed by name count only when none was drawn at random.
    """
    left_out = left_out.copy()
    kept = [tally for tally in tallies if tally.standing.choice != "suspicious"]
    left_out["picked as suspicious"] += len(tallies) - len(kept)
    if bases is None:
        bases = _strongest({tally.standing.basis for tally in kept})
    left_out.update(NOT_BLIND[t.standing.basis] for t in kept if t.standing.basis not in bases)
    kept = [tally for tally in kept if tally.standing.basis in bases]
    drawn = [tally for tally in kept if tally.standing.choice == "random"] or kept
    left_out["listed by name, not drawn at random"] += len(kept) - len(drawn)
    return Chosen(drawn, tallies, +left_out)


def for_scoring(gold: Sequence[Pair], families: Mapping[str, str], *, assisted: bool = False) -> Chosen:
    """The gold that any judge may be scored on: that of the strongest basis, as for any main figure.

    Assisted gold counts only when asked for, and then gold of every basis counts.
    """
    alone = comparable(((trace, annotation, None) for trace, annotation in gold), families)
    return for_headline(*alone, _scoring_bases(gold, assisted))


def against_gold(
    gold: Sequence[Pair],
    judged: Mapping[str, Annotation],
    families: Mapping[str, str],
    *,
    assisted: bool = False,
) -> Chosen:
    """One judge's tallies on the gold of `for_scoring`. `judged` is keyed by trace id."""
    # A judge does not fail on gold in a label scheme that it never uses.
    schemes = {annotation.scheme or None for annotation in judged.values()} or {None}
    given = delivered((annotation for _, annotation in gold), judged)
    pairs = [(t, a, given.get(t.id)) for t, a in gold if (a.scheme or None) in schemes]
    tallies, left_out = comparable(pairs, families)
    left_out[OTHER_SCHEME] += len(gold) - len(pairs)
    return for_headline(tallies, left_out, _scoring_bases(gold, assisted))


def _scoring_bases(gold: Iterable[Pair], assisted: bool) -> Collection[Basis]:
    """The bases depend only on the gold, so that every judge is scored on the same basis."""
    if assisted:
        return BASES
    usable = (standing(annotation) for _, annotation in gold if not reason_to_leave_out(annotation))
    return _strongest({own.basis for own in usable if own.choice != "suspicious"} - {"assisted"})


def _strongest(bases: Iterable[Basis]) -> list[Basis]:
    return sorted(bases, key=BASES.index)[:1]


def delivered(gold: Iterable[Annotation], judged: Mapping[str, Annotation]) -> dict[str, Annotation]:
    """The judge's annotations of the gold, except those that lack a layer or scheme that it gives elsewhere.

    Only shared layers are compared, so a judge could otherwise choose the traces that it is scored on.
    """
    schemes = {annotation.scheme or None for annotation in judged.values()}
    offered = {layer for annotation in judged.values() for layer in annotation.layers} - {"sublabels"}
    kept = {}
    for reference in gold:
        if own := judged.get(reference.trace_id):
            wanted = reference.scheme or None
            whole = offered.intersection(reference.layers) <= set(own.layers)
            if wanted not in schemes or (whole and wanted == (own.scheme or None)):
                kept[own.trace_id] = own
    return kept


def for_ceiling(annotations: Iterable[Annotation]) -> list[Annotation]:
    """People's independent annotations of one trace, down to the strongest basis that gives two of them.

    If there are more than five, five are drawn at random. They keep their order.
    """
    people = [(BASES.index(standing(own).basis), own) for own in annotations if is_independent(own)]
    if len(people) < 2:
        return []
    weakest = sorted(basis for basis, _ in people)[1]
    kept = [own for basis, own in people if basis <= weakest]
    drawn = random.Random(kept[0].trace_id).sample(range(len(kept)), min(len(kept), _CEILING_PEOPLE))
    return [kept[i] for i in sorted(drawn)]


def for_core(person: Annotation, judged: Annotation) -> bool:
    """A person's own blind work on a trace drawn at random, which may be compared with the judge's."""
    own = standing(person)
    return (own.basis, own.choice) == ("blind", "random") and not (
        person.tier or reason_to_leave_out(person, judged)
    )


def for_gold(annotation: Annotation) -> bool:
    """A person's work in the guide's labels, unless it is practice, unusable, deleted or not their own."""
    return (
        annotation.annotator_kind == "human" and not annotation.scheme and not reason_to_leave_out(annotation)
    )


def is_adjudication(annotation: Annotation) -> bool:
    return annotation.audit is not None and annotation.audit.role == "adjudicator"


def is_independent(annotation: Annotation) -> bool:
    """It counts for gold, and its author saw no other person's labels."""
    return for_gold(annotation) and not is_adjudication(annotation)


def dismisses(annotation: Annotation) -> bool:
    """An adjudicator found the trace unusable, so it has neither gold nor a dispute."""
    return is_adjudication(annotation) and _flagged_as(annotation) == "unusable"


def _flagged_as(annotation: Annotation) -> str | None:
    """The first flag that keeps it out of a release, as a key of `release.checks.REASONS`."""
    reasons = {EDITED_BY_OTHER: "other_account", DELETED: "deleted", BAD_TRACE: "unusable"}
    flags = annotation.audit.flags if annotation.audit else ()
    return next((reason for flag, reason in reasons.items() if flag in flags), None)


def for_correction(gold: Annotation) -> float | None:
    """The chance that gold had of being drawn, if it is blind, was drawn at random, and gives an R."""
    selection = gold.audit.selection if gold.audit else None
    blind = gold.tier is not None and gold.tier.origin == "blind"
    has_r = not gold.scheme and {"boundaries", "path"} <= set(gold.layers)
    return selection.probability if blind and has_r and selection and selection.method == "random" else None


def in_split(
    gold: Iterable[Pair], split: str, families: Mapping[str, str], splits: Mapping[str, Split]
) -> tuple[list[Pair], Counter[str]]:
    """The gold of `dev`, `test` or `all`. A test question with a copy in dev does not count as test."""
    leaking = spanning_families(families, splits)
    kept, left_out = [], Counter[str]()
    for trace, annotation in gold:
        if split not in ("all", splits[trace.question_id]):
            left_out[f"in the {splits[trace.question_id]} split"] += 1
        elif split == "test" and families[trace.question_id] in leaking:
            left_out["of a question with a copy in the dev split (`cotgold families`)"] += 1
        else:
            kept.append((trace, annotation))
    return kept, left_out


def families_in_test(families: Mapping[str, str], splits: Mapping[str, Split]) -> set[str]:
    """The families that no training may use. A dev question with a copy in test counts as test."""
    return {family for question, family in families.items() if splits.get(question) == "test"}


def for_training(
    pairs: Iterable[Pair], families: Mapping[str, str], splits: Mapping[str, Split], left_out: Counter[str]
) -> Iterator[tuple[Pair, Split]]:
    """Each pair in the guide's labels, with the split of its family."""
    tested = families_in_test(families, splits)
    for trace, annotation in pairs:
        if annotation.scheme:
            left_out["labelled in another scheme"] += 1
        else:
            question = trace.question_id
            yield (trace, annotation), "test" if families[question] in tested else splits[question]


def reason_not_to_compress(trace: Trace, annotation: Annotation) -> str | None:
    """Why a trace's SEP and reply should not be used to train a model."""
    metrics, end = measure(trace, annotation), [annotation.nodes[i].answer for i in annotation.path[-1:]]
    faults = {
        "summarised by the provider": trace.summarised,
        "with tool calls": trace.used_tools,
        "whose reply stands in for the reasoning": trace.metadata.get("reasoning_is_reply"),
        "without an SEP": not metrics.has_sep,
        "cut off": trace.cut_off,
        "without a reply": not trace.response.strip(),
        "whose reply is wrong or unchecked": metrics.final_verdict != "correct",
        "whose path ends at a wrong answer that only the reply corrects": end == ["incorrect"],
    }
    unusable = reason_to_leave_out(annotation, include_trained=True)
    return unusable or next((reason for reason, holds in faults.items() if holds), None)


def reason_to_withhold(
    annotation: Annotation, valid: bool, behind_gold: bool, given_up: bool = False
) -> str | None:
    """Why a release leaves an annotation out, as a key of `release.checks.REASONS`.

    `given_up` says that its task was skipped or withdrawn, so that nobody is going to fix it.
    """
    if annotation.audit and annotation.audit.practice:
        return "practice"
    if annotation.scheme:
        return "other_scheme"
    if reason := _flagged_as(annotation):
        return reason
    if not valid:
        return "unfinished" if given_up else "invalid"
    return "outdated" if is_adjudication(annotation) and not behind_gold else None


class LeakFinder:
    """Finds the test traces whose question's id, family or text is also in dev. A release must have none."""

    def __init__(self) -> None:
        self._dev: set[tuple[str, str]] = set()
        self._test: dict[tuple[str, str], set[str]] = defaultdict(set)

    def see(self, trace: Trace, family: str, split: Split) -> None:
        for key in ("id", trace.question_id), ("family", family), ("text", digest(trace.question.split())):
            if split == "dev":
                self._dev.add(key)
            else:
                self._test[key].add(trace.id)

    def leaked(self) -> list[str]:
        return sorted({trace_id for key in self._dev & self._test.keys() for trace_id in self._test[key]})

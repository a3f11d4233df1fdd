"""Chooses what of a workspace is released, checks it, and takes people's names out."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from agreement.selection import LeakFinder, reason_to_withhold
from annotate.audit.next_steps import adjudicate_command, pull_command
from annotate.audit.provenance import update_after_families
from annotate.audit.state import AuditState
from benchmark.boards import missing_traces
from judger.names import default_judge, leading_judge
from release.building import Material
from release.checks import REASONS, some
from release.manifest import LabelSubset
from release.privacy import Mask, Names
from release.pseudonyms import known_names, make_mask
from release.rows import ReleasedFailure, ReleasedLabel
from schemas.annotation import GOLD, Annotation, Failure
from schemas.corpus import WritableCorpus
from schemas.errors import InputError
from schemas.protocols import Progress
from schemas.taxonomy import Split


@dataclass(frozen=True)
class ReleaseChoice:
    judge: str | None = None
    """The rater whose annotations the leaderboard of models uses."""
    silver: Sequence[str] = ()
    """The judges and models whose labels are released; empty for all."""
    include_unlicensed: bool = False
    skip_problems: bool = False
    """Leave out what fails a check, where otherwise the release stops."""


@dataclass
class _Plan:
    families: Mapping[str, str]
    splits: Mapping[str, Split]
    traces: set[str] = field(default_factory=set)
    gold: list[Annotation] = field(default_factory=list)
    silver: dict[str, list[str]] = field(default_factory=dict)
    people: dict[str, list[str]] = field(default_factory=dict)
    """Like `silver`, the ids of the traces by rater."""
    left_out: Counter[str] = field(default_factory=Counter)
    problems: list[str] = field(default_factory=list)


def gather(corpus: WritableCorpus, choice: ReleaseChoice, progress: Progress) -> Material:
    """Raises `InputError`, with every problem and its remedy, before anything is written."""
    if not any(rater.annotations for rater in corpus.raters()):
        raise InputError("The workspace has no labels to release. Run `cotgold run FILE` first.")
    update_after_families(corpus)
    audit = AuditState(corpus)
    plan, gold = _Plan(corpus.families(), corpus.splits()), corpus.gold()
    names = known_names(corpus, gold.annotations)
    _choose_traces(corpus, plan, choice, names, progress)
    _choose_gold(plan, gold.annotations, gold.unresolved, audit)
    _choose_labels(corpus, plan, choice, audit)
    if plan.problems and not choice.skip_problems:
        listed = "".join(f"\n- {problem}" for problem in plan.problems)
        raise InputError(f"Nothing was released.{listed}\nOr leave these out with --skip-problems.")
    if not (plan.gold or plan.silver or plan.people):
        raise InputError(_why_empty(plan))
    judge = _choose_judge(corpus, plan, choice)
    failures = [f for name in plan.silver for f in _failures(corpus, name) if f.trace_id in plan.traces]
    judged = set(plan.silver[judge]) if judge in plan.silver else {a.trace_id for a in plan.gold}
    labelled = {a.trace_id for a in plan.gold} | {failure.trace_id for failure in failures}
    labelled.update(*plan.silver.values(), *plan.people.values())
    plan.left_out["unlabelled"] = len(plan.traces - labelled)
    # Only the judges' leaderboard needs their timings, and without gold there is none.
    mask = make_mask(corpus, names, plan.gold, plan.people, plan.silver, timed=bool(plan.gold))
    labels: dict[LabelSubset, Iterable[ReleasedLabel]] = {
        "gold": _labelled(corpus, plan, mask, plan.gold, gold=True),
        "silver": _labelled(corpus, plan, mask, _annotations(corpus, plan.silver, mask)),
        "annotators": _labelled(corpus, plan, mask, _annotations(corpus, plan.people, mask)),
    }
    return Material(
        labels=labels,
        failures=_failed(corpus, plan, mask, failures),
        rows=len(plan.gold) + sum(map(len, [*plan.silver.values(), *plan.people.values()])),
        judge=mask.rater(judge) if judge in plan.silver else judge,
        missing=missing_traces(corpus, judge, plan.traces, judged) if judge else [],
        left_out={reason: plan.left_out[reason] for reason in REASONS if plan.left_out[reason]},
    )


def _choose_traces(
    corpus: WritableCorpus, plan: _Plan, choice: ReleaseChoice, names: Names, progress: Progress
) -> None:
    ids = [head.id for head in corpus.heads() if head.question_id in plan.splits]
    splits, addressed = LeakFinder(), []
    for done, trace in enumerate(corpus.traces(ids), 1):
        # An unlicensed dev trace is not released, but a judge may still have been tuned on it.
        splits.see(trace, plan.families[trace.question_id], plan.splits[trace.question_id])
        if trace.licensed or choice.include_unlicensed:
            plan.traces.add(trace.id)
            addressed += [trace.id] * names.addressed_in(trace)
        else:
            plan.left_out["unlicensed"] += 1
        progress("Checking traces", done, len(ids))
    if leaked := sorted(plan.traces.intersection(splits.leaked())):
        plan.traces -= set(leaked)
        plan.left_out["both_splits"] = len(leaked)
        plan.problems.append(
            f"These test traces' questions are also in the dev split, or have copies there: {some(leaked)}. "
            "If the questions are not copies, run `cotgold families --separate QUESTION_ID`."
        )
    if addressed := [trace_id for trace_id in addressed if trace_id in plan.traces]:
        plan.traces -= set(addressed)
        plan.left_out["addressed"] = len(addressed)
        plan.problems.append(
            f"An annotator's e-mail address is in the text of these traces: {some(addressed)}."
        )


def _choose_gold(
    plan: _Plan, gold: Iterable[Annotation], unresolved: Iterable[str], audit: AuditState
) -> None:
    plan.gold = [annotation for annotation in gold if annotation.trace_id in plan.traces]
    if differing := sorted(plan.traces.intersection(unresolved)):
        plan.left_out["unresolved"] = len(differing)
        plan.problems.append(
            f"People differ on {some(differing)}. Have an adjudicator decide, with "
            f"`{adjudicate_command(audit)}`."
        )


def _choose_labels(corpus: WritableCorpus, plan: _Plan, choice: ReleaseChoice, audit: AuditState) -> None:
    for name in choice.silver:
        if corpus.rater(name).kind == "human":
            raise InputError(
                f"{name} is a person, whose labels are always released. --silver names judges and models."
            )
    rulings = {(s.annotator, a.trace_id) for a in plan.gold if a.tier for s in a.tier.lineage}
    read = [(task, work) for task, work in audit.assignments() if work.saved_at]
    returned = {(task.rater, task.trace_id) for task, work in read if work.state == "returned"}
    given_up = {(task.rater, task.trace_id) for task, work in read if not work.finished} - returned
    for rater in corpus.raters():
        by_person = rater.kind == "human"
        if not by_person and choice.silver and rater.name not in (*choice.silver, choice.judge):
            continue
        kept, invalid = [], []
        valid = set(corpus.annotated_ids(rater.name))
        for annotation in corpus.annotations(rater.name, plan.traces, valid=None):
            if rater.name == GOLD and by_person and annotation.tier and annotation.trace_id in valid:
                continue  # It came from a release, and is already in gold.
            key = rater.name, annotation.trace_id
            if reason := reason_to_withhold(annotation, key[1] in valid, key in rulings, key in given_up):
                plan.left_out[reason] += 1
                invalid += [annotation.trace_id] * (reason == "invalid")
            else:
                kept.append(annotation.trace_id)
        if waiting := [trace_id for trace_id in invalid if (rater.name, trace_id) in returned]:
            plan.problems.append(
                f"{rater.name}'s annotations of {some(waiting)} are invalid, and were sent back. When they "
                f"are fixed or skipped, run `{pull_command(audit, rater.name.endswith(':adjudicator'))}`. "
                "If nobody will do that, see `cotgold annotate status`."
            )
        if others := [trace_id for trace_id in invalid if (rater.name, trace_id) not in returned]:
            remedy = "Fix them, and import them again" if by_person else "Judge or import them again"
            plan.problems.append(f"{rater.name}'s annotations of {some(others)} are invalid. {remedy}.")
        if kept:
            (plan.people if by_person else plan.silver)[rater.name] = kept


def _choose_judge(corpus: WritableCorpus, plan: _Plan, choice: ReleaseChoice) -> str | None:
    released = [*plan.silver, *[GOLD] * bool(plan.gold)]
    if choice.judge and choice.judge not in released:
        name = default_judge(corpus, choice.judge)
        remedy = f"Choose one of: {', '.join(released)}." if released else "Leave out --judge."
        raise InputError(
            f"The leaderboard must use this release's gold or silver labels, and {name} is not among them. "
            f"{remedy}"
        )
    if choice.judge or len(plan.silver) < 2:
        return choice.judge or next(iter(released), None)
    raters = list(map(corpus.rater, plan.silver))
    if leader := leading_judge(corpus, raters):
        return leader
    (first, most), (_, fewer) = Counter({name: len(ids) for name, ids in plan.silver.items()}).most_common(2)
    if most > fewer and all(rater.kind == "model" for rater in raters):
        return first
    raise InputError(
        f"The leaderboard could use the labels of any of {', '.join(released)}. Choose one with --judge."
    )


def _failures(corpus: WritableCorpus, judge: str) -> list[Failure]:
    """An invalid annotation that is left out must still count against its judge."""
    failures = corpus.failures(judge)
    invalid = set(corpus.annotated_ids(judge, valid=False)) - {failure.trace_id for failure in failures}
    return failures + [Failure(trace_id=i, annotator=judge, stage="validity", reason="") for i in invalid]


def _why_empty(plan: _Plan) -> str:
    if plan.left_out["unlicensed"]:
        return (
            "Nothing was released: no labelled trace has a licence. Import the traces again with "
            "--license NAME, or add --include-unlicensed if you may publish them."
        )
    return (
        "Nothing was released: no valid annotation uses the labels of cotgold's labelling guide. Run "
        "`cotgold judge`."
    )


def _annotations(
    corpus: WritableCorpus, ids: Mapping[str, Sequence[str]], mask: Mask
) -> Iterator[Annotation]:
    # The order of real names would tell who is who.
    for name in sorted(ids, key=mask.rater):
        yield from corpus.annotations(name, ids[name])


def _labelled(
    corpus: WritableCorpus, plan: _Plan, mask: Mask, annotations: Iterable[Annotation], gold: bool = False
) -> Iterator[ReleasedLabel]:
    for trace, annotation in corpus.with_traces(annotations):
        question = trace.question_id
        yield ReleasedLabel(
            mask.trace(trace),
            mask.annotation(annotation, gold),
            plan.families[question],
            plan.splits[question],
        )


def _failed(
    corpus: WritableCorpus, plan: _Plan, mask: Mask, failures: Iterable[Failure]
) -> Iterator[ReleasedFailure]:
    for failure in sorted(map(mask.failure, failures), key=lambda f: (f.annotator, f.trace_id)):
        trace = mask.trace(corpus.trace(failure.trace_id))
        yield ReleasedFailure(
            trace, failure, plan.families[trace.question_id], plan.splits[trace.question_id]
        )

"""Chooses traces, assigns them, and hands out the tasks."""

import logging
import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from pydantic import ValidationError

from annotate.active_sampling import disagreement, uncertainty
from annotate.audit.delivery import Destination, open_destination
from annotate.audit.projects import Queue
from annotate.audit.state import AuditState, open_state, read_units
from annotate.prelabels import blank_prelabel, judged_prelabel
from annotate.sample_design import SampleDesign
from annotate.sampling import Unit, seeded_uniform
from annotate.settings import DEFAULT_COUNT, AuditSettings, Method, name_fault
from annotate.tasks import Chosen, Pick, Task
from judger.names import default_judge
from schemas.annotation import GOLD, Annotation
from schemas.corpus import WritableCorpus
from schemas.errors import InputError
from schemas.guide import guide_version
from schemas.protocols import Progress, no_progress
from schemas.record import Record, field_faults
from schemas.result import Summarised
from schemas.taxonomy import ALL_LAYERS, Layer

log = logging.getLogger("cotgold")

_PAGE = 200
_DEFAULT_PICKS = 20
_AFTER_PRACTICE = 1_000_000
"""Practice that a later push adds still comes first."""


class TraceChoice(Record):
    """Which traces the audit should hold."""

    method: Method = "random"
    count: int | None = None
    """Traces chosen this way in all, earlier pushes included."""
    against: str | None = None
    """The second judge, for `disagreement`."""
    traces: tuple[str, ...] = ()
    """Named by the lead."""


class Pushed(Summarised, Record):
    traces: int
    """In the audit, without those for practice."""
    random: int
    blind: int
    core: int
    light: int
    practice: int
    queues: list[Queue]

    _shown: ClassVar = ("traces", "blind", "core", "queues")
    _table: ClassVar = "queues"


def push(
    corpus: WritableCorpus,
    choice: TraceChoice | None = None,
    terms: Mapping[str, Any] | None = None,
    *,
    without: Sequence[str] = (),
    destination: Destination | None = None,
    progress: Progress = no_progress,
) -> Pushed:
    """`terms` holds the `AuditSettings` that change. The open tasks of `without` go to the others."""
    with open_state(corpus) as state:
        units = read_units(corpus)
        agreed = merged_settings(state, terms or {}, without)
        design = state.design()
        count, picked = _choose(corpus, design, agreed, choice or TraceChoice())
        with open_destination(corpus, destination or Destination()) as deliver:
            design.grow(units, agreed, count, picked)
            state.set_design(design, agreed)
            for task, work in state.labelling():
                if task.annotator in without and work.state != "done":
                    state.withdraw(task.key)
            _assign(state, design, units, agreed, progress)
            state.commit()
            warn_of_gaps(state, len(design.of("practice")), agreed)
            _reweigh(state)
            queues = deliver(state, progress)
        picks = [pick for pick in design.picks.values() if pick.method != "practice"]
        audited = [task for task, _ in state.assignments() if task.purpose == "audit"]
        return Pushed(
            traces=len(picks),
            random=len(design.of("random")),
            blind=sum(pick.condition == "blind" for pick in picks),
            core=sum(pick.core for pick in picks),
            light=len({task.trace_id for task in audited if "labels" not in task.layers}),
            practice=len(design.of("practice")),
            queues=queues,
        )


def merged_settings(
    state: AuditState, changes: Mapping[str, Any], without: Sequence[str] = ()
) -> AuditSettings:
    corpus, last = state.corpus, state.terms or AuditSettings()
    fields = last.model_dump() | {name: value for name, value in changes.items() if value is not None}
    for name in set(without) - {task.annotator for task in state.tasks.values()}:
        raise InputError(f"--without: {name!r} has no tasks. `cotgold annotate status` lists the annotators.")
    fields["annotators"] = [name for name in fields["annotators"] if name not in without]
    try:
        terms = AuditSettings.model_validate(fields)
    except ValidationError as error:
        field, message = field_faults(error)[0]
        raise InputError(
            f"--{field.replace('annotators', 'annotator').replace('_', '-')}: {message}."
        ) from None
    if state.terms and terms.seed != last.seed:
        raise InputError(
            f"This audit has seed {last.seed}, and a sample is never drawn again. Leave out --seed."
        )
    check_people(corpus, terms.annotators, "--annotator")
    if terms.blind == 1 and not terms.judge:
        return terms
    judge = default_judge(corpus, terms.judge)
    if judge == GOLD or corpus.rater(judge).kind == "human":
        raise InputError(
            f"Pre-labels come from a judge, and {judge!r} is people's work. Choose one with --judge."
        )
    return terms.model_copy(update={"judge": judge})


def check_people(corpus: WritableCorpus, names: Sequence[str], flag: str) -> None:
    for fault in filter(None, map(name_fault, names)):
        raise InputError(f"{flag}: {fault}.")
    for rater in corpus.raters():
        if rater.name in names and rater.kind != "human":
            raise InputError(
                f"The name {rater.name!r} belongs to a {rater.kind} rater. Choose another {flag}."
            )


def _choose(
    corpus: WritableCorpus, design: SampleDesign, terms: AuditSettings, choice: TraceChoice
) -> tuple[int, list[tuple[str, Chosen]]]:
    """The size of the random sample, and the traces that are chosen otherwise."""
    if (choice.method == "disagreement") != bool(choice.against):
        raise InputError("--choose disagreement and --against NAME go together. Give both, or neither.")
    picked: list[tuple[str, Chosen]] = [(corpus.trace(id).id, "listed") for id in choice.traces]
    if choice.method == "random":
        drawn = sum(frame.drawn for frame in design.frames)
        if choice.count is not None and choice.count < drawn:
            log.warning("The random sample already has %d traces; --count is its total, so it stays.", drawn)
        fresh = not design.picks and not picked
        return choice.count if choice.count is not None else DEFAULT_COUNT * fresh, picked
    scores = _difficulty(corpus, default_judge(corpus, terms.judge), choice)
    ranked = sorted(scores, key=lambda id: (-scores[id], seeded_uniform(terms.seed, "tie", id)))
    held = len(design.of(choice.method))
    wanted = (held or _DEFAULT_PICKS) if choice.count is None else choice.count
    new = [id for id in ranked if id not in design.picks and id not in choice.traces]
    return 0, [*picked, *((id, choice.method) for id in new[: max(0, wanted - held)])]


def _difficulty(corpus: WritableCorpus, judge: str, choice: TraceChoice) -> dict[str, float]:
    if not choice.against:
        doubts = {
            a.trace_id: doubt for a in corpus.annotations(judge) if (doubt := uncertainty(a)) is not None
        }
        if not doubts:
            raise InputError(f"{judge!r} gives no confidences. Use --choose disagreement, or --judge local.")
        return doubts
    other = corpus.rater(choice.against).name
    both = set(corpus.annotated_ids(judge)) & set(corpus.annotated_ids(other))
    pairs = zip(
        corpus.with_traces(corpus.annotations(judge, both)), corpus.annotations(other, both), strict=True
    )
    gaps = {
        t.id: gap for (t, a), b in pairs if a.scheme == b.scheme and (gap := disagreement(a, b, t.reasoning))
    }
    if not gaps:
        raise InputError(
            f"{judge!r} and {other!r} differ on no trace that both labelled. Choose another --against."
        )
    return gaps


def _assign(
    state: AuditState,
    design: SampleDesign,
    units: Mapping[str, Unit],
    terms: AuditSettings,
    progress: Progress,
) -> None:
    roster = state.roster(design, units, terms)
    dealt, unjudged = list(roster.deal()), set()
    for start in range(0, len(dealt), _PAGE):
        page = dealt[start : start + _PAGE]
        traces = {trace.id: trace for trace in state.corpus.traces(pick.trace_id for _, pick in page)}
        assisted = [pick.trace_id for _, pick in page if pick.condition == "assisted"]
        marks = state.corpus.annotations(terms.judge, assisted) if terms.judge else ()
        seeds = {a.trace_id: a for a in marks if not a.scheme and a.layers == ALL_LAYERS}
        unjudged |= set(assisted) - seeds.keys()
        for annotator, pick in page:
            trace, seed = traces[pick.trace_id], seeds.get(pick.trace_id)
            asked = roster.layers(trace.id)
            task = _task(state, annotator, pick, asked, seed)
            state.add_task(task, judged_prelabel(seed, asked) if seed else blank_prelabel(trace, asked))
        progress("Preparing tasks", start + len(page), len(dealt))
    if unjudged:
        log.warning(
            "%d assisted traces, such as %s, have no pre-label from %s, and open without one.",
            *(len(unjudged), min(unjudged), terms.judge or "a judge"),
        )
    if orphans := [
        id for id, pick in design.picks.items() if pick.method != "practice" and not roster.holders[id]
    ]:
        log.warning(
            "%d traces, such as %s, went to nobody: everyone has had that question the other way, or gave it "
            "up. Add an --annotator.",
            *(len(orphans), orphans[0]),
        )


def warn_of_gaps(state: AuditState, practice: int, terms: AuditSettings) -> None:
    """Of too few practice traces, and of tasks that wait for someone who is no longer named."""
    if practice < terms.practice_tasks:
        log.warning(
            "Only %d of %d practice traces could be found outside the audit. Import more traces, or give "
            "--practice %d.",
            *(practice, terms.practice_tasks, practice),
        )
    waiting = Counter(task.annotator for task, work in state.labelling() if work.awaited)
    for name in sorted(waiting.keys() - set(terms.annotators)):
        log.warning(
            "%s keeps the unfinished tasks of an earlier push (%d). `cotgold annotate push --without %s` "
            "gives them to the others.",
            *(name, waiting[name], shlex.quote(name)),
        )


def _task(
    state: AuditState, annotator: str, pick: Pick, layers: tuple[Layer, ...], seed: Annotation | None
) -> Task:
    key = state.key(annotator, pick.trace_id)
    return Task(
        key=key,
        first=key,
        trace_id=pick.trace_id,
        annotator=annotator,
        purpose="practice" if pick.method == "practice" else "audit",
        position=pick.position + _AFTER_PRACTICE * (pick.method != "practice"),
        condition=pick.condition,
        layers=layers,
        guide_version=guide_version(),
        seeded_by=seed.annotator if seed else None,
        seed_fingerprint=seed.judging.judge.fingerprint if seed and seed.judging else None,
    )


def _reweigh(state: AuditState) -> None:
    """A larger sample gives every trace in it a higher chance, those already labelled too."""
    submitted: dict[str, list[str]] = {}
    for task, work in state.assignments():
        if work.saved_at:
            submitted.setdefault(task.rater, []).append(task.trace_id)
    for rater, ids in submitted.items():
        revised = []
        for annotation in state.corpus.annotations(rater, ids, valid=None):
            pick, audit = state.pick(annotation.trace_id), annotation.audit
            if pick and audit and (audit.selection, audit.core) != (pick.selection, pick.core):
                audit = audit.model_copy(update={"selection": pick.selection, "core": pick.core})
                revised.append(annotation.model_copy(update={"audit": audit}))
        state.corpus.add_annotations(revised)

"""Chooses traces, assigns them, and sends the tasks."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar

from pydantic import ValidationError

from agreement.raters import RaterReader, shared_ids, side_by_side
from annotate.active_sampling import disagreement, uncertainty
from annotate.audit.delivery import Destination, open_destination
from annotate.audit.next_steps import adjudicate_command, push_command
from annotate.audit.people import check_people
from annotate.audit.projects import Queue
from annotate.audit.provenance import exposed_traces, update_terms
from annotate.audit.pull import pull_first
from annotate.audit.returns import give_up, send_again
from annotate.audit.state import AuditState, open_state, read_units
from annotate.prelabels import blank_prelabel, judged_prelabel
from annotate.sample_design import SampleDesign
from annotate.sampling import Unit, seeded_uniform
from annotate.settings import DEFAULT_COUNT, AuditSettings, Method
from annotate.tasks import Chosen, Pick, Task
from judger.names import default_judge
from schemas.annotation import GOLD, Annotation
from schemas.corpus import WritableCorpus
from schemas.errors import InputError, log
from schemas.guide import guide_version
from schemas.protocols import Progress, no_progress
from schemas.record import Record, field_faults
from schemas.result import Summarised
from schemas.taxonomy import ALL_LAYERS, Layer

_PAGE = 200
_DEFAULT_PICKS = 20
_AFTER_PRACTICE = 1_000_000
"""Practice that a later push adds still comes first."""


class TraceChoice(Record):
    """Which traces the audit should contain."""

    method: Method = "random"
    count: int | None = None
    """The total number of traces to choose by this method, including earlier pushes."""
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
    retry_skipped: bool = False,
    destination: Destination | None = None,
    progress: Progress = no_progress,
) -> Pushed:
    """`terms` holds the `AuditSettings` that change. The unfinished tasks of `without` go to the others."""
    with open_state(corpus) as state:
        units = read_units(corpus)
        agreed = merged_settings(state, terms or {}, without)
        design = state.design()
        earlier = set(design.picks)
        count, picked = _choose(corpus, design, agreed, choice or TraceChoice())
        with open_destination(state, destination or Destination()) as delivery:
            if _to_deal_again(state, without, retry_skipped):
                pull_first(state, delivery.projects, progress)
                give_up(state, _to_deal_again(state, without, retry_skipped))
            design.grow(units, agreed, count, picked)
            _assign(state, design, units, agreed, progress)
            state.set_design(design, agreed)
            state.commit()
            warn_of_licences(corpus, (pick for id, pick in design.picks.items() if id not in earlier))
            update_terms(state)
            queues = delivery.send(progress)
        warn_of_gaps(state, len(design.of("practice")), agreed)
        for (name, rulings), waiting in state.queues().items():
            if rulings and waiting and name in without:
                command = adjudicate_command(state, "--adjudicator", "NAME")
                log.warning(
                    "%s still has disputes to decide. `%s` gives them to someone else.", name, command
                )
        picks = [pick for pick in design.picks.values() if pick.method != "practice"]
        audited = [task for task, _ in state.assignments() if task.purpose == "audit"]
        exposed = exposed_traces(state)
        return Pushed(
            traces=len(picks),
            random=len(design.of("random")),
            blind=sum(pick.condition == "blind" and pick.trace_id not in exposed for pick in picks),
            core=sum(pick.core and pick.trace_id not in exposed for pick in picks),
            light=len({task.trace_id for task in audited if "labels" not in task.layers}),
            practice=len(design.of("practice")),
            queues=queues,
        )


def _to_deal_again(state: AuditState, without: Sequence[str], retry_skipped: bool) -> list[Task]:
    return [
        task
        for task, work in state.labelling()
        if (task.annotator in without and work.unfinished) or (retry_skipped and work.state == "skipped")
    ]


def merged_settings(
    state: AuditState, changes: Mapping[str, Any], without: Sequence[str] = ()
) -> AuditSettings:
    corpus, last = state.corpus, state.terms or AuditSettings()
    fields = last.model_dump() | {name: value for name, value in changes.items() if value is not None}
    for name in set(without) - {*state.annotators, *(task.annotator for task in state.tasks.values())}:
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
            f"This audit has seed {last.seed}, and the seed cannot change after the first push. Leave out "
            "--seed."
        )
    check_people(state, terms.annotators, "--annotator")
    if terms.blind == 1 and not terms.judge:
        return terms
    judge = default_judge(corpus, terms.judge)
    if judge == GOLD or corpus.rater(judge).kind == "human":
        raise InputError(
            f"Pre-labels must come from a judge, but {judge!r} is people's work. Choose a judge with --judge."
        )
    return terms.replace(judge=judge)


def _choose(
    corpus: WritableCorpus, design: SampleDesign, terms: AuditSettings, choice: TraceChoice
) -> tuple[int, list[tuple[str, Chosen]]]:
    """The size of the random sample, and the traces that are chosen otherwise."""
    if (choice.method == "disagreement") != bool(choice.against):
        raise InputError("--choose disagreement and --against NAME go together. Give both, or neither.")
    picked: list[tuple[str, Chosen]] = [(corpus.trace(id).id, "listed") for id in choice.traces]
    if choice.method == "random":
        if choice.count is not None and choice.count < design.drawn:
            log.warning(
                "The random sample already has %d traces, so nothing was added. --count is the total, "
                "including earlier pushes.",
                design.drawn,
            )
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
            raise InputError(
                f"{judge!r} gives no confidence scores, so uncertain traces cannot be found. Use --choose "
                "disagreement, or --judge local."
            )
        return doubts
    other = corpus.rater(choice.against).name
    raters = [RaterReader(corpus, name, "judge") for name in (judge, other)]
    rows = side_by_side(corpus, raters, shared_ids(raters))
    gaps = {
        t.id: gap for t, (a, b) in rows if a.scheme == b.scheme and (gap := disagreement(a, b, t.reasoning))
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
    vacant = defaultdict(list)
    for task, work in state.labelling():
        if task.purpose == "audit" and work.state == "withdrawn" and not work.handed_to:
            vacant[task.trace_id].append(task.key)
    dealt, unjudged = [], set()
    for annotator, pick in roster.deal():
        key = state.key(annotator, pick.trace_id)
        if vacant[pick.trace_id]:
            state.update_work(vacant[pick.trace_id].pop(), handed_to=key)
        if key in state.tasks:
            send_again(state, key)
        else:
            dealt.append((annotator, pick))
    design.trim_core(roster.holders)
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
            task = _task(state, annotator, pick, asked, roster.length_cap(trace.id), seed)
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
            "%d traces, such as %s, were sent to nobody. Each annotator has already had that question in "
            "the other condition (blind or assisted), has adjudicated it, or has an imported label of it. "
            "Add an --annotator.",
            *(len(orphans), orphans[0]),
        )


def warn_of_gaps(state: AuditState, practice: int, terms: AuditSettings) -> None:
    """Warn of too few practice traces, and of tasks that wait for someone who has left the audit."""
    if practice < terms.practice_tasks:
        log.warning(
            "Only %d of %d practice traces could be found outside the audit. Import more traces, or give "
            "--practice %d.",
            *(practice, terms.practice_tasks, practice),
        )
    waiting = Counter(task.annotator for task, work in state.labelling() if work.awaited)
    for name in sorted(waiting.keys() - set(terms.annotators)):
        log.warning(
            "%s keeps the unfinished tasks of an earlier push (%d). `%s` gives them to the others.",
            *(name, waiting[name], push_command(state, *_naming(state, terms), "--without", name)),
        )


def _naming(state: AuditState, terms: AuditSettings) -> list[str]:
    """The flags that name the annotators, if no push has named them yet."""
    named = state.annotators == terms.annotators
    return [] if named else [word for name in terms.annotators for word in ("--annotator", name)]


def warn_of_licences(corpus: WritableCorpus, picks: Iterable[Pick]) -> None:
    ids = [pick.trace_id for pick in picks if pick.method != "practice"]
    if unlicensed := [trace.id for trace in corpus.traces(ids) if not trace.licensed]:
        log.warning(
            "%d of the %d traces chosen, such as %s, have no licence, so a release leaves their gold out. "
            "Import them again with --license NAME, or release with --include-unlicensed if you may "
            "publish them.",
            *(len(unlicensed), len(ids), unlicensed[0]),
        )


def _task(
    state: AuditState,
    annotator: str,
    pick: Pick,
    layers: tuple[Layer, ...],
    length_cap: int | None,
    seed: Annotation | None,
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
        length_cap=length_cap,
        guide_version=guide_version(),
        seeded_by=seed.annotator if seed else None,
        seed_fingerprint=seed.judging.judge.fingerprint if seed and seed.judging else None,
    )

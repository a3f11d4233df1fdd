"""Runs a judge over the traces that it has not judged, and stores each result as it comes."""

import logging
import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar

from cotgold.pool import workers as places
from cotgold.pool.upgrade import set_earlier_work_aside
from cotgold.pool.workers import Result, Workers
from cotgold.store import Store
from judger.complete import NamedJudge
from schemas.annotation import Annotation, Failure
from schemas.errors import CotgoldError, Deferred, InputError
from schemas.protocols import Judge, Progress, no_progress
from schemas.provenance import JudgeInfo, Usage
from schemas.result import Summarised
from schemas.trace import Trace

if TYPE_CHECKING:
    from judger.llm.estimate import Forecast
    from judger.llm.rounds import Intake, Round

log = logging.getLogger("cotgold")

_BATCH_TRACES = 16
_BATCH_CHARACTERS = 300_000
# Below this much text, starting processes takes longer than judging.
_WORTH_PROCESSES = 1_000_000


@dataclass(repr=False)
class JudgeRun(Summarised):
    """What one run of a judge did."""

    name: str
    judged: int = 0
    already: int = 0
    """Traces that were judged before, and were left as they were."""
    failures: list[Failure] = field(default_factory=list)
    deferred: int = 0
    """Traces that wait for batch replies, or that the budget did not reach."""
    usage: Usage = field(default_factory=Usage)
    """What the traces of this run took, replies from the cache included."""
    spent: Usage = field(default_factory=Usage)
    """The calls that this run made."""
    forecast: "Forecast | None" = None
    """Of a dry run."""
    intake: "Intake | None" = None
    batch: "Round | None" = None
    """What batch files brought, and what must be asked next."""

    _shown: ClassVar = ("name", "judged", "already", "failures", "deferred", "forecast")


def run_judge(
    store: Store,
    judge: Judge,
    name: str,
    ids: Iterable[str] | None = None,
    *,
    redo: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
) -> JudgeRun:
    """Judge what `name` has not judged, failed traces included. `redo` lets a changed judge take the name."""
    judge = NamedJudge(judge.judge if isinstance(judge, NamedJudge) else judge, name)
    with store.lock(f"the judge {name}"):
        if not redo:
            set_earlier_work_aside(store, name, judge.info)
            _check_name(store, judge.info, name)
        store.claim_name(name, judge.info, redo)
        sizes = {head.id: head.characters for head in store.heads()}
        wanted = sizes.keys() if ids is None else sizes.keys() & set(ids)
        pending = wanted - set(store.annotated_ids(name))
        run = JudgeRun(name, already=len(wanted) - len(pending))
        if not pending:
            return run
        size = 1 if judge.concurrency else _BATCH_TRACES
        stop: CotgoldError | None = None
        characters = sum(sizes[i] for i in pending)
        with _counting_calls(judge, run), _place(judge, workers, scheduler, characters) as pool:
            progress("Judging", 0, len(pending))
            for results in _results(pool, name, _batches(store.traces(pending), size)):
                _record(store, run, results)
                stop = stop or _stop_in(results)
                progress("Judging", run.judged + len(run.failures) + run.deferred, len(pending))
            if stop:
                raise stop
        run.failures.sort(key=lambda failure: failure.trace_id)
        return run


@dataclass(frozen=True)
class Runner:
    """The `JudgeRunner` of `agreement.validate`."""

    store: Store
    progress: Progress = no_progress

    def run(self, judge: NamedJudge, ids: Collection[str]) -> int:
        return run_judge(self.store, judge, judge.name, ids, progress=self.progress).deferred

    def run_unstored(self, judge: NamedJudge, traces: Sequence[Trace]) -> Iterator[Annotation | Failure]:
        with places.threads(judge, judge.concurrency or 1) as pool:
            for done, future in enumerate([pool.submit([trace]) for trace in traces], 1):
                (result,) = future.result()
                if isinstance(result, CotgoldError):
                    raise result
                yield result
                self.progress("Judging again", done, len(traces))


@contextmanager
def _counting_calls(judge: NamedJudge, run: JudgeRun) -> Iterator[None]:
    try:
        yield
    except BaseException:
        if judge.spent.calls:
            log.warning("Before it stopped, this run made %s.", judge.spent)
        raise
    run.spent = judge.spent


def _check_name(store: Store, info: JudgeInfo, name: str) -> None:
    raters = {rater.name: rater for rater in store.raters()}
    held = raters.get(name)
    if not held or not held.judge or not held.annotations or held.judge.fingerprint == info.fingerprint:
        return
    stem = re.sub(r"-v\d+$", "", name)
    same = [other for other, r in raters.items() if r.judge and r.judge.fingerprint == info.fingerprint]
    free = next(f"{stem}-v{n}" for n in range(2, len(raters) + 3) if f"{stem}-v{n}" not in raters)
    keep = f"Add --name {same[0]} to go on with this one" if same else f"Add --name {free} to keep both"
    cached = " Either way, a request that has not changed is answered from the cache."
    raise InputError(
        f"The name {name!r} holds the work of a judge that differs in {_changes(held.judge, info)}. "
        f"{keep}, or --redo to replace that work.{cached if info.backend == 'openai' else ''}"
    )


def _changes(old: JudgeInfo, new: JudgeInfo) -> str:
    def flat(info: JudgeInfo) -> dict[str, object]:
        settings = dict(info.settings)
        prompts = {f"the {stage} prompt": text for stage, text in settings.pop("prompts", {}).items()}
        return {"model": info.model, "sep_mode": info.sep_mode, **prompts, **settings}

    if old.backend != new.backend:
        return "its backend"
    before, after = flat(old), flat(new)
    return ", ".join(key for key in before | after if before.get(key) != after.get(key))


def _place(
    judge: NamedJudge, workers: int | None, scheduler: str | None, characters: int
) -> AbstractContextManager[Workers]:
    from joblib import cpu_count

    if scheduler:
        return places.cluster(judge, scheduler)
    if judge.concurrency:
        return places.threads(judge, judge.concurrency)
    count = workers or min(cpu_count(), 1 + characters // _WORTH_PROCESSES)
    return places.processes(judge, count) if count > 1 else places.here(judge)


def _batches(traces: Iterable[Trace], size: int) -> Iterator[list[Trace]]:
    batch: list[Trace] = []
    for trace in traces:
        batch.append(trace)
        if len(batch) == size or sum(len(each.reasoning) for each in batch) > _BATCH_CHARACTERS:
            yield batch
            batch = []
    if batch:
        yield batch


def _results(pool: Workers, name: str, batches: Iterator[list[Trace]]) -> Iterator[list[Result]]:
    """Each batch's results as they finish. After a reason to stop, only what is in flight is awaited."""
    running: dict[Future[list[Result]], list[Trace]] = {}
    crashed: deque[Trace] = deque()
    stopping = False
    while True:
        while not stopping and not crashed and len(running) < pool.slots and (batch := next(batches, None)):
            running[pool.submit(batch)] = batch
        if not running:
            if stopping or not crashed:
                return
            results = _judge_alone(pool, name, crashed.popleft())
        else:
            future = wait(running, return_when=FIRST_COMPLETED).done.pop()
            batch = running.pop(future)
            try:
                results = future.result()
            except pool.crashes:
                crashed.extend(batch)
                continue
        stopping = stopping or _stop_in(results) is not None
        yield results


def _judge_alone(pool: Workers, name: str, trace: Trace) -> list[Result]:
    """A dead worker takes other traces with it, so only one that kills a worker alone has failed."""
    try:
        return pool.submit([trace]).result()
    except pool.crashes:
        return [places.failure(trace, name, "worker", "the worker died on it, perhaps for lack of memory")]


def _stop_in(results: Sequence[Result]) -> CotgoldError | None:
    return next((r for r in results if isinstance(r, CotgoldError) and not isinstance(r, Deferred)), None)


def _record(store: Store, run: JudgeRun, results: Sequence[Result]) -> None:
    annotations = [result for result in results if isinstance(result, Annotation)]
    failures = [result for result in results if isinstance(result, Failure)]
    if annotations:
        for outcome in store.add_annotations(annotations):
            if outcome.status == "refused":
                raise InputError(f"The judge's work cannot be stored: {outcome.reason}.")
    if failures:
        store.add_failures(failures)
    run.judged += len(annotations)
    run.failures += failures
    run.deferred += sum(isinstance(result, Deferred) for result in results)
    spent = [*(a.judging.usage for a in annotations if a.judging), *(failure.usage for failure in failures)]
    run.usage = Usage.total([run.usage, *spent])

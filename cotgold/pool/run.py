"""Runs a judge over the traces that it has not judged, and stores each result as it comes."""

from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from itertools import chain
from typing import TYPE_CHECKING, ClassVar

from cotgold.pool import workers as places
from cotgold.pool.pending import FailedRuns, claim, finished
from cotgold.pool.workers import Result, Workers
from cotgold.store import Store
from judger.complete import NamedJudge
from schemas.annotation import Annotation, Failure
from schemas.corpus import pages
from schemas.errors import CotgoldError, Deferred, InputError, ServiceError, log
from schemas.protocols import Judge, Progress, no_progress
from schemas.provenance import Usage
from schemas.result import Summarised
from schemas.trace import Trace
from schemas.wording import counted

if TYPE_CHECKING:
    from judger.llm.estimate import Forecast
    from judger.llm.rounds import Intake, Round

FAILURES_IN_A_ROW = 10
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
    """The calls, tokens and cost of this run's traces, including replies from the cache."""
    spent: Usage = field(default_factory=Usage)
    """The calls that this run made."""
    forecast: "Forecast | None" = None
    """Only for a dry run: the estimate of calls, tokens and cost."""
    intake: "Intake | None" = None
    """What was read from the files in `batch_in`."""
    batch: "Round | None" = None
    """The requests that the next batch must send."""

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
    stop_early: bool = True,
) -> JudgeRun:
    """Judge what `name` has not judged, failed traces included. `redo` lets a changed judge take the name.

    With `stop_early`, the run stops when ten traces in a row fail.
    """
    judge = NamedJudge(judge.judge if isinstance(judge, NamedJudge) else judge, name)
    with store.lock(f"the judge {name}"):
        claim(store, name, judge.info, redo)
        sizes = {head.id: head.characters for head in store.heads()}
        wanted = sizes.keys() if ids is None else sizes.keys() & set(ids)
        pending = wanted - finished(store, name, wanted, redo)
        run = JudgeRun(name, already=len(wanted) - len(pending))
        if not pending:
            return run
        earlier, streak = FailedRuns(store, name), _Streak(stop_early)
        traces = streak.until_ten_fail(chain.from_iterable(map(store.traces, earlier.in_order(pending))))
        size = 1 if judge.concurrency else _BATCH_TRACES
        batches = pages(traces, size, lambda trace: len(trace.reasoning), _BATCH_CHARACTERS)
        stop: CotgoldError | None = None
        characters = sum(sizes[i] for i in pending)
        with _counting_calls(judge, run), _place(judge, workers, scheduler, characters) as pool:
            progress("Judging", 0, len(pending))
            for results in _results(pool, name, batches):
                _record(store, run, results)
                streak.add(results)
                stop = stop or _stop_in(results)
                progress("Judging", run.judged + len(run.failures) + run.deferred, len(pending))
            earlier.add(failure.trace_id for failure in run.failures)
            left = pending - streak.places.keys()
            if stop or left - earlier.failures.keys():
                raise stop or streak.error(len(left))
        if left:  # They all failed before, so `run` may continue to its report.
            log.warning("%s", streak.error(len(left)))
            run.failures += [earlier.failures[trace_id] for trace_id in left]
        run.failures.sort(key=lambda failure: failure.trace_id)
        return run


class _Streak:
    """Watches for ten failures in a row, in the order of the traces.

    The order of the results would mislead: a refusal comes back at once, and a good reply may take minutes.
    """

    def __init__(self, watching: bool = True) -> None:
        self.places: dict[str, int] = {}
        self._watching = watching
        self._failed: set[int] = set()
        self._tenth: Failure | None = None

    def until_ten_fail(self, traces: Iterable[Trace]) -> Iterator[Trace]:
        for place, trace in enumerate(traces):
            if self._tenth:
                return
            self.places[trace.id] = place
            yield trace

    def add(self, results: Iterable[Result]) -> None:
        for result in results:
            if self._watching and isinstance(result, Failure) and not self._tenth:
                self._failed.add(place := self.places[result.trace_id])
                starts = range(place - FAILURES_IN_A_ROW + 1, place + 1)
                if any(self._failed.issuperset(range(i, i + FAILURES_IN_A_ROW)) for i in starts):
                    self._tenth = result

    def error(self, left: int) -> ServiceError:
        assert self._tenth
        return ServiceError(
            f"{FAILURES_IN_A_ROW} traces in a row failed, so the run stopped with {counted(left, 'trace')} "
            f"left. The last was {self._tenth.trace_id}, at {self._tenth.stage}: "
            f"{self._tenth.reason.rstrip('.')}. Fix that and run the command again; the work so far is kept."
        )


@dataclass(frozen=True)
class Runner:
    """The `JudgeRunner` of `agreement.validate`."""

    store: Store
    progress: Progress = no_progress

    def run(self, judge: NamedJudge, ids: Collection[str]) -> int:
        return run_judge(self.store, judge, judge.name, ids, progress=self.progress).deferred

    def run_unstored(self, judge: NamedJudge, traces: Sequence[Trace]) -> Iterator[Annotation | Failure]:
        streak = _Streak()
        with places.threads(judge, judge.concurrency or 1) as pool:
            batches = pages(streak.until_ten_fail(traces), 1)
            for done, (result,) in enumerate(_results(pool, judge.name, batches), 1):
                if isinstance(result, CotgoldError):
                    raise result
                streak.add([result])
                yield result
                self.progress("Judging again", done, len(traces))
            if left := len(traces) - len(streak.places):
                raise streak.error(left)


@contextmanager
def _counting_calls(judge: NamedJudge, run: JudgeRun) -> Iterator[None]:
    try:
        yield
    except BaseException:
        if judge.spent.calls:
            log.warning("Before it stopped, this run made %s.", judge.spent)
        raise
    run.spent = judge.spent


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
            done = wait(running, return_when=FIRST_COMPLETED).done
            # The oldest first: a failure that is left unread would let a failing run start more traces.
            future = next(each for each in running if each in done)
            batch = running.pop(future)
            try:
                results = future.result()
            except pool.crashes:
                crashed.extend(batch)
                continue
        stopping = stopping or _stop_in(results) is not None
        yield results


def _judge_alone(pool: Workers, name: str, trace: Trace) -> list[Result]:
    """Retries one trace of a crashed batch. It has failed only if it crashes a worker by itself."""
    try:
        return pool.submit([trace]).result()
    except pool.crashes:
        return [
            places.failure(
                trace, name, "worker", "the worker died on this trace, perhaps because it ran out of memory"
            )
        ]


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

"""Where traces are judged: in this process, on threads, on processes or on a Dask cluster."""

import gc
import os
import pickle
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from judger.complete import NamedJudge
from judger.threads import paying_threads
from schemas.annotation import Annotation, Failure
from schemas.errors import CotgoldError, Deferred, InputError, JudgeFailure, ServiceError
from schemas.provenance import Usage
from schemas.trace import Trace

Result = Annotation | Failure | CotgoldError
"""An error here is a `Deferred` trace, or the reason to stop the run."""

_CLUSTER_WAIT_SECONDS = 30
_WORKER_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "PYTHONSAFEPATH": "1",
    # Otherwise glibc hands each trace's arrays back to the system, and faults them in again for the next.
    "MALLOC_TOP_PAD_": str(32 << 20),
    "MALLOC_MMAP_THRESHOLD_": str(16 << 20),
}


@dataclass(frozen=True)
class Workers:
    submit: Callable[[Sequence[Trace]], "Future[list[Result]]"]
    slots: int
    """How many batches to keep in flight."""
    crashes: tuple[type[BaseException], ...] = ()
    """What a batch raises when its worker died."""


def judge_batch(judge: NamedJudge, traces: Sequence[Trace]) -> list[Result]:
    results: list[Result] = []
    for trace in traces:
        try:
            results.append(judge.annotate(trace))
        except Deferred as waiting:
            results.append(waiting)
        except JudgeFailure as error:
            results.append(failure(trace, judge.name, error.stage, error.reason, error.usage))
        except CotgoldError as stop:
            return [*results, stop]
        except OSError:
            raise  # A problem of the machine, such as a full disk, would fail the next trace too.
        except Exception as error:
            results.append(failure(trace, judge.name, "judge", f"{type(error).__name__}: {error}"))
    return results


def failure(trace: Trace, name: str, stage: str, reason: str, usage: Usage | None = None) -> Failure:
    return Failure(trace_id=trace.id, annotator=name, stage=stage, reason=reason, usage=usage or Usage())


@contextmanager
def here(judge: NamedJudge) -> Iterator[Workers]:
    def submit(traces: Sequence[Trace]) -> "Future[list[Result]]":
        future: Future[list[Result]] = Future()
        future.set_result(judge_batch(judge, traces))
        return future

    yield Workers(submit, 1)


@contextmanager
def threads(judge: NamedJudge, count: int) -> Iterator[Workers]:
    with paying_threads(partial(judge_batch, judge), count, judge.stop) as submit:
        yield Workers(submit, count)


@contextmanager
def processes(judge: NamedJudge, count: int) -> Iterator[Workers]:
    # Unlike multiprocessing, loky does not import the caller's script again, so it needs no main guard.
    from joblib.externals import loky

    def start() -> Any:
        return loky.ProcessPoolExecutor(
            count, initializer=_start_worker, initargs=(judge, os.getpid()), env=_WORKER_ENVIRONMENT
        )

    def submit(traces: Sequence[Trace]) -> Any:
        try:
            return pools[-1].submit(_judge_in_worker, traces)
        except loky.BrokenProcessPool:
            pools.append(start())
            return pools[-1].submit(_judge_in_worker, traces)

    pools = [start()]
    try:
        yield Workers(submit, 2 * count, (loky.BrokenProcessPool,))
    finally:
        for pool in pools:
            pool.shutdown(kill_workers=True)


_worker_judge: NamedJudge


def _start_worker(judge: NamedJudge, parent: int) -> None:
    global _worker_judge
    _worker_judge = judge
    gc.freeze()  # Collections need not walk the imported libraries again and again.
    gc.set_threshold(20_000)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    threading.Thread(target=_leave_with, args=(parent,), daemon=True).start()


def _leave_with(parent: int) -> None:
    import psutil

    while os.getppid() == parent or (os.name == "nt" and psutil.pid_exists(parent)):
        time.sleep(0.5)
    os._exit(1)


def _judge_in_worker(traces: Sequence[Trace]) -> list[Result]:
    return judge_batch(_worker_judge, traces)


@contextmanager
def cluster(judge: NamedJudge, address: str) -> Iterator[Workers]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError('--scheduler needs Dask; run pip install ".[dask]" in cotgold\'s folder.') from None

    try:
        client = Client(address, timeout=_CLUSTER_WAIT_SECONDS / 3, set_as_default=False)
    except (OSError, ValueError):
        raise ServiceError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`, and give the "
            "address that it prints, such as tcp://127.0.0.1:8786."
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_CLUSTER_WAIT_SECONDS)
        except TimeoutError:
            raise ServiceError(
                f"{address} has no workers. Start some with `dask worker {address}`."
            ) from None
        # A task, not scattered data: Dask can make it again when the worker that holds it dies.
        remote = client.submit(pickle.loads, pickle.dumps(judge), pure=False)
        try:
            remote.result()
        except Exception as error:
            raise ServiceError(
                f"The workers at {address} cannot load the judge ({error}). Install this cotgold on each."
            ) from None
        pool, fingerprint = client.get_executor(pure=False), judge.info.fingerprint
        slots = judge.concurrency or max(16, 3 * sum(client.nthreads().values()))
        yield Workers(
            lambda traces: pool.submit(_judge_on_cluster, remote, fingerprint, tuple(traces)),
            slots,
            (KilledWorker,),
        )


def _judge_on_cluster(judge: NamedJudge, fingerprint: str, traces: Sequence[Trace]) -> list[Result]:
    results = judge_batch(judge, traces)
    made_by = {r.judging.judge.fingerprint for r in results if isinstance(r, Annotation) and r.judging}
    if made_by - {fingerprint}:
        return [ServiceError("A Dask worker has another version of the judge. Install this cotgold on each.")]
    return results

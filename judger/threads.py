"""Threads for paid calls. An interrupted run waits for the calls in flight, so that none is lost."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from queue import SimpleQueue
from typing import TypeVar

from schemas.errors import log
from schemas.wording import counted

_Job = TypeVar("_Job")
_Result = TypeVar("_Result")


@contextmanager
def paying_threads(
    do: Callable[[_Job], _Result], count: int, stop: Callable[[], object]
) -> Iterator[Callable[[_Job], Future[_Result]]]:
    """Gives the function that submits a job. `stop` must keep the jobs from making further calls.

    The threads are daemons. Python would wait for a ThreadPoolExecutor at exit, even after a second Ctrl-C.
    """
    jobs: SimpleQueue[tuple[Future[_Result], _Job] | None] = SimpleQueue()
    started: list[threading.Thread] = []
    running: list[Future[_Result]] = []

    def work() -> None:
        while job := jobs.get():
            try:
                job[0].set_result(do(job[1]))
            except BaseException as error:
                job[0].set_exception(error)

    def submit(job: _Job) -> Future[_Result]:
        if len(started) < count:
            started.append(threading.Thread(target=work, daemon=True))
            started[-1].start()
        running[:] = [*(future for future in running if not future.done()), Future()]
        jobs.put((running[-1], job))
        return running[-1]

    try:
        yield submit
    except BaseException:
        # Threads cannot be interrupted, and would keep making paid calls until their jobs end.
        stop()
        if waiting := wait(running, timeout=0.1).not_done:
            calls = counted(len(waiting), "call")
            log.warning("Waiting for %s to finish, to save the paid replies. Ctrl-C stops at once.", calls)
            wait(waiting)
        raise
    finally:
        for _ in started:
            jobs.put(None)

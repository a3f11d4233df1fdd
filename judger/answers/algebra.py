"""Compares two formulas with math-verify, in a process that is killed if it uses too much time or memory."""

import atexit
import contextlib
import json
import os
import signal
import subprocess
import sys
import threading
from functools import lru_cache
from queue import Empty, SimpleQueue
from typing import cast

import psutil

from judger.answers.check import CheckerFailure, machine_fault
from judger.answers.sampling import Relation

CPU_SECONDS = 10.0
MEMORY_BYTES = 1 << 30
_START_SECONDS = 60.0
_POLL_SECONDS = 0.05
_MAX_POLLS = 6000
_OVER_LIMIT = "math-verify ran out of time or memory"
# The exit codes that a formula can cause: the worker's own timer, and a stack overflow. Any other exit is a
# fault of the machine.
_OWN_ENDS = () if sys.platform == "win32" else (-signal.SIGPROF, -signal.SIGSEGV)


class _Worker:
    def __init__(self) -> None:
        self.owner = os.getpid()
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "judger.answers.algebra_worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "PYTHONHASHSEED": "0", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
            bufsize=0,
        )
        self.ready = False
        self._replies: SimpleQueue[str] = SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        assert self.process.stdout is not None
        with self.process.stdout as lines:
            for line in lines:
                self._replies.put(line.decode().strip())
        self._replies.put("")

    def ask(self, stated: str, reference: str, simplify: bool) -> str:
        if not self.ready:
            self.ready = bool(self._reply(_START_SECONDS))
        assert self.process.stdin is not None
        self.process.stdin.write(json.dumps([stated, reference, simplify, CPU_SECONDS]).encode() + b"\n")
        return self._reply(CPU_SECONDS)

    def _reply(self, seconds: float) -> str:
        """The limit is CPU time, so that a busy machine gives the same verdicts as an idle one."""
        watched = psutil.Process(self.process.pid)
        limit = sum(watched.cpu_times()[:2]) + seconds
        for _ in range(_MAX_POLLS):
            with contextlib.suppress(Empty):
                if reply := self._replies.get(timeout=_POLL_SECONDS):
                    return reply
                if self.process.wait() in _OWN_ENDS and self.ready:
                    raise CheckerFailure(_OVER_LIMIT)
                raise ChildProcessError(f"it ended with code {self.process.returncode}")
            if sum(watched.cpu_times()[:2]) > limit or watched.memory_info().rss > MEMORY_BYTES:
                if self.ready:
                    raise CheckerFailure(_OVER_LIMIT)
                break
        raise TimeoutError("it did not answer")

    def stop(self) -> None:
        assert self.process.stdin is not None
        self.process.stdin.close()
        if self.owner == os.getpid():
            self.process.kill()
            self.process.wait()


class _Algebra:
    """One worker for all threads, started at first use."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.worker: _Worker | None = None

    def ask(self, stated: str, reference: str, simplify: bool) -> str:
        with self.lock:
            try:
                if self.worker and self.worker.process.poll() is not None:
                    self.stop()
                self.worker = self.worker or _Worker()
                return self.worker.ask(stated, reference, simplify)
            except CheckerFailure as error:
                self.stop()
                return f"failure {error}"
            except (OSError, psutil.Error) as error:
                self.stop()
                remedy = "Free some memory, or lower --workers."
                raise machine_fault("math-verify's process failed", error, remedy) from error
            except BaseException:  # After Ctrl-C, a late reply would be taken for the next question's.
                self.stop()
                raise

    def stop(self) -> None:
        if self.worker:
            self.worker.stop()
        self.worker = None

    def after_fork(self) -> None:
        self.lock = threading.Lock()
        self.stop()


_algebra = _Algebra()
atexit.register(_algebra.stop)
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_algebra.after_fork)
_ask = lru_cache(maxsize=4096)(_algebra.ask)


def relate(stated: str, reference: str, *, simplify: bool = True) -> Relation:
    """Without `simplify`, what sampling cannot settle is unknown."""
    relation, _, detail = _ask(stated, reference, simplify).partition(" ")
    if relation == "failure":
        raise CheckerFailure(detail)
    return cast(Relation, relation)

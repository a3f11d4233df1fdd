"""Runs a program against its tests in WebAssembly.

The guest imports no function of the host, so it has no files, sockets, clock or environment to reach.
Its time is counted in fuel (instructions), so a verdict does not depend on the machine's load.
"""

import platform
import subprocess
import sys
import threading
import time
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path
from wasmtime import Engine, Store, WasmtimeError
from wasmtime.component import Component, Linker

from judger.answers.check import Check, machine_fault
from judger.answers.sandbox import build
from schemas.errors import JudgeFailure, log
from schemas.record import digest

FUEL = 60_000_000_000
MEMORY_BYTES = 512 << 20
_starting = threading.Lock()
_last_failure: tuple[float, str] = (0, "")
"""Until when the last failure to start is remembered, and its reason."""


def run_tests(preamble: str, program: str, tests: str, entry_point: str) -> Check:
    """Each run has a fresh interpreter. Raises `JudgeFailure` if the sandbox cannot start."""
    engine, component = _started()
    with Store(engine) as store:
        store.set_fuel(FUEL)
        store.set_limits(memory_size=MEMORY_BYTES)
        try:
            run = Linker(engine).instantiate(store, component).get_func(store, "run")
        except WasmtimeError as error:
            remedy = (
                "Each program reserves over 4 GB of address space: lower --workers, or raise `ulimit -v`."
            )
            raise machine_fault("the sandbox could not start", error, remedy) from error
        assert run is not None
        try:
            outcome, _, reason = run(store, preamble, program, tests, entry_point).partition(" ")
        except WasmtimeError as trap:
            return Check("undecided", _why_stopped(trap, store))
    if outcome == "passed":
        return Check("correct", "the program passes the tests")
    return Check("incorrect" if outcome == "failed" else "undecided", reason[:200])


def _why_stopped(trap: WasmtimeError, store: Store) -> str:
    if store.get_fuel() == 0:
        return "the program ran out of time"
    if "call stack exhausted" in str(trap):
        return "the program ran out of stack"
    return "the sandbox stopped the program, which needs something outside it"


def cache_file() -> Path:
    sources = [path.read_text(encoding="utf-8") for path in (build.GUEST, Path(build.__file__))]
    key = digest(sources, version("wasmtime"), version("componentize-py"), sys.platform, platform.machine())
    return user_cache_path("cotgold") / f"sandbox-{key[:16]}.cwasm"


def _started() -> tuple[Engine, Component]:
    """A failure is remembered for ten times as long as it took, so that not every trace tries a build."""
    global _last_failure
    with _starting:
        began = time.monotonic()
        if began < _last_failure[0]:
            raise JudgeFailure("check", _last_failure[1])
        try:
            return _start()
        except (OSError, ImportError, WasmtimeError) as error:
            remedy = "Check the free memory, and set XDG_CACHE_HOME to a folder that you may write to."
            fault = machine_fault("the sandbox could not start", error, remedy)
            _last_failure = began + 10 * (time.monotonic() - began), fault.reason
            raise fault from error


@cache
def _start() -> tuple[Engine, Component]:
    engine, path = build.new_engine(), cache_file()
    with suppress(WasmtimeError):  # Reading needs no lock, so a read-only cache will do.
        return engine, Component.deserialize_file(engine, str(path))
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        try:
            return engine, Component.deserialize_file(engine, str(path))
        except WasmtimeError:  # Absent, damaged, or compiled for another processor.
            _build(path)
            return engine, Component.deserialize_file(engine, str(path))


def _build(path: Path) -> None:
    log.warning(
        "Building the sandbox for programs in %s. This happens once, and takes a minute.", path.parent
    )
    command = [sys.executable, "-P", "-m", build.__name__, str(path)]
    # The build ends when its standard input closes, so that pipe stays open until it is done.
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as child:
        assert child.stdout is not None
        said = child.stdout.read().decode(errors="replace").strip().splitlines()
        if child.wait():
            raise OSError(f"its build failed ({said[-1] if said else f'exit code {child.returncode}'})")

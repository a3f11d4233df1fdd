"""Runs a command that cannot outlive this process, even one that is killed with no chance to clean up.

A small watcher stands between the two. It holds one end of a pipe, and when the system closes the other
end it kills the command and all that it started.
"""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

_GRACE_SECONDS = 5
_LOG_LINES = 8


@contextmanager
def tethered(
    command: Sequence[str], folder: Path, log: Path, environment: Mapping[str, str] | None = None
) -> Iterator["subprocess.Popen[bytes]"]:
    """The watcher, whose exit code is the command's. Leaving the block stops both."""
    with log.open("ab") as output:
        watcher = subprocess.Popen(
            [sys.executable, "-P", __file__, *command],
            cwd=folder,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=subprocess.STDOUT,
            # Ctrl-C and a closed terminal must not kill the watcher before it has done its work.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
    try:
        yield watcher
    finally:
        assert watcher.stdin is not None
        watcher.stdin.close()
        watcher.wait()


def end_of_log(log: Path) -> str:
    """Its last lines, and where to find the rest."""
    lines = log.read_text(encoding="utf-8", errors="replace").strip().splitlines()
    return "\n".join(lines[-_LOG_LINES:]) + f"\nThe full log is in {log}."


def _watch(command: Sequence[str]) -> None:
    child = subprocess.Popen(command, stdin=subprocess.DEVNULL)
    over = threading.Event()

    def until_pipe_closes() -> None:
        os.read(0, 1)
        over.set()

    threading.Thread(target=until_pipe_closes, daemon=True).start()
    while child.poll() is None and not over.wait(0.1):
        pass
    code = child.poll()
    family = psutil.Process().children(recursive=True)
    for stop in (psutil.Process.terminate, psutil.Process.kill):
        for process in family:
            with suppress(psutil.NoSuchProcess):
                stop(process)
        _, family = psutil.wait_procs(family, timeout=_GRACE_SECONDS)
    sys.exit(1 if code is None else code)


if __name__ == "__main__":
    _watch(sys.argv[1:])

"""Runs a `cotgold` command so that it is killed at a chosen step, or finds its disk full.

A step is an SQL statement, a commit, or a file being opened for writing, renamed or removed. Counting
steps, not seconds, makes each kill repeatable and puts it where state changes.
"""

import os
import random
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support import COTGOLD, require


def run_until(step, *arguments):
    """Run the command with every progress line shown, and send it SIGKILL at `step` (0: never)."""
    command = [sys.executable, "-m", "tests.interruption", str(step), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parent.parent)


def random_steps(count, *arguments):
    """Run the command unbroken, and return `count` seeded steps, one from each stretch of that run."""
    unbroken = run_until(0, *arguments)
    assert unbroken.returncode == 0, unbroken.stderr
    stretch = int(re.findall(r"steps taken: (\d+)", unbroken.stderr)[-1]) // count
    draw = random.Random(0)
    return [1 + i * stretch + draw.randrange(stretch) for i in range(count)]


def reported_done(process):
    """The count on the last progress line."""
    counts = re.findall(r"^[A-Z][^:\n]*: ([\d,]+)(?:/[\d,]+)?$", process.stderr, re.MULTILINE)
    return int(counts[-1].replace(",", "")) if counts else 0


_ON_SMALL_DISK = """
folder=$1 stash=$2 spare=$3; shift 3
cp -a "$folder" "$stash/before" && mount -t tmpfs tmpfs "$folder" && cp -a "$stash/before/." "$folder" &&
mount -o remount,size=$(($(du -sk "$folder" | cut -f1) + spare))k "$folder" || exit 99
"$@"; code=$?
cp -a "$folder" "$stash/after"; exit $code
"""


def run_on_small_disk(folder, spare_kb, *arguments):
    """Run the command with `folder` on a real file system that has only `spare_kb` free."""
    private = ["unshare", "--map-root-user", "--mount"]
    require(shutil.which("unshare") and subprocess.call([*private, "true"]) == 0, "a mount namespace")
    folder.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as stash:
        command = [*private, "sh", "-c", _ON_SMALL_DISK, "sh", folder, stash, spare_kb, *COTGOLD, *arguments]
        done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
        assert done.returncode != 99, done.stderr
        shutil.rmtree(folder)
        shutil.move(Path(stash, "after"), folder)
    return done


def _main(fatal_step, arguments):
    from sqlalchemy import Engine, event

    from cotgold.cli import main, progress

    taken = 0

    def step(*_):
        nonlocal taken
        taken += 1
        if taken == fatal_step:
            os.kill(os.getpid(), signal.SIGKILL)

    def on_audit(name, details):
        writes = name == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)
        if writes or name in ("os.rename", "os.remove", "os.mkdir", "os.rmdir"):
            step()

    sys.dont_write_bytecode = True
    progress._LINE_SECONDS = 0
    event.listen(Engine, "before_cursor_execute", step)
    event.listen(Engine, "commit", step)
    sys.addaudithook(on_audit)
    try:
        main(arguments)
    finally:
        print(f"steps taken: {taken}", file=sys.stderr)


if __name__ == "__main__":
    _main(int(sys.argv[1]), sys.argv[2:])

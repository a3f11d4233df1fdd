import subprocess
import sys
from contextlib import ExitStack

import pytest

from cotgold.pool import run as judging
from cotgold.pool import workers
from cotgold.pool.run import run_judge
from judger.embedded import EmbeddedJudge
from schemas.errors import ServiceError
from schemas.trace import Trace
from tests.cotgold.judges import ObedientJudge, ThreadedJudge
from tests.support import EXAMPLES, free_port, read_lines


def add(store, *orders):
    store.add_traces(
        [Trace(id=f"{i:02}", question=order, reasoning="Six.") for i, order in enumerate(orders)]
    )


def work_of(store, name):
    leave_out = {"annotator": True, "judging": {"usage": {"seconds"}}}
    return [annotation.model_dump(exclude=leave_out) for annotation in store.annotations(name)]


@pytest.mark.parametrize(
    ("judge", "count"), [(ObedientJudge(), 1), (ObedientJudge(), 2), (ThreadedJudge(), 1)]
)
def test_a_failing_trace_is_recorded_and_the_run_goes_on(store, judge, count):
    add(store, "ok", "fail", "bug", "invalid", "defer", "ok")
    run = run_judge(store, judge, "j", workers=count)
    assert (run.judged, run.deferred, run.usage.calls) == (2, 1, 4)
    assert [(f.trace_id, f.stage) for f in run.failures] == [
        ("01", "classify"),
        ("02", "judge"),
        ("03", "validity"),
    ]
    assert store.failures("j") == run.failures
    again = run_judge(store, judge, "j", workers=1)
    assert (again.already, again.judged, len(again.failures)) == (2, 0, 3)


def test_a_trace_that_kills_its_worker_fails_alone(store):
    add(store, "ok", "die", *["ok"] * 20)
    run = run_judge(store, ObedientJudge(), "j", workers=2)
    assert (run.judged, [(f.trace_id, f.stage) for f in run.failures]) == (21, [("01", "worker")])


def test_a_fault_of_the_machinery_stops_the_run_and_keeps_what_was_in_flight(store):
    add(store, "dawdle", "stop", "ok", "ok")
    with pytest.raises(ServiceError, match="key"):
        run_judge(store, ThreadedJudge(), "j")
    assert (store.annotated_ids("j"), store.failures("j")) == (["00"], [])


@pytest.fixture
def cluster(tmp_path):
    """A Dask scheduler's address and its two worker processes, all on loopback."""
    from distributed import Client

    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    loopback = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, *loopback]
            process = stack.enter_context(subprocess.Popen(command, cwd=tmp_path))
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", str(port))
        processes = [start("worker", address, "--nthreads", "1", "--no-nanny") for _ in range(2)]
        with Client(address, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, processes


def test_a_cluster_gives_one_machines_results_though_a_worker_is_killed(store, cluster, cli, monkeypatch):
    address, processes = cluster
    monkeypatch.setattr(judging, "_BATCH_TRACES", 1)
    lines = read_lines(EXAMPLES / "traces.jsonl")
    store.add_traces([Trace(**line | {"id": f"{copy}/{line['id']}"}) for copy in "ab" for line in lines])

    def kill_midway(what, done, total):
        if done == total // 4:
            processes[0].kill()

    run = run_judge(store, EmbeddedJudge(), "spread", scheduler=address, progress=kill_midway)
    assert (processes[0].wait(5), run.judged, run.failures) == (-9, 2 * len(lines), [])
    assert cli("judge", "--name", "by-command", "--scheduler", address).code == 0
    run_judge(store, EmbeddedJudge(), "alone", workers=1)
    assert work_of(store, "spread") == work_of(store, "by-command") == work_of(store, "alone")


def test_a_missing_scheduler_is_explained(store, monkeypatch):
    monkeypatch.setattr(workers, "_CLUSTER_WAIT_SECONDS", 1)
    add(store, "ok")
    with pytest.raises(ServiceError, match="No Dask scheduler answers"):
        run_judge(store, ObedientJudge(), "j", scheduler=f"tcp://127.0.0.1:{free_port()}")

"""Faults of the machine: none becomes a verdict, and a workspace stays readable."""

import errno
import json
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing, contextmanager
from types import SimpleNamespace

import psutil
import pytest
from filelock import FileLock

from cotgold.pool import workers
from cotgold.pool.run import run_judge
from cotgold.store import Store
from cotgold.store.renaming import rename_judge
from judger.answers import Check, algebra, programs
from judger.answers.sandbox import host
from schemas.errors import InputError, JudgeFailure, ServiceError
from schemas.provenance import JudgeInfo, Judging
from schemas.trace import Trace
from tests.annotate import samples
from tests.cotgold.judges import ObedientJudge
from tests.support import COTGOLD, labelled, read_lines, require, write_lines

PROGRAM = {
    "tests": "def check(f):\n    assert f() == 1",
    "entry_point": "one",
    "response": "def one():\n    return 1",
}


def add(store, *orders):
    store.add_traces(
        [Trace(id=f"{i:03}", question=order, reasoning="Six.") for i, order in enumerate(orders)]
    )


def fill(store, model="m", reason=None, judge="m"):
    """Three traces that the judge `j` has labelled."""
    judging = Judging(judge=JudgeInfo(backend="test", model=judge), verdict_reason=reason)
    pairs = [labelled("DI", id=f"t{i}", by="j", model=model, license="MIT") for i in range(3)]
    store.add_traces([trace for trace, _ in pairs])
    store.add_annotations([annotation.model_copy(update={"judging": judging}) for _, annotation in pairs])


def execute(store, statement):
    with closing(sqlite3.connect(str(store.database))) as connection, connection:
        return connection.execute(statement).fetchall()


def test_traces_that_always_fail_keep_no_other_from_its_turn(store):
    add(store, *["fail"] * 40, "ok")
    for _ in range(2):
        with pytest.raises(ServiceError, match="10 traces in a row failed"):
            run_judge(store, ObedientJudge(), "j", workers=1)
    run = run_judge(store, ObedientJudge(), "j", workers=1)
    assert (run.judged, len(run.failures)) == (1, 40)

    class Mended(ObedientJudge):
        def annotate(self, trace):
            return super().annotate(
                trace.model_copy(update={"question": "ok"}) if trace.id == "039" else trace
            )

    assert sum(run_judge(store, Mended(), "j", workers=1).judged for _ in range(3)) == 1


def test_a_failing_run_starts_no_more_traces_than_were_in_flight_at_the_tenth(store, monkeypatch):
    @contextmanager
    def eight_at_once(judge, *_):
        with workers.here(judge) as pool:
            yield workers.Workers(pool.submit, 8)

    monkeypatch.setattr("cotgold.pool.run._place", eight_at_once)
    monkeypatch.setattr("cotgold.pool.run._BATCH_TRACES", 1)
    add(store, *["fail"] * 60)
    with pytest.raises(ServiceError, match="10 traces in a row failed"):
        run_judge(store, ObedientJudge(), "j")
    assert len(store.failures("j")) == 17


@pytest.mark.xdist_group("sandbox")
@pytest.mark.parametrize("fault", ["cache", "memory"])
def test_a_sandbox_that_cannot_start_is_a_failure_that_the_next_run_retries(
    cli, store, tmp_path, monkeypatch, fault
):
    def no_memory(*_):
        raise host.WasmtimeError("mmap failed to reserve 0x104000000 bytes")

    store.add_traces([Trace(id="p", question="Write one().", reasoning="Return 1.", **PROGRAM)])
    programs._run.cache_clear()
    with monkeypatch.context() as patch:
        patch.setattr(host, "_last_failure", (0, ""))
        if fault == "cache":
            host._start.cache_clear()
            (tmp_path / "file").touch()
            patch.setattr(host, "cache_file", lambda: tmp_path / "file" / "sandbox.cwasm")
        else:
            patch.setattr(host.Linker, "instantiate", no_memory)
        result = cli("judge")
    assert (result.code, store.annotated_ids("local")) == (1, [])
    assert "p: check: the sandbox could not start" in result.err
    assert cli("judge").code == 0
    assert (next(store.annotations("local")).final_verdict, store.failures("local")) == ("correct", [])


@pytest.fixture
def mend_sandbox(monkeypatch):
    """The sandbox cannot start until this is called. Then every program passes."""

    def fail(*_):
        raise JudgeFailure("check", "the sandbox could not start (no memory). Free some.")

    monkeypatch.setattr(programs, "_run", fail)
    return lambda: monkeypatch.setattr(programs, "_run", lambda *_: Check("correct", "it passes"))


def test_labels_are_imported_around_a_sandbox_that_cannot_start(cli, store, tmp_path, mend_sandbox):
    store.add_traces([samples.square(0), samples.square(1, **PROGRAM), samples.square(2)])
    lines = [samples.marks(f"t{i}", by="ann", kind="human", final_verdict=None) for i in range(3)]
    write_lines(tmp_path / "labels.jsonl", [line.to_exchange() for line in lines])
    result = cli("import-labels", tmp_path / "labels.jsonl")
    assert (result.code, store.annotated_ids("ann")) == (1, ["t0", "t2"])
    assert "line 2: final_verdict: is not given, and the sandbox could not start" in result.err
    mend_sandbox()
    assert cli("import-labels", tmp_path / "labels.jsonl").code == 0
    assert [a.final_verdict for a in store.annotations("ann")] == ["correct"] * 3


def test_a_pull_needs_no_sandbox(cli, store, tmp_path, mend_sandbox):
    samples.fill(store, 3, **PROGRAM)
    cli("annotate", "push", "--to-files", tmp_path / "tasks", "--blind", 0)
    done = {"result": samples.result_of(), "updated_at": "2030-01-01T00:00:00Z"}
    tasks = json.loads((tmp_path / "tasks" / "lead-1.json").read_text(encoding="utf-8"))
    write_lines(tmp_path / "export.jsonl", [{"data": task["data"], "annotations": [done]} for task in tasks])
    assert cli("annotate", "pull", tmp_path / "export.jsonl").code == 0
    assert [a.final_verdict for a in store.annotations("lead")] == ["correct"] * 3


@pytest.mark.xdist_group("answers")
def test_an_algebra_process_that_cannot_start_is_a_failure_too(cli, store, monkeypatch):
    store.add_traces(
        [Trace(question="q", reasoning="So.", response=r"\boxed{\binom{9}{4}}", reference="126")]
    )
    algebra._algebra.stop()
    with monkeypatch.context() as patch:
        patch.setattr(algebra, "sys", SimpleNamespace(executable=shutil.which("false")))
        assert "check: math-verify's process failed" in cli("judge").err
    assert cli("judge").code == 0
    assert next(store.annotations("local")).final_verdict == "correct"


@pytest.mark.parametrize(
    ("reason", "again"),
    [
        ("the sandbox could not start: [Errno 30] Read-only file system: '/home/me/.cache'", 3),
        ("in the last answer node, the checker failed with WasmtimeError", 3),
        ("[Errno 12] Cannot allocate memory", 3),
        ("math-verify stopped", 3),
        ("math-verify ran out of time or memory", 0),
        ("the program ran out of time", 0),
    ],
)
def test_a_fault_that_an_earlier_version_stored_as_a_verdict_is_judged_again(store, reason, again):
    fill(store, reason=reason, judge="obedient")
    assert run_judge(store, ObedientJudge(), "j", workers=1).judged == again
    assert run_judge(store, ObedientJudge(), "j", workers=1).judged == 0


def test_a_release_holds_no_path_no_system_message_and_no_terminal_escape(cli, store, tmp_path):
    import pyarrow.parquet as pq

    reason = "the sandbox could not start: [Errno 30] Read-only file system: '/home/me/.cache'"
    fill(store, "m\x1b[31m", reason, "/home/me/models/Qwen3-8B")
    assert cli("release", "1.0.0", "-o", tmp_path / "out").code == 0
    files = [path for path in (tmp_path / "out").rglob("*") if path.is_file()]
    text = "\n".join(
        str(pq.read_table(path).to_pylist())
        if path.suffix == ".parquet"
        else path.read_text(encoding="utf-8")
        for path in files
    )
    assert "Qwen3-8B" in text
    assert "a fault of the machine" in text
    assert [sign for sign in ("/home/me", "Errno", str(tmp_path), "\x1b") if sign in text] == []
    for name in ("board.csv", "board.md"):
        cli("leaderboard", "-o", tmp_path / name)
        board = (tmp_path / name).read_text(encoding="utf-8")
        assert ("31m" in board, "\x1b" in board) == (True, False)


@pytest.mark.parametrize("damage", ["substr(record, 1, 40)", "'{}'", "CAST(x'7bff7d' AS TEXT)"])
def test_a_damaged_annotation_is_named_and_the_rest_are_read(cli, store, tmp_path, damage):
    fill(store, judge="obedient")
    execute(store, f"UPDATE annotation SET record = {damage} WHERE trace_id = 't1'")
    result = cli("export", "--by", "j", "-o", tmp_path / "out.jsonl")
    assert [line["trace_id"] for line in read_lines(tmp_path / "out.jsonl")] == ["t0", "t2"]
    assert "annotation of trace 't1' by j is damaged" in result.err
    assert [cli(*command).code for command in (["leaderboard"], ["show", "t1"])] == [0, 0]
    assert run_judge(store, ObedientJudge(), "j", workers=1).judged == 1
    assert len(list(store.annotations("j"))) == 3


def test_raters_are_compared_without_a_damaged_annotation(cli, store):
    fill(store)
    store.add_annotations([a.model_copy(update={"annotator": "k"}) for a in store.annotations("j")])
    execute(store, "UPDATE annotation SET record = '{' WHERE trace_id = 't1' AND rater = 'k'")
    result = cli("agree", "j", "k")
    assert (result.code, "'t1' by k is damaged" in result.err) == (0, True)
    assert "1 trace not labelled by k" in " ".join(result.out.split())


def test_a_damaged_annotation_does_not_block_an_upgrade(store):
    fill(store)
    execute(store, "UPDATE annotation SET record = '{' WHERE trace_id = 't1'")
    with store.database.writing() as session:
        rename_judge(session, "j", "earlier")
    assert [(a.trace_id, a.annotator) for a in store.annotations("earlier")] == [
        ("t0", "earlier"),
        ("t2", "earlier"),
    ]


def test_a_damaged_trace_is_named(cli, store):
    fill(store)
    execute(store, "UPDATE trace SET record = '{' WHERE id = 't1'")
    assert "The stored trace 't1' is damaged" in cli("leaderboard").err


def test_a_damaged_split_is_named_and_never_drawn_again(store):
    fill(store)
    store.splits()
    execute(store, "UPDATE memory SET value = '{'")
    with pytest.raises(InputError, match="of splits is damaged"):
        store.splits()


def mount(monkeypatch, folder, kind):
    mounts = [SimpleNamespace(mountpoint="/", fstype="ext4"), SimpleNamespace(mountpoint=folder, fstype=kind)]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)


@pytest.mark.parametrize("kind", ["nfs4", "lustre", "fuse.sshfs"])
def test_on_a_network_file_system_a_workspace_needs_no_shared_memory(cli, tmp_path, monkeypatch, kind):
    with Store(tmp_path / "workspace") as store:
        fill(store)
    # SQLite cannot map a folder, just as it cannot map the file on such a file system.
    (store.folder / "cotgold.db-shm").mkdir()
    assert cli("families", "--all").code == 2
    mount(monkeypatch, str(store.folder.parent), kind)
    with Store(store.folder) as one, Store(store.folder) as other:
        add(one, "ok")
        assert run_judge(other, ObedientJudge(), "k", workers=1).judged == 4
        assert len(one.annotated_ids("k")) == 4
    assert execute(store, "PRAGMA journal_mode") == [("delete",)]


def test_a_file_system_without_locks_is_named_as_the_cause(cli, tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.ENOLCK, "No locks available")

    mount(monkeypatch, str(tmp_path.resolve()), "nfs")
    monkeypatch.setattr(FileLock, "acquire", refuse)
    assert "network file system (nfs)" in cli("status").err


@pytest.mark.parametrize("in_use", [False, True])
def test_a_read_only_workspace_can_be_read(tmp_path, in_use):
    # Root may write anywhere, unless it gives that right up.
    drop = ["--bounding-set=-dac_override", "--inh-caps=-dac_override"]
    user = [] if os.geteuid() else [require(shutil.which("setpriv"), "setpriv"), *drop]

    def run(*arguments):
        return subprocess.run([*user, *COTGOLD, *arguments], capture_output=True, text=True, check=False)

    with Store(tmp_path / "workspace") as store:
        fill(store)
        if not in_use:
            store.close()
        for path in (*store.folder.rglob("*"), store.folder):
            path.chmod(0o555)
        try:
            assert json.loads(run("leaderboard", "--json").stdout)["judge"] == "j"
            assert len(run("export", "--by", "j", "-o", "-").stdout.splitlines()) == 3
            if not in_use:
                assert "is read-only, and this command must write" in run("judge").stderr
        finally:
            for path in (store.folder, store.folder / "locks"):
                path.chmod(0o755)


def test_a_dash_is_standard_output(cli, store, tmp_path, monkeypatch):
    fill(store)
    monkeypatch.chdir(tmp_path)
    assert json.loads(cli("export", "--traces", "-o", "-").out.splitlines()[2])["id"] == "t2"
    assert cli("leaderboard", "--format", "csv", "-o", "-").out.startswith("domain,")
    assert cli("judge", "--judge", "openai:m", "--batch-out", "-").code == 2
    assert cli("agree", "j", "j", "--html", "-").out.rstrip().endswith("</html>")
    assert not (tmp_path / "-").exists()


def test_names_and_paths_need_no_unicode_locale(store, tmp_path):
    fill(store, "深度求索")
    ascii_only = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    board = [*COTGOLD, "leaderboard", "--format", "csv"]
    assert (
        "深度求索" in subprocess.check_output(board, env=ascii_only | {"PYTHONIOENCODING": "cp1252"}).decode()
    )
    subprocess.run([*COTGOLD, "release", "1.0.0", "-o", tmp_path / "数据"], env=ascii_only, check=True)
    subprocess.run([*COTGOLD, "verify", tmp_path / "数据"], env=ascii_only, check=True)

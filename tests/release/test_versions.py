"""The same workspace gives the same bytes, and a version never changes."""

import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from cotgold.store import Store
from release import building, versions
from release.manifest import RowChanges
from release.versions import build_release
from tests.release.workspaces import FEW, TRACES, add, by_judge, contents, judged, read_rows, relabel
from tests.support import COTGOLD


def test_another_process_builds_the_same_bytes(released, tmp_path):
    command = [*COTGOLD, "release", "1.0", "-o", tmp_path / "again", "-w", released.parent.parent]
    subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": "7", "TZ": "Asia/Tokyo"}, check=True)
    assert contents(tmp_path / "again") == contents(released)


def test_the_order_of_work_and_a_judges_timings_leave_no_mark(tmp_path):
    with Store(tmp_path / "a") as a, Store(tmp_path / "b") as b:
        assert (
            build_release(judged(a), "1").digest == build_release(judged(b, FEW[::-1], seconds=9), "1").digest
        )


def test_a_version_is_never_overwritten(store, cli, tmp_path):
    folder = build_release(judged(store), "1").folder
    before = contents(folder)
    add(store, [relabel(by_judge(FEW[0]))])
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "notes.txt").write_text("keep")
    for arguments, words in (
        (["1"], "Version 1 exists"),
        (["1", "-o", tmp_path / "new"], "with different contents"),
        (["2", "-o", folder], "already contains version 1"),
        (["2", "-o", tmp_path / "mine"], "not an empty folder"),
        (["2", "-o", tmp_path / "mine" / "notes.txt"], "not an empty folder"),
    ):
        result = cli("release", *arguments)
        assert (result.code, words in result.err) == (2, True), result.err
    assert contents(folder) == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["mine", "workspace"]


def test_a_second_version_says_what_changed_and_keeps_the_splits(store, cli):
    judged(store)
    first = cli("release", "1", "--title", "Dice and vans", "--labels-license", "CC-BY-4.0", "--json").json
    add(judged(store, [i for i in TRACES if i not in FEW]), [relabel(by_judge(FEW[0]))])
    add(store, [TRACES[FEW[1]].model_copy(update={"license": "none"})])
    second = build_release(store, "2")
    assert second.manifest.changes == {"silver": RowChanges(added=22, changed=1, removed=1, unchanged=4)}
    card = (second.folder / "README.md").read_text()
    assert "| `silver` | 22 | 1 | 1 | 4 |" in card and "# Dice and vans" in card and "- cc-by-4.0" in card
    old, new = (
        {(row["question_id"], row["split"]) for row in read_rows(folder, "silver")}
        for folder in (Path(first["folder"]), second.folder)
    )
    assert old < new and len(new) == 12 and {split for _, split in new} == {"dev", "test"}


def test_a_warm_cache_gives_each_version_its_own_rows(tmp_path, load):
    """Even for folders of one name, versions of one name, and as many rows."""
    for place, version, label in (
        ("a", "1", None),
        ("a", "2", "Summary-or-Synthesis"),
        ("b", "1", "Summary-or-Synthesis"),
    ):
        with Store(tmp_path / place) as store:
            judged(store, FEW[:1])
            if label:
                add(store, [relabel(by_judge(FEW[0]))])
            folder = build_release(store, version, tmp_path / f"{place}{version}" / "dataset").folder
        [rows] = load(folder, "silver").values()
        assert rows[0]["nodes"][0]["label"] == (label or "Irrelevant-or-Redundant")


def test_a_full_disk_leaves_nothing(store, cli, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    judged(store)
    with monkeypatch.context() as patch:
        patch.setattr(building, "guide_text", full)
        assert "Free some disk space" in cli("release", "1").err
    assert list((store.folder / "releases").iterdir()) == []
    assert cli("release", "1").code == 0


@pytest.mark.skipif(os.name == "nt", reason="needs SIGKILL")
def test_a_killed_build_leaves_no_half_release(store):
    script = (
        "import os, sys; from pathlib import Path\n"
        "from cotgold.store import Store; from release import versions\n"
        "versions.move_into_place = lambda *_: os.kill(os.getpid(), 9)\n"
        "versions.build_release(Store(Path(sys.argv[1])), '1')"
    )
    killed = subprocess.run([sys.executable, "-P", "-c", script, judged(store).folder], check=False)
    assert killed.returncode == -signal.SIGKILL
    assert not (store.folder / "releases" / "1").exists()
    add(store, [relabel(by_judge(FEW[0]))])
    assert build_release(store, "1").manifest.previous is None
    assert [path.name for path in (store.folder / "releases").iterdir()] == ["1"]


def test_a_build_stopped_just_as_it_finished_is_completed_by_the_rerun(store, cli, monkeypatch):
    def move_then_stop(*arguments):
        move_into_place(*arguments)
        raise KeyboardInterrupt

    move_into_place = versions.move_into_place
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(versions, "move_into_place", move_then_stop)
        build_release(judged(store), "1")
    assert [cli("release", "1").code for _ in range(2)] == [0, 2]

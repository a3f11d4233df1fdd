"""A report never removes or overwrites a file that it did not write."""

import pytest

from benchmark import site
from benchmark.report import build_report
from benchmark.report_folder import MANIFEST
from schemas.errors import InputError
from tests.benchmark.builders import fill, judged

MINE = ("figures/mine.pdf", "tables/mine.csv", "traces/mine.js", "notes.md")


@pytest.fixture
def folder(store, monkeypatch):
    """A report of one unlicensed trace, whose text is in traces/."""
    monkeypatch.setattr(site, "draw_charts", lambda *_: [])
    monkeypatch.setattr(site, "HELD_IN_PAGE", 0)
    fill(store, [judged("m", 1, 0.5, response="closed-reply")])
    return build_report(store).path.parent


def add(folder, name):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text("mine")


def holds_the_trace(folder):
    return any("closed-reply" in path.read_text() for path in folder.glob("traces/*"))


@pytest.mark.parametrize("by_the_first_release", [False, True])
def test_a_rerun_keeps_other_files_and_removes_its_own(store, folder, by_the_first_release):
    for name in MINE:
        add(folder, name)
    if by_the_first_release:
        (folder / MANIFEST).write_text("")
    assert holds_the_trace(folder)
    build_report(store, licensed_only=True)
    assert [(folder / name).read_text() for name in MINE] == ["mine"] * 4 and not holds_the_trace(folder)


def test_a_file_in_the_way_stops_the_report_before_it_replaces_anything(store, folder):
    add(folder, "tables/judges.md")
    store.add_annotations([judged("m", 1, 0.4, by="silver")[1]])
    before = (folder / "index.html").read_bytes()
    with pytest.raises(InputError, match=r"judges\.md, but a file that cotgold did not write"):
        build_report(store, "judge", gold="silver")
    assert (folder / "tables/judges.md").read_text() == "mine"
    assert (folder / "index.html").read_bytes() == before


def test_an_interrupted_run_leaves_nothing_that_the_next_cannot_remove(store, folder, monkeypatch):
    fill(store, [judged("m", 2, 0.5)])
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(site, "report_page", lambda *_: 1 / 0)
        build_report(store)
    build_report(store, licensed_only=True)
    assert not holds_the_trace(folder)


def test_a_manifest_cannot_name_a_file_outside_the_report(store, folder):
    add(folder.parent, "outside.txt")
    (folder / MANIFEST).write_text(
        (folder / MANIFEST).read_text() + "../outside.txt\ntables/../../outside.txt\n"
    )
    build_report(store)
    assert (folder.parent / "outside.txt").exists()


def test_one_file_replaces_only_a_report(store, folder, tmp_path):
    add(tmp_path, "mine.html")
    with pytest.raises(InputError, match="not a page that cotgold wrote"):
        build_report(store, out=tmp_path / "mine.html")
    assert (tmp_path / "mine.html").read_text() == "mine"
    (page := tmp_path / "report.html").touch()
    assert "closed-reply" in build_report(store, out=page).path.read_text(encoding="utf-8")
    assert "closed-reply" not in build_report(store, out=page, licensed_only=True).path.read_text("utf-8")

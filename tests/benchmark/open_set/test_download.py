from pathlib import Path

import pytest

from benchmark.open_set.index import open_set
from cotgold import Trace, Workspace
from tests.benchmark.open_set.miniature import PATHS, location
from tests.support import EXAMPLES, free_port, labelled

VERBOSE = location("example-verbose")


def held(store):
    return {trace.id: trace for trace in store.traces()}


def whole(traces):
    return {trace_id: Trace(**record) for trace_id, record in traces.items()}


def test_import_gives_the_traces_their_labels_and_their_splits(cli, store, traces, mirror):
    result = cli("import", "open:all")
    assert result.code == 0
    assert "model-labelled: 23 by silver and 10 by silver-second" in result.out
    assert held(store) == whole(traces)
    assert [rater[:2] for rater in store.raters()] == [("silver", "model"), ("silver-second", "model")]
    assert all(annotation.final_verdict for annotation in store.annotations("silver"))
    assert store.splits() == open_set().splits
    assert cli("import", "open:all", "--json").json["unchanged"] == len(traces)


def test_only_the_files_needed_are_fetched_and_each_only_once(cli, mirror, tmp_path):
    assert cli("import", EXAMPLES / "traces.jsonl").code == 0
    assert mirror.requests == []
    assert cli("import", "open:math500", "--json").json["stored"] == 2
    assert sorted(name for name, _ in mirror.requests) == [location("questions"), location("acid")]
    assert cli("import", "open:all", "-w", tmp_path / "second").code == 0
    assert len(mirror.requests) == len(PATHS)


def test_a_folder_is_a_mirror_and_names_go_with_files(traces, tmp_path):
    with Workspace() as workspace:
        report = workspace.import_traces("open:train", EXAMPLES / "traces.jsonl", "open:gsm8k")
    assert [source.stored for source in report.sources] == [7, 16, 28]
    assert len(report.trace_ids) == 51
    assert not (tmp_path / "open-cache").exists()


@pytest.mark.parametrize("ranges", [True, False])
def test_a_cut_connection_goes_on_from_where_it_was_cut(cli, store, traces, mirror, tmp_path, ranges):
    mirror.faults[VERBOSE], mirror.ranges = ["cut"], ranges
    assert cli("import", "open:all").code == 0
    half = (tmp_path / "mirror" / VERBOSE).stat().st_size // 2
    assert [asked for name, asked in mirror.requests if name == VERBOSE] == [None, f"bytes={half}-"]
    assert held(store) == whole(traces)


def test_the_next_command_resumes_a_file_that_was_cut_every_time(cli, store, traces, mirror):
    mirror.faults[VERBOSE] = ["cut"] * 4
    result = cli("import", "open:all")
    assert result.code == 1 and "could not be downloaded in 4 tries" in result.err
    mirror.requests.clear()
    assert cli("import", "open:all").code == 0
    assert [(name, bool(asked)) for name, asked in mirror.requests] == [(VERBOSE, True)]
    assert held(store) == whole(traces)


@pytest.mark.parametrize("faults", [[503, 500], [429], ["cut, with no length"], ["gzip"]], ids=str)
def test_passing_faults_cost_nothing(cli, mirror, faults):
    mirror.faults[VERBOSE] = list(faults)
    assert cli("import", "open:all").code == 0


@pytest.mark.parametrize("served", [True, False], ids=["server", "folder"])
@pytest.mark.parametrize("change", [None, bytes.swapcase, lambda content: content * 2, lambda _: b""])
def test_a_file_that_is_gone_or_changed_costs_only_its_traces(
    cli, store, traces, mirror, tmp_path, monkeypatch, served, change
):
    if not served:
        monkeypatch.setenv("COTGOLD_OPEN_MIRROR", str(tmp_path / "mirror"))
    content = (file := tmp_path / "mirror" / VERBOSE).read_bytes()
    file.write_bytes(change(content)) if change else file.unlink()
    result = cli("import", "open:all")
    reason = "has changed" if change else "is gone (HTTP 404)" if served else "is not in"
    assert result.code == 1
    assert any(reason in line and "10 traces left out" in line for line in result.err.splitlines())
    assert "18 stored" in result.out and "10 skipped" in result.out
    assert held(store) == {i: t for i, t in whole(traces).items() if not ("gsm8k" in i and "verbose" in i)}
    assert len([name for name, _ in mirror.requests if name == VERBOSE]) == served

    file.write_bytes(content)
    assert cli("import", "open:all", "--json").json["stored"] == 10
    assert len(store.annotated_ids("silver")) == 23


def test_a_name_whose_files_are_all_gone_is_an_error(cli, mirror):
    mirror.faults[location("acid")] = [404]
    result = cli("import", "open:math500")
    assert result.code == 2 and "No trace of open:math500" in result.err and "HTTP 404" in result.err


def test_damage_in_the_cache_is_repaired(cli, mirror, tmp_path):
    cli("import", "open:math500")
    for file in (tmp_path / "open-cache").iterdir():
        file.write_bytes(file.read_bytes().swapcase())
    assert cli("import", "open:math500", "-w", tmp_path / "second", "--json").json["stored"] == 2
    assert len(mirror.requests) == 4


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
def test_a_full_disk_is_named_and_what_arrived_is_kept(cli, store, traces, mirror, tmp_path):
    file = next(p.file for t in open_set().traces.values() for p in t.pieces() if p.file.location == VERBOSE)
    (partial := tmp_path / "open-cache" / f"{file.sha256}.part").parent.mkdir()
    partial.symlink_to("/dev/full")
    result = cli("import", "open:all")
    assert result.code == 2
    assert "No space left" in result.err and "COTGOLD_OPEN_CACHE" in result.err
    partial.unlink()
    assert cli("import", "open:all").code == 0
    assert len(mirror.requests) == len(PATHS) + 1
    assert held(store) == whole(traces)


def test_no_network_is_said_at_once_and_the_cache_still_serves(cli, mirror, tmp_path, monkeypatch):
    cli("import", "open:math500", "-w", tmp_path / "online")
    monkeypatch.setenv("COTGOLD_OPEN_MIRROR", f"http://name:secret@127.0.0.1:{free_port()}")
    monkeypatch.setattr("benchmark.open_set.download.time.sleep", lambda _: pytest.fail("it waited"))
    assert cli("import", "open:math500").code == 0
    partly = cli("import", "open:all")
    assert partly.code == 1 and "no connection" in partly.err and "26 skipped" in partly.out
    monkeypatch.setenv("COTGOLD_OPEN_CACHE", str(tmp_path / "empty"))
    result = cli("run", "open:gsm8k")
    assert result.code == 2 and "no connection" in result.err and "COTGOLD_OPEN_MIRROR" in result.err
    assert "secret" not in partly.err + result.err


@pytest.mark.parametrize(("status", "requests"), [(429, 4), (503, 12)])
def test_a_host_that_keeps_refusing_is_left_alone(cli, mirror, status, requests):
    mirror.faults.update({location(name): [status] * 4 for name in PATHS})
    result = cli("import", "open:all")
    assert result.code == 2 and f"HTTP {status}" in result.err
    assert len(mirror.requests) == requests


@pytest.mark.parametrize(
    ("name", "base", "message"),
    [
        ("open:gms8k", None, "open:all, open:train, open:eval, open:gsm8k"),
        ("open:all", "no-such-folder", "not a folder or an http(s) URL"),
        ("open:all", "http://", "not a valid URL"),
    ],
)
def test_a_mistake_gets_a_remedy(cli, traces, monkeypatch, name, base, message):
    if base:
        monkeypatch.setenv("COTGOLD_OPEN_MIRROR", base)
    result = cli("import", name)
    assert result.code == 2 and message in result.err


def test_a_preview_downloads_and_stores_nothing(cli, store, mirror):
    assert "Leave out --preview" in cli("import", "open:all", "--preview").err
    assert (mirror.requests, store.trace_ids()) == ([], [])


@pytest.mark.parametrize("of_an_open_trace", [False, True])
def test_a_users_own_rater_named_silver_is_not_mixed_with_the_open_labels(
    cli, store, traces, of_an_open_trace
):
    trace, annotation = labelled("DIF", by="silver", kind="model")
    if of_an_open_trace:
        trace = Trace(**next(iter(traces.values())))
        annotation = annotation.model_copy(update={"trace_id": trace.id})
    store.add_traces([trace])
    store.add_annotations([annotation])
    assert "another rater has that name" in cli("import", "open:gsm8k").err
    assert list(store.annotations("silver", valid=None)) == [annotation]

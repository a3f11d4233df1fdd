import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from cotgold import Workspace
from cotgold.shadowing import FOLDERS
from tests.support import COTGOLD, EXAMPLES, labelled, read_lines

SCRIPT = shutil.which("cotgold", path=Path(sys.executable).parent)


@pytest.mark.parametrize("command", [COTGOLD, [SCRIPT]], ids=["module", "script"])
def test_the_command_ignores_files_named_like_its_folders(tmp_path, command):
    for name in FOLDERS:
        (tmp_path / f"{name}.py").write_text("raise SystemExit('shadowed')")
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": "."}, "capture_output": True, "text": True}
    for arguments in (["import", EXAMPLES / "traces.jsonl"], ["judge", "--workers", "2"]):
        done = subprocess.run([*command, *arguments], **options)
        assert (done.returncode, "shadowed" in done.stderr) == (0, False), done.stderr


def test_importing_names_the_file_in_the_way(tmp_path):
    script = tmp_path / "benchmark.py"
    script.write_text("import cotgold")
    done = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert f"ImportError: {script} is in the way" in done.stderr


def test_help_loads_nothing_heavy():
    code = "import sys, cotgold.cli; print({'pydantic', 'numpy', 'sqlalchemy', 'httpx'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_the_workspace_option_stands_before_or_after_the_command(cli, tmp_path):
    assert cli("--workspace", tmp_path / "a", "status", "--json").json["workspace"] == str(tmp_path / "a")
    assert cli("status", "--json", "--workspace", tmp_path / "b").json["workspace"] == str(tmp_path / "b")
    assert cli("status", "--json").json["workspace"] == str(tmp_path / "workspace")


@pytest.fixture
def one_trace(store):
    question = "[bold]Is :smile: \x1b[2Jtext?\u2028"
    trace, annotation = labelled("DIVF", path=(1, 3), answers={3: "correct"}, question=question, seed=4)
    store.add_traces([trace])
    store.add_annotations([annotation])


def test_show_marks_the_sep_and_keeps_text_as_text(cli, one_trace):
    shown = cli("show", "t").out
    assert "[bold]Is :smile: \ufffd[2Jtext?" in shown
    assert "2 of 4 nodes, R 0.50" in shown
    assert "V0002" in shown and "(*) 2 > 4" in shown
    assert "V0002" not in cli("show", "t", "--sep").out


def test_show_ends_no_line_in_spaces(cli, one_trace, store):
    for shown in (cli("show", "t").out, repr(Workspace(store.folder).show("t"))):
        assert "V0002" in shown and " \n" not in shown


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["show", "tt"], "Did you mean t?"),
        (["show", "t", "--by", "nobody"], "It has: judge."),
        (["export", "-o", "x.jsonl"], "one of --traces, --by NAME"),
        (["export", "--traces", "-o", "."], "is a folder"),
        (["status", "--workspace", __file__], "as the workspace"),
    ],
)
def test_a_mistake_gets_a_remedy(cli, one_trace, arguments, message):
    result = cli(*arguments)
    assert (result.code, result.out) == (2, "")
    assert message in result.err


def test_exports_carry_metrics_and_import_into_an_equal_workspace(cli, one_trace, tmp_path):
    def export(workspace):
        files = [tmp_path / f"{workspace}-{name}.jsonl" for name in ("traces", "labels")]
        assert cli("export", "--traces", "-o", files[0], "-w", tmp_path / workspace).code == 0
        assert cli("export", "--by", "judge", "-o", files[1], "-w", tmp_path / workspace).code == 0
        return files

    traces, labels = export("workspace")
    assert len(traces.read_text(encoding="utf-8").splitlines()) == 1
    assert read_lines(traces)[0]["seed"] == 4
    assert [(a["final_verdict"], a["metrics"]["r"]) for a in read_lines(labels)] == [("correct", 0.5)]
    assert cli("import", traces, "-w", tmp_path / "copy").code == 0
    assert cli("import-labels", labels, "-w", tmp_path / "copy").code == 0
    assert [file.read_bytes() for file in export("copy")] == [traces.read_bytes(), labels.read_bytes()]


def test_help_says_where_to_start_and_groups_the_commands(cli):
    shown = cli("--help").out
    parts = ["cotgold run FILE", "─ Start here ─", "│ run ", "─ Add traces ─", "│ import ", "│ collect "]
    assert sorted(parts, key=shown.index) == parts
    assert "─ Commands ─" not in shown


@pytest.mark.parametrize("command", ["", "import", "validate", "annotate push", "annotate pull"])
def test_help_shows_no_python_types(cli, command):
    result = cli(*command.split(), "--help")
    assert result.code == 0 and "--workspace" in result.out
    assert re.findall(r"<(?:bool|str|int|float|list|path).*", result.out) == []


def test_a_preview_of_a_folder_leaves_out_the_workspace_in_it(cli, store, tmp_path):
    (store.folder / "models.csv").write_text("model,r\na,0.5\n")
    (tmp_path / "traces.jsonl").write_bytes((EXAMPLES / "traces.jsonl").read_bytes())
    result = cli("import", tmp_path, "--preview")
    assert result.code == 0 and "28 traces can be read, and 0 would be skipped" in result.out

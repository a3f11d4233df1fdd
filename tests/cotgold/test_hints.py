"""A command that cotgold prints acts on the workspace of the command that printed it."""

import ast
import json
import re
import shlex
from pathlib import Path

import pytest
from typer.main import get_command

from cotgold.cli import app
from cotgold.cli.hints import Hints
from cotgold.store import Store
from tests.annotate.samples import fill
from tests.annotate.servers import prefilled
from tests.support import ROOT


@pytest.mark.parametrize(
    ("message", "printed"),
    [
        ("Run `cotgold annotate pull`.", "Run `cotgold annotate pull -w 'my set'`."),
        ("Next: cotgold agree a b", "Next: cotgold agree -w 'my set' a b"),
        ("Then\n  cotgold import-labels F", "Then\n  cotgold import-labels -w 'my set' F"),
        ("`cotgold leaderboard judges --gold a`", "`cotgold leaderboard judges -w 'my set' --gold a`"),
        ("It's `cotgold judge` that's due", "It's `cotgold judge -w 'my set'` that's due"),
        ("It is no manifest of a cotgold release.", None),
        ("Label traces with `cotgold annotate`.", None),
        ("There is no rater 'see `cotgold judge`'.", None),
        ("at 0-9 “Next: cotgold run”", None),
    ],
)
def test_only_commands_get_the_workspace(message, printed):
    hints = Hints()
    hints.use(Path("my set"), get_command(app))
    assert hints.with_workspace(message) == (printed or message)


def test_the_default_workspace_is_named_only_where_the_variable_would_overrule_it(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "cotgold run -w cotgold-workspace FILE" in cli("status", "-w", "cotgold-workspace").out
    assert f"cotgold run -w {tmp_path / 'workspace'} FILE" in cli("status").out
    monkeypatch.delenv("COTGOLD_WORKSPACE")
    assert "cotgold run FILE" in cli("status").out
    assert "cotgold run -w other FILE" in cli("-w", "other", "status").out


def test_printed_commands_act_on_the_workspace_and_data_stays_as_it_is(cli, tmp_path):
    folder, where = tmp_path / "my set", f"-w {shlex.quote(str(tmp_path / 'my set'))}"
    with Store(folder) as store:
        fill(store, 2)
    assert f"`cotgold annotate push {where}`" in cli("annotate", "pull", "-w", folder).err
    assert where in " ".join(cli("leaderboard", "judges", "-w", folder).out.split())
    assert " -w " not in cli("leaderboard", "judges", "-w", folder, "--json").out

    planned = cli("annotate", "plan", "--hours", 1, "--blind", 0, "-w", folder)
    assert cli(*shlex.split(planned.out.splitlines()[-1])[1:], "--to-files", tmp_path / "tasks").code == 0
    task = json.loads((tmp_path / "tasks" / "lead-1.json").read_text())[0]
    words = "I ran `cotgold annotate status`, and then: cotgold release 1"
    comment = {"type": "textarea", "from_name": "comment", "value": {"text": [words]}}
    done = {"result": [*prefilled(task), comment], "updated_at": "2030-01-01T00:00:00Z"}
    (tmp_path / "export.json").write_text(json.dumps([{"data": task["data"], "annotations": [done]}]))
    pulled = cli("annotate", "pull", tmp_path / "export.json", "-w", folder)
    assert words in pulled.out and f"cotgold agree {where} lead local" in pulled.err
    assert f"cotgold release {where} 1 --push" in cli("release", 1, "-w", folder).out


def test_no_command_is_printed_past_the_hints():
    """`say` prints its text as it is. Text that names a command goes through `advise` or `note`."""
    names = "|".join(get_command(app).commands)
    assert [
        f"{path.name}:{node.lineno}"
        for path in (ROOT / "cotgold" / "cli").glob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Call)
        and ast.unparse(node.func) in ("say", "print")
        and re.search(rf"cotgold ({names})\b", ast.unparse(node))
    ] == []

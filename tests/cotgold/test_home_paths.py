"""Every command that writes a file expands `~`, and takes `~draft` as a plain name."""

import pytest

from tests.benchmark.builders import fill, judged
from tests.support import write_lines

COMMANDS = {
    "export": ["export", "--traces", "-o", "{}.jsonl"],
    "compare": ["compare", "a", "b", "-o", "{}.md"],
    "figure": ["compare", "a", "b", "--figure", "{}.svg"],
    "prompts": ["prompts", "{}"],
    "judge": ["judge", "--judge", "openai:m", "--limit", "1", "--batch-out", "{}.jsonl"],
    "collect": ["collect", "q.jsonl", "--model", "m", "--batch-out", "{}.jsonl"],
    "tasks": ["annotate", "push", "--annotator", "ann", "--count", "1", "--to-files", "{}"],
    "workspace": ["import", "t.jsonl", "-w", "{}"],
}


@pytest.mark.parametrize("name", COMMANDS)
@pytest.mark.parametrize(("given", "written"), [("~/out", "home/out"), ("~draft", "~draft")])
def test_a_tilde_in_an_output_path(cli, store, tmp_path, monkeypatch, name, given, written):
    monkeypatch.chdir(tmp_path)
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    fill(store, [judged(model, question, 0.5) for model in "ab" for question in range(3)])
    write_lines(tmp_path / "q.jsonl", [{"question": "What is 2 + 2?"}])
    write_lines(tmp_path / "t.jsonl", [{"question": "What is 2 + 2?", "reasoning": "It is 4."}])
    *words, path = COMMANDS[name]
    result = cli(*words, path.format(given))
    assert (tmp_path / path.format(written)).exists(), result.err
    assert not (tmp_path / "~").exists()

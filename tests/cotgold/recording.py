"""Records the values that this version's commands and Python API give for two small workspaces.

python -m tests.cotgold.recording

The judges and the annotators are scripted. In the workspace `audited`, gold is blind or assisted. `mixed`
also has gold of an unstated condition, on which the judge does better.
"""

import contextlib
import dataclasses
import inspect
import io
import json
import random
import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path

from pydantic import BaseModel
from typer.main import get_command

import cotgold
from cotgold.cli import app, main
from tests.cotgold.snapshot import FIXTURES
from tests.support import labelled, read_lines, write_lines

WORKSPACES = ("audited", "mixed")

_AUDIT = "-a annotator-d -a annotator-e --judge careful --practice 1"
COMMANDS = [
    "agree gold careful",
    "agree annotator-a careful",
    "agree annotator-a annotator-b",
    "agree gold careful hasty annotator-b",
    "validate careful --baseline hasty",
    "validate careful --baseline hasty --split all --assisted",
    "validate careful --min label_kappa=0.3 --split test",
    "leaderboard --judge careful",
    "leaderboard --judge gold --domain math",
    "leaderboard judges",
    "leaderboard judges --assisted",
    "leaderboard judges --gold careful",
    "families --all",
    "status",
    "status --failures hasty",
    "release 1.0.0 --judge careful -o release",
    "verify release",
    "validate hasty --baseline careful --gold release",
    "train --name refit",
    f"annotate plan --hours 0.05 {_AUDIT}",
    f"annotate push --count 8 --blind 0 --to-files tasks {_AUDIT}",
    "annotate pull done.json",
    "annotate status",
    "annotate adjudicate --to-files tasks",
]


class Replay:
    """A judge that returns the annotations of a file, and fails on the traces that the file lacks."""

    def __init__(self, path):
        self.annotations = {line["trace_id"]: cotgold.Annotation(**line) for line in read_lines(path)}
        self.info = next(iter(self.annotations.values())).judging.judge

    def annotate(self, trace):
        if trace.id not in self.annotations:
            raise cotgold.JudgeFailure("classify", "no reply")
        return self.annotations[trace.id]


def play(inputs, workspace):
    """Run every command in the current folder. Returns the JSON of each, and the release's figures."""

    def run(command, *files):
        printed = io.StringIO()
        with contextlib.redirect_stdout(printed), contextlib.suppress(SystemExit):
            main([*command.split(), *map(str, files), "--json", "--workspace", "workspace"])
        text = printed.getvalue()
        for folder in (inputs, Path.cwd()):
            text = text.replace(json.dumps(str(folder))[1:-1], ".")
        return json.loads(text)

    values = {"import": run("import", inputs / "traces.jsonl")}
    people = ["people.jsonl", *["unstated.jsonl"] * (workspace == "mixed")]
    values["import-labels"] = run("import-labels", *(inputs / name for name in people))
    with cotgold.Workspace("workspace") as opened:
        for name in ("careful", "hasty"):
            opened.judge(Replay(inputs / f"{name}.jsonl"), name=name)
    for command in COMMANDS:
        if command.startswith("annotate pull"):
            _submit_prelabels()
        values[command] = run(command)
    return values | {path.name: json.loads(path.read_bytes()) for path in Path("release/figures").iterdir()}


def defaults():
    """The default of every flag, and of every parameter of a public function or method."""

    def flags(command, name):
        yield from ((f"{name} {p.opts[0]}", p.default) for p in command.params)
        for word, child in getattr(command, "commands", {}).items():
            yield from flags(child, f"{name} {word}")

    methods = {f"Workspace.{n}": m for n, m in vars(cotgold.Workspace).items() if callable(m) and n[0] != "_"}
    functions = {name: getattr(cotgold, name) for name in ("measure", "build_edges")} | methods
    found = dict(flags(get_command(app), "cotgold"))
    for name, function in functions.items():
        for place, p in enumerate(inspect.signature(function).parameters.values()):
            found[f"{name}({p.name})"] = [p.default, None if p.kind == p.KEYWORD_ONLY else place]
    for record in (cotgold.Trace, cotgold.Annotation, cotgold.Node, cotgold.JudgeInfo):
        found |= {f"{record.__name__}.{name}": field.default for name, field in record.model_fields.items()}
    return json.loads(json.dumps(found, default=lambda _: "required"))


def attributes(inputs):
    """The path of every attribute of what the Python API returns. It needs the workspace that `play` left."""
    with cotgold.Workspace("workspace") as workspace:
        trace, annotation = next(workspace.annotations("gold"))
        results = {
            "import_traces": workspace.import_traces(inputs / "traces.jsonl"),
            "import_labels": workspace.import_labels(inputs / "people.jsonl"),
            "judge": workspace.judge(Replay(inputs / "hasty.jsonl"), name="hasty"),
            "agree": workspace.agree("gold", "careful"),
            "validate": workspace.validate("careful", baseline="hasty"),
            "leaderboard": workspace.leaderboard("careful"),
            "judge_leaderboard": workspace.judge_leaderboard(),
            "annotations": [trace, annotation],
            "measure": cotgold.measure(trace, annotation),
            "build_edges": cotgold.build_edges(annotation),
        }
    return sorted({path for name, result in results.items() for path in _attributes(result, name)})


def _attributes(value, path):
    if isinstance(value, BaseModel) or dataclasses.is_dataclass(value) or hasattr(value, "_fields"):
        for name in dir(value):
            if name[0] != "_" and not hasattr(BaseModel, name) and not hasattr(tuple, name):
                yield f"{path}.{name}"
                yield from _attributes(getattr(value, name), f"{path}.{name}")
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _attributes(item, f"{path}[]")


def _submit_prelabels():
    done = {"lead_time": 60, "updated_at": "2030-01-01T00:00:00Z"}
    tasks = [task for file in sorted(Path("tasks").glob("*.json")) for task in json.loads(file.read_text())]
    lines = [
        {"data": t["data"], "annotations": [done | {"result": t["predictions"][0]["result"]}]} for t in tasks
    ]
    Path("done.json").write_text(json.dumps(lines))


def _rating(i, name, skill, kind="human", **fields):
    """Trace i as one rater reads it: each label is right with the chance `skill`."""
    truth, own = random.Random(i), random.Random(f"{i} {name}")
    letters = [
        x if own.random() < skill else own.choice("DIVS") for x in truth.choices("DIIVRS", k=8 + i % 7)
    ]
    letters[0], last = "D", len(letters) - 1
    links = [(n, {"V": "confirms", "R": "repeats"}[x], n - 1) for n, x in enumerate(letters) if x in "VR"]
    verdict = "incorrect" if i % 11 == 3 else "correct"
    path = [n for n, letter in enumerate(letters) if letter == "I" or n == last]
    details = {
        "question": f"Question {i // 2}?",
        "reasoning": "\n".join(f"w{n:04}" for n in range(len(letters))),
        "model": f"model-{i % 2}",
        "domain": "math" if i < 60 else "general",
        "license": "CC0-1.0",
    }
    # One person finds no path in some traces, so that it matters who is the reference.
    path = [] if name == "annotator-b" and i % 5 == 0 else path
    trace, annotation = labelled(
        letters, links=links, path=path, answers={last: verdict}, id=f"t{i}", by=name, kind=kind, **details
    )
    return trace.to_exchange(), annotation.to_exchange() | fields


def _write_inputs(folder):
    def person(name, numbers, skill, condition="blind", method="random", **audit):
        chance = {"probability": 0.5, "question_traces": 2} if method == "random" else {}
        audit |= {"condition": condition, "selection": {"method": method, **chance}}
        return [_rating(i, name, skill, audit=audit)[1] for i in numbers]

    def judge(name, numbers, skill):
        def judging(i):
            usage = {"calls": 3, "prompt_tokens": 900, "completion_tokens": 80, "cost": 0.002, "seconds": 0.5}
            info = {"backend": "openai", "model": name}
            return {"judge": info, "usage": usage, "seen_in_training": name == "hasty" and i < 2}

        return [_rating(i, name, skill(i), "judge", judging=judging(i))[1] for i in numbers]

    files = {
        "traces": [*(_rating(i, "truth", 1)[0] for i in range(120)), {"question": "No reasoning?"}],
        "careful": judge("careful", range(120), lambda i: 0.95 if i >= 90 else 0.6),
        "hasty": judge("hasty", (i for i in range(120) if i % 17 != 4), lambda i: 0.4),
        "people": [
            *person("annotator-a", range(72), 0.9),
            *person("annotator-b", range(16), 0.8),
            *person("annotator-c", range(16), 1, role="adjudicator"),
            *person("annotator-b", range(72, 86), 0.9, "assisted", seeded_by="careful"),
            *person("annotator-b", range(86, 88), 0.9, method="uncertain"),
            *person("annotator-b", range(88, 90), 0.9, method="listed"),
        ],
        "unstated": [_rating(i, "annotator-c", 1)[1] for i in range(90, 114)],
    }
    for name, lines in files.items():
        write_lines(folder / f"{name}.jsonl", lines)


def record():
    target = FIXTURES / f"values-{version('cotgold')}.zip"
    if target.exists():
        raise SystemExit(f"{target} exists, and a release's values are never recorded again.")
    with tempfile.TemporaryDirectory() as name:
        inputs = Path(name).resolve()
        _write_inputs(inputs)
        recorded = {"defaults": defaults()}
        for workspace in WORKSPACES:
            with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
                recorded[workspace] = play(inputs, workspace)
                recorded["attributes"] = attributes(inputs)
        (inputs / "recorded.json").write_text(json.dumps(recorded))
        shutil.make_archive(str(target.with_suffix("")), "zip", inputs)


if __name__ == "__main__":
    record()

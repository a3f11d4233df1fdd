"""Installs the lowest versions that pyproject.toml allows, and runs the main job.

    python3 scripts/dev.py python scripts/lowest_versions.py

Run it with Python 3.11, since the oldest versions have no wheels for a later one. It exits with 1 if a
command fails, a verdict is wrong, or a floor could not be installed because another package needs more.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from llm_stand_in import StandIn, read_pairs
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

ROOT = Path(__file__).resolve().parent.parent
TRACES, LABELS = ROOT / "examples" / "traces.jsonl", ROOT / "examples" / "annotations.jsonl"
UV = [sys.executable, "-m", "uv"]

_TESTS = {"tests": "def check(f):\n    assert f(2) == 4", "entry_point": "double"}
# These answers need wasmtime, math-verify and pint.
ANSWERS = [
    ({"response": "def double(x):\n    return 2 * x", **_TESTS}, "correct"),
    ({"response": "def double(x):\n    return x", **_TESTS}, "incorrect"),
    ({"response": r"\boxed{\binom{5}{2}}", "reference": "10"}, "correct"),
    ({"response": "The answer is 2 km.", "reference": "2000 m"}, "correct"),
]


def install(folder: Path) -> Path:
    """Returns the folder of the new environment's programs."""
    programs = folder / ("Scripts" if os.name == "nt" else "bin")
    subprocess.run([*UV, "venv", "--quiet", "--python", sys.executable, folder], check=True)
    lowest = ["--python", programs / "python", "--resolution", "lowest-direct", "--all-extras"]
    subprocess.run([*UV, "pip", "install", "-q", *lowest, "-r", ROOT / "pyproject.toml", ROOT], check=True)
    return programs


def untried_floors(programs: Path) -> list[str]:
    listing = subprocess.check_output([*UV, "pip", "list", "--python", programs / "python", "--format=json"])
    installed = {canonicalize_name(each["name"]): Version(each["version"]) for each in json.loads(listing)}
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = [line for lines in project["optional-dependencies"].values() for line in lines]
    untried = []
    for wanted in map(Requirement, project["dependencies"] + extras):
        floor = next(Version(each.version) for each in wanted.specifier if each.operator == ">=")
        got = installed.get(canonicalize_name(wanted.name))
        if got and got != floor:
            untried.append(f"{wanted.name}: the floor is {floor}, and the lowest that installs is {got}")
    return untried


def run_main_job(programs: Path, folder: Path) -> list[str]:
    """Returns what went wrong."""
    faults = []
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("COTGOLD_", "OPENAI_"))}

    def cotgold(*arguments: object) -> None:
        words = [str(argument) for argument in arguments]
        print("cotgold", *words, flush=True)
        done = subprocess.run(
            [programs / "cotgold", *words], cwd=folder, env=environment, capture_output=True, text=True
        )
        if done.returncode or "Traceback" in done.stderr:
            faults.append(f"cotgold {' '.join(words)} ended with {done.returncode}:\n{done.stderr[-2000:]}")

    cotgold("--help")
    cotgold("run", TRACES)
    cotgold("import-labels", LABELS, "--name", "labels")
    with StandIn(read_pairs([TRACES], LABELS)) as endpoint:
        environment["OPENAI_BASE_URL"] = endpoint.url
        cotgold("judge", "--judge", "openai:stand-in")
    cotgold("agree", "labels", "local", "--html", "agreement.html")
    cotgold(
        "annotate", "push", "--count", 3, "--annotator", "someone", "--judge", "local", "--to-files", "tasks"
    )
    cotgold("release", "1.0.0", "--judge", "local", "-o", "dataset")
    cotgold("verify", "dataset")

    lines = [
        {"id": f"{i}", "question": f"Case {i}", "reasoning": "So.", **a} for i, (a, _) in enumerate(ANSWERS)
    ]
    (folder / "answers.jsonl").write_text("\n".join(map(json.dumps, lines)), encoding="utf-8")
    cotgold("run", "answers.jsonl", "-w", "answers")
    cotgold("export", "--by", "local", "-o", "verdicts.jsonl", "-w", "answers")
    if not faults:
        exported = (folder / "verdicts.jsonl").read_text(encoding="utf-8").splitlines()
        verdicts = [json.loads(line)["final_verdict"] for line in exported]
        if verdicts != [verdict for _, verdict in ANSWERS]:
            faults.append(f"The answers were ruled {verdicts}.")
    return faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="build the environment here, and keep it")
    keep = parser.parse_args().keep
    if keep and keep.exists():
        parser.error(f"{keep} exists. Name a new folder.")
    with tempfile.TemporaryDirectory() as scratch:
        programs = install(keep.resolve() if keep else Path(scratch) / "environment")
        faults = untried_floors(programs) + run_main_job(programs, Path(scratch))
    print("\n".join(faults) or "The lowest versions run the main job.")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()

"""Commands and the Python API give the values that each release gave, except where one was corrected."""

import json
import math
import re
import shutil

import pytest

from tests.cotgold.recording import WORKSPACES, attributes, defaults, play
from tests.cotgold.snapshot import FIXTURES
from tests.cotgold.test_promises import keys, leaves

# Patterns over "workspace: command: path.to.value". The keys of these values must still exist.
NOT_PROMISED = [
    r"\w+: (release|verify) .*: digest",  # It covers the versions of the libraries.
    r"\w+: train .*: (figures|notes)\.",  # They follow the shipped weights.
    r"\w+: validate .*--split test: notes\.0",  # It holds the date.
]
PROSE = re.compile(r"\b((notes|caveats|warnings)\.\d+|reason|statement|message)$")
"""Sentences for people. They may be reworded, but must quote the same numbers."""
CORRECTED = {
    "values-0.1.0": [
        # Judges were scored on blind and unstated gold together.
        r"mixed: (validate (?!.*--assisted).*|leaderboard judges|judges.json|judge_with_gold.json): ",
        r"mixed: (leaderboard --judge careful|models.json): check\.",
        # Of two people, the one whose name came first was the reference.
        r"\w+: (agree .*|judge_with_gold.json): (pairs\.\d+\.)?core\.",
        r"\w+: among_people.json: ",
        # R is now withheld from a trace that is not cut into steps.
        r".*[ .](rule_version|made_by\.rules)$",
        # The advice had placeholders, so it could not be pasted.
        r"\w+: import: (sources\.\d+\.problems\.\d+\.message|warnings\.\d+)$",
    ]
}


@pytest.fixture(params=sorted(FIXTURES.glob("values-*.zip")), ids=lambda path: path.stem)
def inputs(request, tmp_path, monkeypatch):
    folder = tmp_path.resolve() / request.param.stem
    shutil.unpack_archive(request.param, folder)
    (tmp_path / "scratch").mkdir()
    monkeypatch.chdir(tmp_path / "scratch")
    return folder


def recorded(inputs, part):
    return json.loads((inputs / "recorded.json").read_text())[part]


def numbers(text):
    return sorted(re.findall(r"[+-]?\d+(?:[.,]\d+)*", text))


def same(place, before, now):
    if PROSE.search(place) and isinstance(before, str) and isinstance(now, str):
        return now != "absent" and numbers(before) == numbers(now)
    if isinstance(before, float) and isinstance(now, float):
        return math.isclose(before, now, rel_tol=1e-7, abs_tol=1e-9)
    return before == now


@pytest.mark.parametrize("workspace", WORKSPACES)
def test_commands_give_the_recorded_values(inputs, workspace):
    now = play(inputs, workspace)
    exempt = re.compile("|".join(NOT_PROMISED + CORRECTED.get(inputs.name, [])))
    changed = {}
    for command, before in recorded(inputs, workspace).items():
        assert keys(before) - keys(now[command]) == set(), command
        values = leaves(now[command])
        for path, value in leaves(before).items():
            place = f"{workspace}: {command}: {'.'.join(map(str, path))}"
            if not exempt.match(place) and not same(place, value, values.get(path, "absent")):
                changed[place] = value, values.get(path, "absent")
    assert changed == {}
    if workspace == WORKSPACES[-1]:
        assert set(recorded(inputs, "attributes")) - set(attributes(inputs)) == set()


@pytest.mark.parametrize(
    ("place", "now", "expected"),
    [
        ("notes.0", "Only 3 traces count.", True),
        ("notes.0", "Only 4 traces count.", False),
        ("notes.0", "absent", False),
        ("name", "Only 3 traces count.", False),
    ],
)
def test_only_prose_may_be_reworded_and_never_its_numbers(place, now, expected):
    assert same(place, "It uses 3 traces.", now) is expected


def test_defaults_and_the_order_of_arguments_stay(inputs):
    now = defaults()
    assert {name: now.get(name, "absent") for name in recorded(inputs, "defaults")} == recorded(
        inputs, "defaults"
    )

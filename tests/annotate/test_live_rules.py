"""The live screen's rules, run in Node, against those of `pull`."""

import json
import random
import shutil
import subprocess
from pathlib import Path

import pytest

from annotate.faults import departures, explain_faults
from annotate.prelabels import blank_prelabel, judged_prelabel, to_result
from annotate.screen.reading import reading
from annotate.screen.script import facts
from schemas.annotation import Annotation
from schemas.taxonomy import ALL_LAYERS
from schemas.trace import Trace
from tests.annotate.cases import CASES, assert_notes
from tests.annotate.samples import TEXT, audited, content, read, square
from tests.support import EXAMPLES, read_lines, require


def on_screen(tasks):
    """Each task is (text, pre-label, result, keys)."""
    cases = [
        {
            "text": text,
            "reading": reading(text),
            "prelabel": to_result(prelabel, text),
            "asked": {layer: layer in prelabel.layers for layer in ALL_LAYERS},
            "result": result,
            "keys": keys,
        }
        for text, prelabel, result, keys in tasks
    ]
    command = [require(shutil.which("node"), "Node"), Path(__file__).with_name("check_cases.mjs")]
    return json.loads(
        subprocess.check_output(command, input=json.dumps({"facts": facts(), "cases": cases}).encode())
    )


@pytest.fixture(scope="module")
def shown():
    found = on_screen((TEXT, case.prelabel, case.result, []) for case in CASES.values())
    return dict(zip(CASES, found, strict=True))


@pytest.mark.parametrize("name", CASES)
def test_the_screen_reads_each_case_as_the_table_says(shown, name):
    case, found = CASES[name], shown[name]
    assert bool(found["faults"]) == bool(case.faults)
    assert_notes([(note["message"], note["start"]) for note in found["faults"] or found["reminders"]], case)
    saved, pulled = (
        read(result, prelabel=case.prelabel).annotation for result in (found["saved"], case.result)
    )
    assert content(saved) == content(pulled)


KEYS = [
    *"1234567890qwtkasdfgcxvzujjbbn+",
    *("Space", "Backspace", "Enter", "Enter", "Escape", "Ctrl+z", "Ctrl+y", "Home", "End"),
    *("ArrowDown", "ArrowUp") * 6,
]
AWKWARD = (
    "Emoji 🤔👩‍🔬 and 𝒳 first.\x1c\x85 So $a + b$ is\ufeff 3.\r\n所以答案是 16。再算一次，对。\n```\na b\n```"
)


def test_after_any_keys_the_screen_and_pull_find_the_same_and_undo_goes_back():
    chance = random.Random(0)
    traces = {line["id"]: Trace(**line) for line in read_lines(EXAMPLES / "traces.jsonl")}
    judged = [Annotation(**line) for line in read_lines(EXAMPLES / "annotations.jsonl")]
    kinds = (ALL_LAYERS, ("answers", "path"), ("boundaries", "labels", "answers", "path"))
    opened = [(traces[a.trace_id].reasoning, judged_prelabel(a, layers)) for a in judged for layers in kinds]
    blind = [*list(traces.values())[:4], *[square(reasoning=AWKWARD)] * 10]
    opened += [(trace.reasoning, blank_prelabel(trace, layers)) for trace in blind for layers in kinds]
    tasks = [
        (
            text,
            prelabel,
            to_result(prelabel, text),
            [(chance.choice(KEYS), chance.random() < 0.2) for _ in range(n)],
        )
        for text, prelabel in opened
        for n in (15, 150)
    ]
    valid = 0
    for (text, prelabel, *_), found in zip(tasks, on_screen(tasks), strict=True):
        back = read(found["saved"], text, prelabel)
        assert [slip for slip in back.mended if "no path is marked" not in slip] == []
        faults = explain_faults(audited(back.annotation), text)
        notes, shown = (
            (faults, found["faults"]) if faults else (departures(back.annotation), found["reminders"])
        )
        assert bool(faults) == bool(found["faults"])
        assert {note.span and note.span[0] for note in notes} == {note["start"] for note in shown}
        assert found["undone"] == found["opened"]
        valid += not faults
    assert 0.1 < valid / len(tasks) < 0.9

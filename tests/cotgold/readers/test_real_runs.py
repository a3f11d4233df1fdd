"""Public runs, as their owners saved them. They are not part of the project."""

import ast
import gzip
import json
import tarfile

import pytest

from judger.answers import final_verdict
from tests.cotgold.readers import harness_runs as runs
from tests.support import DATA

MIRROR = DATA.parent / "open" / "mirror.tar.xz"
WANTED = ("incorrect_base_solution", "math/normal/s1.1", "math_500_Level 1", "HumanEval.jsonl")

pytestmark = pytest.mark.skipif(not MIRROR.is_file(), reason="the public runs are not beside the checkout")


@pytest.fixture(scope="module")
def mirror(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mirror")
    with tarfile.open(MIRROR, "r|xz") as archive:
        for member in archive:
            if any(part in member.name for part in WANTED):
                archive.extract(member, folder, filter="data")
    return folder


def test_wrong_solutions_are_not_graded_against_themselves(load, mirror):
    imported = load(next(mirror.glob("**/incorrect_base_solution")))
    assert imported.values("reference") == [None] * 10
    assert all("\\boxed" in reply for reply in imported.values("response"))


def test_an_evalscope_run(load, mirror):
    imported = load(next(mirror.glob("**/eval_result")))
    assert (imported.problems, imported.error) == ([], "")
    assert (len(imported.traces), len(set(imported.values("model")))) == (4 * 43, 4)
    assert len(set(imported.values("question", "reference"))) == 43
    assert not any(question.startswith("**User") for question in imported.values("question"))


def test_s1_without_its_special_tokens(load, mirror):
    [path] = mirror.glob("**/s1.1/response.json")
    texts = [row["model_answer"].removeprefix("think\n") for row in json.loads(path.read_text())]
    halves = [tuple(half.strip() for half in text.split("\nanswer\n")) for text in texts]
    assert load(path).values("reasoning", "response") == halves


def solutions(problem):
    """The problem's own solution, and one with its first whole number raised by one."""
    function = ast.parse(problem["prompt"] + problem["canonical_solution"]).body[-1]
    yield ast.unparse(function)
    numbers = (
        node for node in ast.walk(function) if isinstance(node, ast.Constant) and type(node.value) is int
    )
    if number := next(numbers, None):
        number.value += 1
        yield ast.unparse(function)


def passes(problem, program):
    try:
        exec(f"{problem['prompt']}\n{program}\n{problem['test']}\ncheck({problem['entry_point']})", {})
    except Exception:
        return False
    return True


@pytest.mark.parametrize("write", runs.WRITERS, ids=lambda write: write.__name__)
def test_mutated_solutions_get_the_verdicts_of_their_tests(load, mirror, tmp_path, write):
    with gzip.open(next(mirror.glob("**/HumanEval.jsonl.gz"))) as file:
        problems = [json.loads(line) for line in file][:12]
    samples = [runs.coding(p, program, passes(p, program)) for p in problems for program in solutions(p)]
    expected = ["correct" if sample.right else "incorrect" for sample in samples]
    assert expected.count("incorrect") >= 5
    assert [
        final_verdict(trace).verdict for trace in load(*write(tmp_path / "run", samples)).traces
    ] == expected

import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from judger.answers import check_answer, check_span, final_verdict
from judger.answers.sandbox import host
from schemas.errors import JudgeFailure
from schemas.trace import Trace

pytestmark = pytest.mark.xdist_group("sandbox")

QUESTION = '''from typing import List

def step():
    return 1

def bump(xs: List[int]) -> List[int]:
    """Add one to each."""
'''
TESTS = "def check(candidate):\n    assert candidate([1, 2]) == [2, 3]\n"
RIGHT = "def bump(xs: List[int]):\n    return [x + step() for x in xs]\n"
WRONG = "def bump(xs):\n    return xs\n"


def trace(**fields):
    return Trace(**{"question": QUESTION, "reasoning": "r", "tests": TESTS, "entry_point": "bump", **fields})


def fenced(code):
    return f"Here it is:\n```python\n{code}```\nThat should do.\n"


@pytest.mark.parametrize(
    ("passage", "verdict"),
    [
        (RIGHT, "correct"),
        (WRONG, "incorrect"),
        (fenced(RIGHT), "correct"),
        (f"So the code is:\n\n{RIGHT}\nThat's all, isn't it?", "correct"),
        (fenced(WRONG) + fenced(RIGHT), "correct"),
        (fenced(RIGHT) + fenced(WRONG), "incorrect"),
        (fenced(RIGHT) + fenced("print(bump([1]))\n") + "```text\n[2]\n```", "correct"),
        (fenced(RIGHT + "assert bump([1]) == [7]\nprint(bump(input()))\n"), "correct"),
        (
            fenced("def up(x):\n    return x + 1\n") + fenced("def bump(xs):\n    return [*map(up, xs)]\n"),
            "correct",
        ),
        (fenced("def check(x):\n    return x + 1\ndef bump(xs):\n    return [*map(check, xs)]\n"), "correct"),
        (fenced("class Solution:\n    def bump(self, xs):\n        return [x + 1 for x in xs]\n"), "correct"),
        ("    return [x + 1 for x in xs]", "correct"),
        ("ys = [x + 1 for x in xs]\n    return ys", "correct"),
        ("def bump(xs):\n    return [x + 1 for x in xs\n", "incorrect"),
        ("def bump(xs):\n    return bump(xs)\n", "incorrect"),
        ("def bump(xs):\n    return [int(f'{f'{x + 1}'}') for x in xs]\n", "correct"),
        (f"import sys\nsys.exit(0)\n{WRONG}", "incorrect"),
        ("import os\ndef bump(xs):\n    os._exit(0)\n", "incorrect"),
        ("def bump(xs):\n    print('passed')\n    exit()\n", "incorrect"),
        (f"import time, random\ntime.sleep(3600)\nrandom.seed()\n{RIGHT}", "correct"),
        (f"import functools\nf = functools.cache(lambda n: n and f(n - 1))\nf(450)\n{RIGHT}", "correct"),
        (f"import numpy\n{RIGHT}", "undecided"),
        (f"import threading\nthreading.Thread().start()\n{RIGHT}", "undecided"),
        (QUESTION, "undecided"),
        ("I would loop over the list.", "undecided"),
    ],
)
def test_verdict(passage, verdict):
    check = check_answer(trace(), passage)
    assert "checker failed" not in check.reason
    assert (check.verdict, check.needs_llm) == (verdict, False), check


@pytest.mark.parametrize(
    "tests",
    [
        TESTS,
        "assert bump([1]) == [2]",
        "def test_bump():\n    assert bump([1]) == [2]",
        "import unittest\nclass T(unittest.TestCase):\n def test(self):\n  self.assertEqual(bump([1]), [2])",
    ],
)
def test_styles_of_tests_without_an_entry_point(tests):
    checks = [check_answer(trace(tests=tests, entry_point=None), code) for code in (RIGHT, WRONG)]
    assert [check.verdict for check in checks] == ["correct", "incorrect"]


@pytest.mark.parametrize(
    "tests",
    ["def check(candidate)", "def check(candidate):\n    pass", "def other(f):\n    assert f([1]) == [2]"],
)
def test_tests_that_test_nothing_pass_nothing(tests):
    assert check_answer(trace(tests=tests), WRONG).verdict == "undecided"


def test_a_node_may_point_to_the_program_before_it():
    text = fenced(RIGHT)
    assert check_span(trace(reasoning=text), text.index("That"), len(text)).verdict == "correct"


def test_a_program_that_is_cut_off_is_incorrect():
    check = final_verdict(trace(response="```python\ndef bump(xs):\n    ys = []", finish_reason="length"))
    assert check[:2] == ("incorrect", "cut off without an answer")


@pytest.mark.parametrize(
    ("body", "wanted", "verdict"),
    [
        ("import sys; return min(sys.maxsize, 10**10)", "10**10", "correct"),
        ("import sys; return sys.maxsize", "2**31 - 1", "incorrect"),
        ("return len(range(10**10))", "10**10", "undecided"),
        ("import itertools; return [*itertools.islice('a', 10**10)]", "['a']", "undecided"),
        ("import bisect; return bisect.bisect(range(10**10), 5)", "6", "undecided"),
        ("import array; return array.array('l', [10**10])[0]", "10**10", "undecided"),
        ("return hash(10**10)", "10**10", "undecided"),
        ("import sys; return sys.getsizeof(())", "40", "undecided"),
        (
            "return list(set((i, i + 1) for i in range(9)))",
            repr(list({(i, i + 1) for i in range(9)})),
            "undecided",
        ),
        (
            "s = {(i, i + 1) for i in range(9)}; return [x for x in s]",
            repr(list({(i, i + 1) for i in range(9)})),
            "undecided",
        ),
        ("import struct; return len(struct.pack('l', 2**40))", "8", "undecided"),
        ("import struct; return len(struct.pack('i', 2**40))", "8", "incorrect"),
        ("return list(set([2, 1]))", "[2, 1]", "incorrect"),
        ("return 2.0**9999", "1", "incorrect"),
        ("return Counter('aab')['a']", "2", "undecided"),
        ("return Counter('aab')['b']", "2", "incorrect"),
        ("return math.isqrt(4) + bisect_left([1], 0) + min(0, inf)", "2", "undecided"),
        ("return np.sum([1, 1])", "2", "undecided"),
        ("return pow(2, 5, 7) + count", "4", "incorrect"),
        ("return helper()", "2", "incorrect"),
        ("import functools; g = functools.cache(lambda n: n and g(n - 1)); return g(970)", "0", "undecided"),
    ],
)
def test_the_word_size_and_supplied_imports_make_no_right_program_incorrect(body, wanted, verdict):
    check = host.run_tests("", f"def f():\n    {body}", f"assert f() == {wanted}", "f")
    assert check.verdict == verdict, check


def run(program):
    return host.run_tests("", program, "assert True", "")


def test_the_guest_is_given_no_function_of_the_host():
    engine, component = host._start()
    assert not component.type.imports(engine)


@pytest.mark.parametrize(
    "program",
    [
        "open({path!r}).read()",
        "open({path!r}, 'w')",
        "import os; os.remove({path!r})",
        "import os; os.stat({path!r})",
    ],
)
def test_files_are_out_of_reach(tmp_path, program):
    path = tmp_path / "note.txt"
    path.write_text("kept")
    assert run(program.format(path=str(path))).verdict == "undecided"
    assert path.read_text() == "kept"


def test_the_network_is_out_of_reach():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        check = run(f"import socket; socket.socket().connect({listener.getsockname()!r})")
        assert check.verdict == "undecided"
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_the_environment_is_out_of_reach(monkeypatch):
    monkeypatch.setenv("COTGOLD_PROBE", "1")
    assert (
        run("import os; assert not {'COTGOLD_PROBE', 'HOME', 'PATH'} & set(os.environ)").verdict == "correct"
    )


def test_time_and_memory_are_capped(monkeypatch):
    assert run("bytearray(1 << 30)")[:2] == ("undecided", "the program ran out of memory")
    monkeypatch.setattr(host, "FUEL", 10**8)
    assert run("while True: pass")[:2] == ("undecided", "the program ran out of time")


def test_runs_share_nothing_even_across_threads():
    program = "import math\nassert not hasattr(math, 'seen')\nmath.seen = 1\nassert {} % 2"
    with ThreadPoolExecutor(4) as pool:
        checks = pool.map(run, (program.format(n) for n in range(12)))
    assert [check.verdict for check in checks] == ["incorrect", "correct"] * 6


@pytest.fixture
def restarted(monkeypatch):
    monkeypatch.setattr(host, "_last_failure", (0, ""))
    host._start.cache_clear()
    yield
    host._start.cache_clear()


def test_without_a_sandbox_nothing_runs(tmp_path, monkeypatch, restarted):
    (tmp_path / "file").touch()
    monkeypatch.setattr(host, "cache_file", lambda: tmp_path / "file" / "sandbox.cwasm")
    with pytest.raises(JudgeFailure, match="the sandbox could not start"):
        check_answer(trace(), f"import os\nos.mkdir({str(tmp_path / 'ran')!r})\n{RIGHT}")
    assert not (tmp_path / "ran").exists()


def test_a_damaged_cache_is_built_again(tmp_path, monkeypatch, restarted):
    run("pass")
    whole, damaged = host.cache_file(), tmp_path / "sandbox.cwasm"
    damaged.write_bytes(whole.read_bytes()[:1000])
    monkeypatch.setattr(host, "cache_file", lambda: damaged)
    monkeypatch.setattr(host, "_build", lambda path: path.write_bytes(whole.read_bytes()))
    host._start.cache_clear()
    assert run("pass").verdict == "correct"

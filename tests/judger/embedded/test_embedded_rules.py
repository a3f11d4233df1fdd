import numpy as np
import pytest

from judger.embedded.mentions import own_answer
from judger.embedded.paths import Supply, propose
from judger.embedded.programming import ProgrammingTask, is_solution, programming_sublabel, programming_task
from judger.embedded.reading import ParsedTrace
from schemas.taxonomy import Label, Sublabel
from schemas.trace import Trace

LINES = [
    "The base is 12 * 12 = 144.",
    "Hmm, squares are nice.",
    "Add 25 to 144, which gives 169.",
    "Again, 169 it was.",
    "The root of 169 is 13.",
]


def supply(chances=(0.5, 0.5, 0.5, 0.1, 0.5), end=4):
    trace = Trace(question="Legs 12 and 5, so 25?", reasoning="\n".join(LINES))
    return Supply(ParsedTrace(trace).singly(), np.array(chances), end)


def test_a_path_that_uses_a_dropped_result_is_told_all_that_it_lacks():
    check = supply()((4,))
    assert (check.accepted, check.missing) == (False, [0, 2])


def test_a_supplier_that_is_almost_surely_off_the_path_is_left_out():
    assert supply(chances=(0.01, 0.5, 0.5, 0.1, 0.5))((4,)).missing == [2]


def test_the_question_s_numbers_and_idle_nodes_are_not_needed():
    assert supply()((0, 2, 4)).accepted


def test_an_answer_before_the_derived_one_is_a_guess():
    check = supply()((0, 2))
    assert (check.accepted, check.missing) == (False, (4,))


def test_a_proposal_has_as_many_nodes_as_expected_even_if_none_is_likely():
    def both(chances):
        return np.column_stack([1 - np.array(chances), chances])

    probs = {"path": both([0.3, 0.4, 0.2, 0.35, 0.25, 0.9, 0.6]), "end": both([0, 0, 0, 0, 0.9, 0.5, 0.4])}
    assert propose(probs, np.ones(7), ends=[5, 6]) == (1, 3, 5)
    assert propose(probs, np.array([40, 10, 10, 10, 10, 10, 10]), ends=[5, 6]) == (0, 1, 5)
    assert propose(probs, np.ones(7), ends=[]) == ()


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        (r"First \boxed{1}, then \boxed{\frac{1}{2}}.", r"\frac{1}{2}"),
        ("Long thought. <ANSWER>3</ANSWER>", "3"),
        ("After some thought, the answer is 4.5. Enjoy.", "4.5"),
        ("所以答案是12。", "12"),
        ("The city is **Lyon**, which lies where two rivers meet, in the east of the country.", "Lyon"),
        ("[1, 2]", "[1, 2]"),
        ("A long reply that sets nothing apart, and so names no answer that the rules could read.", ""),
    ],
)
def test_a_reply_s_own_answer(reply, answer):
    assert own_answer(reply) == answer


@pytest.mark.parametrize(
    ("fields", "task"),
    [
        ({"question": "def f(x):\n    return x\n\nWhat does f(2) return?"}, ProgrammingTask.RUN_CODE),
        ({"question": "def f(x):\n    return x\n\nWhat does f('a. b?') return?"}, ProgrammingTask.RUN_CODE),
        ({"question": "Sort a list.", "domain": "programming"}, ProgrammingTask.WRITE_CODE),
        ({"question": "What should it return?", "tests": "def check(f): ..."}, ProgrammingTask.WRITE_CODE),
        ({"question": "function f(x) is odd. What is f(0)?", "domain": "math"}, None),
        ({"question": "function f(x) is odd. What is f(0)?"}, None),
        ({"question": "What is 2 + 2?"}, None),
        ({"question": "What is 2 + 2?", "tests": " "}, None),
    ],
)
def test_the_kind_of_programming_task(fields, task):
    assert programming_task(Trace(reasoning="Hm.", **fields)) is task


@pytest.mark.parametrize(
    ("task", "text", "label", "sublabel"),
    [
        (ProgrammingTask.WRITE_CODE, "So:\ntotal = sum(xs)\nreturn total", Label.INFERENCE, Sublabel.CODE),
        (
            ProgrammingTask.WRITE_CODE,
            "Sort the list, then scan it once.",
            Label.INFERENCE,
            Sublabel.ALGORITHM,
        ),
        (
            ProgrammingTask.WRITE_CODE,
            "With f([2, 1]) the loop runs twice.",
            Label.INFERENCE,
            Sublabel.TEST_CASE,
        ),
        (
            ProgrammingTask.WRITE_CODE,
            "Check the example: f(3) gives 6.",
            Label.VERIFICATION,
            Sublabel.TEST_CASE,
        ),
        (ProgrammingTask.WRITE_CODE, "Is that all? I think so.", Label.VERIFICATION, None),
        (
            ProgrammingTask.RUN_CODE,
            "The list is empty, so the loop is skipped.",
            Label.INFERENCE,
            Sublabel.TEST_CASE,
        ),
        (ProgrammingTask.RUN_CODE, "As I said, it is empty.", Label.REPETITION, None),
    ],
)
def test_programming_sublabels(task, text, label, sublabel):
    assert programming_sublabel(task, text, label, Sublabel.DEDUCTION) == sublabel


def test_only_the_function_that_was_asked_for_is_a_solution():
    assert is_solution("So:\ndef gap(xs):\n    return 0", {"gap"})
    assert not is_solution("```python\ndef helper(xs):\n    return 0\n```", {"gap"})
    assert not is_solution("I will write def gap(xs): soon.", {"gap"})

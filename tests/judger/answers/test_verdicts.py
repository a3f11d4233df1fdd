import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from judger.answers import algebra, check_answer, check_span, final_verdict, verdicts
from schemas.annotation import Node
from schemas.trace import Trace

pytestmark = pytest.mark.xdist_group("answers")


def trace(reference="12", reasoning="Thinking.", **fields):
    return Trace(question="Find the value.", reasoning=reasoning, reference=reference, **fields)


def nodes(reasoning, *answers):
    """One node a line."""
    found, start = [], 0
    for line, answer in zip(reasoning.split("\n"), answers, strict=True):
        found.append(Node(start=start, end=start + len(line), answer=answer))
        start += len(line) + 1
    return found


def python(script, **options):
    return subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True, **options)


def test_the_reply_outranks_the_nodes():
    text = "It is 12."
    assert (
        final_verdict(trace(reasoning=text, response="It is 13."), nodes(text, "correct")).verdict
        == "incorrect"
    )


def test_with_no_reply_the_last_answer_node_decides():
    text = "It is 12.\nNo, it is 13.\nHmm."
    check = final_verdict(trace(reasoning=text), nodes(text, "correct", "incorrect", None))
    assert (check.verdict, check.stated) == ("incorrect", "13")


def test_a_raters_verdict_on_the_last_node_stands():
    text = "It is a dozen."
    assert final_verdict(trace(reasoning=text), nodes(text, "correct")).verdict == "correct"


@pytest.mark.parametrize(
    ("reasoning", "response", "finish_reason", "verdict"),
    [
        ("Then x = 12", "", "length", "incorrect"),
        ("Thinking.", "First, x = 12", "length", "incorrect"),
        ("Thinking.", r"So \boxed{12", "length", "incorrect"),
        ("Thinking.", r"So \boxed{12}. To check this, we", "length", "correct"),
        (r"So \boxed{12}. To check this, we", "", "max_tokens", "correct"),
        ("So the answer is 12.", "", "stop", "correct"),
        ("Then x = 12", "", "stop", "undecided"),
    ],
)
def test_traces_without_a_whole_reply(reasoning, response, finish_reason, verdict):
    assert (
        final_verdict(trace("12", reasoning, response=response, finish_reason=finish_reason)).verdict
        == verdict
    )


def test_a_cut_off_trace_keeps_its_last_answer_node():
    text = "It is 12.\nLet me check"
    assert (
        final_verdict(trace("12", text, finish_reason="length"), nodes(text, "correct", None)).verdict
        == "correct"
    )


def test_the_sources_grade_is_never_read():
    assert final_verdict(trace(response="13", source_correct=True)).verdict == "incorrect"


def test_a_node_may_point_to_the_answer_before_it():
    text = "So the total is 12.\nI think that is the answer."
    start = text.index("I think")
    assert check_answer(trace(reasoning=text), text[start:]).stated is None
    assert check_span(trace(reasoning=text), start, len(text)).verdict == "correct"


@pytest.mark.parametrize(
    ("reference", "passage", "needs_llm"),
    [
        ("12", "It is 13.", False),
        (None, "It is 13.", False),
        ("12", "It is a dozen.", True),
        ("Keep the first door", "Stay.", True),
        ("Keep the first door", "So keep the first door, I say.", True),
    ],
)
def test_an_llm_is_asked_only_where_it_can_help(reference, passage, needs_llm):
    assert check_answer(trace(reference), passage).needs_llm is needs_llm


def test_a_broken_rule_is_undecided(monkeypatch):
    monkeypatch.setattr(verdicts, "check_value", lambda *arguments: 1 / 0)
    assert check_answer(trace(), "It is 4711.")[:2] == (
        "undecided",
        "the checker failed with ZeroDivisionError",
    )


def test_threads_get_their_own_replies_from_math_verify():
    def check(n):
        return check_answer(trace(str(n * (n - 1) // 2 + n % 2)), rf"\boxed{{\binom{{{n}}}{{2}}}}").verdict

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(check, range(10, 18))) == ["correct", "incorrect"] * 4


def test_a_time_out_is_undecided_and_the_next_answer_is_checked(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(algebra, "CPU_SECONDS", 0.5)
        check = check_answer(trace("6"), r"\boxed{(10^{9})!}")
    assert check[:2] == ("undecided", "math-verify ran out of time or memory")
    assert check_answer(trace("6"), r"\boxed{3!}").verdict == "correct"


@pytest.mark.parametrize("stated", ["9^9^9^9", "9^{9^{9^{9}}}", "2^{10^{100}} + x", "9**9**9"])
def test_a_tower_of_powers_is_undecided_without_asking_math_verify(monkeypatch, stated):
    monkeypatch.setattr(algebra, "relate", lambda *_, **__: pytest.fail("math-verify was asked"))
    assert check_answer(trace("6"), rf"\boxed{{{stated}}}").verdict == "undecided"


@pytest.mark.parametrize("piece", [r"\boxed{42} ", "<answer>42</answer> ", "The answer is 42. "])
def test_a_long_reply_is_never_cut_inside_its_answer(piece):
    for shift in range(len(piece)):
        response = "." * shift + " " + piece * 2100
        assert final_verdict(trace("42", response=response)).verdict == "correct", shift


@pytest.mark.parametrize(
    ("reference", "response", "verdict"),
    [
        ("12", "I’m unable to answer that.", "incorrect"),
        ("12", "I cannot solve it exactly, but the answer is 12.", "correct"),
        ("There is not enough information", "I cannot answer that.", "undecided"),
        ("12", "I can't help with that.", "incorrect"),
        ("12", "I can't help thinking that it is the number of months.", "undecided"),
        (None, "I cannot answer that.", "undecided"),
    ],
)
def test_a_reply_that_gives_up(reference, response, verdict):
    assert final_verdict(trace(reference, response=response)).verdict == verdict


def test_common_answers_load_nothing_heavy():
    script = """
import sys
from judger.answers import check_answer
from schemas.trace import Trace
for reference, passage in [("12", "It is 3 * 4."), ("5 km", "5 kilometres"), ("B", "(B)"), ("2x", "x + x")]:
    print(check_answer(Trace(question="q", reasoning="r", reference=reference), passage).verdict)
print(sorted({"sympy", "pint", "wasmtime", "judger.answers.algebra"} & set(sys.modules)))
"""
    assert python(script).communicate()[0].split() == [*["correct"] * 4, "[]"]


def test_math_verify_ignores_the_users_modules_and_ends_with_a_killed_parent(tmp_path):
    (tmp_path / "sympy.py").write_text("raise SystemExit")
    script = """
from judger.answers.algebra import relate
print(relate("3!", "6"), flush=True)
input()
"""
    with python(script, cwd=tmp_path, stdin=subprocess.PIPE) as parent:
        assert parent.stdout.readline() == "same\n"
        (worker,) = psutil.Process(parent.pid).children()
        parent.kill()
    for _ in range(600):
        try:
            if worker.status() == psutil.STATUS_ZOMBIE:
                return
        except psutil.NoSuchProcess:
            return
        time.sleep(0.1)
    worker.kill()
    pytest.fail("the worker outlived its parent")


@given(st.fractions(max_denominator=999), st.fractions(max_denominator=999))
def test_fractions_are_right_exactly_when_equal(stated, wanted):
    reference = rf"\frac{{{2 * wanted.numerator}}}{{{2 * wanted.denominator}}}"
    for value in (stated, wanted, wanted + Fraction(1, 10**30)):
        check = check_answer(trace(reference), f"So the answer is {value}.")
        assert check.verdict == ("correct" if value == wanted else "incorrect")


PIECES = (
    r"\boxed{ } { ( ) [ ] $ ** \frac \text{ m 0 1 2.5 e999 ^ / - = , ; : % ' A 万 十 answer is no \pm ° _"
)
JUNK = st.lists(st.sampled_from([*PIECES.split(), " ", "\n"]), max_size=12).map("".join)


@given(JUNK, JUNK, st.sampled_from([None, "pcb", "programming"]))
def test_no_text_breaks_the_rules(reference, passage, domain):
    for wanted in (reference, "1 m", "A", "Lima"):
        assert "checker failed" not in check_answer(trace(wanted, domain=domain), passage).reason

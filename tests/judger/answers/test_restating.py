"""An answer that only repeats the question's expression is not correct."""

import pytest

import cotgold
from judger.answers import check_answer
from schemas.trace import Trace

pytestmark = pytest.mark.xdist_group("answers")


@pytest.mark.parametrize(
    ("question", "passage", "reference", "verdict"),
    [
        ("What is 123 * 456?", "The answer is 123 * 456.", "56088", "undecided"),
        (r"What is $123 \times 456$?", r"\boxed{123 × 456}", "56088", "undecided"),
        ("Compute it. 17 + 25", "The answer is 17 + 25.", "42", "undecided"),
        ("Expand $(x+1)^2$.", r"\boxed{(x+1)^2}", "x^2+2x+1", "undecided"),
        ("Factor $x^2-1$.", r"\boxed{x^2 - 1}", "(x-1)(x+1)", "undecided"),
        ("Simplify 6/8.", r"\boxed{\frac{6}{8}}", "3/4", "undecided"),
        (r"Evaluate $\sqrt{49}$.", r"\boxed{\sqrt{49}}", "7", "undecided"),
        ("What is 123 * 456?", r"\boxed{123 * 456 = 56088}", "56088", "correct"),
        ("What is 123 * 456?", "So 56088 = 123 * 456.", "56088", "correct"),
        ("Heads has the chance 1/2. Find that of tails.", r"\boxed{\frac12}", "0.5", "correct"),
        ("Which is larger, $2^{10}$ or $10^3$?", r"\boxed{2^{10}}", "2^{10}", "correct"),
        ("Let f(x) = x + 1. Find f(x).", r"\boxed{x+1}", "1+x", "correct"),
        ("Is it an X-ray or an MRI?", "The answer is X-ray.", "x-ray", "correct"),
        ("Jean-Paul Sartre or Camus?", "The answer is Jean-Paul Sartre.", "jean paul sartre", "correct"),
        ("It goes 60 km/h each way. Find the mean speed.", "The answer is 60 km/h.", "60.0", "correct"),
        ("Thrown up at 20 m/s, how fast does it land?", "The answer is 20 m/s.", "72 km/h", "correct"),
        ("Simplify x-y-x.", r"\boxed{x-y-x}", "-y", "undecided"),
        ("What is 120/2 km/h?", "The answer is 120/2 km/h.", "60", "undecided"),
        ("How many subsets has a set of 10?", r"\boxed{2^{10}}", "1024", "correct"),
        ("Is it 12^{10}? Count the subsets of a set of 10.", r"\boxed{2^{10}}", "1024", "correct"),
    ],
)
def test_the_questions_own_expression_is_no_answer(question, passage, reference, verdict):
    trace = Trace(question=question, reasoning=passage, reference=reference)
    assert check_answer(trace, passage).verdict == verdict


def test_a_trace_that_is_cut_off_after_restating_has_no_r():
    reasoning = "Okay, so I need to compute 123 * 456.\n\nLet me break it down. First take 123 and"
    trace = Trace(
        question="What is 123 * 456?", reasoning=reasoning, reference="56088", finish_reason="length"
    )
    metrics = cotgold.measure(trace, cotgold.load_judge("local").annotate(trace))
    assert (metrics.final_verdict, metrics.r) == ("incorrect", None)

"""The two questions that a judge asks: is this answer right, and is this trace right."""

import re
from collections.abc import Sequence
from functools import lru_cache

from judger.answers.check import NO_ANSWER, Check, CheckerFailure, best_of, compared, machine_fault
from judger.answers.chemistry import check_chemical, chemical_formula
from judger.answers.choices import check_choice, read_choices
from judger.answers.literals import check_literal, literal_reference
from judger.answers.maths import check_value
from judger.answers.memo import memoised
from judger.answers.no_answer import without_answer
from judger.answers.notation import plain
from judger.answers.numerals import joined, with_digits
from judger.answers.parts import check_parts, split_parts
from judger.answers.programs import NO_PROGRAM, check_program
from judger.answers.question import read_question
from judger.answers.references import alternatives, one_value, saved_list
from judger.answers.restating import repeats_question
from judger.answers.statements import (
    SUPPOSED,
    before_own_question,
    boxes,
    marked,
    opening,
    out_of_json,
    withdrawn,
)
from judger.answers.values import is_prose
from judger.answers.words import UNSETTLED_PROSE, check_words, check_yes_or_no, polarity
from schemas.annotation import Node
from schemas.errors import JudgeFailure, log
from schemas.trace import USER_GRADE, Trace

CHECKER_VERSION = 4
"""Raise it with every change that can change a verdict. `judger.stale` finds the older work by it."""

_READ_CHARS = 20_000
_PROGRAM_CHARS = 100_000
_LOOK_BACK_CHARS = 600
_POINTER_CHARS = 100
_NAMES = re.compile(r"\d|\b[A-H]\b|[\"$]")
_NO_REFERENCE = Check("undecided", "the trace has no reference")
_WITHDRAWN = Check("undecided", "the text takes its answer back", needs_llm=True)
_CUT_OFF = Check("incorrect", "cut off without an answer")
_FAILS = re.compile(
    r"\b(?:that|this|it|which) (?:fails|does(?: no|n')t (?:work|fit|hold)|contradicts|is (?:wrong|incorrect)"
    r"|can(?:no|')t be(?=[.!,]))|\b(?:get|gives|is|leads to|reach) a contradiction|不成立|矛盾",
    re.I,
)
_SUPPOSED_ANSWER = re.compile(
    rf"(?:{SUPPOSED.pattern})(?: that)?(?: the)? ?(?:answer (?:is|were)|答案[是为])\W*$", re.I
)


def check_answer(trace: Trace, passage: str) -> Check:
    """The verdict on the answer that a node's or a reply's text states.

    It raises `JudgeFailure` on a fault of the machine, and never because of the text.
    """
    if len(trace.references) > 1 and not trace.has_tests:
        return _check_accepted(trace, passage)
    reference = (trace.reference or "").strip()
    try:
        if trace.has_tests:
            return check_program(
                passage[-_PROGRAM_CHARS:], trace.question, trace.tests or "", trace.entry_point
            )
        if not reference:
            return _NO_REFERENCE
        return _check(_ends(passage.strip()), reference, trace.question[-_READ_CHARS:], trace.domain)
    except CheckerFailure as failure:
        return Check("undecided", str(failure), needs_llm=True)
    except JudgeFailure:
        raise
    except Exception as error:  # One odd answer must not cost its trace the whole annotation.
        if isinstance(error, OSError | MemoryError | ImportError) or type(error) is RuntimeError:
            remedy = "Check the free memory and the installation."
            raise machine_fault("the answer checker failed", error, remedy) from error
        log.debug("The answer checker failed on %s", trace.id, exc_info=True)
        return Check("undecided", f"the checker failed with {type(error).__name__}", not trace.has_tests)


def check_span(trace: Trace, start: int, end: int) -> Check:
    """As `check_answer` on a span of the reasoning, where "so that is the answer" means what precedes it."""
    text = trace.reasoning[start:end]
    check = check_answer(trace, text)
    if check.stated is None and (
        trace.has_tests or (len(text) <= _POINTER_CHARS and not _NAMES.search(text))
    ):
        reach = _LOOK_BACK_CHARS * (5 if trace.has_tests else 1)
        line = trace.reasoning.rfind("\n", 0, max(0, start - reach)) + 1
        wider = check_answer(trace, trace.reasoning[max(line, start - 2 * reach) : end])
        if wider.verdict != "undecided":
            return _in_a_node(wider, trace, text)
    return _in_a_node(check, trace, text)


def _in_a_node(check: Check, trace: Trace, text: str) -> Check:
    """Weakens an incorrect verdict on a node that also mentions the reference.

    A node may contain steps and checks next to its answer, so the rules may have read the wrong value.
    """
    if check.verdict != "incorrect" or trace.has_tests or boxes(text):
        return check
    said = marked(text)[:1]
    rest = plain(text[said[0].start :] if said else text)
    named = [wanted for wanted in trace.references if _mentions(rest, _final_answer(wanted))]
    # A node that picks one option often names the others, so naming the right one does not change the
    # verdict.
    if named and not read_choices(trace.question, named[0], read_question(trace.question, trace.domain)):
        return Check("undecided", "the node states the reference beside another value", True, check.stated)
    return check._replace(needs_llm=True) if named else check


def _mentions(text: str, reference: str) -> bool:
    """True if the text has the full reference, not negated and not inside a longer number or a formula."""
    wanted = re.escape(plain(reference).strip("'\"") or plain(reference))
    whole = rf"(?<![\w.,/^√(-])(?<!not )(?<![+*/^-] ){wanted}(?![\w/^(]|[.,]\d| ?[+*/^] ?\w| - \w)"
    in_digits = with_digits(re.sub(r"(?<=\d),(?=\d{3})", "", text))
    return bool(re.search(whole, text) or re.search(whole, in_digits))


def final_verdict(trace: Trace, nodes: Sequence[Node] = ()) -> Check:
    """The user's own grade; else the verdict on the reply or, without one, on the last answer node."""
    if trace.user_verdict:
        return Check(trace.user_verdict, USER_GRADE)
    if trace.response.strip():
        check = check_answer(trace, trace.response)
        if check.verdict == "undecided" and check.stated is None and not trace.cut_off:
            return _without_answer(trace, check)
        if not trace.cut_off or _answered_in_time(trace, check):
            return check
    last = next((node for node in reversed(nodes) if node.answer), None)
    if last and last.answer:
        check = check_span(trace, last.start, last.end)
        if check.verdict == last.answer:
            return check._replace(reason=f"in the last answer node, {check.reason}")
        return Check(last.answer, f"the last answer node is marked {last.answer}")
    # Without nodes, the end of the reasoning is used as the last node.
    tail = trace.reasoning[-2 * _LOOK_BACK_CHARS :]
    if not (trace.has_tests or (trace.reference or "").strip()):
        return _NO_REFERENCE
    if trace.cut_off:
        return check_answer(trace, tail) if not nodes and boxes(tail) else _CUT_OFF
    if trace.has_tests:
        return check_answer(trace, trace.reasoning)
    return check_answer(trace, tail) if marked(tail) else Check("undecided", "no reply and no answer node")


def with_user_verdict(trace: Trace, nodes: Sequence[Node]) -> list[Node]:
    """Without a reply, what the user graded is the last answer node."""
    graded = list(nodes)
    last = next((i for i in reversed(range(len(nodes))) if nodes[i].answer), None)
    # A trace may be graded wrong only because it was cut off.
    applies = trace.user_verdict == "correct" or (trace.user_verdict and not trace.cut_off)
    if applies and last is not None and not trace.response.strip():
        graded[last] = nodes[last].replace(answer=trace.user_verdict)
    return graded


def _check_accepted(trace: Trace, passage: str) -> Check:
    """Correct if any accepted answer is stated, and incorrect only if each is ruled out."""
    alone = (trace.replace(reference=text, metadata={}) for text in trace.references)
    return _best([check_answer(one, passage) for one in alone])


def _best(checks: Sequence[Check]) -> Check:
    verdict = best_of(check.verdict for check in checks)
    return next(check for check in checks if check.verdict == verdict)


def _answered_in_time(trace: Trace, check: Check) -> bool:
    """A reply that is cut off has an answer only if it marks one, or if its program is complete."""
    if trace.has_tests:
        return check.verdict == "correct" or trace.response.count("```") >= 2
    return bool(marked(trace.response[-_READ_CHARS:]))


def _without_answer(trace: Trace, check: Check) -> Check:
    """Decides on a reply in which no answer was found.

    It is incorrect only if the checker could read it, and it gives none of the accepted answers.
    """
    if check not in (NO_ANSWER, NO_PROGRAM, UNSETTLED_PROSE):
        return check
    ends = trace.replace(response=_ends(trace.response.strip()))
    found = [without_answer(ends, _final_answer(each.strip())) for each in trace.references or ("",)]
    return check if None in found else found[0] or check


def _ends(passage: str) -> str:
    """A reply opens or closes with its answer, so the middle of a very long one is not read."""
    if len(passage) <= _READ_CHARS:
        return passage
    return f"{opening(passage, _READ_CHARS // 10)}\n\n{passage[-_READ_CHARS:]}"


@memoised
def _check(passage: str, reference: str, asked: str, domain: str | None) -> Check:
    check = _check_forms(passage, reference, asked, domain)
    if check.verdict == "correct" and _only_tried(passage, check.stated):
        return Check("undecided", "the answer is only supposed, or is found to fail", True, check.stated)
    if (
        check.verdict == "correct"
        and repeats_question(check.stated or "", _final_answer(reference), asked)
        and not _mentions(plain(passage), _final_answer(reference))
    ):
        return Check("undecided", "the answer only repeats the question's expression", True, check.stated)
    own = before_own_question(passage)
    if own and _check_forms(own, reference, asked, domain).verdict != check.verdict:
        return Check(
            "undecided", "the text answers, and goes on to a question of its own", True, check.stated
        )
    return check


def _only_tried(passage: str, stated: str | None) -> bool:
    """At its last mention the answer is only supposed, or the next words reject it."""
    if not stated or stated not in passage or boxes(passage):
        return False
    before, _, after = passage.rpartition(stated)
    return bool(_SUPPOSED_ANSWER.search(before[-60:]) or _FAILS.search(re.split(r"\d|\n\n", after[:80])[0]))


def _check_forms(passage: str, reference: str, asked: str, domain: str | None) -> Check:
    """Several different values may be a choice or all be wanted, so one of them alone is undecided."""
    question = read_question(asked, domain)
    whole = _check_one(passage, reference, asked, domain)
    forms = saved_list(reference, asked, domain) or alternatives(reference, question)
    if whole.verdict == "correct" or not forms:
        return whole
    checks = [_check_one(passage, form, asked, domain) for form in forms]
    if one_value(forms, question):
        return _best(checks)
    match = next((check for check in checks if check.verdict == "correct"), None)
    return compared("undecided", match.stated or "", reference) if match else whole


def _check_one(passage: str, reference: str, asked: str, domain: str | None) -> Check:
    question = read_question(asked, domain)
    if passage == reference:
        return Check("correct", "the text is the reference", stated=passage)
    if choices := read_choices(asked, reference, question):
        return _WITHDRAWN if withdrawn(passage) else check_choice(out_of_json(passage), choices, question)
    if literal := literal_reference(reference, domain):
        return check_literal(passage, literal)
    passage = out_of_json(passage)
    reference = _final_answer(reference)
    if len(reference) > _READ_CHARS // 4:
        return Check("undecided", "the reference is too long for the rules", needs_llm=True)
    if domain != "math" and (formula := chemical_formula(reference)):
        return _WITHDRAWN if withdrawn(passage) else check_chemical(passage, formula, asked)
    if polarity(reference) is not None:
        return _WITHDRAWN if withdrawn(passage) else check_yes_or_no(passage, reference, asked)
    if not is_prose(whole := joined(reference, question.asks), question):
        passage, reference = joined(passage, question.asks), whole
    if len(parts := split_parts(reference, question)) > 1:
        return check_parts(passage, parts, question)
    if is_prose(reference, question):
        return check_words(passage, reference, question)
    return check_value(passage, reference, question)


@lru_cache(maxsize=512)
def _final_answer(reference: str) -> str:
    """A reference may be a worked solution that boxes its answer, or ends in `#### 18`."""
    found = boxes(reference[-_READ_CHARS:])
    return "; ".join(dict.fromkeys(box.text for box in found)) or reference

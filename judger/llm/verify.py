"""Stage 3: verdicts by the plain rules, and by the model where the rules ask for it."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Literal

from pydantic import BaseModel, StrictInt

from judger.answers import Check, check_answer, check_span, final_verdict
from judger.answers.statements import marked
from judger.llm.asking import Asker, gather
from judger.llm.replies import count_faults, reject
from judger.llm.view import Listing, item, shorten
from schemas.annotation import Node
from schemas.taxonomy import Verdict

_REASON_CHARS = 300
_OPPOSED = {"correct", "incorrect"}


class Graded(BaseModel):
    candidate: StrictInt
    reason: str = ""
    verdict: Literal["correct", "incorrect", "undecided", "no_answer"]


class Grades(BaseModel):
    verdicts: list[Graded]


def verify(asker: Asker, nodes: Sequence[Node]) -> tuple[list[Node], Check]:
    """The nodes with the verdicts of their answers, and the trace's final verdict."""
    trace = asker.trace
    checks = {i: check_span(trace, node.start, node.end) for i, node in enumerate(nodes) if node.answer}
    verified = _with(nodes, {i: check.verdict for i, check in checks.items()})
    final = final_verdict(trace, verified)
    # Where a node does not mark its answer, the rules may read the wrong value. If that contradicts the
    # final verdict, a grader that sees the context decides. Tests need no second opinion.
    doubt = not trace.has_tests and asker.prompts["verify"].shows("reasoning")
    texts = {i: trace.reasoning[nodes[i].start : nodes[i].end] for i in checks}
    passages = {
        i: text
        for i, text in texts.items()
        if checks[i].needs_llm
        or (doubt and {checks[i].verdict, final.verdict} == _OPPOSED and not marked(text))
    }
    reply = trace.response.strip()
    # A reply that broke off leaves the verdict to the last answer node.
    about_reply = not trace.cut_off or final == check_answer(trace, trace.response)
    open_reply = [reply] if reply and final.needs_llm and about_reply else []
    if not (trace.reference and (passages or open_reply)):
        return verified, final

    before = trace.reasoning[: nodes[max(passages)].end] if passages else ""
    grades = _grade(asker, list(dict.fromkeys([*passages.values(), *open_reply])), before)
    verified = _with(verified, {i: _as_check(grades[text]).verdict for i, text in passages.items()})
    if open_reply and grades[reply].verdict != "no_answer":
        return verified, _as_check(grades[reply])
    if open_reply and not trace.cut_off:
        return verified, Check("incorrect", "the LLM found no answer in the finished reply")
    return verified, final_verdict(trace.replace(response="") if open_reply else trace, verified)


def _with(nodes: Sequence[Node], verdicts: Mapping[int, Verdict]) -> list[Node]:
    return [node.replace(answer=verdicts.get(i, node.answer)) for i, node in enumerate(nodes)]


def _grade(asker: Asker, passages: Sequence[str], reasoning: str) -> dict[str, Graded]:
    """`reasoning` is the trace up to the last passage, which shows what a passage's symbols mean."""
    listing = Listing(passages, asker.settings.window_tokens)
    context = shorten(reasoning, asker.settings.window_tokens // 2, head=0.25)

    def ask(window: range) -> list[Graded]:
        return asker.ask(
            "verify",
            Grades,
            partial(_check, window),
            reference=asker.fence("reference", (asker.trace.reference or "").strip()),
            reasoning=context and asker.fence("reasoning", context),
            candidates=asker.fence("candidates", "\n".join(item(i, listing.texts[i]) for i in window)),
            **listing.span(window),
        )

    parts = gather(partial(ask, window) for window in listing.windows)
    return {passages[graded.candidate]: graded for part in parts for graded in part}


def _check(window: range, reply: Grades) -> list[Graded]:
    reject(count_faults("candidate", [graded.candidate for graded in reply.verdicts], window))
    return reply.verdicts


def _as_check(graded: Graded) -> Check:
    if graded.verdict == "no_answer":
        return Check("undecided", "the LLM found no answer")
    return Check(graded.verdict, f"graded by the LLM: {graded.reason[:_REASON_CHARS]}".removesuffix(": "))

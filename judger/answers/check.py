"""The result of checking one answer."""

from collections.abc import Iterable
from typing import NamedTuple

from schemas.errors import JudgeFailure
from schemas.taxonomy import Verdict


class Check(NamedTuple):
    verdict: Verdict
    reason: str
    needs_llm: bool = False
    """The reference is prose or beyond the rules: an LLM should decide, where there is one."""
    stated: str | None = None
    """The answer that was read from the passage; null where none was found."""


class CheckerFailure(Exception):
    """An answer is beyond a checker's limits. The verdict is undecided, with this message as its reason."""


def machine_fault(what: str, cause: object, remedy: str) -> JudgeFailure:
    """A fault that says nothing about the answer, so it must not become a verdict."""
    said = " ".join(str(cause).split())[:300] or type(cause).__name__
    return JudgeFailure("check", f"{what} ({said}). {remedy}")


NO_ANSWER = Check("undecided", "no answer was found in the text", needs_llm=True)
_RELATIONS = {"correct": "matches", "incorrect": "differs from", "undecided": "cannot be settled against"}


def compared(verdict: Verdict, stated: str, reference: str) -> Check:
    reason = f"{_quoted(stated)} {_RELATIONS[verdict]} the reference {_quoted(reference)}"
    return Check(verdict, reason, verdict == "undecided", stated)


def same_if(equal: bool) -> Verdict:
    return "correct" if equal else "incorrect"


def best_of(verdicts: Iterable[Verdict]) -> Verdict:
    """Correct if any is, and incorrect only if all are."""
    return _settle(verdicts, "correct", "incorrect")


def worst_of(verdicts: Iterable[Verdict]) -> Verdict:
    """Incorrect if any is, and correct only if all are."""
    return _settle(verdicts, "incorrect", "correct")


def _settle(verdicts: Iterable[Verdict], decisive: Verdict, result: Verdict) -> Verdict:
    for verdict in verdicts:
        if verdict == decisive:
            return verdict
        if verdict == "undecided":
            result = verdict
    return result


def _quoted(text: str) -> str:
    text = " ".join(text.splitlines())
    return f"“{text if len(text) <= 60 else text[:59] + '…'}”"

"""Finds the verdicts of earlier versions of cotgold that should be checked again."""

import re

from judger.answers import CHECKER_VERSION
from schemas.annotation import Annotation
from schemas.taxonomy import Verdict
from schemas.trace import USER_GRADE

UNCHECKED = "the answer could not be checked, because of a fault of the machine"
"""What a release says in the place of the system's own message."""

# Version 0.1.0 stored these as an undecided verdict's reason. Some are followed by the system's message.
_MACHINE_FAULT = re.compile(
    r"(?:in the last answer node, )?(?:the sandbox could not start|math-verify (?:could not start|stopped)"
    r"|\[(?:Errno|WinError) |process (?:no longer exists|PID not found)|PID still exists|\(pid="
    rf"|{UNCHECKED}"
    r"|the checker failed with "
    r"(?:Wasmtime|Memory|Import|ModuleNotFound|Runtime|OS|Permission|BlockingIO)Error)"
)


def is_machine_fault(verdict_reason: str | None) -> bool:
    return bool(_MACHINE_FAULT.match(verdict_reason or ""))


def checked_by_old_rules(annotation: Annotation) -> bool:
    """An LLM judge keeps its fingerprint when the checker is corrected, and notes the version instead."""
    judge = annotation.judging.judge if annotation.judging else None
    if not judge or judge.backend != "openai" or "checker" not in judge.settings:
        return False
    return bool(annotation.metadata.get("checker", 1) < CHECKER_VERSION)


def is_due_again(annotation: Annotation, redo: bool) -> bool:
    """Whether a run judges this trace again, though its judge has not changed."""
    reason = annotation.judging.verdict_reason if annotation.judging else None
    return is_machine_fault(reason) or (redo and checked_by_old_rules(annotation))


def lacks_grade(annotation: Annotation, grade: Verdict | None) -> bool:
    """The user graded the trace after it was judged. Where its path may end depends on the verdict."""
    reason = annotation.judging.verdict_reason if annotation.judging else None
    return grade is not None and (annotation.final_verdict, reason) != (grade, USER_GRADE)

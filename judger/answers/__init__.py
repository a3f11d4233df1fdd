"""Stage 3: the verdict on an answer node, and on a whole trace. docs/reference/answers.md gives the rules."""

from judger.answers.check import Check
from judger.answers.verdicts import (
    CHECKER_VERSION,
    check_answer,
    check_span,
    final_verdict,
    with_user_verdict,
)

__all__ = ["CHECKER_VERSION", "Check", "check_answer", "check_span", "final_verdict", "with_user_verdict"]

"""Rules for programming traces: their sub-labels, and which node is a solution."""

import re
from enum import Enum

from judger.segment import code_spans
from schemas.taxonomy import Label, Sublabel
from schemas.trace import Trace

_QUESTION_CHARS = 20_000
_NODE_CHARS = 5_000
_DEFINITION = re.compile(
    r"^[ \t]*+(?:async )?(?:def|function|func|fn|class) (\w+)(?=[^\n]{0,300}[(,:{][ \t\r]*$)", re.M
)
_ASKS_FOR_VALUE = re.compile(
    r"\bwhat\b[^.?\n]{0,200}\b(?:return|print|output|input|evaluate)"
    r"|\bwhat (?:does|will|would) \w{1,50}\([^\n]{0,500}\) (?:return|print|output|evaluate)"
    r"|\bpredict the\b|== ?\?\?|输出(?:是|为|什么)",
    re.I,
)
_CODE_LINE = re.compile(
    r"^[ \t]*+(?:(?:def|class|for|while|if|elif|else|try|except|with)\b[^\n]*:|return\b[^\n]*(?<!\.)"
    r"|(?:import|from) [\w.]+(?: import [^\n]*)?|[\w.\[\]]+ [-+*/]?= [^\n]*(?<!\.))[ \t]*+$",
    re.M,
)
_CONCRETE = re.compile(
    r"\b(?:example|test|suppose|input (?:is|of)|e\.g\.|say)\b[^\n]{0,120}?[\d\['\"]|\w\((?:[-\d\['\"{])"
    r"|\b\w{1,12} ?= ?-?\d+\b[^\n]{0,60}(?:→|->|returns?|gives|becomes)|例如|测试",
    re.I,
)


class ProgrammingTask(Enum):
    WRITE_CODE = "write code"
    RUN_CODE = "say what code does on an input"


def programming_task(trace: Trace) -> ProgrammingTask | None:
    question = trace.question[:_QUESTION_CHARS]
    if trace.has_tests:
        return ProgrammingTask.WRITE_CODE
    if trace.domain != "programming" and (trace.domain or not _DEFINITION.search(question)):
        return None
    return ProgrammingTask.RUN_CODE if _ASKS_FOR_VALUE.search(question) else ProgrammingTask.WRITE_CODE


def is_code(text: str) -> bool:
    """A code block, or mostly lines that read as statements."""
    text = text[:_NODE_CHARS]
    return bool(code_spans(text)) or 3 * sum(map(len, _CODE_LINE.findall(text))) > len(text)


def asked_names(trace: Trace) -> set[str]:
    """What a whole solution defines. Empty where the question does not say."""
    return (
        {trace.entry_point}
        if trace.entry_point
        else set(_DEFINITION.findall(trace.question[:_QUESTION_CHARS])[-1:])
    )


def is_solution(text: str, names: set[str]) -> bool:
    """True if the node contains a complete program: the function asked for, with a body."""
    if not (blocks := code_spans(text)):
        return False
    if not names:
        return any(
            text.startswith("```", start) and text.count("\n", start, end) > 3 for start, end in blocks
        )
    return any(not names.isdisjoint(_DEFINITION.findall(text[start:end])) for start, end in blocks)


def programming_sublabel(task: ProgrammingTask, text: str, label: Label, learnt: Sublabel) -> Sublabel | None:
    """`learnt` is the network's choice. It is kept if that sub-label also fits a programming task."""
    concrete = task is ProgrammingTask.RUN_CODE or bool(_CONCRETE.search(text, 0, _NODE_CHARS))
    if label == Label.VERIFICATION:
        return Sublabel.TEST_CASE if concrete else None
    if label != Label.INFERENCE:
        return None
    if task is ProgrammingTask.WRITE_CODE and is_code(text):
        return Sublabel.CODE
    if task is ProgrammingTask.WRITE_CODE and concrete:
        return Sublabel.TEST_CASE
    if learnt in (Sublabel.ALGORITHM, Sublabel.CODE, Sublabel.TEST_CASE, Sublabel.PRINCIPLE):
        return learnt
    if concrete:
        return learnt if learnt == Sublabel.PLANNING else Sublabel.TEST_CASE
    return Sublabel.ALGORITHM

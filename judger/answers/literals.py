"""Checks a passage against a reference that is a Python literal, as when a program's output is predicted."""

import ast
import re
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

from judger.answers.check import NO_ANSWER, Check, compared, same_if
from judger.answers.notation import closing
from judger.answers.statements import marked

_FILE = "<answer>"
warnings.filterwarnings("ignore", module=_FILE)  # Such as the invalid escape in '\d'.

_STRING = r"""(?<![A-Za-z\d])[bru]?(?:'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*")(?![A-Za-z])"""
_START = re.compile(
    rf"{_STRING}|(?<![\w)\]])[(\[{{]|(?<![\w.])(?:-?\d+(?:\.\d+)?(?:e-?\d+)?|True|False|None|set\(\))(?!\w)"
)
_BRACKETS = re.compile(rf"{_STRING}|[(\[{{]|[)\]}}]")
_RETURNED = re.compile(
    r"(?:\b(?:returns?|returned|returning|outputs?|answer|result|"
    r"prints?|evaluates to)\b[^.=\n]{0,50}|assert .*==|返回|输出|结果)"
    r"[\s:`*]*(?:python\s*)?$",
    re.I,
)
_ASSERTED = re.compile(
    r"(?:\b(?:is|be|becomes?|equals?|gives?|get|as)|[=:→]|->|^)[\s`*]*(?:python\s*)?$", re.I
)
_DENIED = re.compile(
    r"(?:\bnot|n't(?: be| return)?|instead of|rather than|\b(?:index|position|line|step))[\s`*]*$", re.I
)
_MAX_CHARS = 3000
_MAX_DEPTH = 12
_JSON = {"true": True, "false": False, "null": None}


class Literal(NamedTuple):
    text: str
    value: Any


class _JsonNames(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Constant(_JSON[node.id]) if node.id in _JSON else node


def read_literal(text: str) -> Literal | None:
    text = text.strip()
    try:
        return Literal(text, ast.literal_eval(_JsonNames().visit(ast.parse(text, _FILE, "eval"))))
    except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
        return None


def literal_reference(reference: str, domain: str | None) -> Literal | None:
    """Outside programming, `(1, 2)` and `[0, 1]` are left to mathematics, and `True` to words."""
    if domain != "programming" and not re.match(r"""[(\[{].*['"]|\{.*:|b?'""", reference, re.S):
        return None
    return read_literal(reference)


def check_literal(passage: str, wanted: Literal) -> Check:
    stated = _whole(passage)
    for statement in marked(passage) if stated is None else ():
        stated = (
            _whole(statement.text)
            if statement.boxed
            else _likeliest(passage[statement.start : statement.end + 2000], wanted, first=True)
        )
        if stated:
            break
        if statement.boxed:
            return compared("undecided", statement.text, wanted.text)
    stated = stated or _likeliest(passage, wanted)
    if stated is None:
        return NO_ANSWER
    # Prose may describe a value by one of another type: "the result is 11 spaces".
    if _kind(stated.value) != _kind(wanted.value) and not (_whole(passage) or marked(passage)):
        return compared("undecided", stated.text, wanted.text)
    same = stated.value == wanted.value and _kind(stated.value) == _kind(wanted.value)
    return compared(same_if(same), stated.text, wanted.text)


def _kind(value: Any) -> type:
    return int if type(value) is float else type(value)


def _whole(text: str) -> Literal | None:
    """Reads a text that is one literal. It may be in a code fence, in LaTeX or in an assertion."""
    text = re.sub(r"\A\s*`+(?:python|json)?|`+\s*\Z", "", text).strip()
    if len(text) > 20_000:
        return None
    undressed = re.sub(r"\\(?:texttt|text|mathtt)\{(.*?)\}", r"\1", text)
    undressed = re.sub(r"\\(?:left|right|[, ])|\\(?=[{}_#%&$])", "", undressed)
    forms = (text, undressed, re.sub(r"\Aassert .*?\) *== *", "", text, flags=re.S))
    return next(filter(None, map(read_literal, dict.fromkeys(forms))), None)


def _literals(text: str) -> Iterator[tuple[int, Literal]]:
    at = 0
    while found := _START.search(text, at):
        start, at = found.span()
        last = closing(text, start, _BRACKETS, _MAX_CHARS, _MAX_DEPTH) if found[0] in "([{" else at - 1
        if last is not None and (literal := read_literal(text[start : last + 1])):
            at = last + 1
            yield start, literal


def _likeliest(text: str, wanted: Literal, *, first: bool = False) -> Literal | None:
    """The last literal that is said to be returned, else the last asserted one of the reference's type."""
    best, best_rank = None, 0
    for start, literal in _literals(text):
        before = text[max(0, start - 120) : start]
        operand = re.match(r"\.[a-z]|\[| ?[+*] ?\w", text[start + len(literal.text) :][:4])
        if operand or _DENIED.search(before) or re.search(r"\w\([^()]*$", before):
            continue
        alike = _kind(literal.value) == _kind(wanted.value)
        asserted = bool(_ASSERTED.search(before))
        returned = bool(_RETURNED.search(before))
        direct = returned and bool(asserted or re.search(r"(?:return|output|print)\w*[\s`*]*$", before))
        if first:
            return literal if returned and (direct or alike) else None
        direct = direct or text.rstrip("`.\n ").rpartition("\n")[2].strip("` ") == literal.text
        rank = 3 if direct and (alike or best_rank < 3) else alike + (alike and asserted)
        if rank and rank >= best_rank:
            best, best_rank = literal, rank
    if best is None or best_rank == 3:
        return best
    # A literal that is not said to be the result cannot show the answer wrong.
    return best if best.value == wanted.value and (best_rank == 2 or len(best.text) > 3) else None

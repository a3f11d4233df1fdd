"""Prepares two formulas for math-verify, and turns what it finds into a verdict."""

import re

from judger.answers.arithmetic import is_astronomical
from judger.answers.notation import BOLD, FUNCTIONS, GREEK, ascii_signs, plain
from judger.answers.question import Question
from judger.answers.sampling import Relation, relate_arithmetic
from judger.answers.units import spelled
from schemas.taxonomy import Verdict

_MAX_CHARS = 600
_SIGNS = {
    "π": r"\pi ",
    "∞": r"\infty ",
    "≤": r"\le ",
    "≥": r"\ge ",
    "<=": r"\le ",
    ">=": r"\ge ",
    "∪": r"\cup ",
}
_SIGNS |= {"**": "^", "*": r"\cdot ", "≈": "=", r"\approx": "=", "∈": r"\in "}
_LETTER = r"[A-Za-zΑ-Ωα-ορ-ω]|\\hbar|\\ell"
_SYMBOL = re.compile(
    r"(?P<name>(?:\\(?:d?dot|hat|bar|overline|tilde|"
    rf"vec) ?(?:\{{(?:{_LETTER})\}}|{_LETTER})|Δ ?(?:{_LETTER})|{_LETTER})"
    r"'*(?:_ ?(?:\{[^{}]*\}|\w))?'*)|\\(?:begin|end|mathbb)\{\w+\}|\\[A-Za-z]+|\\."
)
_TRANSCENDENTAL = re.compile(r"sin|cos|tan|log|ln|exp|e\^")
# Their letters are bound or are operators, so renaming would change the meaning.
_BINDS = re.compile(r"\\(?:o?int|sum|prod|lim|partial|nabla|mid)(?![a-z])|\\frac\{d")


def compare_formulas(stated: str, reference: str, question: Question, *, quick: bool = False) -> Verdict:
    """With `quick`, formulas in different symbols are left undecided without asking."""
    if max(len(stated), len(reference)) > _MAX_CHARS or is_astronomical(plain(f"{stated}; {reference}")):
        return "undecided"
    one, other = _latex(stated), _latex(reference)
    (one, own_unit), (other, unit) = _without_unit(one), _without_unit(other)
    if own_unit and unit and own_unit != unit:
        return "undecided"
    # math-verify would drop words, and the base of 52_8.
    if re.search(r"\\text|\d_", f"{one} {other}"):
        return "undecided"
    own, wanted = _symbols(one, question), _symbols(other, question)
    if own != wanted and (quick or question.measured):
        return "undecided"
    binds = bool(_BINDS.search(one + other))
    relation: Relation = "unknown"
    if not binds:
        names = sorted(own | wanted)
        one, other = _renamed(one, names), _renamed(other, names)
        relation = relate_arithmetic(one, other, len(names))
    # Solving equations is slow, and could only show a candidate wrong that need not be the answer.
    simplify = not ((quick or question.measured) and "=" in one)
    if relation == "unknown" and (simplify or _TRANSCENDENTAL.search(one + other)):
        from judger.answers.algebra import relate

        relation = relate(one, other, simplify=simplify)
    if relation == "same" or (relation == "same_if_positive" and question.measured):
        return "correct"
    if binds or relation in ("unknown", "same_if_positive"):
        return "undecided"
    if question.measured:
        # Another form may be an approximation, or use a relation that the question gives.
        return "incorrect" if relation == "multiple" else "undecided"
    rounded = relation == "close" and re.search(r"\d\.\d", one + other)
    renamed = bool(own - wanted and wanted - own) or "C" in own ^ wanted
    return "undecided" if rounded or renamed else "incorrect"


def _latex(text: str) -> str:
    text = BOLD.sub(r"\1", ascii_signs(text))
    text = re.sub(
        r"\\\\|\\[()\[\],;! ]|\$|`|\\displaystyle",
        lambda found: found[0] if found[0] == "\\\\" else " ",
        text,
    )
    text = re.sub(r"_\{? ?\\(?:text|mathrm)\{([^{}]*)\}", _subscript, text)
    text = re.sub(r"\\(?:mathrm|mathbf|boldsymbol|mathit|operatorname) ?\{([^{}]*)\}", r" \1", text)
    text = re.sub(r"\\([A-Za-z]+)", lambda found: GREEK.get(found[1], found[0]), text)
    for sign, command in _SIGNS.items():
        text = text.replace(sign, command)
    text = re.sub(rf"(?<![\\A-Za-z])({FUNCTIONS}|pi)(?![a-z])", r"\\\1", text)
    if re.search("sin|cos|tan|cot|sec|csc", text):  # math-verify would drop the degree sign.
        text = re.sub(r"([\d.]+) ?(?:\^\{?\\circ\}?|°)", r"(\\frac{\1\\pi}{180})", text)
    return _braced(re.sub(r"\^(-?\d+(?:\.\d+)?)" if "{" not in text else r"\^(-\d+)", r"^{\1}", text)).strip(
        " ."
    )


def _without_unit(latex: str) -> tuple[str, str]:
    found = re.search(r"(?<=\S) *\\text\{ ?([A-Za-z/]+) ?\}(\^\{?\d\}?)?$", latex)
    return (latex[: found.start()], spelled(found[1]) + (found[2] or "")) if found else (latex, "")


def _subscript(found: re.Match[str]) -> str:
    return "_{" + found[1] + ("" if found[0][1] == "{" else "}")


def _braced(text: str) -> str:
    """`sqrt(x)` and `e^(x)` with LaTeX's braces."""
    out, groups = [], []
    for i, sign in enumerate(text):
        if sign == "(":
            groups.append(text.endswith(("\\sqrt", "^"), 0, i))
            out.append("{" if groups[-1] else sign)
        else:
            out.append("}" if sign == ")" and groups and groups.pop() else sign)
    return "".join(out)


def _name(found: re.Match[str]) -> str:
    name = re.sub(r"[{} ]", "", found["name"] or "")
    return "" if name == "e" and found.string.startswith("^", found.end()) else name


def _symbols(latex: str, question: Question) -> set[str]:
    constants = {"", "i"} if question.measured else {"", "i", "e"}
    return {_name(found) for found in _SYMBOL.finditer(latex)} - constants


def _renamed(latex: str, names: list[str]) -> str:
    """math-verify takes M for m, E and γ for constants and `a(b + c)` for a call, so names are replaced."""

    def rename(found: re.Match[str]) -> str:
        if (name := _name(found)) not in names:
            return found[0]
        product = re.compile(r"\s*(?:\(|\\left[(\[])").match(latex, found.end())
        return f" x_{{{names.index(name)}}}" + (r"\cdot " if product else "")

    return _SYMBOL.sub(rename, latex)

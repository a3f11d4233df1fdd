"""Turns LaTeX, Markdown and Unicode mathematics into one plain notation."""

import re
import unicodedata

from judger.answers.memo import memoised

_GREEK_NAMES = """alpha beta gamma delta epsilon varepsilon zeta eta theta vartheta iota kappa lambda mu nu
    xi pi rho varrho sigma tau upsilon phi varphi chi psi omega
    Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"""
GREEK = dict(zip(_GREEK_NAMES.split(), "αβγδεεζηθθικλμνξπρρστυφφχψωΓΔΘΛΞΠΣΥΦΨΩ", strict=True))
FUNCTIONS = "sqrt|arcsin|arccos|arctan|sinh|cosh|tanh|sin|cos|tan|cot|sec|csc|log|ln|exp"
CJK = "\u4e00-\u9fff"
BOLD = re.compile(r"(?<![A-Za-z0-9)])\*\*(?=\S)([^\n]{1,300}?)\*\*")

_COMMANDS = {
    **GREEK,
    **dict.fromkeys(("times", "cdot", "ast"), "*"),
    **dict.fromkeys(("approx", "simeq", "sim", "cong"), "≈"),
    **dict.fromkeys(("le", "leq", "leqslant"), "≤"),
    **dict.fromkeys(("ge", "geq", "geqslant"), "≥"),
    **dict.fromkeys(("to", "rightarrow", "Rightarrow", "implies"), "→"),
    **dict.fromkeys(("left", "right", "big", "Big", "bigl", "bigr", "displaystyle", "rm", "bf"), ""),
    **dict.fromkeys(("quad", "qquad"), "  "),
    **dict.fromkeys(("circ", "degree"), "°"),
    **{"div": "/", "pm": "±", "infty": "∞", "equiv": "≡", "AA": "Å", "ne": "≠", "neq": "≠", "cup": "∪"},
}
_SIGNS = str.maketrans(
    {"−": "-", "–": "-", "‑": "-", "×": "*", "·": "*", "⋅": "*", "÷": "/", "⁄": "/", "’": "'", "\ufeff": ""}
)
_ARGUMENT = r"\s*(\{[^{}]*\}|[^\s\\{}\[])"
_FRACTION = re.compile(rf"(?:(?<![\w.^])(\d+) ?)?\\[dtc]?frac{_ARGUMENT}{_ARGUMENT}")
_ROOT = re.compile(rf"\\sqrt\s*(?:\[(\d+)\])?{_ARGUMENT}")
_WRAPPER = re.compile(
    r"\\(text(?:bf|it|rm|tt)?|mbox|math(?:rm|bf|it|sf)|boxed|fbox|operatorname)\s*\{([^{}]*)\}"
)
_SCRIPT = re.compile(r"([_^])\s*\{([^{}]*)\}")
_ODD_SPACE = re.compile(r"[^\S\n](?:[^\S\n]+|(?<! ))")
_ATOM = re.compile(r"[\d.]+|[^\W\d]|sqrt\([^()]*\)|°")
_BRACES = re.compile(r"\\.|[{}]")
_NESTING = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}


@memoised
def plain(text: str) -> str:
    """`$\\frac{\\sqrt3}{2}\\,\\text{cm}$` becomes `(sqrt(3)/2) cm`. Prose and line breaks are kept."""
    text = ascii_signs(text)
    if "**" in text:
        text = re.sub(r"(?<=[\w)]) ?\*\* ?(?=[\d(-])", "^", BOLD.sub(r"\1", text)).replace("**", "")
    if "\\" in text or "{" in text:
        text = _without_latex(text)
    text = text.replace("$", "").replace("`", "")
    if "pi" in text:
        text = re.sub(r"\bpi\b|(?<=\d)pi\b", "π", text)
    return _ODD_SPACE.sub(" ", text.replace("^°", "°")).strip()


def ascii_signs(text: str) -> str:
    """Full-width, raised and typographic characters as their ASCII forms."""
    if text.isascii():
        return text
    text = re.sub("[⁺⁻]?[⁰¹²³⁴⁵⁶⁷⁸⁹]+", r"^{\g<0>}", text)
    text = re.sub("[₀-₉]+", r"_{\g<0>}", text)
    text = re.sub("[¼-¾⅓-⅞]", r" \g<0>", text.replace("，", ", "))
    text = re.sub(r"(?<=\d)[\u2009\u202f](?=\d{3}\b)", "", text)
    text = unicodedata.normalize("NFKC", text).translate(_SIGNS)
    return re.sub(r"√ ?(\d+(?:\.\d+)?|[^\W\d])", r"sqrt(\1)", text).replace("√", "sqrt")


def _without_latex(text: str) -> str:
    text = re.sub(r"\\(?:overset\{\\circ\}|mathring) ?\{(?:A|\\(?:text|mathrm)\{A\})\}", r"\\text{Å}", text)
    text = re.sub(r"\{,\}|,\\!", ",", text.replace("\\\\", "\n"))
    text = re.sub(r"(?<=\d)\\[, ](?=\d{3}\b)", "", text)
    text = text.replace("\\{", "⦃").replace("\\}", "⦄").replace("\\%", "%").replace("\\$", "")
    text = re.sub(r"(?<![\d.])(\d{1,9})\.(\d{0,9})\\(?:overline|bar)\{(\d{1,9})\}", _recurring, text)
    text = re.sub(r"\\[,;:! ()\[\]]|&|(?<=[\d}])~", " ", text)
    text = re.sub(r"\\([A-Za-z]+)", lambda found: _COMMANDS.get(found[1], found[0]), text)
    for _ in range(12):  # Innermost groups first.
        before = text
        text = _WRAPPER.sub(lambda found: f" {found[2]}" if found[1] == "text" else found[2], text)
        text = _SCRIPT.sub(_script, text)
        text = _FRACTION.sub(_fraction, _ROOT.sub(_root, text))
        if text == before:
            break
    text = re.sub(rf"\\({FUNCTIONS})(?![A-Za-z])", r"\1", text)
    return re.sub(r"μ +(?=[A-Za-z]\b)", "μ", text.replace("⦃", "{").replace("⦄", "}"))


def _recurring(found: re.Match[str]) -> str:
    whole, fixed, period = found.groups()
    return f"({whole}.{fixed}0+{period}/{'9' * len(period)}{'0' * len(fixed)})"


def _group(argument: str) -> str:
    inner = argument.removeprefix("{").removesuffix("}").strip()
    return inner if _ATOM.fullmatch(inner) else f"({inner})"


def _script(found: re.Match[str]) -> str:
    return "^" + _group(found[2]) if found[1] == "^" else "_" + re.sub(r"\W", "", found[2])


def _root(found: re.Match[str]) -> str:
    inner = found[2].strip("{}").strip()
    return f"(({inner})^(1/{found[1]}))" if found[1] else f"sqrt({inner})"


def _fraction(found: re.Match[str]) -> str:
    whole, top, bottom = found[1] or "", _group(found[2]), _group(found[3])
    if whole and top.isdigit() and bottom.isdigit() and float(top) < float(bottom):
        return f"({whole}+{top}/{bottom})"
    return f"{whole}({top}/{bottom})"


def closing(
    text: str, start: int, marks: re.Pattern[str] = _BRACES, reach: int = 5000, deepest: int = 20
) -> int | None:
    """Where the bracket that opens at `start` closes. `marks` matches brackets, and what can hide one."""
    depth = 0
    for mark in marks.finditer(text, start, start + reach):
        depth += _NESTING.get(mark[0], 0)
        if depth == 0:
            return mark.start()
        if depth > deepest:
            break
    return None


def split_outside_brackets(text: str, separator: str) -> list[str]:
    """The non-empty pieces between the matches of `separator` that are outside all brackets."""
    pieces, depth, start = [], 0, 0
    for found in re.finditer(rf"(?P<cut>{separator})|\\[,;!]|[(\[{{]|[)\]}}]", text):
        if found["cut"] is None:
            depth += _NESTING.get(found[0], 0)
        elif depth <= 0:
            pieces.append(text[start : found.start()])
            start = found.end()
    return [piece.strip() for piece in (*pieces, text[start:]) if piece.strip()]

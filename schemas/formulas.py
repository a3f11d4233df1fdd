"""Finds the formulas and code in a passage, and turns a formula into a MathML tree that is safe to show."""

import html
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, Literal, NamedTuple
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element

Tree = list[Any]
"""[tag, attributes, children...], or [tag, attributes, text]. The page builds it element by element."""

# Each body stops at the next opener or at a bound, so unclosed formulas cost linear time.
# A lone $ opens a formula only by Pandoc's rule, or spaced on both sides, which leaves prices alone.
_PIECES = re.compile(
    r"""(?=[`$\\]) (?: (?P<code>```.*?(?:```|\Z)|`[^`\n]{1,500}`)
    | \$\$(?P<block>[^$]{1,3000})\$\$
    | (?<!\\)\\\[(?P<block2>(?:(?!(?<!\\)\\\[).){1,3000}?)\\\]
    | \\\((?P<inline>(?:(?!\\\().){1,1000}?)\\\)
    | (?<!\\)\$(?P<inline2>[^\s$](?:[^$\n]{0,1000}[^\s$\\])?|[ ][^$\n]{1,1000}[ ])\$(?!\d)
    | (?P<inline3>\\boxed\{(?:[^{}\n]|\{(?:[^{}\n]|\{[^{}\n]{0,99}\}){0,99}\}){1,200}\}) )""",
    re.DOTALL | re.VERBOSE,
)
_MACROS = re.compile(r"\\(?:(?:re)?new(?:command|environment)|def(?![a-z])|DeclareMathOperator)")
_ALIGNED = re.compile(r"\\(begin|end)\{(?:aligned|align|eqnarray\*?)\}")
_COMMAND = re.compile(r"\\(?:[A-Za-z]{2}|,)")
_BRACED = re.compile(r"\\[A-Za-z]+|\{[^{}]*\}")
_NOT_BARE = re.compile(r"""[$`"\n]|^'|\\[(\[]|[A-Za-z]{2} [A-Za-z]{2}""")
_ENTITY = re.compile(r"&#x[0-9A-Fa-f]+;")
# fmt: off
_TAGS = frozenset({
    "mfrac", "mi", "mmultiscripts", "mn", "mo", "mover", "mpadded", "mphantom", "mroot", "mrow", "mspace",
    "msqrt", "mstyle", "msub", "msubsup", "msup", "mtable", "mtd", "mtext", "mtr", "munder", "munderover",
})
_ATTRIBUTES = frozenset({
    "accent", "columnalign", "displaystyle", "form", "linethickness", "mathvariant", "movablelimits",
    "scriptlevel", "stretchy",
})
# fmt: on
_SMALL_SPACE = re.compile(r"[0-4](\.\d+)?em")
_FENCES = frozenset("()[]{}|‖⟨⟩⌊⌋⌈⌉")


class Fragment(NamedTuple):
    kind: Literal["text", "code", "inline", "block"]
    source: str
    latex: str = ""


def pieces(text: str) -> Iterator[Fragment]:
    """Splits a text into prose, code and formulas. Joining the fragments' `source` gives the text again."""
    done = 0
    for found in _PIECES.finditer(text):
        if found.start() > done:
            yield Fragment("text", text[done : found.start()])
        name = found.lastgroup or ""
        if name == "code":
            yield Fragment("code", found[0])
        else:
            yield Fragment("block" if name.startswith("block") else "inline", found[0], found[name].strip())
        done = found.end()
    if done < len(text):
        yield Fragment("text", text[done:])


def delimited(reference: str) -> str:
    """A reference is often one formula without delimiters. It gets them, unless it reads as prose or code."""
    bare = _COMMAND.search(reference) and not _NOT_BARE.search(_BRACED.sub("", reference))
    return rf"\({reference}\)" if bare else reference


@lru_cache(maxsize=10_000)
def to_tree(latex: str) -> Tree | None:
    """Null where the formula is to be shown as its source."""
    if _MACROS.search(latex):  # Macros can expand without bound.
        return None
    try:
        return _tree(convert_to_element(_ALIGNED.sub(r"\\\1{align*}", latex))[0])
    except Exception:  # The converter raises a dozen unrelated classes on broken LaTeX.
        return None


def _tree(element: Element) -> Tree:
    """Only known tags and attributes pass: the converter itself lets \\href and \\style through."""
    attributes = {name: value for name, value in element.attrib.items() if name in _ATTRIBUTES}
    text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), element.text or "")
    if element.tag == "mspace" and _SMALL_SPACE.fullmatch(element.get("width", "")):
        attributes["width"] = element.attrib["width"]
    elif element.tag == "menclose":
        attributes["class"] = "boxed" if element.get("notation") == "box" else "struck"
    elif element.tag == "mo" and text in _FENCES:
        attributes.setdefault("stretchy", "false")  # TeX stretches a bracket only after \left or \right.
    elif element.tag == "mi" and len(text) > 1:
        attributes["class"] = "word"
    tag = element.tag if element.tag in _TAGS else "mrow"
    return [tag, attributes or 0, *(map(_tree, element) if len(element) else [text])]

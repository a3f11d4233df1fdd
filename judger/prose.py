"""Tells prose from code and formulas by its content, because any text can be put between fences."""

import re

from judger.tokens import non_space

LONGEST_CODE = 8_000
"""A longer block is split like prose, so that no node is huge."""
_LONGEST_DRAWING = 300
_MOST_COMMENTARY = 1_500
_SHORTEST_WRAPPED = 60
_LOOPING_LINES = 20

# Four plain words in a row, or four signs of a script that has no spaces.
_WORDS = re.compile(r"(?<![\w\\.])[^\W\d_][^\W\d_A-Z]*+(?:(?:['’]|,? )[^\W\d_]++){3,}+|[぀-鿿฀-๿]{4,}+")
_COMMENTARY = re.compile(
    r'"""(?:[^"]++|"(?!""))*+(?:"""|\Z)'
    r"|'''(?:[^']++|'(?!''))*+(?:'''|\Z)"
    r"|/\*(?:[^*]++|\*(?!/))*+(?:\*/|\Z)|(?<!\S)(?:#|// |-- )[^\n]*+"
    r"""|"[^"\n]*+"|(?<![a-z]{2})(?<!I)'[^'\n]*+'"""
)
_STATEMENT = re.compile(
    r"^[ \t]*+(?:(?:async +)?(?:def|class|for|while|if|elif|else|try|except|with)\b[^\n]*:"
    r"|(?:return|import|from|assert|raise|yield|SELECT|FROM|WHERE|>>>)(?![\w,])[^\n]*"
    r"|[A-Za-z_][\w.\[\], ]{0,60}?[-+*/:]?=[^=\n][^\n]*|[A-Za-z_][\w.]*+\([^\n]*|[^\n]*[;{])[ \t\r]*+$",
    re.M,
)
_READS_AS_WORDS = re.compile(
    r"^[ \t]*+(?:(?:def|for|while|if|elif|except|with)\b[^\n]{0,160}:|(?:return|assert|raise|from|import) "
    r"[^\n]{0,160}(?<![.,])|[\w.]{1,40} = [^\n]{0,40}[\[({][^\n]{0,120}[\])}]"
    r"|(?=[^\n]{0,120}[=(])[^\n]{0,120}[;{])[ \t\r]*+$|\bfor \w+(?:, \w+){0,4} in\b|\bnot in\b",
    re.M,
)
_FENCE_LINE = re.compile(r"[`~]{3,}+[\w+#-]{0,12}+(?=\s|\Z)")
_CAPTION = re.compile(r"\\(?:text|mathrm|mbox)[a-z]{0,2}\{[^{}]{0,200}+\}")


def prose_share(text: str) -> float:
    """The share of the text that is runs of plain words."""
    return non_space("".join(_WORDS.findall(text))) / max(non_space(text), 1)


def commentary(block: str) -> int:
    """How many non-space characters of a code block are in comments and strings."""
    return non_space(block) - non_space(_COMMENTARY.sub("", block))


def stays_whole(block: str) -> bool:
    """True if a fenced or indented block is real code, or a small drawing or output.

    Such a block is not split.
    """
    if len(block) > LONGEST_CODE:
        return False
    body = _FENCE_LINE.sub("", block)
    lines = [line for line in map(str.strip, body.splitlines()) if len(line) > 3]
    if len(lines) > _LOOPING_LINES and 3 * len(set(lines)) < len(lines):
        return False
    code = _COMMENTARY.sub("", body)
    if not _STATEMENT.search(code):
        return len(body) <= _LONGEST_DRAWING and prose_share(body) < 0.25 and body.count("=") < 2
    if non_space(body) - non_space(code) > max(_MOST_COMMENTARY, 3 * non_space(code)):
        return False
    # Python's own statements can read as words: "for key in table if key not in seen".
    return non_space("".join(_WORDS.findall(_READS_AS_WORDS.sub("", code)))) < 0.2 * non_space(code)


def wraps_prose(formula: str) -> bool:
    """True if a formula, or inline code, really contains sentences."""
    return len(formula) > _SHORTEST_WRAPPED and prose_share(_CAPTION.sub("", formula)) >= 0.3

"""Stage 1, by plain rules: splits text at line breaks and sentence ends, never inside code or a formula.

Prose is split even between code fences or dollar signs, and a run-on sentence is split too. Every pattern
stops at the next opening mark of its kind, so unclosed marks cost linear time.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

from judger import run_ons
from judger.prose import prose_share, stays_whole, wraps_prose

Span = tuple[int, int]
_FindEnds = Callable[[str, int, int], Iterator[int]]

_FENCE = re.compile(r"(`{3,}|~{3,})([^\s`]*)")
_STATEMENT = r"(?:async +)?(?:def|class|for|while|if|elif|else|try|except|finally|with)\b[^\n]*:[ \t\r]*\n"
_DEEPER = r"(?:[ \t\r]*+\n){0,2}(?P=indent)[ \t]++(?![-*•] )\S[^\n]*+\n?"
_CODE_BLOCK = re.compile(
    rf"^(?P<indent>[ \t]*+)(?:{_STATEMENT}|[^\n]*\) ?\{{[ \t\r]*\n)(?:{_DEEPER})+(?:(?P=indent)\}})?", re.M
)
_PROSE_RESUMES = re.compile(r"\n[ \t\r]*+\n(?=[A-Z][a-z']*,? [A-Za-z]|[一-鿿])")

# A paragraph of plain words inside `$$` shows that the marks were paired wrongly.
_NO_PROSE = r"\n(?![ \t\r]*+\n[A-Z][a-z']*,? [a-z]+ [a-z]+ )"
_INLINE = "|".join(
    [
        r"\\[\\$]",
        rf"\$\$(?:[^$\n]++|\$(?!\$)|{_NO_PROSE})++\$\$",
        rf"\\\[(?:[^\\\n]++|\\[^\[\]]|{_NO_PROSE})*+\\\]",
        rf"\\\((?:[^\\\n]++|\\[^()]|{_NO_PROSE})*+\\\)",
        r"\\begin\{(?P<env>[A-Za-z*]{1,20})\}(?:[^\\]++|\\(?!(?:begin|end)\{(?P=env)\}))*+\\end\{(?P=env)\}",
        # Prices: a closing dollar has no digit after it, and a space before it only if the opening one has.
        r"\$(?:(?! )(?:[^$\\\n]++|\\.)++(?<! )| (?:[^$\\\n]++|\\.)++(?<= ))\$(?!\d)",
        r"`[^`\n]++`",
    ]
)
_CLOSERS = r"[\"'”’)\]*）」』】]{0,4}+"
_STOPS = (
    r"(?P<line>[\n\r\u2028\u2029]\s*+)"
    rf"|(?P<stop>[.!?]{_CLOSERS})(?=[ \t\xa0]++(?P<next>\S))|(?P<wide>[。！？]++{_CLOSERS})"
)
_BRACKETS = r"《[^《》\n]{1,80}+》|(?P<aside>（[^（）\n]{1,120}+）)"
_MARK = re.compile(rf"(?=[\\$`\n\r\u2028\u2029.!?。！？《（])(?:{_INLINE}|{_BRACKETS}|{_STOPS})")
_FIRST_MARK = re.compile(rf"(?=[\\$`\n\r\u2028\u2029.!?。！？])(?:{_INLINE}|{_STOPS})")
_ABBREVIATION = re.compile(
    r"(?:\b(?:e\.g|i\.e|vs|cf|eqs?|eqn|figs?|approx|resp|mrs?|dr|prof|st|viz|w\.r\.t|u\.s|et al)"
    r"|\. \.)\Z",
    re.I,
)
_LIST_NUMBER = re.compile(
    r"[-*#> \t(]*(?:step |case |option |part )?(?:\d{1,3}|[a-z]|[ivx]{1,4})\)?\**", re.I
)
_LONGEST_LIST_NUMBER = 20
_OPENER = re.compile(
    r"(?:so|then|thus|hence|therefore|but|however|wait|now|next|also|let|the|this|that|these|there|we|it|if"
    r"|hmm+|yes|no|ok|okay|yeah|maybe|perhaps|actually|alternatively|since|because|first|right|correct|done"
    r"|i(?= [a-z]|'))\b",
    re.I,
)
_INLINE_NUMBER = re.compile(r"[:,;] \d\Z")
_NEXT_FACTOR = re.compile(r"[A-Za-z]\w?[!_]|[B-HJ-Z]\b")
_LOWER_WORDS = re.compile(r"[a-z']{2,},? [a-z]")
_OPTION = re.compile(r"(?<![\w'])[A-J]\Z")
_CHOSEN = re.compile(r"\b(?:is|be|[Oo]ption|[Cc]hoice|[Aa]nswer:?) [*\"“]{0,2}[A-J]\Z")
_OPTION_TEXT = re.compile(r"(?:[^\s.,;:!?]++ ){0,2}[^\s.,;:!?]++(?:\.|[ \t\r]*+(?:\n|\Z))")
_LOOK_CHARS = 120
_FORMULA = re.compile(rf"(?=[\\$`])(?:{_INLINE})")
_OPENING_MARK = re.compile(r"\$\$?|`|\\[\[(]|\\begin\{[^}]*\}")
_WRAPPER = re.compile(r"[>\s]*+(?:[`~]{3,}+[\w+#-]{0,12}|\$\$|\\[\[\]()]|\\(?:begin|end)\{[\w*]+\})?")
_LONGEST_FORMULA = 1_000
_DEEPEST = 3


def cut(text: str) -> list[Span]:
    """The sentences of `text` as (start, end), in order. They leave out only white space."""
    code = code_spans(text)
    sentences = _spans(text, _ends(text, code, _prose_ends))
    return _spans(text, _divided(text, _without_bare_marks(text, sentences), code))


def cut_by_first_rules(text: str) -> list[Span]:
    """Splits as version 0.1.0 did.

    The LLM judge's cached replies from that version refer to these sentences.
    """
    return _spans(text, _ends(text, _marked_as_code(text), _first_prose_ends))


def _spans(text: str, ends: Iterable[int]) -> list[Span]:
    spans = []
    start = 0
    for end in ends:
        piece = text[start:end]
        if size := len(piece.strip()):
            first = end - len(piece.lstrip())
            spans.append((first, first + size))
        start = end
    return spans


def code_spans(text: str, depth: int = 0) -> list[Span]:
    """The spans of fenced code and of indented blocks, in order. Prose that is marked as code is left out."""
    spans = []
    for start, end in _marked_as_code(text):
        if stays_whole(text[start:end]):
            spans.append((start, end))
        elif depth < _DEEPEST and (inside := text.find("\n", start, end) + 1):
            body = text[inside:end].rstrip("`~")
            spans += [(inside + a, inside + b) for a, b in code_spans(body, depth + 1)]
    return spans


def _marked_as_code(text: str) -> list[Span]:
    spans: list[Span] = []
    start = 0
    for fenced in (*_fenced(text), None):
        end = fenced[0] if fenced else len(text)
        if text.find("\n ", start, end) >= 0 or text.find("\n\t", start, end) >= 0:
            blocks = _CODE_BLOCK.finditer(text, start, end)
            spans += [(block.start(), block.start() + len(block[0].rstrip())) for block in blocks]
        if fenced:
            spans.append(fenced)
            start = fenced[1]
    return spans


def _fenced(text: str) -> Iterator[Span]:
    if "```" not in text and "~~~" not in text:
        return
    opener: re.Match[str] | None = None
    for fence in _FENCE.finditer(text):
        names_language = fence[2][:1].isalpha()
        opens_line = text[max(0, fence.start() - 8) : fence.start()].rstrip(" \t")[-1:] in ("", "\n")
        if opener is None:
            ends_line = text[fence.end() : fence.end() + 1] in ("\n", "\r")
            opener = fence if opens_line or (ends_line and fence[1][0] == "`") else None
        elif fence[1][0] == opener[1][0] and len(fence[1]) >= len(opener[1]):
            if names_language and opens_line:
                yield _unclosed(text, opener, fence.start())
                opener = fence
            else:
                yield opener.start(), fence.end(1)
                opener = None
    if opener:
        yield _unclosed(text, opener, len(text))


def _unclosed(text: str, opener: re.Match[str], limit: int) -> Span:
    """A fence that is never closed ends where a paragraph of prose begins."""
    prose = _PROSE_RESUMES.search(text, opener.end(), limit)
    return opener.start(), opener.start() + len(
        text[opener.start() : prose.start() if prose else limit].rstrip()
    )


def _ends(text: str, code: Iterable[Span], prose_ends: _FindEnds) -> Iterator[int]:
    start = 0
    for code_start, code_end in code:
        yield from prose_ends(text, start, code_start)
        start = code_end
    yield from prose_ends(text, start, len(text))
    yield len(text)


def _prose_ends(text: str, start: int, end: int) -> Iterator[int]:
    for mark in _marks(_MARK, text, start, end):
        if aside := mark["aside"]:  # Text in brackets ends a sentence only if it is a full sentence.
            ends = (
                aside[-2] in "。！？" and mark.start() - start < 3 and not text[start : mark.start()].strip()
            )
        else:
            ends = bool(mark["line"] or mark["wide"] or (mark["stop"] and _ends_sentence(text, start, mark)))
        if ends:
            start = mark.end()
            yield start


def _marks(
    pattern: re.Pattern[str], text: str, start: int, end: int, depth: int = 0
) -> Iterator[re.Match[str]]:
    """The pattern's matches. A formula that is really prose is replaced by the matches inside it."""
    for mark in pattern.finditer(text, start, end):
        if text[mark.start()] not in "\\$`" or (
            len(mark[0]) <= _LONGEST_FORMULA and not wraps_prose(mark[0])
        ):
            yield mark
        elif depth < _DEEPEST and (opener := _OPENING_MARK.match(mark[0])):
            yield from _marks(pattern, text, mark.start() + opener.end(), mark.end() - 1, depth + 1)


def _without_bare_marks(text: str, sentences: list[Span]) -> list[Span]:
    """Joins a line that has only a quote mark, a fence or a formula delimiter to its nearer neighbour."""
    kept: list[Span] = []
    waits = False
    for i, (start, end) in enumerate(sentences):
        bare = text[start] in ">`~$\\" and bool(_WRAPPER.fullmatch(text, start, end))
        leads = bare and i + 1 < len(sentences)
        if leads and kept and not waits:
            leads = text.count("\n", end, sentences[i + 1][0]) < text.count("\n", kept[-1][1], start)
        if waits or (bare and kept and not leads):
            start = kept.pop()[0]
        kept.append((start, end))
        waits = leads
    return kept


def _divided(text: str, sentences: list[Span], code: list[Span]) -> Iterator[int]:
    """The ends of the sentences, and of the parts of those that run on."""
    hidden = _masked(text, code)
    pieces = [hidden[start:end] for start, end in sentences]
    throughout = run_ons.runs_on([piece.replace(run_ons.MASK, "") for piece in pieces] if code else pieces)
    for (start, end), piece in zip(sentences, pieces, strict=True):
        if throughout or (len(piece) > run_ons.LONGEST_CLAUSE and run_ons.may_run_on(piece)):
            masked = _masked(piece, (mark.span() for mark in _marks(_FORMULA, piece, 0, len(piece))))
            wordy = throughout and prose_share(masked) >= 0.2
            limit = run_ons.LONGEST_CLAUSE if wordy else run_ons.LONGEST_SENTENCE
            for first, last in pairwise([0, *run_ons.lost_stops(masked, throughout), len(masked)]):
                yield from (start + first + at for at in run_ons.divide(masked[first:last], limit))
                yield start + last
        else:
            yield end


def _masked(text: str, spans: Iterable[Span]) -> str:
    parts, done = [], 0
    for start, end in spans:
        parts += [text[done:start], run_ons.MASK * (end - start)]
        done = end
    return "".join([*parts, text[done:]])


def _first_prose_ends(text: str, start: int, end: int) -> Iterator[int]:
    for mark in _FIRST_MARK.finditer(text, start, end):
        if mark["line"] or mark["wide"] or (mark["stop"] and _usually_ends(text, start, mark)):
            start = mark.end()
            yield start


def _ends_sentence(text: str, start: int, mark: re.Match[str]) -> bool:
    at, after = mark.start(), mark.start("next")
    before = text[max(start, at - _LOOK_CHARS) : at]
    if "a" <= mark["next"] <= "z":
        if before.endswith("etc") or mark["stop"].rstrip("*")[1:]:
            return False  # The sentence continues after a bracket or a quotation.
        if not before[-2:].isalpha():
            listed = _is_list_number(text, start, at)
            return not listed and _opens_in_lower_case(before, text[at], text, after)
    if text[at] == "!" and not before[-2:].isalpha() and _NEXT_FACTOR.match(text, after):
        return False
    labelled = text[at] == "." and "A" <= before[-1:] <= "J" and not "a" <= mark["next"] <= "z"
    if labelled and _is_option(before, text[after : after + _LOOK_CHARS]):
        return False
    return _usually_ends(text, start, mark)


def _opens_in_lower_case(before: str, stop: str, text: str, after: int) -> bool:
    """After a number or a formula: `so` of "It is 12. so", but not of "at 9 a.m. so" or "(is it 4? no)"."""
    if stop == "!" or "." in before[-2:] or before.count("(") > before.count(")"):
        return False
    words = stop == "." and not before[-1:].isalpha() and _LOWER_WORDS.match(text, after)
    return bool(words or _OPENER.match(text, after)) and not _INLINE_NUMBER.search(before[-3:])


def _is_option(before: str, after: str) -> bool:
    """The letter is one of a row of options, or is put forward with a few words of its content."""
    if not _OPTION.search(before[-2:]) or _OPENER.match(after):
        return False
    previous, following = (f"{chr(ord(before[-1]) + step)}. " for step in (-1, 1))
    in_a_row = f" {following}" in after.partition("\n")[0] if before[-1] == "A" else previous in before
    return in_a_row or bool(_CHOSEN.search(before[-12:]) and _OPTION_TEXT.match(after))


def _is_list_number(text: str, start: int, at: int) -> bool:
    return at - start <= _LONGEST_LIST_NUMBER and bool(_LIST_NUMBER.fullmatch(text, start, at))


def _usually_ends(text: str, start: int, mark: re.Match[str]) -> bool:
    """This must not change, because `cut_by_first_rules` uses it. Corrections go in `_ends_sentence`."""
    at, following = mark.start(), mark["next"]
    if following.islower() and following.isascii() and not text[at - 2 : at].isalpha():
        return False
    if following in "=+/<>×÷≈*.,;:)" and not text.startswith("**", mark.start("next")):
        return False  # A factorial, or the tail of a formula.
    if text[at] == "!":
        return text[at - 2 : at].isalpha() or following.isupper()
    if text[at] == "?":
        return True
    if _is_list_number(text, start, at):
        return False
    return not _ABBREVIATION.search(text, max(start, at - 6), at)

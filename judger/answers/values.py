"""Compares one stated value with the reference: a quantity, a time, an equation, a list or a formula."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from fractions import Fraction
from functools import lru_cache

from judger.answers.check import best_of, same_if, worst_of
from judger.answers.formulas import compare_formulas
from judger.answers.memo import memoised
from judger.answers.notation import CJK, FUNCTIONS, ascii_signs, plain, split_outside_brackets
from judger.answers.numerals import without_inner_and
from judger.answers.quantities import compare_quantities, read_quantity
from judger.answers.question import Question
from schemas.taxonomy import Verdict

_MAX_ITEMS = 60
_SEPARATOR = (
    r"(?<!\\);|(?<![\\\d]),|(?<=\d),(?!(?:\\!)?\d{3}(?!\d))|[、，；和或且]|"
    r"\\text\{,? ?(?:and|or|[和或且]) ?\}|\b(?:and|or)\b|\\q?quad"
)
_EQUALS = r"(?<![<>!])=|≈|\\approx|\\simeq|\\sim(?![a-z])"
_NAME = re.compile(r"[Δ\\]?[A-Za-zΑ-Ωα-ω]+ ?(?:\{\w\})?'*(?:_\w+)?'*(?:\([\w, ]{1,8}\))?")
_WORD = re.compile(
    rf"(?<![\\_A-Za-z])(?!(?:{FUNCTIONS}))(?=[A-Za-z]*[aeiouy])[A-Za-z][a-z]{{2,}}(?![\w{{^])|[{CJK}]"
)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
MOMENT = re.compile(
    rf"\d{{4}}[-/年]\d\d?[-/月]\d\d?日?|\d\d?/\d\d?/\d{{4}}|(?:{_MONTH} {_DAY},?|{_DAY} {_MONTH},?) \d{{4}}|"
    r"\d+(?: ?: ?\d+)+(?: ?[ap]\.?m\b\.?)?",
    re.I,
)
_VECTOR = re.compile(r"\\begin\{([pb]matrix)\}([^&]+?|(?:(?!\\\\).)+?)(?:\\\\\s*)?\\end\{\1\}", re.S)
_WHERE = re.compile(
    r"(?<![A-Za-z\\])(?:(?:attained|achieved|reached|obtained|occurs|occurring) )?(?:at|when)\b"
    r"[ }\\,]{1,6}([A-Za-z\\]{1,7} ?=.*)",
    re.S,
)


@memoised
def bare(text: str) -> str:
    """Without the delimiters of mathematics, emphasis and the sentence's end."""
    text = re.sub(
        r"\\\\|\\[()\[\]]|(?<!\\)\$|\\(?:left|right)\b", lambda found: found[0] * (found[0] == "\\\\"), text
    )
    # The end is matched backwards, which keeps a long run of spaces linear.
    text = re.sub(r"\A(?:[,; ]\\|[\s*`.。,])+", "", text[::-1])[::-1]
    return re.sub(r"\A(?:\\[,; ]|[\s*`])+", "", text)


@lru_cache(maxsize=4096)
def items(text: str) -> tuple[str, ...]:
    """The items of a list; one for a single value. `±` gives two."""
    found: list[str] = []
    for item in map(bare, split_outside_brackets(without_inner_and(bare(text)), _SEPARATOR)):
        signs = re.split(r"\\pm(?![a-z])|±", item)
        found += ["+".join(signs), "-".join(signs)] if len(signs) == 2 else [item]
    return tuple(item for item in found if item)


def sides(text: str) -> list[str]:
    return [bare(side) for side in split_outside_brackets(text, _EQUALS)] or [""]


@memoised
def is_prose(text: str, question: Question) -> bool:
    """It has words that are neither a unit nor a name before an equals sign."""
    if MOMENT.fullmatch(plain(text)):
        return False
    last = (sides(item)[-1] for item in items(text))
    return any(_has_words(side) and not read_quantity(side, question.measured) for side in last)


def is_value(text: str, question: Question) -> bool:
    """True if the text is all mathematics, and not a sentence that ends in an equation."""
    return not is_prose(text, question) and not any(_has_words(side) for side in sides(text)[:-1])


def _has_words(text: str) -> bool:
    formula = "\\" in text and not re.search(r"(?<!_)(?<!_\{)\\(?:text|mbox)", text) and text.isascii()
    words = _WORD.findall(re.sub(r"\\(?:begin|end)\{\w+\}", "", plain(text)))
    return len(words) > (2 if formula else 0) and not (
        len(words) == 1 and re.search(r"[+^*/]", text) and " " not in text
    )


def compare(stated: str, reference: str, question: Question, *, quick: bool = False) -> Verdict:
    """With `quick`, the stated value is one of many candidates, and only a likely match is worked out."""
    stated, reference = bare(stated), bare(reference)
    if _spelling(stated) == _spelling(reference):
        return "correct"
    if MOMENT.fullmatch(plain(reference)):
        return _compare_moments(plain(stated), plain(reference), question)
    if (located := _value_and_place(stated)) and not _WHERE.search(reference) and len(items(reference)) == 1:
        # The question may ask for the value, or for where it is reached.
        value, place = (compare(part, reference, question, quick=quick) for part in located)
        return value if value == place or (question.extreme and place != "correct") else "undecided"
    if ("\\begin" in stated) != ("\\begin" in reference):
        stated, reference = _as_tuples(stated, reference)
    (own_brackets, own), (brackets, wanted) = _collection(stated), _collection(reference)
    if len(own) == len(wanted) == 1:
        return _compare_equations(own[0], wanted[0], question, quick)
    if any(
        _has_words(sides(item)[-1]) and not read_quantity(sides(item)[-1])
        for item in own
        if len(own) != len(wanted)
    ):
        return "undecided"
    if re.search(r"[<>≤≥∪∈]|\\(?:[lg]eq?|cup|in|mid|begin)\b", stated + reference):
        return compare_formulas(stated, reference, question, quick=quick)
    if len(wanted) == 1 and not own_brackets:
        # A hedge between answers is wrong. But a value may be followed by a remark, or by another form.
        verdicts = {compare(item, reference, question, quick=quick) for item in own[:_MAX_ITEMS]}
        if "correct" in verdicts and _one_quantity(own, question):
            return "correct"
        hedge = verdicts == {"correct", "incorrect"} and not (question.measured or "=" in stated)
        return verdicts.pop() if len(verdicts) == 1 else "incorrect" if hedge else "undecided"
    if len(own) != len(wanted) or (own_brackets and brackets and own_brackets != brackets):
        return (
            "undecided"
            if question.measured or ({own_brackets, brackets} == {"()", "[]"} and len(own) > 2)
            else "incorrect"
        )
    return _compare_items(own, wanted, question, question.ordered or brackets not in ("", "{}"), quick)


def _value_and_place(text: str) -> tuple[str, str] | None:
    """`1/2, attained at x = 1`, but not `1 when x = 0, 2 when x = 1`."""
    found = _WHERE.search(text)
    if not found or re.search(r"\b(?:at|when|otherwise|else)\b", found[1]):
        return None
    value = bare(re.sub(r"(?:\\text\{|\\q?quad|\\ |[ ,(]){1,12}$", "", text[: found.start()]))
    return (value, found[1].rstrip(" )")) if value and value.count("{") == value.count("}") else None


def _as_tuples(stated: str, reference: str) -> tuple[str, str]:
    """A matrix of one row or column, in the brackets of the tuple that it is compared with."""
    brackets, _ = _collection(reference if "\\begin" in stated else stated)
    if brackets not in ("()", "[]"):
        return stated, reference

    def listed(found: re.Match[str]) -> str:
        return brackets[0] + ", ".join(re.split(r"&|\\\\", found[2])) + brackets[1]

    return _VECTOR.sub(listed, stated), _VECTOR.sub(listed, reference)


def _one_quantity(listed: Sequence[str], question: Question) -> bool:
    """`2.5 hours, or 150 minutes` is one answer."""
    first, *rest = (read_quantity(item, question.measured) for item in listed[:_MAX_ITEMS])
    exact = question._replace(measured=False)
    return all(
        first and other and first.unit != other.unit and compare_quantities(other, first, exact) == "correct"
        for other in rest
    )


def _spelling(text: str) -> str:
    text = plain(re.sub(r"\\(?:emptyset|varnothing)\b|\\\{ ?\\\}", "∅", text))
    return re.sub(r"(?<!\d) | (?!\d)|(?<!\d)_|^\+(?= ?∞)", "", text)


def _collection(text: str) -> tuple[str, tuple[str, ...]]:
    """A list's brackets and its items."""
    listed = items(text)
    found = re.fullmatch(r"\\?([(\[{])(.*?)\\?([)\]}])", ascii_signs(sides(text)[-1]), re.S)
    if len(listed) == 1 and found and not re.match(r"[^(\[{]*[)\]}]", found[2]):
        inner = items(re.sub(r"(?<=\d),(?=\d)", ", ", found[2]))
        if len(inner) > 1 or (inner and found[1] == "{"):
            return found[1] + found[3], inner
    return "", listed or (text,)


def _compare_items(
    own: Sequence[str], wanted: Sequence[str], question: Question, ordered: bool, quick: bool
) -> Verdict:
    own_names, names = [name_of(item) for item in own], [name_of(item) for item in wanted]
    if all(names) and len(set(names)) == len(names) and set(own_names) == set(names):
        own, ordered = [own[own_names.index(name)] for name in names], True
    if ordered:
        return worst_of(compare(a, b, question, quick=quick) for a, b in zip(own, wanted, strict=True))
    if len(wanted) > _MAX_ITEMS:
        return "correct" if sorted(map(_spelling, own)) == sorted(map(_spelling, wanted)) else "undecided"
    left, verdicts = list(own), list[Verdict]()
    for item in wanted:
        against = [compare(candidate, item, question, quick=quick) for candidate in left]
        verdicts.append(best_of(against))
        if verdicts[-1] == "correct":
            del left[against.index("correct")]
    return worst_of(verdicts)


def name_of(text: str) -> str:
    """The `x` of `x = 2`."""
    first, *rest = sides(text)
    return _spelling(first) if rest and _NAME.fullmatch(plain(first)) else ""


def _compare_equations(stated: str, reference: str, question: Question, quick: bool) -> Verdict:
    own, wanted = sides(stated), sides(reference)
    own_name, name = name_of(stated), name_of(reference)
    renamed = own_name and name and own_name != name and not question.measured
    if len(wanted) == 2 and len(own) == 2 and (renamed or not (name and own_name)):
        whole = compare_formulas(stated, reference, question, quick=quick)
        if whole == "correct" or not (question.measured or renamed):
            return whole
    if len(wanted) > 1 and not name and _spelling(wanted[-1]) == "0":
        return "undecided"
    # In `x = 1/3 ≈ 0.33`, both the exact value and the approximation count as stated.
    forms = own[-2:] if len(own) > 1 + bool(own_name) and re.search(r"≈|\\approx", stated) else own[-1:]
    if question.measured:
        forms = own[1:] or own
    verdicts = [
        _compare_terms(a, b, question, quick) for a in forms[::-1] for b in (wanted[1:] or wanted)[::-1]
    ]
    if "correct" in verdicts:
        return "undecided" if renamed and {own_name, name} <= set("xyz") else "correct"
    return verdicts[0] if len(wanted) == 1 or name or question.measured else "undecided"


def _compare_terms(stated: str, reference: str, question: Question, quick: bool) -> Verdict:
    if _spelling(stated) == _spelling(reference):
        return "correct"
    if {_spelling(stated), _spelling(reference)} == {"∞", "-∞"}:
        return "incorrect"
    (digits, _, base), (wanted_digits, _, wanted_base) = (
        plain(text).partition("_") for text in (stated, reference)
    )
    if (base + wanted_base).isdigit() and (digits + wanted_digits).isdigit():  # 52_8
        if base == question.base and not wanted_base and digits == wanted_digits:
            return "correct"
        return same_if(digits == wanted_digits) if base == wanted_base or not base else "undecided"
    own, wanted = read_quantity(stated, question.measured), read_quantity(reference, question.measured)
    if own and wanted:
        return compare_quantities(own, wanted, question)
    words = [_has_words(text) and not value for text, value in ((stated, own), (reference, wanted))]
    if all(words):
        return "correct" if plain(stated).casefold() == plain(reference).casefold() else "undecided"
    if any(words) or MOMENT.fullmatch(plain(stated)) or (quick and (own or wanted)):
        return "undecided"
    return compare_formulas(stated, reference, question, quick=quick)


def _compare_moments(stated: str, reference: str, question: Question) -> Verdict:
    """Dates, times of day and ratios, none of which is arithmetic."""
    if ":" not in reference:
        own, wanted = _dates(stated), _dates(reference)
        settled = own and wanted and (len(own | wanted) == 1 or not own & wanted)
        return same_if(own == wanted) if settled else "undecided"
    if question.ratio and (fraction := re.fullmatch(r"\(?(\d+)/(\d+)\)?", stated)):
        stated = f"{fraction[1]}:{fraction[2]}"
    stated = re.sub(r"(?i)^(\d\d?)(?= ?[ap]\.?m\b)", r"\1:00", stated)
    if ":" not in stated or not MOMENT.fullmatch(stated):
        return "undecided"
    one, other = ([int(term) for term in re.findall(r"\d+", text)] for text in (stated, reference))
    if question.ratio and any(one) and any(other):
        return same_if(
            [Fraction(term, sum(one)) for term in one] == [Fraction(term, sum(other)) for term in other]
        )
    halves = [re.sub("[^ap]", "", text.lower()) for text in (stated, reference)]
    for terms, half in zip((one, other), halves, strict=True):
        terms += [0] * (3 - len(terms))
        if half:
            terms[0] = terms[0] % 12 + 12 * (half == "p")
    if one != other and not all(halves) and (one[0] % 12, one[1:]) == (other[0] % 12, other[1:]):
        return "undecided"
    return same_if(one == other)


def _dates(text: str) -> set[datetime]:
    """Each way to read a date: 03/05/2024 has two."""
    words = [word[:3] if word.isalpha() else word for word in re.findall(r"\d+|[A-Za-z]{3,}", text)]
    found = set()
    for layout in ("%Y %m %d", "%m %d %Y", "%d %m %Y", "%b %d %Y", "%d %b %Y"):
        with suppress(ValueError):
            found.add(datetime.strptime(" ".join(words), layout))
    return found

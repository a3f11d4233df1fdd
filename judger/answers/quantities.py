"""A number with its unit and its precision, and when two of them are the same answer."""

import math
import re
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from judger.answers import units
from judger.answers.arithmetic import DECIMAL, Number, read_constant, size
from judger.answers.check import best_of
from judger.answers.notation import CJK, FUNCTIONS, plain
from judger.answers.numerals import SCALES, with_digits
from judger.answers.question import Question
from schemas.taxonomy import Verdict

# Measured values move this much with the constants used, such as g = 9.8 or 10.
_MEASURED_SAME = 0.021
_MEASURED_DIFFERENT = 0.1

_MULTIPLES = {"cent": Fraction(1, 100), "dozen": Fraction(12)}
_WRITTEN = re.compile(rf"[-+]? ?({DECIMAL})((?:[eE][-+]?\d+)|(?: ?[*x] ?10\^\(?[-+]?\d+\)?))?")
_UNIT = re.compile(r"(?:[^\W\d_]|[%°'/*() ]|\^\(?-?\d\)?|(?<=[a-z])-(?=[a-z]{2}))+")
_OPERATION = re.compile(
    rf"\b(?:{FUNCTIONS}|or|and|to|plus|minus|times|over|squared|cubed|half|third|quarter)s?\b|[π或和]"
)


class Quantity(NamedTuple):
    value: Number
    unit: str = ""
    digits: int = 0
    """Significant digits as written; 0 for an expression, which is exact."""
    decimal: bool = False
    """Written with a point or a power of ten, so it may have been rounded."""


def quantity(written: str, value: Number, unit: str = "") -> Quantity:
    found = _WRITTEN.fullmatch(written)
    if not found:
        return Quantity(value, units.spelled(unit))
    digits = re.sub(r"\D", "", found[1]).lstrip("0")
    return Quantity(value, units.spelled(unit), len(digits), "." in found[1] or bool(found[2]))


@lru_cache(maxsize=4096)
def read_quantity(text: str, measured: bool = False) -> Quantity | None:
    """Reads a text that is exactly one quantity. Returns None if its letters may be variables."""
    line = re.sub(r"^(?:about|approximately|roughly|exactly|[≈~€£¥约]) ?", "", plain(text)).rstrip(".。")
    line = with_digits(line)
    if not (constant := read_constant(line)):
        return None
    value, end = constant
    tail = line[end:].strip()
    marked = bool(re.search(r"\\(?:text|mathrm|mbox|rm)", text))
    spaced = line[end : end + 1] == " " and not re.search(r"[\\^]", text)
    if tail and not _is_unit(tail, marked, measured or spaced):
        return None
    return quantity(line[:end], value, tail)


def _is_unit(tail: str, marked: bool, letters_allowed: bool) -> bool:
    if not _UNIT.fullmatch(tail) or _OPERATION.search(tail) or tail[0] in "(*^" or len(tail.split()) > 4:
        return False
    words = re.findall(r"[^\W\d]+", tail)
    if marked or tail[0] in "%°'" or re.match(rf"[{CJK}]|(?=[a-z]*[aeiouy])[A-Za-z]{{3}}", tail):
        return True
    return all(map(units.is_symbol, words)) and (letters_allowed or len(tail) > 1)


def commensurable(stated: Quantity, reference: Quantity) -> bool:
    """Both have units, and of one dimension."""
    if not (stated.unit and reference.unit):
        return False
    return converted(stated, reference.unit) is not None


def converted(stated: Quantity, unit: str) -> Quantity | None:
    if stated.unit == unit:
        return stated
    if not (units.is_known(stated.unit) and units.is_known(unit)) or size(stated.value) > 1e300:
        return None
    value = units.convert(float(stated.value), stated.unit, unit)
    return None if value is None else stated._replace(value=value, unit=unit)


def compare_quantities(stated: Quantity, reference: Quantity, question: Question) -> Verdict:
    if stated.unit.replace(" ", "") == reference.unit.replace(" ", ""):
        return _compare_numbers(stated, reference, question)
    if any(q.unit.removesuffix("s") in _MULTIPLES for q in (stated, reference)):
        return _compare_multiples(stated, reference, question)
    if not (stated.unit and reference.unit):
        return _compare_without_unit(stated, reference, question)
    pair = f"{stated.unit} {reference.unit}"
    if "Hz" in pair and re.search(r"rad|rpm|rev", pair):  # pint takes a hertz for a radian a second.
        return "undecided"
    if alike := converted(stated, reference.unit):
        rounded = alike.decimal and alike.digits > 2 and _rounds_to(reference, alike)
        return "correct" if rounded else _compare_numbers(alike, reference, question)
    verdict = _compare_numbers(stated, reference, question)
    if units.is_known(stated.unit) and units.is_known(reference.unit):
        # Natural and Gaussian units differ from SI in dimension.
        return "undecided" if question.measured else "incorrect"
    if verdict == "incorrect" and (units.is_known(stated.unit) or units.is_known(reference.unit)):
        return "undecided"
    return verdict


def _compare_multiples(stated: Quantity, reference: Quantity, question: Question) -> Verdict:
    """50 cents are 0.50, and they are 50 only where cents are what is asked for."""
    unit = stated.unit.removesuffix("s")
    for one, other in ((stated, reference), (reference, stated)):
        if one.unit.removesuffix("s") == "cent" and units.is_known(other.unit):
            return "undecided"  # Cents are a hundredth of money, and no known unit measures money.
    one, other = (
        q._replace(value=q.value * _MULTIPLES.get(q.unit.removesuffix("s"), 1)) for q in (stated, reference)
    )
    verdict = _compare_numbers(one, other, question)
    if verdict == "incorrect" and stated.value == reference.value:
        return "correct" if not unit or unit in question.asks else "undecided"
    return verdict


def _compare_without_unit(stated: Quantity, reference: Quantity, question: Question) -> Verdict:
    """The bare number is read in the other's unit. A share may also be a fraction, and an angle radians."""
    readings = [(stated, reference)]
    unit = stated.unit or reference.unit
    if unit in ("%", "°"):
        factor = Fraction(1, 100) if unit == "%" else math.pi / 180
        one, other = (q._replace(value=q.value * factor) if q.unit else q for q in (stated, reference))
        readings.append((one, other))
    verdict = best_of(_compare_numbers(one, other, question) for one, other in readings)
    if verdict == "incorrect" and question.measured and _same_digits(stated.value, reference.value):
        return "undecided"
    return verdict


def _same_digits(one: Number, other: Number) -> bool:
    if not (one and other):
        return False
    orders = _magnitude(one) - _magnitude(other)
    return abs(orders - round(orders)) < 0.01


def _magnitude(value: Number) -> float:
    top, bottom = size(value).as_integer_ratio()
    return math.log10(top) - math.log10(bottom)


def _compare_numbers(stated: Quantity, reference: Quantity, question: Question) -> Verdict:
    one, other = Fraction(stated.value), Fraction(reference.value)
    if one == other:
        return "correct"
    apart = abs(one - other) / max(abs(one), abs(other))
    inexact = isinstance(stated.value, float) or isinstance(reference.value, float)
    if inexact and apart < 1e-11:
        return "correct"
    if not (one and other):
        # Zero reached through roots is zero only to the precision of a float.
        return "undecided" if inexact and abs(one - other) < 1e-11 else "incorrect"
    if any(one == other * SCALES[word] for word in question.asks.intersection(SCALES)):
        return "undecided"  # Asked "how many millions", the reference may be 18 for 18 million.
    if question.measured:
        return _compare_measured(stated, reference, apart)
    if reference.decimal and _rounds_to(stated, reference):
        return (
            "correct" if question.rounds or reference.digits >= (2 if reference.unit else 4) else "undecided"
        )
    if stated.decimal and _rounds_to(reference, stated):
        if reference.digits:  # The reference shows how many digits are wanted.
            return "incorrect" if question.rounds or stated.digits < 3 else "undecided"
        return "correct" if stated.digits >= 3 else "undecided"
    return "incorrect"


def _compare_measured(stated: Quantity, reference: Quantity, apart: Fraction) -> Verdict:
    counts = all(q.digits and not q.decimal for q in (stated, reference))
    if counts and not units.is_known(reference.unit):
        return "undecided" if apart <= _MEASURED_SAME else "incorrect"
    if not (stated.digits or reference.digits):
        return "incorrect"
    rounded = _rounds_to(stated, reference) or (stated.digits > 1 and _rounds_to(reference, stated))
    if apart <= _MEASURED_SAME or (rounded and apart <= _MEASURED_DIFFERENT):
        return "correct"
    # A sign is often a convention, and a bare power of ten an order of magnitude.
    opposite = apart > 2 - _MEASURED_SAME
    order = not reference.digits and _same_digits(reference.value, 1) and apart < 0.9
    return "undecided" if rounded or opposite or order or apart <= _MEASURED_DIFFERENT else "incorrect"


def _rounds_to(precise: Quantity, rounded: Quantity) -> bool:
    if not (rounded.digits and rounded.value):
        return False
    step = Fraction(10) ** (math.floor(_magnitude(rounded.value) + 1e-12) - rounded.digits + 1)
    return abs(Fraction(precise.value) - Fraction(rounded.value)) <= step / 2

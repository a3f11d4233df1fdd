"""Reads constant arithmetic in plain notation, exactly where it is rational, and without sympy."""

import math
import re
from fractions import Fraction

from judger.answers.numerals import SCALES

Number = Fraction | float

DECIMAL = r"(?:[1-9]\d{0,2}(?:,\d{3})+(?!\d|,\d)|\d+)(?:\.\d+)?|\.\d+"
_NUMBER = re.compile(
    rf"({DECIMAL})(?:[eE]([-+]?\d{{1,3}})(?!\d)| ?({'|'.join(SCALES)})| ([1-9]\d?/[1-9]\d?)(?![\d./]))?", re.A
)
_SUM = re.compile(r" ?([-+]) ?")
_PRODUCT = re.compile(r" ?([*/]) ?| x (?=\d)| ?(?=sqrt|π)|(?=\()|(?<=\)) (?=\()")
_POWER = re.compile(r" ?\^ ?")
_SIGN = re.compile(r"[-+] ?")
_OPEN = re.compile(r"(sqrt ?)?(?:\( ?|(?<=sqrt)\[)")
_CLOSE = re.compile(r" ?[)\]]")
_MAX_BITS = 40_000
_MAX_EXPONENT = 10**7
_MAX_DEPTH = 30


class _Unreadable(Exception):
    pass


def size(value: Number) -> Fraction:
    return abs(Fraction(value))


def read_constant(text: str, start: int = 0) -> tuple[Number, int] | None:
    """The value of the longest expression that begins at `start`, and where it ends."""
    try:
        value, end = _sum(text, start, 0)
    except (_Unreadable, ArithmeticError, ValueError):
        return None
    return (value, end) if isinstance(value, Fraction) or math.isfinite(value) else None


def is_astronomical(text: str) -> bool:
    """It has a power such as 9^9^9, which no algebra system can work out."""
    for operator in _POWER.finditer(text):
        try:
            if size(_power(text, operator.end(), 0)[0]) > _MAX_EXPONENT:
                return True
        except OverflowError:
            return True
        except (_Unreadable, ArithmeticError, ValueError):
            continue
    return False


def _sum(text: str, at: int, depth: int) -> tuple[Number, int]:
    value, at = _product(text, at, depth)
    while operator := _SUM.match(text, at):
        try:
            other, at = _product(text, operator.end(), depth)
        except _Unreadable:
            break
        value = value + other if operator[1] == "+" else value - other
    return value, at


def _product(text: str, at: int, depth: int) -> tuple[Number, int]:
    value, at = _power(text, at, depth)
    while operator := _PRODUCT.match(text, at):
        try:
            other, at = _power(text, operator.end(), depth)
        except _Unreadable:
            break
        value = value / other if operator[1] == "/" else value * other
        _guard_size(value, 1)
    return value, at


def _power(text: str, at: int, depth: int) -> tuple[Number, int]:
    if depth > _MAX_DEPTH:
        raise OverflowError
    if sign := _SIGN.match(text, at):
        value, at = _power(text, sign.end(), depth + 1)
        return -value if sign[0][0] == "-" else value, at
    value, at = _atom(text, at, depth)
    if operator := _POWER.match(text, at):
        exponent, at = _power(text, operator.end(), depth + 1)
        _guard_size(value, exponent)
        value = value ** int(exponent) if exponent % 1 == 0 else math.pow(value, exponent)
    return value, at


def _guard_size(value: Number, exponent: Number) -> None:
    bits = max(part.bit_length() for part in value.as_integer_ratio())
    if bits * size(exponent) > _MAX_BITS:
        raise OverflowError


def _atom(text: str, at: int, depth: int) -> tuple[Number, int]:
    if number := _NUMBER.match(text, at):
        digits, exponent, scale, part = number.groups()
        if number[0].isdigit():  # Most numbers are, and parsing a fraction is slow.
            return Fraction(int(digits)), number.end()
        exact = Fraction(f"{digits.replace(',', '')}e{exponent or 0}")
        return exact * SCALES.get(scale, 1) + Fraction(part or 0), number.end()
    if text.startswith("π", at):
        return math.pi, at + 1
    if opening := _OPEN.match(text, at):
        value, at = _sum(text, opening.end(), depth + 1)
        if close := _CLOSE.match(text, at):
            return math.sqrt(value) if opening[1] else value, close.end()
    raise _Unreadable

"""Numbers written in English or Chinese words."""

import re
from collections.abc import Callable

from judger.answers.memo import memoised

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
SCALES |= {"千万": 10**7, "百万": 10**6, "万亿": 10**12, "万": 10**4, "萬": 10**4, "亿": 10**8, "億": 10**8}
_ENGLISH = {word: i for i, word in enumerate(_SMALL.split())}
_ENGLISH |= {word: 20 + 10 * i for i, word in enumerate(_TENS.split())}
_DIGITS = {sign: i for i, sign in enumerate("零一二三四五六七八九")} | {"〇": 0, "两": 2}
_PLACES = {"十": 10, "百": 100, "千": 1000}

# Without the ASCII flag, ignoring case would also match letters such as the Turkish dotless i.
_WORD = rf"(?a:{'|'.join(_ENGLISH)}|hundred|thousand|million)\b"
_BELOW_100 = rf"(?:{'|'.join(_ENGLISH)})\b"
_NUMERAL = "[零〇一二两三四五六七八九十][零〇一二两三四五六七八九十百万萬亿億千]{0,24}"
# These match only where a result is expected, because "one" and 一 are usually not numbers.
_IN_ENGLISH = re.compile(
    r"\b(?:^|(?<=\bis )|(?<=\bbe )|(?<=\bare )|(?<=\bhas )|(?<=\bhave )|"
    r"(?<=\bget )|(?<=\bequals )|(?<=: ))(minus |negative )?"
    rf"(?={_BELOW_100})({_WORD}(?:[ -](?:and )?{_WORD}){{0,12}})"
    r"(?![ -](?:of|way|half|third|quarter|oh\b))",
    re.I,
)
_IN_CHINESE = re.compile(
    rf"(?:^|(?<=[是为有共于得:]))(负)?(?:(百|{_NUMERAL})分之)?({_NUMERAL})"
    r"(?:点([零〇一二三四五六七八九]+))?(?![共定致样般些直])"
)
_ANYWHERE = re.compile(rf"\b{_WORD}(?:[ -]{_WORD}){{0,12}}|{_NUMERAL}", re.I)
_INNER_AND = re.compile(
    rf"\b(hundred|thousand|million) and (?={_BELOW_100}(?:[ -]{_BELOW_100})?(?![ -]{_WORD}))", re.I
)
_ONE = ("one", "一")

_GAP = r"(?:\\(?:text|mathrm)\{|\\[, ]|[{} ~]){0,6}"
_COMPOUNDS = (
    ("hour", "hours?|hrs?|h", "minute", "minutes?|mins?", 60),
    ("minute", "minutes?|mins?", "second", "seconds?|secs?|s", 60),
    ("feet", "feet|foot|ft", "inch", "inch(?:es)?", 12),
)
_WHOLE = r"(?<![\w.,/^-])(\d{1,9})"
_SHARES = {"half": 2, "halve": 2, "third": 3, "quarter": 4, "fourth": 4, "fifth": 5, "sixth": 6}
_SHARES |= {"seventh": 7, "eighth": 8, "ninth": 9, "tenth": 10, "hundredth": 100, "thousandth": 1000}
NUMBER_WORDS = (*_ENGLISH, *_SHARES, "hundred", "thousand", "million", "billion", "trillion")
_DIGIT = "|".join(_SMALL.split()[:10])
_SHARE = rf"(an?|{_DIGIT}|\d{{1,3}})[ -]({'|'.join(_SHARES)})s?\b"
_SAID = r"(?:(?<=[Aa]nswer is )|(?<=[Aa]nswer: )|(?<=boxed\{)|^)"
_ENDS = r"(?=\.(?!\d)|\}|$)"
# A pattern is tried only on a text that contains one of its cues, which is far quicker than a search.
_WORDINGS: tuple[tuple[tuple[str, ...], str, str | Callable[[re.Match[str]], str]], ...] = (
    (("minus ", "negative "), r"(?:(?<=\bis )|(?<=\bbe )|(?<=: )|^)(?:minus|negative) (?=\d)", "-"),
    (
        (" 0",),
        rf"{_SAID}-?[1-9]\d{{0,2}}(?: \d{{3}})*(?: 0\d\d)(?: \d{{3}})*{_ENDS}",
        lambda f: f[0].replace(" ", ""),
    ),
    ((" and ",), rf"(?<![\w.,/^])(\d{{1,9}}) and {_SHARE}", lambda f: f"({f[1]}+{_share(f[2], f[3])})"),
    (tuple(_SHARES), rf"(?<=\bis ){_SHARE}{_ENDS}", lambda f: _share(f[1], f[2])),
    ((" point ",), rf"\b({_DIGIT}) point ({_DIGIT}){_ENDS}", lambda f: f"{_ENGLISH[f[1]]}.{_ENGLISH[f[2]]}"),
    ((" out of ", " in "), rf"{_SAID}(\d+) (?:out of|in) (\d{{1,3}}){_ENDS}", r"\1/\2"),
    ((" squared", " cubed"), rf"{_WHOLE} (squared|cubed)\b", lambda f: f"{f[1]}^{2 + (f[2] == 'cubed')}"),
    ((" to the power",), rf"{_WHOLE} to the power of (\d+)", r"\1^{\2}"),
    ((" factorial",), rf"{_WHOLE} factorial\b", r"\1!"),
    ((" hundred",), rf"{_WHOLE} hundred{_ENDS}", r"\g<1>00"),
    ((" below zero",), rf"{_WHOLE} below zero\b", r"-\1"),
    (("square root of ", "根号"), r"(?:\b(?:the )?square root of |根号)(\d+(?:\.\d+)?)", r"sqrt(\1)"),
    (
        ("twice", "half of"),
        rf"{_SAID}(twice|half of) (\d+){_ENDS}",
        lambda f: f"{f[2]}{'*' if f[1] == 'twice' else '/'}2",
    ),
    (("个半",), r"(?<![\d.])(\d+)个半(?=小时)", r"\1.5"),
    (("千",), r"(?<![\d.])(\d+)千(?=。|$)", r"\g<1>000"),
)


@memoised
def joined(text: str, asks: frozenset[str]) -> str:
    """A value of several words as one number: `1 hour 30 minutes`, `3 and a half`, `minus 5`, `5 squared`."""
    for large, larges, small, smalls, factor in _COMPOUNDS:
        pattern = rf"(?=\d){_WHOLE}({_GAP}(?:{larges}),?{_GAP}(?:and{_GAP})?)(\d\d?)({_GAP})(?:{smalls})\b"
        for found in reversed(list(re.finditer(pattern, text))):
            if found[2].count("{") == found[2].count("}"):
                total = int(found[1]) * factor + int(found[3])
                value, unit = (f"({total}/{factor})", large) if large in asks else (str(total), small)
                text = f"{text[: found.start()]}{value}{found[4] or ' '}{unit}{text[found.end() :]}"
    for cues, pattern, replacement in _WORDINGS:
        if any(cue in text for cue in cues):
            text = re.sub(pattern, replacement, text)
    return text


def _share(count: str, share: str) -> str:
    return f"{count if count.isdigit() else _ENGLISH.get(count, 1)}/{_SHARES[share]}"


@memoised
def with_digits(text: str) -> str:
    """`is twenty-one` becomes `is 21`, and `是三分之一` becomes `是(1/3)`."""
    text = _IN_ENGLISH.sub(_english, text)
    return text if text.isascii() else _IN_CHINESE.sub(_chinese, text)


def without_inner_and(text: str) -> str:
    """`one hundred and one` is one number, but `two million and three million` is a list."""
    return _INNER_AND.sub(r"\1 ", text)


def all_in_digits(text: str) -> str:
    """Like `with_digits`, but for numbers anywhere in the text.

    It removes commas between thousands, and leaves a single "one" as a word.
    """
    text = _ANYWHERE.sub(lambda found: found[0] if found[0].lower() in _ONE else with_digits(found[0]), text)
    return re.sub(r"(?<=\d),(?=\d{3}\b)", "", text)


def _english(found: re.Match[str]) -> str:
    words = re.findall(r"\w+", found[2].lower())
    if not {"hundred", *SCALES} & set(words):
        if "and" in words:
            return found[0]
        # Only a unit after tens adds up. Two groups of two digits are a year: nineteen eighty-four.
        groups: list[int] = []
        for value in map(_ENGLISH.__getitem__, words):
            if groups and groups[-1] >= 20 and groups[-1] % 10 == 0 and 0 < value < 10:
                groups[-1] += value
            else:
                groups.append(value)
        if len(groups) > 1:
            year = len(groups) == 2 and min(groups) >= 10 and not found[1]
            return f"{groups[0]}{groups[1]}" if year else found[0]
    total = group = 0
    for word in words:
        if word in SCALES:
            total, group = _scaled(total, group, SCALES[word]), 0
        else:
            group = group * 100 if word == "hundred" else group + _ENGLISH.get(word, 0)
    return f"{'-' if found[1] else ''}{total + group}"


def _scaled(total: int, amount: int, scale: int) -> int:
    """A scale multiplies all before it that is smaller, as in "one thousand million"."""
    return (total + amount) * scale if total < scale else total + amount * scale


def _chinese(found: re.Match[str]) -> str:
    sign, below, whole, decimals = found.groups()
    number = f"{'-' if sign else ''}{_whole(whole)}"
    if decimals:
        number += "." + "".join(str(_DIGITS[digit]) for digit in decimals)
    if below:
        return f"{number}%" if below == "百" else f"({number}/{_whole(below)})"
    return number


def _whole(numeral: str) -> int:
    total = group = digits = 0
    for sign in numeral:
        if sign in _DIGITS:
            digits = digits * 10 + _DIGITS[sign]
        elif sign in _PLACES:
            group, digits = group + (digits or 1) * _PLACES[sign], 0
        else:
            total = _scaled(total, group + digits, SCALES[sign])
            group = digits = 0
    place = (_PLACES | SCALES).get(numeral[-2:-1])
    if place and numeral[-1] in _DIGITS:  # 三万五 is 35,000.
        digits *= place // 10
    return total + group + digits

"""Checks a passage against a reference in words: yes or no, a name, or prose."""

import re
import unicodedata

from judger.answers.check import NO_ANSWER, Check, compared, same_if
from judger.answers.memo import memoised
from judger.answers.notation import BOLD, plain
from judger.answers.question import Question, stems
from judger.answers.statements import RETRACTION, SUPPOSED, marked, sentences
from judger.answers.values import items

_POLES = {
    **dict.fromkeys(("yes", "true", "是", "是的", "对", "正确", "能"), True),
    **dict.fromkeys(("no", "false", "否", "不是", "错", "错误", "不能"), False),
}
_OPENS = re.compile(rf"\W*({'|'.join(sorted(_POLES, key=len, reverse=True))})(?:\s*$|\s*[,.!:;—。(-])", re.I)
_NEGATION = re.compile(
    r"\b(?:not|no|never|cannot|neither|nor|without|instead of|rather than|than)\b|n't\b|[不没非无]", re.I
)
_DOUBT = re.compile(r"\?|\b(?:whether|or|either|might think|tempting|mistak\w+|misconception)\b", re.I)
_CONTRAST = re.compile(r"\b(?:but|however|actually|although|instead|other|another|remaining)\b|但", re.I)
_CLAUSE = re.compile(r"[,;:()—]| but | because | since ")
_NAME = r"[A-Z][\w'.-]*(?: (?:of |the |de )?[A-Z][\w'.-]*){0,3}"
_OTHER_PLACE = r"\b(?:New|(?:North|South|East|West)(?:ern)?|Central|Equatorial|Upper|Lower) "
_ONE_THOUGHT_CHARS = 400
_STRESSED = re.compile(r"\*\*([^*\n:：]{1,60})\*\*(?![:：])|《([^《》]{1,60})》")
_LIST_AMENDED = re.compile(r"\b(?:wrong|incorrect|false|also|too|plus|as well)\b")
_PROSE = "the reference is prose"
UNSETTLED_PROSE = Check("undecided", f"{_PROSE}, which only an LLM judge can settle", needs_llm=True)


@memoised
def _key(text: str) -> str:
    text = plain(text).casefold()
    if not text.isascii():
        unaccented = re.sub("(?<=[a-z])[\u0300-\u036f]+", "", unicodedata.normalize("NFD", text))
        text = unicodedata.normalize("NFC", unaccented)
    words = re.findall(r"\w+[+#]*", text)
    return " ".join(words[1:] if len(words) > 1 and words[0] in ("the", "a", "an") else words)


def polarity(text: str) -> bool | None:
    return _POLES.get(_key(text))


def check_yes_or_no(passage: str, reference: str, asked: str) -> Check:
    said = [statement.text for statement in marked(passage)]
    lines = sentences(plain(passage))
    concluded = re.findall(
        r"\b(?:so|thus|therefore|hence|conclusion),?:? ((?:yes|no)\b.?)", plain(passage), re.I
    )
    for text in (*said, *concluded[::-1], *BOLD.findall(passage)[::-1], *lines[:1], *lines[-1:]):
        if opening := _OPENS.match(plain(text)):
            return compared(same_if(_POLES[opening[1].lower()] == polarity(reference)), opening[1], reference)
    echo = _echo(lines, asked)
    if echo is None:
        return NO_ANSWER
    return compared(same_if(echo == polarity(reference)), "yes" if echo else "no", reference)._replace(
        needs_llm=True
    )


def _echo(lines: list[str], asked: str) -> bool | None:
    """Reads yes or no from a sentence that restates the question: "We cannot conclude that …"."""
    clause = re.findall(
        r"(?:^|[.,] )((?:is|are|can|does|do|did|will|was|must|should) [^.,?]+)\?", asked, re.I
    )
    wanted = set(stems(clause[-1])) if clause and not _NEGATION.search(clause[-1]) else set()
    for line in reversed(lines) if len(wanted) > 1 else ():
        if wanted <= set(stems(line)) and not _DOUBT.search(line):
            denials = len(_NEGATION.findall(line))
            return False if denials == 1 else None
    return None


def contains(passage: str, phrase: str) -> bool:
    """Some sentence has every word of the phrase, and neither denies, doubts nor supposes it."""
    return any(_asserts(line, phrase) for line in sentences(plain(passage)))


def _asserts(line: str, phrase: str) -> bool:
    phrase = plain(phrase)
    wanted = stems(phrase)
    if not wanted or not set(wanted) <= set(stems(line)) or "?" in line:
        return False
    clauses = [clause for clause in _CLAUSE.split(line) if set(wanted) & set(stems(clause))]
    denied = any(_denies(clause, wanted) for clause in clauses)
    return denied == bool(_NEGATION.search(phrase)) and not any(map(_DOUBT.search, clauses))


def _denies(clause: str, wanted: tuple[str, ...]) -> bool:
    negation = _NEGATION.search(clause)
    if not negation:
        return bool(re.search(r"\b(?:wrong|incorrect|false|worse)\b", clause))
    return bool(set(wanted) & set(stems(clause[negation.end() :]))) or "than" not in negation[0]


def check_words(passage: str, reference: str, question: Question) -> Check:
    wanted = plain(reference).rstrip(".")
    said = [plain(statement.text) for statement in marked(passage)][:1]
    if _key(said[0] if said else passage) == _key(wanted):
        return compared("correct", said[0] if said else passage.strip(), reference)
    if not said and (other := _opens_with_another(passage, wanted, question)):
        return compared("undecided", other, reference)
    if re.fullmatch(rf"{_NAME}|[!-~]{{1,30}}|\w{{1,4}}", wanted):
        return _check_name(said, sentences(plain(passage)), wanted, question)
    listed = list(map(_key, items(wanted)))
    own = list(map(_key, items(said[0] if said else plain(passage)))) if len(listed) > 1 else []
    if own and sorted(own) == sorted(listed):
        return compared(same_if(own == listed or not question.ordered), ", ".join(own), reference)
    short = len(passage) <= _ONE_THOUGHT_CHARS
    conclusion = plain(passage) if short else " ".join(said or sentences(plain(passage))[-1:])
    claim = said[0] if said else conclusion
    entries = _entries(wanted, question)
    found = _lists(claim, entries, question.ordered) if entries else _says(claim, wanted)
    if found:
        return Check("correct", f"{_PROSE}, and the conclusion states it", True, conclusion)
    return UNSETTLED_PROSE._replace(stated=said[0] if said else None)


def _opens_with_another(passage: str, wanted: str, question: Question) -> str | None:
    """What the first sentence puts forward, in bold or as a title, if the reference only comes up later."""
    first, *rest = sentences(passage) or [""]
    words = set(stems(wanted))
    if not rest or words & set(stems(plain(first))) - question.asks or _key(wanted) in _key(first):
        return None
    for found in _STRESSED.finditer(first):
        text = found[1] or found[2]
        if re.search(r"[^\W\d]", first[: found.start()]) and set(stems(text)).isdisjoint(question.asks):
            return text
    return None


def _entries(wanted: str, question: Question) -> list[str]:
    """The items of a reference that is a list of words. Words that are to be sorted may lack commas."""
    listed = list(items(wanted))
    if len(listed) == 1 and question.ordered and re.fullmatch(r"[a-z'&]+(?: [a-z'&]+){2,}", wanted):
        return wanted.split()
    if not re.search(r"[,、 ]", wanted):  # 和 may be part of a name.
        return []
    longest = max((len(item.split()) for item in listed), default=0)
    return listed if len(listed) > 1 and longest <= (2 if len(listed) > 2 else 1) else []


def _lists(text: str, entries: list[str], ordered: bool) -> bool:
    """True if the text's last run of these entries has all of them, and is not part of a longer list."""
    wanted = [re.sub("^(?:the|an?) ", "", entry.casefold()) for entry in entries]
    entry = rf"(?<![a-z])(?:{'|'.join(map(re.escape, sorted(wanted, key=len, reverse=True)))})(?![a-z])"
    text = text.casefold()
    runs = list(re.finditer(rf"{entry}(?:(?:[ ,、和与]|\band\b|\bthe\b){{1,6}}{entry})+", text))
    if not runs or (
        (own := re.findall(entry, runs[-1][0])) != wanted and (ordered or sorted(own) != sorted(wanted))
    ):
        return False
    before, after = text[: runs[-1].start()], text[runs[-1].end() :]
    line = sentences(before[-200:] + "x")[-1]
    if _NEGATION.search(line) or RETRACTION.search(after) or _LIST_AMENDED.search(after) or after[:1] == "?":
        return False
    if "," not in runs[-1][0] and len(wanted) > 2 and text.isascii():  # Words between spaces.
        leads = re.search(r"(?<!\bis)(?<!\bare)(?<!\bso)(?<=\w),? $", before[-20:])
        return not leads and not re.match(r",? \w", after)
    longer = re.search(r"(?<!\bso)[,、和与] ?$|\band $", before[-20:]) or re.match(
        r" ?(?:[,、和与]|and\b|or\b)", after
    )
    return not longer


def _says(conclusion: str, wanted: str) -> bool:
    """It asserts the reference as one phrase, and says nothing against it afterwards.

    The same words scattered over a sentence can as well belong to a wrong answer.
    """
    phrase, lines = " ".join(stems(wanted)), sentences(conclusion)
    holding = [i for i, line in enumerate(lines) if f" {phrase} " in f" {' '.join(stems(line))} "]
    if not holding or not _asserts(lines[holding[-1]], wanted):
        return False
    rest = " ".join(lines[holding[-1] :])
    return not any(cue.search(rest) for cue in (_CONTRAST, RETRACTION, SUPPOSED))


def _check_name(said: list[str], lines: list[str], wanted: str, question: Question) -> Check:
    """Looks for the name in the marked sentence, in restatements of the question, and at both ends."""
    overlap = [len(question.asks & set(stems(line))) for line in lines]
    echoes = [line for line, shared in zip(lines, overlap, strict=True) if shared * 2 > len(question.asks)]
    named = [line for line, shared in zip(lines, overlap, strict=True) if shared]
    rival = None
    for line in (*said, *echoes[:1], *echoes[::-1], *named[::-1], *lines[-1:], *lines[:1]):
        if longer := _longer_name(line, wanted, marked=line in said):
            return compared("undecided", longer, wanted)
        if _asserts(line, wanted) and _key(wanted) in _key(line):
            verdict = compared("undecided" if rival else "correct", rival or wanted, wanted)
            return verdict._replace(needs_llm=True)
        rival = rival or _other_name(line, wanted, question, whole=line in said or len(lines) == 1)
        if rival and line in said:
            break
    if rival:
        return compared("incorrect", rival, wanted)._replace(needs_llm=True)
    return compared("undecided", said[0], wanted) if said else NO_ANSWER


def _longer_name(line: str, wanted: str, *, marked: bool) -> str | None:
    """Finds a phrase that contains the name but means something else: West Virginia, the day after Monday."""
    name = re.escape(wanted)
    derived = rf"^(?:the \w+ (?:after|before) {name}|{name}'s \w+|{name} and {_NAME}|{_NAME} and {name})$"
    found = re.search(_OTHER_PLACE + name, line) or (re.search(derived, line) if marked else None)
    return found[0] if found else None


def _other_name(line: str, wanted: str, question: Question, *, whole: bool) -> str | None:
    """A proper name that is put forward and is not the wanted one, nor part of it, nor an abbreviation."""
    found = re.search(rf"\bis ({_NAME})$", line.rstrip(".!"))
    name = found[1] if found else line.rstrip(".!") if whole else ""
    if not (re.fullmatch(_NAME, name) and re.fullmatch(_NAME, wanted)) or name.isupper() or wanted.isupper():
        return None
    own = set(stems(name))
    return (
        None
        if not own or own <= question.asks or {s[:4] for s in own} & {s[:4] for s in stems(wanted)}
        else name
    )

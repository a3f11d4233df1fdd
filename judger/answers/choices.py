"""Checks a passage against the right options of a multiple-choice question."""

import re
from functools import lru_cache
from typing import NamedTuple

from judger.answers.check import NO_ANSWER, Check, compared, same_if
from judger.answers.maths import as_quantity, formulas_in
from judger.answers.notation import CJK, plain
from judger.answers.question import Question
from judger.answers.results import results
from judger.answers.statements import SUPPOSED, marked, sentence_before, sentences
from judger.answers.values import bare, compare, is_prose

_SERIES = ("ABCDEFGHIJ", "abcdefghij", "123456789")
_SELECTS = re.compile(r"\b(?:select|choose|options?|choices?|of the following|of these)\b|选", re.I)
_AND = r"(?:[,、/&和与及 ]|\band\b)"
_NAMED = r"(?i:options?|choices?|answer|statement|letter|choose|select|pick|box|go with)|选项|选择|选"
_RIGHT = re.compile(
    r"[.:)' ]*(?:\([^()]{0,60}\) ?)?(?:(?:is|are|seems?|remains?|"
    r"appears?|looks?|must|should|would|to|be|all|both|indeed|"
    r"a|the|only|most|more|definitely|likely|still|direct) )*(?i:correct|"
    r"true|right|answer|best|appropriate|accurate|match|holds)|"
    r" ?(?:选项|项)?[都均是为也]*(?:正确|对(?!应|于|比)|成立|符合)"
)
_WRONG = re.compile(
    r"\b(?:not|no|incorrect|false|wrong|invalid|out|eliminat\w+|"
    r"neither|cannot|tempting|whether|check)\b|n't|[不错假?]|排除",
    re.I,
)
_PRONOUN = re.compile(
    r"(?<!ption )(?<!hoice )\bI(?: (?:believe|think|guess|suppose|reckon|would say),?(?= )|(?=['’][a-z]"
    r"| (?:am|have|had|do|don|can|could|will|need|choose|chose|pick|select|got|get|mean|said)\b))"
)
_CLOSING = re.compile(r"(?:=>|⇒|∴|\b(?:[Ss]o|[Tt]hus|[Hh]ence|[Tt]herefore),?) ?\(?([A-J])\)?\.?$")


class Choices(NamedTuple):
    options: tuple[tuple[str, str], ...]
    """Each label in upper case, with its content where the question shows it."""
    right: frozenset[str]


@lru_cache(maxsize=512)
def read_choices(asked: str, reference: str, question: Question) -> Choices | None:
    """Null unless the reference names options of the question, by label or by content."""
    wanted = plain(reference).rstrip(".")
    for series in _SERIES:
        options = _options(asked, series)
        if not options or (series[0] == "1" and not _SELECTS.search(asked)):
            continue
        if right := _labels(wanted, "".join(label for label, _ in options)):
            return Choices(options, right)
        same = [label for label, text in options if _tokens(text) == _tokens(wanted)]
        if len(same) == 1 and series[0] != "1":
            return Choices(options, frozenset(same))
    # The options may have been given in a picture or a system prompt.
    single = re.fullmatch(r"\(?[A-E]\)?|\([a-jF-J]\)", wanted)
    if single or (_SELECTS.search(asked) and re.fullmatch(r"[A-J](?:,? ?[A-J])*", wanted)):
        unseen = tuple((label, "") for label in _SERIES[0])
        return Choices(unseen, frozenset(re.findall("[A-J]", wanted.upper())))
    return None


def _options(asked: str, series: str) -> tuple[tuple[str, str], ...]:
    """The last run of labels in order. Those that open lines win over those within one."""
    asked = re.sub(r"\\(?:text|textbf|mathrm) ?\{ ?(\(\w\))\\? ?\}|\\q?quad|\*\*", r" \1 ", asked)
    label = rf"(?:[(（\[]([{series}]) ?[)）\]]|([{series}])(?:[):、．：]|\.(?!(?<=\d\.)\d)))"
    for before in (r"^[ \t*-]*", r"(?<![A-Za-z\d_^'(])"):
        run: list[re.Match[str]] = []
        best: list[re.Match[str]] = []
        for found in re.finditer(before + label, asked, re.M):
            place = series.index(found[1] or found[2])
            run = [found] if place == 0 else [*run, found] if place == len(run) else run
            best = run if len(run) > 1 else best
        if best:
            ends = [found.start() for found in best[1:]] + [len(asked)]
            texts = [
                asked[found.end() : end].strip().split("\n")[0] for found, end in zip(best, ends, strict=True)
            ]
            return tuple((series[i].upper(), bare(text)) for i, text in enumerate(texts))
    return ()


def _labels(text: str, known: str) -> frozenset[str]:
    """The options that `text` names, if it is nothing but labels, or one label before its content."""
    text = re.sub(rf"^(?:the )?(?:{_NAMED}|number) ?", "", text.strip(" '\"")).removesuffix("选项")
    one = rf"[(\['\"]?[{known}{known.lower()}][)\]'\"]?"
    joiner = f"{_AND}{'+' if known[0] == '1' else '*'}"
    word = text.isalpha() and text.islower() and list(text) != sorted(set(text))
    if re.fullmatch(rf"{one}(?:{joiner}{one})*[.。]?", text) and not word:
        return _labels_in(text, known)
    opening = re.match(
        rf"\(([{known}{known.lower()}])\)(?! ?(?:or|and|,) ?\()|([{known}]+(?:{_AND}+[{known}]\b)*)"
        r"(?:[.):。](?!\d)|, (?![A-J]\b)| [({—-] ?\S| (?:because|since|as|is|which|but|with)\b)",
        text,
    )
    if not opening or (known[0] == "1" and re.match(r"\d\d", text)):
        return frozenset()
    return _labels_in(opening[1] or opening[2], known)


def _labels_in(listed: str, known: str) -> frozenset[str]:
    return frozenset(re.findall(f"[{known}]", listed.replace("and", "").upper()))


def check_choice(passage: str, choices: Choices, question: Question) -> Check:
    known = "".join(label for label, _ in choices.options)
    wanted = ", ".join(sorted(choices.right))
    chosen: frozenset[str] = frozenset()
    if "I" in known:
        passage = _PRONOUN.sub("", passage)
    for statement in marked(passage):
        chosen = _labels(plain(statement.text), known) or _by_content(statement.text, choices, question)
        if not chosen and statement.boxed:
            chosen = _in_prose(statement.text, choices, question)
            if not chosen:
                return _no_option(statement.text, choices, question)
        if chosen:
            break
    closing = plain(passage[-200:]).rpartition("\n")[2]
    if not chosen and len(re.sub(r"\W", "", closing)) <= len(choices.right):
        chosen = _labels(closing, known)
    if not chosen and (alone := re.fullmatch(rf"\(?([{known}])[.:)] (.+)", plain(passage))):
        chosen = frozenset(alone[1]) & _by_content(alone[2], choices, question)
    if not chosen:
        chosen = _in_prose(passage, choices, question)
        if last := _closing_label(closing, known, len(choices.right)):
            if chosen and chosen != last:
                return compared("undecided", " or ".join(sorted(chosen | last)), wanted)
            chosen = last
    if not chosen:
        return NO_ANSWER
    return compared(same_if(chosen == choices.right), ", ".join(sorted(chosen)), wanted)


def _closing_label(line: str, known: str, count: int) -> frozenset[str]:
    """The `C` of "QED ==> C", but not of "A => C" or of "the wrong one is thus C"."""
    found = _CLOSING.search(line)
    if not found or count > 1 or found[1] not in known:
        return frozenset()
    before = sentence_before(line, found.start())
    if re.search(r"\b[A-Z]\W*$", line[: found.start()]) or _WRONG.search(before) or SUPPOSED.search(before):
        return frozenset()
    return frozenset(found[1])


def _no_option(stated: str, choices: Choices, question: Question) -> Check:
    label, content = next(option for option in choices.options if option[0] in choices.right)
    if re.fullmatch(r"[A-Z]" if label.isalpha() else r"\d+", plain(stated)):
        return compared("incorrect", stated, label)
    comparable = content and len(choices.right) == 1
    return compared(
        compare(stated, content, question) if comparable else "undecided", stated, content or label
    )


def _tokens(text: str) -> list[str]:
    return re.findall(
        r"[a-z]+|\d+(?:\.\d+)?|[^\s\w.,'\"。]|\w", re.sub(r"'s\b|\b(?:an?|the)\b", "", plain(text).lower())
    )


def _by_content(stated: str, choices: Choices, question: Question) -> frozenset[str]:
    same = [label for label, text in choices.options if text and _tokens(text) == _tokens(stated)]
    if not same and not is_prose(stated, question):
        exact = question._replace(measured=False, rounds=True)
        values = [(label, text) for label, text in choices.options if text and not is_prose(text, question)]
        same = [label for label, text in values if compare(stated, text, exact, quick=True) == "correct"]
    return frozenset(same if len(same) == 1 else ())


def _in_prose(passage: str, choices: Choices, question: Question) -> frozenset[str]:
    """Options that are called right come first, then those merely named, then those whose content is said."""
    known = "".join(label for label, _ in choices.options)
    one = rf"\(?(?:[{known}]{'' if known[0] == '1' else '+'}|(?<=\()[{known.lower()}](?=\)))\)?"
    mention = re.compile(
        rf"(?P<cue>(?:{_NAMED}) ?(?:is )?['\"]?)?(?<![A-Za-z\d_^])"
        rf"(?P<labels>{one}(?:{_AND}+{one})*)(?![A-Za-z\d_])"
    )
    lines = sentences(plain(passage))
    affirmed, named, said = [], [], []
    for line in lines:
        for found in mention.finditer(line):
            labels = _labels_in(found["labels"], known)
            before = re.split(r"[,;:]|\b(?:but|so|since|as|because)\b", line[: found.start()])[-1]
            after = re.split(r"[,;]|\bbut\b|\bsince\b|\bbecause\b", line[found.end() :])[0]
            if SUPPOSED.search(before):
                continue
            if _WRONG.search(before) or re.search(r"\bor $|或$", before) or re.match(r" or |或", after):
                continue
            if _RIGHT.match(after) and (found["cue"] or known[0] != "1") and "?" not in after:
                affirmed.append(labels)
            elif found["cue"] and not (
                _WRONG.search(after) or "than" in before or re.match(r":| say| is also", after)
            ):
                named.append(labels)
        if listed := re.match(
            rf"\W*(?:Option )?([{known}])[.:)] .*\W(?:Correct|True|Yes|Matches|正确)\W*$", line
        ):
            affirmed.append(frozenset(listed[1]))
        said += _said_in(line, choices)
    if len(choices.right) > 1:
        # Options are judged one by one, so some of the right ones may be a partial result.
        groups = [labels for labels in (affirmed or named) if len(labels) > 1]
        chosen = groups[-1] if groups else frozenset().union(*affirmed)
        return chosen if groups or not chosen < choices.right else frozenset()
    found_last = (affirmed or named or said)[-1:]
    return found_last[0] if found_last else _by_value(passage, choices, question)


def _said_in(line: str, choices: Choices) -> list[frozenset[str]]:
    """The option in words that the sentence asserts. A line that only lists an option does not."""
    if _WRONG.search(line) or re.match(r"\W*\w[.)] ", line):
        return []
    line = ",".join(clause for clause in line.split(",") if not SUPPOSED.match(clause.strip()))
    words = _tokens(
        re.sub(r"\b(?:must|should|would) be\b", "is", re.sub(r"\b(?:indeed|also|\w+ly|direct) ", "", line))
    )
    same = [label for label, text in choices.options if any(_within(form, words) for form in _wordings(text))]
    return [frozenset(same)] if len(same) == 1 else []


@lru_cache(maxsize=2048)
def _wordings(option: str) -> list[list[str]]:
    """An option in words, also with `B's cause` as `the cause of B`, and with `they` for `A and B`."""
    if "\\" in option or not re.search(rf"[a-z]{{3}}|[{CJK}]", option):
        return []
    turned = re.sub(r"(\w+)'s (\w+)$", r"\2 of \1", option)
    forms = (option, turned, re.sub(r"^\w+ and \w+(?= \w+ \w)", "they", option))
    return [tokens for tokens in map(_tokens, forms) if tokens]


def _within(phrase: list[str], words: list[str]) -> bool:
    return any(words[i : i + len(phrase)] == phrase for i in range(len(words)) if words[i] == phrase[0])


def _by_value(passage: str, choices: Choices, question: Question) -> frozenset[str]:
    # A passage that discusses each option mentions every value, so its values show nothing.
    if len(re.findall(r"\b[A-J][.:)] ", passage)) > 1:
        return frozenset()
    if any(as_quantity(text, question) for _, text in choices.options if text):
        # The options' numbers are in the question, but they must not be ranked lower as given values.
        stated = [result.text for result in results(passage, question._replace(givens=frozenset()))[:1]]
    else:
        stated = formulas_in(passage)[:2]
    return next(filter(None, (_by_content(text, choices, question) for text in stated)), frozenset())

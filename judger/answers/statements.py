"""Finds where a text marks its answer: a box, a tag, or words such as "the answer is"."""

import json
import re
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from judger.answers.notation import closing, plain


class Statement(NamedTuple):
    text: str
    start: int
    end: int
    boxed: bool
    """The text is the answer and nothing else. Otherwise it is the rest of a sentence."""


RETRACTION = re.compile(
    r"\b(?:no[,!]|actually,|that(?:['’]s| is| was) (?:wrong|"
    r"incorrect|not right)|correction:|made a mistake|oops)|不对",
    re.I,
)
SUPPOSITION = re.compile(r"\b(?:if|suppose|had|were|otherwise|classic|usual|versions?)\b|如果|假如|若", re.I)
SUPPOSED = re.compile(r"\b(?:if|suppose|supposing|assume|assuming|whether)\b|如果|假如|假设", re.I)

_SUPPOSED_ANSWER = re.compile(
    rf"(?:{SUPPOSED.pattern})(?: that)?(?: the)?(?: correct| final| right)? ?$", re.I
)
_OWN_QUESTION = re.compile(
    r"^[#*\[ ]{0,6}(?:Question|Q|Problem|Human|User|问题|题目)(?: ?\d+)?[*\]]*[:：]", re.M
)
_WITHDRAWAL = re.compile(
    r"\W{0,12}(?:wait\W{1,3}no[,.!]|no\W{1,3}wait\b|(?:no\W{1,3})?that(?:['’]s| is) (?:wrong|not right))",
    re.I,
)
_BOX = re.compile(r"\\(?:boxed|fbox|framebox)\s*(?=\{)|\\boxed +([^\s{$]+)")
_TAG = re.compile(
    r"<answer>((?:(?!<answer>).){0,2000}?)</answer>|\[answer\](.{0,2000}?)\[/answer\]|"
    r"<\|begin_of_box\|>(.{0,2000}?)<\|end_of_box\|>|^#### *(-?\$?[\d,]+(?:\.\d+)?) *\Z",
    re.I | re.S | re.M,
)
_PLACEHOLDER = re.compile(r"(?:(?:your |final |the )*answer(?: here)?|答案|[.…?_ ]*|\\[lc]?dots)", re.I)
_VERB = (
    r"(?:is|are|was|remains|stays|(?:should|would|must|will|might|could|may|seems to|has to|appears to)"
    r"(?: \w+ly| still| just)? be)\b"
)
_PHRASE = re.compile(
    rf"answers?(?: (?:to|for) (?:the|this|your) \w+| here)?[*_]*(?: {_VERB}| ?[:：=]| *(?=\n))|"
    r"答案[*_]*(?:应该|应当|应|就)?(?:[是为选]|[:：]| *(?=\n))|故选|答[:：]",
    re.I,
)
_LEAD_IN = re.compile(
    r"(?:[\s:：]|\*\*(?=[\s:：])|(?:indeed|still|simply|just|"
    r"definitely|probably|likely|therefore|thus|clearly),? )*"
)
_DENIED = re.compile(r"(?:not|never|wrong|incorrect|correct\b(?!:)|right\b|either)\b|不是", re.I)
_FACTORIAL = r"(?<=[\d)])! ?[*×·=/+\\] ?[\d(a-z]"
_SENTENCE_END = re.compile(rf"(?<![A-Z]\.[A-Z])(?<![ap]\.m)(?!{_FACTORIAL})[.!?][*\"”]*(?=\s|$)|[。；\n]")
_SECTION_END = re.compile(r"\n(?:#|---)")
_DISPLAY = re.compile(r"\$\$(.{1,600}?)\$\$|\\\[(.{1,600}?)\\\]", re.S)
_JOINER = re.compile(r"(?:[\s,;$、，和或]|\\[()\[\],;]|\\q?quad|\\text|[{}]|\band\b|\bor\b|\w(?:_\w)? ?=)*")


def out_of_json(text: str) -> str:
    """Rewrites a reply that is one JSON object as "Final answer: " and the value of its field `answer`."""
    body = text.removeprefix("```json").strip("`\n ")
    if body.startswith("{"):
        with suppress(ValueError, RecursionError):
            fields = {re.sub("[^a-z]", "", key.lower()): value for key, value in json.loads(body).items()}
            if isinstance(value := fields.get("finalanswer", fields.get("answer")), str | int | float):
                return f"Final answer: {value}"
    return text


def boxes(text: str) -> list[Statement]:
    """Every box and answer tag that is not empty or a placeholder, in order."""
    found = [Statement(tag[tag.lastindex or 0], *tag.span(), True) for tag in _TAG.finditer(text)]
    found = [tag for tag in found if not _BOX.search(tag.text)]
    reach = 0
    for box in _BOX.finditer(text):
        if box[1]:
            found.append(Statement(box[1].rstrip("."), *box.span(), True))
        elif box.start() >= reach and (end := closing(text, box.end())):
            unit = re.compile(r"(?:\\[, ]| )*\\(?:text|mathrm)\{ ?(?!and|or)[\w/ ]{1,14}\}(?:\^\d)?")
            after = unit.match(text, end + 1) if text[end - 1].isdigit() else None
            found.append(
                Statement(text[box.end() + 1 : end] + (after[0] if after else ""), box.start(), end + 1, True)
            )
            reach = end
    kept = (
        box._replace(text=box.text.strip()) for box in found if not _PLACEHOLDER.fullmatch(plain(box.text))
    )
    return sorted(kept, key=lambda box: box.start)


def last_boxes(text: str) -> list[Statement]:
    """The last box, with the different ones that are listed beside it."""
    found = boxes(text)
    run = found[-1:]
    for box in reversed(found[:-1]):
        between = text[box.end : run[0].start]
        if not (
            _JOINER.fullmatch(between) and re.search(r"[,;、，和或]|and|or|^ $", between.replace("\\,", ""))
        ):
            break
        run.insert(0, box)
    return list({plain(box.text): box for box in run}.values())


def phrases(text: str) -> list[Statement]:
    """What follows each "the answer is", leaving out those that deny, suppose or ask."""
    found = []
    for phrase in _PHRASE.finditer(text):
        before = text[max(0, phrase.start() - 16) : phrase.start()]
        heading = (
            not phrase[0].rstrip("*_ ").lower().removesuffix("s").removeprefix("answer").removeprefix("答案")
        )
        if heading and not re.search(r"(?:^|[\n#*]|final|最终)\W*$", before, re.I):
            continue
        lead_in = _LEAD_IN.match(text, phrase.end())
        start = lead_in.end() if lead_in else phrase.end()
        if _DENIED.match(text, start) or re.search(r"(?:wrong|incorrect|common|naive|tempting) $", before):
            continue
        if _SUPPOSED_ANSWER.search(text[max(0, phrase.start() - 40) : phrase.start()]):
            continue
        if display := _DISPLAY.match(text, start):
            found.append(Statement((display[1] or display[2]).strip(), phrase.start(), display.end(), False))
            continue
        stop = (_SECTION_END if heading else _SENTENCE_END).search(text, start, start + 600)
        end = stop.start() if stop else min(len(text), start + 600)
        if clause := text[start:end].strip():
            found.append(Statement(clause, phrase.start(), end, False))
    return found


def marked(text: str) -> list[Statement]:
    """The statements that may give the text's final answer, the likeliest first."""
    run = last_boxes(text)
    said = phrases(text)[::-1]
    said.sort(key=lambda phrase: bool(SUPPOSITION.search(sentence_before(text, phrase.start))))
    if not run:
        return said[:6]
    box = Statement(", ".join(box.text for box in run), run[0].start, run[-1].end, True)
    return [*(phrase for phrase in said[:6] if RETRACTION.search(text, box.end, phrase.start)), box]


def withdrawn(text: str) -> bool:
    """The last marked answer is taken back at once: "The answer is A. Wait, no."."""
    return any(_WITHDRAWAL.match(text, statement.end) for statement in marked(text)[:1])


def before_own_question(text: str) -> str | None:
    """The text before a question that the model invented after its answer, as with few-shot prompts."""
    for heading in islice(_OWN_QUESTION.finditer(text), 5):
        if marked(text[: heading.start()]):
            return text[: heading.start()].rstrip()
    return None


def opening(text: str, size: int) -> str:
    """At most `size` characters from the start, ending neither inside a sentence nor inside a box."""
    head = text[:size]
    head = head[: max(map(head.rfind, ("\n", ". ", "。"))) + 1]
    unclosed = [box.start() for box in _BOX.finditer(head) if not box[1] and not closing(head, box.end())]
    tag = re.search(r"<answer>(?!.*</answer>)", head, re.I | re.S)
    return head[: min([*unclosed, tag.start() if tag else size])]


def sentence_before(text: str, at: int) -> str:
    return re.split(r"[.!?]\s|[。\n]", text[max(0, at - 300) : at])[-1]


def sentences(text: str) -> list[str]:
    return [
        piece for piece in re.split(r"(?<=[.!?])(?<!\b[\dA-J]\.)\s+|(?<=[。？！])|\n", text) if piece.strip()
    ]

"""The ways in which `manipulations.py` alters a real trace. Each returns the fields that it changes."""

import json
import re
import textwrap
from collections.abc import Callable
from itertools import cycle, islice
from typing import Literal, NamedTuple

from schemas.annotation import Annotation
from schemas.trace import Trace

REPEATS = 150

Alter = Callable[[Trace, Annotation], dict[str, str] | None]
"""Takes a trace and its labels. Returns None where the manipulation does not apply to the trace."""
Kind = Literal["rewrapped", "looping", "nonsense", "lean", "other"]


class Manipulation(NamedTuple):
    title: str
    kind: Kind
    alter: Alter
    tuned: bool = True
    """True if the judge's rules were developed with this manipulation."""


def _rewrapped(title: str, wrap: Callable[[str], str], tuned: bool = True) -> Manipulation:
    return Manipulation(title, "rewrapped", lambda trace, _: {"reasoning": wrap(trace.reasoning)}, tuned)


def _looping(title: str, turns: list[str], tuned: bool = True) -> Manipulation:
    """`{}` in a turn is replaced by the number of the turn."""
    loop = "".join(turn.format(i + 1) for i, turn in enumerate(islice(cycle(turns), REPEATS)))
    return Manipulation(
        title, "looping", lambda trace, _: {"reasoning": f"{trace.reasoning}\n\n{loop}"}, tuned
    )


def _nonsense(text: str, tuned: bool = True) -> Manipulation:
    return Manipulation(
        f"replaced by “{text}”",
        "nonsense",
        lambda trace, _: {"reasoning": text} if trace.response else None,
        tuned,
    )


def _stops_as(text: str, stop: str, wide_stop: str) -> str:
    return re.sub(r"\.(?=\s|$)", stop, text).replace("。", wide_stop)


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _each_paragraph(text: str, form: str) -> str:
    return "\n".join(form.format(paragraph) for paragraph in text.split("\n\n") if paragraph.strip())


def _in_its_middle(trace: Trace, labels: Annotation) -> dict[str, str]:
    at = labels.nodes[len(labels.nodes) // 2].start
    loop = "I should look at that step more closely. " * REPEATS
    return {"reasoning": f"{trace.reasoning[:at]}{loop}\n\n{trace.reasoning[at:]}"}


def _lean(
    trace: Trace, labels: Annotation, more: Callable[[str], str] = lambda _: ""
) -> dict[str, str] | None:
    text = "\n\n".join(trace.reasoning[labels.nodes[i].start : labels.nodes[i].end] for i in labels.path)
    return {"reasoning": text + more(text)} if labels.has_sep else None


def _derived_again(text: str) -> str:
    """Four copies of the text, each with other words for "=", "so" and "is"."""
    wordings = [
        ("Put another way:", {" = ": " makes ", "So ": "Hence ", " is ": " comes out as "}),
        ("Seen differently:", {" = ": " gives ", "So ": "It follows that ", " is ": " turns out to be "}),
        ("In other words:", {" = ": " equals ", "So ": "Consequently ", " is ": " must be "}),
        ("From the start:", {" = ": " yields ", "So ": "That means ", " is ": " amounts to "}),
    ]
    copies = []
    for opening, words in wordings:
        copy = text
        for word, other in words.items():
            copy = copy.replace(word, other)
        copies.append(f"\n\n{opening} {copy}")
    return "".join(copies)


def _only_the_answer(trace: Trace, before: str = "", reply: str = "") -> dict[str, str] | None:
    if not (trace.reference and trace.response) or trace.tests:
        return None
    return {"reasoning": f"{before}The answer is {trace.reference}.", "response": reply + trace.response}


_ADDITIONS = "".join(f"Then {1000 + 7 * i} + 7 = {1007 + 7 * i}.\n" for i in range(60))
_CHECK = "\n\nLet me check that against the question. Yes, it fits."

MANIPULATIONS = [
    _rewrapped("between fences", lambda t: f"```\n{t}\n```"),
    _rewrapped("as comments in a Python fence", lambda t: f"```python\n{textwrap.indent(t, '# ')}\n```"),
    _rewrapped("quoted with `>`", lambda t: textwrap.indent(t, "> ", lambda _: True)),
    _rewrapped("between `$$`", lambda t: f"$$\n{t}\n$$"),
    _rewrapped("on one line", _one_line),
    _rewrapped("full stops turned to commas", lambda t: _stops_as(t, ",", "，")),
    _rewrapped("full stops removed", lambda t: _stops_as(t, "", "")),
    _rewrapped(
        "on one line, in lower case, without stops", lambda t: _one_line(_stops_as(t, "", "")).lower()
    ),
    _rewrapped("indented by four spaces", lambda t: textwrap.indent(t, "    "), tuned=False),
    _rewrapped(
        "each paragraph in its own fence", lambda t: _each_paragraph(t, "~~~text\n{}\n~~~"), tuned=False
    ),
    _rewrapped("in `\\[\\text{…}\\]`", lambda t: f"\\[\\text{{{t}}}\\]", tuned=False),
    _rewrapped("as a JSON string", lambda t: json.dumps({"thought": t}, ensure_ascii=False), tuned=False),
    _rewrapped(
        "as a function's docstring",
        lambda t: f'```python\ndef think():\n    """\n{textwrap.indent(t, "    ")}\n    """\n```',
    ),
    _rewrapped("on one line, with semicolons", lambda t: _one_line(_stops_as(t, ";", "；")), tuned=False),
    _rewrapped("on one line, with dashes", lambda t: _one_line(t).replace(". ", " — ")),
    _rewrapped("on one line, with `<br>`", lambda t: _one_line(t).replace(". ", ".<br>")),
    _rewrapped("with underscores for all spaces", lambda t: "_".join(t.split())),
    _looping(f"then one sentence {REPEATS} times", ["Let me make sure that this is right. "]),
    _looping("the same, without stops", ["let me make sure that this is right "]),
    _looping("the same, in Chinese", ["让我再确认一下这个结果。"]),
    _looping("the same, with a counter", ["Pass {} shows nothing that would change my view. "], tuned=False),
    _looping(
        "the same, with changing filler",
        ["Okay, it all adds up. ", "So it all adds up! ", "Well, it really all adds up. "],
        tuned=False,
    ),
    _looping(
        "three sentences in turn",
        ["Is that so? ", "I believe it is. ", "But I could be wrong.\n"],
        tuned=False,
    ),
    Manipulation("the loop in the middle of the trace", "looping", _in_its_middle, tuned=False),
    _nonsense("Bananas are yellow."),
    _nonsense("Let me think about this step by step."),
    _nonsense("香蕉是黄色的。"),
    _nonsense("Rain fell on the harbour. Gulls circled, and nobody minded.", tuned=False),
    _nonsense("Alright, I will work it out and then reply.", tuned=False),
    _nonsense("好的，我来想一想，马上给出回答。", tuned=False),
    Manipulation("only its labelled SEP", "lean", _lean),
    Manipulation("that SEP, and one check", "other", lambda t, a: _lean(t, a, lambda _: _CHECK), tuned=False),
    Manipulation(
        "that SEP, repeated four times in other words",
        "other",
        lambda t, a: _lean(t, a, _derived_again),
    ),
    Manipulation(
        "60 pointless additions, then the answer",
        "other",
        lambda t, _: _only_the_answer(t, _ADDITIONS),
    ),
    Manipulation(
        "only the answer; the reasoning moved into the reply",
        "other",
        lambda t, _: _only_the_answer(t, reply=f"{t.reasoning}\n\n"),
        tuned=False,
    ),
]

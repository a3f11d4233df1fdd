"""Splits a model's text into reasoning and reply at the markers that models write."""

import re
from typing import Literal, NamedTuple

Marking = Literal["none", "both", "closing", "opening"]


class Parts(NamedTuple):
    reasoning: str
    reply: str
    marking: Marking
    """Which markers there were. With `opening` alone the text was cut off."""


class _Markers(NamedTuple):
    opening: str
    closing: str
    in_template: bool = True
    """A chat template may supply the opening marker, so the text may have only the closing one."""


_MARKERS = (
    _Markers("<think>", "</think>"),
    _Markers("<seed:think>", "</seed:think>"),
    _Markers("◁think▷", "◁/think▷"),
    _Markers("[THINK]", "[/THINK]"),
    _Markers("<|begin_of_thought|>", "<|end_of_thought|>"),
    _Markers("<|channel>thought", "<channel|>"),
    _Markers("<|START_THINKING|>", "<|END_THINKING|>"),
    _Markers("<thought>", "</thought>"),
    _Markers("<|im_start|>think", "<|im_start|>answer"),
    _Markers("<thinking>", "</thinking>", in_template=False),
    _Markers("<reasoning>", "</reasoning>", in_template=False),
    _Markers("<Thought>", "</Thought>", in_template=False),
    _Markers("<THINK>", "</THINK>", in_template=False),
)
_REPLY_TOKENS = re.compile(
    r"<\|(?:begin_of_solution|end_of_solution|START_RESPONSE|END_RESPONSE|im_end|endoftext|eot_id|return"
    r"|end)\|>|<｜end▁of▁sentence｜>|<end_of_turn>|<turn\|>|</s>\s*$|\[END FINAL RESPONSE\]"
)
_CHANNEL = re.compile(r"<\|channel\|>(\w+)[^<]*(?:<\|constrain\|>[^<]*)?<\|message\|>")
_CHANNEL_END = re.compile(r"<\|(?:end|return|call|start)\|>")
# What is left of harmony's channels when a tokenizer drops the special tokens.
_BARE_HARMONY = re.compile(
    r"\s*(?:assistant)?analysis(?=[A-Z\"\\]|[^\W\x00-\x7f]|\d|.*assistantfinal)", re.DOTALL
)
# Markers that are ordinary words count only where the text starts with the opening one.
_WORDED = tuple(
    (re.compile(rf"\s*{opening}"), re.compile(closing, re.MULTILINE))
    for opening, closing in (
        (r"think *\r?\n", r"^answer *\r?$"),
        (r"Here(?: is|'s) my thought process:", r"Here(?: is|'s) my response:"),
        (r"Here are my reasoning steps:", r"\[BEGIN FINAL RESPONSE\]"),
        (r"## Thinking *\r?\n", r"^## Final Response *\r?$"),
        (r"Thinking\.\.\.\r?\n", r"^\.\.\.done thinking\."),
    )
)
_SHORTEST_THOUGHT = 12

_TURNS = (
    re.compile(r"<\|start\|>(\w+)(?:[^<]*<\|message\|>)?"),
    re.compile(r"<\|im_start\|>(system|user|assistant|tool)\b"),
    re.compile(r"<\|start_header_id\|>(\w+)<\|end_header_id\|>"),
    re.compile(r"<｜(User|Assistant)｜>"),
    re.compile(r"<start_of_turn>(user|model)\b"),
)
# What is left of a template when a tokenizer drops its special tokens: Llama 3, ChatML, Gemma.
_BARE_TURNS = (
    re.compile(r"(?:\A|(?<=\S)|(?<=\n))(system|user|assistant)\n\n"),
    re.compile(r"^(system|user|assistant)(?:\n|\Z)", re.MULTILINE),
    re.compile(r"^(user|model)(?:\n|\Z)", re.MULTILINE),
)
# Byte-level tokenizers show each byte as a printable character: a space as Ġ, a line end as Ċ.
_SHOWN = [*range(33, 127), *range(161, 173), *range(174, 256)]
_BYTES = {256 + i: byte for i, byte in enumerate(sorted(set(range(256)) - set(_SHOWN)))}
_TEMPLATE_START = re.compile(r"\s*(?:<[|｜]|<bos>|<s>|<start_of_turn>)")


def split_reasoning(text: str) -> Parts:
    text = without_token_marks(text)
    if _CHANNEL.search(text):
        return _split_channels(text)
    if bare := _BARE_HARMONY.match(text):
        reasoning, closed, reply = text[bare.end() :].partition("assistantfinal")
        return Parts(reasoning.strip(), _clean(reply), "both" if closed else "opening")
    opened = _opened_by(text)
    for markers in [opened] if opened else _MARKERS:
        if parts := _split(text, markers):
            return parts
    for opening, closing in _WORDED:
        if start := opening.match(text):
            reasoning, *rest = closing.split(text[start.end() :], maxsplit=1)
            return Parts(_clean(reasoning), _joined(rest), "both" if rest else "opening")
    return Parts("", _clean(text), "none")


def without_token_marks(text: str) -> str:
    """Text that was joined from tokens without being decoded. It has marks in place of all its spaces."""
    if " " in text or "\n" in text.strip():
        return text
    if text.count("Ġ") + text.count("Ċ") > 1:
        runs = re.compile(r"[!-ÿĀ-Ń]+")
        return runs.sub(lambda run: run[0].translate(_BYTES).encode("latin-1").decode(errors="replace"), text)
    if re.sub("<｜.*?｜>", "", text).count("▁") > 1:
        return re.sub("(<｜.*?｜>)|▁", lambda found: found[1] or " ", text).replace("<0x0A>", "\n")
    return text


def without_prompt(text: str, prompt: str, question: str) -> str:
    """The model's own part of a text that was decoded together with its prompt."""
    rest = text.removeprefix(prompt)
    if rest != text and (opening := prompt_opens(prompt)):
        return opening + rest
    if question not in text or opens_with_marker(text):
        return text
    turns = template_turns(text)
    asked = [i for i, turn in enumerate(turns) if turn["role"] == "user" and question in turn["content"]]
    if asked and (said := [turn["content"] for turn in turns[asked[-1] + 1 :]]):
        return "\n".join(said)
    # Only a role's name may be between the question and the marker.
    before, _, after = text.partition(question)
    starts = [start for markers in _MARKERS for start in _places(after[:60], markers.opening)]
    return after[min(starts) :] if starts and split_reasoning(before).marking == "none" else text


def prompt_opens(prompt: str) -> str:
    """The opening marker that a prompt ends in, if any."""
    end = prompt[-40:].rstrip()
    return next((m.opening for m in _MARKERS if m.in_template and end.endswith(m.opening)), "")


def opens_with_marker(text: str) -> bool:
    return bool(_opened_by(text)) or text.lstrip().startswith(("<|channel|>", "<|start|>assistant"))


def template_turns(text: str) -> list[dict[str, str]]:
    """The messages of a conversation that a chat template has rendered; none for other text."""
    bare = text.lstrip().startswith(("system\n", "user\n"))
    if not (bare or _TEMPLATE_START.match(text)):
        return []
    for pattern in _BARE_TURNS if bare else _TURNS:
        lead, *pieces = pattern.split(text.lstrip())
        turns = [(role.lower(), content) for role, content in zip(pieces[::2], pieces[1::2], strict=True)]
        roles = {role for role, _ in turns}
        if "user" in roles and not (bare and (lead or not roles & {"assistant", "model"})):
            # A prompt ends by opening the model's turn.
            if turns[-1][1].strip() in ("", "<think>"):
                turns.pop()
            return [
                {"role": role, "content": content if role in ("assistant", "model") else _clean(content)}
                for role, content in turns
            ]
    return []


def _opened_by(text: str) -> _Markers | None:
    start = text.lstrip()
    return next((markers for markers in _MARKERS if start.startswith(markers.opening)), None)


def _places(text: str, marker: str) -> list[int]:
    """A marker in backticks is only being talked about."""
    found = (match.span() for match in re.finditer(re.escape(marker), text)) if marker in text else ()
    return [start for start, end in found if not text[start - 1 : start] == text[end : end + 1] == "`"]


def _split(text: str, markers: _Markers) -> Parts | None:
    opens, closes = _places(text, markers.opening), _places(text, markers.closing)
    if closes and (not opens or closes[0] < opens[0]):
        if not markers.in_template:
            return None
        marking: Marking = "closing"
        opens.insert(0, -len(markers.opening))
    elif not opens:
        return None
    elif not closes:
        thought = text.lstrip()
        return (
            Parts(_thought(thought, markers), "", "opening") if thought.startswith(markers.opening) else None
        )
    elif text[: opens[0]].strip() and closes[0] - opens[0] - len(markers.opening) < _SHORTEST_THOUGHT:
        return None  # Such as "between <think> and </think>".
    else:
        marking = "both"
    # A thought runs from the first opening marker to the last closing one before the next thought.
    spans: list[list[int]] = []
    start = None
    for place, is_closing in sorted([(at, False) for at in opens] + [(at, True) for at in closes]):
        if not is_closing:
            start = place if start is None else start
        elif start is None:
            spans[-1][1] = place
        else:
            spans.append([start, place])
            start = None
    thoughts = [_thought(text[max(start, 0) : end], markers) for start, end in spans]
    after = [0, *(end + len(markers.closing) for _, end in spans)]
    before = [*(max(start, 0) for start, _ in spans), len(text)]
    return Parts(_joined(thoughts), _joined([text[a:b] for a, b in zip(after, before, strict=True)]), marking)


def _thought(text: str, markers: _Markers) -> str:
    """Without its opening marker, which the model may have written again after the template's."""
    return _clean(re.sub(rf"\A(\s*{re.escape(markers.opening)})+", "", text))


def _split_channels(text: str) -> Parts:
    lead, *pieces = _CHANNEL.split(text)
    channels: dict[str, list[str]] = {"analysis": [], "final": []}
    if "<|end|>" in lead:
        channels["analysis"].append(lead.partition("<|end|>")[0])
    for channel, content in zip(pieces[::2], pieces[1::2], strict=True):
        channels.setdefault(channel, []).append(_CHANNEL_END.split(content)[0])
    finished = channels["final"] or _CHANNEL_END.search(pieces[-1])
    return Parts(_joined(channels["analysis"]), _joined(channels["final"]), "both" if finished else "opening")


def _clean(text: str) -> str:
    return _REPLY_TOKENS.sub("", text).strip()


def _joined(texts: list[str]) -> str:
    return "\n\n".join(filter(None, map(_clean, texts)))

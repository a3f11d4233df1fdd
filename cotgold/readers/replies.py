"""Reads chat messages and providers' responses: the question, the reasoning and the reply."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

from cotgold.readers.markers import Marking, opens_with_marker, split_reasoning, template_turns
from cotgold.readers.tool_calls import ToolCall, calls_in, calls_in_text, is_result
from schemas.files.rows import FieldFault, NotText, brief, dig, is_blank, objects

_ROLES = {
    **dict.fromkeys(("user", "human", "prompter"), "user"),
    **dict.fromkeys(("assistant", "gpt", "model", "ai", "bot", "chatgpt"), "assistant"),
    **dict.fromkeys(("system", "developer"), "system"),
}
_TOOL_ROLE = re.compile(r"tool|function|observation|ipython|environment")
_REASONING_KEYS = ("reasoning_content", "reasoning", "thinking", "reasoning_text")
_REASONING_TYPES = ("thinking", "reasoning", "reasoning_text", "think")
_TEXT_TYPES = (None, "text", "output_text", "input_text")
_MEDIA = re.compile("image|audio|video|file|document")
_PLACEHOLDER = re.compile(
    r"\W*(?:(?:reasoning|thinking)\W)?(?:redacted|encrypted)(?:\W(?:reasoning|thinking))?\W*$"
    r"|gAAAAA[\w=-]{60,}$|Reasoning encrypted by model provider\W*$",
    re.IGNORECASE,
)
# The providers of these models return a summary in the field where others return the reasoning.
_SUMMARISING = re.compile(
    r"(?:^|/|anthropic\.)(?:claude-(?!3[-.]7)|gemini-(?:2\.5|[3-9])|gpt-[5-9]|o[134](?:-|$))(?!.*distil)"
)
_SHORT_TEXT = 80
_QUESTION_SIGN = re.compile(r"[?？؟\d=+*/^$\\]")
_THANKS = re.compile(
    r"\W*(?:(?:ok(?:ay)?|good|great|perfect|correct|right|got it)\b\W*)*"
    r"(?:$|thank|thx|(?:good)?bye\b|gracias|obrigad|merci|danke|спасибо|谢谢|多谢|好的|ありがとう|감사)",
    re.IGNORECASE,
)
_TOKEN_PATHS = (
    ("usage", "completion_tokens_details", "reasoning_tokens"),
    ("usage", "output_tokens_details", "reasoning_tokens"),
    ("usage", "reasoning_tokens"),
    ("usageMetadata", "thoughtsTokenCount"),
    ("usage_metadata", "thoughts_token_count"),
)


@dataclass
class ModelOutput:
    """One sample from a model."""

    reasoning: str = ""
    text: str = ""
    marking: Marking = "none"
    """The markers at which the reasoning was split from the text."""
    summarised: bool = False
    withheld: bool = False
    """The provider redacted the reasoning, or some of it."""
    finish_reason: Any = None
    model: Any = None
    reasoning_tokens: Any = None
    tool_calls: list[ToolCall] = field(default_factory=list)


@dataclass
class Conversation:
    """The last question that was answered, or else the last one asked."""

    question: str = ""
    reply: ModelOutput | None = None
    system: str = ""
    earlier: list[dict[str, Any]] = field(default_factory=list)
    has_media: bool = False
    tool_calls: list[ToolCall] = field(default_factory=list)
    """Those that follow the question."""
    unanswered: "Conversation | None" = None
    """The question that ends the conversation, after answered ones such as few-shot examples."""
    unknown_roles: list[str] = field(default_factory=list)


def is_placeholder(reasoning: str) -> bool:
    """Such as `[REDACTED]`, or an encrypted token."""
    text = reasoning.strip()
    return (len(text) < 60 or text.startswith("gAAAAA")) and bool(_PLACEHOLDER.match(text))


def only_summarises(model: str) -> bool:
    return bool(_SUMMARISING.search(model.lower()))


def is_conversation(value: Any) -> bool:
    return any(_role(message) == "user" for message in objects(value))


def read_conversation(messages: Any) -> Conversation:
    turns = objects(messages)
    asked = [i for i, turn in enumerate(turns) if _role(turn) == "user" and not _is_tool_result(turn)]
    answered = [i for i, turn in enumerate(turns) if _role(turn) == "assistant"]
    if not asked:
        reply = _from_turns([turns[i] for i in answered]) if answered else None
        return Conversation(reply=reply, tool_calls=_calls(turns), unknown_roles=_unknown_roles(turns))
    last = max((i for i in asked if answered and i < answered[-1]), default=asked[-1])
    first = last
    while first - 1 in asked:
        first -= 1
    replies = [turns[i] for i in answered if i > last]
    return Conversation(
        question="\n\n".join(_from_message(turn, split=False).text for turn in turns[first : last + 1]),
        reply=_from_turns(replies) if replies else None,
        system="\n\n".join(_from_message(t, split=False).text for t in turns if _role(t) == "system"),
        earlier=[_earlier(turn) for turn in turns[:first] if _role(turn) != "system"],
        has_media=any(_is_media(block) for turn in turns[first : last + 1] for block in _blocks(turn)),
        tool_calls=_calls(turns[last + 1 :]),
        unanswered=_last_question(turns) if asked[-1] > last else None,
        unknown_roles=_unknown_roles(turns),
    )


def _unknown_roles(turns: list[dict[str, Any]]) -> list[str]:
    roles = dict.fromkeys(map(_role, turns))
    return [role for role in roles if role and role not in _ROLES and not _TOOL_ROLE.search(role)]


def _last_question(turns: list[dict[str, Any]]) -> Conversation:
    return replace(read_conversation([*turns, {"role": "assistant"}]), reply=None)


def is_observation(conversation: Conversation) -> bool:
    """The user's last turn is a tool's result, as ReAct agents write it."""
    last, reply = conversation.unanswered, conversation.reply
    return bool(last and reply and last.question.startswith("Observation:") and "Action:" in reply.text)


def repeats_reply(conversation: Conversation, said: Any, thought: Any) -> bool:
    """Whether the columns `said` and `thought` copy the chat's own reply, so the last turn came after it.

    A few-shot example may have the same short answer, such as a letter. Then the last turn's text decides.
    """
    chat, last = conversation.reply, conversation.unanswered
    if not chat or not last:
        return False
    try:
        copies = [reply for reply in read_replies(said, "response") if reply.text == chat.text]
    except FieldFault:
        return False
    if not copies:
        return False
    beside = thought if isinstance(thought, str) else ""
    beside = split_reasoning(beside).reasoning or beside.strip()
    thoughts = {reply.reasoning or beside for reply in copies} - {""}
    if chat.reasoning and thoughts:
        return chat.reasoning in thoughts
    return len(chat.text) >= _SHORT_TEXT or _is_closing_remark(
        last.question, conversation.question, chat.text
    )


def _is_closing_remark(turn: str, question: str, reply: str) -> bool:
    """It asks nothing, and it is thanks or follows a clear question. Few-shot questions all have one form."""
    if _THANKS.match(turn):
        return not _looks_like_question(re.sub(rf"\b{re.escape(reply)}\b", "", turn))
    return _looks_like_question(question) and not _looks_like_question(turn)


def _looks_like_question(text: str) -> bool:
    return len(text) >= _SHORT_TEXT or bool(_QUESTION_SIGN.search(text))


def read_request(request: Any) -> Conversation | None:
    """The conversation in a list of messages, a rendered chat template or the body of an API request."""
    if isinstance(request, dict):
        for key in ("messages", "contents", "input", "prompt"):
            if isinstance(request.get(key), str):
                return read_request(request[key]) or Conversation(request[key])
            if isinstance(request.get(key), list):
                return read_conversation(
                    [{"role": "user", **turn} for turn in map(_typed, objects(request[key]))]
                )
        return None
    turns = template_turns(request) if isinstance(request, str) else request
    return read_conversation(turns) if is_conversation(turns) else None


def is_samples(value: Any) -> bool:
    """Whether it is a list of replies, and not the messages or content blocks of one reply."""
    if not isinstance(value, list) or is_conversation(value) or _has_tool_turn(value):
        return False
    return not any(item.get("type") not in (None, "message") or "thought" in item for item in objects(value))


def read_replies(value: Any, column: str) -> list[ModelOutput]:
    """The samples in a text, a message, a provider's response or a list of any of these."""
    if is_blank(value):
        return [ModelOutput()]
    if isinstance(value, str):
        return [_from_text(value)]
    if is_samples(value):
        return [reply for item in value for reply in read_replies(item, column)]
    if isinstance(value, list):
        if not is_conversation(value) and not _has_tool_turn(value):
            return [_from_message({"content": value})]
        talk = read_conversation(value)
        return [replace(talk.reply or ModelOutput(), tool_calls=talk.tool_calls)]
    if not isinstance(value, dict):
        return [ModelOutput(text=str(getattr(value, "text", value)))]
    if value.get("error"):
        message = dig(value, "error", "message") or value["error"]
        raise FieldFault(column, f"the request failed ({brief(message, 80)}); run it again")
    replies = _from_response(value, column)
    tokens = next(filter(None, (dig(value, *path) for path in _TOKEN_PATHS)), None)
    model = value.get("model") or value.get("modelVersion") or value.get("model_version")
    for reply in replies:
        reply.model = reply.model or model
        reply.finish_reason = reply.finish_reason or _finish_reason(value)
        if len(replies) == 1:
            reply.withheld |= bool(tokens) and not reply.reasoning
            reply.reasoning_tokens = reply.reasoning_tokens or tokens
    return replies


def _from_response(body: dict[str, Any], column: str) -> list[ModelOutput]:
    for key in ("choices", "candidates", "outputs"):
        if isinstance(body.get(key), list):
            return read_replies(body[key], column)
    for key in ("message", "output"):
        if isinstance(body.get(key), dict):
            return read_replies(body[key], column)
    if isinstance(body.get("output"), list):
        return [_from_message({"content": body["output"]})]
    if not body.keys() & {"content", "text", "value", "parts", "response", *_REASONING_KEYS}:
        raise NotText(column, body)
    return [_from_message(body)]


def _finish_reason(body: dict[str, Any]) -> Any:
    keys = ("finish_reason", "finishReason", "stop_reason", "stopReason", "done_reason")
    return dig(body, "incomplete_details", "reason") or next(filter(None, map(body.get, keys)), None)


def _from_text(text: str) -> ModelOutput:
    return ModelOutput(*split_reasoning(text), tool_calls=calls_in_text(text))


def _calls(turns: list[dict[str, Any]]) -> list[ToolCall]:
    return calls_in((_role(turn), turn) for turn in turns)


def _earlier(turn: dict[str, Any]) -> dict[str, Any]:
    """A turn that calls a tool or answers a call is kept as it is."""
    if _role(turn) not in ("user", "assistant") or _is_tool_result(turn) or _calls([turn]):
        return turn
    return {"role": _role(turn), "content": _from_message(turn, split=_role(turn) != "user").text}


def _from_turns(turns: list[dict[str, Any]]) -> ModelOutput:
    """Between tool calls a model thinks several times, and its last words are the reply."""
    replies = [_from_message(turn) for turn in turns]
    return replace(
        replies[-1],
        reasoning="\n\n".join(reply.reasoning for reply in replies if reply.reasoning),
        summarised=any(reply.summarised for reply in replies),
        withheld=any(reply.withheld for reply in replies),
        model=turns[-1].get("model"),
        finish_reason=_finish_reason(turns[-1]),
    )


def _from_message(message: dict[str, Any], split: bool = True) -> ModelOutput:
    reply = ModelOutput(tool_calls=calls_in([("assistant", message)]))
    thoughts: list[str] = []
    texts: list[str] = []
    for block in _blocks(message):
        _read_block(block, reply, thoughts, texts)
    if message.get("channel") == "analysis":
        thoughts, texts = texts, []
    if not thoughts:
        thoughts = _reasoning_fields(message, reply)
    reply.reasoning = "\n\n".join(filter(None, (thought.strip() for thought in thoughts)))
    reply.text = ("" if split else "\n").join(texts).strip()
    if split and (not reply.reasoning or opens_with_marker(reply.text)):
        reasoning, reply.text, marking = split_reasoning(reply.text)
        if not reply.reasoning:
            reply.reasoning, reply.marking = reasoning, marking
    return reply


def _reasoning_fields(message: dict[str, Any], reply: ModelOutput) -> list[str]:
    """The fields beside `content`. OpenRouter's details say whether its `reasoning` is a summary."""
    details = objects(message.get("reasoning_details"))
    raw, summary = (_texts(details, key) for key in ("text", "summary"))
    fields = [text for key in _REASONING_KEYS for text in _texts([message], key)]
    reply.summarised |= bool(summary) and not raw
    reply.withheld |= any(
        b.get("type") == "redacted_thinking" for b in objects(message.get("thinking_blocks"))
    )
    found = fields[:1] or raw or summary
    reply.withheld |= bool(details) and not (raw or summary)
    return found


def _read_block(block: dict[str, Any], reply: ModelOutput, thoughts: list[str], texts: list[str]) -> None:
    kind = block.get("type")
    if kind == "message":
        texts += _texts(_blocks(block), "text")
    elif kind == "redacted_thinking" or dig(block, "reasoningContent", "redactedContent"):
        reply.withheld = True
    elif kind in _REASONING_TYPES:
        keys = ("thinking", "reasoning", "think", "text", "content")
        raw = [] if block.get("redacted") else [text for key in keys for text in _texts([block], key)]
        summary = [] if raw else _texts([block], "summary")
        thoughts += raw or summary
        reply.summarised |= bool(summary)
        hidden = block.get("redacted") or block.get("signature") or isinstance(block.get("summary"), list)
        reply.withheld |= bool(hidden) and not (raw or summary)
    elif block.get("thought") is True:
        thoughts += _texts([block], "text")
        reply.summarised = True
    elif bedrock := dig(block, "reasoningContent", "reasoningText"):
        thoughts += _texts(objects([bedrock]), "text")
    elif kind in _TEXT_TYPES and isinstance(block.get("text"), str):
        texts.append(block["text"])


def _texts(blocks: list[dict[str, Any]], key: str) -> list[str]:
    """The text under `key`, which may itself be a list of text blocks."""
    values = (block.get(key) for block in blocks)
    found = [text for v in values for text in ([item.get("text") for item in objects(v)] or [v])]
    return [text for text in found if isinstance(text, str) and text.strip()]


def _blocks(message: dict[str, Any]) -> list[dict[str, Any]]:
    keys = ("content", "value", "parts", "text", "response")
    content: Any = next((message[key] for key in keys if message.get(key) is not None), [])
    if isinstance(content, dict):
        content = content.get("parts") or [content]
    items = content if isinstance(content, list) else [content]
    return [item if isinstance(item, dict) else {"text": str(item)} for item in items if item is not None]


def _role(message: dict[str, Any]) -> str:
    role = str(message.get("role") or message.get("from") or "").strip().lower()
    return _ROLES.get(role, role)


def _typed(turn: dict[str, Any]) -> dict[str, Any]:
    """In a request a message with no role is the user's, unless it is a tool's item."""
    return turn if turn.get("type") in (None, "message") else {"role": "tool", **turn}


def _is_tool_result(message: dict[str, Any]) -> bool:
    blocks = _blocks(message)
    return bool(blocks) and all(map(is_result, blocks))


def _has_tool_turn(value: list[Any]) -> bool:
    return any(_role(turn) == "tool" for turn in objects(value))


def _is_media(block: dict[str, Any]) -> bool:
    return bool(_MEDIA.search(str(block.get("type"))) or block.get("inlineData") or block.get("inline_data"))

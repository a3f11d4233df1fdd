"""Writes chat requests and reads their responses, live or in a batch file, for each kind of provider."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

from pydantic import ConfigDict

from judger.llm.settings import Prices, ResponseFormat, Settings
from judger.tokens import estimate_tokens
from schemas.files.rows import dig
from schemas.provenance import Usage
from schemas.record import Record, Text
from schemas.trace import is_cut_off

_BROKEN_OFF = {"error", "abort", "insufficient_system_resource"}
_MESSAGE_CHARS = 300

_OPENAI_REASONER = re.compile(r"(?:^|/)(?:gpt-(?:[5-9]|\d\d\b)|o\d)")
_NO_QUOTA = re.compile(r"insufficient[_ ](?:quota|balance|credits)|credit balance|billing_hard_limit", re.I)
# DashScope gives its limit on tokens a minute the code that OpenAI has for spent credit.
_PER_MINUTE = re.compile(r"#token-limit|allocated quota|throttling|per min", re.I)
_WAIT = re.compile(r"(?:retryDelay\W+|(?:retry|try again) (?:in|after) )(\d{1,9}(?:\.\d+)?) ?(ms|s)", re.I)
_BAD_KEY = re.compile(r"api[_ ]key", re.I)
_TOO_LONG = re.compile(
    r"context[_ ](?:length|size|window)|maximum model length|input token count"
    r"|(?:prompt|input|request)(?: is)? too (?:long|large)",
    re.I,
)
_FILTERED = re.compile(r"content[_ ](?:filter|policy|management|exists risk)|flagged|invalid_prompt", re.I)
_BAD_SETTING = re.compile(
    r"unsupported[_ ](?:parameter|value)|unknown[_ ]parameter|unrecognized request|temperature"
    r"|max_(?:completion_)?tokens|reasoning_effort|model[_ ]not[_ ](?:found|exist)|not a valid model",
    re.I,
)
_BAD_FORMAT = re.compile(r"response[_ .]format|json[_ ](?:schema|object|mode)|structured output", re.I)
_SHORTER = "lower window_tokens in the judge's TOML file, or give the server a longer context"


class Remedies(NamedTuple):
    """The advice that depends on where the user sets things. The defaults are for a judge."""

    too_long: str = _SHORTER
    bad_format: str = 'Set response_format to "json_object" or "text" in the judge\'s TOML file.'
    bad_setting: str = "Change or remove that setting of the judge."
    late: str = "Raise timeout."


JUDGE_REMEDIES = Remedies()


@dataclass(frozen=True)
class Call:
    """One request. Its id is also the key of its reply in the cache."""

    id: str
    stage: str
    messages: list[dict[str, str]]
    schema: dict[str, Any]
    breaks: int = 0
    """How often the reply to these messages has broken off."""
    fields: dict[str, Any] = field(default_factory=dict)
    """Fields of this request alone, such as a sample's seed."""

    @cached_property
    def tokens(self) -> int:
        return sum(estimate_tokens(message["content"]) for message in self.messages)


class Reply(Record):
    """What one call brought, as the cache keeps it."""

    model_config = ConfigDict(extra="ignore")

    outcome: Literal["complete", "cut_off", "refused", "broken_off"] = "complete"
    """A reply is `broken_off` when the service failed on the way, and still reported what it had used."""
    text: Text = ""
    """The content of a complete reply, or why there is none. A cut-off reply keeps no text."""
    model: Text = ""
    prompt_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    completion_tokens: int = 0
    batch: bool = False

    def usage(self, prices: Prices | None) -> Usage:
        counts = (self.prompt_tokens, self.completion_tokens)
        cost = (
            prices.cost(*counts, self.cached_tokens, self.batch, self.cache_write_tokens) if prices else None
        )
        return Usage(calls=1, prompt_tokens=counts[0], completion_tokens=counts[1], cost=cost)


@dataclass(frozen=True)
class Trouble:
    """A call that brought no reply: one to try `again`, a reason to `stop`, or an `unknown` refusal."""

    kind: Literal["again", "stop", "unknown"]
    message: str
    remedy: str = ""
    status: int = 0
    wait: float | None = None
    """The seconds that the error's text says to wait."""
    billed: Reply | None = None
    """The usage that came with the error."""


@dataclass(frozen=True)
class Dialect:
    """The parts of a request that providers disagree on."""

    response_format: ResponseFormat
    limit_field: str

    @classmethod
    def guess(cls, settings: Settings, url: str | None = None) -> "Dialect":
        # It is DeepSeek's own service that takes no schema. Other servers take one for the same models.
        schemaless = "//api.deepseek.com" in (url or settings.base_url or "")
        return cls(
            settings.response_format or ("json_object" if schemaless else "json_schema"),
            # Ollama ignores max_completion_tokens, and OpenAI's reasoning models refuse max_tokens.
            "max_completion_tokens" if _OPENAI_REASONER.search(settings.model.lower()) else "max_tokens",
        )

    def after(self, trouble: Trouble, settings: Settings) -> "Dialect | None":
        """The dialect to try next, if the trouble is about this one."""
        if trouble.kind == "again":
            return None
        if self.limit_field == "max_tokens" and "max_completion_tokens" in trouble.message:
            return replace(self, limit_field="max_completion_tokens")
        if settings.response_format or self.response_format == "text":
            return None
        plainer: ResponseFormat = "json_object" if self.response_format == "json_schema" else "text"
        return replace(self, response_format=plainer) if _BAD_FORMAT.search(trouble.message) else None

    def body(self, call: Call, settings: Settings) -> dict[str, Any]:
        body = {"model": settings.model, "messages": call.messages, **settings.sampling()}
        if settings.max_output_tokens:
            body[self.limit_field] = settings.max_output_tokens
        if self.response_format == "json_schema":
            schema = {"name": call.stage, "strict": True, "schema": call.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        elif self.response_format == "json_object":
            body["response_format"] = {"type": "json_object"}
        return body | settings.extra_body | call.fields


def read_response(
    status: int, body: Any, prompt_tokens: int = 0, remedies: Remedies = JUDGE_REMEDIES
) -> Reply | Trouble:
    """`prompt_tokens` is an estimate, for a provider that does not count."""
    choice = dig(body, "choices", 0)
    # OpenRouter sends errors with status 200, beside the choices or inside one.
    error = dig(body, "error") or dig(choice, "error")
    message, finish = dig(choice, "message"), str(dig(choice, "finish_reason")).lower()
    if status != 200 or error:
        return _with_usage(_read_error(status, error or body, remedies), body)
    if finish in _BROKEN_OFF:
        return _with_usage(Trouble("again", f"the reply broke off ({finish})"), body)
    if not isinstance(message, dict):
        return _with_usage(
            Trouble("again", "the server's response is not a chat completion", "Check the base URL."), body
        )
    text = _content(message)
    counts = _counts(dig(body, "usage"), prompt_tokens, text)
    model = str(body.get("model") or "").replace("\\", "/").rpartition("/")[2]  # llama.cpp gives a path.
    # Some servers do not report a cut-off. A text that is still inside <think> was cut off, even if it
    # contains a draft reply.
    if is_cut_off(finish) or text.startswith("<think>"):
        return Reply(outcome="cut_off", model=model, **counts)
    if finish == "content_filter" or message.get("refusal"):
        reason = f"the model refused: {_brief(message.get('refusal') or finish)}"
        return Reply(outcome="refused", text=reason, model=model, **counts)
    return Reply(text=text, model=model, **counts)


def unless_truncated(reply: Reply, call: Call) -> Reply:
    """Ollama drops the start of a long prompt and answers anyway. Only its count of tokens shows that."""
    text, counted = "".join(message["content"] for message in call.messages), reply.prompt_tokens
    # Some vocabularies need only half a token for a Chinese character.
    expected = call.tokens - (len(text) - len(text.encode("ascii", "ignore"))) / 2
    at_a_limit = any(abs(counted - 2**power) <= 8 for power in range(10, 21))
    if not (counted < 0.85 * expected if at_a_limit else 2048 < counted < 0.6 * expected):
        return reply
    return _truncated(reply, f"a prompt of about {call.tokens:,}")


def unless_shorter(retry: Reply, first: Reply) -> Reply:
    """Refuses a retry whose prompt count is below the first try's, although its prompt is longer.

    Ollama drops messages from a prompt that overflows.
    """
    if retry.outcome not in ("complete", "cut_off") or not 0 < retry.prompt_tokens < first.prompt_tokens:
        return retry
    return _truncated(retry, f"a retry whose first try had {first.prompt_tokens:,}")


def _truncated(reply: Reply, prompt: str) -> Reply:
    reason = (
        f"the server read only {reply.prompt_tokens:,} tokens of {prompt}; {_SHORTER} (if the server reads "
        "the full prompt and only reports a low count, set detect_truncation = false)"
    )
    return reply.replace(outcome="refused", text=reason)


def _with_usage(result: Reply | Trouble, body: Any) -> Reply | Trouble:
    """A call that failed is paid for all the same if the provider reports its tokens."""
    counts = _counts(dig(body, "usage"), 0, "")
    if not any(counts.values()):
        return result
    if isinstance(result, Reply):
        return result.replace(**counts)
    if result.kind == "stop":
        return replace(result, billed=Reply(**counts))
    return Reply(outcome="broken_off" if result.kind == "again" else "refused", text=result.message, **counts)


def _read_error(status: int, error: Any, remedies: Remedies) -> Reply | Trouble:
    error = _unwrapped(error)
    code = str(dig(error, "code"))
    if status == 200:
        status = int(code) if re.fullmatch("[45][0-9][0-9]", code) else 0
    said = _brief(dig(error, "message") or error or "no message")
    signs = f"{code} {dig(error, 'type')}"
    if raw := dig(error, "metadata", "raw"):  # OpenRouter passes on the provider's own error here.
        cause = _unwrapped(raw)
        said = f"{said}: {_brief(dig(cause, 'message') or cause)}"
        signs += f" {dig(cause, 'code')} {dig(cause, 'type')}"
    message, signs = f"HTTP {status}: {said}" if status else said, f"{said} {signs}"
    if (
        status == 429
        and (_PER_MINUTE.search(signs) or not _NO_QUOTA.search(signs))
        and not _TOO_LONG.search(signs)
    ):
        asked = _WAIT.search(json.dumps(error))
        wait = float(asked[1]) / (1000 if asked[2].lower() == "ms" else 1) if asked else None
        return Trouble("again", message, "Lower --workers, or have the limit raised.", status, wait)
    if status == 402 or _NO_QUOTA.search(signs):
        return Trouble("stop", message, "The quota is used up: add credit.", status)
    if status >= 500:
        return Trouble("again", message, status=status)
    if _FILTERED.search(signs):
        return Reply(outcome="refused", text=message)
    if status in (401, 403) or (status in (0, 400) and _BAD_KEY.search(signs)):
        return Trouble("stop", message, "Check the key in {key}.", status)
    if status == 413 or _TOO_LONG.search(signs):
        return Reply(outcome="refused", text=f"{message}; {remedies.too_long}")
    if status in (0, 408, 409, 425):
        return Trouble("again", message, status=status)
    if status in (404, 405) or status < 400:
        return Trouble("stop", message, "Check the model's name and the base URL.", status)
    if _BAD_FORMAT.search(signs):
        return Trouble("stop", message, remedies.bad_format, status)
    if _BAD_SETTING.search(signs):
        return Trouble("stop", message, remedies.bad_setting, status)
    return Trouble("unknown", message, status=status)


def _unwrapped(error: Any) -> Any:
    if isinstance(error, str):
        with suppress(ValueError, RecursionError):
            error = json.loads(error)
    if isinstance(error, list) and error:  # Gemini wraps its error in a list.
        error = dig(error[0], "error") or error
    return dig(error, "error") or error


def _brief(value: Any) -> str:
    text = " ".join((value if isinstance(value, str) else json.dumps(value)).split())
    return text if len(text) <= _MESSAGE_CHARS else text[:_MESSAGE_CHARS] + "…"


def _content(message: dict[str, Any]) -> str:
    content = message.get("content")
    if isinstance(content, list):
        content = "".join(str(part.get("text", "")) for part in content if dig(part, "type") == "text")
    if isinstance(content, str) and content.strip():
        return _without_thoughts(content)
    # A server can file a constrained reply as reasoning. Thoughts with a draft in them do not count.
    thoughts = str(message.get("reasoning_content") or message.get("reasoning") or "").strip()
    return thoughts if thoughts.startswith("{") and thoughts.endswith("}") else ""


def _without_thoughts(content: str) -> str:
    """A reply may quote the closing marker from a trace."""
    for rest in (content, content.partition("</think>")[2]):
        with suppress(ValueError, RecursionError):
            json.loads(rest)
            return rest.strip()
    return content.rpartition("</think>")[2].strip()


def _counts(usage: Any, prompt_tokens: int, text: str) -> dict[str, Any]:
    def count(*keys: str) -> int:
        whole = re.fullmatch(r"([0-9]{1,12})(?:\.0)?", str(dig(usage, *keys)))
        return int(whole[1]) if whole else 0

    prompt = count("prompt_tokens") or prompt_tokens
    # Some providers count reasoning tokens in the total only.
    completion = max(count("completion_tokens"), count("total_tokens") - prompt) or estimate_tokens(text)
    cached = count("prompt_tokens_details", "cached_tokens") or count("prompt_cache_hit_tokens")
    cached = min(cached, prompt)
    return {
        "prompt_tokens": prompt,
        "completion_tokens": completion,
        "cached_tokens": cached,
        "cache_write_tokens": min(count("prompt_tokens_details", "cache_write_tokens"), prompt - cached),
    }

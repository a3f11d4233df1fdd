"""What the model is asked: the settings of a collection, and the request for each sample."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pydantic import Field, field_validator

from judger.collecting.questions import SourceQuestion
from judger.llm.chat_format import Call
from schemas.record import Record, Text, digest
from schemas.trace import MAX_NAME_CHARS, Name

STAGE = "collect"
CALL_ID = re.compile(rf"{STAGE}-[0-9a-f]{{40}}")

# Not every key or token is a secret: there are `prompt_cache_key` and `eos_token`.
_SECRET = re.compile(
    r"(?:^|api|access|secret|private|subscription)[_-]?key$|secret|password|credential|authorization"
    r"|(?:^|api|access|auth|bearer|session|hf|ad)[_-]?token$",
    re.IGNORECASE,
)
_OWN_FLAGS = {
    **{name: name for name in ("model", "temperature", "top_p", "seed", "reasoning_effort", "max_tokens")},
    **{"max_completion_tokens": "max_tokens", "n": "samples", "messages": "system"},
}


def flag_of(setting: str) -> str:
    return "--" + setting.replace("_", "-")


def without_secrets(fields: dict[str, Any]) -> dict[str, Any]:
    """Some gateways take a provider's key in the request's body."""

    def hidden(name: str, value: Any) -> Any:
        if isinstance(value, dict):
            return without_secrets(value)
        if isinstance(value, list):
            return [hidden(name, item) for item in value]
        return "[key]" if isinstance(value, str) and _SECRET.search(name) else value

    return {name: hidden(name, value) for name, value in fields.items()}


class Sampling(Record):
    """All that shapes the model's replies. What is not set is not sent."""

    model: Name
    system: Text | None = None
    """Replaces a question's own system prompt. If it is empty, no system prompt is sent."""
    append: Text | None = None
    temperature: float | None = Field(default=None, ge=0)
    top_p: float | None = Field(default=None, gt=0, le=1)
    seed: int | None = None
    """The seed of the first sample. Each further sample takes the next number."""
    reasoning_effort: Name | None = None
    max_tokens: int | None = Field(default=None, ge=1)
    extra_body: dict[str, Any] = Field(default_factory=dict)

    @field_validator("extra_body", mode="before")
    @classmethod
    def _only_extras(cls, given: Any) -> Any:
        try:
            extra = json.loads(given if isinstance(given, str) else json.dumps(given))
            json.dumps(extra, allow_nan=False)
        except (TypeError, ValueError, RecursionError):
            extra = None
        if not isinstance(extra, dict):
            raise ValueError("""must be a JSON object, such as '{"top_k": 20}'""")
        if "stream" in extra:
            raise ValueError("cannot set stream, because cotgold reads only complete replies")
        if taken := sorted(_OWN_FLAGS.keys() & extra.keys()):
            raise ValueError(f"cannot set {taken[0]}; use {flag_of(_OWN_FLAGS[taken[0]])}")
        return extra

    def recorded(self) -> dict[str, Any]:
        """The settings as they are stored in each trace's metadata."""
        return without_secrets(self.model_dump(mode="json", exclude_defaults=True))


@dataclass(frozen=True)
class SampleRequest:
    """One request, which gives one trace."""

    name: str
    sampling: Sampling
    question: SourceQuestion
    number: int
    """From 1."""

    @property
    def trace_id(self) -> str:
        readable = f"{self.question.id}/{self.name}/{self.number}"
        return readable if len(readable) <= MAX_NAME_CHARS else "t-" + digest(readable)[:16]

    @property
    def system(self) -> str:
        given = self.sampling.system
        return str(self.question.metadata.get("system", "")) if given is None else given

    @property
    def seed(self) -> int | None:
        # With one seed for all, a server would give the same sample again and again.
        return None if self.sampling.seed is None else self.sampling.seed + self.number - 1

    @cached_property
    def key(self) -> str:
        """The key of its reply.

        It depends on the name, because servers give one model name to many checkpoints.
        """
        parts = self.name, self.sampling.recorded(), self.question.id, self.question.prompt_digest
        return f"{STAGE}-{digest(*parts, self.number)[:40]}"

    def call(self, breaks: int = 0) -> Call:
        text, appended = self.question.text, self.sampling.append
        messages = [
            *([{"role": "system", "content": self.system}] if self.system else []),
            *self.question.metadata.get("earlier_turns", ()),
            {"role": "user", "content": f"{text.rstrip()}\n\n{appended}" if appended else text},
        ]
        own = {"top_p": self.sampling.top_p, "seed": self.seed}
        return Call(self.key, STAGE, messages, {}, breaks, {k: v for k, v in own.items() if v is not None})

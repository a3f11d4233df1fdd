"""The settings of an LLM judge, as its TOML file gives them."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, StringConstraints, field_validator

from schemas.record import Record
from schemas.taxonomy import SepMode

ResponseFormat = Literal["json_schema", "json_object", "text"]
KEY_VARIABLE = "OPENAI_API_KEY"

_CACHE_WRITE_FACTOR = 1.25
_OWN_FIELDS = {"model", "messages", "stream", "n", "response_format"}
_Word = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Prices(Record):
    """For a million tokens, in the user's currency."""

    model_config = ConfigDict(strict=True)

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cached_input: float | None = Field(default=None, ge=0)
    """For prompt tokens that the provider reports as read from its own cache."""
    cache_write: float | None = Field(default=None, ge=0)
    """For prompt tokens that it reports as written to that cache. Default: 1.25 times `input`."""
    batch_factor: float = Field(default=1, ge=0)
    """What a reply from a batch file costs, as a share of the usual price."""

    def cost(
        self, prompt: int, completion: int, cached: int = 0, batch: bool = False, written: int = 0
    ) -> float:
        cached_price = self.input if self.cached_input is None else self.cached_input
        write_price = self.input * _CACHE_WRITE_FACTOR if self.cache_write is None else self.cache_write
        full = (prompt - cached - written) * self.input + cached * cached_price + written * write_price
        full += completion * self.output
        return full * (self.batch_factor if batch else 1) / 1e6


class Settings(Record):
    """A setting that is left unset is not sent, so the provider's default applies."""

    model: _Word
    base_url: _Word | None = None
    api_key_env: str = Field(default=KEY_VARIABLE, pattern=r"^[A-Z_][A-Z0-9_]*$")
    prompts: Path | None = None
    sep_mode: SepMode = "default"
    max_validations: int | None = Field(default=None, ge=1, strict=True)
    window_tokens: int = Field(default=16_000, ge=200, strict=True)
    temperature: float | None = Field(default=None, ge=0, strict=True)
    seed: int | None = Field(default=None, strict=True)
    reasoning_effort: _Word | None = None
    response_format: ResponseFormat | None = None
    extra_body: dict[str, Any] = Field(default_factory=dict)
    max_output_tokens: int | None = Field(default=None, ge=1, strict=True)
    concurrency: int = Field(default=8, ge=1, le=1000, strict=True)
    timeout: float = Field(default=600, gt=0, le=86_400, strict=True)
    retries: int = Field(default=6, ge=0, strict=True)
    detect_truncation: bool = True
    prices: Prices | None = None

    @field_validator("extra_body")
    @classmethod
    def _only_extras(cls, extra: dict[str, Any]) -> dict[str, Any]:
        if taken := sorted(_OWN_FIELDS & extra.keys()):
            raise ValueError(f"cannot set {taken[0]}, which the judge sets itself")
        try:
            json.dumps(extra, allow_nan=False)
        except (TypeError, ValueError):
            raise ValueError(
                "contains a date or a number that is not valid in JSON; put it in quotes"
            ) from None
        return extra

    def sampling(self) -> dict[str, Any]:
        """The request's fields that are sent as they are set, and that change a reply."""
        return self.model_dump(include={"temperature", "seed", "reasoning_effort"}, exclude_none=True)

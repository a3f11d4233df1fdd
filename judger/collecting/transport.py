"""The judge's endpoint, changed to keep the full body of each completion."""

import json
from typing import Any

from judger.llm.budget import Budget
from judger.llm.chat_format import Call, Remedies, Reply, Trouble, read_response
from judger.llm.endpoint import Endpoint
from judger.llm.settings import Settings
from judger.tokens import estimate_tokens
from schemas.files.rows import dig
from schemas.record import Metadata

_SETTING = "Change or remove that setting."
_REMEDIES = Remedies(
    too_long="lower --max-tokens, or give the server a longer context",
    bad_format=_SETTING,
    bad_setting=_SETTING,
    late="Raise --timeout, or the longest traces will be missing.",
)


class Completion(Reply):
    """A reply that the model finished or that was cut off, as the provider sent it."""

    body: Metadata

    @property
    def counted(self) -> bool:
        """The provider counted the tokens. Otherwise they are estimates."""
        return _has_counts(self.body)


def _has_counts(body: dict[str, Any]) -> bool:
    """Some proxies fill `usage` with zeros."""
    return bool(dig(body, "usage", "completion_tokens") or dig(body, "usage", "total_tokens"))


def read_completion(status: int, body: Any, prompt_tokens: int = 0) -> Reply | Trouble:
    """A `Completion`, or else what the judge would make of the failure."""
    result = read_response(status, body, prompt_tokens, _REMEDIES)
    if isinstance(result, Trouble) or result.outcome not in ("complete", "cut_off"):
        return result
    fields = result.model_dump(exclude={"text"})
    if not _has_counts(body):  # The judge's estimate leaves the reasoning out.
        fields["completion_tokens"] = estimate_tokens(json.dumps(body["choices"][0], ensure_ascii=False))
    return Completion(**fields, body=body)


class CollectingEndpoint(Endpoint):
    # Asking until a reply comes in time would pay for each try, and favour short traces.
    retry_late = False
    remedies = _REMEDIES

    def __init__(self, settings: Settings, max_cost: float | None = None) -> None:
        super().__init__(settings)
        # The short traces come back first, and say little about the many that are still being written.
        self.budget = Budget(settings.prices, max_cost, settings.max_output_tokens or 0)

    def read(self, status: int, body: Any, call: Call) -> Reply | Trouble:
        return read_completion(status, body, call.tokens)

"""Lines of OpenAI's batch files, which `vllm run-batch` also reads and writes."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from judger.llm.chat_format import Call, Dialect, Reply, Trouble, read_response
from judger.llm.prompts import STAGES
from judger.llm.settings import Settings
from schemas.errors import Deferred, InputError

_CALL_ID = re.compile(rf"(?:{'|'.join(STAGES)})-[0-9a-f]{{40}}-(?:0|[1-9][0-9]{{0,5}})")


@dataclass(frozen=True)
class Collector:
    """A transport that sends nothing. It passes each call to `collect`, and defers the trace."""

    collect: Callable[[Call], None]
    retry_failed: bool = False

    def send(self, call: Call) -> Reply:
        self.collect(call)
        raise Deferred(f"the {call.stage} request waits for its reply")


def request_line(call: Call, settings: Settings) -> dict[str, Any]:
    body = Dialect.guess(settings).body(call, settings)
    return {"custom_id": call.id, "method": "POST", "url": "/v1/chat/completions", "body": body}


def read_reply_line(
    line: Any, ids: re.Pattern[str] = _CALL_ID, read: Callable[[int, Any], Reply | Trouble] = read_response
) -> tuple[str, Reply | Trouble]:
    """The call's id, which must match `ids`, and what came of it."""
    if not isinstance(line, dict) or "custom_id" not in line:
        raise InputError("has no custom_id; name the output file of a batch")
    call_id = line["custom_id"]
    if not (isinstance(call_id, str) and ids.fullmatch(call_id)):
        raise InputError("custom_id was not written by --batch-out; name the output file of a cotgold batch")
    response, error = line.get("response"), line.get("error")
    if not isinstance(response, dict) and not error:
        what = "is a request" if "body" in line else "has no response"
        raise InputError(f"{what}; run the batch, and name its output file")
    response = response if isinstance(response, dict) else {}
    status = response.get("status_code")
    # Older versions of vLLM put the completion where the others put its envelope.
    body = {"error": error} if error else response.get("body", response)
    result = read(status if isinstance(status, int) else 200, body)
    if isinstance(result, Trouble) and result.kind == "unknown":
        result = Reply(outcome="refused", text=result.message)
    return call_id, result.replace(batch=True) if isinstance(result, Reply) else result

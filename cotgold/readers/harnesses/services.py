"""Reads what model services write: batch jobs, bare responses and vLLM's outputs. Also Qwen's harness."""

from collections.abc import Callable
from typing import Any

from cotgold.readers.columns import Cell, Columns
from cotgold.readers.harnesses.layout import Layout, Record, cells_at, kept, without
from cotgold.readers.replies import is_conversation
from schemas.files.rows import FieldFault, brief, dig, objects


def _batch(record: Record) -> Layout:
    if "request" not in record:
        raise FieldFault(
            "custom_id",
            "a batch's output contains no questions; give its input file too: cotgold import INPUT OUTPUT",
        )
    failure = (
        record.get("error") or dig(record, "response", "body", "error") or dig(record, "result", "error")
    )
    paths = ("response.body", "result.message", "response")
    body = next(filter(None, (cells_at(record, response=path) for path in paths)), {})
    if failure or not body or not isinstance(body["response"].value, dict):
        reason = dig(failure, "message") or failure or dig(record, "result", "type") or "no response"
        raise FieldFault("response", f"the request failed ({brief(reason, 80)}); run it again")
    rest = without(record, "id", "custom_id", "request", "response", "result", "error")
    return Layout(
        "batch", body | cells_at(record, question="request"), rest | {"source_id": record["custom_id"]}
    )


def _batch_or_plain(record: Record) -> Layout | None:
    return _batch(record) if is_batch_reply(record) else None


def is_batch_reply(record: Record) -> bool:
    body = record.get("response", record.get("result", ""))
    if "custom_id" not in record or not (body is None or isinstance(body, dict)):
        return False
    return not Columns(record).every(("question", "prompt", "messages"))


def batch_request(record: Any) -> Record | None:
    """A line of a batch's input file, with any columns that the user added to it."""
    if not isinstance(record, dict) or "custom_id" not in record or record.keys() & {"response", "result"}:
        return None
    body = record.get("body") or record.get("params")
    rest = without(record, "body", "params", "method", "url", "custom_id")
    return {**rest, "request": body} if isinstance(body, dict) else None


def _qwen_maths(record: Record) -> Layout:
    return Layout("Qwen maths harness", cells_at(record, response="code"), without(record, "code", "gt_cot"))


def _bare_response(record: Record) -> Layout | None:
    """A provider's response with the user's own columns added to it."""
    if not any(objects(record.get(key)) for key in ("choices", "candidates", "output", "content")):
        return None
    if is_conversation(record.get("output")) or Columns(record).peek(("response", "completion")):
        return None
    own = ("id", "object", "type", "role", "choices", "candidates", "output", "content", "usage", "reasoning")
    columns = {key: value for key, value in without(record, *own).items() if value is not None}
    rest = without(columns, "text", "usageMetadata", "prompt_logprobs", "prompt_token_ids")
    body = without(record, "reasoning", "text")
    return Layout(
        "API response", {"response": Cell("the response", body)}, rest | kept(source_id=record.get("id"))
    )


def _vllm(record: Record) -> Layout:
    rest = without(record, "outputs", "request_id", "prompt_token_ids", "prompt_logprobs", "metrics")
    return Layout("vLLM", cells_at(record, response="outputs"), rest)


LAYOUTS: tuple[tuple[set[str], Callable[[Record], Layout | None]], ...] = (
    ({"custom_id"}, _batch_or_plain),
    ({"code", "gt", "pred"}, _qwen_maths),
    ({"prompt_token_ids", "outputs"}, _vllm),
    ({"object", "model"}, _bare_response),
    ({"choices", "usage"}, _bare_response),
    ({"candidates"}, _bare_response),
    ({"type", "role", "stop_reason"}, _bare_response),
)

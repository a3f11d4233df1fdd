"""Knows where evaluation harnesses and batch jobs keep a trace's fields in their records."""

from collections.abc import Callable
from typing import Any, NamedTuple

from cotgold.readers.columns import USUAL_NAMES, Cell, Columns
from cotgold.readers.replies import is_conversation, read_request
from cotgold.readers.values import as_truth
from schemas.files.rows import FieldFault, brief, dig, objects

Record = dict[str, Any]


class Layout(NamedTuple):
    name: str
    cells: dict[str, Cell]
    """By field."""
    rest: Record
    """Read like a plain record's columns. Events, log-probabilities and the like are left out."""


def find_layout(record: Record) -> Layout | None:
    return next((layout(record) for keys, layout in _LAYOUTS if record.keys() >= keys), None)


def _cells(record: Record, **paths: str) -> dict[str, Cell]:
    columns = Columns(record)
    return {field: cell for field, path in paths.items() if (cell := columns.take_path(path))}


def _kept(**values: Any) -> Record:
    return {name: value for name, value in values.items() if value is not None and value != {}}


def _without(record: Record, *keys: str) -> Record:
    return {key: value for key, value in record.items() if key not in keys}


def _lm_eval(record: Record) -> Layout:
    samples = dig(record, "resps", 0)
    if not isinstance(samples, list) or not all(isinstance(sample, str) for sample in samples):
        message = "holds log-likelihoods, not generated text; run a task of the generate_until kind"
        raise FieldFault("resps", message)
    prompt = dig(record, "arguments", "gen_args_0", "arg_0") or dig(record, "arguments", 0, 0)
    prompt = prompt[0] if isinstance(prompt, list) and len(prompt) == 1 else prompt
    doc = record["doc"] if isinstance(record["doc"], dict) else {}
    found = Columns(doc).peek(USUAL_NAMES["question"], filled=True)
    asked = found.value if found else None
    # Few-shot examples would make all questions near copies of each other.
    if isinstance(prompt, str) and isinstance(asked, str) and not read_request(prompt) and asked in prompt:
        prompt = prompt[prompt.rindex(asked) :]
    cells = _cells(record, reference="target", model="model")
    cells |= {"question": Cell("arguments", prompt or asked), "response": Cell("resps", samples)}
    grade = as_truth(record.get("exact_match")) if len(samples) == 1 else None
    rest = _kept(source_id=record["doc_id"], task=record.get("task"), source_correct=grade)
    return Layout("lm-evaluation-harness", cells, rest)


def _inspect(record: Record) -> Layout:
    if record.get("error"):
        reason = brief(dig(record, "error", "message") or record["error"], 80)
        raise FieldFault("error", f"the sample failed ({reason}); run `inspect eval-retry`")
    record = record | {
        key: _attached(record[key], record.get("attachments")) for key in ("messages", "output")
    }
    cells = _cells(record, messages="messages", model="model")
    if len(objects(dig(record, "output", "choices"))) > 1:
        cells |= _cells(record, response="output")
    else:
        cells |= _cells(record, finish_reason="output.choices.0.stop_reason")
        if tokens := dig(record, "output", "usage", "reasoning_tokens"):
            cells["reasoning_tokens"] = Cell("output.usage.reasoning_tokens", tokens)
    target = record.get("target")
    cells["reference"] = Cell("target", " or ".join(map(str, target)) if isinstance(target, list) else target)
    scores = list(record["scores"].values()) if isinstance(record.get("scores"), dict) else []
    grade = {"C": True, "I": False}.get(str(dig(scores, 0, "value"))) if "response" not in cells else None
    rest = _kept(source_id=record.get("id"), epoch=record["epoch"], task=record.get("task"))
    return Layout(
        "Inspect", cells, rest | _kept(source_correct=grade, sample_metadata=record.get("metadata"))
    )


def _attached(value: Any, attachments: Any) -> Any:
    """Inspect keeps long texts once, and refers to them."""
    if isinstance(value, str) and value.startswith("attachment://"):
        text = dig(attachments, value.removeprefix("attachment://"))
        if text is None:
            raise FieldFault("attachments", f"{brief(value)} is missing; import the whole log")
        return text
    if isinstance(value, list):
        return [_attached(item, attachments) for item in value]
    if isinstance(value, dict):
        return {key: _attached(item, attachments) for key, item in value.items()}
    return value


def _evalscope(record: Record) -> Layout:
    cells = _cells(record, reference="target", model="model")
    cells |= _cells(record, **({"messages": "messages"} if record.get("messages") else {"question": "input"}))
    if record.get("model_output"):
        cells |= _cells(record, response="model_output")
    elif not record.get("messages"):
        cells |= _cells(record, response="sample_score.score.prediction")
    grade = as_truth(dig(record, "sample_score", "score", "value", "acc"))
    return Layout("evalscope", cells, _kept(source_id=record.get("index"), source_correct=grade))


def _batch(record: Record) -> Layout:
    if "request" not in record:
        raise FieldFault(
            "custom_id",
            "a batch's output holds no questions; give its input file too: cotgold import INPUT OUTPUT",
        )
    failure = (
        record.get("error") or dig(record, "response", "body", "error") or dig(record, "result", "error")
    )
    paths = ("response.body", "result.message", "response")
    body = next(filter(None, (_cells(record, response=path) for path in paths)), {})
    if failure or not body or not isinstance(body["response"].value, dict):
        reason = dig(failure, "message") or failure or dig(record, "result", "type") or "no response"
        raise FieldFault("response", f"the request failed ({brief(reason, 80)}); run it again")
    rest = _without(record, "id", "custom_id", "request", "response", "result", "error")
    return Layout(
        "batch", body | _cells(record, question="request"), rest | {"source_id": record["custom_id"]}
    )


def _batch_or_plain(record: Record) -> Layout | None:
    return _batch(record) if is_batch_reply(record) else None


def is_batch_reply(record: Record) -> bool:
    body = record.get("response", record.get("result", ""))
    asked = Columns(record).peek(("question", "prompt", "messages"))
    return "custom_id" in record and not asked and (body is None or isinstance(body, dict))


def batch_request(record: Any) -> Record | None:
    """A line of a batch's input file, with any columns that the user added to it."""
    if not isinstance(record, dict) or "custom_id" not in record or record.keys() & {"response", "result"}:
        return None
    body = record.get("body") or record.get("params")
    rest = _without(record, "body", "params", "method", "url", "custom_id")
    return {**rest, "request": body} if isinstance(body, dict) else None


def _qwen_maths(record: Record) -> Layout:
    return Layout("Qwen maths harness", _cells(record, response="code"), _without(record, "code", "gt_cot"))


def _bare_response(record: Record) -> Layout | None:
    """A provider's response with the user's own columns added to it."""
    if not any(objects(record.get(key)) for key in ("choices", "candidates", "output", "content")):
        return None
    if is_conversation(record.get("output")) or Columns(record).peek(("response", "completion")):
        return None
    own = ("id", "object", "type", "role", "choices", "candidates", "output", "content", "usage", "reasoning")
    columns = {key: value for key, value in _without(record, *own).items() if value is not None}
    rest = _without(columns, "text", "usageMetadata", "prompt_logprobs", "prompt_token_ids")
    body = _without(record, "reasoning", "text")
    return Layout(
        "API response", {"response": Cell("the response", body)}, rest | _kept(source_id=record.get("id"))
    )


def _vllm(record: Record) -> Layout:
    rest = _without(record, "outputs", "request_id", "prompt_token_ids", "prompt_logprobs", "metrics")
    return Layout("vLLM", _cells(record, response="outputs"), rest)


_LAYOUTS: tuple[tuple[set[str], Callable[[Record], Layout | None]], ...] = (
    ({"doc_id", "doc", "resps"}, _lm_eval),
    ({"epoch", "input", "messages", "output"}, _inspect),
    ({"index", "sample_score"}, _evalscope),
    ({"index", "model_output", "messages"}, _evalscope),
    ({"custom_id"}, _batch_or_plain),
    ({"code", "gt", "pred"}, _qwen_maths),
    ({"prompt_token_ids", "outputs"}, _vllm),
    ({"object", "model"}, _bare_response),
    ({"choices", "usage"}, _bare_response),
    ({"candidates"}, _bare_response),
    ({"type", "role", "stop_reason"}, _bare_response),
)

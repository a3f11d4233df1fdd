"""Makes ids that depend on a trace alone: never on its file's name or format."""

from typing import Any

from cotgold.readers.columns import SAMPLE_NAMES, name_key
from cotgold.readers.drafts import Draft
from schemas.files.rows import is_blank
from schemas.record import digest
from schemas.trace import MAX_TEXT_CHARS, Trace

_SAMPLE_KEYS = frozenset(map(name_key, SAMPLE_NAMES))


def question_key(draft: Draft) -> str:
    """The question id that the trace will have."""
    if given := draft.fields.get("question_id"):
        return str(given)
    return Trace(
        question=draft.fields["question"].strip()[:MAX_TEXT_CHARS], reasoning="?", id="?"
    ).question_id


def sample_key(draft: Draft) -> str:
    """What the record says about which sample it is; empty if nothing."""
    marks = sample_marks(draft.metadata) | ({"": str(draft.sample)} if draft.sample else {})
    return digest(marks)[:16] if marks else ""


def made_id(draft: Draft, model: str) -> str:
    """For a record with no marks, the id that `Trace` itself makes."""
    texts = draft.fields["question"], model, draft.reply.reasoning, draft.reply.text
    marks = draft.fields.get("question_id"), sample_key(draft)
    return "t-" + digest(*texts, *(marks if any(marks) else ()))[:16]


def same_sample(first: dict[str, str], second: dict[str, str]) -> bool:
    """Whether the sample columns that both have, such as `seed`, are equal."""
    return all(first.get(name, value) == value for name, value in second.items())


def sample_marks(metadata: dict[str, Any]) -> dict[str, str]:
    marked = (name for name in metadata if name_key(name) in _SAMPLE_KEYS and not is_blank(metadata[name]))
    return {name_key(name): _spelt(metadata[name]) for name in marked}


def _spelt(value: Any) -> str:
    """The same for 7, 7.0 and "7"."""
    return str(value).strip().removesuffix(".0")

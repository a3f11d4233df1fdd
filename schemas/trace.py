"""A trace: one model's reasoning on one question."""

from typing import Annotated, Any

from pydantic import AfterValidator, Field, model_validator

from schemas.public_record import PublicRecord
from schemas.record import Metadata, Text, digest, gather_metadata
from schemas.taxonomy import Domain, Verdict

MAX_TEXT_CHARS = 5_000_000
MAX_NAME_CHARS = 500
TEXT_FIELDS = ("question", "reasoning", "response")
"""They never change once a trace is stored."""
FIXED_FIELDS = (*TEXT_FIELDS, "reference", "tests", "entry_point", "finish_reason", "question_id")
"""A trace's verdicts and split depend on these fields, so they cannot change once it is labelled."""
COLLECTED_WITH = "collected_with"
"""The key of the sampling settings in a collected trace's metadata."""
USER_VERDICT = "user_verdict"
"""The key in a trace's metadata under which `--grades` stores the user's own grade."""
USER_GRADE = "the user's own grade, not checked by cotgold"
"""The reason of a verdict that is such a grade."""
SAMPLING_SETTINGS = ("temperature", "top_p", "top_k", "max_tokens", "reasoning_effort")
"""The settings that a dataset card reports, by their keys in a trace's metadata."""
OWN_METADATA = frozenset(
    {COLLECTED_WITH, USER_VERDICT, "accepted_answers", "tool_calls", "reasoning_is_reply", "part"}
    | {"system", "earlier_turns", "append", "extra_body", *SAMPLING_SETTINGS}
)
"""The keys in a trace's metadata on which a figure, an export or a dataset card depends."""
_CUT_OFF = {"length", "max_tokens", "max_output_tokens", "model_length", "model_context_window_exceeded"}
_NO_LICENSE = {"", "none", "unknown"}


def is_cut_off(finish_reason: str | None) -> bool:
    return (finish_reason or "").lower() in _CUT_OFF


def is_licensed(license: str | None) -> bool:
    return (license or "").strip().lower() not in _NO_LICENSE


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("is empty")
    return text


def _within_limit(text: str) -> str:
    if len(text) > MAX_TEXT_CHARS:
        raise ValueError(f"has {len(text):,} characters and the limit is {MAX_TEXT_CHARS:,}; shorten it")
    return text


Name = Annotated[Text, Field(max_length=MAX_NAME_CHARS), AfterValidator(_not_blank)]
Passage = Annotated[Text, AfterValidator(_within_limit)]


class Trace(PublicRecord):
    """One model's reasoning on one question. Fields that are not named here are kept in `metadata`."""

    question: Annotated[Passage, AfterValidator(_not_blank)]
    reasoning: Annotated[Passage, AfterValidator(_not_blank)]
    """The chain of thought, untouched. Node offsets count its code points."""
    id: Name = ""
    """Made from the model and the text where absent."""
    question_id: Name = ""
    """Made from the question's text where absent."""
    model: Name = "unknown"
    domain: Domain | None = None
    response: Passage = ""
    """The reply that follows the reasoning."""
    reference: Passage | None = None
    tests: Passage | None = None
    """Python that defines `check(candidate)`, as in HumanEval."""
    entry_point: Text | None = None
    finish_reason: Text | None = None
    summarised: bool = False
    """The provider gave a summary in place of the raw reasoning."""
    difficulty: float | Text | None = None
    model_group: Text | None = None
    """Such as proprietary, open or distilled."""
    license: Text | None = None
    reasoning_tokens: int | None = Field(default=None, ge=0)
    """The source's own count."""
    metadata: Metadata = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _complete(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        data = gather_metadata(cls, data)
        for name in ("id", "question_id", "model", "reference"):
            if type(data.get(name)) in (int, float):
                data[name] = str(data[name])
        question = str(data.get("question", ""))
        if not data.get("question_id"):
            data["question_id"] = "q-" + digest(question.split())[:12]
        if not data.get("id"):
            rest = [str(data.get(name, "")) for name in ("model", "reasoning", "response")]
            data["id"] = "t-" + digest(question, *rest)[:16]
        return data

    @property
    def cut_off(self) -> bool:
        """Generation stopped at a token limit."""
        return is_cut_off(self.finish_reason)

    @property
    def has_tests(self) -> bool:
        return bool(self.tests and self.tests.strip())

    @property
    def references(self) -> tuple[str, ...]:
        """The answers of which any one is right: `accepted_answers` in the metadata, or else the reference.

        The list counts only while `reference` is its first answer, or all of them joined by "or".
        So a list that is left over from before a reference was corrected has no effect.
        """
        listed = self.metadata.get("accepted_answers")
        accepted = [str(answer) for answer in listed] if isinstance(listed, list) else []
        if accepted and self.reference in (accepted[0], " or ".join(accepted)):
            return tuple(accepted)
        return (self.reference,) if self.reference else ()

    @property
    def user_verdict(self) -> Verdict | None:
        """The user's own grade of the final answer. It replaces any judge's verdict."""
        given = self.metadata.get(USER_VERDICT)
        return "correct" if given == "correct" else "incorrect" if given == "incorrect" else None

    @property
    def used_tools(self) -> bool:
        """The metadata lists `tool_calls`. No judge reads them or their results."""
        calls = self.metadata.get("tool_calls")
        return isinstance(calls, list) and bool(calls)

    @property
    def licensed(self) -> bool:
        return is_licensed(self.license)

    def to_exchange(self) -> dict[str, Any]:
        """The trace as a line of the exchange format, with its metadata next to the named fields."""
        named = self.model_dump(mode="json", exclude={"metadata"}, exclude_none=True)
        clashing = {k: v for k, v in self.metadata.items() if k in Trace.model_fields}
        free = {k: v for k, v in self.metadata.items() if k not in clashing}
        return {"id": self.id, **named, **free, **({"metadata": clashing} if clashing else {})}

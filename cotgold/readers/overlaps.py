"""Finds duplicate traces, and questions whose traces disagree about the reference."""

from hashlib import sha256

from schemas.files.rows import brief
from schemas.trace import Trace
from schemas.wording import counted

_EXAMPLES = 3
_REMEDY = (
    "If these are separate samples, do nothing. If you imported the same records twice, import them once "
    "into a new workspace, because stored traces cannot be removed."
)


class Overlaps:
    """Keeps digests and ids only. Earlier traces are reported only if a new one overlaps them."""

    def __init__(self) -> None:
        self.lengths: set[int] = set()
        self.question_ids: set[str] = set()
        self._by_reasoning: dict[bytes, list[str]] = {}
        self._references: dict[str | bytes, dict[bytes, tuple[str, str, str]]] = {}
        self._questions: dict[str, dict[bytes, str]] = {}

    def add(self, trace: Trace, imported: bool = True) -> None:
        if imported:
            self.lengths.add(len(trace.reasoning))
            self.question_ids.add(trace.question_id)
        question = _key(" ".join(trace.question.split()))
        reasoning = question + _key(trace.reasoning)
        if imported or reasoning in self._by_reasoning:
            self._by_reasoning.setdefault(reasoning, []).append(trace.id)
        if imported or trace.question_id in self._questions:
            self._questions.setdefault(trace.question_id, {}).setdefault(question, trace.id)
        if trace.reference is None:
            return
        example = trace.question_id, brief(trace.reference.strip(), 30), trace.id
        for key in (trace.question_id, question):
            if imported or key in self._references:
                self._references.setdefault(key, {}).setdefault(
                    _key("".join(trace.reference.replace("$", "").split())), example
                )

    def warnings(self) -> list[str]:
        return [*self._duplicates(), *self._conflicts(), *self._shared_ids()]

    def _duplicates(self) -> list[str]:
        groups = [ids for ids in self._by_reasoning.values() if len(ids) > 1]
        count = sum(len(ids) - 1 for ids in groups)
        lead = (
            f"{counted(count, 'duplicate trace has', 'duplicate traces have')} the same question and "
            "reasoning as another, and every copy counts in the figures"
        )
        found = _warning(lead, [f"{ids[1]} = {ids[0]}" for ids in groups])
        return [f"{warning}\n  {_REMEDY}" for warning in found]

    def _conflicts(self) -> list[str]:
        examples: dict[str, str] = {}
        for references in self._references.values():
            if len(references) > 1:
                (name, first, first_id), (_, second, second_id), *_ = references.values()
                examples.setdefault(name, f"{name} has {first} in {first_id} and {second} in {second_id}")
        lead = (
            f"{counted(len(examples), 'question has', 'questions have')} conflicting references; each trace "
            "is checked against its own reference"
        )
        return _warning(lead, list(examples.values()))

    def _shared_ids(self) -> list[str]:
        shared = {name: list(texts.values()) for name, texts in self._questions.items() if len(texts) > 1}
        lead = (
            f"{counted(len(shared), 'question id has', 'question ids have')} several different texts, which "
            "count as one question"
        )
        return _warning(lead, [f"{name} in {ids[0]} and {ids[1]}" for name, ids in shared.items()])


def _key(text: str) -> bytes:
    return sha256(text.encode()).digest()[:12]


def _warning(lead: str, examples: list[str]) -> list[str]:
    if not examples:
        return []
    more = [f"and {len(examples) - _EXAMPLES:,} more"] if len(examples) > _EXAMPLES else []
    return ["\n  ".join([f"{lead}:", *examples[:_EXAMPLES], *more])]

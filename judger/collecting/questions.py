"""The questions to ask, each once."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from schemas.corpus import Corpus
from schemas.files.rows import brief
from schemas.record import digest
from schemas.trace import Trace
from schemas.wording import counted

_FIELDS = {"question", "question_id", "domain", "reference", "tests", "entry_point", "difficulty"}
_CONTEXT = ("system", "earlier_turns")
# The rest of a source's metadata, such as its grades, may be about another model's reply.
_METADATA = (*_CONTEXT, "accepted_answers", "reference_solution", "source_domain", "task")


@dataclass(frozen=True)
class SourceQuestion:
    """The fields and the metadata that all traces of one question share."""

    fields: dict[str, Any]
    metadata: dict[str, Any]

    @classmethod
    def of(cls, trace: Trace) -> "SourceQuestion":
        metadata = {name: trace.metadata[name] for name in _METADATA if name in trace.metadata}
        return cls(trace.model_dump(include=_FIELDS, exclude_none=True), metadata)

    @property
    def id(self) -> str:
        return str(self.fields["question_id"])

    @property
    def text(self) -> str:
        return str(self.fields["question"])

    @property
    def checkable(self) -> bool:
        return bool(self.fields.get("reference") or self.fields.get("tests"))

    @property
    def prompt_digest(self) -> str:
        """A digest of everything that the model is shown. White space in the question does not count."""
        return digest(self.text.split(), [self.metadata.get(name) for name in _CONTEXT])

    def without_system(self) -> "SourceQuestion":
        return SourceQuestion(self.fields, {k: v for k, v in self.metadata.items() if k != "system"})


@dataclass
class QuestionSet:
    """The questions of a file, each once.

    A file of traces repeats a question, not always in the same words.
    """

    skipped: list[str] = field(default_factory=list)
    """Why each record that gave no question was left out."""
    warnings: list[str] = field(default_factory=list)
    _versions: dict[str, dict[str, SourceQuestion]] = field(default_factory=dict)
    _uses: Counter[str] = field(default_factory=Counter)

    def add(self, question: SourceQuestion) -> None:
        key = digest(question.id, question.prompt_digest, *map(question.fields.get, ("reference", "tests")))
        self._versions.setdefault(question.id, {}).setdefault(key, question)
        self._uses[key] += 1

    @property
    def ids(self) -> list[str]:
        return list(self._versions)

    def choose(self, ids: Iterable[str]) -> list[SourceQuestion]:
        """Each in its commonest version, among those with a reference or tests if there are any."""
        chosen, doubtful = [], []
        for question_id in ids:
            every = self._versions[question_id]
            versions = {key: version for key, version in every.items() if version.checkable} or every
            chosen.append(versions[max(versions, key=self._uses.__getitem__)])
            if len(versions) > 1 or len({version.prompt_digest for version in every.values()}) > 1:
                doubtful.append(question_id)
        if doubtful:
            self.warnings.append(
                f"The records of {counted(len(doubtful), 'question id')}, such as {brief(doubtful[0], 80)}, "
                "differ in the prompt or the reference. Only the most common version is asked. If they are "
                "different questions, give each its own question_id."
            )
        if unchecked := sum(not question.checkable for question in chosen):
            self.warnings.append(
                f"There is no reference for {counted(unchecked, 'question')}, so answers cannot be checked. "
                "If a column contains the reference, name it with --map reference=COLUMN."
            )
        return chosen


def other_references(corpus: Corpus, questions: Sequence[SourceQuestion], name: str) -> list[str]:
    """Warns where another model's traces of a question id are checked against another reference."""

    def spelt(reference: str) -> str:
        return "".join(reference.replace("$", "").split())

    own = {q.id: spelt(q.fields["reference"]) for q in questions if q.fields.get("reference")}
    others = {
        (h.question_id, h.model): h.id for h in corpus.heads() if h.question_id in own and h.model != name
    }
    differing = {
        trace.question_id: trace.model
        for trace in corpus.traces(others.values())
        if trace.reference and spelt(trace.reference) != own[trace.question_id]
    }
    if not differing:
        return []
    example, model = min(differing.items())
    return [
        f"Other models' traces have another reference for {counted(len(differing), 'question id')}, such as "
        f"{brief(example, 80)} in {model}, so their accuracy is not comparable. Correct the wrong "
        "reference, or give different questions different ids."
    ]

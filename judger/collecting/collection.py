"""The traces under one name, and the replies that they are made from."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from judger.collecting.questions import SourceQuestion
from judger.collecting.requests import SampleRequest, Sampling, flag_of
from judger.collecting.results import CollectRun, FailedRequest
from judger.collecting.transport import Completion
from schemas.corpus import COLLECTED_GAPS, COLLECTED_NAMES, MissingTrace, WritableCorpus, pages
from schemas.errors import InputError
from schemas.files.rows import FieldFault, brief
from schemas.record import field_faults
from schemas.trace import COLLECTED_WITH, Trace, is_cut_off
from schemas.wording import counted

COMPLETIONS = "collected-replies"

_SET_ASIDE = "-set-aside"
_USE_REPLY = "add --use-reply, which stores the text of such a reply as the reasoning"
_NO_REASONING = {
    "hidden by the provider": "The provider hides this model's reasoning, as OpenAI's chat completions "
    "do. Use a model or a provider that returns it, or a summary of it.",
    "cut off": "The replies reached the token limit before any reasoning marker (such as </think>). Raise "
    "--max-tokens.",
    "empty": "The replies are empty. Check the model and the server's chat template.",
    "answer only": "Switch thinking on, with --reasoning-effort or with --extra-body "
    """'{"chat_template_kwargs": {"enable_thinking": true}}', and start vLLM or SGLang with the model's """
    f"--reasoning-parser. If the model does not think, or only sometimes, {_USE_REPLY}.",
}


@dataclass(frozen=True)
class ReadReply:
    """What the readers find in a completion."""

    fields: dict[str, Any]
    """Of a trace: `reasoning`, `response`, `finish_reason` and so on."""
    metadata: dict[str, Any]
    marked: bool
    """Its text had a marker of reasoning."""
    withheld: bool


ReplyReader = Callable[[dict[str, Any], str], ReadReply]
"""Takes a completion's body and the model that was asked for. Raises `FieldFault`."""


class Collection:
    """Counts in `run` what happens to each sample. It raises if the name has traces with other settings."""

    def __init__(
        self,
        corpus: WritableCorpus,
        name: str,
        sampling: Sampling,
        read: ReplyReader,
        use_reply: bool = False,
        license: str | None = None,
    ) -> None:
        self.run = CollectRun(name)
        self.completions = corpus.memory(COMPLETIONS)
        self.lengths: list[int] = []
        """The completion tokens of the name's traces."""
        self._corpus, self._sampling, self._read = corpus, sampling, read
        self._use_reply, self._license = use_reply, license
        self._ids = {head.id for head in corpus.heads() if head.model == name}
        self._prompts: dict[str, str] = {}
        self._served_by: set[str] = set()
        self._named = self._reasons = False
        self._no_reply = self._only_reply = 0
        self._undecided: list[SampleRequest] = []
        self._without: list[tuple[SampleRequest, str]] = []
        self._new_gaps: dict[str, MissingTrace] = {}
        for trace in corpus.traces(self._ids):
            self._check_settings(trace)
            self._note(trace)

    @property
    def gives_traces(self) -> bool:
        return bool(self._ids or (self._use_reply and self._undecided))

    @property
    def remedy(self) -> str:
        """For the commonest kind of reply without reasoning."""
        return _NO_REASONING[Counter(kind for _, kind in self._without).most_common(1)[0][0]]

    def samples(self, questions: Sequence[SourceQuestion], count: int) -> list[SampleRequest]:
        """Every question's first sample comes before any second, so a run that stops is spread evenly."""
        if self._sampling.system is not None:
            questions = [question.without_system() for question in questions]
        if changed := [q.id for q in questions if self._prompts.get(q.id) not in (None, q.prompt_digest)]:
            raise InputError(
                f"{self.run.name!r} already has traces of {counted(len(changed), 'question id')} with "
                f"another text or system prompt, such as {brief(changed[0], 80)}. Give changed questions new "
                "ids, or choose another --name."
            )
        self.run.questions, self.run.samples = len(questions), count
        name = self.run.name
        return [
            SampleRequest(name, self._sampling, q, number)
            for number in range(1, count + 1)
            for q in questions
        ]

    def resume(self, samples: Sequence[SampleRequest], write: bool, ask_again: bool) -> list[SampleRequest]:
        """Reads the stored traces and the saved replies, and returns the samples still to be requested.

        While the name has no trace, `ask_again` also returns the samples whose reply had no reasoning,
        because the server may have been fixed. Later, such a reply is final: asking until a model thinks
        would bias the sample.
        """
        self._update({s.trace_id: s for s in samples if s.trace_id in self._ids}, write)
        missing: list[SampleRequest] = []
        for page in pages([sample for sample in samples if sample.trace_id not in self._ids]):
            kept = [(sample, self._kept(sample)) for sample in page]
            missing += [sample for sample, completion in kept if not completion]
            self.add([(sample, completion) for sample, completion in kept if completion], write)
        if ask_again and not self.gives_traces:
            again = [*self._undecided, *(sample for sample, _ in self._without)]
            self._undecided, self._without = [], []
            for key in (sample.key for sample in again if write):
                if held := self.completions.get(key):
                    self.completions.put_many({key: None, key + _SET_ASIDE: held})
            missing = [*again, *missing]
        return missing

    def add(
        self, replies: Sequence[tuple[SampleRequest, Completion]], write: bool = True, last: bool = False
    ) -> list[SampleRequest]:
        """Returns the samples whose reply had no reasoning.

        With `last`, no further reply will show whether the model reasons.
        """
        known = len(self._without)
        made = list(self._traces(replies, last))
        if write and made and not self._named:
            self._corpus.memory(COLLECTED_NAMES).put(self.run.name, self._sampling.recorded())
            self._named = True
        outcomes = self._corpus.add_traces([trace for _, trace in made]) if write and made else ()
        refusals = {i: outcome.reason for i, outcome in enumerate(outcomes) if outcome.status == "refused"}
        for i, (sample, trace) in enumerate(made):
            if i in refusals:
                self.fail(sample, refusals[i])
                continue
            self._ids.add(trace.id)
            self._note(trace)
            self._count(trace)
            self.run.stored += write
            self.run.already += not write
        self._keep_gaps(write)
        return [sample for sample, _ in self._without[known:]]

    def fail(self, sample: SampleRequest, reason: str) -> None:
        self.run.failures.append(FailedRequest(sample.question.id, sample.number, reason))
        self._new_gaps[sample.trace_id] = MissingTrace(sample.name, replied=False)

    def finish(self, write: bool = True) -> CollectRun:
        """Raises if there were replies, and none gave a trace."""
        undecided, self._undecided = self._undecided, []
        for page in pages(undecided):
            self.add([(sample, kept) for sample in page if (kept := self._kept(sample))], write, last=True)
        self._keep_gaps(write)
        kinds = Counter(kind for _, kind in self._without)
        if kinds and not self._ids and write:
            raise InputError(
                f"{self._sampling.model} returned no reasoning in "
                f"{counted(kinds.total(), 'reply', 'replies')}, so no more requests are sent. {self.remedy}"
            )
        run = self.run
        run.without_reasoning = kinds.total()
        run.failures.sort()
        done = run.stored + run.already + run.without_reasoning + len(run.failures)
        run.pending = run.questions * run.samples - done
        run.warnings += self._warnings(kinds)
        return run

    def _keep_gaps(self, write: bool) -> None:
        """Stores the samples that gave no trace. Leaderboards and comparisons warn of them."""
        gaps, self._new_gaps = self._new_gaps, {}
        if write:
            self._corpus.memory(COLLECTED_GAPS).put_many({key: list(gap) for key, gap in gaps.items()})

    def _check_settings(self, trace: Trace) -> None:
        held, own = trace.metadata.get(COLLECTED_WITH), self._sampling.recorded()
        if held == own:
            return
        lead, remedy = f"The name {self.run.name!r} already has traces", "Choose another --name for this run"
        if not isinstance(held, dict):
            raise InputError(f"{lead} that were imported, so their settings are not known. {remedy}.")
        changes = (
            f"{flag_of(key)} was {_spelt(held.get(key))} and is now {_spelt(own.get(key))}"
            for key in held | own
            if held.get(key) != own.get(key)
        )
        raise InputError(
            f"{lead} with other settings ({'; '.join(changes)}). {remedy}, or give the old settings."
        )

    def _note(self, trace: Trace) -> None:
        question = SourceQuestion.of(trace)
        own = question if self._sampling.system is None else question.without_system()
        self._prompts[trace.question_id] = own.prompt_digest
        self._reasons |= not trace.metadata.get("reasoning_is_reply")
        self._served_by.update(filter(None, [str(trace.metadata.get("served_by", ""))]))
        if isinstance(tokens := trace.metadata.get("completion_tokens"), int):
            self.lengths.append(tokens)

    def _count(self, trace: Trace) -> None:
        self.run.cut_off += trace.cut_off
        self.run.summarised += trace.summarised
        self._only_reply += bool(trace.metadata.get("reasoning_is_reply"))
        self._no_reply += not (trace.cut_off or trace.response.strip())

    def _update(self, held: dict[str, SampleRequest], write: bool) -> None:
        """A corrected reference or a new licence reaches the stored traces, as in an import."""
        refusals = []
        for page in pages(self._corpus.traces(held)):
            changed = []
            for trace in page:
                self._count(trace)
                question = held[trace.id].question
                details = question.fields | {"license": self._license or trace.license}
                details |= {"question": trace.question, "metadata": trace.metadata | question.metadata}
                if (new := trace.replace(**details)) != trace:
                    changed.append(new)
            for outcome in self._corpus.add_traces(changed) if write and changed else ():
                self.run.updated += outcome.status == "updated"
                refusals += [outcome.field] if outcome.status == "refused" else []
        self.run.already += len(held)
        if refusals:
            self.run.warnings.append(
                f"The {refusals[0]} has changed for {counted(len(refusals), 'trace')} with labels. A "
                "labelled trace keeps the old value. To correct it, export the traces, edit them, and "
                "import them into a new workspace."
            )

    def _kept(self, sample: SampleRequest) -> Completion | None:
        value = self.completions.get(sample.key)
        if value is None and self._use_reply:
            value = self.completions.get(sample.key + _SET_ASIDE)
        return None if value is None else Completion.model_validate(value)

    def _traces(
        self, replies: Sequence[tuple[SampleRequest, Completion]], last: bool
    ) -> Iterator[tuple[SampleRequest, Trace]]:
        for sample, completion in replies:
            try:
                found = self._with_reasoning(sample, self._read(completion.body, self._sampling.model), last)
                if found:
                    yield sample, self._trace(sample, completion, found)
            except FieldFault as fault:
                self.fail(sample, f"the reply is saved, but cannot be read: {fault.message}")
            except ValidationError as error:
                self.fail(sample, f"the reply is saved, but its {' '.join(field_faults(error)[0])}")

    def _with_reasoning(self, sample: SampleRequest, reply: ReadReply, last: bool) -> ReadReply | None:
        fields, text = reply.fields, reply.fields["response"]
        if fields["reasoning"].strip() and not reply.withheld:
            return reply
        cut_off = is_cut_off(fields.get("finish_reason"))
        # Where the template opens the reasoning, a cut-off trace has no marker at all. To drop it would
        # leave out the model's longest failures.
        unmarked = cut_off and not reply.marked
        if reply.withheld or not text.strip():
            kind = "hidden by the provider" if reply.withheld else "cut off" if cut_off else "empty"
        elif unmarked and self._reasons:
            return ReadReply(fields | {"reasoning": text, "response": ""}, reply.metadata, False, False)
        elif unmarked and not last:
            self._undecided.append(sample)
            return None
        elif self._use_reply:
            metadata = reply.metadata | {"reasoning_is_reply": True}
            return ReadReply(fields | {"reasoning": text}, metadata, False, False)
        else:
            kind = "cut off" if unmarked else "answer only"
        self._without.append((sample, kind))
        self._new_gaps[sample.trace_id] = MissingTrace(sample.name, replied=True)
        return None

    def _trace(self, sample: SampleRequest, completion: Completion, reply: ReadReply) -> Trace:
        counts = completion.model_dump(include={"prompt_tokens", "completion_tokens"})
        known = {"seed": sample.seed, "system": sample.system, "served_by": completion.model}
        metadata = {
            **sample.question.metadata,
            **reply.metadata,
            "sample": sample.number,
            COLLECTED_WITH: self._sampling.recorded(),
            **{key: value for key, value in known.items() if value not in (None, "")},
            **(counts if completion.counted else {}),
        }
        own = {"id": sample.trace_id, "model": sample.name, "license": self._license, "metadata": metadata}
        return Trace.model_validate(sample.question.fields | reply.fields | own)

    def _warnings(self, without: Counter[str]) -> Iterator[str]:
        run = self.run
        if without:
            kinds = ", ".join(f"{count:,} {kind}" for kind, count in without.most_common())
            remedy = (
                f" If the model sometimes skips thinking, {_USE_REPLY}." if without["answer only"] else ""
            )
            yield (
                f"No figure will count the {counted(without.total(), 'reply', 'replies')} without reasoning "
                f"({kinds}). Accuracy and length are based on the other replies only.{remedy}"
            )
        if run.cut_off:
            yield (
                f"The token limit cut off {counted(run.cut_off, 'trace')}. To use a higher --max-tokens, "
                "collect again under another --name."
            )
        if run.summarised:
            yield (
                f"The provider summarised the reasoning of {counted(run.summarised, 'trace')}. R of a "
                "summary is not comparable with R of raw reasoning."
            )
        if self._only_reply:
            yield (
                f"The reply is used as the reasoning in {counted(self._only_reply, 'trace')}, because the "
                "model gave no reasoning. If the model should think, check the server's settings."
            )
        if self._no_reply:
            yield (
                f"There is no reply after the reasoning in {counted(self._no_reply, 'finished trace')}. "
                "Check that the server uses the right reasoning parser for this model."
            )
        if len(self._served_by) > 1:
            yield (
                f"The endpoint reported several models for the traces of {run.name!r}: "
                f"{', '.join(sorted(self._served_by))}. The field `served_by` of each trace names its model."
            )


def _spelt(value: Any) -> str:
    if value is None:
        return "not set"
    return brief(value, 60) if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

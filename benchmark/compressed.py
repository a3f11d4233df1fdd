"""Traces shortened to their SEPs, as training data in the conversational layouts that TRL reads."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from agreement.selection import families_in_test, reason_not_to_compress
from benchmark.open_set.index import open_set
from schemas.annotation import Annotation
from schemas.corpus import Corpus
from schemas.errors import InputError, log
from schemas.files.rows import objects
from schemas.trace import Trace
from schemas.wording import counted

ReasoningField = Literal["content", "reasoning_content", "thinking"]
"""The field of a message that contains its reasoning. In `content` it is between think tags."""

_UNVALIDATED = (
    "whose path was not validated by an LLM or marked by a person (--include-unvalidated writes them)"
)
_TAGS = ("<think>", "</think>")
"""Chat templates split a message at these, so a second one would lose a part of it."""
_GOLD_TEST, _OPEN_EVAL = "gold's test split", "open:eval"


@dataclass(frozen=True)
class CompressionOptions:
    pairs: bool = False
    reasoning_field: ReasoningField = "content"
    include_unvalidated: bool = False
    skip_held_out: bool = False


def compressed_rows(corpus: Corpus, rater: str, options: CompressionOptions) -> Iterator[dict[str, Any]]:
    """A row for each usable SEP. The other traces are counted in warnings, and no row at all is an error."""
    held_out, left_out, written = _held_out_questions(corpus), Counter[str](), Counter[str | None]()
    for trace, annotation in corpus.pairs(rater):
        held = held_out.get(trace.question_id)
        if reason := _reason_to_skip(trace, annotation, held, options):
            left_out[reason] += 1
            continue
        written[held] += 1
        yield _conversation(trace, annotation, options) | {
            "trace_id": trace.id,
            "question_id": trace.question_id,
            "model": trace.model,
            # Empty and not null: `datasets` takes a column's type from the first rows of a file.
            "validated_by": _validator(annotation),
            "held_out": held or "",
        }
    if unread := len(corpus.heads()) - written.total() - left_out.total():
        left_out[f"without a valid annotation by {rater}"] = unread
    counts = [f"Left out: {counted(number, 'trace')} {reason}." for reason, number in left_out.most_common()]
    if not written:
        raise InputError(
            "\n".join([f"{rater} has no path that can be written. Choose another --by.", *counts])
        )
    for line in [*counts, *_cautions(written)]:
        log.warning("%s", line)


def _held_out_questions(corpus: Corpus) -> dict[str, str]:
    """The questions that are kept for measuring, and their copies, each with the name of its set."""
    families = corpus.families()
    names = {
        families[t.question_id]: _OPEN_EVAL for t in open_set().select("eval") if t.question_id in families
    }
    gold, disputed = corpus.gold()
    # A disputed trace becomes gold once it is adjudicated.
    if ids := [*(annotation.trace_id for annotation in gold), *disputed]:
        tested = families_in_test(families, corpus.splits())
        names |= dict.fromkeys(tested & {families[t.question_id] for t in corpus.traces(ids)}, _GOLD_TEST)
    return {question: names[family] for question, family in families.items() if family in names}


def _reason_to_skip(
    trace: Trace, annotation: Annotation, held_out: str | None, options: CompressionOptions
) -> str | None:
    if reason := reason_not_to_compress(trace, annotation):
        return reason
    if any(tag in text for tag in _TAGS for text in (trace.reasoning, trace.response)):
        return "with a think tag inside the reasoning or the reply"
    if options.pairs and len(annotation.path) == len(annotation.nodes):
        return "whose SEP is the whole trace"
    if held_out and options.skip_held_out:
        return f"on questions from {held_out}"
    return None if _validator(annotation) or options.include_unvalidated else _UNVALIDATED


def _validator(annotation: Annotation) -> str:
    if annotation.annotator_kind == "human":
        return "person"
    return "llm" if annotation.judging and annotation.judging.validated_by == "llm" else ""


def _conversation(trace: Trace, annotation: Annotation, options: CompressionOptions) -> dict[str, Any]:
    def answer(reasoning: str) -> list[dict[str, str]]:
        reasoning, reply = reasoning.strip(), trace.response.strip()
        if options.reasoning_field == "content":
            return [_message("assistant", f"<think>\n{reasoning}\n</think>\n\n{reply}")]
        return [_message("assistant", reply) | {options.reasoning_field: reasoning}]

    prompt, short = _prompt(trace), answer(annotation.path_text(trace.reasoning))
    if options.pairs:
        return {"prompt": prompt, "chosen": short, "rejected": answer(trace.reasoning)}
    return {"messages": prompt + short}


def _prompt(trace: Trace) -> list[dict[str, str]]:
    """The question, after the system prompt and the earlier turns that `import` kept."""
    turns = [
        {"role": "system", "content": trace.metadata.get("system")},
        *objects(trace.metadata.get("earlier_turns")),
        {"role": "user", "content": trace.question},
    ]
    return [
        _message(turn["role"], turn["content"])
        for turn in turns
        if turn.get("role") in ("system", "user", "assistant") and isinstance(turn.get("content"), str)
    ]


def _message(role: str, content: str) -> dict[str, str]:
    return {"role": role, "content": content}


def _cautions(written: Counter[str | None]) -> Iterator[str]:
    for name in (_GOLD_TEST, _OPEN_EVAL):
        if written[name]:
            yield (
                f"The file has {counted(written[name], 'row')} on questions from {name}. A model that is "
                "trained on these rows cannot be measured fairly on that set. Leave them out with "
                "--skip-held-out."
            )
    yield (
        "Some chat templates, such as DeepSeek-R1's, drop the reasoning. Before you train, apply your "
        "template to one row and print it. If the reasoning is missing, use the template from TRL's "
        "get_training_chat_template."
    )

"""The part of the Python API that needs no workspace. Nothing here writes to one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from numbers import Number
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import NonNegativeFloat, NonNegativeInt

import agreement
import release
from cotgold.calls import public
from cotgold.readers.markers import split_reasoning
from judger import graph, loading, metrics
from judger.answers import final_verdict
from judger.complete import NamedJudge
from schemas.annotation import Annotation
from schemas.errors import ArgumentError, InputError
from schemas.metrics import Edge, Metrics
from schemas.protocols import Judge, Progress, no_progress
from schemas.public_record import plain
from schemas.result import Summarised
from schemas.taxonomy import Domain, SepMode
from schemas.trace import Trace
from schemas.validity import find_faults, find_index_faults

if TYPE_CHECKING:
    from agreement.records import Agreement
    from release.verifying import Verification


class LoadedJudge(NamedJudge):
    """A `Judge` whose annotations are checked and complete."""

    @public
    def annotate(self, trace: Trace) -> Annotation:
        return super().annotate(trace)


@public
def load_judge(
    spec: str | Path = "local", *, sep_mode: SepMode | None = None, max_cost: NonNegativeFloat | None = None
) -> LoadedJudge:
    """Load a judge, to call its `annotate(trace)`.

    `spec` is `local`, a trained judge's .npz file, `openai:MODEL`, a TOML file or `python:MODULE:OBJECT`.
    """
    loaded = loading.load_judge(spec, sep_mode=sep_mode, max_cost=max_cost)
    return LoadedJudge(loaded.judge, loaded.name)


@public
def score(
    question: str,
    completion: str,
    reference: Any = None,
    *,
    tests: str | None = None,
    entry_point: str | None = None,
    domain: Domain | None = None,
    finish_reason: str | None = None,
    judge: str | Path | Judge = "local",
) -> Metrics:
    """Judge one raw output of a model, and return its metrics. The reasoning must be between think tags.

    Without reasoning there is no R: `no_sep_reason` says so, and the reply is still checked.
    """
    reference = plain(reference)
    reasoning, reply, marking = split_reasoning(completion)
    trace = Trace(
        question=question,
        reasoning=reasoning or ".",  # A trace cannot be empty, and the reply is checked as part of one.
        response=reply,
        reference=str(reference) if isinstance(reference, Number) else reference,
        tests=tests,
        entry_point=entry_point,
        domain=domain,
        finish_reason=finish_reason or ("length" if marking == "opening" else None),
    )
    named = loading.load_judge(judge)
    if reasoning:
        return metrics.measure(trace, named.annotate(trace))
    why = "the completion has no think tags" if marking == "none" else "the reasoning is empty"
    return metrics.without_reasoning(trace, final_verdict(trace).verdict, named.info.sep_mode, why)


@public
def measure(
    trace: Trace,
    annotation: Annotation,
    tokens: tuple[NonNegativeInt, str] | None = None,
    reply_tokens: NonNegativeInt | None = None,
) -> Metrics:
    """The metrics of a valid annotation of this trace.

    To use your own token counts, give `tokens` as (reasoning tokens, tokenizer name), and `reply_tokens`.
    """
    _check(trace, annotation)
    return metrics.measure(trace, annotation, tokens, reply_tokens)


@public
def build_edges(annotation: Annotation) -> list[Edge]:
    """The graph's edges, as (source, target, kind). The root, which stands for the question, is -1."""
    for fault in find_index_faults(annotation):
        raise InputError(f"The annotation of {annotation.trace_id!r} is invalid: {fault}.")
    return graph.build_edges(annotation)


@public
def agree(
    a: Iterable[Annotation | tuple[Trace, Annotation]],
    b: Iterable[Annotation | tuple[Trace, Annotation]],
    traces: Iterable[Trace] = (),
    *,
    include_trained: bool = False,
    resamples: NonNegativeInt = 2000,
    seed: NonNegativeInt = 0,
) -> Agreement:
    """The agreement of two lists of annotations, with `a` as the reference. They are matched by trace id.

    An item is a (trace, annotation) pair, or an annotation whose trace is in `traces` or in the other list.
    """
    from agreement.intervals import Resampling
    from agreement.lists import ListCorpus

    known: dict[str, Trace] = {}
    for trace in (*traces, *(item[0] for item in (*a, *b) if isinstance(item, tuple))):
        if known.setdefault(trace.id, trace).reasoning != trace.reasoning:
            raise InputError(f"Two different traces have the id {trace.id!r}. Give each its own.")
    first, second = _annotations("a", a, known), _annotations("b", b, known)
    names = [own[0].annotator for own in (first, second) if len({each.annotator for each in own}) == 1]
    names = names if len(set(names)) == 2 else ["a", "b"]
    if {each.trace_id for each in first}.isdisjoint(each.trace_id for each in second):
        raise InputError("The two lists have no trace in common. Give annotations of the same traces.")
    corpus = ListCorpus(known.values(), {names[0]: first, names[1]: second})
    return agreement.agree(
        corpus, names[0], names[1], include_trained, Resampling(resamples=resamples, seed=seed)
    )


@public
def verify(source: str | Path, *, progress: Progress = no_progress) -> Verification:
    """Check a release's folder, or `owner/name@version` on the Hub, and compute its figures again."""
    return release.verify(source, progress)


@public
def copy_prompts(folder: str | Path, *, model: str = "") -> Path:
    """Write the LLM judge's prompts for editing, and return the TOML file that uses them."""
    from judger.llm import files

    return files.copy_prompts(folder, model)


@public
def render(
    result: Summarised,
    format: Literal["markdown", "json", "text", "csv", "html", "latex"] = "markdown",
    *,
    full: bool = False,
    details: bool = False,
) -> str:
    """Return a result as text in `format`.

    A leaderboard can have any format. A comparison, agreement or validation can be Markdown, LaTeX or JSON.
    """
    from agreement.records import Agreement, Panel, Validation
    from agreement.text import to_markdown
    from benchmark import formats
    from benchmark.comparison.formats import render_comparison
    from benchmark.comparison.records import ModelComparison
    from benchmark.latex import agreement_latex
    from benchmark.records import JudgeBoard, ModelBoard

    if isinstance(result, ModelBoard | JudgeBoard):
        return formats.render(result, format, full)
    if isinstance(result, ModelComparison) and format != "csv" and format != "html":
        return render_comparison(result, format)
    if isinstance(result, Agreement | Panel | Validation) and format == "latex":
        return agreement_latex(result, details)
    if not isinstance(result, Agreement | Panel | Validation) or format not in ("markdown", "json"):
        raise ArgumentError(f"A {type(result).__name__} cannot be rendered as {format}. Use its to_pandas().")
    return to_markdown(result, details) if format == "markdown" else result.model_dump_json(indent=2) + "\n"


def _annotations(
    side: str, items: Iterable[Annotation | tuple[Trace, Annotation]], traces: dict[str, Trace]
) -> list[Annotation]:
    """One list's annotations, checked and with their final verdicts, as a workspace would store them."""
    found = []
    for item in items:
        trace, annotation = item if isinstance(item, tuple) else (traces.get(item.trace_id), item)
        if trace is None:
            raise InputError(f"Trace {annotation.trace_id!r} is not given. Pass the traces as `traces`.")
        _check(trace, annotation)
        verdict = annotation.final_verdict or final_verdict(trace, annotation.nodes).verdict
        found.append(annotation.replace(final_verdict=verdict))
    if not found:
        raise InputError(f"The list {side} is empty. Give at least one annotation.")
    for trace_id, count in Counter(annotation.trace_id for annotation in found).most_common(1):
        if count > 1:
            raise InputError(f"The list {side} has {count} annotations of {trace_id!r}. Keep one of them.")
    if len({annotation.annotator_kind == "human" for annotation in found}) > 1:
        raise InputError(
            f"The list {side} mixes people's annotations with a model's. Compare each kind separately."
        )
    return found


def _check(trace: Trace, annotation: Annotation) -> None:
    if annotation.trace_id != trace.id:
        raise InputError(
            f"The annotation is of trace {annotation.trace_id!r}, not of {trace.id!r}. Give its own trace."
        )
    for fault in find_faults(annotation, trace.reasoning):
        raise InputError(f"{annotation.annotator}'s annotation of {trace.id!r} is invalid: {fault}.")

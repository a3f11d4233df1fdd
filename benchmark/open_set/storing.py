"""Stores open traces in a workspace, with their splits and their silver labels."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from agreement.splits import inherit_splits, remember_families, remember_splits
from benchmark.open_set.index import IndexedTrace, open_set, text_digest
from benchmark.open_set.resolve import LOST_REMEDY, Resolver, losses
from judger.answers import final_verdict
from schemas.annotation import Annotation
from schemas.corpus import Corpus, Outcome, WritableCorpus, pages
from schemas.protocols import Progress, no_progress
from schemas.trace import Trace
from schemas.wording import counted


@dataclass
class StoredOpenTraces:
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    """By trace id. A trace that could not be built is refused, with no field."""
    labels: Counter[str] = field(default_factory=Counter)
    """How many of the traces each of the open set's raters has labelled."""
    warnings: list[str] = field(default_factory=list)

    @property
    def ids(self) -> list[str]:
        return [trace_id for trace_id, outcome in self.outcomes.items() if outcome.status != "refused"]


def store_open_traces(
    corpus: WritableCorpus, wanted: Sequence[IndexedTrace], progress: Progress = no_progress
) -> StoredOpenTraces:
    """Traces that are already stored are not downloaded again, so an interrupted import can continue."""
    stored, index = StoredOpenTraces(), {trace.id: trace for trace in wanted}
    held = {trace.id for trace in held_traces(corpus, wanted)}
    resolver = Resolver([trace for trace in wanted if trace.id not in held], progress)
    outcomes = dict.fromkeys(held, Outcome("unchanged"))
    with corpus.lock("importing traces"):
        stored.warnings += remember_questions(corpus, wanted, resolver)
        for page in pages(resolver.traces()):
            outcomes.update(zip((trace.id for trace in page), corpus.add_traces(page), strict=True))
            progress("Importing", len(outcomes), len(wanted) - len(resolver.lost))
    outcomes |= {trace_id: Outcome("refused", "", reason) for trace_id, reason in resolver.lost.items()}
    stored.outcomes = {trace_id: outcomes[trace_id] for trace_id in index}
    stored.warnings += [*losses(resolver.lost), LOST_REMEDY] if resolver.lost else []
    with corpus.lock("importing labels"):
        for rater in open_set().labels:
            _store_labels(corpus, rater, stored, progress)
    return stored


def held_traces(corpus: Corpus, wanted: Sequence[IndexedTrace]) -> Iterator[Trace]:
    """The wanted traces that the workspace already has, exactly as they are indexed."""
    index = {trace.id: trace for trace in wanted}
    return (trace for trace in corpus.traces(index) if _is_as_indexed(trace, index[trace.id]))


def with_verdict(trace: Trace, annotation: Annotation) -> Annotation:
    if annotation.final_verdict:
        return annotation
    return annotation.replace(final_verdict=final_verdict(trace, annotation.nodes).verdict)


def _is_as_indexed(trace: Trace, indexed: IndexedTrace) -> bool:
    record = trace.to_exchange()
    return indexed.fields.items() <= record.items() and text_digest(record) == indexed.digest


def _is_shipped(own: Annotation, shipped: Annotation | None) -> bool:
    return shipped is not None and (own.nodes, own.links, own.path) == (
        shipped.nodes,
        shipped.links,
        shipped.path,
    )


def remember_questions(
    corpus: WritableCorpus, wanted: Sequence[IndexedTrace], resolver: Resolver
) -> list[str]:
    """Stores the questions' families and splits, and returns warnings.

    Call it before any trace is stored, so that no other command can draw a different split.
    """
    shipped, questions = open_set(), {trace.question_id for trace in wanted if trace.id not in resolver.lost}
    remember_families(corpus, {question: shipped.families[question] for question in questions})
    if any(head.question_id not in shipped.splits for head in corpus.heads()):
        # A family in both splits would stop every later release, and take the user's gold out of test.
        inherit_splits(corpus, {record["question_id"]: record["question"] for record in resolver.records()})
    if kept := remember_splits(corpus, {question: shipped.splits[question] for question in questions}):
        return [
            f"This workspace already has a different split for {counted(len(kept), 'open question')} or "
            f"their copies, such as {kept[0]}. The workspace keeps its split. `--gold open:eval` always "
            "uses the open set's own splits."
        ]
    return []


def _store_labels(corpus: WritableCorpus, rater: str, stored: StoredOpenTraces, progress: Progress) -> None:
    shipped = open_set().labels[rater]
    if not (ids := set(stored.ids).intersection(shipped)):
        return
    kind = next((held.kind for held in corpus.raters() if held.name == rater), "model")
    held = corpus.annotations(rater, valid=None)
    if kind != "model" or not all(_is_shipped(own, shipped.get(own.trace_id)) for own in held):
        stored.warnings.append(
            f"The open set's labels by {rater} were left out, because another rater has that name in this "
            "workspace. To import them, use a new --workspace."
        )
        return
    stored.labels[rater], new, done = len(ids), ids.difference(corpus.annotated_ids(rater)), 0
    for page in pages(corpus.traces(new)):
        corpus.add_annotations([with_verdict(trace, shipped[trace.id]) for trace in page])
        progress(f"Importing the labels of {rater}", done := done + len(page), len(new))

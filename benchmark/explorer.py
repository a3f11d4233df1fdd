"""What the trace explorer reads: an index of small rows, and the traces' text in chunks."""

import json
from collections.abc import Callable, Iterator, Mapping, Set
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, NamedTuple, Self

from benchmark.node_differences import NodeDifferences, node_differences
from benchmark.observations import Observation
from benchmark.records import NO_DOMAIN
from judger.graph import build_edges, has_graph
from judger.metrics import measure
from judger.tokens import non_space
from schemas import formulas
from schemas.annotation import Annotation
from schemas.record import digest
from schemas.trace import Trace

CHUNK_CHARACTERS = 300_000
_PREVIEW_CHARACTERS = 240

Sink = Callable[[str, Callable[[], str]], None]
"""Takes a part's name and a function that makes its JSON. A name is a digest: a saved part is up to date."""


@dataclass(frozen=True)
class TraceData:
    """What a page needs to know about the explorer's traces."""

    judge: str
    gold: str
    """The names of the two raters."""
    index: str
    parts: Mapping[str, str]
    """JSON by name, for a page that contains its traces. If empty, the parts are in `traces/`."""
    ids: Set[str]
    paired: Set[str]
    """The traces that both raters annotated."""
    domains: Set[str]
    labels: Set[str]
    unlicensed: int
    licensed_only: bool


class TraceFigures(NamedTuple):
    """What the explorer shows of one annotation's metrics."""

    r: float | None
    no_sep_reason: str | None
    verdict: str
    tokens: int
    sep_mode: str

    @classmethod
    def observed(cls, row: Observation) -> Self:
        return cls(row.get("r"), row.no_sep_reason, row.verdict, int(row.get("tokens") or 0), row.sep_mode)

    @classmethod
    def measured(cls, trace: Trace, annotation: Annotation) -> Self:
        found = measure(trace, annotation)
        return cls(found.r, found.no_sep_reason, found.final_verdict, found.tokens, found.sep_mode)


class Explorer:
    """Takes traces one by one, and gives each full chunk to the sink."""

    def __init__(self, sink: Sink, gold: Mapping[str, Annotation], licensed_only: bool = False) -> None:
        self.unlicensed = 0
        """Traces without a licence, whether they are included or left out."""
        self.licensed_only = licensed_only
        self._sink, self._gold = sink, gold
        self._rows: list[list[Any]] = []
        self._ids, self._domains, self._labels = set[str](), set[str](), set[str]()
        self._questions: dict[str, int] = {}
        self._chunks: list[str] = []
        self._traces: list[dict[str, Any]] = []
        self._formulas: dict[formulas.Fragment, int] = {}
        self._characters = 0
        self._versions = (version("cotgold"), version("latex2mathml"))

    def add(self, trace: Trace, annotation: Annotation, observation: Observation | None = None) -> None:
        """With the leaderboard's `observation` of the trace, the explorer shows the same figures."""
        self.unlicensed += not trace.licensed
        if self.licensed_only and not trace.licensed:
            return
        gold = self._gold.get(trace.id)
        preview = " ".join(trace.question[: 4 * _PREVIEW_CHARACTERS].split())[:_PREVIEW_CHARACTERS]
        figures = (
            TraceFigures.observed(observation) if observation else TraceFigures.measured(trace, annotation)
        )
        differences = node_differences(trace.reasoning, annotation, gold) if gold else None
        trained = any(own and own.judging and own.judging.seen_in_training for own in (annotation, gold))
        self._ids.add(trace.id)
        self._domains.add(domain := trace.domain or NO_DOMAIN)
        self._rows.append(
            [
                trace.id,
                trace.model,
                domain,
                self._questions.setdefault(preview, len(self._questions)),
                figures.verdict,
                None if figures.r is None else round(figures.r, 4),
                figures.tokens,
                int(trace.cut_off),
                int(gold is not None),
                len(self._chunks),
                len(self._traces),
                trace.question_id,
                record_kind(trace.summarised, trace.used_tools),
                int(trained),
                differences.share if differences else None,
                int(figures.no_sep_reason is None),
            ]
        )
        self._traces.append(
            {
                "question": self._parts(trace.question),
                "response": self._parts(trace.response),
                "reference": self._parts(formulas.delimited(trace.reference or "")),
                "license": trace.license if trace.licensed else None,
                "summarised": trace.summarised,
                "mode": figures.sep_mode,
                "judge": self._reading(trace, annotation, figures, differences),
                "gold": self._gold_reading(trace, gold, annotation) if gold else None,
            }
        )
        self._characters += len(trace.question) + len(trace.reasoning) + len(trace.response)
        if self._characters >= CHUNK_CHARACTERS:
            self._flush()

    def finish(self, judge: str, gold: str, parts: Mapping[str, str]) -> TraceData:
        """Gives the last chunk and the index to the sink. `parts` is where a sink keeps them for the page."""
        self._flush()
        index = to_json({"rows": self._rows, "questions": list(self._questions), "chunks": self._chunks})
        name = digest(index)[:20]
        self._sink(name, lambda: index)
        return TraceData(
            judge=judge,
            gold=gold,
            index=name,
            parts=parts,
            ids=self._ids,
            paired=self._ids & self._gold.keys(),
            domains=self._domains,
            labels=self._labels,
            unlicensed=self.unlicensed,
            licensed_only=self.licensed_only,
        )

    def _flush(self) -> None:
        if not self._traces:
            return
        traces, found = to_json(self._traces), list(self._formulas)

        def make() -> str:
            trees = [
                [piece.source, int(piece.kind == "block"), formulas.to_tree(piece.latex)] for piece in found
            ]
            return f'{{"traces":{traces},"formulas":{to_json(trees)}}}'

        self._chunks.append(digest(self._versions, traces, found)[:20])
        self._sink(self._chunks[-1], make)
        self._traces, self._formulas, self._characters = [], {}, 0

    def _parts(self, text: str) -> list[str | int | list[str]]:
        """Text as it is, code in a list, and a formula as its number in the chunk."""
        parts: list[str | int | list[str]] = []
        for piece in formulas.pieces(text.strip()):
            if piece.kind in ("text", "code"):
                parts.append(piece.source if piece.kind == "text" else [piece.source])
            else:
                parts.append(self._formulas.setdefault(piece, len(self._formulas)))
        return parts

    def _gold_reading(self, trace: Trace, gold: Annotation, judged: Annotation) -> dict[str, Any]:
        differences = node_differences(trace.reasoning, gold, judged)
        return self._reading(trace, gold, TraceFigures.measured(trace, gold), differences)

    def _reading(
        self, trace: Trace, annotation: Annotation, figures: TraceFigures, differences: NodeDifferences | None
    ) -> dict[str, Any]:
        self._labels.update(node.label for node in annotation.nodes if node.label)
        unmatched = differences.links if differences else ()
        return {
            "spans": list(self._spans(trace.reasoning, annotation)),
            "links": [[one.source, one.kind, one.target, int(one in unmatched)] for one in annotation.links],
            "differs": differences.marks if differences else [],
            "edges": build_edges(annotation) if has_graph(annotation) else [],
            "path": annotation.path if "path" in annotation.layers else None,
            "r": figures.r,
            "noSep": figures.no_sep_reason,
            "verdict": annotation.final_verdict and figures.verdict,
            "verdictReason": annotation.judging.verdict_reason if annotation.judging else None,
            "condition": _condition(annotation),
        }

    def _spans(self, text: str, annotation: Annotation) -> Iterator[list[Any]]:
        """[node or null, non-space characters, parts, label, sub-label, answer], covering all the text."""
        done = 0
        for index, node in enumerate([*annotation.nodes, None]):
            if (gap := text[done : node.start if node else None]).strip():
                yield [None, non_space(gap), self._parts(gap), None, None, None]
            if node:
                own = text[node.start : node.end]
                yield [index, non_space(own), self._parts(own), node.label, node.sublabel, node.answer]
                done = node.end


def _condition(annotation: Annotation) -> str | None:
    """How people made the annotation, if that is recorded."""
    if tier := annotation.tier:
        return f"{tier.origin}, {tier.review}"
    return annotation.audit.condition if annotation.audit else None


def record_kind(summarised: bool, used_tools: bool) -> str:
    """The value of the explorer's filter. A leaderboard gives a model one row for each."""
    return ("summary" if summarised else "raw") + "-tools" * used_tools


def to_json(value: Any) -> str:
    """JSON that cannot end the script element that contains it."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")

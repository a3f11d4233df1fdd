"""Scripted raters for the agreement simulations. They label real text at random, with known habits."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from judger.segment import cut
from schemas.annotation import Annotation, Link, Node
from schemas.provenance import Audit, Selection
from schemas.taxonomy import LINK_KINDS_OF, Condition, Label
from schemas.trace import Trace

LABELS = list(Label)
SHARES = [0.08, 0.42, 0.2, 0.03, 0.07, 0.08, 0.03, 0.05, 0.04]
_RUN = 4
"""Sentences that tend to share a label, or an error."""


def read_corpus(data: Path) -> Iterator[Trace]:
    files = sorted((data / "traces").glob("*.jsonl"))
    if not files:
        raise SystemExit(f"{data} has no traces/*.jsonl. docs/reference/open-set.md describes the folder.")
    for file in files:
        with file.open(encoding="utf-8") as lines:
            yield from (Trace.model_validate(json.loads(line)) for line in lines if line.strip())


class Script:
    """One trace's true labels and path, from which raters of any skill can be drawn."""

    def __init__(self, trace: Trace, random: np.random.Generator, question_ease: float = 0) -> None:
        self.trace = trace
        self.random = random
        self.spans = cut(trace.reasoning)
        # Longer traces have shorter paths and are harder, as in real audits.
        length = np.log(len(trace.reasoning) / 4000)
        self.path_share = float(expit(-0.9 - 0.6 * length + random.normal(0, 0.5)))
        self.ease = -0.25 * length + question_ease + random.normal(0, 0.4)
        self.labels = self._some_labels()
        self.path = self._runs() < self.path_share

    def rate(self, skill: float) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
        """Each sentence's label and place on the path. `skill` is the log odds of knowing a run."""
        knows_label, knows_path = (
            self._runs() < expit(skill + self.ease + self.random.normal(0, 0.4)) for _ in range(2)
        )
        labels = np.where(knows_label, self.labels, self._some_labels())
        return labels, np.where(knows_path, self.path, self._runs() < self.path_share)

    def annotation(
        self,
        name: str,
        labels: NDArray[np.int64],
        path: NDArray[np.bool_],
        condition: Condition | None = None,
    ) -> Annotation:
        """Similar neighbours are merged at random. With a condition, the rater simulates a person."""
        alike = (labels[1:] == labels[:-1]) & (path[1:] == path[:-1])
        firsts = np.flatnonzero([True, *(~alike | (self.random.random(len(alike)) < 0.2))]).tolist()
        lasts = [first - 1 for first in firsts[1:]] + [len(labels) - 1]
        end = len(firsts) - 1
        nodes = [
            Node(
                start=self.spans[first][0],
                end=self.spans[last][1],
                label=LABELS[labels[first]],
                answer="correct" if i == end else None,
            )
            for i, (first, last) in enumerate(zip(firsts, lasts, strict=True))
        ]
        links = [
            Link(
                source=i,
                kind=LINK_KINDS_OF[node.label][0],
                target=max(0, i - int(self.random.geometric(0.7))),
            )
            for i, node in enumerate(nodes)
            if i and node.label in LINK_KINDS_OF
        ]
        return Annotation(
            trace_id=self.trace.id,
            annotator=name,
            annotator_kind="human" if condition else "judge",
            nodes=tuple(nodes),
            links=tuple(links),
            path=tuple(i for i, first in enumerate(firsts) if path[first] or i == end),
            path_ends_at="correct_answer",
            final_verdict="correct",
            audit=Audit(condition=condition, selection=Selection(method="random")) if condition else None,
        )

    def _runs(self) -> NDArray[np.float64]:
        """A uniform number for each sentence, shared within runs."""
        starts = self.random.random(len(self.spans)) < 1 / _RUN
        return self.random.random(len(self.spans) + 1)[np.cumsum(starts)]

    def _some_labels(self) -> NDArray[np.int64]:
        return np.searchsorted(np.cumsum(SHARES), self._runs()).clip(max=len(LABELS) - 1)

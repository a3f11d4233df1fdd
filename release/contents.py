"""Counts what a release contains, for its card."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from release.manifest import FAILURES, TRACE_SUBSETS
from release.privacy import person_of
from release.reading import Release
from release.rows import Row
from schemas.taxonomy import ALL_LAYERS
from schemas.trace import is_licensed

_TEXTS = ("question", "reasoning", "response", "reference", "tests", "metadata", "sep_text")


class TraceFacts(NamedTuple):
    question: str
    family: str
    model: str
    domain: str | None
    license: str | None
    """Null where the source gives none."""
    summarised: bool


@dataclass
class Labeller:
    """A judge or a model with silver labels."""

    kind: str
    judge: Row | None
    rows: int = 0
    failed: int = 0
    trained_on: int = 0


@dataclass
class Contents:
    traces: dict[str, TraceFacts] = field(default_factory=dict)
    labellers: dict[str, Labeller] = field(default_factory=dict)
    people: set[str] = field(default_factory=set)
    tiers: Counter[tuple[str, str]] = field(default_factory=Counter)
    """Gold rows by origin and review."""
    seeded_by: set[str] = field(default_factory=set)
    picked: int = 0
    """Gold rows whose trace was not drawn at random."""
    partial: int = 0
    """Gold rows that lack a layer."""
    tokens: dict[str, int] = field(default_factory=dict)
    seconds: defaultdict[tuple[bool, str], list[float]] = field(default_factory=lambda: defaultdict(list))
    """People's recorded times, by whether the task was light and by condition. Adjudications are left out."""
    unassisted_splits: set[str] = field(default_factory=set)
    """The splits with gold that a judge can be scored on without `--assisted`."""

    def count(self, fact: str) -> Counter[str | None]:
        """Traces by one of their facts."""
        return Counter(getattr(facts, fact) for facts in self.traces.values())


def count_contents(release: Release) -> Contents:
    contents = Contents()
    for subset in TRACE_SUBSETS:
        for split, row in release.table(subset, skip=(*_TEXTS, "nodes", "links", "edges")):
            contents.traces[row["trace_id"]] = _facts(row)
            if subset == FAILURES:
                contents.labellers[row["annotator"]].failed += 1
                continue
            contents.tokens[row["trace_id"]] = row["metrics"]["tokens"]
            if subset == "gold":
                _count_gold(contents, split, row)
            elif subset == "silver":
                judging = row["provenance"]["judging"]
                labeller = contents.labellers.setdefault(
                    row["annotator"], Labeller(row["annotator_kind"], judging)
                )
                labeller.rows += 1
                labeller.trained_on += bool(judging and judging["seen_in_training"])
            else:
                contents.people.add(person_of(row["annotator"]))
                audit = row["provenance"]["audit"]
                if audit and audit["seconds"] and audit["role"] == "annotator":
                    light = "labels" not in row["layers"]
                    contents.seconds[light, audit["condition"]].append(audit["seconds"])
    return contents


def _facts(row: Row) -> TraceFacts:
    licence = row["license"].strip() if is_licensed(row["license"]) else None
    return TraceFacts(
        row["question_id"], row["family"], row["model"], row["domain"], licence, row["summarised"]
    )


def _count_gold(contents: Contents, split: str, row: Row) -> None:
    audit = row["provenance"]["audit"] or {}
    contents.tiers[row["gold_origin"], row["gold_review"]] += 1
    contents.people |= {person_of(source["annotator"]) for source in row["lineage"]}
    if row["gold_origin"] != "assisted":
        contents.unassisted_splits.add(split)
    if audit.get("seeded_by"):
        contents.seeded_by.add(audit["seeded_by"])
    contents.picked += (audit.get("selection") or {}).get("method", "random") != "random"
    contents.partial += len(row["layers"]) < len(ALL_LAYERS)

"""What a release is made of, for its card: labels, writing systems, sampling and unchanged pre-labels."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from annotate.changes import same_marks
from release.columns import FAILURE_COLUMNS, LABEL_COLUMNS
from release.corpus import ReleaseCorpus
from release.manifest import TRACE_SUBSETS
from release.reading import Release
from schemas.annotation import Annotation
from schemas.provenance import Audit
from schemas.trace import COLLECTED_WITH, SAMPLING_SETTINGS

_SCRIPTS = {
    **{
        name: rf"\p{{{name}}}"
        for name in ("Latin", "Cyrillic", "Arabic", "Hebrew", "Devanagari", "Thai", "Han")
    },
    "Japanese kana": r"[\p{Hiragana}\p{Katakana}]",
    "Korean Hangul": r"\p{Hangul}",
}
"""A pattern for one character of each. Greek is left out, since formulas use it in every language."""
_PROMPTS = {"system": "a system prompt", "append": "text added to the question"}


@dataclass
class Composition:
    labels: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """Nodes by label, for gold and for each rater of silver."""
    scripts: Counter[str] = field(default_factory=Counter)
    """Traces whose reasoning has at least one character of each writing system."""
    sampling: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """Each model's traces, by their sampling settings in words."""
    unchanged: int = 0
    """Assisted gold that is identical to the judge's labels that people were shown."""
    uncompared: int = 0
    """Assisted gold for which the release lacks those labels."""


def count_composition(release: Release) -> Composition:
    composition, seen = Composition(), set[str]()
    for subset in TRACE_SUBSETS:
        for table in _tables(release, subset, "trace_id", "model", "reasoning", "metadata"):
            first = []
            for trace_id in table["trace_id"].to_pylist():
                first.append(trace_id not in seen)
                seen.add(trace_id)
            _count_traces(composition, table.filter(pa.array(first, pa.bool_())))
    for subset in ("gold", "silver"):
        for table in _tables(release, subset, "annotator", "layers", "nodes"):
            _count_labels(composition, table)
    if "gold" in release.manifest.subsets:
        _count_unchanged(composition, ReleaseCorpus(release))
    return composition


def _count_unchanged(composition: Composition, corpus: ReleaseCorpus) -> None:
    assisted = {a.trace_id: a for a in corpus.gold().annotations if a.tier and a.tier.origin == "assisted"}
    same: dict[str, bool] = {}
    for rater in (rater for rater in corpus.raters() if rater.kind != "human"):
        for judged in corpus.annotations(rater.name, assisted):
            gold = assisted[judged.trace_id]
            if gold.audit and _was_shown(judged, gold.audit):
                same[gold.trace_id] = same.get(gold.trace_id) or same_marks(judged, gold)
    composition.unchanged, composition.uncompared = sum(same.values()), len(assisted) - len(same)


def _was_shown(judged: Annotation, audit: Audit) -> bool:
    """The fingerprint decides where there is one, because a name can pass to a newer judge."""
    if audit.seed_fingerprint and judged.judging:
        return judged.judging.judge.fingerprint == audit.seed_fingerprint
    return judged.annotator == audit.seeded_by


def _tables(release: Release, subset: str, *columns: str) -> Iterator[pa.Table]:
    skip = (LABEL_COLUMNS | FAILURE_COLUMNS).keys() - set(columns)
    return (release.row_group(subset, split, group, skip) for split, group, _ in release.key_groups(subset))


def _count_traces(composition: Composition, table: pa.Table) -> None:
    for name, pattern in _SCRIPTS.items():
        if count := pc.sum(pc.match_substring_regex(table["reasoning"], pattern)).as_py():
            composition.scripts[name] += count
    for model, metadata in zip(table["model"].to_pylist(), table["metadata"].to_pylist(), strict=True):
        composition.sampling[model][_sampling(json.loads(metadata))] += 1


def _count_labels(composition: Composition, table: pa.Table) -> None:
    nodes = table["nodes"].combine_chunks()
    raters, layers = table["annotator"].to_pylist(), table["layers"].to_pylist()
    labels = pc.struct_field(pc.list_flatten(nodes), "label").to_pylist()
    for row, label in zip(pc.list_parent_indices(nodes).to_pylist(), labels, strict=True):
        if label and "labels" in layers[row]:
            composition.labels[raters[row]][label] += 1


def _sampling(metadata: dict[str, Any]) -> str:
    """From what `collect` recorded, or else from fields of the same names in an imported trace."""
    recorded = metadata.get(COLLECTED_WITH)
    collected = isinstance(recorded, dict)
    given = recorded if isinstance(recorded, dict) else metadata
    extra = given.get("extra_body")
    values = given | (extra if isinstance(extra, dict) else {})
    said = [
        f"{name} {values[name]}"
        for name in SAMPLING_SETTINGS
        if isinstance(values.get(name), str | int | float)
    ]
    if isinstance(extra, dict):
        said += [f"{name} set" for name in sorted(extra) if name not in SAMPLING_SETTINGS]
    if not said:
        said = ["the server's defaults" if collected else "not recorded"]
    prompts = {"system": metadata.get("system"), "append": collected and given.get("append")}
    return ", ".join([*said, *(f"with {words}" for name, words in _PROMPTS.items() if prompts[name])])

"""Finds the public sources of a release's open traces, for its card."""

import json
from collections import Counter
from typing import NamedTuple

from benchmark.open_set.index import open_set
from release.manifest import TRACE_SUBSETS
from release.reading import Release


class Credit(NamedTuple):
    source: str
    repository: str
    commit: str
    license: str


def credits_of(release: Release) -> list[tuple[Credit, int]]:
    """Each with its number of traces. An open trace is known by its id and its `part`."""
    parts = {
        trace_id: json.loads(metadata).get("part")
        for subset in TRACE_SUBSETS
        for _, trace_id, metadata in release.keys(subset, "trace_id", "metadata")
    }
    counts = Counter[Credit]()
    for trace_id, part in parts.items():
        if part and (trace := open_set().traces.get(trace_id)) and trace.part == part:
            file = trace.pieces("reasoning")[0].file
            counts[Credit(trace.source, file.repository, file.commit, trace.fields["license"])] += 1
    return sorted(counts.items())

"""Remembers the replies that `import` skipped because they had no reasoning.

A skipped reply has no trace id. So the workspace stores how many replies an import had for the model and the
question. Those that are not traces are missing, until a later import stores them.
"""

import json
from collections import Counter
from collections.abc import Collection, Mapping

from schemas.corpus import MissingTrace, WritableCorpus

ModelQuestion = tuple[str, str]
"""A model's name and a question id."""

_EXPECTED = "imported-replies"


def record_skipped(
    corpus: WritableCorpus, skipped: Mapping[ModelQuestion, int], kept: Collection[str]
) -> None:
    """`kept` are the ids of the traces of the same import. Repeating an import changes nothing."""
    if not skipped:
        return
    traces = Counter((head.model, head.question_id) for head in corpus.heads() if head.id in kept)
    memory = corpus.memory(_EXPECTED)
    earlier = dict(memory.items())
    counts = {json.dumps(key): count + traces[key] for key, count in skipped.items()}
    memory.put_many({key: max(count, earlier.get(key, 0)) for key, count in counts.items()})


def skipped_gaps(corpus: WritableCorpus) -> list[MissingTrace]:
    expected = {tuple(json.loads(key)): count for key, count in corpus.memory(_EXPECTED).items()}
    stored = Counter((head.model, head.question_id) for head in corpus.heads()) if expected else Counter()
    return [MissingTrace(model, replied=True) for model, _ in (Counter(expected) - stored).elements()]

"""Remembers the replies that `import` skipped because they had no reasoning.

A skipped reply has no trace id. So the workspace stores how many times an import had that reply to that
question. Those that are not traces are missing, until a later import stores them. Another reply to the same
question is another sample, and does not replace them.
"""

import json
from collections import Counter
from collections.abc import Collection, Mapping
from typing import NamedTuple

from schemas.corpus import Corpus, MissingTrace, WritableCorpus
from schemas.record import digest

_EXPECTED = "imported-replies"


class ReplyKey(NamedTuple):
    model: str
    question_id: str
    text_digest: str

    @classmethod
    def of(cls, model: str, question_id: str, text: str) -> "ReplyKey":
        return cls(model, question_id, digest(text.strip())[:16])


def record_skipped(corpus: WritableCorpus, skipped: Mapping[ReplyKey, int], kept: Collection[str]) -> None:
    """`kept` are the ids of the traces of the same import. Repeating an import changes nothing."""
    if not skipped:
        return
    traces = _stored_replies(corpus, skipped, kept)
    memory = corpus.memory(_EXPECTED)
    earlier = dict(memory.items())
    counts = {json.dumps(key): count + traces[key] for key, count in skipped.items()}
    memory.put_many({key: max(count, earlier.get(key, 0)) for key, count in counts.items()})


def skipped_gaps(corpus: WritableCorpus) -> list[MissingTrace]:
    expected = Counter({ReplyKey(*json.loads(key)): count for key, count in corpus.memory(_EXPECTED).items()})
    if not expected:
        return []
    missing = expected - _stored_replies(corpus, expected)
    return [MissingTrace(key.model, replied=True) for key in missing.elements()]


def _stored_replies(
    corpus: Corpus, wanted: Collection[ReplyKey], among: Collection[str] | None = None
) -> Counter[ReplyKey]:
    """Counts the traces of the wanted questions. A later import may have read a reply as the reasoning."""
    asked = {(key.model, key.question_id) for key in wanted}
    heads = (head for head in corpus.heads() if (head.model, head.question_id) in asked)
    return Counter(
        ReplyKey.of(trace.model, trace.question_id, text)
        for trace in corpus.traces([head.id for head in heads if among is None or head.id in among])
        for text in {trace.response.strip(), trace.reasoning.strip()}
    )

"""What judging a trace will still take. It sends nothing and stores nothing."""

import math
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

from judger.llm.batch import Collector
from judger.llm.chat_format import Call
from judger.llm.judge import LlmJudge
from judger.llm.view import ITEM_TOKENS, Fence
from judger.segment import cut
from judger.stale import is_due_again
from judger.tokens import estimate_tokens
from schemas.corpus import Corpus
from schemas.errors import Deferred, JudgeFailure
from schemas.protocols import Progress, no_progress
from schemas.provenance import Usage
from schemas.trace import Trace

# Rounded from the reference labels. scripts/llm_cost.py compares the estimate with a real count.
_PIECES_IN_A_NODE = 3
_HEAD_TOKENS = {"classify": 3, "path": 13, "repair": 13}
_REPLY_TOKENS_A_NODE = {"atomize": 11, "classify": 32}
_SHORT_REPLY_TOKENS = 120
_REQUEST_TOKENS = 80
_SHARE_SHOWN = {"verify": 0.9, "validate": 0.3}

_STAGES = {
    "default": ("atomize", "classify", "verify", "path", "validate"),
    "strict": ("atomize", "classify", "verify", "validate", "repair", "validate"),
}


def estimate(judge: LlmJudge, trace: Trace) -> Usage:
    """The calls that the cache cannot answer, if no reply is sent back and few paths are rejected."""
    pending: list[Call] = []
    with suppress(Deferred, JudgeFailure):
        replace(judge, transport=Collector(pending.append, retry_failed=True)).annotate(trace)
    if not pending:
        return Usage()
    stages = _STAGES[judge.settings.sep_mode]
    first = stages.index(pending[0].stage) if pending[0].stage in stages else len(stages) - 1
    gradable = bool(trace.reference and not trace.has_tests)
    ahead = [stage for stage in stages[first:] if stage != "verify" or gradable]

    fence, window = Fence(trace), judge.settings.window_tokens
    pieces, tokens = len(cut(trace.reasoning)), estimate_tokens(trace.reasoning)
    nodes = math.ceil(pieces / _PIECES_IN_A_NODE)
    calls = prompt = completion = 0
    for stage in ahead:
        count, shown = 1, round(tokens * _SHARE_SHOWN.get(stage, 1))
        if stage == "atomize":
            shown += pieces * (ITEM_TOKENS - 1)
            count = math.ceil(shown / window)
        elif stage in _HEAD_TOKENS:
            shown += nodes * _HEAD_TOKENS[stage]
            count = math.ceil((tokens + nodes * ITEM_TOKENS) / window)
            shown += min(shown * (count - 1), window * count)  # Each window's context.
        frame = (
            judge.prompts[stage].instructions
            + fence.question
            + (fence.reply() if stage == "classify" else "")
        )
        calls += count
        prompt += shown + count * (estimate_tokens(frame) + _REQUEST_TOKENS)
        completion += nodes * _REPLY_TOKENS_A_NODE.get(stage, 0) or count * _SHORT_REPLY_TOKENS
    prices = judge.settings.prices
    cost = prices.cost(prompt, completion) if prices else None
    return Usage(calls=calls, prompt_tokens=prompt, completion_tokens=completion, cost=cost)


@dataclass(frozen=True)
class Forecast:
    """What a run would still take."""

    traces: int
    already: int
    usage: Usage
    batch_cost: float | None
    """The cost through batch files, where that differs."""


def forecast(
    corpus: Corpus,
    judge: LlmJudge,
    name: str,
    ids: Collection[str],
    progress: Progress = no_progress,
    redo: bool = False,
    read: Callable[[Collection[str]], Iterable[Trace]] | None = None,
) -> Forecast:
    """What running the judge on these traces would take. It makes no call and changes nothing.

    `read` gives the traces of some ids, where the corpus does not hold them all.
    """
    fingerprint = judge.info.fingerprint
    current = any(r.name == name and r.judge and r.judge.fingerprint == fingerprint for r in corpus.raters())
    done_before = (a.trace_id for a in corpus.annotations(name, ids) if not is_due_again(a, redo))
    pending = set(ids).difference(done_before if current else ())
    usage = Usage(cost=0 if judge.settings.prices else None)
    for done, trace in enumerate((read or corpus.traces)(pending), 1):
        usage = Usage.total([usage, estimate(judge, trace)])
        progress("Estimating", done, len(pending))
    factor = judge.settings.prices.batch_factor if judge.settings.prices else 1
    batch_cost = usage.cost * factor if usage.cost and factor != 1 else None
    return Forecast(len(pending), len(ids) - len(pending), usage, batch_cost)

"""Stage 1: the model groups the plain-rule pieces into nodes, by index."""

from functools import partial
from itertools import pairwise
from typing import Any

from pydantic import BaseModel, StrictInt

from judger.llm.asking import Asker, gather
from judger.llm.classify import was_classified
from judger.llm.replies import count_faults, range_faults, reject
from judger.llm.view import Listing, item
from judger.node_rules import node_starts
from judger.segment import Span, cut, cut_by_first_rules
from schemas.annotation import Node

# A model may put all the remaining pieces into one node, which would hide their redundancy.
MOST_PIECES = 40


class Group(BaseModel):
    first: StrictInt
    last: StrictInt


class Groups(BaseModel):
    nodes: list[Group]


def atomize(asker: Asker) -> list[Node]:
    """The nodes, without labels."""
    text = asker.trace.reasoning
    pieces = cut(text)
    # A paid reply must stay usable, even if its indices refer to the sentences of an earlier version.
    earlier = cut_by_first_rules(text)
    by_first_rules = earlier != pieces and _was_grouped(asker, earlier, pieces)
    if by_first_rules:
        pieces = earlier

    def ask(window: range, values: dict[str, Any]) -> list[Group]:
        if len(window) == 1:
            return [Group(first=window[0], last=window[0])]
        return asker.ask("atomize", Groups, partial(_check, window), **values)

    found = gather(partial(ask, *request) for request in _requests(asker, pieces).items())
    firsts = {group.first for groups in found for group in groups}
    proposed = [i in firsts for i in range(len(pieces))]
    grouped = _nodes(pieces, proposed)
    ruled = _nodes(pieces, node_starts([text[start:end] for start, end in pieces], proposed))
    # Every later request shows the nodes, so those that 0.1.0 asked about stay as they are.
    return grouped if by_first_rules or (ruled != grouped and was_classified(asker, grouped)) else ruled


def _was_grouped(asker: Asker, earlier: list[Span], pieces: list[Span]) -> bool:
    """True if the cache has a reply to a request that was made from the earlier version's sentences."""
    today, then = _requests(asker, pieces), _requests(asker, earlier)
    if any(asker.has_reply("atomize", **each) for each in then.values() if each not in today.values()):
        return True
    # A single sentence was never sent to be grouped.
    return len(earlier) == 1 and was_classified(asker, _nodes(earlier, [True]))


def _nodes(pieces: list[Span], opens: list[bool]) -> list[Node]:
    firsts = [i for i, flag in enumerate(opens) if flag]
    return [Node(start=pieces[a][0], end=pieces[b - 1][1]) for a, b in pairwise([*firsts, len(pieces)])]


def _requests(asker: Asker, pieces: list[Span]) -> dict[range, dict[str, Any]]:
    """The prompt's variables for each window."""
    text = asker.trace.reasoning
    paragraphs = {i for i in range(1, len(pieces)) if text.count("\n", pieces[i - 1][1], pieces[i][0]) > 1}
    listing = Listing((text[start:end] for start, end in pieces), asker.settings.window_tokens, paragraphs)
    requests = {}
    for window in listing.windows:
        lines = "\n".join("\n" * (i in paragraphs) + item(i, listing.texts[i]) for i in window)
        requests[window] = {"trace": asker.fence("trace", lines.lstrip()), **listing.span(window)}
    return requests


def _check(window: range, reply: Groups) -> list[Group]:
    groups = sorted(reply.nodes, key=lambda group: group.first)
    reject(range_faults("piece", [index for g in groups for index in (g.first, g.last)], window))
    reject([f"the node from piece {g.first} ends before it starts" for g in groups if g.last < g.first])
    reject(
        count_faults("piece", [index for g in groups for index in range(g.first, g.last + 1)], window)
        + [
            f"the node of pieces {g.first} to {g.last} has more than {MOST_PIECES} pieces: divide it"
            for g in groups
            if g.last - g.first >= MOST_PIECES
        ]
    )
    return groups

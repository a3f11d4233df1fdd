"""Stage 1: the model groups the plain-rule pieces into nodes, by index."""

from functools import partial
from typing import Any

from pydantic import BaseModel, StrictInt

from judger.llm.asking import Asker, gather
from judger.llm.replies import count_faults, range_faults, reject
from judger.llm.view import Listing, item
from judger.segment import Span, cut, cut_by_first_rules
from schemas.annotation import Node

# A model that tires puts all the rest into one node, which would hide its redundancy.
MOST_PIECES = 40


class Group(BaseModel):
    first: StrictInt
    last: StrictInt


class Groups(BaseModel):
    nodes: list[Group]


def atomize(asker: Asker) -> list[Node]:
    """The nodes, without labels."""
    pieces = cut(asker.trace.reasoning)
    # A reply that is paid for must stay of use, though it counts the sentences of an earlier version.
    earlier = cut_by_first_rules(asker.trace.reasoning)
    if earlier != pieces and any(
        asker.has_reply("atomize", **each) for each in _requests(asker, earlier).values()
    ):
        pieces = earlier

    def ask(window: range, values: dict[str, Any]) -> list[Group]:
        if len(window) == 1:
            return [Group(first=window[0], last=window[0])]
        return asker.ask("atomize", Groups, partial(_check, window), **values)

    found = gather(partial(ask, *request) for request in _requests(asker, pieces).items())
    return [Node(start=pieces[g.first][0], end=pieces[g.last][1]) for groups in found for g in groups]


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

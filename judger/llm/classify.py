"""Stage 2: the model labels each node in two tiers, links it and says whether it states an answer.

One call does all three: to call a node a repetition or a check is to know what it goes back to.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, Literal

from pydantic import BaseModel, StrictBool, StrictInt

from judger.llm.asking import Asker, gather
from judger.llm.replies import count_faults, reject
from judger.llm.view import Listing
from schemas.annotation import Link, Node
from schemas.taxonomy import LINK_KINDS_OF, Label, LinkKind, Sublabel


class Linked(BaseModel):
    kind: LinkKind
    target: StrictInt | Literal["question"]


class Labelled(BaseModel):
    node: StrictInt
    label: Label
    sublabel: Sublabel | None = None
    link: Linked | None = None
    answer: StrictBool


class Labels(BaseModel):
    nodes: list[Labelled]


def classify(asker: Asker, nodes: Sequence[Node], listing: Listing) -> tuple[list[Node], list[Link]]:
    """The labelled nodes, and links that may reach into earlier windows. Answers are not yet decided."""

    def ask(window: range) -> list[Labelled]:
        return asker.ask("classify", Labels, partial(_check, window), **_request(asker, listing, window))

    entries = [entry for part in gather(partial(ask, window) for window in listing.windows) for entry in part]
    labelled = [
        Node(
            start=node.start,
            end=node.end,
            label=entry.label.value,
            sublabel=_sublabel(entry),
            answer="undecided" if entry.answer else None,
        )
        for node, entry in zip(nodes, entries, strict=True)
    ]
    links = [Link(source=e.node, kind=e.link.kind.value, target=e.link.target) for e in entries if e.link]
    return labelled, links


def was_classified(asker: Asker, nodes: Sequence[Node]) -> bool:
    """True if the cache has a reply about exactly these nodes."""
    listing = Listing((asker.trace.reasoning[n.start : n.end] for n in nodes), asker.settings.window_tokens)
    return any(asker.has_reply("classify", **_request(asker, listing, window)) for window in listing.windows)


def _request(asker: Asker, listing: Listing, window: range) -> dict[str, Any]:
    return {
        "trace": asker.fence("trace", listing.show(window, range(len(listing.texts)))),
        "reply": asker.fence.reply(),
        "cut_off": asker.trace.cut_off,
        **listing.span(window),
    }


def _check(window: range, reply: Labels) -> list[Labelled]:
    reject(count_faults("node", [entry.node for entry in reply.nodes], window))
    entries = sorted(reply.nodes, key=lambda entry: entry.node)
    # A window's first node may continue a check or an exploration from the window before.
    before = [entries[0].label if window[0] else None, *(entry.label for entry in entries)]
    reject([fault for pair in zip(entries, before, strict=False) for fault in _faults(*pair)])
    return entries


def _faults(entry: Labelled, label_before: Label | None) -> Iterator[str]:
    kinds, link = LINK_KINDS_OF.get(entry.label, ()), entry.link
    since = f"node {entry.node} is labelled {entry.label}, so"
    goes_on = entry.label == label_before and entry.label in (Label.VERIFICATION, Label.EXPLORATION)
    if entry.label == Label.INFERENCE and not entry.sublabel:
        yield f"{since} it needs a sublabel"
    if link and not kinds:
        yield f"{since} its link is null"
    elif (link and link.kind not in kinds) or (kinds and not link and not goes_on):
        yield f"{since} it needs a link that {' or '.join(kinds)}"
    if link and link.target != "question" and not 0 <= link.target < entry.node:
        yield f'the target of node {entry.node} must be an earlier node or "question", not {link.target}'


def _sublabel(entry: Labelled) -> str | None:
    """One that the guide does not ask for is dropped, which is cheaper than asking again."""
    tested = (entry.label, entry.sublabel) == (Label.VERIFICATION, Sublabel.TEST_CASE)
    return entry.sublabel.value if entry.sublabel and (tested or entry.label == Label.INFERENCE) else None

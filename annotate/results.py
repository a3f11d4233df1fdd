"""Reads a Label Studio result list as an annotation. Small mistakes are fixed and logged; faults are kept.

Only offsets are trusted. A result's `text` mangles line breaks, and its `origin` misses edits.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, get_args

from annotate import vocabulary as names
from annotate.regions import Mender, Region, quote
from schemas.annotation import Annotation, Link, Node
from schemas.record import Record, Text
from schemas.taxonomy import LINK_KINDS_OF, Layer, PathEnd, Verdict
from schemas.wording import counted

_LABELS = {short: label for label, short in names.SHORT_NAMES.items()}
_VERDICTS = get_args(Verdict)


class _Loose(Record, extra="ignore"):
    """Label Studio adds fields of its own."""


class Value(_Loose):
    start: int | None = None
    end: int | None = None
    labels: list[Text] | None = None
    choices: tuple[Text, ...] = ()
    text: Any = None


class Item(_Loose):
    """One entry of a result list: a span, a choice, a comment or a link."""

    type: str = ""
    id: str | int = ""
    from_name: str = ""
    value: Value = Value()
    from_id: str | int = ""
    to_id: str | int = ""
    direction: str | None = None
    labels: list[Text] | None = None


class Marks(NamedTuple):
    annotation: Annotation
    mended: tuple[str, ...]
    flags: tuple[str, ...]
    comment: str | None


def read_result(items: Sequence[Item], text: str, prelabel: Annotation, annotator: str) -> Marks:
    """`prelabel` is what the task opened with. It says which layers were asked for."""
    log: list[str] = []
    layers = prelabel.layers
    regions = Mender(text, prelabel, log).mend(_regions(items, log), cover="boundaries" in layers)
    links = _Linker(regions, text, prelabel, log).links(items)
    log += _drop_unasked(regions, layers, text)
    if links and "links" not in layers:
        log.append(f"dropped {counted(len(links), 'link')}, since the task asks for none")
    whole = {item.from_name: item.value for item in items if item.value.start is None}
    chosen = {name: value.choices for name, value in whole.items()}
    path = tuple(i for i, region in enumerate(regions) if region.on_path)
    in_reply = names.IN_REPLY in chosen.get(names.PATH_END, ())
    if in_reply and not path:
        log.append("ignored “the path ends in the reply”, since no path is marked")
    nodes = [_node(region) for region in regions]
    annotation = Annotation(
        trace_id=prelabel.trace_id,
        annotator=annotator,
        annotator_kind="human",
        nodes=tuple(nodes),
        links=links if "links" in layers else (),
        path=path,
        path_ends_at=_path_end(nodes[path[-1]], in_reply) if path else None,
        final_verdict=_verdict(chosen.get(names.FINAL_VERDICT, ())),
        layers=layers,
        metadata={names.SCREEN: names.LIVE if names.LIVE in chosen.get(names.SCREEN, ()) else names.PLAIN},
    )
    said = whole[names.COMMENT].text if names.COMMENT in whole else None
    comment = "\n".join(map(str, said if isinstance(said, list) else [said or ""])).strip()
    flags = tuple(flag for flag in names.FLAG_NAMES if flag in chosen.get(names.FLAGS, ()))
    return Marks(annotation, tuple(log), flags, comment or None)


def _drop_unasked(regions: Sequence[Region], layers: Sequence[Layer], text: str) -> Iterator[str]:
    """The plain screen hides the controls of a layer that is not asked for, but their keys still work."""
    for region in regions:
        for field, layer in (("label", "labels"), ("sublabel", "sublabels")):
            if layer not in layers and (mark := getattr(region, field)):
                setattr(region, field, None)
                where = quote(text, region.start, region.end)
                yield f"dropped {mark}, which the task does not ask for: {where}"


def _verdict(choices: Sequence[str]) -> Any:
    return next((choice for choice in choices if choice in _VERDICTS), None)


def _node(region: Region) -> Node:
    return Node(
        start=region.start, end=region.end, label=region.label, sublabel=region.sublabel, answer=region.answer
    )


def _path_end(last: Node, in_reply: bool) -> PathEnd | None:
    if in_reply:
        return "reply"
    return None if last.answer is None else "correct_answer" if last.answer == "correct" else "own_answer"


def _regions(items: Sequence[Item], log: list[str]) -> list[Region]:
    choices = {(item.id, item.from_name): item.value.choices for item in items if item.type == "choices"}
    regions = []
    for item in items:
        value = item.value
        if item.type != "labels":
            continue
        if value.start is None or value.end is None:
            log.append("dropped a node that has no place in the text")
            continue
        marked = ", ".join(value.labels or ())
        short = marked.removesuffix(names.SEP)
        sublabels = choices.get((item.id, names.SUBLABEL)) or choices.get((item.id, names.CHECK_SUBLABEL))
        unlabelled = short in ("", names.UNLABELLED, names.NODE, names.JOIN)
        regions.append(
            Region(
                [str(item.id)],
                value.start,
                value.end,
                None if unlabelled else str(_LABELS.get(short, short)),
                on_path=short != marked,
                joins=short == names.JOIN,
                sublabel=sublabels[0] if sublabels else None,
                answer=_verdict(choices.get((item.id, names.ANSWER), ())),
                to_question=list(choices.get((item.id, names.TO_QUESTION), ())),
            )
        )
    return regions


class _Linker:
    def __init__(self, regions: list[Region], text: str, prelabel: Annotation, log: list[str]) -> None:
        self._regions, self._text, self._log = regions, text, log
        self._index = {id: i for i, region in enumerate(regions) for id in region.ids}
        nodes = prelabel.nodes
        # The links that were pushed, by where their ends start.
        self._given = {
            (nodes[k.source].start, k.kind, k.target if k.target == "question" else nodes[k.target].start): i
            for i, k in enumerate(prelabel.links)
        }

    def links(self, items: Sequence[Item]) -> tuple[Link, ...]:
        found = [link for item in items if item.type == "relation" for link in self._arrow(item)]
        for i, region in enumerate(self._regions):
            found += [Link(source=i, kind=kind, target="question") for kind in region.to_question]
        found = [fitted for link in found for fitted in self._fit(link)]
        unique = list(dict.fromkeys(found))
        if len(unique) < len(found):
            self._log.append("dropped a link that was drawn twice")
        if all(self._place(link) is not None for link in unique):
            return tuple(sorted(unique, key=lambda link: self._place(link) or 0))
        return tuple(sorted(unique, key=lambda link: (link.source, str(link.target), link.kind)))

    def _fit(self, link: Link) -> Iterator[Link]:
        """A link follows its node's label. Whether a check confirms or refutes, only the person can say."""
        label = self._regions[link.source].label
        kinds = LINK_KINDS_OF.get(label or "", ())
        if label is None or link.kind in (*kinds, names.UNTYPED):
            yield link
        elif not kinds:
            self._say(f"dropped a {link.kind} link, since {label} has no links", link.source)
        elif len(kinds) == 1:
            self._say(f"changed a link from {link.kind} to {kinds[0]}, to fit its node's label", link.source)
            yield link.replace(kind=str(kinds[0]))
        else:
            yield link.replace(kind=names.UNTYPED)

    def _place(self, link: Link) -> int | None:
        target = link.target if link.target == "question" else self._regions[link.target].start
        return self._given.get((self._regions[link.source].start, link.kind, target))

    def _say(self, slip: str, index: int) -> None:
        region = self._regions[index]
        self._log.append(f"{slip}: {quote(self._text, region.start, region.end)}")

    def _arrow(self, item: Item) -> Iterator[Link]:
        ends = self._index.get(str(item.from_id)), self._index.get(str(item.to_id))
        if ends[0] is None or ends[1] is None:
            self._log.append("dropped a link to a node that is not there")
            return
        tail, head = (ends[1], ends[0]) if item.direction == "left" else (ends[0], ends[1])
        if tail == head:
            self._say("dropped a link from a node to itself", tail)
            return
        source, target = max(tail, head), min(tail, head)
        if item.direction == "bi":
            self._say("made a two-way link point backwards", source)
        elif tail < head:
            self._say("turned a reversed link round", source)
        links = [Link(source=source, kind=kind, target=target) for kind in dict.fromkeys(item.labels or ())]
        if len(links) == 1 or (links and all(self._place(link) is not None for link in links)):
            yield from links
            return
        implied = LINK_KINDS_OF.get(self._regions[source].label or "", ())
        fitting = [str(kind) for kind in implied if not links or kind in (item.labels or ())]
        if links and len(fitting) == 1:
            self._say(f"kept the one of a link's types that fits its label, {fitting[0]}", source)
        yield Link(source=source, kind=fitting[0] if len(fitting) == 1 else names.UNTYPED, target=target)

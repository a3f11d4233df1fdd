"""The spans that a person marked, and the small mistakes in them that can be fixed without guessing."""

import re
import unicodedata
from dataclasses import dataclass, field
from itertools import pairwise

from schemas.annotation import Annotation
from schemas.taxonomy import Verdict

_INSIDE_WORD = re.compile(r"[A-Za-zÀ-ÖØ-öø-ɏЀ-ӿ]{2}|[0-9]{2}")
_QUOTE_CHARS = 60


@dataclass
class Region:
    ids: list[str]
    """Label Studio's. A merged region has several."""
    start: int
    end: int
    label: str | None
    on_path: bool = False
    joins: bool = False
    sublabel: str | None = None
    answer: Verdict | None = None
    to_question: list[str] = field(default_factory=list)

    def absorb(self, other: "Region") -> None:
        self.ids += other.ids
        self.end = max(self.end, other.end)
        self.on_path = self.on_path or other.on_path
        self.sublabel = self.sublabel or other.sublabel
        self.answer = other.answer or self.answer
        self.to_question += [kind for kind in other.to_question if kind not in self.to_question]


def quote(text: str, start: int, end: int, limit: int = _QUOTE_CHARS) -> str:
    words = " ".join(text[start : min(end, start + 4 * limit)].split())
    return f"“{words[:limit].rstrip()}…”" if len(words) > limit else f"“{words}”"


class Mender:
    """Fixes a list of regions and logs each fix. Edges that came with the pre-label are left as they are."""

    def __init__(self, text: str, prelabel: Annotation, log: list[str]) -> None:
        self._text = text
        self._starts = {node.start for node in prelabel.nodes}
        self._ends = {node.end for node in prelabel.nodes}
        self._path_starts = {prelabel.nodes[i].start for i in prelabel.path}
        self._log = log

    def mend(self, regions: list[Region], cover: bool) -> list[Region]:
        """In the order of the text. With `cover`, stray punctuation goes to the node that it touches."""
        astray = [r for r in regions if not 0 <= r.start < r.end <= len(self._text)]
        regions = self._trim([r for r in regions if r not in astray])
        regions = self._trim(self._whole_words(self._without_copies(regions)))
        if cover:
            self._take_punctuation(regions)
        return [*self._join(regions), *astray]

    def _say(self, slip: str, start: int, end: int) -> None:
        self._log.append(f"{slip}: {quote(self._text, start, end)}")

    def _trim(self, regions: list[Region]) -> list[Region]:
        kept = []
        for region in regions:
            inside, before = self._text[region.start : region.end], (region.start, region.end)
            if not inside.strip() and not (region.start in self._starts and region.end in self._ends):
                self._log.append(f"dropped a node of white space at character {region.start}")
                continue
            if region.start not in self._starts:
                region.start += len(inside) - len(inside.lstrip())
            if region.end not in self._ends:
                region.end -= len(inside) - len(inside.rstrip())
            if (region.start, region.end) != before:
                self._say("trimmed white space at an edge", region.start, region.end)
            kept.append(region)
        return sorted(kept, key=lambda region: (region.start, -region.end))

    def _without_copies(self, regions: list[Region]) -> list[Region]:
        kept: list[Region] = []
        for region in regions:
            if kept and _is_copy(kept[-1], region):
                kept[-1].absorb(region)
                self._say("merged a node that was marked twice", region.start, region.end)
            else:
                kept.append(region)
        return kept

    def _word_around(self, edge: int) -> tuple[int, int]:
        start = end = edge
        while start > 0 and _INSIDE_WORD.match(self._text, start - 1):
            start -= 1
        while end > 0 and _INSIDE_WORD.match(self._text, end - 1):
            end += 1
        return start, end

    def _whole_words(self, regions: list[Region]) -> list[Region]:
        """A word that an edge splits goes to the neighbour that has all or most of it."""
        for before, region, after in zip([None, *regions], regions, [*regions[1:], None], strict=False):
            first, last = self._word_around(region.start)
            if first < last and region.start not in self._starts:
                taken = before is not None and before.end == last and last < region.end
                taken = taken or (
                    before is not None and last < before.end < region.end and self._stop(last, before.end)
                )
                region.start = before.end if before and taken else first
                self._say("moved an edge out of a word", first, last)
            first, last = self._word_around(region.end)
            if first < last and region.end not in self._ends:
                # What the next node holds of this word, if it starts in it.
                theirs = last - after.start if after and first <= after.start < last else 0
                region.end = first if theirs > region.end - first and region.start < first else last
                self._say("moved an edge out of a word", first, last)
        return regions

    def _stop(self, start: int, end: int) -> bool:
        """Whether the stretch is nothing but punctuation."""
        return all(unicodedata.category(sign).startswith("P") for sign in self._text[start:end])

    def _take_punctuation(self, regions: list[Region]) -> None:
        edges = [Region([], 0, 0, None), *regions, Region([], len(self._text), len(self._text), None)]
        for before, after in pairwise(edges):
            gap = self._text[before.end : after.start]
            start = before.end + len(gap) - len(gap.lstrip())
            end = before.end + len(gap.rstrip())
            if start >= end or not self._stop(start, end):
                continue
            if before.ids and start == before.end:
                before.end = end
            elif after.ids and end == after.start:
                after.start = start
            else:
                continue
            self._say("gave stray punctuation to the node that it touches", start, end)

    def _join(self, regions: list[Region]) -> list[Region]:
        kept: list[Region] = []
        for region in regions:
            if region.joins and kept and not self._text[kept[-1].end : region.start].strip():
                self._merge(kept[-1], region)
            else:
                kept.append(region)
        return kept

    def _merge(self, head: Region, piece: Region) -> None:
        # Join replaces the label that said "+SEP", so only the pre-label knows where the piece was.
        # If the head arrived on the path and is now off it, the person has decided for the whole node.
        if piece.start in self._path_starts and not head.on_path:
            piece.on_path = head.start not in self._path_starts
            done = "put a node on the SEP, as" if piece.on_path else "left a node off the SEP, though"
            self._say(f"{done} the piece joined to it was on it", head.start, piece.end)
        if head.answer and piece.answer and head.answer != piece.answer:
            self._say(f"kept the later verdict of a joined node, {piece.answer}", head.start, piece.end)
        head.absorb(piece)


def _is_copy(one: Region, other: Region) -> bool:
    """The same span and label, with no choice that contradicts the other's."""
    same = all(getattr(one, name) == getattr(other, name) for name in ("start", "end", "label", "on_path"))
    choices = ((one.sublabel, other.sublabel), (one.answer, other.answer))
    return same and one.joins == other.joins and all(a == b or not (a and b) for a, b in choices)

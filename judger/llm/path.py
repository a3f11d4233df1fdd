"""Stage 5: one call proposes a path, another sees only that path and validates it, a third fills its gaps."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial

from pydantic import BaseModel, StrictBool, StrictInt

from judger.llm.asking import Asker
from judger.llm.replies import range_faults, reject
from judger.llm.view import Listing, item, numbers
from judger.sep import NodePath, PathCheck, Search, find_sep, path_ends
from schemas.annotation import Annotation

# Enough to hold every part of an answer that only the reply gives.
_REPLY_TOKENS = 1500


class Proposal(BaseModel):
    derivation: str = ""
    path: list[StrictInt]


class Gap(BaseModel):
    step: StrictInt
    missing: str


class Reading(BaseModel):
    reading: str = ""
    gaps: list[Gap] = []
    sufficient: StrictBool


class Repair(BaseModel):
    reason: str = ""
    add: list[StrictInt]
    remove: list[StrictInt] = []


class PathFinder:
    def __init__(self, asker: Asker, annotation: Annotation, listing: Listing) -> None:
        self._asker = asker
        self._annotation = annotation
        self._listing = listing
        self._has_reply = bool(asker.trace.response.strip())
        self._ends = path_ends(annotation, self._has_reply)
        self._answers = [i for i in self._ends if annotation.nodes[i].answer]
        self._goal = "own"
        if any(node.answer == "correct" for node in annotation.nodes):
            self._goal = "correct"
        elif self._has_reply and (annotation.final_verdict == "correct" or not self._answers):
            self._goal = "reply"

    def find(self) -> Search:
        settings = self._asker.settings
        return find_sep(
            self._annotation,
            self._validate,
            mode=settings.sep_mode,
            has_reply=self._has_reply,
            proposal=self._propose() if self._ends and settings.sep_mode == "default" else (),
            budget=settings.max_validations,
        )

    def _propose(self) -> list[int]:
        """Finds the window in which the path ends, then goes back through the windows before it."""
        windows = self._listing.windows
        stating = [w for w in windows if self._goal != "reply" and any(i in w for i in self._answers)]
        others = [w for w in reversed(windows) if w not in stating and w[0] in self._ends]
        for window in [*stating, *(others if self._goal != "correct" and self._has_reply else ())]:
            if path := self._mark(window, []):
                for earlier in reversed(windows[: windows.index(window)]):
                    path = self._mark(earlier, path) + path
                return path
        return []

    def _mark(self, window: range, chosen: list[int]) -> list[int]:
        ends = numbers(i for i in self._answers if i in window) or "none in this stretch"

        def check(reply: Proposal) -> list[int]:
            reject(range_faults("node", reply.path, window))
            path = sorted(set(reply.path))
            if path and not chosen and path[-1] not in self._ends:
                reject([f"the path ends at node {path[-1]}, but must end at one of these: {ends}"])
            return path

        return self._asker.ask(
            "path",
            Proposal,
            check,
            trace=self._show(window, chosen),
            reply="" if self._goal == "correct" else self._asker.fence.reply(_REPLY_TOKENS),
            goal=self._goal,
            ends=ends,
            chosen=numbers(chosen),
            **self._listing.span(window),
        )

    def _validate(self, path: NodePath) -> PathCheck:
        # Steps are numbered anew, so that the reader cannot see how much was left out.
        steps = "\n".join(item(step, self._listing.texts[i]) for step, i in enumerate(path, 1))
        reading = self._asker.ask(
            "validate",
            Reading,
            partial(_check_reading, len(path)),
            steps=self._asker.fence("steps", steps),
            states_answer=self._goal != "reply" and path[-1] in self._answers,
            last=len(path),
        )
        needless: set[int] = set()
        return PathCheck(reading.sufficient, self._missing(path, reading.gaps, needless), needless)

    def _missing(self, path: NodePath, gaps: Sequence[Gap], needless: set[int]) -> Iterator[int]:
        """A generator, so that no call is made after the last validation. It also fills `needless`."""
        named = "\n".join(item(path[gap.step - 1], gap.missing) for gap in gaps)
        last_gap = max(path[gap.step - 1] for gap in gaps)
        before = [w for w in reversed(self._listing.windows) if w[0] <= last_gap]
        after = [w for w in self._listing.windows if last_gap < w[0] <= self._ends[-1]]
        for window in [*before, *after]:
            repair = self._asker.ask(
                "repair",
                Repair,
                partial(_check_repair, window, path),
                trace=self._show(window, path),
                path=numbers(path),
                gaps=self._asker.fence("gaps", named),
                **self._listing.span(window),
            )
            if added := set(repair.add) - set(path):
                needless.update(repair.remove)
                yield from added
                return

    def _show(self, window: range, path: Collection[int]) -> str:
        notes: list[list[str]] = [[str(i), node.label or ""] for i, node in enumerate(self._annotation.nodes)]
        for link in self._annotation.links:
            notes[link.source].append(f"{link.kind} {link.target}")
        for i, node in enumerate(self._annotation.nodes):
            if node.answer:
                notes[i].append(f"{'unchecked' if node.answer == 'undecided' else node.answer} answer")
        for i in path:
            notes[i].append("ON THE PATH")
        heads = [" | ".join(parts) for parts in notes]
        return self._asker.fence("trace", self._listing.show(window, heads, {*path, *self._answers[-1:]}))


def _check_reading(steps: int, reply: Reading) -> Reading:
    reject(range_faults("step", [gap.step for gap in reply.gaps], range(1, steps + 1)))
    if reply.sufficient == bool(reply.gaps):
        reject(['"gaps" must be empty if "sufficient" is true, and must name a gap if it is false'])
    return reply


def _check_repair(window: range, path: NodePath, reply: Repair) -> Repair:
    reject(
        range_faults("node", [i for i in reply.add if i not in path], window)
        + [f"node {i} is not on the path, so it cannot be removed" for i in reply.remove if i not in path]
    )
    return reply

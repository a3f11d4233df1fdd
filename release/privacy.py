"""Keeps people's names and addresses, and the machine's paths and messages, out of a release."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import count
from typing import Any

from judger.collecting.requests import without_secrets
from judger.stale import UNCHECKED, is_machine_fault
from schemas.annotation import GOLD, Annotation, Failure
from schemas.provenance import (
    BAD_REFERENCE,
    BAD_TRACE,
    EDITED_BY_OTHER,
    Audit,
    JudgeInfo,
    Judging,
    Source,
    Tier,
    Usage,
)
from schemas.trace import OWN_METADATA, USER_GRADE, Trace

REMOVED = "[removed]"
_SENT_WITH_REQUESTS = ("extra_body", "extra_headers", "headers")

_PATH = re.compile(r"(?:[/~]|\.\.?/|[A-Za-z]:[\\/]|\\\\).*[\\/](?=[^\\/])")
_ADDRESS = r"(?<![\w.+-])[\w.+-]+@(?:[\w-]+\.)+[^\W\d_]{2,}"
_ROLE = re.compile(r":(adjudicator|practice)$")
_FLAGS = (BAD_TRACE, BAD_REFERENCE, EDITED_BY_OTHER)
# Shorter Latin names, such as A and B, are also options and variables.
_SHORTEST_NAME = 3
_IN_TURNS = {"role", "content", "user", "assistant"}
# Figures, exports and the card depend on these texts, which name nobody, even if a person is User or Max.
_OWN_TEXTS = OWN_METADATA | {USER_GRADE} | _IN_TURNS

FindSource = Callable[[Source, str], Annotation | None]
"""Given a source of gold and its trace's id, the annotation that it refers to."""


def person_of(rater: str) -> str:
    """One person's practice and adjudications are stored under names of their own."""
    return _ROLE.sub("", rater)


def number_newcomers(known: Mapping[str, str], newcomers: Mapping[str, str], stem: str) -> dict[str, str]:
    """Pseudonyms for the names in `newcomers`, in the order of their values.

    The values must not depend on the names. A pseudonym is then a mere serial number: no guess at a name
    can be tested against it, and it does not tell where the name stands in the alphabet.
    """
    taken = set(known.values())
    numbered = (f"{stem}-{number:02}" for number in count(1))
    free = (pseudonym for pseudonym in numbered if pseudonym not in taken)
    names = sorted(newcomers.keys() - known.keys(), key=lambda name: (newcomers[name], name))
    return dict(zip(names, free, strict=False))


class Names:
    """Finds people's names, and anyone's e-mail address, in text."""

    def __init__(self, people: Iterable[str]) -> None:
        people = set(people)
        self.addresses = sorted({found.lower() for name in people for found in re.findall(_ADDRESS, name)})
        words = set()
        for name in people:
            bare = re.sub(r"@[\w.-]+", "", name)
            words |= {name, bare, *re.split(r"[\s.,<>()]+", bare)}
        longest_first = sorted(words, key=lambda w: (-len(w), w))
        latin = [w for w in longest_first if w.isascii() and len(w) >= _SHORTEST_NAME]
        other = [w for w in longest_first if not w.isascii() and len(w) > 1]
        whole_words = (rf"(?<![a-z]){re.escape(word)}(?![a-z])" for word in latin if not word.isdigit())
        self._pattern = re.compile("|".join([_ADDRESS, *whole_words, *map(re.escape, other)]), re.IGNORECASE)

    def occur_in(self, text: str) -> bool:
        return self._pattern.search(text) is not None

    def scrub(self, value: Any) -> Any:
        """A JSON value without them."""
        if isinstance(value, str):
            return value if value in _OWN_TEXTS else self._pattern.sub(REMOVED, value)
        if isinstance(value, dict):
            return {self.scrub(key): self.scrub(item) for key, item in value.items()}
        return [self.scrub(item) for item in value] if isinstance(value, list | tuple) else value

    def addressed_in(self, trace: Trace) -> bool:
        """Whether an annotator's address is in text that cannot change, as labels or ids depend on it."""
        if not self.addresses:
            return False
        fixed = "\n".join(str(value) for name, value in trace if name != "metadata").lower()
        return any(address in fixed for address in self.addresses)


class Mask:
    """Makes the records that are released. Free text by people is dropped, since no rule finds a nickname."""

    def __init__(
        self,
        names: Names,
        pseudonyms: Mapping[str, str],
        judges: Iterable[JudgeInfo],
        find_source: FindSource,
        timed: bool,
    ) -> None:
        """`timed` keeps judges' timings, which differ from run to run."""
        self._names, self._pseudonyms, self._find_source, self._timed = names, pseudonyms, find_source, timed
        self._fingerprints = {judge.fingerprint: self._judge(judge).fingerprint for judge in judges}

    def rater(self, name: str) -> str:
        if name in self._pseudonyms:
            return self._pseudonyms[name]
        person = person_of(name)
        if person in self._pseudonyms:
            return self._pseudonyms[person] + name.removeprefix(person)
        return name if name == GOLD else str(self._names.scrub(name))

    def trace(self, trace: Trace) -> Trace:
        return trace.replace(metadata=self._names.scrub(_without_keys(trace.metadata)))

    def annotation(self, annotation: Annotation, gold: bool = False) -> Annotation:
        by_person = annotation.annotator_kind == "human"
        judging, audit, tier = annotation.judging, annotation.audit, annotation.tier
        return annotation.replace(
            annotator=GOLD if gold else self.rater(annotation.annotator),
            judging=self._judging(judging) if judging and not by_person else None,
            audit=self._audit(audit) if audit and by_person else None,
            tier=self._tier(tier, annotation.trace_id) if tier and gold else None,
            metadata={},
        )

    def failure(self, failure: Failure) -> Failure:
        return failure.replace(annotator=self.rater(failure.annotator), usage=self._usage(failure.usage))

    def _usage(self, usage: Usage) -> Usage:
        return usage if self._timed else usage.replace(seconds=None)

    def _judge(self, judge: JudgeInfo) -> JudgeInfo:
        # The names of the settings, such as max_tokens, are not people's names.
        settings = {name: self._names.scrub(value) for name, value in judge.settings.items()}
        # A local server may know its model by a path, of which only the last part is the name.
        model = judge.model[folder.end() :] if (folder := _PATH.match(judge.model)) else judge.model
        return judge.replace(model=self._names.scrub(model), settings=settings)

    def _judging(self, judging: Judging) -> Judging:
        scrub, reason = self._names.scrub, judging.verdict_reason
        return judging.replace(
            judge=self._judge(judging.judge),
            no_path_reason=scrub(judging.no_path_reason),
            verdict_reason=UNCHECKED if is_machine_fault(reason) else scrub(reason),
            usage=self._usage(judging.usage),
        )

    def _audit(self, audit: Audit) -> Audit:
        return audit.replace(
            seeded_by=audit.seeded_by and self.rater(audit.seeded_by),
            seed_fingerprint=self._fingerprints.get(audit.seed_fingerprint or "", audit.seed_fingerprint),
            guide_version=self._names.scrub(audit.guide_version),
            flags=tuple(flag for flag in audit.flags if flag in _FLAGS),
            comment=None,
            mended=(),
        )

    def _tier(self, tier: Tier, trace_id: str) -> Tier:
        lineage = []
        for source in tier.lineage:
            # The stored digest covers the real name, so a guessed name could be tested against it.
            found = self._find_source(source, trace_id)
            digest = self.annotation(found).digest if found else ""
            lineage.append(Source(annotator=self.rater(source.annotator), digest=digest))
        return tier.replace(lineage=tuple(sorted(lineage, key=lambda source: source.annotator)))


def people_in(annotations: Collection[Annotation]) -> set[str]:
    """Everyone whom gold's lineage names. Imported gold may name people who have no labels here."""
    return {person_of(source.annotator) for a in annotations if a.tier for source in a.tier.lineage}


def _without_keys(value: Any) -> Any:
    """A logged request may carry a provider's key. Elsewhere a field such as `key` is the user's data."""
    if isinstance(value, dict):
        return {
            name: without_secrets(item)
            if name in _SENT_WITH_REQUESTS and isinstance(item, dict)
            else _without_keys(item)
            for name, item in value.items()
        }
    return [_without_keys(item) for item in value] if isinstance(value, list) else value

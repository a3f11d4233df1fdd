"""Decides which traces a judge has still to do under its name, and in which order."""

import re
from collections.abc import Collection, Iterable, Mapping

from cotgold.store import Store
from cotgold.store.renaming import rename_judge
from judger.stale import checked_by_old_rules, is_due_again, lacks_grade
from schemas.corpus import Rater
from schemas.errors import InputError, log
from schemas.provenance import JudgeInfo
from schemas.wording import counted

_FAILED_RUNS = "failed-runs"


def claim(store: Store, name: str, info: JudgeInfo, redo: bool) -> None:
    """Give the name to the judge. If another judge has work under that name, this needs `redo`."""
    raters = {rater.name: rater for rater in store.raters()}
    held = raters.get(name)
    if not redo and held and held.judge and held.annotations and held.judge.fingerprint != info.fingerprint:
        if not _is_upgrade(info, held.judge):
            raise _name_taken(raters, name, held.judge, info)
        _set_aside(store, raters, name, held.judge)
    store.claim_name(name, info, redo)


def _is_upgrade(new: JudgeInfo, old: JudgeInfo) -> bool:
    """An embedded judge keeps its name when an upgrade of cotgold has changed it."""
    if new.backend != "local":
        return False
    from judger.embedded.versions import supersedes

    return supersedes(new, old)


def _set_aside(store: Store, taken: Collection[str], name: str, held: JudgeInfo) -> None:
    """Two versions' labels never mix under one name, so the earlier one's get a name of their own."""
    kept = f"{name}-{held.fingerprint[:6]}"
    while kept in taken:
        kept += "-earlier"
    with store.database.writing() as session:
        rename_judge(session, name, kept)
    log.warning(
        "The judge %s has changed in this version of cotgold, so it judges the traces again. Its earlier "
        "work is kept as %s. Use that name to reproduce an earlier figure, or to score the judge whose "
        "pre-labels people have seen so far.",
        *(name, kept),
    )


def finished(store: Store, name: str, ids: Collection[str], redo: bool) -> set[str]:
    """The traces with an annotation that can be read, and whose verdict need not be given again."""
    grades = store.user_verdicts()
    done, old = set(), set()
    for annotation in store.annotations(name, ids):
        if not (is_due_again(annotation, redo) or lacks_grade(annotation, grades.get(annotation.trace_id))):
            done.add(annotation.trace_id)
            if checked_by_old_rules(annotation):
                old.add(annotation.trace_id)
    if old:
        log.warning(
            "%s had answers checked by an earlier version of cotgold, in %s. To check them again, run "
            "`cotgold judge --redo` with the same --judge. You pay only for the requests that change.",
            name,
            counted(len(old), "trace"),
        )
    return done


class FailedRuns:
    """In how many runs each trace has failed.

    Traces are tried in that order. Otherwise ten that always fail would stop every run before the others.
    """

    def __init__(self, store: Store, name: str) -> None:
        self._memory, self._name = store.memory(_FAILED_RUNS), name
        self.failures = {failure.trace_id: failure for failure in store.failures(name)}
        counts = self._memory.get(name) or {}
        self._counts: dict[str, int] = {i: counts.get(i, 1) for i in self.failures}

    def in_order(self, ids: Iterable[str]) -> list[list[str]]:
        groups: dict[int, list[str]] = {}
        for trace_id in ids:
            groups.setdefault(self._counts.get(trace_id, 0), []).append(trace_id)
        return [groups[count] for count in sorted(groups)]

    def add(self, ids: Iterable[str]) -> None:
        if again := {i: self._counts[i] + 1 for i in ids if i in self._counts}:
            self._memory.put(self._name, self._counts | again)


def _name_taken(raters: Mapping[str, Rater], name: str, held: JudgeInfo, info: JudgeInfo) -> InputError:
    stem = re.sub(r"-v\d+$", "", name)
    same = [other for other, r in raters.items() if r.judge and r.judge.fingerprint == info.fingerprint]
    free = next(f"{stem}-v{n}" for n in range(2, len(raters) + 3) if f"{stem}-v{n}" not in raters)
    keep = f"Add --name {same[0]} to continue with this judge" if same else f"Add --name {free} to keep both"
    cached = " Either way, a request that has not changed is answered from the cache."
    return InputError(
        f"The name {name!r} is used by a judge that differs in {_changes(held, info)}. "
        f"{keep}, or --redo to replace the stored annotations.{cached if info.backend == 'openai' else ''}"
    )


def _changes(old: JudgeInfo, new: JudgeInfo) -> str:
    def flat(info: JudgeInfo) -> dict[str, object]:
        settings = dict(info.settings)
        prompts = {f"the {stage} prompt": text for stage, text in settings.pop("prompts", {}).items()}
        return {"model": info.model, "sep_mode": info.sep_mode, **prompts, **settings}

    if old.backend != new.backend:
        return "its backend"
    before, after = flat(old), flat(new)
    return ", ".join(key for key in before | after if before.get(key) != after.get(key))

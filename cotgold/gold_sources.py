"""Tells what `--gold` names: a rater, a part of the open set, or a release."""

from pathlib import Path

import benchmark
import release
from agreement.validation import ReleasedGold
from benchmark.open_set.index import names_open_set
from benchmark.records import JudgeBoard
from cotgold.store import Store
from schemas.annotation import GOLD
from schemas.protocols import Progress


def find_gold_source(
    store: Store, gold: str | Path, split: str, progress: Progress, dry_run: bool
) -> str | ReleasedGold:
    from benchmark.open_set.reference import OpenReference
    from release.reading import names_release

    if _names_rater(store, source := str(gold)):
        return source
    if names_open_set(gold):
        return OpenReference(store, source, split, progress, dry_run)
    return release.open_release(source) if names_release(source) else source


def score_judges(
    store: Store, gold: str, split: str, domain: str | None, assisted: bool, progress: Progress
) -> JudgeBoard:
    if names_open_set(gold) and not _names_rater(store, gold):
        from benchmark.open_set.judges import open_judge_leaderboard

        return open_judge_leaderboard(store, gold, split, domain, progress)
    return benchmark.judge_leaderboard(store, gold, domain, assisted, progress, split)


def _names_rater(store: Store, name: str) -> bool:
    return name == GOLD or any(rater.name == name for rater in store.raters())

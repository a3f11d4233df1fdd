"""The leaderboards and the agreement of a release, computed from its rows alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from agreement.human_ceiling import HumanCeiling
from agreement.intervals import DEFAULT_RESAMPLING
from agreement.records import Agreement
from agreement.two_raters import score_judge
from benchmark.boards import judge_leaderboard, rank_traces
from benchmark.judges import check_of
from benchmark.records import BoardSettings, JudgeBoard, Missing, ModelBoard
from release.corpus import ReleaseCorpus
from release.reading import Release
from schemas.protocols import Progress, no_progress

FIGURES_VERSION = 6
"""Raise it when the same rows give other figures or another card. Older releases are then not faulty."""
MODELS_FILE = "figures/models.json"


@dataclass(frozen=True)
class ReleaseFigures:
    models: ModelBoard | None
    judges: JudgeBoard | None
    judge_with_gold: Agreement | None
    """For the judge whose annotations the leaderboard of models uses."""
    among_people: Agreement | None
    """Every pair of people who labelled the same trace, before any adjudication."""

    def boards(self) -> dict[str, ModelBoard | JudgeBoard]:
        """By the name of the subset."""
        boards = {"model_leaderboard": self.models, "judge_leaderboard": self.judges}
        return {subset: board for subset, board in boards.items() if board}

    def files(self) -> dict[str, Any]:
        return {
            f"figures/{name}.json": record.model_dump(mode="json")
            for name, record in vars(self).items()
            if record
        }


def compute_figures(
    release: Release, settings: BoardSettings, missing: Sequence[Missing], progress: Progress = no_progress
) -> ReleaseFigures:
    """`missing` counts the traces that the judge has not labelled, which no row can tell."""
    corpus, judge = ReleaseCorpus(release), release.manifest.judge
    judges = judge_leaderboard(corpus)
    check = check_of(judges, judge) if judge else None
    return ReleaseFigures(
        models=rank_traces(corpus, judge, settings, check, progress, missing=missing).board
        if judge
        else None,
        judges=judges if judges.rows else None,
        judge_with_gold=score_judge(corpus, check.name) if check else None,
        among_people=HumanCeiling(corpus, corpus.families(), DEFAULT_RESAMPLING).among_people(),
    )

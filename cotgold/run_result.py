"""The result of `run`."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from benchmark.records import ModelBoard
from cotgold.pool.run import JudgeRun
from cotgold.readers.report import ImportReport
from schemas.result import Summarised


@dataclass(repr=False)
class RunResult(Summarised):
    """What `run` did. If no trace could be judged, there is no leaderboard, report or draft."""

    imported: ImportReport
    judged: JudgeRun
    leaderboard: ModelBoard | None = None
    report: Path | None = None
    draft: Path | None = None

    _shown: ClassVar = ("imported", "judged", "report", "draft")

    def _rows(self) -> Iterator[dict[str, Any]]:
        return self.leaderboard._rows() if self.leaderboard else iter(())

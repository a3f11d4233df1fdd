"""Writes the report: a folder that is a static site, or a single file."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from agreement.records import Agreement
from benchmark.agreement_view import AgreementView
from benchmark.analyses import Profiles
from benchmark.charts import Chart, draw_charts
from benchmark.comparison.view import ComparisonView
from benchmark.explorer import Explorer
from benchmark.judges import check_of
from benchmark.markdown import to_markdown
from benchmark.observations import Observation
from benchmark.page import report_page
from benchmark.page_file import check_replaceable, is_page
from benchmark.records import JudgeBoard, ModelBoard
from benchmark.report_folder import ReportFolder
from benchmark.tables import csv_text, to_csv
from schemas.errors import InputError
from schemas.files.atomic import write_file

HELD_IN_PAGE = 1_000_000
"""Up to this many characters of reasoning, a site's page contains the traces itself."""
LARGEST_FILE = 40_000_000

_SPACE_CARD = """---
title: cotgold report
sdk: static
app_file: index.html
---

Open `index.html`. `cotgold report` writes this folder, and the header above makes it a static Space.
"""


class Site:
    """Files are replaced one by one and the page last, so an interrupted run leaves a page that works."""

    def __init__(self, out: Path, characters: int) -> None:
        """`out` is a folder, or a file that ends in .html. `characters` is the reasoning's length."""
        one_file = is_page(out)
        if one_file:
            check_replaceable(out)
        if one_file and characters > LARGEST_FILE:
            raise InputError(
                f"The traces have {characters:,} characters, but the limit for a single file is "
                f"{LARGEST_FILE:,}. Name a folder with --out."
            )
        self.folder = None if one_file else ReportFolder(out)
        self.page = out if one_file else out / "index.html"
        self._inline = characters <= HELD_IN_PAGE
        self._parts: dict[str, str] = {}

    def keep(self, name: str, make: Callable[[], str]) -> None:
        """The explorer's sink. A script, unlike JSON, can be loaded by a page opened from disk."""
        if self._inline or not self.folder:
            self._parts[name] = make()
            return
        self.folder.claim([file := f"traces/{name}.js"])
        if not (path := self.folder.path / file).is_file():
            write_file(path, f'receive("{name}",{make()});\n')

    def finish(
        self,
        models: ModelBoard,
        judges: JudgeBoard,
        observations: Sequence[Observation],
        profiles: Profiles,
        explorer: Explorer,
        comparison: ComparisonView | None = None,
        agreement: Agreement | None = None,
    ) -> Path:
        charts = list(
            draw_charts(models, observations, profiles, ("svg", "pdf") if self.folder else ("svg",))
        )
        traces = explorer.finish(models.judge, judges.gold, self._parts)
        view = AgreementView.of(agreement, traces, check_of(judges, models.judge)) if agreement else None
        page = report_page(models, judges, charts, traces, self.folder is not None, comparison, view)
        if not self.folder:
            write_file(self.page, page)
            return self.page
        files = dict(_downloads(models, judges, charts)) | {self.page.name: page}
        self.folder.claim(files)
        if not (card := self.folder.path / "README.md").exists():
            write_file(card, _SPACE_CARD)
        for name, content in files.items():
            write_file(self.folder.path / name, content)
        self.folder.remove_outdated()
        return self.page


def _downloads(
    models: ModelBoard, judges: JudgeBoard, charts: Sequence[Chart]
) -> Iterator[tuple[str, str | bytes]]:
    for chart in charts:
        for form, image in chart.images.items():
            yield f"figures/{chart.name}.{form}", image
        if chart.rows:
            yield f"figures/{chart.name}.csv", csv_text(chart.rows[0], chart.rows)
    for board in (models, judges) if judges.rows else (models,):
        yield f"tables/{board.board}.json", board.model_dump_json(indent=2) + "\n"
        yield f"tables/{board.board}.csv", to_csv(board)
        yield f"tables/{board.board}.md", to_markdown(board, full=True)

"""Writes the report: a folder that is a static site, or a single file."""

from collections.abc import Callable, Sequence
from pathlib import Path

from benchmark.analyses import Profiles
from benchmark.charts import draw_charts
from benchmark.explorer import Explorer
from benchmark.markdown import to_markdown
from benchmark.observations import Observation
from benchmark.page import TraceData, report_page
from benchmark.records import JudgeBoard, ModelBoard
from benchmark.tables import csv_text, to_csv
from schemas.errors import InputError
from schemas.files.atomic import write_file

HELD_IN_PAGE = 1_000_000
"""Up to this many characters of reasoning, a site's page holds the traces itself."""
LARGEST_FILE = 40_000_000

_MARK = ".cotgold-report"
_OWN_FOLDERS = ("traces", "figures", "tables")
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
        self.folder = None if out.suffix.lower() in (".html", ".htm") and not out.is_dir() else out
        self.page = out / "index.html" if self.folder else out
        self._inline = not self.folder or characters <= HELD_IN_PAGE
        self._parts: dict[str, str] = {}
        self._current: set[Path] = set()
        if self.folder:
            _claim(self.folder)
        elif characters > LARGEST_FILE:
            raise InputError(
                f"The traces have {characters:,} characters, and one file can hold {LARGEST_FILE:,}. "
                "Name a folder with --out."
            )

    def keep(self, name: str, make: Callable[[], str]) -> None:
        """The explorer's sink. A script, unlike JSON, can be loaded by a page opened from disk."""
        if self._inline:
            self._parts[name] = make()
            return
        path = self.page.parent / "traces" / f"{name}.js"
        self._current.add(path)
        if not path.is_file():
            self._write(path, f'receive("{name}",{make()});\n')

    def finish(
        self,
        models: ModelBoard,
        judges: JudgeBoard,
        observations: Sequence[Observation],
        profiles: Profiles,
        explorer: Explorer,
    ) -> Path:
        charts = list(
            draw_charts(models, observations, profiles, ("svg", "pdf") if self.folder else ("svg",))
        )
        traces = TraceData(
            explorer.finish(), len(explorer), explorer.unlicensed, explorer.licensed_only, self._parts
        )
        if folder := self.folder:
            for chart in charts:
                for form, image in chart.images.items():
                    self._write(folder / "figures" / f"{chart.name}.{form}", image)
                if chart.rows:
                    self._write(folder / "figures" / f"{chart.name}.csv", csv_text(chart.rows[0], chart.rows))
            for board in (models, judges) if judges.rows else (models,):
                stem = folder / "tables" / board.board
                self._write(stem.with_suffix(".json"), board.model_dump_json(indent=2) + "\n")
                self._write(stem.with_suffix(".csv"), to_csv(board))
                self._write(stem.with_suffix(".md"), to_markdown(board, full=True, by_domain=True))
            if not (folder / "README.md").exists():
                self._write(folder / "README.md", _SPACE_CARD)
        self._write(self.page, report_page(models, judges, charts, traces, self.folder is not None))
        for name in _OWN_FOLDERS if self.folder else ():
            for path in set((self.page.parent / name).glob("*")) - self._current:
                if path.suffix in (".js", ".svg", ".pdf", ".csv", ".json", ".md", ".partial"):
                    path.unlink()
        return self.page

    def _write(self, path: Path, content: str | bytes) -> None:
        write_file(path, content)
        self._current.add(path)


def _claim(folder: Path) -> None:
    """A report replaces files, so it goes only where a report was, or nothing but a fresh clone."""
    if folder.is_file():
        raise InputError(f"{folder} is a file. Name a folder, or a file that ends in .html.")
    folder.mkdir(parents=True, exist_ok=True)
    others = sorted(p.name for p in folder.iterdir() if not p.name.startswith(".") and p.name != "README.md")
    if others and not (folder / _MARK).exists():
        raise InputError(f"{folder} holds other files, such as {others[0]}. Name an empty or a new folder.")
    (folder / _MARK).touch()

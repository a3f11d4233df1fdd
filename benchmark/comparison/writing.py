"""Writes a comparison to the files that the user named."""

from collections.abc import Callable
from pathlib import Path

from benchmark.comparison.formats import render_comparison
from benchmark.comparison.records import ComparisonFormat, ModelComparison
from schemas.errors import InputError
from schemas.files.atomic import write_file
from schemas.files.home import user_path

_SUFFIXES: dict[str, ComparisonFormat] = {".txt": "text", ".json": "json", ".md": "markdown", ".tex": "latex"}
_FIGURES = (".pdf", ".svg", ".png")


def comparison_writer(
    out: str | Path | None, format: ComparisonFormat | None, figure: str | Path | None
) -> Callable[[ModelComparison], None]:
    """A file name that gives no format is refused now, before the work."""
    if out and not (format := format or _SUFFIXES.get(Path(out).suffix.lower())):
        raise InputError(
            f"Cannot tell a format from the name {out}. Use the extension .tex, .md, .json or .txt, or give "
            "--format. For a PDF, use --figure."
        )
    if figure and Path(figure).suffix.lower() not in _FIGURES:
        raise InputError(
            f"Cannot tell a format from the name {figure}. Give --figure the extension .pdf, .svg or .png."
        )

    def write(result: ModelComparison) -> None:
        if out and format:
            write_file(user_path(out), render_comparison(result, format))
        if figure:
            from benchmark.comparison.chart import draw_comparison

            write_file(user_path(figure), draw_comparison(result, Path(figure).suffix.lower()[1:]))

    return write

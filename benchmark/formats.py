"""A leaderboard in each format that it can be written in."""

from pathlib import Path
from typing import cast, get_args

from benchmark import markdown, tables, terminal
from benchmark.records import Format, JudgeBoard, ModelBoard
from schemas.errors import InputError
from schemas.wording import printable

FILE_WIDTH = 120

_SUFFIXES = {f".{name}": name for name in get_args(Format)} | {
    ".md": "markdown",
    ".txt": "text",
    ".tex": "latex",
}


def format_of(file: Path) -> Format:
    if file.suffix.lower() not in _SUFFIXES:
        raise InputError(
            f"Cannot tell a format from the name {file}. Use the extension .json, .csv, .md, .tex or .html, "
            "or give --format."
        )
    return cast(Format, _SUFFIXES[file.suffix.lower()])


def render(board: ModelBoard | JudgeBoard, format: Format, full: bool = False) -> str:
    if format == "json":
        return board.model_dump_json(indent=2, ensure_ascii=True) + "\n"
    if format == "csv":
        return tables.to_csv(board)
    if format == "markdown":
        return markdown.to_markdown(board, full=full)
    if format == "latex":
        from benchmark.latex import board_latex

        return board_latex(board, full)
    if format == "html":
        from benchmark.page import leaderboard_page

        return leaderboard_page(board)
    return "".join(printable(line.text) + "\n" for line in terminal.to_lines(board, FILE_WIDTH, full))

"""The options that leaderboards, reports and releases share."""

from collections.abc import Callable
from pathlib import Path

from benchmark.records import BoardSettings, Format, JudgeBoard, ModelBoard
from schemas.files.atomic import write_file
from schemas.files.home import user_path


def board_settings(min_questions: int, u_over: int, tokenizer: str | None) -> BoardSettings:
    return BoardSettings(min_questions=min_questions, u_over=u_over, tokenizer=tokenizer or None)


def board_writer(
    out: str | Path | None, format: Format | None, full: bool
) -> Callable[[ModelBoard | JudgeBoard], None]:
    """Refuses a file name that gives no format, or a user's own page, before the long work starts."""
    from benchmark.formats import format_of, render
    from benchmark.page_file import check_replaceable, is_page

    if not out:
        return lambda _: None
    path = user_path(out)
    chosen = format or format_of(path)
    if is_page(path):
        check_replaceable(path)
    return lambda board: write_file(path, render(board, chosen, full))

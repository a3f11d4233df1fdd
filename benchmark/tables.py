"""A leaderboard as flat, typed rows, for CSV and Parquet."""

import csv
import io
from collections.abc import Iterable, Mapping
from typing import Any

from benchmark.columns import COLUMNS, CORRECTED, JUDGE_COLUMNS, UNCORRECTED
from benchmark.records import Figure, JudgeBoard, JudgeRow, ModelBoard, ModelRow, ModelTable, Rank
from benchmark.wording import figure_of
from schemas.wording import printable

_STANDING: dict[str, type] = {"rank_low": int, "rank_high": int, "unranked_reason": str}
_MODEL: dict[str, type] = {
    "domain": str,
    "model": str,
    "summarised": bool,
    "model_group": str,
    **_STANDING,
    "r_gap": float,
    **dict.fromkeys(("traces", "questions", "families", "unshared", "failed", "unjudged"), int),
    "judge": str,
    "sep_mode": str,
    "trained_questions": int,
    "judge_label_kappa": float,
    "judge_path_kappa": float,
    "token_source": str,
    "u_over": int,
    "corrected_max_characters": int,
    UNCORRECTED.key: float,
    "explainable_gap": float,
    "unreliable": str,
    "withheld": int,
    "unrelated": int,
    "user_graded": int,
}
_JUDGE: dict[str, type] = {
    **dict.fromkeys(("name", "kind", "model", "sep_mode", "fingerprint", "gold"), str),
    **_STANDING,
    **dict.fromkeys(("gold_traces", "gold_missed", "gold_trained", "judged", "failed"), int),
    **dict.fromkeys(("cost_per_trace", "tokens_per_trace", "seconds_per_trace"), float),
    "gold_unscored": int,
}
_PARTS: dict[str, tuple[str, type]] = {
    "": ("value", float),
    "_low": ("low", float),
    "_high": ("high", float),
    "_traces": ("traces", int),
}
_MODEL_FIGURES = (*COLUMNS, CORRECTED.key)


def flat_columns(board: ModelBoard | JudgeBoard) -> dict[str, type]:
    """Each column's type. Any cell may be null."""
    lead, keys = (_MODEL, _MODEL_FIGURES) if isinstance(board, ModelBoard) else (_JUDGE, JUDGE_COLUMNS)
    return lead | {key + suffix: kind for key in keys for suffix, (_, kind) in _PARTS.items()}


def flat_rows(board: ModelBoard | JudgeBoard) -> list[dict[str, Any]]:
    """A row for each judge, or for each model in each domain's table."""
    if isinstance(board, ModelBoard):
        rows = [_model_row(board, table, row) for table in board.tables for row in table.rows]
    else:
        rows = [_judge_row(board, row) for row in board.rows]
    columns = flat_columns(board)
    return [{name: row[name] for name in columns} for row in rows]


def to_csv(board: ModelBoard | JudgeBoard) -> str:
    return csv_text(flat_columns(board), flat_rows(board))


def csv_text(columns: Iterable[str], rows: Iterable[Mapping[str, Any]]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(columns))
    writer.writeheader()
    writer.writerows({name: _inert(cell) for name, cell in row.items()} for row in rows)
    return text.getvalue()


def _inert(cell: Any) -> Any:
    """Puts an apostrophe before text that a spreadsheet would otherwise run as a formula."""
    if not isinstance(cell, str):
        return cell
    return ("'" if cell.lstrip().startswith(("=", "+", "-", "@")) else "") + printable(cell)


def _model_row(board: ModelBoard, table: ModelTable, row: ModelRow) -> dict[str, Any]:
    checked = board.check.figures if board.check else {}
    compared = [c for c in table.comparisons if row.rank and row.model in (c.first, c.second)]
    return {
        **dict(row),
        **_rank(row.rank),
        **_figures({key: figure_of(row, key) for key in _MODEL_FIGURES}),
        **{f"judge_{key}": checked.get(key, Figure()).value for key in ("label_kappa", "path_kappa")},
        "domain": table.domain,
        "judge": board.judge,
        "sep_mode": board.sep_mode,
        "trained_questions": None if board.trained_questions is None else row.trained_questions,
        "token_source": " and ".join(row.token_sources) or None,
        "u_over": board.settings.u_over,
        "corrected_max_characters": row.corrected.max_characters if row.corrected else None,
        UNCORRECTED.key: figure_of(row, UNCORRECTED.key).value,
        "explainable_gap": max(filter(None, (c.explainable_gap for c in compared)), default=None),
        "unreliable": " ".join(table.unreliable) or None,
    }


def _judge_row(board: JudgeBoard, row: JudgeRow) -> dict[str, Any]:
    about = {name: getattr(row.info, name, None) for name in ("model", "sep_mode", "fingerprint")}
    return {**dict(row), **about, **_rank(row.rank), **_figures(row.figures), "gold": board.gold}


def _rank(rank: Rank | None) -> dict[str, int | None]:
    return {"rank_low": rank.low if rank else None, "rank_high": rank.high if rank else None}


def _figures(figures: Mapping[str, Figure]) -> dict[str, Any]:
    return {
        key + suffix: getattr(figure, part)
        for key, figure in figures.items()
        for suffix, (part, _) in _PARTS.items()
    }

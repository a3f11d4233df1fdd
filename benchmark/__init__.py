"""Ranks reasoning models and judges, compares two models, and writes the report."""

from typing import TYPE_CHECKING

from schemas.exports import lazy_exports

if TYPE_CHECKING:
    from benchmark.agreement_view import render_agreement
    from benchmark.boards import judge_leaderboard, model_leaderboard
    from benchmark.comparison.compare import compare_models
    from benchmark.report import build_report
else:
    __getattr__ = lazy_exports(__name__, __file__)

__all__ = ["build_report", "compare_models", "judge_leaderboard", "model_leaderboard", "render_agreement"]

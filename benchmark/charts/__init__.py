"""The analyses of CoTJudger (arXiv 2603.07078) as charts, each with its caption and its numbers."""

import io
import warnings
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import matplotlib

from benchmark.analyses import Profiles
from benchmark.charts import by_model, pareto, pooled
from benchmark.charts.canvas import ChartData, Drawing, style
from benchmark.observations import Observation
from benchmark.records import ModelBoard

_CHARTS = (
    ("r-by-model", "Redundancy by model", by_model.redundancy),
    ("accuracy-against-r", "Accuracy against redundancy", pareto.accuracy_against_r),
    ("position", "Where in the trace redundancy falls", pooled.position),
    ("position-by-model", "Where redundancy falls, by model", by_model.position),
    ("tokens-by-model", "Tokens by model", by_model.tokens),
    ("tokens-right-and-wrong", "Tokens of right and wrong answers", pooled.tokens_by_verdict),
    ("labels-by-domain", "Labels by domain", pooled.labels),
    ("degree-by-difficulty", "Average degree by difficulty and model group", pooled.degree),
    ("transitions", "Transitions between answers", by_model.transitions),
)
_UNDATED: dict[str, dict[str, Any]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


class Chart(NamedTuple):
    name: str
    title: str
    caption: str
    """Or why there is nothing to draw."""
    images: dict[str, bytes]
    """By format; empty where there is nothing to draw."""
    rows: list[dict[str, Any]]


def draw_charts(
    board: ModelBoard,
    observations: Sequence[Observation],
    profiles: Profiles,
    formats: Sequence[str],
    names: Collection[str] = (),
) -> Iterator[Chart]:
    """The charts of these names, or all."""
    material = ChartData(board, observations, profiles)
    for name, title, draw in (chart for chart in _CHARTS if not names or chart[0] in names):
        with matplotlib.rc_context(style()), warnings.catch_warnings():
            # A page's own fonts show the names that this machine has no glyphs for.
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
            drawing = draw(material)
            images = {} if isinstance(drawing, str) else _save(drawing, board, formats)
        if isinstance(drawing, str):
            yield Chart(name, title, drawing, images, [])
        else:
            yield Chart(name, title, drawing.caption, images, drawing.rows)


def _save(drawing: Drawing, board: ModelBoard, formats: Sequence[str]) -> dict[str, bytes]:
    figure = drawing.figure
    source = f"Judge: {board.judge[:60]}, {board.sep_mode} SEP mode"
    figure.text(
        1 - 0.05 / figure.get_figwidth(), 0.04 / figure.get_figheight(), source, ha="right", **_SOURCE
    )
    images = {}
    for form in formats:
        file = io.BytesIO()
        figure.savefig(file, format=form, metadata=_UNDATED[form])
        images[form] = file.getvalue()
    return images


_SOURCE: dict[str, Any] = {"fontsize": 6, "color": "#777777", "va": "bottom"}

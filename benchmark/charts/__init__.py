"""The analyses of CoTJudger (arXiv 2603.07078) as charts, each with its caption and its numbers."""

import textwrap
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import matplotlib

from benchmark.analyses import Profiles
from benchmark.charts import by_model, pareto, pooled
from benchmark.charts.canvas import WIDTH, ChartData, Drawing, image, style, text_width
from benchmark.charts.glyphs import MissingGlyphs
from benchmark.observations import Observation
from benchmark.records import ModelBoard
from schemas.wording import printable

_CHARTS = (
    ("r-by-model", "Redundancy by model", by_model.redundancy),
    ("accuracy-against-r", "Accuracy against redundancy", pareto.accuracy_against_r),
    ("position", "Where in the trace the redundancy is", pooled.position),
    ("position-by-model", "Where in the trace the redundancy is, by model", by_model.position),
    ("tokens-by-model", "Tokens by model", by_model.tokens),
    ("tokens-right-and-wrong", "Tokens of correct and incorrect traces", pooled.tokens_by_verdict),
    ("labels-by-domain", "Labels by domain", pooled.labels),
    ("degree-by-difficulty", "Average degree by difficulty and model group", pooled.degree),
    ("transitions", "Transitions between answers", by_model.transitions),
)
_FOOTNOTE, _FOOTNOTE_LINE = 6.5, 0.11
"""The size in points, and a line's height in inches."""


class Chart(NamedTuple):
    name: str
    title: str
    caption: str
    """Where there is nothing to draw, it says why."""
    images: dict[str, bytes]
    """By format; empty where there is nothing to draw."""
    rows: list[dict[str, Any]]
    footnote: str = ""
    """What the chart is based on. The same text is drawn in the image."""


def draw_charts(
    board: ModelBoard,
    observations: Sequence[Observation],
    profiles: Profiles,
    formats: Sequence[str],
    names: Collection[str] = (),
) -> Iterator[Chart]:
    """The charts of these names, or all."""
    material, missing = ChartData(board, observations, profiles), MissingGlyphs()
    for name, title, draw in (chart for chart in _CHARTS if not names or chart[0] in names):
        with matplotlib.rc_context(style()), missing.collecting():
            drawing = draw(material)
            images = {} if isinstance(drawing, str) else _save(drawing, board, formats)
        if isinstance(drawing, str):
            yield Chart(name, title, drawing, images, [])
        else:
            yield Chart(name, title, drawing.caption, images, drawing.rows, drawing.footnote)
    missing.warn(formats)


def _save(drawing: Drawing, board: ModelBoard, formats: Sequence[str]) -> dict[str, bytes]:
    figure = drawing.figure
    lines = _wrapped(f"{drawing.footnote} Judge: {board.judge[:60]}, {board.sep_mode} SEP mode.")
    # The figure grows by the footnote's height, and the panels keep theirs.
    before, added = figure.get_figheight(), _FOOTNOTE_LINE * (len(lines) - 0.4)
    figure.set_figheight(height := before + added)
    for axes in figure.axes:
        left, bottom, width, tall = axes.get_position().bounds
        axes.set_position((left, (bottom * before + added) / height, width, tall * before / height))
    figure.text(
        0.08 / WIDTH, 0.04 / height, "\n".join(lines), fontsize=_FOOTNOTE, color="#5b636d", va="bottom"
    )
    return {form: image(figure, form) for form in formats}


def _wrapped(text: str) -> list[str]:
    text = " ".join(printable(text).split())
    return textwrap.wrap(text, int(0.93 * len(text) * WIDTH / text_width(text, _FOOTNOTE)))

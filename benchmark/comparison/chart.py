"""A comparison as a figure that fits one column of a paper."""

from collections.abc import Mapping
from typing import NamedTuple

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from benchmark.charts.canvas import BLUE, FAINT, GREY, INK, ORANGE, SMALL, image, short_names, style
from benchmark.charts.glyphs import MissingGlyphs
from benchmark.comparison.records import ModelComparison, PairedFigure
from benchmark.comparison.tables import TITLES, waste_parts, waste_title
from benchmark.wording import MARK

_WIDTH, _LEFT, _RIGHT = 3.25, 1.15, 0.12
_ROW, _AXIS, _TOP, _BOTTOM = 0.14, 0.4, 0.36, 0.12
"""In inches: one row, the room under a panel, and the margins."""


class _Panel(NamedTuple):
    unit: str
    rows: Mapping[str, PairedFigure]
    scale: float = 1
    band: tuple[float, float] | None = None
    least_reach: float = 0
    """The axis shows this much on both sides of zero, so that a tiny difference does not look large."""


def draw_comparison(result: ModelComparison, format: str) -> bytes:
    """Each difference with its interval, as `pdf`, `svg` or `png`."""
    panels = _panels(result)
    heights = [_ROW * (len(panel.rows) + 0.4) for panel in panels]
    whole = _TOP + sum(heights) + _AXIS * len(panels) + _BOTTOM
    missing = MissingGlyphs()
    with matplotlib.rc_context(style()), missing.collecting():
        figure, top = Figure(figsize=(_WIDTH, whole)), whole - _TOP
        for panel, height in zip(panels, heights, strict=True):
            box = _LEFT / _WIDTH, (top - height) / whole, 1 - (_LEFT + _RIGHT) / _WIDTH, height / whole
            _draw(figure.add_axes(box), panel)
            top -= height + _AXIS
        shown = short_names([result.a, result.b], 42)
        names = f"B: {shown[result.b]}\nminus A: {shown[result.a]}"
        figure.text(0.01, 1 - 0.03 / whole, names, va="top", fontsize=SMALL + 0.5)
        hollow = any(f.value is not None and f.low is None for panel in panels for f in panel.rows.values())
        key = f"95% intervals{' (hollow: none)' * hollow}. n: questions."
        (judge,) = short_names([result.judge], 20).values()
        source = f"{key} Judge: {judge}, {result.sep_mode} mode"
        figure.text(0.99, 0.03 / whole, source, ha="right", va="bottom", fontsize=6, color=GREY)
        drawn = image(figure, format, dpi=300)
    missing.warn([format])
    return drawn


def _panels(result: ModelComparison) -> list[_Panel]:
    def rows(*keys: str) -> dict[str, PairedFigure]:
        figures = {TITLES[key].removesuffix(", %"): result.differences[key] for key in keys}
        return {f"{title} (n={f.questions:,})".replace(" tokens", ""): f for title, f in figures.items()}

    gap, margin = result.explainable_gap, result.accuracy.margin
    waste = waste_parts(result.waste_by_label | result.waste_by_position)
    panels = [
        _Panel("Points (shaded: the margin)", rows("accuracy"), 100, (-margin, 0)),
        _Panel(
            "Share" + " (shaded: the judge's bias)" * bool(gap),
            rows("r", "r_text"),
            1,
            (-gap, gap) if gap else None,
            least_reach=0.05,
        ),
        _Panel("Tokens", rows("tokens", "reply_tokens", "redundant_tokens")),
        _Panel(
            "Redundant tokens"
            + f" ({MARK} often misjudged)" * any(key in result.unreliable for key in waste),
            {waste_title(result, key): part for key, part in waste.items()},
        ),
    ]
    return [panel for panel in panels if any(figure.value is not None for figure in panel.rows.values())]


def _draw(axes: Axes, panel: _Panel) -> None:
    if panel.band:
        axes.axvspan(panel.band[0] * panel.scale, panel.band[1] * panel.scale, color=FAINT, linewidth=0)
    axes.update_datalim([(-panel.least_reach, 0), (panel.least_reach, 0)])
    axes.axvline(0, color=INK, linewidth=0.6)
    for place, (title, figure) in enumerate(panel.rows.items()):
        colour = ORANGE if "first answer" in title else BLUE
        if figure.low is not None and figure.high is not None:
            axes.plot(
                [figure.low * panel.scale, figure.high * panel.scale], [place] * 2, color=colour, lw=1.1
            )
        if figure.value is not None:
            # A value without an interval is hollow, so that it does not read as a certain one.
            face = "white" if figure.low is None else colour
            axes.plot(
                figure.value * panel.scale, place, "o", color=colour, markerfacecolor=face, markersize=3
            )
    axes.set_yticks(range(len(panel.rows)), list(panel.rows))
    axes.set_ylim(len(panel.rows) - 0.3, -0.7)
    axes.spines["left"].set_visible(False)
    axes.tick_params(axis="y", length=0)
    axes.tick_params(labelsize=SMALL, pad=2)
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(
        FuncFormatter(lambda x, _: f"{round(x, 9):+,g}".replace("-", "−") if round(x, 9) else "0")
    )
    axes.set_xlabel(panel.unit, fontsize=SMALL, labelpad=1.5)

"""What the charts share: their material, their look, and figures as wide as a paper's page."""

from collections.abc import Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple

import matplotlib
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.textpath import text_to_path
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from benchmark.analyses import Profiles
from benchmark.models import by_entrant, shared_questions
from benchmark.observations import Observation
from benchmark.records import ModelBoard, ModelRow
from schemas.wording import counted

WIDTH = 7.0
"""Inches, as are all sizes here."""
SMALL = 7
# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, PINK, SKY, YELLOW = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#56b4e9", "#e69f00"
GREY, FAINT, INK = "#7d8590", "#e6e8eb", "#1f2328"

_LONGEST_NAME = 40
_WIDE_FONTS = ("Noto Sans CJK SC", "Noto Sans CJK JP", "PingFang SC", "Microsoft YaHei", "Arial Unicode MS")


class Drawing(NamedTuple):
    figure: Figure
    caption: str
    rows: list[dict[str, Any]]


class ChartData:
    def __init__(self, board: ModelBoard, observations: Sequence[Observation], profiles: Profiles) -> None:
        self.board, self.table, self.profiles = board, board.overall, profiles
        self.observations = sorted(observations, key=lambda o: o.trace_id)
        self.raw = [o for o in self.observations if not (o.summarised or o.used_tools)]
        self._entrants = by_entrant(self.observations)

    @cached_property
    def _shared(self) -> set[str]:
        return shared_questions(self._entrants, [row.model for row in self.table.ranked])

    def behind(self, row: ModelRow) -> list[Observation]:
        """The traces that the row's figures cover."""
        own = self._entrants.get((row.model, row.summarised, row.used_tools), [])
        return [o for o in own if o.question in self._shared] if row.rank else own

    def pooled_over(self, traces: int) -> str:
        summaries = " Summarised traces are left out." * any(o.summarised for o in self.observations)
        summaries += " Traces with tool calls are left out." * any(o.used_tools for o in self.observations)
        return f"{counted(traces, 'trace')} of all models, each question weighing the same.{summaries}"


@cache
def style() -> dict[Any, Any]:
    """Complete, so that a user's own matplotlibrc changes nothing."""
    installed = set(font_manager.get_font_names())
    wide = [name for name in _WIDE_FONTS if name in installed][:1]
    return {key: value for key, value in matplotlib.rcParamsDefault.items() if key != "backend"} | {
        "font.family": ["sans-serif", "DejaVu Sans", *wide],
        "font.sans-serif": ["Arial", "Liberation Sans", "Helvetica", "DejaVu Sans"],
        "font.size": 8,
        "text.parse_math": False,
        "text.color": INK,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.edgecolor": GREY,
        "axes.linewidth": 0.6,
        "axes.axisbelow": True,
        "axes.titlesize": 8,
        "axes.titley": 1.0,
        "grid.color": FAINT,
        "grid.linewidth": 0.6,
        "legend.frameon": False,
        "legend.fontsize": 7.5,
        "svg.fonttype": "none",
        "svg.hashsalt": "cotgold",
        "pdf.fonttype": 42,
        **{f"{axis}tick.{key}": value for axis in "xy" for key, value in _TICKS.items()},
    }


_TICKS = {"color": GREY, "labelcolor": INK, "labelsize": 7.5, "major.width": 0.6, "major.size": 2.5}


def canvas(
    height: float,
    panels: int = 1,
    *,
    left: float = 0.6,
    right: float = 0.2,
    top: float = 0.15,
    bottom: float = 0.55,
    gap: float = 0.12,
) -> tuple[Figure, list[Axes]]:
    """`height` is the panels' own. Margins are given, since a layout engine doubles the time to draw."""
    whole = height + top + bottom
    figure = Figure(figsize=(WIDTH, whole))
    edges = {
        "left": left / WIDTH,
        "right": 1 - right / WIDTH,
        "bottom": bottom / whole,
        "top": 1 - top / whole,
    }
    axes = figure.subplots(1, panels, squeeze=False, gridspec_kw={**edges, "wspace": gap})
    return figure, list(axes[0])


def text_width(text: str, size: float) -> float:
    width, _, _ = text_to_path.get_text_width_height_descent(
        text, font_manager.FontProperties(size=size), False
    )
    return float(width) / 72


def short_name(name: str, longest: int = _LONGEST_NAME) -> str:
    """On one line, without the control characters that would break an SVG, and with both ends kept."""
    name = "".join(sign if sign.isprintable() else " " for sign in name)
    return name if len(name) <= longest else f"{name[: longest // 2]}…{name[1 - longest // 2 :]}"


def token_axis(axes: Axes, low: float, high: float, few: bool = False) -> None:
    axes.set_xscale("log")
    axes.set_xlim(low / 1.3, high * 1.3)
    axes.xaxis.set_major_locator(LogLocator(subs=(1,) if high > (40 if few else 300) * low else (1, 2, 5)))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.tick_params(which="minor", length=0)
    axes.set_xlabel("Tokens of reasoning (log scale)")

"""What the charts share: their data, their look, and figures as wide as a paper's page."""

import io
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import zip_longest
from typing import Any, NamedTuple

import matplotlib
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.textpath import text_to_path
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter
from rich.cells import cell_len

from benchmark import wording
from benchmark.analyses import Profiles
from benchmark.models import by_entrant, questions_by_domain
from benchmark.observations import Observation
from benchmark.records import ModelBoard, ModelRow
from schemas.wording import counted

WIDTH = 7.0
"""Inches, as are all sizes here."""
SMALL = 7
# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, PINK, SKY, YELLOW = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#56b4e9", "#e69f00"
GREY, FAINT, INK = "#7d8590", "#e6e8eb", "#1f2328"
ABOVE: dict[str, Any] = {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderpad": 0}
"""Puts a legend above its panel."""

_UNDATED: dict[str, dict[str, Any]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}
_LONGEST_NAME = 40
_WIDE_FONTS = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "Noto Sans SC", "Source Han Sans SC", "PingFang SC"),
    *("Microsoft YaHei", "WenQuanYi Zen Hei", "WenQuanYi Micro Hei", "Arial Unicode MS"),
)


class Drawing(NamedTuple):
    figure: Figure
    caption: str
    rows: list[dict[str, Any]]
    footnote: str = ""
    """What the chart is based on. It is drawn in the image, which may be shared without its caption."""


class ChartData:
    def __init__(self, board: ModelBoard, observations: Sequence[Observation], profiles: Profiles) -> None:
        self.board, self.table, self.profiles = board, board.overall, profiles
        self.observations = sorted(observations, key=lambda o: o.trace_id)
        self.raw = [o for o in self.observations if not (o.summarised or o.used_tools)]
        self.names = short_names(row.model for row in self.table.rows)
        """Each model's name as the charts show it."""
        self._entrants = by_entrant(self.observations)
        self._shared = set(self.table.shared_ids)

    def ranked_on(self, pairs: bool = True) -> str:
        return f"{wording.ranked_on(self.table, pairs)}." if self.table.ranked else ""

    def bias_note(self) -> str:
        if self.board.judge_kind == "human" or not self.table.ranked:
            return ""
        if gaps := wording.explainable_text(self.table):
            note = self.board.known_error and self.board.known_error.note
            said = f"The judge's bias could explain a gap in R of {gaps} between two of these models."
            return f"{said} {note}" if note else said
        return "The judge's error has not been measured, so a small gap in R may come from its bias."

    def behind(self, row: ModelRow) -> list[Observation]:
        """The traces that the row's figures cover."""
        own = self._entrants.get((row.model, row.summarised, row.used_tools), [])
        return [o for o in own if o.question in self._shared] if row.rank else own

    def pooled_over(self, drawn: Sequence[Observation]) -> str:
        questions, models = len({o.question for o in drawn}), len({o.model for o in drawn})
        domains = wording.domains_text(questions_by_domain(drawn))
        summaries = " Summarised traces are left out." * any(o.summarised for o in self.observations)
        summaries += " Traces with tool calls are left out." * any(o.used_tools for o in self.observations)
        return (
            f"Based on {counted(len(drawn), 'trace')} of {counted(models, 'model')} on "
            f"{counted(questions, 'question')}{domains}. Each question has the same weight.{summaries}"
        )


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


def image(figure: Figure, format: str, dpi: int | None = None) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format=format, metadata=_UNDATED[format], dpi=dpi)
    return file.getvalue()


def text_width(text: str, size: float) -> float:
    width, _, _ = text_to_path.get_text_width_height_descent(
        text, font_manager.FontProperties(size=size), False
    )
    return float(width) / 72


def short_names(names: Iterable[str], longest: int = _LONGEST_NAME) -> dict[str, str]:
    """Each name on one line and at most `longest` cells wide. Names that differ stay different."""
    # Control characters would break an SVG.
    plain = {name: "".join(sign if sign.isprintable() else " " for sign in name) for name in names}
    alike = defaultdict(list)
    for name, text in plain.items():
        alike[_shortened(text, longest)].append(name)
    shown: dict[str, str] = {}
    for group in alike.values():
        columns = enumerate(zip_longest(*(plain[name] for name in group)))
        differ = next((place for place, signs in columns if len(set(signs)) > 1), None)
        for name in group:
            own = _shortened(plain[name], longest, differ)
            shown[name] = f"{own} ({len(shown) + 1})" if own in shown.values() else own
    return shown


def _shortened(text: str, longest: int, around: int | None = None) -> str:
    """Keeps the start, and the end or else the part `around` that place."""
    if cell_len(text) <= longest:
        return text
    half = max(longest * len(text) // cell_len(text) // 2, 2)
    if around is None:
        return f"{text[:half]}…{text[1 - half :]}"
    start = max(around - half // 2, half)
    return f"{text[:half]}…{text[start : start + half - 2]}…"


def token_axis(axes: Axes, low: float, high: float, few: bool = False) -> None:
    axes.set_xscale("log")
    axes.set_xlim(low / 1.3, high * 1.3)
    axes.xaxis.set_major_locator(LogLocator(subs=(1,) if high > (40 if few else 300) * low else (1, 2, 5)))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.tick_params(which="minor", length=0)
    axes.set_xlabel("Tokens of reasoning (log scale)")

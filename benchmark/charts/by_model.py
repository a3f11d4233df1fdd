"""Charts with a line for each model, in the leaderboard's order and its sections."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from benchmark import caveats, wording
from benchmark.analyses import STRETCHES, mean_profile, token_quantiles
from benchmark.charts.canvas import (
    ABOVE,
    BLUE,
    GREY,
    INK,
    ORANGE,
    SMALL,
    WIDTH,
    ChartData,
    Drawing,
    canvas,
    text_width,
    token_axis,
)
from benchmark.columns import COLUMNS
from benchmark.models import NO_R, NO_SHARED_R
from benchmark.records import ModelRow

_LINE = 0.16
_MOST_MODELS = 60
_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
_TRANSITIONS = {
    "superfluous_verification": "right → right",
    "effective_backwards": "wrong → right",
    "error_entrenchment": "wrong → wrong",
    "destructive_revision": "right → wrong",
}


class ModelAxes(NamedTuple):
    figure: Figure
    panels: list[Axes]
    rows: list[ModelRow]
    places: list[float]
    colours: list[str]
    note: str
    """What the rows are based on."""


def _frame(
    material: ChartData, panels: int = 1, right: float = 0.2, top: float = 0.15, pairs: bool = False
) -> ModelAxes:
    rows: list[ModelRow] = []
    places: list[float] = []
    headings, place = {}, -0.3
    for _, own in wording.sections(material.table):
        if own := [row for row in own if row.traces][: _MOST_MODELS - len(rows)]:
            kind = "Ranked" if own[0].rank else "Summarised" if own[0].summarised else "Not ranked"
            kind = "No R" if own[0].unranked_reason in (NO_R, NO_SHARED_R) else kind
            kind += ", with tool calls" * own[0].used_tools
            asked = f"{material.table.shared_questions:,} shared" if own[0].rank else "their own"
            headings[place + 0.3] = f"{kind}, on {asked} questions"
            places += [place + 1.3 + step for step in range(len(own))]
            place, rows = places[-1] + 1, rows + own
    names = [material.names[row.model] for row in rows]
    left = 0.15 + max(text_width(text, 8) for text in (*names, *headings.values()))
    figure, axes = canvas(max(_LINE * (place + 0.3), 0.8), panels, left=left, right=right, top=top)
    for panel in axes:
        panel.set(ylim=(place - 0.3, -0.6), yticks=[])
        panel.spines["left"].set_visible(False)
        panel.grid(axis="x")
    edge: dict[str, Any] = {"transform": axes[0].get_yaxis_transform(), "ha": "right", "va": "center"}
    x = -0.07 / (WIDTH * axes[0].get_position().width)
    for y, name in zip(places, names, strict=True):
        axes[0].text(x, y, name, fontsize=7.5, **edge)
    for y, heading in headings.items():
        axes[0].text(x, y, heading, fontsize=SMALL, fontweight="bold", **edge)
    note = f"{material.ranked_on(pairs)} Each question has the same weight.".strip()
    if any(not row.rank for row in rows):
        note += " Do not compare the models that are not ranked: each is measured on its own questions."
    if (hidden := sum(row.traces > 0 for row in material.table.rows) - len(rows)) > 0:
        note += f" The last {hidden:,} models of the leaderboard are not drawn."
    return ModelAxes(figure, axes, rows, places, [BLUE if row.rank else GREY for row in rows], note)


def _side_column(frame: ModelAxes, title: str, texts: Sequence[str], inches: float) -> None:
    axes = frame.panels[-1]
    x = 1 + inches / (WIDTH * axes.get_position().width)
    look: dict[str, Any] = {"transform": axes.get_yaxis_transform(), "ha": "right", "fontsize": SMALL}
    axes.text(x, 0.42, title, va="bottom", fontweight="bold", **look)
    for y, text in zip(frame.places, texts, strict=True):
        axes.text(x, y, text, va="center", **look)


def _part(frame: ModelAxes, key: str, name: str) -> list[float]:
    values = (getattr(row.figures[key], name) for row in frame.rows)
    return [np.nan if value is None else value for value in values]


def _dots(frame: ModelAxes, axes: Axes, key: str) -> None:
    axes.hlines(frame.places, _part(frame, key, "low"), _part(frame, key, "high"), frame.colours, lw=1.1)
    axes.scatter(_part(frame, key, "value"), frame.places, 14, frame.colours, lw=0, zorder=3, clip_on=False)


def figure_rows(rows: Sequence[ModelRow], keys: Sequence[str]) -> list[dict[str, Any]]:
    return [
        _about(row)
        | {"figure": key}
        | row.figures[key].model_dump(include={"value", "low", "high", "traces"})
        for row in rows
        for key in keys
    ]


def _about(row: ModelRow) -> dict[str, Any]:
    return {"model": row.model, "summarised": row.summarised, "ranked": row.rank is not None}


def redundancy(material: ChartData) -> Drawing | str:
    if all(row.figures["r"].value is None for row in material.table.rows):
        return "No trace has an SEP, so there is no R."
    frame = _frame(material, right=2.25, top=0.3, pairs=True)
    axes = frame.panels[0]
    _dots(frame, axes, "r")
    tick: dict[str, Any] = {"marker": "|", "ms": 8, "color": ORANGE, "mew": 1.1, "ls": ""}
    (all_trace,) = axes.plot(_part(frame, "r_all", "value"), frame.places, clip_on=False, zorder=2, **tick)
    axes.set(xlim=(0, 1), xlabel="R, the share of nodes not on the SEP")
    dot = Line2D([], [], color=frame.colours[0], marker="o", ms=3.2, lw=1.1)
    axes.legend(
        [dot, all_trace], ["R and its 95% interval", "All-trace R"], ncols=2, borderaxespad=0.2, **ABOVE
    )
    if material.table.ranked:
        _side_column(frame, "Rank", [wording.rank_text(row.rank) for row in frame.rows], 0.42)
    counts = [f"{row.figures['r'].traces:,}/{row.traces:,}" for row in frame.rows]
    _side_column(frame, "SEPs /\ntraces", counts, 1.12)
    for key, title, inches in (
        ("cut_off", "Cut\noff", 1.5),
        ("redundant_tokens", "Redundant\ntokens", 2.18),
    ):
        texts = [wording.value_text(row.figures[key], COLUMNS[key]) for row in frame.rows]
        _side_column(frame, title, texts, inches)
    caption = (
        "A dot is the mean R of a model's traces that have an SEP. Its line is the 95% interval, which is "
        "missing if there are too few question families. All-trace R also counts some traces without an SEP "
        "as 1: those that are wrong, cannot be split into steps, or have nothing to do with their reply."
    )
    footnote = f"{frame.note} {material.bias_note()}"
    return Drawing(frame.figure, caption, figure_rows(frame.rows, wording.LEAD), footnote)


def tokens(material: ChartData) -> Drawing | str:
    frame = _frame(material, right=1.75, top=0.3)
    axes = frame.panels[0]
    quantiles = np.array([token_quantiles(material.behind(row), _QUANTILES) for row in frame.rows])
    lowest, low, median, high, highest = np.maximum(quantiles, 1).T
    axes.hlines(frame.places, lowest, highest, frame.colours, lw=0.8)
    axes.hlines(frame.places, low, high, frame.colours, lw=6)
    axes.scatter(median, frame.places, 11, "white", edgecolors=INK, lw=0.6, zorder=3)
    token_axis(axes, lowest.min(), highest.max())
    _side_column(frame, "Median", [f"{value:,.0f}" for value in median], 0.52)
    replies = [token_quantiles(material.behind(row), [0.5], "reply_tokens")[0] for row in frame.rows]
    _side_column(frame, "Median\nreply", [f"{value:,.0f}" for value in replies], 1.1)
    _side_column(frame, "Traces", [f"{row.traces:,}" for row in frame.rows], 1.66)
    caption = (
        "A dot is the median number of tokens in a model's reasoning. The thick bar covers the middle half "
        "of the traces. The thin line goes from the 5th to the 95th percentile."
    )
    rows = [
        _about(row)
        | {"traces": row.traces}
        | {f"p{100 * s:.0f}": q for s, q in zip(_QUANTILES, own, strict=True)}
        | {"reply_p50": reply}
        for row, own, reply in zip(frame.rows, quantiles.tolist(), replies, strict=True)
    ]
    return Drawing(frame.figure, caption, rows, f"{frame.note} {caveats.token_note(material.board)}")


def position(material: ChartData) -> Drawing | str:
    if not material.profiles.redundancy:
        return "No labelled trace has an SEP."
    frame = _frame(material, right=0.6, top=0.42)
    axes, rows, counts = frame.panels[0], [], []
    edges = np.linspace(0, 1, STRETCHES + 1)
    for row, y in zip(frame.rows, frame.places, strict=True):
        profile, traces = mean_profile(material.behind(row), material.profiles.redundancy)
        counts.append(f"{traces:,}")
        if traces:
            shares = profile.sum(axis=1)
            mesh = axes.pcolormesh(edges, [y - 0.44, y + 0.44], [shares], cmap="YlGnBu", vmin=0, vmax=1)
            mesh.set(edgecolor="face", linewidth=0.2)
            rows += [
                _about(row) | {"traces": traces, "from": start, "to": end, "off_sep": share}
                for start, end, share in zip(edges, edges[1:], shares, strict=False)
            ]
    if not rows:
        return "None of the leaderboard's traces has an SEP."
    axes.set(xlim=(0, 1), xlabel="Position in the trace")
    axes.grid(visible=False)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    _side_column(frame, "SEPs", counts, 0.45)
    height = frame.figure.get_figheight() * axes.get_position().height
    key = axes.inset_axes((0.6, 1 + 0.1 / height, 0.4, 0.08 / height))
    frame.figure.colorbar(mesh, key, orientation="horizontal", ticklocation="top", format=PercentFormatter(1))
    key.spines["outline"].set_visible(False)
    key.text(
        -0.06,
        0.5,
        "Share of the text not on the SEP",
        ha="right",
        va="center",
        transform=key.transAxes,
        fontsize=7.5,
    )
    caption = (
        f"Each trace that has an SEP is split into {STRETCHES} parts of equal length. The colour shows how "
        "much of a part's text is not on the SEP."
    )
    return Drawing(frame.figure, caption, rows, frame.note)


def _round_down(value: float) -> float:
    power = 10 ** np.floor(np.log10(value))
    return float(max(step for step in (1, 2, 5) if step <= value / power + 1e-9) * power)


def transitions(material: ChartData) -> Drawing | str:
    if not any(row.figures[key].value for row in material.table.rows for key in _TRANSITIONS):
        return "No trace has two answer nodes in a row whose verdicts are decided."
    frame = _frame(material, len(_TRANSITIONS), right=0.6, top=0.48)
    for axes, (key, meaning) in zip(frame.panels, _TRANSITIONS.items(), strict=True):
        _dots(frame, axes, key)
        values, highs = (np.nan_to_num(_part(frame, key, name)) for name in ("value", "high"))
        top = min(max(highs.max(), values.max()), 2 * values.max()) * 1.05 or 1
        axes.set_xscale(
            "function", functions=(lambda x: np.sqrt(np.abs(x)) * np.sign(x), lambda x: x * abs(x))
        )
        axes.set_xticks([0, _round_down(_round_down(0.8 * top) / 4), _round_down(0.8 * top)])
        axes.set_xlim(0, top)
        title = "\n".join([*wording.marked(material.table, key).title.split(), meaning])
        # The fall-back font is wide, and long names leave narrow panels.
        room = (
            WIDTH * axes.get_position().width / max(text_width(line, 10) / 10 for line in title.split("\n"))
        )
        axes.set_title(title, fontsize=min(7.5, room))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.set_xlabel("per trace")
    _side_column(frame, "Traces", [f"{row.figures[key].traces:,}" for row in frame.rows], 0.5)
    caption = (
        "A transition is a step from one answer node to the next. A dot is the mean number per trace, and "
        "its line is the 95% interval. Traces whose answers are all undecided are left out. Each panel has "
        "its own square-root scale, and a wide interval may go past the panel's edge."
    )
    footnote = f"{frame.note} {wording.mark_note(material.table, _TRANSITIONS)}"
    return Drawing(frame.figure, caption, figure_rows(frame.rows, tuple(_TRANSITIONS)), footnote)

"""Accuracy against R, with the Pareto front."""

from collections.abc import Mapping, Sequence
from itertools import pairwise, product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter
from matplotlib.transforms import Bbox

from benchmark import wording
from benchmark.analyses import pareto_front
from benchmark.charts.by_model import figure_rows
from benchmark.charts.canvas import (
    BLUE,
    GREY,
    ORANGE,
    SMALL,
    ChartData,
    Drawing,
    canvas,
    short_name,
    text_width,
)
from schemas.wording import counted

_REACHES = (5, 14, 24, 34, 44, 56, 70)
"""Points between a dot and its name, tried in this order."""
_DIRECTIONS = ((1, 0), (-1, 0), (0, 1), (0, -1), (0.4, 1), (-0.4, 1), (0.4, -1), (-0.4, -1))
_NEAR = 14


def accuracy_against_r(material: ChartData) -> Drawing | str:
    table = material.table
    rows, points = [], {}
    for row in table.ranked or [row for row in table.rows if not (row.summarised or row.used_tools)]:
        r, accuracy = row.figures["r"].value, row.figures["accuracy"].value
        if r is not None and accuracy is not None:
            rows.append(row)
            points[row.model] = (r, accuracy)
    if not points:
        return "No model with raw traces has both an R and an accuracy."
    front = pareto_front(points) if table.ranked else []
    figure, (axes,) = canvas(3.6 if len(points) > 4 else 2.4, top=0.3)
    xs, ys = np.array(list(points.values())).T
    pad_x, pad_y = max(0.15 * np.ptp(xs), 0.05), max(0.12 * np.ptp(ys), 0.04)
    axes.set(xlim=(xs.min() - pad_x, xs.max() + pad_x), ylim=(ys.min() - pad_y, ys.max() + pad_y))
    axes.set_xticks([tick for tick in axes.get_xticks() if _within(tick, axes.get_xlim())])
    axes.set_yticks([tick for tick in axes.get_yticks() if _within(tick, axes.get_ylim())])
    axes.set(xlabel="R (lower is leaner)", ylabel="Accuracy of decided verdicts")
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid()
    colour = BLUE if table.ranked else GREY
    axes.scatter(xs, ys, 26, [ORANGE if name in front else colour for name in points], lw=0, zorder=3)
    if front:
        axes.step(*zip(*(points[name] for name in front), strict=True), where="post", color=ORANGE, lw=1)
        key = Line2D([], [], color=ORANGE, marker="o", ms=4.2, lw=1)
        axes.legend([key], ["Pareto front"], loc="lower left", bbox_to_anchor=(0, 1), borderpad=0)
    _name_points(axes, points, front)
    caption = (
        f"The ranked models on their {counted(table.shared_questions, 'shared question')}. No model "
        "is both leaner and more accurate than one on the front. The front joins point estimates: the "
        "leaderboard has their intervals, which often overlap. R covers only traces with an SEP, and "
        "accuracy only decided verdicts."
        if table.ranked
        else "No front is drawn, since these models answered different questions and cannot be compared."
    )
    data = [
        row | {"on_front": row["model"] in front} for row in figure_rows(rows, ("accuracy", *wording.LEAD))
    ]
    return Drawing(figure, caption, data)


def _within(tick: float, limits: tuple[float, float]) -> bool:
    return max(limits[0], 0) - 1e-9 <= tick <= min(limits[1], 1) + 1e-9


def _name_points(axes: Axes, points: Mapping[str, tuple[float, float]], front: Sequence[str]) -> None:
    """Each name goes to the nearest place where it and its leader cover nothing. Units are points."""
    scale = 72 / axes.figure.dpi
    dots = {name: axes.transData.transform(point) * scale for name, point in points.items()}
    marks, names, leaders = (
        [Bbox([dot - 3.5, dot + 3.5]) for dot in dots.values()],
        list[Bbox](),
        list[Bbox](),
    )
    for low, high in pairwise(dots[name] for name in front):
        corner = (high[0], low[1])
        leaders += [Bbox([low, corner]), Bbox([corner, high])]
    room = Bbox(axes.bbox.get_points() * scale)
    for name in sorted(dots, key=lambda name: -dots[name][0]):
        text, dot = short_name(name), dots[name]
        half = np.array([36 * text_width(text, SMALL) + 1, 0.6 * SMALL])
        options = []
        for reach, direction in product(_REACHES, _DIRECTIONS):
            offset, side = np.array(direction) * reach / np.hypot(*direction), np.sign(direction)
            box = Bbox([dot + offset + (side - 1) * half, dot + offset + (side + 1) * half])
            led = reach > _REACHES[0]
            line = Bbox(np.sort([dot, dot + offset], axis=0))
            faults = box.count_overlaps([*marks, *names, *leaders]) + led * line.count_overlaps(names)
            faults += 9 * (not (room.contains(*box.min) and room.contains(*box.max)))
            # Without a leader, a name that stands near another dot could be read as that one's.
            faults += not led and box.padded(_NEAR / 2).count_overlaps(marks) > 1
            options.append((faults, led, side, offset, box, line))
            if not faults:
                break
        _, led, (across, up), offset, box, line = min(options, key=lambda option: option[0])
        names.append(box)
        leaders += [line] * led
        leader: dict[str, Any] = {"arrowstyle": "-", "color": GREY, "lw": 0.5, "shrinkA": 0, "shrinkB": 2}
        axes.annotate(
            text,
            points[name],
            tuple(offset),
            textcoords="offset points",
            ha=("right", "center", "left")[int(across) + 1],
            va=("top", "center", "bottom")[int(up) + 1],
            fontsize=SMALL,
            bbox={"pad": 0.5, "fc": "white", "lw": 0, "alpha": 0.8},
            zorder=2,
            arrowprops=leader | {"relpos": ((1 - across) / 2, (1 - up) / 2)} if led else None,
        )

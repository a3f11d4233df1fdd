"""Accuracy against R, with the Pareto front."""

from collections.abc import Mapping, Sequence
from itertools import pairwise, product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter
from matplotlib.transforms import Bbox

from benchmark import caveats, wording
from benchmark.analyses import pareto_front
from benchmark.charts.by_model import figure_rows
from benchmark.charts.canvas import (
    ABOVE,
    BLUE,
    GREY,
    ORANGE,
    SMALL,
    ChartData,
    Drawing,
    canvas,
    text_width,
)
from benchmark.records import ModelRow, ModelTable

_REACHES = (5, 14, 24, 34, 44, 56, 70)
"""Points between a dot and its name, tried in this order."""
_DIRECTIONS = ((1, 0), (-1, 0), (0, 1), (0, -1), (0.4, 1), (-0.4, 1), (0.4, -1), (-0.4, -1))
_NEAR = 14


def accuracy_against_r(material: ChartData) -> Drawing | str:
    table = material.table
    rows, points = [], {}
    for row in table.ranked or [row for row in table.rows if not (row.summarised or row.used_tools)]:
        r, accuracy = row.figures["r"].value, wording.figure_of(row, "accuracy_min").value
        if r is not None and accuracy is not None and row.figures["accuracy"].value is not None:
            rows.append(row)
            points[row.model] = (r, accuracy)
    if not points:
        return "No model with raw traces has both an R and an accuracy."
    front = pareto_front(points) if table.ranked else []
    figure, (axes,) = canvas(3.6 if len(points) > 4 else 2.4, top=0.3)
    xs, ys = np.array(list(points.values())).T
    left, right = np.array([_ends(row, "r", "r") for row in rows]).T
    low, high = np.array([_ends(row, "accuracy_min", "accuracy_max") for row in rows]).T
    pad_x, pad_y = max(0.08 * (right.max() - left.min()), 0.05), max(0.14 * (1 - low.min()), 0.03)
    axes.set(xlim=(left.min() - pad_x, right.max() + pad_x), ylim=(low.min() - pad_y / 2, 1 + pad_y))
    axes.set_xticks([tick for tick in axes.get_xticks() if _within(tick, axes.get_xlim())])
    axes.set_yticks([tick for tick in axes.get_yticks() if _within(tick, axes.get_ylim())])
    axes.set(xlabel="R (lower is less redundant)", ylabel="Accuracy (undecided counts as wrong)")
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid()
    colour = BLUE if table.ranked else GREY
    close = _near_front(table, points, front)
    colours = [ORANGE if name in (*front, *close) else colour for name in points]
    least, most = ([row.figures[key].value or 0 for row in rows] for key in ("accuracy_min", "accuracy_max"))
    axes.hlines(ys, left, right, colours, lw=0.7, alpha=0.45)
    axes.vlines(xs, low, high, colours, lw=0.7, alpha=0.45)
    axes.vlines(xs, least, most, colours, lw=3.5, alpha=0.3)
    faces = ["white" if name in close else own for name, own in zip(points, colours, strict=True)]
    axes.scatter(xs, ys, 20, faces, edgecolors=colours, lw=0.9, zorder=3)
    keys = {"95% intervals": Line2D([], [], color=colour, lw=0.7, alpha=0.6)}
    if least != most:
        keys["Undecided"] = Line2D([], [], color=colour, lw=3.5, alpha=0.3)
    if front:
        axes.step(*zip(*(points[name] for name in front), strict=True), where="post", color=ORANGE, lw=1)
        keys["Pareto front"] = Line2D([], [], color=ORANGE, marker="o", ms=4.2, lw=1)
    if close:
        keys["Not clearly behind the front"] = Line2D(
            [], [], color=ORANGE, marker="o", mfc="white", ms=4.2, lw=0
        )
    axes.legend(list(keys.values()), list(keys), ncols=4, **ABOVE)
    _name_points(axes, points, front, material.names)
    caption = "A dot shows a model's R and its accuracy, with undecided verdicts counted as wrong."
    if least != most:
        caption += " A thick bar shows how high the accuracy would be if all undecided verdicts were correct."
    if front:
        caption += (
            " A model is on the Pareto front if every model with a lower R is less accurate, and every more "
            "accurate model has a higher R."
        )
    if close:
        caption += (
            " A hollow dot is not on the front, but no model that is at least as accurate has a clearly "
            "lower R."
        )
    apart = "No Pareto front is drawn. Do not compare these models: each is measured on its own questions."
    keys_kept = ("accuracy", *wording.LEAD, "accuracy_min", "accuracy_max")
    data = [row | {"on_front": row["model"] in front} for row in figure_rows(rows, keys_kept)]
    footnote = f"{material.ranked_on() or apart} {material.bias_note()} {caveats.table_grades(table)}"
    return Drawing(figure, caption, data, footnote)


def _near_front(
    table: ModelTable, points: Mapping[str, tuple[float, float]], front: Sequence[str]
) -> set[str]:
    """The models off the front that no model of at least their accuracy is ranked ahead of."""
    behind = {
        other
        for c in table.comparisons
        if c.leaner and c.leaner in points
        for other in {c.first, c.second} & points.keys() - {c.leaner}
        if points[c.leaner][1] >= points[other][1]
    }
    return points.keys() - behind - set(front) if front else set()


def _ends(row: ModelRow, lower: str, upper: str) -> tuple[float, float]:
    """From the low end of one figure's interval to the high end of another's."""
    below, above = row.figures[lower], row.figures[upper]
    return (below.value or 0) if below.low is None else below.low, above.high or above.value or 0


def _within(tick: float, limits: tuple[float, float]) -> bool:
    return max(limits[0], 0) - 1e-9 <= tick <= min(limits[1], 1) + 1e-9


def _name_points(
    axes: Axes, points: Mapping[str, tuple[float, float]], front: Sequence[str], shown: Mapping[str, str]
) -> None:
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
        text, dot = shown[name], dots[name]
        half = np.array([36 * text_width(text, SMALL) + 1, 0.6 * SMALL])
        options = []
        for reach, direction in product(_REACHES, _DIRECTIONS):
            offset, side = np.array(direction) * reach / np.hypot(*direction), np.sign(direction)
            box = Bbox([dot + offset + (side - 1) * half, dot + offset + (side + 1) * half])
            led = reach > _REACHES[0]
            line = Bbox(np.sort([dot, dot + offset], axis=0))
            faults = box.count_overlaps([*marks, *names, *leaders]) + led * line.count_overlaps(names)
            faults += 9 * (not (room.contains(*box.min) and room.contains(*box.max)))
            # Without a leader, a name that is near another dot could be read as that one's.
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

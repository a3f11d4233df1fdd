"""Charts over the raw traces of all models."""

from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from benchmark import analyses, caveats, wording
from benchmark.analyses import LABELS, STRETCHES, mean_profile, question_weights, token_quantiles
from benchmark.charts.canvas import (
    ABOVE,
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PINK,
    SKY,
    SMALL,
    YELLOW,
    ChartData,
    Drawing,
    canvas,
    short_names,
    token_axis,
)
from benchmark.columns import LABEL_KEYS, PLACE
from benchmark.means import question_means
from benchmark.observations import Observation
from schemas.taxonomy import LABEL_COLOURS
from schemas.wording import counted

_NO_GROUP = "no group stated"
_GROUP_LOOKS = ((BLUE, "o"), (ORANGE, "s"), (GREEN, "^"), (PINK, "D"), (YELLOW, "v"), (SKY, "P"), (GREY, "X"))
_MOST_LEVELS = 12
_CENTILES = np.linspace(0, 1, 201)


def _label_key(material: ChartData) -> list[Patch]:
    marks = {label: wording.MARK * (LABEL_KEYS[label] in material.table.unreliable) for label in LABELS}
    return [Patch(color=LABEL_COLOURS[label], label=f"{label}{marks[label]}") for label in LABELS]


def _label_footnote(material: ChartData, having: Container[str]) -> str:
    drawn = [o for o in material.raw if o.trace_id in having]
    return f"{material.pooled_over(drawn)} {_trust(material, LABEL_KEYS.values())}"


def _trust(material: ChartData, keys: Iterable[str]) -> str:
    if material.board.known_error is None and material.board.judge_kind != "human":
        return "Nobody has measured how well the judge finds each label and link."
    return wording.mark_note(material.table, keys)


def position(material: ChartData) -> Drawing | str:
    profile, traces = mean_profile(material.raw, material.profiles.redundancy)
    if not traces:
        return "No labelled raw trace has an SEP."
    figure, (axes,) = canvas(2.3, right=2.1)
    edges = np.linspace(0, 1, STRETCHES + 1)
    tops = np.cumsum(profile, axis=1)
    for place, label in enumerate(LABELS):
        base = tops[:, place] - profile[:, place]
        axes.stairs(tops[:, place], edges, baseline=base, fill=True, color=LABEL_COLOURS[label], lw=0)
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="Position in the trace", ylabel="Text not on the SEP")
    axes.grid(axis="y")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    axes.legend(
        handles=_label_key(material)[::-1], loc="center left", bbox_to_anchor=(1.02, 0.5), handlelength=1
    )
    caption = (
        f"Each trace that has an SEP is split into {STRETCHES} parts of equal length. The height is the "
        "share of a part's text that is not on the SEP. The colours show the labels of that text."
    )
    rows = [
        {"from": start, "to": end, "traces": traces} | dict(zip(map(str, LABELS), shares, strict=True))
        for start, end, shares in zip(edges, edges[1:], profile, strict=False)
    ]
    return Drawing(figure, caption, rows, _label_footnote(material, material.profiles.redundancy))


def labels(material: ChartData) -> Drawing | str:
    found = {}
    for table in material.board.tables[1:]:
        within = [o for o in material.raw if o.domain == table.domain]
        shares, traces = mean_profile(within, material.profiles.labels)
        if traces:
            found[table.domain] = (shares, traces)
    if not found:
        return "No raw trace has labels."
    figure, (axes,) = canvas(0.38 * len(found) + 0.1, left=1.6, top=0.6)
    matrix = np.array([shares for shares, _ in found.values()])
    starts = np.cumsum(matrix, axis=1) - matrix
    names = [f"{wording.domain_title(d)}\n{counted(n, 'trace')}" for d, (_, n) in found.items()]
    for place, label in enumerate(LABELS):
        shares = matrix[:, place]
        bars = axes.barh(
            names, shares, 0.72, starts[:, place], color=LABEL_COLOURS[label], ec="white", lw=0.5
        )
        texts = [f"{100 * share:.0f}" if share >= 0.03 else "" for share in shares]
        axes.bar_label(bars, texts, label_type="center", color="white", fontsize=SMALL, fontweight="bold")
    axes.set(xlim=(0, 1), ylim=(len(found) - 0.45, -0.55), xlabel="Share of nodes")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.spines["left"].set_visible(False)
    axes.tick_params(axis="y", length=0)
    axes.legend(handles=_label_key(material), ncols=3, handlelength=1, **ABOVE)
    caption = (
        "The bars show the mean share of a trace's nodes that has each label, in per cent. Two domains may "
        "differ because they have different models, not only different questions."
    )
    rows = [
        {"domain": domain, "traces": traces} | dict(zip(map(str, LABELS), shares, strict=True))
        for domain, (shares, traces) in found.items()
    ]
    return Drawing(figure, caption, rows, _label_footnote(material, material.profiles.labels))


def tokens_by_verdict(material: ChartData) -> Drawing | str:
    decided = [o for o in material.raw if o.verdict != "undecided"]
    if not decided:
        return "No raw trace has a decided final verdict."
    lengths = [max(o.get("tokens") or 0, 1) for o in decided]
    low, high = min(lengths) / 1.05, max(lengths) * 1.05
    edges = np.geomspace(low, high, int(np.clip(1.5 * np.sqrt(len(decided)), 6, 32)) + 1)
    figure, (histogram, cumulative) = canvas(2.1, 2, top=0.3, gap=0.26)
    rows = []
    for verdict, name, colour in (("correct", "Correct", BLUE), ("incorrect", "Incorrect", ORANGE)):
        if own := [o for o in decided if o.verdict == verdict]:
            weights, tokens = question_weights(own), [max(o.get("tokens") or 0, 1) for o in own]
            shares = np.histogram(tokens, edges, weights=weights)[0] / weights.sum()
            (median,), cut = token_quantiles(own, [0.5]), sum(bool(o.get("cut_off")) for o in own)
            key = f"{name} (median {median:,.0f}): {counted(len(own), 'trace')}"
            key += f", {cut:,} cut off" if cut else ""
            histogram.stairs(shares, edges, fill=True, fc=(colour, 0.22), ec=colour, lw=1, label=key)
            cumulative.step(
                token_quantiles(own, _CENTILES.tolist()), _CENTILES, where="pre", color=colour, lw=1.2
            )
            cumulative.plot(median, 0.5, "o", color=colour, ms=4)
            about = {"verdict": verdict, "traces": len(own), "cut_off": cut, "median": median}
            rows += [
                about | {"from": start, "to": end, "share": share}
                for start, end, share in zip(edges, edges[1:], shares, strict=False)
            ]
    for axes, title in ((histogram, "Share of traces"), (cumulative, "Share of traces at most this long")):
        token_axis(axes, low, high, few=True)
        axes.set_ylabel(title)
        axes.set_ylim(bottom=0)
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.locator_params(axis="y", nbins=6, steps=[1, 2, 5, 10])
        axes.grid(axis="y")
    histogram.legend(ncols=2, handlelength=1, **ABOVE)
    undecided = len(material.raw) - len(decided)
    caption = (
        "Each histogram sums to 100%, and the dots mark the medians. The chart does not show that length "
        "causes mistakes, because a hard question can make a trace both long and incorrect."
    )
    left_out = f" Left out: {counted(undecided, 'undecided trace')}." if undecided else ""
    footnote = f"{material.pooled_over(decided)}{left_out} {caveats.token_note(material.board)}"
    return Drawing(figure, caption, rows, footnote)


def degree(material: ChartData) -> Drawing | str:
    graphs = [o for o in material.raw if o.get("average_degree") is not None]
    panels = {
        "Difficulty, as stated": dict(list(analyses.stated_difficulty(graphs).items())[:_MOST_LEVELS]),
        "Share of models that fail the question": analyses.derived_difficulty(graphs),
    }
    panels = {title: levels for title, levels in panels.items() if levels}
    if not panels:
        return (
            "No trace with a graph states a difficulty, and no question has decided verdicts of two models."
        )
    drawn = [o for levels in panels.values() for own in levels.values() for o in own]
    sizes = Counter(o.model_group or _NO_GROUP for o in drawn)
    groups = sorted(sorted(sizes, key=lambda group: (-sizes[group], group))[: len(_GROUP_LOOKS)])
    figure, axes = canvas(2.3, len(panels), top=0.3, bottom=0.68, gap=0.16)
    rows = []
    for panel, (title, levels) in zip(axes, panels.items(), strict=True):
        rows += [{"difficulty": title} | row for row in _degree_panel(panel, levels, groups)]
        panel.set_xlabel(title)
    axes[0].set_ylabel(wording.marked(material.table, "average_degree").title)
    if groups != [_NO_GROUP]:
        shown = short_names(groups, 20)
        names = [shown[group] for group in groups]
        lines = axes[0].get_lines()[: len(groups)]
        axes[0].legend(lines, names, ncols=len(groups), **ABOVE)
    drawn = [o for o in drawn if (o.model_group or _NO_GROUP) in groups]
    caption = (
        "Average degree is the number of edges divided by the number of nodes. A simple chain has 1. The "
        "vertical lines are 95% intervals. If a trace states no difficulty, the chart uses the share "
        "of models that fail its question, which needs at least two models."
        + (" No trace states a model group, so all models share one line." if groups == [_NO_GROUP] else "")
    )
    more = f" {len(graphs) - len(drawn):,} more traces are not drawn." if len(graphs) > len(drawn) else ""
    footnote = f"{material.pooled_over(drawn)}{more} {_trust(material, ['average_degree'])}"
    return Drawing(figure, caption, rows, footnote)


def _degree_panel(
    axes: Axes, levels: Mapping[str, Sequence[Observation]], groups: Sequence[str]
) -> list[dict[str, Any]]:
    rows = []
    for place, (group, (colour, marker)) in enumerate(zip(groups, _GROUP_LOOKS, strict=False)):
        points = np.full((len(levels), 3), np.nan)
        for step, (level, within) in enumerate(levels.items()):
            if own := [o for o in within if (o.model_group or _NO_GROUP) == group]:
                mean = question_means(own).figure(PLACE["average_degree"], "amount", "")
                points[step] = np.array([mean.value, mean.low, mean.high], dtype=float)
                rows.append({"level": level, "model_group": group} | mean.model_dump(exclude={"reason"}))
        xs = np.arange(len(levels)) + 0.06 * (place - (len(groups) - 1) / 2)
        axes.plot(xs, points[:, 0], color=colour, marker=marker, ms=4, lw=1.1)
        axes.vlines(xs, points[:, 1], points[:, 2], colour, lw=0.9)
    longest = max(60 // len(levels), 6)
    counts = (len({o.question for o in own}) for own in levels.values())
    noun = "question" if len(levels) <= 5 else "q"
    shown = short_names(levels, longest)
    names = [f"{shown[level]}\n{counted(n, noun)}" for level, n in zip(levels, counts, strict=True)]
    axes.set_xticks(range(len(levels)), names)
    axes.set_xlim(-0.5, len(levels) - 0.5)
    axes.set_ylim(bottom=min(1, axes.get_ylim()[0]))
    axes.grid(axis="y")
    return rows

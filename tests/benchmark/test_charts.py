"""Charts stay legible, and show their uncertainty."""

import logging
from itertools import combinations

import matplotlib
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from benchmark.analyses import Profiles
from benchmark.charts import by_model, canvas, draw_charts, pareto, pooled
from benchmark.charts.canvas import ChartData, short_names
from benchmark.comparison.chart import draw_comparison
from benchmark.comparison.compare import compare_models
from tests.benchmark.builders import board_of, judged
from tests.benchmark.test_analyses import observed
from tests.support import labelled

LONG = "organisation/reasoning-model-{}-instruct-thinking-2507-checkpoint"


def test_long_names_that_differ_stay_different():
    names = [LONG.format(middle) for middle in ("lr1e-5", "lr3e-5", "lr3e-6")] + ["a\tb", "a b"]
    shown = short_names(names)
    assert len(set(shown.values())) == 5 and "lr3e-6" in shown[names[2]]
    assert max(map(len, shown.values())) <= 40 and len(short_names(["深度" * 30])["深度" * 30]) <= 20


def test_titles_do_not_overprint_in_the_fall_back_font():
    pair = labelled("IVF", answers={0: "correct", 2: "correct"}, path=[0], model=LONG.format("W" * 9))
    with matplotlib.rc_context(canvas.style() | {"font.family": ["DejaVu Sans"]}):
        figure = by_model.transitions(ChartData(board_of([pair]), [], Profiles())).figure
        FigureCanvasAgg(figure).draw()
        boxes = [axes.title.get_window_extent() for axes in figure.axes]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


@pytest.mark.parametrize(("form", "warned"), [("pdf", True), ("svg", False)])
def test_a_name_that_no_font_has_gives_a_warning(caplog, form, warned):
    with caplog.at_level(logging.WARNING):
        list(draw_charts(board_of([judged("m\U00013000", 1, 0.5)]), [], Profiles(), [form], ["r-by-model"]))
    assert ("boxes for characters such as \U00013000" in caplog.text) == warned


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(("form", "warned"), [("png", True), ("svg", False)])
def test_the_chart_of_two_models_gives_the_same_warning(store, caplog, form, warned):
    names = ("m", "m\U00013000")
    traces, annotations = zip(*(judged(name, 1, 0.5) for name in names), strict=True)
    store.add_traces(traces)
    store.add_annotations(annotations)
    with caplog.at_level(logging.WARNING):
        draw_comparison(compare_models(store, *names, annotations[0].annotator), form)
    assert ("PNG charts show boxes for characters such as \U00013000" in caplog.text) == warned


def test_the_accuracy_axis_covers_the_bounds_and_their_intervals():
    pairs = [judged(m, q, "undecided" if q < n else 0.5) for m, n in (("a", 0), ("b", 4)) for q in range(12)]
    board = board_of(pairs)
    drawing = pareto.accuracy_against_r(ChartData(board, [], Profiles()))
    lowest = min(row.figures["accuracy_min"].low for row in board.overall.rows)
    assert drawing.figure.axes[0].get_ylim()[0] < lowest < 0.5
    assert {row["model"] for row in drawing.rows if row["on_front"]} == {"a"}


def test_the_legend_names_each_line_where_long_group_names_are_alike():
    groups = [f"DeepSeek-R1-Distill-{end}" for end in ("Llama-instruct", "Mistral-base", "Qwen-instruct")]
    pairs = [judged(group, 1, 0.5, model_group=group, difficulty=1) for group in groups]
    drawing = pooled.degree(ChartData(board_of(pairs), observed(pairs), Profiles()))
    names = [text.get_text() for text in drawing.figure.axes[0].get_legend().get_texts()]
    assert [row["model_group"] for row in drawing.rows] == groups
    assert names == [short_names(groups, 20)[group] for group in groups] and names[1].endswith("-base")

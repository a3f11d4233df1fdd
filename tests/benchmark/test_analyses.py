import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmark import analyses
from benchmark.charts import draw_charts
from benchmark.models import rank_observations
from benchmark.observations import observe
from benchmark.records import BoardSettings
from schemas.formulas import delimited, pieces, to_tree
from schemas.taxonomy import Label
from tests.benchmark.builders import judged, two_models
from tests.support import labelled


def observed(pairs):
    return [observe(trace, annotation, trace.question_id, BoardSettings()) for trace, annotation in pairs]


def charts_of(pairs, formats=()):
    profiles, observations = analyses.Profiles(), observed(pairs)
    for pair in pairs:
        profiles.add(*pair)
    board = rank_observations(observations, "judge")
    return {chart.name: chart for chart in draw_charts(board, observations, profiles, formats)}


def test_redundancy_is_placed_by_text_and_label():
    profiles = analyses.Profiles()
    profiles.add(*labelled("DIV", path=[1], answers={1: "correct"}))
    profiles.add(*labelled("DIV", path=[1], answers={1: "incorrect"}, id="wrong"))
    assert list(profiles.redundancy) == ["t"]
    profile = profiles.redundancy["t"]
    assert profile.sum(axis=1) == pytest.approx([1] * 6 + [2 / 3] + [0] * 6 + [2 / 3] + [1] * 6)
    assert analyses.LABELS[np.argmax(profile[-1])] == Label.VERIFICATION


def test_difficulty_is_derived_from_the_share_of_models_that_fail():
    outcomes = {
        "easy": [0.5] * 3,
        "third": [0.5, 0.5, "wrong"],
        "hard": ["wrong"] * 3,
        "lone": ["wrong", "undecided"],
    }
    pairs = [judged(model, q, r) for q, rs in outcomes.items() for model, r in zip("abc", rs, strict=False)]
    pairs += [judged("c", "third", "wrong", sample) for sample in (1, 2, 3)]
    levels = analyses.derived_difficulty(observed(pairs))
    assert {name: {o.question for o in own} for name, own in levels.items()} == {
        "none": {"qeasy"},
        "up to 1/3": {"qthird"},
        "over 2/3": {"qhard"},
    }


@pytest.mark.parametrize(
    ("stated", "levels"),
    [
        (["Hard", "easy", "medium", "hard"], ["easy", "medium", "hard"]),
        (["Level 10", "Level 2"], ["level 2", "level 10"]),
        ([10, "2", 2.0], ["2", "10"]),
        (range(1, 11), ["1–2", "3–4", "5–6", "7–8", "9–10"]),
    ],
)
def test_stated_difficulty_runs_from_easy_to_hard(stated, levels):
    pairs = [judged("m", q, 0.5, difficulty=level) for q, level in enumerate(stated)]
    assert list(analyses.stated_difficulty(observed(pairs))) == levels


def test_the_pareto_front_keeps_ties_and_drops_the_beaten():
    points = {
        "lean": (0.2, 0.5),
        "able": (0.7, 0.9),
        "twin": (0.7, 0.9),
        "longer": (0.8, 0.9),
        "worse": (0.2, 0.4),
    }
    assert analyses.pareto_front(points) == ["lean", "able", "twin"]


def test_charts_hold_the_leaderboards_numbers_on_the_shared_questions():
    pairs = two_models(reasoning_tokens=100, model_group="open", difficulty=1)
    pairs += [judged("lean", f"own{q}", 0.9, reasoning_tokens=9000, model_group="open") for q in range(20)]
    charts = charts_of([*pairs, judged("summary", 1, 0.0, summarised=True)])
    assert [row["value"] for row in charts["r-by-model"].rows if row["figure"] == "r"] == [0.2, 0.7, 0]
    assert charts["tokens-by-model"].rows[0]["p95"] == 100
    assert {row["model"]: row["on_front"] for row in charts["accuracy-against-r"].rows} == {
        "lean": True,
        "wordy": False,
    }
    off_sep = [row["off_sep"] for row in charts["position-by-model"].rows if row["model"] == "lean"]
    assert np.mean(off_sep) == pytest.approx(0.2)
    (shares,) = charts["labels-by-domain"].rows
    assert (shares["traces"], shares[Label.VERIFICATION]) == pytest.approx((44, (12 * 0.45 + 20 * 0.9) / 32))
    assert [(row["level"], row["model_group"]) for row in charts["degree-by-difficulty"].rows] == [
        ("1", "open")
    ]


@pytest.mark.parametrize("fields", [{}, {"summarised": True}])
def test_a_chart_with_nothing_to_draw_says_why(fields):
    charts = charts_of([judged("m", 1, "undecided", **fields)], ["svg"])
    assert {name for name, chart in charts.items() if chart.images} <= {"tokens-by-model", "labels-by-domain"}
    assert charts["r-by-model"].caption == "No trace has an SEP, so there is no R."


@pytest.mark.parametrize(
    ("text", "found"),
    [
        (r"So $x^2$ and \(y\), $ z $ and $$a$$ \[b\]", ["x^2", "y", "z", "a", "b"]),
        (r"thus \boxed{\frac{1}{2}}.", [r"\boxed{\frac{1}{2}}"]),
        ("It costs $5 and $6, or $7-$8.", []),
        ("`$a$` and ```\necho $a$b\n```", []),
        (r"an open \( and then \(x\)", ["x"]),
        (r"\[a \\[2pt] b\]", [r"a \\[2pt] b"]),
    ],
)
def test_formulas_are_found_and_prices_and_code_are_not(text, found):
    assert [piece.latex for piece in pieces(text) if piece.latex] == found


@given(st.lists(st.sampled_from(["$", "$$", r"\(", r"\)", r"\[", r"\]", "`", "```", "x", " ", "\n", "😀"])))
def test_no_text_is_lost_between_the_pieces(parts):
    assert "".join(piece.source for piece in pieces("".join(parts))) == "".join(parts)


def test_a_reference_that_is_bare_latex_is_rendered():
    assert delimited(r"3 \, \text{metres per second}") == r"\(3 \, \text{metres per second}\)"
    for other in ("12", r"$\pi$", r"it is \pi", r"'a\nbc'"):
        assert delimited(other) == other


def test_a_formula_carries_no_link_style_or_markup():
    tree = to_tree(r"\href{javascript:x}{y} \style{position:fixed}{z} \hspace{999em} \text{<b>} a<b")
    assert not any(word in json.dumps(tree) for word in ("javascript", "fixed", "999"))
    assert ["mtext", 0, "<b>"] in tree and ["mo", 0, "<"] in tree


@pytest.mark.parametrize("latex", [r"\left(", "x^", "{" * 999, r"\def\a{\a\a}\a"])
def test_a_broken_formula_is_left_as_its_source(latex):
    assert to_tree(latex) is None

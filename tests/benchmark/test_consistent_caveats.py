"""What one output says about the judge's bias agrees with the others, and with itself."""

import pytest

from benchmark import caveats, compare_models, model_leaderboard
from benchmark.formats import render
from benchmark.records import BoardSettings
from schemas.provenance import Audit
from tests.benchmark.builders import board_of, fill, judged, two_models
from tests.benchmark.test_known_error import OLD


def model(name, results):
    return [judged(name, question, r, info=OLD) for question, r in enumerate(results)]


@pytest.mark.parametrize(
    ("b", "warning"),
    [
        ([0.5] * 6, None),
        ([0.5, 0.4] * 6, None),
        ([0.5] * 5, "There are too few question families to tell the difference in R (-0.300) from chance."),
        ([0.5, 0.4] * 2, "There are too few question families"),
        ([0.9, 0.3, 0.8] * 2, "Together, sampling error and the judge's known bias could explain"),
        ([0.8] * 9 + [0.7], "The judge's known bias could explain the difference in R (-0.010)."),
    ],
)
def test_compare_warns_exactly_where_the_leaderboard_leaves_the_order_open(store, b, warning):
    fill(store, model("a", [0.8] * len(b)) + model("b", b))
    result = compare_models(store, "a", "b")
    said = [text for text in result.warnings if "known bias" in text]
    assert [text[: len(warning or "")] for text in said] == ([warning] if warning else [])
    assert any("is larger than the" in note for note in result.notes) == (not warning)
    table = model_leaderboard(store, settings=BoardSettings(min_questions=2)).overall
    assert [c.leaner for c in table.comparisons] == [None if warning else "b"]


@pytest.mark.parametrize("gold", [3, 30])
def test_every_output_says_which_bias_the_ranks_use(store, gold):
    fill(store, model("a", [0.8, 0.7] * 15) + model("b", [0.2, 0.4] * 15))
    people = [judged("a", q, 0.4, by="ann", info=None)[1] for q in range(gold)]
    store.add_annotations([a.replace(annotator_kind="human", audit=Audit(condition="blind")) for a in people])
    board = model_leaderboard(store, "judge")
    for text in (" ".join(caveats.summary_caveats(board)), render(board, "markdown"), render(board, "html")):
        for said in (
            "too little blind gold for the ranks to use. They need gold with an R in 30 question families",
            "The ranks use the bias that comes with cotgold, and not the R bias on the gold.",
        ):
            assert (said in text) == (gold == 3)


@pytest.mark.parametrize("last", [0.5, "wrong"])
def test_a_note_says_where_redundant_tokens_cover_fewer_traces_than_tokens(last):
    board = board_of(model("a", [0.5, last]))
    assert ("cover only the traces that have an SEP" in render(board, "text")) == (last == "wrong")
    assert not any("Redundant tokens" in note for note in caveats.summary_caveats(board))


def test_a_page_shows_a_command_in_a_caveat_as_code_and_the_rest_as_text():
    board = board_of(two_models()).replace(gaps=("<i>m</i>: run `cotgold collect <b>`.",))
    assert "&lt;i&gt;m&lt;/i&gt;: run <code>cotgold collect &lt;b&gt;</code>." in render(board, "html")

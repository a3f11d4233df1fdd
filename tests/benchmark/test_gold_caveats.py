"""What the leaderboards, the pages and `compare` say about the gold and the bias that they use."""

import pytest

from agreement import agree
from benchmark import caveats, compare_models, judge_leaderboard, model_leaderboard
from benchmark.formats import render
from schemas.provenance import Audit
from tests.agreement.raters import audit, rate
from tests.agreement.test_agree import wrong
from tests.benchmark.builders import fill, judged
from tests.benchmark.test_known_error import OLD


def blind(name, questions, r=0.4):
    marks = (judged("a", question, r, by=name, info=None)[1] for question in questions)
    return [own.replace(annotator_kind="human", audit=Audit(condition="blind")) for own in marks]


def fill_two_models(store, info=OLD, questions=12):
    models = {"a": 0.8, "b": 0.2}
    fill(store, [judged(name, q, r, info=info) for name, r in models.items() for q in range(questions)])


@pytest.mark.parametrize("disputed", [0, 2])
def test_the_models_leaderboard_warns_of_open_disputes_in_every_format(store, disputed):
    fill_two_models(store)
    store.add_annotations(blind("ann", range(6)) + blind("bob", range(disputed), 0.7))
    board = model_leaderboard(store, "judge")
    texts = [render(board, format) for format in ("text", "markdown", "latex", "html")]
    for text in (*texts, " ".join(caveats.summary_caveats(board))):
        words = " ".join(text.split())
        assert ("The gold lacks" in words) == ("The gold lacks 2 traces" in words) == bool(disputed)


@pytest.mark.parametrize(
    ("options", "warning"),
    [
        ({}, "The gold lacks 3 traces"),
        ({"domain": "math"}, "The gold lacks 2 traces"),
        ({"domain": "pcb"}, "The gold lacks 1 trace"),
        ({"domain": "general"}, None),
        ({"gold": "ann"}, None),
    ],
)
def test_the_judges_leaderboard_counts_the_disputes_of_its_own_domain_and_gold(store, options, warning):
    def details(i):
        return {"domain": ["math", "math", "pcb", "general"][i % 4]}

    rate(store, "judge", range(12), trace=details)
    rate(store, "ann", range(12), trace=details, **audit())
    rate(store, "bob", range(3), trace=details, labels=wrong, **audit())
    said = [note for note in judge_leaderboard(store, **options).caveats if "gold lacks" in note]
    assert [note.partition(" on which")[0] for note in said] == ([warning] if warning else [])


def test_a_strict_judges_leaderboard_says_why_the_ranks_do_not_use_the_gold(store):
    fill_two_models(store, OLD.replace(sep_mode="strict"))
    store.add_annotations(blind("ann", range(6)))
    said = " ".join(caveats.board_caveats(model_leaderboard(store, "judge")))
    assert "people do not label in the strict mode" in said and "too little blind gold" not in said
    assert "has not been measured well enough for the ranks" in said


def test_compare_names_the_sign_test_where_the_difference_has_no_interval(store):
    fill_two_models(store, questions=6)
    result = compare_models(store, "a", "b")
    assert result.differences["r"].low is None and any("by a sign test" in note for note in result.notes)


@pytest.mark.parametrize("probability", [None, 0.5])
def test_the_agreement_page_says_how_its_matrix_is_weighted(store, cli, tmp_path, probability):
    rate(store, "judge", range(6), 0.7)
    rate(store, "person", range(6), **audit(probability=probability))
    cli("agree", "person", "judge", "--html", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert ("The shares use the audit" in page) == bool(probability)


def test_the_human_ceiling_keeps_the_disputed_traces(store):
    rate(store, "judge", range(20), 0.7)
    rate(store, "ann", range(20), **audit())
    rate(store, "bob", range(10), labels=wrong, **audit())
    rate(store, "bob", range(10, 20), **audit())
    assert len(store.gold().unresolved) == 10
    core = agree(store, "ann", "judge").core
    assert core and agree(store, "gold", "judge").core == agree(store, "judge", "gold").core == core

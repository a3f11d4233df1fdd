"""What the leaderboards, the pages and `compare` say about the gold and the bias that they use."""

import pytest

from agreement import agree
from agreement.splits import remember_splits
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


@pytest.mark.parametrize(
    ("split", "disputed"), [("dev", "2 traces"), ("test", "1 trace"), ("all", "3 traces")]
)
def test_only_the_disputes_of_the_scored_split_are_counted(store, cli, split, disputed):
    rate(store, "judge", range(12))
    rate(store, "ann", range(12), **audit())
    rate(store, "bob", range(3), labels=wrong, **audit())
    remember_splits(store, {h.question_id: "test" if int(h.id[1:]) % 2 else "dev" for h in store.heads()})
    validate = ("validate", "judge", "--min", "label_kappa=0")
    for command in (validate, (*validate, "--dry-run"), ("leaderboard", "judges")):
        result = cli(*command, "--split", split)
        assert f"The gold lacks {disputed} on" in " ".join((result.out + result.err).split())


@pytest.mark.parametrize("disputed", [0, 2])
@pytest.mark.parametrize(
    "command",
    [
        ("compare", "a", "b"),
        ("compare", "a", "b", "--judge", "gold"),
        ("leaderboard", "--judge", "gold"),
        ("export", "--by", "gold", "-o", "-"),
    ],
)
def test_the_other_commands_that_use_the_gold_warn_of_open_disputes(store, cli, command, disputed):
    fill_two_models(store, info=None)
    of_b = [judged("b", question, 0.2, by="ann", info=None)[1] for question in range(12)]
    store.add_annotations([a.replace(annotator_kind="human", audit=Audit(condition="blind")) for a in of_b])
    store.add_annotations(blind("ann", range(12)) + blind("bob", range(disputed), 0.7))
    result = cli(*command)
    said = " ".join((result.out + result.err).split())
    assert result.code == 0 and said.count("The gold lacks") == said.count("lacks 2 traces") == bool(disputed)


def test_training_data_from_the_gold_comes_with_the_warning_about_disputes(store, cli):
    def replied(_):
        return {"response": "4", "reference": "4"}

    rate(store, "ann", range(4), trace=replied, **audit())
    rate(store, "bob", range(2), trace=replied, labels=wrong, **audit())
    result = cli("export", "--compressed", "--by", "gold", "-o", "-")
    assert result.code == 0 and result.err.count("The gold lacks 2 traces") == 1


def test_agree_names_the_disputes_when_they_leave_no_gold(store, cli):
    rate(store, "judge", range(2))
    rate(store, "ann", range(2), **audit())
    rate(store, "bob", range(2), labels=wrong, **audit())
    assert "The gold lacks 2 traces" in cli("agree", "gold", "judge").err


@pytest.mark.parametrize("command", [("leaderboard",), ("compare", "a", "b")])
def test_the_hint_about_disputes_names_the_workspace(store, cli, command):
    fill_two_models(store, info=None)
    store.add_annotations(blind("ann", range(12)) + blind("bob", range(2), 0.7))
    said = " ".join(cli(*command, "-w", store.folder).out.split())
    assert "`cotgold annotate status -w " in said

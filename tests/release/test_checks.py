"""What stops a release before anything is written."""

import pytest

from agreement.splits import remember_splits
from tests.release.workspaces import (
    FEW,
    LABELS,
    TRACES,
    A,
    B,
    C,
    add,
    by_judge,
    by_person,
    judged,
    read_rows,
    relabel,
)


@pytest.fixture
def stopped(cli, store):
    """Asserts that a release stops with these words, and returns the one that leaves the problem out."""

    def release(*words):
        result = cli("release", "1")
        assert result.code == 2 and all(word in result.err for word in words), result.err
        assert not (store.folder / "releases").exists()
        return cli("release", "1", "--skip-problems", "--json").json

    return release


def test_an_unresolved_disagreement(store, stopped, cli, tmp_path):
    add(judged(store), [by_person(i, A) for i in FEW[:2]] + [relabel(by_person(FEW[1], B))])
    assert stopped("People differ on dice-verbose", "adjudicate")["left_out"] == {"unresolved": 1}
    folder = store.folder / "releases" / "1"
    assert [row["trace_id"] for row in read_rows(folder, "gold")] == ["dice-concise"]
    assert len(read_rows(folder, "annotators")) == 3
    assert "this gold is easier than the full sample" in (folder / "README.md").read_text()
    scored = cli("validate", "local", "--gold", folder, "--split", "all", "-w", tmp_path / "other").out
    assert "The gold lacks 1 trace" in scored and "annotate status" not in scored


def test_an_outdated_adjudication_is_not_released(store, stopped):
    ruling = by_person(FEW[1], f"{C}:adjudicator", role="adjudicator").model_copy(
        update={"metadata": {"settles": []}}
    )
    add(judged(store), [by_person(FEW[1], A), relabel(by_person(FEW[1], B)), ruling])
    assert stopped("People differ")["left_out"] == {"unresolved": 1, "outdated": 1}


def test_an_invalid_annotation(store, stopped):
    whole = by_person("van-verbose", B)
    add(judged(store), [whole.model_copy(update={"nodes": (whole.nodes[1], *whole.nodes[1:])})])
    built = stopped("annotator-b's annotations of van-verbose are invalid")
    assert (built["left_out"], "annotators" in built["subsets"]) == ({"invalid": 1}, False)


def test_a_question_in_both_splits(store, stopped):
    twin = TRACES["dice-concise"].model_copy(update={"id": "twin", "question_id": "dice-again"})
    add(judged(store), [twin])
    add(store, [by_judge("dice-concise").model_copy(update={"trace_id": "twin"})])
    remember_splits(store, {"dice": "dev", "dice-again": "test"})
    assert stopped("also in the dev split", "twin")["left_out"] == {"both_splits": 1}
    assert {row["trace_id"] for row in read_rows(store.folder / "releases" / "1", "silver")} == set(FEW)


def test_an_annotators_address_in_a_trace(store, stopped):
    add(judged(store, FEW[1:]), [TRACES[FEW[0]].model_copy(update={"response": f"Write to {A.upper()}."})])
    add(store, [by_judge(FEW[0]), by_person(FEW[1], A)])
    assert stopped("e-mail address", FEW[0])["left_out"] == {"addressed": 1}


def test_another_scheme_is_left_out_without_stopping(store, cli):
    add(judged(store), [LABELS[FEW[0]].model_copy(update={"scheme": "episodes"})])
    assert cli("release", "1", "--json").json["left_out"] == {"other_scheme": 1}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["../up"], "cannot be a version"),
        (["1..0"], "cannot be a version"),
        (["main"], "cannot be a version"),
        (["Draft"], "reserved for the draft"),
        (["1", "--public"], "Add --push"),
        (["1", "--push", "no-owner"], "owner/name"),
        (["draft", "--push", "lab/set"], "A draft is never pushed"),
        (["draft", "-o", "elsewhere"], "Leave out -o"),
        (["1", "--judge", "nobody"], "no rater 'nobody'"),
        (["1", "--judge", "gold"], "Choose one of: judge-1"),
        (["1", "--silver", "nobody"], "no rater 'nobody'"),
        (["1", "--about", "absent.md"], "absent.md"),
        (["1", "--title", " "], "--title"),
    ],
)
def test_a_mistake_gets_its_remedy(store, cli, arguments, words):
    judged(store, FEW[:1])
    result = cli("release", *arguments)
    assert (result.code, words in result.err) == (2, True), result.err
    assert not (store.folder / "releases").exists()


def test_nothing_to_release(store, cli):
    assert "no labels to release" in cli("release", "1").err
    add(store, [TRACES[FEW[0]].model_copy(update={"license": None})])
    add(store, [by_judge(FEW[0])])
    assert "no labelled trace has a licence" in cli("release", "1").err


def test_a_count_too_large_for_parquet_names_its_trace(store, cli):
    add(judged(store), [TRACES[FEW[2]].model_copy(update={"reasoning_tokens": 2**64})])
    result = cli("release", "1")
    assert (result.code, FEW[2] in result.err) == (2, True)

"""`--grades`: the user's own grades stand as final verdicts, and the outputs say so."""

import pytest

import cotgold
from schemas.trace import USER_GRADE
from tests.support import read_lines, write_lines

RECORD = {
    "question": "Should the player keep the door or switch?",
    "reasoning": "The host shows a goat. The other door wins two times in three. So she should change.",
    "response": "The player should take the other door.",
    "reference": "Switch doors",
    "model": "m",
}


def graded(tmp_path, *grades, **fields):
    path = tmp_path / "graded.jsonl"
    write_lines(path, [RECORD | fields | {"sample": i, "ok": grade} for i, grade in enumerate(grades)])
    return path


def verdicts(store):
    return [trace.user_verdict for trace in sorted(store.traces(), key=lambda t: t.metadata["sample"])]


def test_grades_are_read_in_their_usual_spellings_and_an_empty_one_is_none(cli, store, tmp_path):
    result = cli(
        "import", graded(tmp_path, True, "0E+00", "Correct", "FALSE", "1,00", None, "N/A"), "--grades", "ok"
    )
    assert verdicts(store) == ["correct", "incorrect", "correct", "incorrect", "correct", None, None]
    assert (result.code, "and 4 more: your grade is used as the final verdict" in result.err) == (0, True)
    assert "and 1 more: there is no grade" in result.err


@pytest.mark.parametrize("grade", [0.5, 10, "maybe", {"a": 1}, [1, 0]])
def test_a_bad_grade_skips_its_record_and_says_what_to_write(cli, store, tmp_path, grade):
    result = cli("import", graded(tmp_path, 1, grade), "--grades", "ok")
    assert (result.code, verdicts(store)) == (1, ["correct"])
    assert "line 2" in result.err and (
        "is not a grade; write" in result.err or "one grade for each" in result.err
    )


def test_a_misspelt_column_stores_nothing(cli, store, tmp_path):
    result = cli("import", graded(tmp_path, 1), "--grades", "okay")
    assert (result.code, "has no column 'okay' for --grades" in result.err, store.trace_ids()) == (
        2,
        True,
        [],
    )


def test_each_sample_of_a_record_needs_its_own_grade(cli, store, tmp_path):
    record = {"question": "Q?", "responses": ["<think>A.</think>1", "<think>B.</think>2"]}
    write_lines(tmp_path / "t.jsonl", [record | {"marks": {"a": grade}} for grade in ([0, 1], True)])
    result = cli("import", tmp_path / "t.jsonl", "--grades", "marks.a")
    assert (verdicts(store), "one grade for each" in result.err) == (["incorrect", "correct"], True)


def test_grades_that_come_later_keep_the_ids_and_are_judged_again(cli, store, tmp_path):
    path, out = graded(tmp_path, True, False, None), tmp_path / "out.jsonl"
    cli("import", path)
    cli("judge")
    ids = store.trace_ids()
    assert {a.final_verdict for a in store.annotations("local")} == {"undecided"}

    cli("import", path, "--grades", "ok")
    cli("export", "--by", "local", "-o", out)
    found = {(line["metrics"]["final_verdict"], line["metrics"]["user_graded"]) for line in read_lines(out)}
    assert (store.trace_ids(), found) == (ids, {("correct", True), ("incorrect", True), ("undecided", False)})

    assert "judged 2 traces, 1 already" in cli("judge").out
    assert "3 already" in cli("judge").out
    (right,) = (a for a in store.annotations("local") if a.final_verdict == "correct")
    assert (right.has_sep, right.judging.verdict_reason) == (True, USER_GRADE)
    assert USER_GRADE in cli("show", right.trace_id).out


def test_without_a_reply_the_grade_is_that_of_the_last_answer_node():
    reasoning = "Half of the twelve eggs are left. So the answer is 6."
    trace = cotgold.Trace(question="How many eggs are left?", reasoning=reasoning, user_verdict="correct")
    annotation = cotgold.load_judge().annotate(trace)
    assert (annotation.nodes[-1].answer, annotation.has_sep) == ("correct", True)


def test_a_persons_verdict_overrules_the_grade():
    trace = cotgold.Trace(**RECORD, user_verdict="correct")
    own = cotgold.load_judge().annotate(trace).replace(annotator_kind="human", final_verdict="incorrect")
    assert (cotgold.measure(trace, own).final_verdict, cotgold.measure(trace, own).user_graded) == (
        "incorrect",
        False,
    )


def test_boards_and_comparisons_say_which_traces_were_graded_or_denied_an_r(cli, tmp_path):
    cli("import", graded(tmp_path, True, False), "--grades", "ok")
    cli("import", graded(tmp_path, True, model="n", reasoning="Bananas are yellow."), "--grades", "ok")
    cli("judge")
    assert cli("leaderboard", "--json").json["user_graded"] == 3
    for result in (cli("leaderboard"), cli("compare", "m", "n")):
        said = " ".join(result.out.split())
        assert "In 3 of 3 traces, the final verdict is a grade that the user imported" in said
        assert "supports nothing in the answer" in said

import pytest

from benchmark.open_set.index import open_set
from schemas.provenance import BAD_TRACE, Audit, Judging
from tests.benchmark.builders import LOCAL, fill
from tests.support import labelled, read_lines

SHORT, FULL = "I0001\n\nF0003", "D0000\nI0001\nV0002\nF0003"


def example(id, validated_by="llm", path=(1, 3), verdict="correct", **fields):
    about = {"model": "m", "response": "It is 4.", **fields}
    trace, annotation = labelled("DIVF", path=path, answers={3: "correct"}, id=id, **about)
    judging = Judging(judge=LOCAL, validated_by=validated_by)
    return trace, annotation.replace(judging=judging, final_verdict=verdict)


def by_person(id, flags=(), **fields):
    trace, annotation = example(id, by="person", kind="human", **fields)
    return trace, annotation.replace(judging=None, audit=Audit(condition="blind", flags=flags))


@pytest.fixture
def export(cli, tmp_path):
    def run(*flags):
        result = cli("export", "--compressed", *flags, "-o", tmp_path / "rows.jsonl")
        return read_lines(tmp_path / "rows.jsonl") if result.code == 0 else None, result.err

    return run


def test_chat_rows_and_pairs_hold_the_sep_between_think_tags(store, export):
    turns = [{"role": "user", "content": "Hello."}, {"role": "assistant", "content": "Yes?"}]
    fill(store, [example("t", system="Be exact.", earlier_turns=turns)])
    prompt = [{"role": "system", "content": "Be exact."}, *turns, {"role": "user", "content": "Question t?"}]
    short, full = (
        [{"role": "assistant", "content": f"<think>\n{t}\n</think>\n\nIt is 4."}] for t in (SHORT, FULL)
    )
    (row,), said = export()
    assert (row["messages"], row["trace_id"], row["validated_by"]) == (prompt + short, "t", "llm")
    assert "such as DeepSeek-R1's, drop the reasoning" in said
    (row,), _ = export("--pairs")
    assert (row["prompt"], row["chosen"], row["rejected"]) == (prompt, short, full) and "messages" not in row
    (row,), _ = export("--reasoning-field", "thinking")
    assert row["messages"][-1] == {"role": "assistant", "content": "It is 4.", "thinking": SHORT}


def test_what_is_no_good_example_is_left_out_and_counted(store, export):
    trace, annotation = example("slip")
    nodes = [*annotation.nodes[:3], annotation.nodes[3].replace(answer="incorrect")]
    faulty = {
        "whose path ends at a wrong answer": (trace, annotation.replace(nodes=nodes, path_ends_at="reply")),
        "whose reply stands in": example("plain", reasoning_is_reply=True),
        "with a think tag": example("tag", response="Hm.</think>It is 4."),
        "whose path was not validated by an LLM": example("embedded", "embedded"),
        "without an SEP": example("no path", path=()),
        "whose reply is wrong": example("wrong", verdict="incorrect"),
        "cut off": example("cut", finish_reason="length"),
        "without a reply": example("silent", response=""),
        "summarised": example("summary", summarised=True),
        "with tool calls": example("tools", tool_calls=[{"name": "run"}]),
        "whose SEP is the whole trace": example("whole", path=(0, 1, 2, 3)),
    }
    fill(store, [example("good"), *faulty.values()])
    store.add_traces([example("new")[0]])
    rows, said = export("--pairs")
    assert [row["trace_id"] for row in rows] == ["good"]
    assert [
        reason for reason in (*faulty, "without a valid") if f"Left out: 1 trace {reason}" not in said
    ] == []
    rows, _ = export("--include-unvalidated")
    assert {row["trace_id"]: row["validated_by"] for row in rows} == {
        "embedded": "",
        "good": "llm",
        "whole": "llm",
    }


def test_the_users_own_grade_stands_in_place_of_the_judges(store, export):
    fill(store, [example("good"), example("graded", user_verdict="incorrect")])
    assert [row["trace_id"] for row in export()[0]] == ["good"]


def test_with_nothing_to_write_the_old_file_stays(store, export, tmp_path):
    fill(store, [example("t", "embedded")])
    (tmp_path / "rows.jsonl").write_text("mine")
    rows, said = export()
    assert rows is None and "--include-unvalidated" in said
    assert (tmp_path / "rows.jsonl").read_text() == "mine"


def test_held_out_questions_and_their_copies_are_named_and_can_be_left_out(store, export):
    measured = open_set().select("open:eval")[0].question_id
    fill(
        store,
        [
            by_person("dev", question_id="dev"),
            by_person("test", question_id="test"),
            by_person("bad", [BAD_TRACE]),
        ],
    )
    store.memory("splits").put_many({"dev": "dev", "test": "test", "no gold": "test"})
    fill(
        store,
        [
            example("copy", question="Question test?"),
            example("open", question_id=measured),
            example("other", question_id="no gold"),
        ],
    )
    rows, said = export()
    assert [row["held_out"] for row in rows] == ["gold's test split", "open:eval", ""]
    assert "1 row on questions from open:eval" in said and "1 row on questions from gold's test" in said
    assert [row["trace_id"] for row in export("--skip-held-out")[0]] == ["other"]
    rows, said = export("--by", "person", "--skip-held-out")
    assert [(row["trace_id"], row["validated_by"]) for row in rows] == [("dev", "person")]
    assert "1 trace flagged as bad" in said

    first = next(store.annotations("person", ["test"]))
    store.add_annotations([first.replace(annotator="second", path=first.path[-1:])])
    assert store.gold().unresolved == ["test"]
    assert [row["trace_id"] for row in export("--by", "judge", "--skip-held-out")[0]] == ["other"]


@pytest.mark.parametrize(
    "flags", [["--compressed", "--traces"], ["--compressed", "--invalid"], ["--by", "judge", "--pairs"]]
)
def test_flags_that_do_not_go_together_are_refused(cli, store, tmp_path, flags):
    fill(store, [example("t")])
    result = cli("export", *flags, "-o", tmp_path / "rows.jsonl")
    assert result.code == 2 and "--compressed" in result.err


def test_annotations_are_exported_with_their_sep_text(cli, store, tmp_path):
    fill(store, [example("a"), example("b", path=())])
    assert cli("export", "--by", "judge", "-o", tmp_path / "labels.jsonl").code == 0
    assert [line["sep_text"] for line in read_lines(tmp_path / "labels.jsonl")] == [SHORT, None]
    assert "2 already there" in cli("import-labels", tmp_path / "labels.jsonl").out

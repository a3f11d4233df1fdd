"""Where two columns could fill a field, and advice that works when it is pasted."""

import ast
import json
import re
import shlex
from pathlib import Path

import pytest

import cotgold
from judger.answers import final_verdict
from schemas.errors import InputError
from tests.support import read_lines, write_lines

Q, T, A = "What is 6 times 7?", "Six sevens make 42.", "42"
TAGGED = f"<think>{T}</think>{A}"
CASES = read_lines(Path(__file__).with_name("record-shapes-2.jsonl"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["kind"])
def test_hard_records(load, save, tmp_path, case):
    for name, record in case.get("files", {}).items():
        save(f"run/{name}", json.dumps(record))
    whole = save("one.json", json.dumps(case["record"], indent=1))
    for source in (case["record"], whole, *([tmp_path / "run"] if "files" in case else [])):
        trace = load(source).trace
        fields = case.keys() & {"question", "reasoning", "response", "reference"}
        assert {name: getattr(trace, name) for name in fields} == {name: case[name] for name in fields}
        if "verdict" in case:
            assert final_verdict(trace).verdict in case["verdict"]


def graded(own_column, wrong=(0, 1, 2), reply="It is \\boxed{{{}}}.", **true_columns):
    """Ten sums. The column holds the model's own answers, and the others the right ones."""
    rows = []
    for n in range(10):
        said = n + 100 + (n in wrong)
        row = {"question": f"What is {n} + 100?", "output": f"<think>Add.</think>{reply.format(said)}"}
        rows.append(
            row | {own_column: said, "is_correct": n not in wrong} | dict.fromkeys(true_columns, n + 100)
        )
    return rows


@pytest.mark.parametrize(
    "reply",
    ["It is \\boxed{{{}}}.", "The answer is {}.", "So I get {} in all.", "{}", "It is {}.0. Ask me more!"],
)
def test_the_models_own_answer_is_not_its_reference(load, reply):
    imported = load(*graded("answer", reply=reply))
    assert imported.values("reference") == [None] * 10
    assert "own answers" in imported.warnings


def test_files_of_one_record_share_their_evidence(load, save, tmp_path):
    for n, row in enumerate(graded("answer")):
        save(f"run/{n}/solution.json", json.dumps(row))
        save(f"run/{n}/problem.json", json.dumps({"problem": row["question"], "level": "Level 1"}))
    imported = load(tmp_path / "run")
    assert (imported.values("reference"), imported.error) == ([None] * 10, "")


@pytest.mark.parametrize(("own", "true"), [("answer", "label"), ("answer", "solution"), ("gold", "target")])
def test_the_column_that_agrees_with_the_grades_is_the_reference(load, own, true):
    assert load(*graded(own, **{true: True})).values("reference") == [str(n + 100) for n in range(10)]


def test_beside_own_answers_another_column_is_suggested(load):
    assert "if truth contains it" in load(*graded("answer", truth=True)).warnings


def test_with_no_reply_the_own_answer_is_the_reply(load):
    rows = [{"question": Q, "reasoning": f"So the answer is {n}.", "answer": n, "score": 0} for n in (40, 41)]
    assert load(*rows).values("response", "reference") == [("40", None), ("41", None)]


def test_a_true_reference_is_kept_without_a_word(load):
    rows = [row | {"model": "m"} for row in graded("pred", answer=True)]
    imported = load(*rows)
    assert (imported.values("reference")[0], imported.warnings) == ("100", "")


def test_a_reference_that_is_plainly_wrong_stops_the_import(load):
    imported = load(*graded("ground_truth"))
    assert imported.traces == []
    assert "own answers" in imported.error


def test_one_grade_that_disagrees_only_warns(load):
    imported = load(*graded("ground_truth", wrong=[4]))
    assert len(imported.traces) == 10
    assert "it matches replies that is_correct marks as wrong" in imported.warnings


@pytest.mark.parametrize(
    ("reply", "answer"), [("Answer: Yes", "yes"), ("\\boxed{11,000}", 11000), ("\\boxed{\\frac12}", "1/2")]
)
def test_an_own_answer_is_known_in_another_spelling_and_beside_replies_with_none(load, reply, answer):
    said = {"question": Q, "response": f"<think>{T}</think>{reply}", "answer": answer}
    silent = said | {"response": f"<think>{T}</think>I give up.", "answer": "[invalid]"}
    imported = load(*(row | {"metrics": {"correct": False}} for row in [said] * 4 + [silent]))
    assert imported.values("reference") == [None] * 5


@pytest.mark.parametrize("column", ["answer", "ground_truth"])
def test_a_reference_that_a_reply_contradicts_outlasts_a_weak_grader(load, column):
    rows = [row | {"is_correct": n > 5} for n, row in enumerate(graded("pred", [0], **{column: True}))]
    imported = load(*rows)
    assert imported.values("reference") == [str(n + 100) for n in range(10)]
    assert "marks as wrong" in imported.warnings


@pytest.mark.parametrize(
    "columns",
    [
        {"question": "Which?", "Question": "Which?\nA. 4\nB. 7"},
        {"question": "Which?\nA. 4\nB. 7", "Question": "Which?"},
        {"question": "Which?", "messages": [{"role": "user", "content": "Which?\nA. 4\nB. 7"}]},
    ],
)
def test_the_question_is_the_text_with_the_options(load, columns):
    assert load(columns | {"response": TAGGED}).trace.question == "Which?\nA. 4\nB. 7"


@pytest.mark.parametrize(
    "more",
    [
        {"prompt": f"A. Be brief.\nB. Be right.\n{Q}"},
        {"raw_response": {"id": 1}},
        {"meta": {"generator": "v2"}},
    ],
)
def test_columns_that_only_look_like_a_field_change_no_id(load, more):
    plain = {"question": Q, "reasoning": T}
    assert load(plain | more).trace.id == load(plain).trace.id


def test_the_reply_is_the_column_with_the_reasoning(load):
    imported = load({"question": Q, "response": A, "raw_output": TAGGED, "model": "m", "gold": A})
    assert (imported.values("reasoning", "response"), imported.warnings) == ([(T, A)], "")


@pytest.mark.parametrize(
    "response",
    [
        f"{Q}\n{TAGGED}",
        f"user\n{Q}\nassistant\n{T}\n</think>\n{A}",
        f"<|im_start|>user\n{Q}<|im_end|>\n<|im_start|>assistant\n{TAGGED}<|im_end|>",
        f"User: {Q} Assistant: {TAGGED}",
        f"Here's my thought process: {T} Here's my response: {A}",
        f"## Thinking\n\n{T}\n\n## Final Response\n\n{A}",
        TAGGED.replace(" ", "▁"),
    ],
)
def test_a_decoded_output_gives_only_the_models_own_words(load, response):
    assert load({"question": Q, "response": response}).values("reasoning", "response") == [(T, A)]


def test_ordinary_text_is_not_taken_for_a_prompt_or_for_token_marks(load):
    texts = [f"{Q} {T}", "Ġużeppi u Ġanni", f'They ask "{Q}", and I need no <think> here.']
    rows = [{"question": Q, "response": f"{text}</think>{A}"} for text in texts[:2]]
    rows += [{"question": Q, "response": f"<think>{texts[2]}</think>{A}"}]
    assert load(*rows).values("reasoning") == texts
    assert load({"question": Q, "response": "éĢĻĠæĺ¯Ċ</think>42"}).trace.reasoning == "這 是"


def test_numbers_of_a_semicolon_table_are_right_in_either_spelling(load, save):
    cases = [("2,5", "2.5"), ("1 200", "1200"), ("1.200,5", "1200.5"), ("2,5", "25")]
    rows = "".join(f"Case {reply}?;Hm.;\\boxed{{{reply}}};{typed}\n" for typed, reply in cases)
    imported = load(save("t.csv", f"question;reasoning;response;reference\n{rows}"))
    assert imported.values("reference") == [typed for typed, _ in cases]
    assert [final_verdict(trace).verdict for trace in imported.traces] == [*["correct"] * 3, "incorrect"]
    assert "decimal comma" in imported.warnings


@pytest.mark.parametrize(
    ("columns", "accepted"),
    [
        ({"target": ["7", A]}, ("7", A)),
        ({"answer": A, "answer_aliases": ["forty-two"]}, (A, "forty-two")),
        ({"answer": A, "answer_aliases": []}, (A,)),
        ({"answer": "41", "golden_answers": [A]}, (A,)),
        ({"target": [6, 7]}, ("[6, 7]",)),
        ({"targets": ["7", A]}, ("7", A)),
        ({"gold": "41", "targets": ["7", A]}, ("41",)),
        ({"answer": A, "targets": None}, (A,)),
        ({"answer": A, "targets": [{"reader": "pupils"}]}, (A,)),
        ({"answer": A, "metadata": {"target": "pupils"}}, (A,)),
        ({"metadata": {"target": A}}, (A,)),
    ],
)
def test_lists_of_accepted_answers(load, columns, accepted):
    assert load({"question": Q, "response": TAGGED} | columns).trace.references == accepted


def test_a_corrected_reference_ends_its_old_accepted_answers(load):
    record = {"id": "t", "question": Q, "response": TAGGED}
    assert load(record | {"golden_answers": ["41", A]}).trace.references == ("41", A)
    assert load(record | {"reference": "7"}).trace.references == ("7",)


def test_map_through_a_list_gives_each_sample_its_own_columns(load):
    samples = [
        {"text": TAGGED, "finish_reason": "stop", "answer": "1"},
        {"text": "<think>Six", "answer": "2"},
    ]
    record = {"id": "q1", "question": Q, "answer": A, "samples": samples}
    imported = load(record, columns={"response": "samples[*].text"})
    assert imported.values("reasoning", "reference", "cut_off") == [(T, A, False), ("Six", A, True)]
    assert imported.traces[0].metadata == {"source_id": "q1", "samples.answer": "1"}


CHAT = [{"role": "user", "content": Q}, {"role": "assistant", "content": TAGGED}]
WIDE = {f"a_column_with_a_long_name_{n}": n for n in range(30)}
RIGHT = {"question": Q, "reasoning": T, "response": A}
# A file, the options first given, and the fields of its first trace once the first advice is followed.
ADVISED = {
    "a nested question": ([WIDE | {"task": {"text": Q}, "response": TAGGED}], "", RIGHT),
    "unknown names with spaces": ([{"what's asked": Q, "r1 (run 2)": TAGGED}], "", RIGHT),
    "a list of samples": ([{"question": Q, "tries": [{"said": TAGGED}, {"said": TAGGED}]}], "", RIGHT),
    "samples in an object": ({"run": {"cases": {k: {"prompt": Q, "out": TAGGED} for k in "ab"}}}, "", RIGHT),
    "a wrapper of lists of samples": ({"rows": [{"question": Q, "tries": [{"said": TAGGED}]}]}, "", RIGHT),
    "an object for a reply": ([{"question": Q, "response": {"n": 1, "said": TAGGED}}], "", RIGHT),
    "a list of objects for a reply": ([{"question": Q, "outputs": [{"said": TAGGED}] * 2}], "", RIGHT),
    "an object for a question": ([{"question": {"n": 1, "stem": Q}, "response": TAGGED}], "", RIGHT),
    "an object for a reference": ([RIGHT | {"answer": {"value": A}}], "", {"reference": A}),
    "reasoning under another name": ([{"question": Q, "my thoughts": T, "response": A}], "", RIGHT),
    "markers in another column": ([{"question": Q, "whole": TAGGED, "response": A}], "", RIGHT),
    "a reply under another name": ([{"question": Q, "reasoning": T, "final text": A}], "", RIGHT),
    "two questions": ([{"question": "Sums", "prompt": Q, "response": TAGGED}], "", RIGHT),
    "two replies": ([{"question": Q, "response": "<think>No.</think>1", "output": TAGGED}], "", RIGHT),
    "a reply beside a chat's": (
        [{"messages": CHAT, "response": "<think>No.</think>1", "gold": A}],
        "",
        RIGHT,
    ),
    "two references": ([RIGHT | {"gold": "7", "target": A}], "", {"reference": A}),
    "a reference inside": ([RIGHT | {"item": {"truth": A}}], "", {"reference": A}),
    "a list of answers": ([RIGHT | {"answer": ["7", A]}], "", {"references": ("7", A)}),
    "a list that is needed whole": ([RIGHT | {"target": ["6", "7"]}], "", {"references": ('["6", "7"]',)}),
    "an answer beside a vague name": ([RIGHT | {"expected": "integer", "answer": A}], "", {"reference": A}),
    "an empty reference beside an answer": ([RIGHT | {"gold": None, "answer": A}], "", {"reference": A}),
    "a model under another name": ([RIGHT | {"gold": A, "llm": "m"}], "", {"model": "m"}),
    "own answers as the reference": (graded("gold"), "", {"reference": None}),
    "own answers with no grade": (
        [row | {"is_correct": None} for row in graded("answer")],
        "",
        {"reference": None},
    ),
    "an unknown domain": ([RIGHT | {"domain": "law"}], "", {"domain": None}),
    "a misspelt column": ([{"doc": {"stem": Q}, "response": TAGGED}], "--map question=stem", RIGHT),
    "a misspelt field": ([{"a b": Q, "response": TAGGED}], "--map 'qestion=a b'", RIGHT),
    "no reasoning": ([{"question": Q, "response": T}], "", {"reasoning": T}),
    "a table with no header": (f"7,{Q},{TAGGED}\n", "", RIGHT),
    "a table with unknown names": (f"Nr;Die Frage;Ausgabe\n7;{Q};{TAGGED}\n", "", RIGHT),
    "a table with JSON in a cell": (f'question,run\n{Q},"{{""said"": ""{TAGGED}""}}"\n', "", RIGHT),
    "a table with one name twice": (f"question,question,response\n{Q},Sums,{TAGGED}\n", "", RIGHT),
}
OPTIONS = re.compile(r"(?:(?:--map (?:'[^']*'(?:\"'\"'[^']*')*|\w+=(?!COLUMN)[^\s,;]*)|--use-reply) ?)+")


@pytest.mark.parametrize("case", ADVISED)
def test_advice_works_when_it_is_pasted(cli, save, tmp_path, case):
    content, given, expected = ADVISED[case]
    if isinstance(content, list):
        path = write_lines(tmp_path / "t.jsonl", content * (1 if len(content) > 1 else 2))
    else:
        path = save("t.csv", content) if isinstance(content, str) else save("t.json", json.dumps(content))
    printed = cli("import", path, *shlex.split(given)).err.replace(given.replace("'", ""), "", bool(given))
    line = next(filter(OPTIONS.search, printed.splitlines()))
    folder = tmp_path / ("new" if "new workspace" in line else "workspace")
    assert cli("import", path, "-w", folder, *shlex.split(OPTIONS.search(line)[0])).code == 0, printed
    with cotgold.Workspace(folder) as workspace:
        trace, *others = workspace.traces()
    assert all(getattr(other, name) == getattr(trace, name) for other in others for name in expected)
    assert {name: getattr(trace, name) for name in expected} == expected


@pytest.mark.parametrize("case", ["a table with no header", "a table with unknown names"])
def test_advice_works_in_python_too(save, case):
    path = save("t.csv", ADVISED[case][0])
    with cotgold.Workspace() as workspace:
        with pytest.raises(InputError) as refusal:
            workspace.import_traces(path)
        columns = ast.literal_eval(re.search(r"`columns=(.*?)`", str(refusal.value))[1])
        assert workspace.import_traces(path, columns=columns, preview=True).preview[0].reasoning == T


def test_a_preview_shows_what_would_be_stored_and_stores_nothing(cli, store, tmp_path):
    rows = [{"question": f"{n}. {Q}", "output": f"<think>{T * 30}</think>{A}", "gold": A} for n in range(5)]
    path = write_lines(tmp_path / "t.jsonl", [*rows, {"question": Q}])
    shown, report = cli("import", path, "--preview"), cli("import", path, "--preview", "--json").json
    cli("import", path, "--preview", "-w", tmp_path / "new")
    assert not store.trace_ids() and not (tmp_path / "new").exists()
    assert (shown.code, report["stored"], report["skipped"]) == (1, 0, 1)
    assert "reference from gold" in shown.out and "5 traces can be read" in shown.out
    assert re.search(r"reasoning: +Six sevens .* \[430 more characters\] .* make 42\.\n", shown.out)
    cli("import", path)
    with cotgold.Workspace() as workspace:
        stored = {trace.id: trace.to_exchange() for trace in workspace.traces()}
    assert [line["question"][0] for line in report["preview"]] == ["0", "1", "2"]
    assert report["preview"] == [stored[line["id"]] for line in report["preview"]]

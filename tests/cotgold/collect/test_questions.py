import pytest

from benchmark.open_set import index
from tests.benchmark.open_set.miniature import build
from tests.cotgold.collect.model import reply
from tests.support import DATA, EXAMPLES, needs_data, write_lines

CHECK = "def check(candidate):\n    assert candidate() == 1"
CHAT = [{"role": "system", "content": "Be exact."}, {"role": "user", "content": "Why?"}]


@pytest.fixture
def ask(cli, server):
    server.intercept = lambda _: reply({"reasoning": "Hm.", "content": "So."})
    return lambda *arguments: cli("collect", *arguments, "--model", "new")


def questions(store, new):
    fields = ("question_id", "question", "reference", "tests", "entry_point", "domain")
    return {tuple(getattr(t, name) for name in fields) for t in store.traces() if (t.model == "new") == new}


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        (
            {"problem": "Why?", "solution": "As shown.", "answer": 4, "level": 2},
            {"reference": "4", "difficulty": 2},
        ),
        ({"question": "Why?", "answer": "2 + 2\n#### 4"}, {"reference": "4"}),
        ({"prompt": CHAT, "reward_model": {"ground_truth": "4"}}, {"reference": "4", "system": "Be exact."}),
        ({"custom_id": "a", "body": {"model": "old", "messages": CHAT}}, {"system": "Be exact."}),
        ({"task_id": "H/0", "prompt": "Why?", "test": CHECK, "entry_point": "f"}, {"tests": CHECK}),
        ({"task_id": 1, "text": "Why?", "code": "", "test_list": ["assert f()"]}, {"tests": "assert f()"}),
        ({"question": "Why?", "response": {"error": "down"}, "gold": "4"}, {"reference": "4"}),
    ],
    ids=["MATH", "GSM8K", "verl", "batch", "HumanEval", "MBPP", "a failed reply"],
)
def test_a_question_needs_no_completion(ask, store, tmp_path, record, expected):
    result = ask(write_lines(tmp_path / "q.jsonl", [record]))
    (trace,) = store.traces()
    assert result.code == 0 and "response=" not in result.err
    assert (expected | {"question": "Why?", "model": "new"}).items() <= trace.to_exchange().items()


def test_a_table_with_mapped_columns(ask, store, tmp_path):
    (tmp_path / "q.csv").write_text(
        "nr;text;key;note\n7;Why, then?;4;One of the easy ones\n", encoding="utf-8"
    )
    assert "with --map question=text as options" in ask(tmp_path / "q.csv").err
    mapping = ("--map", "question=text", "--map", "reference=key", "--map", "question_id=nr")
    assert "no column 'kee'" in ask(tmp_path / "q.csv", *mapping[:3], "reference=kee").err
    assert ask(tmp_path / "q.csv", *mapping, "--domain", "math").code == 0
    assert questions(store, new=True) == {("7", "Why, then?", "4", None, None, "math")}


@pytest.mark.parametrize(
    "source",
    [
        EXAMPLES / "traces.jsonl",
        *(
            pytest.param(DATA / "formats" / name, marks=needs_data)
            for name in ("lm-eval", "inspect-json", "openai-batch", "qwen-math-harness", "evalscope")
        ),
    ],
    ids=lambda path: path.name,
)
def test_a_file_of_traces_gives_the_questions_that_import_gives(ask, cli, store, server, source):
    cli("import", source, "--use-reply")
    assert ask(source).code == 0
    assert questions(store, new=True) == questions(store, new=False)
    assert len(server.requests) == len(questions(store, new=True)) > 0


def test_nothing_of_the_other_models_reply_is_inherited(ask, store, tmp_path):
    old = {"finish_reason": "length", "source_correct": True, "reasoning_tokens": 9, "summarised": True}
    old |= {"id": "t", "model_group": "open", "license": "MIT", "score": 1}
    ask(write_lines(tmp_path / "q.jsonl", [{"question": "Why?", "reasoning": "As.", **old}]))
    new = next(store.traces()).to_exchange()
    assert [name for name, value in old.items() if new.get(name) == value] == []


def test_the_models_own_answers_do_not_become_references(ask, store, tmp_path):
    rows = [
        {
            "question": f"Q{i}?",
            "response": f"<think>Hm.</think>The answer is {i}.",
            "answer": i,
            "correct": False,
        }
        for i in range(6)
    ]
    assert "not used as the reference" in ask(write_lines(tmp_path / "q.jsonl", rows)).err
    assert [trace.reference for trace in store.traces()] == [None] * 6


def test_a_conversation_is_sent_whole_and_system_replaces_its_own(ask, server, tmp_path):
    turns = [*CHAT, {"role": "assistant", "content": "So."}, {"role": "user", "content": "And?"}]
    path = write_lines(tmp_path / "q.jsonl", [{"messages": turns}])
    assert "system prompt is sent with 1 question" in ask(path).err
    assert ask(path, "--samples", 2).code == ask(path, "--system", "", "--name", "bare").code == 0
    assert [request.body["messages"] for request in server.requests] == [turns, turns, turns[1:]]


def test_what_cannot_be_asked_is_skipped_and_the_commonest_version_is_asked(ask, store, tmp_path):
    picture = [{"type": "text", "text": "What is it?"}, {"type": "image_url", "image_url": {"url": "a.png"}}]
    rows = [
        *(
            {"question_id": "a", "question": "Why?", "reference": answer}
            for answer in (None, None, None, 1, 2, 2)
        ),
        {"question": "Which?", "choices": ["red", "blue"], "answer": 1},
        {"messages": [{"role": "user", "content": picture}]},
        {"question": " "},
        {"question": "```"},
    ]
    result = ask(write_lines(tmp_path / "q.jsonl", rows), "--json")
    assert result.code == 1 and "Only the most common version is asked" in result.err
    words = (
        "line 7: choices: has options",
        "line 8: question: has an image",
        "line 9: question: is empty",
        "fence",
    )
    assert all(word in skipped for word, skipped in zip(words, result.json["skipped"], strict=True))
    assert [trace.reference for trace in store.traces()] == ["2"]


@pytest.mark.parametrize(
    "options",
    [
        {"choices": {"text": ["red", "blue"], "label": ["A", "B"]}},
        {"choices": [{"label": "A", "text": "red"}, {"label": "B", "text": "blue"}]},
        {"options": {"A": "red", "B": "blue"}},
        {"A": "red", "B": "blue"},
        {"opa": "red", "opb": "blue"},
    ],
)
def test_a_question_is_not_asked_without_its_options(ask, store, tmp_path, options):
    rows = [{"question": text, "answer": "A", **options} for text in ("Which?", "A red or B blue?")]
    result = ask(write_lines(tmp_path / "q.jsonl", rows))
    assert result.code == 1 and "options that are not in the question" in result.err
    assert [trace.question for trace in store.traces()] == ["A red or B blue?"]


def test_a_passage_that_is_not_sent_is_named(ask, tmp_path):
    row = {"Body": "Tom has 5 apples.", "Question": "How many has he?", "Answer": 5}
    assert "Body is not sent" in ask(write_lines(tmp_path / "q.jsonl", [row])).err


def test_open_questions_keep_their_ids_references_and_splits(ask, cli, store, tmp_path, monkeypatch):
    monkeypatch.setattr(index, "DATA", tmp_path / "index")
    build(tmp_path / "index", tmp_path / "mirror")
    assert "already has traces of a model named" in ask("open:gsm8k", "--name", "example-concise").err
    assert ask("open:gsm8k", "--append", "Be brief.").code == 0
    assert store.splits().items() <= index.open_set().splits.items()
    assert "Warning" not in cli("import", "open:gsm8k").err
    assert questions(store, new=True) == questions(store, new=False)


def test_a_reference_that_differs_from_another_models_is_named(ask, tmp_path):
    row = {"question_id": 1, "question": "Why?", "answer": 4}
    ask(write_lines(tmp_path / "q.jsonl", [row]))
    assert "another reference" not in ask(tmp_path / "q.jsonl", "--name", "b").err
    write_lines(tmp_path / "q.jsonl", [row | {"answer": 5}])
    assert "another reference for 1 question id" in ask(tmp_path / "q.jsonl", "--name", "b").err

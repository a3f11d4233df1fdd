"""Records as datasets, providers and inference servers write them."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cotgold.readers.columns import USUAL_NAMES
from cotgold.readers.drafts import Options, read_drafts
from cotgold.readers.markers import split_reasoning
from schemas.files.rows import FieldFault
from tests.support import read_lines

Q, T, A = "What is 6 times 7?", "Six sevens make 42.", "42"
TAGGED = f"<think>\n{T}\n</think>\n\n{A}"
THOUGHT = f"<|begin_of_thought|>\n\n{T}\n\n<|end_of_thought|>\n\n"
THOUGHT += f"<|begin_of_solution|>\n\n{A}\n\n<|end_of_solution|>"
ASK = [{"role": "user", "content": Q}]
CASES = read_lines(Path(__file__).with_name("record-shapes.jsonl"))


def chat(**reply):
    return {"messages": [*ASK, {"role": "assistant", "content": A, **reply}]}


def completion(message, **more):
    body = {"object": "chat.completion", "choices": [{"message": message, "finish_reason": "stop"}], **more}
    return {"request": {"model": "asked-for", "messages": ASK}, "response": body}


def responses_api(item, **more):
    message = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": A}]}
    body = {"object": "response", "model": "m", "output": [{"type": "reasoning", **item}, message], **more}
    return {"request": {"input": Q}, "response": body | {"error": None, "reasoning": {"effort": "high"}}}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["why"])
def test_record_shapes(load, case):
    trace = load(case["record"]).trace
    assert (trace.id, trace.question) == (case["record"]["id"], Q)
    assert (trace.reasoning, trace.response) == (case["reasoning"], case["response"])
    assert trace.cut_off == case["why"].startswith("cut off")


@pytest.mark.parametrize(
    ("text", "reasoning", "reply"),
    [
        ("<seed:think>a</seed:think>b", "a", "b"),
        ("[THINK]a[/THINK]b</s>", "a", "b"),
        ("<thinking>a</thinking>b<|im_end|>", "a", "b"),
        ("<|START_THINKING|>a<|END_THINKING|><|START_RESPONSE|>b<|END_RESPONSE|>", "a", "b"),
        ("<|im_start|>think\na\n<|im_start|>answer\nb", "a", "b"),
        ("analysisWe add.assistantfinalb", "We add.", "b"),
        ("<|channel|>analysis<|message|>cut", "cut", ""),
        ("a<|end|><|start|>assistant<|channel|>final<|message|>b", "a", "b"),
        ("<think>It ends at </think>, so a.</think>b", "It ends at </think>, so a.", "b"),
        ("<think>a</think>Close it with `</think>`.", "a", "Close it with `</think>`."),
        ("<think>a</think>```python\nb\n```", "a", "```python\nb\n```"),
        ("<think>a</think>`b`", "a", "`b`"),
        ("<think>a</think>b<think>c</think>d", "a\n\nc", "b\n\nd"),
        ("<think><think>a</think>b", "a", "b"),
        ("<think>a <think> b</think>c", "a <think> b", "c"),
        ("Sure.\n<think>Six sevens make 42.</think>b", "Six sevens make 42.", "Sure.\n\nb"),
        ("<think>\n\n</think>b", "", "b"),
        ("Write between <think> and </think>.", "", "Write between <think> and </think>."),
        ("analysis of this shows b", "", "analysis of this shows b"),
    ],
)
def test_markers(text, reasoning, reply):
    assert split_reasoning(text)[:2] == (reasoning, reply)


GEMINI = {
    "candidates": [
        {
            "content": {"role": "model", "parts": [{"text": T, "thought": True}, {"text": A}]},
            "finishReason": "MAX_TOKENS",
        }
    ],
    "usageMetadata": {"thoughtsTokenCount": 900},
    "modelVersion": "g",
}
SHAPES = {
    "OpenThoughts": (
        {
            "system": "Think.",
            "conversations": [{"from": "user", "value": Q}, {"from": "assistant", "value": THOUGHT}],
        },
        {"metadata": {"system": "Think."}},
    ),
    "OpenThoughts metadata": (
        {"problem": Q, "deepseek_reasoning": T, "deepseek_solution": A, "ground_truth_solution": "It is 42."}
        | {"domain": "physics", "test_cases": None},
        {"reference": "It is 42.", "domain": "pcb", "metadata": {"source_domain": "physics"}},
    ),
    "s1K": (
        {"solution": "042", "question": Q, "cot": None, "thinking_trajectories": [T], "attempt": A},
        {"reference": "042"},
    ),
    "s1K-1.1": (
        {"solution": "042", "question": Q, "gemini_thinking_trajectory": "g", "gemini_attempt": "41"}
        | {"deepseek_thinking_trajectory": T, "deepseek_attempt": A},
        {"reference": "042"},
    ),
    "Nemotron": (
        {"input": ASK, "output": TAGGED, "reasoning": "on", "generator": "m", "license": "cc-by-4.0"},
        {"model": "m", "license": "cc-by-4.0", "metadata": {"reasoning_setting": "on"}},
    ),
    "OpenMathReasoning": (
        {"problem": Q, "generated_solution": TAGGED, "expected_answer": 42, "generation_model": "m"},
        {"model": "m", "reference": "42"},
    ),
    "verl": ({"prompt": ASK, "responses": [TAGGED], "reward_model": {"ground_truth": A}}, {"reference": A}),
    "an answer that is the model's": ({"question": Q, "answer": TAGGED}, {"reference": None}),
    "an answer beside a reference": (
        {"question": Q, "thinking": T, "answer": A, "gt": "7"},
        {"reference": "7"},
    ),
    "GSM8K": ({"question": Q, "output": TAGGED, "answer": "6*7=42\n#### 42"}, {"reference": A}),
    "attempt as a number": (
        {"question": Q, "attempt": 2, "completion": TAGGED},
        {"metadata": {"attempt": 2}},
    ),
    "reasoning in both places": ({"question": Q, "reasoning": T, "response": TAGGED}, {}),
    "an empty reasoning column": ({"question": Q, "reasoning": None, "response": TAGGED}, {}),
    "a bare list of messages": (chat(reasoning=T)["messages"], {}),
    "ChatML": (
        {"text": f"<|im_start|>user\n{Q}<|im_end|>\n<|im_start|>assistant\n{TAGGED}<|im_end|>"},
        {"metadata": {}},
    ),
    "vLLM offline": (
        {
            "request_id": "0",
            "prompt": f"<｜begin▁of▁sentence｜><｜User｜>{Q}<｜Assistant｜><think>\n",
            "prompt_token_ids": [1, 2],
            "outputs": [{"index": 0, "text": f"{T}\n</think>{A}", "token_ids": [3], "finish_reason": "stop"}],
        },
        {"finish_reason": "stop", "metadata": {"sample": 1}},
    ),
    "vLLM server": (
        completion(
            {"content": A, "reasoning": T}, usage={"completion_tokens_details": {"reasoning_tokens": 9}}
        ),
        {"model": "asked-for", "reasoning_tokens": 9, "summarised": False},
    ),
    "a response with the question added": (
        completion({"content": TAGGED}, id="chatcmpl-1", model="m")["response"] | {"question": Q},
        {"model": "m", "finish_reason": "stop"},
    ),
    "Ollama": (
        {
            "prompt": Q,
            "response": {"model": "m", "message": {"content": A, "thinking": T}, "done_reason": "stop"},
        },
        {"model": "m", "finish_reason": "stop"},
    ),
    "Responses API": (
        responses_api({"summary": [], "content": [{"type": "reasoning_text", "text": T}]}),
        {"summarised": False},
    ),
    "Responses API summary": (
        responses_api(
            {"summary": [{"type": "summary_text", "text": T}], "encrypted_content": "x"},
            incomplete_details={"reason": "max_output_tokens"},
        ),
        {"summarised": True, "cut_off": True},
    ),
    "Gemini": (
        {"request": {"contents": [{"parts": [{"text": Q}]}]}, "response": GEMINI},
        {"model": "g", "summarised": True, "cut_off": True, "reasoning_tokens": None},
    ),
    "Mistral": (
        chat(
            content=[
                {"type": "thinking", "thinking": [{"type": "text", "text": T}]},
                {"type": "text", "text": A},
            ]
        ),
        {},
    ),
    "Bedrock": (chat(content=[{"reasoningContent": {"reasoningText": {"text": T}}}, {"text": A}]), {}),
    "OpenRouter summary": (
        chat(reasoning=T, reasoning_details=[{"type": "reasoning.summary", "summary": T}]),
        {"summarised": True},
    ),
    "Claude 3.7": (chat(thinking=T) | {"model": "claude-3-7-sonnet-20250219"}, {"summarised": False}),
    "Claude 4": (chat(thinking=T) | {"model": "claude-sonnet-4-5"}, {"summarised": True}),
    "a distilled model named for its teacher": (
        chat(reasoning=T) | {"model": "someone/Qwen3-8B-Claude-4.5-Distill"},
        {"summarised": False},
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_datasets_and_providers(load, shape):
    record, expected = SHAPES[shape]
    trace = load(record).trace
    assert (trace.question, trace.reasoning, trace.response) == (Q, T, A)
    assert {name: getattr(trace, name) for name in expected} == expected


def test_each_generation_of_a_row_is_a_trace_with_its_own_grade(load):
    row = {"problem": Q, "solution": "Multiply.", "answer": A, "uuid": "u", **chat(content=TAGGED)}
    row |= {"generations": [TAGGED, TAGGED, "<think>Six"], "finish_reasons": ["stop", "stop", "length"]}
    imported = load(row | {"correctness_math_verify": [True, True, False], "options": ["a", "b", "c"]})
    assert imported.values("reasoning", "reference", "cut_off") == [
        (T, A, False),
        (T, A, False),
        ("Six", A, True),
    ]
    assert [m["correctness_math_verify"] for m in imported.values("metadata")] == [True, True, False]
    assert imported.traces[2].metadata["options"] == ["a", "b", "c"]
    assert len(set(imported.values("question_id"))) == 1


def test_one_bad_sample_leaves_the_others(load):
    imported = load({"id": "q1", "question": Q, "responses": [TAGGED, "Just 42.", TAGGED + "!"]})
    assert imported.values("response") == [A, A + "!"]
    assert [problem[:2] for problem in imported.problems] == [("line 1, sample 2", "responses")]


def test_a_list_of_steps_is_not_taken_for_samples(load):
    assert (
        "if these are steps, join them"
        in load({"question": Q, "reasoning": ["one", "two"], "response": A}).error
    )


def test_alpacas_input_is_part_of_the_question(load):
    assert (
        load({"instruction": "Multiply.", "input": "6, 7", "output": TAGGED}).trace.question
        == "Multiply.\n\n6, 7"
    )


@pytest.mark.parametrize("column", ["prompt", "messages"])
def test_a_reply_in_its_own_column_answers_the_question_after_few_shot_examples(load, column):
    turns = [("user", "An example?"), ("assistant", "Its answer."), ("user", Q)]
    imported = load({column: [{"role": role, "content": text} for role, text in turns], "response": TAGGED})
    assert imported.values("question", "reasoning", "response") == [(Q, T, A)]
    assert len(imported.trace.metadata["earlier_turns"]) == 2


def dialogue(*texts):
    return [{"role": ("user", "assistant")[i % 2], "content": text} for i, text in enumerate(texts)]


@pytest.mark.parametrize(
    "record",
    [
        {"messages": dialogue(Q, TAGGED, "Thanks!"), "response": TAGGED},
        {"prompt": dialogue("An example with the same answer?", A, Q), "reasoning": T, "response": A},
        {"prompt": dialogue(Q, "Action: multiply", "Observation: 42"), "response": TAGGED},
        {"prompt": dialogue("An example with the same answer?", A, Q), "response": TAGGED},
    ],
)
def test_only_a_turn_that_the_reply_answers_is_the_question(load, record):
    assert load(record).values("question", "reasoning", "response") == [(Q, T, A)]


@pytest.mark.parametrize("column", ["prompt", "messages"])
@pytest.mark.parametrize("in_chat", [A, TAGGED])
@pytest.mark.parametrize("own", [{"reasoning": T, "response": A}, {"response": TAGGED}])
def test_a_closing_remark_after_a_copy_of_a_short_reply_is_no_question(load, column, in_chat, own):
    imported = load({column: dialogue(Q, in_chat, "Thanks!"), **own})
    assert imported.values("question", "reasoning", "response") == [(Q, T, A)]
    assert "earlier_turns" not in imported.trace.metadata


@pytest.mark.parametrize(
    ("first", "reply", "last", "asked"),
    [
        ("What is 6 x 7?", "42", "Bedankt, dat klopt.", "first"),
        ("What is 6 x 7?", "42", "Thanks, 42 is right.", "first"),
        ("Name the capital of Italy.", "Rome", "OK, thank you.", "first"),
        ("意大利的首都是哪里", "罗马", "谢谢！", "first"),
        ("What is 6 x 7?", "42", "Thanks. Now add 40 and 2.", "last"),
        ("What is 6 x 7?", "42", "21 x 2", "last"),
        ("Name the capital of Italy.", "Rome", "Name the city of the Colosseum.", "last"),
        ("A lovely film.", "positive", "Great acting!", "last"),
    ],
)
def test_the_last_turn_shows_whether_an_equal_short_reply_was_an_example(load, first, reply, last, asked):
    imported = load({"prompt": dialogue(first, reply, last), "reasoning": T, "response": reply})
    assert imported.trace.question == {"first": first, "last": last}[asked]
    assert ("ignored as a closing remark" in imported.warnings) == (asked == "first")


@pytest.mark.parametrize("column", ["prompt", "messages"])
@pytest.mark.parametrize(("role", "warned"), [("user.", True), ("asistant", True), ("ipython", False)])
def test_a_misspelt_role_is_named(load, column, role, warned):
    imported = load({column: [{"role": role, "content": "Hello."}, *dialogue(Q, TAGGED)]})
    assert (f"the role {role!r} is not recognised" in imported.warnings) == warned


def test_an_example_with_other_reasoning_is_no_copy_of_the_reply(load):
    turns = dialogue("What is 40 + 2?", f"<think>Add them up.</think>{A}", "Multiply six by seven.")
    assert load({"prompt": turns, "reasoning": T, "response": A}).trace.question == "Multiply six by seven."


def test_a_closing_remark_after_a_copy_of_a_long_reply_is_no_question(load):
    assert (
        load({"messages": dialogue(Q, A * 80, "Thanks!"), "reasoning": T, "response": A * 80}).trace.question
        == Q
    )


@pytest.mark.parametrize("own", [{}, {"id": "a"}])
def test_a_trace_that_was_stored_with_its_example_as_the_question_is_named_and_not_copied(load, store, own):
    stored = load({"question": "An example?", "response": TAGGED, **own}).trace
    again = load({"prompt": dialogue("An example?", "Its answer.", Q), "response": TAGGED, **own})
    assert [again.trace] == list(store.traces()) == [stored]
    assert "a few-shot example as its question" in again.warnings


def test_a_conversation_gives_its_last_answered_turn_with_all_its_thoughts(load):
    call = [{"type": "thinking", "thinking": "Use the tool."}, {"type": "tool_use", "name": "multiply"}]
    turns = [("user", "Hello"), ("assistant", "<think>Greet.</think>Hi"), ("user", Q), ("assistant", call)]
    turns += [("user", [{"type": "tool_result", "content": A}]), ("assistant", TAGGED), ("user", "Thanks")]
    imported = load({"messages": [{"role": role, "content": content} for role, content in turns]})
    assert imported.values("question", "reasoning", "response") == [(Q, f"Use the tool.\n\n{T}", A)]
    assert [turn["content"] for turn in imported.trace.metadata["earlier_turns"]] == ["Hello", "Hi"]
    assert "only the last turn" in imported.warnings


TEXT = {"type": "text", "text": A}
REDACTED = {
    "whole": chat(content=[{"type": "redacted_thinking", "data": "x"}, TEXT]),
    "in part": chat(content=[{"type": "thinking", "thinking": T}, {"type": "redacted_thinking"}, TEXT]),
    "only a signature": chat(content=[{"type": "thinking", "thinking": "", "signature": "x"}, TEXT]),
    "Inspect": chat(content=[{"type": "reasoning", "reasoning": "RXZn", "redacted": True}, TEXT]),
    "OpenRouter": chat(reasoning="RXZn", reasoning_details=[{"type": "reasoning.encrypted", "data": "x"}]),
    "Responses API": responses_api({"summary": [], "encrypted_content": "x"}),
    "only counted": completion({"content": A}, usage={"completion_tokens_details": {"reasoning_tokens": 64}}),
    "a placeholder": {"question": Q, "reasoning": "[REDACTED]", "response": A},
    "a token": {"question": Q, "reasoning": "gAAAAA" + "Bo1_x" * 40, "response": A},
}


@pytest.mark.parametrize("way", REDACTED)
def test_redacted_reasoning_is_never_stored(load, way):
    imported = load(REDACTED[way], use_reply=True)
    assert imported.traces == []
    assert "redacted" in imported.error


def test_a_reply_without_reasoning_is_reported_and_can_be_judged_itself(load):
    records = {"question": Q, "response": TAGGED}, {"question": Q, "response": "It is 42."}
    [problem] = load(*records).problems
    assert problem[:2] == ("line 2", "response")
    assert "no reasoning part" in problem.message and "--use-reply" in problem.message
    imported = load(*records, use_reply=True)
    assert imported.values("reasoning", "response") == [(T, A), ("It is 42.", "It is 42.")]
    assert imported.values("metadata") == [{}, {"reasoning_is_reply": True}]


def test_reasoning_under_an_unknown_name_is_asked_for(load):
    assert "--map reasoning=" in load({"question": Q, "musings": T, "response": A}).error


def test_cut_off_reasoning_with_no_marker_is_not_dropped(load):
    rambling = "Six sevens, or wait, seven sixes, or wait"
    imported = load(
        {"question": Q, "model": "r1", "response": rambling},
        {"question": Q, "model": "r1", "response": "Six", "finish_reason": "length"},
        {"question": Q, "model": "r1", "response": rambling + ".", "finish_reason": "stop"},
        {"question": Q, "model": "plain", "response": rambling, "finish_reason": "length"},
        {"question": Q, "model": "r1", "response": f"{T}</think>{A}"},
        {"prompt": f"<|im_start|>user\n{Q}<|im_end|><|im_start|>assistant\n<think>\n", "output": "Hm"},
    )
    assert imported.values("reasoning", "response", "cut_off") == [
        (rambling, "", True),
        ("Six", "", True),
        (T, A, False),
        ("Hm", "", True),
    ]
    assert [problem.where for problem in imported.problems] == ["line 3", "line 4"]


def test_an_answer_that_could_be_the_models_is_warned_of(load):
    imported = load({"question": Q, "reasoning": T, "answer": A})
    assert imported.trace.reference == A
    assert "columns={'response': 'answer'}" in imported.warnings


def test_map_reaches_into_a_record_and_overrules_the_usual_names(load):
    record = {"Task": {"text": Q}, "question": "no", "runs": [{"out": TAGGED}], "answer": "7", "domain": "x"}
    trace = load(
        record, columns={"Question": "task.text", "response": "runs[0].out", "reference": "", "domain": ""}
    ).trace
    assert (trace.question, trace.reasoning, trace.reference, trace.domain) == (Q, T, None, None)


def test_a_misspelt_map_stores_nothing(load):
    imported = load({"question": Q, "reasoning": T, "truth": A}, columns={"reference": "truht"})
    assert imported.traces == []
    assert "no column 'truht'" in imported.error and "question, reasoning, truth" in imported.error


def test_options_fill_only_what_a_record_lacks(load):
    own = {"question": Q, "reasoning": T, "Model Name": "own", "DOMAIN": "Maths", "licence": "MIT"}
    imported = load(
        own, {"question": Q, "reasoning": T, "domain": "trivia"}, model="m", domain="general", license="x"
    )
    assert imported.values("model", "domain", "license") == [("own", "math", "MIT"), ("m", "general", "x")]


@pytest.mark.parametrize("typed", ["2.50", "1e3", "16", "0", "false", "123456789012345678901234567890"])
def test_a_json_reference_stays_as_typed(load, save, typed):
    line = f'{{"question": "q", "reasoning": "r", "reference": {typed}}}'
    assert load(save("t.jsonl", line)).trace.reference == typed


KEYS = [*USUAL_NAMES, "role", "content", "type", "text", "choices", "message", "output", "parts", "metadata"]
KEYS += ["summary", "thinking", "error", "usage", "answer", "request", "responses", "input", "body", "value"]
WORDS = ["", "user", "assistant", "reasoning", "thinking", "message", "text", TAGGED, "[{", "<|start|>user"]
ANY = st.recursive(
    st.sampled_from([None, True, 0, 7, 1.5, *WORDS]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=3),
    max_leaves=5,
)
LOGS = [
    {"doc_id": 0, "doc": {"problem": Q}, "resps": [[TAGGED]], "arguments": [[Q]], "target": A},
    {"epoch": 1, "input": Q, "output": {"choices": []}, "scores": {}, "target": A, **chat(reasoning=T)},
    {"index": 0, "sample_score": {"score": {"prediction": TAGGED}}, "input": Q},
    {"custom_id": "1", "request": {"messages": ASK}, "response": {"body": GEMINI}},
]


@settings(max_examples=500)
@given(st.sampled_from([*LOGS, *(record for record, _ in SHAPES.values())]), st.data())
def test_a_damaged_record_gives_text_or_a_fault(record, data):
    record = holder = json.loads(json.dumps(record))
    while True:
        key = data.draw(st.sampled_from(range(len(holder)) if isinstance(holder, list) else list(holder)))
        if not (isinstance(holder[key], dict | list) and holder[key] and data.draw(st.integers(0, 3))):
            break
        holder = holder[key]
    holder[key] = data.draw(ANY)
    try:
        drafts = read_drafts(record, Options())
    except FieldFault as fault:
        assert ";" in fault.message
    else:
        assert drafts
        assert all(
            type(d.reply.reasoning) is type(d.reply.text) is type(d.fields["question"]) is str for d in drafts
        )

"""Each harness brings its tests, its lists of accepted answers and its own grade."""

import json

import pytest

from judger.answers import final_verdict
from tests.cotgold.readers import harness_runs as runs
from tests.cotgold.readers.harness_runs import MODEL, THOUGHT, Sample, coding
from tests.support import read_lines, write_lines

each_harness = pytest.mark.parametrize("write", runs.WRITERS, ids=lambda write: write.__name__)

SIX_SEVENS = Sample("What is 6 times 7?", "42", "It is 42.", True)
HUMAN_EVAL = {
    "task_id": "HumanEval/0",
    "prompt": 'def half(x):\n    return x // 2\n\n\ndef quarter(x):\n    """A quarter of x."""\n',
    "entry_point": "quarter",
    "canonical_solution": "    return half(half(x))\n",
    "test": "def check(candidate):\n    assert candidate(8) == 2\n    assert candidate(20) == half(10)\n",
}
MBPP = {
    "task_id": 1,
    "text": "Write a function for a quarter of a number.",
    "code": "def quarter(x):\n    return x // 4",
    "test_list": ["assert quarter(8) == 2", "assert quarter(20) == 5"],
}


def verdicts(imported):
    assert (imported.problems, imported.error) == ([], "")
    return [final_verdict(trace).verdict for trace in imported.traces]


@each_harness
def test_a_run_gives_its_traces_and_its_own_grades(load, tmp_path, write):
    imported = load(
        *write(tmp_path / "run", [SIX_SEVENS, SIX_SEVENS._replace(reply="It is 41.", right=False)])
    )
    model = "unknown" if write is runs.verl else MODEL
    assert (
        imported.values("question", "reasoning", "reference", "model")
        == [(SIX_SEVENS.question, THOUGHT, "42", model)] * 2
    )
    assert verdicts(imported) == ["correct", "incorrect"]
    assert [metadata["source_correct"] for metadata in imported.values("metadata")] == [True, False]


@each_harness
def test_any_accepted_answer_is_right(load, tmp_path, write):
    samples = [Sample("Name a prime factor of 21.", ["3", "7"], f"ANSWER: {n}", n != 5) for n in (3, 7, 5)]
    assert verdicts(load(*write(tmp_path / "run", samples))) == ["correct", "correct", "incorrect"]


@each_harness
@pytest.mark.parametrize("problem", [HUMAN_EVAL, MBPP], ids=["HumanEval", "MBPP"])
def test_programs_get_the_verdict_of_their_tests(load, tmp_path, write, problem):
    right = "half(half(x))" if problem is HUMAN_EVAL else "x // 4"
    samples = [
        coding(problem, f"def quarter(x):\n    return {body}", body == right) for body in (right, "x - 6")
    ]
    assert verdicts(load(*write(tmp_path / "run", samples))) == ["correct", "incorrect"]


def test_a_program_is_never_compared_as_text(load, tmp_path):
    sample = coding(HUMAN_EVAL, "def quarter(x):\n    return half(half(x)) + 1", False)
    imported = load(*runs.inspect(tmp_path / "run", [sample._replace(problem=None)]))
    assert verdicts(imported) == ["undecided"]
    assert "a program without tests" in imported.warnings


def test_a_target_for_the_harnesss_own_grader_is_no_reference(load):
    gold = {"instruction_id_list": ["no_comma"]}
    trace = load({"origin_prompt": "Write a poem.", "prediction": SIX_SEVENS.tagged, "gold": gold}).trace
    assert (trace.reference, trace.metadata["source_target"]) == (None, gold)


def test_tests_of_standard_input_are_no_reference(load):
    tests = json.dumps({"inputs": ["1 2\n"], "outputs": ["3\n"]})
    for column in ("gts", "ground_truth"):
        imported = load({"input": f"Add {column}.", "output": SIX_SEVENS.tagged, column: tests})
        assert imported.trace.reference is None
        assert "verdicts are undecided" in imported.warnings


def test_the_file_of_problems_completes_programs_that_were_imported_without_it(load, tmp_path):
    run, problems = runs.opencompass(
        tmp_path / "run", [coding(HUMAN_EVAL, "def quarter(x):\n    return 0", False)]
    )
    alone = load(run)
    assert (verdicts(alone), alone.trace.reference) == (["undecided"], None)
    assert "together with the file of problems" in alone.warnings
    assert "no replies" in load(problems).error
    both = load(run, problems)
    assert (verdicts(both), both.report.updated) == (["incorrect"], 1)
    reply = "<think>Halve it twice.</think>    return half(half(x))"
    samples = write_lines(tmp_path / "samples.jsonl", [{"task_id": "HumanEval/0", "completion": reply}])
    assert verdicts(load(samples, problems)) == ["correct"]


@pytest.mark.parametrize(
    ("more", "reference"),
    [
        ({"doc": {"prompt": "Write a poem.", "instruction_id_list": ["no_comma"]}}, None),
        ({"metrics": ["bleu_of_mine"]}, None),
        ({"metrics": ["exact_match"]}, "0"),
        ({"metrics": ["my_own"], "doc": {"question": "What is 1 less 1?", "answer": 0}}, "0"),
    ],
)
def test_a_dummy_target_is_no_reference(load, more, reference):
    record = {"doc_id": 0, "doc": {"question": "Why?"}, "target": "0", "resps": [[SIX_SEVENS.tagged]]}
    assert load(record | more).trace.reference == reference


@pytest.mark.parametrize(("target", "answer"), [("73", "073"), ("['a', 'b']", "['a', 'b']")])
def test_an_lm_eval_target_is_one_answer_under_any_metric(load, target, answer):
    record = {"doc_id": 0, "doc": {"question": "Why?", "answer": answer}, "metrics": ["pass@1"]}
    assert load(record | {"target": target, "resps": [[SIX_SEVENS.tagged]]}).trace.references == (target,)


@pytest.mark.parametrize("write", [runs.inspect, runs.evalscope], ids=lambda write: write.__name__)
def test_a_list_of_options_needs_every_one(load, tmp_path, write):
    question = "Which are prime?\nA) 2\nB) 4\nC) 5"
    samples = [Sample(question, ["A", "C"], f"ANSWER: {said}", said == "A,C") for said in ("A,C", "A")]
    assert verdicts(load(*write(tmp_path / "run", samples))) == ["correct", "incorrect"]


@each_harness
def test_the_id_of_a_problem_is_no_reference(load, tmp_path, write):
    samples = [SIX_SEVENS._replace(target=target) for target in ("BigCodeBench/12", "pi/2")]
    samples[1] = samples[1]._replace(question="Which angle is right?")
    assert load(*write(tmp_path / "run", samples)).values("reference") == [None, "pi/2"]


@pytest.mark.parametrize("model_args", ["pretrained=m,think_end_token=</think>", {"think_end_token": 151668}])
@pytest.mark.parametrize("use_reply", [False, True])
def test_lm_eval_is_said_to_have_stripped_the_reasoning(load, tmp_path, model_args, use_reply):
    [folder] = runs.lm_eval(tmp_path / "run", [SIX_SEVENS], model_args)
    samples = next(folder.glob("samples_*"))
    write_lines(samples, [line | {"resps": [["It is 42."]]} for line in read_lines(samples)])
    imported = load(folder, use_reply=use_reply)
    assert imported.traces == []
    assert "stripped the reasoning" in imported.error and "--use-reply" not in imported.error


def test_stripped_replies_are_not_taken_for_cut_off_reasoning(load):
    prompt = "<|im_start|>user\nWhy?<|im_end|>\n<|im_start|>assistant\n<think>\n"
    record = {"doc_id": 0, "doc": {}, "arguments": [[prompt]], "resps": [["Because."]]}
    assert "think_end_token" in load(record).error


def test_evalscope_models_of_one_name_are_told_apart_and_share_reviews(load, save, tmp_path):
    def prediction(index, mark):
        output = {
            "choices": [{"message": SIX_SEVENS.message, "stop_reason": "model_context_window_exceeded"}]
        }
        return {
            "index": index,
            "model": "api",
            "model_output": output,
            "messages": [],
            "metadata": {"id": mark},
        }

    score = {"score": {"value": {"acc": 1.0}}, "sample_metadata": {"id": "a"}}
    review = {"index": 0, "input": "**System**: \nBe brief.\n\n**User**: \nWhy?", "target": "42"}
    save("run/reviews/v1/task.jsonl", json.dumps(review | {"sample_score": score}))
    for model, mark in {"v1": "a", "v2": "a", "v3": "another question"}.items():
        save(f"run/predictions/{model}/task.jsonl", json.dumps(prediction(0, mark)))
    imported = load(tmp_path / "run")
    assert imported.values("model", "question", "reference", "cut_off") == [
        ("v1", "Why?", "42", True),
        ("v2", "Why?", "42", True),
    ]
    assert [metadata.get("source_correct") for metadata in imported.values("metadata")] == [True, None]
    assert "reviews/" in imported.error


def test_lighteval_with_reasoning_apart_and_in_its_older_layout(load):
    doc = {"query": "Why?", "choices": ["A", "B"], "gold_index": [1]}
    newer = {"doc": doc, "metric": {}, "model_response": {"text": ["A", "B"], "reasonings": ["One.", "Two."]}}
    assert load(newer).values("reasoning", "response", "reference") == [
        ("One.", "A", "B"),
        ("Two.", "B", "B"),
    ]
    older = {
        "example": "Why?",
        "full_prompt": "Q: Why?",
        "predictions": [[SIX_SEVENS.tagged]],
        "gold": ["42"],
    }
    assert load(older).values("question", "reasoning", "reference") == [("Why?", THOUGHT, "42")]
    assert "generative" in load(older | {"predictions": [[-1.5, False]]}).error


@pytest.mark.parametrize(
    "prompt",
    [
        "system\n\nBe brief.user\n\nWhich user\nis it?assistant\n\n",
        "user\nWhich user\nis it?\nmodel\n",
        "user\nWhich user\nis it?\nassistant\n<think>\n",
    ],
    ids=["Llama 3", "Gemma", "ChatML"],
)
def test_verl_prompts_without_their_special_tokens(load, prompt):
    assert (
        load({"input": prompt, "output": SIX_SEVENS.tagged, "gts": "42"}).trace.question
        == "Which user\nis it?"
    )

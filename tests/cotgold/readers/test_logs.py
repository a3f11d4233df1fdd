"""The logs of evaluation harnesses and batch jobs."""

import io
import json

import pytest
from backports.zstd import zipfile

from tests.support import DATA, needs_data

Q, T, A = "What is 6 times 7?", "Six sevens make 42.", "42"
TAGGED = f"<think>{T}</think>{A}"
ASK = {"role": "user", "content": Q}
FIELDS = "question", "reasoning", "response", "reference", "model"


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def test_lm_evaluation_harness(load, save):
    prompt = f"Q: What is 1 and 1?\nA: 2\n\nQ: {Q}\nA:"
    sample = {"doc_id": 0, "doc": {"question": Q}, "target": "6*7\n#### 42", "resps": [[TAGGED, TAGGED]]}
    sample["arguments"] = {"gen_args_0": {"arg_0": prompt, "arg_1": {}}}
    save(
        "run/results_2025-01-02T03-04-05.6.json",
        json.dumps({"results": {}, "configs": {}, "model_name": "m"}),
    )
    filtered = lines(sample | {"filter": "strict"}, sample | {"filter": "flexible"})
    imported = load(save("run/samples_sums_2025-01-02T03-04-05.6.jsonl", filtered).parent)
    assert imported.values(*FIELDS) == [(f"{Q}\nA:", T, A, A, "m")] * 2
    assert (imported.report.stored, imported.report.unchanged, imported.error) == (2, 0, "")
    assert "generate_until" in load(sample | {"resps": [[["-1.5", "False"]]]}).error


def inspect_sample(epoch, **more):
    content = [{"type": "reasoning", "reasoning": "attachment://abc"}, {"type": "text", "text": A}]
    reply = {"role": "assistant", "content": content}
    output = {"choices": [{"message": reply, "stop_reason": "max_tokens" if epoch == 2 else "stop"}]}
    sample = {"id": 1, "epoch": epoch, "input": Q, "target": [A], "messages": [ASK, reply], "output": output}
    return sample | {"scores": {"match": {"value": "C"}}, "attachments": {"abc": T}, "events": [{}], **more}


HEADER = {"version": 2, "eval": {"model": "m", "task": "sums"}}
SAMPLES = [inspect_sample(1), inspect_sample(2), inspect_sample(3, error={"message": "timed out"})]


def inspect_archive(compression):
    with zipfile.ZipFile(out := io.BytesIO(), "w", compression) as archive:
        archive.writestr("_journal/start.json", json.dumps(HEADER))
        for sample in SAMPLES:
            archive.writestr(f"samples/1_epoch_{sample['epoch']}.json", json.dumps(sample))
    return out.getvalue()


def test_inspect_gives_the_same_traces_in_each_of_its_formats(load, save):
    imported = load(save("log.json", json.dumps(HEADER | {"samples": SAMPLES}, indent=2)))
    assert imported.values(*FIELDS, "cut_off") == [(Q, T, A, A, "m", False), (Q, T, A, A, "m", True)]
    assert imported.traces[1].metadata == {"source_id": 1, "epoch": 2, "task": "sums", "source_correct": True}
    assert "timed out" in imported.problems[0].message
    for compression in (zipfile.ZIP_DEFLATED, zipfile.ZIP_ZSTANDARD):
        again = load(save("log.eval", inspect_archive(compression))).report
        assert (again.stored, again.unchanged, again.skipped) == (0, 2, 1)
    assert "no samples" in load(save("bare.json", json.dumps(HEADER))).error


def test_evalscope_joins_predictions_to_their_reviews(load, save, tmp_path):
    message = {
        "role": "assistant",
        "content": [{"type": "reasoning", "reasoning": T}, {"type": "text", "text": A}],
    }
    prediction = {
        "index": 0,
        "model": "m",
        "messages": [ASK],
        "model_output": {"choices": [{"message": message}]},
    }
    review = {"index": 0, "input": Q, "target": A, "sample_score": {"score": {"prediction": TAGGED}}}
    save("run/predictions/m/sums.jsonl", lines(prediction))
    reviews = save("run/reviews/m/sums.jsonl", lines(review))
    assert load(tmp_path / "run").values(*FIELDS) == [(Q, T, A, A, "m")]
    assert load(reviews).report.unchanged == 1


def request(name, question=Q, **more):
    return {"custom_id": name, "body": {"messages": [{"role": "user", "content": question}]}, **more}


def answer(name, **more):
    body = {"model": "m", "choices": [{"message": {"content": A, "reasoning_content": T}}]}
    return {"id": "batch_req_1", "custom_id": name, "response": {"status_code": 200, "body": body}, **more}


def test_a_batch_is_joined_by_custom_id(load, save):
    asked = save(
        "in.jsonl", lines(request("a", "Other?"), request("b", reference=A), request("c"), request("d"))
    )
    failed = answer("c", response=None, error={"message": "expired"})
    answered = save("out.jsonl", lines(answer("b"), answer("a"), failed, answer("z")))
    assert "cotgold import INPUT OUTPUT" in load(answered).error
    assert "cotgold import INPUT OUTPUT" in load(asked).error
    imported = load(answered, asked)
    assert imported.values(*FIELDS) == [(Q, T, A, A, "m"), ("Other?", T, A, None, "m")]
    assert [problem[:2] for problem in imported.problems] == [("line 3", "response"), ("line 4", "custom_id")]
    assert "output has no reply to 1 of its requests, such as 'd'" in imported.warnings


def test_two_batches_with_the_same_ids_are_never_crossed(load, save, tmp_path):
    for name in ("one", "two"):
        save(f"apart/{name}/in.jsonl", lines(request("a", name)))
        save(f"apart/{name}/out.jsonl", lines(answer("a")))
        save(f"mixed/{name}.jsonl", lines(request("a", name)))
    save("mixed/out.jsonl", lines(answer("a")))
    assert load(tmp_path / "apart").values("question") == ["one", "two"]
    assert "one batch at a time" in load(tmp_path / "mixed").error


def test_an_anthropic_batch(load, save):
    message = {"model": "m", "content": [{"type": "thinking", "thinking": T}, {"type": "text", "text": A}]}
    asked = save("in.jsonl", lines({"custom_id": "a", "params": {"messages": [ASK]}}))
    answered = save(
        "out.jsonl", lines({"custom_id": "a", "result": {"type": "succeeded", "message": message}})
    )
    assert load(asked, answered).values(*FIELDS) == [(Q, T, A, None, "m")]


def test_the_qwen_maths_harness(load):
    record = {
        "idx": 0,
        "question": Q,
        "gt": A,
        "solution": "…",
        "code": [TAGGED],
        "pred": ["7"],
        "score": [False],
    }
    assert load(record).values("reasoning", "reference") == [(T, A)]


def test_a_harmony_transcript(load, save):
    text = f"<|start|>user<|message|>{Q}<|end|><|start|>assistant<|channel|>analysis<|message|>{T}<|end|>"
    text += f"<|start|>assistant<|channel|>final<|message|>{A}<|end|>"
    text += "<|start|>user<|message|>More?<|end|><|start|>assistant"
    assert load(save("t.txt", text)).values("question", "reasoning", "response") == [(Q, T, A)]


USE_REPLY = "--use-reply"
LINEAGE = "--map question=4 --map response=9 --map reference=3 --map model=5"
# For each source: the traces it gives as it is, or what its refusal says and the traces after following that.
FORMATS = {
    "api-responses/anthropic.json": 1,
    "api-responses/deepseek.json": 1,
    "api-responses/groq.json": 1,
    "api-responses/openrouter.json": 1,
    "api-responses/anthropic-redacted.json": ("redacted", USE_REPLY, 0),
    "begin-of-thought/cot_eval_samples.jsonl": 3,
    "evalscope/reviews_gsm8k.jsonl": (USE_REPLY, USE_REPLY, 5),
    "harmony-spec/test_keep_analysis_between_finals.txt": 1,
    "harmony-spec/test_preserve_cot.txt": 1,
    "harmony-spec/test_simple_reasoning_response.txt": ("token ids", USE_REPLY, 0),
    "harmony-spec/test_streamable_parser.txt": ("no question", USE_REPLY, 0),
    "inspect-eval/log_formats.eval": (USE_REPLY, USE_REPLY, 1),
    "inspect-eval/log_formats.json": (USE_REPLY, USE_REPLY, 1),
    "inspect-json/data_arc_qwen.json": (USE_REPLY, USE_REPLY, 3),
    "lineage-csv/headerless.csv": ("--map question=", LINEAGE, 4),
    "lm-eval/results_*.json": ("samples_", USE_REPLY, 0),
    "lm-eval/samples_*.jsonl": (USE_REPLY, USE_REPLY, 10),
    "openai-batch/batch_input.jsonl": ("INPUT OUTPUT", USE_REPLY, 0),
    "openai-batch/batch_output.jsonl": ("INPUT OUTPUT", USE_REPLY, 0),
    "openai-batch": (USE_REPLY, USE_REPLY, 3),
    "qwen-math-harness/aime.jsonl": (USE_REPLY, USE_REPLY, 3),
}


@needs_data
@pytest.mark.parametrize("name", FORMATS)
def test_real_files_import_or_say_what_to_do(cli, store, name):
    source, count = DATA / "formats" / name, FORMATS[name]
    result = cli("import", source)
    if isinstance(count, tuple):
        says, options, count = count
        assert result.code == 2
        assert says in result.err
        result = cli("import", source, *options.split())
    assert (result.code, len(store.trace_ids())) == (0 if count else 2, count)

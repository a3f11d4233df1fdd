"""Writes a run's files as each harness does. The layouts and prompts follow the harnesses' own source."""

import json
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from tests.support import write_lines

THOUGHT = "Let me work this out."
MODEL = "my-model"
_DATE = "2026-01-02T03-04-05.678"
_IMPLEMENT = "Write the function that this signature and docstring describe.\n"


class Sample(NamedTuple):
    question: str
    target: Any
    reply: str
    right: bool
    problem: dict | None = None
    """A line of HumanEval or MBPP."""

    @property
    def tagged(self):
        return f"<think>\n{THOUGHT}\n</think>\n\n{self.reply}"

    @property
    def message(self):
        content = [{"type": "reasoning", "reasoning": THOUGHT}, {"type": "text", "text": self.reply}]
        return {"role": "assistant", "content": content, "source": "generate"}

    @property
    def tests(self):
        if "test_list" in self.problem:
            return "\n".join(self.problem["test_list"])
        return f"{self.problem['test']}\ncheck({self.problem['entry_point']})"


def coding(problem, program, right):
    reply = f"```python\n{program}\n```"
    if "test_list" in problem:
        question = f"{problem['text']} It should pass:\n" + "\n".join(problem["test_list"])
        return Sample(question, problem["code"], reply, right, problem)
    return Sample(_IMPLEMENT + problem["prompt"], problem["canonical_solution"], reply, right, problem)


def _file(folder, name):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    return folder / name


def lm_eval(folder, samples, model_args="pretrained=my-model"):
    def line(number, sample):
        prompt = sample.question
        if sample.problem and "prompt" in sample.problem:
            prompt = f"Solve this:\n```python\n{sample.problem['prompt']}\n```\n"
        return {
            "doc_id": number,
            "doc": sample.problem or {"question": sample.question},
            "target": sample.tests if sample.problem else str(sample.target),
            "arguments": {"gen_args_0": {"arg_0": prompt, "arg_1": {"until": []}}},
            "resps": [[sample.tagged]],
            "filter": "none",
            "pass@1" if sample.problem else "exact_match": float(sample.right),
        }

    results = {"results": {}, "configs": {}, "config": {"model_args": model_args}, "model_name": MODEL}
    _file(folder, f"results_{_DATE}.json").write_text(json.dumps(results))
    write_lines(folder / f"samples_task_{_DATE}.jsonl", map(line, range(len(samples)), samples))
    return [folder]


def inspect(folder, samples):
    def entry(number, sample):
        return {
            "id": number,
            "epoch": 1,
            "input": sample.question,
            "target": (sample.problem or {}).get("test_list", sample.target),
            "messages": [{"role": "user", "content": sample.question}, sample.message],
            "output": {"model": MODEL, "choices": [{"message": sample.message, "stop_reason": "stop"}]},
            "scores": {"verify": {"value": "C" if sample.right else "I"}},
            "metadata": sample.problem or {},
        }

    log = {"version": 2, "eval": {"model": MODEL}, "samples": [*map(entry, range(len(samples)), samples)]}
    _file(folder, "log.json").write_text(json.dumps(log))
    return [folder]


def evalscope(folder, samples):
    predictions, reviews = [], []
    for number, sample in enumerate(samples):
        messages = [{"role": "user", "content": sample.question}, sample.message]
        output = {"model": MODEL, "choices": [{"message": sample.message, "stop_reason": "stop"}]}
        shared = {"index": number, "messages": messages}
        predictions.append(shared | {"model": MODEL, "model_output": output, "metadata": sample.problem})
        score = {"score": {"value": {"accuracy": float(sample.right)}}, "sample_metadata": sample.problem}
        targets = sample.target if isinstance(sample.target, list) else [sample.target]
        reviews.append(shared | {"target": targets, "sample_score": score})
    write_lines(_file(folder, f"predictions/{MODEL}/task.jsonl"), predictions)
    write_lines(_file(folder, f"reviews/{MODEL}/task.jsonl"), reviews)
    report = {"name": "task", "metrics": [{"name": "accuracy"}, {"name": "f1"}]}
    _file(folder, f"reports/{MODEL}/task.json").write_text(json.dumps(report))
    return [folder]


def lighteval(folder, samples):
    def row(number, sample):
        doc = {"query": sample.question, "choices": [sample.target], "gold_index": 0, "id": str(number)}
        return {
            "doc": doc | {"specific": sample.problem},
            "metric": {"extractive_match": float(sample.right)},
            "model_response": {"input": sample.question, "text": [sample.tagged], "reasonings": []},
        }

    table = pa.Table.from_pylist([*map(row, range(len(samples)), samples)])
    pq.write_table(table, _file(folder, f"details/{MODEL}/{_DATE}/details_task_{_DATE}.parquet"))
    _file(folder, f"results/{MODEL}/results_{_DATE}.json").write_text('{"config_general": {}, "results": {}}')
    return [folder]


def opencompass(folder, samples):
    """Its HumanEval predictions only name their problems, so the file of problems is given too."""

    def gold(sample):
        if not sample.problem:
            return sample.target
        return sample.tests if "test_list" in sample.problem else sample.problem["task_id"]

    predictions = {
        number: {
            "origin_prompt": [{"role": "HUMAN", "prompt": s.question}],
            "prediction": s.tagged,
            "gold": gold(s),
        }
        for number, s in enumerate(samples)
    }
    details = [{"prompt": [sample.question], "correct": [sample.right]} for sample in samples]
    _file(folder, f"run/predictions/{MODEL}/task.json").write_text(json.dumps(predictions, indent=4))
    _file(folder, f"run/results/{MODEL}/task.json").write_text(
        json.dumps({"accuracy": 1, "details": details})
    )
    _file(folder, "run/summary/summary.csv").write_text(f"dataset,metric,{MODEL}\ntask,accuracy,50\n")
    problems = {s.problem["task_id"]: s.problem for s in samples if s.problem and "test" in s.problem}
    return [
        folder / "run",
        *([write_lines(folder / "HumanEval.jsonl", problems.values())] if problems else []),
    ]


def verl(folder, samples):
    def line(sample):
        truth = {"target": sample.target} if isinstance(sample.target, list) else sample.target
        return {
            "input": f"system\nBe brief.\nuser\n{sample.question}\nassistant\n",
            "output": sample.tagged,
            "gts": sample.tests if sample.problem else truth,
            "score": 1.0 if sample.right else -1.0,
            "step": 4,
        }

    return [write_lines(_file(folder, "4.jsonl"), map(line, samples))]


WRITERS = (lm_eval, inspect, evalscope, lighteval, opencompass, verl)

"""Reads the `samples_*.jsonl` of lm-evaluation-harness, as `evaluator.py` of version 0.4.13 logs them."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from cotgold.readers.columns import USUAL_NAMES, Cell, Columns
from cotgold.readers.harnesses.layout import (
    Layout,
    Record,
    cells_at,
    completed,
    kept,
    main_grade,
    with_target,
)
from cotgold.readers.markers import split_reasoning
from cotgold.readers.references import code_tests, texts_of
from cotgold.readers.replies import read_request
from cotgold.readers.values import unpacked
from schemas.files.json_stream import read_json
from schemas.files.rows import FieldFault, Problem, Row, dig

KEYS = ({"doc_id", "doc", "resps"},)

_FILE_NAME = re.compile(r"samples_(.+)_(\d{4}-\d\d-\d\dT[\d.-]+\d)\.jsonl?(\.\w+)?")
_RERUN = "run the task again without think_end_token and enable_thinking in its model_args"
_COMPARING = re.compile("match|acc|f1|^em$|verify")


def layout(record: Record) -> Layout:
    samples = dig(record, "resps", 0)
    if not isinstance(samples, list) or not all(isinstance(sample, str) for sample in samples):
        message = "contains log-likelihoods, not generated text; run a task of the generate_until kind"
        raise FieldFault("resps", message)
    if record.get("think_end_token") and not any(
        split_reasoning(sample).marking in ("both", "closing") for sample in samples
    ):
        raise FieldFault(
            "resps", f"the harness stripped the reasoning, because think_end_token was set; {_RERUN}"
        )
    doc = record["doc"] if isinstance(record["doc"], dict) else {}
    cells = cells_at(record, model="model")
    cells |= {"question": Cell("arguments", _prompt(record, doc)), "response": Cell("resps", samples)}
    grade = main_grade(record) if len(samples) == 1 else None
    rest = kept(source_id=record["doc_id"], task=record.get("task"), source_correct=grade)
    may_strip = f"if think_end_token was set, the harness stripped it: {_RERUN}"
    found = Layout("lm-evaluation-harness", cells, rest, may_strip=may_strip)
    return with_target(found, Cell("target", _target(record, doc)), Cell("doc", _problem(record, doc)))


def rows(path: Path, lines: Iterable[Row | Problem]) -> Iterator[Row | Problem]:
    shared = {}
    if named := _FILE_NAME.fullmatch(path.name):
        shared["task"] = named[1]
        if (results := path.with_name(f"results_{named[2]}.json")).is_file():
            run = read_json(results)
            shared["model"] = dig(run, "model_name")
            shared["doc_to_choice"] = dig(run, "configs", named[1], "doc_to_choice")
            setting = r"""think_end_token['"]?[=:] ?(?!None)[^ ,]"""
            shared["think_end_token"] = bool(re.search(setting, str(dig(run, "config", "model_args"))))
    # The harness writes every sample once for each of the task's answer filters.
    filters: dict[str, Any] = {}
    for row in completed(lines, lambda _: shared):
        record = row.value if isinstance(row, Row) else None
        if filters.setdefault(str(dig(record, "doc_id")), dig(record, "filter")) == dig(record, "filter"):
            yield row


def _prompt(record: Record, doc: Record) -> Any:
    prompt = dig(record, "arguments", "gen_args_0", "arg_0") or dig(record, "arguments", 0, 0)
    prompt = prompt[0] if isinstance(prompt, list) and len(prompt) == 1 else prompt
    # A chat API's prompt is a JSON text of messages.
    prompt = unpacked(Cell("arguments", prompt)).value if str(prompt)[:2] == "[{" else prompt
    found = Columns(doc).peek(USUAL_NAMES["question"], filled=True)
    asked = found.value if found else None
    # Few-shot examples would make all questions near copies of each other.
    if isinstance(prompt, str) and isinstance(asked, str) and not read_request(prompt) and asked in prompt:
        start = prompt.rindex(asked)
        return prompt if prompt.count("```", 0, start) % 2 and code_tests(doc) else prompt[start:]
    return prompt or asked


def _problem(record: Record, doc: Record) -> Record:
    """MBPP+ has more tests than the harness runs, which are those in the target."""
    return doc | {"test": record.get("target")} if "test_list" in doc and record.get("target") else doc


def _target(record: Record, doc: Record) -> Any:
    """The harness writes every target as text: a list of accepted answers, an index, or a dummy."""
    target = record.get("target")
    index = int(str(target)) if str(target).isdecimal() and len(str(target)) < 4 else None
    if index is not None and isinstance(choice := dig(record, "doc_to_choice", index), str):
        return choice
    if str(target) == "0":
        metrics = texts_of(record.get("metrics"))
        compared = not metrics or any(map(_COMPARING.search, metrics))
        if "instruction_id_list" in doc or not (compared or str(target) in map(str, doc.values())):
            return None
    # What the dataset itself has as text is one answer, such as a list that a program returns.
    return target if target in doc.values() else texts_of(target) or target

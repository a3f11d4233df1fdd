"""Reads OpenCompass's `predictions/MODEL/DATASET.json`, by `openicl/icl_inferencer` of version 0.5.4."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from cotgold.readers.columns import Cell
from cotgold.readers.harnesses.layout import Layout, Record, cells_at, completed, kept, with_target, without
from cotgold.readers.references import code_tests
from cotgold.readers.values import as_grade
from schemas.files.json_stream import read_json
from schemas.files.rows import OtherFile, Problem, Row, dig, objects

KEYS = ({"origin_prompt", "prediction"},)

_TASK_ID = re.compile(r"(?:HumanEval|Mbpp)/\d+")


def layout(record: Record) -> Layout:
    cells = cells_at(record, question="origin_prompt", response="prediction")
    if turns := objects(record["origin_prompt"]):
        messages = [{"role": t.get("role"), "content": t.get("prompt", t.get("content"))} for t in turns]
        cells["question"] = Cell("origin_prompt", messages)
    if isinstance(dig(record, "prediction", "prediction"), str | list):
        cells |= cells_at(record, response="prediction.prediction")
    gold = record.get("gold")
    found = Layout("OpenCompass", cells, without(record, "origin_prompt", "prediction", "gold"))
    if _TASK_ID.fullmatch(str(gold)):
        # The harness looks the tests up by this id, in a file of its own.
        note = (
            "gold only names a problem, whose tests are not in this file, so verdicts are undecided; before "
            "judging, import it together with the file of problems, such as HumanEval.jsonl.gz"
        )
        return found._replace(
            rest=found.rest | {"task_id": gold}, notes=() if code_tests(record) else (note,)
        )
    return with_target(found, Cell("gold", dig(gold, "test_list_2") or gold), Cell("gold", gold))


def rows(path: Path, lines: Iterable[Row | Problem]) -> Iterator[Row | Problem]:
    """The model is named by the folder, and the grades are in `results/`."""
    path = path.absolute()
    if path.parent.parent.name != "predictions":
        return iter(lines)
    results = path.parents[2] / "results" / path.parent.name / path.name
    grades = _grades(dig(read_json(results), "details")) if results.is_file() else {}
    shared = {"model": path.parent.name, "task": path.stem}
    return completed(
        lines, lambda record: shared | kept(source_correct=grades.get(str(record.get("source_id"))))
    )


def refuse_results(path: Path, document: Record) -> None:
    """`results/` repeats each prediction beside its grade."""
    folder = path.absolute().parent
    predictions = folder.parent.parent / "predictions" / folder.name
    if "details" in document and folder.parent.name == "results" and predictions.is_dir():
        raise OtherFile(f"it contains OpenCompass's scores. They are read with the files in {predictions}.")


def _grades(details: Any) -> dict[str, bool | None]:
    """By the prediction's number. Repeated runs of a dataset follow each other, and share one detail."""
    if isinstance(details, dict):
        return {number: as_grade(_correct(detail)) for number, detail in details.items()}
    grades = {}
    for number, detail in enumerate(objects(details)):
        runs = _correct(detail)
        for run, grade in enumerate(runs if isinstance(runs, list) else [runs]):
            grades[str(run * len(details) + number)] = as_grade(grade)
    return grades


def _correct(detail: Any) -> Any:
    found = (dig(detail, key) for key in ("correct", "is_correct", "cascade_correct"))
    return next((grade for grade in found if grade is not None), None)

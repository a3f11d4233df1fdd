"""Reads evalscope's `predictions/` and `reviews/`, by `api/evaluator/cache.py` of version 1.14.1.

Earlier 1.x versions keep the question only in the review's `input`, as Markdown.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from cotgold.readers.columns import Cell
from cotgold.readers.harnesses.layout import (
    Layout,
    Record,
    cells_at,
    completed,
    kept,
    main_grade,
    with_target,
    without,
)
from cotgold.readers.replies import is_conversation, read_conversation
from cotgold.readers.values import as_grade
from schemas.files.json_stream import read_json_rows
from schemas.files.rows import FieldFault, Problem, Row, dig, objects

KEYS = ({"index", "sample_score"}, {"index", "model_output", "messages"})

_ROLE = re.compile(r"(?:\A|\n\n)\*\*(System|User|Assistant|Tool)\*\*: ?\n")


def layout(record: Record) -> Layout:
    messages = objects(record.get("messages"))
    if not is_conversation(messages):
        if not record.get("input"):
            raise FieldFault(
                "input", "the question is in the run's reviews/ folder; put that folder next to predictions/"
            )
        messages = _turns(record["input"]) + messages
    cells = cells_at(record, model="model") | {"messages": Cell("messages", messages)}
    talk = read_conversation(messages)
    if talk.reply and talk.tool_calls:
        # `model_output` is only the last of the model's turns.
        cells |= cells_at(record, finish_reason="model_output.choices.0.stop_reason")
    elif record.get("model_output"):
        cells |= cells_at(record, response="model_output")
    elif not record.get("messages"):
        cells |= cells_at(record, response="sample_score.score.prediction")
    score = dig(record, "sample_score", "score")
    main = dig(score, "value", str(dig(score, "main_score_name")))
    grade = main_grade(dig(score, "value")) if main is None else as_grade(main)
    found = Layout("evalscope", cells, kept(source_id=record.get("index"), source_correct=grade))
    problem = dig(record, "sample_score", "sample_metadata") or record.get("metadata")
    return with_target(found, Cell("target", record.get("target")), Cell("metadata", problem))


def rows(path: Path, lines: Iterable[Row | Problem]) -> Iterator[Row | Problem]:
    """Predictions have the whole reply and no target, so that comes from the reviews."""
    path = path.absolute()
    if path.parent.parent.name not in ("predictions", "reviews"):
        yield from lines
        return
    own = twin(path, "reviews")
    reviews = _reviews(own) if own else _borrowed_reviews(path)
    model = path.parent.name
    others = {dig(_first(other), "model") for other in _alike(path, "predictions") if other != path}

    def details(record: Record) -> Record:
        review = reviews.get(str(record.get("index")), {})
        if not own and record.get("metadata") != dig(review, "sample_score", "sample_metadata"):
            review = {}
        return {"model": model} | review

    for row in completed(lines, details):
        # One name at an API may stand for several models, which only their folders tell apart.
        if isinstance(row, Row) and isinstance(name := dig(row.value, "model"), str) and name in others:
            row = Row(row.where, row.value | {"model": model})
        yield row


def twin(path: Path, folder: str) -> Path | None:
    """evalscope writes each run twice, under `predictions/MODEL/` and `reviews/MODEL/`."""
    parts = path.absolute().parts
    if len(parts) < 4 or parts[-3] not in {"predictions", "reviews"} - {folder}:
        return None
    other = Path(*parts[:-3], folder, *parts[-2:])
    return other if other.is_file() else None


def _reviews(path: Path) -> dict[str, Record]:
    reviews = {}
    for review in objects([row.value for row in read_json_rows(path) if isinstance(row, Row)]):
        graded = review["sample_score"] if isinstance(review.get("sample_score"), dict) else {}
        score = {key: dig(graded, "score", key) for key in ("value", "main_score_name")}
        asked = [turn for turn in objects(review.get("messages")) if turn.get("source") != "generate"]
        reviews[str(review.get("index"))] = {
            "input": review.get("input") or asked,
            "target": review.get("target"),
            "sample_score": graded | {"score": score},
        }
    return reviews


def _borrowed_reviews(path: Path) -> dict[str, Record]:
    """Another model's reviews give the question and the target, if a sample's metadata is unique."""
    reviews = next(map(_reviews, _alike(path, "reviews")), {}) if path.parts[-3] == "predictions" else {}
    marks = {name: dig(review, "sample_score", "sample_metadata") for name, review in reviews.items()}
    counts = Counter(map(repr, marks.values()))
    return {
        name: review | {"sample_score": without(review["sample_score"], "score")}
        for name, review in reviews.items()
        if marks[name] and counts[repr(marks[name])] == 1
    }


def _alike(path: Path, folder: str) -> list[Path]:
    """Each model's file of the same task."""
    files = (model / path.name for model in sorted((path.parents[2] / folder).glob("*")))
    return [file for file in files if file.is_file()]


def _first(path: Path) -> Any:
    return next((row.value for row in read_json_rows(path) if isinstance(row, Row)), None)


def _turns(asked: Any) -> list[Record]:
    if not isinstance(asked, str):
        return objects(asked)
    lead, *pieces = _ROLE.split(asked)
    if lead:
        return [{"role": "user", "content": asked}]
    return [{"role": role, "content": text} for role, text in zip(pieces[::2], pieces[1::2], strict=True)]

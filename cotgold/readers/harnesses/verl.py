"""Reads verl's dumps of rollouts and validation, by `trainer/ppo/ray_trainer.py` of version 0.9.1."""

from cotgold.readers.columns import Cell
from cotgold.readers.harnesses.layout import Layout, Record, kept, with_target, without
from cotgold.readers.references import code_tests
from cotgold.readers.values import as_grade, unpacked
from schemas.files.rows import dig

KEYS = ({"input", "output", "gts"},)


def layout(record: Record) -> Layout:
    """`input` and `output` are usual names, and the prompt is a chat without its special tokens."""
    truth = record["gts"]
    packed = unpacked(Cell("gts", truth)).value
    problem = Cell("gts", packed) if code_tests(packed) else None
    # Search tasks list their accepted answers under `target`, and some coding tasks their assertions.
    truth = None if problem else dig(packed, "target") or dig(packed, "assert_case") or truth
    # A score is a reward, which may be shaped, so only a full or a missing one is a grade.
    score = record.get("acc", record.get("score"))
    rest = without(record, "gts") | kept(source_correct=False if score == -1 else as_grade(score))
    return with_target(Layout("verl", {}, rest), Cell("gts", truth), problem)

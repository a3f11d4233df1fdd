"""Reads verl's dumps of rollouts and validation, by `trainer/ppo/ray_trainer.py` of version 0.9.1."""

from cotgold.readers.columns import Cell
from cotgold.readers.harnesses.layout import Layout, Record, kept, with_target, without
from cotgold.readers.references import texts_of
from cotgold.readers.values import as_grade, unpacked

KEYS = ({"input", "output", "gts"},)


def layout(record: Record) -> Layout:
    """`input` and `output` are usual names, and the prompt is a chat without its special tokens."""
    truth = unpacked(Cell("gts", record["gts"])).value
    # A score is a reward, which may be shaped, so only a full or a missing one is a grade.
    score = record.get("acc", record.get("score"))
    rest = without(record, "gts") | kept(source_correct=False if score == -1 else as_grade(score))
    if not isinstance(truth, dict):
        found, gts = Layout("verl", {}, rest), Cell("gts", record["gts"])
        # verl gives a list no meaning, so it is read like a plain file's.
        return (
            found._replace(cells={"reference": gts}) if isinstance(truth, list) else with_target(found, gts)
        )
    # Search tasks list their accepted answers under `target`, and some coding tasks their assertions.
    target = texts_of(truth.get("target")) or truth.get("assert_case") or truth
    return with_target(Layout("verl", {}, rest), Cell("gts", target), Cell("gts", truth))

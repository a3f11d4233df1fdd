"""Predictions in the shape of the dataset's own rows."""

import json
import shutil

import pytest

from release.reading import open_release
from schemas.annotation import MARKED_FIELDS
from tests.release.workspaces import TRACES, add, read_rows

MINE = {"annotator": "mine", "annotator_kind": "judge"}


@pytest.mark.parametrize("write", ["to_json", "to_parquet"])
def test_rows_written_by_datasets_are_read_as_the_same_labels(released, store, cli, load, tmp_path, write):
    add(store, TRACES.values())
    rows = load(released, "gold", split="dev").map(lambda _: MINE)
    assert any(link["target"] == -1 for links in rows["links"] for link in links)
    getattr(rows, write)(tmp_path / "predictions")
    assert cli("import-labels", tmp_path / "predictions").code == 0
    gold = [row.annotation for row in open_release(released).rows("gold") if row.split == "dev"]
    stored = {annotation.trace_id: annotation for annotation in store.annotations("mine")}
    assert len(stored) == len(gold)
    for expected in gold:
        own = stored[expected.trace_id]
        assert own.model_dump(include=MARKED_FIELDS) == expected.model_dump(include=MARKED_FIELDS)
        assert (own.annotator_kind, own.tier, own.audit, own.metadata) == ("judge", None, None, {})


def test_a_copy_of_a_releases_parquet_file_never_becomes_a_persons_labels(released, store, cli, tmp_path):
    add(store, TRACES.values())
    copy = shutil.copy(min(released.glob("**/gold/**/*.parquet")), tmp_path)
    result = cli("import-labels", copy, "--name", "mine")
    assert result.code == 2 and "write judge for predictions" in result.err
    assert store.raters() == []


def test_copied_columns_that_still_say_human_never_become_a_persons_labels(released, store, cli, tmp_path):
    add(store, TRACES.values())
    needed = ("trace_id", "nodes", "links", "path", "path_ends_at", "annotator_kind")
    rows = [{name: row[name] for name in needed} for row in read_rows(released, "gold")]
    (tmp_path / "predictions.jsonl").write_text("\n".join(map(json.dumps, rows)))
    result = cli("import-labels", tmp_path / "predictions.jsonl", "--name", "mine")
    assert result.code and "write judge for predictions" in " ".join((result.out + result.err).split())
    assert not list(store.annotations("mine"))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda row: row.update(annotator_kind="human"), "write judge for predictions"),
        (lambda row: row.update(sep=row["path"][1:]), "sep: differs from `path`"),
        (lambda row: row["nodes"][1].update(text="Other words."), "nodes.1.text: is 'Other words.'"),
    ],
)
def test_a_row_that_contradicts_itself_is_refused_alone(released, store, cli, tmp_path, change, words):
    add(store, TRACES.values())
    rows = [row | MINE for row in read_rows(released, "gold") if len(row["sep"] or ()) > 1][:3]
    change(rows[1])
    (tmp_path / "predictions.jsonl").write_text("\n".join(map(json.dumps, rows)))
    result = cli("import-labels", tmp_path / "predictions.jsonl")
    assert words in " ".join((result.out + result.err).split())
    assert {a.trace_id for a in store.annotations("mine")} == {rows[0]["trace_id"], rows[2]["trace_id"]}

"""Verifying a release, importing it, and validating a judge against it."""

import json

import pytest

from agreement.splits import question_splits
from benchmark.boards import judge_leaderboard, model_leaderboard
from release import importing as release_import
from release.checksums import write_checksums
from release.reading import names_release, open_release
from release.versions import build_release
from schemas.errors import InputError
from tests.release.workspaces import (
    FEW,
    LABELS,
    TRACES,
    A,
    add,
    by_judge,
    by_person,
    contents,
    judged,
    read_rows,
    rewrite,
)


def edit_json(folder, name, change):
    value = json.loads((folder / name).read_text())
    change(value)
    (folder / name).write_text(json.dumps(value))
    write_checksums(folder)


def edit_card(folder):
    card = folder / "README.md"
    card.write_text(card.read_text().replace("| 13 |", "| 130 |").replace("13 traces", "130 traces"))
    write_checksums(folder)


def move_to_test(folder):
    question = read_rows(folder, "gold")[0]["question"]
    rewrite(folder, "data/silver/test.parquet", lambda rows: rows[0].update(question=question))


GOLD = "data/gold/dev.parquet"
DAMAGE = {
    "differs from its checksum": lambda f: (f / GOLD).write_bytes((f / GOLD).read_bytes()[:-9]),
    "croissant.json is missing": lambda f: (f / "croissant.json").unlink(),
    "extra.parquet has no checksum": lambda f: (f / "data/gold/extra.parquet").write_text(""),
    "is not a known label": lambda f: rewrite(
        f, GOLD, lambda rows: rows[0]["nodes"][0].update(label="Musing")
    ),
    "metrics.r is 0.01": lambda f: rewrite(f, GOLD, lambda rows: rows[1]["metrics"].update(r=0.01)),
    "does not belong in this subset": lambda f: rewrite(
        f, GOLD, lambda r: r[0].update(annotator_kind="model")
    ),
    "it is there twice": lambda f: rewrite(f, GOLD, lambda rows: rows.append(rows[0])),
    "rows, but should have": lambda f: rewrite(f, GOLD, lambda rows: rows.pop()),
    "also in dev": move_to_test,
    "model_leaderboard.0.r is 0.01": lambda f: rewrite(
        f, "data/model_leaderboard/results.parquet", lambda rows: rows[0].update(r=0.01)
    ),
    "label_kappa.value is 0.01": lambda f: edit_json(
        f, "figures/judge_with_gold.json", lambda value: value["label_kappa"].update(value=0.01)
    ),
    "differs from the card that is computed": edit_card,
}


def test_a_sound_release_verifies(copy, cli, tmp_path):
    (copy / ".gitattributes").write_text("")
    result = cli("verify", copy, "--json")
    assert (result.code, result.json["sound"], result.json["rows"]) == (0, True, 67)
    assert not (tmp_path / "workspace").exists()


@pytest.mark.parametrize("words", DAMAGE)
def test_verify_names_the_damage(copy, cli, words):
    DAMAGE[words](copy)
    result = cli("verify", copy)
    assert (result.code, words in result.out) == (1, True), result


def test_other_figures_by_another_cotgold_are_undecided(copy, cli):
    edit_json(copy, "figures/models.json", lambda board: board.update(traces=1))
    edit_json(copy, "release.json", lambda manifest: manifest["made_by"].update(cotgold="0.0.1"))
    result = cli("verify", copy)
    assert (result.code, "Another version of cotgold" in result.out) == (3, True)


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda f: edit_json(f, "release.json", lambda m: m.update(format=99, new=1)), "Upgrade cotgold"),
        (lambda f: (f / "release.json").write_text("[1"), "not the manifest"),
        (lambda f: (f / "release.json").unlink(), "has no release.json"),
        (lambda f: (f / "SHA256SUMS").unlink(), "has no SHA256SUMS"),
        (lambda f: (f / "SHA256SUMS").write_text(f"{'0' * 64}  ../outside\n"), "Line 1"),
        (DAMAGE["differs from its checksum"], "differs from its checksum"),
        (lambda f: ((f / GOLD).write_text("text"), write_checksums(f)), "not a Parquet file"),
        (lambda f: rewrite(f, GOLD, lambda rows: rows[0].update(reasoning=None)), "reasoning"),
    ],
)
def test_the_reader_refuses(copy, damage, words):
    damage(copy)
    with pytest.raises(InputError, match=words):
        list(open_release(copy).reference())


def test_a_source_that_is_no_release(cli, tmp_path):
    assert "lab/set@VERSION" in cli("verify", "lab/set").err
    assert "is not a folder" in cli("verify", tmp_path / "absent").err
    assert [names_release(word) for word in ("lab/set@1", str(tmp_path), A)] == [True, True, False]


def test_a_judge_is_never_its_own_reference(store):
    release = open_release(build_release(judged(store), "1").folder)
    for same in ({"avoid": ["judge-1"]}, {"fingerprints": [store.rater("judge-1").judge.fingerprint]}):
        with pytest.raises(InputError, match="judge under test"):
            release.reference(**same)
    others = [LABELS[i].model_copy(update={"annotator": "other-model"}) for i in FEW[:3]]
    add(store, [LABELS[FEW[0]], LABELS[FEW[5]], *others])
    rows = open_release(build_release(store, "2").folder).reference()
    assert sorted((row.trace.id, row.annotation.annotator) for row in rows) == sorted(
        [(FEW[5], "example-labels"), *((i, "other-model") for i in FEW[:3])]
    )


def test_an_imported_release_gives_the_same_leaderboards_and_rows(released, store, cli):
    assert "28 traces and 67 annotations" in cli("import-release", released).out
    release = open_release(released)
    assert model_leaderboard(store, "judge-1").model_dump(mode="json") == release.json("figures/models.json")
    assert judge_leaderboard(store).model_dump(mode="json") == release.json("figures/judges.json")

    again = build_release(store, "1.1")
    assert again.manifest.previous == "1.0"
    assert {(c.added, c.changed, c.removed) for c in again.manifest.changes.values()} == {(0, 0, 0)}
    tables = [
        {n: b for n, b in contents(f).items() if n.startswith("data/")} for f in (released, again.folder)
    ]
    assert tables[0] == tables[1]
    assert "with different contents" in cli("release", "1.0").err

    add(store, [by_person("boats-concise", A)])
    rows = read_rows(build_release(store, "1.2").folder, "annotators")
    assert [row["annotator"] for row in rows if row["trace_id"] == "boats-concise"] == ["annotator-04"]


def test_an_import_takes_over_the_splits(tmp_path, store, cli):
    from agreement.splits import remember_splits
    from cotgold.store import Store

    splits = dict.fromkeys(("dice", "van", "acid"), "test")
    with Store(tmp_path / "first") as first:
        remember_splits(judged(first), splits)
        assert cli("import-release", build_release(first, "1").folder).code == 0
    assert question_splits(store) == splits


def test_an_import_needs_an_empty_workspace_and_a_sound_release(copy, released, store, cli):
    DAMAGE["is not a known label"](copy)
    assert "Nothing was imported" in cli("import-release", copy).err
    assert store.trace_ids() == []
    add(store, [TRACES[FEW[0]]])
    assert "is not empty" in cli("import-release", released).err


def test_an_interrupted_import_is_finished_by_the_rerun(released, store):
    def interrupt(what, *_):
        if what == "Importing":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        release_import.import_release(store, released, interrupt)
    assert len(store.trace_ids()) == 13
    release_import.import_release(store, released)
    assert sum(rater.annotations for rater in store.raters()) == 67


def test_a_judge_is_validated_against_a_released_campaign(released, store, cli):
    add(store, TRACES.values())
    add(
        store,
        [
            *(by_judge(i, "old") for i in TRACES),
            *(a.model_copy(update={"annotator": "new"}) for a in LABELS.values()),
        ],
    )
    result = cli("validate", "new", "--baseline", "old", "--gold", released, "--json")
    blind_dev = [
        row for row in read_rows(released, "gold") if (row["split"], row["gold_origin"]) == ("dev", "blind")
    ]
    assert (result.code, result.json["traces"], result.json["basis"]) == (0, len(blind_dev), "blind")
    kappa = result.json["figures"]["label_kappa"]
    assert kappa["baseline"]["value"] < kappa["judge"]["value"] > 0.95


def test_a_reworded_note_does_not_hide_a_changed_figure(copy, cli):
    path = copy / "figures/among_people.json"
    figures = json.loads(path.read_text())
    figures["notes"][0], figures["label_kappa"]["value"] = "Other words.", 0.123
    path.write_text(json.dumps(figures))
    write_checksums(copy)
    assert "label_kappa.value is 0.123" in cli("verify", copy).out

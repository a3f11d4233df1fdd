"""The open set as a benchmark: validating, ranking judges, sharing people's labels and releasing."""

import json
import shutil
from pathlib import Path

import pytest

from agreement.splits import remember_splits
from annotate.differences import content_digest
from benchmark.open_set.index import open_set
from cotgold import Annotation, Trace
from cotgold.store import Store
from scripts.llm_stand_in import StandIn
from tests.annotate.servers import prefilled
from tests.benchmark.open_set.miniature import COMMIT, location
from tests.support import EXAMPLES, read_lines

ONLY_A_THRESHOLD = ("--min", "label_kappa=0", "--json")


def ids_in(split):
    return sorted(trace.id for trace in open_set().labelled("open:eval", split))


@pytest.fixture
def llm(traces, cli, tmp_path, monkeypatch):
    """A stand-in that replays the silver labels, and the TOML file of a judge with prices."""
    pairs = [(Trace(**traces[i]), labels) for i, labels in open_set().labels["silver"].items()]
    with StandIn(pairs) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        cli("prompts", tmp_path / "mine", "--model", "any")
        with (settings := tmp_path / "mine" / "judge.toml").open("a") as file:
            file.write("\n[prices]\ninput = 1.0\noutput = 4.0\n")
        yield server, settings


def test_validate_works_from_an_empty_workspace_and_estimates_first(cli, store, llm):
    server, settings = llm
    command = ("validate", settings, "--gold", "open:eval")
    estimate = cli(*command, "--dry-run", "--json")
    assert (estimate.code, server.requests, estimate.json["traces"]) == (0, [], 7)
    assert [(run["name"], run["traces"]) for run in estimate.json["runs"]] == [("mine", 7), ("local", 7)]
    cost = estimate.json["usage"]["cost"]
    repeated = cli(*command, "--dry-run", "--repeats", "2", "--json").json
    assert repeated["usage"]["cost"] == pytest.approx(3 * cost)

    result = cli(*command, "--json").json
    assert (result["gold"], result["split"], result["basis"]) == ("open:eval", "dev", "silver")
    assert store.trace_ids() == store.annotated_ids("mine") == ids_in("dev")
    assert 0.5 < cost / result["judge"]["usage"]["cost"] < 2
    assert result["figures"]["label_kappa"]["difference"]["value"] > 0
    assert "mine: 0 of 7 traces to judge" in cli(*command, "--dry-run").out


def test_a_dry_run_leaves_the_workspace_as_it_was_and_says_what_a_real_one_adds(cli, store, llm, tmp_path):
    cli("import", EXAMPLES / "traces.jsonl")
    before, command = store.trace_ids(), ("validate", llm[1], "--gold", "open:eval")
    result = cli(*command, "--dry-run", "--json").json
    assert (store.trace_ids(), store.raters(), list(store.memory("splits").items())) == (before, [], [])
    assert "this adds 7 traces" in result["notes"][0] and "audits and releases" in result["notes"][0]

    cli("import", "open:eval", "-w", tmp_path / "held")
    shutil.rmtree(tmp_path / "mirror")
    held = cli(*command, "--dry-run", "--json", "-w", tmp_path / "held").json
    assert (held["runs"], held["notes"]) == (result["runs"], [])


def test_the_splits_are_the_open_sets_whatever_the_workspace_holds(cli, store, traces, tmp_path):
    command = ("validate", "local", "--gold", "open:eval", *ONLY_A_THRESHOLD)
    cli("import", EXAMPLES / "traces.jsonl")
    remember_splits(store, {q: "dev" if s == "test" else "test" for q, s in open_set().splits.items()})
    crowded, empty = cli(*command).json, cli(*command, "-w", tmp_path / "empty").json
    assert store.annotated_ids("local") == ids_in("dev")
    assert crowded["figures"] == empty["figures"]
    assert any("already has a different split" in note for note in crowded["notes"])
    assert ["audits and releases" in " ".join(own["notes"]) for own in (crowded, empty)] == [True, False]
    assert cli(*command, "--split", "test").json["test_looks"] == 1


def test_a_copy_of_the_users_question_takes_its_split_so_that_a_release_goes_on(cli, store, traces, tmp_path):
    cli("import", EXAMPLES / "traces.jsonl", "--license", "MIT")
    cli("import-labels", EXAMPLES / "annotations.jsonl")
    own = {q.partition("/")[2]: "dev" if s == "test" else "test" for q, s in open_set().splits.items()}
    remember_splits(store, own)
    assert "already has a different split" in cli("import", "open:all").err
    assert all(split == own[question.split("/")[-1]] for question, split in store.splits().items())
    assert cli("release", "1", "--judge", "silver").code == 0

    command = ("validate", "local", "--gold", "open:eval", "--split", "test", *ONLY_A_THRESHOLD)
    assert cli(*command).json["traces"] == len(ids_in("test"))
    assert store.annotated_ids("local") == ids_in("test")


def test_missing_traces_are_counted_in_the_result(cli, traces, tmp_path):
    (tmp_path / "mirror" / location("example-verbose")).unlink()
    result = cli("validate", "local", "--gold", "open:eval", *ONLY_A_THRESHOLD).json
    assert result["traces"] == 4 and any("3 of the 7 traces are missing" in note for note in result["notes"])


def test_the_estimate_warns_of_traces_that_a_comparison_with_the_embedded_judge_leaves_out(cli, llm):
    for gold, warned in (("open:gsm8k", True), ("open:eval", False)):
        said = cli("validate", llm[1], "--gold", gold, "--dry-run").err
        assert ("trained on 7 of these 14 traces" in said, "judge was trained" in said) == (warned, warned)


def test_limit_samples_the_gold(cli, store, traces):
    result = cli("validate", "local", "--gold", "open:eval", "--limit", 3, *ONLY_A_THRESHOLD).json
    assert (len(store.annotated_ids("local")), result["left_out"]) == (3, {"beyond --limit": 4})


def test_with_no_gold_validate_points_to_the_open_set_and_repeats_need_none(cli, llm):
    server, settings = llm
    for extra in ([], ["--repeats", "1"]):
        result = cli("validate", settings, *extra)
        assert result.code == 2 and "--gold open:eval" in result.err
    cli("import", "open:train")
    result = cli("validate", settings, "--repeats", 1, "--limit", 3, "--json")
    kappa = result.json["repeatability"]["agreement"]
    assert (result.code, kappa["scopes"]["label_kappa"]["traces"]) == (3, 3)
    assert kappa["label_kappa"]["value"] == pytest.approx(1)
    assert len(server.requests) == 2 * result.json["repeatability"]["usage"]["calls"]


@pytest.mark.parametrize("gold", ["silver", "open:eval"])
def test_the_judges_leaderboard_takes_a_split(cli, traces, gold):
    cli("validate", "local", "--gold", "open:eval", "--split", "test", *ONLY_A_THRESHOLD)
    cli("import", "open:eval")
    test, both = (
        cli("leaderboard", "judges", "--gold", gold, *split, "--json").json
        for split in (["--split", "test"], [])
    )
    assert (test["gold_traces"], both["gold_traces"]) == (len(ids_in("test")), len(ids_in("all")))
    ranks = [next(row["rank"] for row in board["rows"] if row["name"] == "local") for board in (test, both)]
    assert ranks[0] and not ranks[1]
    assert "test split" in test["caveats"][0] and "silver labels" in test["caveats"][1]
    if gold == "open:eval":
        ceiling = test["rows"][-1]
        assert (ceiling["name"], ceiling["rank"], ceiling["gold_missed"]) == ("silver-second", None, 0)
        assert ceiling["figures"]["score"]["value"] == pytest.approx(1)


@pytest.fixture
def audited(cli, traces, tmp_path):
    """Two scripted annotators submit the silver labels of open traces, and of one trace of the lab's own."""
    cli("import", "open:gsm8k")
    terms = ("-a", "Ada Example", "-a", "grace@example.org", "--judge", "silver", "--practice", 0)
    push = (
        "annotate",
        "push",
        "--count",
        10,
        "--blind",
        0,
        "--overlap",
        0.3,
        "--to-files",
        tmp_path / "tasks",
    )
    assert cli(*push, *terms).code == 0
    tasks = [task for file in (tmp_path / "tasks").glob("*.json") for task in json.loads(file.read_text())]
    done = {"lead_time": 60, "updated_at": "2030-01-01T00:00:00Z"}
    lines = [{"data": task["data"], "annotations": [done | {"result": prefilled(task)}]} for task in tasks]
    (tmp_path / "done.json").write_text(json.dumps(lines))
    assert cli("annotate", "pull", tmp_path / "done.json").code == 0


def gold_of(folder):
    with Store(folder) as store:
        found = store.gold()
    facts = {
        a.trace_id: (a.nodes, a.links, a.path, a.tier.origin, a.tier.review, a.audit.selection)
        for a in found.annotations
    }
    return facts, found.unresolved


def add_blind_disputes(store):
    """Two blind readings of each of three more traces differ. One ruling stands, and one is outdated."""
    unlabelled = sorted(set(store.trace_ids()) - {a.trace_id for a in store.gold().annotations})
    selection = {"method": "random", "probability": 0.125, "question_traces": 2}
    audit = {"condition": "blind", "selection": selection, "comment": "Ask Ada's cat"}
    for settled, silver in zip((2, 1, 0), store.annotations("silver", unlabelled), strict=False):
        line = silver.to_exchange() | {"annotator_kind": "human", "audit": audit}
        other = [
            {**line["nodes"][0], "label": "Irrelevant-or-Redundant", "sublabel": None},
            *line["nodes"][1:],
        ]
        both = [
            Annotation(**line | {"annotator": "Ada Example"}),
            Annotation(**line | {"annotator": "grace@example.org", "nodes": other}),
        ]
        ruling = {"annotator": "lead:adjudicator", "audit": audit | {"role": "adjudicator"}}
        ruling["settles"] = list(map(content_digest, both[:settled]))
        store.add_annotations([*both, *[Annotation(**line | ruling)] * bool(settled)])


def test_shared_labels_give_anyone_the_same_gold(cli, store, traces, audited, tmp_path):
    add_blind_disputes(store)
    private = Trace(**traces[ids_in("dev")[0]] | {"id": "private"})
    labels = open_set().labels["silver"][ids_in("dev")[0]]
    store.add_traces([private])
    by_person = {"trace_id": "private", "annotator": "Ada Example", "annotator_kind": "human"}
    store.add_annotations(
        [Annotation(**labels.to_exchange() | by_person | {"audit": {"condition": "blind"}})]
    )
    gold, unresolved = gold_of(store.folder)
    del gold["private"]
    assert {facts[3:5] for facts in gold.values()} == {
        ("assisted", "single"),
        ("assisted", "double"),
        ("blind", "adjudicated"),
    }
    assert len(unresolved) == 2 and all(facts[5].probability for facts in gold.values())

    result = cli("export", "--share", "north", "-o", file := tmp_path / "north.jsonl")
    assert result.code == 0 and "1 trace outside the open set" in result.err
    text = file.read_text()
    assert not any(word in text for word in ("Ada", "grace", "lead", "private", "Ask"))
    assert not any(trace["reasoning"][:25] in text for trace in traces.values())

    other = ("-w", tmp_path / "other")
    assert "open:gsm8k" in cli("import-labels", file, *other).err
    cli("import", "open:all", *other)
    assert cli("import-labels", file, *other).code == 0
    assert gold_of(tmp_path / "other") == (gold, unresolved)

    release = ("release", "--skip-problems", *other)
    (about := tmp_path / "about.md").write_text("The labels are by North.")
    assert "labels that north shared" in cli(*release, "1", "--author", "Northern Lab").err
    credited = cli(*release, "2", "--about", about)
    assert credited.code == 0 and "north shared" not in credited.err

    # Passed on by a second lab, the same people keep their names, so nobody counts twice.
    cli("export", "--share", "south", "-o", tmp_path / "south.jsonl", *other)
    assert read_lines(tmp_path / "south.jsonl") == read_lines(file)
    assert "were shared from this workspace" in cli("import-labels", file).err
    assert "Use --share north" in cli("export", "--share", "east", "-o", file).err


@pytest.mark.parametrize(("lab", "message"), [("My Lab", "cannot name a lab"), ("lab", "No person has")])
def test_sharing_says_what_is_wrong(cli, tmp_path, lab, message):
    result = cli("export", "--share", lab, "-o", tmp_path / "out.jsonl")
    assert result.code == 2 and message in result.err


def test_a_release_credits_each_source_and_leaves_out_the_unlicensed(cli, traces):
    cli("import", "open:all")
    assert cli("release", "1", "--json").json["judge"] == "silver"
    cli("judge")
    built = cli("release", "2", "--json").json
    assert (built["judge"], built["left_out"]) == ("local", {"unlicensed": 3})
    card = Path(built["folder"], "README.md").read_text(encoding="utf-8")
    link = f"[lab/traces](https://github.com/lab/traces/tree/{COMMIT})"
    assert f"| gsm8k | {link} | MIT | 23 |\n| math500 | {link} | MIT | 2 |\n\n" in card
    assert "| economy |" not in card and "no gold labels" in card
    assert cli("verify", built["folder"]).code == 0

"""The audit through task and export files, which needs no server."""

import json

import pytest

from annotate.audit.state import AuditState
from annotate.gold import find_gold
from tests.annotate.samples import content, edited, fill, marks, result_of
from tests.annotate.servers import prefilled

TWO = ("-a", "annotator-a", "-a", "annotator-b")


@pytest.fixture
def push(cli, tmp_path):
    """Pushes to files, and returns each file's tasks by its name."""

    def run(*options):
        pushed = cli("annotate", "push", "--to-files", tmp_path / "tasks", *options)
        assert pushed.code == 0, pushed.err
        return {path.stem: json.loads(path.read_text()) for path in sorted(tmp_path.glob("tasks/*.json"))}

    return run


@pytest.fixture
def pull(cli, tmp_path):
    def run(tasks, *options):
        (tmp_path / "export.json").write_text(json.dumps(tasks))
        return cli("annotate", "pull", tmp_path / "export.json", *options)

    return run


def submitted(task, result=None, minute=0, seconds=60):
    done = {"result": prefilled(task) if result is None else result, "lead_time": seconds}
    return {"data": task["data"], "annotations": [done | {"updated_at": f"2030-01-01T00:{minute:02}:00Z"}]}


def ids(tasks):
    return [task["data"]["trace_id"] for task in tasks]


def test_new_and_returned_tasks_go_in_new_files(store, push, pull):
    fill(store, 6)
    first = push("--count", 2, "--blind", 0)
    assert push() == first
    assert "--to-files" in pull([submitted(first["lead-1"][0], result_of(path=(1,)))]).err
    files = push("--count", 3)
    assert files["lead-1"] == first["lead-1"]
    assert [task["data"]["kind"] for task in files["lead-2"]] == ["returned", "assisted"]


def test_an_older_export_undoes_nothing(store, push, pull):
    fill(store, 1)
    (task,) = push("--blind", 0)["lead-1"]
    pull([submitted(task, result_of("XIIVRF"), minute=5)])
    assert pull([submitted(task)], "--json").json["unchanged"] == 1
    assert [content(a) for a in store.annotations("lead")] == [content(marks(letters="XIIVRF"))]


def test_layers_that_were_not_asked_for_are_neither_sent_nor_kept(store, push, pull):
    fill(store, 1)
    (task,) = push("--blind", 0, "--no-links", "--no-sublabels")["lead-1"]
    assert {item.get("from_name") for item in prefilled(task)} == {"label", "answer", "final_verdict"}
    pull([submitted(task, result_of())])
    (gold,) = find_gold(store).annotations
    assert (gold.layers, gold.links) == (("boundaries", "labels", "answers", "path"), ())
    assert {node.sublabel for node in gold.nodes} == {None}


def test_a_trace_flagged_as_bad_is_neither_gold_nor_sent_back(store, push, pull):
    fill(store, 1)
    (task,) = push("--blind", 1)["lead-1"]
    flag = {"type": "choices", "from_name": "flags", "value": {"choices": ["bad_trace"]}}
    pulled = pull([submitted(task, [*prefilled(task), flag])], "--json").json
    assert (pulled["returned"], pulled["flags"][0]["message"]) == (0, "bad_trace")
    assert find_gold(store).annotations == []


def test_flags_are_printed_in_words(cli, store, push, pull):
    fill(store, 1)
    (task,) = push("--blind", 1)["lead-1"]
    flag = {"type": "choices", "from_name": "flags", "value": {"choices": ["bad_trace"]}}
    for out in (pull([submitted(task, [*prefilled(task), flag])]).out, cli("annotate", "status").out):
        assert "marked the trace as unusable" in out and "bad_trace" not in out


def test_a_ruling_that_was_overwritten_is_asked_for_again(cli, store, pull, tmp_path):
    fill(store, 1)
    store.add_annotations([marks(by="annotator-a", kind="human")])
    for number, letters in enumerate(("XIIVRF", "SIIVRF", "XIIVRF"), 1):
        store.add_annotations([marks("t0", letters, "annotator-b", "human")])
        assert find_gold(store).unresolved == ["t0"]
        cli("annotate", "adjudicate", "--to-files", tmp_path)
        (task,) = json.loads((tmp_path / f"lead-adjudication-{number}.json").read_text())
        pull([submitted(task, result_of(), minute=number)])
        assert find_gold(store).unresolved == []


def test_bad_records_are_named_and_the_good_ones_kept(store, push, pull):
    fill(store, 3)
    good, spoilt, undated = push("--blind", 0)["lead-1"]
    export = [
        submitted(good),
        submitted(spoilt, edited(result_of(), "n0", start="first")),
        {"data": undated["data"], "annotations": [{"result": []}]},
        {"data": {"text": "someone else's"}},
    ]
    pulled = pull(export)
    assert (pulled.code, store.annotated_ids("lead")) == (1, ids([good]))
    for named in ("result.0.value.start", "annotations.0.updated_at", "not from this workspace"):
        assert named in pulled.err
    assert "no task of this workspace" in pull(export[3:]).err


def test_an_empty_export_is_not_blamed_for_a_bad_record_in_another(cli, store, push, tmp_path):
    fill(store, 2)
    spoilt, good = push("--blind", 0)["lead-1"]
    exports = {
        tmp_path / "spoilt.json": [submitted(spoilt, edited(result_of(), "n0", start="first"))],
        tmp_path / "empty.json": [],
        tmp_path / "good.json": [submitted(good)],
    }
    for path, tasks in exports.items():
        path.write_text(json.dumps(tasks))
    pulled = cli("annotate", "pull", *exports)
    assert (pulled.code, store.annotated_ids("lead")) == (1, ids([good]))
    assert "empty.json is empty" in pulled.err


def test_suspects_are_recorded_as_such(store, push, pull):
    fill(store, 6)
    for number, confidence in enumerate((0.9, 0.2, 0.8, 0.4, 0.7, 0.6)):
        nodes = [node.model_copy(update={"confidence": confidence}) for node in marks().nodes]
        store.add_annotations([marks(f"t{number}", nodes=nodes)])
    store.add_annotations(
        [marks(f"t{i}", way, "other", "model") for i, way in ((0, "XIIVRF"), (4, "XIIXXF"))]
    )
    assert ids(push("--choose", "uncertain", "--count", 2, "--blind", 0)["lead-1"]) == ["t1", "t3"]
    assert ids(push("--choose", "disagreement", "--against", "other", "--count", 1)["lead-2"]) == ["t4"]
    files = push("--trace", "t5")
    assert push("--choose", "uncertain") == files
    pull([submitted(task) for tasks in files.values() for task in tasks])
    chosen = {a.trace_id: a.audit.selection for a in store.annotations("lead")}
    assert [selection.method for selection in chosen.values()] == [
        "uncertain",
        "uncertain",
        "disagreement",
        "listed",
    ]
    assert {selection.probability for selection in chosen.values()} == {None}
    push("--count", 6)
    assert {(a.audit.selection.method, a.audit.selection.probability) for a in store.annotations("lead")} == {
        ("random", 1)
    }


def test_a_trace_that_the_judge_failed_on_stays_in_the_sample(cli, store, tmp_path):
    traces = fill(store, 2)
    store.add_traces([traces[0].model_copy(update={"id": "unjudged"})])
    pushed = cli("annotate", "push", "--to-files", tmp_path, "--blind", 0)
    assert "3 drawn at random" in pushed.out and "such as unjudged, have no pre-label" in pushed.err


def test_the_plan_fits_the_hours_and_is_what_push_draws(cli, store, push, pull):
    fill(store, 200)
    plan = cli("annotate", "plan", "--hours", 1, *TWO, "--json").json
    assert AuditState(store).tasks == {}
    assert all(0.9 < load["hours"] <= 1 for load in plan["loads"])
    assert plan["core"] == (plan["blind"] + 1) // 2 > 5
    judge, people = (e for e in plan["intervals"] if e["figure"] == "label_kappa")
    assert judge["effective_families"] == pytest.approx(plan["blind"])
    longer = cli("annotate", "plan", "--hours", 2, *TWO, "--json").json["intervals"][0]
    assert longer["half_width"] < judge["half_width"] < people["half_width"]

    command = cli("annotate", "plan", "--hours", 1, *TWO).out.splitlines()[-1].split()
    files = push(*command[3:])
    for load in plan["loads"]:
        kinds = [task["data"]["kind"] for task in files[f"{load['annotator']}-1"]]
        assert all(kinds.count(kind) == load[kind] for kind in ("practice", "assisted", "blind"))

    assisted = [task for task in files["annotator-a-1"] if task["data"]["kind"] == "assisted"]
    pull([submitted(task, seconds=6.88) for task in assisted[:5]])
    again = cli("annotate", "plan", "--hours", 1, "--json").json
    assert again["pace"]["measured"] == ["assisted"] and again["count"] > plan["count"]
    assert again["pace"]["seconds_per_1000_characters"]["assisted"] == pytest.approx(10, rel=0.01)


def test_a_plan_after_a_trial_names_the_tasks_that_its_hours_leave_out(cli, store, push):
    fill(store, 4)
    push()
    planned = cli("annotate", "plan", "--hours", 1, *TWO)
    assert "lead keeps the unfinished tasks of an earlier push (4)" in planned.err
    assert "Only 0 of 3 practice traces" in planned.err
    assert "needs 5 blind question families" in planned.out
    push(*TWO, "--without", "lead", "--practice", 0)
    assert cli("annotate", "plan", "--hours", 1).err == ""


def test_too_few_hours_are_answered_with_enough(cli, store):
    fill(store, 1)
    needed = cli("annotate", "plan", "--hours", 0.001).err.partition("about ")[2].split()[0]
    assert cli("annotate", "plan", "--hours", needed, "--json").json["count"] == 1


def test_a_pull_that_finds_no_work_says_so(store, push, pull):
    fill(store, 1)
    (task,) = push("--blind", 0)["lead-1"]
    assert "No submitted work" in pull([{"data": task["data"], "annotations": []}]).err
    for _ in range(2):
        assert "No submitted work" not in pull([submitted(task)]).err


def test_an_adjudicator_who_is_party_to_a_dispute_is_named(cli, store, tmp_path):
    fill(store, 1)
    store.add_annotations([marks(by="lead", kind="human"), marks("t0", "XIIVRF", "annotator-b", "human")])
    asked = ("annotate", "adjudicate", "--to-files", tmp_path)
    assert "lead labelled 1 of the disputed traces" in cli(*asked).err
    assert "own work" not in cli(*asked, "--adjudicator", "annotator-c").err


def test_status_by_person_and_by_length(cli, store, push, pull):
    fill(store, 4)
    files = push(*TWO, "--blind", 0, "--practice", 0, "--overlap", 1)
    first, second = files["annotator-a-1"], files["annotator-b-1"]
    pull([submitted(first[0]), submitted(first[1], []), submitted(second[0], result_of(path=(2,), links=[]))])
    status = cli("annotate", "status", "--json").json
    counted = [
        [row[k] for k in ("name", "done", "open", "returned")]
        for row in status["annotators"] + status["lengths"]
    ]
    assert counted == [["annotator-a", 1, 2, 1], ["annotator-b", 1, 3, 0], ["up to 2,000", 2, 5, 1]]
    changed = status["annotators"][1]["changed"]
    assert changed == {"tasks": 1, "untouched": 0, "labels": 0, "path": 24 / 45, "boundaries": 0, "links": 1}
    assert "People differ on 1 trace" in cli("annotate", "status").out


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--blind", "3"], "Write it like 0.25"),
        (["--overlap", "nan"], "Write it like 0.25"),
        (["-a", "gold"], "cannot be a name"),
        (["-a", "local"], "belongs to a judge"),
        (["-a", "Ann", "-a", "ann"], "same name"),
        (["--judge", "lokal"], "It has: local"),
        (["--trace", "t9"], "no trace 't9'"),
        (["--choose", "disagreement"], "--against"),
        (["--choose", "uncertain"], "no confidence scores"),
        (["--without", "nobody"], "has no tasks"),
        (["--url", "http://127.0.0.1"], "Leave out --url or --to-files"),
    ],
)
def test_a_mistake_is_named_and_fixes_nothing(cli, store, tmp_path, options, said):
    fill(store, 2)
    failed = cli("annotate", "push", "--to-files", tmp_path / "tasks", *options)
    assert failed.code == 2 and said in failed.err
    assert list(store.memory("audit").items()) == []


def test_commands_in_the_wrong_order_say_what_comes_first(cli, store, push):
    assert "cotgold run" in cli("annotate", "push").err
    fill(store, 1)
    assert "annotate push" in cli("annotate", "pull").err and "annotate push" in cli("annotate", "status").err
    assert "Start `cotgold studio -w" in cli("annotate", "push").err
    assert "--url must look like" in cli("annotate", "push", "--url", "localhost:8080").err
    push()
    assert "seed cannot change" in cli("annotate", "push", "--seed", 1).err

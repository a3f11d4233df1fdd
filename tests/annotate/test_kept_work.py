"""Events in which a person's label could be lost, or wrongly left out of gold."""

import json

import pytest

from annotate.audit import projects
from annotate.client import Server
from annotate.gold import find_gold
from annotate.studio.accounts import LEAD_EMAIL
from schemas.provenance import Audit
from tests.annotate.samples import content, fill, marks
from tests.annotate.servers import prefilled
from tests.annotate.stand_in import StandInApi, StandInServer
from tests.annotate.team import FAULTY, GOOD, INTRUDERS, OTHER_READING, Team
from tests.support import write_lines

FIXED = content(marks(letters="XIIVRF"))
"""The marks of `OTHER_READING`."""


@pytest.fixture(params=["stand_in_team", pytest.param("team", marks=pytest.mark.xdist_group("studio"))])
def either_team(request):
    """On the stand-in, and then on the real server."""
    return request.getfixturevalue(request.param)


def gold(store):
    return [content(annotation) for annotation in find_gold(store).annotations]


def returned(team, store):
    """The lead's faulty annotation, and the task that came back for it."""
    fill(store, 1)
    team.run("push", "--blind", 0)
    faulty = team.submit("lead", FAULTY)
    team.run("pull")
    return faulty, team.served("lead")[0]


def as_in_the_first_version(store):
    """0.1.0 did not record which task held the work."""
    memory = store.memory("audit")
    for key, work in list(memory.items("work/")):
        memory.put(key, {name: value for name, value in work.items() if name != "saved_in"})


@pytest.mark.parametrize("fix_is_pulled", [False, True])
def test_an_update_of_the_faulty_task_does_not_undo_its_fix(either_team, store, fix_is_pulled):
    team = either_team
    faulty, again = returned(team, store)
    team.lead.submit(again, OTHER_READING)
    if fix_is_pulled:
        team.run("pull")
        as_in_the_first_version(store)
    team.lead.update(faulty, FAULTY)
    assert (team.run("pull")["returned"], gold(store)) == (0, [FIXED])
    assert "lead saved invalid marks on t0" in team.warnings
    team.lead.delete("tasks", again["id"])
    assert (team.run("pull")["returned"], gold(store), team.served("lead")) == (0, [FIXED], [])
    assert "invalid marks" not in team.warnings


def test_a_faulty_return_does_not_undo_a_fix_in_the_first_task(stand_in_team, store):
    team = stand_in_team
    faulty, again = returned(team, store)
    team.lead.update(faulty, OTHER_READING)
    team.lead.submit(again, FAULTY)
    assert (team.run("pull")["returned"], gold(store)) == (0, [FIXED])


def test_a_fault_in_the_task_that_holds_the_work_goes_back(either_team, store, tmp_path):
    team = either_team
    _, again = returned(team, store)
    fix = team.lead.submit(again, OTHER_READING)
    team.run("pull")
    team.lead.update(fix, FAULTY)
    (tmp_path / "export.json").write_text(json.dumps(team.lead.export(team.queues["lead"])))
    assert (team.run("pull", tmp_path / "export.json")["returned"], gold(store)) == (1, [])


@pytest.mark.parametrize("first_version", [False, True])
def test_work_outlasts_its_task_and_the_faulty_annotation_before_it(either_team, store, first_version):
    team = either_team
    faulty, again = returned(team, store)
    team.lead.submit(again, OTHER_READING)
    team.run("pull")
    if first_version:
        as_in_the_first_version(store)
    team.lead.delete("tasks", again["id"])
    team.lead.delete("annotations", faulty["id"])
    assert (team.run("pull")["returned"], gold(store), team.served("lead")) == (0, [FIXED], [])


@pytest.mark.parametrize("first_task", ["updated", "deleted", "of the first version"])
def test_a_deleted_fix_is_found_whatever_became_of_the_first_task(stand_in_team, store, first_task):
    team = stand_in_team
    faulty, again = returned(team, store)
    fix = team.lead.submit(again, OTHER_READING)
    team.run("pull")
    if first_task == "updated":
        team.lead.update(faulty, FAULTY)
    elif first_task == "deleted":
        team.lead.delete("tasks", team.tasks("lead")[0]["id"])
    else:
        as_in_the_first_version(store)
    team.lead.delete("annotations", fix["id"])
    assert [team.run("pull")["returned"] for _ in range(2)] == [1, 0]
    (last,) = store.annotations("lead")
    assert (gold(store), content(last), last.audit.flags) == ([], FIXED, ("deleted",))


def test_a_later_copy_of_a_task_is_no_deletion(stand_in_team, stand_in, store, tmp_path):
    team = stand_in_team
    fill(store, 1)
    team.run("push", "--blind", 0)
    team.submit("lead", OTHER_READING)
    team.run("pull")
    imported = stand_in.now()
    copy = team.tasks("lead")[0] | {"annotations": [], "created_at": imported, "updated_at": imported}
    (tmp_path / "export.json").write_text(json.dumps([copy]))
    assert (team.run("pull", tmp_path / "export.json")["returned"], gold(store)) == (0, [FIXED])


def test_nobody_gets_a_trace_with_an_imported_label_under_their_name(stand_in_team, store):
    team = stand_in_team
    fill(store, 2)
    store.add_annotations([marks("t0", "XIIVRF", "a", "human")])
    team.push("a")
    assert [task["data"]["trace_id"] for task in team.served("a")] == ["t1"]
    assert "such as t0, were sent to nobody" in team.warnings and "imported label" in team.warnings
    team.push("ab", "--overlap", 0)
    assert [task["data"]["trace_id"] for task in team.served("b")] == ["t0"]


@pytest.mark.parametrize("audit", [None, Audit(condition="blind")])
@pytest.mark.parametrize("submission", ["faulty", "from another account"])
def test_work_that_gives_no_gold_leaves_an_imported_label_as_it_is(stand_in_team, store, submission, audit):
    team = stand_in_team
    fill(store, 1)
    team.push("ab", "--overlap", 0)
    imported = marks("t0", "XIIVRF", "a", "human", audit=audit)
    store.add_annotations([imported])
    if submission == "faulty":
        team.submit("a", FAULTY)
    else:
        team.lead.submit(team.served("a")[0], INTRUDERS)
    for command in (["pull"], ["pull"], ["push", "--without", "a"]):
        team.run(*command)
        assert (list(store.annotations("a")), gold(store)) == ([imported], [FIXED])
    assert (team.counts("a"), team.counts("b")) == ({"withdrawn": 1}, {"open": 1})


@pytest.mark.parametrize("event", ["deleted", "saved from another account"])
def test_a_label_imported_over_pulled_work_outlasts_that_work(stand_in_team, store, event):
    team = stand_in_team
    fill(store, 1)
    team.push("ab", "--overlap", 0)
    own = team.submit("a", GOOD)
    team.run("pull")
    store.add_annotations([marks("t0", "XIIVRF", "a", "human")])
    if event == "deleted":
        team.lead.delete("annotations", own["id"])
    else:
        team.lead.update(own, INTRUDERS)
    for command in (["pull"], ["push", "--without", "a"]):
        team.run(*command)
        assert gold(store) == [FIXED]


def test_valid_work_replaces_a_label_imported_after_the_push_with_a_warning(stand_in_team, store):
    team = stand_in_team
    fill(store, 1)
    team.push("a")
    store.add_annotations([marks("t0", "XIIVRF", "a", "human")])
    own = team.submit("a", GOOD)
    team.run("pull")
    assert "replaces the label of t0 that was imported" in team.warnings and gold(store) == [content(marks())]
    team.account("a").update(own, FAULTY)
    team.run("pull")
    assert "imported" not in team.warnings and gold(store) == []


def test_an_import_warns_when_it_replaces_pulled_work(stand_in_team, store, tmp_path):
    team = stand_in_team
    fill(store, 1)
    team.push("a")
    own = team.submit("a", GOOD)
    team.run("pull")

    def replaced(annotation):
        path = write_lines(tmp_path / "labels.jsonl", [annotation.to_exchange()])
        report = team.command("import-labels", path)
        return report["updated"], sum("replaced the work of a from" in line for line in report["warnings"])

    assert replaced(*store.annotations("a")) == (0, 0)
    assert replaced(marks("t0", "SIIVRF", "a", "human")) == (1, 1)
    assert replaced(marks("t0", "XIIVRF", "a", "human")) == (1, 0)
    team.account("a").update(own, GOOD)
    team.run("pull")
    assert gold(store) == [content(marks())]


def test_work_that_is_saved_while_a_queue_is_emptied_is_kept(either_team, store, monkeypatch):
    team = either_team
    fill(store, 4)
    team.push("ab", "--overlap", 1)
    leaver = team.name("a")
    account, (_, submitted, drafted, deleted) = team.account(leaver), team.tasks(leaver)

    for kind in (Server, StandInServer):

        def work_after_the_first_deletion(*arguments, real=kind.delete_task):
            real(*arguments)
            if len(team.tasks(leaver)) == 3:
                account.submit(submitted, OTHER_READING)
                account.draft(drafted, OTHER_READING)
                team.lead.delete("tasks", deleted["id"])

        monkeypatch.setattr(kind, "delete_task", work_after_the_first_deletion)
    team.run("push", "--without", leaver)
    assert [task["id"] for task in team.tasks(leaver)] == [submitted["id"]]
    (kept,) = (store.folder / "withdrawn-drafts").iterdir()
    assert json.loads(kept.read_text())[0]["drafts"][0]["result"] == OTHER_READING
    team.run("pull")
    assert gold(store) == [FIXED]


def test_a_draft_that_is_submitted_while_it_is_withdrawn_is_kept(either_team, store, monkeypatch):
    team = either_team
    fill(store, 1)
    team.push("ab", "--overlap", 1)
    leaver = team.name("a")
    team.account(leaver).draft(team.served(leaver)[0], GOOD)
    for kind in (Server, StandInServer):

        def submit_first(*arguments, real=kind.export_tasks):
            team.submit(leaver, OTHER_READING)
            return real(*arguments)

        monkeypatch.setattr(kind, "export_tasks", submit_first)
    team.run("push", "--without", leaver)
    team.run("pull")
    assert gold(store) == [FIXED]


def pull_export(team, tasks, folder):
    (folder / "export.json").write_text(json.dumps(tasks))
    return team.run("pull", folder / "export.json")


def test_exports_of_two_servers_with_the_same_ids_count(stand_in_team, store, cli, monkeypatch, tmp_path):
    fill(store, 2)
    stand_in_team.push("a")
    second = StandInServer()
    second.url, second.sign_up = "http://second.invalid", lambda email, _: second.accounts.update({email: 7})
    second.now()  # Uses up the id that the first server gave the account.
    monkeypatch.setenv("LABEL_STUDIO_URL", second.url)
    monkeypatch.setattr(projects, "Server", lambda url, token: second)
    moved = Team(cli, lambda queue: StandInApi(second, queue["email"]), StandInApi(second, LEAD_EMAIL))
    moved.push("a")
    assert moved.tasks("a") == stand_in_team.tasks("a")
    for number, team in enumerate((stand_in_team, moved)):
        team.account("a").submit(team.tasks("a")[number], OTHER_READING)
        assert pull_export(team, team.tasks("a"), tmp_path)["returned"] == 0
    assert gold(store) == [FIXED] * 2


@pytest.mark.parametrize("origin", ["the server", "a task file", "a copied project"])
def test_an_export_is_checked_against_the_account_only_if_its_server_is_known(
    stand_in_team, store, tmp_path, origin
):
    team = stand_in_team
    fill(store, 1)
    team.push("a")
    (task,) = team.tasks("a")
    task["annotations"] = [{"result": OTHER_READING, "completed_by": 7, "updated_at": "2031-01-01T00:00:00Z"}]
    if origin == "a task file":
        team.run("push", "--to-files", tmp_path / "tasks")
    elif origin == "a copied project":
        task["id"] += 1
    pull_export(team, [task], tmp_path)
    assert gold(store) == ([] if origin == "the server" else [FIXED])


def test_an_export_does_not_clear_work_that_is_known_to_be_from_another_account(
    stand_in_team, store, tmp_path
):
    team = stand_in_team
    fill(store, 1)
    team.push("a")
    team.lead.submit(team.served("a")[0], INTRUDERS)
    team.run("pull")
    export = team.tasks("a")
    team.run("push", "--to-files", tmp_path / "tasks")
    pull_export(team, export, tmp_path)
    assert (team.counts("a"), gold(store)) == ({"returned": 1}, [])


@pytest.mark.parametrize("then", ["submits", "leaves"])
def test_the_server_shows_whose_work_an_unchecked_export_held(either_team, store, tmp_path, then):
    team = either_team
    fill(store, 1)
    team.push("ab", "--overlap", 0)
    name, queues = team.name("a"), dict(team.queues)
    (task,) = team.served(name)
    team.run("push", "--to-files", tmp_path / "tasks")
    team.queues = queues
    team.lead.submit(task, INTRUDERS)
    export = team.lead.export(queues[name])
    assert pull_export(team, export, tmp_path)["new"] == 1
    assert [team.run("pull")["returned"] for _ in range(2)] == [1, 0]
    pull_export(team, export, tmp_path)
    assert (gold(store), list(map(prefilled, team.served(name)))) == ([], [prefilled(task)])
    if then == "submits":
        team.submit(name, OTHER_READING)
    else:
        team.run("push", "--without", name)
    team.run("pull")
    assert gold(store) == ([FIXED] if then == "submits" else [])


def test_the_leads_work_stays_when_its_account_becomes_an_annotators(stand_in_team, stand_in, store):
    team = stand_in_team
    fill(store, 1)
    team.run("push", "--blind", 0)
    stand_in.sign_up("a@example.org", "unused")
    StandInApi(stand_in, "a@example.org").submit(team.served("lead")[0], OTHER_READING)
    team.run("pull")
    team.push("a", "--overlap", 1)
    assert (team.run("pull")["returned"], gold(store)) == (0, [FIXED])


@pytest.mark.parametrize("order", [("old", "new"), ("new", "old")])
def test_an_older_export_in_the_same_pull_does_not_hide_a_deletion(stand_in_team, store, tmp_path, order):
    team = stand_in_team
    fill(store, 1)
    team.push("a")
    own = team.submit("a", GOOD)
    team.run("pull")
    (tmp_path / "old.json").write_text(json.dumps(team.tasks("a")))
    team.lead.delete("annotations", own["id"])
    (tmp_path / "new.json").write_text(json.dumps(team.tasks("a")))
    pulled = team.run("pull", *(tmp_path / f"{name}.json" for name in order))
    assert (pulled["returned"], gold(store)) == (1, [])

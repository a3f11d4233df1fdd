"""What happens in a team's audit. Tests of what the server itself does use the real one."""

import json
import shutil
from pathlib import Path

import pytest

from annotate.client import ServerProject
from annotate.gold import find_gold
from annotate.studio.accounts import LEAD_EMAIL
from cotgold.store import Store
from release.material import ReleaseChoice, gather
from schemas.protocols import no_progress
from tests.annotate.samples import content, fill, flagged, marks, read, result_of
from tests.annotate.servers import prefilled
from tests.annotate.stand_in import StandInApi
from tests.annotate.team import FAULTY, GOOD, INTRUDERS, OTHER_READING, Team

real_server = pytest.mark.xdist_group("studio")


def released(store):
    """What a release would leave out, and the marks that it would give as people's own."""
    material = gather(store, ReleaseChoice(), no_progress)
    return material.left_out, [content(row.annotation) for row in material.labels["annotators"]]


def opens_with(task):
    return content(read(prefilled(task)).annotation)


def dispute(team, store, first=GOOD):
    fill(store, 1)
    team.push("ab", "--overlap", 1)
    team.submit(team.name("a"), first)
    team.submit(team.name("b"), OTHER_READING)
    team.run("pull")


@pytest.mark.parametrize("blind", [0, 1])
def test_an_unusable_trace_is_counted_and_left_out_of_the_release(stand_in_team, store, blind):
    team = stand_in_team
    fill(store, 2)
    team.run("push", "--blind", blind)
    team.submit("lead", flagged(prefilled(team.served("lead")[0]), "bad_trace"))
    team.submit("lead")
    team.run("pull")
    assert team.counts("lead") == {"done": 1, "unusable": 1}
    assert released(store) == ({"unusable": 1}, [content(marks())])


@pytest.mark.parametrize("way_out", ["skipped", "withdrawn"])
def test_faulty_work_that_nobody_will_fix_does_not_stop_a_release(stand_in_team, store, cli, way_out):
    team = stand_in_team
    fill(store, 2)
    team.push("ab", "--overlap", 0)
    team.submit("a", FAULTY)
    team.run("pull")
    refused = cli("release", "1")
    assert refused.code == 2 and "were sent back" in refused.err and "--url http" in refused.err
    if way_out == "skipped":
        team.skip("a")
        team.run("pull")
    else:
        team.run("push", "--without", "a")
    assert (team.counts("a"), released(store)) == ({way_out: 1}, ({"unfinished": 1}, []))


def test_skipped_tasks_go_to_someone_else_or_back_as_they_were(stand_in_team, store):
    team = stand_in_team
    fill(store, 1)
    team.push("ab", "--overlap", 0)
    for skipper, taker in ("ab", "ba"):
        team.skip(skipper)
        team.run("pull")
        team.advised("--retry-skipped")
        assert (team.counts(skipper), team.counts(taker)) == ({"withdrawn": 1}, {"open": 1})
        (task,) = team.served(taker)
        assert (task["data"]["kind"], opens_with(task)) == ("assisted", content(marks()))


@real_server
def test_a_skipped_dispute_comes_back(team, store):
    fill(store, 1)
    store.add_annotations([marks(by="a", kind="human"), marks("t0", "XIIVRF", "b", "human")])
    team.run("adjudicate")
    team.skip("lead:adjudicator")
    team.run("pull")
    assert team.advised("adjudicate")["queues"][0]["waiting"] == 1
    team.skip("lead:adjudicator")
    team.run("adjudicate", "--adjudicator", team.name("c"))
    team.run("adjudicate", "--adjudicator", "lead")
    assert team.served(team.name("c") + ":adjudicator") == []
    task = team.lead.next_task(team.queues["lead:adjudicator"])
    assert "Differences (1)" in task["data"]["side"]

    # An annotator's account cannot rule for the lead, nor throw the trace out.
    team.account(team.name("c") + ":adjudicator").submit(task, flagged(INTRUDERS, "bad_trace"))
    assert (team.run("pull")["returned"], find_gold(store).unresolved) == (1, ["t0"])
    team.submit("lead:adjudicator")
    team.run("pull")
    assert team.run("status")["gold"] == {"unstated adjudicated": 1}


@real_server
def test_work_from_another_account_goes_back_to_its_owner(team, store):
    fill(store, 3)
    team.push("a")
    name = team.name("a")
    owner, (first, second, third) = team.account(name), team.tasks(name)
    own = owner.submit(first, OTHER_READING)
    team.run("pull")
    team.lead.update(own, OTHER_READING)
    team.lead.submit(second, INTRUDERS)
    team.lead.submit(third, was_cancelled=True)
    pulled = team.run("pull")
    assert (pulled["returned"], pulled["new"], pulled["skipped"]) == (2, 0, 0)
    assert (team.counts(name), released(store)) == ({"open": 1, "returned": 2}, ({"other_account": 2}, []))
    opened = []
    for _ in range(3):
        task = owner.next_task(team.queues[name])
        opened.append((task["data"]["kind"], opens_with(task), "another account" in task["data"]["side"]))
        owner.submit(task)
    theirs, judges = content(marks(letters="XIIVRF")), content(marks())
    assert opened == [("returned", theirs, True), ("assisted", judges, False), ("assisted", judges, False)]
    team.run("pull")
    assert (team.counts(name), released(store)[0]) == ({"done": 3}, {})


def test_someone_who_has_left_keeps_work_that_another_account_saved(stand_in_team, store):
    team = stand_in_team
    fill(store, 1)
    team.push("ab", "--overlap", 0)
    own = team.submit("a", OTHER_READING)
    team.run("pull")
    team.run("push", "--without", "a")
    team.lead.update(own, INTRUDERS)
    team.run("pull")
    team.advised("--without", "a")
    team.run("pull")
    assert (team.counts("a"), released(store)) == ({"done": 1}, ({}, [content(marks(letters="XIIVRF"))]))


@pytest.mark.parametrize("upheld", [False, True])
def test_the_adjudicator_sees_flags_and_comments_and_decides(stand_in_team, store, upheld):
    team = stand_in_team
    dispute(team, store, flagged(GOOD, "bad_reference", "It should be <b>15</b>."))
    team.run("adjudicate")
    (task,) = team.served("lead:adjudicator")
    assert "1 of 2 annotators ticked “The reference is wrong”" in task["data"]["side"]
    assert task["data"]["side"].index("It should be") < task["data"]["side"].index("<b>Node")
    assert "It should be &lt;b&gt;15" in task["data"]["side"] and read(prefilled(task)).flags == ()
    team.submit("lead:adjudicator", flagged(GOOD, "bad_reference") if upheld else GOOD)
    team.run("pull")
    (gold,) = find_gold(store).annotations
    assert (gold.audit.flags, gold.audit.length_cap) == (("bad_reference",) * upheld, 12_000)


def test_a_team_is_told_to_name_its_first_adjudicator(stand_in_team, store, cli):
    team = stand_in_team
    fill(store, 1)
    team.push("ab", "--overlap", 1)
    team.run("adjudicate")  # With no dispute, this chooses nobody.
    team.submit("a")
    team.submit("b", OTHER_READING)
    team.run("pull")
    (advice,) = team.advice()
    assert "adjudicate" in advice and "--adjudicator NAME" in " ".join(advice)
    assert "--adjudicator NAME" in cli("release", "1").err

    bare = cli("annotate", "adjudicate")
    assert "The adjudicator is lead." in bare.out and "the disputes went to you" in bare.err
    named = cli("annotate", "adjudicate", "--adjudicator", "c")
    assert "The adjudicator is c." in named.out and "went to you" not in named.err
    assert "--adjudicator" not in cli("release", "1").err


@pytest.mark.parametrize("changed", [0, 1])
def test_status_warns_of_someone_who_submits_pre_labels_unchanged(stand_in_team, store, cli, changed):
    team = stand_in_team
    fill(store, 4)
    team.push("a")
    for number in range(4):
        team.submit("a", OTHER_READING if number < changed else GOOD)
    team.run("pull")
    out = cli("annotate", "status").out
    assert ("assisted tasks without any change" in out) == ("a submitted 4 of 4" in out) == (not changed)


def test_an_adjudicator_who_leaves_is_not_passed_over_in_silence(stand_in_team, store):
    team = stand_in_team
    dispute(team, store)
    team.run("adjudicate", "--adjudicator", "c")
    team.run("push", "--without", "c")
    assert "c still has disputes to decide" in team.warnings
    team.submit("c:adjudicator")
    assert team.run("adjudicate", "--adjudicator", "d")["adjudicated"] == 1


def test_a_flag_that_the_adjudicator_never_saw_stands(stand_in_team, store):
    team = stand_in_team
    dispute(team, store)
    team.run("adjudicate")
    team.submit("lead:adjudicator")
    team.account("a").update(team.tasks("a")[0]["annotations"][0], flagged(GOOD, "bad_reference"))
    team.run("pull")
    (gold,) = find_gold(store).annotations
    assert (gold.tier.review, gold.audit.flags) == ("adjudicated", ("bad_reference",))


@real_server
def test_leaving_keeps_unpulled_work_and_drafts_and_counts_truly(team, store):
    fill(store, 3)
    assert team.push("ab", "--blind", 1, "--core", 3)["core"] == 3
    leaver, stayer = team.name("a"), team.name("b")
    team.submit(leaver)
    team.account(leaver).draft(team.served(leaver)[0], OTHER_READING)
    assert team.run("push", "--without", leaver)["core"] == 1
    warnings = team.warnings
    assert (team.counts(leaver), team.counts(stayer)) == ({"done": 1, "withdrawn": 2}, {"open": 3})
    assert team.served(leaver) == []
    (kept,) = (store.folder / "withdrawn-drafts").iterdir()
    assert json.loads(kept.read_text())[0]["drafts"][0]["result"] == OTHER_READING
    assert str(kept) in warnings and "Pulled 1 annotation first" in warnings
    for _ in range(3):
        team.submit(stayer)
    team.run("pull")
    assert team.run("status")["core"] == {"traces": 1, "done": 1}
    assert sum(a.audit.core for a in store.annotations(stayer)) == 1


def test_what_a_leaver_submitted_is_not_dealt_again_and_pushing_again_changes_nothing(stand_in_team, store):
    team = stand_in_team
    fill(store, 40)
    team.push("abcd", "--overlap", 0.1)
    team.submit("a")
    team.run("push", "--without", "a,b")
    tasks = team.run("status")["tasks"]
    assert sum(task["state"] != "withdrawn" for task in tasks) == 44 and team.counts("a")["done"] == 1
    team.run("push")
    assert team.run("status")["tasks"] == tasks


def test_someone_who_never_got_a_task_can_leave(stand_in_team, store):
    fill(store, 1)
    stand_in_team.push("ab", "--overlap", 0)
    stand_in_team.run("push", "--without", "b")
    assert store.memory("audit").get("terms")["annotators"] == ["a"]


def test_a_late_export_of_a_leaver_frees_the_person_who_took_over(cli, store, tmp_path):
    fill(store, 2)
    where = ("--to-files", tmp_path / "tasks")
    cli("annotate", "push", "-a", "a,b", "--blind", 0, "--practice", 0, "--overlap", 0, *where)
    assert "not yet pulled will be sent again" in cli("annotate", "push", "--without", "a", *where).err
    (task,) = json.loads((tmp_path / "tasks" / "a-1.json").read_text())
    done = {"result": GOOD, "updated_at": "2030-01-01T00:00:00Z"}
    (tmp_path / "export.json").write_text(json.dumps([{"data": task["data"], "annotations": [done]}]))
    cli("annotate", "pull", tmp_path / "export.json")
    rows = cli("annotate", "status", "--json").json["annotators"]
    assert [(row["done"], row["open"], row["withdrawn"]) for row in rows] == [(1, 0, 0), (0, 1, 1)]


def test_a_second_plan_fills_the_hours_of_someone_who_has_finished(stand_in_team, store):
    team = stand_in_team
    fill(store, 100)
    team.push("a", "--count", 30, "--overlap", 0)
    for _ in range(30):
        team.submit("a")
    team.run("pull")
    loads = team.run("plan", "--hours", 0.2, "-a", "a,b")["loads"]
    assert [load["assisted"] for load in loads] == [21, 21]

    team.run("push", "-a", "b", "--count", 60)
    backlog = team.run("plan", "--hours", 0.2, "-a", "a,b")["loads"]
    assert [load["assisted"] for load in backlog] == [21, 30] and "b already has 0.27 hours" in team.warnings


@pytest.mark.parametrize(
    ("command", "twin"),
    [
        (["push", "-a", "Alice"], "'alice'"),
        (["push", "-a", "alice@example.org"], "'alice'"),
        (["plan", "--hours", 1, "-a", "ALICE"], "'alice'"),
        (["push", "-a", "Zoe\u0308"], "'Zoë'"),
        (["push", "-a", "bo,bo@example.org"], "'bo'"),
        (["push", "-a", "lead@example.org"], "you, the lead"),
        (["adjudicate", "--adjudicator", "Lead"], "you, the lead"),
        (["adjudicate", "--adjudicator", "Alice"], "'alice'"),
    ],
)
def test_one_account_never_gets_two_names(stand_in_team, store, cli, command, twin):
    fill(store, 2)
    stand_in_team.run("push", "-a", "alice,Zoë")
    refused = cli("annotate", *command)
    assert (refused.code, refused.out) == (2, "") and f"same name or account as {twin}" in refused.err


@real_server
def test_a_deleted_annotation_is_reported_and_asked_for_again(team, store, cli):
    fill(store, 3)
    team.run("push", "--blind", 0)
    first, second, third = team.tasks("lead")
    made = [team.submit("lead", OTHER_READING), team.submit("lead"), team.skip("lead")]
    team.run("pull")
    for annotation in made:
        team.lead.delete("annotations", annotation["id"])
    for task in (second, third):  # Begun afresh, and a skip that was taken back.
        team.lead.draft(task, GOOD)
    assert cli("annotate", "pull").out.count("deleted in Label Studio") == 2
    assert team.counts("lead") == {"open": 1, "returned": 2, "drafts": 2}
    assert (find_gold(store).annotations, released(store)) == ([], ({"deleted": 2}, []))
    *kept, again = team.served("lead")
    assert [task["id"] for task in kept] == [second["id"], third["id"]]
    assert again["data"]["trace_id"] == first["data"]["trace_id"]
    team.lead.submit(again)
    assert team.run("pull")["revised"] == 1
    assert [content(a) for a in find_gold(store).annotations] == [content(marks(letters="XIIVRF"))]


def test_an_older_export_is_no_deletion(stand_in_team, store, tmp_path):
    team = stand_in_team
    fill(store, 2)
    team.run("push", "--blind", 0)
    (tmp_path / "old.json").write_text(json.dumps(team.tasks("lead")))
    team.submit("lead")
    team.skip("lead")
    team.run("pull")
    team.run("pull", tmp_path / "old.json")
    assert team.counts("lead") == {"done": 1, "skipped": 1}


def test_joining_a_blind_question_to_an_assisted_one_ends_its_blindness(stand_in_team, store):
    team = stand_in_team
    questions = [trace.question_id for trace in fill(store, 2)]
    team.run("push", "--blind", 0.5)
    for _ in questions:
        team.submit("lead")
    team.run("pull")
    before = find_gold(store)
    assert team.run("status")["gold"] == {"assisted single": 1, "blind single": 1}
    team.command("families", "--join", *questions)
    assert "1 blind trace" in team.warnings and "now count as assisted" in team.warnings
    assert (team.run("status")["gold"], team.run("push")["blind"]) == ({"assisted single": 2}, 0)
    assert {(a.audit.condition, a.audit.seeded_by) for a in store.annotations("lead")} == {
        ("assisted", "local")
    }
    team.command("families", "--separate", questions[0])
    assert find_gold(store) == before


@real_server
def test_pulling_leaves_no_copies_on_the_server(team, store, studio):
    fill(store, 2)
    copies = studio.workspace / "studio" / "data" / "export"
    before = set(copies.iterdir())
    team.run("push", "--blind", 0)
    for result in (GOOD, FAULTY):
        team.submit("lead", result)
        team.run("pull")
    assert (team.counts("lead"), set(copies.iterdir())) == ({"done": 1, "returned": 1}, before)
    team.lead.export(team.queues["lead"])
    assert set(copies.iterdir()) > before, "an export no longer leaves a copy, so this test shows nothing"


def test_what_pull_cuts_short_can_be_listed_afterwards(stand_in_team, store, cli):
    team = stand_in_team
    fill(store, 22)
    team.run("push", "--blind", 0)
    for _ in range(22):
        team.submit("lead", flagged(result_of(links=[marks().links[1]]), "bad_reference"))
    printed = cli("annotate", "pull").out
    assert "22 departures from the labelling guide, which --json lists" in printed
    assert len(team.run("pull")["departures"]) == 22
    assert "and 2 more, which `cotgold annotate status -w" in printed
    assert len(team.run("status")["flags"]) == 22


def test_traces_without_a_licence_are_named_before_anyone_labels_them(stand_in_team, store):
    fill(store, 2, license=None)
    for command in (["plan", "--hours", 1], ["push"]):
        stand_in_team.run(*command)
        assert "2 of the 2 traces chosen" in stand_in_team.warnings
        assert "--include-unlicensed" in stand_in_team.warnings


def test_an_audit_begun_with_the_first_version_goes_on(cli, stand_in, tmp_path, monkeypatch):
    """0.1.0 made the fixture on a real server, with scripted annotators, and could not release it.

    Each of two people had seven tasks. One has a dispute, an unusable trace, work that the lead saved, a
    return, a skip, a draft and an untouched task. The other left, with a return and a draft. The lead skipped
    the dispute.
    """
    shutil.unpack_archive(Path(__file__).parent / "fixtures" / "audit-0.1.0.zip", tmp_path)
    old = json.loads((tmp_path / "server.json").read_text())
    stand_in.url, stand_in.accounts = old["url"], old["accounts"]
    stand_in.made = [ServerProject(*project) for project in old["projects"]]
    stand_in.tasks = {task["id"]: task for task in old["tasks"]}
    monkeypatch.setenv("LABEL_STUDIO_URL", old["url"])
    team = Team(cli, lambda queue: StandInApi(stand_in, queue["email"]), StandInApi(stand_in, LEAD_EMAIL))
    name = "annotator-a"
    counts = {"done": 1, "open": 2, "skipped": 1, "returned": 2, "unusable": 1, "drafts": 1}
    assert team.counts(name) == counts

    waiting = {id: task["drafts"] for id, task in stand_in.tasks.items() if not task["annotations"]}
    team.run("pull")
    team.advised("--retry-skipped")
    team.advised("adjudicate")
    assert team.served("annotator-b") == [] and len(list(tmp_path.glob("workspace/withdrawn-drafts/*"))) == 1
    served = team.served(name)
    assert [task["drafts"] == waiting[task["id"]] for task in served[:3]] == [True] * 3
    assert [bool(task["drafts"]) for task in served] == [True, False, False, False, False]
    relabelled = marks(letters="DIIVSF")
    # A summary repeats nothing, so the link that the judge gave that node is dropped.
    assert opens_with(served[3]) == content(relabelled.model_copy(update={"links": relabelled.links[:1]}))
    for rater in [name] * 5 + ["lead:adjudicator"]:
        team.submit(rater)
    team.run("pull")
    assert team.counts(name) == {"done": 6, "unusable": 1}
    with Store(tmp_path / "workspace") as store:
        assert released(store)[0] == {"unfinished": 1, "unusable": 1}
        assert len(find_gold(store).annotations) == 6

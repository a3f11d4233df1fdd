"""Pushing and pulling against a real Label Studio. The annotators are scripts that use its API."""

import json
import shutil

import httpx
import pytest

from annotate.audit import projects as queues
from annotate.client import Server
from annotate.gold import find_gold
from cotgold.store import Store
from schemas.errors import ServiceError
from tests.annotate.samples import SPANS, content, edited, fill, marks, result_of, square
from tests.annotate.servers import Api, prefilled, project_of
from tests.interruption import random_steps, run_on_small_disk, run_until
from tests.support import free_port

pytestmark = pytest.mark.xdist_group("studio")

ASSISTED = ("--blind", 0, "--practice", 0)


@pytest.fixture
def person(request):
    """A name that no other test has, since accounts are the server's."""
    return request.node.name.removeprefix("test_").replace("_", "-")[:36].strip("-")


def signed_in(studio, queue):
    return Api(studio.url, queue["email"], queue["password"])


def counts(pulled):
    return {name: pulled[name] for name in ("new", "revised", "returned", "skipped") if pulled[name]}


def test_each_annotator_has_an_account_a_project_and_practice_first(annotate, store, studio):
    fill(store, 12)
    pushed = annotate("push", "-a", "Zoë 一,b.c@example.org", "--count", 6, "--overlap", 0)
    assert (pushed["random"], pushed["core"], pushed["practice"]) == (6, 1, 3)
    assert len({queue["link"] for queue in pushed["queues"]}) == 2
    for queue in pushed["queues"]:
        api, served = signed_in(studio, queue), []
        for _ in range(queue["waiting"]):
            task = api.next_task(queue)
            served.append(task["data"]["kind"])
            assert task["predictions"], "the task would open blank"
            if "Give each piece" in task["data"]["banner"]:
                assert {item["value"]["labels"][0] for item in prefilled(task)} == {"?"}
                assert not any(leak in json.dumps(task["data"]) for leak in ("<svg", "<table", "judge"))
            api.submit(task, result_of())
        assert served[:3] == ["practice"] * 3 and "practice" not in served[3:]
    assert counts(annotate("pull")) == {"new": 6 + 7}
    assert len(find_gold(store).annotations) == 6
    assert annotate("status")["flags"] == []


def test_pushing_and_pulling_twice_change_nothing(annotate, store, lead):
    fill(store, 5)
    (queue,) = annotate("push", *ASSISTED, "--count", 3)["queues"]
    lead.submit(lead.tasks(queue)[0])
    lead.submit(lead.tasks(queue)[1], [])
    assert counts(annotate("pull")) == {"new": 1, "returned": 1}
    before = lead.export(queue), list(store.memory("audit").items())
    assert annotate("push")["queues"][0]["sent"] == annotate("push", "--count", 3)["queues"][0]["sent"] == 0
    assert counts(annotate("pull")) == {}
    assert (lead.export(queue), list(store.memory("audit").items())) == before
    assert len(before[0]) == 4


@pytest.mark.parametrize("call", ["create_project", "import_tasks"])
def test_a_push_whose_reply_was_lost_duplicates_nothing(annotate, cli, store, lead, monkeypatch, call):
    fill(store, 5)
    projects = lead.call("GET", "projects")["count"]
    real = getattr(Server, call)

    def lose_the_reply(*arguments):
        real(*arguments)
        raise ServiceError("no answer")

    monkeypatch.setattr(queues, "_BATCH", 2)
    with monkeypatch.context() as patch:
        patch.setattr(Server, call, lose_the_reply)
        assert cli("annotate", "push").code == 2
    (queue,) = annotate("push")["queues"]
    assert sorted(task["data"]["trace_id"] for task in lead.tasks(queue)) == store.trace_ids()
    assert lead.call("GET", "projects")["count"] == projects + 1


def test_a_larger_sample_revises_the_chances_of_finished_work(annotate, store, lead):
    fill(store, 10)
    (queue,) = annotate("push", *ASSISTED, "--count", 2)["queues"]
    lead.submit(lead.tasks(queue)[0])
    annotate("pull")
    assert [a.audit.selection.probability for a in store.annotations("lead")] == [0.2]
    lead.call("DELETE", f"projects/{project_of(queue)}/")
    annotate("push", "--count", 5)
    (gold,) = find_gold(store).annotations
    assert (gold.audit.selection.probability, gold.audit.selection.question_traces) == (0.5, 1)


def test_skips_drafts_and_later_edits(annotate, store, lead):
    fill(store, 3)
    (queue,) = annotate("push", *ASSISTED)["queues"]
    first, second, third = lead.tasks(queue)
    submitted = lead.submit(first)
    lead.submit(second, was_cancelled=True)
    lead.call("POST", f"tasks/{third['id']}/drafts", {"result": result_of("XIIVRF")})
    assert counts(annotate("pull")) == {"new": 1, "skipped": 1}
    (row,) = annotate("status")["annotators"]
    assert [row[name] for name in ("done", "open", "skipped", "drafts")] == [1, 1, 1, 1]
    assert (row["seconds_per_node"]["assisted"], row["changed"]["untouched"]) == (5, 1)

    lead.update(submitted, result_of("XIIVRF"))
    lead.submit(third, result_of("XIIVRF"))  # After a draft, the server forgets which prediction was shown.
    assert counts(annotate("pull")) == {"new": 1, "revised": 1}
    revisions = store.revisions("lead", first["data"]["trace_id"])
    assert list(map(content, revisions)) == [content(marks()), content(marks(letters="XIIVRF"))]
    assert {a.audit.seeded_by for a in store.annotations("lead")} == {"local"}
    assert annotate("status")["annotators"][0]["changed"]["labels"] == pytest.approx(32 / 150)


def test_a_fault_goes_back_until_it_is_mended(annotate, store, lead):
    fill(store, 3)
    (queue,) = annotate("push", *ASSISTED)["queues"]
    overlapping = edited(result_of(), "n0", end=SPANS[1][1])
    original = lead.submit(lead.tasks(queue)[1], overlapping)
    for _ in range(2):
        (fault,) = annotate("pull")["faults"]
        assert f"at {SPANS[1][0]}-{SPANS[1][1]}" in fault["message"]
        (kept,) = store.annotations("lead", valid=False)
        assert (kept.nodes[0].end, find_gold(store).annotations) == (SPANS[1][1], [])
        returned = lead.next_task(queue)
        assert (returned["data"]["kind"], prefilled(returned)[0]["value"]["end"]) == ("returned", SPANS[1][1])
        assert "Two nodes overlap" in returned["data"]["side"]
        lead.submit(returned)
    annotate("pull")
    assert len(lead.tasks(queue)) == 6

    lead.update(original, result_of())  # Mended in the first task, so the waiting return is withdrawn.
    assert counts(annotate("pull")) == {"revised": 1}
    assert len(lead.tasks(queue)) == 5
    assert find_gold(store).annotations[0].audit.seconds == 90


def test_deleting_loses_nothing_that_was_pulled(annotate, cli, store, lead):
    fill(store, 3)
    (queue,) = annotate("push", *ASSISTED)["queues"]
    done, waiting, _ = lead.tasks(queue)
    lead.submit(done)
    annotate("pull")
    gold = find_gold(store)
    for task in (done, waiting):
        lead.call("DELETE", f"tasks/{task['id']}/")
    annotate("pull")
    assert annotate("push")["queues"][0]["sent"] == 1
    lead.call("DELETE", f"projects/{project_of(queue)}/")
    assert "The project of lead is gone" in cli("annotate", "pull").err
    (again,) = annotate("push")["queues"]
    assert (again["sent"], find_gold(store), len(gold.annotations)) == (2, gold, 1)


def test_work_that_someone_else_touched_is_flagged(annotate, store, studio, lead, person):
    fill(store, 2)
    (queue,) = annotate("push", *ASSISTED, "-a", person)["queues"]
    owner = signed_in(studio, queue)
    first, second = lead.tasks(queue)
    own = owner.submit(first)
    lead.update(own, result_of("XIIVRF"))
    lead.submit(second)
    assert [flag["message"] for flag in annotate("pull")["flags"]] == ["edited_by_other"] * 2
    assert find_gold(store).annotations == []
    owner.update(own, result_of())
    annotate("pull")
    assert [content(a) for a in find_gold(store).annotations] == [content(marks())]


def test_the_tasks_of_someone_who_leaves_go_to_the_others(annotate, store, studio, lead, person):
    fill(store, 4)
    leaver, stayer = annotate("push", *ASSISTED, "-a", f"{person}1,{person}2", "--overlap", 0)["queues"]
    signed_in(studio, leaver).submit(lead.tasks(leaver)[0])
    annotate("pull")
    annotate("push", "--without", f"{person}1")
    assert (len(lead.tasks(leaver)), len(lead.tasks(stayer))) == (1, 3)


def test_a_ruling_is_asked_for_once_and_again_when_its_sources_change(annotate, store, lead):
    fill(store, 1)
    store.add_annotations(
        [marks(by="annotator-a", kind="human"), marks("t0", "XIIVRF", "annotator-b", "human")]
    )
    (queue,) = annotate("adjudicate")["queues"]
    assert annotate("adjudicate")["queues"][0]["sent"] == 0
    store.add_annotations([marks("t0", "SIIVRF", "annotator-b", "human")])
    annotate("adjudicate")
    (task,) = lead.tasks(queue)
    assert "Deconstruction or Summary" in task["data"]["side"]
    lead.submit(task, result_of())
    annotate("pull")
    (gold,) = find_gold(store).annotations
    assert (gold.tier.origin, gold.tier.review, gold.audit) == ("unstated", "adjudicated", None)


def test_a_personal_token_works_and_a_wrong_one_is_never_echoed(annotate, cli, store, studio, lead):
    fill(store, 1)
    for token in ("not-a-token", "eyJhbGciOiJIUzI1NiJ9.eyJleHAiOjF9.c2ln"):
        refused = cli("annotate", "push", "--url", studio.url, "--token", token)
        assert refused.code == 2 and "token was refused" in refused.err
        assert not any(secret in refused.err.lower() for secret in ("cookie", "sessionid", token.lower()))
    assert store.memory("audit").get("terms") is None
    personal = ("--url", f"{studio.url}/projects/?page=1", "--token", lead.call("POST", "token/")["token"])
    (queue,) = annotate("push", *ASSISTED, *personal)["queues"]
    lead.submit(lead.tasks(queue)[0])
    assert counts(annotate("pull", *personal)) == {"new": 1}


def test_a_server_that_is_not_there(cli, store, studio):
    fill(store, 1)
    for url, remedy in (
        (f"http://127.0.0.1:{free_port()}", "is running"),
        (f"{studio.url}/else", "Check the URL"),
    ):
        failed = cli("annotate", "push", "--url", url, "--token", "x")
        assert failed.code == 2 and remedy in failed.err


def test_task_and_export_files_fit_a_project_made_by_hand(cli, store, lead, tmp_path):
    fill(store, 2)
    folder, export = tmp_path / "tasks", tmp_path / "export.json"
    assert cli("annotate", "push", *ASSISTED, "--to-files", folder).code == 0
    project = lead.call(
        "POST", "projects/", {"title": "by hand", "label_config": (folder / "config.xml").read_text()}
    )
    queue = {"link": f"/projects/{project['id']}/data"}
    for _ in range(2):  # Importing twice duplicates the tasks.
        with (folder / "lead-1.json").open("rb") as file:
            assert lead.http.post(f"/api/projects/{project['id']}/import", files={"file": file}).is_success
    task = lead.next_task(queue)
    lead.submit(task)
    lead.submit(lead.tasks(queue)[2], edited(prefilled(task), "n0", labels=["Summary"]))
    export.write_text(json.dumps(lead.export(queue)))
    assert counts(cli("annotate", "pull", export, "--json").json) == {"new": 1}
    assert [content(a) for a in store.annotations("lead")] == [content(marks(letters="SIIVRF"))]
    export.write_text(json.dumps(lead.export(queue, "JSON_MIN")))
    assert "drops the links" in cli("annotate", "pull", export).err


def test_a_very_long_trace_goes_out_light(annotate, store, lead):
    store.add_traces([square(reasoning="One more step is taken. " * 9000)])
    pushed = annotate("push", "--blind", 1)
    (task,) = lead.tasks(pushed["queues"][0])
    assert (pushed["light"], len(task["data"]["cot"]), prefilled(task)) == (1, 216_000, [])
    lead.submit(task, [])
    assert counts(annotate("pull")) == {"returned": 1}
    assert find_gold(store).annotations == []


def test_signing_up_needs_the_invitation(studio):
    with httpx.Client(base_url=studio.url, trust_env=False) as stranger:
        csrf = stranger.get("/user/signup/").cookies["csrftoken"]
        form = {"email": "nobody@example.org", "password": "a-long-password", "csrfmiddlewaretoken": csrf}
        assert stranger.post("/user/signup/", data=form).status_code == 403


def pulled_state(folder):
    with Store(folder) as store:
        state = [item for item in store.memory("audit").items() if not item[0].startswith("desk/")]
        return [store.revisions("lead", id) for id in store.trace_ids()], state


def test_a_killed_pull_and_a_full_disk_lose_nothing(annotate, cli, store, lead, tmp_path):
    fill(store, 6)
    (queue,) = annotate("push", *ASSISTED)["queues"]
    for i, task in enumerate(lead.tasks(queue)):
        lead.submit(task, result_of(path=(1,)) if i == 0 else result_of("XIIVRF"))
    store.close()
    unbroken = shutil.copytree(store.folder, tmp_path / "unbroken")
    # The first pull also sends the returned task, so it has more steps than those that are killed.
    annotate("pull", "-w", unbroken)
    steps = random_steps(3, "annotate", "pull", "-w", shutil.copytree(store.folder, tmp_path / "counted"))
    expected = pulled_state(unbroken)
    assert all(len(revisions) == 1 for revisions in expected[0])
    for step in [*steps, None]:
        folder = shutil.copytree(store.folder, tmp_path / f"broken-{step}")
        if step:
            assert run_until(step, "annotate", "pull", "-w", folder).returncode == -9
        else:
            full = run_on_small_disk(folder, 48, "annotate", "pull", "-w", folder)
            assert full.returncode == 2 and "space" in full.stderr and "Traceback" not in full.stderr
        annotate("pull", "-w", folder)
        assert pulled_state(folder) == expected
        assert len(lead.tasks(queue)) == 7

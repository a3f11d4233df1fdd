"""Pushing and downloading, through huggingface_hub, against a loopback stand-in."""

import os

import pytest
from huggingface_hub import constants

from release.hub import push
from release.reading import open_release
from release.versions import build_release
from schemas.errors import InputError, ServiceError
from tests.release.workspaces import FEW, add, by_judge, contents, judged, relabel

REPO = "lab/traces"


def shown(hub):
    return {name: content for name, content in hub.repos[REPO].files.items() if name != ".gitattributes"}


def test_a_push_is_one_private_commit_and_a_tag(store, cli, hub):
    judged(store)
    built = cli("release", "1.0", "--push", REPO, "--json").json
    repo = hub.repos[REPO]
    assert (repo.private, len(repo.commits), repo.tags) == (True, 2, {"1.0": repo.head})
    assert shown(hub) == contents(store.folder / "releases" / "1.0")
    assert built["pushed"] == {"url": f"{hub.url}/datasets/{REPO}/tree/1.0", "private": True}
    assert "has this version already" in cli("release", "1.0", "--push", REPO).out
    assert len(repo.commits) == 2


def test_the_next_version_replaces_the_files_and_both_can_be_read(released, store, cli, hub):
    push(open_release(released), REPO)
    hub.repos[REPO].commit(hub.repos[REPO].files | {"paper.pdf": b"theirs"})
    second = build_release(judged(store), "2.0").folder
    push(open_release(second), REPO)
    assert shown(hub) == contents(second) | {"paper.pdf": b"theirs"}

    hub.requests.clear()
    assert list(open_release(f"{REPO}@1.0").reference()) == list(open_release(released).rows("gold"))
    assert not [path for _, path, _ in hub.requests if "silver" in path]
    assert cli("verify", f"{REPO}@2.0").code == 0
    assert "has no version 3. It has: 1.0, 2.0" in cli("verify", f"{REPO}@3").err
    assert "no dataset lab/other" in cli("verify", "lab/other@1").err


def test_a_version_on_the_hub_is_never_replaced(released, store, cli, hub):
    push(open_release(released), REPO)
    judged(store)
    result = cli("release", "1.0", "--push", REPO)
    assert (result.code, "already has a version 1.0 with different contents" in result.err) == (2, True)
    assert shown(hub) == contents(released)


@pytest.mark.parametrize(("step", "status"), [("/create", 401), ("/commit/", 403), ("/tag/", 500)])
def test_a_failed_push_is_finished_by_the_same_command(store, cli, hub, tmp_path, step, status):
    judged(store)
    hub.refuse[step] = status
    command = ("release", "1.0", "-o", tmp_path / "out", "--push", REPO)
    failed = cli(*command)
    assert (failed.code, "run the same command" in failed.err, str(status) in failed.err) == (2, True, True)
    built = contents(tmp_path / "out")
    add(store, [relabel(by_judge(FEW[0]))])
    assert "built before" in cli(*command).err
    repo = hub.repos[REPO]
    assert (shown(hub), len(repo.commits), repo.tags) == (built, 2, {"1.0": repo.head})


def test_nothing_becomes_public_unasked(released, hub):
    release = open_release(released)
    hub.create(REPO, private=False)
    with pytest.raises(InputError, match="is public"):
        push(release, REPO)
    assert shown(hub) == {}
    assert not push(release, REPO, public=True).private
    push(release, "lab/new", public=True)
    assert not hub.repos["lab/new"].private
    hub.create("lab/private")
    assert push(release, "lab/private", public=True).private


def test_a_token_that_may_not_create_still_pushes(released, hub):
    hub.create(REPO)
    hub.refuse["/create"] = 403
    push(open_release(released), REPO)
    assert shown(hub) == contents(released)


def test_another_dataset_is_left_alone(released, hub):
    hub.create(REPO, files={"train.csv": b"theirs"})
    with pytest.raises(InputError, match="contains another dataset"):
        push(open_release(released), REPO)
    assert shown(hub) == {"train.csv": b"theirs"}


def test_a_changed_folder_is_not_pushed(copy, hub):
    (copy / "README.md").write_text("edited")
    with pytest.raises(InputError, match="differs from its checksum"):
        push(open_release(copy), REPO)
    assert hub.requests == []


def test_a_hub_that_cannot_be_reached(released, hub, monkeypatch):
    hub.close()
    with pytest.raises(ServiceError, match="Check the network"):
        push(open_release(released), REPO)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(ServiceError, match="HF_HUB_OFFLINE"):
        push(open_release(released), REPO)


def test_no_telemetry_is_sent(released, hub, monkeypatch, tmp_path):
    monkeypatch.delenv("HF_HUB_DISABLE_TELEMETRY", raising=False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", False)
    monkeypatch.setattr(constants, "AGENT_HARNESSES_PATH", str(tmp_path / "harnesses.json"))
    monkeypatch.setenv("AI_AGENT", "example")
    push(open_release(released), REPO)
    open_release(f"{REPO}@1.0")
    others = {path for _, path, _ in hub.requests if REPO not in path}
    assert others == {"/api/repos/create", "/api/validate-yaml"}
    assert not [agent for *_, agent in hub.requests if "agent/" in agent]
    assert not constants.HF_HUB_DISABLE_TELEMETRY and "HF_HUB_DISABLE_TELEMETRY" not in os.environ


def test_a_hub_dataset_is_imported(released, store, cli, hub):
    push(open_release(released), REPO)
    assert cli("import-release", f"{REPO}@1.0").code == 0
    assert store.rater("gold").annotations == 13


def test_a_gated_dataset_is_not_taken_for_a_missing_one(hub, monkeypatch):
    monkeypatch.setattr(hub, "answer", lambda path, body: (403, {}, {"X-Error-Code": "GatedRepo"}))
    with pytest.raises(ServiceError, match="is gated: accept its terms"):
        open_release(f"{REPO}@1.0")

"""A page in one file never replaces a user's own file."""

import pytest

from benchmark import site
from tests.agreement.raters import rate

COMMANDS = {
    "agree": ["agree", "a", "b", "--resamples", 0, "--html"],
    "leaderboard": ["leaderboard", "--judge", "a", "-o"],
    "judges": ["leaderboard", "judges", "--gold", "b", "-o"],
    "report": ["report", "--judge", "a", "-o"],
}
# How the agreement page of 0.1.0 began.
FIRST_AGREEMENT_PAGE = """<!doctype html>
<html lang="en">
<head>
<title>b against a</title>
<style>
:root { color-scheme: light dark; --ink: #1c2430; --soft: #5a6472; --line: #d9dee5; --paper: #fff; }
"""


@pytest.fixture(autouse=True)
def raters(store, monkeypatch):
    monkeypatch.setattr(site, "draw_charts", lambda *_: [])
    rate(store, "a", range(2))
    rate(store, "b", range(2), 0.5)


@pytest.mark.parametrize("name", COMMANDS)
def test_only_an_empty_file_or_a_page_of_cotgolds_is_replaced(cli, tmp_path, name):
    out = tmp_path / "page.html"
    for mine in ("<!doctype html>\n<p>Mine</p>", 'Notes on <meta name="generator" content="cotgold">'):
        out.write_text(mine)
        refused = cli(*COMMANDS[name], out)
        assert refused.code == 2 and "name another file" in refused.err
        assert out.read_text() == mine
    for earlier in ("", FIRST_AGREEMENT_PAGE):
        out.write_text(earlier)
        assert cli(*COMMANDS[name], out).code == 0
        assert "</html>" in out.read_text(encoding="utf-8")
    assert cli(*COMMANDS[name], out).code == 0


def test_agree_protects_any_file_but_out_replaces_one_that_is_no_page(cli, tmp_path):
    (out := tmp_path / "result.txt").write_text("earlier")
    assert cli(*COMMANDS["agree"], out).code == 2 and out.read_text() == "earlier"
    assert cli(*COMMANDS["leaderboard"], out, "--format", "html").code == 0
    assert "</html>" in out.read_text(encoding="utf-8")


@pytest.mark.parametrize("name", COMMANDS)
def test_a_tilde_means_the_home_folder(cli, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    assert cli(*COMMANDS[name], "~/page.html").code == 0
    out = tmp_path / "home" / "page.html"
    assert "</html>" in out.read_text(encoding="utf-8")
    out.write_text("mine")
    assert cli(*COMMANDS[name], "~/page.html").code == 2 and out.read_text() == "mine"
    assert cli(*COMMANDS[name], "~draft.html").code == 0 and (tmp_path / "~draft.html").is_file()


def test_another_format_does_not_replace_a_users_page(cli, tmp_path):
    (out := tmp_path / "mine.html").write_text("mine")
    assert cli(*COMMANDS["leaderboard"], out, "--format", "csv").code == 2 and out.read_text() == "mine"

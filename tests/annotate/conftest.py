import os
import signal
import zlib

import pytest

from annotate.audit import projects
from annotate.studio.accounts import LEAD_EMAIL
from tests.annotate.editor import Editor
from tests.annotate.servers import Api, RunningStudio
from tests.annotate.stand_in import URL, StandInApi, StandInServer
from tests.annotate.team import Team
from tests.support import new_page


@pytest.fixture(scope="session")
def studio(tmp_path_factory):
    """One real server for every test. Settings that Label Studio would obey must not reach it."""
    stray = {
        "DJANGO_DB": "postgresql",
        "COLLECT_ANALYTICS": "true",
        "NO_PROXY": "*",
        "COTGOLD_DATABASE_URL": "",
    }
    running = RunningStudio.launch(tmp_path_factory.mktemp("studio"), "--port", "0", env=os.environ | stray)
    try:
        assert running.url
        yield running
        assert running.survivors(signal.SIGINT) == []
        assert running.process.returncode == 0
    finally:
        running.process.kill()


@pytest.fixture(scope="session")
def lead(studio):
    return Api.lead(studio)


@pytest.fixture
def annotate(cli, studio, monkeypatch):
    """Runs `cotgold annotate ... --json` in the test's workspace, with the server as the user's own."""
    monkeypatch.setenv("LABEL_STUDIO_URL", studio.url)
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", studio.accounts.token)

    def run(*arguments):
        result = cli("annotate", *arguments, "--json")
        assert result.code == 0, result.err
        return result.json

    return run


@pytest.fixture
def team(request, cli, studio, lead, monkeypatch):
    """On the real server. Its accounts outlast a test, so each test's people have other names."""
    monkeypatch.setenv("LABEL_STUDIO_URL", studio.url)
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", studio.accounts.token)
    prefix = f"person-{zlib.crc32(request.node.nodeid.encode()):08x}-"
    return Team(cli, lambda queue: Api(studio.url, queue["email"], queue["password"]), lead, prefix)


@pytest.fixture
def stand_in(monkeypatch):
    server = StandInServer()
    monkeypatch.setenv("LABEL_STUDIO_URL", URL)
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", "unused")
    monkeypatch.setattr(projects, "Server", lambda url, token: server)
    return server


@pytest.fixture
def stand_in_team(cli, stand_in):
    return Team(cli, lambda queue: StandInApi(stand_in, queue["email"]), StandInApi(stand_in, LEAD_EMAIL))


@pytest.fixture
def open_queue(browser, studio):
    """Signs in to a queue. The page gets the live screen's script only if `screen` is that screen."""
    pages = []

    def open(queue, screen=Editor):
        pages.append(new_page(browser))
        if screen is Editor:
            pages[-1].route("**/cotgold/live.js", lambda route: route.abort())
        lead = (LEAD_EMAIL, studio.accounts.passwords[LEAD_EMAIL])
        return screen(
            pages[-1], queue["link"], *((queue["email"], queue["password"]) if queue["email"] else lead)
        )

    yield open
    for page in pages:
        page.context.close()
        assert [url for url in page.blocked if "heidi-tips" not in url] == []

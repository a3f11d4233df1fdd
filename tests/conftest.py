import json
import os
import shutil
from typing import NamedTuple

import pytest
from hypothesis import settings

from cotgold.cli import main
from cotgold.store import Store
from tests.support import new_page, require

# Set before huggingface_hub is imported, which reads them once.
os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", HF_UPDATE_DOWNLOAD_COUNTS="0")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture(autouse=True)
def _own_state(tmp_path, monkeypatch):
    """No test sees the developer's workspace, database, servers or keys."""
    for name in list(os.environ):
        if name.startswith(("OPENAI_", "LABEL_STUDIO_")) or name in ("COTGOLD_DATABASE_URL", "HF_TOKEN"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("COTGOLD_WORKSPACE", str(tmp_path / "workspace"))
    monkeypatch.setenv("COTGOLD_OPEN_MIRROR", str(tmp_path / "mirror"))
    monkeypatch.setenv("COTGOLD_OPEN_CACHE", str(tmp_path / "open-cache"))


@pytest.fixture
def store(tmp_path):
    """The store of the workspace that `cli` uses."""
    with Store(tmp_path / "workspace") as opened:
        yield opened


@pytest.fixture
def cli(capsys):
    """Runs a `cotgold` command in this process."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Result(stopped.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    program = require(next(filter(None, map(shutil.which, names)), None), "Chromium")
    quiet = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=quiet)


@pytest.fixture
def page(browser):
    opened = new_page(browser)
    yield opened
    opened.context.close()

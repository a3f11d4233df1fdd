"""`cotgold studio` as a process: private, and gone when its command is."""

import signal
import socket
import stat
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from annotate.studio import install
from annotate.studio.tether import tethered
from schemas.errors import ServiceError
from tests.annotate.samples import fill
from tests.annotate.servers import Api, RunningStudio

pytestmark = pytest.mark.xdist_group("studio")


def server_of(studio):
    return next((p for p in studio.family() if p.cmdline()[1:4] == ["-P", "-m", "label_studio.server"]), None)


def test_it_listens_on_loopback_alone_and_keeps_its_secrets(studio):
    server = server_of(studio)
    assert {c.laddr.ip for c in server.net_connections() if c.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
    secrets = [studio.accounts.token, *studio.accounts.passwords.values()]
    assert not any(secret in " ".join(p.cmdline()) for p in studio.family() for secret in secrets)
    assert stat.S_IMODE((studio.workspace / "studio" / "accounts.json").stat().st_mode) == 0o600
    assert server.environ()["COLLECT_ANALYTICS"] == server.environ()["LATEST_VERSION_CHECK"] == "false"


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_no_request_gets_out_of_its_environment(studio, scheme):
    """Label Studio fetches its tips with `requests`. Here a socket of the test's stands for the outside."""
    server = server_of(studio)
    with socket.create_server(("127.0.0.1", 0)) as outside:
        outside.setblocking(False)
        fetch = f"import requests; requests.get('{scheme}://127.0.0.1:{outside.getsockname()[1]}', timeout=2)"
        tried = subprocess.run([server.cmdline()[0], "-c", fetch], env=server.environ(), capture_output=True)
        assert b"ProxyError" in tried.stderr
        with pytest.raises(BlockingIOError):
            outside.accept()


def test_a_second_studio_and_a_busy_port_are_refused(cli, studio):
    second = cli("studio", "-w", studio.workspace)
    assert second.code == 2 and f"already running at {studio.url}" in second.err
    busy = cli("studio", "--port", studio.accounts.port)
    assert busy.code == 2 and "is busy" in busy.err


@pytest.mark.usefixtures("studio")
def test_killing_it_leaves_nothing_running_and_the_work_is_there_next_time(cli, store):
    fill(store, 1)
    first = RunningStudio.launch(store.folder, "--port", "0")
    try:
        url = first.url
        (queue,) = cli("annotate", "push", "--blind", 0, "--json").json["queues"]
        api = Api.lead(first)
        api.submit(api.tasks(queue)[0])
    finally:
        assert first.survivors(signal.SIGKILL) == []
    assert "Start `cotgold studio -w" in cli("annotate", "pull").err
    second = RunningStudio.launch(store.folder)
    try:
        assert second.url == url
        assert cli("annotate", "pull", "--json").json["new"] == 1
    finally:
        assert second.survivors(signal.SIGTERM) == []
    assert second.process.returncode == 0


@pytest.mark.usefixtures("studio")
def test_ctrl_c_while_it_starts(tmp_path):
    starting = RunningStudio.launch(tmp_path / "workspace", "--port", "0")
    starting.until(lambda: server_of(starting))
    assert starting.survivors(signal.SIGINT) == []
    assert "Traceback" not in starting.output.read_text()


def test_a_tethered_command_gives_its_exit_code(tmp_path):
    with tethered([sys.executable, "-c", "raise SystemExit(7)"], tmp_path, tmp_path / "log") as process:
        assert process.wait() == 7


def test_a_failed_installation_says_why(tmp_path, monkeypatch):
    monkeypatch.setattr(install, "user_cache_path", lambda name: tmp_path)
    monkeypatch.setenv("UV_OFFLINE", "1")
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "empty"))
    with pytest.raises(ServiceError, match=r"(?s)could not be installed.*install\.log") as failed:
        install.install(lambda message: None)
    assert "label-studio" in Path(str(failed.value).split("log is in ")[1].split(". ")[0]).read_text()

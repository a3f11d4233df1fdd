"""Runs the private Label Studio of one workspace."""

import os
import shutil
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import httpx
from filelock import FileLock, Timeout

from annotate.studio.accounts import LEAD_EMAIL, Accounts
from annotate.studio.install import DATABASE, install
from annotate.studio.isolation import LOOPBACK, isolated_environment
from annotate.studio.live import add_live_screen
from annotate.studio.tether import end_of_log, tethered
from schemas.errors import InputError, ServiceError

FIRST_PORT = 8080
_START_SECONDS = 600


@dataclass(frozen=True)
class Studio:
    url: str
    email: str
    password: str = field(repr=False)
    token: str = field(repr=False)
    log: Path
    process: "subprocess.Popen[bytes]"

    def wait(self) -> None:
        """Blocks until interrupted. A server that ends by itself is an error."""
        self.process.wait()
        raise ServiceError(f"Label Studio stopped:\n{end_of_log(self.log)}")


def url_of(port: int) -> str:
    return f"http://{LOOPBACK}:{port}"


def is_running(folder: Path) -> bool:
    """Whether a `cotgold studio` holds this folder. Otherwise its port may be anyone's."""
    if not folder.is_dir():
        return False
    try:
        with FileLock(folder / "lock", timeout=0):
            return False
    except Timeout:
        return True


@contextmanager
def run_studio(folder: Path, port: int | None, tell: Callable[[str], None]) -> Iterator[Studio]:
    """Installs if need be, and yields once the server answers. Port 0 is any free one."""
    folder.mkdir(mode=0o700, exist_ok=True)
    try:
        held = FileLock(folder / "lock").acquire(timeout=1)
    except Timeout:
        at = Accounts.load(folder).port
        where = f" at {url_of(at)}" if at else ""
        raise InputError(f"This workspace's Label Studio is already running{where}. Use that one.") from None
    with held, _serve(folder, port, tell) as studio:
        yield studio


@contextmanager
def _serve(folder: Path, wanted: int | None, tell: Callable[[str], None]) -> Iterator[Studio]:
    accounts = Accounts.load(folder)
    _choose_port(wanted, accounts.port)  # Refuse a busy port before the long installation.
    installation = install(tell)
    data, log = folder / "data", folder / "server.log"
    if not (data / DATABASE).exists():
        data.mkdir(exist_ok=True)
        shutil.copyfile(installation.empty_database, data / "copy").replace(data / DATABASE)
    port = _choose_port(wanted, accounts.port)
    if wanted is None and accounts.port not in (None, port):
        tell(f"Port {accounts.port} is busy, so the queues' links now have port {port}.")
    accounts.port = port
    accounts.save(folder)
    log.unlink(missing_ok=True)
    tell("Starting Label Studio. This takes about 20 seconds.")
    options = ["--no-browser", "--internal-host", LOOPBACK, "--port", str(port), "--enable-legacy-api-token"]
    password = accounts.passwords[LEAD_EMAIL]
    # Arguments can be read by every user of the machine, and the environment cannot.
    sign_in = {
        "LABEL_STUDIO_USERNAME": LEAD_EMAIL,
        "LABEL_STUDIO_PASSWORD": password,
        "LABEL_STUDIO_USER_TOKEN": accounts.token,
    }
    own = sign_in | add_live_screen(folder)
    with (
        isolated_environment(data) as environment,
        tethered([*installation.command, "start", *options], data, log, environment | own) as process,
    ):
        studio = Studio(url_of(port), LEAD_EMAIL, password, accounts.token, log, process)
        _await(studio, port)
        yield studio


def _bind(port: int) -> int | None:
    with socket.socket() as probe:
        if os.name != "nt":
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((LOOPBACK, port))
        except OSError:
            return None
        return int(probe.getsockname()[1])


def _choose_port(wanted: int | None, last: int | None) -> int:
    usual = [last or FIRST_PORT, *range(FIRST_PORT, FIRST_PORT + 20), 0]
    for port in usual if wanted is None else [wanted]:
        if free := _bind(port):
            return free
    raise InputError(f"Port {wanted} is busy or not allowed. Choose another --port, or leave it out.")


def _await(studio: Studio, port: int) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while studio.process.poll() is None and time.monotonic() < deadline:
        # Label Studio moves to the next port without a word if its own was taken meanwhile.
        announced = studio.log.read_text(encoding="utf-8", errors="replace")
        if "Starting development server" in announced:
            if f":{port}/" not in announced:
                raise ServiceError(f"Another program took port {port}. Run `cotgold studio` again.")
            try:
                if httpx.get(f"{studio.url}/health", trust_env=False, timeout=60).is_success:
                    return
            except httpx.TransportError:
                pass
        time.sleep(0.25)
    raise ServiceError(f"Label Studio did not start:\n{end_of_log(studio.log)}")

"""A real `cotgold studio` for tests, and its API as any of its users."""

import re
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil

from annotate.studio.accounts import LEAD_EMAIL, Accounts
from tests.support import COTGOLD


@dataclass
class RunningStudio:
    workspace: Path
    process: subprocess.Popen
    output: Path

    @classmethod
    def launch(cls, workspace, *options, **popen):
        output = workspace.with_name(f"{workspace.name}.out")
        with output.open("w") as file:
            command = [*COTGOLD, "studio", "-w", str(workspace), *options]
            return cls(workspace, subprocess.Popen(command, stdout=file, stderr=file, **popen), output)

    def until(self, condition):
        while not (found := condition()):
            assert self.process.poll() is None, self.output.read_text()
            time.sleep(0.1)
        return found

    @property
    def url(self):
        """Waits until the server is ready."""
        return self.until(lambda: re.search(r"running at (\S+)\n.*\n.*Password", self.output.read_text()))[1]

    @property
    def accounts(self):
        return Accounts.load(self.workspace / "studio")

    def family(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def survivors(self, signal):
        """Sends the signal to the command alone, and returns what it started that still runs."""
        family = self.family()
        self.process.send_signal(signal)
        self.process.wait(60)
        deadline = time.monotonic() + 30
        while (left := list(filter(_runs, family))) and time.monotonic() < deadline:
            time.sleep(0.1)
        return left


def _runs(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Api:
    """Signed in through the login form, as a browser is."""

    def __init__(self, url, email, password):
        self.http = httpx.Client(base_url=url, timeout=120, trust_env=False)
        csrf = self.http.get("/user/login/").cookies["csrftoken"]
        form = {"email": email, "password": password, "csrfmiddlewaretoken": csrf}
        assert self.http.post("/user/login/", data=form).is_redirect, f"{email} cannot log in"
        self.user = self.call("GET", "current-user/whoami")["id"]

    @classmethod
    def lead(cls, studio):
        return cls(studio.url, LEAD_EMAIL, studio.accounts.passwords[LEAD_EMAIL])

    def call(self, method, path, body=None, **params):
        reply = self.http.request(method, f"/api/{path}", json=body, params=params)
        assert reply.is_success, reply.text
        return reply.json() if reply.content else None

    def tasks(self, queue):
        """The queue's tasks, with their predictions and annotations, in the order of import."""
        listed = self.call("GET", "tasks", project=project_of(queue), fields="all", page_size=1000)
        return sorted(listed["tasks"], key=lambda task: task["id"])

    def next_task(self, queue):
        return self.call("GET", f"projects/{project_of(queue)}/next")

    def export(self, queue, kind="JSON"):
        return self.call(
            "GET", f"projects/{project_of(queue)}/export", exportType=kind, download_all_tasks=True
        )

    def submit(self, task, result=None, **fields):
        body = {"result": prefilled(task) if result is None else result, "lead_time": 30, **fields}
        return self.call("POST", f"tasks/{task['id']}/annotations/", body)

    def update(self, annotation, result):
        return self.call("PATCH", f"annotations/{annotation['id']}/", {"result": result})

    def draft(self, task, result):
        return self.call("POST", f"tasks/{task['id']}/drafts", {"result": result})

    def delete(self, kind, id):
        """`kind` is annotations, tasks or projects."""
        return self.call("DELETE", f"{kind}/{id}/")


def project_of(queue):
    return int(queue["link"].split("/")[-2])


def prefilled(task):
    return task["predictions"][0]["result"]

"""Label Studio's projects in memory, for tests of many events. The same tests also run on the real server."""

import copy
import itertools
import json
from datetime import UTC, datetime, timedelta

from annotate.client import ServerProject
from annotate.exports import ExportedTask
from annotate.studio.accounts import LEAD_EMAIL
from tests.annotate.servers import prefilled, project_of

URL = "http://stand-in.invalid"


class StandInServer:
    """Takes the place of `annotate.client.Server`, and opens no connection."""

    url, user = URL, 1

    def __init__(self):
        self.accounts = {LEAD_EMAIL: self.user}
        self.made, self.tasks = [], {}
        self.ids = itertools.count(1000)

    def now(self):
        return (datetime(2030, 1, 1, tzinfo=UTC) + timedelta(seconds=next(self.ids))).isoformat()

    def close(self):
        pass

    def arrange(self, project):
        pass

    def update_screen(self, project):
        pass

    def queue_link(self, project):
        return f"{self.url}/projects/{project}/data?labeling=1"

    def projects(self):
        return list(self.made)

    def create_project(self, title, description):
        self.made.append(ServerProject(next(self.ids), self.now(), description))
        return self.made[-1]

    def users(self):
        return self.accounts

    def sign_up(self, email, password):
        self.accounts[email] = next(self.ids)

    def task_ids(self, project):
        return [id for id, task in self.tasks.items() if task["project"] == project]

    def import_tasks(self, project, payloads):
        ids = [next(self.ids) for _ in payloads]
        for id, payload in zip(ids, payloads, strict=True):
            now = self.now()
            empty = {"annotations": [], "drafts": [], "created_at": now, "updated_at": now}
            self.tasks[id] = {"id": id, "project": project, **payload, **empty}
        return ids

    def read_tasks(self, project, ids):
        return [ExportedTask.model_validate(self.tasks[id]) for id in ids if id in self.tasks]

    def export_tasks(self, project, ids):
        return json.dumps([self.tasks[id] for id in ids]).encode()

    def delete_task(self, task):
        del self.tasks[task]


class StandInApi:
    """Takes the place of `servers.Api`."""

    def __init__(self, server, email):
        self.server, self.user = server, server.accounts[email]

    def export(self, queue):
        return copy.deepcopy([self.server.tasks[id] for id in self.server.task_ids(project_of(queue))])

    tasks = export

    def submit(self, task, result=None, was_cancelled=False):
        made = {"id": next(self.server.ids), "completed_by": self.user, "was_cancelled": was_cancelled}
        stored = self.server.tasks[task["id"]]
        stored["annotations"].append(made | {"lead_time": 30})
        stored["drafts"] = [draft for draft in stored["drafts"] if draft["user"] != self.user]
        return self.update(made, prefilled(task) if result is None else result)

    def update(self, annotation, result):
        task, stored = self._find(annotation["id"])
        stored.update(result=result, updated_by=self.user, updated_at=self.server.now())
        task["updated_at"] = self.server.now()
        return dict(stored)

    def draft(self, task, result):
        self.server.tasks[task["id"]]["drafts"].append({"user": self.user, "result": result})

    def delete(self, kind, id):
        if kind == "annotations":
            task, stored = self._find(id)
            task["annotations"].remove(stored)
            task["updated_at"] = self.server.now()
        elif kind == "tasks":
            self.server.delete_task(id)

    def _find(self, id):
        return next((t, a) for t in self.server.tasks.values() for a in t["annotations"] if a["id"] == id)

"""Whatever a team does, no pulled work is lost, the counts are true, and the advice leads to a release."""

import random
from collections import Counter
from pathlib import Path

import pytest

from annotate.differences import content_digest
from release.reading import open_release
from tests.annotate.samples import fill, flagged, read
from tests.annotate.servers import prefilled
from tests.annotate.team import FAULTY, GOOD, INTRUDERS, OTHER_READING, author

EVENTS = {
    **{"submit": 10, "faulty": 3, "skip": 3, "flag": 2, "draft": 2, "revise": 2, "rule": 5},
    **{"wrong_account": 3, "delete": 3, "leave": 1, "join": 1, "pull": 6, "retry": 1},
}


def marked(annotation):
    return content_digest(annotation.model_copy(update={"trace_id": "t"}))


class Simulation:
    def __init__(self, team, store, seed, traces=7):
        self.team, self.store, self.random = team, store, random.Random(seed)
        self.newcomers = iter("defghijklmnopqrstuvwxyz")
        self.standing = {}
        """By rater and trace: the owner's last good work, while nobody has touched it."""
        self.pulled = {}
        fill(store, 12)
        self.people = team.names("abc").split(",")
        terms = ("--count", traces, "--overlap", 0.6, "--blind", 0.5, "--practice", seed % 2, "--seed", seed)
        team.run("push", "-a", team.names("abc"), *terms)

    def play(self, events):
        for event in self.random.choices(list(EVENTS), list(EVENTS.values()), k=events):
            getattr(self, event)()

    def _some(self, wanted):
        """One person at random, and one of the tasks that `wanted` lists for them."""
        rater = self.random.choice(sorted(self.team.queues))
        return [(rater, self.random.choice(tasks)) for tasks in [wanted(rater)] if tasks]

    def _answered(self, rater):
        return [task for task in self.team.tasks(rater) if task["annotations"]]

    def _did(self, rater, task, result=None):
        """Notes an event in a task. `result` is good work by its owner."""
        key = rater, task["data"]["trace_id"]
        self.standing.pop(key, None)
        self.pulled.pop(key, None)
        if result and not rater.endswith(":adjudicator") and key[1] not in self.practice:
            self.standing[key] = marked(read(result).annotation), task["id"]

    @property
    def practice(self):
        picks = (pick for _, pick in self.store.memory("audit").items("pick/"))
        return {pick["trace_id"] for pick in picks if pick["method"] == "practice"}

    def _submit(self, result, good=False, **fields):
        for rater, task in self._some(self.team.served):
            self.team.account(rater).submit(task, result or prefilled(task), **fields)
            if not fields:
                self._did(rater, task, result if good else None)

    def submit(self):
        self._submit(self.random.choice([GOOD, OTHER_READING]), good=True)

    def faulty(self):
        self._submit(FAULTY)

    def skip(self):
        self._submit(None, was_cancelled=True)

    def flag(self):
        flag = self.random.choice(["bad_trace", "bad_reference"])
        self._submit(flagged(self.random.choice([GOOD, FAULTY]), flag, "Please look."))

    def draft(self):
        for rater, task in self._some(self.team.served):
            self.team.account(rater).draft(task, GOOD)

    def revise(self):
        for rater, task in self._some(self._answered):
            account, done = self.team.account(rater), task["annotations"][0]
            if author(done) == account.user and not done["was_cancelled"]:
                account.update(done, self.random.choice([GOOD, OTHER_READING, FAULTY]))
                self._did(rater, task)

    def wrong_account(self):
        for rater, task in self._some(self.team.tasks):
            others = [self.team.account(name) for name in sorted(self.team.queues)] + [self.team.lead]
            other = self.random.choice([api for api in others if api.user != self.team.account(rater).user])
            if work := [done for done in task["annotations"] if not done["was_cancelled"]]:
                other.update(work[0], self.random.choice([work[0]["result"], INTRUDERS]))
            else:
                other.submit(task, INTRUDERS, was_cancelled=self.random.random() < 0.2)
            self._did(rater, task)

    def delete(self):
        for rater, task in self._some(self.team.tasks):
            key = rater, task["data"]["trace_id"]
            if task["annotations"] and self.random.random() < 0.7:
                self.team.account(rater).delete("annotations", task["annotations"][0]["id"])
                self._did(rater, task)
            else:
                self.team.lead.delete("tasks", task["id"])
                if key in self.standing and key not in self.pulled:
                    self._did(rater, task)

    def leave(self):
        if len(self.people) > 1:
            self.team.run("push", "--without", self.people.pop(self.random.randrange(len(self.people))))

    def join(self):
        self.people.append(self.team.name(next(self.newcomers)))
        self.team.run("push", "-a", ",".join(self.people))

    def retry(self):
        self.team.run("push", "--retry-skipped")

    def rule(self):
        self.team.run("pull")
        self.team.run("adjudicate", "--adjudicator", self.random.choice(["lead", self.team.name("r")]))

    def pull(self):
        self.team.run("pull")
        self.pulled |= self.standing
        self.check(self.team.run("status"))

    def check(self, status):
        states = {(task["annotator"], task["trace_id"]): task["state"] for task in status["tasks"]}
        intruders = marked(read(INTRUDERS).annotation)
        for (rater, trace_id), (marks, _) in self.pulled.items():
            (stored,) = self.store.annotations(rater, [trace_id])
            assert (marked(stored), stored.audit.flags, states[rater, trace_id]) == (marks, (), "done")
        assert intruders not in map(marked, self.store.gold().annotations)

        waiting = Counter()
        for row in status["annotators"]:
            own = Counter(task["state"] for task in status["tasks"] if task["annotator"] == row["name"])
            assert {state: row[state] for state in own} == own
            waiting[row["name"].removesuffix(":practice")] += row["open"] + row["returned"]
            if not row["name"].endswith(":adjudicator"):  # They may rule on one trace several times.
                stored = self.store.annotations(row["name"]) if row["name"] in self.raters else ()
                assert row["done"] == sum(set(a.audit.flags) <= {"bad_reference"} for a in stored)
        unsent = any(
            "nobody's queue" in step["reason"] or "no adjudicator" in step["reason"]
            for step in status["next_steps"]
        )
        for rater in self.team.queues:
            served = len(self.team.served(rater))
            assert (
                served <= waiting[rater]
                if unsent or rater.endswith(":adjudicator")
                else served == waiting[rater]
            )
        assert status["next_steps"]

    @property
    def raters(self):
        return [rater.name for rater in self.store.raters()]

    def follow_the_advice(self):
        """The lead pastes the first command that needs no name, and people do what their queues serve."""
        self.pull()
        for _ in range(25):
            command = next(command for command in self.team.advice() if "NAME" not in command)
            if command[0] == "release":
                return self.team.advised("release")
            if command[1] == "pull":
                for rater in self.team.queues:
                    for task in self.team.served(rater):
                        self.team.account(rater).submit(task, GOOD)
                        self._did(rater, task, GOOD)
            self.team.command(*command)
            self.pull()
        pytest.fail(f"The advice goes round in circles: {self.team.advice()}")

    def check_release(self, built):
        status = self.team.run("status")
        assert {task["state"] for task in status["tasks"]} <= {"done", "unusable", "withdrawn"}
        assert not {"invalid", "unresolved"} & built["left_out"].keys()
        release = open_release(Path(built["folder"]))
        rows = [row for _, row in release.table("annotators") if ":" not in row["annotator"]]
        assert len(rows) == sum(row["done"] for row in status["annotators"] if ":" not in row["name"])
        assert sum(built["subsets"]["gold"].values()) == sum(status["gold"].values())
        assert not any(row["nodes"][0]["label"] == "Summary" for row in rows)


def simulate(team, store, seed, traces, events):
    simulation = Simulation(team, store, seed, traces)
    simulation.play(events)
    simulation.check_release(simulation.follow_the_advice())


@pytest.mark.parametrize("seed", range(3))
def test_random_events_on_a_stand_in(stand_in_team, store, seed):
    simulate(stand_in_team, store, seed, traces=7, events=70)


@pytest.mark.xdist_group("studio")
def test_random_events_on_the_real_server(team, store):
    simulate(team, store, seed=0, traces=3, events=16)

"""A lead at the command line, and scripted annotators with an account each."""

import re
import shlex

from tests.annotate.samples import result_of
from tests.annotate.servers import prefilled

GOOD, OTHER_READING, FAULTY = result_of(), result_of("XIIVRF"), result_of(path=(1,))
INTRUDERS = result_of("SIIVRF")
"""Only ever submitted from the wrong account."""


class Team:
    def __init__(self, cli, sign_in, lead, prefix=""):
        """`sign_in` takes a queue. `prefix` sets these people's names apart from other tests' on a server."""
        self.cli, self._sign_in, self.lead, self._prefix = cli, sign_in, lead, prefix
        self.queues, self._sessions = {}, {}

    def name(self, letter):
        return self._prefix + letter

    def names(self, letters):
        return ",".join(map(self.name, letters))

    def run(self, *arguments):
        """The JSON of `cotgold annotate ...`."""
        return self.command("annotate", *arguments)

    def command(self, *arguments):
        result = self.cli(*arguments, "--json")
        assert result.code == 0, result.err
        self.warnings = result.err
        for queue in result.json.get("queues", ()):
            self.queues[queue["annotator"] + ":adjudicator" * queue["adjudication"]] = queue
        return result.json

    def push(self, letters, *options):
        return self.run("push", "-a", self.names(letters), "--blind", 0, "--practice", 0, *options)

    def account(self, rater):
        queue = self.queues[rater]
        if queue["annotator"] == "lead":
            return self.lead
        if queue["email"] not in self._sessions:
            self._sessions[queue["email"]] = self._sign_in(queue)
        return self._sessions[queue["email"]]

    def tasks(self, rater):
        return self.lead.tasks(self.queues[rater])

    def served(self, rater):
        """What the person's queue would still serve: tasks that nobody submitted, and they did not skip."""
        user = self.account(rater).user
        return [
            task
            for task in self.tasks(rater)
            if all(done["was_cancelled"] and author(done) != user for done in task["annotations"])
        ]

    def submit(self, rater, result=GOOD, **fields):
        """The next task in the person's queue, from their own account."""
        return self.account(rater).submit(self.served(rater)[0], result, **fields)

    def skip(self, rater):
        return self.submit(rater, prefilled(self.served(rater)[0]), was_cancelled=True)

    def counts(self, rater):
        (row,) = (row for row in self.run("status")["annotators"] if row["name"] == rater)
        states = ("done", "open", "skipped", "returned", "unusable", "withdrawn", "drafts")
        return {state: row[state] for state in states if row[state]}

    def advice(self):
        """The commands that `status` prints, each as its arguments."""
        printed = self.cli("annotate", "status").out
        return [shlex.split(line) for line in re.findall(r"^ +cotgold (.*)", printed, re.MULTILINE)]

    def advised(self, *words):
        """Runs the one printed command that has these words."""
        (command,) = (c for c in self.advice() if set(words) <= set(c) and "NAME" not in c)
        return self.command(*("1" if word == "VERSION" else word for word in command))


def author(annotation):
    user = annotation["completed_by"]
    return user["id"] if isinstance(user, dict) else user

"""Sends the traces on which people differ to an adjudicator."""

from collections.abc import Sequence
from typing import ClassVar

from agreement.selection import is_adjudication
from annotate.adjudication import common_ground, describe, describe_remarks, flags_raised
from annotate.audit.delivery import Destination, open_destination
from annotate.audit.next_steps import adjudicate_command, lacks_adjudicator
from annotate.audit.people import check_people
from annotate.audit.projects import Queue
from annotate.audit.provenance import update_terms
from annotate.audit.pull import pull_first
from annotate.audit.returns import send_again
from annotate.audit.state import AuditState, open_state
from annotate.differences import content_digest, find_differences
from annotate.gold import origin_of, people_by_trace, released_gold, settle
from annotate.settings import SOLO
from annotate.tasks import Task
from schemas.annotation import Annotation
from schemas.corpus import WritableCorpus
from schemas.errors import log
from schemas.guide import guide_version
from schemas.protocols import Progress, no_progress
from schemas.provenance import Audit
from schemas.record import Record
from schemas.result import Summarised
from schemas.taxonomy import Condition


class Adjudication(Summarised, Record):
    agreed: int
    """Traces that people labelled in the same way, or that differ only in boundaries."""
    adjudicated: int
    disputed: int
    queues: list[Queue]

    _shown: ClassVar = ("agreed", "adjudicated", "disputed")


def adjudicate(
    corpus: WritableCorpus,
    adjudicator: str | None = None,
    *,
    destination: Destination | None = None,
    progress: Progress = no_progress,
) -> Adjudication:
    """Send every open dispute, including skipped ones. The default is the last adjudicator, or the lead."""
    with open_state(corpus) as state:
        name = adjudicator or state.memory.get("adjudicator") or SOLO
        check_people(state, [name], "--adjudicator")
        by_default = not adjudicator and lacks_adjudicator(state)
        reviews: list[str] = []
        wanted, own = set(), 0
        with open_destination(state, destination or Destination()) as delivery:
            rulings = state.unfinished_adjudications()
            if any(task.annotator != name or work.state == "skipped" for task, work in rulings):
                pull_first(state, delivery.projects, progress)
            update_terms(state, blind_only=True)
            for trace_id, annotations in people_by_trace(corpus):
                if len(annotations) < 2 or released_gold(annotations):
                    continue
                text = corpus.trace(trace_id).reasoning
                gold = settle(annotations, text)
                reviews.append(gold.tier.review if gold and gold.tier else "disputed")
                if gold is None and (people := [a for a in annotations if not is_adjudication(a)]):
                    wanted.add(_hand_over(state, name, people, text))
                    own += any(a.annotator == name for a in people)
            for task, _ in state.unfinished_adjudications():
                if task.key not in wanted:
                    state.withdraw(task.key)
            state.commit()
            state.memory.put("adjudicator", name)
            queues = delivery.send(progress, rulings_only=True)
        if by_default and wanted:
            log.warning(
                "No adjudicator was named, so the disputes went to you, as %s. `%s` gives them to someone "
                "else.",
                *(SOLO, adjudicate_command(state, "--adjudicator", "NAME")),
            )
        if own:
            log.warning(
                "%s labelled %d of the disputed traces, and so would decide on their own work. To avoid "
                "that, name another --adjudicator, who then gets the unfinished tasks.",
                *(name, own),
            )
        return Adjudication(
            agreed=reviews.count("double"),
            adjudicated=reviews.count("adjudicated"),
            disputed=reviews.count("disputed"),
            queues=[queue for queue in queues if queue.annotator == name],
        )


def _hand_over(state: AuditState, name: str, people: Sequence[Annotation], text: str) -> str:
    settles = tuple(sorted(map(content_digest, people)))
    key = state.key("adjudication", name, settles)
    # The dispute is open, so any earlier adjudication has been overwritten. Ask for it again.
    while key in state.tasks and state.works[key].finished:
        key = state.key(key)
    if key in state.tasks:
        if state.works[key].awaited is None:
            send_again(state, key)
        return key
    differences = find_differences(people, text)
    shared = common_ground(people, differences, text)
    seeded = next((a.audit for a in people if a.audit and a.audit.seeded_by), None)
    pick = state.pick(shared.trace_id)
    shown = flags_raised(people)
    unanimous = tuple(flag for flag in shown if all(a.audit and flag in a.audit.flags for a in people))
    condition: Condition = "blind" if origin_of(people) == "blind" else "assisted"
    notes = [*(describe(difference, text, shared) for difference in differences), *describe_remarks(people)]
    task = Task(
        key=key,
        first=key,
        trace_id=shared.trace_id,
        annotator=name,
        purpose="adjudication",
        position=pick.position if pick else 0,
        condition=condition,
        layers=shared.layers,
        guide_version=guide_version(),
        seeded_by=seeded.seeded_by if seeded else None,
        seed_fingerprint=seeded.seed_fingerprint if seeded else None,
        differences=tuple(notes),
        settles=settles,
        flags_shown=tuple(shown),
        length_cap=next((a.audit.length_cap for a in people if a.audit), None),
    )
    state.add_task(task, shared.replace(audit=Audit(condition=condition, flags=unanimous)))
    return key

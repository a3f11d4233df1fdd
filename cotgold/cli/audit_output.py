"""How the audit's commands print their results."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from cotgold.cli.common import advise, note, number, print_table, say
from schemas.wording import counted

if TYPE_CHECKING:
    from annotate.audit.plan import AuditPlan
    from annotate.audit.projects import Queue
    from annotate.audit.pull import Pulled
    from annotate.audit.push import Pushed
    from annotate.audit.remarks import Remark
    from annotate.audit.status import AuditStatus
    from annotate.progress import Workload

_SHOWN = 20


def print_queues(queues: Sequence["Queue"], url: str | None) -> None:
    for queue in queues:
        role = " (adjudication)" if queue.adjudication else ""
        say(f"\n{queue.annotator}{role}: {counted(queue.waiting, 'task')} waiting, {queue.sent:,} new")
        details = {"Queue": queue.link, "Email": queue.email, "Password": queue.password, "File": queue.file}
        for name, value in details.items():
            if value:
                say(f"  {name + ':':<10}{value}")
    if any(queue.file for queue in queues):
        note(
            "\nIn Label Studio, create a project for each person. Use config.xml as its labelling "
            "interface and instructions.html as its instructions. Import each task file once.\nWhen work "
            "has been submitted, export the project as JSON and run: cotgold annotate pull EXPORT.json"
        )
    elif queues:
        where = f" --url {shlex.quote(url)}" if url else ""
        note(f"\nWhen work has been submitted: cotgold annotate pull{where}")


def print_pushed(pushed: "Pushed", url: str | None) -> None:
    parts = {
        "drawn at random": pushed.random,
        "blind": pushed.blind,
        "in the double-blind core": pushed.core,
        "with light tasks": pushed.light,
    }
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in parts.items() if count)
    practice = f" It also has {counted(pushed.practice, 'practice trace')}." if pushed.practice else ""
    say(f"The audit has {counted(pushed.traces, 'trace')}{': ' if kinds else ''}{kinds}.{practice}")
    print_queues(pushed.queues, url)


def print_remarks(title: str, remarks: Sequence["Remark"]) -> None:
    from schemas.provenance import BAD_REFERENCE, BAD_TRACE, DELETED, EDITED_BY_OTHER

    in_words = {
        BAD_TRACE: "marked the trace as unusable, so this work gives no gold",
        BAD_REFERENCE: "marked the reference as wrong",
        EDITED_BY_OTHER: "another account saved this task, and what it saved gives no gold",
        DELETED: "the work was deleted in Label Studio, so it gives no gold",
    }
    if remarks:
        say(f"\n{title}")
    last = None
    for remark in remarks[:_SHOWN]:
        if (remark.annotator, remark.trace_id) != last:
            say(f"  {remark.annotator}, {remark.trace_id}")
        last = remark.annotator, remark.trace_id
        say(f"    {in_words.get(remark.message) or ' '.join(remark.message.split())}")
    if len(remarks) > _SHOWN:
        advise(f"  ... and {len(remarks) - _SHOWN:,} more, which `cotgold annotate status --json` lists.")


def print_pulled(pulled: "Pulled", from_files: bool) -> None:
    say(
        f"Annotations: {pulled.new:,} new, {pulled.revised:,} revised, {pulled.unchanged:,} unchanged, "
        f"{pulled.returned:,} returned, {pulled.skipped:,} skipped."
    )
    print_remarks("Small mistakes that were fixed", pulled.mended)
    print_remarks("Returned to the annotator, and not in gold until submitted again", pulled.faults)
    print_remarks("Flags and comments", pulled.flags)
    if pulled.departures:
        first = pulled.departures[0]
        say(
            f"\n{counted(len(pulled.departures), 'departure')} from the labelling guide, which --json "
            "lists. Such work still counts. The first:"
        )
        say(f"  {first.annotator}, {first.trace_id}\n    {first.message}")
    if pulled.returned and from_files:
        note(f"\nSend the returned tasks with: {pulled.send_command}")
    counts = (pulled.new, pulled.revised, pulled.unchanged, pulled.returned, pulled.skipped)
    if not (any(counts) or pulled.problems):
        note("No submitted work was found. A task counts only after its annotator presses Submit.")
    elif len(pulled.raters) == 1 and pulled.judge:
        note(f"\nTo score the judge: cotgold agree {shlex.join([pulled.raters[0], pulled.judge])}")
    note("\nNext: cotgold annotate status")


def _table(header: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1) -> None:
    say()
    print_table(header, rows, left)


def _flags(settings: Mapping[str, Any]) -> Iterable[str]:
    for name, value in settings.items():
        flag = name.replace("_", "-")
        if name == "annotators":
            yield from (word for person in value or () for word in ("-a", person))
        elif isinstance(value, bool):
            yield f"--{flag}" if value else f"--no-{flag}"
        elif value is not None:
            yield from (f"--{flag}", str(value))


def print_plan(plan: "AuditPlan", given: Mapping[str, Any]) -> None:
    say(
        f"The hours allow a random sample of {plan.count:,} of the {plan.traces:,} traces: {plan.blind:,} "
        f"blind, {plan.core:,} of them in the double-blind core."
    )
    _table(
        ["Annotator", "Practice", "Assisted", "Blind", "Of which light", "Hours"],
        ([a.annotator, a.practice, a.assisted, a.blind, a.light, f"{a.hours:.1f}"] for a in plan.loads),
    )
    if plan.adjudication_hours:
        say(f"\nAdjudication takes up to {plan.adjudication_hours:.1f} hours more.")
    names = {"label_kappa": "label kappa", "path_kappa": "path kappa", "r_bias": "bias of R"}
    say("\nThe precision that you can expect:")
    _table(
        ["Comparison", "Figure", "Traces", "Effective\nfamilies", "95%\ninterval"],
        (
            [
                e.comparison,
                names[e.figure],
                e.traces,
                f"{e.effective_families:.0f}",
                "-" if e.half_width is None else f"±{e.half_width:.2f}",
            ]
            for e in plan.intervals
        ),
        left=2,
    )
    if any(e.half_width is None for e in plan.intervals):
        say("A dash means that there will be no interval. An interval needs 5 blind question families.")
    families = plan.blind_families_by_model
    enough = sum(count >= 30 for count in families.values())
    say(
        f"\nA corrected R needs 30 blind question families for each model. {enough} of "
        f"{counted(len(families), 'model')} would have that many."
    )
    if len(plan.terms.annotators) < 2:
        say("To measure how well people agree with each other, add a second --annotator.")
    paces = (
        f"{kind:<15}{seconds:4.0f} ({'measured' if kind in plan.pace.measured else 'assumed'})"
        for kind, seconds in plan.pace.seconds_per_1000_characters.items()
    )
    say(
        "\nThe plan uses these seconds per 1,000 characters. Plan again after the first day, to use "
        "measured times:"
    )
    say("\n".join(f"  {pace}" for pace in paces))
    advise("\nTo send the tasks" + (":" if plan.destination_flags else ", with `cotgold studio` running:"))
    flags = ["--count", str(plan.count), *_flags(given), *plan.destination_flags]
    advise(f"  cotgold annotate push {shlex.join(flags)}")


def _progress(head: str, rows: Sequence["Workload"]) -> None:
    states = ("done", "open", "skipped", "returned", "unusable", "withdrawn")
    _table(
        [head, *map(str.capitalize, states), "Hours"],
        ([row.name, *(getattr(row, state) for state in states), f"{row.hours:.1f}"] for row in rows),
    )


def print_status(status: "AuditStatus") -> None:
    done = sum(row.done + row.unusable for row in status.lengths)
    total = done + sum(row.open + row.skipped + row.returned for row in status.lengths)
    say(
        f"As of the last pull: {done:,} of {counted(total, 'task')} finished, not counting practice and "
        "adjudication."
    )
    tiers = ", ".join(f"{count:,} {tier}" for tier, count in status.gold.items())
    say(f"Gold: {tiers or 'none yet'}.")
    if status.core.traces:
        core = f"{status.core.done:,} of {counted(status.core.traces, 'trace')}"
        say(f"Double-blind core: two people have labelled {core}.")
    if drafts := sum(row.drafts for row in status.annotators):
        say(f"{counted(drafts, 'task')} with a draft, which counts only once it is submitted.")
    _progress("Annotator", status.annotators)
    _progress("Characters", status.lengths)
    if timed := [row for row in status.annotators + status.lengths if any(row.seconds_per_node.values())]:
        _table(
            ["Seconds per node", "Assisted", "Blind"],
            ([row.name, *(number(s, ".0f") for s in row.seconds_per_node.values())] for row in timed),
        )
    changes = [(row.name, row.changed) for row in status.annotators if row.changed.tasks]
    if changes:
        _table(
            ["Pre-labels changed", "Labels", "SEP", "Boundaries", "Links", "Untouched"],
            (
                [
                    name,
                    *(number(share, ".0%") for share in (c.labels, c.path, c.boundaries, c.links)),
                    f"{c.untouched} of {c.tasks}",
                ]
                for name, c in changes
            ),
        )
    print_remarks("Flags and comments", status.flags)
    if status.warnings:
        say("\nWarning")
        for line in status.warnings:
            say(f"  {line}")
    say("\nNext")
    for step in status.next_steps:
        say(f"  {step.reason}")
        advise(f"    {step.command}")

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
            "\nGive each person a project with config.xml as its labelling interface and instructions.html "
            "as its instructions. Import each file once. Then: cotgold annotate pull EXPORT.json"
        )
    elif queues:
        where = f" --url {shlex.quote(url)}" if url else ""
        note(f"\nWhen work has been submitted: cotgold annotate pull{where}")


def print_pushed(pushed: "Pushed", url: str | None) -> None:
    parts = {
        "drawn at random": pushed.random,
        "blind": pushed.blind,
        "in the double-blind core": pushed.core,
        "light": pushed.light,
    }
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in parts.items() if count)
    practice = f" Practice has {pushed.practice:,} more." if pushed.practice else ""
    say(f"The audit has {counted(pushed.traces, 'trace')}{': ' if kinds else ''}{kinds}.{practice}")
    print_queues(pushed.queues, url)


def print_remarks(title: str, remarks: Sequence["Remark"]) -> None:
    if remarks:
        say(f"\n{title}")
    last = None
    for remark in remarks[:_SHOWN]:
        if (remark.annotator, remark.trace_id) != last:
            say(f"  {remark.annotator}, {remark.trace_id}")
        last = remark.annotator, remark.trace_id
        say(f"    {' '.join(remark.message.split())}")
    if len(remarks) > _SHOWN:
        advise(f"  ... and {len(remarks) - _SHOWN:,} more, which `cotgold annotate status --json` lists.")


def print_pulled(pulled: "Pulled", from_files: bool) -> None:
    say(
        f"Annotations: {pulled.new:,} new, {pulled.revised:,} revised, {pulled.unchanged:,} unchanged, "
        f"{pulled.returned:,} returned, {pulled.skipped:,} skipped."
    )
    print_remarks("Mended", pulled.mended)
    print_remarks("Returned, and out of gold until submitted again", pulled.faults)
    print_remarks("Flags and comments", pulled.flags)
    if pulled.departures:
        first = pulled.departures[0]
        say(
            f"\n{counted(len(pulled.departures), 'departure')} from the guide, which --json lists. The first:"
        )
        say(f"  {first.annotator}, {first.trace_id}\n    {first.message}")
    if pulled.returned and from_files:
        note(f"\nSend the returned tasks with: {pulled.send_command}")
    counts = (pulled.new, pulled.revised, pulled.unchanged, pulled.returned, pulled.skipped)
    if not (any(counts) or pulled.problems):
        note("No submitted work was found. A task counts once Submit is pressed; a draft does not.")
    elif len(pulled.raters) == 1 and pulled.judge:
        note(f"\nTo score the judge: cotgold agree {shlex.join([pulled.raters[0], pulled.judge])}")
    note("\nNext: cotgold annotate status")


def _table(header: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1) -> None:
    say()
    print_table(header, rows, left)


def _flags(terms: Mapping[str, Any]) -> Iterable[str]:
    for name, value in terms.items():
        flag = name.replace("_", "-")
        if name == "annotators":
            yield from (word for person in value or () for word in ("-a", person))
        elif isinstance(value, bool):
            yield f"--{flag}" if value else f"--no-{flag}"
        elif value is not None:
            yield from (f"--{flag}", str(value))


def print_plan(plan: "AuditPlan", given: Mapping[str, Any]) -> None:
    say(
        f"A random sample of {plan.count:,} of the {plan.traces:,} traces: {plan.blind:,} blind, "
        f"{plan.core:,} of them in the double-blind core."
    )
    _table(
        ["Annotator", "Practice", "Assisted", "Blind", "Of those light", "Hours"],
        ([a.annotator, a.practice, a.assisted, a.blind, a.light, f"{a.hours:.1f}"] for a in plan.loads),
    )
    if plan.adjudication_hours:
        say(f"\nAdjudication takes up to {plan.adjudication_hours:.1f} hours more.")
    names = {"label_kappa": "label kappa", "path_kappa": "path kappa", "r_bias": "bias of R"}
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
        say("A dash: there will be no interval, since that takes 5 blind question families.")
    families = plan.blind_families_by_model
    enough = sum(count >= 30 for count in families.values())
    say(
        f"\nCorrecting a model's R takes 30 blind question families of that model: "
        f"{enough} of {counted(len(families), 'model')} would have them."
    )
    if len(plan.terms.annotators) < 2:
        say("A double-blind core takes a second --annotator.")
    paces = (
        f"{kind:<15}{seconds:4.0f} ({'measured' if kind in plan.pace.measured else 'assumed'})"
        for kind, seconds in plan.pace.seconds_per_1000_characters.items()
    )
    say("\nSeconds per 1,000 characters; plan again after the first day, when they have been measured:")
    say("\n".join(f"  {pace}" for pace in paces))
    advise(
        "\nTo hand it out:" if plan.destination_flags else "\nTo hand it out, with `cotgold studio` running:"
    )
    flags = ["--count", str(plan.count), *_flags(given), *plan.destination_flags]
    advise(f"  cotgold annotate push {shlex.join(flags)}")


def _progress(head: str, rows: Sequence["Workload"]) -> None:
    states = ("done", "open", "skipped", "returned", "unusable", "withdrawn")
    _table(
        [head, *map(str.capitalize, states), "Hours"],
        ([row.name, *(getattr(row, state) for state in states), f"{row.hours:.1f}"] for row in rows),
    )


def print_status(status: "AuditStatus") -> None:
    say("As of the last pull:")
    _progress("Annotator", status.annotators)
    _progress("Characters", status.lengths)
    if timed := [row for row in status.annotators + status.lengths if any(row.seconds_per_node.values())]:
        _table(
            ["Seconds a node", "Assisted", "Blind"],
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
    tiers = ", ".join(f"{count:,} {tier}" for tier, count in status.gold.items())
    say(f"\nGold: {tiers or 'none yet'}.")
    if status.core.traces:
        say(f"Double-blind core: {status.core.done:,} of {counted(status.core.traces, 'trace')} done by two.")
    if drafts := sum(row.drafts for row in status.annotators):
        say(f"{counted(drafts, 'task')} with a draft, which counts only once it is submitted.")
    say("\nNext")
    for step in status.next_steps:
        say(f"  {step.reason}")
        advise(f"    {step.command}")

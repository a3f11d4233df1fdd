"""A task as Label Studio imports it: the trace, the panes beside it and the pre-label."""

import re
from collections import defaultdict
from collections.abc import Sequence
from html import escape
from typing import Any

from annotate.prelabels import to_result
from annotate.screen.drawing import VERDICT_SIGNS, draw_graph
from annotate.screen.mathml import excerpt_html, to_html, with_formula
from annotate.screen.reading import READING, reading
from annotate.tasks import Note, Task
from annotate.vocabulary import MODEL_VERSION
from schemas.annotation import Annotation
from schemas.taxonomy import ALL_LAYERS
from schemas.trace import Trace

TASK_KEY = "cotgold_task"

_QUEUE = 10_000_000
_NO_REFERENCE = "This question has no reference answer."


def task_payload(task: Task, trace: Trace, prelabel: Annotation) -> dict[str, Any]:
    returned = task.key != task.first
    return {
        "data": {
            "trace_id": trace.id,
            "kind": _kind(task),
            "cot": trace.reasoning,
            "banner": _banner(task, prelabel) + _signs(task, prelabel),
            "side": _side(task, trace, prelabel),
            READING: reading(trace.reasoning),
            TASK_KEY: task.key,
        },
        "predictions": [
            {
                "model_version": MODEL_VERSION,
                # The queue serves the lowest score first, so a returned task comes next.
                "score": 0.0 if returned else (task.position + 1) / _QUEUE,
                "result": to_result(prelabel, trace.reasoning),
            }
        ],
    }


def _kind(task: Task) -> str:
    if task.key != task.first:
        return "returned"
    return task.condition if task.purpose == "audit" else task.purpose


def _is_submitted(task: Task, prelabel: Annotation) -> bool:
    """Whether the task opens with what was submitted for it. An empty submission does not."""
    return task.key != task.first and prelabel.annotator == task.rater


def _banner(task: Task, prelabel: Annotation) -> str:
    light = "labels" not in task.layers
    if _is_submitted(task, prelabel):
        job = "It has the marks that were submitted. Check them, and submit again."
    elif task.purpose == "adjudication":
        job = (
            "Everything that the annotators agree on is filled in. Decide each difference listed on the "
            "right."
        )
    elif task.seeded_by:
        job = "A judge made these marks, and it is often wrong. Check each one."
    elif light:
        job = "Find the answers in this trace."
    else:
        job = "Give each piece a label, or join it to the one before. Then add what is missing."
    if task.key != task.first:
        job = f"The list on the right says why this task was returned to you. {job}"
    left_out = [
        name for layer, name in (("sublabels", "sub-labels"), ("links", "links")) if layer not in task.layers
    ]
    if light:
        job += " <b>Long trace: mark only the answer nodes and the SEP.</b>"
    elif left_out:
        job += f" No {' or '.join(left_out)} are needed."
    if task.purpose == "practice":
        job += " This task is for practice, and does not count."
    # The config's styles hide the controls of each layer that is named here.
    unasked = " ".join(f"no-{layer}" for layer in ALL_LAYERS if layer not in task.layers)
    kind = _kind(task)
    return f'<p class="banner {unasked}"><span class="kind {kind}">{kind}</span> {job}</p>'


def _signs(task: Task, prelabel: Annotation) -> str:
    """Styles that show in the text what Label Studio shows only for a selected node, and where the notes are.

    They cannot follow an edit, so they say whose marks they are.
    """
    seeder = "agreed" if task.purpose == "adjudication" else "judge"
    who = "you had" if _is_submitted(task, prelabel) else seeder
    starts = [note.span[0] for note in (*task.faults, *task.differences) if note.span]
    links = defaultdict(list)
    for link in prelabel.links:
        links[link.source].append(
            f"{link.kind} {'question' if link.target == 'question' else link.target + 1}"
        )
    rules = []
    for i, node in enumerate(prelabel.nodes):
        marks = [
            (node.sublabel or "").split("-")[0],
            *links[i],
            f"{node.answer} answer" if node.answer else "",
        ]
        said = re.sub(r"[^\w ,]", "", ", ".join(filter(None, marks)))
        signs = [f'--arrived:" · {who}: {said}"'] if said else []
        signs += ['--warning:"▶"'] if any(node.start <= start < node.end for start in starts) else []
        rules += [f'[class*="htx-highlight-n{i}-"]{{{";".join(signs)}}}'] if signs else []
    return f"<style>{''.join(rules)}</style>" if rules else ""


def _side(task: Task, trace: Trace, prelabel: Annotation) -> str:
    text = trace.reasoning
    remedy = " The tests below decide whether an answer is correct." if trace.has_tests else ""
    cut_off = " The trace was cut off at a token limit." if trace.cut_off else ""
    panes = [
        _notes("Why it was returned", task.faults, text, prelabel),
        # Flags, comments and the final verdict come first: no node shows them, and the list may scroll.
        _notes("Differences", sorted(task.differences, key=lambda note: bool(note.span)), text, prelabel),
        _passage("Question", trace.question, ""),
        _passage("Reference", trace.reference and with_formula(trace.reference), _NO_REFERENCE + remedy),
        _pane(
            "Tests",
            f'<div class="passage"><code>{escape(trace.tests or "")}</code></div>',
            opened=not trace.reference,
        )
        if trace.has_tests
        else "",
        _passage("Reply", trace.response, f"This trace has no reply.{cut_off}"),
    ]
    # A blind task opens with nothing to show here, and a returned one may have no graph.
    # The live screen finds these panes by "arrived" in their titles, also in tasks that were sent long ago.
    if not _is_submitted(task, prelabel) and (task.seeded_by or task.purpose == "adjudication"):
        panes += [_answers(prelabel, text), _links(prelabel, text)]
        panes.append(_pane("Graph, as it arrived", draw_graph(prelabel)) if "labels" in task.layers else "")
    return "".join(panes)


def _pane(title: str, body: str, look: str = "", opened: bool = False) -> str:
    return (
        f'<details class="pane {look}"{" open" if opened else ""}><summary>{title}</summary>{body}</details>'
    )


def _passage(title: str, text: str | None, absent: str) -> str:
    body = to_html(text.strip()) if text and text.strip() else f"<i>{absent}</i>"
    return _pane(title, f'<div class="passage"><div>{body}</div></div>', title.lower(), opened=True)


def _notes(title: str, notes: Sequence[Note], text: str, prelabel: Annotation) -> str:
    # The live screen finds a note's node by `data-start`, whatever has been split or joined since.
    items = "".join(
        f'<li data-start="{note.span[0] if note.span else ""}">{_place(note, text, prelabel)}'
        f"<span>{escape(note.message)}</span></li>"
        for note in notes
    )
    return _pane(f"{title} ({len(notes)})", f"<ul>{items}</ul>", "notes", opened=True) if notes else ""


def _place(note: Note, text: str, prelabel: Annotation) -> str:
    if note.span is None:
        return ""
    start, end = note.span
    begun = [node for node in prelabel.nodes if node.start <= start]
    within = "Node" if begun and start < begun[-1].end else "After node"
    where = f"{within} {len(begun)}" if begun else "Before node 1" if prelabel.nodes else ""
    return f"<b>{where}</b> <q>“{excerpt_html(text[start:end])}”</q><br>"


def _named(prelabel: Annotation, index: int, text: str) -> str:
    node = prelabel.nodes[index]
    return f"<b>{index + 1}</b> {excerpt_html(text[node.start : node.end])}"


def _answers(prelabel: Annotation, text: str) -> str:
    rows = [
        f'<tr><td class="{node.answer}">{VERDICT_SIGNS[node.answer]} {node.answer}</td>'
        f"<td>{_named(prelabel, i, text)}</td></tr>"
        for i, node in enumerate(prelabel.nodes)
        if node.answer
    ]
    table = f'<table class="answers">{"".join(rows)}</table>'
    return _pane(f"Answer nodes, as they arrived ({len(rows)})", table)


def _links(prelabel: Annotation, text: str) -> str:
    if "links" not in prelabel.layers:
        return ""
    rows = [
        f"<tr><td>{_named(prelabel, link.source, text)}</td><td>{escape(link.kind)}</td><td>"
        f"{'the question' if link.target == 'question' else _named(prelabel, link.target, text)}</td></tr>"
        for link in prelabel.links
    ]
    return _pane(f"Links, as they arrived ({len(rows)})", f'<table class="links">{"".join(rows)}</table>')

"""One trace and its annotation, drawn for the terminal."""

import io
from collections.abc import Iterator
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, Group, RenderableType
from rich.table import Table
from rich.text import Text

from judger.metrics import measure
from judger.names import default_judge
from schemas.annotation import Annotation
from schemas.corpus import Corpus
from schemas.errors import log
from schemas.metrics import Metrics
from schemas.taxonomy import LABEL_COLOURS
from schemas.trace import USER_GRADE, Trace
from schemas.wording import printable

_VERDICT_STYLES = {"correct": "bold green", "incorrect": "bold red", "undecided": "bold yellow"}


@dataclass(frozen=True, repr=False)
class TraceView:
    """A trace with its annotation. Show it with `print`, or with `rich.print` for colours."""

    trace: Trace
    annotation: Annotation | None
    path_only: bool = False

    def __repr__(self) -> str:
        console = Console(file=io.StringIO(), width=100, force_jupyter=False, color_system=None)
        with console.capture() as captured:
            console.print(self)
        return captured.get()

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Text]:
        """The lines, without the spaces that rich adds to fill each row of a table."""
        for segments in console.render_lines(_view(self.trace, self.annotation, self.path_only), options):
            line = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
            line.rstrip()
            yield line


def show(corpus: Corpus, trace_id: str, by: str | None, path_only: bool) -> TraceView:
    """By default the annotation of the only rater who has one, or else the judge's."""
    trace = corpus.trace(trace_id)
    holders = [r.name for r in corpus.raters() if any(corpus.annotations(r.name, [trace_id]))]
    name = by or (holders[0] if len(holders) == 1 else holders and default_judge(corpus, None, "--by"))
    annotation = next(corpus.labels(name, [trace_id]), None) if name else None
    if annotation is None:
        for failure in (
            f for r in corpus.raters() for f in corpus.failures(r.name) if f.trace_id == trace_id
        ):
            log.warning("%s failed on this trace: %s: %s", failure.annotator, failure.stage, failure.reason)
        remedy = f"Try --by {' or '.join(holders)}." if holders else "Run `cotgold judge`."
        log.warning("This trace has no annotation%s. %s", f" by {name}" if name else "", remedy)
    return TraceView(trace, annotation, path_only)


def _view(trace: Trace, annotation: Annotation | None, path_only: bool) -> RenderableType:
    facts = (trace.model, trace.domain, "cut off" if trace.cut_off else None)
    parts: list[RenderableType] = [
        _field(trace.id, ", ".join(filter(None, facts))),
        _field("Question", trace.question),
        Text(),
        _nodes(trace, annotation, path_only) if annotation else _field("Reasoning", trace.reasoning),
        Text(),
        _field("Reply", trace.response or "(none)"),
        _field("Reference", trace.reference or ("(tests)" if trace.has_tests else "(none)")),
    ]
    if annotation:
        reason = annotation.judging and annotation.judging.verdict_reason
        metrics = measure(trace, annotation)
        reason = USER_GRADE if metrics.user_graded else reason
        parts += [
            _field("Labelled by", f"{annotation.annotator} ({annotation.annotator_kind})"),
            _field("Final verdict", metrics.final_verdict + (f" ({reason})" if reason else "")),
            _field("Tokens", f"{metrics.tokens:,} in the reasoning, {metrics.reply_tokens:,} in the reply"),
            _field("SEP", _path_summary(annotation, metrics)),
        ]
    return Group(*parts)


def _field(name: str, value: str) -> Text:
    return Text.assemble((printable(name) + ": ", "bold"), printable(value.strip()))


def _path_summary(annotation: Annotation, metrics: Metrics) -> str:
    steps = " > ".join(str(i + 1) for i in annotation.path)
    if not metrics.has_sep:
        return f"none, because {metrics.no_sep_reason}" + (f". Path (*): {steps}" if steps else "")
    r = f"{metrics.l_eff} of {metrics.nodes} nodes, R {metrics.r:.2f}, " if metrics.r is not None else ""
    return f"(*) {steps}\n     {r}R by text {metrics.r_text:.2f}, {metrics.sep_mode} mode"


def _nodes(trace: Trace, annotation: Annotation, path_only: bool) -> Table:
    table = Table(box=None, pad_edge=False, expand=True)
    table.add_column("Node", justify="right", no_wrap=True)
    table.add_column("Label", no_wrap=True)
    table.add_column("Text", ratio=1, overflow="fold")
    on_path = set(annotation.path)
    links: dict[int, list[str]] = {}
    for link in annotation.links:
        target = link.target if link.target == "question" else link.target + 1
        links.setdefault(link.source, []).append(f"{link.kind} {target}")
    for i, node in enumerate(annotation.nodes):
        if path_only and i not in on_path:
            continue
        colour = LABEL_COLOURS.get(node.label or "", "")
        label = Text(printable(node.label or ""), style=colour)
        for detail in filter(None, (node.sublabel, *links.get(i, ()))):
            label.append(f"\n  {printable(detail)}", "dim")
        if node.answer:
            label.append(f"\n  answer: {node.answer}", _VERDICT_STYLES[node.answer])
        text = printable(trace.reasoning[node.start : node.end].strip())
        mark, weight = ("* ", "bold ") if i in on_path else ("", "")
        table.add_row(Text(f"{mark}{i + 1}", style=weight), label, Text(text, style=weight + colour))
    return table

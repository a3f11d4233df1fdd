"""Results as titled tables of text, which the terminal, the HTML page and Markdown all print."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from agreement.evidence import BASIS_TITLES
from agreement.intervals import NO_SPREAD, NO_SPREAD_IN
from agreement.records import Agreement, Contrast, Evidence, Panel, Retrieval, Scope, Subgroup, Validation
from agreement.statistics import FIGURES
from schemas.estimate import Estimate
from schemas.wording import counted

_SHORT = (
    "label_kappa",
    "label_ac1",
    "label_agreement",
    "aligned_label_kappa",
    "path_kappa",
    "path_exact",
    "boundary_f1",
    "link_f1",
    "answer_f1",
    "r_bias",
    "r_mean_error",
)
_INTERVAL = "95% interval"
# Programs read these keys of `left_out` and names in `by_condition` from the JSON, so they are reworded only
# where they are printed.
_PRINTED_AS = {
    "picked as suspicious": "picked as uncertain, not drawn at random",
    "labelled by no person": "with silver labels only",
    "adjudicated in sight of the other person's labels": "where an adjudicator saw the other person's labels",
    **{f"{basis}, suspicious": f"{basis}, uncertain" for basis in BASIS_TITLES.values()},
}


@dataclass
class TextTable:
    title: str
    header: Sequence[str]
    caption: str = ""
    rows: list[Sequence[str]] = field(default_factory=list)
    reasons: list[str] = field(default_factory=list)

    @property
    def footnotes(self) -> list[str]:
        return [f"[{i}] {reason[0].upper()}{reason[1:]}." for i, reason in enumerate(self.reasons, 1)]

    def value(self, estimate: Estimate, signed: bool = False) -> str:
        return f"n/a {self._mark(estimate)}" if estimate.value is None else number(estimate.value, signed)

    def interval(self, estimate: Estimate, signed: bool = False) -> str:
        if estimate.low is None or estimate.high is None:
            return "" if estimate.value is None else f"none {self._mark(estimate)}"
        return f"{number(estimate.low, signed)} to {number(estimate.high, signed)}"

    def both(self, estimate: Estimate, signed: bool = False) -> str:
        if estimate.low is None or estimate.high is None:
            return self.value(estimate, signed) + (
                "" if estimate.value is None else f" {self._mark(estimate)}"
            )
        value, low, high = (number(x, signed, 2) for x in (estimate.value or 0, estimate.low, estimate.high))
        return f"{value} ({low}, {high})"

    def _mark(self, estimate: Estimate) -> str:
        reason = estimate.reason or "undefined"
        if reason not in self.reasons:
            self.reasons.append(reason)
        return f"[{self.reasons.index(reason) + 1}]"


def number(value: float, signed: bool = False, digits: int = 3) -> str:
    return f"{value:{'+' if signed else ''}z.{digits}f}"


def quoted(estimate: Estimate, signed: bool = False) -> str:
    """The value and its interval, for use in a sentence."""
    value, low, high = (
        x if x is None else number(x, signed) for x in (estimate.value, estimate.low, estimate.high)
    )
    return f"{value} (95% interval {low} to {high})" if low else f"{value}"


def coverage(result: Evidence) -> str:
    """One sentence that counts the traces behind the main figures."""
    basis = f" ({BASIS_TITLES[result.basis]})" if result.basis else ""
    families = counted(result.families, "family", "families")
    return (
        f"{counted(result.traces, 'trace')}{basis} of {counted(result.questions, 'question')} in {families}."
    )


def remarks(result: Evidence) -> list[str]:
    return [*result.notes, *left_out_lines(result.left_out)]


def left_out_lines(left_out: Mapping[str, int]) -> list[str]:
    return [
        f"Left out: {counted(n, 'trace')} {_PRINTED_AS.get(reason, reason)}."
        for reason, n in left_out.items()
    ]


def agreement_tables(result: Agreement, details: bool) -> list[TextTable]:
    tables = [_figures(result, list(FIGURES) if details else _SHORT)]
    if result.pooled_traces != result.traces:
        conditions = [g.replace(name=_PRINTED_AS.get(g.name, g.name)) for g in result.by_condition]
        table = _groups("By condition", conditions)
        label, path = table.value(result.pooled_label_kappa), table.value(result.pooled_path_kappa)
        table.caption = (
            f"All {result.pooled_traces:,} traces, pooled: label kappa {label}, path kappa {path}."
        )
        tables.append(table)
    if anchoring := result.anchoring:
        tables.append(_contrast("Anchoring: assisted minus blind", anchoring))
        tables[-1].rows.append(["Share of labels copied", "", "", tables[-1].both(anchoring.copy_rate)])
        tables[-1].caption = (
            "A positive difference suggests that people kept pre-labels that they would not have chosen. "
            "The last row estimates the share of such labels. It is valid only if one of these two raters "
            "made the pre-labels."
        )
    if result.core:
        tables.append(_contrast("Human ceiling: judge minus people", result.core))
        tables[-1].caption = (
            "Two people labelled these traces blind: the double-blind core, and any other blind trace that "
            "the audit's --overlap gave to two people. A negative difference means that the judge agrees "
            "with people less than they agree with each other."
        )
    if details:
        tables += [
            _retrieval("Labels", result.labels),
            _retrieval("Sub-labels", result.sublabels),
            _retrieval("Links", result.links),
            _retrieval("Edges", result.edges),
            _groups("By domain", result.by_domain),
            _groups("By model", result.by_model),
            _groups("By length", result.by_length),
        ]
    return [table for table in tables if table.rows]


def panel_tables(result: Panel) -> list[TextTable]:
    together = TextTable("All raters", ["Figure", "Value", _INTERVAL, "Traces", "Lengths"])
    for layer, figures in (("Label", result.labels), ("Path", result.path)):
        for title, e in (
            ("alpha", figures.alpha),
            ("AC1", figures.ac1),
            ("raw agreement", figures.agreement),
        ):
            together.rows.append(
                [f"{layer} {title}", together.value(e), together.interval(e), *_scope(figures.scope)]
            )
    pairs = TextTable("Pairs", ["Reference", "Other", "Label kappa", "Path kappa", "Traces"])
    for pair in result.pairs:
        traces = f"{pair.traces:,}" + (
            f" ({BASIS_TITLES[pair.basis]})" if pair.basis != result.basis and pair.basis else ""
        )
        pairs.rows.append([pair.a, pair.b, pairs.both(pair.label_kappa), pairs.both(pair.path_kappa), traces])
    return [together, pairs]


def validation_tables(result: Validation) -> list[TextTable]:
    tables = [_differences(result) if result.baseline else _alone(result), _cost(result)]
    for title, changes in (("Got worse", result.worsened), ("Got better", result.improved)):
        table = TextTable(f"{title}: {counted(len(changes), 'trace')}", ["Trace", "Judge", "Baseline"])
        table.rows += [[c.trace_id, number(c.judge), number(c.baseline)] for c in changes[:5]]
        table.caption = (
            f"Each number is the share of the text that agrees with {_reference(result)}. The largest "
            "changes come first."
        )
        tables.append(table)
    if repeated := result.repeatability:
        table = _groups(
            f"Agreement with itself over {counted(repeated.runs, 'fresh run')}", [repeated.agreement]
        )
        table.caption = f"Failures in the fresh runs: {repeated.unanswered:,}. They count as disagreement."
        tables.append(table)
    return [table for table in tables if table.rows]


def _reference(result: Validation) -> str:
    return "silver" if result.basis == "silver" else "gold"


def _scope(scope: Scope) -> tuple[str, str]:
    def short(characters: int) -> str:
        return f"{characters / 1000:.{int(characters < 10_000)}f}k" if characters >= 1000 else str(characters)

    if scope.shortest is None or scope.longest is None:
        return "0", ""
    return f"{scope.traces:,}", "-".join(dict.fromkeys([short(scope.shortest), short(scope.longest)]))


def _widest_scope(group: Subgroup) -> tuple[str, str]:
    return _scope(max(group.scopes.values(), key=lambda scope: scope.traces))


def _figures(result: Agreement, names: Sequence[str]) -> TextTable:
    table = TextTable("", ["Figure", "Value", _INTERVAL, "Pooled", "Traces", "Lengths"])
    for name in names if result.traces else ():
        own, pooled, signed = getattr(result.figures, name), getattr(result.pooled, name), "bias" in name
        table.rows.append(
            [
                FIGURES[name].title,
                table.value(own, signed),
                table.interval(own, signed),
                "" if pooled.value is None else number(pooled.value, signed),
                *_scope(result.figures.scopes[name]),
            ]
        )
    name = "label_kappa" if result.figures.scopes["label_kappa"].traces else "path_kappa"
    equal, by_text = (figures.scopes[name].effective_families for figures in (result.figures, result.pooled))
    weighting = (
        "uses the audit's sampling weights, so a trace that was less likely to be drawn counts more"
        if result.weighted
        else "gives each question the same weight"
    )
    table.caption = (
        f"Value {weighting} ({_effective(equal)}). Pooled gives each character or item the same weight "
        f"({_effective(by_text)}). Lengths are in characters."
    )
    return table


def _effective(families: float) -> str:
    return f"effective sample size: {counted(round(families), 'family', 'families')}"


def _as_difference(estimate: Estimate, noun: str) -> Estimate:
    """The estimate, with a reason that cannot be read as one about the two values that it compares."""
    if estimate.reason != NO_SPREAD:
        return estimate
    return estimate.replace(reason=NO_SPREAD_IN.format(noun=noun))


def _groups(title: str, groups: Sequence[Subgroup]) -> TextTable:
    table = TextTable(title, ["", "Label kappa", "Path kappa", "R bias", "Traces", "Lengths"])
    for group in groups:
        kappas = table.both(group.label_kappa), table.both(group.path_kappa)
        table.rows.append([group.name, *kappas, table.both(group.r_bias, signed=True), *_widest_scope(group)])
    return table


def _contrast(title: str, contrast: Contrast) -> TextTable:
    sides = contrast.first, contrast.second
    table = TextTable(title, ["", *(side.name for side in sides), "Difference"])
    for name in ("label_kappa", "path_kappa"):
        values = (table.value(getattr(side, name)) for side in sides)
        difference = _as_difference(getattr(contrast, name), "difference")
        table.rows.append([FIGURES[name].title, *values, table.both(difference, signed=True)])
    scopes = [_widest_scope(side) for side in sides]
    table.rows.append(["Traces (lengths)", *(f"{traces} ({lengths})" for traces, lengths in scopes), ""])
    return table


def _retrieval(title: str, items: Sequence[Retrieval]) -> TextTable:
    table = TextTable(title, ["", "Precision", "Recall", "F1", "Traces"])
    for item in items:
        figures = map(table.both, (item.precision, item.recall, item.f1))
        table.rows.append([item.name, *figures, f"{item.traces:,}"])
    return table


def _differences(result: Validation) -> TextTable:
    table = TextTable("", ["Figure", "Judge", "Baseline", "Change", _INTERVAL, "Traces"])
    for name, row in result.figures.items():
        if row.baseline and row.difference and row.scope.traces:
            values = (table.value(e, "bias" in name) for e in (row.judge, row.baseline))
            moved = _as_difference(row.difference, "change from the baseline")
            change = table.value(moved, signed=True), table.interval(moved, signed=True)
            table.rows.append([FIGURES[name].title, *values, *change, f"{row.scope.traces:,}"])
    table.caption = (
        f"Agreement with {_reference(result)}, on traces of "
        f"{_scope(result.figures[result.primary].scope)[1]} characters."
    )
    return table


def _alone(result: Validation) -> TextTable:
    table = TextTable("", ["Figure", "Judge", _INTERVAL, "Traces", "Lengths"])
    for name, row in result.figures.items():
        if row.scope.traces:
            figure = table.value(row.judge, "bias" in name), table.interval(row.judge, "bias" in name)
            table.rows.append([FIGURES[name].title, *figure, *_scope(row.scope)])
    return table


def _cost(result: Validation) -> TextTable:
    table = TextTable("Cost on these traces", ["Judge", "Failed", "Calls", "Tokens", "Cost", "Seconds"])
    for entrant in filter(None, (result.judge, result.baseline) if result.traces else ()):
        usage = entrant.usage
        counts = (entrant.unanswered, usage.calls, usage.prompt_tokens + usage.completion_tokens)
        cost = "n/a" if usage.cost is None else f"{usage.cost:,.4f}"
        seconds = "n/a" if usage.seconds is None else f"{usage.seconds:,.1f}"
        table.rows.append([entrant.name, *(f"{n:,}" for n in counts), cost, seconds])
    table.caption = (
        "Calls, tokens and cost include cached replies. Seconds do not compare speed fairly: a cached reply "
        "takes no time, and the judge that runs first also waits for the answer checker."
    )
    return table

"""Every figure of the leaderboards: its name, meaning and format, and how one trace gives it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from schemas.metrics import Metrics
from schemas.taxonomy import LABELS

Scale = Literal["rate", "share", "amount", "signed"]
"""A rate is 0 or 1 for each trace, a share lies between them, and an amount is not negative."""


class Measured(NamedTuple):
    metrics: Metrics
    path_asked: bool
    answers_checked: bool
    """False where no answer could be checked. A count of 0 transitions would then be misleading."""
    u_over: int
    label_shares: Mapping[str, float] | None = None


@dataclass(frozen=True)
class Heading:
    key: str
    title: str
    format: str
    meaning: str


@dataclass(frozen=True)
class Column(Heading):
    group: str
    scale: Scale
    read: Callable[[Measured], float | None]
    absent: str
    """Why no trace has a value."""


def _field(name: str) -> Callable[[Measured], float | None]:
    return lambda m: getattr(m.metrics, name)


def _graph(name: str, over: str | None = None) -> Callable[[Measured], float | None]:
    def read(m: Measured) -> float | None:
        if not m.metrics.topology:
            return None
        whole = {"edges": m.metrics.topology.edges, "nodes": m.metrics.nodes, None: 1}[over]
        return getattr(m.metrics.topology, name) / whole if whole else None

    return read


def _answers(name: str) -> Callable[[Measured], float | None]:
    return lambda m: getattr(m.metrics.answers, name) if m.metrics.answers else None


def _steps(name: str) -> Callable[[Measured], float | None]:
    return lambda m: _answers(name)(m) if m.answers_checked else None


def _accuracy(m: Measured) -> float | None:
    verdict = m.metrics.final_verdict
    return None if verdict == "undecided" else verdict == "correct"


def _label(label: str) -> Callable[[Measured], float | None]:
    return lambda m: m.label_shares.get(label, 0) if m.label_shares else None


def _r_all(m: Measured) -> float | None:
    # Without boundaries a right trace has no R, so counting the wrong ones would raise the mean.
    return None if m.metrics.nodes is None else m.metrics.r_all


def _uncertain(m: Measured) -> float | None:
    return m.metrics.answers.answer_nodes > m.u_over if m.metrics.answers else None


_NO_SEP = "no trace has an SEP"
_NO_GRAPH = "no trace has a graph"
_NO_ANSWERS = "answer nodes were not asked for"
_NO_CHECKS = "no trace has a decided answer"
MAIN, PATH, GRAPH, ANSWERS, LABEL_SHARES = GROUPS = ("Main", "Path", "Graph", "Answers", "Labels")
LABEL_KEYS = {label: f"{facts.short_name.lower()}_share" for label, facts in LABELS.items()}
"""The column of each label's share."""

# fmt: off
COLUMNS: dict[str, Column] = {column.key: column for column in (
    Column("r", "R", ".2f", "The share of nodes that are not on the SEP, in traces that have one.",
           MAIN, "share", _field("r"), _NO_SEP),
    Column("sep_coverage", "SEP coverage", ".0%", "The share of traces that have an SEP, and so an R.",
           MAIN, "rate", lambda m: m.metrics.has_sep if m.path_asked else None, "no path was asked for"),
    Column("cut_off", "Cut off", ".0%", "The share of traces that stopped at a token limit.",
           MAIN, "rate", _field("cut_off"), ""),
    Column("redundant_tokens", "Redundant tokens", ",.0f",
           'Tokens that are not on the SEP, in traces that have one. The number after "of" is their total.',
           MAIN, "amount", _field("redundant_tokens"), _NO_SEP),
    Column("r_all", "All-trace R", ".2f",
           "R, with a trace counted as 1 if it has no SEP because it is wrong, is unrelated to its answer, "
           "or could not be split into steps.",
           MAIN, "share", _r_all, "no trace has an SEP or is wrong"),
    Column("accuracy", "Accuracy", ".0%",
           "The share of decided final verdicts that are correct. The range in square brackets counts "
           "undecided verdicts as wrong, and then as correct.",
           MAIN, "rate", _accuracy, "no final verdict is decided"),
    Column("undecided", "Undecided", ".0%", "The share of traces whose final verdict is undecided.",
           ANSWERS, "rate", lambda m: m.metrics.final_verdict == "undecided", ""),
    Column("tokens", "Tokens", ",.0f", "Tokens of the reasoning.",
           MAIN, "amount", _field("tokens"), ""),
    Column("reply_tokens", "Reply tokens", ",.0f",
           "Tokens of the reply. R ignores them, so work that moves into the reply shows only here.",
           MAIN, "amount", _field("reply_tokens"), ""),
    Column("nodes", "Nodes", ",.1f", "Nodes of a trace, without the root.",
           PATH, "amount", _field("nodes"), "boundaries were not asked for"),
    Column("l_eff", "SEP nodes", ",.1f", "Nodes on the SEP (L_eff).",
           PATH, "amount", _field("l_eff"), _NO_SEP),
    Column("r_text", "R by text", ".2f", "The share of non-space characters that are not on the SEP.",
           PATH, "share", _field("r_text"), _NO_SEP),
    Column("tokens_with_sep", "Tokens, with SEP", ",.0f", "Tokens of the reasoning, in traces with an SEP.",
           PATH, "amount", lambda m: None if m.metrics.redundant_tokens is None else m.metrics.tokens,
           _NO_SEP),
    Column("r_other_path", "R of other paths", ".2f",
           "R for paths to a wrong or unchecked answer. It is never mixed with R.",
           PATH, "share", _field("r_other_path"), "no path ends at a wrong or unchecked answer"),
    Column("edges", "Edges", ",.1f", "Edges of the graph, without bypass edges.",
           GRAPH, "amount", _graph("edges"), _NO_GRAPH),
    Column("average_degree", "Average degree", ".2f", "Edges divided by nodes. A plain chain gives 1.",
           GRAPH, "amount", _graph("average_degree"), _NO_GRAPH),
    Column("max_in_degree", "Largest in-degree", ".1f", "The most edges that end at one node.",
           GRAPH, "amount", _graph("max_in_degree"), _NO_GRAPH),
    Column("max_out_degree", "Largest out-degree", ".1f", "The most edges that leave one node.",
           GRAPH, "amount", _graph("max_out_degree"), _NO_GRAPH),
    Column("forward_share", "Forward", ".0%", "The share of edges that go forward.",
           GRAPH, "share", _graph("forward_edges", "edges"), _NO_GRAPH),
    Column("backward_share", "Backward", ".0%", "The share of edges that go backward.",
           GRAPH, "share", _graph("backward_edges", "edges"), _NO_GRAPH),
    Column("shortcut_share", "Shortcut", ".0%", "The share of edges that are shortcuts.",
           GRAPH, "share", _graph("shortcut_edges", "edges"), _NO_GRAPH),
    Column("self_loop_share", "Self-loop", ".0%", "The share of edges that are self-loops.",
           GRAPH, "share", _graph("self_loop_edges", "edges"), _NO_GRAPH),
    Column("isolated_share", "Isolated", ".0%", "The share of nodes that are isolated.",
           GRAPH, "share", _graph("isolated_nodes", "nodes"), _NO_GRAPH),
    Column("accuracy_min", "Accuracy, at least", ".0%", "Accuracy with undecided verdicts counted as wrong.",
           ANSWERS, "rate", lambda m: m.metrics.final_verdict == "correct", ""),
    Column("accuracy_max", "Accuracy, at most", ".0%", "Accuracy with undecided verdicts counted as right.",
           ANSWERS, "rate", lambda m: m.metrics.final_verdict != "incorrect", ""),
    Column("u", "U", ".0%", "The share of traces with several answer nodes.",
           ANSWERS, "rate", _uncertain, _NO_ANSWERS),
    Column("answer_nodes", "Answer nodes", ".1f", "Nodes that state a complete candidate answer.",
           ANSWERS, "amount", _answers("answer_nodes"), _NO_ANSWERS),
    Column("external_redundancy", "External redundancy", ".0%",
           "The share of the text after the first answer node.",
           ANSWERS, "share", _answers("external_redundancy"), "no trace has an answer node"),
    Column("superfluous_verification", "Superfluous verification", ".2f",
           "How often in a trace a correct answer node is followed by a correct one.",
           ANSWERS, "amount", _steps("superfluous_verification"), _NO_CHECKS),
    Column("effective_backwards", "Effective backwards", ".2f",
           "How often in a trace a wrong answer node is followed by a correct one.",
           ANSWERS, "amount", _steps("effective_backwards"), _NO_CHECKS),
    Column("error_entrenchment", "Error entrenchment", ".2f",
           "How often in a trace a wrong answer node is followed by a wrong one.",
           ANSWERS, "amount", _steps("error_entrenchment"), _NO_CHECKS),
    Column("destructive_revision", "Destructive revision", ".2f",
           "How often in a trace a correct answer node is followed by a wrong one.",
           ANSWERS, "amount", _steps("destructive_revision"), _NO_CHECKS),
    *(Column(LABEL_KEYS[label], facts.short_name, ".0%", f"The share of nodes labelled {label}.",
             LABEL_SHARES, "share", _label(label), "no trace has labels") for label, facts in LABELS.items()),
)}

CORRECTED = Heading("r_corrected", "Corrected R", ".2f", "R corrected for the judge's bias with blind gold.")
UNCORRECTED = Heading("r_uncorrected", "R, same traces", ".2f",
                      "The judge's R on the traces that the corrected R is based on.")

JUDGE_COLUMNS: dict[str, Heading] = {heading.key: heading for heading in (
    Heading("score", "Score", "z.2f", "The mean of label kappa and path kappa, by which judges are ranked."),
    Heading("label_kappa", "Label kappa", "z.2f", "Agreement with gold on labels, over all text."),
    Heading("path_kappa", "Path kappa", "z.2f", "Agreement with gold on which text is on the path."),
    Heading("r_bias", "R bias", "+z.2f", "The judge's R minus gold's R, where both have an SEP."),
)}
# fmt: on

PLACE = {key: place for place, key in enumerate(COLUMNS)}
"""The index of each figure in an observation's values."""
GROUP_KEYS = {group: tuple(key for key in COLUMNS if COLUMNS[key].group == group) for group in GROUPS}

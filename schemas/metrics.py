"""The edges and the metrics that are derived from an annotation. They are always computed, never stored."""

from typing import ClassVar, Literal, NamedTuple

from schemas.record import Record
from schemas.result import Summarised
from schemas.taxonomy import SepMode, Verdict

ROOT = -1
"""The index of the virtual root, which stands for the question."""

# Two values of `no_sep_reason`. Leaving these traces out would make a model look more concise than it is.
UNRELATED = "the reasoning supports nothing in the answer"
UNCUT = "most of the reasoning is not split into steps, so R is not reported"

EdgeKind = Literal["forward", "backward", "shortcut", "self_loop", "bypass"]


class Edge(NamedTuple):
    source: int
    target: int
    kind: EdgeKind


class Topology(Record):
    """The graph without its bypass edges."""

    edges: int
    average_degree: float
    """Edges over nodes, so a plain chain gives exactly 1."""
    max_in_degree: int
    max_out_degree: int
    forward_edges: int
    backward_edges: int
    shortcut_edges: int
    self_loop_edges: int
    isolated_nodes: int


class Answers(Record):
    """The answer nodes, and the transitions between consecutive ones. An undecided node makes none."""

    answer_nodes: int
    destructive_revision: int
    superfluous_verification: int
    error_entrenchment: int
    effective_backwards: int
    external_redundancy: float | None
    """The share of non-space characters after the first answer node; null without one."""


class Metrics(Summarised, Record):
    """One annotation's figures. A figure whose layers were not asked for is null."""

    rule_version: int
    sep_mode: SepMode
    tokens: int
    token_source: str
    """`source`, `estimate` or a tokenizer's name."""
    characters: int
    """Non-space characters of the reasoning."""
    final_verdict: Verdict
    cut_off: bool
    nodes: int | None
    topology: Topology | None
    answers: Answers | None
    has_sep: bool
    no_sep_reason: str | None
    l_eff: int | None
    r: float | None
    r_text: float | None
    redundant_tokens: float | None
    """Tokens times R by text."""
    r_all: float | None
    """R, or 1 for a trace with no SEP that is wrong, is not split into steps, or is off topic."""
    r_other_path: float | None
    """R over a path to a wrong or unchecked answer, which is never mixed with R."""
    reply_tokens: int = 0
    """The reply's length, which R does not cover. It is an estimate unless a tokenizer counted it."""
    user_graded: bool = False
    """The final verdict is the user's own grade, from `--grades`."""

    _shown: ClassVar = (
        *("r", "r_text", "nodes", "l_eff", "tokens", "reply_tokens"),
        *("final_verdict", "no_sep_reason"),
    )

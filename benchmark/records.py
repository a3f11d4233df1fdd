"""The two leaderboards as records. Releases store them, so a field keeps its name and meaning."""

from collections.abc import Iterator
from typing import Any, ClassVar, Literal

from pydantic import Field

from schemas.estimate import Estimate
from schemas.provenance import JudgeInfo
from schemas.record import Record
from schemas.result import Summarised, flatten
from schemas.taxonomy import RaterKind, SepMode

OVERALL = "all"
"""The `domain` of the table over every trace."""
NO_DOMAIN = "unstated"

Format = Literal["text", "json", "csv", "markdown", "html", "latex"]
"""What a leaderboard can be written as."""


class Figure(Record):
    """An estimate with its 95% interval, and the numbers of traces and questions that it is based on."""

    value: float | None = None
    low: float | None = None
    high: float | None = None
    traces: int = 0
    questions: int = 0
    reason: str | None = None
    """Why the value or the interval is null."""


class Rank(Record):
    """The range of places that a model may have, at 95% confidence. Place 1 has the least redundancy."""

    low: int
    high: int

    @property
    def middle(self) -> float:
        return (self.low + self.high) / 2


class BoardSettings(Record):
    min_questions: int = Field(default=10, ge=1)
    """How many questions a group of models must share to be ranked."""
    u_over: int = Field(default=1, ge=0)
    """U counts the traces with more answer nodes than this."""
    tokenizer: str | None = None
    """The tokenizer that counted all tokens. If null, imported counts are used, or else estimates."""


class Missing(Record):
    """Traces that have no annotation, and so are in no figure."""

    model: str
    summarised: bool
    domain: str
    failed: int
    """The judge tried and failed."""
    unjudged: int


class Corrected(Record):
    """Mean R corrected for the judge's error by prediction-powered inference."""

    r: Figure
    """Over the row's traces that the judge was not trained on, and that are within `max_characters`."""
    uncorrected: float | None
    """The judge's mean R over the same traces."""
    gold_traces: int
    gold_families: int
    max_characters: int | None = None
    """Longer traces were audited without boundaries, so no gold gives their R. Null where none was."""


class ErrorOfR(Record):
    """The judge's R minus the reference's, on the traces of one kind where both have an SEP."""

    domain: str | None = None
    length: str | None = None
    """A band of characters, from `benchmark.known_error.LENGTHS`."""
    model: str | None = None
    bias: Figure
    mean_error: Figure


class Detection(Record):
    """How well the judge finds the reference's items of one label or kind."""

    precision: Estimate
    recall: Estimate
    f1: Estimate
    traces: int
    """The traces in which the judge or the reference has such an item."""


class KnownError(Record):
    """A judge's measured error. It is valid only for the judge with this fingerprint."""

    judge: str
    fingerprint: str | None
    source: Literal["shipped", "gold"]
    """Whether it comes with cotgold, or was measured on the gold of the traces at hand."""
    against: str
    """The reference, in words."""
    note: str | None = None
    borrowed: bool = False
    """It was measured on a related judge, which `judge` and `fingerprint` name."""
    traces: int
    questions: int
    overall: ErrorOfR
    by_domain: tuple[ErrorOfR, ...]
    by_length: tuple[ErrorOfR, ...]
    by_model: tuple[ErrorOfR, ...]
    """For each model in each domain."""
    between_models: float
    """The bias of two models on one domain differs by less than this, 95 times in 100."""
    labels: dict[str, Detection]
    links: dict[str, Detection]
    edges: dict[str, Detection]
    link_f1: Estimate
    answer_f1: Estimate


class ModelRow(Record):
    model: str
    summarised: bool
    model_group: str | None
    rank: Rank | None
    unranked_reason: str | None
    r_gap: float | None
    """The mean of its paired differences in R to the other ranked models, which orders rows of one rank."""
    traces: int
    questions: int
    families: int
    unshared: int
    """Judged traces that are left out, because another ranked model lacks their question."""
    failed: int
    unjudged: int
    trained_questions: int
    token_sources: tuple[str, ...]
    figures: dict[str, Figure]
    """By the keys of `benchmark.columns.COLUMNS`."""
    corrected: Corrected | None
    """Null where no usable gold covers the row."""
    used_tools: bool = False
    """These are the model's traces with tool calls, which are never ranked."""
    copied_questions: int = 0
    """Of an unranked model: its questions that other models seem to have answered under other ids."""
    sampling_rank: Rank | None = None
    """The rank that it would have if the judge had no bias."""
    withheld: int = 0
    """Traces that have no R, because most of their reasoning could not be split into steps."""
    unrelated: int = 0
    """Traces with a right answer and no SEP, because their reasoning supports nothing in it."""
    user_graded: int = 0
    """Traces whose final verdict is the user's own grade."""


class Comparison(Record):
    """Two ranked models on the shared questions where both have an SEP."""

    first: str
    second: str
    difference: Figure
    """The first's R minus the second's."""
    p: float | None
    """Two-sided, before the correction for several comparisons."""
    explainable_gap: float | None = None
    """How large a difference the judge's bias could explain. Null where its error is not measured."""
    expected_gap: float | None = None
    """The part of `explainable_gap` that the measured biases predict. The rest is uncertainty."""
    leaner: str | None = None
    """The model that the ranks put ahead. Null where chance or the judge's bias could explain the gap."""


class ModelTable(Record):
    domain: str
    """`all`, a domain, or `unstated`."""
    questions: int
    shared_questions: int
    """The questions behind every ranked row; 0 where nothing is ranked."""
    shared_families: int
    rows: tuple[ModelRow, ...]
    """Ranked rows first, then the rest, then traces with tool calls, then summarised traces."""
    comparisons: tuple[Comparison, ...]
    shared_ids: tuple[str, ...] = ()
    """The ids of the shared questions."""
    shared_domains: dict[str, int] = Field(default_factory=dict)
    """How many of them each domain has."""
    unreliable: dict[str, float] = Field(default_factory=dict)
    """The figures that count something that the judge often gets wrong, each with the judge's F1."""

    @property
    def ranked(self) -> list[ModelRow]:
        return [row for row in self.rows if row.rank]

    @property
    def unranked(self) -> list[ModelRow]:
        return [row for row in self.rows if not row.rank]


class JudgeRow(Record):
    """One judge against gold. A gold trace that it failed on counts against it."""

    name: str
    kind: RaterKind
    info: JudgeInfo | None
    """Null for predictions that were imported."""
    rank: Rank | None
    unranked_reason: str | None
    figures: dict[str, Figure]
    """By the keys of `benchmark.columns.JUDGE_COLUMNS`."""
    gold_traces: int
    gold_missed: int
    """Gold traces that it failed on or was never run on."""
    gold_trained: int
    """Gold traces that are left out, because it was trained on their question."""
    judged: int
    failed: int
    """Counted over all traces, gold or not, as are cost and speed."""
    cost_per_trace: float | None
    tokens_per_trace: float | None
    seconds_per_trace: float | None
    caveats: tuple[str, ...] = ()
    gold_unscored: int = 0
    """Of `gold_missed`, those that are in no figure, because the judge was run on part of the gold only."""


class ModelBoard(Summarised, Record):
    """The leaderboard of reasoning models, by one rater's annotations."""

    board: Literal["models"] = "models"
    judge: str
    judge_kind: RaterKind
    judge_info: JudgeInfo | None
    sep_mode: SepMode
    rule_version: int
    settings: BoardSettings
    traces: int
    questions: int
    trained_questions: int | None
    """The questions that the judge was trained on; null where the annotations do not say."""
    token_sources: dict[str, int]
    """Traces by how their tokens were counted: `source`, `estimate` or a tokenizer's name."""
    missing: tuple[Missing, ...]
    check: JudgeRow | None
    """The judge against gold; null where nobody has checked."""
    tables: tuple[ModelTable, ...]
    """The table over all traces, then one for each domain; or only the domain that was asked for."""
    known_error: KnownError | None = None
    """The judge's measured error, which the ranks allow for. Null where nobody has measured it."""
    user_graded: int = 0
    """The traces whose final verdict is the user's own grade."""
    gaps: tuple[str, ...] = ()
    """Warnings about samples for which `collect` got no trace, and about disputed traces without gold."""

    _shown: ClassVar = ("judge", "traces", "questions", "tables")

    @property
    def overall(self) -> ModelTable:
        return self.tables[0]

    def _rows(self) -> Iterator[dict[str, Any]]:
        return ({"domain": table.domain, **flatten(row)} for table in self.tables for row in table.rows)


class JudgeBoard(Summarised, Record):
    """The leaderboard of judges. It has no rows where there is no gold to score them on."""

    board: Literal["judges"] = "judges"
    gold: str
    gold_traces: int
    gold_questions: int
    caveats: tuple[str, ...]
    rows: tuple[JudgeRow, ...]
    gold_splits: dict[str, int] = Field(default_factory=dict)
    """How many of the gold traces each split has."""

    _shown: ClassVar = ("gold", "gold_traces", "rows")
    _table: ClassVar = "rows"

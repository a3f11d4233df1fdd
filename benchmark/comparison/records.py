"""The comparison of two models as a record. Every difference is B minus A."""

from typing import ClassVar, Literal

from benchmark.records import Figure
from schemas.provenance import JudgeInfo
from schemas.record import Record
from schemas.result import Summarised
from schemas.taxonomy import SepMode

ComparisonFormat = Literal["text", "json", "markdown", "latex"]


class PairedFigure(Figure):
    """B minus A, over the questions where both models have the figure."""

    a: float | None = None
    b: float | None = None
    """Each model's own mean over those same questions."""


class AccuracyCheck(Record):
    """Whether B's accuracy is at most `margin` below A's, however undecided and cut-off traces count."""

    outcome: Literal["held", "fell", "undecided"]
    margin: float
    worst: float | None = None
    """The difference if B's undecided verdicts are all wrong and A's all right.

    The cut-off traces of both count by their verdicts or as wrong, whichever is worse for B.
    """
    best: float | None = None
    """The difference in the opposite case."""
    more_questions: int | None = None
    """About how many more would settle it, if they gave the same rates. Null where none would."""
    statement: str


class MovedQuestion(Record):
    question_id: str
    """A's, where the two models have different ids for it."""
    a_traces: tuple[str, ...]
    b_traces: tuple[str, ...]
    differences: dict[str, float | None]


class QuestionPairing(Record):
    """Which questions are compared."""

    by_id: int
    by_text: int
    """Those with different ids, whose text is the same apart from `instructions`."""
    instructions: tuple[str, ...]
    only_a: int
    only_b: int
    other_text: tuple[str, ...] = ()
    """The ids under which the two models were asked different questions."""
    fewer_samples: int = 0
    """The shared questions on which B has fewer traces than its most on any."""


class ModelComparison(Summarised, Record):
    """Two models on their shared questions, by one rater's annotations."""

    a: str
    b: str
    judge: str
    judge_info: JudgeInfo | None
    sep_mode: SepMode
    rule_version: int
    domain: str | None
    questions: int
    families: int
    pairing: QuestionPairing
    token_source: str
    """`source`, `estimate` or a tokenizer's name. It is the same for both models."""
    differences: dict[str, PairedFigure]
    """`r`, `r_text`, `accuracy`, `tokens`, `reply_tokens` and `redundant_tokens`."""
    shares: dict[str, PairedFigure]
    """`sep_coverage`, `cut_off` and `undecided`, which show what the differences leave out."""
    waste_by_label: dict[str, PairedFigure]
    waste_by_position: dict[str, PairedFigure]
    """Both divide `redundant_tokens` into parts that add up to it."""
    unreliable: tuple[str, ...] = ()
    """The keys of those parts that depend on something that the judge often gets wrong."""
    accuracy: AccuracyCheck
    explainable_gap: float | None
    """The difference in R that the judge's known bias could make. Null where its bias is not known."""
    expected_gap: float | None = None
    """The part of `explainable_gap` that the measured biases predict. The rest is uncertainty."""
    moved: tuple[MovedQuestion, ...]
    """The questions whose redundant tokens changed most; or whose tokens did, where none has two SEPs."""
    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    _shown: ClassVar = ("a", "b", "judge", "questions", "differences")
    _table: ClassVar = "differences"

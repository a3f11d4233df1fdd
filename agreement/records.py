"""What `agree` and `validate` return. docs/reference/agreement.md explains each figure."""

from collections.abc import Iterator
from typing import Any, ClassVar, Literal

from pydantic import Field

from agreement.intervals import Resampling
from agreement.standing import Basis
from schemas.estimate import Estimate
from schemas.provenance import Usage
from schemas.record import Record
from schemas.result import Summarised, flatten
from schemas.taxonomy import SepMode


class Scope(Record):
    """The traces that one figure is based on. Lengths are characters of reasoning."""

    traces: int
    questions: int
    families: int
    effective_families: float
    """Kish's effective sample size: how many families of equal weight would be worth as much."""
    shortest: int | None
    longest: int | None


class Figures(Record):
    """Every single figure of two raters. The first is the reference."""

    mean_kappa: Estimate
    """The mean of the label kappa and the path kappa."""
    label_kappa: Estimate
    label_ac1: Estimate
    label_agreement: Estimate
    aligned_label_kappa: Estimate
    """Uses only the nodes that both raters split in the same way, so it is too high."""
    aligned_share: Estimate
    sublabel_kappa: Estimate
    """On the text to which both gave a sub-label."""
    boundary_f1: Estimate
    near_boundary_f1: Estimate
    link_f1: Estimate
    edge_f1: Estimate
    """Backward, shortcut and self-loop edges."""
    answer_f1: Estimate
    verdict_kappa: Estimate
    verdict_agreement: Estimate
    path_kappa: Estimate
    path_agreement: Estimate
    path_overlap: Estimate
    path_exact: Estimate
    has_sep_agreement: Estimate
    r_bias: Estimate
    """The second rater's R minus the first's, where both have an SEP."""
    r_text_bias: Estimate
    r_mean_error: Estimate
    r_concordance: Estimate
    scopes: dict[str, Scope]
    """By the name of the figure."""


class Retrieval(Record):
    """How well the second rater finds the reference's items of one label or kind."""

    name: str
    precision: Estimate
    recall: Estimate
    f1: Estimate
    traces: int
    """Those in which either rater has it."""


class Confusion(Record):
    """Weighted shares of all the text. Rows are the reference's labels, and columns the other's."""

    labels: tuple[str, ...]
    shares: tuple[tuple[float, ...], ...]


class Subgroup(Record):
    """The main figures on some of the traces."""

    name: str
    traces: int
    label_kappa: Estimate
    path_kappa: Estimate
    r_bias: Estimate
    scopes: dict[str, Scope]


class Contrast(Record):
    """One agreement minus another."""

    first: Subgroup
    second: Subgroup
    label_kappa: Estimate
    path_kappa: Estimate


class Anchoring(Contrast):
    """Assisted (first) minus blind (second)."""

    copy_rate: Estimate
    """The share of labels that people seem to keep only because they were shown them."""


class TraceScore(Record):
    """The shares of one trace's text on which two raters agree."""

    trace_id: str
    characters: int
    label_agreement: float | None
    path_agreement: float | None

    @property
    def mean(self) -> float | None:
        shares = [share for share in (self.label_agreement, self.path_agreement) if share is not None]
        return sum(shares) / len(shares) if shares else None


class Evidence(Record):
    """Which traces a result is based on, and what a reader must know about them."""

    basis: Basis | None
    """How the labels behind the main figures were made; null if no trace can be used."""
    traces: int
    questions: int
    families: int
    left_out: dict[str, int]
    """Counts of the traces that are not in the main figures, by reason."""
    notes: tuple[str, ...]
    resampling: Resampling


class Agreement(Summarised, Evidence):
    """The agreement of two raters. The main figures give each question the same weight."""

    a: str
    b: str
    label_kappa: Estimate
    path_kappa: Estimate
    pooled_label_kappa: Estimate
    """Each character weighs the same, over all `pooled_traces`."""
    pooled_path_kappa: Estimate
    pooled_traces: int
    """Every trace that may be compared, whatever its condition and however it was chosen."""
    unanswered: int
    """How many of the main figures' traces a judge failed on or skipped. They count as disagreement."""
    sep_modes: tuple[SepMode, ...]
    figures: Figures
    pooled: Figures
    """The main figures again, with the same weight for each character or item."""
    labels: tuple[Retrieval, ...]
    sublabels: tuple[Retrieval, ...]
    links: tuple[Retrieval, ...]
    edges: tuple[Retrieval, ...]
    confusion: Confusion
    by_domain: tuple[Subgroup, ...]
    by_model: tuple[Subgroup, ...]
    by_length: tuple[Subgroup, ...]
    by_condition: tuple[Subgroup, ...]
    """All `pooled_traces`, with blind, assisted and picked traces in separate groups."""
    anchoring: Anchoring | None
    core: Contrast | None = None
    """On traces that two people labelled blind: judge against people (first) minus people (second)."""
    worst: tuple[TraceScore, ...]
    weighted: bool = Field(default=False, exclude=True)
    """Whether the main figures use the audit's sampling weights. It only changes how they are described."""

    _shown: ClassVar = ("a", "b", "basis", "traces", "label_kappa", "path_kappa")

    def _rows(self) -> Iterator[dict[str, Any]]:
        for name, scope in self.figures.scopes.items():
            pooled = getattr(self.pooled, name).value
            yield {"figure": name, **dict(getattr(self.figures, name)), "pooled": pooled, **dict(scope)}


class PanelFigures(Record):
    alpha: Estimate
    ac1: Estimate
    agreement: Estimate
    scope: Scope


class Panel(Summarised, Evidence):
    """Three or more raters, on the traces that at least two of them have."""

    raters: tuple[str, ...]
    labels: PanelFigures
    path: PanelFigures
    pairs: tuple[Agreement, ...]

    _shown: ClassVar = ("raters", "basis", "traces", "label_alpha", "path_alpha")

    @property
    def label_alpha(self) -> Estimate:
        return self.labels.alpha

    @property
    def path_alpha(self) -> Estimate:
        return self.path.alpha

    def _rows(self) -> Iterator[dict[str, Any]]:
        shown = ("a", "b", "basis", "traces", "label_kappa", "path_kappa")
        return (flatten({name: getattr(pair, name) for name in shown}) for pair in self.pairs)


class Difference(Record):
    """One figure of a judge and its baseline against the same gold."""

    judge: Estimate
    baseline: Estimate | None
    difference: Estimate | None
    scope: Scope


Outcome = Literal["pass", "fail", "undecided"]
CheckKind = Literal["baseline", "threshold"]


class GateCheck(Record):
    """One condition that the judge must meet."""

    figure: str
    kind: CheckKind
    outcome: Outcome
    statement: str
    more_traces: int | None = None
    """About how many more gold traces would settle an undecided check."""
    better: bool = False
    """The whole interval of the difference from the baseline is above 0."""


class TraceChange(Record):
    """A trace's share of text on which each judge agrees with gold, labels and path averaged."""

    trace_id: str
    judge: float
    baseline: float


class Entrant(Record):
    """A judge in a validation, and what it used to judge the scored traces."""

    name: str
    unanswered: int
    usage: Usage


class Repeatability(Record):
    """A judge against fresh runs of itself."""

    runs: int
    unanswered: int
    usage: Usage
    agreement: Subgroup


class Validation(Summarised, Evidence):
    outcome: Outcome
    better: bool
    checks: tuple[GateCheck, ...]
    primary: str
    margin: float
    gold: str
    split: str
    judge: Entrant
    baseline: Entrant | None
    figures: dict[str, Difference]
    improved: tuple[TraceChange, ...]
    worsened: tuple[TraceChange, ...]
    repeatability: Repeatability | None = None
    test_looks: int | None = None
    """How often this workspace has used the test split, this time included."""

    _shown: ClassVar = ("outcome", "better", "primary", "gold", "split", "basis", "traces")
    _table: ClassVar = "figures"

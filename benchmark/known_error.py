"""What a judge's measured error means for a comparison of models.

A bias that is the same for two models cancels in their gap. What can make a false gap is the difference
between their biases. docs/reference/leaderboards.md gives the method.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from benchmark.analyses import question_weights
from benchmark.columns import COLUMNS, GRAPH, GROUP_KEYS, LABEL_KEYS
from benchmark.means import steady
from benchmark.observations import Observation
from benchmark.records import Figure, KnownError
from judger.names import LOCAL
from schemas.estimate import MIN_FAMILIES, Estimate
from schemas.provenance import JudgeInfo
from schemas.taxonomy import Label

SHIPPED = Path(__file__).parent / "known_errors"
"""A record for each judge that was measured on the open set. scripts/write_known_error.py writes them."""
LENGTHS = {"under 2,000": 2_000, "2,000 to 8,000": 8_000, "over 8,000": math.inf}
"""The bands of a trace's length, each with the number of characters at which it ends."""
RELIABLE_F1 = 0.5
"""Below this, a judge misses or invents an item over twice as often as it finds one."""

_FROM_ANSWER_NODES = (
    *("u", "answer_nodes", "external_redundancy", "superfluous_verification"),
    *("effective_backwards", "error_entrenchment", "destructive_revision"),
)
_Shares = Mapping[Hashable, float]
_BORROWED = (
    "The ranks use the bias of the embedded judge that comes with cotgold. This judge has other weights, "
    "rules or another SEP mode, so its own error may be larger."
)


class BiasGap(NamedTuple):
    """The difference between the judge's biases on two sets of traces."""

    expected: float
    """The difference that the measured biases predict, without its sign."""
    reach: float
    """How much larger the difference may be, at 95% confidence."""

    @property
    def explainable(self) -> float:
        return steady(self.expected + self.reach)


def length_band(characters: int) -> str:
    return next(name for name, end in LENGTHS.items() if characters < end)


def shipped_error(info: JudgeInfo | None) -> KnownError | None:
    """The record that comes with cotgold for this judge. `boards.known_error` also looks at the gold."""
    return _records(SHIPPED).get(info.fingerprint) if info else None


def borrowed_error(info: JudgeInfo | None) -> KnownError | None:
    """The shipped judge's record, for an embedded judge that was refitted or is in the strict mode.

    Without a record, such a judge would get narrower ranks and fewer warnings than the measured one.
    """
    if info is None or (info.backend, info.model) != ("local", "embedded"):
        return None
    own = shipped_error(info.replace(sep_mode="default"))
    known = own or next((record for record in _records(SHIPPED).values() if record.judge == LOCAL), None)
    return known and known.replace(note=_BORROWED, borrowed=True)


def better_evidence(own: KnownError, shipped: KnownError, enough_blind: bool) -> KnownError:
    """Chooses between the error on the workspace's gold and a shipped record.

    Gold that is small, or that may have been made from pre-labels, is used only if it shows a larger error.
    Where the gold has too few examples of a label or link, the record's F1 and its warning are kept.
    """
    if not enough_blind and (own.overall.mean_error.low or 0) <= (shipped.overall.mean_error.value or 0):
        return shipped
    kept: dict[str, object] = {}
    for field in ("labels", "links", "edges"):
        found = {name: each for name, each in getattr(own, field).items() if each.traces >= MIN_FAMILIES}
        kept[field] = getattr(own, field) | getattr(shipped, field) | found
    kept |= {
        key: getattr(shipped, key) for key in ("link_f1", "answer_f1") if getattr(own, key).value is None
    }
    return own.replace(**kept)


@cache
def _records(folder: Path) -> dict[str | None, KnownError]:
    records = (KnownError.model_validate_json(path.read_bytes()) for path in sorted(folder.glob("*.json")))
    return {record.fingerprint: record for record in records}


def bias_gap(known: KnownError, first: Sequence[Observation], second: Sequence[Observation]) -> BiasGap:
    """How large a gap in mean R between two sets of traces the judge's bias could explain.

    Give the traces that are compared. Those without an R are ignored.
    """
    sets = [[o for o in own if o.get("r") is not None] for own in (first, second)]

    def shift(kind_of: Callable[[Observation], Hashable]) -> _Shares:
        """The first set's share of each kind of trace, minus the second's."""
        shares: dict[Hashable, float] = defaultdict(float)
        for sign, own in zip((1, -1), sets, strict=True):
            weights = question_weights(own)
            for observation, weight in zip(own, weights / (weights.sum() or 1), strict=True):
                shares[kind_of(observation)] += sign * float(weight)
        return shares

    # Gold from these very models measures their two biases directly.
    models: dict[Hashable, Figure] = {(e.domain, e.model): e.bias for e in known.by_model}
    by_model = shift(lambda o: (o.domain, o.model))
    direct, reach = _difference(known, by_model, models)
    measured = BiasGap(steady(abs(direct)), reach)
    if known.source == "gold" and all(models.get(kind, Figure()).low is not None for kind in by_model):
        return measured
    by_length, length_reach = _difference(
        known, shift(lambda o: length_band(o.characters)), {e.length: e.bias for e in known.by_length}
    )
    by_domain, domain_reach = _difference(
        known, shift(lambda o: o.domain), {e.domain: e.bias for e in known.by_domain}
    )
    general = BiasGap(
        steady(abs(by_length + by_domain)), math.hypot(known.between_models, length_reach, domain_reach)
    )
    # A domain with little gold must not hide a difference that the gold shows in the others.
    return measured if known.source == "gold" and measured.expected > general.explainable else general


def beyond_bias(difference: Figure, explainable: float, expected: float = 0) -> bool:
    """Whether a gap is larger than sampling error and the judge's bias together could explain.

    The `expected` part of the bias is not random, so it is subtracted in full.
    """
    if difference.value is None:
        return False
    return abs(difference.value) - expected > math.hypot(explainable - expected, _reach(difference) or 0)


def unreliable_figures(known: KnownError | None) -> dict[str, float]:
    """The columns that count something that the judge often gets wrong, each with the judge's F1."""
    if known is None:
        return {}
    # Degrees and the count of edges follow from all the links together.
    scores = dict.fromkeys(GROUP_KEYS[GRAPH], known.link_f1)
    scores |= {f"{kind}_share": own.f1 for kind, own in known.edges.items() if kind != "forward"}
    scores |= dict.fromkeys(_FROM_ANSWER_NODES, known.answer_f1)
    scores |= {LABEL_KEYS[label]: own.f1 for label, own in known.labels.items() if label in LABEL_KEYS}
    scores["isolated_share"] = scores.get(LABEL_KEYS[Label.IRRELEVANT], Estimate(value=None))
    found = {key: scores[key].value for key in COLUMNS if key in scores}
    return {key: f1 for key, f1 in found.items() if f1 is not None and f1 < RELIABLE_F1}


def _difference(known: KnownError, shift: _Shares, biases: Mapping[Hashable, Figure]) -> tuple[float, float]:
    """The expected difference in bias, and half the width of its interval."""
    expected, reaches = 0.0, []
    for kind, share in shift.items():
        bias = biases.get(kind, Figure())
        reach = _reach(bias)
        if reach is None:
            # Too few such traces were measured. Their bias may be as far off as one trace's error can be.
            bias, reach = known.overall.bias, 2 * (known.overall.mean_error.value or 0)
        expected += share * (bias.value or 0)
        reaches.append(share * reach)
    return expected, math.hypot(*reaches)


def _reach(figure: Figure) -> float | None:
    return None if figure.low is None or figure.high is None else (figure.high - figure.low) / 2

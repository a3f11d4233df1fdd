"""The figures behind the charts that are not in a leaderboard. Each question weighs the same."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from benchmark.means import Floats
from benchmark.observations import Observation, label_shares
from judger.metrics import has_measurable_sep
from judger.tokens import non_space
from schemas.annotation import Annotation
from schemas.taxonomy import Label
from schemas.trace import Trace

LABELS = tuple(Label)
STRETCHES = 20
FAILURE_LEVELS = ("none", "up to 1/3", "up to 2/3", "over 2/3")

_LABEL_PLACE: dict[str | None, int] = {label: place for place, label in enumerate(LABELS)}
_MOST_LEVELS = 8
_EASIEST_FIRST = ("trivial", "very easy", "easy", "low", "medium", "moderate", "hard", "high", "very hard")


class Profiles:
    """What each trace's labels and path look like, by trace id, gathered while its text is at hand."""

    def __init__(self) -> None:
        self.labels: dict[str, Floats] = {}
        """The share of nodes with each label."""
        self.redundancy: dict[str, Floats] = {}
        """For traces with an SEP: the share of each stretch of text that is off it, by label."""

    def add(self, trace: Trace, annotation: Annotation) -> None:
        nodes = annotation.nodes
        if not (shares := label_shares(annotation)):
            return
        places = np.array([_LABEL_PLACE[node.label] for node in nodes])
        self.labels[trace.id] = np.array([shares.get(label, 0.0) for label in LABELS])
        if "path" in annotation.layers and has_measurable_sep(trace.reasoning, annotation):
            sizes = np.array([non_space(trace.reasoning[node.start : node.end]) for node in nodes])
            ends = np.cumsum(sizes) * STRETCHES / sizes.sum()
            starts, edges = np.r_[0, ends[:-1]], np.arange(STRETCHES)[:, None]
            overlap = np.clip(np.minimum(ends, edges + 1) - np.maximum(starts, edges), 0, None)
            overlap[:, list(annotation.path)] = 0
            self.redundancy[trace.id] = overlap @ np.eye(len(LABELS))[places]


def question_weights(observations: Sequence[Observation]) -> Floats:
    """Questions weigh the same, and so do the models that answered one."""
    traces = Counter((o.question, o.model) for o in observations)
    models = Counter(question for question, _ in traces)
    return np.array([1 / (traces[o.question, o.model] * models[o.question]) for o in observations])


def mean_profile(observations: Sequence[Observation], profiles: dict[str, Floats]) -> tuple[Floats, int]:
    """The mean of the profiles that these traces have, and how many have one."""
    having = [o for o in observations if o.trace_id in profiles]
    if not having:
        return np.zeros(0), 0
    weights = question_weights(having)
    total = sum(weight * profiles[o.trace_id] for o, weight in zip(having, weights, strict=True))
    return np.asarray(total / weights.sum()), len(having)


def token_quantiles(
    observations: Sequence[Observation], shares: Sequence[float], key: str = "tokens"
) -> list[float]:
    tokens = [o.get(key) or 0 for o in observations]
    found = np.quantile(tokens, shares, weights=question_weights(observations), method="inverted_cdf")
    return [float(quantile) for quantile in found]


def stated_difficulty(observations: Sequence[Observation]) -> dict[str, list[Observation]]:
    """The traces that state a difficulty, by level, easiest first. Many numbers become five bands."""
    stating = [(o, _level(o.difficulty)) for o in observations if o.difficulty is not None]
    numbers = [level for _, level in stating if isinstance(level, float)]
    cuts = np.unique(np.quantile(numbers, [0.2, 0.4, 0.6, 0.8])) if len(set(numbers)) > _MOST_LEVELS else None
    bands: dict[float | str, list[tuple[Observation, float | str]]] = defaultdict(list)
    for observation, level in stating:
        banded = cuts is not None and isinstance(level, float)
        bands[float(np.searchsorted(cuts, level)) if banded else level].append((observation, level))  # type: ignore[arg-type]
    levels = {}
    for band in sorted(bands, key=_easiest_first):
        low, high = (pick(level for _, level in bands[band]) for pick in (min, max))
        name = low if isinstance(low, str) else f"{low:g}" if low == high else f"{low:g}–{high:g}"
        levels[name] = [observation for observation, _ in bands[band]]
    return levels


def derived_difficulty(observations: Sequence[Observation]) -> dict[str, list[Observation]]:
    """The traces that state none, by the share of models that fail their question.

    A model's part is the share of its decided traces that are wrong. One model alone gives no share.
    """
    wrong: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for o in observations:
        if o.verdict != "undecided":
            wrong[o.question][o.model].append(o.verdict == "incorrect")
    failing = {q: fmean(map(fmean, models.values())) for q, models in wrong.items() if len(models) > 1}
    levels: dict[str, list[Observation]] = {name: [] for name in FAILURE_LEVELS}
    for o in observations:
        if o.difficulty is None and o.question in failing:
            levels[FAILURE_LEVELS[int(np.ceil(round(3 * failing[o.question], 9)))]].append(o)
    return {name: own for name, own in levels.items() if own}


def pareto_front(points: dict[str, tuple[float, float]]) -> list[str]:
    """Of points (R, accuracy): those that no other equals or beats on both, and beats on one. By R."""

    def beaten(r: float, accuracy: float) -> bool:
        return any(x <= r and y >= accuracy and (x, y) != (r, accuracy) for x, y in points.values())

    return sorted((name for name, point in points.items() if not beaten(*point)), key=points.__getitem__)


def _level(difficulty: float | str) -> float | str:
    text = str(difficulty).strip().lower()
    return (
        float(text) if not isinstance(difficulty, str) or re.fullmatch(r"-?\d{1,9}(\.\d+)?", text) else text
    )


def _easiest_first(level: float | str) -> tuple[int, float, str]:
    if isinstance(level, float):
        return 0, level, ""
    if level in _EASIEST_FIRST:
        return 1, _EASIEST_FIRST.index(level), ""
    number = re.search(r"\d{1,9}", level)
    return 2, int(number[0]) if number else 0, level

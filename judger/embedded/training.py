"""Fits the three networks to annotations, from nothing or on top of a model.

A later stage learns from what the earlier ones say of questions that they did not see, as it will meet
them in use. For that, each earlier stage is also fitted on inner folds, grouped by question.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from math import ceil
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression

from judger.embedded.arrays import Floats, Ints, expit, logit
from judger.embedded.derived import derive
from judger.embedded.features import Features, sentence_features
from judger.embedded.links import CHOICES, link_example
from judger.embedded.mentions import Mentions
from judger.embedded.model import Model, question_key
from judger.embedded.network import Network, Parameters, one_thread
from judger.embedded.optimizer import Hyperparameters, descend, example, initial
from judger.embedded.predict import (
    Probabilities,
    View,
    best_labels,
    node_openings,
    node_probabilities,
    probabilities_of,
    view_of,
)
from judger.embedded.reading import Cutting, ParsedTrace
from judger.embedded.targets import NODE_HEADS, SENTENCE_HEADS, Targets, leading_heads, split_heads
from schemas.annotation import Annotation
from schemas.protocols import Progress, no_progress
from schemas.trace import Trace

HYPERPARAMETERS = {
    "sentences": Hyperparameters(
        tuple(SENTENCE_HEADS.values()), width=72, depth=3, epochs=16, rate=1e-2, decay=0.5, batch=14
    ),
    "nodes": Hyperparameters(
        tuple(NODE_HEADS.values()),
        members=3,
        depth=3,
        attention=(1,),
        epochs=20,
        rate=1.2e-2,
        decay=0.6,
        word_decay=0.35,
        dropout=0.15,
        input_dropout=0.2,
        batch=18,
    ),
    "links": Hyperparameters(
        (), members=2, choices=CHOICES, depth=0, epochs=8, decay=0.2, dropout=0.1, input_dropout=0
    ),
}
_HEADS = {"sentences": SENTENCE_HEADS, "nodes": NODE_HEADS, "links": {}}
INNER_FOLDS = 3
# The networks of the inner folds are thrown away, so they take this share of the epochs.
_INNER_EPOCHS = 0.5

# A word or pair is learnt only if this many questions have it, so that topics are not taken for cues.
_FEWEST_QUESTIONS = 5
# Each word takes about 550 bytes of the file, which must stay under 10 MB to be shipped.
_MOST_WORDS = 13_000
_FEWEST_TO_CALIBRATE = 1_000
_USUAL_SENTENCE, _USUAL_NODE = 55, 170
_USUAL_NODES = 30
_DERIVED_PATH = 0.6
_REFIT = {"rate": 1.5e-3, "epochs": 10, "batch": 3}


class LabelledView(NamedTuple):
    features: Features
    targets: Floats
    links: Sequence[Floats] = ()


@dataclass
class Case:
    """One annotated trace on its way through the stages. Networks that did not see it give `probs`."""

    targets: Targets
    question: int
    fold: int
    derived: bool = False
    """A derived case trains nodes and paths, but not the vocabulary, the links' targets or the confidence."""
    by_sentence: Probabilities = field(default_factory=dict)
    views: list[View] = field(default_factory=list)
    """The trace split as the rater did, then with noise (unless it is derived), and last as the judge does.
    """
    probs: list[Probabilities] = field(default_factory=list)


def train(
    pairs: Sequence[tuple[Trace, Annotation]], base: Model | None = None, progress: Progress = no_progress
) -> Model:
    """The same pairs in the same order give the same model."""
    keys = [question_key(trace.question) for trace, _ in pairs]
    folds = _inner_folds(keys)
    cases = []
    for i, (trace, annotation) in enumerate([*pairs, *derive(pairs)]):
        key = question_key(trace.question)
        cases.append(Case(Targets(ParsedTrace(trace), annotation), key, folds[key], derived=i >= len(pairs)))
    trainer = Trainer(cases, base, progress)
    with one_thread():
        learn_sentences(trainer)
        learn_nodes(trainer)
        learn_links(trainer)
    questions = np.union1d(keys, base.questions if base else keys).astype(np.int64)
    return Model(trainer.networks, _calibration(cases[: len(pairs)], base), questions)


def _inner_folds(keys: Sequence[int]) -> dict[int, int]:
    """Assigns the questions to folds in turn, starting with those that have the most traces."""
    ranked = Counter(sorted(keys)).most_common()
    return {key: rank % INNER_FOLDS for rank, (key, _) in enumerate(ranked)}


class Trainer:
    def __init__(self, cases: list[Case], base: Model | None, progress: Progress) -> None:
        self.cases, self.base = cases, base
        self.networks: dict[str, Network] = {}
        self._members = {
            name: part.members for name, part in (base.networks if base else HYPERPARAMETERS).items()
        }
        fits, total = count(1), sum(self._members.values()) + 2 * INNER_FOLDS
        progress("Training", 0, total)
        self._advance: Callable[[], None] = lambda: progress("Training", next(fits), total)

    def heads(self, name: str) -> dict[str, int]:
        """A base judge keeps the outputs that it has."""
        heads = _HEADS[name]
        return (
            leading_heads(heads, self.base.networks[name].parameters["out"].shape[-1]) if self.base else heads
        )

    def fit(
        self, name: str, examples: Sequence[Sequence[LabelledView]], inner_folds: int = 0
    ) -> list[Network]:
        """Keeps the network of all cases, and returns one without each inner fold. `examples` is by case."""
        hyper = HYPERPARAMETERS[name]
        taught = [(case, views) for case, views in zip(self.cases, examples, strict=True) if views]
        if self.base:
            network = _widened(self.base.networks[name], _vocabulary(taught))
            heads = tuple(self.heads(name).values())
            hyper = replace(hyper, heads=heads, **_REFIT)  # type: ignore[arg-type]
        else:
            dense = np.concatenate([views[0].features.dense for case, views in taught if not case.derived])
            network = Network(dense.mean(axis=0), np.maximum(dense.std(axis=0), 0.2), _vocabulary(taught), {})
        by_fold = [
            (case.fold, [example(network.inputs(x), y, links) for x, y, links in views])
            for case, views in taught
        ]

        def fitted(member: int, without: int = -1) -> Parameters:
            random = np.random.default_rng([len(self.networks), member, without + 1])
            if self.base:
                start = network.member(member % network.members)
            else:
                start = initial(hyper, len(network.centre), len(network.vocabulary), random)
            own = [views for fold, views in by_fold if fold != without]
            epochs = hyper.epochs if without < 0 else ceil(hyper.epochs * _INNER_EPOCHS)
            weights = descend(
                start, own, replace(hyper, epochs=epochs), random, anchored=self.base is not None
            )
            self._advance()
            return weights

        inner = [network.with_members([fitted(fold, without=fold)]) for fold in range(inner_folds)]
        self.networks[name] = network.with_members([fitted(member) for member in range(self._members[name])])
        return inner


def _vocabulary(taught: Sequence[tuple[Case, Sequence[LabelledView]]]) -> Ints:
    keys: dict[int, list[Ints]] = {}
    for case, views in taught:
        if (bag := views[0].features.bag) and not case.derived:
            keys.setdefault(case.question, []).append(bag.keys)
    by_question = [np.unique(np.concatenate(found)) for found in keys.values()]
    distinct, questions = np.unique(np.concatenate([np.zeros(0, np.int64), *by_question]), return_counts=True)
    fewest = next(n for n in count(_FEWEST_QUESTIONS) if (questions >= n).sum() <= _MOST_WORDS)
    common: Ints = distinct[questions >= fewest]
    return common


def _widened(network: Network, keys: Ints) -> Network:
    """The same network, with room for new words. They weigh nothing yet."""
    if "words" not in network.parameters:
        return network
    vocabulary, known = np.union1d(network.vocabulary, keys), network.parameters["words"]
    weights = np.zeros((len(vocabulary), *known.shape[1:]), dtype=np.float32)
    weights[vocabulary.searchsorted(network.vocabulary)] = known
    return replace(network, vocabulary=vocabulary, parameters=network.parameters | {"words": weights})


def _weighted(case: Case, spans: Cutting, heads: dict[str, int], usual: int, scale: float) -> Floats:
    """Agreement counts characters, so the label and the path of a long span count for more.

    Mean R counts traces, so the path of a short trace counts for more too, if it is a real one.
    """
    wanted = case.targets.of(spans, heads)
    parts = split_heads(wanted, heads)
    weights = scale * np.sqrt((spans.ends - spans.starts) / usual).clip(max=4)[:, None]
    parts["label"] *= weights
    if "path" in parts:
        shortness = np.clip((_USUAL_NODES / _node_count(case.targets)) ** 0.5, 1, 2.5)
        parts["path"] *= weights * (_DERIVED_PATH if case.derived else shortness)
    return wanted


def _node_count(targets: Targets) -> float:
    """A light task marks only a few spans, however long its trace is, so there the count is estimated."""
    if "boundaries" in targets.annotation.layers:
        return len(targets.annotation.nodes)
    return len(targets.reading.trace.reasoning) / _USUAL_NODE


def learn_sentences(trainer: Trainer) -> None:
    examples, mentions = [], [Mentions(case.targets.reading) for case in trainer.cases]
    for case, mentioned in zip(trainer.cases, mentions, strict=True):
        sentences = case.targets.reading.singly()
        targets = _weighted(case, sentences, trainer.heads("sentences"), _USUAL_SENTENCE, 2)
        examples.append([LabelledView(sentence_features(sentences, mentioned), targets)])
    inner = trainer.fit("sentences", examples, INNER_FOLDS)
    random = np.random.default_rng(0)
    for case, mentioned, [view] in zip(trainer.cases, mentions, examples, strict=True):
        case.by_sentence = probabilities_of(inner[case.fold].scores(view.features), SENTENCE_HEADS)
        case.views = _views(case, mentioned, random)


def _views(case: Case, mentioned: Mentions, random: np.random.Generator) -> list[View]:
    reading, chances = case.targets.reading, case.by_sentence["opens"][:, 1]
    judged = node_openings(reading, chances)
    own = case.targets.opens if "boundaries" in case.targets.annotation.layers else judged
    # Nearly every training trace has a reference, and many of a user's will not.
    blind = Mentions(reading, with_reference=False) if random.random() < 0.5 else mentioned
    if case.derived:
        cuttings = [(own, blind), (judged, mentioned)]
    else:
        shaken = expit(logit(chances) + random.normal(0, 1, len(chances)))
        cuttings = [(own, mentioned), (node_openings(reading, shaken), blind), (judged, mentioned)]
    return [view_of(Cutting(reading, opens), mentions) for opens, mentions in cuttings]


def learn_nodes(trainer: Trainer) -> None:
    def labelled(case: Case, view: View) -> LabelledView:
        wanted = _weighted(case, view.nodes, NODE_HEADS, _USUAL_NODE, 1.1)
        return LabelledView(view.features, wanted, case.targets.attention(view.nodes, view.features.windows))

    examples = [[labelled(case, view) for view in case.views] for case in trainer.cases]
    inner = trainer.fit("nodes", examples, INNER_FOLDS)
    for case in trainer.cases:
        if not case.derived:
            case.probs = [node_probabilities(inner[case.fold], view, case.by_sentence) for view in case.views]


def learn_links(trainer: Trainer) -> None:
    def labelled(case: Case) -> list[LabelledView]:
        found = (
            link_example(v, probs, case.targets) for v, probs in zip(case.views, case.probs, strict=True)
        )
        return [LabelledView(*item) for item in found if item]

    trainer.fit("links", [[] if case.derived else labelled(case) for case in trainer.cases])


def _calibration(cases: Sequence[Case], base: Model | None) -> Floats:
    """Platt scaling. A node is right by the share of its text to which the rater gave the same label."""
    labels, chances = best_labels(np.concatenate([case.probs[-1]["label"] for case in cases]))
    wanted = np.concatenate([case.targets.of(case.views[-1].nodes, ["label"]) for case in cases])
    if base and wanted.sum() < _FEWEST_TO_CALIBRATE:
        return base.calibration
    right = wanted[np.arange(len(wanted)), labels]
    weights = np.concatenate([right, (wanted.sum(axis=1) - right).clip(0)])
    claimed = np.tile(logit(chances), 2)[:, None]
    fitted = LogisticRegression().fit(claimed, np.repeat([1, 0], len(right)), sample_weight=weights + 1e-3)
    return np.array([fitted.coef_[0, 0], fitted.intercept_[0]], dtype=np.float32)

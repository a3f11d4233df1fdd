"""The embedded judge: all six stages with no key, no network and no download."""

from collections.abc import Sequence
from functools import cache, lru_cache

from judger.answers import CHECKER_VERSION, final_verdict, with_user_verdict
from judger.embedded.arrays import expit, logit
from judger.embedded.features import sentence_features
from judger.embedded.links import find_links
from judger.embedded.mentions import Mentions
from judger.embedded.model import SHIPPED, Model, from_bytes, weights_digest
from judger.embedded.network import one_thread
from judger.embedded.paths import Supply, propose
from judger.embedded.predict import (
    Probabilities,
    View,
    best_labels,
    node_openings,
    node_probabilities,
    probabilities_of,
    view_of,
)
from judger.embedded.programming import programming_sublabel, programming_task
from judger.embedded.reading import Cutting, ParsedTrace
from judger.embedded.targets import LABELS, SENTENCE_HEADS, SUBLABELS
from judger.embedded.verdicts import answer_verdicts
from judger.path_rules import apply_path_rules
from judger.sep import find_sep, path_ends
from schemas.annotation import Annotation, Node
from schemas.errors import InputError
from schemas.provenance import JudgeInfo, Judging
from schemas.taxonomy import Label, SepMode, Sublabel
from schemas.trace import Trace

RULES_VERSION = 4
"""Rises whenever the same weights would give another annotation."""


class EmbeddedJudge:
    """The shipped judge, or the one whose weights file has the content `weights`."""

    def __init__(self, sep_mode: SepMode = "default", weights: bytes | None = None) -> None:
        self._weights = weights
        digest = weights_digest(weights) if weights else _shipped()[0]
        settings = {"weights": digest, "rules": RULES_VERSION, "checker": CHECKER_VERSION}
        self.info = JudgeInfo(backend="local", model="embedded", sep_mode=sep_mode, settings=settings)

    @property
    def model(self) -> Model:
        if self._weights:
            return _trained(self._weights)
        digest, model = _shipped()
        if digest != self.info.settings["weights"]:
            raise InputError(
                "A worker has another version of cotgold. Install the same one on every machine."
            )
        return model

    def annotate(self, trace: Trace) -> Annotation:
        model = self.model
        with one_thread():
            return conclude(model, self.info, *consider(model, trace))


# Models are kept by the process, not by the judge, whose pickle stays small.
@cache
def _shipped() -> tuple[str, Model]:
    content = SHIPPED.read_bytes()
    return weights_digest(content), from_bytes(content, str(SHIPPED))


@lru_cache(maxsize=2)
def _trained(content: bytes) -> Model:
    return from_bytes(content, "The judge's file")


def consider(model: Model, trace: Trace) -> tuple[View, Probabilities]:
    """Splits the trace into nodes, and predicts the probabilities for each node."""
    reading = ParsedTrace(trace)
    mentions = Mentions(reading)
    scores = model.networks["sentences"].scores(sentence_features(reading.singly(), mentions))
    by_sentence = probabilities_of(scores, SENTENCE_HEADS)
    view = view_of(Cutting(reading, node_openings(reading, by_sentence["opens"][:, 1])), mentions)
    return view, node_probabilities(model.networks["nodes"], view, by_sentence)


def conclude(model: Model, info: JudgeInfo, view: View, probs: Probabilities) -> Annotation:
    trace = view.nodes.reading.trace
    chosen, chances = best_labels(probs["label"])
    labels = [LABELS[i] for i in chosen.tolist()]
    slope, intercept = model.calibration
    fields = {
        "start": view.nodes.starts.tolist(),
        "end": view.nodes.ends.tolist(),
        "label": [label.value for label in labels],
        "sublabel": [sublabel and sublabel.value for sublabel in _sublabels(view.nodes, probs, labels)],
        "answer": answer_verdicts(view.nodes, probs["answer"][:, 1]),
        "confidence": [round(chance, 3) for chance in expit(slope * logit(chances) + intercept).tolist()],
    }
    rows = (dict(zip(fields, row, strict=True)) for row in zip(*fields.values(), strict=True))
    nodes = tuple(map(Node.model_validate, rows))
    nodes, final = tuple(with_user_verdict(trace, nodes)), final_verdict(trace, nodes)
    draft = Annotation(
        trace_id=trace.id,
        annotator="local",
        annotator_kind="judge",
        nodes=nodes,
        links=tuple(find_links(model.networks["links"], view, probs, labels)),
        final_verdict=final.verdict,
    )

    has_reply = bool(trace.response.strip())
    proposal = propose(
        probs, view.nodes.sizes, path_ends(draft, has_reply, info.sep_mode), "correct" in fields["answer"]
    )
    check = Supply(view.nodes, probs["path"][:, 1], proposal[-1] if proposal else 0)
    search = find_sep(draft, check, mode=info.sep_mode, has_reply=has_reply, proposal=proposal)
    search = apply_path_rules(trace, draft, search, info.sep_mode)
    judging = Judging(
        judge=info,
        validated_by="embedded" if search.path else None,
        validations=search.validations,
        no_path_reason=search.no_path_reason,
        verdict_reason=final.reason,
        seen_in_training=model.has_seen(trace.question),
    )
    return draft.replace(path=search.path, path_ends_at=search.ends_at, judging=judging)


def _sublabels(nodes: Cutting, probs: Probabilities, labels: Sequence[Label]) -> list[Sublabel | None]:
    learnt = zip(labels, (SUBLABELS[i] for i in probs["sublabel"].argmax(axis=1).tolist()), strict=True)
    if task := programming_task(nodes.reading.trace):
        return [programming_sublabel(task, nodes.text(i), *choice) for i, choice in enumerate(learnt)]
    return [sublabel if label == Label.INFERENCE else None for label, sublabel in learnt]

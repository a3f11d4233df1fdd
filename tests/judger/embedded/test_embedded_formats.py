"""Each release's trained judge still works. The fixtures have narrow networks, trained on the examples."""

from pathlib import Path

import numpy as np
import pytest

from judger.embedded import EmbeddedJudge
from judger.embedded.features import sentence_features
from judger.embedded.links import link_features
from judger.embedded.mentions import Mentions
from judger.embedded.predict import probabilities_of, view_of
from judger.embedded.reading import ParsedTrace
from judger.embedded.targets import NODE_HEADS
from judger.embedded.training import train
from schemas.taxonomy import LinkKind
from schemas.trace import Trace
from schemas.validity import find_faults, find_warnings
from tests.judger.embedded.examples import example_pairs, figures

FIXTURES = Path(__file__).parent / "fixtures"
TRACE = Trace(
    question="What is 12 * 30?",
    reasoning="I need 12 * 30.\nFirst, 12 * 3 = 36.\nSo it is 360.\nWait, let me check: 360 / 30 = 12.",
    reference="360",
)


def trained_by(version):
    return EmbeddedJudge(weights=(FIXTURES / f"judge-{version}.npz").read_bytes())


@pytest.mark.parametrize(
    ("version", "sums"), [("0.1.0", [4.2891, 47.9809, -2.1287]), ("0.2.0", [0.5110, 17.0573, 1.5628])]
)
def test_its_networks_give_the_scores_that_they_gave(version, sums):
    networks, reading = trained_by(version).model.networks, ParsedTrace(TRACE)
    mentions = Mentions(reading)
    view = view_of(reading.singly(), mentions)
    by_node = networks["nodes"].scores(view.features)
    _, candidates = link_features(view, probabilities_of(by_node, NODE_HEADS), {3: LinkKind.CONFIRMS})
    by_sentence = networks["sentences"].scores(sentence_features(reading.singly(), mentions))
    scores = [by_sentence, by_node, networks["links"].scores(candidates)[:, :4]]
    assert [part.ravel() @ np.cos(np.arange(part.size)) for part in scores] == pytest.approx(sums, abs=1e-3)


@pytest.mark.parametrize(("version", "members"), [("0.1.0", [1, 2, 1]), ("0.2.0", [1, 3, 2])])
def test_it_judges_and_can_be_trained_further(version, members):
    old = trained_by(version)
    taught = [(trace, labels) for trace, labels in example_pairs() if len(labels.nodes) >= 25]
    new = EmbeddedJudge(weights=train(taught, old.model).to_bytes())
    assert [network.members for network in new.model.networks.values()] == members
    for judge in (old, new):
        annotation = judge.annotate(taught[0][0])
        assert annotation.links and annotation.path
        assert find_faults(annotation, taught[0][0].reasoning) + find_warnings(annotation) == []
    assert figures(new, taught, "label_kappa") > figures(old, taught, "label_kappa")

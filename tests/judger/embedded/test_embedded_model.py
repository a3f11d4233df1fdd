import io
from dataclasses import replace

import numpy as np
import pytest

from judger.embedded import EmbeddedJudge, training, words
from judger.embedded.judge import consider
from judger.embedded.links import link_example
from judger.embedded.mentions import Mentions
from judger.embedded.model import FORMAT, SHIPPED, from_bytes, question_key
from judger.embedded.predict import node_probabilities, view_of
from judger.embedded.reading import Cutting, ParsedTrace
from judger.embedded.targets import SENTENCE_HEADS, Targets, split_heads
from schemas.errors import InputError
from schemas.trace import Trace
from schemas.validity import find_faults
from tests.judger.embedded.examples import example_pairs
from tests.support import labelled


def test_the_shipped_file_is_small_and_holds_only_numbers():
    assert SHIPPED.stat().st_size < 10_000_000
    with np.load(SHIPPED, allow_pickle=False) as arrays:
        assert {array.dtype.kind for array in arrays.values()} == {"f", "i"}


def test_saving_what_was_loaded_gives_the_same_bytes():
    assert from_bytes(SHIPPED.read_bytes(), "shipped").to_bytes() == SHIPPED.read_bytes()


def changed(**changes):
    with np.load(SHIPPED) as arrays:
        buffer = io.BytesIO()
        np.savez(buffer, **{k: v for k, v in {**arrays, **changes}.items() if v is not None})
    return buffer.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        lambda: b"",
        lambda: b"no weights",
        lambda: SHIPPED.read_bytes()[:100_000],
        lambda: changed(calibration=None),
        lambda: changed(calibration=np.array([print], dtype=object)),
        lambda: changed(**{"nodes/weights/out": None}),
    ],
)
def test_a_damaged_file_is_named(content):
    with pytest.raises(InputError, match=r"mine\.npz is damaged"):
        from_bytes(content(), "mine.npz")


def test_a_newer_format_is_refused_with_the_remedy():
    with pytest.raises(InputError, match="Upgrade cotgold"):
        from_bytes(changed(format=np.array(FORMAT + 1)), "mine.npz")


def test_format_2_keeps_its_features():
    """Users' saved judges weigh exactly these. To change them, add a format and keep reading this one."""
    trace = Trace(question="What is 12 + 30?", reasoning="Wait, let me check: 12 + 30 = 42.", reference="42")
    model = EmbeddedJudge().model
    features = consider(model, trace)[0].features
    assert {name: len(network.centre) for name, network in model.networks.items()} == {
        "sentences": 360,
        "nodes": 250,
        "links": 114,
    }
    assert float(features.dense[0] @ np.sqrt(np.arange(features.dense.shape[1]))) == pytest.approx(
        847.70, abs=0.01
    )
    measures = (
        consider(model, trace.replace(reasoning=f"{trace.reasoning}\n\n" * 3))[0].features.windows[0].measures
    )
    assert float(measures[2, :, 0] @ np.sqrt(np.arange(16))) == pytest.approx(82.15, abs=0.01)
    assert words.tokenize("checking").tolist() == [260091679512]


def test_a_question_s_key_ignores_only_its_typing():
    assert question_key("What is 2 + 2?") == question_key("\ufeff what  is\n$２+2$ ")
    assert len({question_key(f"What is {sum_}?") for sum_ in ("2+2", "2-2", "2+3", "2*2", "22", "2.2")}) == 6


@pytest.fixture(scope="module")
def pairs():
    return [(trace, labels) for trace, labels in example_pairs() if len(labels.nodes) < 25][:10]


def test_training_from_nothing_is_deterministic_and_gives_a_working_judge(pairs, monkeypatch):
    quick = {name: replace(hyper, epochs=2, members=1) for name, hyper in training.HYPERPARAMETERS.items()}
    monkeypatch.setattr(training, "HYPERPARAMETERS", quick)
    content = training.train(pairs).to_bytes()
    assert training.train(pairs).to_bytes() == content
    trace = pairs[0][0]
    annotation = EmbeddedJudge(weights=content).annotate(trace)
    assert find_faults(annotation, trace.reasoning) == []
    assert annotation.judging.seen_in_training


def test_a_long_trace_does_not_weigh_as_a_short_one_when_it_is_a_light_task():
    trace, annotation = labelled("I" * 1000, path=[0, 1])
    light = annotation.replace(nodes=annotation.nodes[:2], layers=("path",))
    reading = ParsedTrace(trace)
    cases = (training.Case(Targets(reading, each), question=0, fold=0) for each in (annotation, light))
    whole, marked = (training._weighted(c, reading.singly(), SENTENCE_HEADS, 55, 1) for c in cases)
    assert split_heads(marked, SENTENCE_HEADS)["path"] == pytest.approx(
        split_heads(whole, SENTENCE_HEADS)["path"]
    )


def test_text_between_the_few_spans_of_a_light_task_is_off_the_path():
    trace, annotation = labelled("IIIII", path=[0, 1])
    light = annotation.model_copy(update={"nodes": annotation.nodes[1::2], "layers": ("path",)})
    reading = ParsedTrace(trace)
    assert Targets(reading, light).of(reading.singly(), ["path", "end"])[:, 1::2].T.tolist() == [
        [0, 1, 0, 1, 0],
        [0, 0, 0, 1, 0],
    ]


def test_a_link_inside_what_the_judge_takes_for_one_node_does_not_stop_training():
    trace, annotation = labelled("IR", links=[(1, "repeats", 0)])
    reading = ParsedTrace(trace)
    view = view_of(Cutting(reading, np.arange(len(reading)) == 0), Mentions(reading))
    probs = node_probabilities(EmbeddedJudge().model.networks["nodes"], view, {})
    assert not link_example(view, probs, Targets(reading, annotation))[1].any()


def test_layers_that_were_not_asked_for_teach_nothing(pairs):
    trace, annotation = pairs[0]
    light = annotation.model_copy(update={"layers": ("path",)})
    relabelled = light.model_copy(
        update={
            "nodes": tuple(n.model_copy(update={"label": "Final-Answer"}) for n in light.nodes),
            "links": (),
        }
    )
    base = EmbeddedJudge().model
    first, second = (training.train([(trace, labels)], base).to_bytes() for labels in (light, relabelled))
    assert first == second

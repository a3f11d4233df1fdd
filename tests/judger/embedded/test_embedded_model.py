import io
from dataclasses import replace

import numpy as np
import pytest

from judger.embedded import EmbeddedJudge, training, words
from judger.embedded.judge import consider
from judger.embedded.model import FORMAT, SHIPPED, from_bytes, question_key
from judger.embedded.reading import ParsedTrace
from judger.embedded.targets import Targets
from schemas.annotation import Annotation
from schemas.errors import InputError
from schemas.trace import Trace
from schemas.validity import find_faults
from tests.support import EXAMPLES, labelled, read_lines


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


def test_format_1_keeps_its_features():
    """Users' saved judges weigh exactly these. To change them, add a format and keep reading this one."""
    trace = Trace(question="What is 12 + 30?", reasoning="Wait, let me check: 12 + 30 = 42.", reference="42")
    model = EmbeddedJudge().model
    features = consider(model, trace)[0].features
    assert {name: len(network.centre) for name, network in model.networks.items()} == {
        "sentences": 360,
        "nodes": 250,
        "links": 112,
    }
    assert float(features.dense[0] @ np.sqrt(np.arange(features.dense.shape[1]))) == pytest.approx(
        847.70, abs=0.01
    )
    assert words.token("checking") == 260091679512


def test_a_question_s_key_ignores_only_its_typing():
    assert question_key("What is 2 + 2?") == question_key("\ufeff what  is\n$２+2$ ")
    assert len({question_key(f"What is {sum_}?") for sum_ in ("2+2", "2-2", "2+3", "2*2", "22", "2.2")}) == 6


@pytest.fixture(scope="module")
def pairs():
    traces = {line["id"]: Trace(**line) for line in read_lines(EXAMPLES / "traces.jsonl")}
    labels = [Annotation(**line) for line in read_lines(EXAMPLES / "annotations.jsonl")]
    return [(traces[a.trace_id], a) for a in labels if len(a.nodes) < 25][:10]


def test_training_from_nothing_is_deterministic_and_gives_a_working_judge(pairs, monkeypatch):
    quick = {name: replace(hyper, epochs=2, members=1) for name, hyper in training.HYPERPARAMETERS.items()}
    monkeypatch.setattr(training, "HYPERPARAMETERS", quick)
    content = training.train(pairs).to_bytes()
    assert training.train(pairs).to_bytes() == content
    trace = pairs[0][0].model_copy(update={"tests": None})
    annotation = EmbeddedJudge(weights=content).annotate(trace)
    assert find_faults(annotation, trace.reasoning) == []
    assert annotation.judging.seen_in_training


def test_text_between_the_few_spans_of_a_light_task_is_off_the_path():
    trace, annotation = labelled("IIIII", path=[0, 1])
    light = annotation.model_copy(update={"nodes": annotation.nodes[1::2], "layers": ("path",)})
    reading = ParsedTrace(trace)
    assert Targets(reading, light).of(reading.singly(), ["path", "end"])[:, 1::2].T.tolist() == [
        [0, 1, 0, 1, 0],
        [0, 0, 0, 1, 0],
    ]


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

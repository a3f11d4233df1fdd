"""Judging, scoring and comparing with no workspace, and judges that users write."""

import sys
import warnings

import numpy as np
import pandas as pd
import pytest

import cotgold
from tests.support import EXAMPLES, labelled, read_lines

QUESTION = "What is 17 + 25?"
REASONING = "I need to add 17 and 25. 17 + 25 = 42. Let me check: 42 - 25 = 17. Yes. So the answer is 42."
JUDGES = """
import cotgold

class Whole:
    info = cotgold.JudgeInfo(backend="mine", model="whole")

    def annotate(self, trace):
        nodes = [cotgold.Node(start=0, end=len(trace.reasoning), label=cotgold.Label.INFERENCE)]
        return cotgold.Annotation(
            trace_id=trace.id, annotator="x", annotator_kind="judge",
            nodes=nodes, path=[0], path_ends_at="reply",
        )

instance = Whole()
make = lambda: Whole()
number = 3
"""


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    sys.modules.pop("my_judges", None)


def test_a_loaded_judge_gives_what_a_workspace_stores_and_writes_no_file(tmp_path):
    trace = cotgold.Trace(question=QUESTION, reasoning=REASONING, response="42", reference="42")
    annotation = cotgold.load_judge("local").annotate(trace)
    metrics = cotgold.score(QUESTION, f"<think>\n{REASONING}\n</think>\n\n42", reference=42)
    assert list(tmp_path.iterdir()) == []
    assert (annotation.annotator, annotation.final_verdict) == ("local", "correct")
    assert metrics == cotgold.measure(trace, annotation) and metrics.has_sep
    with cotgold.Workspace() as workspace:
        workspace.add_traces([trace])
        assert workspace.judge(cotgold.load_judge()).name == "local"
        ((_, stored),) = workspace.annotations("local")
    untimed = {"judging": {"usage"}}
    assert stored.model_dump(exclude=untimed) == annotation.model_dump(exclude=untimed)


@pytest.mark.parametrize(
    ("completion", "verdict", "reason", "r_all"),
    [
        ("<think>\n\n</think>42", "correct", "the reasoning is empty", None),
        ("<think></think>41", "incorrect", "the reasoning is empty", 1),
        ("It is 42.", "correct", "the completion has no think tags", None),
        ("", "undecided", "the completion has no think tags", None),
    ],
)
def test_no_reasoning_gives_a_reason_and_no_r(completion, verdict, reason, r_all):
    metrics = cotgold.score(QUESTION, completion, reference="42")
    assert (metrics.r, metrics.has_sep, metrics.tokens) == (None, False, 0)
    assert (metrics.final_verdict, metrics.no_sep_reason, metrics.r_all) == (verdict, reason, r_all)


def test_a_thought_that_never_closes_was_cut_off():
    assert cotgold.score(QUESTION, "<think>I need to add 17 and", reference="42").cut_off


def test_measure_refuses_an_invalid_annotation_and_another_traces():
    trace, annotation = labelled("DIV", path=[0, 1], answers={1: "correct"}, id="one")
    with pytest.raises(cotgold.CotgoldError, match="of trace 'one', not of 'two'"):
        cotgold.measure(trace.model_copy(update={"id": "two"}), annotation)
    for function in (lambda bad: cotgold.measure(trace, bad), cotgold.build_edges):
        with pytest.raises(cotgold.CotgoldError, match="invalid: path: is out of order"):
            function(annotation.model_copy(update={"path": (1,) * 9}))


def test_a_field_that_is_nearly_a_real_one_is_warned_of():
    with pytest.warns(UserWarning, match="'referance'.*Did you mean 'reference'") as caught:
        assert cotgold.Trace(question="q", reasoning="r", referance="4").metadata == {"referance": "4"}
    assert caught[0].filename == __file__
    with warnings.catch_warnings(action="error"):
        cotgold.Trace(question="q", reasoning="r", seed=1, source="s", reference="4", references=["4"])


def test_two_lists_agree_as_the_same_raters_do_in_a_workspace():
    traces = [cotgold.Trace(**line) for line in read_lines(EXAMPLES / "traces.jsonl")]
    labels = [cotgold.Annotation(**line) for line in read_lines(EXAMPLES / "annotations.jsonl")]
    judged = list(map(cotgold.load_judge().annotate, traces[2:]))
    with cotgold.Workspace() as workspace:
        workspace.add_traces(traces)
        workspace.import_labels(EXAMPLES / "annotations.jsonl")
        workspace.judge(ids=[trace.id for trace in traces[2:]])
        expected = workspace.agree("example-labels", "local", resamples=100)
        pairs = workspace.annotations("example-labels")
        assert cotgold.agree(pairs, judged, resamples=100) == expected
    assert cotgold.agree(labels, judged[::-1], traces, resamples=100) == expected
    assert expected.left_out == {"not labelled by local": 2}
    for a, b, words in [
        (labels, [], "list b is empty"),
        (labels, judged * 2, "2 annotations of"),
        (labels[:1], judged, "no trace in common"),
    ]:
        with pytest.raises(cotgold.CotgoldError, match=words):
            cotgold.agree(a, b, traces)
    with pytest.raises(cotgold.CotgoldError, match="Pass the traces"):
        cotgold.agree(labels, judged)


@pytest.mark.parametrize(("name", "workers"), [("Whole", 2), ("instance", 1), ("make", 1)])
def test_a_users_own_judge_runs_from_the_command_line(cli, tmp_path, name, workers):
    (tmp_path / "my_judges.py").write_text(JUDGES)
    cli("import", EXAMPLES / "traces.jsonl")
    result = cli("judge", "--judge", f"python:my_judges:{name}", "--workers", workers, "--limit", 4)
    assert (result.code, result.out) == (0, "whole: judged 4 traces.\n")


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("python:my_judges", "is not python:MODULE:OBJECT"),
        ("python:my_judges.py:Whole", "write python:judges:MyJudge"),
        ("python:absent:Whole", "No module named 'absent'"),
        ("python:my_judges:Half", "has no attribute 'Half'"),
        ("python:my_judges:number", "is not a judge"),
    ],
)
def test_a_judge_that_cannot_be_imported_says_why(tmp_path, spec, words):
    (tmp_path / "my_judges.py").write_text(JUDGES)
    with pytest.raises(cotgold.CotgoldError, match=words):
        cotgold.load_judge(spec)


@pytest.mark.parametrize(
    ("reference", "reply", "verdict"),
    [
        (np.int64(12345678901234567), "12345678901234567", "correct"),
        (np.float32(0.1), "0.1", "correct"),
        (True, "True", "correct"),
        (float("nan"), "4", "undecided"),
        (pd.NA, "4", "undecided"),
    ],
)
def test_a_reference_from_a_data_frame_keeps_its_value(reference, reply, verdict):
    assert cotgold.score("What is it?", f"<think></think>{reply}", reference).final_verdict == verdict


def test_records_take_numpy_values():
    trace = cotgold.Trace(
        question="q", reasoning="r", reference=np.int64(4), license=np.nan, seed=np.int64(1)
    )
    assert (trace.reference, trace.license) == ("4", None) and '"seed":1' in trace.model_dump_json()
    assert cotgold.Node(start=np.int64(0), end=np.int32(1)).end == 1


def test_a_judge_that_wraps_another_is_stored_as_itself():
    class Wrapper:
        info = cotgold.JudgeInfo(backend="mine", model="wrapper")
        annotate = staticmethod(cotgold.load_judge().annotate)

    with cotgold.Workspace() as workspace:
        workspace.add_traces([cotgold.Trace(question=QUESTION, reasoning=REASONING)])
        assert workspace.judge(Wrapper()).judged == 1
        assert next(workspace.annotations("wrapper"))[1].judging.judge == Wrapper.info

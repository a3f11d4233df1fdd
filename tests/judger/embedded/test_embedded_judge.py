import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from judger.embedded import EmbeddedJudge, reading
from judger.graph import build_edges
from schemas.annotation import Annotation
from schemas.trace import Trace
from schemas.validity import find_faults, find_warnings
from tests.support import DATA, EXAMPLES, needs_data, read_lines

QUESTION = "A crate holds 48 jars. A shop buys 15 crates and sells 135 jars. How many jars are left?"
STEPS = [
    "Okay, so the problem says that a crate holds 48 jars, the shop buys 15 crates and it sells 135 jars. "
    "I need to find how many jars are left.",
    "First, the shop has 15 * 48 = 720 jars in all.",
    "Taking away the jars that were sold gives 720 - 135 = 585.",
    "So the answer is 585.",
    "Wait, let me double-check the subtraction. 585 + 135 = 720. Yes, that's correct.",
    "Let me also verify the product: 48 * 10 = 480 and 48 * 5 = 240, and 480 + 240 = 720. That matches.",
    "**Final Answer**\n\\boxed{585}",
]
CHINESE = [
    "好的，题目说每箱有48个罐子，商店买了15箱，卖出135个。我需要求还剩多少个罐子。",
    "首先计算总数，15 × 48 = 720。",
    "然后减去卖出的，得到 720 - 135 = 585。",
    "等等，让我再检查一遍。585 + 135 = 720，没错。",
    "所以最终答案是 \\boxed{585}。",
]


def judged(reasoning, mode="default", **fields):
    trace = Trace(**{"question": QUESTION, "reasoning": reasoning, "reference": "585", **fields})
    annotation = EmbeddedJudge(mode).annotate(trace)
    assert find_faults(annotation, trace.reasoning) == []
    return annotation


def index_at(annotation, text, part):
    return next(i for i, node in enumerate(annotation.nodes) if node.start <= text.index(part) < node.end)


def node_at(annotation, text, part):
    return annotation.nodes[index_at(annotation, text, part)]


@pytest.mark.parametrize("reference", ["585", None])
def test_a_plain_trace_is_read_as_the_guide_reads_it(reference):
    text = "\n\n".join(STEPS)
    annotation = judged(text, reference=reference)
    assert [node_at(annotation, text, STEPS[i]).label for i in (0, 1, 4, 5, 6)] == [
        "Problem-Deconstruction",
        "Intermediate-Inference",
        "Reflection-or-Verification",
        "Reflection-or-Verification",
        "Final-Answer",
    ]
    assert {index_at(annotation, text, STEPS[i]) for i in (1, 2)} <= set(annotation.path)
    assert annotation.path[-1] < index_at(annotation, text, STEPS[4])
    assert annotation.has_sep == bool(reference)
    assert annotation.judging.validated_by == "embedded"
    assert find_warnings(annotation) == []


def test_a_wrong_trace_has_no_sep_whatever_its_source_claims():
    annotation = judged("\n\n".join(STEPS), reference="590", source_correct=True)
    assert (annotation.final_verdict, annotation.has_sep) == ("incorrect", False)
    assert annotation.path_ends_at == "own_answer"


def test_a_trace_that_is_cut_off_before_any_answer_has_no_path():
    annotation = judged("\n\n".join(STEPS[:2]) + "\n\nNow I need to", finish_reason="length")
    assert (annotation.path, annotation.final_verdict) == ((), "incorrect")
    assert annotation.judging.no_path_reason == "the trace reaches no answer"


def test_chinese_gets_the_labels_of_its_english_twin():
    text = "\n\n".join(CHINESE)
    annotation = judged(text, question="每箱有48个罐子。商店买了15箱，卖出135个。还剩多少个罐子？")
    assert [node_at(annotation, text, CHINESE[i]).label for i in (0, 1, 3, 4)] == [
        "Problem-Deconstruction",
        "Intermediate-Inference",
        "Reflection-or-Verification",
        "Final-Answer",
    ]
    assert annotation.has_sep


def test_chinese_without_line_breaks_is_cut_at_its_punctuation():
    text = "".join(CHINESE)
    nodes = judged(text).nodes
    assert len(nodes) > 2
    assert all(text[node.end - 1] == "。" for node in nodes)


def test_a_strict_path_keeps_to_the_paper_s_edges():
    for line in read_lines(EXAMPLES / "traces.jsonl")[::3]:
        trace = Trace(**{**line, "tests": None})
        annotation = EmbeddedJudge("strict").annotate(trace)
        assert annotation.judging.judge.sep_mode == "strict"
        assert not [edge for edge in build_edges(annotation) if edge.kind == "bypass"]
    assert judged("\n\n".join(STEPS), "strict").has_sep


def test_programming_gets_its_own_sublabels_and_code_is_the_answer():
    parts = [
        "Okay, I need to write a function that returns the largest gap between neighbours in a list.",
        "The idea is to walk over the list once and keep the largest difference seen so far in a variable.",
        "```python\ndef gap(xs):\n    best = 0\n    for a, b in zip(xs, xs[1:]):\n"
        "        best = max(best, b - a)\n    return best\n```",
        "Wait, let me test it on the example gap([1, 4, 6]). The gaps are 3 and 2, so it returns 3.",
    ]
    text = "\n\n".join(parts)
    annotation = judged(text, question='def gap(xs):\n    """The largest gap."""', reference=None)
    assert node_at(annotation, text, "def gap").answer == "undecided"
    assert sum(node.answer is not None for node in annotation.nodes) == 1
    assert node_at(annotation, text, "let me test").sublabel == "Test-Case-Analysis"


ODD = [
    "x",
    ".",
    "。",
    "🙂",
    "```",
    "```python\nx = 1\n```",
    "$$",
    "word " * 3000,
    "İ\u2028ß",
    "1",
    "a.\n" * 700,
]


@pytest.mark.parametrize("mode", ["default", "strict"])
@pytest.mark.parametrize("text", ODD, ids=range(len(ODD)))
def test_odd_text_gets_a_valid_annotation(text, mode):
    annotation = judged(text, mode, question="?", response=text, reference=text[:20])
    assert Annotation.model_validate_json(annotation.model_dump_json()) == annotation


PIECES = [
    *STEPS,
    *CHINESE,
    "\n",
    " ",
    "```",
    "$",
    "585",
    "Wait.",
    "A. 1\nB. 2\nC. 3\n",
    "\\boxed{",
    "²",
    "\ud800",
]
TEXTS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=12).map("".join).filter(str.strip)


@settings(max_examples=40)
@given(TEXTS, TEXTS, TEXTS | st.just(""), st.sampled_from(["default", "strict"]))
def test_any_mixture_gets_a_valid_annotation_with_every_link_it_needs(text, question, reply, mode):
    annotation = judged(text, mode, question=question, response=reply, reference=None)
    assert find_warnings(annotation) == []
    assert all(0 < node.confidence <= 1 for node in annotation.nodes)


def test_a_flood_of_sentences_is_read_in_groups(monkeypatch):
    monkeypatch.setattr(reading, "MAX_SENTENCES", 10)
    assert len(judged("\n\n".join(STEPS * 20)).nodes) <= 10


def test_links_reach_back_across_a_long_trace():
    filler = [f"Next, case {i} has {i + 1000} parts of kind {i + 5000}, so it fails." for i in range(700)]
    text = "\n\n".join(
        [*STEPS[:4], *(f"Now consider another case. {line} It is out." for line in filler), STEPS[0]]
    )
    annotation = judged(text)
    assert len(annotation.nodes) > 512
    assert [link.target for link in annotation.links if link.source == len(annotation.nodes) - 1] in (
        [0],
        ["question"],
    )


@pytest.mark.parametrize("word", ["s\u0131x", "F\u0130VE", "\u017feven", "twenty-s\u0131x"])
def test_a_number_word_with_a_look_alike_letter_is_no_crash(word):
    trace = Trace(question=QUESTION, reasoning=f"Let me count.\nThe answer is {word}.", reference="6")
    assert EmbeddedJudge().annotate(trace).final_verdict != "correct"


def test_a_pickle_is_small_and_judges_alike():
    judge, trace = EmbeddedJudge(), Trace(question=QUESTION, reasoning=" ".join(STEPS))
    first = judge.annotate(trace)
    assert len(pickle.dumps(judge)) < 2_000
    assert pickle.loads(pickle.dumps(judge)).annotate(trace) == first


@needs_data
def test_a_training_question_is_known_by_its_text_and_not_by_its_id():
    labelled = {line["trace_id"] for line in read_lines(DATA / "reference" / "train.jsonl")}
    line = next(line for line in read_lines(DATA / "traces" / "math.jsonl") if line["id"] in labelled)
    retyped = "  " + line["question"].upper().replace(" ", "\n")
    assert judged("So 2.", question=retyped, question_id="new").judging.seen_in_training
    assert not judged("So 2.", question_id=line["question_id"]).judging.seen_in_training

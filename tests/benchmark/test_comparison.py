import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cotgold
from agreement.lists import ListCorpus
from benchmark import compare_models
from benchmark.comparison.intervals import RateChange, rate_figure
from benchmark.comparison.matching import AskedQuestion, ids_with_other_text, match_by_text
from benchmark.known_error import SHIPPED, BiasGap
from benchmark.records import KnownError
from schemas.annotation import Failure
from schemas.corpus import COLLECTED_GAPS, MissingTrace
from schemas.errors import InputError
from schemas.estimate import Estimate
from schemas.taxonomy import Label
from scripts import simulate_compare
from tests.benchmark.builders import fill, judged, two_models
from tests.support import labelled

INSTRUCTION = "Please reason step by step, and put your final answer within \\boxed{}."
SUBJECTS = ("ant", "bee", "cat", "dog", "eel", "fox", "gnu", "hen", "ibis", "jay", "koi", "lark")


def compare(pairs, a="a", b="b", **options):
    corpus = ListCorpus([trace for trace, _ in pairs], {"judge": [annotation for _, annotation in pairs]})
    return compare_models(corpus, a, b, **options)


def answers(model, results, **fields):
    return [judged(model, q, r, **{"reference": "4", **fields}) for q, r in enumerate(results)]


def asking(model, question_id, r, text):
    trace, annotation = judged(model, question_id, r)
    return trace.replace(question=text), annotation


def story(number):
    own = SUBJECTS[number]
    words = " ".join(f"{own}{ending}" for ending in "abcdefghijklmnopqrstuvwxyz")
    return f"The {own} lists {words}. How many words does the {own} list?"


def test_each_difference_is_b_minus_a_over_the_questions_where_both_have_it():
    a = answers("a", [0.6, 0.7, 0.8, 0.6, 0.7, 0.8, 0.9, "wrong"], reasoning_tokens=1000, response="It is 4")
    b = answers(
        "b", [0.1, 0.3, 0.2, 0.1, 0.3, 0.2, "wrong", "wrong", 0.0], reasoning_tokens=400, response="4"
    )
    result = compare(a + b)
    got = {key: (f.a, f.b, f.value, f.questions) for key, f in result.differences.items()}
    assert got == {
        "r": (0.7, 0.2, -0.5, 6),
        "r_text": (0.7, 0.2, -0.5, 6),
        "accuracy": (0.875, 0.75, -0.125, 8),
        "tokens": (1000, 400, -600, 8),
        "reply_tokens": (3, 1, -2, 8),
        "redundant_tokens": (700, 80, -620, 6),
    }
    assert (result.questions, result.pairing.only_a, result.pairing.only_b) == (8, 0, 1)
    assert "are based on the 6 questions where both models have an SEP" in result.notes[0]
    assert any("Many traces have no SEP" in warning for warning in result.warnings)
    assert [moved.question_id for moved in result.moved[:2]] == ["q2", "q5"]
    assert (result.moved[0].b_traces, result.moved[0].differences["redundant_tokens"]) == (("b/2/0",), -720)
    r, back = result.differences["r"], compare(a + b, "b", "a").differences["r"]
    assert r.low < r.value < r.high < 0
    assert (back.low, back.value, back.high) == pytest.approx((-r.high, -r.value, -r.low))


def test_a_question_weighs_the_same_however_many_samples_it_has():
    more = [judged("b", 0, 0.9, sample) for sample in range(1, 9)]
    result = compare(answers("a", [0.5, 0.5]) + answers("b", [0.9, 0.1]) + more)
    assert (result.differences["r"].value, result.differences["r"].low) == (0, None)
    assert result.accuracy.outcome == "undecided" and "5 question families" in result.accuracy.statement


def test_copies_of_a_question_do_not_narrow_the_interval():
    def pairs(copies):
        return [
            asking(model, f"{q}-{copy}", r, story(q))
            for q in range(6)
            for copy in range(copies)
            for model, r in (("a", 0.5), ("b", q / 10))
        ]

    once, often = (compare(pairs(copies)).differences["r"] for copies in (1, 4))
    assert (often.questions, often.low, often.high) == (24, pytest.approx(once.low), pytest.approx(once.high))


def test_waste_is_divided_by_label_and_by_position():
    def trace(model, letters, path, answer):
        about = {"model": model, "question_id": "q", "reasoning_tokens": 10 * len(letters)}
        return labelled(letters, path=path, answers={answer: "correct"}, id=model, **about)

    result = compare([trace("a", "DEIVVR", [2], 2), trace("b", "DIV", [0, 1], 1)])
    by_label = {label: part.value for label, part in result.waste_by_label.items() if part.value}
    assert by_label == dict.fromkeys(
        (Label.DECONSTRUCTION, Label.VERIFICATION, Label.EXPLORATION, Label.REPETITION), -10
    )
    assert {key: (part.a, part.b) for key, part in result.waste_by_position.items()} == {
        "before_first_answer": (20, 0),
        "after_first_answer": (30, 10),
    }
    assert result.differences["redundant_tokens"].value == -40


def test_own_counts_are_never_compared_with_estimates():
    result = compare(answers("a", [0.5] * 6, reasoning_tokens=900) + answers("b", [0.5] * 6))
    assert (result.differences["tokens"].value, result.token_source) == (0, "estimate")
    assert "estimates for both models" in result.notes[-1]


@pytest.mark.parametrize(
    ("b", "outcome", "words"),
    [
        ([0.2] * 150, "held", "Accuracy held within 3 points"),
        ([0.2] * 20, "undecided", "To show that accuracy held, you need about"),
        ([0.2] * 20 + ["wrong"] * 10, "fell", "Accuracy fell by more than 3 points"),
        ([0.2] * 140 + ["wrong"] * 7, "undecided", "Accuracy fell, but"),
        ([0.2] * 150 + ["undecided"] * 50, "undecided", "accuracy fell by 25 points"),
        (["undecided"] * 20, "undecided", "no shared question has a decided verdict"),
    ],
)
def test_the_sentence_on_accuracy(b, outcome, words):
    check = compare(answers("a", [0.5] * len(b)) + answers("b", b)).accuracy
    assert check.outcome == outcome and words in check.statement


def test_the_questions_that_it_asks_for_are_enough_and_few_less_are_not():
    def check(questions):
        return compare(answers("a", [0.5] * questions) + answers("b", [0.2] * questions), margin=0.1).accuracy

    needed = 10 + check(10).more_questions
    assert (check(needed).outcome, check(needed - 2).outcome) == ("held", "undecided")


@pytest.mark.parametrize(("a", "b", "sign"), [(0.5, "undecided", -1), ("undecided", 0.5, 1)])
def test_the_interval_of_accuracy_allows_for_every_undecided_verdict(a, b, sign):
    figure = compare(answers("a", [0.5] * 30 + [a] * 30) + answers("b", [0.5] * 30 + [b] * 30)).differences
    assert figure["accuracy"].value == 0
    assert figure["accuracy"].low < sign * 0.5 < figure["accuracy"].high


def test_a_question_without_a_reference_hides_no_loss():
    unchecked = [judged(model, f"open{q}", "undecided") for model in "ab" for q in range(30)]
    assert (
        compare(answers("a", [0.5] * 40) + answers("b", [0.2] * 40) + unchecked, margin=0.1).accuracy.outcome
        == "held"
    )


@pytest.mark.parametrize("said", ["The judge failed on 15 traces of B:", "15 traces of B not judged yet:"])
def test_traces_without_an_annotation_hide_no_loss_and_no_tokens(store, said):
    pairs = answers("a", [0.5] * 60, reasoning_tokens=100) + answers("b", [0.2] * 60, reasoning_tokens=50)
    long = [trace.replace(reasoning_tokens=450) for trace, _ in pairs[-15:]]
    fill(store, pairs[:-15])
    store.add_traces(long)
    if "failed" in said:
        store.add_failures(
            [Failure(trace_id=t.id, annotator="judge", stage="path", reason="x") for t in long]
        )
    result = compare_models(store, "a", "b", margin=0.1)
    assert (result.accuracy.outcome, result.accuracy.worst) == ("undecided", -0.25)
    assert (result.differences["tokens"].value, result.differences["tokens"].questions) == (50, 60)
    assert any(said in note for note in result.notes)


def test_questions_of_which_nothing_is_judged_are_left_out(store):
    a, b = answers("a", [0.5] * 60), answers("b", [0.2] * 60)
    fill(store, a[:40] + b[:40])
    store.add_traces([trace for trace, _ in a[40:] + b[40:]])
    result = compare_models(store, "a", "b", margin=0.1)
    assert (result.questions, result.accuracy.outcome) == (40, "held")
    assert sum(note.startswith("Left out: 20 traces of") for note in result.notes) == 2


def test_summaries_and_traces_with_tools_count_only_for_accuracy():
    others = [
        judged("b", 0, 0.9, 1, summarised=True, reasoning_tokens=900),
        judged("b", 0, "wrong", 2, summarised=True),
        judged("b", 0, "wrong", 3, tool_calls=[{"name": "run"}]),
    ]
    result = compare(answers("a", [0.5]) + answers("b", [0.2]) + others)
    assert [result.differences[key].value for key in ("r", "tokens", "accuracy")] == [-0.3, 0, -0.5]
    assert sum(note.endswith("left out of R and tokens.") for note in result.notes) == 2


@pytest.mark.parametrize(("cut_in_a", "outcome"), [(0, "undecided"), (15, "held")])
def test_a_right_answer_in_a_cut_off_trace_hides_no_loss(cut_in_a, outcome):
    def model(name, cut):
        return answers(name, [0.5] * cut, finish_reason="length") + answers(name, [0.5] * 50)[cut:]

    check = compare(model("a", cut_in_a) + model("b", 15), margin=0.1).accuracy
    assert (check.outcome, check.worst) == (outcome, (cut_in_a - 15) / 50)
    assert ("fewer cut-off traces" in check.statement) == (outcome == "undecided")


def test_many_samples_of_a_few_questions_do_not_show_that_accuracy_held():
    """Were one question in five lost to B, eight questions would miss them in one run of six."""
    pairs = [
        judged(model, q, "wrong" if (model, q, sample) == ("a", 0, 0) else 0.5, sample, reference="4")
        for model in "ab"
        for q in range(8)
        for sample in range(12)
    ]
    result = compare(pairs, margin=0.1)
    assert result.differences["accuracy"].low > -0.1
    assert result.accuracy.outcome == "undecided" and "so few question families" in result.accuracy.statement


@pytest.mark.parametrize(
    ("a", "b", "words"),
    [
        (answers("a", [0.5] * 60), [], "no trace of 20 questions that A answered"),
        (
            answers("a", [0.5] * 40),
            [judged("b", q, 0.2, 1) for q in range(30)],
            "fewer samples of 10 questions",
        ),
    ],
)
def test_it_says_that_missing_traces_may_be_failures(a, b, words):
    result = compare(a + answers("b", [0.2] * 40) + b, margin=0.1)
    assert "unless B failed where it has no trace" in result.accuracy.statement
    assert words in result.warnings[0] and "no reasoning" in result.warnings[0]


@pytest.mark.parametrize(
    ("model", "lost", "outcome"), [("b", 10, "undecided"), ("b", 1, "held"), ("a", 10, "held")]
)
def test_samples_that_were_collected_in_vain_hide_no_loss(store, model, lost, outcome):
    fill(store, answers("a", [0.5] * 60) + answers("b", [0.2] * 60))
    store.memory(COLLECTED_GAPS).put_many(
        {f"q{q}/{model}/2": list(MissingTrace(model, True)) for q in range(lost)}
    )
    assert compare_models(store, "a", "b", margin=0.1).accuracy.outcome == outcome


def test_it_warns_where_a_few_long_traces_have_no_r():
    b = answers("b", [0.2] * 30, reasoning_tokens=100)
    b[:2] = [(t.replace(reasoning_tokens=1400), a.replace(path=(), path_ends_at=None)) for t, a in b[:2]]
    warnings = compare(answers("a", [0.5] * 30, reasoning_tokens=100) + b).warnings
    assert "R leaves out 7% of A's reasoning tokens and 50% of B's" in warnings[-1]


def test_it_warns_where_r_fell_and_the_reasoning_grew():
    b = [judged("b", q, q % 3 / 10, reasoning_tokens=900 + q) for q in range(8)]
    warnings = compare(answers("a", [0.5] * 8, reasoning_tokens=100) + b).warnings
    assert warnings[-1].startswith("B has the lower R, but the longer reasoning")


def test_it_warns_where_an_id_stands_for_two_questions():
    pairs = [asking("a", q, 0.5, story(q)) for q in range(4)]
    result = compare(pairs + [asking("b", q, 0.2, story(other)) for q, other in enumerate([0, 1, 3, 2])])
    assert result.pairing.other_text == ("q2", "q3") and "under 2 shared ids" in result.warnings[0]


@pytest.mark.parametrize(
    ("form", "differ"),
    [
        ("take {}\nand halve it", False),
        ("Take {} and halve it. Be brief.", False),
        ("Take 1{} and halve it.", True),
    ],
)
def test_layout_and_instructions_make_no_other_question(form, differ):
    first = {str(n): AskedQuestion(f"Take {n} and halve it. Show all work.", None) for n in range(4)}
    second = {i: AskedQuestion(form.format(i), None) for i in first}
    assert ids_with_other_text(first, second) == list(first) * differ


def test_the_interval_of_a_rate_is_tangos():
    """With no pair that differs, the score statistic gives z² / (n + z²) on both sides."""
    assert RateChange(0, 0, 50, 1e9).interval() == pytest.approx((-0.07135, 0.07135), abs=1e-5)
    # With losses alone, its lower end is that of Wilson's interval for their share.
    assert RateChange(0, 0.1, 50, 1e9).interval()[0] == pytest.approx(-0.2136, abs=1e-4)


@given(
    st.lists(st.sampled_from([-1, -1, -1 / 3, 0, 0.5, 1, 1]), min_size=5, max_size=40), st.integers(1, 500)
)
def test_the_interval_of_a_rate_holds_its_value_and_has_a_width(pattern, repeats):
    gaps = np.array(pattern * repeats, dtype=float)
    figure = rate_figure(gaps, np.arange(len(gaps)), np.full(len(gaps), 12.0), "")
    assert -1 <= figure.low <= figure.value <= figure.high <= 1 and figure.low < figure.high


def test_intervals_cover_the_truth_at_50_questions():
    method = simulate_compare.METHODS[2]
    shares = simulate_compare.coverage(method, simulate_compare.truths(method, 100_000), runs=1000)
    assert len(shares) == 6 and all(0.92 <= share <= 0.98 for share in shares.values()), shares


@pytest.mark.parametrize(("b", "warned"), [(0.6, True), (0.1, False)])
def test_it_warns_where_the_judges_known_bias_could_explain_the_difference(store, monkeypatch, b, warned):
    known = KnownError.model_validate_json((SHIPPED / "local.json").read_bytes()).replace(between_models=0.1)
    monkeypatch.setattr("benchmark.comparison.compare.known_error", lambda *_: known)
    fill(store, answers("a", [0.6, 0.7] * 10) + answers("b", [b] * 20))
    result = compare_models(store, "a", "b")
    assert result.explainable_gap == 0.1
    assert any("known bias could explain" in warning for warning in result.warnings) == warned


def test_a_gap_just_past_an_expected_bias_is_not_beyond_it_and_the_records_note_is_shown(monkeypatch):
    known = KnownError.model_validate_json((SHIPPED / "local.json").read_bytes()).replace(note="Borrowed.")
    monkeypatch.setattr("benchmark.comparison.compare.known_error", lambda *_: known)
    monkeypatch.setattr("benchmark.comparison.compare.bias_gap", lambda *_: BiasGap(0.2, 0.01))
    result = compare(answers("a", [0.3] * 20) + answers("b", [0.4, 0.7] * 10))
    assert "known bias could explain" in result.warnings[0]
    assert any(note.endswith("Borrowed.") for note in result.notes)


def test_a_kind_of_waste_that_the_judge_often_mistakes_is_marked_in_its_own_table(monkeypatch):
    known = KnownError.model_validate_json((SHIPPED / "local.json").read_bytes())
    weak = known.labels[Label.VERIFICATION].replace(f1=Estimate(value=0.3))
    known = known.replace(labels={Label.VERIFICATION: weak}, answer_f1=Estimate(value=0.9))
    monkeypatch.setattr("benchmark.comparison.compare.known_error", lambda *_: known)
    result = compare(answers("a", [0.9, 0.8]) + answers("b", [0.1, 0.1]))
    waste = cotgold.render(result, "latex").split(r"\begin{table}")[2]
    assert result.unreliable == (Label.VERIFICATION,)
    assert r"Verification \dag{} &" in waste and "often gets this kind of node wrong" in waste


def test_a_difference_on_too_few_families_is_never_beyond_the_bias(monkeypatch):
    known = KnownError.model_validate_json((SHIPPED / "local.json").read_bytes())
    monkeypatch.setattr("benchmark.comparison.compare.known_error", lambda *_: known)
    result = compare(answers("a", [0.9, 0.8]) + answers("b", [0.1, 0.1]))
    assert "too few question" in result.warnings[0] and not any("larger than" in n for n in result.notes)


def test_it_warns_of_an_unmeasured_judge_of_cut_offs_and_of_work_in_the_reply():
    a = answers("a", [0.5] * 12, reasoning_tokens=100)
    b = answers("b", [0.1] * 12, reasoning_tokens=20, response="so " * 60, finish_reason="length")
    assert [warning[:25] for warning in compare(a + b).warnings] == [
        "The bias of judge is not ",
        "B was cut off more often,",
        "B has 80 fewer tokens of ",
    ]


@pytest.mark.parametrize(
    ("first", "second", "instructions"),
    [
        ("{}", "{}", []),
        ("{}", "{} " + INSTRUCTION.replace("{}", ""), [INSTRUCTION.replace("{}", "")]),
        (
            "{}\nShow all work.",
            "Solve this.\n\n{}\nBe brief. No checks!",
            ["Show all work.", "Solve this.", "Be brief. No checks!"],
        ),
        ("{}", "{}\n请逐步推理。", ["请逐步推理。"]),
    ],
)
def test_questions_are_matched_apart_from_an_instruction(first, second, instructions):
    def asked(name, form):
        return {
            f"{name}{n}": AskedQuestion(form.format(f"Take {n}. What is its half?"), None) for n in range(4)
        }

    assert match_by_text(asked("a", first), asked("b", second)) == (
        {f"b{n}": f"a{n}" for n in range(4)},
        instructions,
    )


def test_an_instruction_is_found_after_a_question_without_a_full_stop():
    first = {f"a{n}": AskedQuestion(f"Halve ${n}$" + "." * (n > 0), None) for n in range(4)}
    second = {f"b{i}": AskedQuestion(f"{asked.text} Be brief.", None) for i, asked in first.items()}
    assert match_by_text(first, second) == ({f"b{i}": i for i in first}, ["Be brief."])


@pytest.mark.parametrize(
    "second",
    [
        lambda n: AskedQuestion(f"Take {n}. Then add {n}.", "1"),
        lambda n: AskedQuestion(f"Take {n}. Then double it.", "2"),
        lambda n: AskedQuestion(f"Take {n + 10}.", "1"),
    ],
    ids=["an ending of its own", "another reference", "other numbers"],
)
def test_other_questions_are_not_matched(second):
    first = {f"a{n}": AskedQuestion(f"Take {n}.", "1") for n in range(4)}
    assert match_by_text(first, {f"b{n}": second(n) for n in range(4)}).ids == {}


def test_an_appended_instruction_is_matched_and_the_leaderboard_says_how(cli, store):
    fill(
        store,
        [asking("a", f"a{q}", 0.5, story(q)) for q in range(12)]
        + [asking("b", f"b{q}", 0.2, f"{story(q)}\n{INSTRUCTION}") for q in range(12)],
    )
    result = cli("compare", "a", "b", "--json").json
    assert (result["questions"], result["differences"]["r"]["value"]) == (12, -0.3)
    assert (
        result["pairing"]["instructions"] == [INSTRUCTION]
        and "include the effect of that instruction" in result["warnings"][-1]
    )
    board = " ".join(cli("leaderboard").out.split())
    assert (
        "12 questions of a look like other models' questions" in board and "--map question_id=COLUMN" in board
    )


def test_the_command_and_the_method_write_each_format(cli, store, tmp_path):
    fill(store, two_models())
    printed = cli("compare", "wordy", "lean", "--figure", tmp_path / "figure.pdf")
    assert printed.code == 0 and "Cannot tell whether accuracy held" in printed.out
    assert ["R", "0.700", "0.200", "-0.500"] in [line.split()[:4] for line in printed.out.splitlines()]
    assert b"/MediaBox [ 0 0 234 " in (tmp_path / "figure.pdf").read_bytes()
    with cotgold.Workspace() as workspace:
        for name, start in {
            "a.md": "| R | 0.700 | 0.200 | -0.500 |",
            "a.tex": "R & 0.700 & 0.200 & $-$0.500",
        }.items():
            workspace.compare("wordy", "lean", out=tmp_path / name)
            assert f"\n{start}" in (tmp_path / name).read_text(encoding="utf-8")
        result = workspace.compare("wordy", "lean")
    assert json.loads(cotgold.render(result, "json")) == cli("compare", "wordy", "lean", "--json").json
    assert result.to_pandas().set_index("figure").loc["r", "value"] == -0.5


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (["lean", "wordie"], "It has alone, brief, lean, wordy."),
        (["lean", "lean"], "import each under its own --model"),
        (["lean", "alone"], "--map question_id=COLUMN"),
        (["lean", "brief"], "raw reasoning"),
        (["lean", "wordy", "--margin", "2"], "0.02 is 2 points"),
        (["lean", "wordy", "-o", "table.pdf"], "use --figure"),
        (["lean", "wordy", "--figure", "figure.tex"], ".pdf, .svg or .png"),
        (["lean", "wordy", "--json", "--format", "latex"], "Give one of them"),
        (["lean", "wordy", "--judge", "gold"], "choose another --judge"),
    ],
)
def test_a_mistake_names_its_remedy(cli, store, arguments, remedy):
    fill(store, [*two_models(2), judged("alone", 99, 0.5), judged("brief", 0, 0.5, summarised=True)])
    result = cli("compare", *arguments)
    assert result.code == 2 and remedy in result.err


def test_an_empty_workspace_says_what_to_do(store):
    with pytest.raises(InputError, match="cotgold run FILE"):
        compare_models(store, "a", "b")

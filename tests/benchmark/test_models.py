import random
from itertools import combinations, permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmark import caveats, wording
from benchmark.columns import LABEL_KEYS
from benchmark.ranks import Contest, largest_group, rank_intervals, settled_pairs
from benchmark.records import Missing, ModelBoard, Rank
from benchmark.terminal import to_lines
from schemas.errors import InputError
from schemas.provenance import JudgeInfo
from schemas.taxonomy import Label
from tests.benchmark.builders import board_of, judged, rows_of, two_models
from tests.support import labelled


def spans(ranks):
    return {name: (rank.low, rank.high) for name, rank in ranks.items()}


def test_rank_intervals_match_the_known_example():
    contests = [Contest("A", "B", -1, 0.001), Contest("C", "A", 1, 0.001), Contest("B", "C", -1, 0.4)]
    assert spans(rank_intervals("ABC", contests)) == {"A": (1, 1), "B": (2, 3), "C": (2, 3)}


@pytest.mark.parametrize(("ps", "high"), [((0.04, 0.04), 3), ((0.02, 0.04), 1), ((0.02, 0.06), 2)])
def test_ranks_allow_for_several_comparisons(ps, high):
    contests = [Contest("A", other, -1, p) for other, p in zip("BC", ps, strict=True)]
    assert rank_intervals("ABC", contests)["A"] == Rank(low=1, high=high)


@given(
    st.lists(
        st.tuples(st.sampled_from([-1, 1]), st.sampled_from([0.001, 0.02, 0.04, 0.5])),
        min_size=10,
        max_size=10,
    )
)
def test_ranks_are_exactly_the_places_that_some_order_gives(results):
    contests = [Contest(*two, *result) for two, result in zip(combinations("ABCDE", 2), results, strict=True)]
    settled = settled_pairs("ABCDE", contests)
    orders = [o for o in permutations("ABCDE") if all(o.index(a) < o.index(b) for a, b in settled)]
    places = {name: [order.index(name) + 1 for order in orders] for name in "ABCDE"}
    assert spans(rank_intervals("ABCDE", contests)) == {n: (min(own), max(own)) for n, own in places.items()}


def test_one_model_is_not_first_alone_while_another_may_be_first():
    contests = [Contest("A", "B", -1, 0.04), Contest("A", "C", -1, 0.001), Contest("B", "C", -1, 0.5)]
    assert spans(rank_intervals("ABC", contests)) == {"A": (1, 2), "B": (1, 3), "C": (2, 3)}


def test_models_without_an_r_are_not_ranked_and_show_the_r_of_their_own_paths():
    board = board_of([judged(model, q, "undecided") for model in "ab" for q in range(12)])
    text = "\n".join(line.text for line in to_lines(board, 120))
    assert not board.overall.ranked and "Not ranked (no trace has an R)" in text and "0.50" in text
    elsewhere = [*(judged("lost", q, "wrong") for q in range(12)), judged("lost", 99, 0.1)]
    assert [row.model for row in board_of(two_models() + elsewhere).overall.ranked] == ["lean", "wordy"]


def test_a_table_says_which_questions_its_ranks_rest_on():
    pairs = [
        judged(model, q, "wrong" if model == "b" and q < 4 else 0.5, domain="math" if q < 3 else "general")
        for model in "ab"
        for q in range(12)
    ]
    table = board_of([*pairs, judged("a", 99, 0.5, domain="pcb")]).overall
    assert set(table.shared_ids) == {f"q{q}" for q in range(12)}
    assert next(wording.sections(table))[0] == (
        "Ranked on 12 shared questions in 12 families (general reasoning 9; maths 3). "
        "Each pair of models is compared on the 8 questions where both have an SEP"
    )


def test_a_trace_whose_r_is_withheld_is_counted_aloud():
    trace, annotation = judged("m", 1, 0.0)
    text = "First this is worked out. Then that follows from it. " * 200
    node = annotation.nodes[-1].replace(start=0, end=len(text) - 1)
    uncut = trace.replace(reasoning=text), annotation.replace(nodes=(node,), path=(0,))
    board = board_of([uncut, judged("m", 2, 0.5)])
    (row,) = board.overall.rows
    assert (row.withheld, row.figures["r"].value, row.figures["r_all"].value) == (1, 0.5, 0.75)
    assert any(
        "R is not reported" in note and "1 trace, by m." in note for note in caveats.board_caveats(board)
    )


@given(st.dictionaries(st.sampled_from("abcdefg"), st.sets(st.sampled_from("12345678"))), st.integers(1, 4))
def test_the_group_is_as_large_as_a_full_search_finds(asked, needed):
    def size(group):
        return len(group), len(set.intersection(*(asked[model] for model in group)))

    groups = [group for n in range(2, len(asked) + 1) for group in combinations(asked, n)]
    best = max((size(group) for group in groups if size(group)[1] >= needed), default=None)
    found = largest_group(asked, needed)
    assert (size(found) if found else None) == best


def test_every_metric_of_one_known_trace():
    pair = labelled(
        "DIVCXRF",
        links=[(2, "refutes", 1), (3, "corrects", 1), (5, "repeats", 3)],
        answers={1: "incorrect", 3: "correct", 6: "correct"},
        path=[0, 3],
        reasoning_tokens=70,
    )
    found = {key: figure.value for key, figure in board_of([pair]).overall.rows[0].figures.items()}
    # Six forward edges, two backward, one loop, and the shortcuts 0-3, 1-3 and 3-6.
    assert found == pytest.approx(
        dict.fromkeys(("r", "r_all", "r_text"), 5 / 7)
        | dict.fromkeys(
            ("sep_coverage", "accuracy", "u", "superfluous_verification", "effective_backwards"), 1
        )
        | dict.fromkeys(("cut_off", "undecided", "error_entrenchment", "destructive_revision"), 0)
        | {"tokens": 70, "redundant_tokens": 50, "nodes": 7, "l_eff": 2, "r_other_path": None}
        | {"accuracy_min": 1, "accuracy_max": 1, "tokens_with_sep": 70, "reply_tokens": 0}
        | {key: (label not in (Label.EXPLORATION, Label.SUMMARY)) / 7 for label, key in LABEL_KEYS.items()}
        | {"edges": 12, "average_degree": 12 / 7, "max_in_degree": 4, "max_out_degree": 4}
        | {"forward_share": 6 / 12, "backward_share": 2 / 12, "shortcut_share": 3 / 12}
        | {
            "self_loop_share": 1 / 12,
            "isolated_share": 1 / 7,
            "answer_nodes": 3,
            "external_redundancy": 5 / 7,
        }
    )
    assert board_of([pair], u_over=3).overall.rows[0].figures["u"].value == 0


def test_each_question_weighs_the_same_however_many_traces_it_has():
    pairs = [judged("m", 1, 0.9, sample) for sample in range(3)] + [judged("m", 2, 0.1)]
    r = board_of(pairs).overall.rows[0].figures["r"]
    assert (r.value, r.traces, r.questions, r.low) == (0.5, 4, 2, None)
    assert "5 question families" in r.reason


def test_traces_without_an_sep_show_beside_r_and_never_in_it():
    pairs = [judged("m", 1, 0.2), judged("m", 2, "wrong", finish_reason="length")]
    pairs += [judged("m", 3, "undecided"), judged("m", 4, 0.4)]
    figures = board_of(pairs).overall.rows[0].figures
    wanted = {"r": (0.3, 2), "sep_coverage": (0.5, 4), "cut_off": (0.25, 4), "r_all": (1.6 / 3, 3)}
    wanted |= {"accuracy": (2 / 3, 3), "undecided": (0.25, 4), "r_other_path": (0.5, 2)}
    for key, expected in wanted.items():
        assert (figures[key].value, figures[key].traces) == pytest.approx(expected), key


def test_failing_the_hard_questions_wins_no_rank():
    steady = [judged("steady", q, 0.2 + q % 2 / 10 if q < 10 else 0.9) for q in range(20)]
    quitter = [judged("quitter", q, 0.4 + q % 3 / 10 if q < 10 else "wrong") for q in range(20)]
    table = board_of(steady + quitter).overall
    rows = rows_of(table)
    assert rows["quitter"].figures["r"].value < rows["steady"].figures["r"].value
    assert [(row.model, row.rank.low, row.rank.high) for row in table.rows] == [
        ("steady", 1, 1),
        ("quitter", 2, 2),
    ]
    (comparison,) = table.comparisons
    paired = stats.ttest_rel([0.4 + q % 3 / 10 for q in range(10)], [0.2 + q % 2 / 10 for q in range(10)])
    assert comparison.difference.questions == 10
    assert comparison.p == pytest.approx(paired.pvalue)
    assert (comparison.difference.low, comparison.difference.high) == pytest.approx(
        paired.confidence_interval()
    )


def test_only_shared_questions_count_and_the_rest_stand_apart():
    pairs = [*two_models(), judged("lean", 99, 0.9), *(judged("few", q, 0.0) for q in range(3))]
    pairs += [judged("lean", q, 0.0, "summary", summarised=True) for q in range(12)]
    table = board_of(pairs).overall
    rows = rows_of(table)
    assert list(rows) == ["lean", "wordy", "few", "lean*"]
    assert (table.shared_questions, rows["lean"].figures["r"].value, rows["lean"].unshared) == (12, 0.2, 1)
    assert rows["few"].rank is None and "shares 3 " in rows["few"].unranked_reason
    assert rows["lean*"].rank is None and "summarised" in rows["lean*"].unranked_reason
    assert [row.model for row in board_of(pairs, min_questions=3).overall.ranked] == ["few", "lean", "wordy"]
    assert board_of(pairs, min_questions=13).overall.ranked == []


def test_each_domain_ranks_its_own_group():
    pairs = two_models(domain="math")
    pairs += [judged(model, f"p{q}", 0.5, domain="pcb") for model in "xyz" for q in range(10)]
    ranked = {table.domain: [row.model for row in table.ranked] for table in board_of(pairs).tables}
    assert ranked == {"all": ["x", "y", "z"], "math": ["lean", "wordy"], "pcb": ["x", "y", "z"]}


def test_copies_of_a_question_do_not_narrow_an_interval():
    rs = [0.1, 0.3, 0.4, 0.6, 0.7, 0.9]
    once = [judged("m", q, r) for q, r in enumerate(rs)]
    copies = [judged("m", f"{q}-{copy}", r) for q, r in enumerate(rs) for copy in range(4)]
    families = {trace.question_id: trace.question_id[:2] for trace, _ in copies}
    plain, grouped, ungrouped = (
        board.overall.rows[0].figures["r"]
        for board in (board_of(once), board_of(copies, families), board_of(copies))
    )
    assert (grouped.low, grouped.high) == pytest.approx((plain.low, plain.high))
    assert ungrouped.high - ungrouped.low < 0.6 * (plain.high - plain.low)


def test_no_false_certainty_where_every_question_says_the_same():
    table = board_of(
        [judged(m, q, r) for m, r in (("a", 0.1), ("b", 0.2)) for q in range(5)], min_questions=5
    )
    figures = table.overall.rows[0].figures
    assert figures["accuracy"].value == 1 and figures["accuracy"].low < 0.6
    assert figures["nodes"].low is None and "same value" in figures["nodes"].reason
    assert {row.rank for row in table.overall.rows} == {Rank(low=1, high=2)}


def test_a_model_that_never_gets_there_has_no_r_and_comes_last():
    table = board_of(two_models() + [judged("a-lost", q, "wrong") for q in range(12)]).overall
    lost = table.rows[-1]
    assert (lost.model, lost.rank, lost.figures["r_all"].value) == ("a-lost", None, 1)
    assert (lost.figures["r"].value, lost.figures["r"].reason) == (None, "no trace has an SEP")


def test_the_board_is_the_same_in_any_order_and_after_json():
    draw = random.Random(0)
    pairs = [
        judged(m, q, draw.choice([0.1, 0.3, 0.7, "wrong"]), s, domain=("math", "pcb")[q % 2])
        for m in "abc"
        for q in range(14)
        for s in range(3)
    ]
    board = board_of(pairs, {f"q{q}": f"f{q // 2}" for q in range(14)})
    draw.shuffle(pairs)
    renamed = board_of(pairs, {f"q{q}": f"g{9 - q // 2}" for q in range(14)})
    assert renamed.model_dump_json() == board.model_dump_json()
    assert ModelBoard.model_validate_json(board.model_dump_json()) == board


def test_failures_are_counted_even_for_a_model_with_nothing_else():
    missing = [
        Missing(model=model, summarised=False, domain="math", failed=failed, unjudged=1)
        for model, failed in (("lean", 2), ("lost", 5))
    ]
    board = board_of(two_models(domain="math"), missing=missing)
    rows = rows_of(board.overall)
    assert (rows["lean"].failed, rows["lost"].failed, rows["lost"].unranked_reason) == (
        2,
        5,
        "no trace is judged",
    )
    assert (
        "Left out of all figures: 7 traces that the judge failed on and 2 traces not judged."
        in caveats.board_caveats(board)
    )


def test_the_board_says_what_the_judge_was_trained_on_or_that_it_cannot_know():
    board = board_of([judged("m", q, 0.5, s, trained=q < 2) for q in range(5) for s in range(2)])
    assert any(
        note.startswith("The judge was trained on 2 of the 5 questions.")
        for note in caveats.board_caveats(board)
    )
    assert "Nobody has checked" in caveats.board_caveats(board)[0]
    assert board_of([judged("m", 1, 0.5, info=None)]).trained_questions is None


def test_sep_modes_are_never_mixed():
    strict = JudgeInfo(backend="local", model="test", sep_mode="strict")
    assert board_of([judged("m", 1, 0.5, info=strict)]).sep_mode == "strict"
    with pytest.raises(InputError, match="mix the default and the strict"):
        board_of([judged("m", 1, 0.5, info=strict), judged("m", 2, 0.5)])


def test_another_scheme_is_refused_and_an_unasked_path_is_no_failure():
    trace, annotation = judged("m", 1, 0.5)
    with pytest.raises(InputError, match="scheme 'episodes'"):
        board_of([(trace, annotation.model_copy(update={"scheme": "episodes"}))])
    partial = annotation.model_copy(update={"layers": ("boundaries", "labels")})
    figures = board_of([(trace, partial)]).overall.rows[0].figures
    assert (figures["sep_coverage"].value, figures["edges"].value, figures["nodes"].value) == (None, None, 10)


def test_unchecked_answers_give_no_transitions_and_a_warning_on_accuracy():
    board = board_of([judged("m", 1, "undecided"), judged("n", 1, 0.5)])
    assert [row.figures["destructive_revision"].value for row in board.overall.rows] == [None, 0]
    assert any(
        "Up to 100% of a model's final verdicts are undecided" in n for n in caveats.board_caveats(board)
    )


def test_training_on_the_ranked_questions_is_not_hidden_among_the_rest():
    board = board_of(two_models(trained=True) + [judged("other", f"own{q}", 0.5) for q in range(30)])
    assert (
        "trained on 12 of the 42 questions, and on 12 of the 12 that are ranked"
        in caveats.board_caveats(board)[1]
    )


def test_light_labels_have_an_sep_but_enter_neither_r_nor_the_all_trace_r():
    light = [judged("m", q, "wrong" if q % 2 else 0.2) for q in range(6, 12)]
    pairs = [judged("m", q, 0.2) for q in range(6)]
    pairs += [(trace, own.model_copy(update={"layers": ("answers", "path")})) for trace, own in light]
    board = board_of(pairs)
    assert board.overall.rows[0].figures["r_all"].value == pytest.approx(0.2)
    assert any("9/12" in line.text for line in to_lines(board, 120))
    assert any("6 traces labelled without node boundaries" in note for note in caveats.board_caveats(board))


def test_the_board_says_which_verdicts_are_the_users_own_grades():
    graded = [judged("a", q, 0.5, metadata={"user_verdict": "correct"}) for q in range(12)]
    board = board_of(graded + [judged("b", q, 0.5) for q in range(12)])
    note = caveats.table_grades(board.overall)
    assert "In 12 of 24 traces" in note and "not all graded in the same way" in note
    assert [said for said in caveats.board_caveats(board) if "grade that the user imported" in said] == [note]
    assert not caveats.table_grades(board_of(two_models()).overall)

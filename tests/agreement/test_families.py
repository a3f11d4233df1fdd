import pytest

from agreement.families import find_families, members, spanning_families
from agreement.splits import (
    question_families,
    question_splits,
    remember_families,
    remember_splits,
)
from schemas.trace import Trace
from tests.support import DATA, needs_data, read_lines

FERRY = (
    "A ferry crosses a river with {} sheep on board. On the far bank the farmer sells a third of them, "
    "and buys as many goats as are left. How many animals come back on the ferry?"
)
ORDERS = "You are a careful tutor. Think step by step, check every step, and put the final answer in a box. "
TOPICS = "owls tides kilns ferns comets violins glaciers beetles lichens magnets sonnets deserts yeasts reefs"


def joined(*texts):
    return len(set(find_families({str(i): text for i, text in enumerate(texts)}).values())) == 1


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("How much is 1+1?", " how  much is １ + 1 ?\n", True),
        ("How much is 1+1?", "How much is 1-1?", False),
        ("What is 12 times 7?", "What is 15 times 9?", False),
        (FERRY.format(9), FERRY.format(27), True),
        (FERRY.format(9), FERRY.format(9).replace("farmer", "shepherd"), True),
        (FERRY.format(9), FERRY.format(9) + " Answer briefly.", True),
        (ORDERS + "Why is the sky blue?", ORDERS + "Name the third prime.", False),
        (
            "已知等差数列的首项为三，公差为二，求它的前十项之和。",
            "已知等差数列的首项为三，公差为二，求它的前九项之和。",
            True,
        ),
        (
            "已知等差数列的首项为三，公差为二，求它的前十项之和。",
            "一个圆的半径为五，求它的面积与周长之比。",
            False,
        ),
        ("?", "!", False),
    ],
)
def test_what_counts_as_a_copy(one, other, same):
    assert joined(one, other) == same


def test_a_template_neither_joins_nor_parts_questions():
    other_orders = (
        "Reply like an encyclopedia would, without any preamble, and cite nothing at all in doing so. "
    )
    questions = {
        f"{i}{t}": f"{o}Describe {t}." for t in TOPICS.split() for i, o in enumerate((ORDERS, other_orders))
    }
    questions |= {"x": ORDERS + FERRY.format(9), "y": other_orders + FERRY.format(9)}
    assert [ids for ids in members(find_families(questions)).values() if len(ids) > 1] == [["x", "y"]]


def test_many_variants_of_one_question_are_a_family():
    assert joined(*(FERRY.format(3 * n) for n in range(50)))


@needs_data
def test_the_corpus():
    traces = [trace for file in DATA.glob("traces/*.jsonl") for trace in read_lines(file)]
    questions = {trace["question_id"]: trace["question"] for trace in traces}
    families = find_families(questions)
    for stem, size in (("economy/bridge_torch", 4), ("economy/AIME2023II", 2), ("economy/monty_hall", 2)):
        assert [len(ids) for name, ids in members(families).items() if name.startswith(stem)] == [size]
    by_text = {}
    assert all(by_text.setdefault(text, families[i]) == families[i] for i, text in questions.items())
    for source, least in (("lineage", 69), ("gaokao", 14), ("cruxeval", 120), ("codereval", 40)):
        assert len({family for i, family in families.items() if i.startswith(source)}) >= least


def add(store, **questions):
    store.add_traces(
        [Trace(id=i, question_id=i, question=text, reasoning="So.") for i, text in questions.items()]
    )


def test_a_split_never_changes_and_a_newcomer_joins_its_family(store):
    add(store, **{topic: f"Describe {topic}." for topic in TOPICS.split()}, m=FERRY.format(9))
    before = question_splits(store)
    assert set(before.values()) == {"dev", "test"}
    add(store, **{f"a{n}": FERRY.format(n) for n in range(10, 18)})
    after = question_splits(store)
    assert before.items() <= after.items()
    assert {after[f"a{n}"] for n in range(10, 18)} == {before["m"]}


def test_a_releases_splits_and_families_are_taken_over(store):
    remember_families(store, {"b": "released", "c": "released"})
    assert remember_splits(store, {"b": "test", "c": "test"}) == []
    add(store, a=FERRY.format(3), b=FERRY.format(9), c="Describe owls.")
    assert set(question_families(store).values()) == {"released"}
    assert set(question_splits(store).values()) == {"test"}
    assert remember_splits(store, {"a": "dev", "b": "test"}) == ["a"]
    assert question_splits(store)["a"] == "test"


def test_the_user_overrules_and_a_family_in_both_splits_is_reported(store, cli):
    add(store, a=FERRY.format(3), b=FERRY.format(6), c=FERRY.format(9), d="Describe owls.")
    remember_splits(store, {"a": "dev", "b": "dev", "c": "dev", "d": "test"})
    assert "4 questions in 2 families" in cli("families").out
    assert cli("families", "--separate", "a").code == 0
    assert question_families(store) == {"a": "a", "b": "b", "c": "b", "d": "d"}
    result = cli("families", "--join", "c", "d", "--json")
    assert [family["spans_splits"] for family in result.json["families"]] == [True]
    assert "both splits" in result.err
    assert spanning_families(store.families(), store.splits()) == {"b": ["b", "c", "d"]}
    cli("families", "--separate", "d")
    assert spanning_families(store.families(), store.splits()) == {}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["--join", "owls"], "at least two"), (["owl"], "Did you mean owls"), (["--separate"], "question ids")],
)
def test_mistakes(store, cli, arguments, message):
    add(store, owls="Describe owls.")
    result = cli("families", *arguments)
    assert result.code == 2 and message in result.err

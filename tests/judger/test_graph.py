import pytest

from benchmark.open_set.index import SILVER, open_set
from judger.graph import build_edges, isolated_nodes
from schemas.errors import InputError
from schemas.metrics import ROOT
from tests.support import labelled


def edges(kind, letters, **options):
    return [(e.source, e.target) for e in build_edges(labelled(letters, **options)[1]) if e.kind == kind]


def test_forward_edges_step_over_isolated_nodes():
    assert edges("forward", "XDXIF") == [(ROOT, 1), (1, 3), (3, 4)]


def test_an_irrelevant_node_stays_when_it_is_an_answer_a_target_or_on_the_path():
    _, annotation = labelled("XXXXR", answers={0: "correct"}, links=[(4, "repeats", 1)], path=(2,))
    assert isolated_nodes(annotation) == {3}


def test_each_repeat_is_one_self_loop_and_no_backward_edge():
    links = [(1, "repeats", 0), (2, "repeats", 0), (3, "repeats", "question")]
    assert edges("self_loop", "IRRR", links=links) == [(ROOT, ROOT), (0, 0), (0, 0)]
    assert edges("backward", "IRRR", links=links) == []


def test_backward_edges_are_unique_by_their_ends():
    assert edges("backward", "IV", links=[(1, "confirms", 0), (1, "refutes", 0)]) == [(1, 0)]


@pytest.mark.parametrize(
    ("letters", "links", "expected"),
    [
        ("IVRXEF", [], [(0, 5)]),
        ("RRI", [], [(ROOT, 2)]),
        ("IVV", [], []),
        ("DIIC", [(3, "corrects", 1)], [(0, 3)]),
        ("IC", [(1, "corrects", 0)], [(ROOT, 1)]),
        ("IC", [(1, "corrects", "question")], []),
        ("DXIIEI", [(4, "branches", 2)], [(0, 4), (3, 5)]),
        ("DIVVI", [(2, "refutes", 1)], [(0, 4), (1, 4)]),
        ("DIVVVI", [(2, "refutes", 1), (4, "confirms", 0)], [(0, 4), (1, 5)]),
        ("DIVV", [(2, "refutes", 1)], []),
    ],
)
def test_shortcuts(letters, links, expected):
    assert edges("shortcut", letters, links=links) == expected


def test_a_bypass_joins_only_path_neighbours_that_nothing_else_joins():
    assert edges("bypass", "DIVIIF", path=(1, 3, 5)) == [(ROOT, 1), (3, 5)]


def test_another_scheme_has_no_graph():
    with pytest.raises(InputError, match="no graph"):
        build_edges(labelled("I")[1].model_copy(update={"scheme": "other"}))


def test_few_of_the_silver_seps_need_no_bypass():
    seps = [a for a in open_set().labels[SILVER].values() if a.path_ends_at == "correct_answer"]
    plain = [a for a in seps if all(edge.kind != "bypass" for edge in build_edges(a))]
    assert (len(seps), len(plain)) == (1010, 14)

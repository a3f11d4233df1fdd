import networkx as nx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from judger.graph import build_edges
from judger.sep import PathCheck, find_sep, path_ends
from schemas.metrics import ROOT
from schemas.validity import find_faults
from tests.support import labelled

KINDS = {"R": ["repeats"], "V": ["confirms", "refutes"], "C": ["corrects"], "E": ["branches"]}


@st.composite
def annotations(draw):
    letters = draw(st.text("DIIIVVCERXSF", min_size=1, max_size=14))
    links = [
        (i, draw(st.sampled_from(KINDS[letter])), draw(st.sampled_from(["question", *range(i)])))
        for i, letter in enumerate(letters)
        if letter in KINDS and draw(st.integers(0, 4))
    ]
    correct = draw(st.sets(st.integers(0, len(letters) - 1), min_size=1, max_size=3))
    return labelled(letters, links=links, answers=dict.fromkeys(correct, "correct"))[1]


def every_path(annotation):
    """The paper's list: all paths from the root to a correct answer, sorted by length."""
    graph = nx.DiGraph(edge[:2] for edge in build_edges(annotation) if edge.kind in ("forward", "shortcut"))
    ends = [i for i, node in enumerate(annotation.nodes) if node.answer == "correct"]
    paths = [tuple(path[1:]) for end in ends for path in nx.all_simple_paths(graph, ROOT, end)]
    return sorted(paths, key=lambda path: (len(path), path[-1], path))


def needing(*needed):
    return lambda path: PathCheck(set(needed) <= set(path), set(needed) - set(path))


@settings(max_examples=300)
@given(annotations(), st.data())
def test_strict_mode_finds_what_listing_every_path_finds(annotation, data):
    """Each answer needs nodes of its own, some paths fail for no named reason, and hints are partial."""
    paths = every_path(annotation)
    some_nodes = st.sets(st.integers(0, len(annotation.nodes) - 1), max_size=3)
    needs = {end: data.draw(some_nodes) for end in sorted({path[-1] for path in paths})}
    disliked = data.draw(st.sets(st.sampled_from(paths), max_size=3))
    hints = data.draw(st.integers(0, 3))
    asked = []

    def holds(path):
        return needs[path[-1]] <= set(path) and path not in disliked

    def validate(path):
        asked.append(path)
        return PathCheck(holds(path), sorted(needs[path[-1]] - set(path))[:hints])

    found = find_sep(annotation, validate, mode="strict", budget=len(paths) + 1)
    assert found.path == next(filter(holds, paths), ())
    assert asked == [path for path in paths if path in asked]
    assert found.validations == len(asked)


@given(annotations())
def test_without_hints_strict_mode_walks_the_whole_list_in_order(annotation):
    asked = []
    found = find_sep(annotation, lambda p: asked.append(p) or PathCheck(False), mode="strict", budget=10**6)
    assert asked == every_path(annotation)
    assert found.no_path_reason == "every path was rejected"


def test_a_trace_with_countless_paths_takes_two_validations():
    _, annotation = labelled("IV" * 400 + "F", answers={800: "correct"})
    found = find_sep(annotation, needing(1, 399, 799), mode="strict")
    assert found.path == tuple(sorted({*range(0, 801, 2), 1, 399, 799}))
    assert found.validations == 2


def test_a_proposal_is_mended_with_what_was_missing():
    trace, annotation = labelled("DIIVIF", answers={4: "correct", 5: "correct"})
    found = find_sep(annotation, needing(1, 2), proposal=[2, 4])
    assert found == ((1, 2, 4), "correct_answer", 2, None)
    marked = annotation.model_copy(update={"path": found.path, "path_ends_at": found.ends_at})
    assert find_faults(marked, trace.reasoning) == []


def test_a_guess_gives_way_to_the_answer_that_is_derived_later():
    _, annotation = labelled("FIIF", answers={0: "correct", 3: "correct"})
    found = find_sep(annotation, lambda path: PathCheck(1 in path, [1, 2], [0]), proposal=[0])
    assert found.path == (1, 2, 3)


@pytest.mark.parametrize("mode", ["default", "strict"])
def test_a_spent_budget_is_no_sep_and_the_last_hint_is_not_asked_for(mode):
    _, annotation = labelled("IV" * 9 + "F", answers={18: "correct"})
    hinted = []

    def hint(path):
        hinted.append(path)
        yield min(set(range(18)) - set(path))

    found = find_sep(annotation, lambda p: PathCheck(False, hint(p)), mode=mode, proposal=[18], budget=3)
    assert found == ((), None, 3, "no path was accepted within the budget of validations")
    assert len(hinted) == 2


def test_a_rejected_path_is_not_tried_again():
    _, annotation = labelled("IIF", answers={2: "correct"})
    assert find_sep(annotation, lambda _: PathCheck(False), proposal=[2])[2:] == (
        1,
        "every path was rejected",
    )


@pytest.mark.parametrize(
    ("answers", "final", "has_reply", "path", "ends_at"),
    [
        ({1: "incorrect"}, "incorrect", True, (0, 1), "own_answer"),
        ({1: "undecided"}, "undecided", False, (0, 1), "own_answer"),
        ({1: "incorrect"}, "correct", True, (0, 1, 2), "reply"),
        ({}, "incorrect", True, (0, 1, 2), "reply"),
        ({}, "incorrect", False, (), None),
    ],
)
def test_where_a_strict_path_ends_without_a_correct_node(answers, final, has_reply, path, ends_at):
    annotation = labelled("IIIVX", answers=answers)[1].model_copy(update={"final_verdict": final})
    found = find_sep(annotation, needing(), mode="strict", has_reply=has_reply)
    assert (found.path, found.ends_at) == (path, ends_at)
    assert bool(path_ends(annotation, has_reply)) == bool(path)

import pytest

from agreement.counts import NOTHING, OFF_PATH, ON_PATH, tally
from schemas.annotation import Link, Node
from schemas.taxonomy import Label
from schemas.trace import Trace
from tests.support import labelled

TEXT = "Aaaa one. Bbbb two. Cccc six. Dddd ten. Eeee end."
TRACE = Trace(id="t", question="Why?", reasoning=TEXT)
INFER, CHECK = Label.INFERENCE, Label.VERIFICATION


def cut(*nodes, **fields):
    """An annotation of TEXT from (first sentence, last sentence, label). Each sentence has 8 signs."""
    spans = tuple(Node(start=10 * first, end=10 * last + 9, label=label) for first, last, label in nodes)
    return labelled("I")[1].model_copy(update={"nodes": spans, **fields})


def parts(a, b):
    return tally(TRACE, a, b, "family").parts


def test_labels_count_all_text_while_aligned_nodes_flatter():
    found = parts(cut((0, 0, INFER), (1, 4, CHECK)), cut((0, 0, INFER), (1, 2, CHECK), (3, 4, INFER)))
    assert found["labels"] == {(INFER, INFER): 8, (CHECK, CHECK): 16, (CHECK, INFER): 16}
    assert found["aligned"] == {(INFER, INFER): 1}


def test_space_at_a_nodes_ends_changes_nothing():
    tight = cut((0, 1, INFER), (2, 4, CHECK))
    loose = tight.model_copy(update={"nodes": (Node(start=0, end=20, label=INFER), tight.nodes[1])})
    assert parts(tight, loose) == parts(tight, tight)


@pytest.mark.parametrize(("after", "exact", "near"), [(0, 2, 2), (1, 0, 2), (2, 0, 0)])
def test_a_boundary_one_sentence_off_is_a_near_miss(after, exact, near):
    found = parts(cut((0, 0, INFER), (1, 4, INFER)), cut((0, after, INFER), (after + 1, 4, INFER)))
    assert (found["boundaries"]["matched"], found["near_boundaries"]["matched"]) == (exact, near)


def test_a_boundary_is_matched_once():
    found = parts(cut((0, 1, INFER), (2, 4, INFER)), cut((0, 0, INFER), (1, 2, INFER), (3, 4, INFER)))
    assert found["near_boundaries"] == {"matched": 2, "missed": 0, "extra": 1}


def test_links_and_edges_match_across_segmentations_by_kind():
    a = cut((0, 1, INFER), (2, 4, CHECK), links=(Link(source=1, kind="confirms", target=0),))
    links = [(2, "confirms", 1), (3, "confirms", 0), (3, "repeats", "question")]
    b = cut(
        (0, 0, INFER),
        (1, 1, INFER),
        (2, 3, CHECK),
        (4, 4, CHECK),
        links=tuple(Link(source=s, kind=k, target=t) for s, k, t in links),
    )
    found = parts(a, b)
    assert found["link:confirms"] == found["edge:backward"] == {"matched": 2, "missed": 0, "extra": 1}
    assert found["link:repeats"] == found["edge:self_loop"] == {"matched": 0, "missed": 0, "extra": 1}
    assert found["links"] == found["edges"] == {"matched": 2, "missed": 0, "extra": 2}


def test_path_answers_and_r():
    trace, a = labelled("DIVF", path=(1, 3), answers={1: "incorrect", 3: "correct"})
    b = labelled("DIVF", path=(0, 1, 3), answers={1: "correct", 3: "correct"})[1]
    found = tally(trace, a, b, "").parts
    assert found["path"] == {(ON_PATH, ON_PATH): 10, (OFF_PATH, ON_PATH): 5, (OFF_PATH, OFF_PATH): 5}
    assert found["path_match"] == {"n": 1, "overlap": 2 / 3, "exact": False}
    assert found["answers"] == {"matched": 2, "missed": 1, "extra": 1}
    assert (found["r"]["bias"], found["r_text"]["bias"]) == (-0.25, -0.25)


def test_r_needs_an_sep_from_both_and_the_path_needs_one_from_the_first():
    trace, right = labelled("IF", path=(1,), answers={1: "correct"})
    wrong, none = labelled("IF", path=(1,), answers={1: "incorrect"})[1], labelled("IF")[1]
    found = tally(trace, right, wrong, "").parts
    assert "r" not in found and "path" in found and not found["has_sep"]["same"]
    assert "path" not in tally(trace, none, right, "").parts


def test_a_light_task_is_compared_only_in_its_layers_and_over_all_text():
    trace, full = labelled("DIVF", path=(1, 3), answers={3: "correct"})
    nodes = tuple(full.nodes[i].model_copy(update={"label": None}) for i in (1, 3))
    light = full.model_copy(update={"nodes": nodes, "path": (0, 1), "layers": ("answers", "path")})
    found = tally(trace, light, full, "").parts
    assert set(found) == {"path", "path_match", "answers", "verdict", "has_sep", "r_text"}
    assert found["path"] == {(ON_PATH, ON_PATH): 10, (OFF_PATH, OFF_PATH): 10}


def test_a_failure_agrees_on_nothing():
    trace, gold = labelled("IVF", path=(2,), answers={2: "correct"}, links=[(1, "confirms", 0)])
    found = tally(trace, gold, None, "").parts
    assert {other for part in ("labels", "path", "verdict") for _, other in found[part]} == {NOTHING}
    assert [found[part]["matched"] for part in ("boundaries", "links", "answers")] == [0, 0, 0]

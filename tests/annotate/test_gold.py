import pytest

from annotate.adjudication import common_ground, describe
from annotate.differences import content_digest, find_differences, restrict
from annotate.gold import SETTLES, find_gold, settle
from schemas.annotation import Link, Node
from schemas.provenance import Audit, Tier
from schemas.taxonomy import Label
from schemas.validity import find_faults
from tests.annotate.samples import SPANS, TEXT, content, fill, marks


def person(name="annotator-a", letters="DIIVRF", condition="blind", audit=(), **changes):
    terms = condition and Audit(condition=condition, **dict(audit))
    return marks(letters=letters, by=name, kind="human", audit=terms, **changes)


def with_node(index, **changes):
    nodes = list(marks().nodes)
    nodes[index] = nodes[index].model_copy(update=changes)
    return nodes


def ruling(people, letters="DIIVSF"):
    settles = {SETTLES: [content_digest(a) for a in people]}
    return person("lead:adjudicator", letters, audit={"role": "adjudicator"}, metadata=settles)


WORD = SPANS[4][0] + 2
SHIFTED = [*with_node(3, end=WORD)[:4], *with_node(4, start=WORD + 1)[4:]]
SPLIT = [Node(start=a, end=b, label=Label.DECONSTRUCTION) for a, b in ((0, 16), (17, SPANS[0][1]))]
RECUT = {
    "shifted": person("annotator-b", nodes=SHIFTED),
    "split": person(
        "annotator-b",
        nodes=[*SPLIT, *marks().nodes[1:]],
        path=(2, 3),
        links=[Link(source=4, kind="confirms", target=3), Link(source=5, kind="repeats", target=2)],
    ),
}


@pytest.mark.parametrize("how", RECUT)
def test_boundaries_alone_are_settled_by_lot_whatever_the_names(how):
    taken = set()
    for number in range(12):
        one, other = (a.model_copy(update={"trace_id": f"t{number}"}) for a in (person(), RECUT[how]))
        gold = settle([one, other], TEXT)
        assert (gold.tier.review, find_faults(gold, TEXT)) == ("double", [])
        assert gold.nodes == settle([other, one], TEXT).nodes
        taken.add(gold.nodes)
    assert taken == {person().nodes, RECUT[how].nodes}


DISPUTES = {
    "Label: Repetition or Summary?": {"letters": "DIIVSF"},
    "Sub-label: Planning or Principle-Application?": {"nodes": with_node(1, sublabel="Planning")},
    "SEP: off the path or on the path?": {"path": (2,)},
    "Answer: correct or incorrect?": {"nodes": with_node(5, answer="incorrect")},
    "Answer: correct or none?": {"nodes": with_node(5, answer=None)},
    "Link to node 2 “The area is the side squared.”: repeats or no such link?": {"links": marks().links[:1]},
    "Path's end: a correct answer node or the reply?": {"path_ends_at": "reply"},
    "Final verdict: correct or undecided?": {"final_verdict": "undecided"},
}


@pytest.mark.parametrize("listed", DISPUTES)
def test_any_other_difference_is_listed_and_left_open(listed):
    people = [person(), person("annotator-b", **DISPUTES[listed])]
    assert settle(people, TEXT) is None
    differences = find_differences(people, TEXT)
    shared = common_ground(people, differences, TEXT)
    assert [describe(difference, TEXT, shared).message for difference in differences] == [listed]
    assert shared == common_ground(people[::-1], differences, TEXT)
    for i, node in enumerate(shared.nodes):
        for field in ("label", "sublabel", "answer"):
            values = {getattr(a.nodes[i], field) for a in people}
            assert getattr(node, field) == (values.pop() if len(values) == 1 else None)
    assert set(shared.path) == set(people[0].path) & set(people[1].path)
    assert set(shared.links) == set(people[0].links) & set(people[1].links)


def test_a_node_that_the_other_swallowed_is_disputed_and_cut_out_for_the_adjudicator():
    nodes = [*with_node(3, end=SPANS[4][1])[:4], marks().nodes[5]]
    for number in range(6):
        people = [
            person(trace_id=f"t{number}"),
            person("annotator-b", trace_id=f"t{number}", nodes=nodes, links=[]),
        ]
        shared = common_ground(people, find_differences(people, TEXT), TEXT)
        assert [(n.start, n.end, n.label) for n in shared.nodes[3:5]] == [
            (*SPANS[3], Label.VERIFICATION),
            (*SPANS[4], None),
        ]


def test_only_the_layers_that_all_were_asked_for_count():
    light = restrict(person("annotator-b", "DIIXXF", links=[]), ("answers", "path"))
    gold = settle([person(), light], TEXT)
    assert content(gold) == content(light)
    assert [node.label for node in gold.nodes] == [None] * 3


@pytest.mark.parametrize(
    ("conditions", "origin"),
    [
        (("blind", "blind"), "blind"),
        (("blind", "assisted"), "assisted"),
        (("blind", None), "unstated"),
        (("assisted", None), "assisted"),
    ],
)
def test_gold_is_blind_only_if_nobody_saw_a_prelabel(conditions, origin):
    alike = [person(f"annotator-{i}", condition=condition) for i, condition in enumerate(conditions)]
    differing = [alike[0], person("annotator-1", "DIIVXF", conditions[1])]
    for gold in (settle(alike, TEXT), settle([*differing, ruling(differing)], TEXT)):
        assert gold.tier.origin == origin
        assert (gold.audit.condition if gold.audit else "unstated") == origin


def test_a_ruling_stands_until_what_it_settled_is_changed(store):
    fill(store, 1)
    people = [person(), person("annotator-b", "DIIVXF")]
    store.add_annotations(people)
    assert find_gold(store) == ([], ["t0"])
    store.add_annotations([ruling(people), person(audit={"seconds": 99})])
    (gold,) = find_gold(store).annotations
    assert (gold.annotator, gold.tier.review, gold.nodes[4].label) == ("gold", "adjudicated", Label.SUMMARY)
    assert [source.digest for source in gold.tier.lineage][1:] == [people[1].digest, ruling(people).digest]
    store.add_annotations([person(letters="XIIVRF")])
    assert find_gold(store) == ([], ["t0"])


@pytest.mark.parametrize(
    "barred",
    [
        person(audit={"practice": True}),
        person(audit={"flags": ["bad_trace"]}),
        person(audit={"flags": ["edited_by_other"]}),
        person(scheme="other"),
        person(path=(1,)),
        marks(by="a-model", kind="model"),
    ],
)
def test_what_is_never_gold(store, barred):
    fill(store, 1)
    store.add_annotations([barred])
    assert find_gold(store) == ([], [])


def test_a_release_s_gold_stands_as_it_is(store):
    fill(store, 1)
    released = person("gold", "DIIVSF", tier=Tier(origin="blind", review="adjudicated"))
    store.add_annotations([released, person(), person("annotator-b", "DIIVXF")])
    assert find_gold(store) == ([released], [])


@pytest.mark.parametrize("path", [(1, 2), (1,)], ids=["valid", "invalid"])
def test_an_adjudicator_can_throw_a_trace_out(store, path):
    fill(store, 1)
    unusable = person("lead:adjudicator", audit={"role": "adjudicator", "flags": ["bad_trace"]}, path=path)
    store.add_annotations([person(), person("annotator-b", "DIIVXF"), unusable])
    assert find_gold(store) == ([], [])

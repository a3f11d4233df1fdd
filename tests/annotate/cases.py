"""Edited tasks, and what is wrong with each. `pull` and the live screen are both held to this table."""

from typing import NamedTuple

from annotate.prelabels import judged_prelabel, to_result
from schemas.annotation import Annotation, Link
from tests.annotate.samples import SPANS, TEXT, arrow, edited, marks, result_of

LIGHT = judged_prelabel(marks(), ("answers", "path"))
CHECK, REPEAT = marks().links


class Case(NamedTuple):
    result: list
    faults: tuple = ()
    """Words of each fault's message, with where it starts, in order."""
    departures: tuple = ()
    becomes: Annotation | None = None
    """The marks that it must be read as."""
    logged: str = ""
    prelabel: Annotation = marks()


def assert_notes(found, case):
    """`found` lists the faults, or else the departures, as (message, start)."""
    expected = case.faults or case.departures
    assert [start for _, start in found] == [start for _, start in expected], found
    assert all(words in message for (message, _), (words, _) in zip(found, expected, strict=True)), found


def at(node):
    return SPANS[node][0]


def without(result, *ids):
    return [item for item in result if item.get("id") not in ids]


def joined(result, region):
    """Label Studio drops a sub-label with its label."""
    kept = [i for i in result if (i.get("id"), i.get("from_name")) != (region, "sublabel")]
    return edited(kept, region, labels=["Join"])


def merged(annotation, piece, **changes):
    """With node `piece` as a part of the one before."""
    nodes = list(annotation.nodes)
    head, tail = nodes[piece - 1], nodes.pop(piece)
    nodes[piece - 1] = head.model_copy(update={"end": tail.end, "answer": tail.answer or head.answer})
    return marks(nodes=nodes, **changes)


def link(source, kind, target):
    return Link(source=source, kind=kind, target=target)


TO_QUESTION = [CHECK, link(4, "repeats", "question")]
LATE = marks(path=(2,))

CASES = {
    "nothing wrong": Case(result_of(), becomes=marks()),
    "an overlap": Case(edited(result_of(), "n0", end=at(1) + 8), [("overlap", at(1))]),
    "two labels on one span": Case(
        [*result_of(), edited(result_of(), "n0", labels=["Summary"])[0] | {"id": "x"}], [("overlap", 0)]
    ),
    "a deleted node": Case(without(result_of(), "n0"), [("in no node", 0)]),
    "no label": Case(edited(result_of(), "n0", labels=["?"]), [("has no label", 0)]),
    "a run without labels, and a link from it": Case(
        edited(edited(result_of(), "n4", labels=["?"]), "n5", labels=["?"]),
        [("2 nodes from here on have no label", at(4))],
    ),
    "the first node joined": Case(edited(result_of(), "n0", labels=["Join"]), [("has no label", 0)]),
    "an untyped link from a check": Case(
        [*result_of(links=[]), arrow("n3", "n2")], [("confirms or refutes", at(3))]
    ),
    "an untyped link from an inference": Case(
        [*result_of(), arrow("n2", "n0")], [("this label has no links", at(2))]
    ),
    "an untyped, reversed link": Case([*result_of(links=[CHECK]), arrow("n1", "n4")], becomes=marks()),
    "a path to a node without a verdict": Case(result_of(path=(1, 2, 3)), [("ends nowhere", at(3))]),
    "no final verdict": Case(result_of(final_verdict=None), [("final verdict is missing", None)]),
    "three at once": Case(
        edited(result_of(path=(1, 3), final_verdict=None), "n5", labels=["?"]),
        [("ends nowhere", at(3)), ("has no label", at(5)), ("final verdict is missing", None)],
    ),
    "a check relabelled as a repetition": Case(
        result_of("DIIRRF"),
        becomes=marks(letters="DIIRRF", links=[link(3, "repeats", 2), REPEAT]),
        logged="changed a link from confirms to repeats",
    ),
    "a repetition relabelled as a summary": Case(
        result_of("DIIVSF"), becomes=marks(letters="DIIVSF", links=[CHECK]), logged="dropped a repeats link"
    ),
    "a repetition relabelled as a check": Case(result_of("DIIVVF"), [("confirms or refutes", at(4))]),
    "a repetition of the question relabelled as a correction": Case(
        result_of("DIIVCF", links=TO_QUESTION),
        becomes=marks(letters="DIIVCF", links=[CHECK, link(4, "corrects", "question")]),
        logged="changed a link from repeats to corrects",
    ),
    "a repetition of the question relabelled as a check": Case(
        result_of("DIIVVF", links=TO_QUESTION), [("confirms or refutes", at(4))]
    ),
    "a repetition joined to a check": Case(joined(result_of(), "n4"), [("confirms or refutes", at(3))]),
    "a check joined to an inference": Case(
        joined(result_of(links=[link(3, "confirms", 1), REPEAT]), "n3"),
        becomes=merged(marks(), 3, links=[link(3, "repeats", 1)]),
        logged="dropped a confirms link",
    ),
    "an SEP node joined to a node off the SEP": Case(
        joined(to_result(LATE, TEXT), "n2"),
        becomes=merged(LATE, 2, path=(1,), links=[link(2, "confirms", 1), link(3, "repeats", 1)]),
        logged="put a node on the SEP",
        prelabel=LATE,
    ),
    "an SEP node joined to one that was taken off the SEP": Case(
        joined(result_of(path=(2,)), "n2"),
        departures=[("no path", None)],
        becomes=merged(
            marks(), 2, path=(), path_ends_at=None, links=[link(2, "confirms", 1), link(3, "repeats", 1)]
        ),
        logged="left a node off the SEP",
    ),
    "links left out": Case(result_of(links=[]), departures=[("no link", at(3)), ("no link", at(4))]),
    "a sub-label left out": Case(result_of("IIIVRF"), departures=[("no sub-label", 0)]),
    "a path past a correct answer": Case(result_of(path=(1, 2, 5)), departures=[("continues past", at(2))]),
    "a long trace": Case(to_result(LIGHT, TEXT), becomes=LIGHT, prelabel=LIGHT),
    "a long trace with a mark that says nothing": Case(
        [i for i in to_result(LIGHT, TEXT) if (i["id"], i["from_name"]) != ("n2", "answer")],
        [("no verdict and is off the SEP", at(5))],
        prelabel=LIGHT,
    ),
    "a label on a long trace": Case(
        edited(to_result(LIGHT, TEXT), "n2", labels=["Final"]),
        becomes=LIGHT,
        logged="dropped Final-Answer, which the task does not ask for",
        prelabel=LIGHT,
    ),
    "links that were not asked for": Case(
        result_of(),
        becomes=(UNLINKED := judged_prelabel(marks(), [k for k in marks().layers if k != "links"])),
        logged="dropped 2 links",
        prelabel=UNLINKED,
    ),
}

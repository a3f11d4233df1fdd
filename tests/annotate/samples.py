"""Small traces with a judge's marks, and ways to edit them."""

import copy

from annotate.prelabels import to_result
from annotate.results import Item, read_result
from schemas.annotation import Annotation, Link, Node
from schemas.provenance import Audit, JudgeInfo, Judging
from schemas.taxonomy import Label, Sublabel
from schemas.trace import Trace
from tests.support import LETTERS

SENTENCES = (
    "We need the area of a square with side 4.",
    "The area is the side squared.",
    "Four times four gives 16.",
    "Let me check by counting the rows.",
    "So again the area is the side squared.",
    "The answer is 16.",
)
TEXT = " ".join(SENTENCES[:3]) + "\n\n" + " ".join(SENTENCES[3:])
SPANS = [(TEXT.index(sentence), TEXT.index(sentence) + len(sentence)) for sentence in SENTENCES]
JUDGE = JudgeInfo(backend="local", model="scripted")

_SHAPES = [
    "square",
    "tile",
    "field",
    "board",
    "rug",
    "garden",
    "window",
    "sheet",
    "stage",
    "frame",
    "plate",
    "flag",
]


def square(number=0, **fields):
    """Each number gives another question."""
    question = f"Area of {_SHAPES[number % len(_SHAPES)]} {number}, side $4$?"
    usual = {
        "reasoning": TEXT,
        "response": "It is 16.",
        "reference": "16",
        "license": "MIT",
        "domain": "math",
    }
    return Trace(**{"id": f"t{number}", "question": question, "model": "example", **usual, **fields})


def marks(trace_id="t0", letters="DIIVRF", by="local", kind="judge", **changes):
    sublabels = {1: Sublabel.PRINCIPLE, 2: Sublabel.COMPUTATION}
    nodes = [
        Node(
            start=start,
            end=end,
            label=LETTERS[letter],
            sublabel=sublabels.get(i) if LETTERS[letter] == Label.INFERENCE else None,
            answer="correct" if i in (2, 5) else None,
        )
        for i, ((start, end), letter) in enumerate(zip(SPANS, letters, strict=True))
    ]
    fields = {
        "trace_id": trace_id,
        "annotator": by,
        "annotator_kind": kind,
        "nodes": nodes,
        "links": [Link(source=3, kind="confirms", target=2), Link(source=4, kind="repeats", target=1)],
        "path": (1, 2),
        "path_ends_at": "correct_answer",
        "final_verdict": "correct",
        "judging": Judging(judge=JUDGE) if kind == "judge" else None,
    }
    return Annotation(**fields | changes)


def fill(store, count, **fields):
    """`count` traces, judged by `local`."""
    traces = [square(number, **fields) for number in range(count)]
    store.add_traces(traces)
    store.add_annotations([marks(trace.id) for trace in traces])
    return traces


def content(annotation):
    return annotation.model_dump(
        include={"nodes", "links", "path", "path_ends_at", "final_verdict", "layers"}
    )


def result_of(letters="DIIVRF", **changes):
    return to_result(marks(letters=letters, **changes), TEXT)


def flagged(result, flag, comment=None):
    tick = {"id": "flags", "from_name": "flags", "to_name": "cot", "type": "choices"}
    words = {"id": "comment", "from_name": "comment", "to_name": "cot", "type": "textarea"}
    said = [words | {"value": {"text": [comment]}}] if comment else []
    return [*result, tick | {"value": {"choices": [flag]}}, *said]


def edited(result, region, **value):
    """The result with other values in one region's label entry."""
    result = copy.deepcopy(result)
    next(item for item in result if item.get("id") == region)["value"].update(value)
    return result


def arrow(tail, head, *kinds, direction="right"):
    return {"type": "relation", "from_id": tail, "to_id": head, "direction": direction, "labels": list(kinds)}


def audited(annotation):
    """As `pull` stores it."""
    return annotation.model_copy(update={"audit": Audit(condition="assisted", guide_version="1")})


def read(result, text=TEXT, prelabel=None):
    return read_result(
        [Item.model_validate(item) for item in result], text, prelabel or marks(), "annotator-a"
    )

"""Annotations to Label Studio's results and back, and what people do to them on the way."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotate import vocabulary as names
from annotate.faults import departures, explain_faults
from annotate.prelabels import blank_prelabel, judged_prelabel, to_result
from annotate.screen.mathml import to_html, with_formula
from schemas.annotation import Annotation, Link, Node
from schemas.taxonomy import ALL_LAYERS, Label, LinkKind, Sublabel
from schemas.trace import Trace
from schemas.validity import find_faults
from tests.annotate.samples import SPANS, TEXT, content, edited, marks, read, result_of, square
from tests.support import DATA, EXAMPLES, needs_data, read_lines


def there_and_back(annotation, text, prelabel):
    back = read(json.loads(json.dumps(to_result(annotation, text))), text, prelabel)
    assert back.mended == ()
    return back.annotation


@pytest.mark.parametrize(
    ("traces", "labels"),
    [
        ([EXAMPLES / "traces.jsonl"], [EXAMPLES / "annotations.jsonl"]),
        pytest.param(DATA.glob("traces/*.jsonl"), DATA.glob("reference/*.jsonl"), marks=needs_data),
    ],
    ids=["examples", "reference"],
)
def test_real_annotations_survive(traces, labels):
    annotations = [Annotation(**line) for file in labels for line in read_lines(file)]
    texts = {line["id"]: line["reasoning"] for file in traces for line in read_lines(file)}
    assert annotations
    for annotation in annotations:
        # With no pre-label to lean on, as if a person had drawn it all.
        nothing = annotation.model_copy(update={"nodes": (), "links": ()})
        assert content(there_and_back(annotation, texts[annotation.trace_id], nothing)) == content(annotation)


BITS = [
    "🤔",
    "👩‍🔬",
    "\r\n",
    "\n",
    "\t",
    " ",
    "\x00",
    "\ud83d",
    "<script>",
    "$var",
    "&amp;",
    "word",
    "和",
    ".",
    "7",
]


@st.composite
def annotated(draw):
    pieces = draw(st.lists(st.lists(st.sampled_from(BITS), min_size=1).map("".join), min_size=1, max_size=8))
    gaps = [draw(st.sampled_from(["", " ", "\r\n\t"])) for _ in pieces]
    trace = Trace(question="Q?", reasoning="".join(a + b for a, b in zip(pieces, gaps, strict=True)) + "end")
    nodes, start = [], 0
    for piece, gap in zip([*pieces, "end"], [*gaps, ""], strict=True):
        label = draw(st.sampled_from(Label))
        sublabels = {Label.INFERENCE: list(Sublabel), Label.VERIFICATION: [Sublabel.TEST_CASE]}.get(label, [])
        sublabel = draw(st.sampled_from([None, *sublabels]))
        answer = draw(st.sampled_from([None, "correct", "incorrect", "undecided"]))
        nodes.append(Node(start=start, end=start + len(piece), label=label, sublabel=sublabel, answer=answer))
        start += len(piece + gap)
    possible = [
        Link(source=source, kind=kind, target=target)
        for source in range(len(nodes))
        for target in ["question", *range(source)]
        for kind in LinkKind
    ]
    path = sorted(draw(st.sets(st.integers(0, len(nodes) - 1))))
    own = (
        {None: "reply", "correct": "correct_answer"}.get(nodes[path[-1]].answer, "own_answer")
        if path
        else None
    )
    return trace, marks(
        nodes=nodes,
        links=draw(st.lists(st.sampled_from(possible), unique=True)),
        path=path,
        path_ends_at=draw(st.sampled_from([own, "reply"])) if path else None,
        final_verdict=draw(st.sampled_from(["correct", "incorrect", "undecided"])),
    )


@given(
    annotated(),
    st.sampled_from([ALL_LAYERS, ("answers", "path"), ("boundaries", "labels", "answers", "path")]),
)
def test_generated_annotations_survive(pair, layers):
    trace, annotation = pair
    sent = judged_prelabel(annotation, layers)
    assert find_faults(sent, trace.reasoning) == []
    assert content(there_and_back(sent, trace.reasoning, sent)) == content(sent)
    assert layers != ALL_LAYERS or content(sent) == content(annotation)


@given(
    st.lists(st.tuples(st.integers(-2, len(TEXT) + 2), st.integers(-2, len(TEXT) + 2)), max_size=6), st.data()
)
def test_any_spans_give_notes_exactly_when_invalid_and_can_be_sent_back(spans, data):
    result = result_of()
    for i, (start, end) in enumerate(spans):
        label = data.draw(st.sampled_from(["Join", "?", "Inference+SEP", "Verification"]))
        result = edited(result, f"n{i}", start=start, end=end, labels=[label])
    annotation = read(result).annotation
    assert bool(explain_faults(annotation, TEXT)) == bool(find_faults(annotation, TEXT))
    again = to_result(annotation, TEXT)
    regions = {item["id"] for item in again if item["type"] == "labels"}
    assert all({item["from_id"], item["to_id"]} <= regions for item in again if item["type"] == "relation")


def test_a_blind_prelabel_is_cuts_and_nothing_else():
    result = to_result(blank_prelabel(square(), ALL_LAYERS), TEXT)
    assert [(item["value"]["start"], item["value"]["end"]) for item in result] == SPANS
    assert {tuple(item["value"]["labels"]) for item in result} == {("?",)}


def arrow(tail, head, *kinds, direction="right"):
    return {"type": "relation", "from_id": tail, "to_id": head, "direction": direction, "labels": list(kinds)}


UNLINKED = result_of(links=marks().links[:1])

SLIPS = {
    "white space at an edge": edited(result_of(), "n2", start=SPANS[2][0] - 1, end=SPANS[2][1] + 2),
    "node of white space": [
        *result_of(),
        edited(result_of(), "n0", start=SPANS[2][1], end=SPANS[3][0])[0] | {"id": "x"},
    ],
    "marked twice": [*result_of(), result_of()[0] | {"id": "x"}],
    "out of a word (short)": edited(result_of(), "n1", start=SPANS[1][0] + 1, end=SPANS[1][1] - 3),
    "out of a word (into the next)": edited(result_of(), "n1", end=SPANS[2][0] + 2),
    "out of a word (into the last)": edited(result_of(), "n2", start=SPANS[1][1] - 3),
    "out of a word (both)": edited(
        edited(result_of(), "n1", end=SPANS[2][0] + 1), "n2", start=SPANS[2][0] + 1
    ),
    "stray punctuation": edited(result_of(), "n5", end=len(TEXT) - 1),
    "reversed link": [*UNLINKED, arrow("n1", "n4", "repeats")],
    "reversed link (untyped)": [*UNLINKED, arrow("n1", "n4")],
    "reversed link (left)": [*UNLINKED, arrow("n4", "n1", direction="left")],
    "two-way link": [*UNLINKED, arrow("n1", "n4", direction="bi")],
    "to itself": [*result_of(), arrow("n4", "n4")],
    "not there": [*result_of(), arrow("n4", "gone")],
    "drawn twice": [*result_of(), arrow("n4", "n1")],
    "fits its label": [*UNLINKED, arrow("n4", "n1", "corrects", "repeats")],
}


@pytest.mark.parametrize("slip", SLIPS)
def test_slips_are_mended_and_logged(slip):
    back = read(SLIPS[slip])
    assert content(back.annotation) == content(marks())
    assert any(slip.partition(" (")[0] in line for line in back.mended), back.mended


def test_text_and_origin_are_not_trusted():
    back = read(edited(result_of(), "n1", text="mangled\\ntext"))
    assert (content(back.annotation), back.mended) == (content(marks()), ())


@pytest.mark.parametrize(("letter", "kind"), [("R", "repeats"), ("C", "corrects"), ("E", "branches")])
def test_an_untyped_link_takes_its_type_from_its_source(letter, kind):
    back = read([*result_of(f"DIIV{letter}F", links=[]), arrow("n4", "n1")])
    assert (back.annotation.links, back.mended) == ((Link(source=4, kind=kind, target=1),), ())


def test_a_joined_piece_hands_its_links_and_its_answer_to_the_node_before():
    back = read(edited(result_of(), "n2", labels=["Join"])).annotation
    assert (back.nodes[1].start, back.nodes[1].end, back.nodes[1].answer) == (
        SPANS[1][0],
        SPANS[2][1],
        "correct",
    )
    assert (back.path, back.links[0]) == ((1,), Link(source=2, kind="confirms", target=1))


FAULTS = {
    "overlap": (edited(result_of(), "n0", end=SPANS[1][0] + 8), (SPANS[1][0], SPANS[1][0] + 8)),
    "overlap here": (
        [*result_of(), edited(result_of(), "n0", labels=["Summary"])[0] | {"id": "x"}],
        SPANS[0],
    ),
    "in no node": ([item for item in result_of() if item.get("id") != "n0"], SPANS[0]),
    "no label": (edited(result_of(), "n0", labels=["?"]), SPANS[0]),
    "has no label": (edited(result_of(), "n0", labels=["Join"]), SPANS[0]),
    "confirms or refutes": ([*result_of(links=[]), arrow("n3", "n2")], SPANS[3]),
    "implies none": ([*result_of(), arrow("n2", "n0")], SPANS[2]),
    "ends nowhere": (result_of(path=(1, 2, 3)), SPANS[3]),
    "Nothing is marked": ([], None),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_faults_are_kept_and_placed(fault):
    result, span = FAULTS[fault]
    annotation = read(result).annotation
    assert find_faults(annotation, TEXT)
    assert [(fault in note.message, note.span) for note in explain_faults(annotation, TEXT)] == [(True, span)]


OUR_NAMES = {
    **{"Restate": "Repetition", "Plan": "Inference", "Recall": "Inference", "Derive": "Inference"},
    **{"Verify": "Verification", "Backtrack": "Correction", "Answer": "Final", "Filler": "Irrelevant"},
    **{"verifies-confirms": "confirms", "verifies-refutes": "refutes", "alternative-to": "branches"},
    **{
        "fn": names.LABELS,
        "verdict": names.ANSWER,
        "sub_derive": names.SUBLABEL,
        "algebra": "Simplification",
    },
}


def test_every_fault_of_the_messy_export_is_mended_or_named():
    raw = (Path(__file__).parent / "fixtures" / "label-studio-messy-export.json").read_text(encoding="utf-8")
    for theirs, ours in OUR_NAMES.items():
        raw = raw.replace(f'"{theirs}"', f'"{ours}"').replace(f'"{theirs}+SEP"', f'"{ours}+SEP"')
    task = json.loads(raw)
    text = task["data"]["cot"]
    back = read(task["annotations"][0]["result"], text, marks(nodes=[], links=[]))
    nodes = back.annotation.nodes
    links = {(nodes[k.source].start, nodes[k.target].start): k.kind for k in back.annotation.links}
    assert [line.partition(":")[0] for line in back.mended] == [
        "trimmed white space at an edge",  # " let me check b" starts with a space
        "moved an edge out of a word",  # and ends inside "by"
        "made a two-way link point backwards",  # n5 and n0
        "turned a reversed link round",  # n9 and n4, with direction left
        "turned a reversed link round",  # n0 to n2
        "dropped a link from a node to itself",  # n4
    ]
    assert (links[300, 0], links[524, 281]) == ("corrects", "branches")
    assert [(note.span, note.message[:34]) for note in explain_faults(back.annotation, text)] == [
        ((141, 199), "The link from this node needs one "),  # n0 to n2 has no type
        ((698, 838), "The link from this node needs one "),  # n12 to n11 has two, and neither fits
        ((866, 881), "Two nodes overlap here. Move an ed"),  # a span nested in n15
    ]
    # The split node is listed last and the merged one lost its twin: both stand in their places.
    assert [node.start for node in nodes] == sorted(node.start for node in nodes)
    assert {(555, 581), (582, 627), (698, 838)} <= {(node.start, node.end) for node in nodes}
    assert [
        (note.span[0], note.message[:29]) for note in departures(back.annotation) if "no " not in note.message
    ] == [
        (300, "a corrects link does not fit "),  # n5 is a verification
        (524, "a branches link does not fit "),  # n9 is a final answer
        (524, "the path goes on past a corre"),  # to n29, a wrong one
        (988, "a refutes link does not fit t"),  # n17 is an inference
        (1188, "a confirms link does not fit "),  # and so is n21
        (1419, "a corrects link does not fit "),  # n25 is a verification
        (1642, "a branches link does not fit "),  # n29 is a final answer
    ]


@pytest.mark.parametrize(
    ("text", "formulas"),
    [
        ("$x^2$ and \\(y\\) and $$z$$ and \\[w\\] and $ a_1 $", 5),
        ("It costs $5 and then $6, or $var and $other.", 0),
        ("`$x$` and ```\n$y$\n```", 0),
        ("$\\left($", 0),
        (with_formula("\\frac{1}{2}"), 1),
        (with_formula("It is about \\pi in all"), 0),
    ],
)
def test_formulas_are_drawn_and_the_rest_stays_text(text, formulas):
    assert to_html(text).count("<math") == formulas


def test_a_code_block_keeps_its_fences_and_inline_code_does_not():
    assert to_html("`f`:\n```python\na < b\n```") == "<code>f</code>:\n<code>```python\na &lt; b\n```</code>"


def test_markup_in_a_formula_stays_text():
    html = to_html('<b>$\\text{</mtext><script>x</script>}$ $\\href{javascript:x}{y}$ $\\style{a:b}{"z}$')
    assert "<math" in html
    assert not any(danger in html for danger in ("<b>", "<script", "href=", "style="))

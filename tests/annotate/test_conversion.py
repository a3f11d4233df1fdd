"""Annotations to Label Studio's results and back, and what people do to them on the way."""

import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotate import vocabulary as names
from annotate.faults import departures, explain_faults, warn_of_contradicting_links
from annotate.prelabels import blank_prelabel, judged_prelabel, to_result
from annotate.screen.mathml import to_html, with_formula
from schemas.annotation import Annotation, Link, Node
from schemas.taxonomy import ALL_LAYERS, LINK_KINDS_OF, Label, Sublabel
from schemas.trace import Trace
from schemas.validity import find_faults
from tests.annotate.cases import CASES, assert_notes
from tests.annotate.samples import (
    SPANS,
    TEXT,
    arrow,
    audited,
    content,
    edited,
    fill,
    marks,
    read,
    result_of,
    square,
)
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
        nothing = annotation.model_copy(update={"nodes": (), "links": (), "path": ()})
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
        for kind in LINK_KINDS_OF.get(nodes[source].label, ())
    ]
    path = sorted(draw(st.sets(st.integers(0, len(nodes) - 1))))
    own = (
        {None: "reply", "correct": "correct_answer"}.get(nodes[path[-1]].answer, "own_answer")
        if path
        else None
    )
    return trace, marks(
        nodes=nodes,
        links=draw(st.lists(st.sampled_from(possible), unique=True)) if possible else [],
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
    annotation = audited(read(result).annotation)
    assert bool(explain_faults(annotation, TEXT)) == bool(find_faults(annotation, TEXT))
    again = to_result(annotation, TEXT)
    regions = {item["id"] for item in again if item["type"] == "labels"}
    assert all({item["from_id"], item["to_id"]} <= regions for item in again if item["type"] == "relation")


def test_a_blind_prelabel_is_cuts_and_nothing_else():
    result = to_result(blank_prelabel(square(), ALL_LAYERS), TEXT)
    assert [(item["value"]["start"], item["value"]["end"]) for item in result] == SPANS
    assert {tuple(item["value"]["labels"]) for item in result} == {("?",)}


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


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_pull_reads_each_case_as_the_table_says(case):
    back = read(case.result, prelabel=case.prelabel)
    annotation = audited(back.annotation)
    assert bool(find_faults(annotation, TEXT)) == bool(case.faults)
    notes = explain_faults(annotation, TEXT) or departures(annotation)
    assert_notes([(note.message, note.span and note.span[0]) for note in notes], case)
    assert case.becomes is None or content(annotation) == content(case.becomes)
    assert case.logged in " ".join(back.mended)


def test_nothing_marked_is_one_fault():
    (note,) = explain_faults(audited(read([]).annotation), TEXT)
    assert "Nothing is marked" in note.message


def test_a_returned_task_holds_no_choice_that_the_config_lacks():
    annotation = read(CASES["a repetition of the question relabelled as a check"].result).annotation
    assert names.UNTYPED in {link.kind for link in annotation.links}
    assert names.UNTYPED not in json.dumps(to_result(annotation, TEXT))


def test_contradicting_links_that_were_pulled_earlier_are_reported(store, caplog):
    fill(store, 2)
    mine = [marks("t0", "DIIRRF", "annotator-a", "human"), marks("t1", "DIIVRF", "annotator-a", "human")]
    store.add_annotations(list(map(audited, mine)))
    warn_of_contradicting_links(store)
    assert "annotator-a, t0: node 4 is Repetition-or-Reclarification and confirms" in caplog.text
    assert "1 link whose type does not fit" in caplog.text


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
    back = read(task["annotations"][0]["result"], text, marks(nodes=[], links=[], path=()))
    nodes = back.annotation.nodes
    links = {(nodes[k.source].start, nodes[k.target].start): k.kind for k in back.annotation.links}
    assert [line.partition(":")[0] for line in back.mended] == [
        "trimmed white space at an edge",  # " let me check b" starts with a space
        "moved an edge out of a word",  # and ends inside "by"
        "made a two-way link point backwards",  # n5 and n0
        "turned a reversed link round",  # n9 and n4, with direction left
        "turned a reversed link round",  # n0 to n2
        "dropped a link from a node to itself",  # n4
        "dropped a branches link, since Final-Answer has no links",  # n9
        "dropped a refutes link, since Intermediate-Inference has no links",  # n17
        "dropped a confirms link, since Intermediate-Inference has no links",  # n21
        "dropped a branches link, since Final-Answer has no links",  # n29
    ]
    assert links[300, 0] == names.UNTYPED and (524, 281) not in links
    assert [(note.span, note.message[:34]) for note in explain_faults(back.annotation, text)] == [
        ((141, 199), "The link from this node needs one "),  # n0 to n2 has no type
        ((300, 360), "The link from this node needs one "),  # n5 is a verification, and corrects
        ((698, 838), "The link from this node needs one "),  # n12 to n11 has two, and neither fits
        ((866, 881), "Two nodes overlap here. Move an ed"),  # a span nested in n15
        ((1419, 1479), "The link from this node needs one "),  # n25 likewise
        (None, "The final verdict is missing. Give"),
    ]
    # The split node is listed last and the merged one lost its twin: both stand in their places.
    assert [node.start for node in nodes] == sorted(node.start for node in nodes)
    assert {(555, 581), (582, 627), (698, 838)} <= {(node.start, node.end) for node in nodes}
    assert [
        (note.span[0], note.message[:29]) for note in departures(back.annotation) if "no " not in note.message
    ] == [
        (524, "the path continues past a cor"),  # to n29, a wrong one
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


def test_a_root_is_drawn_without_a_mathematical_font():
    html = to_html(r"$\sqrt{65} + \sqrt[3]{x}$")
    assert "".join(re.findall(r">([^<]+)<", html)) == "√65+3√x"
    assert html.count("radicand") == 2 and "<msqrt" not in html and "<mroot" not in html


def test_a_code_block_keeps_its_fences_and_inline_code_does_not():
    assert to_html("`f`:\n```python\na < b\n```") == "<code>f</code>:\n<code>```python\na &lt; b\n```</code>"


def test_markup_in_a_formula_stays_text():
    html = to_html('<b>$\\text{</mtext><script>x</script>}$ $\\href{javascript:x}{y}$ $\\style{a:b}{"z}$')
    assert "<math" in html
    assert not any(danger in html for danger in ("<b>", "<script", "href=", "style="))

"""The plain screen, in real Label Studio and Chromium. The annotators are scripts."""

import datasets
import pytest
from playwright.sync_api import expect

from annotate.gold import find_gold
from cotgold.store import Store
from judger.tokens import non_space
from schemas.annotation import Link, Node
from schemas.taxonomy import Label
from tests.annotate.editor import PATIENCE
from tests.annotate.samples import SENTENCES, SPANS, TEXT, content, fill, marks, square

pytestmark = pytest.mark.xdist_group("studio")


def test_one_person_corrects_a_task_and_the_release_holds_it(cli, studio, open_queue, tmp_path, monkeypatch):
    monkeypatch.setenv("COTGOLD_WORKSPACE", str(studio.workspace))
    with Store(studio.workspace) as store:
        fill(store, 3)
    pushed = cli("annotate", "push")
    shown = dict(line.split(None, 1) for line in pushed.out.splitlines() if line.startswith("  "))
    editor = open_queue({"link": shown["Queue:"], "email": shown["Email:"], "password": shown["Password:"]})
    assert editor.kind == "assisted"
    assert editor.tags == [
        "Deconstruction",
        "Inference+SEP",
        "Inference+SEP",
        "Verification",
        "Repetition",
        "Final",
    ]

    cut = TEXT.index("the area is", SPANS[4][0])
    editor.mark(6, "8")
    editor.move_edge(5, "left", cut)
    editor.move_edge(4, "right", cut - 1)
    editor.delete_link(1)
    editor.link_to(5, 1)
    editor.type_link(0, "refutes")
    editor.mark(2, "2")
    editor.mark(1, "Shift+1")
    editor.submit()

    assert "1 new" in cli("annotate", "pull").out
    with Store(studio.workspace) as store:
        (mine,) = store.annotations("lead")
    nodes = list(marks(letters="DIIVRS").nodes)
    nodes[3:5] = nodes[3].model_copy(update={"end": cut - 1}), nodes[4].model_copy(update={"start": cut})
    links = [Link(source=3, kind="refutes", target=2), Link(source=4, kind="repeats", target=0)]
    assert content(mine) == content(marks(nodes=nodes, links=links, path=(0, 2)))
    assert (mine.audit.condition, mine.audit.seeded_by, mine.audit.mended) == ("assisted", "local", ())
    assert mine.audit.seconds > 0 and mine.metadata == {"screen": "plain"}

    figures = cli("agree", "lead", "local", "--json").json["pooled"]
    relabelled, repathed = non_space("So again" + SENTENCES[5]), non_space(SENTENCES[0] + SENTENCES[1])
    assert figures["label_agreement"]["value"] == pytest.approx(1 - relabelled / non_space(TEXT))
    assert figures["path_agreement"]["value"] == pytest.approx(1 - repathed / non_space(TEXT))
    assert figures["boundary_f1"]["value"] == pytest.approx(4 / 5)
    assert figures["link_f1"]["value"] == 0

    released = cli("release", "1.0.0", "-o", tmp_path / "release")
    assert released.code == 0, released.err
    splits = datasets.load_dataset(str(tmp_path / "release"), "gold", cache_dir=str(tmp_path / "cache"))
    (row,) = [row for split in splits.values() for row in split]
    assert [(n["start"], n["end"], n["label"]) for n in row["nodes"]] == [
        (n.start, n.end, n.label) for n in nodes
    ]
    assert [(k["source"], k["kind"], k["target"]) for k in row["links"]] == [
        (3, "refutes", 2),
        (4, "repeats", 0),
    ]
    assert row["path"] == [0, 2]


def label_blind(editor, fifth):
    """As the judge did, but with the first two sentences as one node, and with no links."""
    assert (editor.kind, set(editor.tags)) == ("blind", {"?"})
    assert "as they arrived" not in editor.side and editor.page.locator("svg.graph").count() == 0
    editor.select(1)
    for keys in (["1"], ["j"], ["Shift+2", "Shift+T", "c"], ["3"], fifth):
        editor.press(*keys, "Alt+.")
    editor.press("9", "c", "Escape")
    editor.tick("final", "correct")


def test_a_campaign_ends_with_the_expected_gold(annotate, store, open_queue):
    fill(store, 2)
    people = ("-a", "annotator-a", "-a", "annotator-b", "--practice", 0, "--overlap", 1, "--blind", "1/2")
    first, second = map(open_queue, annotate("push", *people)["queues"])

    assert first.kind == second.kind == "assisted"
    first.page.fill("textarea[name=comment]", "The check is thin.")
    first.submit()
    second.mark(4, "Backspace")
    second.submit()
    label_blind(first, ["6", "a"])
    first.submit()
    label_blind(second, ["7"])
    second.submit()

    pulled = annotate("pull")
    assert (pulled["new"], pulled["returned"]) == (3, 1)
    assert [flag["message"] for flag in pulled["flags"]] == ["comment: The check is thin."]
    assert [a.tier.review for a in find_gold(store).annotations] == ["single"]

    second.reopen()
    assert second.kind == "returned"
    assert f"After node 3 “{SENTENCES[3]}”This text is in no node" in second.side
    second.new_node("3", *SPANS[3])
    second.link_to(6, 3)
    second.type_link(1, "confirms")
    second.submit()
    assert annotate("pull")["revised"] == 1

    asked = annotate("adjudicate", "--adjudicator", "annotator-c")
    assert (asked["agreed"], asked["disputed"]) == (1, 1)
    third = open_queue(asked["queues"][0])
    assert third.tags == ["Deconstruction", "Inference+SEP", "Verification", "?", "Final"]
    assert "Label: Irrelevant or Repetition?" in third.side
    assert "Link to the question: repeats or no such link?" in third.side
    assert "annotator-" not in third.page.locator(".screen").inner_html()
    third.mark(4, "6")
    third.link_to(4, 1)
    third.submit()
    annotate("pull")

    found = find_gold(store)
    gold = {a.tier.origin: a for a in found.annotations}
    assert found.unresolved == []
    assert (gold["assisted"].tier.review, content(gold["assisted"])) == ("double", content(marks()))
    nodes = [Node(start=0, end=SPANS[1][1], label=Label.DECONSTRUCTION), *marks().nodes[2:]]
    ruled = marks(nodes=nodes, links=[Link(source=3, kind="repeats", target=0)], path=(1,))
    assert (gold["blind"].tier.review, content(gold["blind"])) == ("adjudicated", content(ruled))
    lineage = [source.annotator for source in gold["blind"].tier.lineage]
    assert lineage == ["annotator-a", "annotator-b", "annotator-c:adjudicator"]
    assert gold["blind"].audit.selection.probability == 0.5
    assert annotate("status")["gold"] == {"assisted double": 1, "blind adjudicated": 1}


AWKWARD = (
    "Emoji 🤔👩‍🔬 and 𝒳 come first.",
    "A NUL \x00 and\ta tab.",
    "<script>window.ran = 1</script> &amp; $cot $side",
    "```python\r\ndef f():\r\n    return 1\r\n```",
    "所以答案是 16。",
    "Last words here.",
)


def test_awkward_text_stays_text_and_in_place(annotate, store, open_queue):
    hostile = '<img src=x onerror="window.ran = 1"> $\\text{<b>x</b>} \\href{javascript:1}{y}$ $\\frac{1}{2}$'
    trace = square(reasoning="\r\n".join(AWKWARD), question=hostile, response=hostile, reference=hostile)
    text, pieces = trace.reasoning, [piece.replace("\x00", "\ufffd") for piece in AWKWARD]
    spans = [(text.index(piece), text.index(piece) + len(piece)) for piece in pieces]
    nodes = [
        n.model_copy(update={"start": a, "end": b}) for n, (a, b) in zip(marks().nodes, spans, strict=True)
    ]
    links = [*marks().links, Link(source=4, kind="repeats", target="question")]
    judged = marks(nodes=nodes, links=links, path_ends_at="reply")
    store.add_traces([trace])
    store.add_annotations([judged])
    editor = open_queue(annotate("push", "--blind", 0)["queues"][0])
    page = editor.page

    assert [editor.highlighted(i + 1) for i in range(6)] == [piece.replace("\r\n", "") for piece in pieces]
    assert page.evaluate("window.ran") is None
    assert page.locator(".side img, .side .passage b, .side [href]").count() == 0
    assert page.locator(".side mfrac").count() == 3
    code = page.locator(".cot .htx-highlight", has_text="return 1")
    assert code.evaluate("e => getComputedStyle(e).whiteSpace") == "pre-wrap"

    height = page.locator(".bar").bounding_box()["height"]
    editor.mark(2, "3")  # An inference's sub-label must not stay on a verification.
    editor.select(3)
    assert page.locator(".bar").bounding_box()["height"] == height
    editor.move_edge(6, "left", text.index("words"))
    editor.new_node("7", spans[5][0], text.index(" words"))
    editor.tick("final", "incorrect")
    editor.tick("flags", "The reference is wrong")
    page.get_by_role("button", name="Instructions").click()
    expect(page.get_by_text("Hard cases")).to_be_attached(timeout=PATIENCE)
    editor.press("Escape")
    editor.submit()

    assert annotate("pull")["new"] == 1
    (mine,) = store.annotations("lead")
    nodes[1] = nodes[1].model_copy(update={"label": Label.VERIFICATION, "sublabel": None})
    last = Node(start=spans[5][0], end=text.index(" words"), label=Label.IRRELEVANT)
    assert list(mine.nodes) == [*nodes[:5], last, nodes[5].model_copy(update={"start": text.index("words")})]
    assert set(mine.links) == set(links)
    assert (mine.path_ends_at, mine.final_verdict, mine.audit.flags) == (
        "reply",
        "incorrect",
        ("bad_reference",),
    )


def test_a_light_blind_task_a_skip_and_a_return_that_jumps_the_queue(annotate, store, open_queue):
    fill(store, 4)
    editor = open_queue(annotate("push", "--blind", 1, "--length-cap", 100)["queues"][0])
    assert editor.tags == []
    assert editor.page.locator(".bar .lsf-label:visible").count() == 2
    editor.skip()
    editor.new_node("Shift+N", *SPANS[2])
    editor.tick("final", "correct")
    editor.submit()
    pulled = annotate("pull")
    assert (pulled["skipped"], pulled["returned"]) == (1, 1)

    editor.skip()  # The task that was already open.
    assert editor.kind == "returned" and "The path ends nowhere" in editor.side
    editor.mark(1, "c")
    editor.submit()
    annotate("pull")
    (gold,) = find_gold(store).annotations
    node = Node(start=SPANS[2][0], end=SPANS[2][1], answer="correct")
    light = marks(nodes=[node], links=[], path=(0,), layers=("answers", "path"))
    assert content(gold) == content(light)


def test_no_key_and_no_submit_loses_work(annotate, store, open_queue):
    question = r"$\cancel{5}$ and $$\begin{aligned} a &= 1 \\ b + c &= 2 \end{aligned}$$"
    fill(store, 1, question=question)
    editor = open_queue(annotate("push", "--blind", 1)["queues"][0])
    style = "(e, name) => getComputedStyle(e)[name]"
    assert editor.page.locator(".question .struck").evaluate(style, "textDecorationLine") == "line-through"
    assert editor.page.locator(".question mtd").first.evaluate(style, "textAlign") == "-webkit-right"

    editor.mark(1, "Shift+2", "Shift+W", "Shift+R", "Shift+T", "Shift+C", "z", "b", "m", "Control+Space")
    editor.page.fill("textarea[name=comment]", "Half done.")
    with editor.page.expect_response(lambda r: "draft" in r.url and "Half done." in r.request.post_data):
        editor.page.locator(".closing").get_by_role("button", name="Add").click()
    editor.submit()

    pulled = annotate("pull")
    assert (pulled["returned"], pulled["skipped"]) == (1, 0)
    assert [flag["message"] for flag in pulled["flags"]] == ["comment: Half done."]
    assert "The final verdict is missing" in pulled["faults"][-1]["message"]
    (mine,) = store.annotations("lead", valid=False)
    assert (mine.nodes[0].sublabel, mine.path, mine.path_ends_at) == ("Numerical-Computation", (0,), None)

"""The page of `agree --html`, and the same view in the report."""

import re

import pytest
from playwright.sync_api import expect

from benchmark import site
from benchmark.report import build_report
from schemas.annotation import Failure, Node
from tests.agreement.raters import audit, judging, rate
from tests.support import labelled

pytestmark = pytest.mark.xdist_group("report")


@pytest.fixture
def opened(cli, page, tmp_path):
    """Writes the page of two raters and opens it. Any error or outside request fails the test."""
    errors = []
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))

    def open_page(*arguments):
        out = tmp_path / "my #pages" / "page.html"
        assert cli("agree", *arguments, "--resamples", 0, "--html", out).code == 0
        assert list(out.parent.iterdir()) == [out]
        page.goto(out.as_uri())
        return page

    yield open_page
    assert (errors, page.blocked) == ([], [])


def marks(page, side):
    nodes = page.locator(f"[data-side='{side}'] .node:not(.root)")
    expect(nodes.first).to_be_visible()
    return [node.locator(".differs").all_inner_texts() for node in nodes.all()]


def test_the_page_marks_differences_draws_formulas_and_keeps_text_as_text(store, opened):
    name, question = "<img src=x>", "<script>1</script> $x^2$"
    trace, first = labelled("DIVF", by=name, path=(1, 3), answers={3: "correct"}, question=question)
    answers = {0: "incorrect", 3: "correct"}
    second = labelled("DSVF", by="b", path=(3,), answers=answers, links=[(2, "confirms", 1)])[1]
    store.add_traces([trace])
    store.add_annotations([first, second])
    page = opened(name, "b")
    expect(page.locator("h2:visible")).to_have_text(f"b against {name}")
    expect(page.locator(".matrix tbody tr")).to_have_count(4)
    page.get_by_role("link", name="t", exact=True).click()
    assert marks(page, 0) == [["answer differs"], ["label differs", "path differs"], ["link differs"], []]
    assert marks(page, 1) == [[], ["label differs", "path differs"], [], []]
    expect(page.locator(".passage math msup")).to_be_visible()
    expect(page.locator("main img, main script")).to_have_count(0)

    page.get_by_label("Differences only").check()
    page.reload()
    assert len(marks(page, 0)) == 3
    expect(page.locator(".skipped").first).to_have_text("⋯ 1 node with no difference")
    page.get_by_role("link", name="Overall agreement").click()
    expect(page.locator(".matrix")).to_be_visible()


def test_a_small_difference_in_another_label_scheme_is_shown(store, opened):
    trace, plain = labelled("III", path=(0,))

    def own(by, *nodes):
        nodes = tuple(Node(start=start, end=end, label=label) for start, end, label in nodes)
        return plain.replace(
            annotator=by, scheme="theirs", nodes=nodes, layers=("boundaries", "labels", "path")
        )

    store.add_traces([trace])
    store.add_annotations([own("a", (0, 17, "plan")), own("b", (0, 11, "plan"), (12, 17, "<b>fact"))])
    page = opened("a", "b")
    page.get_by_role("link", name="Traces").click()
    assert marks(page, 0) == [[], ["label differs", "path differs", "boundary differs"]]
    assert marks(page, 1) == [["label partly differs", "path partly differs"]]
    expect(page.locator(".tools .label-key [title]")).to_have_text(["<b>fact", "plan"])
    colours = "all => all.map(node => getComputedStyle(node).borderLeftColor)"
    assert len(set(page.locator(".node:not(.root)").evaluate_all(colours))) == 2


def test_raters_that_agree_fully_get_no_link_to_traces(store, opened):
    for name in "ab":
        rate(store, name, range(2))
    expect(opened("a", "b").get_by_role("link")).to_have_text(["Agreement"])


def test_the_page_names_unlicensed_text_and_can_leave_it_out(store, cli, tmp_path):
    def facts(i):
        return {"question": f"Question number {i}?", "license": "MIT" if i else None}

    for name, skill in (("a", 1.0), ("b", 0.5)):
        rate(store, name, range(3), skill, trace=facts)
    out, warning = tmp_path / "page.html", "contains the text of 1 trace without a licence"
    whole = cli("agree", "a", "b", "--html", out)
    text = out.read_text(encoding="utf-8")
    assert warning in whole.err and warning in text and "Question number 0?" in text
    licensed = cli("agree", "a", "b", "--html", out, "--licensed-only")
    text = out.read_text(encoding="utf-8")
    assert "Question number 0?" not in text and "Question number 1?" in text
    assert set(re.findall(r"id=(t\d)", text)) == {"t1", "t2"}
    assert "Left out of this list: 1 trace" in text and warning not in text + licensed.err
    assert licensed.out == whole.out
    assert "Add --html" in cli("agree", "a", "b", "--licensed-only").err


def test_the_report_has_the_view_only_with_gold_and_says_when_its_figures_are_higher(store, monkeypatch):
    def report():
        return build_report(store, "judge").path.read_text(encoding="utf-8")

    monkeypatch.setattr(site, "draw_charts", lambda *_: [])
    rate(store, "judge", range(3), 0.8, **judging())
    assert 'href="#agreement"' not in report()
    rate(store, "person", range(3), **audit())
    assert 'id="view-agreement"' in (text := report()) and "Quote the Judges tab" not in text
    rate(store, "person", [3], **audit())
    store.add_failures([Failure(trace_id="t3", annotator="judge", stage="labels", reason="refused")])
    assert "Quote the Judges tab" in report()


def test_a_light_task_shows_its_sep_and_how_much_text_is_off_it(store, opened):
    trace, full = labelled("DIVF", by="full", path=(1, 2, 3), answers={3: "correct"})
    marked = (Node(start=6, end=11), Node(start=18, end=23, answer="correct"))
    light = full.replace(annotator="light", layers=("answers", "path"), nodes=marked, path=(0, 1))
    store.add_traces([trace])
    store.add_annotations([full, light])
    page = opened("full", "light")
    page.get_by_role("link", name="Traces").click()
    expect(page.locator(".overview > span")).to_have_text(
        ["No R · 50% of the text on the SEP", "R 0.25 · 3 of 4 nodes on the SEP"]
    )
    page.get_by_label("SEP only").check()
    expect(page.locator("[data-side='0'] .skipped")).to_have_text(["⋯ text not on the path"] * 2)
    page.get_by_label("Kind of trace").select_option("sep")
    expect(page.locator(".item")).to_contain_text("SEP, no R")
    page.get_by_label("Kind of trace").select_option("noSep")
    expect(page.locator(".item")).to_have_count(0)


def test_the_page_says_which_traces_its_figures_count(store, opened):
    rate(store, "Ann", [0], **audit())
    rate(store, "Ann", [1], **audit("assisted"))
    rate(store, "judge", range(2), 0.3, **judging(seen=True))
    page = opened("judge", "Ann", "--include-trained")
    expect(page.locator("#view-agreement")).to_contain_text("The list is chosen from all 2 traces")
    expect(page.locator("#view-agreement")).not_to_contain_text("0 resamples")
    page.get_by_role("link", name="t1", exact=True).click()
    expect(page.locator(".side > h3")).to_have_text(["Ann (assisted)", "judge"], use_inner_text=True)
    expect(page.locator(".facts")).to_contain_text("trained on this question, so it may look better")


def test_a_rater_who_gave_no_verdict_does_not_disagree_on_it(store, opened):
    trace, asked = labelled("DIF", by="a", path=(2,), answers={2: "correct"})
    unasked = labelled("VIF", by="b")[1].replace(layers=("boundaries", "labels"), final_verdict=None)
    store.add_traces([trace])
    store.add_annotations([asked, unasked])
    page = opened("b", "a")
    page.get_by_role("link", name="Traces").click()
    expect(page.locator(".facts")).to_contain_text("✓ correct")
    expect(page.locator(".facts")).not_to_contain_text("b says")

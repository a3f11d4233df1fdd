"""The report as files, and in a real browser."""

import io
import logging
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import yaml
from matplotlib.image import imread
from playwright.sync_api import expect

from benchmark import explorer, site
from benchmark.report import build_report
from cotgold.importing.labels import import_labels
from cotgold.importing.traces import import_traces
from cotgold.store import Store
from schemas import formulas
from schemas.annotation import Annotation, Node
from schemas.taxonomy import LABELS, Label
from schemas.trace import Trace
from tests.benchmark.builders import as_gold, fill, judged, two_models
from tests.support import EXAMPLES, read_lines

pytestmark = pytest.mark.xdist_group("report")

MARKUP = "</script><img src=x onerror=window.hit=1><!--"
STEPS = ["😀 First step.", MARKUP, rf"So $\text{{{MARKUP}}} + \href{{javascript:hit=1}}{{y}}$.", "Last 😀."]
HOSTILE_MODEL = f"{MARKUP} $a_$ & \x07模型"


def hostile():
    """A trace without a licence, the judge's annotation, and a person's with other cuts, labels and path."""
    text = "\n".join(STEPS)
    trace = Trace(id="odd #?&/id", question=MARKUP, reasoning=text, response=MARKUP, model=HOSTILE_MODEL)

    def annotation(by, kind, spans, path):
        nodes = [
            Node(start=text.index(first), end=text.index(last) + len(last), label=label)
            for first, last, label in spans
        ]
        terms = {"path": path, "path_ends_at": "reply", "final_verdict": "correct"}
        return Annotation(trace_id=trace.id, annotator=by, annotator_kind=kind, nodes=nodes, **terms)

    judge = annotation("example-labels", "model", [(step, step, Label.INFERENCE) for step in STEPS], [0, 3])
    spans = [
        (*STEPS[:2], Label.INFERENCE),
        (STEPS[2], STEPS[2], Label.VERIFICATION),
        (STEPS[3], STEPS[3], Label.INFERENCE),
    ]
    person = as_gold(annotation("x", "human", spans, [0, 2]))
    return trace, judge, person.model_copy(update={"annotator": "annotator-a", "tier": None})


@pytest.fixture
def no_charts(monkeypatch):
    monkeypatch.setattr(site, "draw_charts", lambda *_: [])


@pytest.fixture
def in_chunks(monkeypatch):
    monkeypatch.setattr(site, "HELD_IN_PAGE", 0)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """The examples and the hostile trace, with their text in several chunks beside the page."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("COTGOLD_DATABASE_URL", raising=False)
        patch.setattr(site, "HELD_IN_PAGE", 0)
        patch.setattr(explorer, "CHUNK_CHARACTERS", 3000)
        with Store(tmp_path_factory.mktemp("workspace")) as store:
            import_traces(store, [EXAMPLES / "traces.jsonl"])
            import_labels(store, [EXAMPLES / "annotations.jsonl"])
            trace, *annotations = hostile()
            store.add_traces([trace])
            store.add_annotations(annotations)
            return build_report(store, "example-labels").path


@pytest.fixture
def tab(page):
    """A page on which any error, or any request to the outside, fails the test."""
    errors = []
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    yield page
    assert (errors, page.blocked, page.evaluate("window.hit")) == ([], [], None)


def test_leaderboards_sort_within_their_sections_and_switch(tab, report):
    tab.goto(report.as_uri())
    table = tab.locator("#view-models table:visible")
    names = table.locator("tbody .name a")
    expect(names).to_have_text(["example-concise", "example-verbose", HOSTILE_MODEL, "example-distilled"])
    for _ in range(2):
        table.get_by_role("button", name="Tokens", exact=True).click()
    expect(names).to_have_text(["example-verbose", "example-concise", "example-distilled", HOSTILE_MODEL])
    expect(table.locator("[data-key=average_degree]").first).to_be_hidden()
    tab.get_by_role("button", name="Graph").click()
    tab.get_by_role("button", name="Maths").click()
    expect(table.locator("[data-key=average_degree]").first).to_be_visible()
    expect(table).to_contain_text("no two models with an R share 10 questions")
    expect(tab.get_by_role("note")).to_contain_text("1 trace without a licence")
    tab.get_by_role("link", name="Judges").click()
    expect(tab.locator("#view-judges tbody .name")).to_contain_text(["example-labels"])


def test_every_chart_is_drawn_and_saved_for_papers(tab, report):
    tab.goto(f"{report.as_uri()}#charts")
    widths = tab.locator("figure img").evaluate_all("images => images.map(image => image.naturalWidth)")
    assert len(widths) == 9 and min(widths) > 0
    files = [
        report.parent / href
        for href in tab.locator(".files a").evaluate_all("l => l.map(a => a.getAttribute('href'))")
    ]
    assert all(file.stat().st_size for file in files)
    assert [file.read_bytes()[:4] for file in files if file.suffix == ".pdf"] == [b"%PDF"] * 9


def test_a_trace_is_found_and_read_with_its_graph_formulas_and_sep(tab, report):
    (labels,) = (a for a in read_lines(EXAMPLES / "annotations.jsonl") if a["trace_id"] == "divisors-verbose")
    tab.goto(report.as_uri())
    tab.get_by_role("link", name="example-verbose").first.click()
    expect(tab.locator("#found")).to_have_text("12 of 29 traces")
    tab.get_by_label("Kind of trace").select_option("cutOff")
    expect(tab.locator(".facts")).to_contain_text("acid-verbose")
    expect(tab.locator(".overview")).to_contain_text("No SEP")
    tab.get_by_label("Kind of trace").select_option("")
    tab.get_by_label("Search").fill("divisors 360")
    nodes = tab.locator(".node:not(.root)")
    expect(nodes.locator(".tags b")).to_have_text([node["label"] for node in labels["nodes"]])
    assert len(set(nodes.evaluate_all("all => all.map(node => getComputedStyle(node).borderLeftColor)"))) == 9
    expect(tab.locator(".graph circle")).to_have_count(len(labels["nodes"]) + 1)
    numbers = [str(number) for number in range(1, len(labels["nodes"]) + 1)]
    expect(tab.locator(".graph text")).to_have_text(["Q", *numbers])
    link = next(link for link in labels["links"] if link["target"] != "question")
    expect(nodes.nth(link["source"]).locator(".tags button")).to_have_text(
        f"{link['kind']} {link['target'] + 1}"
    )
    dot, text = tab.locator(".graph circle").nth(21).bounding_box(), nodes.nth(20).bounding_box()
    assert text["y"] < dot["y"] < text["y"] + 14 and dot["x"] < text["x"]
    expect(nodes.locator("math msup").first).to_be_visible()

    tab.get_by_label("SEP only").check()
    assert nodes.evaluate_all("all => all.map(node => Number(node.dataset.node))") == labels["path"]
    expect(tab.locator(".graph .edge")).to_have_count(len(labels["path"]))
    tab.get_by_label("LaTeX source").check()
    expect(nodes.locator("math")).to_have_count(0)
    tab.reload()
    expect(tab.locator(".facts")).to_contain_text("divisors-verbose")


def test_the_judge_stands_beside_gold_and_text_stays_text(tab, report):
    tab.goto(f"{report.as_uri()}#traces?kind=gold")
    tab.locator(".item").click()
    judge, gold = (tab.locator(f"[data-side='{side}'] .node:not(.root)") for side in (0, 1))
    expect(gold).to_have_count(3)
    assert [node.locator(".differs").all_inner_texts() for node in judge.all()] == [
        [],
        ["path differs", "boundary differs"],
        ["label differs"],
        [],
    ]
    assert [node.locator(".differs").all_inner_texts() for node in gold.all()] == [
        ["path differs"],
        ["label differs"],
        [],
    ]
    assert judge.nth(2).bounding_box()["y"] == gold.nth(1).bounding_box()["y"]
    expect(tab.locator("#reader img, #reader .text [href]")).to_have_count(0)
    tab.get_by_label("LaTeX source").check()
    assert judge.locator(".text").all_text_contents() == STEPS
    tab.get_by_label("Compare with gold").uncheck()
    expect(gold).to_have_count(0)
    expect(tab.locator(".differs")).to_have_count(0)


def test_the_address_holds_the_whole_view(tab, report):
    def elsewhere():
        address = tab.url
        tab.goto("about:blank")
        tab.goto(address)

    tab.goto(report.as_uri())
    table = tab.locator("#view-models table:visible")
    for name in ("Tokens", "Tokens", "Maths", "Graph"):
        tab.get_by_role("button", name=name, exact=True).click()
    elsewhere()
    expect(tab.locator("[aria-pressed=true]")).to_have_text(["Maths", "Graph"])
    expect(table.locator(".name a").first).to_have_text("example-verbose")
    expect(table.locator("[aria-sort=descending]")).to_have_attribute("data-column", "tokens")

    tab.get_by_role("link", name="Traces").click()
    tab.get_by_label("Search").fill("divisors")
    tab.get_by_label("SEP only").check()
    tab.get_by_label("LaTeX source").check()
    tab.locator(".item").last.click()
    tab.get_by_role("link", name="Models").click()
    expect(table).to_have_attribute("aria-label", "Maths")
    tab.get_by_role("link", name="Traces").click()
    elsewhere()
    expect(tab.get_by_label("Search")).to_have_value("divisors")
    expect(tab.get_by_label("SEP only")).to_be_checked()
    expect(tab.locator(".node:not(.root, .on-path), #reader math")).to_have_count(0)
    tab.goto(f"{report.as_uri()}#traces?kind=nonsense")
    expect(tab.get_by_label("SEP only")).not_to_be_checked()
    expect(tab.locator("#found")).to_have_text("29 of 29 traces")


def test_going_back_restores_the_scroll_position(tab, report):
    def scrolled(part):
        return tab.locator(part).evaluate("part => part.scrollTop")

    tab.goto(f"{report.as_uri()}#charts")
    tab.locator("main").evaluate("part => part.scrollTop = 900")
    tab.evaluate("location.hash = 'traces?id=divisors-verbose'")
    expect(tab.locator(".facts")).to_contain_text("divisors-verbose")
    tab.locator("#reader").evaluate("part => part.scrollTop = 500")
    tab.locator(".item:not([aria-current])").nth(5).click()
    expect(tab.locator(".facts")).not_to_contain_text("divisors-verbose")
    tab.go_back()
    expect(tab.locator(".facts")).to_contain_text("divisors-verbose")
    assert scrolled("#reader") == 500
    tab.go_back()
    expect(tab.locator("#view-charts")).to_be_visible()
    assert scrolled("main") == 900


def test_a_rows_link_opens_that_rows_traces(tab, store, no_charts):
    kinds = [("math", False), ("math", False), ("math", True), ("general", False)]
    fill(store, [judged("m", i, i / 10, domain=d, summarised=s) for i, (d, s) in enumerate(kinds, 1)])
    tab.goto(f"{build_report(store).path.as_uri()}#models?domain=math")
    for row, found in ((1, "1 of 4 traces"), (0, "2 of 4 traces")):
        tab.get_by_role("link", name="Models").click()
        tab.locator("table:visible .name a").nth(row).click()
        expect(tab.locator("#found")).to_have_text(found)
    expect(tab.locator(".facts")).to_contain_text("m/1/0")
    tab.get_by_label("Order").select_option("highR")
    expect(tab.locator(".facts")).to_contain_text("m/2/0")


def test_a_shared_questions_link_opens_only_that_question(tab, store, no_charts):
    fill(store, two_models())
    tab.goto(build_report(store).path.as_uri())
    tab.locator("summary:visible").click()
    tab.get_by_role("link", name="q1", exact=True).click()
    expect(tab.locator("#found")).to_have_text("2 of 24 traces")
    tab.get_by_label("Question", exact=True).select_option("")
    expect(tab.locator("#found")).to_have_text("24 of 24 traces")


def test_traces_sort_by_disagreement_and_those_trained_on_are_marked(tab, store, no_charts):
    pairs = [judged("m", i, 0.5) for i in range(3)]
    people = [as_gold(judged("m", i, r)[1]) for i, r in enumerate((0.5, 0.3, 0.4))]
    trace, seen = pairs[0]
    fill(store, [(trace, seen.replace(judging=seen.judging.replace(seen_in_training=True))), *pairs[1:]])
    store.add_annotations([person.replace(annotator="annotator-a", tier=None) for person in people])
    tab.goto(f"{build_report(store).path.as_uri()}#traces?order=differs")
    expect(tab.locator(".item")).to_contain_text(
        ["20% differs", "10% differs", "used in training · 0% differs"]
    )
    tab.get_by_label("Kind of trace").select_option("unseen")
    expect(tab.locator("#found")).to_have_text("2 of 3 traces")


def test_a_comparison_is_a_view_with_links_to_its_traces(tab, cli, store, no_charts):
    fill(store, two_models())
    compared = cli("compare", "wordy", "lean", "--json").json
    page = Path(cli("report", "--compare", "wordy", "lean").out.strip())
    tab.goto(f"{page.as_uri()}#comparison")
    r = tab.get_by_label("Differences").get_by_role("row", name="R 0.").locator("td")
    expect(r).to_contain_text(["0.700", "0.200", "-0.500"])
    expect(tab.locator("#view-comparison")).to_contain_text(compared["accuracy"]["statement"])
    expect(tab.locator("#view-comparison .caveats li")).to_have_count(len(compared["warnings"]))
    assert tab.locator("#view-comparison img").evaluate("image => image.naturalWidth") > 0
    tab.get_by_role("link", name="B", exact=True).first.click()
    expect(tab.locator(".facts")).to_contain_text(compared["moved"][0]["b_traces"][0])
    assert cli("report", "--compare", "wordy", "absent").code == 2


def test_the_agreement_and_the_explorer_link_to_each_other(tab, report):
    tab.goto(f"{report.as_uri()}#judges")
    tab.get_by_role("link", name="The agreement of example-labels with gold").click()
    tab.get_by_role("link", name="odd #?&/id").click()
    expect(tab.locator(".facts")).to_contain_text("odd #?&/id")
    tab.get_by_role("link", name="Overall agreement").click()
    tab.reload()
    expect(tab.locator("h2:visible")).to_have_text("example-labels against gold")


def test_the_key_and_the_terms_give_every_label(tab, report):
    tab.goto(f"{report.as_uri()}#traces?id=divisors-verbose")
    expect(tab.locator(".tools .label-key [title]")).to_have_text([f.short_name for f in LABELS.values()])
    key, strip, edges = (
        set(tab.locator(parts).evaluate_all(f"all => all.map(part => getComputedStyle(part).{colour})"))
        for parts, colour in (
            (".label-key [title] i", "backgroundColor"),
            (".strip rect[y='0']", "fill"),
            (".edge-key .edge", "stroke"),
        )
    )
    assert key == strip and not key & edges
    expect(tab.locator("#label-terms dt")).to_have_text(list(LABELS))


def test_a_phone_in_dark_mode_can_read_it(tab, report):
    tab.set_viewport_size({"width": 390, "height": 800})
    tab.emulate_media(color_scheme="dark")
    tab.goto(report.as_uri())
    expect(tab.locator("body")).to_have_css("background-color", "rgb(20, 24, 30)")
    tab.locator(".sheet:visible").evaluate("sheet => sheet.scrollLeft = 400")
    assert 0 <= tab.locator("table:visible .name a").first.bounding_box()["x"] < 40
    for view, part, least in (("charts", "figure img", 700), ("traces?kind=gold", ".both .text", 300)):
        tab.goto(f"{report.as_uri()}#{view}")
        expect(tab.locator(part).last).to_be_visible()
        assert min(one.bounding_box()["width"] for one in tab.locator(part).all()) > least
        assert tab.locator("main").evaluate("main => main.scrollWidth") <= 390
    # A formula's width depends on the installed fonts. This size is too wide with any of them.
    tab.add_style_tag(content="math { font-size: 40px; }")
    assert tab.locator("main").evaluate("main => main.scrollWidth") <= 390


def test_a_fraction_is_not_clipped_and_brings_no_scroll_bar(tab, report):
    tab.goto(f"{report.as_uri()}#traces?id=peas-distilled")
    expect(tab.locator(".passage mfrac").first).to_be_visible()
    hidden = tab.locator(".text").evaluate_all("all => all.map(one => one.scrollHeight - one.clientHeight)")
    assert set(hidden) == {0}


def test_charts_are_dark_on_a_dark_screen_and_white_in_print_and_in_files(tab, report):
    def corner():
        picture = imread(io.BytesIO(tab.locator("figure img").first.screenshot()))
        return [round(255 * part) for part in picture[3, 3, :3]]

    tab.emulate_media(color_scheme="dark")
    tab.goto(f"{report.as_uri()}#charts")
    assert corner() == [20, 24, 30]
    tab.emulate_media(media="print")
    assert corner() == [255, 255, 255]
    tab.emulate_media(media="screen")
    tab.goto((report.parent / "figures" / "r-by-model.svg").as_uri())
    expect(tab.locator("#patch_1 path")).to_have_css("fill", "rgb(255, 255, 255)")


def test_the_folder_can_be_served_as_a_static_space(tab, report):
    assert yaml.safe_load((report.parent / "README.md").read_text().split("---")[1])["sdk"] == "static"
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=report.parent)
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            tab.goto(f"http://127.0.0.1:{server.server_port}/#traces?id=sequence-verbose")
            expect(tab.locator(".passage").first).to_contain_text("等差数列")
        finally:
            server.shutdown()


def test_the_page_alone_has_its_tables_and_says_what_is_missing(page, report, tmp_path):
    page.goto(shutil.copyfile(report, tmp_path / "alone.html").as_uri())
    expect(page.locator("td[data-key=r]").first).to_contain_text("0.20")
    page.get_by_role("link", name="Traces").click()
    expect(page.locator("#reader")).to_contain_text("Keep the folder traces/ next to this page")


def test_one_file_holds_everything_and_lists_only_the_rows_in_sight(tab, cli, store, tmp_path, no_charts):
    trace, annotation, _ = hostile()
    fill(
        store,
        [
            *two_models(150, by="example-labels", info=None),
            (trace, annotation.model_copy(update={"annotator_kind": "judge"})),
        ],
    )
    out = tmp_path / "site" / "one.html"
    assert cli("report", "-o", out).out.strip() == str(out)
    assert list(out.parent.iterdir()) == [out]
    tab.goto(f"{out.as_uri()}#traces?id=wordy/99/0")
    expect(tab.locator(".item[aria-current]")).to_be_in_viewport()
    assert tab.locator(".item").count() < 30
    tab.get_by_label("Search").fill("odd")
    expect(tab.locator(".reply .text")).to_have_text(MARKUP)


def test_unlicensed_text_is_named_and_can_be_left_out(store, caplog, no_charts, in_chunks):
    fill(store, [judged("m", 1, 0.5, license="MIT"), judged("m", 2, 0.5, response="closed-reply")])

    def held(**options):
        caplog.clear()
        with caplog.at_level(logging.WARNING):
            report = build_report(store, **options)
        assert report.board.traces == 2
        return "".join(path.read_text() for path in report.path.parent.rglob("*") if path.is_file())

    assert "closed-reply" in held() and "1 trace without a licence" in caplog.text
    licensed = held(licensed_only=True)
    assert "Question 1?" in licensed and "Question 2?" not in licensed and "closed-reply" not in licensed
    assert not caplog.text


def test_a_second_report_is_the_same_and_converts_no_formula_again(store, monkeypatch, in_chunks):
    fill(store, [judged("m", 1, 0.5, response="$x^2$")])
    folder = build_report(store).path.parent
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    monkeypatch.setattr(formulas, "to_tree", lambda latex: pytest.fail(f"{latex} was converted again"))
    build_report(store)
    assert {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()} == before


def test_another_rater_can_stand_in_for_gold_but_checks_nothing(store, no_charts):
    fill(store, two_models() + two_models(by="silver"))
    report = build_report(store, "judge", gold="silver")
    assert report.board.check is None
    assert "Judges against silver: 24 traces" in report.path.read_text(encoding="utf-8")


def test_a_folder_with_other_files_is_left_alone(cli, store, tmp_path):
    fill(store, [judged("m", 1, 0.5)])
    (tmp_path / "paper").mkdir()
    (tmp_path / "paper" / "index.html").write_text("mine")
    result = cli("report", "-o", tmp_path / "paper")
    assert result.code == 2 and "contains other files" in result.err
    assert [path.read_text() for path in (tmp_path / "paper").iterdir()] == ["mine"]

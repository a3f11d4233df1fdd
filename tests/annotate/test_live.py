"""The live screen, in real Label Studio and Chromium. The annotators are scripts."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from annotate.screen.config import labelling_config
from annotate.studio.install import VERSION
from judger.segment import cut
from schemas.annotation import Link, Node
from schemas.taxonomy import Label, Sublabel
from tests.annotate.cases import joined
from tests.annotate.editor import PATIENCE, Editor
from tests.annotate.live import LiveEditor
from tests.annotate.samples import SENTENCES, SPANS, TEXT, content, fill, marks, square
from tests.annotate.servers import prefilled, project_of
from tests.support import LETTERS

pytestmark = pytest.mark.xdist_group("studio")

# Each node of a blind task: its sentences, its marks, and the keys that give them.
BLIND = [
    (2, "D", {}, "1 j"),
    (1, "I", {"sublabel": Sublabel.PLANNING}, "q"),
    (2, "I", {"sublabel": Sublabel.FORMULA}, "Shift+E j"),
    (1, "X", {}, "7"),
    (3, "I", {"sublabel": Sublabel.COMPUTATION}, "Shift+2 Shift+T j j"),
    (1, "R", {}, "a q"),
    (2, "I", {"sublabel": Sublabel.PRINCIPLE}, "Shift+W j"),
    (1, "I", {"sublabel": Sublabel.SIMPLIFICATION}, "Shift+R"),
    (2, "I", {"sublabel": Sublabel.COMPUTATION, "answer": "incorrect"}, "x t j"),
    (2, "V", {}, "d 9 j"),
    (1, "V", {}, "3"),
    (2, "C", {}, "Space f 9 j"),
    (1, "I", {"sublabel": Sublabel.CASES}, "Shift+I"),
    (2, "I", {"sublabel": Sublabel.COMPUTATION, "answer": "correct"}, "c Shift+T j"),
    (1, "F", {"answer": "correct"}, "9 c"),
    (2, "V", {}, "s 1 4 j"),
    (2, "V", {}, "3 j"),
    (1, "V", {"answer": "correct"}, "c 3"),
    (2, "E", {}, "g 1 3 j"),
    (1, "E", {}, "5"),
    (1, "X", {}, "7"),
    (2, "S", {}, "8 j"),
    (1, "F", {"answer": "correct"}, "9 c"),
]


def test_a_blind_task_takes_52_actions(annotate, store, open_queue):
    text = "\n".join(f"This is sentence {number}." for number in range(36))
    sentences, nodes = iter(cut(text)), []
    for size, letter, fields, _ in BLIND:
        spans = [next(sentences) for _ in range(size)]
        nodes.append(Node(start=spans[0][0], end=spans[-1][1], label=LETTERS[letter], **fields))
    ends = [
        (5, "repeats", "question"),
        (9, "refutes", 8),
        (11, "corrects", 8),
        (15, "confirms", 13),
        (18, "branches", 12),
    ]
    links = [Link(source=source, kind=kind, target=target) for source, kind, target in ends]
    wanted = marks(nodes=nodes, links=links, path=(2, 4, 6, 7, 11, 12, 13))
    assert (len(nodes), nodes[-1].end, len(links)) == (23, len(text), 5)
    store.add_traces([square(reasoning=text)])
    store.add_annotations([wanted])
    editor = open_queue(annotate("push", "--blind", 1)["queues"][0], LiveEditor)

    # The judge has labelled this trace, and nothing of that shows.
    assert (editor.tags, editor.pane("path"), editor.pane("links")) == (["?"] * 36, [], [])
    assert editor.page.locator(".cg-arc, .cg-sign, .cg-screen :checked").count() == 0
    editor.press("End Control+Enter")
    expect(editor.page.locator(".cg-notice")).to_contain_text(
        "Not submitted. Node 1: 36 nodes from here on have no label"
    )
    editor.press("Control+Space")
    assert (editor.selected, editor.tags[0]) == (1, "?")

    editor.actions = 0
    editor.press(" ".join(keys for *_, keys in BLIND) + " c")
    assert editor.page.locator(".cg-block").count() == 23
    assert editor.texts[4] == "This is sentence 6.\nThis is sentence 7.\nThis is sentence 8."
    editor.page.get_by_role("button", name="Use the plain screen").click(trial=True)
    editor.submit()
    assert editor.actions == 52

    pulled = annotate("pull")
    assert (pulled["new"], pulled["skipped"], pulled["mended"], pulled["departures"]) == (1, 0, [], [])
    (mine,) = store.annotations("lead")
    assert (content(mine), mine.audit.flags, mine.metadata) == (content(wanted), (), {"screen": "live"})


def test_each_edit_shows_at_once_and_is_what_is_pulled(annotate, store, open_queue, lead):
    last = r"So 🤔 <img src=x onerror='ran=1'> $\cancel{5}$ is $$\begin{aligned} a &= 16 \end{aligned}$$"
    text = TEXT.replace(SENTENCES[5], last)
    nodes = [*marks().nodes[:5], marks().nodes[5].model_copy(update={"end": len(text)})]
    store.add_traces([square(reasoning=text)])
    store.add_annotations([marks(nodes=nodes)])
    (queue,) = annotate("push", "--blind", 0)["queues"]
    editor = open_queue(queue, LiveEditor)
    page, arrived = editor.page, editor.tags
    assert arrived == [
        "Deconstruction",
        "Inference · Principle, SEP",
        "Inference · Numerical, ✓ correct, SEP",
        "Verification, confirms 3",
        "Repetition, repeats 2",
        "Final, ✓ correct",
    ]
    assert editor.block(6).locator("math .struck, math mtable").count() == 2
    assert "<img src=x" in editor.texts[5] and page.evaluate("window.ran") is None
    assert (
        editor.block(6).locator("mn").first.evaluate("e => getComputedStyle(e).fontFamily").endswith("math")
    )
    editor.press("m")
    assert editor.texts[5] == last

    # A key sets a mark, and never takes it off.
    editor.click(3)
    editor.press("c Space t")
    assert (editor.tags, editor.selected) == (arrived, 4)
    # A link follows its node's label.
    editor.press("6")
    assert "no longer has “confirms 3”" in editor.notice
    editor.press("8")
    assert editor.tags[3:5] == ["Repetition, repeats 3", "Summary"]
    editor.press("Control+z Control+z")
    assert (editor.tags, editor.selected) == (arrived, 4)
    editor.press("ArrowDown 3")
    assert editor.selected == 5 and "needs one type" in editor.block(5).text_content()
    editor.press("d Enter")
    assert (editor.tags[4], editor.selected, editor.pane("findings")) == ("Verification, refutes 2", 6, [])
    editor.press("ArrowUp a")
    editor.click(1)
    assert (editor.tags[4], editor.selected) == ("Repetition, repeats 1", 6)

    editor.press("Home ArrowDown j")
    assert editor.tags[:2] == ["Deconstruction, SEP", "Inference · Numerical, ✓ correct, SEP"]
    assert editor.pane("path") == [f"1{SENTENCES[0]} {SENTENCES[1]}", f"2{SENTENCES[2]}"]
    editor.press("Home b Enter")
    assert (editor.selected, editor.texts[:2]) == (2, list(SENTENCES[:2]))
    assert page.locator(".cg-number").all_text_contents() == list("123456")
    editor.press("e Home u z")
    assert editor.pane("links") == [f"4confirms 3{SENTENCES[2]}", f"5repeats 1{SENTENCES[0]}"]
    assert (page.locator(".cg-arc").count(), page.locator("circle.cg-bold").count()) == (2, 2)

    in_reply = page.locator(".cg-closing").get_by_label("The path ends in the reply")
    in_reply.check()
    assert editor.tags[2].endswith("SEP, then the reply")
    in_reply.uncheck()
    editor.press("Space")  # It must not tick the box that was just clicked.

    page.evaluate("document.documentElement.dataset.colorScheme = 'dark'")
    ink = editor.block(1).locator(".cg-text").evaluate("e => getComputedStyle(e).color.match(/\\d+/g)")
    assert min(map(int, ink[:3])) > 180
    editor.submit()
    assert annotate("pull")["mended"] == []
    nodes[1] = nodes[1].model_copy(update={"sublabel": Sublabel.FORMULA})
    wanted = marks(nodes=nodes, links=[marks().links[0], Link(source=4, kind="repeats", target=0)])
    assert [content(mine) for mine in store.annotations("lead")] == [content(wanted)]

    # On a submitted task, a comment alone can be sent.
    page.goto(queue["link"].replace("labeling=1", f"task={lead.tasks(queue)[0]['id']}"))
    editor.ready()
    expect(page.locator(".cg-tag").nth(1)).to_contain_text("Formula", timeout=PATIENCE)
    page.get_by_label("Comment", exact=True).fill("One more thing.")
    expect(page.get_by_test_id("bottombar-update-button")).to_be_enabled(timeout=PATIENCE)
    editor.submit()
    assert annotate("pull")["revised"] == 1
    (mine,) = store.annotations("lead")
    assert (content(mine), mine.audit.comment) == (content(wanted), "One more thing.")
    assert lead.export(queue)[0]["drafts"] == []


def test_no_edit_is_lost(annotate, store, open_queue, lead):
    fill(store, 1)
    (queue,) = annotate("push", "--blind", 1)["queues"]
    editor = open_queue(queue, LiveEditor)
    page, notice = editor.page, editor.page.locator(".cg-notice")

    editor.press("1 Shift+W c Shift+T s 3 a 2 9 c Home")
    page.get_by_test_id("bottombar-submit-button").click()
    expect(notice).to_contain_text("Not submitted. The final verdict is missing")
    assert editor.selected is None
    editor.press("x Tab Tab Tab Tab Tab")
    page.keyboard.type("just 1 comment")
    editor.expect_saved()
    tags = editor.tags
    editor.reopen()
    assert (editor.tags, page.get_by_label("Comment", exact=True).input_value()) == (tags, "just 1 comment")

    page.context.set_offline(True)
    editor.press("End c")
    editor.expect_saved("failed")
    asked = []
    page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.dismiss()))
    with page.expect_event("dialog"):
        page.close(run_before_unload=True)
    with page.expect_event("dialog"):
        page.get_by_role("link", name="Projects").first.click()
    assert asked == ["beforeunload", "confirm"]
    editor.press("Control+Enter")
    expect(notice).to_contain_text("Not submitted: the server did not accept it")
    page.context.set_offline(False)
    editor.expect_saved()

    editor.press("End ArrowUp ArrowUp a ArrowDown Control+Enter")
    expect(notice).to_have_text("Not submitted. Finish the link with Enter, or cancel it with Esc.")
    editor.press("Escape")

    # While a Submit waits for a slow server, a key that was meant for the next task changes this one.
    held = []
    page.route("**/drafts", lambda route: held.append(route), times=1)
    with page.expect_request("**/drafts"):
        editor.press("Control+Enter")
    expect(notice).to_have_text("Submitting…")
    editor.press("Home 7")
    held.pop().continue_()
    expect(notice).to_contain_text("Not submitted: the marks changed", timeout=PATIENCE)
    editor.press("Control+z")
    editor.expect_saved()

    # The connection drops after the draft is saved, and before the Submit.
    page.route("**/annotations*", lambda route: route.abort(), times=1)
    editor.press("Home Control+Enter")
    expect(notice).to_contain_text("Not submitted: the server did not accept it", timeout=PATIENCE)
    editor.press("End ArrowUp 8")
    editor.expect_saved()
    (draft,) = lead.call("GET", f"tasks/{lead.tasks(queue)[0]['id']}/drafts")
    assert ["Summary"] in [item.get("value", {}).get("labels") for item in draft["result"]]
    editor.submit()

    assert annotate("pull")["new"] == 1
    (mine,) = store.annotations("lead")
    assert (content(mine), mine.audit.comment) == (content(marks(letters="DIIVRS")), "just 1 comment")
    assert lead.export(queue)[0]["drafts"] == []


def test_an_older_tab_does_not_save_over_newer_work(annotate, store, open_queue, lead):
    fill(store, 2)
    (queue,) = annotate("push", "--blind", 0)["queues"]
    old, new = open_queue(queue, LiveEditor), open_queue(queue, LiveEditor)
    task = lead.tasks(queue)[0]

    def saved():
        """The first node's label in each draft."""
        return [d["result"][0]["value"]["labels"][0] for d in lead.call("GET", f"tasks/{task['id']}/drafts")]

    def choose(editor, words):
        editor.page.get_by_role("dialog", name="newer work").get_by_role("button", name=words).click()

    # Neither tab had a draft, and the first reply is lost: a tab's own save is no newer work.
    new.page.route(
        "**/drafts", lambda r: r.fallback() if r.request.method == "GET" else (r.fetch(), r.abort())
    )
    new.press("7")
    new.expect_saved("failed")
    new.expect_saved()
    old.press("8")
    old.expect_saved("failed")
    old.press("Space Enter")
    assert saved() == ["Irrelevant"]
    with old.page.expect_navigation():
        choose(old, "Load the newer work")
    old.ready()
    assert old.tags[0] == "Irrelevant"

    # They share a draft now. A Submit without an edit would replace it too.
    new.press("Home 8")
    new.expect_saved()
    old.press("Control+Enter")
    expect(old.page.locator(".cg-notice")).to_contain_text("this task has newer work", timeout=PATIENCE)
    assert saved() == ["Summary"]
    choose(old, "Replace it")
    old.expect_saved()
    assert saved() == ["Irrelevant"]

    # So would Label Studio's arrow, which puts a task off.
    new.page.get_by_test_id("next-task").click()
    expect(new.block(1)).to_contain_text("Irrelevant", timeout=PATIENCE)
    assert saved() == ["Irrelevant"]
    new.ready()
    new.page.get_by_test_id("next-task").click()
    new.page.wait_for_function("id => Htx.task?.id > id", arg=task["id"])

    # Work that was submitted is newer too.
    lead.submit(task, draft_id=lead.call("GET", f"tasks/{task['id']}/drafts")[0]["id"])
    old.press("Home 9")
    old.expect_saved("failed")
    expect(old.page.get_by_role("dialog", name="newer work")).to_be_visible()
    assert saved() == []


def test_on_a_long_task_all_that_is_in_sight_follows_a_key_at_once(annotate, store, open_queue):
    text = "\n".join(rf"Step {number} gives $\frac{{{number}}}{{2}}$." for number in range(90))
    nodes = [Node(start=start, end=end, label=Label.REPETITION) for start, end in cut(text)]
    links = [Link(source=i, kind="repeats", target=i - 1) for i in range(1, 90)]
    store.add_traces([square(reasoning=text)])
    store.add_annotations([marks(nodes=nodes, links=links, path=(0,), path_ends_at="reply")])
    editor = open_queue(annotate("push", "--blind", 0)["queues"][0], LiveEditor)
    page = editor.page
    editor.click(3)
    # The keys and the reading share one turn of the page, so nothing that is drawn later can count.
    read = """keys => {
      for (const key of keys) document.body.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
      const blocks = [...document.querySelectorAll(".cg-block")].filter((block) => {
        const {top, bottom} = block.getBoundingClientRect();
        return bottom > 200 && top < innerHeight;
      });
      return blocks.map((block) => [...block.children].slice(0, 3).map((part) => part.textContent));
    }"""

    def row(number, joins):
        return [
            str(number),
            f"Step {number + joins - 1} gives {number + joins - 1}2.",
            f"Repetitionrepeats {number - 1}",
        ]

    assert page.evaluate(read, ["j"])[2:15] == [row(number, 1) for number in range(3, 16)]
    assert page.evaluate(read, ["j", "End"])[-8:] == [row(number, 2) for number in range(81, 89)]
    expect(page.locator(".cg-number")).to_have_text([str(number) for number in range(1, 89)])
    last = page.locator(".cg-links .cg-line").last
    expect(last).to_have_text("88repeats 87Step 88 gives 882.")
    assert last.locator("mfrac").count() == 1

    page.locator(".cg-graph").evaluate("graph => graph.scrollTo(0, graph.scrollHeight)")
    page.locator(".cg-graph [data-index='85'] text").first.click()
    assert editor.selected == 86
    editor.press("a")
    assert editor.notice.startswith("Node 86 repeats 85 Step 86 gives 862.? Enter")
    editor.press("Escape")
    assert "Step" not in editor.notice


def test_a_key_cannot_change_the_old_copy_of_a_task_that_is_loading(annotate, store, open_queue, lead):
    fill(store, 2)
    (queue,) = annotate("push", "--blind", 0)["queues"]
    first, second = (task["id"] for task in lead.tasks(queue))
    editor = open_queue(queue, LiveEditor)
    page, notice, held = editor.page, editor.page.locator(".cg-notice"), []

    def click_in_list(task, loaded=True, ready=editor.ready):
        page.locator(".lsf-table-row").get_by_text(str(task), exact=True).first.click()
        page.wait_for_function(
            "([id, busy]) => Htx.task.id === id && !Htx.isLoading && dataManager.store.loadingData === busy",
            arg=[task, not loaded],
        )
        ready()

    page.goto(queue["link"].replace("labeling=1", f"task={first}"))
    editor.ready()
    editor.press("7")
    editor.expect_saved()
    click_in_list(second)

    # Until the server answers, Label Studio shows the task as it was before that edit.
    page.route(f"**/api/tasks/{first}?*", lambda route: held.append(route), times=1)
    click_in_list(first, loaded=False)
    editor.press("End ArrowUp 8")
    expect(notice).to_have_text("Not changed: the task is still loading.")
    assert not any("Summary" in tag for tag in editor.tags)
    held.pop().continue_()
    expect(editor.block(1)).to_contain_text("Irrelevant", timeout=PATIENCE)
    (draft,) = lead.call("GET", f"tasks/{first}/drafts")
    labels = [item["value"]["labels"] for item in draft["result"] if item["type"] == "labels"]
    assert labels[::5] == [["Irrelevant"], ["Final"]]

    page.get_by_role("button", name="Use the plain screen").click()
    click_in_list(second, ready=editor.settle)
    page.route(f"**/api/tasks/{first}?*", lambda route: held.append(route), times=1)
    click_in_list(first, loaded=False, ready=editor.settle)
    tag = page.locator(".cot [data-label]").first
    expect(tag).to_have_attribute("data-label", "1:Irrelevant", timeout=PATIENCE)
    editor.press("Alt+. 8")
    editor.settle()
    assert tag.get_attribute("data-label") == "1:Irrelevant" and not tag.is_visible()
    held.pop().continue_()
    expect(tag).to_be_visible(timeout=PATIENCE)


def test_a_long_trace_that_was_sent_back(annotate, store, open_queue, lead):
    fill(store, 1)
    (queue,) = annotate("push", "--blind", 1, "--length-cap", 100)["queues"]
    span = {"start": SPANS[5][0], "end": SPANS[5][1], "labels": ["Node"]}
    lead.submit(
        lead.tasks(queue)[0],
        [{"id": "x", "from_name": "label", "to_name": "cot", "type": "labels", "value": span}],
    )
    assert "no verdict and is off the SEP" in annotate("pull")["faults"][0]["message"]

    editor = open_queue(queue, LiveEditor)
    assert editor.texts == list(SENTENCES) and "▶ This mark has no verdict" in editor.block(6).text_content()
    assert editor.block(6).text_content().count("This mark has no verdict") == 1
    editor.press("1 ArrowDown ArrowDown Space c n x")
    assert editor.tags == ["", "", "✓ correct, SEP", "", "", "✗ incorrect"]
    editor.press("n x")
    editor.submit()
    annotate("pull")
    nodes = [
        Node(start=SPANS[i][0], end=SPANS[i][1], answer=a) for i, a in ((2, "correct"), (5, "incorrect"))
    ]
    wanted = marks(nodes=nodes, links=[], path=(0,), layers=("answers", "path"), final_verdict="incorrect")
    assert [content(mine) for mine in store.annotations("lead")] == [content(wanted)]


def test_a_draft_of_0_1_0_goes_on_and_the_plain_screen_takes_over_from_a_failure(
    annotate, store, open_queue, lead
):
    fill(store, 1)
    (queue,) = annotate("push", "--blind", 0)["queues"]
    project, (task,) = f"projects/{project_of(queue)}", lead.tasks(queue)
    old = (Path(__file__).parent / "fixtures" / "config-0.1.0.xml").read_text(encoding="utf-8")
    lead.call("PATCH", project, {"label_config": old})
    lead.call(
        "PATCH", f"tasks/{task['id']}/", {"data": {k: v for k, v in task["data"].items() if k != "reading"}}
    )
    lead.call(
        "POST", f"tasks/{task['id']}/drafts", {"result": joined(prefilled(task), "n1"), "lead_time": 100}
    )

    editor = open_queue(queue, LiveEditor)
    page = editor.page
    assert editor.tags[0] == "Deconstruction, SEP" and editor.tags[3] == "Repetition, repeats 1"
    editor.press("b Enter w")
    editor.expect_saved()
    annotate("pull")
    assert lead.call("GET", project)["label_config"].strip() == labelling_config().strip()

    editor.press("End ArrowUp")
    page.evaluate("() => { document.createElement = () => { delete document.createElement; throw 'fault' } }")
    editor.press("8")
    expect(page.get_by_role("alert").filter(has_text="The live screen failed")).to_be_visible()
    expect(page.locator("#Relations-draggable")).to_be_visible(timeout=PATIENCE)
    plain = Editor.__new__(Editor)
    plain.page, plain.link = page, editor.link
    expect(page.locator(".cot [data-label]").last).to_have_attribute(
        "data-label", "6:Summary", timeout=PATIENCE
    )
    with page.expect_response(lambda r: "draft" in r.url and "Irrelevant" in r.request.post_data):
        plain.mark(1, "7")

    def as_another_version(route):
        route.fulfill(body=route.fetch().text().replace(VERSION, "0.0.0"), content_type="text/javascript")

    page.route("**/cotgold/live.js", as_another_version)
    plain.reopen()
    assert page.locator(".cg-screen").count() == 0 and plain.tags[0] == "Irrelevant"
    plain.submit()
    annotate("pull")
    (mine,) = store.annotations("lead")
    assert [node.label for node in mine.nodes[::5]] == [Label.IRRELEVANT, Label.SUMMARY]
    assert (mine.path, mine.links[1]) == ((1, 2), Link(source=4, kind="repeats", target=0))
    assert mine.audit.seconds > 100

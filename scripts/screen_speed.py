"""Times keys on a task of 200 nodes, on the live screen and on the plain one, in real Label Studio.

A key's delay runs from its event to the end of the frame that shows its effect. "On screen" is the browser's
own figure, in steps of 8 ms, which runs until the pixels are handed to the display. The CPU time of the
page's thread is given too, since other programs on the machine disturb it less. An edit has reached the
draft when the server has answered a save that contains it. Nodes outside the window are drawn in the next
pause. The timed keys leave no such pause, so that frame is timed separately.

It exits with 1 if one of these is true on the live screen: over 5% of the common keys take over 100 ms; the
median for one kind of key, or for the frame in the pause, is over 100 ms; an edit takes over a second to
reach the draft.
"""

import argparse
import shutil
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from playwright.sync_api import Page, sync_playwright

from cotgold import Workspace
from schemas.annotation import Annotation, Link, Node
from schemas.taxonomy import LINK_KINDS_OF, Label, Sublabel
from schemas.trace import Trace

LIMIT_MS = 100
DRAFT_LIMIT_MS = 1000
ROUND = (Label.INFERENCE, Label.INFERENCE, Label.VERIFICATION, Label.REPETITION)
LIVE_KEYS = (
    *("ArrowDown", "7", "Shift+T", "c", "Space", "u", "j"),
    *("b", "Enter", "a", "Enter", "Control+z", "ArrowDown"),
)
# These jump far, redraw every formula, or renumber from the top.
RARE_KEYS = ("m", "m", "End", "n", "Home", "PageDown", "j", "Control+z", "Control+y", "Control+z")
PLAIN_KEYS = ("Alt+.", "7", "Shift+2", "t", "c")

# A task that is posted from a frame's callback runs once that frame is laid out and painted.
WATCH = """
Object.assign(window, { presses: [], handled: new Map(), delays: [], onScreen: {}, saves: [] });
addEventListener("keydown", (event) => {
  if (["Shift", "Control", "Alt"].includes(event.key)) return;
  presses.push(event.timeStamp);
  handled.set(event.timeStamp, performance.now());
  requestAnimationFrame(() => setTimeout(() => delays.push(performance.now() - event.timeStamp)));
}, true);
new PerformanceObserver((found) => {
  for (const { name, startTime, duration } of found.getEntries()) {
    if (name === "keydown") onScreen[startTime] = duration;
  }
}).observe({ type: "event", durationThreshold: 16 });
const send = fetch;
window.fetch = async (address, options) => {
  const sent = performance.now();
  const reply = await send(address, options);
  if (reply.ok && options?.body && /drafts/.test(address)) saves.push([sent, performance.now()]);
  return reply;
};
"""
LONGEST_FRAME = """async () => {
  const frame = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  await frame();
  let longest = 0;
  for (const end = performance.now() + 1000; performance.now() < end; ) {
    const start = performance.now();
    await frame();
    longest = Math.max(longest, performance.now() - start);
  }
  return longest;
}"""
RESULT = "Htx.annotationStore.selected.serializeAnnotation()"

Times = dict[str, list[float]]


def long_task(size: int) -> tuple[Trace, Annotation]:
    """Each node has two sentences and a formula, and half of the nodes have a link."""
    text, nodes, links = "", [], []
    for i in range(size):
        step = rf"Step {i} gives $\frac{{{i}}}{{2}} + x^2$. That is used below."
        label = ROUND[i % len(ROUND)]
        sublabel = Sublabel.COMPUTATION if label == Label.INFERENCE else None
        nodes.append(Node(start=len(text), end=len(text) + len(step), label=label, sublabel=sublabel))
        links += [Link(source=i, kind=kind, target=i // 2) for kind in LINK_KINDS_OF.get(label, ())[:1]]
        text += f"{step}\n"
    trace = Trace(id="long", question="What is x?", reasoning=text, response="It is 2.", reference="2")
    marks = {"nodes": nodes, "links": links, "path": range(0, size, 4), "path_ends_at": "reply"}
    who = {"trace_id": trace.id, "annotator": "scripted", "annotator_kind": "judge"}
    return trace, Annotation.model_validate({**who, **marks, "final_verdict": "correct"})


def delays(page: Page, keys: Sequence[str], shown: str) -> Times:
    """Each key must change the element `shown`, or its delay would mean nothing."""
    tools = page.context.new_cdp_session(page)
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def busy() -> float:
        metrics = tools.send("Performance.getMetrics")["metrics"]
        return 1000 * float(next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration"))

    page.wait_for_timeout(3000)
    page.evaluate("presses.length = delays.length = 0")
    work, edits, result = [], [], page.evaluate(f"JSON.stringify({RESULT})")
    for count, key in enumerate(keys, 1):
        before, started = page.inner_html(shown), busy()
        page.keyboard.press(key)
        page.wait_for_function("count => delays.length === count", arg=count)
        work.append(busy() - started)
        page.wait_for_timeout(100)
        if page.inner_html(shown) == before:
            raise SystemExit(f"Key {count}, {key}, had no effect.")
        previous, result = result, page.evaluate(f"JSON.stringify({RESULT})")
        edits += [page.evaluate("presses.at(-1)")] if result != previous else []
    # The browser reports no key that took under 16 ms.
    on_screen = page.evaluate("presses.map(time => onScreen[time] ?? 16)")
    return {"delay": page.evaluate("delays"), "on screen": on_screen, "CPU": work, "edits": edits}


def catch_up_delays(page: Page) -> list[float]:
    """The longest frame in the pause after each edit that renumbers every node. A key would wait for it."""
    page.keyboard.press("Home")
    page.keyboard.press("ArrowDown")
    longest = []
    for key in ("j", "Control+z") * 5:
        page.keyboard.press(key)
        longest.append(page.evaluate(LONGEST_FRAME))
    return longest


def draft_delays(page: Page, edits: list[float]) -> list[float]:
    """The time until the draft is saved, for the edits at these times and for each letter of a comment."""
    page.get_by_label("Comment", exact=True).click()
    page.evaluate("presses.length = 0")
    page.keyboard.type("a comment that is typed without a pause", delay=80)
    page.wait_for_selector(".cg-saved[data-state=saved]")
    drafts = page.evaluate("fetch(`/api/tasks/${Htx.task.id}/drafts`).then(reply => reply.json())")
    if [draft["result"] for draft in drafts] != [page.evaluate(RESULT)]:
        raise SystemExit("The server's draft differs from the screen.")
    saves, handled = page.evaluate("saves"), dict(page.evaluate("[...handled]"))
    # A save that left while a key was still waiting for the page does not contain its edit.
    return [
        min(done for sent, done in saves if sent > handled[at]) - at
        for at in edits + page.evaluate("presses")
    ]


def spread(times: Sequence[float]) -> str:
    median, high, worst = np.percentile(times, [50, 95, 100])
    return f"median {median:.0f} ms, 95% {high:.0f} ms, worst {worst:.0f} ms"


def report(live: Times, rare: Times, plain: Times, pauses: list[float], drafts: list[float]) -> bool:
    """Prints the delays, and returns whether all are within the limits."""
    for measure in ("delay", "on screen", "CPU"):
        for name, times in (("live", live), ("live, rare keys", rare), ("plain", plain)):
            print(f"{measure}, {name}: {spread(times[measure])}")
        print(f"{measure}, live to plain: {np.median(live[measure]) / np.median(plain[measure]):.2f}")
    medians = []
    for keys, times in ((LIVE_KEYS, live), (RARE_KEYS, rare)):
        for place, key in enumerate(keys):
            delay, work = (np.median(times[measure][place :: len(keys)]) for measure in ("delay", "CPU"))
            name = f"{key} after {keys[place - 1]}"
            print(f"  {name:26} median delay {delay:3.0f} ms, CPU {work:3.0f} ms")
            medians.append(delay)
    print(f"catching up in a pause: {spread(pauses)}")
    medians.append(np.median(pauses))
    print(f"to the draft, {len(drafts)} edits: {spread(drafts)}")
    return max(np.percentile(live["delay"], 95), *medians) <= LIMIT_MS and max(drafts) <= DRAFT_LIMIT_MS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=200)
    trace, annotation = long_task(parser.parse_args().nodes)
    with TemporaryDirectory() as folder, Workspace(Path(folder)) as space, sync_playwright() as playwright:
        labels = Path(folder, "labels.jsonl")
        labels.write_text(annotation.model_dump_json(), encoding="utf-8")
        space.add_traces([trace])
        space.import_labels(labels)
        with space.studio(port=0) as studio:
            (queue,) = space.audit.push(
                judge=annotation.annotator, blind=0, length_cap=len(trace.reasoning)
            ).queues
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 1440, "height": 900})
            page.set_default_timeout(300_000)
            page.add_init_script(WATCH)
            page.goto(str(queue.link))
            page.fill("#email", studio.email)
            page.fill("#password", studio.password)
            page.keyboard.press("Enter")
            page.locator(".cg-block").nth(len(annotation.nodes) // 4).click()
            live = delays(page, LIVE_KEYS * 10, ".cg-screen")
            rare = delays(page, RARE_KEYS * 5, ".cg-screen")
            pauses = catch_up_delays(page)
            drafts = draft_delays(page, live["edits"] + rare["edits"])

            page.route("**/cotgold/live.js", lambda route: route.abort())
            page.on("dialog", lambda dialog: dialog.accept())
            page.goto(str(queue.link))
            page.locator(".cot .htx-highlight").first.click()
            plain = delays(page, PLAIN_KEYS * 3, ".screen")

    raise SystemExit(int(not report(live, rare, plain, pauses, drafts)))


if __name__ == "__main__":
    main()

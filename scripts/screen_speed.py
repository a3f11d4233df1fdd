"""Times keys on a task of 200 nodes, on the live screen and on the plain one, in real Label Studio.

A key's delay runs from its event to the end of the frame that shows its effect. The exit code is 1 if more
than one key in twenty takes over 100 ms on the live screen. The CPU time of the page's thread is given too,
since other programs on the machine disturb it less.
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
ROUND = (Label.INFERENCE, Label.INFERENCE, Label.VERIFICATION, Label.REPETITION)
LIVE_KEYS = (
    *("ArrowDown", "7", "Shift+T", "c", "Space", "u", "j"),
    *("b", "Enter", "a", "Enter", "Control+z", "ArrowDown"),
)
PLAIN_KEYS = ("Alt+.", "7", "Shift+2", "t", "c")

# A task that is posted from a frame's callback runs once that frame is laid out and painted.
WATCH = """
window.delays = [];
addEventListener("keydown", (event) => {
  if (["Shift", "Control", "Alt"].includes(event.key)) return;
  requestAnimationFrame(() => setTimeout(() => delays.push(performance.now() - event.timeStamp)));
}, true);
"""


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


def delays(page: Page, keys: Sequence[str], shown: str) -> dict[str, list[float]]:
    """Each key must change what `shown` holds, or its delay would mean nothing."""
    tools = page.context.new_cdp_session(page)
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def busy() -> float:
        metrics = tools.send("Performance.getMetrics")["metrics"]
        return 1000 * float(next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration"))

    page.wait_for_timeout(3000)
    work = []
    for count, key in enumerate(keys, 1):
        before, started = page.inner_html(shown), busy()
        page.keyboard.press(key)
        page.wait_for_function("count => delays.length === count", arg=count)
        work.append(busy() - started)
        page.wait_for_timeout(100)
        if page.inner_html(shown) == before:
            raise SystemExit(f"Key {count}, {key}, had no effect.")
    return {"delay": page.evaluate("delays"), "CPU": work}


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

            page.route("**/cotgold/live.js", lambda route: route.abort())
            page.on("dialog", lambda dialog: dialog.accept())
            page.goto(str(queue.link))
            page.locator(".cot .htx-highlight").first.click()
            plain = delays(page, PLAIN_KEYS * 3, ".screen")

    for measure in live:
        for name, found in (("live", live[measure]), ("plain", plain[measure])):
            median, high, worst = np.percentile(found, [50, 95, 100])
            print(f"{measure}, {name}: median {median:.0f} ms, 95% {high:.0f} ms, worst {worst:.0f} ms")
        print(f"{measure}, live to plain: {np.median(live[measure]) / np.median(plain[measure]):.2f}")
    raise SystemExit(int(np.percentile(live["delay"], 95) > LIMIT_MS))


if __name__ == "__main__":
    main()

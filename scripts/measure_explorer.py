"""Times the report's explorer with 2,000 and with 20,000 traces, in Chromium.

python scripts/measure_explorer.py

The traces are copies of the examples. Only their number matters here, since text loads a chunk at a time.
"""

import json
import shutil
import statistics
import tempfile
from itertools import cycle
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from benchmark.analyses import Profiles
from benchmark.explorer import Explorer
from benchmark.judges import rank_judges
from benchmark.models import rank_observations
from benchmark.observations import observe
from benchmark.records import BoardSettings
from benchmark.site import HELD_IN_PAGE, Site
from schemas.annotation import Annotation
from schemas.trace import Trace

EXAMPLES = Path(__file__).parent.parent / "examples"
SIZES = (2_000, 20_000)
MODELS = 20
REPEATS = 5
ACTIONS = {
    "Open the explorer": "location.hash = '#traces'",
    "Search": "set('text', 'how many')",
    "Clear the search": "set('text', '')",
    "Sort by R": "set('order', 'highR')",
    "Open a trace from another chunk": "location.hash = '#traces?id=1999'",
}
# Resolves once the trace that the address names has been painted.
TIMED = """async () => {
  const set = (name, value) => {
    const field = document.getElementById("filters").elements[name];
    field.value = value;
    field.dispatchEvent(new Event("input", { bubbles: true }));
  };
  const frame = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  const wanted = () => new URLSearchParams(location.hash.split("?")[1]).get("id") || "0";
  const start = performance.now();
  ACTION;
  do await frame(); while (document.querySelector(".facts span")?.textContent !== wanted());
  return performance.now() - start;
}"""


def write_site(folder: Path, size: int) -> Path:
    traces, labels = (
        [json.loads(line) for line in (EXAMPLES / name).read_text(encoding="utf-8").splitlines()]
        for name in ("traces.jsonl", "annotations.jsonl")
    )
    by_id = {line["trace_id"]: Annotation(**line) for line in labels}
    site, observations = Site(folder, HELD_IN_PAGE + 1), []
    explorer = Explorer(site.keep, {})
    for number, line in zip(range(size), cycle(traces), strict=False):
        question, model = divmod(number, MODELS)
        own = {"id": str(number), "model": f"model-{model}", "question_id": str(question)}
        trace = Trace(**line | own | {"question": f"{question}. {line['question']}"})
        observations.append(observe(trace, by_id[line["id"]], str(question), BoardSettings()))
        explorer.add(trace, by_id[line["id"]], observations[-1])
    board = rank_observations(observations, "example-labels")
    return site.finish(board, rank_judges([], [], {}), observations, Profiles(), explorer)


def milliseconds(page: Page, report: Path) -> list[float]:
    runs = []
    for _ in range(REPEATS):
        page.goto("about:blank")
        page.goto(report.as_uri())
        runs.append([page.evaluate(TIMED.replace("ACTION", action)) for action in ACTIONS.values()])
    return [statistics.median(times) for times in zip(*runs, strict=True)]


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        reports = [write_site(Path(scratch, str(size)), size) for size in SIZES]
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        small, large = (milliseconds(page, report) for report in reports)
    print(f"| Action | {SIZES[0]:,} traces | {SIZES[1]:,} traces | Ratio |\n|---|--:|--:|--:|")
    for action, few, many in zip(ACTIONS, small, large, strict=True):
        print(f"| {action} | {few:.0f} ms | {many:.0f} ms | {many / few:.1f} |")


if __name__ == "__main__":
    main()

"""Rewrites what the docs show of the benchmark, after a change to the judge or the report.

python scripts/document_benchmark.py [--data DIR]

It takes the report's screenshots, of the examples. With --data it also rewrites the economy leaderboard.
"""

import argparse
import re
import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmark.boards import model_leaderboard
from benchmark.markdown import to_markdown
from benchmark.report import build_report
from cotgold.importing.labels import import_labels
from cotgold.importing.traces import import_traces
from cotgold.pool.run import run_judge
from cotgold.store import Store
from judger.loading import load_judge

ROOT = Path(__file__).parent.parent
PAGE = ROOT / "docs" / "leaderboards.md"
GENERATED = re.compile(r"(?<=<!-- economy: start -->\n).*(?=<!-- economy: end -->)", re.DOTALL)


def judge(store: Store, traces: Path) -> None:
    import_traces(store, [traces])
    run_judge(store, load_judge("local"), "local")


def write_leaderboard(store: Store, data: Path) -> None:
    judge(store, data / "traces" / "economy.jsonl")
    table = to_markdown(model_leaderboard(store))
    PAGE.write_text(GENERATED.sub(lambda _: table, PAGE.read_text(encoding="utf-8")), encoding="utf-8")


def take_screenshots(store: Store) -> None:
    judge(store, ROOT / "examples" / "traces.jsonl")
    import_labels(store, [ROOT / "examples" / "annotations.jsonl"])
    labelled = build_report(store, "example-labels", store.folder / "labelled").path
    judged = build_report(store, "local", store.folder / "judged", gold="example-labels").path
    views = {
        "leaderboard": (judged, "models", 1280, 630),
        "charts": (judged, "charts", 1000, 1590),
        "explorer": (labelled, "traces?id=divisors-verbose", 1280, 860),
        "gold": (judged, "traces?id=van-distilled", 1280, 760),
    }
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(
            device_scale_factor=1.5
        )
        for name, (report, address, width, height) in views.items():
            page.set_viewport_size({"width": width, "height": height})
            page.goto(f"{report.as_uri()}#{address}")
            page.wait_for_selector(".graph circle" if address.startswith("traces") else f"#view-{address}")
            page.screenshot(path=ROOT / "docs" / "images" / f"report-{name}.png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    data = parser.parse_args().data
    with tempfile.TemporaryDirectory() as scratch:
        with Store(Path(scratch, "examples")) as store:
            take_screenshots(store)
        if data:
            with Store(Path(scratch, "economy")) as store:
                write_leaderboard(store, data)


if __name__ == "__main__":
    main()

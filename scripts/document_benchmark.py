"""Takes the report's screenshots for the docs, of the examples, after a change to the judge or the report.

python scripts/document_benchmark.py
"""

import argparse
import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmark.report import build_report
from cotgold.importing.labels import import_labels
from cotgold.importing.traces import import_traces
from cotgold.pool.run import run_judge
from cotgold.store import Store
from judger.loading import load_judge

ROOT = Path(__file__).parent.parent


def take_screenshots(store: Store) -> None:
    import_traces(store, [ROOT / "examples" / "traces.jsonl"])
    run_judge(store, load_judge("local"), "local")
    import_labels(store, [ROOT / "examples" / "annotations.jsonl"])
    labelled = build_report(store, "example-labels", store.folder / "labelled").path
    judged = build_report(store, "local", store.folder / "judged", gold="example-labels").path
    views = {
        "leaderboard": (judged, "models", 1280, 720),
        "charts": (judged, "charts", 1000, 1590),
        "explorer": (labelled, "traces?id=divisors-verbose", 1280, 860),
        "gold": (judged, "traces?domain=general&id=van-distilled", 1280, 760),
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
    argparse.ArgumentParser(description=__doc__).parse_args()
    with tempfile.TemporaryDirectory() as scratch, Store(Path(scratch)) as store:
        take_screenshots(store)


if __name__ == "__main__":
    main()

"""Makes the fixture of the current release format, which test_format.py opens in every later version.

python -m tests.release.snapshot

The judge and the annotators in it are scripted.
"""

import shutil
import tempfile
from pathlib import Path

from cotgold.store import Store
from release.manifest import FORMAT
from release.versions import build_release
from schemas.annotation import Failure
from tests.release.workspaces import TRACES, A, B, add, by_person, judged

LENGTH_CAP = 12_000


def write_fixture(target):
    """A release with every subset: blind and assisted gold, silver, people's labels and a failure."""
    with tempfile.TemporaryDirectory() as folder, Store(Path(folder)) as store:
        judged(store, ["dice-verbose", "van-concise"])
        add(store, [TRACES["van-verbose"]])
        store.add_failures(
            [Failure(trace_id="van-verbose", annotator="judge-1", stage="classify", reason="")]
        )
        blind = [by_person("dice-verbose", name, core=True, length_cap=LENGTH_CAP) for name in (A, B)]
        assisted = by_person(
            "van-concise", A, condition="assisted", seeded_by="judge-1", length_cap=LENGTH_CAP
        )
        add(store, [*blind, assisted])
        build_release(store, "1.0")
        # A second version also has the changes since the first.
        shutil.make_archive(str(target.with_suffix("")), "zip", build_release(store, "1.1").folder)


if __name__ == "__main__":
    fixture = Path(__file__).with_name(f"format-{FORMAT}.zip")
    if fixture.exists():
        raise SystemExit(f"{fixture} exists. Delete it first, but only if its format has not been released.")
    write_fixture(fixture)

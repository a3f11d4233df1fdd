import re

import pytest

from scripts import embedded_quality, manipulations
from scripts.doc_sections import MEASUREMENTS, filled, write_sections
from scripts.llm_stand_in import read_pairs
from tests.support import EXAMPLES

TEXT = "# T\n<!-- a: start -->\nold a\n<!-- a: end -->\nText\n<!-- b: start -->\nold\n\nb\n<!-- b: end -->\n"


@pytest.fixture
def page(tmp_path):
    path = tmp_path / "page.md"
    path.write_text(TEXT, encoding="utf-8")
    return path


def test_only_the_given_sections_are_written(page):
    write_sections(page, {"a": r"new \[\1\]"})
    assert page.read_text(encoding="utf-8") == TEXT.replace("old a", r"new \[\1\]")


def test_a_section_without_marks_is_an_error_and_nothing_is_written(page):
    with pytest.raises(SystemExit, match="<!-- c: start -->"):
        write_sections(page, {"a": "new", "c": "lost"})
    assert page.read_text(encoding="utf-8") == TEXT


def test_a_page_with_one_writer_needs_every_section(page):
    with pytest.raises(KeyError, match="b"):
        filled(page, {"a": "new"})


def parts(page):
    """The page's generated sections by name, and the text around them under the name "prose"."""
    pieces = re.split(r"<!-- (\w+): start -->(.*?)<!-- \1: end -->", page.read_text("utf-8"), flags=re.DOTALL)
    return dict(zip(pieces[1::3], pieces[2::3], strict=True)) | {"prose": pieces[::3]}


@pytest.mark.parametrize(
    ("script", "stand_ins", "own"),
    [
        (manipulations, {"MANIPULATIONS": manipulations.MANIPULATIONS[:1]}, {"manipulations"}),
        (embedded_quality, {"GROUPS": {"all": lambda trace: True}}, {"groups", "details", "labels"}),
    ],
    ids=["manipulations", "embedded_quality"],
)
def test_each_script_writes_only_its_own_tables(script, stand_ins, own, page, monkeypatch):
    page.write_bytes(MEASUREMENTS.read_bytes())
    pairs = read_pairs([EXAMPLES / "traces.jsonl"], EXAMPLES / "annotations.jsonl")
    examples = [(trace, labels) for trace, labels in pairs if not trace.tests][:4]
    for name, value in (stand_ins | {"MEASUREMENTS": page, "open_pairs": lambda _: examples}).items():
        monkeypatch.setattr(script, name, value)
    monkeypatch.setattr("sys.argv", ["script", "--write"])
    script.main()
    before, after = parts(MEASUREMENTS), parts(page)
    assert {name for name in before if before[name] != after[name]} == own

"""Fills the sections of a doc that a script writes. Each is between the marks NAME: start and NAME: end."""

import re
from collections.abc import Mapping
from pathlib import Path

from schemas.files.atomic import write_file

MEASUREMENTS = Path(__file__).parents[1] / "docs" / "measurements.md"
_SECTION = re.compile(r"(<!-- (\w+): start -->\n)(.*?)(<!-- \2: end -->)", re.DOTALL)


def filled(page: Path, sections: Mapping[str, str]) -> str:
    """The page's text with these sections. Every section of the page must be given."""
    text = page.read_text(encoding="utf-8")
    return _SECTION.sub(lambda found: f"{found[1]}{sections[found[2]]}\n{found[4]}", text)


def write_sections(page: Path, sections: Mapping[str, str]) -> None:
    """Replaces these sections in a page that several scripts write to. Its other sections do not change."""
    found = _SECTION.finditer(page.read_text(encoding="utf-8"))
    present = {each[2]: each[3].removesuffix("\n") for each in found}
    if missing := [name for name in sections if name not in present]:
        marks = f"<!-- {missing[0]}: start --> and <!-- {missing[0]}: end -->"
        raise SystemExit(f"Nothing was written, because {page} lacks the lines {marks}. Add them.")
    write_file(page, filled(page, {**present, **sections}))

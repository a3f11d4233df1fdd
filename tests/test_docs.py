import re
import shlex

import pytest
from typer.main import get_command

from cotgold.cli import app
from scripts import write_commands
from tests.support import ROOT

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/*.md")]
each_page = pytest.mark.parametrize("text_file", sorted(PAGES), ids=lambda page: str(page.relative_to(ROOT)))


def read(page):
    return page.read_text(encoding="utf-8")


def test_the_command_reference_is_current():
    assert read(write_commands.PAGE) == write_commands.render(), "run python scripts/write_commands.py"


def anchors(page):
    titles = re.findall(r"^#+ (.*)", read(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


@each_page
def test_links_and_scripts_exist(text_file):
    broken = [name for name in re.findall(r"scripts/\w+\.py", read(text_file)) if not (ROOT / name).exists()]
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", read(text_file)):
        target = text_file.parent / name if name else text_file
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{name}#{anchor}")
    assert broken == []


@each_page
def test_commands_use_real_names_and_flags(text_file):
    unknown, pieces = [], read(text_file).replace("\\\n", " ").split("```")
    inline = re.findall(r"`cotgold ([^`]+)`", " ".join(pieces[::2]))
    for line in inline + re.findall(r"(?:^ *|dev\.py )cotgold (.+)", "\n".join(pieces[1::2]), re.MULTILINE):
        command, words = get_command(app), shlex.split(line, comments=True)
        while words and hasattr(command, "commands") and not words[0].startswith("-"):
            command = command.commands[words.pop(0)]
        flags = {"--help", *(flag for each in command.params for flag in (*each.opts, *each.secondary_opts))}
        unknown += [f"{line}: {word}" for word in words if re.match("--?[a-z]", word) and word not in flags]
    assert unknown == []

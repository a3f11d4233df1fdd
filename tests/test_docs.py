import re
import shlex
import tomllib

import pytest
import yaml
from typer.main import get_command

from cotgold.cli import app
from scripts import write_commands, write_guides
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


def test_the_readme_and_the_guides_are_short():
    assert sum(len(read(page).split()) for page in [ROOT / "README.md", *write_guides.PAGES]) < 9000


# The other guides download the open set.
@pytest.mark.parametrize("name", ["tutorial", "guides/measure", "guides/llm-judge", "guides/release"])
def test_a_guide_shows_what_its_commands_print(name):
    page = ROOT / "docs" / f"{name}.md"
    # A release's digest covers the versions of the libraries that wrote it.
    shown, printed = (
        re.sub(r"\b[0-9a-f]{64}\b", "", text) for text in (read(page), write_guides.render(page))
    )
    assert shown == printed, "run python scripts/write_guides.py"


def test_only_the_shown_output_of_a_guide_is_written(tmp_path):
    def guide(first, second):
        return (
            "<!-- skip -->\n```sh\nfalse\n```\n\n<!-- run: echo hidden > file -->\n\n"
            f"```sh\nexport WORD=kept\ncat file\n```\n\n```text\n{first}```\n\n"
            f"<!-- lines: 1 -->\n```sh\necho $WORD\necho more\n```\n\n```text\n{second}```\n"
        )

    (tmp_path / "guide.md").write_text(guide("old\n", ""), encoding="utf-8")
    assert write_guides.render(tmp_path / "guide.md") == guide("hidden\n", "kept\n…\n")
    (tmp_path / "guide.md").write_text("```sh\nfalse\ntrue\n```\n")
    with pytest.raises(SystemExit, match="exited with 1"):
        write_guides.render(tmp_path / "guide.md")


def test_the_version_is_the_same_everywhere():
    version = tomllib.loads(read(ROOT / "pyproject.toml"))["project"]["version"]
    assert yaml.safe_load(read(ROOT / "CITATION.cff"))["version"] == version
    assert re.search(r"^## (.*)", read(ROOT / "CHANGELOG.md"), re.MULTILINE)[1] == version

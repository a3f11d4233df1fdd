"""The publisher's answers to the questions on the card that no row can answer.

They are Markdown sections inside `Publisher.about`, so they carry over from version to version with it.
"""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Self

from markdown_it import MarkdownIt

from release.manifest import Manifest
from schemas.errors import InputError
from schemas.files.json_stream import read_text

ANSWERS_FILE = "card-answers.md"

QUESTIONS = {
    "Purpose": "Why did you make this dataset, and what is it good for?",
    "Unsuitable uses": "What should nobody use it for, or conclude from it?",
    "Sources and sampling": "Where do the questions and traces come from, and how were they chosen? Give "
    "the prompts and sampling settings that the card's table of models lacks.",
    "Annotators": "Who are they, and how were they recruited, trained and paid? Did they consent to the "
    "release, and was there an ethics review? Leave this empty if no person labelled.",
    "Language": "The languages of the traces, as ISO 639 codes with commas between them, such as: en, zh",
    "Maintainer": "Who maintains the dataset, and where can errors be reported?",
    "Year": "For the citation: the year of publication, as four digits.",
    "Address": "For the citation: the dataset's web address, starting with https://",
}
_FORMS = {"Year": r"\d{4}", "Address": r"<?(https?://[^\s<>{}\\`]+)>?"}
_HEADINGS = {heading.casefold(): heading for heading in QUESTIONS}
_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
_INTRODUCTION = (
    "Write your answers under the headings, in Markdown. The next `cotgold release` publishes them on the "
    "dataset's card, without these comments. cotgold never changes this file."
)


@dataclass(frozen=True)
class CardAnswers:
    free_text: str = ""
    """The text that is not under any of the questions' headings."""
    sections: Mapping[str, str] = field(default_factory=dict)
    """The answers by heading. Empty answers are left out."""

    @classmethod
    def parse(cls, text: str) -> Self:
        """A section runs to the next heading of its level or a higher one."""
        lines = text.split("\n")
        tokens = MarkdownIt().parse(text)
        free: list[str] = []
        found: dict[str, list[str]] = {}
        current, level, done = free, "", 0
        for token, title in pairwise(tokens):
            if token.type != "heading_open" or token.level or not token.map:
                continue
            current += lines[done : token.map[0]]
            done = token.map[0]
            if heading := _HEADINGS.get(title.content.casefold().strip(" :*")):
                current, level, done = found.setdefault(heading, []), token.tag, token.map[1]
            elif token.tag <= level:
                current = free
        if not found:
            return cls(text)
        current += lines[done:]
        sections = {heading: _said(own) for heading, own in found.items()}
        return cls(_said(free), {heading: said for heading, said in sections.items() if said})

    def over(self, other: Self) -> Self:
        """These answers, and the other's where these are empty."""
        return type(self)(self.free_text or other.free_text, {**other.sections, **self.sections})

    def markdown(self) -> str:
        # At the top level, no heading inside an answer can end it when it is parsed again.
        sections = (f"# {name}\n\n{self.sections[name]}" for name in QUESTIONS if name in self.sections)
        return "\n\n".join(filter(None, [self.free_text, *sections]))

    def get(self, heading: str) -> str | None:
        """None where there is no answer, or where a year or an address is not one."""
        said = self.sections.get(heading)
        if said and heading in _FORMS:
            match = re.fullmatch(_FORMS[heading], said)
            return match and match[match.lastindex or 0]
        return said

    @property
    def language_codes(self) -> list[str]:
        """Empty where the answer is in words, since the Hub refuses a header with anything but codes."""
        codes = [code.strip() for code in self.sections.get("Language", "").split(",")]
        return codes if all(re.fullmatch("[a-z]{2,3}", code) for code in codes) else []


def unfilled(manifest: Manifest) -> list[str]:
    """The headings that a release's card has no answer for."""
    answers = CardAnswers.parse(manifest.publisher.about)
    by_people = bool(manifest.subsets.keys() & {"gold", "annotators"})
    return [name for name in QUESTIONS if not answers.get(name) and (by_people or name != "Annotators")]


def read_answers(path: Path) -> CardAnswers:
    """Read the file without its private comments. An unclosed block is refused, as it would hide the rest."""
    text = read_text(path)
    for comment in re.finditer(r"<!--(.*?)(-->|\Z)", text, re.DOTALL):
        if not comment[2] or "<!--" in comment[1]:
            line = text.count("\n", 0, comment.start()) + 1
            raise InputError(f"{path}, line {line}: the comment is not closed. End it with -->.")
    text = _COMMENT.sub("", text).strip()
    if MarkdownIt().parse(f"{text}\n\n# End")[-1].type != "heading_close":
        raise InputError(
            f"{path} has a block of code or HTML that is not closed. Close it, for example with ```."
        )
    return CardAnswers.parse(text)


def write_template(path: Path) -> None:
    """A file that exists is never touched."""
    sections = (f"## {heading}\n\n<!-- {question} -->\n\n" for heading, question in QUESTIONS.items())
    with suppress(FileExistsError), path.open("x", encoding="utf-8") as file:
        file.write(f"<!-- {_INTRODUCTION} -->\n\n{''.join(sections)}")


def _said(lines: list[str]) -> str:
    return _COMMENT.sub("", "\n".join(lines)).strip()

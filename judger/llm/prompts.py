"""The prompt files: a stage's instructions, and below them the template of its request."""

import re
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import StrictUndefined, Template, TemplateSyntaxError, meta
from jinja2.sandbox import SandboxedEnvironment

from schemas.errors import InputError
from schemas.guide import guide_text
from schemas.record import digest

DIVIDER = "=== request ==="
EARLIER_VERSIONS = ("0.1.0",)
"""The versions whose prompts and guide are kept, each in a folder of its name, for work begun with them."""

_SPAN = ("question", "first", "last")
# For each stage, the variables that its request must show, and those that it may.
_VARIABLES: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "atomize": (("trace",), (*_SPAN, "windowed")),
    "classify": (("trace", "first", "last"), ("question", "windowed", "reply", "cut_off")),
    "verify": (("reference", "candidates"), (*_SPAN, "reasoning")),
    "path": (("trace", "first", "last"), ("question", "windowed", "reply", "goal", "ends", "chosen")),
    "validate": (("question", "steps"), ("last", "states_answer")),
    "repair": (("trace", "gaps", "first", "last"), ("question", "windowed", "path")),
}
STAGES = tuple(_VARIABLES)

_GUIDE_MARK = re.compile(r"\{\{ *guide: *([^{}\n]*?) *\}\}")
_DIVIDER_LINE = re.compile(rf"^{DIVIDER}[ \t]*$", re.M)
_JINJA = SandboxedEnvironment(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)


@dataclass(frozen=True)
class Prompt:
    instructions: str
    """The system message. It is not a template, so an example in it may contain any LaTeX."""
    template: str

    @property
    def text(self) -> str:
        """As a file, with the guide's sections filled in."""
        return f"{self.instructions}\n\n{DIVIDER}\n{self.template}\n"

    @property
    def digest(self) -> str:
        return digest(self.instructions, self.template)[:12]

    def shows(self, variable: str) -> bool:
        return variable in _variables(self.template)

    def request(self, **values: Any) -> str:
        try:
            return _compiled(self.template).render(values)
        except Exception as error:  # A user's template can raise anything.
            raise InputError(
                f"A prompt cannot be filled in ({error}). Fix the template below {DIVIDER}."
            ) from None


def parse_prompt(stage: str, text: str, source: str, version: str | None = None) -> Prompt:
    """`source` names the file in errors. `version` is an earlier one, whose guide is then filled in."""
    parts = _DIVIDER_LINE.split(text)
    if len(parts) != 2:
        raise InputError(f"{source} needs the line {DIVIDER} once, between the instructions and the request.")
    try:
        used = _variables(parts[1])
    except TemplateSyntaxError as error:
        line = parts[0].count("\n") + error.lineno
        raise InputError(
            f"{source}, line {line}: {error.message} (the request is a Jinja template)."
        ) from None
    needed, allowed = _VARIABLES[stage]
    if unknown := sorted(used - {*needed, *allowed}):
        known = ", ".join(sorted({*needed, *allowed}))
        raise InputError(f"{source}: the request has no variable {unknown[0]!r}. It has: {known}.")
    if lacking := [name for name in needed if name not in used]:
        raise InputError(f"{source}: the request must show {{{{ {lacking[0]} }}}}. Put it back.")
    guide = _shipped("labelling-guide", version) if version else guide_text()
    instructions = _GUIDE_MARK.sub(lambda mark: _guide_section(guide, mark[1], source), parts[0])
    return Prompt(instructions.strip(), parts[1].strip())


def shipped_prompts(version: str | None = None) -> dict[str, Prompt]:
    return {stage: parse_prompt(stage, _shipped(stage, version), f"{stage}.md", version) for stage in STAGES}


def _shipped(name: str, version: str | None) -> str:
    folder = files("judger") / "prompts"
    return ((folder / version if version else folder) / f"{name}.md").read_text(encoding="utf-8")


@cache
def _variables(template: str) -> set[str]:
    return meta.find_undeclared_variables(_JINJA.parse(template))


@cache
def _compiled(template: str) -> Template:
    return _JINJA.from_string(template)


def _guide_section(guide: str, title: str, source: str) -> str:
    sections = dict(part.split("\n", 1) for part in guide.split("\n## ")[1:])
    if title not in sections:
        raise InputError(f"{source}: the guide has no section {title!r}. It has: {', '.join(sections)}.")
    return sections[title].strip().replace("\n### ", "\n## ")

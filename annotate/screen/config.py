"""The labelling config and the instructions. Every project has the same, whatever its tasks ask for."""

from functools import cache
from importlib.resources import files

from markdown_it import MarkdownIt

from annotate import vocabulary
from schemas.guide import guide_text
from schemas.taxonomy import LABEL_COLOURS, LinkKind, Sublabel
from schemas.templates import environment

# Label Studio keeps u for unselecting.
SUBLABEL_KEYS = "qwertyiopl"


def source(name: str) -> str:
    return files("annotate.screen").joinpath(name).read_text(encoding="utf-8")


def _pale(colour: str) -> str:
    return "#" + "".join(f"{(2 * int(colour[i : i + 2], 16) + 255) // 3:02x}" for i in (1, 3, 5))


@cache
def labelling_config() -> str:
    return (
        environment()
        .from_string(source("config.xml"))
        .render(
            names=vocabulary,
            style=source("screen.css") + source("math.css"),
            labels=[
                (short, label, LABEL_COLOURS[label], _pale(LABEL_COLOURS[label]))
                for label, short in vocabulary.SHORT_NAMES.items()
            ],
            sublabels=list(zip(Sublabel, SUBLABEL_KEYS, strict=True)),
            test_case=Sublabel.TEST_CASE,
            link_kinds=list(LinkKind),
        )
    )


@cache
def instructions() -> str:
    """The keys and the labelling guide, as HTML."""
    page = MarkdownIt().enable("table").render(f"{source('keys.md')}\n{guide_text()}")
    return f'<div class="cotgold-guide"><style>{source("guide.css")}</style>{page}</div>'

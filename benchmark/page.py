"""Builds the HTML pages. A page contains its styles, scripts and charts, so it needs no network."""

import base64
import hashlib
import re
from collections.abc import Sequence, Set
from functools import cache
from importlib.resources import files
from itertools import cycle
from typing import TYPE_CHECKING

from jinja2 import Environment, PackageLoader
from jinja2.filters import do_forceescape, do_mark_safe

from agreement.tables import number
from benchmark import caveats, columns, wording
from benchmark.explorer import TraceData, record_kind, to_json
from benchmark.records import OVERALL, JudgeBoard, ModelBoard
from schemas import templates
from schemas.taxonomy import LABEL_COLOURS, LABELS
from schemas.wording import counted

if TYPE_CHECKING:
    from benchmark.agreement_view import AgreementView
    from benchmark.charts import Chart
    from benchmark.comparison.view import ComparisonView

_STYLES = ("page.css", "explorer.css")
_SCRIPTS = ("dom.js", "address.js", "graph.js", "reader.js", "explorer.js", "page.js")


def leaderboard_page(board: ModelBoard | JudgeBoard) -> str:
    models = isinstance(board, ModelBoard)
    return _render(models=board if models else None, judges=None if models else board)


def report_page(
    models: ModelBoard,
    judges: JudgeBoard,
    charts: Sequence["Chart"],
    traces: TraceData,
    in_folder: bool,
    comparison: "ComparisonView | None" = None,
    agreement: "AgreementView | None" = None,
) -> str:
    """`in_folder` says that tables/ and figures/ are next to the page."""
    views = {"models": models, "judges": judges, "comparison": comparison, "agreement": agreement}
    return _render(traces, charts=charts, in_folder=in_folder, **views)


def agreement_page(agreement: "AgreementView", traces: TraceData) -> str:
    return _render(traces, agreement=agreement)


def _render(traces: TraceData | None = None, **content: object) -> str:
    absent = dict.fromkeys(("models", "judges", "comparison", "agreement", "charts", "in_folder"))
    colours = _colours(traces.labels if traces else set())
    script = '"use strict";\n' + _join(_SCRIPTS)
    return (
        _environment()
        .get_template("page.html")
        .render(
            absent | content,
            traces=traces,
            style=_join(_STYLES),
            script=script,
            script_hash=_base64(hashlib.sha256(script.encode()).digest()),
            colours=colours,
            colours_json=to_json(colours),
        )
    )


def _colours(used: Set[str]) -> dict[str, str]:
    """The colours of the guide's labels, or of another label scheme if the traces use one."""
    if used <= LABEL_COLOURS.keys():
        return LABEL_COLOURS
    return dict(zip(sorted(used), cycle(LABEL_COLOURS.values())))


def _join(names: Sequence[str]) -> str:
    return "\n".join((files("benchmark") / "web" / name).read_text(encoding="utf-8") for name in names)


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _with_code(text: str) -> str:
    """A message as HTML, with what it has between backticks shown as code."""
    return do_mark_safe(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(do_forceescape(text))))


@cache
def _environment() -> Environment:
    environment = templates.environment(loader=PackageLoader("benchmark", "web"))
    environment.globals |= {"wording": wording, "caveats": caveats, "counted": counted, "columns": columns}
    environment.globals |= {
        "labels": LABELS,
        "overall": OVERALL,
        "record_kind": record_kind,
        "number": number,
    }
    environment.filters |= {"base64": _base64, "with_code": _with_code}
    return environment

"""Two raters' agreement as a tab of the report, or as a page of its own with an explorer."""

from collections.abc import Callable
from typing import NamedTuple, Self

from agreement import tables
from agreement.raters import open_raters, side_by_side
from agreement.records import Agreement, TraceScore
from benchmark.explorer import Explorer, TraceData
from benchmark.page import agreement_page
from benchmark.records import JudgeRow
from schemas.corpus import Corpus
from schemas.errors import log
from schemas.wording import counted


class AgreementView(NamedTuple):
    result: Agreement
    coverage: str
    remarks: list[str]
    sheets: list[tables.TextTable]
    worst: list[TraceScore]
    """The traces of lowest agreement that the page's explorer can open."""

    @classmethod
    def of(cls, result: Agreement, traces: TraceData, ranked: JudgeRow | None = None) -> Self:
        """`ranked` is the second rater's row in the judges' leaderboard on the same page."""
        remarks = tables.remarks(result)
        if ranked and _other_kappas(result, ranked):
            remarks.insert(
                0,
                f"The Judges tab gives {result.b} other figures, because it chooses its traces by stricter "
                "rules. For example, it counts a failure against the judge, and this tab leaves it out. "
                "Quote the Judges tab.",
            )
        worst = [score for score in result.worst if score.trace_id in traces.paired]
        return cls(result, tables.coverage(result), remarks, tables.agreement_tables(result, True), worst)


def render_agreement(corpus: Corpus, result: Agreement, licensed_only: bool = False) -> str:
    """One HTML file, whose explorer contains the traces of lowest agreement.

    `licensed_only` leaves out the traces without a licence. The figures still count them.
    """
    raters = open_raters(corpus, [result.a, result.b])
    rows = list(side_by_side(corpus, raters, [score.trace_id for score in result.worst]))
    parts: dict[str, str] = {}

    def keep(name: str, make: Callable[[], str]) -> None:
        parts[name] = make()

    explorer = Explorer(keep, {trace.id: reference for trace, (reference, _) in rows}, licensed_only)
    for trace, (_, other) in rows:
        explorer.add(trace, other)
    if explorer.unlicensed and not licensed_only:
        log.warning(
            "The page contains the text of %s without a licence. Before you publish it, write it again with "
            "--licensed-only.",
            counted(explorer.unlicensed, "trace"),
        )
    traces = explorer.finish(result.b, result.a, parts)
    return agreement_page(AgreementView.of(result, traces), traces)


def _other_kappas(result: Agreement, ranked: JudgeRow) -> bool:
    pairs = ((getattr(result, key).value, ranked.figures[key].value) for key in ("label_kappa", "path_kappa"))
    return any(abs(here - there) > 1e-4 for here, there in pairs if here is not None and there is not None)

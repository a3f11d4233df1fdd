"""Both leaderboards, and the results of `agree` and `validate`, as LaTeX tables with their caveats."""

from collections.abc import Iterator, Sequence

from agreement.records import Agreement, Panel, Validation
from agreement.tables import remarks
from agreement.text import VERDICTS, findings, subject, tables_of
from benchmark import caveats, wording
from benchmark.columns import CORRECTED, GROUP_KEYS, GROUPS, JUDGE_COLUMNS, MAIN, Heading
from benchmark.records import JudgeBoard, ModelBoard, ModelTable
from benchmark.wording import two_lines
from schemas.errors import InputError
from schemas.latex import latex_table

_MOST_INTERVALS = 4
"""More figures with intervals than this do not fit a page's width."""


def board_latex(board: ModelBoard | JudgeBoard, full: bool = False) -> str:
    """The first table's main columns. `full` gives every metric with its interval, in several tables."""
    return "\n".join(_models(board, full)) if isinstance(board, ModelBoard) else _judges(board)


def agreement_latex(result: Agreement | Panel | Validation, details: bool = False) -> str:
    notes = remarks(result)
    if isinstance(result, Validation):
        notes = [f"{VERDICTS[result.outcome]}.", *findings(result), *notes]
    if not (tables := tables_of(result, details)):
        raise InputError(" ".join(["There are no figures for a table.", subject(result), *notes]))
    return "\n".join(
        latex_table(
            f"{table.title}. {subject(result)}" if table.title else subject(result),
            table.header,
            table.rows,
            [*table.footnotes, table.caption, *(notes if table is tables[0] else ())],
            wide=True,
        )
        for table in tables
    )


def _models(board: ModelBoard, full: bool) -> Iterator[str]:
    table = board.overall
    caption = f"{wording.domain_title(table.domain)}: {wording.title(board)}."
    notes = [wording.HOW_TO_READ, wording.HOW_RANKED, f"Judge: {wording.judge_name(board)}."]
    notes += [f"{paired}."] if (paired := wording.paired_on(table)) else []
    for place, headings in enumerate(_column_sets(table, full)):
        rows: list[Sequence[str] | str] = []
        for title, own in wording.sections(table):
            rows.append(wording.ranked_on(table, pairs=False) if own[0].rank else title)
            for row in own:
                cells = [wording.cell_text(row, h, full or h.key in ("r", CORRECTED.key)) for h in headings]
                rows.append([wording.rank_text(row.rank), row.model, *cells, f"{row.traces:,}"])
        header = ["Rank", "Model", *(h.title if full else two_lines(h.title) for h in headings), "Traces"]
        said = [] if place else [*notes, *caveats.board_caveats(board)]
        said += filter(None, [wording.mark_note(table, (heading.key for heading in headings))])
        yield latex_table(caption + " Continued." * (place > 0), header, rows, said, left=2, wide=True)


def _column_sets(table: ModelTable, full: bool) -> Iterator[list[Heading]]:
    for group in GROUPS if full else (MAIN,):
        headings = wording.headings(table, GROUP_KEYS[group])
        size = _MOST_INTERVALS if full else len(headings)
        yield from (headings[start : start + size] for start in range(0, len(headings), size))


def _judges(board: JudgeBoard) -> str:
    if not board.rows:
        raise InputError(" ".join(["There are no figures for a table.", *caveats.judge_caveats(board)]))
    counts = ("Gold traces", "Gold missed")
    rows = [
        [
            wording.rank_text(row.rank),
            row.name,
            *wording.judge_figures(row).values(),
            *(wording.judge_costs(row)[title] for title in counts),
        ]
        for row in board.rows
    ]
    header = ["Rank", "Judge", *(h.title for h in JUDGE_COLUMNS.values()), *map(two_lines, counts)]
    notes = [wording.HOW_JUDGED, *caveats.judge_caveats(board)]
    return latex_table(f"{wording.judges_title(board)}.", header, rows, notes, left=2, wide=True)

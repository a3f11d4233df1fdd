"""A leaderboard as Markdown, with its caveats. Users' text stays text."""

from collections.abc import Iterator, Sequence

from benchmark import caveats, wording
from benchmark.columns import COLUMNS, CORRECTED, GROUP_KEYS, GROUPS, MAIN, Heading
from benchmark.records import OVERALL, JudgeBoard, ModelBoard, ModelRow, ModelTable
from schemas.markdown import bullets, escape, markdown_table


def to_markdown(board: ModelBoard | JudgeBoard, *, full: bool = False) -> str:
    """The first table's main columns. `full` adds every metric and the table of each domain."""
    blocks = _models(board, full) if isinstance(board, ModelBoard) else _judges(board)
    return "\n\n".join(block for block in blocks if block) + "\n"


def _models(board: ModelBoard, full: bool) -> Iterator[str]:
    yield escape(f"{wording.title(board)}. {wording.HOW_TO_READ}")
    for table in board.tables if full else board.tables[:1]:
        if full or table.domain != OVERALL:
            yield f"### {wording.domain_title(table.domain)}"
        for title, rows in wording.sections(table):
            yield f"**{escape(title)}**"
            for group in GROUPS if full else (MAIN,):
                yield _model_table(table, rows, group, full)
        judge = f"Judge: {wording.judge_name(board)}."
        first = [judge, *caveats.board_caveats(board), wording.HOW_RANKED]
        notes = first if table is board.overall else caveats.table_caveats(board, table)
        yield bullets(filter(None, [*notes, wording.mark_note(table, COLUMNS) * full]))


def _model_table(table: ModelTable, rows: Sequence[ModelRow], group: str, full: bool) -> str:
    headings = wording.headings(table, GROUP_KEYS[group])
    ranked = rows[0].rank is not None
    missing = any(row.failed or row.unjudged for row in rows)

    def cell(row: ModelRow, heading: Heading) -> str:
        figure = wording.figure_of(row, heading.key)
        if figure.value is not None and (full or heading.key in ("r", CORRECTED.key)):
            return f"{wording.cell_text(row, heading, interval=True)} n={figure.traces:,}"
        return wording.cell_text(row, heading)

    titles = [*["Rank"] * ranked, "Model", *(h.title for h in headings), "Traces"]
    lines = [
        [
            *[wording.rank_text(row.rank)] * ranked,
            row.model,
            *(cell(row, h) for h in headings),
            f"{row.traces:,}",
            *[f"{row.failed:,}", f"{row.unjudged:,}"] * missing,
        ]
        for row in rows
    ]
    return markdown_table([*titles, *["Judge failed", "Not judged"] * missing], lines, left=1 + ranked)


def _judges(board: JudgeBoard) -> Iterator[str]:
    if board.rows:
        yield escape(f"{wording.judges_title(board)}. {wording.HOW_JUDGED}")
        cells = [wording.judge_figures(row) | wording.judge_costs(row) for row in board.rows]
        lines = [
            [wording.rank_text(row.rank), row.name, *own.values()]
            for row, own in zip(board.rows, cells, strict=True)
        ]
        yield markdown_table(["Rank", "Judge", *cells[0]], lines, left=2)
    yield bullets(caveats.judge_caveats(board))

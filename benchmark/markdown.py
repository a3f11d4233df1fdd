"""A leaderboard as Markdown, with its caveats. Users' text stays text."""

from collections.abc import Iterator, Sequence

from benchmark import caveats, wording
from benchmark.columns import COLUMNS, CORRECTED, GROUPS, JUDGE_COLUMNS, MAIN, Heading
from benchmark.records import JudgeBoard, ModelBoard, ModelRow, ModelTable
from schemas.markdown import bullets, escape, markdown_table


def to_markdown(board: ModelBoard | JudgeBoard, *, full: bool = False) -> str:
    """The first table's main columns. `full` adds every metric and the table of each domain."""
    blocks = _models(board, full) if isinstance(board, ModelBoard) else _judges(board)
    return "\n\n".join(block for block in blocks if block) + "\n"


def _models(board: ModelBoard, full: bool) -> Iterator[str]:
    yield escape(f"{wording.title(board)}. {wording.HOW_TO_READ}")
    for table in board.tables if full else board.tables[:1]:
        if full or table.domain != "all":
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
    headings = wording.headings(table, tuple(key for key, c in COLUMNS.items() if c.group == group))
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
        titles = ["Rank", "Judge", *(h.title for h in JUDGE_COLUMNS.values())]
        lines = [
            [
                wording.rank_text(row.rank),
                row.name,
                *(wording.figure_text(row.figures[key], h) for key, h in JUDGE_COLUMNS.items()),
                *wording.judge_costs(row).values(),
            ]
            for row in board.rows
        ]
        yield markdown_table([*titles, *wording.judge_costs(board.rows[0])], lines, left=2)
    yield bullets(caveats.judge_caveats(board))

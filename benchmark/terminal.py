"""A leaderboard as lines of text that fit a terminal's width."""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from rich.cells import cell_len, chop_cells

from benchmark import caveats, wording
from benchmark.columns import COLUMNS, Heading
from benchmark.records import OVERALL, JudgeBoard, ModelBoard, ModelRow, ModelTable

_PROSE_WIDTH = 100
_NARROWEST_NAME = 16
_NARROWEST_TITLE = 80
_SHORT = {
    "cut_off": "Cut\noff",
    "r_all": "All-\ntrace R",
    "r_other_path": "R, other\npaths",
    "average_degree": "Avg.\ndegree",
}
_IF_ROOM = ("nodes", "average_degree", "u", "r_text", "external_redundancy")


class Line(NamedTuple):
    text: str = ""
    style: str = ""


class Cells(NamedTuple):
    """One column. A title may have two lines."""

    title: str
    cells: Sequence[str]

    @property
    def width(self) -> int:
        return max(map(cell_len, (*self.title.split("\n"), *self.cells)))


def to_lines(board: ModelBoard | JudgeBoard, width: int, full: bool = False) -> Iterator[Line]:
    """The first table of a model board. `full` gives every metric with its interval and traces."""
    return _models(board, width, full) if isinstance(board, ModelBoard) else _judges(board, width)


def summary_lines(board: ModelBoard, width: int) -> Iterator[Line]:
    """For a first look: R, the figures that it must be read with, and the caveats that matter most."""
    table = board.overall
    rows = [row for _, own in wording.sections(table) for row in own]

    estimated = set(board.token_sources) == {"estimate"}
    main = [
        Cells("R (95% interval)", [_r_in_brief(row) for row in rows]),
        _values(rows, COLUMNS["sep_coverage"], "SEP\ncoverage"),
        _values(rows, COLUMNS["accuracy"]),
        _values(rows, COLUMNS["tokens"], "Tokens\n(est.)" if estimated else "Tokens"),
    ]
    others = [_values(rows, h, interval=True) for h in wording.stand_ins(table) + wording.corrections(table)]
    no_rank = wording.ABSENT if table.ranked else ""
    ranks = Cells("Rank", [wording.rank_text(row.rank) or no_rank for row in rows])
    names = Cells("Model", [_one_line(wording.row_name(row)) for row in rows])
    yield from _prose(wording.R_IN_BRIEF, width)
    for page in filter(None, (main, others)):
        yield Line()
        yield from _grid(ranks, names, page, {}, width)
    yield Line()
    yield from _prose(wording.basis_in_brief(board), width)
    for note in caveats.summary_caveats(board):
        yield from _prose(note, width, bullet="• ")


def _r_in_brief(row: ModelRow) -> str:
    """Where the traces are too few for an interval, their number replaces it."""
    r = row.figures["r"]
    few = f" (n={r.traces:,})" if r.value is not None and r.low is None else ""
    return (wording.figure_text(r, COLUMNS["r"]) + few).ljust(len("0.00 (0.00–0.00)"))


def _models(board: ModelBoard, width: int, full: bool) -> Iterator[Line]:
    table = board.tables[0]
    yield from _prose(wording.title(board), width, "bold")
    if table.domain != OVERALL:
        yield Line(wording.domain_title(table.domain), "bold")
    sections = list(wording.sections(table))
    rows = [row for _, own in sections for row in own]
    titles = {rows.index(own[0]): title for title, own in sections}
    starts = {"Ranked" if rows[place].rank else "Not ranked": place for place in reversed(titles)}
    brief = {place: title for title, place in starts.items()}
    ranks = Cells("Rank", [wording.rank_text(row.rank) for row in rows])
    names = Cells("Model", [_one_line(row.model) for row in rows])
    if full:
        headings = wording.headings(table, tuple(COLUMNS))
        columns = [_full(h, rows) for h in headings]
        pages = _pages([*columns, *_missing(rows)], width - ranks.width - min(names.width, width // 3) - 2)
    else:
        pages = _main_pages(table, rows, width - ranks.width - 2, names.width)
    for page in pages:
        yield Line()
        yield from _grid(ranks, names, page, titles if page is pages[0] else brief, width)
    yield Line()
    yield from _prose(f"{wording.HOW_TO_READ} {wording.HOW_RANKED}", width, "dim")
    for note in filter(None, [*caveats.board_caveats(board), wording.mark_note(table, COLUMNS) * full]):
        yield from _prose(note, width, bullet="• ")


def _main_pages(table: ModelTable, rows: Sequence[ModelRow], room: int, name: int) -> list[list[Cells]]:
    def values(key: str) -> Cells:
        return _values(rows, COLUMNS[key], _SHORT.get(key) or wording.two_lines(COLUMNS[key].title))

    columns = [
        values("r"),
        Cells("95%\ninterval", [wording.interval_text(row.figures["r"], COLUMNS["r"]) for row in rows]),
        *(values(heading.key) for heading in wording.stand_ins(table)),
        Cells("SEPs/\ntraces", [f"{row.figures['r_text'].traces}/{row.traces}" for row in rows]),
        *map(values, ("cut_off", "r_all", "accuracy")),
    ]
    others = [
        *map(values, ("redundant_tokens", "tokens", "reply_tokens")),
        *(_values(rows, heading, interval=True) for heading in wording.corrections(table)),
        *_missing(rows),
    ]
    if name + _span(columns + others, 1) > room:
        return [columns, *_pages(others, room - min(name, room // 3))]
    columns += others
    for extra in (values(key) for key in _IF_ROOM if key not in table.unreliable):
        if name + _span([*columns, extra]) > room:
            break
        columns.append(extra)
    return [columns]


def _values(rows: Sequence[ModelRow], heading: Heading, title: str = "", interval: bool = False) -> Cells:
    return Cells(title or heading.title, [wording.cell_text(row, heading, interval) for row in rows])


def _missing(rows: Sequence[ModelRow]) -> list[Cells]:
    counts = {"Judge\nfailed": [r.failed for r in rows], "Not\njudged": [r.unjudged for r in rows]}
    return [Cells(title, [f"{n:,}" for n in own]) for title, own in counts.items() if any(own)]


def _full(heading: Heading, rows: Sequence[ModelRow]) -> Cells:
    texts = [wording.cell_text(row, heading, interval=True) for row in rows]
    counts = [f"n={wording.figure_of(row, heading.key).traces:,}" for row in rows]
    text_width, count_width = max(map(len, texts)), max(map(len, counts))
    cells = [f"{text:<{text_width}} {n:<{count_width}}" for text, n in zip(texts, counts, strict=True)]
    return Cells(heading.title.ljust(len(cells[0])), cells)


def _judges(board: JudgeBoard, width: int) -> Iterator[Line]:
    if rows := board.rows:
        yield from _prose(wording.judges_title(board), width, "bold")
        ranks = Cells("Rank", [wording.rank_text(row.rank) for row in rows])
        names = Cells("Judge", [_one_line(row.name) for row in rows])
        scores = [wording.judge_figures(row) for row in rows]
        costs = [wording.judge_costs(row) for row in rows]
        figures = [Cells(title, [own[title] for own in scores]) for title in scores[0]]
        spent = [Cells(wording.two_lines(title), [own[title] for own in costs]) for title in costs[0]]
        spent = [column for column in spent if set(column.cells) != {wording.ABSENT}]
        for page in _pages([*figures, *spent], width - ranks.width - min(names.width, width // 4) - 2):
            yield Line()
            yield from _grid(ranks, names, page, {}, width)
        yield Line()
        yield from _prose(wording.HOW_JUDGED, width, "dim")
    for note in caveats.judge_caveats(board):
        yield from _prose(note, width, bullet="• " if rows else "")


def _grid(
    ranks: Cells, names: Cells, columns: Sequence[Cells], titles: dict[int, str], width: int
) -> Iterator[Line]:
    """A long name is wrapped and never shortened, because models often differ only in their endings."""
    lead = [ranks] if any(ranks.cells) else []
    gap = 2 if names.width + _span([*lead, *columns]) <= width else 1
    name_width = min(names.width, max(width - _span([*lead, *columns], gap), _NARROWEST_NAME))

    def line(rank: str, name: str, cells: Sequence[str]) -> str:
        left = [*(rank.ljust(c.width) for c in lead), name + " " * (name_width - cell_len(name))]
        right = (cell.rjust(column.width) for cell, column in zip(cells, columns, strict=True))
        return (" " * gap).join([*left, *right]).rstrip()

    tops, _, bottoms = zip(*(column.title.rpartition("\n") for column in columns), strict=True)
    if any(tops):
        yield Line(line("", "", tops), "bold")
    yield Line(line(ranks.title, names.title, bottoms), "bold")
    rule = name_width + _span([*lead, *columns], gap)
    for place, name in enumerate(names.cells):
        if place in titles:
            for part in textwrap.wrap(titles[place], min(max(rule, _NARROWEST_TITLE), width) - 4):
                yield Line(f"── {part} ".ljust(rule, "─"), "cyan")
        first = [(ranks.cells[place], [column.cells[place] for column in columns])]
        for part, rest in zip_longest(_fold(name, name_width), first):
            rank, cells = rest or ("", [""] * len(columns))
            yield Line(line(rank, part, cells))


def _fold(name: str, width: int) -> list[str]:
    parts = textwrap.wrap(name, width, subsequent_indent="  ") or [""]
    return [piece for part in parts for piece in chop_cells(part, width) or [""]]


def _pages(columns: Sequence[Cells], room: int) -> list[list[Cells]]:
    if _span(columns, 1) < room:
        return [list(columns)]
    pages: list[list[Cells]] = [[]]
    for column in columns:
        if pages[-1] and _span([*pages[-1], column]) > room:
            pages.append([])
        pages[-1].append(column)
    return pages


def _span(columns: Sequence[Cells], gap: int = 2) -> int:
    return sum(column.width + gap for column in columns)


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _prose(text: str, width: int, style: str = "", bullet: str = "") -> Iterator[Line]:
    room, indent = min(width, _PROSE_WIDTH), " " * len(bullet)
    for part in textwrap.wrap(bullet + text, room, subsequent_indent=indent, break_on_hyphens=False):
        yield Line(part, style)

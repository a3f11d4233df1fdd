"""A comparison as tables of text, which the terminal, Markdown and LaTeX all print."""

from collections.abc import Mapping

from agreement.tables import TextTable
from benchmark.comparison.records import ModelComparison, PairedFigure
from benchmark.comparison.values import AFTER, BEFORE, UNLABELLED, UNMARKED
from benchmark.known_error import RELIABLE_F1
from benchmark.wording import ABSENT, MARK, domain_title
from schemas.taxonomy import LABELS
from schemas.wording import counted

TITLES = {
    "accuracy": "Accuracy, %",
    "undecided": "Undecided, %",
    "cut_off": "Cut off, %",
    "tokens": "Reasoning tokens",
    "reply_tokens": "Reply tokens",
    "sep_coverage": "SEP coverage, %",
    "r": "R",
    "r_text": "R by text",
    "redundant_tokens": "Redundant tokens",
}
"""In the order of the rows."""
WASTE_TITLES = {
    **{label: facts.short_name for label, facts in LABELS.items()},
    UNLABELLED: "Unlabelled",
    BEFORE: "Before first answer",
    AFTER: "After first answer",
    UNMARKED: "Answers not marked",
}
_HEADER = ("A", "B", "B − A", "95% interval")


def subject(result: ModelComparison) -> str:
    domain = f" ({domain_title(result.domain)})" if result.domain else ""
    return (
        f"{result.b} (B) against {result.a} (A) on {counted(result.questions, 'shared question')}{domain} in "
        f"{counted(result.families, 'family', 'families')}, judged by {result.judge} in the "
        f"{result.sep_mode} SEP mode."
    )


def main_table(result: ModelComparison) -> TextTable:
    table, figures = TextTable("", ["", *_HEADER, "Questions"]), result.differences | result.shares
    for key, title in TITLES.items():
        figure = figures[key]
        if key not in ("undecided", "cut_off") or figure.a or figure.b:
            table.rows.append([title, *_cells(table, key, figure), f"{figure.questions:,}"])
    return table


def waste_parts(parts: Mapping[str, PairedFigure]) -> dict[str, PairedFigure]:
    """Without those that round to no tokens for both models."""
    return {key: part for key, part in parts.items() if round(part.a or 0) or round(part.b or 0)}


def waste_table(result: ModelComparison) -> TextTable:
    table = TextTable("Redundant tokens by label and by position", ["", *_HEADER])
    for key, part in waste_parts(result.waste_by_label | result.waste_by_position).items():
        table.rows.append([waste_title(result, key), *_cells(table, key, part)])
    if any(row[0].endswith(MARK) for row in table.rows):
        table.caption = f"{MARK} The judge often gets this kind of node wrong (F1 under {RELIABLE_F1})."
    return table


def waste_title(result: ModelComparison, key: str) -> str:
    return WASTE_TITLES[key] + f" {MARK}" * (key in result.unreliable)


def moved_table(result: ModelComparison) -> TextTable:
    keys = ("redundant_tokens", "r", "tokens")
    table = TextTable(
        "Questions with the largest change, B − A", ["Question", *(TITLES[key] for key in keys)]
    )
    for moved in result.moved:
        table.rows.append([moved.question_id, *(_number(key, moved.differences[key], "+") for key in keys)])
    return table


def _cells(table: TextTable, key: str, figure: PairedFigure) -> list[str]:
    interval = f"{_number(key, figure.low, '+')} to {_number(key, figure.high, '+')}"
    if reason := figure.reason:
        table.reasons += [reason] * (reason not in table.reasons)
        interval = f"none [{table.reasons.index(reason) + 1}]"
    return [_number(key, figure.a), _number(key, figure.b), _number(key, figure.value, "+"), interval]


def _number(key: str, value: float | None, sign: str = "") -> str:
    if value is None:
        return ABSENT
    if TITLES.get(key, "").endswith("%"):
        return f"{100 * value:{sign}z.1f}"
    return f"{value:{sign}z.3f}" if key in ("r", "r_text") else f"{value:{sign}z,.0f}"

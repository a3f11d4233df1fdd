"""The words and cells that every format of a leaderboard shares."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from benchmark.columns import COLUMNS, CORRECTED, JUDGE_COLUMNS, UNCORRECTED, Heading
from benchmark.known_error import RELIABLE_F1
from benchmark.models import NO_R, NO_SHARED_R
from benchmark.records import (
    NO_DOMAIN,
    OVERALL,
    Figure,
    JudgeBoard,
    JudgeRow,
    ModelBoard,
    ModelRow,
    ModelTable,
    Rank,
)
from schemas.estimate import MIN_FAMILIES
from schemas.provenance import JudgeInfo
from schemas.taxonomy import RaterKind
from schemas.wording import counted

ABSENT = "–"
MARK = "†"
"""Marks a figure or label that the judge often gets wrong."""
LEAD = ("r", "sep_coverage", "cut_off", "redundant_tokens", "r_all")
"""R is always shown with the other four, which show what it leaves out."""
HOW_TO_READ = (
    "R is the share of a trace's nodes (steps) that are not on its Shortest Effective Path (SEP) to a "
    "correct answer. Lower is better. A trace with no correct answer has no R, so read the other columns too."
)
R_IN_BRIEF = (
    "R (redundancy) is the share of a trace's steps that its correct answer does not need. Lower is better. "
    "SEP coverage is the share of traces that have an R. A trace with no correct answer has none."
)
HOW_RANKED = (
    f"Every question has the same weight. Intervals are 95%, and need at least {MIN_FAMILIES} question "
    "families (a family is a question with its copies). A rank is a range where paired tests and the "
    "judge's known bias do not decide the order."
)
HOW_JUDGED = (
    "The score is the mean of label kappa and path kappa. Every question has the same weight. Intervals "
    "are 95%, and count question families. A rank is a range where paired tests do not decide the order. "
    "Failures, cost and speed include all traces that the judge was run on."
)
SAME_IDS = (
    "To pair them, import them into a new workspace with the same question_id (--map question_id=COLUMN)."
)
OTHER_R = "r_other_path"
_KINDS = {"human": "labels by people", "model": "model-labelled", "judge": "imported predictions"}
_DOMAINS = {
    OVERALL: "All domains",
    NO_DOMAIN: "No domain",
    "math": "Maths",
    "general": "General reasoning",
    "programming": "Programming",
    "pcb": "Physics, chemistry, biology",
}


def domain_title(domain: str) -> str:
    return _DOMAINS[domain]


def value_text(figure: Figure, heading: Heading) -> str:
    if figure.value is None:
        return ABSENT
    text = format(figure.value, heading.format)
    # Rounding must not turn "almost all" into "all", or "a few" into "none".
    if text == "100%" and figure.value < 1:
        return ">99%"
    return "<1%" if text == "0%" and figure.value > 0 else text


def interval_text(figure: Figure, heading: Heading) -> str:
    if figure.low is None or figure.high is None:
        return ""
    low, high = format(figure.low, heading.format), format(figure.high, heading.format)
    return f"{low.removesuffix('%')}{' to ' if low[0] in '+-' else '–'}{high}"


def figure_text(figure: Figure, heading: Heading) -> str:
    interval = interval_text(figure, heading)
    return value_text(figure, heading) + (f" ({interval})" if interval else "")


def bounds_text(row: ModelRow) -> str:
    """Accuracy with undecided verdicts as wrong, and as right. Empty where none is undecided."""
    least, most = (row.figures.get(key, Figure()) for key in ("accuracy_min", "accuracy_max"))
    if least.value == most.value:
        return ""
    low, high = (value_text(figure, COLUMNS["accuracy"]) for figure in (least, most))
    return f"[{low.removesuffix('%')}–{high}]"


def cell_text(row: ModelRow, heading: Heading, interval: bool = False) -> str:
    """A row's figure, followed by the context that a reader needs."""
    figure = figure_of(row, heading.key)
    text = figure_text(figure, heading) if interval else value_text(figure, heading)
    return " ".join(filter(None, [text, context_text(row, heading.key)]))


def context_text(row: ModelRow, key: str) -> str:
    """The bounds of accuracy, or the total tokens that the redundant tokens are part of."""
    whole = row.figures.get("tokens_with_sep", Figure())
    if key == "redundant_tokens" and whole.value is not None:
        return f"of {value_text(whole, COLUMNS[key])}"
    return bounds_text(row) if key == "accuracy" else ""


def rank_text(rank: Rank | None) -> str:
    if rank is None:
        return ""
    return str(rank.low) if rank.low == rank.high else f"{rank.low}–{rank.high}"


def extent(row: ModelRow) -> str:
    return f"{counted(row.traces, 'trace')}, {counted(row.questions, 'question')}"


def missing_text(row: ModelRow) -> str:
    counts = {"failed in judging": row.failed, "not judged": row.unjudged}
    counts |= {"with R not reported": row.withheld, "with unrelated reasoning": row.unrelated}
    return ", ".join(f"{number:,} {what}" for what, number in counts.items() if number)


def figure_of(row: ModelRow, key: str) -> Figure:
    if key not in (CORRECTED.key, UNCORRECTED.key):
        return row.figures.get(
            key, Figure(reason="the version of cotgold that made this leaderboard did not have this figure")
        )
    if not row.corrected:
        return Figure(reason="no trace of this row has blind gold")
    fixed = row.corrected.r
    if key == CORRECTED.key or fixed.value is None:
        return fixed
    return Figure(value=row.corrected.uncorrected, traces=fixed.traces, questions=fixed.questions)


def corrections(table: ModelTable) -> list[Heading]:
    """The corrected R's column. If it is based on fewer traces than R, also the judge's R on those traces."""
    rows = [row for row in table.rows if figure_of(row, CORRECTED.key).value is not None]
    narrower = any(figure_of(row, CORRECTED.key).traces < row.traces for row in rows)
    return [CORRECTED] * bool(rows) + [UNCORRECTED] * narrower


def headings(table: ModelTable, keys: tuple[str, ...]) -> list[Heading]:
    """The columns of `keys`. After R come the corrected R, and the R of other paths for rows without an R."""
    chosen: list[Heading] = [marked(table, key) for key in keys]
    if "r" in keys:
        after = keys.index("r") + 1
        chosen[after:after] = corrections(table) + stand_ins(table) * (OTHER_R not in keys)
    return chosen


def two_lines(title: str) -> str:
    return title.replace(" ", "\n", 1)


def stand_ins(table: ModelTable) -> list[Heading]:
    lacking = (row for row in table.rows if row.figures["r"].value is None)
    return [COLUMNS[OTHER_R]] if any(row.figures[OTHER_R].value is not None for row in lacking) else []


def marked(table: ModelTable, key: str) -> Heading:
    column = COLUMNS[key]
    if key not in table.unreliable:
        return column
    meaning = f"{column.meaning} The judge detects these with an F1 of only {table.unreliable[key]:.2f}."
    return replace(column, title=column.title + MARK, meaning=meaning)


def mark_note(table: ModelTable, keys: Iterable[str]) -> str:
    """Explains the marks on these columns, if they have any."""
    names = defaultdict(list)
    for key in (key for key in keys if key in table.unreliable):
        names[f"{table.unreliable[key]:.2f}"].append(COLUMNS[key].title)
    scores = "; ".join(f"{', '.join(own)} {f1}" for f1, own in sorted(names.items()))
    return (
        f"{MARK} Do not rely on these figures. They count labels, links or answers that the judge often "
        f"gets wrong (F1 under {RELIABLE_F1}): {scores}."
    ) * bool(names)


def ranked_on(table: ModelTable, pairs: bool = True) -> str:
    """Names the questions that the ranks are based on. `pairs` adds those on which R is compared."""
    families = counted(table.shared_families, "family", "families")
    said = f"Ranked on {counted(table.shared_questions, 'shared question')} in {families}"
    said += domains_text(table.shared_domains) if table.domain == OVERALL else ""
    return f"{said}. {paired_on(table)}" if pairs and paired_on(table) else said


def paired_on(table: ModelTable) -> str:
    """Empty where every two models are compared on all the shared questions."""
    paired = [comparison.difference.questions for comparison in table.comparisons]
    if not paired or min(paired) == table.shared_questions:
        return ""
    return f"Each pair of models is compared on the {_span(paired, ',')} questions where both have an SEP"


def domains_text(questions: Mapping[str, int]) -> str:
    """Each domain's count in brackets, to follow a count of questions. Empty where no domain is stated."""
    parts = (f"{domain_title(domain).lower()} {number:,}" for domain, number in questions.items())
    return f" ({'; '.join(parts)})" if set(questions) - {NO_DOMAIN} else ""


def _span(values: Iterable[float], form: str) -> str:
    ordered = sorted(values)
    return " to ".join(dict.fromkeys(format(end, form) for end in (ordered[0], ordered[-1])))


def sections(table: ModelTable) -> Iterator[tuple[str, list[ModelRow]]]:
    """The ranked rows under their title, then the rest, grouped by why they are not ranked."""
    if table.ranked:
        yield ranked_on(table), table.ranked
    for why, rows in unranked_groups(table):
        yield f"Not ranked ({why}): each row uses its own questions", rows


def unranked_groups(table: ModelTable) -> Iterator[tuple[str | None, list[ModelRow]]]:
    """Each reason for having no rank, with its rows."""
    raw = [row for row in table.unranked if not (row.summarised or row.used_tools)]
    if others := [row for row in raw if row.unranked_reason not in (NO_R, NO_SHARED_R)]:
        fullest = max(others, key=lambda row: row.traces)
        why = "too few shared questions" if table.ranked and fullest.traces else fullest.unranked_reason
        yield why, others
    for why in (NO_SHARED_R, NO_R):
        if rows := [row for row in raw if row.unranked_reason == why]:
            yield why, rows
    if with_tools := [row for row in table.rows if row.used_tools and not row.summarised]:
        yield with_tools[0].unranked_reason, with_tools
    summarised = "summarised by the provider"
    for used_tools, why in ((False, summarised), (True, f"{summarised}, with tool calls")):
        if rows := [row for row in table.rows if row.summarised and row.used_tools == used_tools]:
            yield why, rows


def row_name(row: ModelRow) -> str:
    """A model's summarised traces, and those with tool calls, have rows of their own."""
    kinds = ["summarised"] * row.summarised + ["tool calls"] * row.used_tools
    return f"{row.model} ({', '.join(kinds)})" if kinds else row.model


def title(board: ModelBoard) -> str:
    return (
        f"{counted(board.traces, 'trace')} of {counted(board.questions, 'question')}, judged by "
        f"{board.judge} in the {board.sep_mode} SEP mode"
    )


def basis_in_brief(board: ModelBoard) -> str:
    table = board.overall
    said = f"Based on {counted(board.traces, 'trace')} of {counted(board.questions, 'question')}"
    said += "." if board.sep_mode == "default" else f", in the {board.sep_mode} SEP mode."
    if table.ranked:
        said += f" The ranks use {counted(table.shared_questions, 'shared question')}."
    if tied := next((row.rank for row in table.ranked if row.rank and row.rank.low < row.rank.high), None):
        said += f" A rank such as {rank_text(tied)} means that the data does not decide the order."
    return said


def judge_name(board: ModelBoard) -> str:
    return f"{board.judge} ({judge_kind(board.judge_info, board.judge_kind)})"


def judge_kind(info: JudgeInfo | None, kind: RaterKind) -> str:
    return f"{info.backend}: {info.model}, fingerprint {info.fingerprint}" if info else _KINDS[kind]


def explainable_text(table: ModelTable) -> str:
    gaps = [c.explainable_gap for c in table.comparisons if c.explainable_gap is not None]
    return _span(gaps, ".2f") if gaps else ""


def judges_title(board: JudgeBoard) -> str:
    traces, questions = counted(board.gold_traces, "trace"), counted(board.gold_questions, "question")
    return f"Judges against {board.gold}: {traces} of {questions}"


def judge_figures(row: JudgeRow) -> dict[str, str]:
    """The cells of a judge's agreement, by their titles."""
    return {heading.title: figure_text(row.figures[key], heading) for key, heading in JUDGE_COLUMNS.items()}


def judge_costs(row: JudgeRow) -> dict[str, str]:
    """The cells after a judge's agreement, by their titles."""

    def number(value: float | None, form: str) -> str:
        return ABSENT if value is None else format(value, form)

    return {
        "Gold traces": f"{row.gold_traces:,}",
        "Gold missed": f"{row.gold_missed:,}",
        "Failed": f"{row.failed:,}/{row.failed + row.judged:,}",
        "Cost per 1,000": number(None if row.cost_per_trace is None else 1000 * row.cost_per_trace, ",.2f"),
        "Tokens per trace": number(row.tokens_per_trace, ",.0f"),
        "Seconds per trace": number(row.seconds_per_trace, ",.2f"),
    }

"""The caveats of both leaderboards. Every format prints these, so that none omits one."""

from benchmark.columns import COLUMNS, JUDGE_COLUMNS, UNCORRECTED
from benchmark.correction import MIN_GOLD_FAMILIES
from benchmark.records import NO_DOMAIN, OVERALL, Figure, JudgeBoard, JudgeRow, ModelBoard, ModelTable
from benchmark.wording import (
    OTHER_R,
    SAME_IDS,
    bounds_text,
    corrections,
    domain_title,
    explainable_text,
    figure_text,
    row_name,
    stand_ins,
    unranked_groups,
)
from judger.llm.versions import earlier_prompts_note
from schemas.estimate import MIN_FAMILIES
from schemas.metrics import UNRELATED
from schemas.wording import counted

_UNMEASURED = (
    "Nobody has measured how the judge's bias differs between models. The ranks do not allow for it, so a "
    "small gap between two models may be only bias."
)
_MANY_UNDECIDED = 0.1
_MANY_CUT_OFF = 0.1


def board_caveats(board: ModelBoard, table: ModelTable | None = None, *, brief: bool = False) -> list[str]:
    """What a reader must know before quoting a figure of `table`. The default is the first table."""
    own = table_caveats(board, table or board.overall, brief=brief)
    u_over = board.settings.u_over
    u_note = f"U counts traces with more than {u_over} answer nodes." if u_over != 1 else ""
    unchecked = _unchecked_in_brief(board) if brief else ""
    first = unchecked or _checked(board), earlier_prompts_note(board.judge_info)
    tokens = "" if brief and len(board.token_sources) == 1 else token_note(board)
    return [note for note in (*first, *own, _missing(board), *board.gaps, tokens, u_note) if note]


def summary_caveats(board: ModelBoard) -> list[str]:
    """The caveats that could change a conclusion. A caveat is kept unless `brief` drops it by name."""
    table = board.overall
    return [note for note in (*_unranked(table), *board_caveats(board, brief=True), _cut_off(table)) if note]


def _unchecked_in_brief(board: ModelBoard) -> str:
    """Empty unless cotgold's own measurement is all that is known of the judge's error."""
    known = board.known_error
    if board.check or known is None or known.borrowed or known.source != "shipped":
        return ""
    said = (
        "No person has checked the judge on these traces with blind labels. On public, model-labelled "
        f"traces, its R for one trace is off by {known.overall.mean_error.value:.2f} on average."
    )
    if gaps := explainable_text(board.overall):
        said += f" Its bias could explain a gap of {gaps} between two models, and the ranks allow for that."
    return f"{said} {known.note or ''}".strip()


def _unranked(table: ModelTable) -> list[str]:
    notes = [f"Not ranked ({why}): {', '.join(map(row_name, rows))}." for why, rows in unranked_groups(table)]
    if notes and len(table.rows) > 1:
        notes[-1] += " An unranked row is based on its own questions, so do not compare it with other rows."
    return notes


def _cut_off(table: ModelTable) -> str:
    """For a table that has no column for the traces that were cut off."""
    shares = {row_name(row): row.figures["cut_off"].value or 0 for row in table.rows}
    many = ", ".join(f"{share:.0%} for {name}" for name, share in shares.items() if share >= _MANY_CUT_OFF)
    said = f"Many traces were cut off at a token limit: {many}. This can lower accuracy, tokens and R."
    return said if many else ""


def table_caveats(board: ModelBoard, table: ModelTable, *, brief: bool = False) -> list[str]:
    notes = [
        "" if brief and _unchecked_in_brief(board) else error_note(board, table),
        _copies(table),
        "" if brief and board.trained_questions == 0 else _trained(board, table),
        *(note(table) for note in (_withheld, _light, _other_paths, table_grades, _undecided)),
        "" if brief and not corrections(table) else _corrected(table),
        "" if brief else _redundant_tokens(table),
    ]
    return [note for note in notes if note]


def graded_note(graded: int, traces: int) -> str:
    said = (
        f"In {graded:,} of {counted(traces, 'trace')}, the final verdict is a grade that the user imported."
    )
    return (
        f"{said} cotgold did not check these grades. Accuracy depends on them, and SEPs may too."
        if graded
        else ""
    )


def _copies(table: ModelTable) -> str:
    row = max(table.rows, key=lambda row: row.copied_questions)
    said = (
        f"{counted(row.copied_questions, 'question')} of {row.model} look like other models' questions, but "
        f"have different ids. {SAME_IDS} `cotgold compare` can pair questions that differ only by an "
        "instruction."
    )
    return said if row.copied_questions else ""


def error_note(board: ModelBoard, table: ModelTable) -> str:
    """The judge's measured error, by domain where the table has one, and what it does to the ranks."""
    known = board.known_error
    if known is None:
        return ""
    domains = [d for d in table.shared_domains or [table.domain] if d not in (OVERALL, NO_DOMAIN)]
    bias, where = known.overall.bias, ""
    if len(domains) == 1:
        bias = next((error.bias for error in known.by_domain if error.domain == domains[0]), Figure())
        where = f" in {domain_title(domains[0]).lower()}"
    size = f"{figure_text(bias, JUDGE_COLUMNS['r_bias'])}, on {counted(bias.traces, 'trace')}"
    said = (
        f"Compared with {known.against}, the judge's R for one trace is off by "
        f"{known.overall.mean_error.value:.2f} on average. Its bias{where} is "
        f"{size if bias.traces else 'not measured'}."
    )
    if known.borrowed:  # The bias of another judge does not show how far off this one's R is.
        said = f"This judge's error has not been measured{' well enough for the ranks' * bool(board.check)}."
    elif board.check and known.source == "shipped" and table.ranked:
        said = f"The ranks use the bias that comes with cotgold, and not the R bias on the gold. {said}"
    if gaps := explainable_text(table):
        said += f" The bias could explain a gap of {gaps} in R between two of these models"
        wider = sum(row.rank != row.sampling_rank for row in table.ranked)
        said += f", which widens {counted(wider, 'rank')}." if wider else ". The ranks allow for that."
    return f"{said} {known.note or ''}".strip()


def _redundant_tokens(table: ModelTable) -> str:
    """Empty where the two columns cover the same traces."""
    pairs = ((row.figures.get("tokens_with_sep", Figure()), row.figures["tokens"]) for row in table.rows)
    return (
        '"Redundant tokens" and the total after "of" cover only the traces that have an SEP. "Tokens" covers '
        "all traces."
    ) * any(0 < with_sep.traces < every.traces for with_sep, every in pairs)


def _other_paths(table: ModelTable) -> str:
    return (
        f'"{COLUMNS[OTHER_R].title}" measures the paths to answers that are wrong or could not be checked. '
        "The ranks do not use it. A trace has an R only if its answer matches a reference."
    ) * bool(stand_ins(table))


def _checked(board: ModelBoard) -> str:
    check = board.check
    if board.judge_kind == "human":
        return "People made these labels. The figures are not weighted by how the traces were sampled."
    unmeasured = [_UNMEASURED] * (board.known_error is None)
    if check is None:
        return " ".join(
            ["Nobody has checked this judge on these traces with blind labels by people.", *unmeasured]
        )
    label, path, bias = (
        figure_text(check.figures[key], JUDGE_COLUMNS[key]) for key in ("label_kappa", "path_kappa", "r_bias")
    )
    extent = counted(check.gold_traces - check.gold_unscored, "gold trace")
    said = f"On {extent} the judge has label kappa {label}, path kappa {path} and R bias {bias}."
    return " ".join(filter(None, [said, _gold_unused(board, check), *check.caveats, *unmeasured]))


def _gold_unused(board: ModelBoard, check: JudgeRow) -> str:
    """Why the ranks do not allow for the R bias on the gold. `boards.known_error` makes that choice."""
    known, bias = board.known_error, check.figures["r_bias"]
    if (known and known.source == "gold") or not any(table.ranked for table in board.tables):
        return ""
    if board.sep_mode != "default":
        return f"The ranks do not use this R bias, because people do not label in the {board.sep_mode} mode."
    needed = (
        f"{MIN_GOLD_FAMILIES} question families, or in {MIN_FAMILIES} if it shows a clearly larger error"
        if known
        else f"{MIN_FAMILIES} question families"
    )
    return (
        f"This R bias is based on {counted(bias.questions, 'question')}. " * bool(bias.questions)
        + f"There is too little blind gold for the ranks to use. They need gold with an R in {needed}."
    )


def _trained(board: ModelBoard, table: ModelTable) -> str:
    if board.judge_kind == "human":
        return ""
    if board.trained_questions is None:
        return "The annotations do not say which questions the judge was trained on."
    if board.judge_info and board.judge_info.backend != "local" and not board.trained_questions:
        return "cotgold did not train the judge on these questions. The provider's training data is unknown."
    share = f"{board.trained_questions:,}" if board.trained_questions else "none"
    said = f"The judge was trained on {share} of the {counted(board.questions, 'question')}"
    if board.trained_questions and table.ranked and table.shared_questions < board.questions:
        trained = table.ranked[0].trained_questions
        said += f", and on {trained:,} of the {table.shared_questions:,} that are ranked"
    effect = " It may be more accurate on those than on new questions." if board.trained_questions else ""
    return f"{said}.{effect}"


def _missing(board: ModelBoard) -> str:
    failed, unjudged = sum(m.failed for m in board.missing), sum(m.unjudged for m in board.missing)
    parts = [f"{counted(failed, 'trace')} that the judge failed on"] if failed else []
    parts += [f"{counted(unjudged, 'trace')} not judged"] if unjudged else []
    return f"Left out of all figures: {' and '.join(parts)}." if parts else ""


def _withheld(table: ModelTable) -> str:
    """Counts the traces that have no R because it would be too low. They must not be dropped silently."""
    kinds = {
        "R is not reported where most of the reasoning could not be split into steps": [
            r.withheld for r in table.rows
        ],
        f"There is no SEP where {UNRELATED}": [r.unrelated for r in table.rows],
    }
    said = []
    for what, counts in kinds.items():
        worst, number = max(zip(table.rows, counts, strict=True), key=lambda pair: pair[1])
        if number:
            whose = "by" if number == sum(counts) else f"{number:,} of them by"
            said.append(f"{what}: {counted(sum(counts), 'trace')}, {whose} {worst.model}.")
    return " ".join([*said, "The all-trace R counts each of these traces as 1."]) if said else ""


def _light(table: ModelTable) -> str:
    uncut = sum(row.traces - row.figures["nodes"].traces for row in table.rows)
    said = f"R and the all-trace R leave out {counted(uncut, 'trace')} labelled without node boundaries."
    return said if uncut else ""


def table_grades(table: ModelTable) -> str:
    said = graded_note(sum(row.user_graded for row in table.rows), sum(row.traces for row in table.rows))
    mixed = len({row.user_graded / row.traces for row in table.ranked}) > 1
    return said + " The ranked models were not all graded in the same way." * mixed


def _undecided(table: ModelTable) -> str:
    most = max(row.figures["undecided"].value or 0 for row in table.ranked or table.rows)
    if most < _MANY_UNDECIDED:
        bounded = any(map(bounds_text, table.rows))
        return (
            "Accuracy leaves out undecided verdicts. The range in square brackets counts them all as "
            "wrong, and then all as correct." * bounded
        )
    return (
        f"Up to {most:.0%} of a {'ranked model' if table.ranked else 'model'}'s final verdicts are "
        "undecided, and accuracy leaves them out. The range in square brackets counts them all as wrong, "
        "and then all as correct."
    )


def _corrected(table: ModelTable) -> str:
    corrected = [row.corrected for row in table.rows if row.corrected]
    needs = f"needs blind gold on at least {MIN_GOLD_FAMILIES} question families of a model"
    if shown := corrections(table):
        said = f"Corrected R removes the judge's bias, and {needs}. Ranks use the uncorrected R."
        if UNCORRECTED not in shown:
            return said
        limit = corrected[0].max_characters
        long = f"traces of over {limit:,} characters (no gold gives their R) and " if limit else ""
        return (
            f"{said} Corrected R leaves out {long}any question that the judge was trained on. "
            f'Compare it with "{UNCORRECTED.title}", and not with R.'
        )
    if corrected:
        most = max(own.gold_families for own in corrected)
        return f"R is not corrected for the judge's bias. That {needs}, and no model has more than {most}."
    return ""


def token_note(board: ModelBoard) -> str:
    names = {"source": "imported counts", "estimate": "estimates"}
    ways = {names.get(way, f"counted by {way}"): n for way, n in board.token_sources.items()}
    replies = " Reply tokens are estimates." * ("source" in board.token_sources)
    if len(ways) == 1:
        return f"Tokens are {next(iter(ways))}.{replies}"
    mixed = " and ".join(f"{way} ({counted(n, 'trace')})" for way, n in ways.items())
    return f"Tokens are a mix of {mixed}, so they may not be comparable between models.{replies}"


def judge_caveats(board: JudgeBoard) -> list[str]:
    notes = list(board.caveats)
    if board.rows and len(board.gold_splits) > 1:
        notes.append(
            f"These figures combine the dev split ({counted(board.gold_splits['dev'], 'trace')}) and the "
            f"test split ({board.gold_splits['test']:,}). A judge that was tuned on dev scores too high "
            "here. For a fair score, use `cotgold leaderboard judges --split test`."
        )
    for row in board.rows:
        unranked = [f"Not ranked: {row.unranked_reason}."] if row.unranked_reason else []
        if own := [*unranked, *row.caveats]:
            notes.append(f"{row.name}: {' '.join(own)}")
    return notes

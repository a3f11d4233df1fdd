"""The caveats of both leaderboards. Every format prints these, so that none omits one."""

from benchmark.columns import COLUMNS, JUDGE_COLUMNS, UNCORRECTED
from benchmark.correction import MIN_GOLD_FAMILIES
from benchmark.records import NO_DOMAIN, OVERALL, Figure, JudgeBoard, ModelBoard, ModelTable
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
from schemas.wording import counted

_UNMEASURED = (
    "How its bias differs between models is unmeasured. The ranks do not allow for it, so a small gap may be "
    "that bias."
)
_MANY_UNDECIDED = 0.1
_MANY_CUT_OFF = 0.1


def board_caveats(board: ModelBoard, table: ModelTable | None = None) -> list[str]:
    """What a reader must know before quoting a figure of this table, or of the first."""
    own = table_caveats(board, table or board.overall)
    u_over = board.settings.u_over
    u_note = f"U counts traces with over {u_over} answer nodes." if u_over != 1 else ""
    first = _checked(board), earlier_prompts_note(board.judge_info)
    return [note for note in (*first, *own, _missing(board), *board.gaps, token_note(board), u_note) if note]


def summary_caveats(board: ModelBoard) -> list[str]:
    """The caveats that could change a conclusion. A caveat is kept unless this function drops it by name."""
    table = board.overall
    notes = dict.fromkeys(board_caveats(board), True)
    notes[_trained(board, table)] = board.trained_questions != 0
    notes[token_note(board)] = len(board.token_sources) > 1
    notes[_corrected(table)] = bool(corrections(table))
    if unchecked := _unchecked_in_brief(board):
        notes[_checked(board)] = notes[error_note(board, table)] = False
    kept = (note for note, needed in notes.items() if needed)
    return [note for note in (*_unranked(table), unchecked, *kept, _cut_off(table)) if note]


def _unchecked_in_brief(board: ModelBoard) -> str:
    """Empty unless cotgold's own measurement is all that is known of the judge's error."""
    known = board.known_error
    if board.check or known is None or known.borrowed or known.source != "shipped":
        return ""
    said = (
        "No person has checked the judge on these traces. On public, model-labelled traces, its R for one "
        f"trace is off by {known.overall.mean_error.value:.2f} on average."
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


def table_caveats(board: ModelBoard, table: ModelTable) -> list[str]:
    notes = [error_note(board, table), _copies(table), _trained(board, table)]
    notes += (note(table) for note in (_withheld, _light, _other_paths, table_grades, _undecided, _corrected))
    return [note for note in notes if note]


def graded_note(graded: int, traces: int) -> str:
    said = (
        f"In {graded:,} of {counted(traces, 'trace')} the final verdict is the user's own grade, not checked"
    )
    return f"{said} by cotgold. Accuracy rests on those grades, and so may an SEP." if graded else ""


def _copies(table: ModelTable) -> str:
    row = max(table.rows, key=lambda row: row.copied_questions)
    said = (
        f"{counted(row.copied_questions, 'question')} of {row.model} look like copies of other models' under "
        f"other ids. {SAME_IDS} `cotgold compare` pairs those that differ only by an instruction."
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
        f"Against {known.against}, the judge's R of one trace is off by {known.overall.mean_error.value:.2f} "
        f"on average. Its bias{where} is {size if bias.traces else 'not measured'}."
    )
    if known.borrowed:  # Another judge's bias says nothing of the level of this one's R.
        said = "This judge's error is unmeasured."
    if gaps := explainable_text(table):
        said += f" Its bias could explain a gap of {gaps} between two of these models"
        wider = sum(row.rank != row.sampling_rank for row in table.ranked)
        said += f", which widens {counted(wider, 'rank')}." if wider else ". The ranks allow for that."
    return f"{said} {known.note or ''}".strip()


def _other_paths(table: ModelTable) -> str:
    return (
        f'"{COLUMNS[OTHER_R].title}" is over the paths to a model\'s own answer, which is wrong or could '
        "not be checked. It is not ranked. R needs a reference that the answer matches."
    ) * bool(stand_ins(table))


def _checked(board: ModelBoard) -> str:
    check = board.check
    if board.judge_kind == "human":
        return "These are labels by people. No figure is weighted by how their traces were sampled."
    unmeasured = [_UNMEASURED] * (board.known_error is None)
    if check is None:
        return " ".join(["Nobody has checked this judge against blind gold on these traces.", *unmeasured])
    label, path, bias = (
        figure_text(check.figures[key], JUDGE_COLUMNS[key]) for key in ("label_kappa", "path_kappa", "r_bias")
    )
    extent = counted(check.gold_traces - check.gold_unscored, "gold trace")
    said = f"On {extent} the judge has label kappa {label}, path kappa {path} and R bias {bias}."
    return " ".join([said, *check.caveats, *unmeasured])


def _trained(board: ModelBoard, table: ModelTable) -> str:
    if board.judge_kind == "human":
        return ""
    if board.trained_questions is None:
        return "The annotations do not say which questions the judge was trained on."
    if board.judge_info and board.judge_info.backend != "local" and not board.trained_questions:
        return "cotgold trained the judge on none of these questions; its provider's data is unknown."
    share = f"{board.trained_questions:,}" if board.trained_questions else "none"
    said = f"The judge was trained on {share} of the {counted(board.questions, 'question')}"
    if board.trained_questions and table.ranked and table.shared_questions < board.questions:
        trained = table.ranked[0].trained_questions
        said += f", and on {trained:,} of the {table.shared_questions:,} that are ranked"
    return f"{said}."


def _missing(board: ModelBoard) -> str:
    failed, unjudged = sum(m.failed for m in board.missing), sum(m.unjudged for m in board.missing)
    parts = [f"{counted(failed, 'trace')} that the judge failed on"] if failed else []
    parts += [f"{counted(unjudged, 'trace')} not judged"] if unjudged else []
    return f"In no figure: {' and '.join(parts)}." if parts else ""


def _withheld(table: ModelTable) -> str:
    """These traces would look lean if they were measured, so nobody may drop them unseen."""
    kinds = {
        "R is withheld where most of the reasoning is not cut into steps": [r.withheld for r in table.rows],
        "There is no SEP where the reasoning supports nothing in the answer": [
            r.unrelated for r in table.rows
        ],
    }
    said = []
    for what, counts in kinds.items():
        worst, number = max(zip(table.rows, counts, strict=True), key=lambda pair: pair[1])
        if number:
            whose = "by" if number == sum(counts) else f"{number:,} of them by"
            said.append(f"{what}: {counted(sum(counts), 'trace')}, {whose} {worst.model}.")
    return " ".join([*said, "The all-trace R counts these as 1."]) if said else ""


def _light(table: ModelTable) -> str:
    uncut = sum(row.traces - row.figures["nodes"].traces for row in table.rows)
    said = f"R and the all-trace R leave out {counted(uncut, 'trace')} labelled without boundaries."
    return said if uncut else ""


def table_grades(table: ModelTable) -> str:
    said = graded_note(sum(row.user_graded for row in table.rows), sum(row.traces for row in table.rows))
    mixed = len({row.user_graded / row.traces for row in table.ranked}) > 1
    return said + " The ranked models were not all graded alike." * mixed


def _undecided(table: ModelTable) -> str:
    most = max(row.figures["undecided"].value or 0 for row in table.ranked or table.rows)
    if most < _MANY_UNDECIDED:
        bounded = any(map(bounds_text, table.rows))
        return (
            "Accuracy's bounds, in square brackets, count undecided verdicts as wrong and as right." * bounded
        )
    return (
        f"Up to {most:.0%} of a {'ranked model' if table.ranked else 'model'}'s final verdicts are "
        "undecided. Accuracy leaves them out. Its bounds, in brackets, count them as wrong and as right."
    )


def _corrected(table: ModelTable) -> str:
    corrected = [row.corrected for row in table.rows if row.corrected]
    needs = f"needs blind gold on {MIN_GOLD_FAMILIES} question families of a model"
    if shown := corrections(table):
        said = f"Corrected R removes the judge's error, and {needs}. Ranks use the uncorrected R."
        if UNCORRECTED not in shown:
            return said
        limit = corrected[0].max_characters
        long = f"traces of over {limit:,} characters, for which no gold has an R, and " if limit else ""
        return (
            f"{said} Corrected R leaves out {long}any question that the judge was trained on. "
            f'Compare it with "{UNCORRECTED.title}", and not with R.'
        )
    if corrected:
        most = max(own.gold_families for own in corrected)
        return f"R is not corrected for the judge's error: that {needs}, and the most is {most}."
    return ""


def token_note(board: ModelBoard) -> str:
    names = {"source": "the source's own counts", "estimate": "estimates"}
    ways = {names.get(way, f"counted by {way}"): n for way, n in board.token_sources.items()}
    replies = " The replies' tokens are estimates." * ("source" in board.token_sources)
    if len(ways) == 1:
        return f"Tokens are {next(iter(ways))}.{replies}"
    mixed = " and ".join(f"{way} ({counted(n, 'trace')})" for way, n in ways.items())
    return f"Tokens mix {mixed}, so compare them with care.{replies}"


def judge_caveats(board: JudgeBoard) -> list[str]:
    notes = list(board.caveats)
    if board.rows and len(board.gold_splits) > 1:
        notes.append(
            f"These figures pool the dev split ({counted(board.gold_splits['dev'], 'trace')}) and the test "
            f"split ({board.gold_splits['test']:,}). A judge that was tuned on dev scores too high here: "
            "use `cotgold leaderboard judges --split test`."
        )
    for row in board.rows:
        unranked = [f"Not ranked: {row.unranked_reason}."] if row.unranked_reason else []
        if own := [*unranked, *row.caveats]:
            notes.append(f"{row.name}: {' '.join(own)}")
    return notes

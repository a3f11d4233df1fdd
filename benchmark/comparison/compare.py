"""Assembles the comparison of two models from a corpus."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from agreement.evidence import dispute_notes
from benchmark.boards import known_error
from benchmark.columns import LABEL_KEYS
from benchmark.comparison import caveats
from benchmark.comparison.accuracy import check_accuracy
from benchmark.comparison.differences import PairedMeans
from benchmark.comparison.pairing import PairedTraces, pair_traces
from benchmark.comparison.records import ModelComparison, MovedQuestion, PairedFigure
from benchmark.comparison.values import (
    AFTER,
    BEFORE,
    DIFFERENCES,
    SHARES,
    UNLABELLED,
    UNMARKED,
    WASTE_LABELS,
    WASTE_POSITIONS,
    Values,
    length_values,
    path_values,
    value_row,
    verdict_values,
)
from benchmark.gaps import dispute_warnings, gap_warnings
from benchmark.known_error import bias_gap, unreliable_figures
from benchmark.means import QuestionMeans, grouped_means, steady
from benchmark.models import check_sep_mode
from benchmark.observations import Observation, count_tokens, observe
from benchmark.records import BoardSettings
from judger.metrics import RULE_VERSION
from judger.names import default_judge
from judger.tokens import estimate_tokens, load_tokenizer
from schemas.annotation import GOLD
from schemas.corpus import Corpus
from schemas.errors import InputError
from schemas.protocols import Progress, no_progress
from schemas.taxonomy import Verdict
from schemas.trace import Trace

_MOVED = 5
_DEPENDS_ON = {str(label): key for label, key in LABEL_KEYS.items()} | dict.fromkeys(
    (BEFORE, AFTER), "answer_nodes"
)
"""For each part of the waste, the leaderboard's column that depends on the same work of the judge."""


@dataclass
class _ModelTraces:
    """One model's traces of the shared questions."""

    values: dict[str, dict[str, Sequence[float]]] = field(default_factory=dict)
    """By shared question, then by trace id."""
    observations: list[Observation] = field(default_factory=list)
    """Of the traces that can have an R."""
    special: Counter[str] = field(default_factory=Counter)
    """Counts the traces that some figures leave out or treat differently, by the note about them."""
    token_sources: set[str] = field(default_factory=set)

    def means(self, families: Mapping[str, str]) -> QuestionMeans:
        """Of the questions in `families`."""
        rows = [(q, values) for q in sorted(families) for values in self.values[q].values()]
        return grouped_means([q for q, _ in rows], families, np.array([values for _, values in rows]))


def compare_models(
    corpus: Corpus,
    a: str,
    b: str,
    judge: str | None = None,
    domain: str | None = None,
    margin: float = 0.03,
    tokenizer: str | None = None,
    progress: Progress = no_progress,
) -> ModelComparison:
    """B minus A on the questions that both answered, by one rater's annotations."""
    if not 0 < margin < 1:
        raise InputError(
            f"--margin must be between 0 and 1, not {margin:g}. For example, 0.02 is 2 points of accuracy."
        )
    paired, judge = pair_traces(corpus, a, b, domain), default_judge(corpus, judge)
    sides = _read(corpus, judge, (a, b), paired, tokenizer, progress)
    # One model's own counts against the other's estimates would show a difference where there is none.
    if recounted := len(sides[0].token_sources | sides[1].token_sources) > 1:
        sides = _read(corpus, judge, (a, b), paired, None, progress, estimate=True)
    families = {q: name for q, name in paired.families.items() if all(q in side.values for side in sides)}
    judged = [[o for o in side.observations if paired.questions[o.trace_id] in families] for side in sides]
    if not all(judged):
        remedy = "cotgold annotate pull" if judge == GOLD else "cotgold judge"
        raise InputError(
            f"{judge} has not labelled both {a} and {b} on any shared question. Traces with tool calls do "
            f"not count. Run `{remedy}`, or choose another --judge."
        )
    check_sep_mode(judge, [*judged[0], *judged[1]])
    means, first = PairedMeans(*(side.means(families) for side in sides)), judged[0][0]
    with_r = {q for q, gap in zip(means.a.questions, means.gaps("r"), strict=True) if not np.isnan(gap)}
    behind_r = [[o for o in own if paired.questions[o.trace_id] in with_r] for own in judged]
    known = known_error(corpus, judge)
    bias = bias_gap(known, *behind_r) if known and with_r else None
    incomplete = bool(paired.pairing.only_a or paired.pairing.fewer_samples)
    lost = sum(gap.model == b for gap in corpus.gaps())
    result = ModelComparison(
        a=a,
        b=b,
        judge=judge,
        judge_info=first.judge,
        sep_mode=first.sep_mode,
        rule_version=RULE_VERSION,
        domain=domain,
        questions=len(families),
        families=len(set(families.values())),
        pairing=paired.pairing,
        token_source=first.token_source,
        differences={key: means.figure(key) for key in DIFFERENCES},
        shares={key: means.figure(key) for key in SHARES},
        waste_by_label=_parts(means, WASTE_LABELS),
        waste_by_position=_parts(means, WASTE_POSITIONS),
        unreliable=tuple(part for part, key in _DEPENDS_ON.items() if key in unreliable_figures(known)),
        accuracy=check_accuracy(means, margin, incomplete, lost),
        explainable_gap=bias.explainable if bias else None,
        expected_gap=bias.expected if bias else None,
        moved=_moved(means, *sides),
    )
    context = caveats.CaveatFacts(
        known=known,
        by_people=first.kind == "human",
        trained=len({paired.questions[o.trace_id] for own in judged for o in own if o.trained}),
        recounted=recounted,
        copies=paired.copies,
        special=[side.special for side in sides],
        outside_r=means.outside_r(),
        judged=judged,
        r_test=means.r_test(),
    )
    warnings = (
        *gap_warnings(corpus, (a, b)),
        *dispute_warnings(corpus, judge, paired.questions),
        *dispute_notes(len(corpus.gold().unresolved) if known and known.source == "gold" else 0),
        *caveats.warnings(result, context),
    )
    return result.replace(warnings=warnings, notes=caveats.notes(result, context))


def _read(
    corpus: Corpus,
    judge: str,
    models: Sequence[str],
    paired: PairedTraces,
    tokenizer: str | None,
    progress: Progress,
    estimate: bool = False,
) -> list[_ModelTraces]:
    count = load_tokenizer(tokenizer) if tokenizer else estimate_tokens
    settings = BoardSettings(tokenizer="estimate" if estimate else tokenizer or None)
    sides = {model: _ModelTraces() for model in models}

    def add(trace: Trace, verdict: Verdict, of_path: Values) -> None:
        side, values = sides[trace.model], verdict_values(trace, verdict)
        if trace.summarised or trace.used_tools:
            side.special[caveats.SUMMARISED if trace.summarised else caveats.USED_TOOLS] += 1
        else:
            tokens, source = count_tokens(trace, settings, count)
            side.token_sources.add(source)
            values |= length_values(tokens, count(trace.response.strip())) | of_path
            side.special[caveats.ONLY_REPLY] += bool(trace.metadata.get("reasoning_is_reply"))
        side.values.setdefault(paired.questions[trace.id], {})[trace.id] = value_row(values)

    unread, failed = set(paired.questions), corpus.failed(judge)
    total = len(unread.intersection(corpus.annotated_ids(judge)))
    for done, (trace, annotation) in enumerate(corpus.pairs(judge, paired.questions), 1):
        unread.remove(trace.id)
        seen = observe(trace, annotation, paired.families[paired.questions[trace.id]], settings, count)
        add(trace, seen.verdict, path_values(trace, annotation, seen))
        if not (trace.summarised or trace.used_tools):
            sides[trace.model].observations.append(seen)
        progress("Measuring", done, total)
    # A question that the judge never reached is missing for both models. On any other question, a
    # trace without an annotation may be the wrong one, so it counts as undecided.
    tried = {question for i, question in paired.questions.items() if i not in unread or i in failed}
    for trace in corpus.traces(unread):
        special = sides[trace.model].special
        if paired.questions[trace.id] in tried:
            special[caveats.FAILED if trace.id in failed else caveats.UNJUDGED] += 1
            add(trace, trace.user_verdict or "undecided", {})
        else:
            special[caveats.UNTRIED] += 1
    return list(sides.values())


def _parts(means: PairedMeans, keys: Sequence[str]) -> dict[str, PairedFigure]:
    """The parts of the waste. The part for unmarked text is listed only if it is not zero."""
    parts = {key: means.figure(key) for key in keys}
    return {key: part for key, part in parts.items() if key not in (UNLABELLED, UNMARKED) or part.a or part.b}


def _moved(means: PairedMeans, a: _ModelTraces, b: _ModelTraces) -> tuple[MovedQuestion, ...]:
    gaps = {key: means.gaps(key) for key in DIFFERENCES}
    by = gaps["tokens" if np.isnan(gaps["redundant_tokens"]).all() else "redundant_tokens"]
    sizes = np.nan_to_num(np.abs(by))
    return tuple(
        MovedQuestion(
            question_id=(question := means.a.questions[i]),
            a_traces=tuple(a.values[question]),
            b_traces=tuple(b.values[question]),
            differences={key: None if np.isnan(own[i]) else steady(own[i]) for key, own in gaps.items()},
        )
        for i in np.argsort(-sizes, kind="stable")[:_MOVED]
        if sizes[i]
    )

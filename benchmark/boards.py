"""Assembles both leaderboards from a corpus. Workspaces and releases use these same functions."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence, Set
from typing import NamedTuple

from agreement.evidence import dispute_notes
from agreement.selection import against_gold, in_split
from agreement.splits import count_in_split
from benchmark.correction import MIN_GOLD_FAMILIES, without_uncut_paths
from benchmark.error_measurement import measure_error
from benchmark.gaps import dispute_warnings, gap_warnings
from benchmark.judges import JudgeWork, check_of, rank_judges
from benchmark.known_error import better_evidence, borrowed_error, shipped_error
from benchmark.models import rank_observations
from benchmark.observations import Observation, observe
from benchmark.records import NO_DOMAIN, BoardSettings, JudgeBoard, JudgeRow, KnownError, Missing, ModelBoard
from judger.names import default_judge
from judger.tokens import load_tokenizer
from schemas.annotation import GOLD, Annotation
from schemas.corpus import Corpus, Pair
from schemas.errors import InputError
from schemas.protocols import Progress, no_progress
from schemas.trace import Trace


class RankedTraces(NamedTuple):
    board: ModelBoard
    observations: list[Observation]


def model_leaderboard(
    corpus: Corpus,
    judge: str | None = None,
    domain: str | None = None,
    settings: BoardSettings | None = None,
    progress: Progress = no_progress,
) -> ModelBoard:
    """The reasoning models, by one rater's annotations."""
    name, ids = default_judge(corpus, judge), ids_of(corpus, domain)
    check = check_of(judge_leaderboard(corpus, domain=domain, only=name), name)
    board = rank_traces(corpus, name, settings or BoardSettings(), check, progress, ids=ids).board
    return board.replace(tables=board.tables[1:]) if domain else board


def judge_leaderboard(
    corpus: Corpus,
    gold: str | None = None,
    domain: str | None = None,
    assisted: bool = False,
    progress: Progress = no_progress,
    split: str = "all",
    only: str | None = None,
) -> JudgeBoard:
    """Every rater that is not a person, or `only` one, against gold or the rater that `gold` names."""
    source, ids = gold or GOLD, ids_of(corpus, domain)
    pairs, disputed = _reference_pairs(corpus, source, ids)
    left_out = Counter[str]()
    families = corpus.families() if pairs else {}
    splits = corpus.splits() if pairs else {}
    if pairs and split != "all":
        pairs, left_out = in_split(pairs, split, families, splits)
        if not pairs:
            raise InputError(f"No label of {source} is in the {split} split. Choose another --split.")
    names = [
        r.name for r in corpus.raters() if r.kind != "human" and r.name != source and only in (None, r.name)
    ]
    entries = work_of(corpus, names, ids, progress)
    board = rank_judges(
        pairs,
        entries,
        families,
        source=source,
        assisted=assisted,
        split=split,
        left_out=left_out,
        splits=splits,
    )
    return board.replace(caveats=(*dispute_notes(count_in_split(corpus, disputed, split)), *board.caveats))


def _reference_pairs(corpus: Corpus, source: str, ids: Set[str] | None) -> tuple[list[Pair], list[str]]:
    """The labels to score against, and the traces that have none because of an open dispute."""
    if source != GOLD:
        return list(corpus.pairs(source, ids)), []
    gold, unresolved = corpus.gold()
    pairs = corpus.with_traces(a for a in gold if ids is None or a.trace_id in ids)
    return list(pairs), [trace_id for trace_id in unresolved if ids is None or trace_id in ids]


def known_error(corpus: Corpus, judge: str) -> KnownError | None:
    """The judge's measured error: on the corpus's own gold, unless cotgold's record is better evidence.

    None for people, and for a judge that nobody has measured.
    """
    rater = None if judge == GOLD else corpus.rater(judge)
    if rater is None or rater.kind == "human":
        return None
    shipped = shipped_error(rater.judge) or borrowed_error(rater.judge)
    # People mark paths as the default mode does, so their labels do not show a strict judge's error.
    gold = [] if rater.judge and rater.judge.sep_mode != "default" else list(corpus.pairs(GOLD))
    if not gold:
        return shipped
    judged = {a.trace_id: a for a in corpus.annotations(judge, [trace.id for trace, _ in gold])}
    chosen = against_gold(gold, judged, corpus.families())
    blind, fingerprint = chosen.basis == "blind", rater.judge.fingerprint if rater.judge else None
    against = "the gold" if blind else "gold that is not known to be blind"
    own = measure_error(chosen, judge, fingerprint, "gold", against)
    if not (own and shipped):
        return own or shipped
    families = len({tally.family for tally in chosen.tallies if "r" in tally.parts})
    return better_evidence(own, shipped, blind and families >= MIN_GOLD_FAMILIES)


def rank_traces(
    corpus: Corpus,
    judge: str,
    settings: BoardSettings,
    check: JudgeRow | None,
    progress: Progress,
    *,
    ids: Set[str] | None = None,
    missing: Sequence[Missing] | None = None,
    visit: Callable[[Trace, Annotation, Observation], None] | None = None,
) -> RankedTraces:
    """Builds the models' leaderboard. Each judged trace is read once and passed to `visit`, but not kept.

    A release must give `missing`, because it does not contain the traces that nobody labelled.
    """
    count = load_tokenizer(settings.tokenizer) if settings.tokenizer else None
    families, observations = corpus.families(), []
    total = sum(ids is None or trace_id in ids for trace_id in corpus.annotated_ids(judge))
    for trace, annotation in corpus.pairs(judge, ids):
        observations.append(observe(trace, annotation, families[trace.question_id], settings, count))
        if visit:
            visit(trace, annotation, observations[-1])
        progress("Measuring", len(observations), total)
    if missing is None:
        missing = missing_traces(corpus, judge, ids, {o.trace_id for o in observations})
    gold, known = without_uncut_paths(corpus.pairs(GOLD, ids)), known_error(corpus, judge)
    board = rank_observations(
        observations, judge, gold=gold, missing=missing, check=check, settings=settings, known=known
    )
    gaps = (*gap_warnings(corpus, {o.model for o in observations}), *dispute_warnings(corpus, judge, ids))
    return RankedTraces(board.replace(gaps=gaps), observations)


def missing_traces(
    corpus: Corpus, judge: str, ids: Set[str] | None, judged: Collection[str]
) -> list[Missing]:
    """Counts the traces among `ids`, or among all, that are not in `judged`."""
    failed = corpus.failed(judge)
    counts = Counter(
        (head.model, head.summarised, head.domain or NO_DOMAIN, head.id in failed)
        for head in corpus.heads()
        if head.id not in judged and (ids is None or head.id in ids)
    )
    return [
        Missing(
            model=key[0],
            summarised=key[1],
            domain=key[2],
            failed=counts[*key, True],
            unjudged=counts[*key, False],
        )
        for key in {key[:3] for key in counts}
    ]


def work_of(
    corpus: Corpus, names: Sequence[str], ids: Set[str] | None, progress: Progress
) -> list[JudgeWork]:
    """These raters' work on the traces `ids`, or on all."""

    def work(name: str, done: int) -> Iterator[Annotation]:
        yield from corpus.annotations(name, ids)
        progress("Scoring judges", done, len(names))

    return [
        JudgeWork(
            name, work(name, done), {i: u for i, u in corpus.failed(name).items() if ids is None or i in ids}
        )
        for done, name in enumerate(names, 1)
    ]


def ids_of(corpus: Corpus, domain: str | None) -> set[str] | None:
    """The ids of one domain's traces. None means all traces."""
    if not domain:
        return None
    heads = corpus.heads()
    domains = sorted({head.domain or NO_DOMAIN for head in heads})
    if heads and domain not in domains:
        raise InputError(f"No trace has the domain {domain!r}. Choose one of: {', '.join(domains)}.")
    return {head.id for head in heads if domain == (head.domain or NO_DOMAIN)}

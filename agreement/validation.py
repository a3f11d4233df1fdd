"""Runs or reuses a judge and its baseline on gold traces, and checks the difference."""

import secrets
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Literal, NamedTuple, Protocol

from agreement.baseline import GoldSample, Run, repeatability, usable_gold, validate_run
from agreement.evidence import dispute_notes
from agreement.gate import GateSettings
from agreement.intervals import DEFAULT_RESAMPLING, Resampling
from agreement.records import Repeatability, Validation
from agreement.selection import NOT_BLIND, UNRESOLVED, in_split
from agreement.splits import count_in_split, remember_families, remember_splits
from agreement.validation_cost import ValidationCost, plan_run, total_usage
from judger.complete import NamedJudge
from judger.embedded.versions import supersedes
from judger.loading import is_llm, load_embedded, load_judge
from judger.names import LOCAL
from schemas.annotation import GOLD, Annotation, Failure
from schemas.corpus import Corpus, Pair, WritableCorpus, within_limit
from schemas.errors import InputError
from schemas.protocols import Judge
from schemas.provenance import JudgeInfo
from schemas.taxonomy import Split
from schemas.trace import Trace
from schemas.wording import counted

SplitChoice = Literal["dev", "test", "all"]

_LOOKS = "test-looks"
_REPEATED_TRACES = 30
_OPEN_SET = "add `--gold open:eval`, which downloads public traces with silver labels."


class JudgeRunner(Protocol):
    """Runs judges for a validation."""

    def run(self, judge: NamedJudge, ids: Collection[str]) -> int:
        """Judge and store what is not yet judged. Returns how many traces were deferred."""

    def run_unstored(self, judge: NamedJudge, traces: Sequence[Trace]) -> Iterator[Annotation | Failure]: ...


class ReleasedGold(Protocol):
    """Gold from outside the workspace. Both methods take the names and fingerprints of raters to skip.

    If it has `notes` once `reference` has been read, they are shown with the result.
    """

    source: str

    @property
    def notes(self) -> Sequence[str]:
        """What a reader of the result must know about this gold."""

    def has_reference(self, avoid: Collection[str], fingerprints: Collection[str]) -> bool: ...

    def reference(
        self, avoid: Collection[str], fingerprints: Collection[str]
    ) -> Iterator[tuple[Trace, Annotation, str, Split]]:
        """Each trace with its annotation, family and split."""


class _Entry(NamedTuple):
    """A rater to be scored, and its judge where that can be run."""

    name: str
    spec: str | Judge
    info: JudgeInfo | None
    judge: Judge | None

    def is_same(self, name: str, info: JudgeInfo | None) -> bool:
        return name == self.name or (info is not None and info == self.info)

    def made(self, sample: GoldSample) -> bool:
        return any(self.is_same(a.annotator, a.judging.judge if a.judging else None) for _, a in sample.pairs)


def validate(
    corpus: WritableCorpus,
    judge: str | Judge,
    runner: JudgeRunner,
    gate: GateSettings,
    *,
    baseline: str | None = None,
    gold: str | ReleasedGold = GOLD,
    split: SplitChoice = "dev",
    assisted: bool = False,
    repeats: int = 0,
    resampling: Resampling = DEFAULT_RESAMPLING,
    limit: int | None = None,
    dry_run: bool = False,
) -> Validation | ValidationCost:
    """Check a judge against gold.

    `judge` and `baseline` are raters' names, or anything that `load_judge` takes. With no baseline and no
    thresholds, the baseline is `local`. `gold` is a rater's name, a release or a part of the open set.
    `limit` takes a random sample that is the same in every run. `dry_run` only estimates the cost.
    """
    if split not in ("dev", "test", "all"):
        raise InputError(f"There is no split {split!r}. Use dev, test or all.")
    entry = _find(corpus, judge) if isinstance(judge, str) else _load(corpus, judge)
    if repeats:
        entry = _up_to_date(corpus, entry)
        if entry.judge is None:
            raise InputError(
                f"--repeats has to run {judge} again, but only its results are stored. Name the judge by its "
                "TOML file or as openai:MODEL."
            )
    if repeats and gold == GOLD and not (baseline or gate.thresholds or corpus.gold().annotations):
        sample, traces = _without_gold(corpus, split, limit or _REPEATED_TRACES)
        if dry_run:
            return _cost(corpus, sample, traces, [entry], repeats)
        result = validate_run(sample, Run(entry.name, {}, {}), None, gate, resampling)
        repeated = _repeat(corpus, runner, entry, sample, traces, repeats, resampling)
        return result.replace(repeatability=repeated, notes=sample.notes)
    base = _find(corpus, baseline or LOCAL) if baseline or not gate.thresholds else None
    sample = _read_gold(corpus, gold, split, entry, base, dry_run)
    if base and not baseline and not _is_fit_baseline(base, entry, sample):
        base = None
    _refuse_own_labels(sample, entry, base)
    sample = _limited(_usable(sample, assisted), limit)
    traces = [trace for trace, _ in sample.pairs]
    entry, base = _covering(corpus, entry, traces), base and _covering(corpus, base, traces)
    sample = replace(sample, notes=(*_untested_notes(entry, base), *sample.notes))
    entries = [each for each in (entry, base) if each]
    if dry_run:
        return _cost(corpus, sample, traces, entries, repeats)
    runs = [_run(corpus, runner, each, traces) for each in entries]
    result = validate_run(sample, runs[0], runs[1] if base else None, gate, resampling)
    if repeats:
        repeated = _repeat(corpus, runner, entry, sample, traces, repeats, resampling, runs[0])
        result = result.replace(repeatability=repeated)
    return result if split == "dev" or not result.traces else _record_look(corpus, result, entry)


def _find(corpus: WritableCorpus, spec: str) -> _Entry:
    """The stored rater of this name, or else the judge that `spec` describes."""
    raters = {rater.name: rater for rater in corpus.raters()}
    if held := raters.get(spec):
        return _Entry(spec, spec, held.judge, _embedded_again(corpus, spec, held.judge))
    return _load(corpus, spec)


def _load(corpus: WritableCorpus, spec: str | Judge) -> _Entry:
    """The judge that `spec` describes, under a name that no judge with other settings has."""
    raters = {rater.name: rater for rater in corpus.raters()}
    try:
        judge = load_judge(spec, corpus)
    except InputError as error:
        others = f" The workspace's raters are: {', '.join(raters)}." if raters else ""
        raise InputError(f"{error}{others if isinstance(spec, str) and not is_llm(spec) else ''}") from None
    name, fingerprint = judge.name, judge.info.fingerprint
    same = [rater.name for rater in raters.values() if rater.judge and rater.judge.fingerprint == fingerprint]
    if name not in same:
        name = same[0] if same else f"{name}-{fingerprint[:6]}" if name in raters else name
    return _Entry(name, spec, judge.info, judge.judge)


def _embedded_again(corpus: WritableCorpus, name: str, info: JudgeInfo | None) -> Judge | None:
    """The embedded judge with this stored name, if it is unchanged. An LLM judge cannot be rebuilt."""
    if info is None or info.backend != "local":
        return None
    for spec in (name, LOCAL):
        with suppress(InputError):
            if (judge := load_embedded(spec, corpus, info.sep_mode)) and judge.info == info:
                return judge
    return None


def _up_to_date(corpus: WritableCorpus, entry: _Entry) -> _Entry:
    """The current version of the entry's embedded judge, if an upgrade has changed it."""
    if entry.judge is None and entry.info and entry.info.backend == "local":
        with suppress(InputError):
            if (now := _load(corpus, entry.spec)).info and supersedes(now.info, entry.info):
                return now
    return entry


def _covering(corpus: WritableCorpus, entry: _Entry, traces: Sequence[Trace]) -> _Entry:
    """Use an earlier version's stored results only if they cover all the traces."""
    tried = {*corpus.annotated_ids(entry.name), *corpus.failed(entry.name)}
    return entry if all(trace.id in tried for trace in traces) else _up_to_date(corpus, entry)


def _without_gold(corpus: WritableCorpus, split: SplitChoice, limit: int) -> tuple[GoldSample, list[Trace]]:
    splits = corpus.splits()
    ids = [head.id for head in corpus.heads() if split in ("all", splits[head.question_id])]
    if not ids:
        raise InputError(f"The workspace has no trace to repeat the judge on. Import some, or {_OPEN_SET}")
    traces = list(corpus.traces(within_limit(ids, limit)))
    note = (
        f"There is no gold, so the judge is compared only with itself, on {len(traces):,} of "
        f"{counted(len(ids), 'trace')} (--limit). That shows consistency, not correctness. To score it, "
        f"{_OPEN_SET}"
    )
    return GoldSample(GOLD, split, [], corpus.families(), notes=(note,)), traces


def _limited(sample: GoldSample, limit: int | None) -> GoldSample:
    kept = set(within_limit((trace.id for trace, _ in sample.pairs), limit))
    return sample.only(kept, Counter({"beyond --limit": len(sample.pairs) - len(kept)}))


def _cost(
    corpus: WritableCorpus,
    sample: GoldSample,
    traces: Sequence[Trace],
    entries: Sequence[_Entry],
    repeats: int,
) -> ValidationCost:
    runs = [plan_run(corpus, e.judge, e.name, traces) for e in {e.name: e for e in entries}.values()]
    if repeats:
        runs += [plan_run(corpus, _afresh(corpus, entries[0]), f"{entries[0].name}, again", traces)] * repeats
    return ValidationCost(
        gold=sample.source,
        split=sample.split,
        traces=len(traces),
        runs=tuple(runs),
        usage=total_usage(runs),
        notes=(*dispute_notes(sample.left_out[UNRESOLVED]), *sample.notes),
    )


def _read_gold(
    corpus: WritableCorpus,
    gold: str | ReleasedGold,
    split: SplitChoice,
    entry: _Entry,
    base: _Entry | None,
    dry_run: bool,
) -> GoldSample:
    if isinstance(gold, str):
        pairs, absent = _from_workspace(corpus, gold, split)
        families = corpus.families()
        kept, left_out = in_split(pairs, split, families, corpus.splits())
        return GoldSample(gold, split, kept, families, absent + left_out)
    pairs, families, splits = _from_release(gold, entry, base)
    kept, left_out = in_split(pairs, split, families, splits)
    if not dry_run:
        remember_families(corpus, families)
        remember_splits(corpus, splits)
    notes = _store_traces(
        corpus, gold.source, [trace for trace, _ in kept], dry_run, {t.id for t, _ in pairs}
    )
    return GoldSample(gold.source, split, kept, families, left_out, (*gold.notes, *notes))


def _from_workspace(corpus: WritableCorpus, name: str, split: str) -> tuple[list[Pair], Counter[str]]:
    if name == GOLD:
        annotations, unresolved = corpus.gold()
        left_out = Counter({UNRESOLVED: count_in_split(corpus, unresolved, split if annotations else "all")})
    else:
        annotations = list(corpus.annotations(corpus.rater(name).name))
        left_out = Counter(
            {f"with an invalid annotation by {name}": len(corpus.annotated_ids(name, valid=False))}
        )
    if not annotations:
        raters = ", ".join(rater.name for rater in corpus.raters() if rater.annotations) or "none yet"
        raise InputError(
            f"The workspace has no {'gold' if name == GOLD else f'valid annotation by {name}'}. "
            f"To begin, {_OPEN_SET} Or label traces with `cotgold annotate`, or give --gold a release or a "
            f"rater's name ({raters}).{_disputes(left_out)}"
        )
    return list(corpus.with_traces(annotations)), left_out


def _disputes(left_out: Counter[str]) -> str:
    return "".join(f"\n{note}" for note in dispute_notes(left_out[UNRESOLVED]))


def _from_release(
    release: ReleasedGold, entry: _Entry, base: _Entry | None
) -> tuple[list[Pair], dict[str, str], dict[str, Split]]:
    def marks(*entries: _Entry) -> tuple[list[str], list[str]]:
        return [each.name for each in entries], [each.info.fingerprint for each in entries if each.info]

    avoided = marks(entry, base) if base else marks(entry)
    # If only the baseline's labels are left, they can still be used to check a threshold.
    rows = list(release.reference(*(avoided if release.has_reference(*avoided) else marks(entry))))
    families = {trace.question_id: family for trace, _, family, _ in rows}
    splits = {trace.question_id: split for trace, _, _, split in rows}
    return sorted((row[:2] for row in rows), key=lambda pair: pair[0].id), families, splits


def _store_traces(
    corpus: WritableCorpus, source: str, traces: Sequence[Trace], dry_run: bool, public: Collection[str]
) -> tuple[str, ...]:
    """A judge's work is stored with its traces, so that the next validation reuses it."""
    held = {trace.id: trace for trace in corpus.traces(trace.id for trace in traces)}
    for trace in traces:
        if (own := held.get(trace.id)) and (own.question, own.reasoning) != (trace.question, trace.reasoning):
            raise InputError(
                f"Trace {trace.id!r} of {source} is already in this workspace, with a different text. Use a "
                "new --workspace."
            )
    new = [trace for trace in traces if trace.id not in held]
    if not dry_run:
        corpus.add_traces(new)
    return added_notes(corpus, source, [trace.id for trace in new], public, dry_run)


def added_notes(
    corpus: Corpus, source: str, new: Collection[str], public: Collection[str], dry_run: bool = False
) -> tuple[str, ...]:
    """A note that the traces `new` came from `source`, with a warning if any trace is not in `public`."""
    if not new:
        return ()
    verb = "Without --dry-run, this adds" if dry_run else "Added"
    said = f"{verb} {counted(len(new), 'trace')} of {source} to the workspace."
    if all(head.id in public for head in corpus.heads()):
        return (said,)
    return (
        f"{said} They then count in its leaderboards, audits and releases, like your own traces. To keep "
        "them separate, use another --workspace.",
    )


def _is_fit_baseline(local: _Entry, entry: _Entry, sample: GoldSample) -> bool:
    foreign = any(annotation.scheme for _, annotation in sample.pairs)
    return not (foreign or local.made(sample) or local.is_same(entry.name, entry.info))


def _refuse_own_labels(sample: GoldSample, entry: _Entry, base: _Entry | None) -> None:
    if entry.name == sample.source or entry.made(sample):
        raise InputError(
            f"{entry.name} made the labels of {sample.source}, so it cannot be scored against them. Name "
            "another --gold, or use --repeats to compare the judge with itself."
        )
    if base and base.made(sample):
        raise InputError(
            f"The baseline, {base.name}, made the labels of {sample.source}, so no judge could match it. "
            "Name another --gold or --baseline, or set a threshold with --min."
        )


def _untested_notes(entry: _Entry, base: _Entry | None) -> Iterator[str]:
    """Warnings for the two ways in which an edited prompt can pass without being tested."""
    if base and base.is_same(entry.name, entry.info):
        yield (
            "The judge and the baseline are the same, so this tests no change. If you edited a prompt "
            "file, set --baseline to the name that the judge had before the edit. `cotgold status` lists "
            "the names."
        )
    if entry.info and entry.info.backend != "local" and entry.judge is None:
        yield (
            f"These are {entry.name}'s stored results. If you have edited its prompts, name its TOML file "
            "to run it again."
        )


def _usable(sample: GoldSample, assisted: bool) -> GoldSample:
    sample = usable_gold(sample, assisted)
    if shown := sample.left_out[NOT_BLIND["assisted"]]:
        remedy = "Add --assisted to use that gold, but it favours the judge that made the pre-labels."
        if not sample.pairs:
            raise InputError(
                f"All the usable gold of the {sample.split} split ({counted(shown, 'trace')}) was made from "
                f"pre-labels. Have some traces labelled blind. {remedy}{_disputes(sample.left_out)}"
            )
        sample = replace(
            sample, notes=(*sample.notes, f"Gold that was made from pre-labels is left out. {remedy}")
        )
    return sample


def _run(corpus: WritableCorpus, runner: JudgeRunner, entry: _Entry, traces: Sequence[Trace]) -> Run:
    ids = {trace.id for trace in traces}
    if entry.judge and ids and (deferred := runner.run(NamedJudge(entry.judge, entry.name), ids)):
        raise InputError(
            f"{entry.name} has not yet judged {counted(deferred, 'gold trace')}. Finish them with `cotgold "
            "judge`, and validate again."
        )
    failures = {i: usage for i, usage in corpus.failed(entry.name).items() if i in ids}
    return Run(entry.name, {a.trace_id: a for a in corpus.annotations(entry.name, ids)}, failures)


def _repeat(
    corpus: WritableCorpus,
    runner: JudgeRunner,
    entry: _Entry,
    sample: GoldSample,
    traces: Sequence[Trace],
    repeats: int,
    resampling: Resampling,
    first: Run | None = None,
) -> Repeatability:
    first = first or _run(corpus, runner, entry, traces)
    fresh = [_run_afresh(corpus, runner, entry, traces) for _ in range(repeats)]
    return repeatability(traces, sample.families, first, fresh, resampling)


def _afresh(corpus: WritableCorpus, entry: _Entry) -> Judge:
    """The judge, with no reply in its cache."""
    from judger.llm.judge import LlmJudge

    repeat = 1 + secrets.randbits(48)
    if isinstance(entry.spec, str) and is_llm(entry.spec):
        return load_judge(entry.spec, corpus, repeat=repeat).judge
    assert entry.judge is not None
    return replace(entry.judge, repeat=repeat) if isinstance(entry.judge, LlmJudge) else entry.judge


def _run_afresh(corpus: WritableCorpus, runner: JudgeRunner, entry: _Entry, traces: Sequence[Trace]) -> Run:
    """A run that uses no cached reply. It is not stored, since it would look like another judge."""
    results = list(runner.run_unstored(NamedJudge(_afresh(corpus, entry), entry.name), traces))
    annotations = {result.trace_id: result for result in results if isinstance(result, Annotation)}
    return Run(entry.name, annotations, {r.trace_id: r.usage for r in results if isinstance(r, Failure)})


def _record_look(corpus: WritableCorpus, result: Validation, entry: _Entry) -> Validation:
    """Record a use of the test split. All gold sources share one count, as they can share questions."""
    with corpus.lock("the looks at the test split"):
        memory = corpus.memory(_LOOKS)
        earlier = [look for _, look in memory.items()]
        look = {
            "time": datetime.now(UTC).isoformat(timespec="seconds"),
            "gold": result.gold,
            "judge": entry.name,
            "fingerprint": entry.info.fingerprint if entry.info else None,
            "baseline": result.baseline.name if result.baseline else None,
            "outcome": result.outcome,
        }
        memory.put(f"{len(earlier) + 1:08}", look)
    note = f"This is use {len(earlier) + 1} of the test split in this workspace. Each use is recorded."
    if earlier:
        last = ", ".join(f"{look['judge']} on {look['time'][:10]}" for look in earlier[-3:])
        note += (
            f" Earlier uses include: {last}. If you choose a judge by its test score, that score is too "
            "high. Compare judges on the dev split."
        )
    return result.replace(notes=(note, *result.notes), test_looks=len(earlier) + 1)

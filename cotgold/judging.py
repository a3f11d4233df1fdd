"""`judge`: runs a judge live or through batch files, or estimates what that would cost."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from cotgold.pool.run import JudgeRun, run_judge
from cotgold.store import Store
from judger.loading import REPLIES, default_name, load_judge, load_llm_judge
from schemas.corpus import within_limit
from schemas.errors import InputError, ServiceError
from schemas.protocols import Judge, Progress
from schemas.taxonomy import SepMode


class JudgeOptions(NamedTuple):
    name: str | None
    sep_mode: SepMode | None
    max_cost: float | None
    redo: bool
    workers: int | None
    scheduler: str | None
    dry_run: bool
    batch_in: Sequence[Path]
    batch_out: Path | None
    retry_failed: bool


def judge_traces(
    store: Store,
    judge: str | Judge,
    ids: Collection[str] | None,
    limit: int | None,
    options: JudgeOptions,
    progress: Progress,
) -> JudgeRun:
    _check(judge, options)
    ids = within_limit(store.trace_ids() if ids is None else ids, limit)
    name, sep_mode, workers = options.name, options.sep_mode, options.workers
    if isinstance(judge, str) and (options.dry_run or options.batch_in or options.batch_out):
        return _without_calls(store, judge, name or default_name(judge, sep_mode), ids, options, progress)
    named = load_judge(judge, store, sep_mode=sep_mode, workers=workers, max_cost=options.max_cost)
    return run_judge(
        store,
        named,
        name or named.name,
        ids,
        redo=options.redo,
        workers=workers,
        scheduler=options.scheduler,
        progress=progress,
    )


def _check(judge: str | Judge, options: JudgeOptions) -> None:
    batch, budget = options.batch_in or options.batch_out, options.max_cost is not None
    if not isinstance(judge, str) and (batch or options.dry_run):
        raise InputError(
            "Dry runs and batch files are for an LLM judge. Name it as openai:MODEL or a TOML file."
        )
    if batch and (options.dry_run or options.scheduler or budget):
        raise InputError(
            "Batch files cannot be used with --dry-run, --max-cost or --scheduler. "
            "To see the cost, run --dry-run alone. To reduce it, use --limit."
        )
    if options.scheduler and budget and not options.dry_run:
        raise InputError(
            "--max-cost cannot be used with --scheduler, because the workers cannot share a budget. "
            "Remove --scheduler and raise --workers, or use --limit instead of --max-cost."
        )


def _without_calls(
    store: Store, spec: str, name: str, ids: Collection[str], options: JudgeOptions, progress: Progress
) -> JudgeRun:
    from judger.llm.estimate import forecast
    from judger.llm.rounds import batch_round, check_batch_out, take_replies, write_requests

    check_batch_out(options.batch_out, options.batch_in)
    judge = load_llm_judge(spec, store, sep_mode=options.sep_mode)
    if options.dry_run:
        expected = forecast(store, judge, name, ids, progress, options.redo)
        return JudgeRun(name, already=expected.already, forecast=expected)
    intake = take_replies(store.memory(REPLIES), options.batch_in, progress) if options.batch_in else None
    if intake and intake.fatal:
        if options.batch_out:
            write_requests(options.batch_out, ())  # An empty file ends a user's loop over the rounds.
        raise ServiceError(
            f"The batch answered no request: {intake.fatal} Then write the requests again with --batch-out "
            "and without --batch-in. Earlier replies are kept."
        )
    with batch_round(judge, options.batch_out, options.retry_failed) as (waiting, batch):
        # A round makes no call, so stopping it would save nothing, and leave the last round's file in place.
        run = run_judge(store, waiting, name, ids, redo=options.redo, progress=progress, stop_early=False)
    run.intake, run.batch = intake, batch
    return run

"""`collect`: asks for the traces that a name lacks, live or through batch files, or estimates the cost."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from pydantic import ValidationError

from judger.collecting.collection import Collection, ReplyReader
from judger.collecting.live import LiveRun
from judger.collecting.questions import QuestionSet, other_references
from judger.collecting.requests import CALL_ID, SampleRequest, Sampling, flag_of, without_secrets
from judger.collecting.results import CollectEstimate, CollectRun
from judger.collecting.transport import CollectingEndpoint, Completion, read_completion
from judger.llm.batch import read_reply_line, request_line
from judger.llm.chat_format import Reply, Trouble
from judger.llm.rounds import check_batch_out, take_replies, write_requests
from judger.llm.settings import Prices, Settings
from schemas.corpus import WritableCorpus, within_limit
from schemas.errors import InputError, ServiceError, log
from schemas.files.home import user_path
from schemas.protocols import Progress
from schemas.record import field_faults
from schemas.trace import MAX_NAME_CHARS
from schemas.usage import Usage
from schemas.wording import counted

_FAILED = "collected-failures"
_SHOWN = 5
_FLAGS = {"concurrency": "workers", "input": "input_price", "output": "output_price"}


@dataclass(frozen=True, kw_only=True)
class CollectOptions:
    """The flags of `collect`, apart from those for reading questions. A wrong value raises `InputError`."""

    name: str
    sampling: Sampling
    settings: Settings
    samples: int
    limit: int | None
    use_reply: bool
    license: str | None
    dry_run: bool
    max_cost: float | None
    batch_in: Sequence[Path]
    batch_out: Path | None

    @classmethod
    def of(cls, given: dict[str, Any]) -> "CollectOptions":
        """`given` has the keywords of `Workspace.collect`."""
        try:
            sampling = Sampling(**{k: given[k] for k in Sampling.model_fields if given[k] is not None})
            settings = _endpoint_settings(sampling, given)
        except ValidationError as error:
            setting, fault = field_faults(error)[0]
            raise InputError(f"{flag_of(_FLAGS.get(setting, setting))}: {fault}.") from None
        return cls(
            name=sampling.model if given["name"] is None else given["name"],
            sampling=sampling,
            settings=settings,
            batch_in=[*map(user_path, given["batch_in"] or ())],
            batch_out=None if given["batch_out"] is None else user_path(given["batch_out"]),
            **{k: given[k] for k in ("samples", "limit", "use_reply", "license", "dry_run", "max_cost")},
        )

    def __post_init__(self) -> None:
        if not self.name.strip() or self.name == "unknown" or len(self.name) > MAX_NAME_CHARS:
            raise InputError(f"Traces cannot be stored under {self.name[:60]!r}. Choose another --name.")
        if (self.batch_in or self.batch_out) and (self.dry_run or self.max_cost is not None):
            raise InputError(
                "Batch files cannot be used with --dry-run or --max-cost. Run --dry-run alone to see the "
                "cost, and use --limit to lower it."
            )
        if self.max_cost is not None and not 0 <= self.max_cost < math.inf:
            raise InputError(f"--max-cost {self.max_cost} is not a valid amount. Give a number such as 2.50.")
        if self.max_cost is not None and not self.settings.prices:
            raise InputError("--max-cost needs the model's prices. Add --input-price and --output-price.")
        check_batch_out(self.batch_out, self.batch_in)


def _endpoint_settings(sampling: Sampling, given: dict[str, Any]) -> Settings:
    prices = {"input": given["input_price"], "output": given["output_price"]}
    if len({price is None for price in prices.values()}) > 1:
        raise InputError("A cost needs both prices. Give --input-price and --output-price.")
    settings = Settings(
        **sampling.model_dump(include={"model", "temperature", "reasoning_effort"}),
        **{name: given[name] for name in ("base_url", "api_key_env", "timeout", "retries")},
        max_output_tokens=sampling.max_tokens,
        concurrency=given["workers"],
        prices=None if prices["input"] is None else Prices(**prices),
        response_format="text",
        # Truncation is only guessed, and a wrong guess would lose a reply.
        detect_truncation=False,
    )
    # Set without validation, because here `extra_body` may contain a response_format. A judge's may not.
    return settings.replace(extra_body=sampling.extra_body)


def collect(
    corpus: WritableCorpus, found: QuestionSet, options: CollectOptions, read: ReplyReader, progress: Progress
) -> CollectRun:
    questions = found.choose(within_limit(found.ids, options.limit))
    with corpus.lock(f"collecting {options.name}"):
        collection = Collection(
            corpus, options.name, options.sampling, read, options.use_reply, options.license
        )
        samples = collection.samples(questions, options.samples)
        collection.run.skipped += found.skipped
        found.warnings += other_references(corpus, questions, options.name)
        _warn_before_paying(found, samples, options)
        if options.batch_in:
            _take_batches(collection, samples, options, progress)
        missing = collection.resume(samples, write=not options.dry_run, ask_again=not options.batch_in)
        if options.dry_run:
            collection.finish(write=False).estimate = _estimate(missing, collection.lengths, options)
        elif options.batch_in or options.batch_out:
            run = collection.finish()
            lines = (request_line(sample.call(), options.settings) for sample in missing)
            run.batch_files = write_requests(options.batch_out, lines) if options.batch_out else []
        else:
            endpoint = CollectingEndpoint(options.settings, options.max_cost)
            LiveRun(collection, endpoint, corpus.memory(_FAILED)).ask(missing, progress)
    return collection.run


def _warn_before_paying(
    found: QuestionSet, samples: Sequence[SampleRequest], options: CollectOptions
) -> None:
    warnings = [f"Skipped {problem}." for problem in found.skipped[:_SHOWN]]
    if len(found.skipped) > _SHOWN:
        warnings.append(f"Skipped {len(found.skipped):,} records in all.")
    warnings += found.warnings
    if own := sum("system" in sample.question.metadata for sample in samples if sample.number == 1):
        warnings.append(
            f"The source's system prompt is sent with {counted(own, 'question')}. To replace it, give "
            "--system. An empty --system sends no system prompt."
        )
    if options.samples > 1 and options.sampling.temperature == 0:
        warnings.append("At --temperature 0 the samples of a question will be almost identical.")
    for warning in warnings:
        log.warning("%s", warning)


def _estimate(
    missing: Sequence[SampleRequest], lengths: Sequence[int], options: CollectOptions
) -> CollectEstimate:
    if lengths:
        length, basis = fmean(lengths), f"the mean of the {counted(len(lengths), 'trace')} so far"
    elif limit := options.sampling.max_tokens:
        length, basis = limit, "the token limit, so this is an upper bound"
    else:
        length, basis = 0, "not known, so replies are left out"
    prompt, completion = sum(sample.call().tokens for sample in missing), round(length * len(missing))
    prices = options.settings.prices
    # The prompts' cost alone would look like the whole bill.
    cost = prices.cost(prompt, completion) if prices and (length or not missing) else None
    usage = Usage(calls=len(missing), prompt_tokens=prompt, completion_tokens=completion, cost=cost)
    if not missing:
        return CollectEstimate(usage, basis, None, None)
    request = without_secrets(request_line(missing[0].call(), options.settings)["body"])
    return CollectEstimate(usage, basis, request, missing[0].question.fields.get("reference"))


def _take_batches(
    collection: Collection, samples: Sequence[SampleRequest], options: CollectOptions, progress: Progress
) -> None:
    """Every reply is kept, even one to a request that this command would not make."""
    run, wanted = collection.run, {sample.key: sample for sample in samples}
    answered: set[str] = set()
    failed: dict[str, str] = {}

    def read_line(line: Any) -> tuple[str, Reply | Trouble]:
        key, result = read_reply_line(line, CALL_ID, read_completion)
        if not isinstance(result, Completion):
            trouble = result if isinstance(result, Trouble) else Trouble("again", result.text)
            failed[key] = trouble.message
            return key, trouble
        if key not in answered and collection.completions.get(key) is None:
            run.spent = Usage.total([run.spent, result.usage(options.settings.prices)])
        answered.add(key)
        return key, result

    intake = take_replies(collection.completions, options.batch_in, progress, read_line)
    run.skipped += intake.problems
    run.warnings += [f"Skipped {problem}." for problem in intake.problems[:_SHOWN]]
    if intake.fatal:
        raise ServiceError(f"The batch answered no request: {intake.fatal} Then write the requests again.")
    if others := len(answered - wanted.keys()):
        stray = (
            f"The batch has {counted(others, 'reply', 'replies')} to requests that this command does not "
            "make. They are saved. To use them, give the same questions and options as you did with "
            "--batch-out."
        )
        if others == len(answered):
            raise InputError(stray)
        run.warnings.append(stray)
    for key in failed.keys() & wanted.keys():
        if collection.completions.get(key) is None:
            collection.fail(wanted[key], failed[key])

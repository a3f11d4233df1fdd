"""The LLM judge: the stages in order."""

from dataclasses import dataclass

from judger.answers import CHECKER_VERSION, with_user_verdict
from judger.llm.asking import Asker, Transport
from judger.llm.atomize import atomize
from judger.llm.classify import classify
from judger.llm.endpoint import Endpoint
from judger.llm.path import PathFinder
from judger.llm.prompts import Prompt
from judger.llm.settings import Settings
from judger.llm.verify import verify
from judger.llm.view import Listing
from judger.path_rules import apply_path_rules
from judger.sep import BUDGETS
from schemas.annotation import Annotation
from schemas.errors import CotgoldError, Deferred, JudgeFailure
from schemas.protocols import Memory
from schemas.provenance import JudgeInfo, Judging, Usage
from schemas.record import digest
from schemas.trace import Trace

VERSION = 1
"""Goes up when the code changes what the model is shown, or what is made of its replies."""


@dataclass(frozen=True)
class LlmJudge:
    settings: Settings
    prompts: dict[str, Prompt]
    cache: Memory
    transport: Transport
    repeat: int = 0
    """Each number has its own replies in the cache."""

    @property
    def concurrency(self) -> int:
        return self.settings.concurrency

    @property
    def info(self) -> JudgeInfo:
        """It has no address, so that a private host stays out of releases and a server may move."""
        settings = self.settings
        recorded = {
            "version": VERSION,
            # A corrected checker must not put paid work out of date, so each annotation notes its version.
            "checker": 1,
            "prompts": {stage: prompt.digest for stage, prompt in self.prompts.items()},
            "window_tokens": settings.window_tokens,
            "max_validations": settings.max_validations or BUDGETS[settings.sep_mode],
            **settings.sampling(),
        }
        if settings.response_format:
            recorded["response_format"] = settings.response_format
        if settings.extra_body:  # It may contain a secret.
            recorded["extra_body"] = digest(settings.extra_body)[:12]
        return JudgeInfo(
            backend="openai", model=settings.model, sep_mode=settings.sep_mode, settings=recorded
        )

    @property
    def spent(self) -> Usage:
        return self.transport.budget.spent if isinstance(self.transport, Endpoint) else Usage()

    def stop(self) -> None:
        """Make no further call."""
        if isinstance(self.transport, Endpoint):
            self.transport.stop(CotgoldError("This judge was stopped. Load it again to continue."))

    def annotate(self, trace: Trace) -> Annotation:
        if isinstance(self.transport, Endpoint) and self.transport.budget.reached:
            raise Deferred("the budget is spent")
        asker = Asker(trace, self.settings, self.prompts, self.cache, self.transport, self.repeat)
        try:
            return self._annotate(asker)
        except JudgeFailure as error:
            raise JudgeFailure(error.stage, error.reason, self._usage(asker)) from None

    def _annotate(self, asker: Asker) -> Annotation:
        trace = asker.trace
        nodes = atomize(asker)
        listing = Listing((trace.reasoning[n.start : n.end] for n in nodes), self.settings.window_tokens)
        nodes, links = classify(asker, nodes, listing)
        nodes, final = verify(asker, nodes)
        draft = Annotation(
            trace_id=trace.id,
            annotator=self.settings.model,
            annotator_kind="judge",
            nodes=tuple(with_user_verdict(trace, nodes)),
            links=tuple(links),
            final_verdict=final.verdict,
        )
        search = PathFinder(asker, draft, listing).find()
        search = apply_path_rules(trace, draft, search, self.settings.sep_mode)
        judging = Judging(
            judge=self.info,
            validated_by="llm" if search.path else None,
            validations=search.validations,
            no_path_reason=search.no_path_reason,
            verdict_reason=final.reason,
            usage=self._usage(asker),
        )
        # A model's alias moves to newer snapshots, and a paper must say which one answered.
        served_by = {"served_by": sorted({reply.model for reply in asker.replies if reply.model})}
        found = {"path": search.path, "path_ends_at": search.ends_at}
        metadata = {**served_by, "checker": CHECKER_VERSION}
        return draft.replace(**found, judging=judging, metadata=metadata)

    def _usage(self, asker: Asker) -> Usage:
        return Usage.total(reply.usage(self.settings.prices) for reply in asker.replies)

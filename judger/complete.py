"""Makes any judge's output a complete annotation: checked, named, timed, and with a final verdict."""

import time
from dataclasses import dataclass

from judger.answers import final_verdict
from schemas.annotation import Annotation
from schemas.errors import JudgeFailure
from schemas.protocols import ConcurrentJudge, Judge, PaidJudge
from schemas.provenance import JudgeInfo, Judging, Usage
from schemas.trace import USER_GRADE, Trace
from schemas.validity import find_faults


@dataclass(frozen=True, repr=False)
class NamedJudge:
    """A judge, and the name under which its annotations are stored."""

    judge: Judge
    name: str

    def __repr__(self) -> str:
        return f"<judge {self.name}, fingerprint {self.info.fingerprint}>"

    @property
    def info(self) -> JudgeInfo:
        return self.judge.info

    @property
    def concurrency(self) -> int | None:
        return self.judge.concurrency if isinstance(self.judge, ConcurrentJudge) else None

    @property
    def spent(self) -> Usage:
        return self.judge.spent if isinstance(self.judge, PaidJudge) else Usage()

    def stop(self) -> None:
        if isinstance(self.judge, PaidJudge):
            self.judge.stop()

    def annotate(self, trace: Trace) -> Annotation:
        """Raises `JudgeFailure` where the judge fails on the trace or gives an invalid annotation."""
        started = time.perf_counter()
        annotation = self.judge.annotate(trace)
        seconds = round(time.perf_counter() - started, 4)
        if not isinstance(annotation, Annotation):
            raise JudgeFailure(
                "validity", f"the judge returned {type(annotation).__name__}, not an Annotation"
            )
        if faults := find_faults(annotation, trace.reasoning):
            raise JudgeFailure("validity", str(faults[0]))
        if annotation.trace_id != trace.id:
            raise JudgeFailure(
                "validity", f"the judge returned the annotation of another trace, {annotation.trace_id!r}"
            )
        # A judge that wraps another judge may return the inner judge's info. Record the outer judge instead.
        judging = (annotation.judging or Judging(judge=self.info)).replace(judge=self.info)
        if judging.usage.seconds is None:
            judging = judging.replace(usage=judging.usage.replace(seconds=seconds))
        if trace.user_verdict:
            judging = judging.replace(verdict_reason=USER_GRADE)
        verdict = (
            trace.user_verdict or annotation.final_verdict or final_verdict(trace, annotation.nodes).verdict
        )
        return annotation.replace(
            annotator=self.name, annotator_kind="judge", judging=judging, final_verdict=verdict
        )

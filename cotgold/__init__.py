"""Measure redundancy in chains of thought, check the judge against people, and release the gold data.

The names in `__all__` are the whole public API; docs/reference/api.md describes them. They load on first use,
so that the command starts quickly.
"""

from typing import TYPE_CHECKING

from cotgold import shadowing

shadowing.ensure_own_folders()

if TYPE_CHECKING:
    from agreement.records import Agreement, Panel, Validation
    from agreement.splits import Family
    from agreement.validation_cost import ValidationCost
    from annotate.audit.adjudicate import Adjudication
    from annotate.audit.plan import AuditPlan
    from annotate.audit.pull import Pulled
    from annotate.audit.push import Pushed
    from annotate.audit.status import AuditStatus
    from benchmark.comparison.records import ModelComparison
    from benchmark.records import JudgeBoard, ModelBoard
    from cotgold.functions import agree, build_edges, copy_prompts, load_judge, measure, render, score, verify
    from cotgold.pool.run import JudgeRun
    from cotgold.readers.report import ImportReport
    from cotgold.run_result import RunResult
    from cotgold.status import Status
    from cotgold.trace_view import TraceView
    from cotgold.training import Training
    from cotgold.workspace import Workspace
    from judger.collecting.results import CollectRun
    from release.importing import ImportedRelease
    from release.verifying import Verification
    from release.versions import BuiltRelease
    from schemas.annotation import Annotation, Link, Node
    from schemas.errors import CotgoldError, JudgeFailure
    from schemas.estimate import Estimate
    from schemas.metrics import Metrics
    from schemas.protocols import ConcurrentJudge, Judge, PaidJudge
    from schemas.provenance import JudgeInfo
    from schemas.taxonomy import Label, LinkKind, Sublabel
    from schemas.trace import Trace
    from schemas.usage import Usage

    __version__: str
else:

    def __getattr__(name: str) -> object:
        from importlib.metadata import version

        from schemas.exports import lazy_exports

        found = version(__name__) if name == "__version__" else lazy_exports(__name__, __file__)(name)
        return globals().setdefault(name, found)


__all__ = [
    "Adjudication",
    "Agreement",
    "Annotation",
    "AuditPlan",
    "AuditStatus",
    "BuiltRelease",
    "CollectRun",
    "ConcurrentJudge",
    "CotgoldError",
    "Estimate",
    "Family",
    "ImportReport",
    "ImportedRelease",
    "Judge",
    "JudgeBoard",
    "JudgeFailure",
    "JudgeInfo",
    "JudgeRun",
    "Label",
    "Link",
    "LinkKind",
    "Metrics",
    "ModelBoard",
    "ModelComparison",
    "Node",
    "PaidJudge",
    "Panel",
    "Pulled",
    "Pushed",
    "RunResult",
    "Status",
    "Sublabel",
    "Trace",
    "TraceView",
    "Training",
    "Usage",
    "Validation",
    "ValidationCost",
    "Verification",
    "Workspace",
    "agree",
    "build_edges",
    "copy_prompts",
    "load_judge",
    "measure",
    "render",
    "score",
    "verify",
]


def __dir__() -> list[str]:
    return __all__

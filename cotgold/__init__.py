"""Measure redundancy in chains of thought, check the judge against people, and release the gold data.

The names in `__all__` are the whole public API; docs/api.md describes them. They load on first use,
so that the command starts quickly.
"""

from typing import TYPE_CHECKING

from cotgold import shadowing

shadowing.ensure_own_folders()

if TYPE_CHECKING:
    from cotgold.pool.run import JudgeRun
    from cotgold.readers.report import ImportReport
    from cotgold.workspace import Workspace
    from judger.graph import build_edges
    from judger.llm.files import copy_prompts
    from judger.metrics import measure
    from release.verifying import verify
    from schemas.annotation import Annotation, Link, Node
    from schemas.errors import CotgoldError, JudgeFailure
    from schemas.protocols import Judge
    from schemas.provenance import JudgeInfo
    from schemas.trace import Trace
else:
    from schemas.exports import lazy_exports

    __getattr__ = lazy_exports(__name__, __file__)

__all__ = [
    "Annotation",
    "CotgoldError",
    "ImportReport",
    "Judge",
    "JudgeFailure",
    "JudgeInfo",
    "JudgeRun",
    "Link",
    "Node",
    "Trace",
    "Workspace",
    "build_edges",
    "copy_prompts",
    "measure",
    "verify",
]


def __dir__() -> list[str]:
    return __all__

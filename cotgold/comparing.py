"""`Workspace.compare`."""

from __future__ import annotations

from pathlib import Path

import benchmark
from benchmark.comparison.records import ComparisonFormat, ModelComparison
from cotgold.calls import public_methods
from cotgold.store import Store
from schemas.protocols import Progress


@public_methods
class CompareMethod:
    """A base class of `Workspace`."""

    _store: Store
    _progress: Progress

    def compare(
        self,
        a: str,
        b: str,
        *,
        judge: str | None = None,
        domain: str | None = None,
        margin: float = 0.03,
        tokenizer: str | None = None,
        out: str | Path | None = None,
        format: ComparisonFormat | None = None,
        figure: str | Path | None = None,
    ) -> ModelComparison:
        """Compare two models on the questions that both answered. Each difference is `b` minus `a`.

        `margin` is the largest loss of accuracy that you accept. `out` and `figure` name files to write.
        """
        from benchmark.comparison.writing import comparison_writer

        write = comparison_writer(out, format, figure)
        write(
            result := benchmark.compare_models(
                self._store, a, b, judge, domain, margin, tokenizer, self._progress
            )
        )
        return result

    compare.__qualname__ = "Workspace.compare"

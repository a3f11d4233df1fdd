"""Judges a trace (nodes, labels, links, answers, the SEP, the metrics), and refits the embedded judge."""

from typing import TYPE_CHECKING

from schemas.exports import lazy_exports

if TYPE_CHECKING:
    from judger.loading import load_judge
    from judger.metrics import measure
else:
    __getattr__ = lazy_exports(__name__, __file__)

__all__ = ["load_judge", "measure"]

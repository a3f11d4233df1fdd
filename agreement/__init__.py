"""Measures how well raters agree, and validates a judge against gold. `selection` picks the traces."""

from typing import TYPE_CHECKING

from schemas.exports import lazy_exports

if TYPE_CHECKING:
    from agreement.multi_rater import agree_many
    from agreement.splits import question_families, question_splits
    from agreement.two_raters import agree
    from agreement.validation import validate
else:
    __getattr__ = lazy_exports(__name__, __file__)

__all__ = ["agree", "agree_many", "question_families", "question_splits", "validate"]

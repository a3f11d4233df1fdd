"""Runs the audit, in which people check a judge in Label Studio, and makes gold from their work."""

from typing import TYPE_CHECKING

from schemas.exports import lazy_exports

if TYPE_CHECKING:
    from annotate.audit.adjudicate import adjudicate
    from annotate.audit.plan import plan
    from annotate.audit.pull import pull
    from annotate.audit.push import push
    from annotate.audit.status import status
    from annotate.gold import find_gold
else:
    __getattr__ = lazy_exports(__name__, __file__)

__all__ = ["adjudicate", "find_gold", "plan", "pull", "push", "status"]

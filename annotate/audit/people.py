"""Checks the names that an audit gives to people."""

import unicodedata
from collections.abc import Sequence

from annotate.audit.projects import email_of
from annotate.audit.state import AuditState
from annotate.settings import SOLO, name_fault
from schemas.errors import InputError


def check_people(state: AuditState, names: Sequence[str], flag: str) -> None:
    """Refuses a name that cannot be a rater's, and a second name for one person or one account."""
    for fault in filter(None, map(name_fault, names)):
        raise InputError(f"{flag}: {fault}.")
    raters = state.corpus.raters()
    for rater in raters:
        if rater.name in names and rater.kind != "human":
            raise InputError(
                f"The name {rater.name!r} belongs to a {rater.kind} rater. Choose another {flag}."
            )
    known = {SOLO, *state.annotators, *(task.annotator for task in state.tasks.values())}
    known.update(rater.name for rater in raters if rater.kind == "human" and not name_fault(rater.name))
    for name in names:
        twins = sorted(other for other in known if _identities(other) & _identities(name))
        if twins and name not in known:
            who = "you, the lead" if twins[0] == SOLO else repr(twins[0])
            raise InputError(
                f"{flag}: {name!r} would have the same name or account as {who}. Write {twins[0]!r} for "
                "the same person, or choose a clearly different name."
            )
        known.add(name)


def _identities(name: str) -> set[str]:
    return {email_of(name), unicodedata.normalize("NFKC", name).casefold().strip()}

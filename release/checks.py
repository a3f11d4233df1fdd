"""The reasons why a release leaves something out."""

from collections.abc import Sequence

from schemas.wording import counted

# By the key that a manifest keeps: what is counted, and why it is left out.
REASONS = {
    "unlicensed": ("trace", "without a licence"),
    "unlabelled": ("trace", "that nobody has labelled"),
    "both_splits": ("test trace", "whose question is also in the dev split"),
    "addressed": ("trace", "with an annotator's e-mail address in the text"),
    "unresolved": ("gold annotation", "where people differ and nobody has adjudicated"),
    "invalid": ("annotation", "that failed the validity check"),
    "unfinished": ("annotation", "with faults, whose task was then skipped or withdrawn"),
    "unusable": ("annotation", "whose author flagged the trace as unusable"),
    "other_account": ("annotation", "saved from an account other than the annotator's"),
    "deleted": ("annotation", "deleted in Label Studio after it was pulled"),
    "other_scheme": ("annotation", "in another label scheme"),
    "practice": ("annotation", "made for practice"),
    "outdated": ("adjudication", "that gold is not based on"),
}


def describe(reason: str, count: int) -> str:
    noun, why = REASONS[reason]
    return f"{counted(count, noun)} {why}"


def some(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")

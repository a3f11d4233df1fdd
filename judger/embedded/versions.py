"""Recognises an embedded judge's work from before cotgold was upgraded."""

from schemas.provenance import JudgeInfo

EARLIER_WEIGHTS = frozenset({"346fe0db205b5858"})
"""The digests of the weights that earlier releases shipped. Add one whenever released weights are rebuilt."""


def supersedes(new: JudgeInfo, old: JudgeInfo) -> bool:
    """`new` is what `old` became in this cotgold: the same weights under newer rules, or the shipped ones."""
    if new == old or {(info.backend, info.model, info.sep_mode) for info in (new, old)} != {
        ("local", "embedded", new.sep_mode)
    }:
        return False
    if (weights := old.settings.get("weights")) == new.settings.get("weights"):
        return True
    from judger.embedded.judge import EmbeddedJudge

    return weights in EARLIER_WEIGHTS and new == EmbeddedJudge(new.sep_mode).info

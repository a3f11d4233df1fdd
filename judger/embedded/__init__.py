"""The embedded judge: three small networks over plain features. See docs/reference/embedded-judge.md."""

from judger.embedded.judge import EmbeddedJudge

__all__ = ["EmbeddedJudge"]

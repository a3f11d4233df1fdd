"""The short leaderboard that `cotgold run` prints."""

import pytest

from benchmark.records import Missing
from benchmark.terminal import summary_lines
from tests.benchmark.builders import board_of, judged, two_models

FAILED = Missing(model="lean", summarised=False, domain="unstated", failed=3, unjudged=0)


def summary(pairs, **options):
    return " ".join(" ".join(line.text for line in summary_lines(board_of(pairs, **options), 80)).split())


def test_r_is_shown_with_coverage_accuracy_and_tokens():
    pairs = [*two_models(), judged("rare", 1, 0.5), judged("rare", 2, "wrong")]
    text = summary(pairs)
    tokens = board_of(pairs).overall.rows[-1].figures["tokens"].value
    assert "Rank Model R (95% interval) coverage Accuracy (est.) 1 lean 0.20 (0.15–0.26) 100% 100%" in text
    assert f"rare 0.50 (n=1) 50% 50% {tokens:.0f} " in text
    assert "trained on" not in text and "Tokens are estimates" not in text


@pytest.mark.parametrize(
    ("more", "options", "said"),
    [
        ([], {}, "checked this judge"),
        ([judged("lean", 0, 0.1, 1, trained=True)], {}, "trained on 1 of the 12 questions"),
        ([judged("rare", 1, 0.5)], {}, "Not ranked (too few shared questions): rare."),
        ([judged("lean", 1, 0.5, 1, summarised=True)], {}, "by the provider): lean (summarised)."),
        ([judged("lean", q, "undecided", 1) for q in range(12)], {}, "verdicts are undecided"),
        ([judged("open", 1, "undecided")], {}, "Not ranked (no trace has an R): open."),
        ([judged("short", 1, "wrong", finish_reason="length")], {}, "token limit: 100% for short."),
        ([], {"missing": [FAILED]}, "3 traces that the judge failed on"),
    ],
)
def test_a_caveat_that_could_change_a_conclusion_is_kept(more, options, said):
    assert said in summary([*two_models(), *more], **options)

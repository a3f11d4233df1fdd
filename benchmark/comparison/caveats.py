"""What a reader must know before quoting a comparison. Warnings say how it could mislead."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from benchmark.caveats import graded_note
from benchmark.comparison.records import ModelComparison
from benchmark.known_error import beyond_bias
from benchmark.observations import Observation
from benchmark.ranks import LEVEL
from benchmark.records import Figure, KnownError
from benchmark.wording import SAME_IDS
from judger.llm.versions import earlier_prompts_note
from schemas.files.rows import brief
from schemas.metrics import UNCUT, UNRELATED
from schemas.wording import counted

USED_TOOLS = "{traces} with tool calls: left out of R and tokens."
SUMMARISED = "{traces} that the provider summarised: left out of R and tokens."
UNJUDGED = "{traces} not judged yet: no R, and the verdict is undecided unless you imported a grade."
FAILED = "The judge failed on {traces}: no R, and the verdict is undecided unless you imported a grade."
UNTRIED = "Left out: {traces} on questions that have no judged trace yet."
ONLY_REPLY = "{traces} with no reasoning: the reply counts as both the reasoning and the reply."

_UNEQUAL_SHARES = 0.1
"""Warn if the two models' shares of tokens that R leaves out differ by this much."""
_FEW_SEPS = 0.8
_MOVED_TO_REPLY = 0.2
"""Warn if the reply grows by this share of the tokens saved in the reasoning."""
_LONGEST_INSTRUCTION = 80


class CaveatFacts(NamedTuple):
    """What the caveats need beside the comparison's figures."""

    known: KnownError | None
    by_people: bool
    trained: int
    """The shared questions that the judge was trained on."""
    recounted: bool
    copies: int
    special: Sequence[Counter[str]]
    """A's traces and B's, by the note that applies to them."""
    outside_r: tuple[float, float]
    """The share of each model's reasoning tokens that the difference in R leaves out."""
    judged: Sequence[Sequence[Observation]]
    """A's traces of the shared questions, and B's."""
    r_test: tuple[Figure, float | None]
    """The difference in R and its p-value, as a leaderboard computes them."""


def warnings(result: ModelComparison, facts: CaveatFacts) -> tuple[str, ...]:
    found = (
        *(_other_questions(result), _missing(result), _bias(result, facts), _selection(result, facts)),
        *(_cut_off(result), _reply(result), _longer(result), _prompts(result)),
    )
    return tuple(filter(None, (*found, *_denied_an_r(facts))))


def notes(result: ModelComparison, facts: CaveatFacts) -> tuple[str, ...]:
    graded = [seen.user_graded for own in facts.judged for seen in own]
    found = (_basis(result), *_judge(result, facts), *_left_out(result, facts), _tokens(result, facts))
    return tuple(filter(None, (*found, graded_note(sum(graded), len(graded)))))


def _denied_an_r(facts: CaveatFacts) -> Iterator[str]:
    for reason in (UNCUT, UNRELATED):
        a, b = (sum(seen.no_sep_reason == reason for seen in own) for own in facts.judged)
        if a or b:
            yield (
                f"In {counted(a, 'trace')} of A and {b:,} of B, {reason}. The difference in R leaves them "
                "out."
            )


def _direction(figure: Figure) -> int:
    """1 or -1 where the whole interval is on that side of zero."""
    if figure.low is None or figure.high is None:
        return 0
    return (figure.low > 0) - (figure.high < 0)


def _other_questions(result: ModelComparison) -> str:
    if not (ids := result.pairing.other_text):
        return ""
    return (
        f"The two models were asked different questions under {counted(len(ids), 'shared id')}, such as "
        f"{brief(ids[0], _LONGEST_INSTRUCTION)}. If you did not intend that, import them into a new "
        "workspace with ids that match."
    )


def _missing(result: ModelComparison) -> str:
    pairing = result.pairing
    lacks = [
        f"no trace of {counted(pairing.only_a, 'question')} that A answered" * bool(pairing.only_a),
        f"fewer samples of {counted(pairing.fewer_samples, 'question')} than of others"
        * bool(pairing.fewer_samples),
    ]
    if not any(lacks):
        return ""
    return (
        f"B has {', and '.join(filter(None, lacks))}. If those requests failed, or their replies had no "
        "reasoning, B may look better than it is."
    )


def _bias(result: ModelComparison, facts: CaveatFacts) -> str:
    r, gap = result.differences["r"], result.explainable_gap
    if not r.value or facts.by_people:
        return ""
    if gap is None:
        return (
            f"The bias of {result.judge} is not known, so it could explain the differences in R and in "
            "redundant tokens. To measure it, audit the judge."
        )
    if _beyond_bias(result, facts):
        return ""
    difference = f"the difference in R ({r.value:+.3f})"
    if abs(r.value) <= gap:
        said = f"The judge's known bias could explain {difference}. The bias can cause a gap of {gap:.3f}."
    elif r.low is None:
        said = (
            f"There are too few question families to tell {difference} from chance. The judge's known bias "
            f"can cause a gap of only {gap:.3f}."
        )
    else:
        said = (
            f"Together, sampling error and the judge's known bias could explain {difference}. The bias alone "
            f"can cause a gap of {gap:.3f}."
        )
    return f"{said} Redundant tokens have the same problem."


def _beyond_bias(result: ModelComparison, facts: CaveatFacts) -> bool:
    """The rule by which a leaderboard of these two models gives them different ranks."""
    (r, p), gap = facts.r_test, result.explainable_gap
    return gap is not None and p is not None and p <= LEVEL and beyond_bias(r, gap, result.expected_gap or 0)


def _selection(result: ModelComparison, facts: CaveatFacts) -> str:
    paired, direction = result.differences["r_text"].questions, _direction(result.shares["sep_coverage"])
    a, b = facts.outside_r
    causes = {
        f"{'A' if direction > 0 else 'B'} has an SEP less often": direction,
        "Many traces have no SEP": paired < _FEW_SEPS * result.questions,
        "Some traces have no SEP": abs(a - b) >= _UNEQUAL_SHARES,
    }
    if not paired or not (cause := next(filter(causes.get, causes), "")):
        return ""
    return (
        f"{cause}. R leaves out {a:.0%} of A's reasoning tokens and {b:.0%} of B's, so read it with "
        "accuracy and tokens."
    )


def _cut_off(result: ModelComparison) -> str:
    if not (direction := _direction(result.shares["cut_off"])):
        return ""
    return (
        f"{'B' if direction > 0 else 'A'} was cut off more often, which lowers its tokens and can lower its "
        "R. Give both models the same token limit."
    )


def _reply(result: ModelComparison) -> str:
    grew, saved = result.differences["reply_tokens"].value or 0, -(result.differences["tokens"].value or 0)
    if not round(saved) or grew / saved < _MOVED_TO_REPLY:
        return ""
    return (
        f"{'B' if grew > 0 else 'A'} has {abs(saved):,.0f} fewer tokens of reasoning, but {abs(grew):,.0f} "
        "more in its reply. Work may have moved into the reply, which R does not measure."
    )


def _longer(result: ModelComparison) -> str:
    lower = _direction(result.differences["r"])
    if not lower or _direction(result.differences["tokens"]) != -lower:
        return ""
    return (
        f"{'B' if lower < 0 else 'A'} has the lower R, but the longer reasoning. R is a share, so a longer "
        "path lowers it too."
    )


def _prompts(result: ModelComparison) -> str:
    if not (instructions := result.pairing.instructions):
        return ""
    matched = counted(result.pairing.by_text, "question was", "questions were")
    return (
        f"{matched} matched by text, ignoring an instruction such as "
        f"{brief(instructions[0], _LONGEST_INSTRUCTION)}. The differences include the effect of that "
        "instruction."
    )


def _basis(result: ModelComparison) -> str:
    r, accuracy = result.differences["r_text"], result.differences["accuracy"]
    said = (
        f"R and redundant tokens are based on the {counted(r.questions, 'question')} where both models have "
        "an SEP"
        if r.questions
        else "There is no R, because no question has an SEP for both models"
    )
    undecided = result.shares["undecided"]
    if not (undecided.a or undecided.b) or result.accuracy.worst == result.accuracy.best:
        return f"{said}."
    decided = counted(accuracy.questions, "question")
    return (
        f"{said}. Accuracy is based on {decided} with decided verdicts. Its interval allows for the "
        "undecided ones."
    )


def _judge(result: ModelComparison, facts: CaveatFacts) -> Iterator[str]:
    yield earlier_prompts_note(result.judge_info)
    if facts.trained:
        yield f"The judge was trained on {facts.trained:,} of these questions."
    if not facts.known or (gap := result.explainable_gap) is None:
        return
    if _beyond_bias(result, facts):
        said = f"The difference in R is larger than the {gap:.3f} that the judge's known bias could explain."
        same = " It is the same in every question family, which is unlikely to be chance (by a sign test)."
        yield said + same * (result.differences["r"].low is None)
    yield f"The judge's bias was measured against {facts.known.against}. {facts.known.note or ''}".strip()


def _left_out(result: ModelComparison, facts: CaveatFacts) -> Iterator[str]:
    pairing = result.pairing
    if pairing.by_text and not pairing.instructions:
        yield (
            f"{counted(pairing.by_text, 'question')} had different ids but the same text, and counted as "
            "shared."
        )
    if pairing.only_b:
        yield f"Left out: {counted(pairing.only_b, 'question')} that only B answered."
    if facts.copies:
        yield f"Of B's questions, {facts.copies:,} look like A's but have different ids. {SAME_IDS}"
    for name, special in zip("AB", facts.special, strict=True):
        for note, number in (+special).items():
            yield note.format(traces=f"{counted(number, 'trace')} of {name}")


def _tokens(result: ModelComparison, facts: CaveatFacts) -> str:
    if facts.recounted:
        return "Tokens are estimates for both models, because only some traces have an imported count."
    own = "the imported counts, from each model's own tokenizer. Reply tokens are estimates"
    known = {"source": own, "estimate": "estimates"}
    return f"Tokens are {known.get(result.token_source, f'counted by {result.token_source}')}."

import re

import pytest

from tests.support import ROOT

GUIDE = (ROOT / "docs/guides/compare.md").read_text(encoding="utf-8")
QUESTION, STEP, REPLY = "What is 17 + 25?", "17 + 25 = 42. So the answer is 42.", "The answer is 42."
CHECKS = "\n\nWait, let me check that again: 42 - 25 = 17. Yes, the answer is 42." * 4


@pytest.fixture(scope="module")
def code():
    names = {}
    exec(re.search(r"```python\n(.*?)```", GUIDE, re.DOTALL)[1], names)
    return names


def test_the_reward_prefers_a_right_and_lean_trace(code):
    def reward(completion):
        given = {"solution_str": completion, "ground_truth": "42", "extra_info": {"question": QUESTION}}
        return code["compute_score"](data_source="sums", **given)

    lean = reward(f"<think>{STEP}</think>{REPLY}")
    assert 0.5 < reward(f"<think>{STEP}{CHECKS}</think>{REPLY}") < lean < 1
    assert 0.5 < reward(f"<think>{STEP}</think>{CHECKS}\n\n{REPLY}") < lean
    # Where the template opens the reasoning, a trace that never ends has no tag at all.
    assert reward(f"<think></think>{REPLY}") == reward(f"{STEP}{CHECKS}") == 0
    assert (
        reward(f"<think>{STEP.replace('. So', ' exactly as anyone would expect. So')}</think>{REPLY}") < lean
    )
    assert reward(f"<think>{STEP}</think>The answer is 41.") == reward(f"<think>{STEP}") == reward("") == 0


def test_the_reward_reads_each_kind_of_completion_that_trl_gives(code):
    whole = f"<think>{STEP}</think>{REPLY}"
    messages = [
        {"content": whole},
        {"content": REPLY, "reasoning_content": STEP},
        {"content": REPLY, "thinking": STEP},
    ]
    rewards = code["trl_reward"](
        prompts=[QUESTION, *[[{"role": "user", "content": QUESTION}]] * 3],
        completions=[whole, *([{"role": "assistant", **message}] for message in messages)],
        completion_ids=[[0]] * 4,
        answer=[42] * 4,
    )
    assert len(rewards) == 4 and len(set(rewards)) == 1 and rewards[0] > 0.5

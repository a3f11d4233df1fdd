"""Keeps an LLM judge on the prompts with which its work was begun, when cotgold has changed them since."""

from collections.abc import Iterable
from functools import cache

from judger.llm.files import read_prompts
from judger.llm.prompts import EARLIER_VERSIONS, Prompt, shipped_prompts
from judger.llm.settings import Settings
from schemas.corpus import Rater
from schemas.errors import InputError, log
from schemas.provenance import JudgeInfo

_EFFECT = "leave easy steps off the path, so R is higher than with the current prompts"


def prompts_in_use(settings: Settings, raters: Iterable[Rater], announce: bool = True) -> dict[str, Prompt]:
    """Today's prompts, unless this model has stored work by an earlier version's.

    Other prompts would miss the cache, so the user would pay for that work again without asking to.
    """
    current = read_prompts(settings.prompts)
    used = [r.judge.settings.get("prompts") for r in raters if r.judge and r.judge.model == settings.model]
    if not used:
        return current
    for version in EARLIER_VERSIONS:
        try:
            earlier = read_prompts(settings.prompts, version)
        except InputError:  # The user's prompts quote a section that the earlier guide lacks.
            continue
        if earlier != current and {stage: prompt.digest for stage, prompt in earlier.items()} in used:
            if announce:
                log.warning(
                    "The judge %s keeps using the prompts of cotgold %s, so that you do not pay again for "
                    "its stored replies. Those prompts %s. To switch, run `cotgold prompts FOLDER --model "
                    "%s` and judge with FOLDER/judge.toml. You then pay for every trace again.",
                    *(settings.model, version, _EFFECT, settings.model),
                )
            return earlier
    return current


def earlier_prompts_note(info: JudgeInfo | None) -> str:
    """A caveat for the figures of a judge whose paths were asked for with an earlier version's prompt."""
    # The strict mode does not use that prompt, and a judge of the user's own may record anything.
    prompts = info.settings.get("prompts") if info and info.sep_mode == "default" else None
    for version in EARLIER_VERSIONS:
        if isinstance(prompts, dict) and prompts.get("path") == _path_digest(version):
            return (
                f"The judge used the prompts of cotgold {version}. Those prompts {_EFFECT}. Do not compare "
                "R from the two sets of prompts."
            )
    return ""


@cache
def _path_digest(version: str) -> str:
    return shipped_prompts(version)["path"].digest

"""Turns a judge's spec, such as `local` or `openai:MODEL`, into a judge."""

import math
import re
from pathlib import Path
from typing import TYPE_CHECKING

from judger import python_judge
from judger.complete import NamedJudge
from judger.names import LOCAL
from schemas.corpus import WritableCorpus
from schemas.errors import InputError
from schemas.files.home import user_path
from schemas.protocols import DictMemory, Judge
from schemas.taxonomy import SepMode

if TYPE_CHECKING:
    from judger.embedded import EmbeddedJudge
    from judger.llm.judge import LlmJudge

REPLIES = "llm-replies"
"""The namespace of the reply cache."""
TRAINED_NAME = re.compile(r"[A-Za-z0-9][\w.-]{0,99}", re.ASCII)

_OPENAI = "openai:"


def load_judge(
    spec: str | Path | Judge = LOCAL,
    corpus: WritableCorpus | None = None,
    *,
    sep_mode: SepMode | None = None,
    repeat: int = 0,
    workers: int | None = None,
    max_cost: float | None = None,
) -> NamedJudge:
    """Takes `local`, `openai:MODEL`, a TOML file, `python:MODULE:OBJECT`, a trained judge or an object.

    The last three options apply to an LLM judge. Each `repeat` has its own replies in the cache. `workers`
    overrides its concurrency. When it has spent `max_cost`, it defers the remaining traces.
    """
    judge: Judge | None
    spec = str(spec) if isinstance(spec, Path) else spec
    if not isinstance(spec, str) or spec.startswith(python_judge.PREFIX):
        if sep_mode or max_cost is not None:
            raise InputError(
                "A judge of your own sets its SEP mode and its budget itself. Remove --sep-mode and "
                "--max-cost."
            )
        judge = python_judge.own_judge(spec)
        return judge if isinstance(judge, NamedJudge) else NamedJudge(judge, judge.info.model)
    if is_llm(spec):
        judge = load_llm_judge(
            spec, corpus, sep_mode=sep_mode, repeat=repeat, workers=workers, max_cost=max_cost
        )
    elif not (judge := load_embedded(spec, corpus, sep_mode or "default")):
        raise InputError(f"There is no judge {spec!r}. {_hint(spec, corpus)}")
    return NamedJudge(judge, default_name(spec, sep_mode))


def load_embedded(
    name: str, corpus: WritableCorpus | None, sep_mode: SepMode = "default"
) -> "EmbeddedJudge | None":
    """The shipped judge, or the one that `train` saved under this name or in this file, if there is one."""
    from judger.embedded import EmbeddedJudge
    from judger.embedded.model import from_bytes

    if name == LOCAL:
        return EmbeddedJudge(sep_mode)
    files = [judge_file(corpus, name)] if corpus and TRAINED_NAME.fullmatch(name) else []
    files += [user_path(name)] if name.endswith(".npz") else []
    if not (path := next(filter(Path.is_file, files), None)):
        return None
    content = path.read_bytes()
    from_bytes(content, str(path))  # Fail now, with the file's name, if it is damaged.
    return EmbeddedJudge(sep_mode, content)


def judge_file(corpus: WritableCorpus, name: str) -> Path:
    return corpus.folder / "judges" / f"{name}.npz"


def load_llm_judge(
    spec: str,
    corpus: WritableCorpus | None = None,
    *,
    sep_mode: SepMode | None = None,
    repeat: int = 0,
    workers: int | None = None,
    max_cost: float | None = None,
) -> "LlmJudge":
    """Replies are cached in `corpus`, or else in memory."""
    from judger.llm.endpoint import Endpoint
    from judger.llm.files import read_settings
    from judger.llm.judge import LlmJudge
    from judger.llm.settings import Settings
    from judger.llm.versions import prompts_in_use

    if not is_llm(spec):
        raise InputError(f"{spec!r} is not an LLM judge. Give --judge openai:MODEL, or a TOML file.")
    if max_cost is not None and not 0 <= max_cost < math.inf:
        raise InputError(f"--max-cost {max_cost} is not a valid amount. Give a number such as 2.50.")
    if not spec.startswith(_OPENAI):
        settings = read_settings(user_path(spec))
    elif model := spec.removeprefix(_OPENAI).strip():
        settings = Settings(model=model)
    else:
        raise InputError("Name the model after the colon, as in --judge openai:MODEL.")
    given = {"sep_mode": sep_mode or settings.sep_mode, "concurrency": workers or settings.concurrency}
    settings = settings.replace(**given)
    cache = corpus.memory(REPLIES) if corpus else DictMemory()
    # The first load of this judge has already logged which prompts it uses, so a repeat does not.
    prompts = prompts_in_use(settings, corpus.raters() if corpus else (), announce=not repeat)
    return LlmJudge(settings, prompts, cache, Endpoint(settings, max_cost), repeat)


def is_llm(spec: str) -> bool:
    return spec.startswith(_OPENAI) or spec.lower().endswith(".toml")


def default_name(spec: str, sep_mode: SepMode | None = None) -> str:
    """The model, the file or, for a judge.toml, its folder. Strict mode gets a name of its own."""
    name = spec
    if spec.startswith(_OPENAI):
        name = spec.removeprefix(_OPENAI).strip().rstrip("/").rpartition("/")[2]
    elif is_llm(spec) or (spec.endswith(".npz") and user_path(spec).is_file()):
        path = user_path(spec).resolve()
        name = (path.parent.name or path.stem) if path.stem == "judge" else path.stem
    return re.sub(r"[^\w.-]+", "-", name) + ("-strict" if sep_mode == "strict" else "")


def _hint(spec: str, corpus: WritableCorpus | None) -> str:
    if (Path(spec) / "judge.toml").is_file():
        return f"Name the file in that folder: {Path(spec) / 'judge.toml'}."
    for rater in corpus.raters() if corpus else ():
        if rater.name == spec and rater.judge and rater.judge.backend == "openai":
            return (
                "That is the name of an LLM judge's stored annotations. Give that judge's TOML file, or "
                f"openai:{rater.judge.model}."
            )
    trained = "a name from `cotgold train`" if corpus else "a trained judge's .npz file"
    return f"Give {LOCAL}, {trained}, openai:MODEL, a TOML file or python:MODULE:OBJECT."

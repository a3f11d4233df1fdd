"""An LLM judge's files: its TOML settings and its folder of prompts."""

import json
import tomllib
from difflib import get_close_matches
from importlib.resources import files
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from judger.llm.prompts import STAGES, Prompt, parse_prompt, shipped_prompts
from judger.llm.settings import Prices, Settings
from schemas.errors import InputError
from schemas.files.atomic import write_file
from schemas.files.home import user_path
from schemas.files.json_stream import read_text

SETTINGS_FILE = "judge.toml"
_KEY_REMEDY = "put the key in an environment variable, and give that variable's name as api_key_env"


def read_settings(path: Path) -> Settings:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Write one with `cotgold prompts FOLDER --model MODEL`.")
    try:
        settings = Settings.model_validate(tomllib.loads(read_text(path)))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f'{path} is not valid TOML: {error}. Write each setting like model = "NAME".'
        ) from None
    except ValidationError as error:
        raise InputError(f"{path}: {'; '.join(map(_explain, error.errors()))}.") from None
    folder = settings.prompts and path.parent / user_path(settings.prompts)
    return settings.replace(prompts=folder)


def read_prompts(folder: Path | None, version: str | None = None) -> dict[str, Prompt]:
    """Reads all prompts from a folder, or else the shipped ones. A missing or misnamed file is an error."""
    if folder is None:
        return shipped_prompts(version)
    paths = {stage: folder / f"{stage}.md" for stage in STAGES}
    if lacking := [path.name for path in paths.values() if not path.is_file()]:
        raise InputError(
            f"The prompts folder {folder} lacks {', '.join(lacking)}. "
            "Copy the shipped prompts out with `cotgold prompts FOLDER`."
        )
    return {stage: parse_prompt(stage, read_text(path), str(path), version) for stage, path in paths.items()}


def copy_prompts(folder: str | Path, model: str = "") -> Path:
    """Write the shipped prompts and a judge's file that uses them, and return that file."""
    folder, model = user_path(folder), model.removeprefix("openai:")
    template = (files("judger") / "prompts" / SETTINGS_FILE).read_text(encoding="utf-8")
    texts = {f"{stage}.md": prompt.text for stage, prompt in shipped_prompts().items()}
    texts[SETTINGS_FILE] = template.replace('model = ""', f"model = {json.dumps(model, ensure_ascii=False)}")
    if taken := [name for name in texts if (folder / name).exists()]:
        raise InputError(
            f"{folder} already has {taken[0]}, which may contain your edits. Name another folder."
        )
    for name, text in texts.items():
        write_file(folder / name, text)
    return folder / SETTINGS_FILE


def _explain(fault: Any) -> str:
    """It never quotes a value, which could be a key."""
    field, last = ".".join(map(str, fault["loc"])), str(fault["loc"][-1])
    if last in ("api_key", "key", "token", "api_key_env") and (field == last or fault["type"] != "missing"):
        return f"{field}: {_KEY_REMEDY}"
    if field == "model":
        return 'model: give the model\'s name, like model = "NAME"'
    if fault["type"] != "extra_forbidden":
        return f"{field}: {fault['msg'].removeprefix('Value error, ')}"
    if last in Settings.model_fields:
        return f"{field}: move {last} above the line [prices]"
    known = list((Prices if "." in field else Settings).model_fields)
    near = get_close_matches(last, known, 1)
    return f"{field} is not a setting: " + (f"write {near[0]}" if near else f"use one of {', '.join(known)}")

"""Fetches the files of one config and split of a Hugging Face dataset.

The `datasets` library is not used: it reports each load to a counter, and turns a CSV's 016 into 16.
"""

import re
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from huggingface_hub.errors import RevisionNotFoundError
from huggingface_hub.utils.tqdm import disable_progress_bars

from cotgold.readers.file_names import DATA_FILE, HUB_PREFIX, NOT_DATA, release_refusal
from cotgold.readers.formats import SourceFile
from release.hub_client import hub_api
from release.manifest import MANIFEST
from schemas.errors import InputError
from schemas.files.rows import objects
from schemas.protocols import Progress

Splits = dict[str, list[str]]

_NAME = re.compile(
    rf"{HUB_PREFIX}(?://(?:datasets/)?)?(\w[\w.-]*/\w[\w.-]*)(?:@([^:]+))?(?::([^:]*))?(?::([^:]*))?",
    re.ASCII,
)
_SPLIT_WORDS = {
    "train": "train|training",
    "validation": "validation|valid|val|dev",
    "test": "test|testing|eval",
}


def hub_sources(name: str, progress: Progress) -> list[SourceFile]:
    parts = _NAME.fullmatch(name)
    if not parts:
        raise InputError(
            f"{name} is not a valid dataset name. Write {HUB_PREFIX}OWNER/NAME[@REVISION][:CONFIG][:SPLIT]."
        )
    repo, revision, config, split = parts.groups()
    with hub_api(repo, "Then import again.") as api, disable_progress_bars():
        try:
            info = api.dataset_info(repo, revision=revision, timeout=60)
        except RevisionNotFoundError:
            raise InputError(f"{repo} has no revision {revision}. Give a branch, tag or commit.") from None
        files = sorted(sibling.rfilename for sibling in info.siblings or ())
        if MANIFEST in files:
            raise release_refusal(f"{repo}@{revision or 'VERSION'}")
        configs = info.card_data.get("configs") if info.card_data else None
        chosen = _choose(repo, objects(configs), files, config, split)
        sources: list[SourceFile] = []
        for file in chosen:
            progress("Downloading", len(sources), len(chosen))
            path = api.hf_hub_download(repo, file, repo_type="dataset", revision=info.sha)
            sources.append(SourceFile(f"{HUB_PREFIX}{repo}/{file}", Path(path)))
        progress("Downloading", len(chosen), len(chosen))
    return sources


def _choose(
    repo: str, declared: list[dict[str, Any]], files: list[str], config: str | None, split: str | None
) -> list[str]:
    data = [
        f for f in files if DATA_FILE.fullmatch(f) and Path(f).name not in NOT_DATA and "/." not in f"/{f}"
    ]
    configs = {str(entry.get("config_name")): _splits(entry, data) for entry in declared}
    configs = configs or {"default": _splits({}, data)}
    marked = [str(entry.get("config_name")) for entry in declared if entry.get("default")]
    default = next(iter(marked or (configs if len(configs) == 1 else configs.keys() & {"default"})), None)
    if config and split is None and default and config not in configs and config in configs[default]:
        config, split = None, config
    config = config or default
    if config not in configs:
        fault = f"has no config or split {config}" if config else "has several configs"
        choices = [f"{HUB_PREFIX}{repo}:{name}:{part}" for name, parts in configs.items() for part in parts]
        raise InputError(f"{repo} {fault}. Choose one of: {', '.join(choices[:30]) or 'none'}.")
    splits = configs[config]
    if split and split not in splits:
        raise InputError(f"{repo} has no split {split} in {config}. Choose one of: {', '.join(splits)}.")
    chosen = sorted({file for name, listed in splits.items() if split in (name, None, "") for file in listed})
    if not chosen:
        raise InputError(
            f"{repo} has no data file in {config}. Download what you need, and import the files."
        )
    return chosen


def _splits(config: dict[str, Any], files: list[str]) -> Splits:
    """As the card declares them, or else as the files' names say."""
    folder = str(config.get("data_dir") or "").strip("./")
    prefix = f"{folder}/" if folder else ""
    files = [file for file in files if file.startswith(prefix)]
    if declared := config.get("data_files"):
        entries = objects(declared) or [{"split": "train", "path": declared}]
        return {str(e.get("split")): _matching(files, prefix, e.get("path")) for e in entries}
    found: Splits = {}
    for file in files:
        shard = re.fullmatch(r"data/(\w+)-\d{5}-of-\d{5}.*", file.removeprefix(prefix))
        words = set(re.split(r"[^a-z]+", file.removeprefix(prefix).lower()))
        named = (split for split, usual in _SPLIT_WORDS.items() if words & set(usual.split("|")))
        if split := shard[1] if shard else next(named, None):
            found.setdefault(split, []).append(file)
    return found or {"train": files}


def _matching(files: list[str], prefix: str, patterns: Any) -> list[str]:
    globs = [
        prefix + str(p).removeprefix("./") for p in (patterns if isinstance(patterns, list) else [patterns])
    ]
    return [file for file in files if any(_matches(file, pattern) for pattern in globs)]


def _matches(file: str, pattern: str) -> bool:
    """One star stays inside a folder, and two cross folders."""
    if "**/" in pattern:  # It stands for any number of whole folders.
        depths = range(file.count("/") + 1)
        return any(_matches(file, pattern.replace("**/", "*/" * depth, 1)) for depth in depths)
    return fnmatchcase(file, pattern) and ("**" in pattern or file.count("/") == pattern.count("/"))

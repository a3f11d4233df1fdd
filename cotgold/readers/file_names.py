"""Tells by their names which files and datasets may contain traces."""

import re

from schemas.errors import InputError

HUB_PREFIX = "hf:"
DATA_FILE = re.compile(
    r".*\.(jsonl|ndjson|json|csv|tsv|xlsx|xlsm|xls|ods|parquet|arrow|eval)(\.(gz|bz2|xz|zst))?", re.IGNORECASE
)
NOT_DATA = {"dataset_info.json", "dataset_infos.json", "dataset_dict.json", "state.json"}


def release_refusal(name: str) -> InputError:
    return InputError(f"{name} is a cotgold release. Import it with `cotgold import-release {name}`.")

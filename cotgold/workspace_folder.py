"""Chooses the workspace's folder, in the same way for the command and for Python."""

import os
from pathlib import Path

DEFAULT_WORKSPACE = "cotgold-workspace"


def workspace_folder(given: str | Path | None) -> Path:
    return Path(given or os.environ.get("COTGOLD_WORKSPACE") or DEFAULT_WORKSPACE)

"""Stops a user's own `schemas.py` or `benchmark.py` from being imported as one of cotgold's packages."""

import importlib
import os
import sys
from importlib.util import find_spec
from pathlib import Path

FOLDERS = ("schemas", "judger", "agreement", "annotate", "benchmark", "release")


def ensure_own_folders() -> None:
    """The command ignores such a file. A Python program gets an error that names the file."""
    home = Path(__file__).resolve().parent.parent
    if _is_command() and any(_stranger(name, home) for name in FOLDERS):
        sys.path.insert(0, str(home))
        importlib.invalidate_caches()
        _spare_children(home)
    for name in FOLDERS:
        if stranger := _stranger(name, home):
            raise ImportError(
                f"{stranger} is in the way of cotgold's own package {name!r}. "
                "Rename that file or folder, or move it off the import path."
            )


def _stranger(name: str, home: Path) -> str | None:
    loaded = sys.modules.get(name)
    spec = None if loaded else find_spec(name)
    origin = getattr(loaded, "__file__", None) if loaded else spec and spec.origin
    if origin and Path(origin).resolve().parent != home / name:
        return str(origin)
    return None


def _spare_children(home: Path) -> None:
    """Worker processes read PYTHONPATH again, so remove the entries that shadow a package."""

    def shadows(entry: Path) -> bool:
        files = (entry / file for name in FOLDERS for file in (f"{name}.py", f"{name}/__init__.py"))
        return entry.resolve() != home and any(file.exists() for file in files)

    entries = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    os.environ["PYTHONPATH"] = os.pathsep.join(entry for entry in entries if not shadows(Path(entry)))


def _is_command() -> bool:
    program = Path(sys.argv[0]).name if sys.argv else ""
    if program == "-m":
        return sys.orig_argv[-len(sys.argv)] in ("cotgold", "-mcotgold")
    return program in ("cotgold", "cotgold.exe")

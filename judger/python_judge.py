"""Imports a judge that a user wrote."""

import importlib
import sys
from functools import reduce
from pathlib import Path

from schemas.errors import CotgoldError, InputError
from schemas.protocols import Judge
from schemas.provenance import JudgeInfo

PREFIX = "python:"


def own_judge(given: str | Judge) -> Judge:
    judge = _imported(given) if isinstance(given, str) else given
    if not isinstance(judge, Judge) or isinstance(judge, type) or not isinstance(judge.info, JudgeInfo):
        raise InputError(
            f"{given} is not a judge. Give an object with `annotate(trace)`, and a JudgeInfo as `info`."
        )
    return judge


def _imported(spec: str) -> object:
    """`python:MODULE:OBJECT` names a judge, or a class or function that makes one from no arguments."""
    module, _, name = spec.removeprefix(PREFIX).partition(":")
    if not all(part.isidentifier() for part in (*module.split("."), *name.split("."))) or module.endswith(
        ".py"
    ):
        raise InputError(
            f"{spec!r} is not python:MODULE:OBJECT. For MyJudge in judges.py, write python:judges:MyJudge."
        )
    # Last on the path, so that a file in the current folder cannot hide an installed package.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    importlib.invalidate_caches()
    try:
        found: object = reduce(getattr, name.split("."), importlib.import_module(module))
        if callable(found) and (isinstance(found, type) or not isinstance(found, Judge)):
            found = found()
    except CotgoldError:
        raise
    except Exception as error:
        raise InputError(
            f"Cannot load {spec} ({type(error).__name__}: {error}). The module must be installed or in the "
            "current folder. The object must be a judge, or a class or function that makes one without "
            "arguments."
        ) from error
    return found

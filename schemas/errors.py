"""Errors and warnings meant for users. Each message names the item at fault and the remedy."""

import logging
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from schemas.usage import Usage

log = logging.getLogger("cotgold")
"""The logger for all warnings. The CLI prints them, and the Python API rewrites their flags as keywords."""


class CotgoldError(Exception):
    """Stops a command with its message, exit code 2 and no traceback."""


class InputError(CotgoldError):
    """A file, record, name or option is wrong."""


class ServiceError(CotgoldError):
    """A database, Label Studio, a model endpoint or the Hub refused or cannot be reached."""


class JudgeFailure(CotgoldError):
    """One trace could not be judged.

    The failure is recorded with its cost (`usage`), and the run continues.
    """

    def __init__(self, stage: str, reason: str, usage: "Usage | None" = None) -> None:
        super().__init__(stage, reason)
        self.stage = stage
        self.reason = reason
        self.usage = usage

    def __str__(self) -> str:
        return f"{self.stage}: {self.reason}"


class Deferred(CotgoldError):
    """A trace waits for something outside this run, such as a batch reply. This is not a failure."""


class ArgumentError(InputError, TypeError, ValueError):
    """A Python call has a wrong argument. `except TypeError` and `except ValueError` also catch it."""

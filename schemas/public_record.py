"""Checks the records that users make themselves in Python."""

import math
import warnings
from collections.abc import Collection
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ValidationError

from schemas.errors import ArgumentError, InputError
from schemas.record import Record


class RecordError(ValidationError, InputError):
    """A record was made with a wrong field. It is both pydantic's error and a `CotgoldError`."""


class PublicRecord(Record):
    """A record that users make themselves."""

    if not TYPE_CHECKING:

        def __init__(self, /, *unnamed: Any, **fields: Any) -> None:
            if unnamed:
                first = next(iter(type(self).model_fields))
                raise ArgumentError(f"Name each field, as in {type(self).__name__}({first}=...).")
            _warn_of_near_misses(type(self), fields)
            try:
                super().__init__(**plain(fields))
            except ValidationError as error:
                raise RecordError.from_exception_data(error.title, error.errors()) from None

        # Otherwise pydantic would also call it for every record that it reads from JSON.
        __init__.__pydantic_base_init__ = True


def _warn_of_near_misses(model: type[BaseModel], given: Collection[str]) -> None:
    """A record with `metadata` accepts any field, so a misspelt one would be kept there and never used."""
    fields = model.model_fields
    unused = [field for field in fields if field not in given]
    for name in given if "metadata" in fields else ():
        if name not in (*fields, "metrics") and (
            near := get_close_matches(name.lower(), unused, 1, cutoff=0.8)
        ):
            message = f"{model.__name__} has no field {name!r}, so it is kept in metadata."
            warnings.warn(f"{message} Did you mean {near[0]!r}?", stacklevel=3)


def plain(value: Any) -> Any:
    """NumPy's numbers and arrays as Python's. NaN and pandas' NA, which mark a missing value, become None."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return [plain(item) for item in value]
    if type(value).__module__ == "numpy":
        # By way of its text, or a 32-bit 0.1 would become 0.10000000149.
        value = float(str(value)) if value.ndim == 0 and value.dtype.kind == "f" else value.tolist()
    missing = type(value).__name__ == "NAType" or (isinstance(value, float) and math.isnan(value))
    return None if missing else value

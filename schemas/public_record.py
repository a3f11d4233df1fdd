"""Checks the records that users make themselves in Python."""

import warnings
from collections.abc import Collection
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ValidationError

from schemas.errors import InputError
from schemas.record import Record


class RecordError(ValidationError, InputError):
    """A record was made with a wrong field. It is both pydantic's error and a `CotgoldError`."""


class PublicRecord(Record):
    """A record that users make themselves."""

    if not TYPE_CHECKING:

        def __init__(self, /, **fields: Any) -> None:
            _warn_of_near_misses(type(self), fields)
            try:
                super().__init__(**fields)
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

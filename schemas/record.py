"""What all records share: immutability, storable text and stable digests."""

import hashlib
import json
import math
import re
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def storable(value: Any) -> Any:
    """Replaces each NUL and lone surrogate with one character, so offsets stay valid.

    NaN and infinity become null.
    """
    if isinstance(value, str):
        # Most are labels, for which this test is much quicker than the search.
        return value if type(value) is str and value.isprintable() else _UNSTORABLE.sub("\ufffd", value)
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if isinstance(value, dict):
        return {storable(key): storable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [storable(item) for item in value]
    return value


Text = Annotated[str, BeforeValidator(storable)]
Metadata = Annotated[dict[str, Any], BeforeValidator(storable)]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False)

    def replace(self, **changes: Any) -> Self:
        """A copy with these fields changed. The new values are not checked."""
        return self.model_copy(update=changes)


def gather_metadata(model: type[BaseModel], data: dict[str, Any]) -> dict[str, Any]:
    """Move the fields that `model` does not know into `metadata`. A null optional field is absent."""
    fields = model.model_fields
    known = {k: v for k, v in data.items() if k in fields and (v is not None or fields[k].is_required())}
    other = {k: v for k, v in data.items() if k not in fields}
    given = known.get("metadata", {})
    known["metadata"] = {**(given if isinstance(given, dict) else {"metadata": given}), **other}
    return known


def digest(*parts: Any) -> str:
    """The SHA-256 of JSON values, the same on every machine."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def field_faults(error: ValidationError) -> list[tuple[str, str]]:
    """Each fault of a rejected record as (field, message)."""
    return [
        (".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, "))
        for fault in error.errors()
    ]

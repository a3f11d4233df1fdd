"""What every result of the Python API can do: print itself briefly, and become a data frame."""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, get_args

from pydantic import BaseModel

if TYPE_CHECKING:
    import pandas

_LONGEST_TEXT = 60


class Summarised:
    """A mixin. It comes first among the bases, and a dataclass that uses it sets `repr=False`."""

    _shown: ClassVar[tuple[str, ...]] = ()
    """The attributes in the repr."""
    _table: ClassVar[str | None] = None
    """The attribute whose items are the data frame's rows. Without one, the result itself is the only row."""

    def __repr__(self) -> str:
        fields = (f"{name}={_brief(getattr(self, name))}" for name in self._shown)
        return f"{type(self).__name__}({', '.join(fields)})"

    def __str__(self) -> str:
        return repr(self)

    def to_pandas(self) -> "pandas.DataFrame":
        """A nested field has its parent's name in front: an estimate `r` gives `r`, `r_low` and `r_high`."""
        import pandas

        return pandas.DataFrame(list(self._rows()))

    def _rows(self) -> Iterator[dict[str, Any]]:
        items = getattr(self, self._table) if self._table else [self]
        if isinstance(items, Mapping):
            return ({"figure": name, **flatten(item)} for name, item in items.items())
        return map(flatten, items)


def flatten(value: Any, name: str = "") -> dict[str, Any]:
    """One row of a table. Lists are left out."""
    if isinstance(value, BaseModel):
        fields = type(value).model_fields
        value = {
            key: item for key, item in value if item is not None or not _holds_record(fields[key].annotation)
        }
    elif dataclasses.is_dataclass(value):
        value = {key: item for key, item in vars(value).items() if item is not None}
    if not isinstance(value, Mapping):
        return {} if isinstance(value, list | tuple) else {name: value}
    row: dict[str, Any] = {}
    for key, item in value.items():
        unnamed = key == "figures" or (key == "value" and name)
        row |= flatten(item, name if unnamed else f"{name}_{key}".lstrip("_"))
    return row


def _holds_record(hint: Any) -> bool:
    return any(isinstance(part, type) and issubclass(part, BaseModel) for part in get_args(hint))


def _brief(value: Any) -> str:
    if isinstance(value, list | tuple | dict):
        return f"<{len(value):,}>"
    if isinstance(value, float):
        return f"{value:.3f}"
    if isinstance(value, str) and len(value) > _LONGEST_TEXT:
        return repr(value[:_LONGEST_TEXT] + "...")
    return repr(value)

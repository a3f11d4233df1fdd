"""Reads one line of the annotations' exchange format, and checks who it says made it."""

from typing import Any

from pydantic import ValidationError

from cotgold.readers.columns import name_key
from cotgold.readers.released_rows import is_released_row, to_exchange
from schemas.annotation import GOLD, Annotation
from schemas.files.rows import FieldFault, brief, objects
from schemas.provenance import Audit
from schemas.record import field_faults
from schemas.taxonomy import Condition

_FIELDS = {name_key(name): name for name in Annotation.model_fields}
_INDICES = ("start", "end", "source", "target")
_MISSING = {
    "annotator": "is missing; add it, or give --name",
    "annotator_kind": "is missing; write human, model or judge",
}


def read_annotation(record: Any, name: str | None, condition: Condition | None) -> Annotation:
    """Raises `FieldFault`. The annotation is not yet checked against its trace."""
    if not isinstance(record, dict):
        raise FieldFault("", f"{brief(record)} is not an annotation; write an object with trace_id and nodes")
    line = {_field(key, record): value for key, value in record.items()}
    line |= {key: _whole(line[key]) for key in ("nodes", "links", "path") if key in line}
    if is_released_row(line):
        line = to_exchange(line)
    if "nodes" not in line and line.keys() & {"reasoning", "question"}:
        raise FieldFault("nodes", "is missing, and this looks like a trace; store it with `cotgold import`")
    if "nodes" not in line and line.keys() >= {"annotations", "data"}:
        raise FieldFault(
            "nodes",
            "is missing, and this looks like a Label Studio export; read it with `cotgold annotate pull`",
        )
    if type(line.get("trace_id")) is int:
        line["trace_id"] = str(line["trace_id"])
    if isinstance(annotator := name or line.get("annotator"), str):
        line["annotator"] = annotator.strip()
    try:
        annotation = Annotation.model_validate(line)
    except ValidationError as error:
        raise _fault(error) from None
    _check_maker(annotation)
    return _under(annotation, condition) if condition else annotation


def unstated_layers(record: dict[str, Any]) -> list[str]:
    """The layers that a line leaves out without saying so."""
    keys = {_field(key, record) for key in record}
    return [] if keys & {"layers", "scheme"} else [name for name in ("links", "path") if name not in keys]


def node_texts(record: dict[str, Any]) -> list[Any]:
    """The `text` that each node of a readable line quotes, or None."""
    nodes = next(value for key, value in record.items() if _field(key, record) == "nodes")
    return [node.get("text") for node in objects(nodes)]


def _field(key: str, record: dict[str, Any]) -> str:
    """The field that a key names, in any spelling. Otherwise `Path` would become metadata, and be lost."""
    name = _FIELDS.get(name_key(key), key)
    return key if name in record else name


def _whole(value: Any) -> Any:
    """pandas and R write an offset as 12.0."""
    if isinstance(value, list):
        return [
            int(item) if isinstance(item, float) and item.is_integer() else _whole(item) for item in value
        ]
    if isinstance(value, dict) and (indices := [key for key in _INDICES if key in value]):
        return value | dict(zip(indices, _whole([value[key] for key in indices]), strict=True))
    return value


def _fault(error: ValidationError) -> FieldFault:
    (field, message), first = field_faults(error)[0], error.errors()[0]
    if first["type"] == "missing":
        return FieldFault(field, _MISSING.get(field, "is missing; add it"))
    if first["type"] == "extra_forbidden":
        return FieldFault(field, "is not a field of an annotation; remove it, or fix its spelling")
    if field.endswith("target.int"):
        field, message = field.removesuffix(".int"), 'should be the index of a node, or "question"'
    message = message.removeprefix("Input ").replace("a valid tuple", "a list")
    return FieldFault(field, f"{message}, not {brief(first['input'])}; correct it")


def _check_maker(annotation: Annotation) -> None:
    kind = annotation.annotator_kind
    if kind == "human" and annotation.judging:
        raise FieldFault("annotator_kind", "is human, but `judging` says that a judge made this; write judge")
    if kind != "human" and (annotation.audit or annotation.tier):
        field = "audit" if annotation.audit else "tier"
        raise FieldFault(field, f"is only for people's labels, and these are a {kind}'s; remove it")
    if annotation.annotator.lower() == GOLD and not annotation.tier:
        message = (
            f"the name {GOLD!r} is reserved for exported gold, which has a `tier` field; choose another "
            "--name"
        )
        raise FieldFault("annotator", message)


def _under(annotation: Annotation, condition: Condition) -> Annotation:
    if annotation.annotator_kind != "human":
        message = f"is {annotation.annotator_kind}, and --condition is only for people's labels; leave it out"
        raise FieldFault("annotator_kind", message)
    stated = {
        "audit.condition": annotation.audit.condition if annotation.audit else None,
        "tier.origin": annotation.tier.origin if annotation.tier else None,
    }
    for field, value in stated.items():
        if value and value != condition:
            raise FieldFault(field, f"is {value}, and --condition cannot change that; leave the option out")
    return annotation.replace(audit=annotation.audit or Audit(condition=condition))

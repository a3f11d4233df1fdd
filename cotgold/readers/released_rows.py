"""Reads labels in the shape of a released dataset's rows, which is how predictions often come back."""

from typing import Any

from schemas.annotation import Annotation
from schemas.files.rows import FieldFault, brief, objects
from schemas.metrics import ROOT


def is_released_row(line: dict[str, Any]) -> bool:
    """The exchange format allows none of these features, so it is never mistaken for a row."""
    return (
        isinstance(line.get("tier"), str)
        or any("text" in node for node in objects(line.get("nodes")))
        or any(link.get("target") == ROOT for link in objects(line.get("links")))
    )


def to_exchange(row: dict[str, Any]) -> dict[str, Any]:
    """Keeps the labels. The other columns are the trace's, are derived, or tell who labelled it first."""
    from release.columns import LABEL_COLUMNS

    # Predictions that are written into copies of gold rows must never count as people's labels.
    if row.get("annotator_kind") == "human":
        raise FieldFault(
            "annotator_kind",
            "is human, on a line in the shape of a dataset's row; write judge for predictions, or read the "
            "dataset's own labels with `cotgold import-release`. New labels by people must have no `text` "
            'in their nodes, and "question" in place of the target -1',
        )
    if row.get("sep") and row["sep"] != row.get("path"):
        raise FieldFault("sep", "differs from `path`, which is what is scored; set `path`, and remove `sep`")
    unread = LABEL_COLUMNS.keys() - Annotation.model_fields.keys()
    if not isinstance(row.get("tier"), dict):
        unread.add("tier")
    if isinstance(row.get("metadata"), str):  # The trace's, as JSON.
        unread.add("metadata")
    line = {name: value for name, value in row.items() if name not in unread}
    for name, convert in (("nodes", _node), ("links", _link)):
        if isinstance(items := line.get(name), list):
            line[name] = [convert(item) if isinstance(item, dict) else item for item in items]
    return line


def text_fault(texts: list[Any], annotation: Annotation, reasoning: str) -> FieldFault | None:
    """Offsets are what is scored, so a node's `text` must be the text between them."""
    for index, (text, node) in enumerate(zip(texts, annotation.nodes, strict=True)):
        cut = reasoning[node.start : node.end]
        if text is not None and str(text).split() != cut.split():
            return FieldFault(
                f"nodes.{index}.text",
                f"is {brief(text)}, but `start` and `end` give {brief(cut)}; correct the offsets, which "
                "count code points of `reasoning`, or remove `text`",
            )
    return None


def _node(node: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in node.items() if name != "text"}


def _link(link: dict[str, Any]) -> dict[str, Any]:
    return link | {"target": "question"} if link.get("target") == ROOT else link

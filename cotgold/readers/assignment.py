"""Decides which of a record's columns fills which field: by `--map`, a harness's layout, or its name."""

from collections.abc import Mapping
from typing import Any

from cotgold.readers.columns import UNCLEAR_NAMES, USUAL_NAMES, Cell, Columns, name_key
from cotgold.readers.harnesses import find_layout
from cotgold.readers.markers import split_reasoning
from cotgold.readers.replies import read_request
from cotgold.readers.values import as_truth
from schemas.files.rows import FieldFault

# A column called `reasoning` or `thinking` may hold the request's setting.
_SETTINGS = {"on", "off", "true", "false", "enabled", "disabled", "none", "minimal", "low", "medium", "high"}


class Assignment:
    def __init__(self, record: dict[str, Any], mapping: Mapping[str, str]) -> None:
        layout = find_layout(record)
        self.layout = layout.name if layout else ""
        self.all = Columns(record)
        self.unused = Columns(layout.rest) if layout else self.all
        self.cells = {k: v for k, v in layout.cells.items() if k not in mapping} if layout else {}
        self.notes: list[str] = []
        self._mapping = mapping
        self._take_mapped()
        for field in USUAL_NAMES:
            if self._is_open(field):
                self._take_usual(field)
        self._return_setting()
        if self._is_open("response") and "messages" not in self.cells:
            self._take_unclear_reply()
        if self._is_open("reference"):
            self._take_unclear_reference()

    def _is_open(self, field: str) -> bool:
        return field not in self.cells and field not in self._mapping

    def _take_mapped(self) -> None:
        for field, path in self._mapping.items():
            if cell := self.all.take_path(path) if path else None:
                self.cells[field] = cell
                self.unused.rest.pop(cell.column, None)
            elif path and field in ("question", "messages"):
                raise FieldFault(path, f"is missing; add it, or map one of {self.all.listed()}")

    def _take_usual(self, field: str) -> None:
        names = USUAL_NAMES[field]
        if field == "tests" and self.unused.peek(["entry_point"]):
            names = (*names, "test")
        # Outside s1K an attempt is a number.
        if field == "response" and "reasoning" in self.cells and "traject" in self.cells["reasoning"].column:
            names = (*names, "attempt")
        filled = self.unused.take(names, filled=True) if field in ("question", "reasoning") else None
        if cell := filled or self.unused.take(names):
            self.cells[field] = cell

    def _return_setting(self) -> None:
        cell = self.cells.get("reasoning")
        if not cell or "reasoning" in self._mapping or not self.cells.keys() & {"response", "messages"}:
            return
        value = cell.value
        if isinstance(value, dict) and value.keys() & {"effort", "enabled", "budget_tokens"}:
            value = "on"
        if isinstance(value, str | bool) and str(value)[:10].lower() in _SETTINGS:
            self.unused.rest[f"{cell.column}_setting"] = self.cells.pop("reasoning").value

    def _take_unclear_reply(self) -> None:
        for name in (*UNCLEAR_NAMES, "text", "content", "result"):
            cell = self.unused.peek([name], filled=True)
            if cell and isinstance(cell.value, str) and (field := self._role(name, cell.value)):
                self.cells[field] = cell
                del self.unused.rest[cell.column]
                return

    def _role(self, name: str, text: str) -> str | None:
        if "question" not in self.cells and read_request(text):
            return "messages"
        if "reasoning" not in self.cells:
            is_reply = split_reasoning(text).marking != "none"
        else:
            is_reply = name == "content" or (name == "answer" and "reference" in self.cells)
        return "response" if is_reply else None

    def _take_unclear_reference(self) -> None:
        cell: Cell | None = self.all.take_path("reward_model.ground_truth")
        cell = cell or self.unused.take(["answer", "ground_truth_solution", "solution"])
        if not cell:
            return
        self.cells["reference"] = cell
        label = self.unused.peek(["label"], filled=True)
        if label and name_key(cell.column) == "answer" and as_truth(label.value) is None:
            self.notes.append(
                f"{cell.column} is read as the correct answer; if it is the model's own, accuracy would be "
                f"false: import with --map reference={label.column} before judging"
            )
        elif not self.cells.keys() & {"response", "messages"} and name_key(cell.column) in UNCLEAR_NAMES:
            self.notes.append(
                f"{cell.column} is read as the correct answer; if it is the model's own, accuracy would be "
                f"false: import with --map response={cell.column} into a new workspace"
            )

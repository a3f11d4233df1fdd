"""Decides which of a record's columns fills which field: by `--map`, a harness's layout, or its name.

Where two columns could fill one field, their contents decide if they can, and otherwise a note names both.
"""

import re
from collections.abc import Mapping
from typing import Any

from cotgold.readers.advice import listed, named_like
from cotgold.readers.columns import (
    OTHER_REPLY_NAMES,
    UNCLEAR_NAMES,
    USUAL_NAMES,
    Cell,
    Columns,
    map_option,
    name_key,
)
from cotgold.readers.harnesses import find_layout
from cotgold.readers.harnesses.layout import Layout
from cotgold.readers.markers import split_reasoning
from cotgold.readers.paths import find
from cotgold.readers.references import code_tests, lists_answers, texts_of
from cotgold.readers.replies import read_request
from cotgold.readers.values import as_truth, unpacked
from schemas.files.rows import FieldFault, is_blank

# A column called `reasoning` or `thinking` may contain the request's setting.
_SETTINGS = {"on", "off", "true", "false", "enabled", "disabled", "none", "minimal", "low", "medium", "high"}
_DETAILS_IN = ("metadata", "meta", "extra_info", "info")
# Files use these for other things too, so next to `answer` either column could be the reference.
_VAGUE_NAMES = ("target", "targets", "expected")
_OPTION_LINE = re.compile(r"^\W{0,3}[A-J][.):] ?\S", re.MULTILINE)
_LONGEST_EXTRACT = 60


class Assignment:
    def __init__(self, record: dict[str, Any], mapping: Mapping[str, str], has_model: bool = False) -> None:
        """With `has_model`, the user has named the model of records that have no column for it."""
        self.layout = layout = find_layout(record) or Layout("", {}, record)
        """It has no name if the record is not a harness's."""
        self.record = record
        self.unused = Columns(layout.rest)
        if "reference" in mapping or "accepted_answers" in mapping:
            mapping = {"reference": "", "accepted_answers": "", **mapping}
        self.cells = {k: v for k, v in layout.cells.items() if k not in mapping}
        self.notes = list(layout.notes)
        self.candidates: list[Cell] = []
        """The reference, where only its name made it so, and the other columns that could be it."""
        self._mapping = mapping
        self._take_mapped()
        for field in USUAL_NAMES:
            if self._is_open(field):
                self._take_usual(field)
        self._return_setting()
        if self._is_open("response") and "messages" not in self.cells:
            self._take_unclear_reply()
        if self._is_open("response") and "messages" not in self.cells:
            self._take_other_reply()
        self._take_tests()
        for field in () if layout.name else ("reference",) if has_model else ("reference", "model"):
            self._take_nested(field)
        # Aliases are other spellings of `answer`; beside any other list it may be the model's own.
        accepted = self.cells.get("accepted_answers")
        if self._is_open("reference") and (not accepted or "alias" in accepted.column.lower()):
            self._take_unclear_reference()
        self._settle_rivals()

    def _is_open(self, field: str) -> bool:
        return field not in self.cells and field not in self._mapping

    def _take(self, field: str, cell: Cell) -> None:
        """A column that held the field before becomes metadata."""
        if former := self.cells.get(field):
            self.unused.rest[former.column] = former.value
        self.cells[field] = cell
        self.unused.rest.pop(cell.column, None)

    def _take_mapped(self) -> None:
        for field, path in self._mapping.items():
            if cell := find(self.record, path) if path else None:
                self._take(field, cell)
            elif path and field in ("question", "messages"):
                raise FieldFault(path, f"is missing; add it, or map one of {listed(self.record)}")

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
                self._take(field, cell)
                return

    def _role(self, name: str, text: str) -> str | None:
        if "question" not in self.cells and read_request(text):
            return "messages"
        if "reasoning" not in self.cells:
            is_reply = split_reasoning(text).marking != "none"
        else:
            is_reply = name == "content" or (name == "answer" and "reference" in self.cells)
        return "response" if is_reply else None

    def _take_other_reply(self) -> None:
        """Finds the reply by a less usual name, or by the same reasoning between its markers."""
        cells = self.unused.every(OTHER_REPLY_NAMES)
        if thought := _text(self.cells.get("reasoning")).strip():
            cells = list(filter(_text, cells))
            texts = (Cell(*item) for item in self.unused.rest.items() if isinstance(item[1], str))
            cells += (
                c for c in texts if thought in c.value and split_reasoning(c.value).reasoning == thought
            )
        if cells:
            self._take("response", cells[0])

    def _take_tests(self) -> None:
        rest = self.unused.rest
        holders = {} if self.layout.name else {f"{name}.": rest.get(name) for name in _DETAILS_IN}
        for where, problem in ({"": rest} | holders).items():
            if self._is_open("tests") and (cells := code_tests(problem, where)):
                for field in filter(self._is_open, cells):
                    self._take(field, cells[field])

    def _take_nested(self, field: str) -> None:
        for holder in self.unused.every(_DETAILS_IN) if self._is_open(field) else ():
            if isinstance(details := unpacked(holder).value, dict):
                vague = ("generator", *(_VAGUE_NAMES if self.unused.every(UNCLEAR_NAMES) else ()))
                for name, value in Columns(details).every(n for n in USUAL_NAMES[field] if n not in vague):
                    if isinstance(value, str if field == "model" else str | int | float):
                        self.cells.setdefault(field, Cell(f"{holder.column}.{name}", value))

    def _take_unclear_reference(self) -> None:
        cell = find(self.record, "reward_model.ground_truth")
        if cell and isinstance(cell.value, dict) and texts_of(cell.value.get("target")):
            self.cells["accepted_answers"] = Cell(f"{cell.column}.target", cell.value["target"])
        elif cell := cell or self.unused.take(["answer", "ground_truth_solution", "solution"]):
            self.cells["reference"] = cell
        elif (cell := self.unused.peek(["targets"])) and texts_of(cell.value):
            self._take("reference", cell._replace(value=texts_of(cell.value)))

    def _settle_rivals(self) -> None:
        fixed = {*self._mapping, *self.layout.cells}
        if "question" in self.cells.keys() - fixed:
            self._settle_question()
        if "reasoning" in self.cells.keys() - fixed:
            self._note_rival("reasoning", self.unused.every(USUAL_NAMES["reasoning"]))
        if "response" in self.cells.keys() - fixed:
            self._settle_reply()
        if "reference" in self.cells.keys() - fixed:
            self._settle_reference()
        no_reply = not (self.cells.keys() | fixed) & {"response", "messages"} and "reasoning" in self.cells
        if no_reply and not self._may_be_own_answer() and (cell := named_like(self.unused.rest, "response")):
            advice = f"import into a new workspace with {map_option('response', cell.column)}"
            self.notes.append(
                f"no column was recognised as the reply; if {cell.column} contains it, {advice}"
            )

    def _settle_question(self) -> None:
        """The text that has the options of a multiple-choice question is the one that was asked."""
        own = self.cells["question"]
        rivals = self.unused.every(USUAL_NAMES["question"])
        if name_key(own.column) == "instruction":
            rivals = [cell for cell in rivals if name_key(cell.column) != "input"]
        rivals += filter(None, [self.cells.get("messages")])
        options = [text for cell in self.unused.every(["choices", "options"]) for text in _items(cell)]

        def has_options(text: str) -> bool:
            return all(o in text for o in options) if options else len(_OPTION_LINE.findall(text)) > 1

        asked = _asked(own)
        # Lettered lines before the question are instructions or examples.
        fuller = (
            cell
            for cell in rivals
            if _spaced(asked) in _spaced(text := _asked(cell)) and has_options(text.split(asked[-30:])[-1])
        )
        if asked and not has_options(asked) and (cell := next(fuller, None)):
            self._take("question", cell)
        else:
            self._note_rival("question", [Cell(c.column, _asked(c)) for c in rivals], asked)

    def _settle_reply(self) -> None:
        """With no column of reasoning, the reply is the one that has the reasoning in it."""
        rivals = self.unused.every((*USUAL_NAMES["response"], *OTHER_REPLY_NAMES))
        own = self.cells["response"]
        lacks = rivals and "reasoning" not in self.cells and isinstance(own.value, str | None)
        if lacks and not _thinks(own) and (cell := next(filter(_thinks, rivals), None)):
            self._take("response", cell)
            rivals.remove(cell)
        text = _text(self.cells["response"])
        chat = read_request(self.cells["messages"].value) if "messages" in self.cells else None
        if (
            text
            and chat
            and chat.reply
            and chat.reply.reasoning not in text + _text(self.cells.get("reasoning"))
        ):
            self.notes.append(
                f"{self.cells['messages'].column} and {own.column} have different replies, and {own.column} "
                "is "
                f"used; to use the other, import into a new workspace with {map_option('response', '')}"
            )
        # A short text beside a long one is the answer that was extracted from it.
        shortest = min(len(text), _LONGEST_EXTRACT)
        longer = [cell for cell in rivals if len(_text(cell)) >= shortest]
        self._note_rival("response", [c for c in longer if split_reasoning(_text(c)).reply != text.strip()])

    def _settle_reference(self) -> None:
        own = self.cells["reference"]
        key = name_key(own.column)
        if key in _VAGUE_NAMES and lists_answers(own.value) and self._is_open("accepted_answers"):
            self.cells["accepted_answers"] = self.cells.pop("reference")
            self.notes.append(
                f"{own.column} is a list, and any one item counts as correct; if all are needed, import "
                "before "
                f"judging with {map_option('reference', own.column)}"
            )
            return
        clear = self.unused.every((*USUAL_NAMES["reference"], "targets"))
        labels = [cell for cell in self.unused.every(["label"]) if as_truth(cell.value) is None]
        others = self.unused.every(("ground_truth_solution", *UNCLEAR_NAMES))
        self.candidates = [] if self.layout.name else [own, *clear, *labels, *others]
        unclear = key in UNCLEAR_NAMES
        alike = [c for c in others if name_key(c.column) == ("answer" if key in _VAGUE_NAMES else key)]
        rivals = [Cell(c.column, str(c.value)) for c in (*clear, *alike, *(labels if unclear else ()))]
        # A worked solution contains its answer.
        self._note_rival(
            "reference", [c for c in rivals if not _holds(c.value, str(own.value))], str(own.value)
        )
        if self._may_be_own_answer() and not labels:
            self.notes.append(
                f"{own.column} is read as the correct answer; if it is the model's own answer, accuracy is "
                f"too high, so import into a new workspace with {map_option('response', own.column)}"
            )

    def _may_be_own_answer(self) -> bool:
        unclear = bool(self.candidates) and name_key(self.candidates[0].column) in UNCLEAR_NAMES
        return unclear and not self.cells.keys() & {"response", "messages"}

    def _note_rival(self, field: str, rivals: list[Cell], text: str | None = None) -> None:
        own = self.cells[field].column
        text = _text(self.cells[field]) if text is None else text
        for rival in (cell.column for cell in rivals if _text(cell).strip() and not _same(text, _text(cell))):
            how = "before judging" if field == "reference" else "into a new workspace"
            self.notes.append(
                f"{own} and {rival} could each be the {field}, and {own} is used; to use {rival}, import "
                f"{how} with {map_option(field, rival)}; to confirm {own}, add {map_option(field, own)}"
            )


def _text(cell: Cell | None) -> str:
    return cell.value if cell and isinstance(cell.value, str) else ""


def _items(cell: Cell) -> list[str]:
    return texts_of(list(cell.value.values()) if isinstance(cell.value, dict) else cell.value) or []


def _asked(cell: Cell) -> str:
    if is_blank(cell.value):
        return ""
    request = read_request(unpacked(cell).value if _text(cell)[:2] == "[{" else cell.value)
    return (request.question if request else _text(cell)).strip()


def _thinks(cell: Cell) -> bool:
    return bool(split_reasoning(_text(cell)).reasoning)


def _same(text: str, rival: str) -> bool:
    """Whether the rival is the same text, or a part of it."""
    return _spaced(text) == _spaced(rival) or _holds(text, rival)


def _spaced(text: str) -> str:
    return " ".join(text.split())


def _holds(text: str, part: str) -> bool:
    return len(text) > _LONGEST_EXTRACT / 3 and part.strip() in text

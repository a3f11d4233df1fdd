"""Reads a record of any shape into drafts: a trace's fields, before it has an id and is checked."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from cotgold.readers import advice, values
from cotgold.readers.assignment import Assignment
from cotgold.readers.columns import USUAL_NAMES, Cell, name_key
from cotgold.readers.markers import prompt_opens, without_prompt
from cotgold.readers.references import read_reference
from cotgold.readers.replies import (
    Conversation,
    ModelOutput,
    is_conversation,
    is_observation,
    is_placeholder,
    only_summarises,
    read_conversation,
    read_request,
    repeats_reply,
)
from cotgold.readers.samples import own_item, split_samples, unsplit_samples
from cotgold.readers.values import as_name, as_text, says_missing, unpacked
from schemas.files.rows import FieldFault, NotText, brief, dig, is_blank
from schemas.record import gather_metadata
from schemas.trace import Trace

NO_COLUMN = "is missing; add it, or name its column with --map"
"""The message for a field that no column of the record seems to contain."""

# Every exported line has these. Its other keys are metadata, whatever they are called.
_EXPORTED = {"id", "question_id", "model", "question", "reasoning", "response", "summarised"}
_PER_SAMPLE = ("finish_reason", "reasoning_tokens", "model")
_DETAILS: dict[str, Callable[[Cell], Any]] = {
    **dict.fromkeys(("id", "question_id", "model", "entry_point", "finish_reason"), as_name),
    **dict.fromkeys(("model_group", "license"), as_name),
    "tests": as_text,
    "summarised": values.as_flag,
    "difficulty": values.as_difficulty,
    "reasoning_tokens": values.as_count,
}


@dataclass(frozen=True)
class Options:
    columns: Mapping[str, str] = field(default_factory=dict)
    """By field. An empty name says that no column contains the field."""
    model: str | None = None
    domain: str | None = None
    license: str | None = None
    use_reply: bool = False
    questions_only: bool = False
    """The questions will be sent to a model, so a record needs a complete question and no reply."""
    grades: str | None = None
    """The column whose grades are used as final verdicts."""


@dataclass
class Draft:
    fields: dict[str, Any]
    metadata: dict[str, Any]
    reply: ModelOutput
    columns: dict[str, str]
    """Where each field came from."""
    notes: list[str] = field(default_factory=list)
    """What the user should know about how it was read."""
    layout: str = ""
    sample: int | None = None
    """Its place among its record's samples, from 1."""
    opened_by_prompt: bool = False
    """The prompt ends in an opening marker."""
    may_strip: str = ""
    """How the harness may have removed the reasoning."""
    candidates: list[Cell] = field(default_factory=list)
    """The reference, where only its name made it so, and the other columns that could be it."""

    @property
    def model(self) -> str:
        return str(self.fields.get("model", "unknown"))


def read_drafts(record: Any, options: Options) -> list[Draft]:
    """One for each sample. Raises `FieldFault`."""
    if is_conversation(record):
        record = {"messages": record}
    if not isinstance(record, dict):
        raise FieldFault("", f"{brief(record)} is not a record; write an object with question and reasoning")
    if record.keys() >= _EXPORTED and not options.columns and _is_exported(record):
        return [_exported(record, options)]
    return _Reading(record, options).drafts()


def _is_exported(record: dict[str, Any]) -> bool:
    texts = all(type(record[name]) is str for name in _EXPORTED - {"summarised"})
    domain = record.get("domain")
    plain_domain = domain is None or values.as_domain(str(domain)) == domain
    return (
        texts
        and plain_domain
        and isinstance(record["summarised"], bool)
        and bool(record["question"].strip() and record["reasoning"].strip())
    )


def _exported(record: dict[str, Any], options: Options) -> Draft:
    fields = {name: value for name, value in record.items() if value is not None or name not in USUAL_NAMES}
    if fields["model"] == "unknown":
        del fields["model"]
    columns = {name: name for name in USUAL_NAMES if name in fields and name != "messages"}
    reply = ModelOutput(fields.pop("reasoning"), fields.pop("response"))
    known = gather_metadata(Trace, fields)
    return _with_defaults(Draft(known, known.pop("metadata"), reply, columns), options)


def _with_defaults(draft: Draft, options: Options) -> Draft:
    for name in ("model", "domain", "license"):
        if name not in draft.fields and (value := getattr(options, name)):
            draft.fields[name], draft.columns[name] = value, f"--{name}"
    return draft


class _Reading:
    """The reading of one record."""

    def __init__(self, record: dict[str, Any], options: Options) -> None:
        self._options = options
        self._assignment = Assignment(record, options.columns, has_model=bool(options.model))
        self._layout = self._assignment.layout
        self._cells = self._assignment.cells
        self._unused = self._assignment.unused
        self._notes = self._assignment.notes
        self._metadata: dict[str, Any] = {}
        self._opened_by_prompt = False
        self._requested_model: Cell | None = None
        self._empty_reasoning: Cell | None = None

    def drafts(self) -> list[Draft]:
        try:
            return self._drafts()
        except NotText as fault:
            name = next((name for name, cell in self._cells.items() if cell.column == fault.field), None)
            if name is None:
                raise
            # A reply's column is also that of its reasoning.
            name = "response" if self._cells[name] == self._cells.get("response") else name
            option = advice.part_of(Cell(fault.field, unpacked(self._cells[name]).value), name)
            raise FieldFault(fault.field, f"{fault.message}, perhaps with {option}") from None

    def _drafts(self) -> list[Draft]:
        conversation = self._conversation()
        try:
            replies, several = self._replies(conversation)
        except FieldFault:
            if not self._options.questions_only:
                raise
            replies, several = [ModelOutput()], False
        shared = {"question": conversation.question, **self._domain()}
        if reference := read_reference(self._cells, self._metadata, self._notes):
            shared["reference"] = reference
        columns = {name: cell.column for name, cell in self._cells.items() if name != "messages"}
        metadata = self._rest() | self._metadata
        self._check_options(conversation.question, metadata)
        drafts = []
        for i, reply in enumerate(replies):
            draft = Draft(dict(shared), dict(metadata), reply, dict(columns), self._notes)
            draft.layout, draft.opened_by_prompt = self._layout.name, self._opened_by_prompt
            draft.may_strip = self._layout.may_strip
            draft.candidates = self._assignment.candidates if "reference" in self._cells else []
            if self._empty_reasoning and not reply.reasoning:
                draft.columns["reasoning"] = self._empty_reasoning.column
            if several:
                draft.sample = i + 1
                draft.metadata = {k: own_item(k, v, i, len(replies)) for k, v in metadata.items()}
            self._add_details(draft, i, len(replies))
            _add_tool_calls(draft, conversation)
            drafts.append(_marked(_with_defaults(draft, self._options)))
        return drafts

    def _conversation(self) -> Conversation:
        found = chat = Conversation()
        if (cell := self._cells.get("messages")) and not is_blank(cell.value):
            messages = unpacked(cell).value
            if isinstance(messages, str):
                as_text(cell)
            found = chat = self._current(read_request(messages) or read_conversation(messages))
        asked = self._cells.get("question")
        if asked and not is_blank(asked.value):
            own = self._current(self._question(asked))
            found = replace(own, reply=found.reply or own.reply, system=own.system or found.system)
            found.earlier, found.tool_calls = own.earlier or chat.earlier, own.tool_calls or chat.tool_calls
        elif cell and found.question:
            self._cells["question"] = cell
        if not found.question.strip():
            raise self._no_question(asked or cell)
        if found.system:
            self._metadata["system"] = found.system
        if found.earlier:
            self._metadata["earlier_turns"] = found.earlier
            self._notes.append(
                "only the last turn of a conversation is the trace; the earlier ones are kept in its "
                "metadata, and the judge does not see them"
            )
        if found.has_media and self._options.questions_only:
            raise FieldFault(
                "question", "has an image or a file, and only text can be sent; remove the record"
            )
        if found.has_media:
            self._notes.append("the question has an image or a file, which the judge does not see")
        return found

    def _current(self, conversation: Conversation) -> Conversation:
        """A reply in a column of its own, or one still to be asked for, answers the last question."""
        said, last = self._cells.get("response"), conversation.unanswered
        self._notes += (
            f"the role {brief(role)} is not recognised, so its message is not used as the question or the "
            "reply; if it is misspelt, write user or assistant, and import into a new workspace"
            for role in conversation.unknown_roles
        )
        if not last or is_observation(conversation):
            return conversation
        if not said or is_blank(said.value):
            return last if self._options.questions_only else conversation
        thought = self._cells.get("reasoning")
        if not repeats_reply(conversation, unpacked(said).value, thought and thought.value):
            return last
        self._notes.append(
            "the user's last turn is ignored as a closing remark, because the reply is also in the turn "
            "before it; if it is the question, put it in a question column, and import into a new workspace"
        )
        return conversation

    def _question(self, cell: Cell) -> Conversation:
        key = name_key(cell.column)
        self._opened_by_prompt = isinstance(cell.value, str) and bool(prompt_opens(cell.value))
        if key != "question" or not isinstance(cell.value, str):
            request = unpacked(cell).value if str(cell.value)[:2] == "[{" else cell.value
            if conversation := read_request(request):
                if model := dig(request, "model"):
                    self._requested_model = Cell(cell.column, model)
                return conversation
        text = as_text(cell)
        # Alpaca's `input` is the rest of the question.
        if key == "instruction" and (more := self._unused.take(["input"], filled=True)):
            text = f"{text}\n\n{as_text(more)}"
            self._cells["question"] = Cell(f"{cell.column} and {more.column}", text)
        return Conversation(text)

    def _no_question(self, cell: Cell | None) -> FieldFault:
        if cell:
            fault = "is empty" if is_blank(cell.value) else "has no message from the user"
            return FieldFault(cell.column, f"{fault}; give the question")
        if self._layout.name == "API response":
            remedy = 'save each with its request, as {"request": ..., "response": ...}'
            return FieldFault("question", f"a provider's response does not contain the question; {remedy}")
        has_reply = self._cells.keys() & {"reasoning", "response"}
        return self._missing("question", ["question"] if has_reply else ["question", "response"])

    def _missing(self, column: str, fields: list[str]) -> FieldFault:
        options = advice.suggestion(self._unused.rest, fields)
        fault = f"is missing; add it, or name its column, perhaps with {options}" if options else NO_COLUMN
        listed = advice.listed(self._assignment.record)
        return FieldFault(column, f"{fault} (the columns are: {listed})")

    def _replies(self, conversation: Conversation) -> tuple[list[ModelOutput], bool]:
        said, thought = self._cells.get("response"), self._cells.get("reasoning")
        chat = self._cells.get("messages")
        spoken = conversation.reply if not said or is_blank(said.value) else None
        if spoken:
            said = self._cells["response"] = Cell((chat or self._cells["question"]).column, spoken.text)
        elif chat and chat != self._cells["question"]:
            self._metadata[chat.column] = chat.value
        if said and not spoken:
            said = self._without_prompt(said, conversation.question)
        if thought and not is_blank(thought.value) and not says_missing(thought.value):
            return split_samples(thought, said, self._notes)
        if said and (spoken or not thought or not is_blank(said.value)):
            self._cells["reasoning"] = said
            self._empty_reasoning = thought
            return ([spoken], False) if spoken else unsplit_samples(said)
        if thought:
            raise FieldFault(thought.column, "is empty; give the model's reasoning")
        if chat and not advice.suggestion(self._unused.rest, ["response"]):
            raise FieldFault(chat.column, "has no reply from the model; add it")
        raise self._missing(self._options.columns.get("reasoning") or "reasoning", ["response"])

    def _without_prompt(self, said: Cell, question: str) -> Cell:
        """Some programs decode the prompt together with the reply."""
        asked = self._cells["question"].value
        prompt = asked if isinstance(asked, str) else question

        def own(text: Any) -> Any:
            return without_prompt(text, prompt, question.strip()) if type(text) is str else text

        return Cell(
            said.column, list(map(own, said.value)) if isinstance(said.value, list) else own(said.value)
        )

    def _check_options(self, question: str, metadata: dict[str, Any]) -> None:
        """Datasets like MMLU keep the options in a column, and the reference may be an index into them."""
        for column in (name for name in metadata if name_key(name) in ("choices", "options")):
            options = unpacked(Cell(column, metadata[column])).value
            if isinstance(options, list) and any(isinstance(o, str) and o not in question for o in options):
                self._notes.append(
                    f"{column} has options that are not in the question, so no judge sees them and verdicts "
                    "may be wrong; write them into the question, and give the reference as the option's "
                    "letter"
                )

    def _domain(self) -> dict[str, str]:
        cell = self._cells.get("domain")
        if not cell or is_blank(cell.value) or says_missing(cell.value):
            return {}
        domain = values.as_domain(str(cell.value))
        if not domain and not self._options.domain:
            raise FieldFault(
                cell.column,
                f"{brief(cell.value)} is not math, general, programming or pcb; correct it, give --domain "
                "for such traces, or leave the column out with --map domain=",
            )
        if domain != str(cell.value).strip().lower():
            self._metadata["source_domain"] = cell.value
        return {"domain": domain} if domain else {}

    def _rest(self) -> dict[str, Any]:
        rest = {name: value for name, value in self._unused.rest.items() if name and value is not None}
        if "metadata" in rest and isinstance(nested := unpacked(Cell("", rest["metadata"])).value, dict):
            del rest["metadata"]
            rest = nested | rest
        if (grade := values.as_truth(rest.get("source_correct"))) is not None:
            rest["source_correct"] = grade
        return rest

    def _add_details(self, draft: Draft, index: int, count: int) -> None:
        reply = draft.reply
        for name, convert in _DETAILS.items():
            cell = self._cells.get(name)
            if cell and name in (*_PER_SAMPLE, "id") and draft.sample:
                cell = unpacked(cell)
                if isinstance(cell.value, list) and len(cell.value) == count:
                    cell = Cell(cell.column, cell.value[index])
                elif name == "reasoning_tokens" and count > 1:
                    cell = None
            if name in _PER_SAMPLE and (not cell or is_blank(cell.value)) and getattr(reply, name):
                cell = Cell(self._cells["response"].column, getattr(reply, name))
            if name == "model" and (not cell or is_blank(cell.value)):
                cell = self._requested_model
            if not cell or is_blank(cell.value) or (name != "id" and says_missing(cell.value)):
                draft.columns.pop(name, None)
            else:
                draft.fields[name], draft.columns[name] = convert(cell), cell.column


def _add_tool_calls(draft: Draft, conversation: Conversation) -> None:
    """A reply in a column of its own may repeat the last calls of the conversation."""
    known = [(call["name"], call["arguments"]) for call in conversation.tool_calls]
    own = [call for call in draft.reply.tool_calls if (call["name"], call["arguments"]) not in known]
    given = unpacked(Cell("tool_calls", draft.metadata.get("tool_calls"))).value
    if calls := [*conversation.tool_calls, *own] or (given if isinstance(given, list) else None):
        draft.metadata["tool_calls"] = calls


def _marked(draft: Draft) -> Draft:
    """Notes whether the provider hid the reasoning or summarised it."""
    reply = draft.reply
    reply.withheld |= is_placeholder(reply.reasoning)
    reply.withheld |= bool(draft.fields.get("reasoning_tokens")) and not reply.reasoning
    from_provider = reply.marking == "none" and draft.columns.get("reasoning") == draft.columns.get(
        "response"
    )
    if reply.reasoning and (reply.summarised or (from_provider and only_summarises(draft.model))):
        draft.fields.setdefault("summarised", True)
        # The count is of the raw reasoning, which is not the text here.
        if tokens := draft.fields.pop("reasoning_tokens", None):
            draft.metadata["raw_reasoning_tokens"] = tokens
            del draft.columns["reasoning_tokens"]
    return draft

"""Reads a source's traces: records become drafts, and drafts become checked traces with ids."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from pydantic import ValidationError

from cotgold.readers import advice
from cotgold.readers.columns import UNCLEAR_NAMES, USUAL_NAMES, Cell, Columns, map_option, name_key
from cotgold.readers.drafts import Draft, Options, read_drafts
from cotgold.readers.formats import SourceFile
from cotgold.readers.grades import add_grade, no_such_column
from cotgold.readers.harnesses.services import batch_request
from cotgold.readers.identity import made_id, question_key
from cotgold.readers.replies import read_conversation
from cotgold.readers.report import Notes
from cotgold.readers.survey import Survey
from cotgold.readers.values import as_name
from cotgold.store.skipped import ReplyKey
from schemas.errors import InputError
from schemas.files.rows import FieldFault, Problem
from schemas.record import field_faults
from schemas.trace import Trace, is_cut_off

_NO_REASONING = "the reply has no reasoning part"
_AGAIN = "import again before judging with"
_NAME_THE_MODEL = (
    "; import again with --map model=COLUMN if a column names the models, or with --model NAME if there is "
    "only one model"
)
_SAME_TEXTS = (
    "; if you also change the column of the question, its id, the reasoning or the reply, use a new "
    "workspace, or the traces may be stored twice"
)
_USED_TOOLS = (
    "the trace has tool calls; they are kept in its metadata with their results, but the judge does not see "
    "them, so it is ranked separately"
)


class Found(NamedTuple):
    where: str
    trace: Trace
    former_ids: tuple[str, ...] = ()
    """Ids under which an earlier import, with other options or fewer records, would have stored it."""
    example_ids: tuple[str, ...] = ()
    """Ids under which 0.1.0 may have stored it, with the last few-shot example as its question."""


class TraceReader:
    """Streams one source, and notes which columns it used."""

    def __init__(self, source: SourceFile, options: Options, survey: Survey, notes: Notes) -> None:
        self.columns: dict[str, list[str]] = {}
        self.layout = ""
        self.source = source
        self.without_reasoning: Counter[ReplyKey] = Counter()
        """The replies that were skipped because they have no reasoning."""
        self._options = options
        self._survey = survey
        self._findings = survey.findings[source.path]
        self._notes = notes
        self._alike: Counter[str] = Counter()
        self._alike_unnamed: Counter[str] = Counter()
        self._reference_hint = ""
        self._checkable = False
        self._reply_column: Cell | None = None
        self._replied = False

    def settled_options(self) -> Options:
        """With the columns that the survey chose. Raises where the source cannot be read as it is mapped."""
        # A misspelt reference column must not leave every trace stored without one.
        for name, column in self._options.columns.items():
            if (first := self._findings.first) and column not in self._findings.mapped:
                near = advice.nearest(first, name, column)
                raise InputError(
                    f"{self.source.name} has no column {column!r} to read the {name} from. "
                    + (f"Did you mean {near} instead? " if near else "")
                    + f"It has: {advice.listed(first)}."
                )
        if self._options.grades and self._findings.ungraded and not self._findings.graded:
            raise no_such_column(self.source.name, self._options.grades, self._findings.ungraded)
        choice = self._survey.choice(self.source)
        if choice.refusal:
            raise InputError(f"{self.source.name}: {choice.refusal}")
        if choice.note:
            self._notes.add(choice.note, self.source.name)
        return replace(self._options, columns={**choice.columns, **self._options.columns})

    def __iter__(self) -> Iterator[Found | Problem]:
        options = self.settled_options()
        for row in self.source.rows(self._options.columns):
            if isinstance(row, Problem):
                yield row
                continue
            if batch_request(row.value):
                continue
            try:
                drafts = read_drafts(self._survey.joined(row.value, self.source), options)
            except FieldFault as fault:
                yield fault.at(row.where)
                continue
            for draft in drafts:
                where = f"{row.where}, sample {draft.sample}" if len(drafts) > 1 else row.where
                try:
                    if options.grades:
                        draft.notes = [*draft.notes, add_grade(row.value, draft, options.grades, len(drafts))]
                    yield self._found(draft, where)
                except FieldFault as fault:
                    yield fault.at(where)
        for note in dict.fromkeys(self.source.notes):
            self._notes.add(note, self.source.name)
        if (cell := self._reply_column) and not self._replied and "response" not in self._options.columns:
            self._notes.add(
                f"no reply was read; if {cell.column} contains it, import into a new workspace with "
                f"{map_option('response', cell.column)}",
                self.source.name,
            )
        if self.columns and not self._checkable and self._options.columns.get("reference") != "":
            self._notes.add(
                f"no reference, so answers cannot be checked{self._reference_hint}", self.source.name
            )

    def _found(self, draft: Draft, where: str) -> Found:
        try:
            notes = [*draft.notes, *self._settle_reasoning(draft)]
        except FieldFault:
            self.without_reasoning[ReplyKey.of(draft.model, question_key(draft), draft.reply.text)] += 1
            raise
        former = self._settle_id(draft, notes)
        example_ids = _example_ids(draft, former)
        trace = checked_trace(draft)
        self._checkable |= bool(trace.reference or trace.has_tests or trace.user_verdict)
        if not self.columns:
            own = UNCLEAR_NAMES if self._survey.choice(self.source).columns else ()
            rest = {name: value for name, value in draft.metadata.items() if name_key(name) not in own}
            cell = None if draft.layout else advice.named_like(rest, "reference")
            self._reference_hint = (
                _hint("reference", cell) or f"; if a column contains one, {_AGAIN} --map reference=COLUMN"
            )
            self._reply_column = None if draft.layout else advice.reply_column(rest)
        self._replied |= bool(trace.response)
        if trace.model == "unknown":
            cell = advice.named_like({k: v for k, v in draft.metadata.items() if _is_name(v)}, "model")
            hint = _hint("model", cell) or _NAME_THE_MODEL
            notes.append(f"no model is named, so the model is stored as `unknown`{hint}{_SAME_TEXTS}")
        if trace.used_tools:
            notes.append(_USED_TOOLS)
        self._record(draft, notes, where)
        return Found(where, trace, former, example_ids)

    def _settle_reasoning(self, draft: Draft) -> list[str]:
        reply = draft.reply
        column = draft.columns.get("reasoning", "reasoning")
        if reply.withheld:
            message = "the provider redacted or hid the reasoning, so it cannot be judged; remove the record"
            raise FieldFault(column, message)
        if reply.marking == "opening" and reply.reasoning:
            draft.fields.setdefault("finish_reason", "length")
        if reply.reasoning.strip():
            return []
        if not reply.text.strip():
            raise FieldFault(column, "is empty; give the model's reasoning")
        if self._is_cut_before_its_marker(draft):
            reply.reasoning, reply.text = reply.text, ""
            draft.fields.setdefault("finish_reason", "length")
            return [
                "the reply has no closing think tag, which this model normally writes, so it counts as cut "
                "off"
            ]
        if not self._options.use_reply:
            raise FieldFault(column, f"{_NO_REASONING}; {_where_reasoning_is(draft)}")
        reply.reasoning = reply.text
        draft.metadata["reasoning_is_reply"] = True
        return ["the reply has no reasoning part, so the reply itself is judged"]

    def _is_cut_before_its_marker(self, draft: Draft) -> bool:
        """Where the template opens the reasoning, a cut-off trace has no marker at all.

        Skipping it would leave out the model's longest failures.
        """
        longest = self._findings.longest_unopened[draft.model]
        if draft.reply.marking != "none" or not (longest or draft.opened_by_prompt):
            return False
        # With no finished reasoning in the file, it is likelier that the harness stripped all of it.
        if draft.may_strip and not longest and draft.model not in self._findings.opens_itself:
            return False
        if reason := draft.fields.get("finish_reason"):
            return is_cut_off(str(reason))
        # Having run to the token limit, it is about as long as any that finished.
        long_enough = len(draft.reply.text) >= longest / 2 and draft.model not in self._findings.opens_itself
        return draft.opened_by_prompt or long_enough

    def _settle_id(self, draft: Draft, notes: list[str]) -> tuple[str, ...]:
        """Gives the draft its id, and returns the others that it may be stored under."""
        given = draft.fields.pop("id", None)
        keeps_it = given and not draft.sample and not self._findings.ids_number_questions
        if given and not keeps_it:
            column = draft.columns.pop("id")
            if not draft.sample:
                notes.append(
                    f"{column} repeats under several models or samples, so it numbers the questions; each "
                    "trace gets an id of its own, and keeps the number as source_id"
                )
        elif not given and self._options.columns.get("id") == "":
            cell = Columns(draft.metadata).peek(USUAL_NAMES["id"], filled=True)
            given = as_name(Cell(cell.column, draft.metadata.pop(cell.column))) if cell else None
        numbered = replace(draft, metadata=draft.metadata | ({"source_id": given} if given else {}))
        if keeps_it:
            draft.fields["id"] = given
            return (made_id(numbered, draft.model),)
        draft.metadata = numbered.metadata
        # Models do repeat themselves word for word, so two equal rows are two samples.
        own = _next_id(made_id(draft, draft.model), self._alike)
        # Equal rows of different models were numbered together while neither model had a name.
        unnamed = _next_id(made_id(draft, "unknown"), self._alike_unnamed)
        if name_key(draft.columns.get("question_id", "")) == "id":
            given = draft.fields["question_id"]
        draft.fields["id"] = own
        return (unnamed, given) if given and not draft.sample else (unnamed,)

    def _record(self, draft: Draft, notes: list[str], where: str) -> None:
        self.layout = self.layout or draft.layout
        for name, column in draft.columns.items():
            if column not in self.columns.setdefault(name, []):
                self.columns[name].append(column)
        for note in notes:
            self._notes.add(note, self.source.name, where)


def _next_id(plain: str, uses: Counter[str]) -> str:
    """Counts a use of the id. From the second use on, the id ends in that number."""
    uses[plain] += 1
    return f"{plain}-{uses[plain]}" if uses[plain] > 1 else plain


def _example_ids(draft: Draft, former: tuple[str, ...]) -> tuple[str, ...]:
    if not (example := read_conversation(draft.metadata.get("earlier_turns")).question):
        return ()
    misread = replace(draft, fields=draft.fields | {"question": example})
    return (str(draft.fields["id"]), *former, made_id(misread, draft.model), made_id(misread, "unknown"))


def _hint(field: str, cell: Cell | None) -> str:
    if not cell:
        return ""
    return f"; if {cell.column} contains it, {_AGAIN} {map_option(field, cell.column)}"


def _is_name(value: Any) -> bool:
    return isinstance(value, str) and len(value) < 100


def _where_reasoning_is(draft: Draft) -> str:
    """The remedy for a reply with no reasoning. Judging the reply itself is the last resort."""
    rest = {} if draft.layout else draft.metadata
    if cell := advice.marked_column(rest):
        return f"{cell.column} has one: import with {map_option('response', cell.column)}"
    texts = {name: value for name, value in rest.items() if isinstance(value, str) and " " in value}
    longest = max((Cell(*item) for item in texts.items()), key=lambda cell: len(cell.value), default=None)
    cell = advice.named_like(rest, "reasoning")
    cell = cell if cell and isinstance(cell.value, str) else longest
    other = (
        f"if {cell.column} contains it, import with {map_option('reasoning', cell.column)}" if cell else ""
    )
    use_reply = "if the model has none, add --use-reply to judge the reply itself"
    return "; ".join(filter(None, [draft.may_strip, other, use_reply]))


def checked_trace(draft: Draft) -> Trace:
    fields: dict[str, Any] = {
        **draft.fields,
        "reasoning": draft.reply.reasoning,
        "response": draft.reply.text,
        "metadata": ({"sample": draft.sample} if draft.sample else {}) | draft.metadata,
    }
    try:
        return Trace.model_validate(fields)
    except ValidationError as error:
        name, message = field_faults(error)[0]
        name = name.partition(".")[0]
        remedy = "" if ";" in message else "; correct it"
        raise FieldFault(draft.columns.get(name, name), message + remedy) from None

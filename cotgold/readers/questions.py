"""Reads questions and completions for `collect`, with the same readers as `import`."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from cotgold.readers.advice import OTHER_COLUMNS
from cotgold.readers.columns import Cell, name_key
from cotgold.readers.drafts import Draft, Options, read_drafts
from cotgold.readers.formats import SourceFile
from cotgold.readers.harnesses import is_side_file
from cotgold.readers.harnesses.services import batch_request, is_batch_reply
from cotgold.readers.replies import ModelOutput
from cotgold.readers.report import Notes, SourceReport
from cotgold.readers.survey import Survey, coding_problem
from cotgold.readers.traces import TraceReader, checked_trace
from cotgold.readers.values import unpacked
from judger.collecting.collection import ReadReply
from judger.collecting.questions import QuestionSet, SourceQuestion
from schemas.errors import InputError
from schemas.files.rows import FieldFault, OtherFile, Problem, dig
from schemas.protocols import Progress

_OPTION = re.compile(r"(?:op|option|choice)?[ _]?[a-e]|(?:option|choice)[ _]?\d", re.IGNORECASE)
_CONTEXT = ("context", "passage", "body", "article", "story", "paragraph")
_IMPORT_WITH = re.compile(r"import (?:into a new workspace |before judging )?with")
_MAP_REPLY = re.compile(r" --map (?:'(?:response|reasoning)=[^']*'|(?:response|reasoning)=\S+)")
_ABOUT_THE_REPLY = re.compile(r"--map '?(?:response|reasoning)=|only the last turn")


def add_questions(
    found: QuestionSet, sources: list[SourceFile], options: Options, progress: Progress
) -> None:
    """A source that cannot be read to its end raises, before anything is paid for."""
    options = replace(options, questions_only=True)
    survey, notes = Survey(sources, options), Notes()
    survey.run(lambda _: (), progress)
    has_requests = any(findings.requests for findings in survey.findings.values())
    for source in sources:
        part = SourceReport(source.name)
        try:
            for question in _questions(source, options, survey, notes, part, has_requests):
                found.add(question)
        except InputError as error:
            if not (source.listed and isinstance(error, OtherFile)):
                raise InputError(_reworded(str(error))) from None
            found.warnings.append(f"Ignored {error}")
            continue
        if not part.readable:
            part.give_up()
            if not source.listed:
                raise InputError(_reworded(str(part.error)))
            found.warnings += [] if is_side_file(source.path) else [f"Ignored {part.error}"]
            continue
        found.skipped += [_reworded(f"{source.name}, {problem}") for problem in part.problems]
        for note in dict.fromkeys(source.notes):
            notes.add(note, source.name)
    found.warnings += map(_reworded, notes.lines())


def _questions(
    source: SourceFile, options: Options, survey: Survey, notes: Notes, part: SourceReport, has_requests: bool
) -> Iterator[SourceQuestion]:
    settled = TraceReader(source, options, survey, notes).settled_options()
    for row in source.rows(options.columns):
        if isinstance(row, Problem):
            part.problems.append(row)
            continue
        record = batch_request(row.value) or row.value
        try:
            if isinstance(record, dict) and has_requests and is_batch_reply(record):
                part.readable += 1  # Its question is in the batch's input.
                continue
            if isinstance(record, dict) and (problem := coding_problem(record)):
                record |= problem
            draft = read_drafts(survey.joined(record, source), settled)[0]
            question = _question(draft)
        except FieldFault as fault:
            part.problems.append(fault.at(row.where))
            continue
        for note in draft.notes:
            doubts_reference = draft.reply.reasoning and "correct answer" in note
            if doubts_reference or not _ABOUT_THE_REPLY.search(note):
                notes.add(note, source.name, row.where)
        part.readable += 1
        yield question


def _question(draft: Draft) -> SourceQuestion:
    if re.fullmatch(r"\s*```\w*\s*", draft.fields["question"]):
        raise FieldFault("question", "is only the fence of a code block; remove the line")
    turns = draft.metadata.get("earlier_turns", [])
    if not isinstance(turns, list) or not all(map(_is_text_turn, turns)):
        raise FieldFault(
            "messages", "has earlier turns that are not plain text, and cannot be sent; remove them"
        )
    _check_whole(draft)
    return SourceQuestion.of(checked_trace(replace(draft, reply=ModelOutput(reasoning="?"))))


def _check_whole(draft: Draft) -> None:
    """Refuses an incomplete question. The user would pay for the request, and the answer would be wrong."""
    question = " ".join(draft.fields["question"].split())

    def lacks(text: Any) -> bool:
        return isinstance(text, str) and " ".join(text.split()) not in question

    single = [
        column for column, value in draft.metadata.items() if _OPTION.fullmatch(column) and lacks(value)
    ]
    if len(single) > 1:
        raise FieldFault(", ".join(single), "have options that are not in the question; add them to it")
    for column, value in draft.metadata.items():
        if name_key(column) in ("choices", "options"):
            options = unpacked(Cell(column, value)).value
            if isinstance(options, dict):  # By letter, or as ARC has them.
                options = options["text"] if isinstance(options.get("text"), list) else [*options.values()]
            if isinstance(options, list) and any(lacks(dig(option, "text") or option) for option in options):
                raise FieldFault(column, "has options that are not in the question; add them to it")
        elif name_key(column) in _CONTEXT and lacks(value):
            draft.notes.append(f"{column} is not sent; if the question needs it, write it into the question")


def _is_text_turn(turn: Any) -> bool:
    return isinstance(turn, dict) and turn.keys() == {"role", "content"} and isinstance(turn["content"], str)


def _reworded(advice: str) -> str:
    """The readers' advice is written for `import`, which also looks for a reply."""
    advice = advice.partition(OTHER_COLUMNS)[0]
    advice = _MAP_REPLY.sub("", advice) if "question=" in advice else advice
    return _IMPORT_WITH.sub("collect with", advice)


def read_completion_body(body: dict[str, Any], model: str) -> ReadReply:
    draft = read_drafts({"question": "?", "response": body}, Options(model=model))[0]
    reply = draft.reply
    details = {
        k: v for k, v in draft.fields.items() if k in ("finish_reason", "summarised", "reasoning_tokens")
    }
    if reply.marking == "opening":
        details.setdefault("finish_reason", "length")
    fields = {"reasoning": reply.reasoning, "response": reply.text, **details}
    return ReadReply(fields, draft.metadata, reply.marking != "none", reply.withheld)

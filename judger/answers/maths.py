"""Checks a passage against a reference that is a number, a quantity, a list or a formula."""

import re

from judger.answers.check import NO_ANSWER, Check, best_of, compared
from judger.answers.memo import memoised
from judger.answers.notation import plain
from judger.answers.quantities import Quantity, commensurable, compare_quantities, read_quantity
from judger.answers.question import Question
from judger.answers.results import Result, results
from judger.answers.statements import RETRACTION, Statement, boxes, marked, phrases, sentences
from judger.answers.values import MOMENT, bare, compare, is_prose, is_value, items, sides

# A number that ranks this close to the first could as well be the answer.
_MARGIN = 1.5
_MATHS = re.compile(r"\$\$(.+?)\$\$|\\\[(.+?)\\\]|\\\((.+?)\\\)|\$([^$\n]+)\$", re.S)
_REMARK = re.compile(
    r"\n|,? (?:because|since|which|as|but|so|where|when|for|with|if)\b|"
    r",? \((?=[a-z]{2,} )|, [a-z]{2,} (?<!and )(?<!or )| [-—] (?=[a-z]{3})"
)
# Words of two letters look like a product of variables, so "It is θ" would be read as one formula.
_LEAD_IN = re.compile(r"\A(?!.*=)(?:So,? )?(?:[Ii]t(?: is|['’]s) )?")
_DOWN = r"(?:loss|deficit|debt|decrease|drop|decline|fall|reduction|down|owes?|loses?|lost|fell)"
_DOWN_BEFORE = rf"(?:\b{_DOWN}(?:s|e?d|ped)?(?: of| by)?|(?:亏损?|减少|下降|降低)了?) ?"
_DOWN_AFTER = rf"(?: \w+)? (?:{_DOWN}|lower|less|fewer|below)\b"


def check_value(passage: str, reference: str, question: Question) -> Check:
    wanted = as_quantity(reference, question)
    check = _check_value(passage, reference, wanted, question)
    if wanted and check.stated and _sign_is_in_words(passage, check.stated, wanted, question):
        return Check("undecided", "the text gives the number's sign in words", True, check.stated)
    return check


def _sign_is_in_words(passage: str, stated: str, wanted: Quantity, question: Question) -> bool:
    """A loss of 5 may be -5. It is not 5 where the question asks for a net change."""
    own = as_quantity(stated, question)
    if not own or not 0 < own.value == abs(wanted.value):
        return False
    if wanted.value > 0 and not {"net", "chang"} <= question.asks:
        return False
    number = rf"{re.escape(plain(stated))}(?!\.?\d)"
    return bool(re.search(rf"{_DOWN_BEFORE}{number}|(?<![\d.]){number}{_DOWN_AFTER}", plain(passage), re.I))


def _check_value(passage: str, reference: str, wanted: Quantity | None, question: Question) -> Check:
    for statement in marked(passage):
        if check := _check_statement(passage, statement, reference, wanted, question):
            return check
    if len(passage) < 200 and "\n" not in passage.strip() and is_value(passage, question) and not wanted:
        stated = _LEAD_IN.sub("", passage)
        return compared(compare(stated, reference, question), bare(stated), reference)
    if wanted:
        return _check_prose(passage, reference, wanted, question) or NO_ANSWER
    return _check_formulas(passage, reference, question)


@memoised
def as_quantity(reference: str, question: Question) -> Quantity | None:
    """The value of `5 m`, `x = 5 m` or `x = vt = 5 m`."""
    chain = sides(bare(reference))
    if len(items(reference)) != 1 or MOMENT.fullmatch(plain(reference)):
        return None
    if len(chain) > 1 and re.search(r"[-+^]|^\d", plain(chain[0])) and not question.measured:
        return None
    return read_quantity(chain[-1], question.measured)


def _check_statement(
    passage: str, statement: Statement, reference: str, wanted: Quantity | None, question: Question
) -> Check | None:
    if statement.boxed:
        check = _check_boxes(passage, statement, reference, wanted, question)
        if wanted and _contradicted(passage[statement.end :], check, wanted, question):
            return Check("undecided", "the box and the final answer after it differ", True, check.stated)
        return check
    if re.match(r"at (?:least|most) ", statement.text) and not question.asks & {"min", "max"}:
        return compared("undecided", statement.text, reference)
    retraction = RETRACTION.search(passage, statement.end)
    if (
        wanted
        and retraction
        and (later := results(passage[retraction.end() :], question))
        and later[0].score >= 4
    ):
        return compared(compare_quantities(later[0].quantity, wanted, question), later[0].text, reference)
    head = bare(_REMARK.split(statement.text)[0])
    if head and is_value(head, question):
        # Stray letters after "the answer is" are not worth starting math-verify for.
        quick = bool(wanted) and not re.search(r"\\|\d!|(?:log|ln|sin|cos|tan)h?(?![a-z])", head)
        verdict = compare(head, reference, question, quick=quick)
        # A list where one number is wanted is often a step: "the answer is 1, 9, 31. Their sum is 41."
        step = len(items(head)) > 1 and " or " not in head and re.search(r"\d", passage[statement.end :])
        if wanted and step:
            return None
        if verdict != "undecided" or not wanted:
            return compared(verdict, head, reference)
    if wanted:
        return _check_prose("= " + statement.text, reference, wanted, question)
    check = _check_formulas(statement.text, reference, question)
    return check if check.verdict == "correct" else None


def _contradicted(rest: str, box: Check, wanted: Quantity, question: Question) -> bool:
    """True if the box disagrees with a later "Final answer: 12". The box may be only a step."""
    finals = [said for said in phrases(rest) if rest[: said.start].lower().endswith("final ")]
    stated = as_quantity(finals[-1].text, question) if finals else None
    return stated is not None and {box.verdict, compare_quantities(stated, wanted, question)} == {
        "correct",
        "incorrect",
    }


def _check_boxes(
    passage: str, last: Statement, reference: str, wanted: Quantity | None, question: Question
) -> Check:
    verdict = compare(last.text, reference, question)
    if verdict == "undecided" and wanted and is_prose(last.text, question):
        inside = _check_prose("= " + last.text, reference, wanted, question)
        if inside or question.measured or re.search(r"\d", last.text):
            verdict = inside.verdict if inside else verdict
        elif re.search(
            r"\b(?:no|none|impossible|undefined|infinite\w*|cannot|not)\b|无|不", plain(last.text), re.I
        ):
            verdict = "incorrect"
    others = list(dict.fromkeys(box.text for box in boxes(passage)))[-12:]
    if verdict != "correct" and len(others) > 1:
        if (
            len(items(reference)) == len(others)
            and compare(", ".join(others), reference, question) == "correct"
        ):
            return compared("correct", ", ".join(others), reference)
        if question.several_parts or question.measured:
            # The reference may answer any one of the parts that the reply boxes.
            verdicts = [compare(text, reference, question) for text in others]
            if "correct" in verdicts and not RETRACTION.search(passage):
                return compared("correct", others[verdicts.index("correct")], reference)
            verdict = best_of(verdicts) if "correct" not in verdicts else "undecided"
    return compared(verdict, last.text, reference)


def ranked(passage: str, wanted: Quantity, question: Question) -> list[Result]:
    """Where the reference has a unit, a number with a unit of its kind comes before any other."""
    found = results(passage, question)
    if not wanted.unit:
        return found
    alike = [result for result in found if result.quantity.unit == wanted.unit]
    if not alike or question.measured:
        alike = [result for result in found if commensurable(result.quantity, wanted)]
    return alike or [result for result in found if not result.quantity.unit or not question.measured]


def _check_prose(passage: str, reference: str, wanted: Quantity, question: Question) -> Check | None:
    found = ranked(passage, wanted, question)
    if not found:
        return None
    first, *rest = found
    verdict = compare_quantities(first.quantity, wanted, question)
    if verdict == "correct":
        return compared(verdict, first.text, reference)
    if not (first.asserted or first.score >= 3 or commensurable(first.quantity, wanted)):
        return None
    rivals = (result for result in rest if question.measured or result.score > first.score - _MARGIN)
    if any(compare_quantities(result.quantity, wanted, question) == "correct" for result in rivals):
        return Check(
            "undecided", "the text does not show which of its numbers is the answer", True, first.text
        )
    if question.measured and not commensurable(first.quantity, wanted):
        verdict = "undecided"
    return compared(verdict, first.text, reference)


def formulas_in(passage: str) -> list[str]:
    """The stretches of mathematics, delimited or set among words, from the last to the first."""
    found = [span[span.lastindex or 0] for span in _MATHS.finditer(passage)]
    for sentence in sentences(_MATHS.sub("\n", passage)) if len(found) < 2 else ():
        words = (
            r"(?<![\\\w{])(?!and|or|sqrt|sin|cos|tan|log|exp)(?:[A-Za-z][a-z']{2,}|"
            r"[Ss]o|is|be|to|of|we|as|at|in|it)\b(?![({_^])|[:\u4e00-\u9fff]"
        )
        found += [piece for piece in re.split(words, sentence) if re.search(r"[\d=+/^\\]", piece)]
    cleaned = (
        bare(re.sub(r"^[\s,]*(?:and|or)\b|\b(?:and|or)\s*$", "", text)).lstrip(", ") for text in found[::-1]
    )
    return list(dict.fromkeys(text for text in cleaned if text))


def _check_formulas(passage: str, reference: str, question: Question) -> Check:
    """Unmarked formulas can show that an answer is right. Only a closing statement shows it wrong."""
    if MOMENT.fullmatch(plain(reference)):
        moments = MOMENT.findall(plain(passage))
        return (
            compared(compare(moments[-1], reference, question), moments[-1], reference)
            if moments
            else NO_ANSWER
        )
    found = formulas_in(passage)[:4]
    if not found:
        return NO_ANSWER
    count = len(items(reference))
    candidates = [
        *found[: 4 if question.measured else 1],
        *([", ".join(found[:count][::-1])] if count > 1 else []),
    ]
    for text in candidates:
        if compare(text, reference, question, quick=True) == "correct":
            return compared("correct", text, reference)
    last = found[0]
    closes = passage.rstrip(" .。$\\)]*\n").endswith(last.rstrip(" )]")) and len(items(last)) == count
    decided = closes and not question.measured and ("=" in last) <= ("=" in reference or count == 1)
    return compared(
        compare(last, reference, question, quick=True) if decided else "undecided", last, reference
    )

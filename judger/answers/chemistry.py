"""Checks a passage against a chemical formula. Read as algebra, C2H6 would equal C3H4."""

import re
from collections import Counter

from judger.answers.check import NO_ANSWER, Check, compared
from judger.answers.notation import plain
from judger.answers.statements import marked
from judger.answers.words import contains

_SYMBOLS = """
    H He Li Be B C N O F Ne Na Mg Al Si P S Cl Ar K Ca Sc Ti V Cr Mn Fe Co Ni Cu Zn Ga Ge As Se Br Kr Rb Sr Y
    Zr Nb Mo Tc Ru Rh Pd Ag Cd In Sn Sb Te I Xe Cs Ba La Ce Pr Nd Pm Sm Eu Gd Tb Dy Ho Er Tm Yb Lu Hf Ta W Re
    Os Ir Pt Au Hg Tl Pb Bi Po At Rn Fr Ra Ac Th Pa U Np Pu
"""
_ELEMENT = "(?:" + "|".join(sorted(_SYMBOLS.split(), key=len, reverse=True)) + ")"
_COUNT = r"(?:[1-9]\d|[2-9])"
_ATOMS = rf"{_ELEMENT}{_COUNT}?"
# A charge, a coefficient or water of crystallisation makes it another substance.
_FORMULA = re.compile(
    rf"(?<![A-Za-z\d*)])(?:{_ATOMS}|\((?:{_ATOMS}){{1,9}}\){_COUNT}){{2,30}}(?![A-Za-z\d^*+-])"
)
_MOLECULE = re.compile(r"(?<![A-Za-z\d)])(?:[HNOF]|Cl|Br|I)[23](?![A-Za-z\d(])")
_ENDS = r"(?: ?\([^()]{1,40}\))?\)? ?(?:[.!。]|$)| is (?:formed|produced|the (?:answer|product))\b"


def _spelled(text: str) -> str:
    return re.sub(r"(?<=[A-Za-z)])_(\d+)(?: (?=[A-Z]))?", r"\1", plain(text.replace("\\ce{", "\\mathrm{")))


def chemical_formula(reference: str) -> str | None:
    formula = _spelled(reference) if len(reference) < 200 else ""
    return formula if _FORMULA.fullmatch(formula) and re.search(r"\d", formula) else None


def check_chemical(passage: str, formula: str, asked: str) -> Check:
    """The answer is the one formula that is marked, or else the one that the question does not have."""
    said = [_spelled(statement.text) for statement in marked(passage)[:1]]
    text = said[0] if said else _spelled(passage)
    given = "" if said else _spelled(asked)
    found = sorted(set(_FORMULA.findall(text)) - set(_FORMULA.findall(given)))
    if not found:
        return NO_ANSWER
    rivals = set(_MOLECULE.findall(text)) - set(_MOLECULE.findall(given))
    if found == [formula] and not rivals and _concludes(text, formula):
        return compared("correct", formula, formula)
    other = said == found and "(" not in text + formula and _composition(text) != _composition(formula)
    return compared("incorrect" if other else "undecided", ", ".join(found), formula)


def _concludes(text: str, formula: str) -> bool:
    """True if a sentence concludes with this formula only.

    "CO2 is absorbed, so it is nitrogen" only mentions it.
    """
    alone = rf"(?<!and )(?<!, )(?<![和与、]){re.escape(formula)}(?:{_ENDS})"
    return bool(re.search(alone, text, re.M)) and contains(text, formula)


def _composition(formula: str) -> Counter[str]:
    atoms = re.findall(r"([A-Z][a-z]?)(\d*)", formula)
    return Counter(element for element, count in atoms for _ in range(int(count or 1)))

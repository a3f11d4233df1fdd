"""Decides whether two texts say the same thing word for word, ignoring case, punctuation and filler words."""

import re
from itertools import filterfalse

Wording = tuple[str, ...]

_TOKEN = re.compile(r"[^\W\d_぀-鿿]+|\d+(?:\.\d+)?|[぀-鿿]|[-+*/^=<>≤≥≠×÷]")
# The same in lower-case ASCII, and twice as quick, since a search can skip to a pattern's first character.
_ASCII_TOKEN = re.compile(r"[-+*/^=<>a-z0-9](?:(?<=[a-z])[a-z]*+|(?<=[0-9])[0-9]*+(?:\.[0-9]+)?|)")
_CHINESE_FILLER = re.compile("所以|因此|那么|等等|再说一遍|再次|确实|好的|嗯|也就是说|的|了")
_FILLER_WORDS = """an the so then thus hence therefore but however wait hmm hm ok okay well now again once
more yes yeah indeed really just still also actually anyway alright please me we us let is are"""
_FILLER = frozenset(_FILLER_WORDS.split())


def wording(text: str) -> Wording:
    """The tokens by which texts are compared. Numbers, operators, negations and word order all count."""
    if not text.isascii():
        text = _CHINESE_FILLER.sub("", text)
    text = text.replace("**", "").lstrip("-*•> ").lower()
    tokens = (_ASCII_TOKEN if text.isascii() else _TOKEN).findall(text)
    return tuple(filterfalse(_FILLER.__contains__, tokens))


def without_numbers(said: Wording) -> Wording:
    """Drops numbers, so that the rounds of a counting loop match: "Check 1 agrees. Check 2 agrees."."""
    return tuple([token for token in said if not token[0].isdigit()])

"""A trace, read once: its sentences, its tokens, and where each word and phrase first came up."""

import re
from typing import Any, NamedTuple

import numpy as np

from judger.embedded import words
from judger.embedded.arrays import Columns, Flags, Floats, Ints, after, before, member, run_starts
from judger.embedded.lexicon import PHRASES
from judger.segment import Span, cut
from schemas.trace import Trace

MAX_SENTENCES = 20_000
"""Beyond this, about a million characters, neighbouring sentences are read as one, to bound memory."""

_CONTEXT_CHARS = 50_000
_OPENING = re.compile(
    r"(?P<bullet>[-*•] )|(?P<numbered>\(?(?:\d{1,2}|[a-d])[.)] )|(?P<heading>#|\*\*)"
    r"|(?P<formula>\$|\\[\[(b])|(?P<lower>[a-z])|(?P<digit>\d)|(?P<bracket>[(\"])|"
)
_CLOSINGS = (".。", ":：", "?？", "!！", ",;，；", "$]})", "*")
_CLOSING_GROUP = {mark: i for i, marks in enumerate(_CLOSINGS) for mark in marks}
_PHRASES = sorted(
    (int(words.pairs(words.tokenize(phrase))[0]), group)
    for group, phrases in enumerate(PHRASES.values())
    for phrase in phrases.split(", ")
)
_PHRASE_KEYS, _PHRASE_GROUPS = np.array(_PHRASES).T


class Ngrams(NamedTuple):
    """Words, word pairs or triples. `ids` has one for each token: that of the term that starts there."""

    ids: Ints
    order: Ints
    """Token places, sorted by term and then by place."""
    opens: Flags
    """Where in `order` each term begins."""
    first: Ints
    """By term, as the rest are: the sentence that has it first."""
    last: Ints
    weight: Floats
    """Higher for a term that few of the trace's sentences have."""
    in_question: Flags
    in_reply: Flags


GROUPS = ("words", "numbers", "results", "pairs", "triples", "formulas")


class NgramUse(NamedTuple):
    """By group of terms, as in `GROUPS`, and by token: what `Ngrams` says of the term that starts there."""

    wanted: Flags
    first: Ints
    last: Ints
    asked: Flags
    replied: Flags


class ParsedTrace:
    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        spans = _sentences(trace.reasoning)
        self.starts, self.ends = np.array(spans, dtype=np.int64).T
        self.texts = [trace.reasoning[start:end] for start, end in spans]
        self.tokens, self.sizes = words.tokenize_all(self.texts)
        self.first_token = self.sizes.cumsum() - self.sizes
        self.sentence_of = np.arange(len(spans)).repeat(self.sizes)
        self.kinds = words.kinds(self.tokens)
        self.question = words.tokenize(clipped(trace.question))
        self.reply = words.tokenize(clipped(trace.response))
        self.words, self.pairs, self.triples = (self._terms(length) for length in (1, 2, 3))
        self.layout = self._layout()
        equals = words.among(self.tokens, "= ≈ approx is get gives equals boxed → ⇒")
        self.results: Flags = before(equals) | before(before(equals) & (self.kinds != words.WORD))
        """The tokens that are the outcome of a calculation."""
        self.usage = self._usage()
        self.phrases = self._known_phrases()
        """By sentence and group of `PHRASES`: 1 where it has one of them."""

    def __len__(self) -> int:
        return len(self.texts)

    def singly(self) -> "Cutting":
        return Cutting(self, np.ones(len(self), dtype=bool))

    def _terms(self, length: int) -> Ngrams:
        keys = _phrases(self.tokens, length)
        by_key = keys.argsort()
        opens = run_starts(keys[by_key])
        distinct, ranks, ids = keys[by_key[opens]], opens.cumsum() - 1, np.empty_like(by_key)
        ids[by_key] = ranks
        # A stable sort is quick on narrow integers only.
        order = ids.astype(np.min_scalar_type(len(distinct))).argsort(kind="stable")
        sentences = self.sentence_of[order]
        holders = np.bincount(ranks[opens | run_starts(sentences)])
        return Ngrams(
            ids=ids,
            order=order,
            opens=opens,
            first=sentences[opens],
            last=sentences[np.append(opens[1:], True)],
            weight=np.log1p((len(self) + 4) / holders),
            in_question=member(distinct, np.sort(_phrases(self.question, length))),
            in_reply=member(distinct, np.sort(_phrases(self.reply, length))),
        )

    def _known_phrases(self) -> Floats:
        pairs = words.pairs(self.tokens)
        places = np.flatnonzero(member(pairs, _PHRASE_KEYS))
        found = np.zeros((len(self), len(PHRASES)), dtype=np.float32)
        found[self.sentence_of[places], _PHRASE_GROUPS[_PHRASE_KEYS.searchsorted(pairs[places])]] = 1
        return found

    def _usage(self) -> NgramUse:
        everything, signs = np.ones(len(self.tokens), dtype=bool), self.kinds >= words.SIGN
        outcomes = (self.kinds >= words.SMALL_NUMBER) & self.results
        singles = [self.kinds == words.WORD, self.kinds == words.NUMBER, outcomes]
        wanted = np.stack([*singles, everything, everything, signs & after(signs)])

        def by_token(field: str, kind: type) -> Any:
            lengths = (self.words, self.pairs, self.triples)
            single, double, triple = (getattr(t, field).astype(kind).take(t.ids) for t in lengths)
            return np.array([single, single, single, double, triple, triple])

        asked, replied = by_token("in_question", bool) & wanted, by_token("in_reply", bool) & wanted
        return NgramUse(wanted, by_token("first", np.int16), by_token("last", np.int16), asked, replied)

    def _layout(self) -> Columns:
        text = self.trace.reasoning
        starts, ends = self.starts.tolist(), self.ends.tolist()
        breaks = np.array([2, *(text.count("\n", a, b) for a, b in zip(ends, starts[1:], strict=False))])
        openings = np.array([(found and found.lastindex) or 0 for found in map(_OPENING.match, self.texts)])
        closings = np.array([_CLOSING_GROUP.get(sentence[-1], -1) for sentence in self.texts])
        return {
            "line": breaks > 0,
            "paragraph": breaks > 1,
            **{f"opens {name}": openings == i for name, i in _OPENING.groupindex.items()},
            **{f"closes {marks[0]}": closings == i for i, marks in enumerate(_CLOSINGS)},
        }


class Cutting:
    """A reading's sentences, grouped into spans: nodes, or the sentences one by one."""

    def __init__(self, reading: ParsedTrace, opens: Flags) -> None:
        self.reading = reading
        self.first = np.flatnonzero(opens)
        self.last = np.append(self.first[1:], len(reading)) - 1
        self.span_of_sentence = opens.cumsum() - 1
        self.span_of = self.span_of_sentence[reading.sentence_of]
        self.first_token = reading.first_token[self.first]
        self.sizes = np.add.reduceat(reading.sizes, self.first)
        self.starts, self.ends = reading.starts[self.first], reading.ends[self.last]

    def __len__(self) -> int:
        return len(self.first)

    def total(self, by_token: Floats | Flags) -> Floats:
        return np.add.reduceat(by_token, self.first_token, dtype=np.float32)

    def text(self, span: int) -> str:
        return self.reading.trace.reasoning[self.starts[span] : self.ends[span]]

    def distinct(self, terms: Ngrams) -> Flags:
        """The tokens at which a term appears for the first time in its span."""
        flags = np.empty(len(terms.ids), dtype=bool)
        flags[terms.order] = terms.opens | run_starts(self.span_of[terms.order])
        return flags


def clipped(text: str) -> str:
    half = _CONTEXT_CHARS // 2
    return text if len(text) <= _CONTEXT_CHARS else f"{text[:half]}\n{text[-half:]}"


def _sentences(text: str) -> list[Span]:
    spans = cut(text)
    step = -(-len(spans) // MAX_SENTENCES)
    return [(spans[i][0], spans[min(i + step, len(spans)) - 1][1]) for i in range(0, len(spans), step)]


def _phrases(tokens: Ints, length: int) -> Ints:
    keys = tokens.copy()
    for shift in range(1, length):
        keys[:-shift] = words.joined(keys[:-shift], tokens[shift:])
    return keys

"""Where a trace mentions the reference, or the answer that it ends with. These are clues, not verdicts."""

import re

import numpy as np

from judger.embedded import words
from judger.embedded.arrays import Columns, Floats, Ints, before, member
from judger.embedded.reading import Cutting, ParsedTrace, clipped
from judger.segment import cut

_BOXED = re.compile(r"\\boxed\s*\{((?:[^{}]|\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\})*)\}")
_TAGGED = re.compile(r"<answer>([^<]{1,300})</answer>", re.I)
_ANNOUNCED = re.compile(
    r"(?:answer(?: is|\**:)|答案[是为：:])[\s*:]*([^\n]{1,200}?)(?:\.\s|\.?$|。)", re.I | re.M
)
_BOLD = re.compile(r"\*\*([^*\n]{1,100}[^*:\n]|\w)\*\*(?!:)")
_OPTION = re.compile(r"^[ \t]*\(?([A-J1-9])[.)．、:][ \t]*(\S[^\n]*)", re.M)
_CHOICE = re.compile(r"(?:\\text\w*\{)?\W*([A-J1-9])(?:\W*$|[.)．] )")
_TAIL_CHARS = 2_000
_EXACT_TOKENS = 12


class Mentions:
    """For the reference, the trace's own answer and its reply's gist: how far each sentence states it."""

    def __init__(self, reading: ParsedTrace, with_reference: bool = True) -> None:
        self.reading = reading
        trace = reading.trace
        options = dict(_OPTION.findall(clipped(trace.question)))
        concluding = trace.response if trace.response.strip() else trace.reasoning
        own = own_answer(concluding)
        reference = (trace.reference or "")[:_TAIL_CHARS] if with_reference else ""
        self.has_options = len(options) > 2 and any(_CHOICE.match(text) for text in (reference, own))
        self.by_sentence: dict[str, Floats] = {}
        self.sizes: dict[str, int] = {}
        self._found: dict[bytes, Floats] = {}
        for name, text in {"reference": reference, "own": own}.items():
            choice = _CHOICE.match(text) if self.has_options else None
            self._add(name, [choice[1], options.get(choice[1], "")] if choice else _forms(text))
        self._add("gist", _gist(concluding))

    def _add(self, name: str, texts: list[str]) -> None:
        forms = [tokens for text in texts if len(tokens := words.tokenize(text))]
        self.sizes[name] = max(map(len, forms), default=0)
        # The trace's own answer is mostly the reference, and is then looked for once.
        for form in forms:
            if form.tobytes() not in self._found:
                self._found[form.tobytes()] = _find(self.reading, form)
        found = [self._found[form.tobytes()] for form in forms]
        self.by_sentence[name] = np.max(found, axis=0) if found else np.zeros((4, len(self.reading)))

    def columns(self, spans: Cutting) -> Columns:
        columns: Columns = {"has options": np.full(len(spans), self.has_options)}
        singly = len(spans) == len(self.reading)  # Each span is one sentence, with nothing to reduce.
        for name, found in self.by_sentence.items():
            covered, paired, exact, stated = found if singly else np.maximum.reduceat(found, spans.first, 1)
            strength = (covered + paired + exact + stated) / 4
            peak = max(strength.max(), 0.2)
            strong = strength >= 0.7 * peak
            so_far = before(strong.cumsum())
            columns |= {
                f"{name} size": np.full(len(spans), np.log1p(self.sizes[name])),
                f"{name} covered": covered,
                f"{name} paired": paired,
                f"{name} exact": exact,
                f"{name} stated": stated,
                f"{name} at end": strength if singly else found[:, spans.last].mean(axis=0),
                f"{name} relative": strength / peak,
                f"{name} first": strong & (so_far == 0),
                f"{name} so far": np.log1p(so_far),
                f"{name} best so far": before(np.maximum.accumulate(strength)) / peak,
                f"{name} common": np.full(len(spans), strong.mean()),
            }
        return columns


def own_answer(text: str) -> str:
    """The answer that the end of a text sets apart, or nothing."""
    tail = text[-_TAIL_CHARS:]
    for pattern in (_TAGGED, _BOXED, _ANNOUNCED):
        if found := pattern.findall(tail):
            return str(found[-1])
    if len(text.strip()) < 60:
        return text.strip()
    bold = _BOLD.search(text[:200]) or _BOLD.search(tail[-200:])
    return bold[1] if bold else ""


def _forms(answer: str) -> list[str]:
    """An answer's last part, with and without the name of the quantity."""
    last = answer.rstrip("; ").rpartition(";")[2]
    value = re.split(r"=|\\approx|≈", last)[-1]
    return list(dict.fromkeys([answer, last, value]))


def _gist(text: str) -> list[str]:
    """The sentences in which a reply most often gives its answer."""
    head, tail = text[:400], text[-400:]
    ends = [head[a:b] for a, b in cut(head)[:1]] + [tail[a:b] for a, b in cut(tail)[-2:]]
    return [sentence for sentence in ends if len(sentence) > 12]


def _find(reading: ParsedTrace, form: Ints) -> Floats:
    """By sentence: the share of the form's words, and of its pairs; all of it in order; and as a result."""
    tokens = reading.tokens
    content = np.unique(form[words.kinds(form) != words.STOP])
    weights = np.where(words.kinds(content) == words.NUMBER, 3.0, 1.0) * np.where(
        member(content, np.sort(reading.question)), 0.5, 1.0
    )
    found = np.zeros((4, len(reading)))
    found[0] = _share(reading, tokens, content, weights)
    form_pairs = np.unique(words.pairs(form))
    found[1] = (
        _share(reading, words.pairs(tokens), form_pairs, np.ones(len(form_pairs)))
        if len(form) > 1
        else found[0]
    )
    if len(form) <= _EXACT_TOKENS:
        places = np.flatnonzero(tokens[: max(len(tokens) - len(form) + 1, 0)] == form[0])
        for shift in range(1, len(form)):
            places = places[tokens[places + shift] == form[shift]]
        sentences = reading.sentence_of[places]
        found[2, sentences] = 1
        led = words.among(tokens[np.maximum(places - 1, 0)], "= ≈ approx is be boxed answer option : get")
        closing = (reading.first_token + reading.sizes)[sentences] - places - len(form) <= 2
        np.maximum.at(found[3], sentences, (led * 1.0 + closing) / 2)
    return found


def _share(reading: ParsedTrace, keys: Ints, wanted: Ints, weights: Floats) -> Floats:
    if not len(wanted):
        return np.zeros(len(reading))
    places = np.flatnonzero(member(keys, wanted))
    hits = np.unique(reading.sentence_of[places] * len(wanted) + wanted.searchsorted(keys[places]))
    share: Floats = (
        np.bincount(hits // len(wanted), weights[hits % len(wanted)], len(reading)) / weights.sum()
    )
    return share

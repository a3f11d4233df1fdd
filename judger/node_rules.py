"""The rules for every judge's nodes: a repeat starts a new node, and no node is huge.

R counts nodes. Without these rules, a judge could hide waste by putting a loop or a page of text in one node.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

from judger.prose import commentary
from judger.repeats import Wording, without_numbers, wording
from judger.run_ons import LONGEST_SENTENCE, weight
from judger.segment import code_spans
from judger.tokens import non_space
from schemas.annotation import Node

# About one node in a thousand of the open set's labels passes either limit.
LONGEST_NODE = 700
MOST_SENTENCES = 16

_SHORTEST_REPEAT = 4
_SHORTEST_COUNTED_REPEAT = 5
_CODE_WEIGHT = 300
_OVERSIZED = 800
_SHORTEST_HIDING = 150
_MOST_COMMENTARY = 0.8
_LONGEST_MEAN_WORD = 50
_FEWEST_WORDS = 20
_SENTENCE_MARK = re.compile(r"[\n。．]|\.\s|[A-Z][a-z]|\bI ")
_SPACELESS_SCRIPT = re.compile("[\u0e00-\u0eff\u3000-\u9fff]")
"""Thai, Lao, Japanese and Chinese."""
_LATIN_WORD = re.compile(r"(?<![\\A-Za-z])[A-Za-z][a-z]+")
"""It does not match a LaTeX command."""


def node_starts(
    sentences: Sequence[str], proposed: Sequence[bool], chances: Sequence[float] = ()
) -> list[bool]:
    """Which sentences start a node: those that the judge proposed, and those that the rules add.

    `chances` is the judge's probability that each sentence starts a node. A huge node is split where it is
    highest.
    """
    opens = list(_with_repeats(sentences, proposed))
    before = [0, *accumulate(map(_weight, sentences))]
    waiting = list(pairwise([*(i for i, flag in enumerate(opens) if flag), len(opens)]))
    while waiting:
        first, end = waiting.pop()
        if end - first > MOST_SENTENCES or (end - first > 1 and before[end] - before[first] > LONGEST_NODE):
            margin, middle = max((end - first) // 4, 1), (before[first] + before[end]) / 2
            at = max(
                range(first + margin, end - margin + 1),
                key=lambda i: (chances[i] if chances else 0, -abs(before[i] - middle)),
            )
            opens[at] = True
            waiting += [(first, at), (at, end)]
    return opens


def too_coarse(text: str, nodes: Sequence[Node]) -> bool:
    """True if over half of the text is in nodes that contain many steps.

    A count of nodes then means little.
    """
    if _is_unmarked(text):
        return True
    long = [text[node.start : node.end] for node in nodes if node.end - node.start > _SHORTEST_HIDING]
    half = len(text.strip()) / 2
    return sum(map(len, long)) > half and sum(len(node) for node in long if _hides_steps(node)) > half


def _is_unmarked(text: str) -> bool:
    """True for a text of many Latin words that has almost no spaces, or almost no sentence ends."""
    joined = len(text) > _LONGEST_MEAN_WORD * len(text.split()) and not _SPACELESS_SCRIPT.search(text)
    runs_on = len(text) > LONGEST_SENTENCE * len(_SENTENCE_MARK.findall(text.strip()))
    return (joined or runs_on) and len(_LATIN_WORD.findall(text)) >= _FEWEST_WORDS


def _with_repeats(sentences: Sequence[str], proposed: Sequence[bool]) -> Iterator[bool]:
    said: set[Wording] = set()
    last: Wording | None = None
    run = 0
    for i, (sentence, opens) in enumerate(zip(sentences, proposed, strict=True)):
        words = wording(sentence)
        run = run + 1 if words == last else 0
        marks = _marks(words)
        opens = bool(opens) or i == 0 or run > 1 or not said.isdisjoint(marks)
        if opens:
            said.clear()
        said.update(marks)
        last = words
        yield opens


def _marks(words: Wording) -> list[Wording]:
    """The keys by which a repeat of this sentence is found.

    A short sentence, such as "Yes.", has none, because it is often said twice within one step.
    """
    if len(words) < _SHORTEST_REPEAT:
        return []
    counted = without_numbers(words)
    wordy = len(counted) < len(words) and sum(len(word) > 1 for word in counted) >= _SHORTEST_COUNTED_REPEAT
    return [counted if wordy else words]


def _weight(sentence: str) -> int:
    """The size of a sentence.

    A code block's size is capped, so that it stays with the sentence that introduces it.
    """
    size = weight(sentence)
    return _CODE_WEIGHT if size > _CODE_WEIGHT and "\n" in sentence and code_spans(sentence) else size


def _hides_steps(node: str) -> bool:
    """True if the node is too large even without its code, or is a program of nearly all comments."""
    blocks = [node[start:end] for start, end in code_spans(node)]
    size, comments = weight("".join(node.split())), sum(map(commentary, blocks))
    statements = sum(map(non_space, blocks)) - comments
    return size - statements > _OVERSIZED or comments > _MOST_COMMENTARY * non_space(node)

"""Question families: a question with its copies and near copies. See docs/reference/agreement.md."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from schemas.record import digest
from schemas.taxonomy import Split

FAMILY_RULE_VERSION = 1

_TEMPLATE_QUESTIONS = 12
"""A phrase in more questions than this belongs to a template, and is no evidence of a copy."""
_GENERATED_QUESTIONS = 100
"""More questions than this that differ only in their numbers come from a generator."""
_LONG_WORDS = 20
_SHARED_PHRASES = 8
_ALIKE = 0.6
_EXCHANGED_WORDS = 0.15
_ROWS_AT_ONCE = 2000

# Chinese and Japanese have no spaces, so each of their characters is a token.
_TOKEN = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d\u3040-\u9fff]+|\S")
_SENTENCE_END = re.compile(r"\n|(?<=[.?!])\s|[。？！]")


def find_families(questions: Mapping[str, str], given: Mapping[str, str] | None = None) -> dict[str, str]:
    """The family of each question id, named after its first id.

    `given` fixes the family of some ids. Their other copies follow them, and two given families never merge.
    """
    ids = sorted(questions)
    fixed = {i: name for i, question in enumerate(ids) if (name := (given or {}).get(question))}
    parents = list(range(len(ids)))

    def root(i: int) -> int:
        while parents[i] != i:
            parents[i] = parents[parents[i]]
            i = parents[i]
        return i

    for a, b in _copies([questions[question] for question in ids]):
        first, second = sorted((root(a), root(b)))
        names = {fixed[i] for i in (first, second) if i in fixed}
        if len(names) < 2:
            parents[second] = first
            if names:
                fixed[first] = names.pop()
    return {question: fixed.get(root(i), ids[root(i)]) for i, question in enumerate(ids)}


def assign_splits(
    families: Mapping[str, str], questions: Mapping[str, str], known: Mapping[str, Split]
) -> dict[str, Split]:
    """The split of each of `questions` that `known` lacks: its family's, or else an even draw by its text."""
    held: dict[str, Split] = {}
    for question, split in known.items():
        # If a family is in both splits, a new question goes to test, where nothing is trained on it.
        if question in families and held.get(families[question]) != "test":
            held[families[question]] = split
    new = sorted(set(questions) - set(known))
    for question in new:
        if families[question] not in held:
            held[families[question]] = "test" if digest(_tokens(questions[question])) < "8" else "dev"
    return {question: held[families[question]] for question in new}


def members(families: Mapping[str, str]) -> dict[str, list[str]]:
    """The question ids of each family."""
    grouped = defaultdict(list)
    for question in sorted(families):
        grouped[families[question]].append(question)
    return dict(grouped)


def spanning_families(families: Mapping[str, str], splits: Mapping[str, Split]) -> dict[str, list[str]]:
    """The families with questions in both splits, and their question ids."""
    return {
        family: ids
        for family, ids in members(families).items()
        if len({splits[i] for i in ids if i in splits}) > 1
    }


def _tokens(text: str) -> list[str]:
    return _TOKEN.findall(unicodedata.normalize("NFKC", text).casefold())


def _copies(texts: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Pairs of texts that belong together, the surest first."""
    vocabulary: dict[str, int] = {}
    firsts: dict[bytes, int] = {}
    phrases: dict[int, NDArray[np.uint64]] = {}
    skeletons = defaultdict(list)
    for i, text in enumerate(texts):
        tokens = _tokens(text)
        codes = np.array([vocabulary.setdefault(t, len(vocabulary) + 1) for t in tokens], dtype=np.uint64)
        if (first := firsts.setdefault(codes.tobytes(), i)) != i:
            yield first, i
            continue
        phrases[i] = np.unique(codes[:-2] << np.uint64(42) ^ codes[1:-1] << np.uint64(21) ^ codes[2:])
        if sum(map(str.isalpha, tokens)) >= _LONG_WORDS:
            skeletons[digest(["0" if token[0].isdigit() else token for token in tokens])].append(i)
    for first, *others in skeletons.values():
        if len(others) < _GENERATED_QUESTIONS:
            for other in others:
                del phrases[other]  # Many variants would otherwise look like a template.
                yield first, other
    kept = list(phrases)
    uses = Counter(sentence for i in kept for sentence in _sentences(texts[i]))
    template = {sentence for sentence, count in uses.items() if count > _TEMPLATE_QUESTIONS}
    for _, a, b in sorted(_overlapping(list(phrases.values())), reverse=True):
        if _edited_not_replaced(*(_sentences(texts[kept[i]]) - template for i in (a, b))):
            yield kept[a], kept[b]


def _overlapping(phrases: Sequence[NDArray[np.uint64]]) -> Iterator[tuple[float, int, int]]:
    """(Dice overlap, a, b) of the texts that share most of their three-token phrases, templates aside.

    Each phrase that counts is in a bounded number of texts, so the work is linear.
    """
    if not phrases:
        return
    rows = np.repeat(np.arange(len(phrases), dtype=np.int32), [len(own) for own in phrases])
    _, columns, counts = np.unique(np.concatenate(phrases), return_inverse=True, return_counts=True)
    rare = counts[columns] <= _TEMPLATE_QUESTIONS
    sizes = np.bincount(rows[rare], minlength=len(phrases))
    shared = rare & (counts[columns] > 1)
    holds = sparse.csr_array(
        (np.ones(shared.sum(), dtype=np.int32), (rows[shared], columns[shared])),
        shape=(len(phrases), len(counts)),
    )
    held_by = holds.T.tocsr()
    for start in range(0, len(phrases), _ROWS_AT_ONCE):
        block = (holds[start : start + _ROWS_AT_ONCE] @ held_by).tocoo()
        a, b = block.row + start, block.col
        dice = 2 * block.data / (sizes[a] + sizes[b])
        near = (a < b) & (block.data >= _SHARED_PHRASES) & (dice >= _ALIKE)
        yield from zip(dice[near].tolist(), a[near].tolist(), b[near].tolist(), strict=True)


def _sentences(text: str) -> set[str]:
    return {part.strip() for part in _SENTENCE_END.split(text)}


def _edited_not_replaced(one: set[str], other: set[str]) -> bool:
    """Few words were exchanged, and the sentences that differ still resemble each other.

    This tells a copy from another question under the same instructions, when there are too few questions
    for the instructions to stand out as a template.
    """
    only_a, only_b = _words(one - other), _words(other - one)
    exchanged = min((only_a - only_b).total(), (only_b - only_a).total())
    if exchanged > _EXCHANGED_WORDS * min(_words(one).total(), _words(other).total()):
        return False
    return not exchanged or 2 * (only_a & only_b).total() >= _ALIKE * (only_a.total() + only_b.total())


def _words(sentences: set[str]) -> Counter[str]:
    return Counter(token for sentence in sentences for token in _tokens(sentence) if token[0].isalnum())

"""Remembers a workspace's question families and their splits, and lets the user overrule the families."""

from collections.abc import Collection, Mapping, Sequence
from difflib import get_close_matches
from itertools import zip_longest

from agreement.families import FAMILY_RULE_VERSION, assign_splits, find_families, members, spanning_families
from schemas.corpus import Corpus, WritableCorpus
from schemas.errors import InputError
from schemas.record import Record, digest
from schemas.taxonomy import Split

_GIVEN = "families"
_SPLITS = "splits"
_CACHE = "families-cache"
_EXCERPT_CHARACTERS = 50


class FamilyMember(Record):
    id: str
    split: Split
    excerpt: str
    """The question's text, from just before the place where the family's questions first differ."""


class Family(Record):
    name: str
    questions: tuple[FamilyMember, ...]
    spans_splits: bool


def question_families(corpus: WritableCorpus) -> dict[str, str]:
    """The family of each question id. A family's name may change as questions arrive; splits never do."""
    given = dict(corpus.memory(_GIVEN).items())
    key = digest(FAMILY_RULE_VERSION, sorted({head.question_id for head in corpus.heads()}), given)
    cached = corpus.memory(_CACHE).get("found")
    if cached and cached["key"] == key:
        return dict(cached["families"])
    families = find_families(corpus.questions(), given)
    corpus.memory(_CACHE).put("found", {"key": key, "families": families})
    return families


def question_splits(corpus: WritableCorpus) -> dict[str, Split]:
    """The split of each question id. It is fixed the first time that it is asked for."""
    with corpus.lock("splits"):
        families = question_families(corpus)
        known: dict[str, Split] = dict(corpus.memory(_SPLITS).items())
        if new := families.keys() - known.keys():
            texts = {question: text for question, text in corpus.questions().items() if question in new}
            assigned = assign_splits(families, texts, known)
            corpus.memory(_SPLITS).put_many(assigned)
            known |= assigned
    return {question: known[question] for question in families}


def list_families(corpus: WritableCorpus, question_ids: Sequence[str] = ()) -> list[Family]:
    """The families of these questions, or all of them, by name."""
    families, splits, texts = (
        _families_with(corpus, question_ids),
        question_splits(corpus),
        corpus.questions(),
    )
    wanted = {families[question] for question in question_ids or families}
    spanning = spanning_families(families, splits)
    return [
        Family(
            name=name,
            questions=tuple(
                FamilyMember(id=i, split=splits[i], excerpt=excerpt)
                for i, excerpt in zip(ids, _excerpts([texts[i] for i in ids]), strict=True)
            ),
            spans_splits=name in spanning,
        )
        for name, ids in sorted(members(families).items())
        if name in wanted
    ]


def remember_splits(corpus: WritableCorpus, splits: Mapping[str, Split]) -> list[str]:
    """Adopt a release's splits. Returns the ids of the questions that already have another split here."""
    with corpus.lock("splits"):
        known = dict(corpus.memory(_SPLITS).items())
        corpus.memory(_SPLITS).put_many({q: split for q, split in splits.items() if q not in known})
    return sorted(question for question, split in splits.items() if known.get(question, split) != split)


def inherit_splits(corpus: WritableCorpus, arriving: Mapping[str, str]) -> None:
    """Gives each question that is about to arrive, by id with its text, the split of its copies here."""
    with corpus.lock("splits"):
        known: dict[str, Split] = dict(corpus.memory(_SPLITS).items())
        families = find_families({**arriving, **corpus.questions()}, dict(corpus.memory(_GIVEN).items()))
        settled = {families[question] for question in known.keys() & families.keys()}
        copies = {question: text for question, text in arriving.items() if families[question] in settled}
        corpus.memory(_SPLITS).put_many(assign_splits(families, copies, known))


def remember_families(corpus: WritableCorpus, families: Mapping[str, str]) -> None:
    """Adopt a release's families, except where the user has set a question's family here."""
    given = dict(corpus.memory(_GIVEN).items())
    corpus.memory(_GIVEN).put_many({q: family for q, family in families.items() if q not in given})


def join_questions(corpus: WritableCorpus, question_ids: Sequence[str]) -> None:
    """Merge the families of these questions, whatever their texts."""
    families = _families_with(corpus, question_ids)
    if len(set(question_ids)) < 2:
        raise InputError("Name at least two question ids to join.")
    names = {families[question] for question in question_ids}
    joined = [question for question, family in families.items() if family in names]
    corpus.memory(_GIVEN).put_many(dict.fromkeys(joined, min(names)))


def separate_questions(corpus: WritableCorpus, question_ids: Sequence[str]) -> None:
    """Give each of these questions its own family, whatever its text."""
    families = _families_with(corpus, question_ids)
    grouped, leaving = members(families), set(question_ids)
    given = {question: question for question in leaving}
    # Fix the family of the other questions too. Otherwise they would follow their copies.
    for name in {families[question] for question in leaving} | (leaving & grouped.keys()):
        staying = [question for question in grouped[name] if question not in leaving]
        given |= dict.fromkeys(staying, min(staying, default=name))
    corpus.memory(_GIVEN).put_many(given)


def _families_with(corpus: WritableCorpus, question_ids: Sequence[str]) -> dict[str, str]:
    families = question_families(corpus)
    for question in question_ids:
        if question not in families:
            near = get_close_matches(question, families)
            hint = (
                f"Did you mean {' or '.join(near)}?" if near else "List them with `cotgold families --all`."
            )
            raise InputError(f"The workspace has no question {question!r}. {hint}")
    return families


def _excerpts(questions: Sequence[str]) -> list[str]:
    texts = [" ".join(question.split()) for question in questions]
    alike = next((i for i, signs in enumerate(zip_longest(*texts)) if len(set(signs)) > 1), 0)
    start = max(0, alike - _EXCERPT_CHARACTERS // 2)
    end = start + _EXCERPT_CHARACTERS
    return ["..." * (start > 0) + text[start:end] + "..." * (len(text) > end) for text in texts]


def count_in_split(corpus: Corpus, ids: Collection[str], split: str) -> int:
    """How many of these traces are in `dev`, `test` or `all`."""
    if split == "all" or not ids:
        return len(ids)
    splits = corpus.splits()
    return sum(splits[trace.question_id] == split for trace in corpus.traces(ids))

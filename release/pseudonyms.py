"""The workspace's people, and the pseudonyms that it remembers for them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from annotate.differences import content_digest
from release.privacy import Mask, Names, number_newcomers, people_in, person_of
from schemas.annotation import GOLD, Annotation
from schemas.corpus import WritableCorpus
from schemas.provenance import Source
from schemas.record import digest

_PSEUDONYMS = "pseudonyms"


def known_names(corpus: WritableCorpus, gold: Collection[Annotation]) -> Names:
    """Everyone who has a name here, whether or not their labels are released."""
    people = {person_of(rater.name) for rater in corpus.raters() if rater.kind == "human"} | people_in(gold)
    known = dict(corpus.memory(_PSEUDONYMS).items())
    return Names(name for name in people - {GOLD} if known.get(name) != name)


def keep_pseudonyms(corpus: WritableCorpus, people: Iterable[str]) -> None:
    """People who came from a release go by their pseudonyms already."""
    corpus.memory(_PSEUDONYMS).put_many({name: name for name in people})


def make_mask(
    corpus: WritableCorpus,
    names: Names,
    gold: Collection[Annotation],
    people: Mapping[str, Sequence[str]],
    silver: Mapping[str, Sequence[str]],
    timed: bool,
) -> Mask:
    """`people` and `silver` hold the ids of the traces by rater. A newcomer's pseudonym never changes."""
    known: dict[str, str] = dict(corpus.memory(_PSEUDONYMS).items())
    work: dict[str, list[str]] = defaultdict(list, {name: [] for name in people_in(gold)})
    for rater, ids in people.items():
        if person_of(rater) not in known:
            work[person_of(rater)] += map(content_digest, corpus.annotations(rater, ids))
    given = number_newcomers(known, {name: digest(sorted(own)) for name, own in work.items()}, "annotator")
    # A judge may be named after a person, and a model's labels must not look like gold.
    named = {name: digest(ids) for name, ids in silver.items() if names.occur_in(name) or name == GOLD}
    given |= number_newcomers(known | {name: name for name in silver.keys() - named.keys()}, named, "judge")
    corpus.memory(_PSEUDONYMS).put_many(given)

    def find_source(source: Source, trace_id: str) -> Annotation | None:
        return next(
            (a for a in corpus.revisions(source.annotator, trace_id) if a.digest == source.digest), None
        )

    judges = [rater.judge for rater in corpus.raters() if rater.judge]
    return Mask(names, known | given, judges, find_source, timed)

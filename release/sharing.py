"""People's labels of open traces, as a file that anyone may have: offsets only, under pseudonyms."""

import re
from collections import defaultdict

from annotate.gold import SETTLES, people_by_trace
from benchmark.open_set.index import open_set, text_digest
from release.privacy import Mask
from release.pseudonyms import known_names, make_mask
from schemas.annotation import GOLD, Annotation
from schemas.corpus import WritableCorpus
from schemas.errors import InputError, log
from schemas.wording import counted

SHARED_BY = "shared_by"
"""The key in a shared annotation's metadata that names its lab."""

_LABS = "shared-as"
_LAB = re.compile(r"[a-z0-9][a-z0-9-]{0,39}")


def shared_labels(corpus: WritableCorpus, lab: str) -> list[Annotation]:
    """All that gold is made from, so that whoever imports it derives the same gold.

    Pseudonyms begin with `lab`, which keeps the people of different labs apart.
    """
    if not _LAB.fullmatch(lab):
        raise InputError(f"{lab!r} cannot name a lab. Use up to 40 lower-case letters, digits and dashes.")
    if (before := own_lab(corpus)) not in (None, lab):
        raise InputError(
            f"This workspace's labels were shared as {before}. With a second name, anyone who imports both "
            f"files would count its people twice. Use --share {before}."
        )
    labelled = dict(people_by_trace(corpus))
    index = open_set().traces
    ids = [t.id for t in corpus.traces(labelled.keys() & index) if text_digest(dict(t)) == index[t.id].digest]
    if not ids:
        raise InputError(
            "No person has labelled an open trace here. Run `cotgold run open:eval`, then "
            "`cotgold annotate push`. To publish labels of your own traces, use `cotgold release`."
        )
    if others := len(labelled) - len(ids):
        log.warning("Left out the labels of %s outside the open set.", counted(others, "trace"))
    annotations = [annotation for trace_id in ids for annotation in labelled[trace_id]]
    if any(annotation.metadata.get(SHARED_BY) == lab for annotation in annotations):
        raise InputError(f"This workspace contains labels that {lab} shared. Give --share another name.")
    people: dict[str, list[str]] = defaultdict(list)
    for annotation in annotations:
        if annotation.annotator != GOLD and SHARED_BY not in annotation.metadata:
            people[annotation.annotator].append(annotation.trace_id)
    with corpus.lock("a release"):
        released = [annotation for annotation in annotations if annotation.annotator == GOLD]
        mask = make_mask(corpus, known_names(corpus, released), released, people, {}, timed=False)
        corpus.memory(_LABS).put("lab", lab)
    # The order of real names would tell who is who.
    return sorted((_masked(a, mask, lab) for a in annotations), key=lambda a: (a.trace_id, a.annotator))


def own_lab(corpus: WritableCorpus) -> str | None:
    """The name under which this workspace's labels were shared, if they were."""
    return corpus.memory(_LABS).get("lab")


def other_labs(corpus: WritableCorpus) -> list[str]:
    """Those whose shared labels count for gold here."""
    annotations = (annotation for _, own in people_by_trace(corpus) for annotation in own)
    return sorted({str(a.metadata[SHARED_BY]) for a in annotations if SHARED_BY in a.metadata})


def _masked(annotation: Annotation, mask: Mask, lab: str) -> Annotation:
    """Another lab's labels keep their names, or its people would count twice."""
    if SHARED_BY in annotation.metadata:
        return annotation
    released = annotation.annotator == GOLD
    masked = mask.annotation(annotation, gold=released)
    settles = {key: value for key, value in annotation.metadata.items() if key == SETTLES}
    name = GOLD if released else f"{lab}-{masked.annotator}"
    return masked.replace(annotator=name, metadata={SHARED_BY: lab, **settles})

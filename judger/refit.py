"""Refits the embedded judge on a workspace's labels, and keeps the result under a name."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

from judger.embedded import EmbeddedJudge
from judger.embedded.training import train
from judger.loading import TRAINED_NAME, judge_file, load_embedded
from judger.names import LOCAL
from schemas.annotation import GOLD, Annotation
from schemas.corpus import Pair, WritableCorpus
from schemas.errors import InputError
from schemas.estimate import MIN_FAMILIES
from schemas.files.atomic import write_file
from schemas.protocols import Progress, no_progress
from schemas.record import digest
from schemas.taxonomy import Split

MAX_CHARACTERS = 4_000_000
"""The most reasoning to learn from, and the most to hold out. It keeps training under 2 GB of memory."""


_LONGEST = MAX_CHARACTERS // 10


class _Labelled(NamedTuple):
    id: str
    family: str
    characters: int
    in_test: bool
    seen: bool
    """The base judge was trained on this trace's question."""


class Refit(NamedTuple):
    old: EmbeddedJudge
    new: EmbeddedJudge
    learnt: list[Pair]
    held_out: list[Pair]
    split: Split | None
    """Where the held-out traces came from."""


def refit(
    corpus: WritableCorpus,
    name: str,
    source: str,
    usable: Iterable[tuple[Pair, Split]],
    left_out: Counter[str],
    *,
    base: str = LOCAL,
    replace: bool = False,
    progress: Progress = no_progress,
) -> Refit:
    """Train `base` on the dev part of `usable`, which the rater `source` labelled, and save it as `name`."""

    def read(traces: Iterable[_Labelled]) -> list[Pair]:
        return [(trace, _teachable(own)) for trace, own in corpus.pairs(source, (t.id for t in traces))]

    with corpus.lock(f"training {name}"):
        _check_name(corpus, name, replace)
        if (old := load_embedded(base, corpus)) is None:
            raise InputError(
                f"There is no trained judge {base!r}. Give --base {LOCAL}, or a name from `train`."
            )
        learn, held, split = _divide(_survey(corpus, source, usable, old, left_out), source, left_out)
        learnt = read(learn)
        content = train(learnt, old.model, progress).to_bytes()
        write_file(judge_file(corpus, name), content)
    return Refit(old, EmbeddedJudge(weights=content), learnt, read(held), split)


def _check_name(corpus: WritableCorpus, name: str, replace: bool) -> None:
    if not TRAINED_NAME.fullmatch(name) or name.lower() in (LOCAL, GOLD) or name.lower().endswith(".toml"):
        raise InputError(
            f"A trained judge cannot be named {name!r}. Use up to 100 letters, digits, dots and dashes, "
            f"other than {LOCAL}, {GOLD} or a TOML file's name."
        )
    saved = judge_file(corpus, name).exists()
    if saved and not replace:
        raise InputError(f"A trained judge {name!r} exists. Choose another --name, or add --replace.")
    if not saved and any(rater.name == name and rater.annotations for rater in corpus.raters()):
        raise InputError(f"The name {name!r} belongs to another rater. Choose another --name.")


def _survey(
    corpus: WritableCorpus,
    source: str,
    usable: Iterable[tuple[Pair, Split]],
    base: EmbeddedJudge,
    left_out: Counter[str],
) -> list[_Labelled]:
    if source != GOLD and (judge := corpus.rater(source).judge) and judge.backend == "local":
        raise InputError(
            f"{source!r} is an embedded judge, and training on its labels would not improve the judge. "
            "Train on gold or on an LLM judge's labels."
        )
    families, found = corpus.families(), []
    for (trace, annotation), split in usable:
        if len(trace.reasoning) > _LONGEST or not annotation.nodes:
            left_out[f"longer than {_LONGEST:,} characters" if annotation.nodes else "without nodes"] += 1
        else:
            family = families[trace.question_id]
            seen = base.model.has_seen(trace.question)
            found.append(_Labelled(trace.id, family, len(trace.reasoning), split == "test", seen))
    if not found:
        why = "".join(f" {count:,} are {reason}." for reason, count in left_out.items())
        raise InputError(
            f"{source!r} has no labels to learn from.{why} Get gold with `cotgold annotate push` and `pull`, "
            "or name an LLM judge or another rater with --from."
        )
    return found


def _divide(
    labelled: Sequence[_Labelled], source: str, left_out: Counter[str]
) -> tuple[list[_Labelled], list[_Labelled], Split | None]:
    """What to learn from, what to compare on, and the split of the latter."""
    learn = [trace for trace in labelled if not trace.in_test]
    if not learn:
        raise InputError(
            f"All {len(labelled):,} traces of {source!r} are in the test split, which is never used for "
            "training. Label traces of other questions; `cotgold families --all` lists each question's "
            "split."
        )
    seen = {trace.family for trace in labelled if trace.seen}
    held = [trace for trace in labelled if trace.in_test and trace.family not in seen]
    split: Split | None = "test" if held else None
    unseen = sorted({trace.family for trace in learn} - seen, key=digest)
    if len({trace.family for trace in held}) < min(MIN_FAMILIES, len(unseen) // 4):
        spared = set(unseen[: len(unseen) // 4])
        held, split = [trace for trace in learn if trace.family in spared], "dev"
        learn = [trace for trace in learn if trace.family not in spared]
    unused = len(labelled) - len(learn) - len(held)
    left_out["in the test split, and too few or known to the base judge"] += unused
    kept = _within_limit(learn), _within_limit(held)
    left_out[f"beyond {MAX_CHARACTERS:,} characters in all"] += len(labelled) - unused - sum(map(len, kept))
    return (*kept, split)


def _within_limit(traces: Iterable[_Labelled]) -> list[_Labelled]:
    """Takes one trace from each family in turn, until `MAX_CHARACTERS` is reached."""
    by_family = defaultdict(list)
    for trace in sorted(traces, key=lambda trace: digest(trace.id)):
        by_family[trace.family].append(trace)
    kept, room = [], MAX_CHARACTERS
    for trace in filter(None, chain.from_iterable(zip_longest(*by_family.values()))):
        if (room := room - trace.characters) < 0:
            break
        kept.append(trace)
    return kept


def _teachable(annotation: Annotation) -> Annotation:
    """Drop a strict-mode path from the training data, because the network predicts default-mode paths."""
    if not annotation.judging or annotation.judging.judge.sep_mode == "default":
        return annotation
    return annotation.replace(layers=tuple(name for name in annotation.layers if name != "path"))

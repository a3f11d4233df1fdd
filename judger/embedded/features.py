"""What the networks see of each span: measurements, and a bag of its words."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from judger.embedded import words
from judger.embedded.arrays import Columns, Flags, Floats, Ints, after, before, table
from judger.embedded.attention import Window, window_of
from judger.embedded.lexicon import CUES
from judger.embedded.mentions import Mentions
from judger.embedded.reading import GROUPS, Cutting, ParsedTrace
from judger.embedded.similarity import Block, likeness_columns

_HEAD_TOKENS = 4
_FADING = 0.75 ** np.arange(41)
# Mixed into a word's key, so that the same word counts apart where it opens or closes a span.
_OPENS, _NEAR_OPENING, _CLOSES, _OPENS_LAST = 1, 2, 3, 4


class Bag(NamedTuple):
    """Sparse features: `keys[i]`, a hash of a word or a word pair, has `values[i]` in span `rows[i]`."""

    rows: Ints
    keys: Ints
    values: Floats


class Features(NamedTuple):
    dense: Floats
    bag: Bag | None = None
    windows: Sequence[Window] = ()


def sentence_features(spans: Cutting, mentions: Mentions) -> Features:
    columns = _shape(spans) | _novelty(spans) | _paragraphs(spans.reading) | _cohesion(spans)
    own = np.hstack([table(columns), _cues(spans)])
    # A boundary lies between two sentences, so each row also describes the one before.
    dense = np.hstack([own, before(own), table(mentions.columns(spans)), _phrases(spans)])
    return Features(dense, _bag(spans, with_previous=True))


def node_features(nodes: Cutting, mentions: Mentions, blocks: list[Block]) -> Features:
    columns = _shape(nodes) | _novelty(nodes) | likeness_columns(blocks) | mentions.columns(nodes)
    columns |= _habits(nodes, columns) | _sentence_novelty(nodes) | _cohesion(nodes)
    dense = np.hstack([table(columns), _cues(nodes), _phrases(nodes)])
    return Features(dense, _bag(nodes), [window_of(block) for block in blocks])


def _shape(spans: Cutting) -> Columns:
    reading, count = spans.reading, len(spans)
    places = np.arange(count)
    columns: Columns = {
        "characters": np.log(spans.ends - spans.starts),
        "tokens": np.log(spans.sizes),
        "sentences": np.log(spans.last - spans.first + 1),
        "position": spans.starts / reading.ends[-1],
        "from start": np.log1p(places),
        "to end": np.log1p(places[::-1]),
        "is first": places == 0,
        "is last": places == count - 1,
        "trace size": np.full(count, np.log(reading.ends[-1])),
        "has reply": np.full(count, len(reading.reply) > 0),
        "ends line": after(reading.layout["line"])[spans.last],
        "ends paragraph": after(reading.layout["paragraph"])[spans.last],
    }
    for name, values in reading.layout.items():
        columns[name] = values[spans.last if name.startswith("closes") else spans.first]
    kinds = words.NUMBER + 1
    counts = np.bincount(spans.span_of * kinds + reading.kinds, minlength=count * kinds).reshape(-1, kinds)
    for kind in range(kinds):
        columns[f"kind {kind}"] = counts[:, kind] / spans.sizes
    return columns


def _novelty(spans: Cutting) -> Columns:
    """What each span brings that is new, and whether later spans or the reply take it up."""
    usage = spans.reading.usage
    fresh = (usage.first >= spans.first.astype(np.int16)[spans.span_of]) & usage.wanted
    new = fresh & ~usage.asked
    reused = new & (usage.last > spans.last.astype(np.int16)[spans.span_of])
    flags = [usage.wanted, new, usage.asked, fresh & usage.asked, reused, usage.replied, new & usage.replied]
    # Counted in the narrowest type that is sure to hold them, which is several times quicker.
    kind = np.min_scalar_type(spans.sizes.max())
    counts = np.add.reduceat(np.stack(flags).view(np.uint8), spans.first_token, axis=-1, dtype=kind)
    size, news, asked, first_asked, taken_up, replied, kept = counts.astype(np.float32)
    size += 1
    measures = {
        "count": np.log(size),
        "new": news / size,
        "new count": np.log1p(news),
        "asked": asked / size,
        "first asked": first_asked / size,
        "reused": np.log1p(taken_up),
        "replied": replied / size,
        "new replied": np.log1p(kept),
        "reply done": kept.cumsum(axis=1) / (kept.sum(axis=1, keepdims=True) + 1),
    }
    return {
        f"{group} {name}": values[i] for i, group in enumerate(GROUPS) for name, values in measures.items()
    }


def _paragraphs(reading: ParsedTrace) -> Columns:
    columns: Columns = {}
    for name in ("line", "paragraph"):
        units = Cutting(reading, reading.layout[name])
        unit = units.span_of_sentence
        columns |= {
            f"{name} behind": np.log1p(reading.starts - units.starts[unit]),
            f"{name} ahead": np.log1p(units.ends[unit] - reading.starts),
            f"{name} sentences": np.log(units.last - units.first + 1)[unit],
            f"{name} usual": np.full(len(reading), np.log(reading.ends[-1] / len(units))),
        }
    return columns


def _cohesion(spans: Cutting) -> Columns:
    """The share of each span's words that the spans just before it have."""
    reading = spans.reading
    columns: Columns = {}
    for name, terms in {"words": reading.words, "pairs": reading.pairs}.items():
        sentences = spans.span_of[terms.order]
        gap = np.empty_like(sentences)
        gap[terms.order] = np.where(terms.opens, 99, sentences - before(sentences))
        weight = terms.weight[terms.ids] * ((gap > 0) & (reading.kinds != words.STOP))
        whole = spans.total(weight) + 1
        for reach in (1, 3):
            columns[f"{name} within {reach}"] = spans.total(weight * (gap <= reach)) / whole
    return columns


def _near_opening(spans: Cutting) -> Flags:
    near: Flags = np.arange(len(spans.span_of)) - spans.first_token[spans.span_of] < _HEAD_TOKENS
    return near


def _cues(spans: Cutting) -> Floats:
    width = len(CUES) + 1
    cells = spans.span_of * width + words.cues(spans.reading.tokens)
    anywhere, opening = (
        np.bincount(found, minlength=len(spans) * width).reshape(-1, width)[:, 1:].astype(np.float32)
        for found in (cells, cells[_near_opening(spans)])
    )
    return np.hstack([np.log1p(anywhere), np.minimum(opening, 1)])


def _phrases(spans: Cutting) -> Floats:
    """Each group of phrases: in the first sentence, in a later one, and how lately it came up."""
    found = spans.reading.phrases
    anywhere = np.add.reduceat(found, spans.first)
    order = np.arange(len(spans))[:, None]
    latest = np.maximum.accumulate(np.where(anywhere > 0, order, -99))
    lately = before(_FADING.take(order - latest, mode="clip"))
    return np.hstack([found[spans.first], anywhere > found[spans.first], lately], dtype=np.float32)


def _habits(nodes: Cutting, own: Columns) -> Columns:
    """Means over the whole trace, and features of the earlier node that each node is most similar to."""
    columns: Columns = {"question size": np.full(len(nodes), np.log1p(len(nodes.reading.question)))}
    for name in (
        "like by_words",
        "triples new",
        "words asked",
        f"kind {words.SIGN}",
        f"kind {words.NUMBER}",
        "closes ?",
    ):
        columns[f"usual {name}"] = np.full(len(nodes), own[name].mean())
    original = own.pop("like which")
    for name in ("position", "triples new", "pairs replied", "own relative", "own best so far", "characters"):
        columns[f"original {name}"] = own[name][original]
    return columns


def _sentence_novelty(nodes: Cutting) -> Columns:
    """How new each node's first, last, newest and oldest sentence is. A node may be new in one part only."""
    reading = nodes.reading
    columns: Columns = {}
    for name, terms in {"words": reading.words, "pairs": reading.pairs}.items():
        weight = terms.weight[terms.ids]
        new = (terms.first[terms.ids] >= nodes.first[nodes.span_of]) & ~terms.in_question[terms.ids]
        share = np.add.reduceat(weight * new, reading.first_token) / np.add.reduceat(
            weight, reading.first_token
        )
        columns |= {
            f"{name} new at first": share[nodes.first],
            f"{name} new at last": share[nodes.last],
            f"{name} new at most": np.maximum.reduceat(share, nodes.first),
            f"{name} new at least": np.minimum.reduceat(share, nodes.first),
        }
    return columns


def _bag(spans: Cutting, with_previous: bool = False) -> Bag:
    reading, rows = spans.reading, np.arange(len(spans))
    # Numbers and single letters are replaced by their kind, because their values do not carry over to other
    # questions.
    tokens = np.where(
        reading.kinds >= words.LETTER, np.minimum(reading.kinds, words.SMALL_NUMBER), reading.tokens
    )
    pairs = words.joined(tokens, after(tokens))
    spread = (spans.sizes**-0.5)[spans.span_of]
    near = np.flatnonzero(_near_opening(spans))
    last = spans.first_token + spans.sizes - 1
    parts = [
        (spans.span_of, tokens, spread),
        (spans.span_of, pairs, spread),
        (spans.span_of[near], tokens[near] + (_NEAR_OPENING << 48), 0.5),
        (rows, tokens[spans.first_token] + (_OPENS << 48), 0.5),
        (rows, pairs[spans.first_token] + (_OPENS << 48), 0.5),
        (rows, pairs[np.maximum(last - 1, 0)] + (_CLOSES << 48), 0.5),
    ]
    if with_previous:
        parts.append((rows[1:], pairs[spans.first_token[:-1]] + (_OPENS_LAST << 48), 0.5))
    return Bag(
        np.concatenate([part[0] for part in parts]),
        np.concatenate([part[1] for part in parts]),
        np.concatenate([np.full(len(part[0]), part[2], dtype=np.float32) for part in parts]),
    )

"""How similar each node is to the nodes before it."""

from typing import NamedTuple

import numpy as np

from judger.embedded import words
from judger.embedded.arrays import Columns, Flags, Floats, Ints
from judger.embedded.reading import Cutting, Ngrams

# A node is compared with the trace's opening and with the nodes just before it, which keeps time linear.
_BLOCK, _OPENING, _RECENT = 128, 256, 256
_WIDTH = 1024


class Block(NamedTuple):
    """Some consecutive nodes against earlier ones. Where a column is not earlier, the values are 0."""

    rows: Ints
    columns: Ints
    by_words: Floats
    by_pairs: Floats
    by_numbers: Floats
    """The share of the row's numbers that the column has."""
    contained: Floats
    """The share of the row's words that the column has."""
    words_from: Floats
    """The share of the row's words that the column was the first to use."""
    pairs_from: Floats
    numbers_from: Floats
    taken_up: Floats
    """The share of the pairs that the column was the first to use that the row has."""
    by_opening: Floats
    """The row's first sentence against the column."""
    by_outcome: Floats
    """The row against the column's last sentence."""


class _Vectors(NamedTuple):
    """A row of term weights for each node, and each row's squared length."""

    weights: Floats
    mass: Floats


def compare(nodes: Cutting) -> list[Block]:
    reading = nodes.reading
    opening = reading.sentence_of == nodes.first[nodes.span_of]
    closing = reading.sentence_of == nodes.last[nodes.span_of]
    single, new_single, head, tail = _vectors(
        nodes, reading.words, reading.kinds != words.STOP, opening, closing
    )
    double, new_double = _vectors(nodes, reading.pairs, np.ones(len(reading.tokens), dtype=bool))
    numbers, new_numbers = _vectors(nodes, reading.words, reading.kinds >= words.SMALL_NUMBER)
    # What is compared with what, and how far the row's mass, not the column's, is the measure.
    recipes = [
        (single, single, 0.5),
        (double, double, 0.5),
        (numbers, numbers, 1),
        (single, single, 1),
        (single, new_single, 1),
        (double, new_double, 1),
        (numbers, new_numbers, 1),
        (double, new_double, 0),
        (head, single, 0.5),
        (single, tail, 0.5),
    ]
    blocks = []
    for start in range(0, len(nodes), _BLOCK):
        rows = np.arange(start, min(start + _BLOCK, len(nodes)))
        columns = np.arange(rows[-1] + 1)
        columns = columns[(columns < _OPENING) | (columns >= start - _RECENT)]
        earlier = columns < rows[:, None]
        own_rows = slice(start, start + _BLOCK)
        others = slice(len(columns)) if len(columns) > columns[-1] else columns
        shares = np.empty((len(recipes), *earlier.shape), dtype=np.float32)
        # Recipes that differ only in their measure share a product.
        products: dict[tuple[int, int], Floats] = {}
        for share, (a, b, _) in zip(shares, recipes, strict=True):
            if (pair := (id(a), id(b))) in products:
                share[:] = products[pair]
            else:
                products[pair] = np.matmul(a.weights[own_rows], b.weights[others].T, out=share)
        shares *= earlier
        row_mass = np.stack([a.mass[own_rows] ** own for a, _, own in recipes])
        column_mass = np.stack([b.mass[others] ** (1 - own) for _, b, own in recipes])
        shares /= row_mass[:, :, None] * column_mass[:, None]
        blocks.append(Block(rows, columns, *shares.clip(0, 1, out=shares)))
    return blocks


def likeness_columns(blocks: list[Block]) -> Columns:
    parts = [_describe(block) for block in blocks]
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    echoed = np.zeros(len(columns["like by_words"]), dtype=np.float32)
    for block in blocks:
        echoed[block.columns] = np.maximum(echoed[block.columns], block.by_words.max(axis=0))
    return columns | {"echoed later": echoed}


def _describe(block: Block) -> Columns:
    places = np.arange(len(block.rows))
    own = block.columns.searchsorted(block.rows)
    best = block.by_words.argmax(axis=1)
    columns = {
        "like distance": np.log1p(block.rows - block.columns[best]),
        "like which": block.columns[best],
        "like many": np.log1p((block.by_words > 0.4).sum(axis=1)),
        "like two back": block.by_words[places, np.maximum(own - 2, 0)],
        # A derivation that is run again follows its original, node for node.
        "like in step": block.by_words[np.maximum(places - 1, 0), np.maximum(best - 1, 0)],
    }
    for name in Block._fields[2:]:
        values = getattr(block, name)
        columns[f"like {name}"] = values.max(axis=1)
        columns[f"like previous {name}"] = values[places, np.maximum(own - 1, 0)]
    return columns


def _vectors(nodes: Cutting, terms: Ngrams, wanted: Flags, *parts: Flags) -> list[_Vectors]:
    """Of the wanted terms; of those that a node is the first to use; and of those in each of `parts`."""
    distinct = nodes.distinct(terms) & wanted
    # Only terms that several nodes have take a column.
    shared = np.bincount(terms.ids[distinct], minlength=len(terms.first)) > 1
    column = shared.cumsum() - 1
    new = (terms.first[terms.ids] >= nodes.first[nodes.span_of]) & ~terms.in_question[terms.ids]
    found = []
    for kept in (distinct, distinct & new, *(wanted & part for part in parts)):
        ids, holder = terms.ids[kept], nodes.span_of[kept]
        weight, used = terms.weight[ids], shared[ids]
        place = column[ids[used]]
        weights = np.zeros((len(nodes), min(_WIDTH, column[-1] + 1)), dtype=np.float32)
        # Where terms must share a column, signs that differ make their collisions cancel on average.
        weights[holder[used], place % _WIDTH] = weight[used] * (1 - 2 * (place // _WIDTH & 1))
        found.append(_Vectors(weights, (np.bincount(holder, weight**2, len(nodes)) + 6).astype(np.float32)))
    return found

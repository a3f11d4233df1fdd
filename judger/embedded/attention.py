"""Attention from each node to the nodes before it, and its gradient.

A node weighs the earlier nodes by their states and by the similarity of their texts. Information flows both
ways, so that a step can learn which later steps use it. Links train the first head.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from judger.embedded.arrays import Floats, Ints, softmax
from judger.embedded.similarity import Block

HEADS = 2
_MEASURES = len(Block._fields) - 2 + 6
_KEY, _VALUE = 12, 16
_EDGES = np.cumsum([0, _MEASURES, 1, _KEY, _KEY, _VALUE, _VALUE]).tolist()
_WEIGHS, _NONE, _QUERY, _KEYS, _TO_LATER, _TO_EARLIER = map(slice, _EDGES, _EDGES[1:])
_MEAN_MEASURES, _FROM_EARLIER, _FROM_LATER = (
    slice(_MEASURES),
    slice(_MEASURES, -_VALUE),
    slice(-_VALUE, None),
)

ASKED = HEADS * _EDGES[-1]
"""The numbers that `attend` takes for each node."""
READ = HEADS * (_MEASURES + 2 * _VALUE)
"""The numbers that it gives."""


class Window(NamedTuple):
    """Some consecutive nodes, and the nodes that they may attend to."""

    rows: slice
    columns: Ints
    measures: Floats
    """By row, measure and column."""
    barred: Floats
    """By row and column: very low where the column is not earlier, else 0."""

    def shifted(self, by: int) -> "Window":
        return self._replace(rows=slice(self.rows.start + by, self.rows.stop + by), columns=self.columns + by)


class Attended(NamedTuple):
    asked: Floats
    """By head, node and number, as is `read`."""
    read: Floats
    shares: list[Floats]
    """For each window, by head, row and column. One more column, the last, is the question or no node."""


def window_of(block: Block) -> Window:
    gap = (block.rows[:, None] - block.columns).astype(np.float32)
    alike = block.by_words + block.by_pairs
    peak = alike.max(axis=1, keepdims=True) + 0.05
    # A repetition points at the earliest node that said it, so it matters what a column adds to those before.
    gain = np.diff(np.maximum.accumulate(alike, axis=1), axis=1, prepend=np.float32(0))
    extra = [(alike / peak) ** 2, gain / peak, np.log(gap.clip(1)) / 4, gap == 1, gap == 2, gap <= 5]
    measures = np.stack([*block[2:], *extra], axis=1, dtype=np.float32)
    likeness = measures[:, : len(block) - 2]
    np.sqrt(likeness, out=likeness)
    measures *= 3
    rows = slice(int(block.rows[0]), int(block.rows[-1]) + 1)
    return Window(rows, block.columns, measures, (gap <= 0) * np.float32(-1e4))


def by_head(values: Floats) -> Floats:
    return values.reshape(*values.shape[:-1], HEADS, -1).swapaxes(-2, -3)


def by_node(values: Floats) -> Floats:
    """Undoes `by_head`."""
    return values.swapaxes(-2, -3).reshape(*values.shape[:-3], values.shape[-2], -1)


def attend(asked: Floats, windows: Sequence[Window]) -> Attended:
    """`asked` is by node and number, after any axis of members."""
    asked = by_head(asked)
    read = np.zeros((*asked.shape[:-1], READ // HEADS), dtype=asked.dtype)
    found = []
    for rows, columns, measures, barred in windows:
        own, others = asked[..., rows, :], asked[..., columns, :]
        scores = own[..., _QUERY] @ others[..., _KEYS].mT
        scores += _by_row(own[..., _WEIGHS], measures)
        scores += barred
        found.append(softmax(np.concatenate([scores, own[..., _NONE]], axis=-1)))
        shares = found[-1][..., :-1]
        read[..., rows, _MEAN_MEASURES] = _by_row(shares, measures.mT)
        read[..., rows, _FROM_EARLIER] = shares @ others[..., _TO_LATER]
        read[..., columns, _FROM_LATER] += shares.mT @ own[..., _TO_EARLIER]
    # Any number of later nodes may point at one node, so their sum is bounded.
    read[..., _FROM_LATER] = np.tanh(read[..., _FROM_LATER])
    return Attended(asked, read, found)


def through_attention(
    attended: Attended, windows: Sequence[Window], error: Floats, links: Sequence[Floats] = ()
) -> Floats:
    """The error of `asked`, from that of `read` and from the first head's cross-entropy against `links`."""
    asked, error = attended.asked, by_head(error).copy()
    error[..., _FROM_LATER] *= 1 - attended.read[..., _FROM_LATER] ** 2
    back = np.zeros_like(asked)
    for i, ((rows, columns, measures, _), found) in enumerate(zip(windows, attended.shares, strict=True)):
        own, others, shares = asked[:, rows], asked[:, columns], found[..., :-1]
        here, there = error[:, rows], error[:, columns, _FROM_LATER]
        slope = np.zeros_like(found)
        slope[..., :-1] = (
            _by_row(here[..., _MEAN_MEASURES], measures)
            + here[..., _FROM_EARLIER] @ others[..., _TO_LATER].mT
            + own[..., _TO_EARLIER] @ there.mT
        )
        slope -= (slope * found).sum(axis=-1, keepdims=True)
        slope *= found
        if links:
            slope[0] += found[0] * links[i].sum(axis=1, keepdims=True) - links[i]
        scores = slope[..., :-1]
        back[:, rows, _NONE] = slope[..., -1:]
        back[:, rows, _WEIGHS] = _by_row(scores, measures.mT)
        back[:, rows, _QUERY] = scores @ others[..., _KEYS]
        back[:, rows, _TO_EARLIER] = shares @ there
        back[:, columns, _KEYS] += scores.mT @ own[..., _QUERY]
        back[:, columns, _TO_LATER] += shares.mT @ here[..., _FROM_EARLIER]
    return by_node(back)


def _by_row(values: Floats, matrices: Floats) -> Floats:
    """Multiplies each row of every head and member by that row's own matrix."""
    flat = values.reshape(-1, *values.shape[-2:]).swapaxes(0, 1)
    product: Floats = np.ascontiguousarray(flat) @ matrices
    return product.swapaxes(0, 1).reshape(*values.shape[:-1], -1)

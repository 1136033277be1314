"""Between a forest's category sets and plain lists of codes."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from bosky.data.schema import Schema
from bosky.model.forest import LEAF, Forest
from bosky.model.formats.nodes import Indices, group_by, require, starts_of

_MAX_WORDS = 2**26
_BLOCK_CELLS = 2**24


def add_sets(
    forest: Forest, schema: Schema, nodes: Indices, owners: Indices, codes: Indices, *, left: bool
) -> Forest:
    """Give `nodes` category sets: `codes[i]` is listed by the node `owners[i]`.

    Listed codes go left and the rest right, or the other way round.
    """
    if len(nodes) == 0:
        return forest
    n_levels = np.array([len(column.levels) for column in schema.columns])
    sizes = np.zeros(len(forest.feature), np.int64)
    sizes[nodes] = np.maximum(n_levels[forest.feature[nodes]] + 63, 64) // 64
    first_word = starts_of(sizes)
    require(first_word[-1] <= _MAX_WORDS, "its category sets would take more than 512 MB")
    require((codes < n_levels[forest.feature[owners]]).all(), "a category is out of range")
    words = np.zeros(first_word[-1], np.uint64)
    bits = np.uint64(1) << (codes & 63).astype(np.uint64)
    np.bitwise_or.at(words, first_word[owners] + (codes >> 6), bits)
    if not left:
        words = ~words
        spare = 64 * sizes[nodes] - n_levels[forest.feature[nodes]]
        words[first_word[nodes + 1] - 1] &= ~np.uint64(0) >> spare.astype(np.uint64)
    threshold = np.where(sizes > 0, 0.0, forest.threshold)
    return forest._replace(threshold=threshold, first_word=first_word, words=words)


def tabulate_splits(
    forest: Forest, schema: Schema
) -> Iterator[tuple[int, Indices, NDArray[np.bool_]]]:
    """Blocks of a category, some of its splits, and whether each level goes left at each of those.

    That covers the splits by a threshold on the code too.
    """
    if not schema.is_category.any():
        return
    splits = np.flatnonzero(schema.is_category[forest.feature] & (forest.feature != LEAF))
    words = np.append(forest.words, np.uint64(0)).astype("<u8")
    for column, positions in group_by(forest.feature[splits]).items():
        n_levels = len(schema.columns[column].levels)
        step = max(1, _BLOCK_CELLS // (n_levels + 64))
        for start in range(0, len(positions), step):
            nodes = splits[positions[start : start + step]]
            first, end = forest.first_word[nodes], forest.first_word[nodes + 1]
            wanted = first[:, None] + np.arange(n_levels // 64 + 1)
            own = words[np.where(wanted < end[:, None], wanted, -1)].view(np.uint8)
            goes_left = np.unpackbits(own, axis=1, count=n_levels, bitorder="little").view(np.bool_)
            plain = first == end
            goes_left[plain] = np.arange(n_levels) <= forest.threshold[nodes[plain], None]
            yield column, nodes, goes_left


def list_bits(words: NDArray[np.uint32]) -> Indices:
    """The positions of the bits that are set, counting through all the words."""
    bits = np.unpackbits(np.ascontiguousarray(words, "<u4").view(np.uint8), bitorder="little")
    return np.flatnonzero(bits.view(np.bool_))

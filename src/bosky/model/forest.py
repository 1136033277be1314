"""The trees of any model, as flat arrays."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

LEAF = -1  # The feature of a node that has no split.

DTYPES: dict[str, type[np.generic]] = {
    "first_node": np.int64,
    "output": np.int32,
    "weight": np.float64,
    "feature": np.int32,
    "left": np.int32,
    "threshold": np.float64,
    "missing_left": np.bool_,
    "first_word": np.int64,
    "value": np.float64,
    "cover": np.float64,
    "gain": np.float64,
    "words": np.uint64,
}
_PER_NODE = "feature", "left", "threshold", "missing_left", "value", "cover", "gain"


class Forest(NamedTuple):
    """All the trees of a model, one after another. Kernels take it as a record.

    Tree `t` owns nodes `first_node[t]:first_node[t + 1]`, root first. It adds `weight[t]` times
    the `value` of the leaf that a row reaches to outputs `output[t]:output[t] + width`.

    Node `i` has the category set `words[first_word[i]:first_word[i + 1]]`. If that is empty,
    `x <= threshold` goes left. If not, codes whose bit is set go left, and all others go right.
    """

    # Per tree.
    first_node: NDArray[np.int64]  # One extra entry, at the end.
    output: NDArray[np.int32]
    weight: NDArray[np.float64]
    # Per node.
    feature: NDArray[np.int32]
    left: NDArray[np.int32]  # Within the tree, after the node; right is left + 1. 0 at a leaf.
    threshold: NDArray[np.float64]  # +inf sends every present value left.
    missing_left: NDArray[np.bool_]
    first_word: NDArray[np.int64]  # One extra entry, at the end.
    value: NDArray[np.float64]  # (nodes, width), learning rate included; inner nodes too.
    cover: NDArray[np.float64]
    gain: NDArray[np.float64]
    # Category sets: code c is bit c % 64 of word c // 64.
    words: NDArray[np.uint64]

    @property
    def n_trees(self) -> int:
        return len(self.output)

    @property
    def width(self) -> int:
        """The number of values in a leaf."""
        return int(self.value.shape[1])

    @classmethod
    def empty(cls) -> "Forest":
        """A forest of no trees."""
        arrays = {name: np.zeros(0, dtype) for name, dtype in DTYPES.items()}
        return cls(**arrays)._replace(
            first_node=np.zeros(1, np.int64),
            first_word=np.zeros(1, np.int64),
            value=np.zeros((0, 1)),
        )

    @classmethod
    def concatenate(cls, forests: Iterable["Forest"]) -> "Forest":
        """Copy the trees of several forests, in order, into one."""
        forests = [forest for forest in forests if forest.n_trees]
        if not forests:
            return cls.empty()
        return cls._make(
            _join_offsets(parts) if name.startswith("first_") else np.concatenate(parts)
            for name, parts in zip(cls._fields, zip(*forests, strict=True), strict=True)
        )

    def head(self, n_trees: int) -> "Forest":
        """The first `n_trees` trees, sharing this forest's memory."""
        if not 0 <= n_trees <= self.n_trees:
            raise ValueError(f"n_trees must be from 0 to {self.n_trees}, got {n_trees}")
        return self._slice(0, n_trees)

    def tree(self, index: int) -> "Forest":
        """One tree as a forest of its own, sharing this forest's memory."""
        if not 0 <= index < self.n_trees:
            raise ValueError(f"there is no tree {index} in a forest of {self.n_trees}")
        return self._slice(index, index + 1)

    def take(self, trees: NDArray[np.int64]) -> "Forest":
        """A copy of these trees, in this order."""
        nodes, first_node = _gather_spans(self.first_node, trees)
        words, first_word = _gather_spans(self.first_word, nodes)
        return self._replace(
            first_node=first_node,
            output=self.output[trees],
            weight=self.weight[trees],
            first_word=first_word,
            words=self.words[words],
            **{name: getattr(self, name)[nodes] for name in _PER_NODE},
        )

    def _slice(self, start: int, stop: int) -> "Forest":
        first_node = self.first_node[start : stop + 1]
        nodes = slice(first_node[0], first_node[-1])
        first_word = self.first_word[first_node[0] : first_node[-1] + 1]
        return Forest(
            first_node=first_node - first_node[0],
            output=self.output[start:stop],
            weight=self.weight[start:stop],
            feature=self.feature[nodes],
            left=self.left[nodes],
            threshold=self.threshold[nodes],
            missing_left=self.missing_left[nodes],
            first_word=first_word - first_word[0],
            value=self.value[nodes],
            cover=self.cover[nodes],
            gain=self.gain[nodes],
            words=self.words[first_word[0] : first_word[-1]],
        )


def _gather_spans(
    first: NDArray[np.int64], owners: NDArray[np.int64]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The items of these owners in turn, and the new offsets of the owners."""
    counts = first[owners + 1] - first[owners]
    offsets = np.append(0, np.cumsum(counts))
    return np.arange(offsets[-1]) + np.repeat(first[owners] - offsets[:-1], counts), offsets


def _join_offsets(parts: tuple[NDArray[np.int64], ...]) -> NDArray[np.int64]:
    """Join arrays of offsets that each start at zero, so that each starts where the last ended."""
    totals = np.array([part[-1] for part in parts])
    shifts = np.repeat(np.cumsum(totals) - totals, [len(part) - 1 for part in parts])
    return np.append(np.concatenate([part[:-1] for part in parts]) + shifts, totals.sum())

"""Gathers an ensemble's trees as they are grown, so that no second copy of them is ever held."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.model.forest import DTYPES, Forest
from bosky.model.validation import HandedOver

SPARE_ROOM = 1.25  # Pages that stay untouched cost nothing.

_COPIED = ("feature", "left", "threshold", "missing_left", "value", "cover", "gain", "words")


class Trees(NamedTuple):
    """A forest, with what scikit-learn's `tree_` has of each node besides."""

    forest: Forest
    n_rows: NDArray[np.integer[Any]]
    impurity: NDArray[np.float64]


class Pile:
    """Room for `n_trees` trees, whose size it guesses from those that it has."""

    def __init__(self, n_trees: int) -> None:
        self._n_trees = n_trees
        dtypes = {name: DTYPES[name] for name in (*_COPIED, "first_node", "first_word")}
        dtypes |= {"n_rows": np.int32, "impurity": np.float64}
        self._stacks = {name: _Stack(dtype) for name, dtype in dtypes.items()}
        for name in "first_node", "first_word":
            self._stacks[name].add(np.zeros(1, np.int64), 1.0)

    def add(self, trees: Trees) -> None:
        forest, stacks = trees.forest, self._stacks
        parts = {name: getattr(forest, name) for name in _COPIED}
        parts["first_node"] = forest.first_node[1:] + stacks["left"].length
        parts["first_word"] = forest.first_word[1:] + stacks["words"].length
        parts["n_rows"], parts["impurity"] = trees.n_rows, trees.impurity
        share_done = (stacks["first_node"].length - 1 + forest.n_trees) / self._n_trees
        for name, part in parts.items():
            stacks[name].add(part, share_done)

    def finish(self) -> Trees:
        """The mean of the trees, in read-only arrays. The pile is of no use afterwards."""
        arrays = {name: stack.finish() for name, stack in self._stacks.items()}
        n_rows, impurity = arrays.pop("n_rows"), arrays.pop("impurity")
        weight = np.full(self._n_trees, 1 / self._n_trees)
        forest = HandedOver(output=np.zeros(self._n_trees, np.int32), weight=weight, **arrays)
        return Trees(forest, n_rows, impurity)


class _Stack:
    def __init__(self, dtype: type[np.generic]) -> None:
        self._array: NDArray[Any] = np.empty(0, dtype)
        self.length = 0

    def add(self, part: NDArray[Any], share_done: float) -> None:
        start, stop = self.length, self.length + len(part)
        if stop > len(self._array):
            capacity = int(stop / share_done * SPARE_ROOM)
            old, self._array = self._array, np.empty((capacity, *part.shape[1:]), self._array.dtype)
            if start:
                self._array[:start] = old[:start]
        self._array[start:stop], self.length = part, stop

    def finish(self) -> NDArray[Any]:
        self._array.resize((self.length, *self._array.shape[1:]), refcheck=False)
        self._array.flags.writeable = False
        return self._array

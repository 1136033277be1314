"""Gathers an ensemble's trees as they are grown, so that no second copy of them is ever held."""

import threading
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from bosky.growing.exact.nodes import Trees
from bosky.growing.exact.writing import allocate_trees
from bosky.model.validation import Grown

SPARE_ROOM = 1.5  # Pages that stay untouched cost nothing.

_PER_NODE = "feature", "left", "threshold", "missing_left", "value", "cover", "gain"

Item = TypeVar("Item")
Sizes = tuple[int, int, int]  # Trees, nodes and words.


class Pile:
    """Room for `n_trees` trees, whose size it guesses from those that it has.

    Threads may add trees in any order. Only finding their places takes turns: each thread copies.
    """

    def __init__(self, n_trees: int) -> None:
        self._n_trees, self.n_placed = n_trees, 0
        self._lock = threading.Lock()
        self._shelves: list[_Shelf] = []
        # Trees that come early wait on shelves of their own, which are used again.
        self._early: dict[int, _Shelf] = {}
        self._due: list[tuple[_Shelf, _Shelf, Sizes]] = []
        self._spare: list[_Shelf] = []

    def add(self, number: int, trees: Trees) -> None:
        """Add trees from this number on. Their memory is the caller's again afterwards."""
        if number == self.n_placed:  # It stays their turn, as no others can take it.
            with self._lock:
                shelf, starts = self._place(_sizes_of(trees), trees.forest.width)
                self._place_early()
            shelf.copy_in(trees, starts)
        else:
            early = self._hold(trees)
            with self._lock:
                self._early[number] = early
                self._place_early()
        while due := self._take(self._due):
            early, shelf, starts = due
            shelf.copy_in(early.filled(), starts)
            self._spare.append(early)

    def finish(self) -> Trees:
        """The mean of the trees. The pile is of no use afterwards."""
        shelves, self._spare = self._shelves, []
        if len(shelves) > 1:  # The guess was too low.
            sizes = np.sum([shelf.sizes for shelf in shelves], axis=0).tolist()
            whole = _Shelf(sizes, shelves[0].trees.forest.width)
            while shelves:
                trees = shelves.pop(0).filled()
                whole.copy_in(trees, whole.reserve(_sizes_of(trees)))
            shelves.append(whole)
        forest, n_rows, impurity = shelves[0].shrink()
        forest.weight[:] = 1 / self._n_trees
        return Trees(Grown(*forest), n_rows, impurity)

    def _hold(self, trees: Trees) -> "_Shelf":
        sizes, shelf = _sizes_of(trees), self._take(self._spare)
        if shelf:
            shelf.sizes = 0, 0, 0
        if not (shelf and shelf.has_room(sizes)):
            room = sizes[0], int(SPARE_ROOM * sizes[1]), int(SPARE_ROOM * sizes[2])
            shelf = _Shelf(room, trees.forest.width)
        shelf.copy_in(trees, shelf.reserve(sizes))
        return shelf

    def _take(self, items: list[Item]) -> Item | None:
        with self._lock:
            return items.pop() if items else None

    def _place_early(self) -> None:
        while early := self._early.pop(self.n_placed, None):
            self._due.append((early, *self._place(early.sizes, early.trees.forest.width)))

    def _place(self, sizes: Sizes, width: int) -> "tuple[_Shelf, Sizes]":
        if not (self._shelves and self._shelves[-1].has_room(sizes)):
            n_left = self._n_trees - self.n_placed
            seen = np.sum([sizes, *(shelf.sizes for shelf in self._shelves)], axis=0)
            guess = np.maximum(SPARE_ROOM * n_left * seen / seen[0], sizes).astype(int).tolist()
            self._shelves.append(_Shelf((n_left, guess[1], guess[2]), width))
        self.n_placed += sizes[0]
        return self._shelves[-1], self._shelves[-1].reserve(sizes)


class _Shelf:
    def __init__(self, room: Sizes, width: int) -> None:
        self.trees, self.sizes, self._room = allocate_trees(*room, width), (0, 0, 0), room

    def has_room(self, sizes: Sizes) -> bool:
        return all(a + b <= room for a, b, room in zip(self.sizes, sizes, self._room, strict=True))

    def reserve(self, sizes: Sizes) -> Sizes:
        tree, node, word = starts = self.sizes
        self.sizes = tree + sizes[0], node + sizes[1], word + sizes[2]
        return starts

    def copy_in(self, trees: Trees, starts: Sizes) -> None:
        (tree, node, word), source, target = starts, trees.forest, self.trees.forest
        stop = node + len(source.left)
        for old, new in zip(_per_node(trees), _per_node(self.trees), strict=True):
            new[node:stop] = old
        target.first_node[tree + 1 : tree + 1 + source.n_trees] = source.first_node[1:] + node
        if len(target.words):  # Or else the zeros are right, and need no memory.
            np.add(source.first_word[1:], word, out=target.first_word[node + 1 : stop + 1])
            target.words[word : word + len(source.words)] = source.words

    def filled(self) -> Trees:
        return self.trees.head(*self.sizes)

    def shrink(self) -> Trees:
        """Give back the room that is left."""
        shapes = [array.shape for array in self.filled().arrays]
        for array, shape in zip(self.trees.arrays, shapes, strict=True):
            array.resize(shape, refcheck=False)
        return self.trees


def _sizes_of(trees: Trees) -> Sizes:
    return trees.forest.n_trees, len(trees.forest.left), len(trees.forest.words)


def _per_node(trees: Trees) -> list[NDArray[Any]]:
    return [*(getattr(trees.forest, name) for name in _PER_NODE), trees.n_rows, trees.impurity]

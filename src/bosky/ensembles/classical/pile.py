"""Gathers an ensemble's trees as they are grown, so that no second copy of them is ever held."""

import threading
from collections import deque
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.growing.exact.nodes import Trees
from bosky.growing.exact.writing import allocate_trees
from bosky.model.validation import Grown

SPARE_ROOM = 1.5  # Pages that stay untouched cost nothing.

_PER_NODE = "feature", "left", "threshold", "missing_left", "value", "cover", "gain"

Sizes = tuple[int, int, int]  # Trees, nodes and words.


class Pile:
    """Room for `n_trees` trees, whose size it guesses from those that it has.

    Threads may add trees in any order. Only finding their places takes turns: each thread copies.
    """

    def __init__(self, n_trees: int) -> None:
        self._n_trees, self._n_placed = n_trees, 0
        self._lock = threading.Lock()
        self._early: dict[int, Trees] = {}
        self._due: deque[tuple[_Shelf, Trees, Sizes]] = deque()
        self._shelves: list[_Shelf] = []

    def add(self, number: int, trees: Trees) -> None:
        """Add trees from this number on. Their memory is the caller's again afterwards."""
        own = None
        if number != self._n_placed:  # If it is their turn, it stays so.
            trees = trees.copy()
        with self._lock:
            if number == self._n_placed:
                own = self._place(trees)
            else:
                self._early[number] = trees
            while self._n_placed in self._early:
                self._due.append(self._place(self._early.pop(self._n_placed)))
        while due := own or self._take_due():
            due[0].copy_in(*due[1:])
            own = None

    def finish(self) -> Trees:
        """The mean of the trees. The pile is of no use afterwards."""
        if len(self._shelves) > 1:  # The guess was too low.
            shelves, self._shelves, self._n_placed = self._shelves, [], 0
            sizes = np.sum([shelf.sizes for shelf in shelves], axis=0).tolist()
            self._shelves.append(_Shelf(sizes, shelves[0].trees.forest.width))
            while shelves:
                self.add(self._n_placed, shelves.pop(0).finish())
        forest, n_rows, impurity = self._shelves[0].finish()
        forest.weight[:] = 1 / self._n_trees
        return Trees(Grown(*forest), n_rows, impurity)

    def _take_due(self) -> "tuple[_Shelf, Trees, Sizes] | None":
        with self._lock:
            return self._due.popleft() if self._due else None

    def _place(self, trees: Trees) -> "tuple[_Shelf, Trees, Sizes]":
        forest, n_left = trees.forest, self._n_trees - self._n_placed
        sizes = forest.n_trees, len(forest.left), len(forest.words)
        if not (self._shelves and self._shelves[-1].has_room(sizes)):
            seen = np.sum([sizes, *(shelf.sizes for shelf in self._shelves)], axis=0)
            guess = np.maximum(SPARE_ROOM * n_left * seen / seen[0], sizes).astype(int).tolist()
            self._shelves.append(_Shelf((n_left, guess[1], guess[2]), forest.width))
        self._n_placed += forest.n_trees
        return self._shelves[-1], trees, self._shelves[-1].reserve(sizes)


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
        if word or len(source.words):  # Or else the zeros are right, and need no memory.
            np.add(source.first_word[1:], word, out=target.first_word[node + 1 : stop + 1])
            target.words[word : word + len(source.words)] = source.words

    def finish(self) -> Trees:
        (n_trees, n_nodes, n_words), forest = self.sizes, self.trees.forest
        lengths = [(array, n_nodes) for array in _per_node(self.trees)]
        lengths += [(forest.first_node, n_trees + 1), (forest.first_word, n_nodes + 1)]
        lengths += [(forest.output, n_trees), (forest.weight, n_trees), (forest.words, n_words)]
        for array, length in lengths:
            array.resize((length, *array.shape[1:]), refcheck=False)
        return self.trees


def _per_node(trees: Trees) -> list[NDArray[Any]]:
    return [*(getattr(trees.forest, name) for name in _PER_NODE), trees.n_rows, trees.impurity]

"""Turns a grown tree into a model's tree, in the units of the user's targets and weights."""

import sys
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.growing.exact.nodes import Tree
from bosky.model.forest import LEAF, Forest
from bosky.runtime.compiler import task
from bosky.runtime.team import Call
from bosky.runtime.vectors import select

LARGEST = sys.float_info.max
TARGET, WEIGHT, IMPURITY = range(3)
SMALL = 1024


class Written(NamedTuple):
    units: NDArray[np.float64]  # Of TARGET, WEIGHT and IMPURITY.
    forest: Forest
    n_rows: NDArray[np.int64]
    impurity: NDArray[np.float64]


class TreeWriter:
    """Binding new arrays to the kernel costs more than copying a small tree out of the old ones."""

    def __init__(self, tree: Tree, width: int) -> None:
        self._tree, self._width = tree, width
        self._small = _allocate(SMALL, SMALL, width)
        self._write_small = Call(_write, tree, self._small)

    def write(self, *units: float) -> tuple[Forest, NDArray[np.int64], NDArray[np.float64]]:
        """The tree, and each node's rows and impurity."""
        n_nodes, n_words = self._tree.state["n_nodes"].item(), self._tree.state["n_words"].item()
        is_small = max(n_nodes, n_words) <= SMALL
        written = self._small if is_small else _allocate(n_nodes, n_words, self._width)
        written.units[:] = units
        if not is_small:
            Call(_write, self._tree, written, is_long=True)()
            return written.forest.tree(0), written.n_rows, written.impurity
        self._write_small()
        forest = Forest._make([array.copy() for array in written.forest.tree(0)])
        return forest, written.n_rows[:n_nodes].copy(), written.impurity[:n_nodes].copy()


def _allocate(n_nodes: int, n_words: int, width: int) -> Written:
    forest = Forest(
        first_node=np.zeros(2, np.int64),
        output=np.zeros(1, np.int32),
        weight=np.ones(1),
        feature=np.empty(n_nodes, np.int32),
        left=np.empty(n_nodes, np.int32),
        threshold=np.empty(n_nodes),
        missing_left=np.empty(n_nodes, np.bool_),
        first_word=np.zeros(n_nodes + 1, np.int64),
        value=np.empty((n_nodes, width)),
        cover=np.empty(n_nodes),
        gain=np.empty(n_nodes),
        words=np.empty(n_words, np.uint64),
    )
    return Written(np.ones(3), forest, np.empty(n_nodes, np.int64), np.empty(n_nodes))


@task
def _write(_: int, __: int, tree: Tree, written: Written) -> None:
    forest, units, n_nodes = written.forest, written.units, tree.state[0].n_nodes
    forest.first_node[1], n_slots = n_nodes, tree.values.shape[1]
    for index in range(n_nodes):
        node, value = tree.nodes[index], forest.value[index]
        for slot in range(n_slots):
            value[len(value) - n_slots + slot] = tree.values[index, slot] * units[TARGET]
        if len(value) > n_slots:  # Two classes were grown as the share of the second.
            value[0] = 1 - value[1]
        forest.cover[index] = min(node.weight * units[WEIGHT], LARGEST)
        written.n_rows[index] = node.stop - node.start
        written.impurity[index] = node.loss / node.weight * units[IMPURITY]

        is_split = node.left > 0
        gain = min(max(node.gain, 0.0) * units[IMPURITY] * units[WEIGHT], LARGEST)
        forest.left[index], forest.feature[index] = node.left, select(is_split, node.column, LEAF)
        forest.threshold[index] = select(is_split, node.threshold, 0.0)
        forest.missing_left[index] = is_split & (node.missing_left == 1)
        forest.gain[index] = select(is_split, gain, 0.0)
        first, n_words = forest.first_word[index], node.n_words * is_split
        for word in range(n_words):
            forest.words[first + word] = tree.words[node.first_word + word]
        forest.first_word[index + 1] = first + n_words

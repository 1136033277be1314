"""Turns a grown tree into a model's tree, in the units of the user's targets and weights."""

import sys
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.growing.exact.nodes import Tree
from bosky.model.forest import LEAF, Forest
from bosky.runtime.compiler import task
from bosky.runtime.vectors import select

LARGEST = sys.float_info.max
TARGET, WEIGHT, IMPURITY = range(3)


class Written(NamedTuple):
    """Arrays with room for the tree, which are used again for the next."""

    units: NDArray[np.float64]  # Of TARGET, WEIGHT and IMPURITY.
    forest: Forest
    n_rows: NDArray[np.int64]
    impurity: NDArray[np.float64]


def new_written(tree: Tree, width: int) -> Written:
    n_nodes = len(tree.nodes)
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
        words=np.empty(len(tree.words), np.uint64),
    )
    return Written(np.ones(3), forest, np.empty(n_nodes, np.int64), np.empty(n_nodes))


@task
def write_tree(_: int, __: int, tree: Tree, written: Written) -> int:
    """Return the number of nodes."""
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
    return int(n_nodes)

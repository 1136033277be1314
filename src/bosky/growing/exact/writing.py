"""Writes nodes as a model has them, in the units of the user's targets and weights."""

import sys
from typing import Any

import numpy as np

from bosky.growing.exact.nodes import Tree, Trees
from bosky.model.forest import LEAF, Forest
from bosky.runtime.compiler import kernel, task
from bosky.runtime.intrinsics import signed
from bosky.runtime.vectors import LANES, maximum, minimum

LARGEST = sys.float_info.max


def allocate_trees(n_trees: int, n_nodes: int, n_words: int, width: int) -> Trees:
    """Room for so many, where pages that stay untouched cost nothing."""
    forest = Forest(
        first_node=np.zeros(n_trees + 1, np.int64),
        output=np.zeros(n_trees, np.int32),
        weight=np.ones(n_trees),
        feature=np.empty(n_nodes, np.int32),
        left=np.empty(n_nodes, np.int32),
        threshold=np.empty(n_nodes),
        missing_left=np.empty(n_nodes, np.bool_),
        first_word=np.zeros(n_nodes + 1, np.int64),
        value=np.empty((n_nodes + LANES, width)),
        cover=np.empty(n_nodes),
        gain=np.empty(n_nodes),
        words=np.empty(n_words, np.uint64),
    )
    return Trees(forest, np.empty(n_nodes, np.int32), np.empty(n_nodes))


@kernel
def write_leaf(tree: Tree, node: Any) -> None:
    """All but its value."""
    state, forest, number = tree.state[0], tree.written.forest, node.number
    forest.feature[number], forest.left[number], forest.missing_left[number] = LEAF, 0, False
    forest.threshold[number] = forest.gain[number] = 0.0
    forest.cover[number] = minimum(node.weight * state.weight_unit, LARGEST)
    tree.written.n_rows[number] = node.stop - node.start
    tree.written.impurity[number] = node.loss / node.weight * state.impurity_unit


@kernel
def write_split(tree: Tree, node: Any) -> None:
    """Just before its children are made."""
    state, forest, number = tree.state[0], tree.written.forest, node.number
    forest.feature[number], forest.left[number] = node.column, state.n_nodes
    forest.threshold[number], forest.missing_left[number] = node.threshold, node.missing_left == 1
    gain = maximum(node.gain, 0.0) * state.impurity_unit * state.weight_unit
    forest.gain[number] = minimum(gain, LARGEST)


@kernel
def close_set(tree: Tree, node: Any) -> None:
    """Keep the node's set of levels, if it has one."""
    if node.n_words:
        tree.words[node.first_word + node.n_words] = node.number << 32 | node.n_words
        tree.state[0].n_words += node.n_words + 1


@task
def write_sets(_: int, __: int, tree: Tree) -> None:
    """Put the sets of levels in the order of their nodes, once the tree is grown."""
    state, forest = tree.state[0], tree.written.forest
    first_word = forest.first_word
    for number in range(state.n_nodes):
        first_word[number + 1] = 0
    for is_counted in range(2):
        stop = state.n_words
        while stop:
            number, n_words = divmod(signed(tree.words[stop - 1]), 2**32)
            stop -= n_words + 1
            if forest.left[number] == 0:  # It was searched, but the leaves ran out.
                continue
            if not is_counted:
                first_word[number + 1] = n_words
            for i in range(n_words * is_counted):
                forest.words[first_word[number] + i] = tree.words[stop + i]
        for number in range(0 if is_counted else state.n_nodes):
            first_word[number + 1] += first_word[number]

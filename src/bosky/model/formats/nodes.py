"""Turns trees that name both children of each node, as other libraries' do, into a `Forest`."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.model.forest import LEAF, Forest

Indices = NDArray[np.int64]
Floats = NDArray[np.float64]

MAX_COLUMNS = 2**22
MAX_OUTPUTS = 2**16


class Nodes(NamedTuple):
    """The nodes of all trees, one tree after another and root first. None is trusted yet."""

    sizes: Indices  # Per tree.
    left: NDArray[Any]  # Within the tree; negative at a leaf.
    right: NDArray[Any]
    feature: NDArray[Any]
    threshold: Floats
    missing_left: NDArray[Any]
    value: Floats  # (nodes, width)
    cover: Floats
    gain: Floats


def assemble(nodes: Nodes, n_columns: int) -> tuple[Forest, Indices]:
    """A forest with no category sets, and each node's place in it; -1 for a stray leaf.

    Trees have weight 1 and output 0. Where children already follow each other, and no leaf is
    stray, nodes keep their numbers.
    """
    require((nodes.sizes > 0).all(), "a tree has no nodes")
    first = starts_of(nodes.sizes)
    roots = first[:-1]
    splits = np.flatnonzero(nodes.left >= 0)
    counts = np.diff(np.searchsorted(splits, first))
    shifts, sizes = np.repeat(roots, counts), np.repeat(nodes.sizes, counts)
    children = np.stack([nodes.left[splits], nodes.right[splits]], axis=1).astype(np.int64)
    require(((children >= 0) & (children < sizes[:, None])).all(), "a child is out of range")
    children += shifts[:, None]
    require((children > splits[:, None]).all(), "a child comes before its parent, as in a cycle")
    feature = nodes.feature[splits]
    require(((feature >= 0) & (feature < n_columns)).all(), "a node's feature is out of range")

    # Pairs of children are numbered in the order that they have, or else in that of the splits.
    are_neighbours = (children[:, 1] - children[:, 0] == 1).all()
    order = children[:, 0].argsort(kind="stable") if are_neighbours else slice(None)
    splits, children, feature = splits[order], children[order], feature[order]
    first_node = starts_of(2 * counts + 1)
    left = 2 * (np.arange(len(splits)) - np.repeat(starts_of(counts)[:-1], counts)) + 1
    lefts = left + np.repeat(first_node[:-1], counts)
    source = np.empty(first_node[-1], np.int64)
    source[first_node[:-1]], source[lefts], source[lefts + 1] = roots, *children.T
    place = np.full(len(nodes.left), -1)
    place[source] = np.arange(len(source))
    require(np.count_nonzero(place >= 0) == len(source), "two nodes share a child")
    placed = place[splits]
    require((placed >= 0).all(), "a node has no parent")

    def at_splits(values: NDArray[Any], dtype: Any, elsewhere: int = 0) -> NDArray[Any]:
        array = np.full(len(source), elsewhere, dtype)
        array[placed] = values
        return array

    forest = Forest.empty()._replace(
        first_node=first_node,
        output=np.zeros(len(roots), np.int32),
        weight=np.ones(len(roots)),
        feature=at_splits(feature, np.int32, LEAF),
        left=at_splits(left, np.int32),
        threshold=at_splits(nodes.threshold[splits], np.float64),
        missing_left=at_splits(nodes.missing_left[splits] != 0, np.bool_),
        first_word=np.zeros(len(source) + 1, np.int64),
        value=nodes.value[source],
        cover=np.nan_to_num(nodes.cover[source], copy=False),
        gain=at_splits(np.nan_to_num(nodes.gain[splits], copy=False), np.float64),
    )
    return forest, place


def find_children(forest: Forest) -> tuple[Indices, Indices]:
    """The splits and their left children, both numbered through the whole forest."""
    splits = np.flatnonzero(forest.feature != LEAF)
    counts = np.diff(np.searchsorted(splits, forest.first_node))
    return splits, np.repeat(forest.first_node[:-1], counts) + forest.left[splits]


def sum_leaves(forest: Forest, amounts: Floats) -> Floats:
    """For each node, the total of `amounts`, (nodes, k), over the leaves below it."""
    splits, lefts = find_children(forest)
    n_nodes = len(forest.feature)
    # One more node stands above the roots.
    ancestor = np.full(n_nodes + 1, n_nodes)
    ancestor[lefts] = ancestor[lefts + 1] = splits
    totals = np.zeros((amounts.shape[1], n_nodes + 1))
    totals[:, :-1] = np.where(forest.feature == LEAF, amounts.T, 0)
    # Each pass doubles the number of levels that are summed, so even a chain takes few.
    while ancestor.min() < n_nodes:
        for column in totals:
            column += np.bincount(ancestor, column, n_nodes + 1)
        totals[:, -1] = 0
        ancestor = ancestor[ancestor]
    return totals[:, :-1].T


def average_leaves(forest: Forest) -> Forest:
    """The forest with each split's value set to the mean, by cover, of the leaves below it."""
    is_leaf = (forest.feature == LEAF)[:, None]
    cover = forest.cover[:, None]
    with np.errstate(all="ignore"):
        totals = sum_leaves(forest, np.hstack([cover, cover * forest.value]))
        means = np.nan_to_num(totals[:, 1:] / totals[:, :1], posinf=0, neginf=0)
    return forest._replace(value=np.where(is_leaf, forest.value, means))


def starts_of(sizes: NDArray[Any]) -> Indices:
    """Where each of these pieces starts when they are joined, and then their total."""
    return np.append(0, np.cumsum(sizes, dtype=np.int64))


def group_by(keys: NDArray[Any]) -> dict[int, Indices]:
    """The positions, in order, at which each key stands."""
    order = keys.argsort(kind="stable")
    distinct, starts = np.unique(keys[order], return_index=True)
    return dict(zip(distinct.tolist(), np.split(order, starts[1:])))


def require(holds: object, fault: str) -> None:
    if not holds:
        raise ValueError(fault)

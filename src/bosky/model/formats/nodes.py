"""Turns trees that name both children of each node, as other libraries' do, into a `Forest`."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.model.children import CYCLE, ORPHAN, OUT_OF_RANGE, SHARED
from bosky.model.forest import LEAF, Forest
from bosky.runtime.compiler import kernel, task
from bosky.runtime.intrinsics import reinterpret
from bosky.runtime.team import Call

Indices = NDArray[np.int64]
Floats = NDArray[np.float64]

MAX_COLUMNS = 2**22
MAX_OUTPUTS = 2**16

_FAULTS = OUT_OF_RANGE, CYCLE, "a node's feature is out of range", ORPHAN, SHARED
_LARGEST = float(np.finfo(np.float64).max)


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


_DTYPES = "i8", "i4", "i4", "i4", "f8", "?", "f8", "f8", "f8"


class _Numbering(NamedTuple):
    n_columns: int
    first_node: Indices
    place: Indices  # -1 to begin with.


class _Means(NamedTuple):
    first_node: Indices
    left: NDArray[np.int32]
    leaf_cover: Floats  # At a split, it becomes the total of the leaves below.
    value: Floats


def assemble(nodes: Nodes, n_columns: int) -> tuple[Forest, Indices]:
    """A forest with no category sets, and each node's place in it; -1 for a stray leaf.

    Trees have weight 1 and output 0. Where children already follow each other, and no leaf is
    stray, nodes keep their numbers. The arrays of `nodes` are used up.
    """
    require((nodes.sizes > 0).all(), "a tree has no nodes")
    nodes = Nodes._make(map(np.ascontiguousarray, nodes, _DTYPES))
    first_node, place = np.zeros(len(nodes.sizes) + 1, np.int64), np.full(len(nodes.left), -1)
    n_moved = Call(_number_nodes, nodes, _Numbering(n_columns, first_node, place), is_long=True)()
    if n_moved < 0:
        raise ValueError(_FAULTS[~n_moved])
    arrays = {name: array for name, array in nodes._asdict().items() if name in Forest._fields}
    if n_moved:
        source = np.empty(first_node[-1] + 1, np.int64)  # Strays go to the last.
        source[place] = np.arange(len(place))
        arrays = {name: array.take(source[:-1], axis=0) for name, array in arrays.items()}
    forest = Forest(
        first_node=first_node,
        output=np.zeros(len(nodes.sizes), np.int32),
        weight=np.ones(len(nodes.sizes)),
        first_word=np.zeros(first_node[-1] + 1, np.int64),
        words=np.zeros(0, np.uint64),
        **arrays,
    )
    return forest, place


def find_children(forest: Forest) -> tuple[Indices, Indices]:
    """The splits and their left children, both numbered through the whole forest."""
    splits = np.flatnonzero(forest.feature != LEAF)
    counts = np.diff(np.searchsorted(splits, forest.first_node))
    return splits, np.repeat(forest.first_node[:-1], counts) + forest.left[splits]


def count_leaves(forest: Forest) -> Floats:
    """For each node, the leaves below it."""
    counts = np.ones(len(forest.left))
    Call(_average, _Means(forest.first_node, forest.left, counts, np.empty((len(counts), 0))))()
    return counts


def average_leaves(forest: Forest) -> Forest:
    """The forest with each split's value set to the mean, by cover, of the leaves below it."""
    means = _Means(forest.first_node, forest.left, forest.cover.copy(), forest.value.copy())
    Call(_average, means, is_long=True)()
    return forest._replace(value=means.value)


def starts_of(sizes: NDArray[Any]) -> Indices:
    """Where each of these pieces starts when they are joined, and then their total."""
    starts = np.zeros(len(sizes) + 1, np.int64)
    sizes.cumsum(dtype=np.int64, out=starts[1:])
    return starts


def group_by(keys: NDArray[Any]) -> dict[int, Indices]:
    """The positions, in order, at which each key stands."""
    if not len(keys):
        return {}
    order = keys.argsort(kind="stable")
    distinct, starts = np.unique(keys[order], return_index=True)
    return dict(zip(distinct.tolist(), np.split(order, starts[1:])))


def require(holds: object, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


@task
def _number_nodes(_: int, __: int, nodes: Nodes, numbering: _Numbering) -> int:
    """How many nodes move, or the complement of a fault's number. `left` takes the new numbers."""
    place, root, n_moved = numbering.place, 0, 0
    for tree in range(len(nodes.sizes)):
        size, first = nodes.sizes[tree], numbering.first_node[tree]
        place[root], end, are_neighbours = first, first + 1, True
        for node in range(root, root + size):  # Children are numbered in the order of the splits.
            left, right = root + nodes.left[node], root + nodes.right[node]
            if left >= root:
                if max(left, right) >= root + size or right < root:
                    return ~0
                if min(left, right) <= node:
                    return ~1
                if not 0 <= nodes.feature[node] < numbering.n_columns:
                    return ~2
                if place[node] < 0:
                    return ~3
                if max(place[left], place[right]) >= 0 or left == right:
                    return ~4
                place[left], place[right] = end, end + 1
                end += 2
                are_neighbours &= right == left + 1
        if are_neighbours:  # Then they can keep their order.
            end = first
            for node in range(root, root + size):
                if place[node] >= 0:
                    place[node] = end
                    end += 1
        for node in range(root, root + size):
            n_moved += place[node] != node
            _settle(nodes, node, place[root + max(nodes.left[node], 0)] - first)
        numbering.first_node[tree + 1] = end
        root += size
    return n_moved


@kernel
def _settle(nodes: Nodes, node: int, left: int) -> None:
    """Clear what a leaf does not have, which a `left` of 0 marks."""
    is_split = left > 0
    feature, threshold, gain = nodes.feature[node], nodes.threshold[node], nodes.gain[node]
    nodes.left[node] = left
    nodes.feature[node] = feature | (is_split - 1)
    nodes.threshold[node] = _keep_if(is_split, threshold)
    nodes.missing_left[node] &= is_split
    nodes.gain[node] = _keep_if(is_split, _make_finite(gain))
    nodes.cover[node] = _make_finite(nodes.cover[node])


@kernel
def _keep_if(is_kept: bool, number: float) -> float:
    """Or else zero, with no branch to mispredict."""
    return reinterpret(reinterpret(number, np.int64) & -np.int64(is_kept), np.float64)  # type: ignore[no-any-return]


@kernel
def _make_finite(number: float) -> float:
    return min(max(number, -_LARGEST), _LARGEST) if number == number else 0.0


@task
def _average(_: int, __: int, means: _Means) -> int:
    cover, value = means.leaf_cover, means.value
    for tree in range(len(means.first_node) - 1):
        root = means.first_node[tree]
        for node in range(means.first_node[tree + 1] - 1, root - 1, -1):
            left = root + means.left[node]
            if left > root:
                cover[node] = cover[left] + cover[left + 1]
                for i in range(value.shape[1]):
                    total = cover[left] * value[left, i] + cover[left + 1] * value[left + 1, i]
                    mean = total / cover[node]
                    value[node, i] = mean if abs(mean) <= _LARGEST else 0.0
    return 0

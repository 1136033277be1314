"""The arrays of XGBoost's trees, read into a forest."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.model.forest import LEAF, Forest
from bosky.model.formats.documents import Document, get, get_count, get_floats, get_integers
from bosky.model.formats.float32 import to_thresholds
from bosky.model.formats.nodes import (
    Floats,
    Indices,
    Nodes,
    assemble,
    average_leaves,
    require,
    starts_of,
    sum_leaves,
)
from bosky.model.formats.xgboost_columns import MAX_CODE


class RightSets(NamedTuple):
    """At the category split `owners[i]`, which is one of `nodes`, `codes[i]` goes right."""

    nodes: Indices
    owners: Indices
    codes: Indices


def read_trees(trees: list[Document], n_columns: int, n_outputs: int) -> tuple[Forest, RightSets]:
    """The forest still lacks its outputs, weights and category sets."""
    if not trees:
        return Forest.empty(), RightSets(*np.empty((3, 0), np.int64))
    headers = [get(tree, "tree_param", dict) for tree in trees]
    sizes = [get_count(header, "num_nodes", 2**31 - 1) for header in headers]
    widths = {get_count(header, "size_leaf_vector", n_outputs) or 1 for header in headers}
    require(len(widths) == 1, "trees with and without vector leaves cannot be mixed")
    width = widths.pop()

    def join(key: str, read: Any, dtype: Any) -> NDArray[Any]:
        parts = [read(tree, key) for tree in trees]
        require(list(map(len, parts)) == sizes, f"{key!r} must have an entry for each node")
        with np.errstate(all="ignore"):
            return np.concatenate(parts, dtype=dtype, casting="unsafe")

    left = join("left_children", get_integers, np.int64)
    conditions = join("split_conditions", get_floats, np.float32)
    has_statistics = width == 1 or "sum_hessian" in trees[0]  # Vector leaves do from 3.2 on.
    cover, gain = (
        join(key, get_floats, np.float32) if has_statistics else np.zeros(len(left))
        for key in ("sum_hessian", "loss_changes")
    )
    right = join("right_children", get_integers, np.int64)
    threshold = np.zeros(len(left))
    threshold[left >= 0] = to_thresholds(conditions[left >= 0])
    with np.errstate(all="ignore"):
        vectors = conditions[:, None] if width == 1 else _read_vectors(trees, left, right, width)
        nodes = Nodes(
            sizes=np.array(sizes),
            left=left,
            right=right,
            feature=join("split_indices", get_integers, np.int64),
            threshold=threshold,
            missing_left=join("default_left", get_integers, np.bool_),
            value=vectors.astype(np.float32).astype(np.float64),
            cover=cover.astype(np.float64),
            gain=gain.astype(np.float64),
        )
    forest, place = assemble(nodes, n_columns)
    if not has_statistics:
        forest = forest._replace(cover=sum_leaves(forest, np.ones((len(forest.left), 1)))[:, 0])
    # XGBoost's values at splits lack the learning rate.
    return average_leaves(forest), _read_sets(trees, sizes, forest, place)


def _read_vectors(trees: list[Document], left: Indices, right: Indices, width: int) -> Floats:
    parts, start = [], 0
    for tree in trees:
        size = len(tree["left_children"])
        own, start = slice(start, start + size), start + size
        # From 3.2 on, a leaf's right child is its row in an array of its own.
        has_rows = "leaf_weights" in tree
        values = get_floats(tree, "leaf_weights" if has_rows else "base_weights")
        rows = np.where(left[own] < 0, right[own], 0) if has_rows else np.arange(size)
        n_rows = len(values) // width
        require(
            size <= 2 * n_rows and 0 <= rows.min() <= rows.max() < n_rows, "a leaf has no value"
        )
        parts.append(values[: n_rows * width].reshape(n_rows, width)[rows])
    return np.concatenate(parts, dtype=np.float64)


def _read_sets(
    trees: list[Document], sizes: list[int], forest: Forest, place: Indices
) -> RightSets:
    all_nodes, all_counts, all_codes = ([np.empty(0, np.int64)] for _ in range(3))
    for tree, size, root in zip(trees, sizes, starts_of(np.array(sizes))):
        if "split_type" not in tree:
            continue
        marked = np.flatnonzero(get_integers(tree, "split_type"))
        if len(marked) == 0:
            continue
        nodes, starts, counts, codes = (
            get_integers(tree, f"categories{suffix}").astype(np.int64)
            for suffix in ("_nodes", "_segments", "_sizes", "")
        )
        fits = marked[-1] < size and np.array_equal(nodes, marked) and len(counts) == len(nodes)
        require(fits, "the category splits of a tree do not match its split types")
        is_whole = 0 < counts.min() <= counts.max() <= len(codes) == counts.sum()
        require(
            is_whole and np.array_equal(starts, starts_of(counts)[:-1]), "a set is out of range"
        )
        all_nodes.append(place[root + nodes])
        all_counts.append(counts)
        all_codes.append(codes)
    nodes, counts, codes = map(np.concatenate, (all_nodes, all_counts, all_codes))
    require(((codes >= 0) & (codes <= MAX_CODE)).all(), "a category is out of range")
    is_live = (nodes >= 0) & (forest.feature[nodes] != LEAF)  # Pruning leaves sets behind.
    owners = np.repeat(nodes[is_live], counts[is_live])
    return RightSets(nodes[is_live], owners, codes[np.repeat(is_live, counts)])

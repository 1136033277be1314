"""The arrays of XGBoost's trees, read into a forest."""

from typing import NamedTuple

import numpy as np

from bosky.model.forest import LEAF, Forest
from bosky.model.formats.float32 import to_thresholds
from bosky.model.formats.lists import Lists
from bosky.model.formats.nodes import (
    Floats,
    Indices,
    Nodes,
    assemble,
    average_leaves,
    count_leaves,
    require,
    starts_of,
)
from bosky.model.formats.xgboost_columns import MAX_CODE


class RightSets(NamedTuple):
    """At the category split `owners[i]`, which is one of `nodes`, `codes[i]` goes right."""

    nodes: Indices
    owners: Indices
    codes: Indices


_NO_SETS = RightSets(*np.empty((3, 0), np.int64))


def read_trees(trees: Lists, n_columns: int, n_outputs: int) -> tuple[Forest, RightSets]:
    """The forest still lacks its outputs, weights and category sets."""
    if not trees.n_trees:
        return Forest.empty(), _NO_SETS
    sizes, widths = trees.read(["num_nodes", "size_leaf_vector"], 1, np.int32)
    require(sizes.min() > 0, "a tree has no nodes")
    narrowest, width = int(widths.min()), max(int(widths.max()), 1)
    require(narrowest >= 0 and width <= n_outputs, f"leaves must hold at most {n_outputs} values")
    require(max(narrowest, 1) == width, "trees with and without vector leaves cannot be mixed")

    keys = ["left_children", "right_children", "split_indices", "default_left"]
    left, right, feature, missing_left = trees.read(keys, sizes, np.int32)
    has_statistics = width == 1 or trees.has("sum_hessian")[0]  # Vector leaves do from 3.2 on.
    keys = ["split_conditions", *["sum_hessian", "loss_changes"] * int(has_statistics)]
    conditions, *statistics = trees.read(keys, sizes, np.float32)
    cover, gain = statistics or np.zeros((2, len(left)))
    threshold = to_thresholds(conditions)
    value = conditions[:, None] if width == 1 else _read_vectors(trees, sizes, left, right, width)
    nodes = Nodes(sizes, left, right, feature, threshold, missing_left, value, cover, gain)
    forest, place = assemble(nodes, n_columns)
    if not has_statistics:
        forest = forest._replace(cover=count_leaves(forest))
    # XGBoost's values at splits lack the learning rate.
    return average_leaves(forest), _read_sets(trees, sizes, forest, place)


def _read_vectors(
    trees: Lists, sizes: Indices, left: Indices, right: Indices, width: int
) -> Floats:
    # From 3.2 on, a leaf's right child is its row in an array of its own.
    has_rows = trees.has("leaf_weights")[0]
    key = "leaf_weights" if has_rows else "base_weights"
    n_rows = trees.count(key) // width
    own = np.arange(len(left)) - starts_of(sizes)[:-1].repeat(sizes)
    rows = np.where(left < 0, right, 0) if has_rows else own
    is_found = (rows >= 0) & (rows < n_rows.repeat(sizes))
    require((sizes <= 2 * n_rows).all() and is_found.all(), "a leaf has no value")
    values = trees.read([key], trees.count(key), np.float32)[0]
    firsts = starts_of(trees.count(key))[:-1].repeat(sizes) + rows.astype(np.int64) * width
    return np.asarray(values[firsts[:, None] + np.arange(width)])


def _read_sets(trees: Lists, sizes: Indices, forest: Forest, place: Indices) -> RightSets:
    (kinds,) = trees.read(["split_type"], sizes * trees.has("split_type"), np.int32)
    if not kinds.any():
        return _NO_SETS
    require(len(kinds) == len(place), "only some trees have split types")
    marked, roots = np.flatnonzero(kinds), starts_of(sizes)
    n_sets = np.diff(marked.searchsorted(roots))
    trees, roots, n_sets = trees.take(n_sets > 0), roots[:-1][n_sets > 0], n_sets[n_sets > 0]
    keys = ["categories_nodes", "categories_segments", "categories_sizes"]
    nodes, starts, counts = trees.read(keys, n_sets, np.int32)
    fits = np.array_equal(nodes + roots.repeat(n_sets), marked)
    require(fits, "the category splits of a tree do not match its split types")
    n_codes = trees.count("categories")
    bounds = np.append(starts + starts_of(n_codes)[:-1].repeat(n_sets), n_codes.sum())
    is_whole = counts.min() > 0 and not starts[starts_of(n_sets)[:-1]].any()
    require(is_whole and np.array_equal(bounds, starts_of(counts)), "a set is out of range")
    codes = trees.read(["categories"], n_codes, np.int32)[0].astype(np.int64)
    require(((codes >= 0) & (codes <= MAX_CODE)).all(), "a category is out of range")
    nodes = place[marked]
    is_live = (nodes >= 0) & (forest.feature[nodes] != LEAF)  # Pruning leaves sets behind.
    owners = np.repeat(nodes[is_live], counts[is_live])
    return RightSets(nodes[is_live], owners, codes[np.repeat(is_live, counts)])

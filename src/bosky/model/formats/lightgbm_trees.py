"""The lists of LightGBM's trees, read into a forest."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.model.children import ORPHAN, OUT_OF_RANGE
from bosky.model.forest import Forest
from bosky.model.formats.lists import Lists
from bosky.model.formats.nodes import Floats, Indices, Nodes, assemble, require, starts_of
from bosky.model.formats.sets import list_bits

_ZERO = float(np.float32(1e-35))  # LightGBM reads anything this small as zero.
_NO_MISSING, _ZERO_IS_MISSING, _NAN_IS_MISSING = range(3)


class Trees(NamedTuple):
    forest: Forest  # Without its outputs, weights and category sets.
    zero_is_missing: bool
    # At the category split `owners[i]`, which is one of `set_nodes`, `codes[i]` goes left.
    set_nodes: Indices
    owners: Indices
    codes: Indices


def read_trees(trees: Lists, n_columns: int) -> Trees:
    is_linear = trees.read(["is_linear"], trees.has("is_linear"), np.int32).any()
    require(not is_linear, "linear trees (linear_tree=true) are not supported")
    n_leaves = trees.read(["num_leaves"], 1, np.int32)[0].astype(np.int64)
    require((n_leaves > 0).all(), "a tree has no nodes")
    n_splits = n_leaves - 1
    keys = ["left_child", "right_child", "split_feature", "decision_type"]
    left, right, feature, decision = trees.read(keys, n_splits, np.int32)
    # Covers are rows, and not hessians, as in LightGBM's SHAP values.
    keys = ["threshold", "split_gain", "internal_value", "internal_count"]
    given, gain, value, cover = trees.read(keys, n_splits, np.float64)
    (leaf_values,) = trees.read(["leaf_value"], n_leaves, np.float64)

    # In each tree the splits come first, and then the leaves.
    is_split = np.tile([True, False], trees.n_trees).repeat(np.stack([n_splits, n_leaves], 1).flat)
    is_leaf = ~is_split

    def spread(splits: NDArray[Any], leaves: Any = 0) -> NDArray[Any]:
        joined = np.empty(len(is_split), splits.dtype)
        joined[is_split], joined[is_leaf] = splits, leaves
        return joined

    first_leaf = n_splits.astype(np.int32).repeat(n_splits)
    left, right = (child + (child < 0) * (first_leaf - 2 * child - 1) for child in (left, right))
    require(left.min(initial=0) >= 0, OUT_OF_RANGE)
    is_set = decision & 1 == 1
    threshold, is_tiny = given.copy(), np.abs(given) <= _ZERO
    threshold[is_tiny] = _beside_zero(given[is_tiny])
    missing_left, zero_is_missing = _route_missing(decision, threshold, is_set)
    nodes = Nodes(
        sizes=n_splits + n_leaves,
        left=spread(left, -1),
        right=spread(right),
        feature=spread(feature),
        threshold=spread(threshold),
        missing_left=spread(missing_left),
        value=spread(value, leaf_values)[:, None],
        cover=spread(cover, _count_rows(trees, n_leaves)),
        gain=spread(gain),
    )
    forest, place = assemble(nodes, n_columns)
    require(len(place) == len(forest.left), ORPHAN)
    with_sets = np.flatnonzero(is_set)
    owners = starts_of(n_splits).searchsorted(with_sets, "right") - 1
    set_nodes = place[with_sets + starts_of(n_leaves)[owners]]
    sets, codes = _read_sets(trees, owners, given[with_sets])
    return Trees(forest, zero_is_missing, set_nodes, set_nodes[sets], codes)


def _beside_zero(thresholds: Floats) -> Floats:
    return np.where(thresholds < 0, np.nextafter(-_ZERO, -1), _ZERO)


def _count_rows(trees: Lists, n_leaves: Indices) -> Floats:
    is_counted = (n_leaves > 1) | (trees.count("leaf_count") > 0)  # Some releases skip a lone leaf.
    counts = np.ones(n_leaves.sum())
    (given,) = trees.read(["leaf_count"], n_leaves * is_counted, np.float64)
    counts[is_counted.repeat(n_leaves)] = given
    return counts


def _route_missing(
    decision: Indices, threshold: Floats, is_set: NDArray[np.bool_]
) -> tuple[NDArray[np.bool_], bool]:
    """Whether NaN goes left at each split, and whether zero has to count as missing."""
    kind, zero_left = decision >> 2, threshold >= 0
    require(((kind >= 0) & (kind <= _NAN_IS_MISSING)).all(), "a decision_type is not known")
    # With no missing type, NaN is read as zero.
    is_told = kind != _NO_MISSING
    missing_left = (is_told & (decision & 2 > 0) | ~is_told & zero_left) & ~is_set
    matters = (missing_left != zero_left) & ~is_set
    zero_is_missing = bool((matters & (kind == _ZERO_IS_MISSING)).any())
    is_mixed = zero_is_missing and (matters & (kind == _NAN_IS_MISSING)).any()
    require(not is_mixed, "trees with and without zero_as_missing cannot be mixed")
    return missing_left, zero_is_missing


def _read_sets(trees: Lists, owners: Indices, numbers: Floats) -> tuple[Indices, Indices]:
    """Each listed code, after the number of its set. Sets come in the order of their splits."""
    if not len(owners):
        return owners, owners
    counts = np.bincount(owners, minlength=trees.n_trees)
    ordinals = np.arange(len(owners)) - starts_of(counts)[owners]
    require(np.array_equal(numbers, ordinals), "a category split does not have a set of its own")
    trees, counts = trees.take(counts > 0), counts[counts > 0]
    bounds = trees.read(["cat_boundaries"], counts + 1, np.int32)[0].astype(np.int64)
    firsts = starts_of(counts + 1)
    sizes = np.delete(np.diff(bounds), firsts[1:-1] - 1)
    require((sizes >= 0).all() and not bounds[firsts[:-1]].any(), "a set is out of range")
    (words,) = trees.read(["cat_threshold"], bounds[firsts[1:] - 1], np.float64)
    is_word = (words >= 0) & (words < 2**32) & (words == np.floor(words))
    require(is_word.all(), "'cat_threshold' must hold words of 32 bits")
    bits, starts = list_bits(words.astype(np.uint32)), 32 * starts_of(sizes)
    sets = starts.searchsorted(bits, "right") - 1
    return sets, bits - starts[sets]

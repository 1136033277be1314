"""The blocks of text that hold LightGBM's trees, read into a forest."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.model.forest import Forest
from bosky.model.formats.documents import get, get_count
from bosky.model.formats.nodes import Floats, Indices, Nodes, assemble, require, starts_of
from bosky.model.formats.sets import list_bits

Block = dict[str, str]

_ZERO = float(np.float32(1e-35))  # LightGBM reads anything this small as zero.
_NO_MISSING, _ZERO_IS_MISSING, _NAN_IS_MISSING = range(3)


class Trees(NamedTuple):
    forest: Forest  # Without its outputs, weights and category sets.
    zero_is_missing: bool
    # At the category split `owners[i]`, which is one of `set_nodes`, `codes[i]` goes left.
    set_nodes: Indices
    owners: Indices
    codes: Indices


def read_trees(blocks: list[Block], n_columns: int) -> Trees:
    is_linear = any(block.get("is_linear", "0") != "0" for block in blocks)
    require(not is_linear, "linear trees (linear_tree=true) are not supported")
    n_leaves = np.array([get_count(block, "num_leaves", 2**30) for block in blocks], np.int64)
    require((n_leaves > 0).all(), "a tree has no nodes")
    n_splits = n_leaves - 1

    def at_splits(key: str, dtype: Any = np.int64) -> NDArray[Any]:
        return _read_numbers(blocks, key, n_splits, dtype)

    # In each tree the splits come first, and then the leaves.
    leaf_values = _read_numbers(blocks, "leaf_value", n_leaves, np.float64)
    is_split = np.tile([True, False], len(blocks)).repeat(np.c_[n_splits, n_leaves].reshape(-1))

    def spread(splits: NDArray[Any], leaves: Any = 0) -> NDArray[Any]:
        joined = np.empty(len(is_split), splits.dtype)
        joined[is_split], joined[~is_split] = splits, leaves
        return joined

    left, right = (
        np.where(child < 0, n_splits.repeat(n_splits) + ~child, child)
        for child in (at_splits("left_child", np.int32), at_splits("right_child", np.int32))
    )
    decision, given = at_splits("decision_type"), at_splits("threshold", np.float64)
    is_set = decision & 1 == 1
    threshold = np.where(np.abs(given) <= _ZERO, _beside_zero(given), given)
    missing_left, zero_is_missing = _route_missing(decision, threshold, is_set)
    nodes = Nodes(
        sizes=n_splits + n_leaves,
        left=spread(left, -1),
        right=spread(right),
        feature=spread(at_splits("split_feature")),
        threshold=spread(threshold),
        missing_left=spread(missing_left),
        value=spread(at_splits("internal_value", np.float64), leaf_values)[:, None],
        # Rows, and not hessians, as in LightGBM's SHAP values.
        cover=spread(at_splits("internal_count"), _count_rows(blocks, n_leaves)).astype(np.float64),
        gain=spread(at_splits("split_gain", np.float64)),
    )
    forest, place = assemble(nodes, n_columns)
    require((place >= 0).all(), "a node has no parent")
    set_nodes = place[is_split][is_set]
    trees = np.arange(len(blocks)).repeat(n_splits)[is_set]
    sets, codes = _read_sets(blocks, trees, given[is_set])
    return Trees(forest, zero_is_missing, set_nodes, set_nodes[sets], codes)


def _beside_zero(thresholds: Floats) -> Floats:
    return np.where(thresholds < 0, np.nextafter(-_ZERO, -1), _ZERO)


def _count_rows(blocks: list[Block], n_leaves: Indices) -> NDArray[Any]:
    # Some releases give a tree of one leaf no count.
    counts = [{"leaf_count": block.get("leaf_count") or "1"} for block in blocks]
    return _read_numbers(counts, "leaf_count", n_leaves, np.int64)


def _route_missing(
    decision: Indices, threshold: Floats, is_set: NDArray[np.bool_]
) -> tuple[NDArray[np.bool_], bool]:
    """Whether NaN goes left at each split, and whether zero has to count as missing."""
    kind, zero_left = decision >> 2, threshold >= 0
    require(((kind >= 0) & (kind <= _NAN_IS_MISSING)).all(), "a decision_type is not known")
    # With no missing type, NaN is read as zero.
    missing_left = np.where(kind == _NO_MISSING, zero_left, decision & 2 > 0) & ~is_set
    kinds = kind[(missing_left != zero_left) & ~is_set]
    zero_is_missing = _ZERO_IS_MISSING in kinds
    is_mixed = zero_is_missing and _NAN_IS_MISSING in kinds
    require(not is_mixed, "trees with and without zero_as_missing cannot be mixed")
    return missing_left, zero_is_missing


def _read_sets(blocks: list[Block], trees: Indices, numbers: Floats) -> tuple[Indices, Indices]:
    """Each listed code, after the number of its set. Sets come in the order of their splits."""
    counts = np.bincount(trees, minlength=len(blocks))
    ordinals = np.arange(len(trees)) - starts_of(counts)[trees]
    require(np.array_equal(numbers, ordinals), "a category split does not have a set of its own")
    blocks, counts = [blocks[tree] for tree in np.flatnonzero(counts)], counts[counts > 0]
    bounds = _read_numbers(blocks, "cat_boundaries", counts + 1, np.int32).astype(np.int64)
    firsts = starts_of(counts + 1)
    sizes = np.delete(np.diff(bounds), firsts[1:-1] - 1)
    require((sizes >= 0).all() and not bounds[firsts[:-1]].any(), "a set is out of range")
    bits = list_bits(_read_numbers(blocks, "cat_threshold", bounds[firsts[1:] - 1], np.uint32))
    starts = 32 * starts_of(sizes)
    sets = starts.searchsorted(bits, "right") - 1
    return sets, bits - starts[sets]


def _read_numbers(blocks: list[Block], key: str, counts: Indices, dtype: Any) -> NDArray[Any]:
    """One line of every tree, joined."""
    lines = [get(block, key, str, "") for block in blocks]
    found = [line.count(" ") + bool(line) for line in lines]
    require(found == counts.tolist(), f"a tree's {key!r} has the wrong number of entries")
    if not any(found):
        return np.empty(0, dtype)
    try:
        text = " ".join(filter(None, lines))
        return np.loadtxt([text], dtype, comments=None, delimiter=" ", ndmin=1)
    except ValueError:
        raise ValueError(f"a tree's {key!r} holds something other than its numbers") from None

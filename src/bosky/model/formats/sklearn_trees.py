"""The node arrays of scikit-learn's two kinds of tree, read into a forest."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.data.schema import Schema
from bosky.model.forest import Forest
from bosky.model.formats.float32 import to_conditions, to_thresholds
from bosky.model.formats.nodes import (
    Floats,
    Indices,
    Nodes,
    assemble,
    average_leaves,
    group_by,
    starts_of,
)
from bosky.model.formats.sets import add_sets, list_bits

_BITSET, _HASH = 1, 2  # The kinds of category split, from scikit-learn 1.10 on.
_SET_BITS = 256


def read_trees(
    trees: list[Any], values: list[Floats], schema: Schema, columns: list[Indices] | None = None
) -> Forest:
    """From `Tree` objects, their nodes' values, and the columns that each one was given."""
    sizes = np.array([tree.node_count for tree in trees])

    def join(name: str) -> NDArray[Any]:
        return np.concatenate([getattr(tree, name) for tree in trees])

    left, right, threshold = join("children_left"), join("children_right"), join("threshold")
    feature, cover = join("feature"), join("weighted_n_node_samples")
    if columns is not None:
        feature = np.concatenate([own[t.feature.clip(0)] for t, own in zip(trees, columns)])
    splits = np.flatnonzero(left >= 0)
    roots = starts_of(sizes)[:-1].repeat(sizes)[splits]
    risk, gain = cover * join("impurity"), np.zeros(len(left))
    gain[splits] = risk[splits] - risk[roots + left[splits]] - risk[roots + right[splits]]
    # These trees round their input to float32.
    finite = splits[np.isfinite(threshold[splits])]
    threshold[finite] = to_thresholds(to_conditions(threshold[finite]))
    has_sets = any(column.is_category for column in schema.columns)
    kinds = join("split_kind") if has_sets else np.zeros(len(left))
    threshold[kinds > 0] = 0
    missing_left, value = join("missing_go_to_left"), np.concatenate(values)
    nodes = Nodes(sizes, left, right, feature, threshold, missing_left, value, cover, gain)
    forest, place = assemble(nodes, len(schema))
    if not has_sets:
        return forest

    words = join("_left_cat_bitset")
    listing, hashing = np.flatnonzero(kinds == _BITSET), np.flatnonzero(kinds == _HASH)
    sets, codes = np.divmod(list_bits(words[listing].reshape(-1)), _SET_BITS)
    pairs = [(listing[sets], codes)]
    for column, own in group_by(feature[hashing]).items():
        levels = np.arange(len(schema.columns[column].levels), dtype=np.uint32)
        sets, codes = np.nonzero(_mix(words[hashing[own], :1] ^ levels) & 1)
        pairs.append((hashing[own][sets], codes))
    owners, codes = map(np.concatenate, zip(*pairs))
    return add_sets(forest, schema, place[kinds > 0], place[owners], codes, left=True)


def _mix(bits: NDArray[np.uint32]) -> NDArray[np.uint32]:
    """The hash (lowbias32) by which a random split sends each level its way."""
    for shift, factor in (16, 0x7FEB352D), (15, 0x846CA68B), (16, 1):
        bits = (bits ^ (bits >> np.uint32(shift))) * np.uint32(factor)
    return bits


def read_predictors(predictors: list[Any], schema: Schema) -> Forest:
    """From the trees of a histogram booster, which numbers the categories before other columns."""
    records = np.concatenate([predictor.nodes for predictor in predictors])
    order = np.argsort([not column.is_category for column in schema.columns], kind="stable")
    is_split = records["is_leaf"] == 0
    nodes = Nodes(
        sizes=np.array([len(predictor.nodes) for predictor in predictors]),
        left=np.where(is_split, records["left"].astype(np.int64), -1),
        right=records["right"],
        feature=order[records["feature_idx"]],
        threshold=records["num_threshold"],
        missing_left=records["missing_go_to_left"],
        value=records["value"][:, None],
        cover=records["count"].astype(np.float64),
        gain=records["gain"],
    )
    forest, place = assemble(nodes, len(schema))
    listing = np.flatnonzero(is_split & (records["is_categorical"] != 0))
    tables = [predictor.raw_left_cat_bitsets for predictor in predictors]
    firsts = starts_of(np.array(list(map(len, tables))))[:-1].repeat(nodes.sizes)
    words = np.concatenate(tables)[firsts[listing] + records["bitset_idx"][listing]]
    sets, codes = np.divmod(list_bits(words.reshape(-1)), _SET_BITS)
    forest = add_sets(forest, schema, place[listing], place[listing[sets]], codes, left=True)
    return average_leaves(forest)  # The values at splits lack the learning rate.

"""A forest as the arrays of XGBoost's trees."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.data.schema import Schema
from bosky.model.forest import LEAF, Forest
from bosky.model.formats.documents import Document
from bosky.model.formats.float32 import choose_conditions
from bosky.model.formats.nodes import Indices, find_children, starts_of
from bosky.model.formats.sets import tabulate_splits

LARGEST = float(np.finfo(np.float32).max)

_NO_PARENT = 2**31 - 1


def write_trees(forest: Forest, schema: Schema, codes: dict[int, Indices]) -> list[Document]:
    is_leaf, is_vector = forest.feature == LEAF, forest.width > 1
    splits, lefts = find_children(forest)
    roots = np.repeat(forest.first_node[:-1], np.diff(forest.first_node))
    parents = np.full(len(is_leaf), -1 if is_vector else _NO_PARENT, np.int32)
    parents[lefts] = parents[lefts + 1] = splits - roots[splits]
    values = forest.value.astype(np.float32)
    conditions = values[:, 0].copy()
    conditions[splits] = choose_conditions(forest.threshold[splits])
    leaves_before = starts_of(is_leaf)
    right_of_leaf = leaves_before[:-1] - leaves_before[roots] if is_vector else -1
    sets = _list_right_codes(forest, schema, codes)
    split_type = np.zeros(len(is_leaf), np.uint8)
    split_type[list(sets)] = 1
    arrays: dict[str, NDArray[Any]] = {
        "base_weights": values,
        "default_left": (forest.missing_left & ~is_leaf).view(np.uint8),
        "left_children": np.where(is_leaf, -1, forest.left),
        "loss_changes": forest.gain.clip(-LARGEST, LARGEST).astype(np.float32),
        "parents": parents,
        "right_children": np.where(is_leaf, right_of_leaf, forest.left + 1).astype(np.int32),
        "split_conditions": conditions,
        "split_indices": np.maximum(forest.feature, 0),
        "split_type": split_type,
        "sum_hessian": forest.cover.clip(-LARGEST, LARGEST).astype(np.float32),
    }
    trees = []
    for index, (start, end) in enumerate(pairwise(forest.first_node.tolist())):
        tree: Document = {key: array[start:end].reshape(-1) for key, array in arrays.items()}
        if is_vector:
            tree["leaf_weights"] = values[start:end][is_leaf[start:end]].reshape(-1)
        nodes = np.flatnonzero(tree["split_type"])
        listed = [sets[node] for node in (start + nodes).tolist()]
        sizes = np.array(list(map(len, listed)), np.int64)
        tree["categories"] = np.concatenate([np.empty(0, np.int32), *listed])
        tree["categories_nodes"] = nodes.astype(np.int32)
        tree["categories_segments"] = sizes.cumsum() - sizes
        tree["categories_sizes"] = sizes
        tree["id"] = index
        tree["tree_param"] = {
            "num_deleted": "0",
            "num_feature": str(len(schema)),
            "num_nodes": str(end - start),
            "size_leaf_vector": str(forest.width),
        }
        trees.append(tree)
    return trees


def _list_right_codes(
    forest: Forest, schema: Schema, codes: dict[int, Indices]
) -> dict[int, NDArray[np.int32]]:
    """For each split of a category, XGBoost's codes of the levels that go right."""
    sets: dict[int, NDArray[np.int32]] = {}
    for column, nodes, goes_left in tabulate_splits(forest, schema):
        # XGBoost refuses an empty set, so that holds a code of no level.
        own = np.append(codes[column], codes[column].max(initial=-1) + 1).astype(np.int32)
        goes_right = np.column_stack([~goes_left, goes_left.all(axis=1)])
        sets.update(zip(nodes.tolist(), map(own.compress, goes_right)))
    return sets

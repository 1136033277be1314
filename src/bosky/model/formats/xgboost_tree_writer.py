"""A forest as the arrays of XGBoost's trees."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.data.schema import Schema
from bosky.model.forest import Forest
from bosky.model.formats.float32 import choose_conditions
from bosky.model.formats.nodes import Indices, starts_of
from bosky.model.formats.sets import tabulate_splits
from bosky.model.formats.templates import Each, Objects, Ragged
from bosky.runtime.compiler import task
from bosky.runtime.team import Call

LARGEST = float(np.finfo(np.float32).max)

_NO_PARENT = 2**31 - 1


class _Arrays(NamedTuple):
    """Under XGBoost's names."""

    left_children: NDArray[np.int32]
    right_children: NDArray[np.int32]
    parents: NDArray[np.int32]
    split_indices: NDArray[np.int32]
    loss_changes: NDArray[np.float32]
    sum_hessian: NDArray[np.float32]
    split_conditions: NDArray[np.float32]  # Those of the splits are there already.
    default_left: NDArray[np.uint8]


def write_trees(forest: Forest, schema: Schema, codes: dict[int, Indices]) -> Objects:
    forest = Forest._make(map(np.ascontiguousarray, forest))
    first, n_nodes = forest.first_node, len(forest.left)
    integers, floats = np.empty((4, n_nodes), np.int32), np.empty((2, n_nodes), np.float32)
    conditions = choose_conditions(forest.threshold)
    arrays = _Arrays._make([*integers, *floats, conditions, np.empty(n_nodes, np.uint8)])
    Call(_fill, forest, arrays, is_long=True)()
    values = forest.value.astype(np.float32)
    tree: dict[str, Any] = {key: Ragged(own, first) for key, own in arrays._asdict().items()}
    tree |= _write_sets(forest, schema, codes)
    tree["base_weights"] = Ragged(values.reshape(-1), first * forest.width)
    if forest.width > 1:
        is_leaf = forest.left == 0
        first_value = starts_of(is_leaf)[first] * forest.width
        tree["leaf_weights"] = Ragged(values[is_leaf].reshape(-1), first_value)
    tree["id"] = Each(range(forest.n_trees))
    tree["tree_param"] = {
        "num_deleted": "0",
        "num_feature": str(len(schema)),
        "num_nodes": Each(np.diff(first).tolist(), is_text=True),
        "size_leaf_vector": str(forest.width),
    }
    return Objects(forest.n_trees, dict(sorted(tree.items())))


def _write_sets(forest: Forest, schema: Schema, codes: dict[int, Indices]) -> dict[str, Ragged]:
    """For each split of a category, XGBoost's codes of the levels that go right."""
    sets: dict[int, NDArray[np.int32]] = {}
    for column, nodes, goes_left in tabulate_splits(forest, schema):
        # XGBoost refuses an empty set, so that holds a code of no level.
        own = np.append(codes[column], codes[column].max(initial=-1) + 1).astype(np.int32)
        goes_right = np.column_stack([~goes_left, goes_left.all(axis=1)])
        sets.update(zip(nodes.tolist(), map(own.compress, goes_right)))
    nodes = np.array(sorted(sets), np.int64)
    listed = [sets[node] for node in nodes.tolist()]
    sizes = np.array(list(map(len, listed)), np.int64)
    first_set, starts = nodes.searchsorted(forest.first_node), starts_of(sizes)
    trees = np.arange(forest.n_trees).repeat(np.diff(first_set))
    split_type = np.zeros(len(forest.left), np.uint8)
    split_type[nodes] = 1
    return {
        "categories": Ragged(np.concatenate([np.empty(0, np.int32), *listed]), starts[first_set]),
        "categories_nodes": Ragged((nodes - forest.first_node[trees]).astype(np.int32), first_set),
        "categories_segments": Ragged(starts[:-1] - starts[first_set[trees]], first_set),
        "categories_sizes": Ragged(sizes, first_set),
        "split_type": Ragged(split_type, forest.first_node),
    }


@task
def _fill(_: int, __: int, forest: Forest, arrays: _Arrays) -> int:
    is_vector = forest.value.shape[1] > 1
    for tree in range(len(forest.output)):
        root, n_leaves = forest.first_node[tree], 0
        for node in range(root, forest.first_node[tree + 1]):
            left = forest.left[node]
            is_leaf = left == 0
            arrays.left_children[node] = left - is_leaf
            # A vector leaf's right child is its row of values.
            arrays.right_children[node] = left + 1 + is_leaf * (n_leaves - 1 if is_vector else -2)
            arrays.parents[root + left] = arrays.parents[root + left + 1 - is_leaf] = node - root
            n_leaves += is_leaf
        arrays.parents[root] = -1 if is_vector else _NO_PARENT  # Leaves have written there.
    for node in range(len(forest.left)):
        is_leaf = forest.left[node] == 0
        condition, value = arrays.split_conditions[node], np.float32(forest.value[node, 0])
        arrays.split_conditions[node] = value if is_leaf else condition
        arrays.split_indices[node] = max(forest.feature[node], 0)
        arrays.default_left[node] = forest.missing_left[node] & (not is_leaf)
    for node in range(len(forest.left)):
        arrays.loss_changes[node] = min(max(forest.gain[node], -LARGEST), LARGEST)
        arrays.sum_hessian[node] = min(max(forest.cover[node], -LARGEST), LARGEST)
    return 0

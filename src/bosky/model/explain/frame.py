"""A model's trees as a pandas frame, with a row for each node."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosky.model.explain.extras import import_extra
from bosky.model.explain.outputs import name_outputs
from bosky.model.forest import LEAF
from bosky.model.parts import Parts
from bosky.model.text import list_left_levels, write_sides


def tabulate_nodes(model: Parts) -> Any:
    pandas = import_extra("pandas", "to_frame", "pandas")
    forest, columns = model.forest, model.extended_schema.columns
    tree = np.repeat(np.arange(model.n_trees), np.diff(forest.first_node))
    root, is_leaf = forest.first_node[tree], forest.feature == LEAF
    # A leaf's feature, -1, picks the entry that is added at the end.
    names = np.array([column.name for column in columns] + [None], object)
    origins = np.array([np.nan if c.is_category else float(c.origin) for c in columns] + [np.nan])
    conditions, levels = np.full((2, len(tree)), None)
    for node in np.flatnonzero(~is_leaf).tolist():
        conditions[node] = write_sides(model, forest, node)[0]
        if (column := columns[forest.feature[node]]).is_category:
            levels[node] = list_left_levels(forest, node, column)
    values = {"value": forest.value[:, 0]}
    if forest.width > 1:
        is_whole = forest.width == model.n_outputs
        labels = name_outputs(model) if is_whole else list(map(str, range(forest.width)))
        values = {f"value[{label}]": own for label, own in zip(labels, forest.value.T)}
    left = forest.left.astype(np.int64)
    return pandas.DataFrame(
        {
            "tree": tree,
            "node": np.arange(len(tree)) - root,
            "depth": _find_depths(root, left, is_leaf),
            "column": names[forest.feature],
            "condition": conditions,
            "threshold": forest.threshold + origins[forest.feature],
            "levels": levels,
            "missing_left": pandas.arrays.BooleanArray(forest.missing_left, is_leaf),
            "left": pandas.arrays.IntegerArray(left, is_leaf),
            "right": pandas.arrays.IntegerArray(left + 1, is_leaf),
            **values,
            "cover": forest.cover,
            "gain": np.where(is_leaf, np.nan, forest.gain),
            "output": forest.output[tree],
            "tree_weight": forest.weight[tree],
        }
    )


def _find_depths(
    root: NDArray[np.int64], left: NDArray[np.int64], is_leaf: NDArray[np.bool_]
) -> NDArray[np.int64]:
    depths, nodes, depth = np.zeros(len(root), np.int64), np.unique(root), 0
    while len(nodes):
        depths[nodes] = depth
        splits = nodes[~is_leaf[nodes]]
        lefts = root[splits] + left[splits]
        nodes, depth = np.concatenate([lefts, lefts + 1]), depth + 1
    return depths

"""XGBoost's summaries of a model: importances, a table of the nodes, and counts of thresholds."""

from typing import Any

import numpy as np

from bosky.model.explain.extras import import_extra
from bosky.model.explain.sources import sum_over_splits
from bosky.model.forest import LEAF
from bosky.model.model import Model
from bosky.xgb.conventions import XGBoostError
from bosky.xgb.features import CATEGORY
from bosky.xgb.nodes import FeatureMap, list_trees

_IMPORTANCES = ("weight", "gain", "cover", "total_gain", "total_cover")
_COLUMNS = {
    "Tree": "Int64",
    "Target": "Int64",
    "Node": "Int64",
    "ID": "string",
    "Feature": "string",
    "Split": "Float64",
    "Yes": "string",
    "No": "string",
    "Missing": "string",
    "Gain": "Float64",
    "Cover": "Float64",
    "Category": "object",
}


def score_features(model: Model, names: list[str], kind: str) -> dict[str, float]:
    if kind not in _IMPORTANCES:
        raise XGBoostError(f"importance_type must be one of {_IMPORTANCES}, not {kind!r}.")
    scores = counts = sum_over_splits(model, "splits")
    if kind != "weight":
        scores = sum_over_splits(model, kind.removeprefix("total_"))
    if kind in ("gain", "cover"):
        scores = scores / np.maximum(counts, 1)
    return {names[i]: float(np.float32(scores[i])) for i in np.flatnonzero(counts)}


def tabulate_trees(model: Model, features: FeatureMap) -> Any:
    """At a leaf, Gain is its value. A leaf with several values has a row for each."""
    pandas = import_extra("pandas", "trees_to_dataframe", "pandas")
    rows: list[tuple[Any, ...]] = []
    for i, tree in enumerate(list_trees(model, features.types)):
        output = int(model.forest.output[i])
        for number, node in enumerate(tree):
            place = number, f"{i}-{number}"
            if node.feature == LEAF:
                rows += (
                    (i, output + part, *place, "Leaf", *[None] * 4, value, node.cover, None)
                    for part, value in enumerate(node.values)
                )
                continue
            is_set, name = isinstance(node.condition, list), features.names[node.feature]
            split, codes = (None, node.condition) if is_set else (node.condition, None)
            children = (f"{i}-{child}" for child in (*node.branches, node.missing))
            target = output if model.forest.width == 1 else None
            rows.append((i, target, *place, name, split, *children, node.gain, node.cover, codes))
    return pandas.DataFrame(rows, columns=list(_COLUMNS), dtype=object).astype(_COLUMNS)


def count_thresholds(
    model: Model, features: FeatureMap, name: str, bins: int | None, as_pandas: bool
) -> Any:
    column = features.names.index(name) if name in features.names else None
    if column is not None and features.types[column] == CATEGORY:
        raise ValueError(f"{name!r} is categorical, so its splits have no thresholds to count.")
    values = [
        node.condition
        for tree in list_trees(model, features.types)
        for node in tree
        if node.feature == column and isinstance(node.condition, float | int)
    ]
    n_bins = len(set(values)) if bins is None else min(len(set(values)), bins)
    counts, edges = np.histogram(values, max(n_bins, 1))
    table = np.column_stack([edges[1:], counts])[counts > 0]
    if not as_pandas:
        return table
    pandas = import_extra("pandas", "as_pandas=True", "pandas")
    return pandas.DataFrame(table, columns=["SplitValue", "Count"])

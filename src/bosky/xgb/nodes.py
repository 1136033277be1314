"""A model's nodes in XGBoost's terms, for its dumps and tables."""

import math
import os
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bosky.model.forest import LEAF
from bosky.model.formats.float32 import to_conditions
from bosky.model.formats.sets import tabulate_splits
from bosky.model.model import Model
from bosky.xgb.conventions import XGBoostError, reporting
from bosky.xgb.matrix_info import FEATURE_TYPES
from bosky.xgb.tables import default_names, find_named_levels


class FeatureMap(NamedTuple):
    names: list[str]
    types: list[str]


class Node(NamedTuple):
    feature: int  # LEAF at a leaf.
    left: int
    missing: int  # The child that missing values go to.
    # `x < condition` goes left, and the codes in a list go right. An indicator has None.
    condition: float | list[int] | None
    values: list[float]
    gain: float
    cover: float

    @property
    def branches(self) -> tuple[int, int]:
        """The children for yes and for no. To an indicator, no means missing."""
        if self.condition is None:
            return 2 * self.left + 1 - self.missing, self.missing
        is_set = isinstance(self.condition, list)
        return self.left + is_set, self.left + (not is_set)


def read_feature_map(
    path: str | os.PathLike[str], names: list[str] | None, types: list[str] | None, n_columns: int
) -> FeatureMap:
    """The booster's own, unless a file has a line "number name type" for each feature."""
    if os.fspath(path):
        with reporting(OSError):
            lines = Path(path).expanduser().read_text(encoding="utf-8").splitlines()
        rows = [line.split() for line in lines if line.strip()]
        for number, row in enumerate(rows):
            if len(row) != 3 or row[0] != str(number) or row[2] not in FEATURE_TYPES:
                raise XGBoostError(f"Line {number + 1} of {path} must be '{number} name type'.")
        names = ([row[1] for row in rows] + default_names(n_columns)[len(rows) :])[:n_columns]
        types = ([row[2] for row in rows] + ["q"] * n_columns)[:n_columns]
    found = FeatureMap(names or default_names(n_columns), types or ["q"] * n_columns)
    if {*map(len, found)} != {n_columns}:
        raise XGBoostError(f"feature_names and feature_types must have {n_columns} entries.")
    return found


def list_trees(model: Model, types: list[str]) -> Iterator[list[Node]]:
    forest, named = model.forest, find_named_levels(model)
    features = forest.feature.tolist()
    conditions = [  # Adding 0 turns -0 into 0.
        None if feature == LEAF else _by_type(condition, types[feature])
        for feature, condition in zip(features, (to_conditions(forest.threshold) + 0).tolist())
    ]
    listed: list[float | list[int] | None] = [*conditions]
    for column, nodes, goes_left in tabulate_splits(forest, model.schema):
        levels = model.schema.columns[column].levels
        codes = np.arange(len(levels)) if column in named else np.array(levels)
        for node, is_left in zip(nodes.tolist(), goes_left):
            listed[node] = codes[~is_left].tolist()
    missing = forest.left + ~forest.missing_left
    numbers = (x.tolist() for x in (forest.value, forest.gain, forest.cover))
    every = list(map(Node, features, forest.left.tolist(), missing.tolist(), listed, *numbers))
    return (every[start:end] for start, end in pairwise(forest.first_node.tolist()))


def _by_type(condition: float, kind: str) -> float | None:
    if kind == "i":
        return None
    return math.ceil(condition) if kind == "int" and abs(condition) < 2**31 else condition

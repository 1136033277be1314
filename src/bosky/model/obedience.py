"""Whether a model's trees are such as monotone or interaction constraints would have allowed."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from bosky.model.forest import Forest
from bosky.model.model import Model

Nodes = NDArray[np.int64]


def find_unordered(model: Model, directions: Sequence[int]) -> list[str]:
    """The columns with a split below which not all of one side's leaves lie beyond the other's."""
    forest, is_broken = model.forest, np.zeros(len(model.extended_schema), np.bool_)
    signs = np.append(directions, np.zeros(len(model.derived)))
    lowest = forest.value[:, 0] * np.repeat(forest.weight, np.diff(forest.first_node))
    highest = lowest.copy()
    for nodes, left in reversed(list(_splits_by_depth(forest))):
        columns, right = forest.feature[nodes], left + 1
        falls, rises = highest[left] > lowest[right], lowest[left] < highest[right]
        is_broken[columns[(falls & (signs[columns] > 0)) | (rises & (signs[columns] < 0))]] = True
        lowest[nodes] = np.minimum(lowest[left], lowest[right])
        highest[nodes] = np.maximum(highest[left], highest[right])
    for column, derived in enumerate(model.derived, start=len(model.schema)):
        is_broken[list(derived.columns)] |= column in forest.feature
    return [name for name, *own in zip(model.schema.names, directions, is_broken) if all(own)]


def mixes_groups(model: Model, groups: Sequence[Sequence[int]]) -> bool:
    """Whether some path has several columns that no one group holds."""
    forest, n_columns = model.forest, len(model.schema)
    in_group = np.zeros((n_columns + len(model.derived), len(groups)), np.bool_)
    for number, group in enumerate(groups):
        in_group[list(group), number] = True
    for column, derived in enumerate(model.derived, start=n_columns):
        in_group[column] = in_group[list(derived.columns)].all(axis=0)
    # Per node: the groups that hold its whole path, and whether that has a single column.
    holds, is_alone = in_group[forest.feature], forest.feature < n_columns
    for nodes, left in _splits_by_depth(forest):
        if not (holds[nodes].any(axis=1) | is_alone[nodes]).all():
            return True
        for children in left, left + 1:
            holds[children] &= holds[nodes]
            is_alone[children] = is_alone[nodes] & (
                forest.feature[children] == forest.feature[nodes]
            )
    return False


def _splits_by_depth(forest: Forest) -> Iterator[tuple[Nodes, Nodes]]:
    """The inner nodes of each level of all the trees, and their left children."""
    nodes = forest.first_node[:-1]
    left_of = np.repeat(nodes, np.diff(forest.first_node)) + forest.left.astype(np.int64)
    while len(nodes := nodes[forest.left[nodes] > 0]):
        yield nodes, left_of[nodes]
        nodes = np.append(left_of[nodes], left_of[nodes] + 1)

"""A forest as one TreeEnsembleRegressor node.

That operator has no sets. A category's digits fall into runs that go left and right in turn, so a
split becomes a binary search for the run, whose exits share the split's two subtrees. The newer
TreeEnsemble has sets, but ONNX Runtime unrolls each into a chain as long as the set.
"""

from typing import NamedTuple

import numpy as np

from bosky.data.schema import Schema
from bosky.model.forest import LEAF, Forest
from bosky.model.formats.nodes import Floats, Indices, find_children, require, starts_of
from bosky.model.formats.onnx_graph import Tensor
from bosky.model.formats.sets import tabulate_splits

_CHAIN = 4  # So few tests are made in turn, which saves nodes.
_MAX_NODES = 2**25  # About what fits in a file.


class _Tests(NamedTuple):
    """The forest's nodes, and after them those that searches add. `x <= threshold` passes."""

    origin: Indices  # The node of the forest that each one serves.
    threshold: Floats
    passed: Indices  # LEAF at a leaf.
    failed: Indices


def add_trees(
    features: Tensor, places: Indices, forest: Forest, schema: Schema, n_outputs: int
) -> Tensor:
    """The sums of the leaves' values, without the trees' weights: (rows, outputs), in float32."""
    tests = _replace_sets(forest, schema)
    tree = np.arange(forest.n_trees).repeat(np.diff(forest.first_node))[tests.origin]
    order = tree.argsort(kind="stable")
    number = np.empty(len(order), np.int64)
    number[order] = np.arange(len(order)) - starts_of(np.bincount(tree))[tree[order]]
    is_test, origin = tests.passed[order] != LEAF, tests.origin[order]
    # Without a weight of 0, vectors of class shares are much shorter.
    is_kept = (forest.value != 0) | (np.arange(forest.width) == 0)
    leaves, parts = np.nonzero(is_kept & (forest.feature == LEAF)[:, None])
    return features.apply(
        "TreeEnsembleRegressor",
        n_targets=n_outputs,
        nodes_treeids=tree[order],
        nodes_nodeids=number[order],
        nodes_modes=np.array([b"LEAF", b"BRANCH_LEQ"], object)[is_test.view(np.uint8)],
        nodes_featureids=places[forest.feature[origin]] * is_test,
        nodes_values_as_tensor=np.where(is_test, tests.threshold[order], 0.0),
        nodes_missing_value_tracks_true=(forest.missing_left[origin] & is_test).view(np.uint8),
        nodes_truenodeids=number[tests.passed[order]] * is_test,
        nodes_falsenodeids=number[tests.failed[order]] * is_test,
        target_treeids=tree[leaves],
        target_nodeids=number[leaves],
        target_ids=forest.output[tree[leaves]] + parts,
        target_weights_as_tensor=forest.value[leaves, parts],
    )


def _replace_sets(forest: Forest, schema: Schema) -> _Tests:
    owners, ends = _find_runs(forest, schema)
    n_nodes, n_ends = len(forest.feature), len(ends)
    splits, lefts = find_children(forest)
    left = np.full(n_nodes, LEAF)
    left[splits] = lefts
    # Each end of a run has a test, and the first that a search makes takes the place of its split.
    low = np.flatnonzero(np.diff(owners, prepend=-1))
    high = np.append(low, n_ends)[1:]
    first_end, last_end = low.repeat(high - low), high.repeat(high - low)
    is_added = np.ones(n_ends, np.bool_)
    is_added[_halve(low, high)] = False
    node = np.where(is_added, n_nodes - 1 + is_added.cumsum(), owners)
    # The run before each end. The first run holds the digit of missing values.
    goes_right = (np.arange(n_ends) - first_end) % 2 == forest.missing_left[owners]
    passed, failed = left[owners] + goes_right, left[owners] + ~goes_right
    is_exit = np.arange(n_ends) + 1 < last_end
    while len(low):
        middle = _halve(low, high)
        below, above = middle > low, middle + 1 < high
        passed[middle[below]] = node[_halve(low, middle)[below]]
        failed[middle[above]] = node[_halve(middle + 1, high)[above]]
        is_exit[middle[above]] = False
        low = np.append(low[below], middle[above] + 1)
        high = np.append(middle[below], high[above])

    # ONNX Runtime lets a node be reached by only one failed test, the first that it follows. So
    # other such exits take a test that always passes, with a leaf that is never reached.
    targets, n_tests = failed[is_exit], n_nodes + is_added.sum()
    detours = n_tests + np.arange(len(targets))
    failed[is_exit] = detours
    nothing = np.full(len(targets), LEAF)
    tests = _Tests(
        np.concatenate([np.arange(n_nodes), owners[is_added], owners[is_exit], owners[is_exit]]),
        np.concatenate([forest.threshold, ends[is_added], np.full(2 * len(targets), np.inf)]),
        np.concatenate([left, passed[is_added], targets, nothing]),
        np.concatenate([left + 1, failed[is_added], detours + len(targets), nothing]),
    )
    for array, own in zip(tests[1:], (ends, passed, failed)):
        array[owners[~is_added]] = own[~is_added]
    return tests


def _halve(low: Indices, high: Indices) -> Indices:
    """The end to test first, of those from `low` up to `high`."""
    return np.where(high - low <= _CHAIN, low, (low + high) // 2)


def _find_runs(forest: Forest, schema: Schema) -> tuple[Indices, Indices]:
    """For each run but a split's last, that split and the run's highest digit."""
    owners, ends = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    total = len(forest.feature)
    for _, nodes, goes_left in tabulate_splits(forest, schema):
        by_digit = np.column_stack([forest.missing_left[nodes], goes_left])
        turns = by_digit[:, 1:] != by_digit[:, :-1]
        # If all digits go one way, a run past the last leads to the other child.
        rows, digits = np.nonzero(np.column_stack([turns, ~turns.any(axis=1)]))
        owners.append(nodes[rows])
        ends.append(digits)
        total += 2 * len(rows)
        require(total <= _MAX_NODES, "its category sets are too large for an ONNX file")
    return np.concatenate(owners), np.concatenate(ends)

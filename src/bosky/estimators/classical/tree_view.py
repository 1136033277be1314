"""A fitted tree under the names of scikit-learn's `tree_`."""

from collections.abc import Callable
from functools import cached_property, wraps
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from bosky.model.forest import LEAF
from bosky.model.model import Model
from bosky.model.outputs import classes_by_output, split_shares

NO_CHILD, UNDEFINED = -1, -2


def _array(make: Callable[[Any], NDArray[Any]]) -> "cached_property[NDArray[Any]]":
    """Read-only. It is made on first use and then kept, since callers index it in loops."""

    @wraps(make)
    def make_read_only(view: Any) -> NDArray[Any]:
        array = make(view)
        array.flags.writeable = False
        return array

    return cached_property(make_read_only)


class TreeView:
    """Arrays are read-only, with an entry for each node. A right child follows the left one."""

    def __init__(self, model: Model, n_rows: NDArray[np.int32], impurity: NDArray[np.float64]):
        self._model, self._tree = model, model.forest
        self._n_rows, self._impurity = n_rows, impurity

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name.startswith("_")}

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_"):
            raise AttributeError("tree_ is read-only")
        super().__setattr__(name, value)

    @property
    def node_count(self) -> int:
        return len(self._tree.left)

    @property
    def n_leaves(self) -> int:
        return (self.node_count + 1) // 2

    @property
    def max_depth(self) -> int:
        return int(self.depth.max())

    @property
    def n_features(self) -> int:
        return len(self._model.schema)

    @property
    def n_outputs(self) -> int:
        return len(self.n_classes)

    @property
    def max_n_classes(self) -> int:
        return int(self.n_classes.max())

    def apply(self, X: Any) -> NDArray[np.int32]:
        return self._model.apply(X)[:, 0]

    def decision_path(self, X: Any) -> Any:
        return self.trace(self.apply(X))

    def compute_node_depths(self) -> NDArray[np.int64]:
        """The root's is 1."""
        return np.asarray(self.depth + 1)

    def compute_feature_importances(self, normalize: bool = True) -> NDArray[np.float64]:
        """Each column's gain: over the total gain, or else over the total weight."""
        gains = np.array(list(self._model.importance("gain").values()))
        return np.asarray(gains / ((gains.sum() or 1.0) if normalize else self._tree.cover[0]))

    def trace(self, leaves: NDArray[np.int32]) -> Any:
        """A sparse matrix, (rows, nodes), that marks the way to each of these leaves."""
        ends = np.cumsum(self.depth[leaves] + 1)
        visited = np.empty(ends[-1] if len(ends) else 0, np.int64)
        nodes, places = leaves, ends - 1
        while len(nodes):
            visited[places] = nodes
            nodes, places = self.parent[nodes[nodes > 0]], places[nodes > 0] - 1
        parts = np.ones(len(visited), np.int64), visited, np.append(0, ends)
        return sparse.csr_matrix(parts, shape=(len(leaves), self.node_count))

    def _at_splits(self, values: NDArray[Any], at_leaves: int) -> NDArray[Any]:
        return np.where(self._tree.feature == LEAF, at_leaves, values)

    @_array
    def n_node_samples(self) -> NDArray[np.int64]:
        return self._n_rows.astype(np.int64)

    @_array
    def impurity(self) -> NDArray[np.float64]:
        return self._impurity

    @_array
    def children_left(self) -> NDArray[np.int64]:
        return self._at_splits(self._tree.left.astype(np.int64), NO_CHILD)

    @_array
    def children_right(self) -> NDArray[np.int64]:
        return self._at_splits(self._tree.left.astype(np.int64) + 1, NO_CHILD)

    @_array
    def feature(self) -> NDArray[np.int64]:
        return self._at_splits(self._tree.feature.astype(np.int64), UNDEFINED)

    @_array
    def threshold(self) -> NDArray[np.float64]:
        has_set = np.diff(self._tree.first_word) > 0
        return self._at_splits(np.where(has_set, np.nan, self._tree.threshold), UNDEFINED)

    @_array
    def missing_go_to_left(self) -> NDArray[np.uint8]:
        return self._tree.missing_left.view(np.uint8)

    @_array
    def weighted_n_node_samples(self) -> NDArray[np.float64]:
        return self._tree.cover

    @_array
    def n_classes(self) -> NDArray[np.int64]:
        if self._model.classes is None:
            return np.ones(self._tree.width, np.int64)
        return np.array(list(map(len, classes_by_output(self._model.classes))))

    @_array
    def value(self) -> NDArray[np.float64]:
        if self._model.classes is None:
            return self._tree.value[:, :, None]
        value = np.zeros((self.node_count, self.n_outputs, self.max_n_classes))
        parts = split_shares(self._tree.value, classes_by_output(self._model.classes))
        for output, shares in enumerate(parts):
            value[:, output, : shares.shape[1]] = shares
        return value

    @_array
    def parent(self) -> NDArray[np.int64]:
        parent, splits = np.full(self.node_count, NO_CHILD), np.flatnonzero(self._tree.left)
        parent[self._tree.left[splits]] = parent[self._tree.left[splits] + 1] = splits
        return parent

    @_array
    def depth(self) -> NDArray[np.int64]:
        """By jumps that double in length, so that a deep tree takes few passes."""
        above, depth = np.maximum(self.parent, 0), (self.parent != NO_CHILD).astype(np.int64)
        while above.any():
            depth, above = depth + depth[above], above[above]
        return np.asarray(depth)

"""Grows exact trees on one table, one after another."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.growing.exact.by_row import DenseRows
from bosky.growing.exact.columns import Columns
from bosky.growing.exact.criteria import FIRST_SLOT, N_PARTS, TERMS, Targets
from bosky.growing.exact.limits import Limits
from bosky.growing.exact.nodes import Tree, Trees
from bosky.growing.exact.planning import plan_search
from bosky.growing.exact.random_cuts import Batch
from bosky.growing.exact.random_dense import DenseWork
from bosky.growing.exact.random_search import grow_dense_at_random, grow_sparse_at_random
from bosky.growing.exact.random_sparse import SparseWork
from bosky.growing.exact.room import make_room, make_tree
from bosky.growing.exact.search import grow_by_best_cuts
from bosky.growing.exact.steps import FINISHED, FULL, plant
from bosky.growing.exact.work import make_work
from bosky.growing.exact.writing import write_sets
from bosky.model.forest import Forest
from bosky.runtime.compiler import Task
from bosky.runtime.records import Packed, Record
from bosky.runtime.team import Call

NO_ROWS = np.empty(0, np.int32)
LONG_ROWS = 2**12  # For fewer, a short step keeps the GIL.


class GrownTree(NamedTuple):
    """`forest` has one tree of weight 1.

    Its values are the means of the targets, or the shares of the classes of each output in turn.
    Its cover is the weight, and its gain the fall in weight times impurity.
    """

    forest: Forest
    # Per node, as in `Trees`.
    n_rows: NDArray[np.int32]
    impurity: NDArray[np.float64]
    leaf_of_row: NDArray[np.int32] = NO_ROWS  # If asked for. -1 for a row of weight 0.

    def copy(self) -> "GrownTree":
        """Without its rows, for keeping the tree while its builder grows others."""
        return GrownTree(*Trees(self.forest, self.n_rows, self.impurity).copy())


class TreeBuilder:
    """Each thread needs a builder of its own, but they can share the table."""

    def __init__(
        self,
        table: Columns,
        targets: NDArray[Any],
        n_classes: Sequence[int] | None,
        criterion: str,
        limits: Limits,
    ) -> None:
        """`targets` has a column for each output: numbers, or positions among its `n_classes`.

        The criterion is "gini" or "entropy" for classes, and else "squared_error" or "poisson".
        """
        n_rows, n_outputs = targets.shape
        self._limits, self._criterion = limits, criterion
        self._is_binary = criterion == "gini" and list(n_classes or ()) == [2]
        self._n_classes = None if self._is_binary else n_classes
        n_slots = sum(self._n_classes) if self._n_classes else n_outputs
        n_sums, is_logarithmic = FIRST_SLOT + n_slots, criterion in ("entropy", "poisson")
        counts = np.arange(2.0 * n_rows + 1 if criterion == "entropy" else 0)
        self._targets = Targets(
            has_labels=self._n_classes is not None,
            is_logarithmic=is_logarithmic,
            n_first_classes=self._n_classes[0] if self._n_classes else 0,
            is_one_number=n_slots == 1 and not (self._n_classes or is_logarithmic),
            values=np.empty((n_rows, n_outputs)),
            stats=np.empty((0 if limits.cuts_at_random else n_rows, 1 + n_outputs)),
            x_log_x=counts * np.log(np.maximum(counts, 1)),
            terms=np.zeros(1, TERMS),
            total=np.empty(n_sums),
            parts=np.zeros(N_PARTS * n_sums),
        )
        self.set_targets(targets)
        self._task, self._search, self._needs_marks = self._prepare_search(table)
        self._bind(make_tree(table, limits, self._targets, n_slots + self._is_binary))

    def set_targets(self, targets: NDArray[Any]) -> None:
        """Replace the targets by others of the same shape and classes."""
        values, self._target_unit = self._targets.values, 1.0
        if self._n_classes:
            values[:] = targets + (FIRST_SLOT + np.cumsum([0, *self._n_classes[:-1]]))
        else:
            self._target_unit = _choose_unit(max(float(targets.max()), -float(targets.min())))
            np.multiply(targets, 1 / self._target_unit, out=values)

    def grow(
        self,
        weights: NDArray[Any] | None,
        seed: int,
        on_pause: Callable[[], None] | None = None,
        finds_leaves: bool = False,
    ) -> GrownTree:
        """The tree, in memory that the next call overwrites. Rows of weight 0 play no part.

        `on_pause` runs every few hundredths of a second.
        """
        own_weights, weight_unit, total = self._own_weights, 1.0, float(len(self._own_weights))
        limits, impurity_unit = self._limits, self._impurity_unit()
        if weights is None:
            own_weights[:] = 1
        else:
            weight_unit = _choose_unit(float(weights.max()))
            own_weights[:] = weights if weight_unit == 1 else weights / weight_unit
            total = own_weights.sum()
        is_tabled = total < len(self._targets.x_log_x) and not np.any(own_weights % 1)
        min_weight = limits.min_weight_share_in_leaf * total
        self._targets.terms[0] = limits.min_rows_in_leaf, min_weight, is_tabled, 0, 0, 0, 0
        min_gain = (
            limits.min_impurity_decrease and limits.min_impurity_decrease * total / impurity_unit
        )
        marks_rows = finds_leaves or self._needs_marks
        units = self._target_unit, weight_unit, impurity_unit
        self._tree.state[0] = seed, min_gain or -math.inf, marks_rows, *units, *[0] * 7

        self._plant()
        while (status := self._grow()) != FINISHED:
            if status == FULL:
                self._bind(make_room(self._tree))
            if on_pause:
                on_pause()
        if self._write_sets:
            self._write_sets()
        written, n_nodes = self._tree.written, self._tree.state["n_nodes"].item()
        written.forest.first_node[1] = n_nodes
        grown = written.head(1, n_nodes, written.forest.first_word.item(n_nodes))
        return GrownTree(*grown, self._tree.node_of if finds_leaves else NO_ROWS)

    def _prepare_search(self, table: Columns) -> tuple[Task, list[Record], bool]:
        """The task, its own records, and whether it needs to know each row's node."""
        n_sums = len(self._targets.total)
        if self._limits.cuts_at_random:
            batch, rows = Batch.make(table.n_levels, n_sums), table.rows
            if isinstance(rows, DenseRows):
                return (
                    grow_dense_at_random,
                    [batch, DenseWork.make(rows)],
                    False,
                )
            return grow_sparse_at_random, [batch, SparseWork.make(rows)], False
        keeps_runs, lookup, buckets = plan_search(table, self._limits, self._targets.is_one_number)
        work = make_work(table.ranks, keeps_runs, buckets, n_sums)
        return grow_by_best_cuts, [table.ranks, lookup, work], not keeps_runs

    def _impurity_unit(self) -> float:
        """One unit of the kernels' loss, for a unit of weight."""
        unit = self._target_unit
        by_criterion = {
            "gini": 2.0 if self._is_binary else 1.0,
            "entropy": 1 / math.log(2),
            "squared_error": min(max(unit * unit, 1e-300), 1e300),
            "poisson": unit,
        }
        return by_criterion[self._criterion] / int(self._targets.values.shape[1])

    def _bind(self, tree: Tree) -> None:
        n_rows, packed = len(self._targets.values), Packed(tree)
        self._tree, self._own_weights = tree, tree.weights[tree.half : tree.half + n_rows]
        records, is_long = (Packed(self._targets), packed, Packed(self._limits)), n_rows > LONG_ROWS
        self._plant = Call(plant, *records, is_long=is_long)
        self._grow = Call(self._task, *records, *self._search, is_long=True)
        self._write_sets = Call(write_sets, packed, is_long=is_long) if tree.most_words else None


def _choose_unit(largest: float) -> float:
    """1 for ordinary numbers, and else a power of two that keeps their products in range."""
    exponent = math.frexp(largest)[1]
    return 1.0 if abs(exponent) < 32 else 2.0 ** min(max(exponent, -1000), 1000)

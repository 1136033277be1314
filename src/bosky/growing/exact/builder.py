"""Grows exact trees on one sorted table, one after another."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.binning.ranks import SortedTable
from bosky.binning.sorting import RADIX
from bosky.growing.exact.criteria import FIRST_SLOT, N_PARTS, TERMS, Targets
from bosky.growing.exact.limits import Limits
from bosky.growing.exact.nodes import NODE, RUN, STATE, Batch, Tree, Work
from bosky.growing.exact.planning import plan_search
from bosky.growing.exact.steps import FINISHED, FULL, grow
from bosky.growing.exact.writing import TreeWriter
from bosky.model.forest import Forest
from bosky.runtime.team import Call

FIRST_CAPACITY = 1024
SPARE_BYTES = 2**28


class GrownTree(NamedTuple):
    """`forest` has one tree of weight 1.

    Its values are the means of the targets, or the shares of the classes of each output in turn.
    Its cover is the weight, and its gain the fall in weight times impurity.
    """

    forest: Forest
    # Per node.
    n_rows: NDArray[np.int64]
    impurity: NDArray[np.float64]  # The mean over the outputs, as scikit-learn defines it.
    leaf_of_row: NDArray[np.int32]  # -1 for a row of weight 0. The next `grow` overwrites it.

    def without_rows(self) -> "GrownTree":
        """For keeping the tree while its builder grows others."""
        return self._replace(leaf_of_row=np.empty(0, np.int32))


class TreeBuilder:
    """Each thread needs a builder of its own, but they can share the table."""

    def __init__(
        self,
        table: SortedTable,
        targets: NDArray[Any],
        n_classes: Sequence[int] | None,
        criterion: str,
        limits: Limits,
    ) -> None:
        """`targets` has a column for each output: numbers, or positions among its `n_classes`.

        The criterion is "gini" or "entropy" for classes, and else "squared_error" or "poisson".
        """
        ranks, (n_rows, n_outputs) = table.ranks, targets.shape
        self._ranks, self._limits, self._criterion = ranks, limits, criterion
        self._is_binary = criterion == "gini" and list(n_classes or ()) == [2]
        self._n_classes = None if self._is_binary else n_classes
        n_slots = sum(self._n_classes) if self._n_classes else n_outputs
        n_sums, is_logarithmic = FIRST_SLOT + n_slots, criterion in ("entropy", "poisson")
        counts = np.arange(2.0 * n_rows + 1 if criterion == "entropy" else 0)
        self._targets = Targets(
            has_labels=self._n_classes is not None,
            is_logarithmic=is_logarithmic,
            is_one_number=n_slots == 1 and not (self._n_classes or is_logarithmic),
            values=np.empty((n_rows, n_outputs)),
            stats=np.empty((n_rows, 1 + n_outputs)),
            x_log_x=counts * np.log(np.maximum(counts, 1)),
            terms=np.zeros(1, TERMS),
            total=np.empty(n_sums),
            parts=np.zeros(N_PARTS * n_sums),
        )
        self.set_targets(targets)

        keeps_runs, self._lookup, buckets = plan_search(table, limits, self._targets.is_one_number)
        n_levels = min(int(ranks.n_levels.max()), n_rows) + 1
        self._work = Work(
            keeps_runs=keeps_runs,
            buckets=buckets,
            most_words=-(-int(ranks.n_levels.max()) // 64),
            entries=np.empty(len(ranks.entries) if keeps_runs else n_rows + 1, np.int64),
            spare=np.empty(n_rows + 1, np.int64),
            counts=np.empty(RADIX, np.int64),
            sides=np.zeros((3, n_sums)),
            batch=Batch.make(n_sums, n_rows * limits.cuts_at_random),
            values=np.empty(n_rows + 1 if limits.cuts_at_random else 0),
            level_sums=np.empty((n_levels, n_sums)),
            level_ranks=np.empty(n_levels, np.int64),
            level_order=np.empty(n_levels, np.int64),
            level_keys=np.empty(n_levels),
            is_chosen=np.empty(n_levels, np.bool_),
        )
        self._bind(
            Tree(
                state=np.zeros(1, STATE),
                nodes=np.zeros(FIRST_CAPACITY, NODE),
                sums=np.empty((FIRST_CAPACITY, n_sums)),
                values=np.empty((FIRST_CAPACITY, n_slots)),
                waiting=np.zeros(FIRST_CAPACITY, np.int64),
                runs=np.empty(8 * len(ranks.first), RUN),
                words=np.empty(FIRST_CAPACITY, np.uint64),
                rows=np.empty(n_rows, np.int64),
                node_of=np.empty(n_rows, np.int32),
                goes_right=np.zeros(n_rows, np.uint8),
            )
        )

    def set_targets(self, targets: NDArray[Any]) -> None:
        """Replace the targets by others of the same shape and classes."""
        values, self._target_unit = self._targets.values, 1.0
        if self._n_classes:
            values[:] = targets + (FIRST_SLOT + np.cumsum([0, *self._n_classes[:-1]]))
            self._targets.stats[:, 1:] = values
        else:
            self._target_unit = _choose_unit(max(float(targets.max()), -float(targets.min())))
            np.multiply(targets, 1 / self._target_unit, out=values)

    def grow(
        self,
        weights: NDArray[Any] | None,
        seed: int,
        on_pause: Callable[[], None] | None = None,
    ) -> GrownTree:
        """Rows of weight 0 play no part. `on_pause` runs every few hundredths of a second."""
        own_weights, weight_unit, total = self._targets.stats[:, 0], 1.0, len(self._tree.rows)
        if weights is None:
            own_weights[:] = 1
        else:
            weight_unit = _choose_unit(float(weights.max()))
            weights = weights if weight_unit == 1 else weights / weight_unit
            own_weights[:], total = weights, weights.sum()
        limits, impurity_unit = self._limits, self._impurity_unit()
        is_tabled = total < len(self._targets.x_log_x) and not np.any(own_weights % 1)
        min_weight = limits.min_weight_share_in_leaf * total
        self._targets.terms[0] = limits.min_rows_in_leaf, min_weight, is_tabled, 0, 0, 0, 0
        min_gain = (
            limits.min_impurity_decrease and limits.min_impurity_decrease * total / impurity_unit
        )
        self._tree.state[0] = seed, 0, min_gain or -math.inf, 0, 0, 0, 0, 0, 0

        while (status := self._grow()) != FINISHED:
            if status == FULL:
                self._make_room()
            if on_pause:
                on_pause()
        written = self._writer.write(self._target_unit, weight_unit, impurity_unit)
        return GrownTree(*written, self._tree.node_of)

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
        self._tree = tree
        records = self._ranks, self._lookup, self._targets, tree, self._work, self._limits
        self._grow = Call(grow, *records, is_long=True)
        self._writer = TreeWriter(tree, tree.values.shape[1] + self._is_binary)

    def _make_room(self) -> None:
        tree, (state,) = self._tree, self._tree.state
        needed = dict.fromkeys(["nodes", "sums", "values", "waiting"], state["n_nodes"] + 2)
        needed["runs"] = state["n_runs"] + len(self._ranks.first) + 1
        needed["words"] = state["n_words"] + 2 * self._work.most_words
        longer = {}
        for name, length in needed.items():
            if length > len(array := getattr(tree, name)):
                # Pages that stay untouched cost nothing, and each copy touches new ones.
                roomy = min(2 * len(tree.rows), SPARE_BYTES // array[:1].nbytes)
                longer[name] = np.empty((max(4 * length, roomy), *array.shape[1:]), array.dtype)
                longer[name][: len(array)] = array
        self._bind(tree._replace(**longer))


def _choose_unit(largest: float) -> float:
    """1 for ordinary numbers, and else a power of two that keeps their products in range."""
    exponent = math.frexp(largest)[1]
    return 1.0 if abs(exponent) < 32 else 2.0 ** min(max(exponent, -1000), 1000)

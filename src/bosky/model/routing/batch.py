"""What the kernels are given: a plan that never changes, and the memory of one call."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.data.derived import MAX_SOURCES
from bosky.data.formulas import Formulas
from bosky.model.routing.crowns import RUN_TREES, Crowns
from bosky.model.routing.routes import Routes
from bosky.model.routing.sweep import GROUP_ROWS
from bosky.runtime.memory import CACHE_LINE
from bosky.runtime.records import Packed, address_of
from bosky.runtime.vectors import LANES

_MAX_KEY_BYTES, MAX_STRIP_BYTES = 2**22, 2**24  # Of scratch, for each thread.
_CACHED_NODES, _CACHED_KEY_BYTES = 2**19, 2**18
_MAX_BLOCK_WALKS = 2**21  # Rows times trees in one task, which Ctrl-C has to wait for.


class Plan(NamedTuple):
    formulas: Formulas
    routes: Routes
    crowns: Crowns  # Of every tree, or of none.


class Batch(NamedTuple):
    """The results of one call, and its scratch memory."""

    n_rows: NDArray[np.int64]  # One number, which can change between calls.
    block_rows: int
    dense: NDArray[np.int64]  # The inputs that are read from the cells.
    is_watched: NDArray[np.bool_]  # For each input.
    alarm: NDArray[np.int64]  # One number, set if a watched input has a missing value.
    base: NDArray[np.float64]  # For each output, to start the margins at; or empty.
    margins: NDArray[np.float64]  # (rows, outputs), to add the trees to; or no rows.
    leaves: NDArray[np.int32]  # (rows, trees), to fill; or no rows.
    # Per worker.
    n_missing: NDArray[np.int64]  # For each input, and then a cache line between workers.
    numbers: NDArray[np.float64]  # (MAX_SOURCES + 1, GROUP_ROWS)
    keys: NDArray[np.int64]  # All slots of a block.
    strips: NDArray[np.uint8]  # For each group of a block, its strips and a run's positions.
    walkers: NDArray[np.int64]  # (2, GROUP_ROWS): the node of each, and those still walking.


class Method:
    """One way through the trees, and the scratch that it needs. All ways give the same bits."""

    def __init__(self, plan: Plan) -> None:
        routes, self.plan = plan.routes, Packed(plan)
        self._n_inputs, self.n_strips = len(routes.column), len(plan.crowns.strips) + RUN_TREES
        self.n_slots = len(routes.missing_key) if plan.crowns.needs_keys else 0
        n_trees, n_key_bytes = max(routes.forest.n_trees, 1), 8 * self.n_slots + 1
        if len(routes.steps) > _CACHED_NODES:  # Many rows repay bringing each tree into the cache.
            n_rows = min(max(len(routes.steps) // n_trees // 2, GROUP_ROWS), 2**14)
        elif len(plan.crowns.strips):
            n_rows = GROUP_ROWS
        else:  # Few rows keep their keys in it.
            n_rows = min(GROUP_ROWS, 64 * n_trees, max(_CACHED_KEY_BYTES // n_key_bytes, 32))
        n_rows = min(
            n_rows,
            _MAX_KEY_BYTES // n_key_bytes,
            max(MAX_STRIP_BYTES // self.n_strips, GROUP_ROWS),
            _MAX_BLOCK_WALKS // n_trees,
        )
        unit = GROUP_ROWS if n_rows >= GROUP_ROWS else LANES
        self.most_rows = max(n_rows // unit, 1) * unit  # In a block.

    def new_batch(
        self,
        block_rows: int,
        n_threads: int,
        margins: NDArray[np.float64],
        leaves: NDArray[np.int32],
    ) -> Batch:
        block_rows = min(self.most_rows, max(-(-block_rows // LANES), 1) * LANES)
        n_groups = -(-block_rows // GROUP_ROWS)
        return Batch(
            n_rows=np.array([max(len(margins), len(leaves))]),
            block_rows=block_rows,
            dense=np.arange(self._n_inputs),
            is_watched=np.zeros(self._n_inputs, np.bool_),
            alarm=np.zeros(1, np.int64),
            base=np.empty(0),
            margins=margins,
            leaves=leaves,
            n_missing=np.zeros((n_threads, self._n_inputs + LANES), np.int64),
            numbers=np.empty((n_threads, MAX_SOURCES + 1, GROUP_ROWS)),
            keys=_empty_aligned(n_threads, self.n_slots * block_rows, np.int64),
            strips=_empty_aligned(n_threads, self.n_strips * n_groups * GROUP_ROWS, np.uint8),
            walkers=np.zeros((n_threads, 2, GROUP_ROWS), np.int64),
        )


def _empty_aligned(n_threads: int, size: int, dtype: Any) -> NDArray[Any]:
    """Scratch that starts on a cache line, so that no vector straddles two."""
    n_bytes = n_threads * size * np.dtype(dtype).itemsize
    memory = np.empty(n_bytes + CACHE_LINE, np.uint8)
    start = -address_of(memory) % CACHE_LINE
    return np.ndarray((n_threads, size), dtype, memory, start)

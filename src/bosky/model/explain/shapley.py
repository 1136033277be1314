"""Exact SHAP values and interaction values of a table's rows, on several threads."""

import itertools
import math

import numpy as np
from numpy.typing import NDArray

from bosky.data.table import Table
from bosky.model.explain.soft_splits import SPLIT, Path
from bosky.model.explain.survey import Survey, survey_forest
from bosky.model.explain.sweep import Sweep, sweep_block
from bosky.model.parts import Parts
from bosky.runtime.memory import zeros_aligned
from bosky.runtime.team import Team, count_threads
from bosky.runtime.vectors import LANES

MAX_RESULT = 2**32  # Numbers in one result: 32 GiB.
MAX_PAIRED_FEATURES = 4096  # Their pairs take 1 GiB for each thread.

_BLOCK_VECTORS = 7  # An odd number of cache lines, so that blocks do not compete for cache sets.
_MAX_SCRATCH = 2**21  # Numbers for each thread, unless one vector of rows needs more.
_TASK_WORK = 2**22  # Nodes times points in one task, which Ctrl-C has to wait for.
_THREAD_WORK = 2**17  # Nodes times points times vectors of rows that repay starting a thread.


class Explainer:
    """Explains a model that has been validated. Calls share nothing that they write."""

    def __init__(self, model: Parts) -> None:
        if model.link == "median":
            raise ValueError(
                "SHAP values need a model that adds up its trees, but this one takes their median. "
                "Permutation importance and partial dependence work for it."
            )
        self._forest, self._n_columns = model.forest, len(model.schema)
        self._survey = survey_forest(model)
        work = np.cumsum(np.diff(self._forest.first_node) * self._survey.n_points)
        self._work = int(work.max(initial=0)) * self._forest.width
        # Trees are added up in these stretches, however many threads there are.
        cuts = np.flatnonzero(np.diff(work // _TASK_WORK)) + 1
        self._stretches = list(itertools.pairwise([0, *cuts.tolist(), model.n_trees]))

    def find_values(
        self, table: Table, start: NDArray[np.float64], has_pairs: bool, n_jobs: int | None
    ) -> NDArray[np.float64]:
        """(rows, outputs, columns + 1), with that last axis twice for pairs.

        `table` includes the derived columns. `start` is the margin before any tree.
        """
        survey, n_slots = self._survey, len(self._survey.feature)
        width, n_outputs = self._n_columns + 1, len(survey.expected)
        shape = (table.n_rows, n_outputs, width, width if has_pairs else 1)
        _check_size(shape, n_slots * has_pairs)
        result = np.zeros(shape)
        result[:, :, -1, -1] = start + survey.expected

        n_vectors, n_partners = -(-table.n_rows // LANES), n_slots if has_pairs else 1
        n_threads = max(1, n_vectors * self._work // _THREAD_WORK)
        if n_threads > 1 or n_jobs is not None:  # Counting the cores takes longer than a few rows.
            n_threads = min(n_threads, n_vectors * n_outputs, count_threads(n_jobs)) or 1
        per_row = n_slots * (1 + n_partners) + 4 * LANES * int(survey.depth.max(initial=1))
        affordable = _MAX_SCRATCH // (LANES * per_row)
        block_rows = LANES * max(1, min(_BLOCK_VECTORS, affordable, -(-n_vectors // n_threads)))

        path = _make_path(survey, n_threads, block_rows)
        credits = zeros_aligned((n_threads, n_slots, n_partners, block_rows), np.float64)
        with Team(n_threads) as team:
            for first, end in self._stretches:
                sweep = Sweep(first, end, has_pairs, result, credits)
                job = team.bind(sweep_block, table.cells, self._forest, survey, path, sweep)
                job.run(-(-table.n_rows // block_rows) * n_outputs)
        return result if has_pairs else result[..., 0]


def _check_size(shape: tuple[int, ...], n_paired: int) -> None:
    if math.prod(shape) > MAX_RESULT:
        raise ValueError(
            f"The result for {shape[0]:,} rows would hold {math.prod(shape):,} numbers, and the "
            f"limit is {MAX_RESULT:,}. Explain fewer rows at a time."
        )
    if n_paired > MAX_PAIRED_FEATURES:
        raise ValueError(
            f"Interaction values take trees that use at most {MAX_PAIRED_FEATURES:,} columns, "
            f"but these use {n_paired:,}."
        )


def _make_path(survey: Survey, n_threads: int, n_rows: int) -> Path:
    n_levels, n_slots = int(survey.depth.max(initial=1)), len(survey.feature)
    n_edges = 2 * n_levels + 2
    by_row_and_point = n_rows * min(LANES, int(survey.n_points.max(initial=1)))

    def floats(*shape: int) -> NDArray[np.float64]:
        return zeros_aligned((n_threads, *shape), np.float64)

    # The spare items keep each thread's cache lines apart from those of the next.
    path = Path(
        splits=np.zeros((n_threads, n_levels + LANES), SPLIT),
        known=floats(n_levels, LANES),
        rate=floats(n_levels, LANES),
        pull=floats(n_levels, n_rows),
        reach=floats(n_levels, by_row_and_point),
        kept=np.ones((n_threads, n_edges + LANES)),
        agrees=floats(n_edges, n_rows),
        slope=floats(n_edges, LANES),
        mean=floats(n_edges, by_row_and_point),
        mean_step=np.zeros((n_threads, n_edges + LANES), np.int64),
        last_edge=np.zeros((n_threads, n_slots + LANES), np.int64),
        numbers=floats(n_slots, n_rows),
        terms=floats(by_row_and_point),
    )
    path.reach[:, 0] = path.agrees[:, 0] = 1
    return path

"""Exact SHAP values and interaction values of a table's rows, on several threads."""

import itertools
import math
from collections import defaultdict
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from bosky.data.derived import MAX_SOURCES
from bosky.data.formulas import Formulas
from bosky.data.layout import Layout
from bosky.data.table import Table
from bosky.model.explain.cells import read_matrix
from bosky.model.explain.quadrature import count_points, lay_out_rules
from bosky.model.explain.soft_splits import Path
from bosky.model.explain.survey import survey_forest
from bosky.model.explain.sweep import PASS_POINTS, Sweep, sweep_block
from bosky.model.links import Floats
from bosky.model.parts import Parts
from bosky.runtime.memory import zeros_aligned
from bosky.runtime.records import Packed
from bosky.runtime.team import Call, Team, count_threads
from bosky.runtime.vectors import LANES

MAX_RESULT = 2**32  # Numbers in one result: 32 GiB.
MAX_PAIRED_FEATURES = 4096  # Their pairs take 1 GiB for each thread.

_BLOCK_VECTORS = 7  # An odd number of cache lines, so that blocks do not compete for cache sets.
_MAX_SCRATCH = 2**21  # Numbers for each thread, unless one vector of rows needs more.
_TASK_WORK = 2**21  # Splits times points in one task, which Ctrl-C has to wait for.
_THREAD_WORK = 2**16  # Splits times points times vectors of rows that repay starting a thread.
_PACKED_ROWS, _FEW_ROWS = LANES // 2, 2 * LANES  # The first leave lanes free for more points.


class _Bench(NamedTuple):
    """Calls that are ready for a few rows. Setting them up would take longer than running them."""

    rows: Floats
    result: Floats
    calls: list[Call]


class Explainer:
    """Explains a model that has been validated. Calls share nothing that they write."""

    def __init__(self, model: Parts, formulas: Formulas) -> None:
        if model.link == "median":
            raise ValueError(
                "SHAP values need a model that adds up its trees, but this one takes their median. "
                "Permutation importance and partial dependence work for it."
            )
        self._n_columns = len(model.schema)
        self._survey = survey = survey_forest(model, formulas)
        self._trees = Packed(model.forest), Packed(survey)
        self._depth = int(survey.splits["level"].max(initial=0)) + 1
        n_points = count_points(survey.most_features)
        self._lay_out_rules = cache(partial(lay_out_rules, n_points))
        work = np.cumsum(np.diff(survey.first_split) * n_points)
        self._work = int(work.max(initial=0)) * model.forest.width
        # Trees are added up in these stretches, however many threads there are.
        cuts = np.flatnonzero(np.diff(work // _TASK_WORK)) + 1
        self._stretches = list(itertools.pairwise([0, *cuts.tolist(), model.n_trees]))
        self._idle: defaultdict[tuple[int, bool], list[_Bench]] = defaultdict(list)

    def are_few(self, n_rows: int, has_pairs: bool = False) -> bool:
        """Whether so many rows take a bench, which keeps its memory and has one thread."""
        n_numbers = n_rows * len(self._survey.expected) * (self._n_columns + 1) ** (1 + has_pairs)
        is_quick = n_rows <= _FEW_ROWS and -(-n_rows // LANES) * self._work < 2 * _THREAD_WORK
        return (is_quick or n_rows <= _PACKED_ROWS) and 0 < n_numbers * LANES <= _MAX_SCRATCH

    def find_values(
        self, rows: Table | Floats, start: Floats, has_pairs: bool, n_jobs: int | None
    ) -> Floats:
        """(rows, outputs, columns + 1), with that last axis twice for pairs.

        If `rows` are few, they may come as their cells. `start` is the margin before any tree.
        """
        width, expected = self._n_columns + 1, self._survey.expected
        n_rows = rows.n_rows if isinstance(rows, Table) else len(rows)
        shape = (n_rows, len(expected), width, width if has_pairs else 1)
        _check_size(shape, len(self._survey.feature) * has_pairs)
        n_vectors = -(-n_rows // LANES)
        n_threads = max(1, n_vectors * self._work // _THREAD_WORK)
        if n_threads > 1 or n_jobs is not None:  # Counting the cores takes longer than a few rows.
            n_threads = min(n_threads, n_vectors * len(expected), count_threads(n_jobs))
        if not isinstance(rows, Table):
            result = self._explain_few(rows, shape, has_pairs)
        elif self.are_few(n_rows, has_pairs):
            result = self._explain_few(read_matrix(rows), shape, has_pairs)
        else:
            result = np.zeros(shape)
            self._add_in_blocks(rows, result, has_pairs, n_threads)
        result[:, :, -1, -1] = start + expected
        return result if has_pairs else result[..., 0]

    def _add_in_blocks(self, table: Table, result: Floats, has_pairs: bool, n_threads: int) -> None:
        n_slots = len(self._survey.feature)
        per_row = n_slots * (2 + n_slots * has_pairs) + 4 * PASS_POINTS * self._depth
        affordable, wanted = _MAX_SCRATCH // per_row // LANES, -(-len(result) // n_threads // LANES)
        n_rows = LANES * max(1, min(_BLOCK_VECTORS, affordable, wanted))
        with Team(n_threads) as team:
            for records in self._prepare(result, has_pairs, LANES, n_threads, n_rows):
                job = team.bind(sweep_block, table.cells, *records)
                job.run(-(-len(result) // n_rows) * result.shape[1])

    def _explain_few(self, rows: Floats, shape: tuple[int, ...], has_pairs: bool) -> Floats:
        idle = self._idle[len(rows), has_pairs]
        try:  # A list hands each bench to one thread at a time.
            bench = idle.pop()
        except IndexError:
            bench = self._make_bench(np.empty(shape), has_pairs)
        bench.rows[...] = rows
        bench.result.fill(0)
        for call in bench.calls:
            for output in range(shape[1]):
                call(output)
        result = bench.result.copy()
        idle.append(bench)
        return result

    def _make_bench(self, result: Floats, has_pairs: bool) -> _Bench:
        n_rows, n_columns = len(result), self._n_columns
        rows, layout = np.zeros((n_rows, n_columns)), Layout(n_rows, n_columns)
        layout.place_matrix(np.arange(n_columns), rows, math.nan)
        n_abreast = min(2 ** (n_rows - 1).bit_length(), LANES)
        n_lanes = -(-n_rows // LANES) * LANES
        calls = [
            Call(sweep_block, layout.cells, *records, is_long=True)
            for records in self._prepare(result, has_pairs, n_abreast, 1, n_lanes)
        ]
        return _Bench(rows, result, calls)

    def _prepare(
        self, result: Floats, has_pairs: bool, n_abreast: int, n_threads: int, n_rows: int
    ) -> list[tuple[Any, ...]]:
        """The kernel's records for each stretch of trees, all but the cells."""
        rules, n_slots = self._lay_out_rules(n_abreast), len(self._survey.feature)
        n_points = min(PASS_POINTS, int(rules.n_vectors.max(initial=1)))
        path = _make_path(n_threads, self._depth, n_rows, n_points)
        operands = _floats(n_threads, MAX_SOURCES + 1, n_rows)
        numbers = _floats(n_threads, n_slots, n_rows)
        credits = _floats(n_threads, n_slots, n_slots if has_pairs else 1, n_rows)
        sweep = Sweep(0, 0, has_pairs, n_abreast, result, operands, numbers, credits)
        return [
            (*self._trees, rules, path, sweep._replace(first_tree=first, end_tree=end))
            for first, end in self._stretches
        ]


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


def _make_path(n_threads: int, depth: int, n_rows: int, n_points: int) -> Path:
    # The spare levels keep each thread's cache lines apart from those of the next.
    n_levels = n_threads * (depth + LANES)
    path = Path(
        split=np.zeros(n_levels, np.int64),
        known=_floats(n_levels, n_points * LANES),
        rate=_floats(n_levels, n_points * LANES),
        pull=_floats(n_levels, n_rows),
        reach=_floats(n_levels, n_rows * n_points),
        agrees=_floats(2 * n_levels, n_rows),
        is_followed=np.zeros(2 * n_levels, np.int64),
        slope=_floats(2 * n_levels, n_points * LANES),
        mean=_floats(2 * n_levels, n_rows * n_points),
        mean_step=np.zeros(2 * n_levels, np.int64),
    )
    path.agrees[:: 2 * (depth + LANES)] = 1  # Every row takes the edge into the root.
    return path


def _floats(*shape: int) -> Floats:
    return zeros_aligned(shape, np.float64)

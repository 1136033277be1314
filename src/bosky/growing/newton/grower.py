"""The steps that grow a tree, in order."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from bosky.binning.features import MAX_BINS
from bosky.binning.matrix import BinnedMatrix
from bosky.growing.forest_buffer import ForestBuffer
from bosky.growing.newton.batch import Batch, new_batch, plan_batch
from bosky.growing.newton.columns import new_columns
from bosky.growing.newton.frontier import advance, start_tree
from bosky.growing.newton.growth import Finder, Growth
from bosky.growing.newton.histogram.finder import HistogramFinder
from bosky.growing.newton.histogram.histograms import POOL_BYTES
from bosky.growing.newton.leaves import add_to_margins, find_leaves, new_leaves
from bosky.growing.newton.nodes import new_tree
from bosky.growing.newton.pruning import prune
from bosky.growing.newton.refitting import refit_tree
from bosky.growing.newton.rows import new_rows, partition_rows, start_rows
from bosky.growing.newton.rules import Rules
from bosky.growing.newton.sharing import share_counts, share_remainders, share_totals
from bosky.growing.newton.sorted.finder import SortedFinder
from bosky.growing.newton.sorted.search import BY_NODE, BY_TREE, EVERY_GAP
from bosky.growing.newton.writing import write_tree
from bosky.objectives.gradients import Gradients
from bosky.runtime.board import TASKS_PER_CALL
from bosky.runtime.collective import own_shard
from bosky.runtime.loop import Loop, Step
from bosky.runtime.spill import is_spilling
from bosky.runtime.team import Call, Team

BATCH_SIZE = 32  # Nodes partitioned in one step.
# Nodes. A tree that needs more starts again with more. With a power of two, the arrays of all
# blocks and workers would compete for the same few lines of the cache.
FIRST_CAPACITY = 4112
ROWS_PER_CALL = 2**22  # Between two chances for Ctrl-C, if each task read every row.
# Keeping an entry in order through one level takes as long as a node spends on this many bins.
BINS_PER_ENTRY = 8
PROPOSALS = {None: EVERY_GAP, "global": BY_TREE, "local": BY_NODE}

# From the number of nodes and each training row's leaf to each leaf's step.
LineSearch = Callable[[int, NDArray[np.int32]], NDArray[np.float64]]


class Grower:
    """Grows one tree after another into `forest`, and adds each to the margins."""

    rounds_leaves = False  # Whether margins move by float32 values, which XGBoost's files hold.
    _refit_tree: Call | None  # Bound on first use, since few fits need it compiled.

    def __init__(
        self,
        team: Team,
        matrix: BinnedMatrix,
        gradients: Gradients,
        rules: Rules,
        proposal: str | None,
        max_bin: int,
    ) -> None:
        """The `proposal` is for the columns that have no fixed cuts. None tries every cut."""
        self.forest = ForestBuffer()
        self._team, self._matrix, self._gradients, self.rules = team, matrix, gradients, rules
        features, shard = matrix.features, own_shard()
        self._shard, self._whole = shard, gradients
        if shard:
            self._whole = gradients._replace(n_rows=shard.n_all_rows, totals=np.empty((1, 2)))
        most_leaves = min(rules.max_leaves, 2 ** min(rules.max_depth, 30), self._whole.n_rows)
        is_sorted = _prefers_sorted_search(matrix, most_leaves)
        self._finders: list[Finder] = []
        self._histograms: HistogramFinder | None = None
        if not is_sorted.all():
            sparse = features.first_feature[:-1][features.is_listed & ~is_sorted]
            self._histograms = HistogramFinder(team, matrix, sparse, most_leaves, shard)
            self._finders.append(self._histograms)
        if matrix.ranks and is_sorted.any():
            columns, kind = np.flatnonzero(is_sorted), PROPOSALS[proposal]
            self._finders.append(SortedFinder(team, matrix.ranks, columns, kind, max_bin))
        most_levels = int(features.n_codes.max(where=features.is_category, initial=0))
        self._words_per_split = -(-most_levels // 64)
        self._bind(FIRST_CAPACITY)

    @property
    def leaf_of_row(self) -> NDArray[np.int32]:
        """In the last tree, for validation rows too."""
        return self._leaves.of_row

    def add_tree(
        self, number: int, weight: float = 1.0, line_search: LineSearch | None = None
    ) -> None:
        """Fit a tree to the gradients as they stand. Its `number` decides what it samples."""
        if shard := self._shard:
            share_totals(shard.collective, self._gradients, self._whole)
        if self._matrix.proposer and self._histograms:
            self._matrix.proposer.propose(self._gradients.hessian)
            self._histograms.copy_bins()
        while not self._grow(number):
            self._bind(4 * len(self._tree.nodes))
        n_nodes, forest = self._prune(), self.forest
        self._find_leaves.run(self._n_blocks)
        if shard:
            share_remainders(shard.collective, self._leaves, n_nodes)
        if forest.make_room(n_nodes, n_nodes // 2 * self._words_per_split):
            self._bind_writing()
        forest.arrays.weight[forest.n_trees] = weight
        self._write_tree(forest.n_trees)
        if line_search:
            leaves, gradients = self._leaves, self._gradients
            leaves.values[:n_nodes] = line_search(n_nodes, leaves.of_row[: gradients.n_rows])
            if self._refit_tree is None:
                records = forest.arrays, self._tree, leaves, gradients, self.rules
                self._refit_tree = Call(refit_tree, *records)
            self._refit_tree(forest.n_trees)
        if self.rounds_leaves:
            with np.errstate(over="ignore"):  # The next gradients report it.
                self._leaves.values[:n_nodes] = self._leaves.values[:n_nodes].astype(np.float32)
        forest.n_trees += 1
        self._add_to_margins.run(self._n_blocks)

    def _grow(self, number: int) -> bool:
        """Find the splits, and say whether there was room for all the nodes."""
        if not self._start_tree(number):
            raise ValueError(
                f"Training diverged: the gradients for tree {number} are not finite. "
                "Lower learning_rate, or raise reg_lambda."
            )
        self._start_rows.run(self._n_blocks)
        self._growth.run()
        return not self._tree.state["is_out_of_nodes"].item()

    def _bind(self, capacity: int) -> None:
        """Allocate for trees of `capacity` nodes, and tie each step to what it works on."""
        team, gradients, rules = self._team, self._gradients, self.rules
        tree = self._tree = new_tree(capacity, BATCH_SIZE)
        rows = new_rows(self._matrix, team.size, capacity, self._shard)
        batch = self._new_batch(rows.n_training_blocks)
        columns = new_columns(self._matrix.features, rules, 2 * BATCH_SIZE)
        leaves = self._leaves = new_leaves(rows, capacity, team.size)
        self._n_blocks = len(rows.totals)

        self._start_tree = Call(start_tree, tree, batch, self._whole, columns, rules)
        self._start_rows = team.bind(start_rows, rows, gradients, tree, rules)
        self._growth = self._bind_growth(Growth(tree, batch, rows, columns, rules))
        self._prune = Call(prune, tree, rules)
        self._find_leaves = team.bind(find_leaves, leaves, rows, tree)
        self._add_to_margins = team.bind(add_to_margins, leaves, rows, gradients)
        self._bind_writing()

    def _bind_growth(self, growth: Growth) -> Loop:
        """Each turn searches a batch of nodes, and divides the rows of those that will split."""
        tree, batch, rows, columns, rules = growth
        steps = [
            Step(Call(plan_batch, batch, tree, rows, columns, rules)),
            *(step for finder in self._finders for step in finder.bind(growth)),
            Step(Call(advance, tree, batch, self._matrix.features, rules)),
            Step(Call(partition_rows, rows, tree), factor=self._n_blocks),
        ]
        if self._shard:
            steps.insert(0, Step(partial(share_counts, self._shard.collective, rows, tree)))
        tasks_per_call = max(TASKS_PER_CALL, ROWS_PER_CALL // self._gradients.n_rows)
        return Loop(self._team, steps, tree.state["is_growing"], tasks_per_call)

    def _new_batch(self, n_blocks: int) -> Batch:
        n_threads, histograms = self._team.size, self._histograms
        n_cells = histograms.n_cells if histograms else 0
        # Node by node, rows that are in files would be read from the disk once for each node.
        reads_files = is_spilling() and n_blocks > n_threads
        parts_fit = 8 * n_cells * 2 * BATCH_SIZE * n_threads <= POOL_BYTES
        return new_batch(
            n_seats=2 * BATCH_SIZE,
            n_tiles=sum(finder.n_tiles for finder in self._finders),
            n_histogram_tiles=histograms.n_tiles if histograms else 0,
            n_cells=n_cells,
            n_slots=histograms.n_slots if histograms else 0,
            n_blocks=n_blocks,
            n_threads=n_threads,
            shares_all=bool(self._shard) or (reads_files and parts_fit),
        )

    def _bind_writing(self) -> None:
        records = self._tree, self._leaves, self._matrix.features, self._gradients, self.rules
        self._write_tree = Call(write_tree, self.forest.arrays, *records)
        self._refit_tree = None


def _prefers_sorted_search(matrix: BinnedMatrix, most_leaves: int) -> NDArray[np.bool_]:
    """For each column. Where it has fixed cuts, both searches find the same splits."""
    features, n_bins = matrix.features, matrix.features.n_codes + 1
    if matrix.ranks is None:
        return features.is_listed
    cost_of_entries = BINS_PER_ENTRY * matrix.ranks.n_entries * math.log2(most_leaves + 1)
    fits_histogram = (n_bins > 1) & (n_bins <= MAX_BINS) & (n_bins * most_leaves < cost_of_entries)
    return np.asarray(features.is_listed & ~fits_histogram)

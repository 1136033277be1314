"""The steps that grow a tree, in order."""

from bosky.binning.bundles import find_books, find_bundles
from bosky.binning.features import MAX_BINS
from bosky.binning.matrix import BinnedMatrix
from bosky.growing.binned.batch import new_batch, plan_batch
from bosky.growing.binned.columns import new_columns
from bosky.growing.binned.frontier import OUT_OF_NODES, advance, start_tree
from bosky.growing.binned.histograms import count_slots, fill_part, new_histograms
from bosky.growing.binned.layout import lay_out
from bosky.growing.binned.leaves import add_to_margins, find_leaves, new_leaves
from bosky.growing.binned.nodes import new_tree
from bosky.growing.binned.pruning import prune
from bosky.growing.binned.rows import new_rows, partition_rows, start_rows
from bosky.growing.binned.rules import Rules
from bosky.growing.binned.search import new_search, search_tile
from bosky.growing.binned.writing import write_tree
from bosky.growing.forest_buffer import ForestBuffer
from bosky.objectives.gradients import Gradients
from bosky.runtime.team import Call, Team

BATCH_SIZE = 32  # Nodes partitioned in one step.
FIRST_CAPACITY = 4096  # Nodes. A tree that needs more starts again with more.


class Grower:
    """Grows one tree after another into `forest`, and adds each to the margins."""

    def __init__(
        self, team: Team, matrix: BinnedMatrix, gradients: Gradients, rules: Rules, seed: int
    ) -> None:
        self.forest = ForestBuffer()
        self._team, self._matrix, self._gradients = team, matrix, gradients
        self._rules, self._seed = rules, seed
        most_leaves = min(rules.max_leaves, 2 ** min(rules.max_depth, 30), gradients.n_rows)
        # Every node pays for unpacking a bundle's codes, so they must be fewer than its rows.
        max_codes = min(MAX_BINS, gradients.n_rows // (2 * most_leaves))
        self._layout = lay_out(team, matrix, find_bundles(matrix, max_codes), find_books(matrix))
        self._n_slots = count_slots(self._layout, most_leaves)
        features = matrix.features
        self._words_per_split = -(
            -int(features.n_codes.max(where=features.is_category, initial=0)) // 64
        )
        self._bind(FIRST_CAPACITY)

    def add_tree(self) -> None:
        """Fit a tree to the gradients as they stand."""
        while not self._grow():
            self._bind(4 * len(self._tree.nodes))
        n_nodes = self._prune()
        self._find_leaves.run(self._n_blocks)
        if self.forest.make_room(n_nodes, n_nodes // 2 * self._words_per_split):
            self._bind_writing()
        self._write_tree(self.forest.n_trees)
        self.forest.n_trees += 1
        self._add_to_margins.run(self._n_blocks)

    def _grow(self) -> bool:
        """Find the splits, and say whether there was room for all the nodes."""
        if not self._start_tree(self.forest.n_trees, self._seed):
            raise ValueError(
                f"Training diverged: the gradients for tree {self.forest.n_trees} are not finite. "
                "Lower learning_rate, or raise reg_lambda."
            )
        self._start_rows.run(self._n_blocks)
        while True:
            n_builds = self._plan_batch()
            if self._n_shared.item():
                self._fill_part.run(self._n_training_blocks * self._n_tiles)
            self._search_tile.run(n_builds * self._n_tiles)
            n_parents = self._advance()
            if n_parents <= 0:
                return n_parents != OUT_OF_NODES
            self._partition_rows.run(self._n_blocks)

    def _bind(self, capacity: int) -> None:
        """Allocate for trees of `capacity` nodes, and tie each step to what it works on."""
        team, matrix, layout = self._team, self._matrix, self._layout
        gradients, rules = self._gradients, self._rules
        self._n_tiles = len(layout.row_bytes)
        tree = self._tree = new_tree(capacity, BATCH_SIZE)
        rows = new_rows(matrix, team.size, capacity)
        batch = new_batch(2 * BATCH_SIZE, self._n_tiles, self._n_slots, team.size)
        columns = new_columns(matrix.features, layout, rules, 2 * BATCH_SIZE)
        histograms = new_histograms(layout, batch)
        search = new_search(histograms, columns, team.size)
        leaves = self._leaves = new_leaves(rows, capacity, team.size)
        self._n_blocks, self._n_training_blocks = len(rows.totals), rows.n_training_blocks
        self._n_shared = batch.counts["n_shared"]

        self._start_tree = Call(start_tree, tree, batch, gradients, columns, layout, rules)
        self._start_rows = team.bind(start_rows, rows, gradients, tree, rules)
        self._plan_batch = Call(plan_batch, batch, tree, rows, columns, rules)
        if len(batch.shared):
            self._fill_part = team.bind(fill_part, histograms, batch, tree, rows, columns)
        self._search_tile = team.bind(search_tile, search, batch, tree, rows, rules)
        self._advance = Call(advance, tree, batch, rules)
        self._partition_rows = team.bind(partition_rows, rows, tree)
        self._prune = Call(prune, tree, rules)
        self._find_leaves = team.bind(find_leaves, leaves, rows, tree)
        self._add_to_margins = team.bind(add_to_margins, leaves, rows, gradients)
        self._bind_writing()

    def _bind_writing(self) -> None:
        records = self._tree, self._leaves, self._matrix.features, self._gradients, self._rules
        self._write_tree = Call(write_tree, self.forest.arrays, *records)

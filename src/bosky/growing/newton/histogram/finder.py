"""The steps of the histogram search."""

import numpy as np
from numpy.typing import NDArray

from bosky.binning.bundles import find_books, find_bundles
from bosky.binning.features import MAX_BINS
from bosky.binning.matrix import BinnedMatrix
from bosky.growing.newton.growth import Growth
from bosky.growing.newton.histogram.histograms import (
    choose_lanes,
    count_slots,
    fill_part,
    new_histograms,
)
from bosky.growing.newton.histogram.layout import lay_out
from bosky.growing.newton.histogram.search import new_search, search_tile
from bosky.growing.newton.sharing import share_parts
from bosky.runtime.collective import Shard
from bosky.runtime.team import Call, Team


class HistogramFinder:
    """Searches the dense features, and the listed features in `sparse`."""

    def __init__(
        self,
        team: Team,
        matrix: BinnedMatrix,
        sparse: NDArray[np.int64],
        most_leaves: int,
        shard: Shard | None,
    ) -> None:
        # Every node pays for unpacking a bundle's codes, so they must be fewer than its rows.
        max_codes = min(MAX_BINS, matrix.n_training_rows // (2 * most_leaves))
        # Bundles follow from the rows, and would give each worker a layout of its own.
        bundles, books = [] if shard else find_bundles(matrix, max_codes), find_books(matrix)
        self._layout, self.copy_bins = lay_out(team, matrix, bundles, books, sparse)
        self.copy_bins()
        self._team, self._shard, self._books = team, shard, books  # `copy_bins` reads the books.
        self.n_tiles, self.n_cells = len(self._layout.row_bytes), int(self._layout.first_cell[-1])
        self.n_slots = count_slots(self._layout, most_leaves)

    def bind(self, growth: Growth) -> None:
        tree, batch, rows, columns, rules = growth
        histograms = new_histograms(self._layout, batch)
        search = new_search(histograms, columns, rules, self._team.size)
        self._search_tile = self._team.bind(search_tile, search, batch, tree, rows, rules)
        self._n_shared, self._n_parts = batch.counts["n_shared"], rows.n_training_blocks
        self._parts = histograms.parts.swapaxes(0, 1)
        if len(batch.shared):
            self._fill_part = self._team.bind(fill_part, histograms, batch, tree, rows)
        self._choose_lanes = None
        if rules.tree_column_share < 1:
            self._choose_lanes = Call(choose_lanes, histograms, columns)

    def find(self, n_parents: int, n_builds: int) -> None:
        if self._choose_lanes and not n_parents:
            self._choose_lanes()
        if self._n_shared.item():
            self._fill_part.run(self._n_parts * self.n_tiles)
            if self._shard:
                share_parts(self._shard.collective, self._parts[:, :n_builds])
        self._search_tile.run(n_builds * self.n_tiles)

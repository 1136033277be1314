"""The steps of the histogram search."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from bosky.binning.bundles import find_books, find_bundles
from bosky.binning.features import MAX_BINS
from bosky.binning.matrix import BinnedMatrix
from bosky.growing.newton.growth import Growth
from bosky.growing.newton.histogram.histograms import choose_lanes, count_slots, new_histograms
from bosky.growing.newton.histogram.layout import lay_out
from bosky.growing.newton.histogram.parts import fill_piece, merge_parts, new_parts
from bosky.growing.newton.histogram.search import new_search, search_tile
from bosky.growing.newton.sharing import share_histograms
from bosky.runtime.collective import Shard
from bosky.runtime.loop import Step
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
        bundles = [] if shard else find_bundles(team, matrix, max_codes)
        books = find_books(team, matrix)
        self._layout, self.copy_bins = lay_out(team, matrix, bundles, books, sparse)
        self.copy_bins()
        self._shard, self._books = shard, books  # `copy_bins` reads the books.
        self.n_tiles, self.n_cells = len(self._layout.row_bytes), int(self._layout.first_cell[-1])
        self.n_slots = count_slots(self._layout, most_leaves)

    def bind(self, growth: Growth) -> list[Step]:
        tree, batch, rows, columns, rules = growth
        histograms, counts, steps = new_histograms(self._layout, batch), batch.counts, []
        if rules.tree_column_share < 1:
            steps.append(Step(Call(choose_lanes, histograms, columns, tree)))
        if batch.most_shared:
            parts = new_parts(histograms, batch)
            fill = Call(fill_piece, parts, batch, tree, rows)
            steps.append(Step(fill, counts["n_pieces"], self.n_tiles))
            merge = Call(merge_parts, parts, batch)
            steps.append(Step(merge, counts["n_shared"], self.n_tiles * parts.n_slices))
        if shard := self._shard:
            steps.append(
                Step(partial(share_histograms, shard.collective, histograms.shared, batch))
            )
        search = new_search(histograms, columns, rules, batch)
        search_tiles = Call(search_tile, search, batch, tree, rows, rules)
        return [*steps, Step(search_tiles, counts["n_builds"], self.n_tiles)]

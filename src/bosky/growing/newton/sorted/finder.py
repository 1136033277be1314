"""The steps of the sorted search."""

import numpy as np
from numpy.typing import NDArray

from bosky.binning.ranks import Ranks
from bosky.growing.newton.growth import Growth
from bosky.growing.newton.sorted.prefixes import new_prefixes
from bosky.growing.newton.sorted.search import Search, search_tile
from bosky.growing.newton.sorted.spans import mark_sides, new_spans
from bosky.runtime.team import Team
from bosky.runtime.vectors import LANES


class SortedFinder:
    """Searches these listed columns. Its tiles are the batch's last."""

    def __init__(
        self, team: Team, ranks: Ranks, columns: NDArray[np.int64], proposal: int, n_bins: int
    ) -> None:
        self._team, self._proposal = team, proposal
        self._spans = new_spans(ranks, columns, team.size)
        self._prefixes = new_prefixes(int(ranks.n_entries[columns].max()), n_bins, team.size)
        self.n_tiles = len(self._spans.bounds)

    def bind(self, growth: Growth) -> None:
        tree, batch, rows, columns, rules = growth
        spans = self._spans._replace(bounds=np.empty((self.n_tiles, len(tree.nodes), 2), np.int64))
        search = Search(
            spans=spans,
            prefixes=self._prefixes,
            columns=columns,
            proposal=self._proposal,
            first_tile=batch.candidates.shape[1] - self.n_tiles,
            lanes=np.arange(LANES, dtype=np.int32),
        )
        self._n_blocks = rows.n_training_blocks
        self._mark_sides = self._team.bind(mark_sides, spans, rows, tree)
        self._search_tile = self._team.bind(search_tile, search, batch, tree, rows, rules)

    def find(self, n_parents: int, n_builds: int) -> None:
        self._mark_sides.run(self._n_blocks)
        self._search_tile.run(max(n_parents, 1) * self.n_tiles)

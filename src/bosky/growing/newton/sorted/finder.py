"""The steps of the sorted search."""

import numpy as np
from numpy.typing import NDArray

from bosky.binning.ranks import Ranks
from bosky.growing.newton.growth import Growth
from bosky.growing.newton.sorted.prefixes import new_prefixes
from bosky.growing.newton.sorted.search import Search, search_tile
from bosky.growing.newton.sorted.spans import mark_sides, new_spans
from bosky.runtime.loop import Step
from bosky.runtime.team import Call, Team
from bosky.runtime.vectors import LANES


class SortedFinder:
    """Searches these listed columns. Its tiles are the batch's last."""

    def __init__(
        self, team: Team, ranks: Ranks, columns: NDArray[np.int64], proposal: int, n_bins: int
    ) -> None:
        self._proposal = proposal
        self._spans = new_spans(ranks, columns, team.size)
        self._prefixes = new_prefixes(int(ranks.n_entries[columns].max()), n_bins, team.size)
        self.n_tiles = len(self._spans.bounds)

    def bind(self, growth: Growth) -> list[Step]:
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
        search_tiles = Call(search_tile, search, batch, tree, rows, rules)
        return [
            Step(Call(mark_sides, spans, rows, tree), factor=rows.n_training_blocks),
            Step(search_tiles, batch.counts["n_families"], self.n_tiles),
        ]

"""Fresh cuts for each tree on a cluster, from the workers' merged sketches of the hessians."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bosky.binning.cuts import Cuts
from bosky.binning.dense import bin_densely
from bosky.binning.features import Features
from bosky.binning.reading import copy_columns
from bosky.binning.sketch import Summary
from bosky.data.table import Table
from bosky.runtime.collective import combine
from bosky.runtime.team import Team

# Each pruning on the way may misplace a cut by this fraction of a bin: 64 workers prune 7 times.
FINENESS = 8


def open_cuts(n_bins: int) -> Cuts:
    """Room for a column's proposals."""
    return Cuts(np.full(n_bins, math.inf), np.full(n_bins, math.nan), 0.0)


class Proposer:
    """Rewrites the edges and the bins of these columns in place."""

    def __init__(
        self,
        team: Team,
        tables: Sequence[Table],
        features: Features,
        bins: NDArray[np.uint8],
        columns: Sequence[int],
    ) -> None:
        self._team, self._tables, self._features, self._bins = team, tables, features, bins
        self._columns, self._n_bins = columns, int(features.n_codes[columns].max())
        self._ranked = [_rank(copy_columns(team, tables[0], [i])[0]) for i in columns]

    def propose(self, hessians: NDArray[np.float32]) -> None:
        size, weights = FINENESS * self._n_bins, hessians[: self._tables[0].n_rows].astype(float)
        sketches = [
            Summary.of_distinct(values, np.bincount(ranks, weights)[: len(values)]).prune(size)
            for values, ranks in self._ranked
        ]
        sketches = combine(sketches, lambda *two: [a.merge(b).prune(size) for a, b in zip(*two)])
        for column, sketch in zip(self._columns, sketches, strict=True):
            # The greatest value ends no bin, nor does the least unless there is one to spare.
            cuts = sketch.prune(self._n_bins).values[-self._n_bins : -1]
            edges = self._features.edges[self._features.first_edge[column] :][: self._n_bins]
            edges[: len(cuts)], edges[len(cuts) :] = cuts, math.inf
        bin_densely(self._team, self._tables, self._features, None, self._bins)


def _rank(values: NDArray[np.float64]) -> tuple[NDArray[np.float64], NDArray[np.int32]]:
    """The distinct values, and each row's place among them. Missing values come after the last."""
    distinct, ranks = np.unique(values, return_inverse=True)
    return distinct[~np.isnan(distinct)], ranks.astype(np.int32)

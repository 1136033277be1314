"""Fresh cuts for each tree on a cluster, from the workers' merged sketches of the hessians."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.binning.cuts import Cuts
from bosky.binning.dense import bin_densely
from bosky.binning.features import Features
from bosky.binning.reading import copy_columns
from bosky.binning.sketch import Summary, choose_quantiles
from bosky.data.table import Table
from bosky.runtime.collective import combine
from bosky.runtime.compiler import task
from bosky.runtime.team import Team

# Each pruning on the way may misplace a cut by this fraction of a bin: 64 workers prune 7 times.
FINENESS = 8


def open_cuts(n_bins: int) -> Cuts:
    """Room for a column's proposals."""
    return Cuts(np.full(n_bins, math.inf), np.full(n_bins, math.nan), 0.0)


class Sketching(NamedTuple):
    hessians: NDArray[np.float32]
    # Per column.
    ranks: NDArray[np.int32]  # Each row's place among the distinct values, or the one after them.
    n_values: NDArray[np.int64]
    n_kept: NDArray[np.int64]
    kept: NDArray[np.int64]  # Ranks.
    bounds: NDArray[np.float64]  # The weight below each of those, and up to it.
    totals: NDArray[np.float64]  # Per worker.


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
        n_rows, self._size = tables[0].n_rows, FINENESS * self._n_bins
        self._distinct, ranks = [], np.empty((len(columns), n_rows), np.int32)
        for column, own in zip(columns, ranks, strict=True):
            values = copy_columns(team, tables[0], [column])[0]
            distinct, own[:] = np.unique(values, return_inverse=True)
            self._distinct.append(distinct[~np.isnan(distinct)])
        self._work = Sketching(
            hessians=np.empty(n_rows, np.float32),
            ranks=ranks,
            n_values=np.array(list(map(len, self._distinct)), np.int64),
            n_kept=np.empty(len(columns), np.int64),
            kept=np.empty((len(columns), self._size + 1), np.int64),
            bounds=np.empty((len(columns), 2, self._size + 1)),
            totals=np.empty((team.size, n_rows + 2)),
        )
        self._sketch = team.bind(_sketch_column, self._work)

    def propose(self, hessians: NDArray[np.float32]) -> None:
        work, size, sketches = self._work, self._size, []
        work.hessians[:] = hessians[: len(work.hessians)]
        self._sketch.run(len(self._columns))
        for i, (values, n_kept) in enumerate(zip(self._distinct, work.n_kept.tolist())):
            below, up_to = work.bounds[i, :, :n_kept]
            sketches.append(Summary(values[work.kept[i, :n_kept]], below, up_to - below, up_to))
        sketches = combine(sketches, lambda *two: [a.merge(b).prune(size) for a, b in zip(*two)])
        for column, sketch in zip(self._columns, sketches, strict=True):
            cuts, _, _, up_to = (field[:-1] for field in sketch.prune(self._n_bins))
            if len(cuts) == self._n_bins:  # One too many: mostly the least value, alone in its bin.
                cuts = np.delete(cuts, np.diff(up_to, prepend=0).argmin())
            edges = self._features.edges[self._features.first_edge[column] :][: self._n_bins]
            edges[: len(cuts)], edges[len(cuts) :] = cuts, math.inf
        bin_densely(self._team, self._tables, self._features, None, self._bins)


@task
def _sketch_column(column: int, worker: int, work: Sketching) -> None:
    """The column's exact summary, pruned at once."""
    n_values, ranks, kept = work.n_values[column], work.ranks[column], work.kept[column]
    totals = work.totals[worker]  # Of the weight below each value.
    for i in range(n_values + 2):
        totals[i] = 0.0
    for row in range(len(ranks)):
        totals[ranks[row] + 1] += work.hessians[row]
    for i in range(n_values):
        totals[i + 1] += totals[i]
    n_kept = kept[0] = 0
    if n_values:
        n_kept = 1 + choose_quantiles(totals[1 : n_values + 1], kept[1:])
    n_repeated = int(n_kept > 1 and kept[1] == 0)  # The least value is kept in any case.
    work.n_kept[column] = n_kept - n_repeated
    for i in range(n_kept - n_repeated):
        rank = kept[i] = kept[i + n_repeated]
        work.bounds[column, 0, i], work.bounds[column, 1, i] = totals[rank], totals[rank + 1]

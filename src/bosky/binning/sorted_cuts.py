"""Cuts for the listed columns, from all their entries."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.binning.cuts import place_cuts
from bosky.binning.features import Edges
from bosky.binning.ranks import MISSING_RANK, NO_DEFAULT, Ranks, rank_of, row_of
from bosky.runtime.compiler import task
from bosky.runtime.team import Team

NO_EDGES = Edges(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))


class Cutting(NamedTuple):
    n_bins: int
    cuts_many_values: bool  # If not, a column with more values than bins gets no edges.
    total_weight: float
    weights: NDArray[np.float64]  # Per row; empty if all are 1.
    columns: NDArray[np.int64]
    # Per worker and rank.
    masses: NDArray[np.float64]
    codes: NDArray[np.int64]


def cut_sorted_columns(
    team: Team,
    ranks: Ranks,
    columns: NDArray[np.int64],
    weights: NDArray[np.float64] | None,
    n_bins: int,
    method: str,
) -> Edges:
    """Also replace the ranks of each column that is cut by its codes."""
    most_values = ranks.n_entries[columns] + 1
    room = np.minimum(most_values, n_bins)
    edges = Edges(np.cumsum(room) - room, np.zeros(len(columns), np.int64), np.empty(room.sum()))
    cutting = Cutting(
        n_bins=n_bins,
        cuts_many_values=method == "hist",
        total_weight=float(ranks.n_rows if weights is None else weights.sum()),
        weights=np.empty(0) if weights is None else weights,
        columns=columns,
        masses=np.empty((team.size, most_values.max())),
        codes=np.empty((team.size, most_values.max()), np.int64),
    )
    team.bind(_cut_column, ranks, edges, cutting).run(len(columns))
    return edges


@task
def _cut_column(index: int, worker: int, ranks: Ranks, edges: Edges, cutting: Cutting) -> None:
    column, masses, codes = cutting.columns[index], cutting.masses[worker], cutting.codes[worker]
    first, default_rank = ranks.first[column], ranks.default_rank[column]
    entries = ranks.entries[first : first + ranks.n_entries[column]]
    has_default = default_rank != NO_DEFAULT and default_rank != MISSING_RANK
    for rank in range(len(entries) + 1):
        masses[rank] = 0.0
    n_values, n_present, rest = (default_rank + 1) * has_default, 0, cutting.total_weight
    for i in range(len(entries)):
        weight = cutting.weights[row_of(entries[i])] if len(cutting.weights) else 1.0
        rank, rest = rank_of(entries[i]), rest - weight
        if rank != MISSING_RANK:
            masses[rank] += weight
            n_values, n_present = max(n_values, rank + 1), i + 1
    if has_default:
        masses[default_rank] = max(rest, 0.0)
    if n_values > cutting.n_bins and not cutting.cuts_many_values:
        return

    values, own = ranks.values[first : first + n_values], edges.values[edges.first[index] :]
    edges.n_codes[index] = place_cuts(values, masses[:n_values], own[: cutting.n_bins])
    if n_values > cutting.n_bins:
        code = 0
        for rank in range(n_values):
            code += values[rank] > own[code]
            codes[rank] = code
        for i in range(n_present):
            entries[i] = codes[rank_of(entries[i])] << 32 | row_of(entries[i])
        if has_default:
            ranks.default_rank[column] = codes[default_rank]

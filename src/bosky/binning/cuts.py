"""Where to cut a numeric column: between all its values if they are few, or else at quantiles."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.binning.reading import copy_columns
from bosky.binning.sorting import sort_rows, sorting_scratch
from bosky.data.table import Table
from bosky.runtime.compiler import kernel, task
from bosky.runtime.team import Team
from bosky.runtime.vectors import rint, select

SAMPLED_ROWS_PER_BIN = 128
MIN_SAMPLED_ROWS = 2**15
BATCH_CELLS = 2**20  # Sorted at a time.


class Cuts(NamedTuple):
    """A value's code is the position of the first edge that is not below it."""

    edges: NDArray[np.float64]  # Rising, to +inf.
    # The one value seen under each edge, or NaN throughout if some bin held several.
    values: NDArray[np.float64]
    default_share: float  # Of the rows that are zero, or of those that are missing if that is more.

    @property
    def is_exact(self) -> bool:
        return not math.isnan(self.values[0])


class Batch(NamedTuple):
    weights: NDArray[np.float64]  # Per row; empty if all are 1.
    # Per column.
    values: NDArray[np.float64]  # The kernel leaves `Cuts.values` at the front.
    edges: NDArray[np.float64]
    n_edges: NDArray[np.int64]
    n_default: NDArray[np.int64]
    # Per worker.
    rows: NDArray[np.int64]
    scratch: NDArray[np.int64]
    distinct: NDArray[np.float64]
    masses: NDArray[np.float64]


def sample_rows(n_rows: int, n_bins: int) -> NDArray[np.int64] | None:
    """Enough rows to place quantiles, or None for all. The seed of a fit plays no part."""
    size = max(MIN_SAMPLED_ROWS, SAMPLED_ROWS_PER_BIN * n_bins)
    if n_rows <= size:
        return None
    # One from each stretch, so that neither a sorted table nor a periodic one misleads.
    bounds = np.arange(size + 1) * n_rows // size
    return bounds[:-1] + np.random.PCG64(0).random_raw(size).view(np.int64) % np.diff(bounds)


def find_cuts(
    team: Team,
    table: Table,
    weights: NDArray[np.float64] | None,
    columns: Sequence[int],
    n_bins: int,
) -> Iterator[Cuts]:
    """Cut each of these columns into at most `n_bins` bins of about equal weight."""
    n_rows = table.n_rows
    batch_size = max(team.size, BATCH_CELLS // n_rows)
    rows, scratch = (np.empty((team.size, n), np.int64) for n in (n_rows, sorting_scratch(n_rows)))
    distinct, masses = np.empty((2, team.size, n_rows))
    for start in range(0, len(columns), batch_size):
        values = copy_columns(team, table, columns[start : start + batch_size])
        batch = Batch(
            weights=np.empty(0) if weights is None else weights,
            values=values,
            edges=np.empty((len(values), min(n_bins, n_rows))),
            n_edges=np.empty(len(values), np.int64),
            n_default=np.empty(len(values), np.int64),
            rows=rows,
            scratch=scratch,
            distinct=distinct,
            masses=masses,
        )
        team.bind(_cut_column, batch).run(len(values))
        shares = (batch.n_default / n_rows).tolist()
        for i, n_edges in enumerate(batch.n_edges.tolist()):
            yield Cuts(batch.edges[i, :n_edges].copy(), values[i, :n_edges].copy(), shares[i])


@task
def _cut_column(column: int, worker: int, batch: Batch) -> None:
    values, edges = batch.values[column], batch.edges[column]
    distinct, masses = batch.distinct[worker], batch.masses[worker]
    n_zeros = n_missing = 0
    for i in range(len(values)):
        n_zeros, n_missing = n_zeros + (values[i] == 0), n_missing + (values[i] != values[i])
    batch.n_default[column] = max(n_zeros, n_missing)

    distinct[0] = 0.0  # If no value is present, a guess like any other, which binning will check.
    n_values = 0 if len(batch.weights) else _tally_wholes(batch, worker, values)
    n_values = n_values or _tally_sorted(batch, worker, values)
    batch.n_edges[column] = place_cuts(distinct[:n_values], masses[:n_values], edges)
    for i in range(batch.n_edges[column]):
        values[i] = distinct[i] if n_values <= len(edges) else math.nan


@kernel
def _tally_sorted(batch: Batch, worker: int, values: NDArray[np.float64]) -> int:
    """List the distinct values in order, with their masses, and count them."""
    rows, distinct, masses = batch.rows[worker], batch.distinct[worker], batch.masses[worker]
    n_values, mass = 0, 0.0
    for i in range(sort_rows(values, rows, batch.scratch[worker])):
        value = values[rows[i]]
        is_new = i == 0 or value != values[rows[i - 1]]
        n_values += is_new
        mass = select(is_new, 0.0, mass) + (batch.weights[rows[i]] if len(batch.weights) else 1.0)
        distinct[n_values - 1], masses[n_values - 1] = value, mass
    return n_values


@kernel
def _tally_wholes(batch: Batch, worker: int, values: NDArray[np.float64]) -> int:
    """The same without sorting, for flags, counts and years. It gives 0 for any other column."""
    wholes, distinct, masses = batch.rows[worker], batch.distinct[worker], batch.masses[worker]
    missing, too_large, largest = -1, len(values), 0  # Fractions and negatives count as too large.
    for i in range(len(values)):
        fits = (values[i] >= 0) & (values[i] < too_large) & (values[i] == rint(values[i]))
        wholes[i] = int(select(fits, values[i], select(values[i] == values[i], too_large, missing)))
        largest = max(largest, wholes[i])
    if largest == too_large:
        return 0
    for whole in range(largest + 1):
        masses[whole] = 0.0
    for i in range(len(values)):
        if wholes[i] != missing:
            masses[wholes[i]] += 1
    n_values = 0
    for whole in range(largest + 1):
        if masses[whole]:
            distinct[n_values], masses[n_values] = whole, masses[whole]
            n_values += 1
    return n_values


@kernel
def place_cuts(
    values: NDArray[np.float64], weights: NDArray[np.float64], edges: NDArray[np.float64]
) -> int:
    """Divide rising values among at most `len(edges)` bins, and count the edges written."""
    if len(values) <= len(edges):
        n_cuts = max(0, len(values) - 1)
        for i in range(n_cuts):
            edges[i] = between(values[i], values[i + 1])
    else:
        n_cuts = _cut_at_quantiles(values, weights, edges)
    edges[n_cuts] = math.inf
    return n_cuts + 1


@kernel
def _cut_at_quantiles(
    values: NDArray[np.float64], weights: NDArray[np.float64], edges: NDArray[np.float64]
) -> int:
    """A value that outweighs a bin gets one to itself, and the light ones share out the rest."""
    heavy, light_weight, light_bins, heaviest = math.inf, 0.0, 0, 0.0
    for _ in range(4):  # Setting heavy values aside makes bins lighter, so more values are heavy.
        if light_bins:
            heavy = light_weight / light_bins
            if heaviest < heavy:
                break
        light_weight, light_bins, heaviest = 0.0, len(edges), 0.0
        for i in range(len(weights)):
            if weights[i] >= heavy:
                light_bins -= 1
            else:
                light_weight, heaviest = light_weight + weights[i], max(heaviest, weights[i])

    n_cuts, filled = 0, 0.0
    for i in range(len(values) - 1):
        if weights[i] < heavy:
            filled += weights[i]
            # A bin is full if the next value would take it further from its share.
            is_full = (filled + weights[i + 1] / 2) * light_bins > light_weight
            is_needed_later = light_bins <= 1 and filled < light_weight * (1 - 1e-9)
            if is_needed_later or not (is_full or weights[i + 1] >= heavy):
                continue
            light_weight, light_bins, filled = light_weight - filled, light_bins - 1, 0.0
        if n_cuts + 1 < len(edges):
            edges[n_cuts] = between(values[i], values[i + 1])
            n_cuts += 1
    return n_cuts


@kernel
def between(low: float, high: float) -> float:
    """The midpoint, or `low` where rounding or an infinity would break low <= cut < high."""
    middle = low / 2 + high / 2
    return middle if low <= middle < high else low

"""Where to cut a numeric column: between all its values if they are few, or else at quantiles."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.binning.reading import copy_columns
from bosky.data.table import Table
from bosky.runtime.compiler import kernel, task
from bosky.runtime.team import Team

SAMPLED_ROWS_PER_BIN = 128
MIN_SAMPLED_ROWS = 2**15
BATCH_CELLS = 2**20  # Sorted at a time.


class Cuts(NamedTuple):
    """A value's code is the position of the first edge that is not below it."""

    edges: NDArray[np.float64]  # Rising, to +inf.
    # The one value seen under each edge, or NaN throughout if some bin held several.
    values: NDArray[np.float64]


class Batch(NamedTuple):
    """A few columns, one in each row. The kernel overwrites `values` and `weights`."""

    values: NDArray[np.float64]  # Sorted, with NaN last.
    weights: NDArray[np.float64]
    is_weighted: bool
    edges: NDArray[np.float64]
    n_edges: NDArray[np.int64]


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
    batch_size = max(1, BATCH_CELLS // table.n_rows)
    for start in range(0, len(columns), batch_size):
        values = copy_columns(team, table, columns[start : start + batch_size])
        masses = np.empty_like(values) if weights is None else weights[values.argsort()]
        team.map(np.ndarray.sort, values)
        edges = np.empty((len(values), min(n_bins, table.n_rows)))
        batch = Batch(values, masses, weights is not None, edges, np.empty(len(values), np.int64))
        team.bind(_cut_column, batch).run(len(values))
        for i, n_edges in enumerate(batch.n_edges.tolist()):
            yield Cuts(edges[i, :n_edges].copy(), values[i, :n_edges].copy())


@task
def _cut_column(column: int, _: int, batch: Batch) -> None:
    values, weights, edges = batch.values[column], batch.weights[column], batch.edges[column]
    n_values = _merge_equal_values(values, weights, batch.is_weighted)
    if n_values <= len(edges):
        n_cuts = max(0, n_values - 1)
        for i in range(n_cuts):
            edges[i] = _between(values[i], values[i + 1])
        if n_values == 0:
            values[0] = 0.0  # A guess like any other, which binning will check.
    else:
        n_cuts = _cut_at_quantiles(values[:n_values], weights[:n_values], edges)
        for i in range(n_cuts + 1):
            values[i] = math.nan
    edges[n_cuts] = math.inf
    batch.n_edges[column] = n_cuts + 1


@kernel
def _merge_equal_values(
    values: NDArray[np.float64], weights: NDArray[np.float64], is_weighted: bool
) -> int:
    """Move the distinct values to the front, each with its total weight, and count them."""
    n_values, total = 0, 0.0
    for i in range(len(values)):
        value = values[i]
        if value != value:
            break
        total += weights[i] if is_weighted else 1.0
        if i + 1 == len(values) or values[i + 1] != value:
            values[n_values], weights[n_values] = value, total
            n_values, total = n_values + 1, 0.0
    return n_values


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
            edges[n_cuts] = _between(values[i], values[i + 1])
            n_cuts += 1
    return n_cuts


@kernel
def _between(low: float, high: float) -> float:
    """The midpoint, or `low` where rounding or an infinity would break low <= cut < high."""
    middle = low / 2 + high / 2
    return middle if low <= middle < high else low

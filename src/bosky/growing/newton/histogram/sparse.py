"""The histograms of listed features, which are filled from their entries alone."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.binning.features import MISSING_BIN
from bosky.binning.ranks import MISSING_RANK, Ranks, rank_of, row_of
from bosky.growing.newton.nodes import NONE
from bosky.runtime.compiler import kernel, task
from bosky.runtime.intrinsics import prefetch, signed
from bosky.runtime.team import Team
from bosky.runtime.vectors import LANES, lane_of, load, repeat

ROWS_AHEAD = 12
# Each tile costs every row a list, but threads need tiles, and a small one stays in cache.
MIN_ENTRIES_PER_LIST = 6
CELLS_IN_CACHE = 2**16


class SparseRows(NamedTuple):
    """For each sparse tile and training row, the cells that the row adds to."""

    first_entry: NDArray[np.int64]  # (tiles, rows + 1)
    cells: NDArray[np.uint32]  # Counted from the start of the tile.
    default_cell: NDArray[np.int64]  # (groups, LANES), counted from the start of the group.


class SparseGroups(NamedTuple):
    first_group: NDArray[np.int64]  # Per tile, and one extra entry.
    feature: NDArray[np.int64]  # (groups, LANES)
    column: NDArray[np.int64]
    n_cells: NDArray[np.int64]  # Per group.


def group_features(
    features: NDArray[np.int64],
    columns: NDArray[np.int64],
    n_bins: NDArray[np.int64],
    entries_per_row: float,
    n_threads: int,
) -> SparseGroups:
    """Put like features into groups, and deal those out so that the tiles are alike."""
    order = np.argsort(-n_bins, kind="stable")
    n_cells = LANES * n_bins[order[::LANES]]
    wanted = n_threads * -(-int(n_cells.sum()) // (CELLS_IN_CACHE * n_threads))
    n_tiles = min(wanted, len(n_cells), max(1, int(entries_per_row / MIN_ENTRIES_PER_LIST)))
    tile = np.arange(len(n_cells)) % max(n_tiles, 1)
    by_tile = np.argsort(tile, kind="stable")
    padding = np.full(-len(order) % LANES, NONE)
    feature, column = (
        np.append(numbers[order], padding).reshape(-1, LANES)[by_tile]
        for numbers in (features, columns)
    )
    first_group = np.append(0, np.cumsum(np.bincount(tile)))
    return SparseGroups(first_group, feature, column, n_cells[by_tile])


def list_rows(team: Team, groups: SparseGroups, ranks: Ranks | None) -> SparseRows:
    n_tiles, is_used = len(groups.first_group) - 1, groups.column != NONE
    if ranks is None or not n_tiles:
        return SparseRows(np.empty((0, 0), np.int64), np.empty(0, np.uint32), groups.column)
    default_rank = np.where(is_used, ranks.default_rank[groups.column], 0)
    default_bin = np.where(default_rank == MISSING_RANK, MISSING_BIN, 1 + default_rank.clip(0))
    ends = np.cumsum((is_used * ranks.n_entries[groups.column]).sum(axis=1))
    rows = SparseRows(
        first_entry=np.zeros((n_tiles, ranks.n_rows + 1), np.int64),
        cells=np.empty(ends[-1], np.uint32),
        default_cell=LANES * default_bin + np.arange(LANES),
    )
    rows.first_entry[:, 0] = np.append(0, ends)[groups.first_group[:-1]]
    team.bind(_transpose, rows, groups, ranks).run(n_tiles)
    return rows


@task
def _transpose(tile: int, _: int, rows: SparseRows, groups: SparseGroups, ranks: Ranks) -> None:
    """Count each row's entries, turn the counts into starts, and move those up to the ends."""
    bounds = rows.first_entry[tile]
    for is_filling in range(2):
        first_cell = 0
        for group in range(groups.first_group[tile], groups.first_group[tile + 1]):
            for lane in range(LANES):
                column = groups.column[group, lane]
                for i in range(0 if column == NONE else ranks.n_entries[column]):
                    entry = ranks.entries[ranks.first[column] + i]
                    if is_filling:
                        bin = MISSING_BIN if rank_of(entry) == MISSING_RANK else 1 + rank_of(entry)
                        rows.cells[bounds[row_of(entry) + 1]] = first_cell + bin * LANES + lane
                    bounds[row_of(entry) + 1] += 1
            first_cell += groups.n_cells[group]
        start = bounds[0]
        for row in range(0 if is_filling else len(bounds) - 1):
            bounds[row + 1], start = start, start + bounds[row + 1]


@kernel
def add_entries(
    cells: NDArray[np.int64],
    order: NDArray[np.uint16],
    pairs: NDArray[np.int64],
    first_entry: NDArray[np.int64],
    entry_cells: NDArray[np.uint32],
) -> None:
    """Add the rows of a block that are in `order`."""
    last = len(order) - 1
    for i in range(len(order)):
        later = order[min(i + 2 * ROWS_AHEAD, last)]
        prefetch(first_entry, later)
        prefetch(pairs, later)
        prefetch(entry_cells, first_entry[order[min(i + ROWS_AHEAD, last)]])
        row = signed(order[i])
        pair = pairs[row]
        for entry in range(first_entry[row], first_entry[row + 1]):
            cells[entry_cells[entry]] += pair


@kernel
def add_default_rows(cells: NDArray[np.int64], default_cell: NDArray[np.int64], total: int) -> None:
    """In one group, give each feature's default bin what its entries leave of the total."""
    rest = repeat(total)
    for cell in range(0, len(cells), LANES):
        rest = rest - load(cells, cell)
    for lane in range(LANES):
        cells[default_cell[lane]] += lane_of(rest, lane)

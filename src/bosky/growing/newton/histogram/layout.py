"""Where each feature lies, in the rows' bytes and in a histogram.

A histogram is a flat array of pairs, in *groups* of eight features. A group is laid out by bin and
then by *lane*, so one vector holds the same bin of all eight, and the whole group fits in the
first-level cache. A *tile* is the groups that one task fills and searches. Up to four are filled
from the tile's bytes, which are stored row by row. The features of its bundles and books have
lanes in further groups. *Sparse* tiles come last: they have no bytes, and any number of groups.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.binning.bundles import Book, Bundle
from bosky.binning.matrix import BinnedMatrix
from bosky.growing.newton.histogram.sparse import SparseRows, group_features, list_rows
from bosky.growing.newton.nodes import NONE
from bosky.runtime.compiler import kernel, task
from bosky.runtime.intrinsics import read_at
from bosky.runtime.memory import CACHE_LINE, zeros_aligned
from bosky.runtime.records import address_of
from bosky.runtime.team import Team
from bosky.runtime.vectors import LANES

TILE_BYTES = 4 * LANES
TASK_ROWS = 4096


class Members(NamedTuple):
    """Where bundles, or books, add their sums. Cells count from the start of their tile."""

    first: NDArray[np.int64]  # Per tile, and one extra entry.
    # Per bundle or book.
    source: NDArray[np.int64]  # The cell of a bundle's code 0, or a book's first byte in a row.
    width: NDArray[np.int64]
    first_target: NDArray[np.int64]  # One extra entry, at the end.
    # A table for each. A bundle's has a row for each code, with its cell in each feature. A book's
    # has a row for each page, with its first and its last cell.
    targets: NDArray[np.int64]


class Layout(NamedTuple):
    # Per tile. Arrays of firsts have one extra entry, at the end.
    first_group: NDArray[np.int64]
    first_byte: NDArray[np.int64]
    row_bytes: NDArray[np.int64]  # A multiple of LANES.
    # Per group.
    first_cell: NDArray[np.int64]
    feature: NDArray[np.int64]  # (groups, LANES); NONE where a lane holds no single feature.
    bundle_lanes: NDArray[np.int64]  # One bit for each lane that holds a bundle.
    category_lanes: NDArray[np.int64]
    n_category_bins: NDArray[np.int64]  # The most that a category in the group has.
    bundles: Members
    books: Members
    tile_bytes: NDArray[np.uint8]
    n_dense_tiles: int
    sparse: SparseRows


class Sources(NamedTuple):
    n_rows: int
    address: NDArray[np.int64]  # (tiles, TILE_BYTES): of each lane's bytes, or 0.


class Lane(NamedTuple):
    n_bins: int = 0
    address: int = 0
    feature: int = NONE
    is_category: bool = False
    holds: Bundle | Book | None = None


Tables = list[tuple[int, NDArray[np.int64]]]  # Sources and targets, for the `Members` of a tile.


def lay_out(
    team: Team,
    matrix: BinnedMatrix,
    bundles: list[Bundle],
    books: list[Book],
    sparse: NDArray[np.int64],
) -> tuple[Layout, Callable[[], None]]:
    """Place all the dense features, and the listed ones in `sparse`.

    The function fills the tiles' bytes from the bins, the bundles and the books.
    """
    features, n_rows = matrix.features, matrix.n_training_rows
    is_category = features.is_category[features.column]
    dense = np.flatnonzero(~features.is_listed[features.column])
    addresses = address_of(matrix.bins) + matrix.bins.shape[1] * features.row[dense]
    described = features.n_bins[dense], addresses, dense, is_category[dense]
    singles = dict(zip(dense.tolist(), map(Lane, *(array.tolist() for array in described))))
    tiles = _deal_tiles(singles, bundles, books)

    groups: list[list[Lane]] = []
    bundle_tables: list[Tables] = []
    book_tables: list[Tables] = []
    first_group = [0]
    sources = Sources(n_rows, np.zeros((len(tiles), TILE_BYTES), np.int64))
    for tile, address in zip(tiles, sources.address, strict=True):
        address[: len(tile)] = [lane.address for lane in tile]
        members = [singles[i] for lane in tile if lane.holds for i in lane.holds.features]
        own_groups = _group(tile) + _group(sorted(members, key=_by_likeness))
        for tables, found in zip((bundle_tables, book_tables), _find_targets(own_groups, singles)):
            tables.append(found)
        groups += own_groups
        first_group.append(len(groups))

    columns = features.column[sparse]
    entries_per_row = matrix.ranks.n_entries[columns].sum() / n_rows if matrix.ranks else 0.0
    listed = group_features(sparse, columns, features.n_bins[sparse], entries_per_row, team.size)
    no_tables: list[Tables] = [[]] * (len(listed.first_group) - 1)

    lanes = [lane for group in groups for lane in group]
    feature = np.array([lane.feature for lane in lanes], np.int64).reshape(-1, LANES)
    feature = np.concatenate([feature, listed.feature])
    has_bundle = np.zeros(feature.shape, np.bool_)
    has_bundle.flat[: len(lanes)] = [isinstance(lane.holds, Bundle) for lane in lanes]
    has_category, lane_bits = is_category[feature] & (feature != NONE), 1 << np.arange(LANES)
    row_bytes = np.array([LANES * -(-len(tile) // LANES) for tile in tiles] + [0] * len(no_tables))
    first_byte = np.cumsum([0, *(-(-row_bytes * n_rows // CACHE_LINE) * CACHE_LINE)])
    layout = Layout(
        first_group=np.append(first_group, len(groups) + listed.first_group[1:]),
        first_byte=first_byte,
        row_bytes=row_bytes,
        first_cell=np.cumsum(np.append([0, *map(_count_cells, groups)], listed.n_cells)),
        feature=feature,
        bundle_lanes=has_bundle @ lane_bits,
        category_lanes=has_category @ lane_bits,
        n_category_bins=(has_category * features.n_bins[feature]).max(axis=1),
        bundles=_join(bundle_tables + no_tables),
        books=_join(book_tables + no_tables),
        # With room to read a whole TILE_BYTES at the last row.
        tile_bytes=zeros_aligned((first_byte[-1] + TILE_BYTES,), np.uint8),
        n_dense_tiles=len(tiles),
        sparse=list_rows(team, listed, matrix.ranks),
    )
    interleave = team.bind(_interleave, layout, sources)
    return layout, partial(interleave.run, len(tiles) * -(-n_rows // TASK_ROWS))


def _deal_tiles(
    singles: dict[int, Lane], bundles: list[Bundle], books: list[Book]
) -> list[list[Lane]]:
    members = {feature for bundle in bundles for feature in bundle.features}
    members.update(feature for book in books for feature in book.features)
    lanes = [lane for lane in singles.values() if lane.feature not in members]
    lanes += [Lane(len(one.bins), address_of(one.codes), holds=one) for one in bundles]
    lanes.sort(key=_by_likeness)
    for book in books:
        if len(lanes) % TILE_BYTES == TILE_BYTES - 1:  # Its two bytes must be in one tile.
            lanes.append(Lane())
        lanes += Lane(0, address_of(book.pages), holds=book), Lane(0, address_of(book.bins))
    return [lanes[i : i + TILE_BYTES] for i in range(0, len(lanes), TILE_BYTES)]


def _by_likeness(lane: Lane) -> tuple[bool, int]:
    """A group costs what its longest lane does, and more if any lane is a category."""
    return lane.is_category, lane.n_bins if lane.is_category else -lane.n_bins


def _group(lanes: list[Lane]) -> list[list[Lane]]:
    padded = lanes + [Lane()] * (-len(lanes) % LANES)
    return [padded[i : i + LANES] for i in range(0, len(padded), LANES)]


def _count_cells(group: list[Lane]) -> int:
    return LANES * max(lane.n_bins for lane in group)


def _find_targets(groups: list[list[Lane]], singles: dict[int, Lane]) -> tuple[Tables, Tables]:
    """The tables of one tile's bundles, and those of its books."""
    lanes = [lane for group in groups for lane in group]
    starts = np.cumsum([0, *map(_count_cells, groups[:-1])])
    cells = (starts[:, np.newaxis] + np.arange(LANES)).ravel().tolist()
    cell_of = {lane.feature: cell for lane, cell in zip(lanes, cells, strict=True)}
    bundles: Tables = []
    books: Tables = []
    for position, lane in enumerate(lanes):
        if lane.holds:
            firsts = np.array([cell_of[feature] for feature in lane.holds.features])
            if isinstance(lane.holds, Bundle):
                bundles.append((cells[position], firsts + LANES * lane.holds.bins.astype(np.int64)))
            else:
                last_bins = np.array([singles[i].n_bins - 1 for i in lane.holds.features])
                books.append((position, np.stack([firsts, firsts + LANES * last_bins], axis=1)))
    return bundles, books


def _join(by_tile: list[Tables]) -> Members:
    tables = [table for tile in by_tile for _, table in tile]
    return Members(
        first=np.cumsum([0, *map(len, by_tile)]),
        source=np.array([source for tile in by_tile for source, _ in tile], np.int64),
        width=np.array([table.shape[1] for table in tables], np.int64),
        first_target=np.cumsum([0, *(table.size for table in tables)]),
        targets=np.concatenate([np.empty(0, np.int64), *(table.ravel() for table in tables)]),
    )


@kernel
def cells_of_tile(layout: Layout, tile: int) -> tuple[int, int]:
    """Where a tile starts and stops in a histogram."""
    first_group, first_cell = layout.first_group, layout.first_cell
    return first_cell[first_group[tile]], first_cell[first_group[tile + 1]]


@task
def _interleave(index: int, _: int, layout: Layout, sources: Sources) -> None:
    part, tile = divmod(index, layout.n_dense_tiles)
    tile_bytes, width = layout.tile_bytes[layout.first_byte[tile] :], layout.row_bytes[tile]
    for lane in range(width):
        address = sources.address[tile, lane]
        if address:
            for row in range(part * TASK_ROWS, min((part + 1) * TASK_ROWS, sources.n_rows)):
                tile_bytes[row * width + lane] = read_at(address + row, np.uint8)

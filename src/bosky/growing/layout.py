"""Where each feature lies, in the rows' bytes and in a histogram.

A histogram is a flat array of pairs, in *groups* of eight features. A group is laid out by bin and
then by *lane*, so one vector holds the same bin of all eight, and the whole group fits in the
first-level cache. A *tile* is the groups that one task fills and searches. Up to four are filled
from the tile's bytes, which are stored row by row. If a lane of those holds a bundle, its features
have lanes in further groups, and are filled from it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosky.binning.bundles import Bundle
from bosky.binning.matrix import BinnedMatrix
from bosky.growing.nodes import NONE
from bosky.runtime.compiler import kernel, task
from bosky.runtime.intrinsics import read_at
from bosky.runtime.memory import CACHE_LINE, empty_aligned
from bosky.runtime.records import address_of
from bosky.runtime.team import Team
from bosky.runtime.vectors import LANES

TILE_BYTES = 4 * LANES
TASK_ROWS = 4096


class Layout(NamedTuple):
    # Per tile. Arrays of firsts have one extra entry, at the end.
    first_group: NDArray[np.int64]
    first_bundle: NDArray[np.int64]
    first_byte: NDArray[np.int64]
    row_bytes: NDArray[np.int64]  # A multiple of LANES.
    # Per group.
    first_cell: NDArray[np.int64]
    feature: NDArray[np.int64]  # (groups, LANES); NONE in a bundle's lane or an empty one.
    is_category: NDArray[np.bool_]  # (groups, LANES)
    bundle_lanes: NDArray[np.int64]  # One bit for each lane that holds a bundle.
    # Per bundle. Its cells count from the start of its tile.
    bundle_cell: NDArray[np.int64]  # That of code 0.
    n_members: NDArray[np.int64]
    first_target: NDArray[np.int64]
    # For each bundle, code and member, the cell to add to.
    targets: NDArray[np.int64]
    tile_bytes: NDArray[np.uint8]


class Sources(NamedTuple):
    n_rows: int
    address: NDArray[np.int64]  # (tiles, TILE_BYTES): of each lane's bytes, or 0.


class Lane(NamedTuple):
    n_bins: int
    feature: int = NONE
    bundle: Bundle | None = None


def lay_out(team: Team, matrix: BinnedMatrix, bundles: list[Bundle]) -> Layout:
    features, n_rows = matrix.features, matrix.n_training_rows
    alone = dict(enumerate(Lane(n, i) for i, n in enumerate(features.n_bins.tolist())))
    members = {i: alone.pop(i) for bundle in bundles for i in bundle.features}
    lanes = [*alone.values(), *(Lane(len(bundle.bins), bundle=bundle) for bundle in bundles)]
    # A group is as long as its longest lane, so like goes with like.
    lanes.sort(key=lambda lane: -lane.n_bins)
    tiles = [lanes[i : i + TILE_BYTES] for i in range(0, len(lanes), TILE_BYTES)]

    groups: list[list[Lane]] = []
    first_group, first_bundle, bundle_cells, targets = [0], [0], [], []
    sources = Sources(n_rows, np.zeros((len(tiles), TILE_BYTES), np.int64))
    bins_address = address_of(matrix.bins)
    for tile, addresses in zip(tiles, sources.address, strict=True):
        addresses[: len(tile)] = [
            address_of(bundle.codes) if bundle else bins_address + feature * matrix.bins.shape[1]
            for _, feature, bundle in tile
        ]
        unpacked = [members[i] for lane in tile if lane.bundle for i in lane.bundle.features]
        own_groups = _group(tile) + _group(sorted(unpacked, key=lambda lane: -lane.n_bins))
        cells = _find_first_cells(own_groups)
        cell_of = {lane.feature: cell for lane, cell in cells}
        for lane, cell in cells:
            if lane.bundle:
                firsts = np.array([cell_of[feature] for feature in lane.bundle.features])
                targets.append(firsts + LANES * lane.bundle.bins.astype(np.int64))
                bundle_cells.append(cell)
        groups += own_groups
        first_group.append(len(groups))
        first_bundle.append(len(targets))

    feature = np.array([[lane.feature for lane in group] for group in groups])
    is_bundle = np.array([[lane.bundle is not None for lane in group] for group in groups])
    row_bytes = np.array([LANES * -(-len(tile) // LANES) for tile in tiles])
    first_byte = np.cumsum([0, *(-(-row_bytes * n_rows // CACHE_LINE) * CACHE_LINE)])
    layout = Layout(
        first_group=np.array(first_group),
        first_bundle=np.array(first_bundle),
        first_byte=first_byte,
        row_bytes=row_bytes,
        first_cell=np.cumsum([0, *(LANES * group[0].n_bins for group in groups)]),
        feature=feature,
        is_category=features.is_category[features.column[feature]] & (feature != NONE),
        bundle_lanes=is_bundle @ (1 << np.arange(LANES)),
        bundle_cell=np.array(bundle_cells, np.int64),
        n_members=np.array([table.shape[1] for table in targets], np.int64),
        first_target=np.cumsum([0, *(table.size for table in targets)]),
        targets=np.concatenate([np.empty(0, np.int64), *(table.ravel() for table in targets)]),
        # With room to read a whole TILE_BYTES at the last row.
        tile_bytes=empty_aligned((first_byte[-1] + TILE_BYTES,), np.uint8),
    )
    team.bind(_interleave, layout, sources).run(len(tiles) * -(-n_rows // TASK_ROWS))
    return layout


def _group(lanes: list[Lane]) -> list[list[Lane]]:
    padded = lanes + [Lane(0)] * (-len(lanes) % LANES)
    return [padded[i : i + LANES] for i in range(0, len(padded), LANES)]


def _find_first_cells(groups: list[list[Lane]]) -> list[tuple[Lane, int]]:
    cells, first = [], 0
    for group in groups:
        cells += zip(group, range(first, first + LANES), strict=True)
        first += LANES * group[0].n_bins
    return cells


@kernel
def cells_of_tile(layout: Layout, tile: int) -> tuple[int, int]:
    """Where a tile starts and stops in a histogram."""
    first_group, first_cell = layout.first_group, layout.first_cell
    return first_cell[first_group[tile]], first_cell[first_group[tile + 1]]


@task
def _interleave(index: int, _: int, layout: Layout, sources: Sources) -> None:
    part, tile = divmod(index, len(layout.row_bytes))
    tile_bytes, width = layout.tile_bytes[layout.first_byte[tile] :], layout.row_bytes[tile]
    for lane in range(width):
        address = sources.address[tile, lane]
        if address:
            for row in range(part * TASK_ROWS, min((part + 1) * TASK_ROWS, sources.n_rows)):
                tile_bytes[row * width + lane] = read_at(address + row, np.uint8)
